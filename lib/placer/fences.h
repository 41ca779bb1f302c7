// The nodes that other gangs close to one gang, by `together`, `exclusive` and holds.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/cluster/gang_pod.h"
#include "gangfit/detail/cluster/state.h"
#include "gangfit/detail/group_path.h"
#include "gangfit/detail/solver/problem.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// One level of one topology. It has no tree if the cluster no longer has that level.
struct Stratum {
  const DomainTree* tree = nullptr;
  Tier tier = 0;
  auto operator<=>(const Stratum&) const = default;

  // Of a level that the group at `stem` names.
  static Stratum Of(const State& state, const Group& root, std::string_view stem,
                    const std::string& level) {
    std::string_view topology = root.topology;
    const Group* at = &root;
    FollowPath(root, stem, [&](std::size_t child, std::size_t /*copy*/) {
      at = &at->groups[child];
      if (!at->topology.empty()) topology = at->topology;
    });
    for (const DomainTree& each : state.trees()) {
      if (!topology.empty() && each.topology().name != topology) continue;
      const auto found = each.FindLevel(level);
      return found ? Stratum{&each, each.TierOfLevel(*found)} : Stratum();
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

  // Appends the names of all nodes that share a domain with these.
  void Widen(const State& state, const std::vector<Slot>& nodes,
             std::vector<std::string>& names) const {
    for (const Domain domain : Around(nodes)) {
      tree->ForEach(
          domain, tree->node_tier(), [](Domain) { return true; },
          [&](Domain node) {
            names.push_back(state.nodes()[node.slot()]->name);
            return true;
          });
    }
  }
};

// The other gangs, as a session or a round knows them.
struct Neighbours {
  std::function<void(const std::string& key, const std::function<void(const Group&)>&)> with_key;
  std::function<std::vector<GangPod>(const std::string& gang)> pods;
};

// Those of the gang's keys.
class KeyFences {
 public:
  static std::vector<Fence> Find(const State& state, const Neighbours& neighbours,
                                 const Group& root) {
    KeyFences finder(state, neighbours, root);
    if (root.together) finder.AddTogether(*root.together);
    ForEachGroup(root, [&](const Group& group, const std::string& stem) {
      if (group.exclusive) finder.AddExclusive(*group.exclusive, stem);
    });
    return std::move(finder.fences_);
  }

 private:
  KeyFences(const State& state, const Neighbours& neighbours, const Group& root)
      : state_(&state), neighbours_(&neighbours), root_(&root) {}

  static const std::string& OwnerOf(const Exclusive& rule, const Group& root) {
    return rule.owner.empty() ? root.name : rule.owner;
  }

  // By names alone, so that it also holds for a copy that the outline does not have yet.
  static bool IsUnder(std::string_view path, std::string_view stem) {
    while (!stem.empty()) {
      const std::string_view name = stem.substr(0, stem.find('/'));
      if (path.substr(0, path.find_first_of("/[")) != name) return false;
      stem.remove_prefix(std::min(stem.size(), name.size() + 1));
      path.remove_prefix(std::min(path.size(), std::min(path.find('/'), path.size()) + 1));
    }
    return true;
  }

  [[nodiscard]] std::vector<Slot> NodesOf(const Group& root, std::string_view stem) const {
    std::vector<Slot> nodes;
    for (const GangPod& pod : neighbours_->pods(root.name)) {
      if (pod.node.valid() && IsUnder(pod.group, stem)) nodes.push_back(pod.node);
    }
    return nodes;
  }

  void AddTogether(const Together& rule) {
    std::set<Stratum> strata{Stratum::Of(*state_, *root_, "", rule.level)};
    std::vector<Slot> nodes;
    neighbours_->with_key(rule.key, [&](const Group& other) {
      if (other.name == root_->name || !other.together || other.together->key != rule.key) return;
      const std::vector<Slot> own = NodesOf(other, "");
      if (!own.empty()) strata.insert(Stratum::Of(*state_, other, "", other.together->level));
      nodes.insert(nodes.end(), own.begin(), own.end());
    });
    for (const Stratum& stratum : strata) {
      const std::size_t domains = stratum.Around(nodes).size();
      if (domains == 0) continue;
      std::vector<std::string>& allowed =
          fences_.emplace_back(Fence{{}, Cause::kNotTogether}).allow.emplace();
      if (domains == 1) stratum.Widen(*state_, nodes, allowed);
    }
  }

  void AddExclusive(const Exclusive& rule, const std::string& stem) {
    Fence fence{{stem}, Cause::kExclusive};
    const Stratum own = Stratum::Of(*state_, *root_, stem, rule.level);
    neighbours_->with_key(rule.key, [&](const Group& other) {
      if (other.name == root_->name) return;
      ForEachGroup(other, [&](const Group& group, const std::string& other_stem) {
        if (!group.exclusive || group.exclusive->key != rule.key ||
            OwnerOf(*group.exclusive, other) == OwnerOf(rule, *root_))
          return;
        const std::vector<Slot> nodes = NodesOf(other, other_stem);
        const Stratum theirs = Stratum::Of(*state_, other, other_stem, group.exclusive->level);
        own.Widen(*state_, nodes, fence.deny);
        if (theirs != own) theirs.Widen(*state_, nodes, fence.deny);
      });
    });
    if (!fence.deny.empty()) fences_.push_back(std::move(fence));
  }

  const State* state_;
  const Neighbours* neighbours_;
  const Group* root_;
  std::vector<Fence> fences_;
};

enum class Admission : std::uint8_t { kAsItself, kAsGuest };

// Adds the fence of the holds, if any binds the gang. Of two equals that hold a node, both may
// enter.
inline void AddHoldFence(const State& state, const std::string& gang, std::int32_t priority,
                         Admission admission, std::vector<Fence>& fences) {
  if (state.gangs().holds().empty()) return;
  const HoldPtr own = state.gangs().FindHold(gang);
  Fence fence;
  for (const auto& [name, hold] : state.gangs().holds()) {
    if (name == gang || hold->priority < priority ||
        (admission == Admission::kAsGuest && !hold->closed))
      continue;
    if (own && hold->priority == priority) {
      std::set_difference(hold->nodes.begin(), hold->nodes.end(), own->nodes.begin(),
                          own->nodes.end(), std::back_inserter(fence.deny));
    } else {
      fence.deny.insert(fence.deny.end(), hold->nodes.begin(), hold->nodes.end());
    }
    if (fence.holder.empty() && !fence.deny.empty()) fence.holder = name;
  }
  if (!fence.deny.empty()) fences.push_back(std::move(fence));
}

}  // namespace gangfit::detail
