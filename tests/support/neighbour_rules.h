// The reference model of what ties a gang to others: holds, `exclusive`, `together` and
// avoided pods, each restated as masks and `required`, node by node.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/node_rules.h"
#include "tests/support/problem.h"
#include "tests/support/rules.h"

namespace gangfit::test {

struct NamedLevel {
  Topology topology;
  std::string level;

  [[nodiscard]] bool Joins(const Node& a, const Node& b) const {
    const std::size_t depth = Depth(topology, level);
    return DomainPath(a, topology, depth) == DomainPath(b, topology, depth);
  }
  [[nodiscard]] bool IsOn(const Node& node) const {
    return !LevelLabel(node, topology.levels[Depth(topology, level)]).empty();
  }
};

// Calls `visit(group, stem, topology)` on each group.
template <typename AnyGroup, typename Visit>
void Walk(const Changes& cluster, AnyGroup& group, const Visit& visit, const std::string& stem = "",
          std::optional<Topology> topology = std::nullopt) {
  for (const Topology& each : TopologiesOf(cluster)) {
    if (!topology || each.name == group.topology) topology = each;
  }
  visit(group, stem, topology.value_or(Topology()));
  for (AnyGroup& child : group.groups)
    Walk(cluster, child, visit, Below(stem, child.name), topology);
}

inline std::vector<Node> NodesUnder(const Changes& cluster, const std::string& gang,
                                    const std::string& stem, bool with_releasing = false) {
  std::vector<Node> nodes;
  for (const Pod& pod : cluster.pods) {
    std::string path = pod.group;
    while (path.find('[') != std::string::npos)
      path.erase(path.find('['), path.find(']') - path.find('[') + 1);
    const bool is_under = stem.empty() || (path + "/").starts_with(stem + "/");
    for (const Node& node : cluster.nodes) {
      if (pod.gang == gang &&
          (pod.state == PodState::kRunning ||
           (with_releasing && pod.state == PodState::kReleasing)) &&
          is_under && node.name == pod.node)
        nodes.push_back(node);
    }
  }
  return nodes;
}

template <typename Test>
void Deny(Problem& problem, const std::string& stem, const Test& is_barred) {
  NodeMask& mask = problem.options.masks.emplace_back(NodeMask{stem});
  for (const Node& node : problem.cluster.nodes) {
    if (is_barred(node)) mask.deny.push_back(node.name);
  }
}

inline void KeepApart(Problem& problem, const Exclusive& own, const std::string& stem,
                      const NamedLevel& level) {
  const Changes& cluster = problem.cluster;
  const auto owner = [](const Exclusive& rule, const Group& root) {
    return rule.owner.empty() ? root.name : rule.owner;
  };
  for (const Group& root : cluster.gangs) {
    Walk(cluster, root, [&](const Group& group, const std::string& path, const Topology& topology) {
      if (!group.exclusive || group.exclusive->key != own.key ||
          owner(*group.exclusive, root) == owner(own, problem.gang.root))
        return;
      const NamedLevel theirs{topology, group.exclusive->level};
      for (const Node& taken : NodesUnder(cluster, root.name, path, !problem.options.use_releasing))
        Deny(problem, stem, [&](const Node& node) {
          return level.Joins(node, taken) || theirs.Joins(node, taken);
        });
    });
  }
}

inline void KeepTogether(Problem& problem, const std::string& key, const NamedLevel& own) {
  Deny(problem, "", [&](const Node& node) { return !own.IsOn(node); });
  std::vector<NamedLevel> levels{own};
  std::vector<Node> taken;
  for (const Group& root : problem.cluster.gangs) {
    const std::vector<Node> nodes = NodesUnder(problem.cluster, root.name, "");
    if (root.name == problem.gang.root.name) continue;
    if (!root.together || root.together->key != key || nodes.empty()) continue;
    const std::string name = root.together->level;
    taken.insert(taken.end(), nodes.begin(), nodes.end());
    Walk(problem.cluster, root,
         [&](const Group&, const std::string& stem, const Topology& topology) {
           if (stem.empty()) levels.push_back({topology, name});
         });
  }
  for (const NamedLevel& level : levels) {
    for (const Node& other : taken)
      Deny(problem, "", [&](const Node& node) { return !level.Joins(node, other); });
  }
  std::string& required = problem.gang.root.required;
  if (!required.empty())
    Deny(problem, "", [&](const Node& node) {
      return !NamedLevel{own.topology, required}.IsOn(node);
    });
  if (required.empty() || Depth(own.topology, required) < Depth(own.topology, own.level))
    required = own.level;
}

// The holds that bind: all, those that are closed, those on whose nodes the gang does not run, or
// none.
enum class Binding { kAll, kClosed, kElsewhere, kNone };

inline bool IsHeld(const Problem& problem, const Node& node, Binding binding) {
  const Gang& gang = problem.gang;
  const auto is_live = [&](const Hold& hold) {
    return hold.until > problem.cluster.now.value_or(absl::UnixEpoch()) &&
           Has(hold.nodes, node.name);
  };
  const std::vector<Hold>& holds = problem.cluster.holds;
  const bool is_own = std::any_of(holds.begin(), holds.end(), [&](const Hold& hold) {
    return hold.gang == gang.root.name && is_live(hold);
  });
  const std::vector<Node> own = NodesUnder(problem.cluster, gang.root.name, "");
  return std::any_of(holds.begin(), holds.end(), [&](const Hold& hold) {
    const bool runs_there = std::any_of(
        own.begin(), own.end(), [&](const Node& each) { return Has(hold.nodes, each.name); });
    return hold.gang != gang.root.name && is_live(hold) &&
           hold.priority >= gang.priority + (is_own ? 1 : 0) &&
           (binding == Binding::kAll || (binding == Binding::kClosed && hold.closed) ||
            (binding == Binding::kElsewhere && !runs_there));
  });
}

inline void KeepFromAvoidedPods(Problem& problem, const NodeMask& mask) {
  std::vector<Topology> topologies = TopologiesOf(problem.cluster);
  std::erase_if(topologies, [&](const Topology& each) {
    return !mask.topology.empty() && each.name != mask.topology;
  });
  const NamedLevel level{topologies.at(0), mask.level};
  for (const Pod& pod : problem.cluster.pods) {
    const bool is_there = pod.state == PodState::kRunning ||
                          (pod.state == PodState::kReleasing && !problem.options.use_releasing);
    for (const Node& taken : problem.cluster.nodes) {
      if (!is_there || taken.name != pod.node || !Has(mask.avoid, pod.name)) continue;
      Deny(problem, mask.group, [&](const Node& node) {
        return mask.level.empty() ? node.name == taken.name : level.Joins(node, taken);
      });
    }
  }
}

// The same problem in the terms of rules.h.
inline Problem Restated(const Problem& given, Binding binding) {
  Problem problem = given;
  Walk(given.cluster, given.gang.root,
       [&](const Group& group, const std::string& stem, const Topology& topology) {
         if (group.together)
           KeepTogether(problem, group.together->key, {topology, group.together->level});
         if (!group.exclusive) return;
         const NamedLevel level{topology, group.exclusive->level};
         Deny(problem, stem, [&](const Node& node) { return !level.IsOn(node); });
         KeepApart(problem, *group.exclusive, stem, level);
       });
  for (const NodeMask& mask : given.options.masks) KeepFromAvoidedPods(problem, mask);
  Deny(problem, "", [&](const Node& node) { return IsHeld(given, node, binding); });
  return problem;
}

}  // namespace gangfit::test
