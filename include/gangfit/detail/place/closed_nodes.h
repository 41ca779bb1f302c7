// The nodes that other gangs close to one gang, by `together`, `exclusive` and holds.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// One level of one topology. It has no tree if the cluster no longer has that level.
struct TopologyLevel {
  const DomainTree* tree = nullptr;
  Tier tier = 0;
  // NOLINTNEXTLINE(modernize-use-nullptr): clang 14 sees a 0 in what it generates
  auto operator<=>(const TopologyLevel&) const = default;

  // Of a level that the group at `stem` names.
  static TopologyLevel Of(const State& state, const Group& root, std::string_view stem,
                          const std::string& level) {
    std::string_view topology = root.topology;
    const Group* at = &root;
    GangPaths(root).Follow(stem, [&](std::size_t child, std::size_t /*copy*/) {
      at = &at->groups[child];
      if (!at->topology.empty()) topology = at->topology;
    });
    for (const DomainTree& each : state.trees()) {
      if (!topology.empty() && each.topology().name != topology) continue;
      const auto found = each.FindLevel(level);
      return found ? TopologyLevel{&each, each.TierOfLevel(*found)} : TopologyLevel();
    }
    return {};
  }

  [[nodiscard]] std::set<Domain> Around(const std::vector<Slot>& nodes) const {
    std::set<Domain> domains;
    for (const Slot node : nodes) {
      if (tree != nullptr) domains.insert(tree->Ancestor(Domain(node), tier));
    }
    return domains;
  }

  // As in "b0/r1".
  [[nodiscard]] std::string NameOf(const State& state, Domain domain) const {
    return domain.is_node() ? state.nodes()[domain.slot()]->name : tree->Path(domain);
  }

  template <class Visit>
  void ForEachDomain(const Visit& visit) const {
    tree->ForEach(
        Domain::Root(), tier, [](Domain) { return true; },
        [&](Domain domain) {
          visit(domain);
          return true;
        });
  }

  // Appends the names of its nodes.
  void List(const State& state, Domain domain, std::vector<std::string>& names) const {
    tree->ForEach(
        domain, tree->node_tier(), [](Domain) { return true; },
        [&](Domain node) {
          names.push_back(state.nodes()[node.slot()]->name);
          return true;
        });
  }

  // Appends the names of all nodes that share a domain with these.
  void Widen(const State& state, const std::vector<Slot>& nodes,
             std::vector<std::string>& names) const {
    for (const Domain domain : Around(nodes)) List(state, domain, names);
  }
};

// The other gangs, as a session or a round knows them.
struct Neighbours {
  std::function<void(const std::string& key, const std::function<void(const Group&)>&)> with_key;
  std::function<std::vector<GangPod>(const std::string& gang)> pods;
  bool are_releasing_gone = false;  // or else they keep their domains from other owners
  std::function<bool(const std::string& gang, const GangPod& pod)> goes;  // may be empty
};

// The pods of another owner that one group of the gang must keep away from.
struct Rivals {
  std::string stem;  // of that group
  TopologyLevel own;
  TopologyLevel theirs;
  const Group* gang = nullptr;
  std::vector<GangPod> pods;
};

inline std::vector<Rivals> FindRivals(const State& state, const Neighbours& neighbours,
                                      const Group& root) {
  const auto owner_of = [](const Exclusive& rule, const Group& gang) {
    return rule.owner.empty() ? gang.name : rule.owner;
  };
  std::multimap<std::string_view, GangPod> leaving;
  for (const PodRecord* pod : state.releasing()) {
    if (!neighbours.are_releasing_gone && !pod->gang.empty())
      leaving.emplace(pod->gang,
                      GangPod{pod->name, pod->group, pod->index, state.FindNode(pod->node)});
  }
  std::vector<Rivals> all;
  const auto add = [&](const Exclusive& rule, const std::string& stem, const Group& other) {
    ForEachGroup(other, [&](const Group& group, const std::string& its_stem) {
      if (!group.exclusive || group.exclusive->key != rule.key ||
          owner_of(*group.exclusive, other) == owner_of(rule, root))
        return;
      std::vector<GangPod> pods = neighbours.pods(other.name);
      for (auto [pod, end] = leaving.equal_range(other.name); pod != end; ++pod)
        pods.push_back(pod->second);
      std::erase_if(pods, [&](const GangPod& pod) {
        return !pod.node.valid() || !IsUnderStem(pod.group, its_stem) ||
               (neighbours.goes && neighbours.goes(other.name, pod));
      });
      all.push_back({stem, TopologyLevel::Of(state, root, stem, rule.level),
                     TopologyLevel::Of(state, other, its_stem, group.exclusive->level), &other,
                     std::move(pods)});
    });
  };
  ForEachGroup(root, [&](const Group& group, const std::string& stem) {
    if (!group.exclusive) return;
    const Exclusive& rule = *group.exclusive;
    neighbours.with_key(rule.key, [&](const Group& other) {
      if (other.name != root.name) add(rule, stem, other);
    });
  });
  return all;
}

inline void AddNodesOf(const std::vector<GangPod>& pods, std::vector<Slot>& nodes) {
  for (const GangPod& pod : pods) {
    if (pod.node.valid()) nodes.push_back(pod.node);
  }
}

inline void AddTogetherFences(const State& state, const Neighbours& neighbours, const Group& root,
                              const Together& rule, std::vector<ClosedNodes>& closed) {
  std::set<TopologyLevel> strata{TopologyLevel::Of(state, root, "", rule.level)};
  std::vector<Slot> nodes;
  neighbours.with_key(rule.key, [&](const Group& other) {
    if (other.name == root.name || !other.together || other.together->key != rule.key) return;
    const std::size_t before = nodes.size();
    AddNodesOf(neighbours.pods(other.name), nodes);
    if (nodes.size() > before)
      strata.insert(TopologyLevel::Of(state, other, "", other.together->level));
  });
  for (const TopologyLevel& stratum : strata) {
    const std::size_t domains = stratum.Around(nodes).size();
    if (domains == 0) continue;
    std::vector<std::string>& allowed =
        closed.emplace_back(ClosedNodes{{}, Cause::kNotTogether}).allow.emplace();
    if (domains == 1) stratum.Widen(state, nodes, allowed);
  }
}

// Those of the gang's keys.
inline std::vector<ClosedNodes> FindKeyFences(const State& state, const Neighbours& neighbours,
                                              const Group& root) {
  std::vector<ClosedNodes> closed;
  if (root.together) AddTogetherFences(state, neighbours, root, *root.together, closed);
  for (const Rivals& rivals : FindRivals(state, neighbours, root)) {
    if (rivals.pods.empty()) continue;
    if (closed.empty() || closed.back().cause != Cause::kExclusive ||
        closed.back().group != rivals.stem)
      closed.push_back({{rivals.stem}, Cause::kExclusive});
    std::vector<Slot> nodes;
    AddNodesOf(rivals.pods, nodes);
    rivals.own.Widen(state, nodes, closed.back().deny);
    if (rivals.theirs != rivals.own) rivals.theirs.Widen(state, nodes, closed.back().deny);
  }
  return closed;
}

// Adds the fence of the holds, if any binds the gang. Of two equals that hold a node, both may
// enter.
template <class IsOpen>
void AddHoldFence(const State& state, const std::string& gang, std::int32_t priority,
                  const IsOpen& is_open, std::vector<ClosedNodes>& closed) {
  if (state.gangs().holds().empty()) return;
  const HoldPtr own = state.gangs().FindHold(gang);
  ClosedNodes fence;
  for (const auto& [name, hold] : state.gangs().holds()) {
    if (name == gang || hold->priority < priority || is_open(*hold)) continue;
    if (own && hold->priority == priority) {
      std::set_difference(hold->nodes.begin(), hold->nodes.end(), own->nodes.begin(),
                          own->nodes.end(), std::back_inserter(fence.deny));
    } else {
      fence.deny.insert(fence.deny.end(), hold->nodes.begin(), hold->nodes.end());
    }
    if (fence.holder.empty() && !fence.deny.empty()) fence.holder = name;
  }
  if (!fence.deny.empty()) closed.push_back(std::move(fence));
}

}  // namespace gangfit::detail
