// Applies one choice of Kueue's flavors to a gang.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "lib/manifests/common/node_rules.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/common/workload.h"

namespace gangfit::manifests {

// Moves the group's levels to another topology that has their labels.
inline void MoveLevels(const std::vector<Topology>& topologies, const Topology& to, Group& group) {
  const auto from = std::find_if(topologies.begin(), topologies.end(),
                                 [&](const Topology& each) { return each.name == group.topology; });
  if (from == topologies.end()) return;
  Group moved{.required = group.required, .preferred = group.preferred};
  for (std::string* level : {&moved.required, &moved.preferred}) {
    const auto old = FindLevel(*from, *level);
    if (!old) continue;
    *level = from->levels[*old].key;
    if (!FindLevel(to, *level)) return;
  }
  const auto keeps = [&](const std::optional<Spread>& spread) {
    return !spread || FindLevel(to, spread->level);
  };
  if (!keeps(group.spread_pods) || !keeps(group.spread_replicas) || group.exclusive) return;
  std::tie(group.topology, group.required, group.preferred) =
      std::tie(to.name, moved.required, moved.preferred);
}

inline void ApplyFlavors(const FlavorChoice& choice, const std::vector<Topology>& topologies,
                         const std::vector<Node>& nodes, Group& root) {
  for (const FlavorChoice::Addition& addition : choice.additions) {
    Group& top = GroupAt(root, addition.path);
    AddNodeRules(addition.node_selector, addition.tolerations, top);
    for (const Topology& topology : topologies) {
      if (topology.name != addition.topology) continue;
      RequireLevelLabels(topology, nodes, top);
      ForEachGroup(root, [&](Group& group, const std::string& path) {
        const bool is_related =
            IsAtOrBelow(path, addition.path) || IsAtOrBelow(addition.path, path);
        if (is_related && group.topology != topology.name) MoveLevels(topologies, topology, group);
      });
    }
  }
}

}  // namespace gangfit::manifests
