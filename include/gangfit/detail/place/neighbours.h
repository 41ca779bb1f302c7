// How other gangs close nodes to one gang: by their holds, and by `together` and `exclusive`.
#pragma once

#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/seat.h"
#include "gangfit/detail/preempt/node_closures.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/detail/state/topology_level.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// The nodes that other gangs' holds keep from a gang. Both lists are sorted.
struct HeldNodes {
  ClosedNodes all;
  ClosedNodes impassable;  // those that stay closed even if it fits nowhere else

  [[nodiscard]] bool empty() const { return all.deny.empty(); }
  [[nodiscard]] bool has_passable() const { return impassable.deny.size() < all.deny.size(); }
  [[nodiscard]] bool Contains(const std::string& node) const {
    return std::binary_search(all.deny.begin(), all.deny.end(), node);
  }
};

// Returns whether another gang's hold keeps the seat's gang off one of its nodes. Within a pool
// that goes by priority, and of two gangs of equal priority that hold one node, both may use it.
// Between pools, only a node's own pool passes.
inline bool Binds(const State& state, const Hold& hold, const std::string& node, const Seat& seat,
                  const Hold* own) {
  const PoolTable* const table = seat.pool.table;
  if (const Slot slot = table != nullptr ? state.FindNode(node) : Slot(); slot.valid()) {
    const PoolId owner = table->FindPool(state.nodes()[slot]->Pool());
    if ((hold.pool.empty() ? owner : table->FindPool(hold.pool)) != seat.pool.id)
      return owner != seat.pool.id;
  }
  if (hold.priority != seat.priority) return hold.priority > seat.priority;
  return own == nullptr || !std::binary_search(own->nodes.begin(), own->nodes.end(), node);
}

// Finds the holds that bind the seat's gang. `may_enter` says which of them are passable: the gang
// may enter those if its minimum fits nowhere else.
inline HeldNodes FindHeldNodes(const State& state, const Seat& seat,
                               absl::FunctionRef<bool(const Hold&)> may_enter) {
  HeldNodes held;
  const HoldPtr own = state.gangs().FindHold(*seat.gang);
  for (const auto& [name, hold] : state.gangs().holds()) {
    if (hold == own) continue;
    const bool is_passable = may_enter(*hold);
    for (const std::string& node : hold->nodes) {
      if (!Binds(state, *hold, node, seat, own.get())) continue;
      held.all.deny.push_back(node);
      if (held.all.holder.empty()) held.all.holder = name;
      if (is_passable) continue;
      held.impassable.deny.push_back(node);
      if (held.impassable.holder.empty()) held.impassable.holder = name;
    }
  }
  SortUnique(held.all.deny);
  SortUnique(held.impassable.deny);
  return held;
}

// Whether the gang has a running pod on the hold's nodes. The holder then waits for the gang to
// end, which it cannot do below its minimum.
inline bool RunsOn(const State& state, absl::Span<const GangPod> members, const Hold& hold) {
  return std::any_of(members.begin(), members.end(), [&](const GangPod& pod) {
    return pod.node.valid() &&
           std::binary_search(hold.nodes.begin(), hold.nodes.end(), state.nodes()[pod.node]->name);
  });
}

// The other gangs, as a session or a round knows them.
struct Neighbours {
  absl::FunctionRef<std::vector<const Group*>(const std::string& key)> with_key;  // their roots
  absl::FunctionRef<std::vector<GangPod>(const std::string& gang)> pods;
};

// Turns a gang's `together` and `exclusive` into barriers. Where two gangs name different levels
// under one key, both levels bind, so there is a barrier for each group and level.
class BarrierFinder {
 public:
  static std::vector<Barrier> Find(const State& state, const Neighbours& neighbours,
                                   const Group& root) {
    BarrierFinder finder(state, neighbours, root);
    if (root.together) finder.AddMates(*root.together);
    ForEachGroup(root, [&](const Group& group, const std::string& stem) {
      if (group.exclusive) finder.AddOwners(*group.exclusive, stem);
    });
    std::erase_if(finder.barriers_, [](const Barrier& barrier) { return barrier.pods.empty(); });
    for (Barrier& barrier : finder.barriers_) {
      for (BarrierPod& pod : barrier.pods) pod.domain = barrier.level.DomainOf(pod.node);
      StableSort(barrier.pods, [](const BarrierPod& a, const BarrierPod& b) {
        return std::tie(a.domain, a.name) < std::tie(b.domain, b.name);
      });
    }
    return std::move(finder.barriers_);
  }

 private:
  using Pods = std::vector<BarrierPod>;

  BarrierFinder(const State& state, const Neighbours& neighbours, const Group& root)
      : state_(&state), neighbours_(&neighbours), root_(&root) {
    for (const PodRecord* pod : state.releasing()) {
      if (!pod->gang.empty()) releasing_.emplace(pod->gang, pod);
    }
  }

  static void Append(const Pods& more, Pods& pods) {
    pods.insert(pods.end(), more.begin(), more.end());
  }

  static const std::string& OwnerOf(const Exclusive& rule, const Group& root) {
    return rule.owner.empty() ? root.name : rule.owner;
  }

  // Returns the barrier with these keys, which is added if there is none.
  Barrier& BarrierAt(Cause cause, const std::string& stem, const TopologyLevel& level) {
    for (Barrier& known : barriers_) {
      if (known.cause == cause && known.group == stem && known.level == level) return known;
    }
    return barriers_.emplace_back(Barrier{cause, stem, level, cause == Cause::kNotTogether});
  }

  [[nodiscard]] Pods RunningUnder(const Group& gang, const std::string& stem) const {
    Pods pods;
    for (const GangPod& pod : neighbours_->pods(gang.name)) {
      if (pod.node.valid() && IsUnderStem(pod.group, stem)) pods.push_back({pod.name, pod.node});
    }
    return pods;
  }

  // A level that only another gang names binds for as long as that gang has a pod.
  void AddMates(const Together& rule) {
    const TopologyLevel own = TopologyLevel::Of(*state_, *root_, "", rule.level);
    BarrierAt(Cause::kNotTogether, "", own);
    Pods all;
    for (const Group* other : neighbours_->with_key(rule.key)) {
      if (other->name == root_->name || !other->together || other->together->key != rule.key)
        continue;
      const Pods pods = RunningUnder(*other, "");
      Append(pods, all);
      const TopologyLevel theirs = TopologyLevel::Of(*state_, *other, "", other->together->level);
      if (!pods.empty() && theirs.tree != nullptr && theirs != own)
        Append(pods, BarrierAt(Cause::kNotTogether, "", theirs).sponsors);
    }
    for (Barrier& barrier : barriers_) barrier.pods = all;
  }

  void AddOwners(const Exclusive& rule, const std::string& stem) {
    const TopologyLevel own = TopologyLevel::Of(*state_, *root_, stem, rule.level);
    for (const Group* other : neighbours_->with_key(rule.key)) {
      if (other->name == root_->name) continue;
      ForEachGroup(*other, [&](const Group& group, const std::string& their_stem) {
        if (!group.exclusive || group.exclusive->key != rule.key ||
            OwnerOf(*group.exclusive, *other) == OwnerOf(rule, *root_))
          return;
        Pods pods = RunningUnder(*other, their_stem);
        AppendReleasing(*other, their_stem, pods);
        Append(pods, BarrierAt(Cause::kExclusive, stem, own).pods);
        const TopologyLevel theirs =
            TopologyLevel::Of(*state_, *other, their_stem, group.exclusive->level);
        if (theirs.tree != nullptr && theirs != own)
          Append(pods, BarrierAt(Cause::kExclusive, stem, theirs).pods);
      });
    }
  }

  // A releasing pod is no member any more, but keeps its domain from other owners.
  void AppendReleasing(const Group& gang, const std::string& stem, Pods& pods) const {
    for (auto [entry, end] = releasing_.equal_range(gang.name); entry != end; ++entry) {
      const PodRecord& pod = *entry->second;
      const Slot node = state_->FindNode(pod.node);
      if (node.valid() && IsUnderStem(pod.group, stem))
        pods.push_back({.name = pod.name, .node = node, .is_releasing = true});
    }
  }

  const State* state_;
  const Neighbours* neighbours_;
  const Group* root_;
  std::multimap<std::string_view, const PodRecord*> releasing_;  // by gang
  std::vector<Barrier> barriers_;
};

}  // namespace gangfit::detail
