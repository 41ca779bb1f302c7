#include "lib/manifests/common/topologies.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/origin.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/paths.h"

namespace gangfit::manifests {

const Topology* FindTopology(const Collection& out, std::string_view name) {
  const std::vector<Topology>& all = out.topologies.values;
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const Topology& each) { return each.name == name; });
  return found == all.end() ? nullptr : &*found;
}

std::optional<std::size_t> FindLevel(const Topology& topology, std::string_view name_or_key) {
  for (std::size_t i = 0; i < topology.levels.size(); ++i) {
    if (topology.levels[i].name == name_or_key || topology.levels[i].key == name_or_key) return i;
  }
  return std::nullopt;
}

std::vector<Level> LevelsOf(const std::vector<std::string>& keys) {
  const auto last_part = [](const std::string& key) {
    return key == kHostnameKey ? "host" : key.substr(key.find('/') + 1);
  };
  std::vector<Level> levels;
  for (const std::string& key : keys) {
    const auto alike = std::count_if(keys.begin(), keys.end(), [&](const std::string& other) {
      return last_part(other) == last_part(key);
    });
    levels.push_back({alike == 1 ? last_part(key) : key, key});
  }
  return levels;
}

std::string AddTopology(Topology topology, const Origin& origin, std::string_view system,
                        Collection& out) {
  if (const Topology* const other = FindTopology(out, topology.name)) {
    const auto same_key = [](const Level& a, const Level& b) { return a.key == b.key; };
    if (std::equal(other->levels.begin(), other->levels.end(), topology.levels.begin(),
                   topology.levels.end(), same_key))
      return topology.name;
    topology.name += detail::Format(" of {}", system);
  }
  out.topologies.Add(std::move(topology), origin);
  return out.topologies.values.back().name;
}

void RequireLevelLabels(const Topology& topology, const Collection& out, Group& group) {
  for (const Level& level : topology.levels) {
    const auto has_it = [&](const Node& node) { return node.labels.contains(level.key); };
    if (level.key == kHostnameKey ||
        std::all_of(out.nodes.values.begin(), out.nodes.values.end(), has_it))
      continue;
    const LabelRequirement rule{level.key, LabelOperator::kExists};
    ForEachGroup(group, [&](Group& leaf, const std::string& /*path*/) {
      if (leaf.groups.empty() && leaf.node_affinity.empty()) leaf.node_affinity.push_back({rule});
      for (AffinityTerm& term : leaf.node_affinity) {
        if (!term.empty() && std::find(term.begin(), term.end(), rule) == term.end())
          term.push_back(rule);
      }
    });
  }
}

}  // namespace gangfit::manifests
