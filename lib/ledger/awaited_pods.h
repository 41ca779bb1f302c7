// Finds the releasing pods that must leave before a reserved pod can be bound.
//
// With those gone, its node has room for all that is on it, the earlier reservations included. So
// pods may be bound in any order as their waits end. The gang's own victims are counted on first,
// as it is known that those are being evicted. It takes a pass over the releasing pods, if any pod
// has to wait, and then a few checks of its node for each that does.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/avoided_pods.h"
#include "gangfit/detail/place/neighbours.h"
#include "gangfit/detail/state/lent_room.h"
#include "gangfit/detail/state/served.h"
#include "lib/ledger/checked_plan.h"

namespace gangfit::detail {

// Serves one commit, once all its victims are marked.
class AwaitedPods {
 public:
  explicit AwaitedPods(State& state) : state_(&state) {}

  // Turns to the pods of another plan.
  void Begin(const CheckedPlan& checked) {
    own_victims_.clear();
    moved_.clear();
    for (const Eviction& eviction : checked.evictions) {
      own_victims_.insert(eviction.pod);
      if (eviction.reason == EvictionReason::kMoved)
        moved_.push_back({eviction.pod, eviction.node});
    }
    barriers_.clear();
    if (state_->releasing().empty()) return;
    const auto with_key = [&](const std::string& key) {
      std::vector<const Group*> roots;
      state_->gangs().ForEachWithKey(key, [&](const Group& root) { roots.push_back(&root); });
      return roots;
    };
    const auto pods = [&](const std::string& gang) { return GangPods(*state_, gang); };
    barriers_ = BarrierFinder::Find(*state_, {with_key, pods}, checked.gang->root);
    AddAvoidedPods(*state_, checked.masks, barriers_);
  }

  // Returns them by name. Besides those in its way, a pod waits for the members that its gang
  // moves, for other owners' pods in its exclusive domains, and for those that its masks avoid.
  // REQUIRES: the pod has taken its room.
  std::vector<AwaitedPod> Of(const PodRecord& pod) {
    const Slot node = state_->FindNode(pod.node);
    std::vector<AwaitedPod> awaited = moved_;
    for (const auto& [on, other] : InTheWayOf(pod, node))
      awaited.push_back({other->name, other->node});
    for (const Barrier& barrier : barriers_) {
      if (!IsUnderStem(pod.group, barrier.group)) continue;
      for (const BarrierPod& other : barrier.pods) {
        if (other.is_releasing && other.domain == barrier.level.DomainOf(node))
          awaited.push_back({std::string(other.name), state_->nodes()[other.node]->name});
      }
    }
    StableSort(awaited, [](const AwaitedPod& a, const AwaitedPod& b) { return a.name < b.name; });
    awaited.erase(std::unique(awaited.begin(), awaited.end()), awaited.end());
    return awaited;
  }

 private:
  // Begins with all the releasing pods that could have its room or its devices, and takes back each
  // that the pod can do without.
  PodsOnNodes InTheWayOf(const PodRecord& pod, Slot node) {
    if (state_->releasing().empty() || IsServed(*state_, pod, node)) return {};
    if (!by_node_) {
      by_node_.emplace();
      for (const auto& each : ReleasingPods(*state_)) (*by_node_)[each.first].push_back(each);
    }
    PodsOnNodes needed = (*by_node_)[node];
    for (const auto& [other_node, others] : *by_node_) {
      if (!state_->devices().BearsOnOtherNodes(pod.Devices())) break;
      for (const auto& other : others) {
        if (other_node != node && state_->devices().BearsOnOtherNodes(other.second->Devices()))
          needed.push_back(other);
      }
    }
    const auto order = [&](const PodRecord* other) {
      return std::tuple<bool, const std::string&>(!own_victims_.contains(other->name), other->name);
    };
    StableSort(needed,
               [&](const auto& a, const auto& b) { return order(a.second) < order(b.second); });
    for (std::size_t i = needed.size(); i-- > 0;) {
      PodsOnNodes fewer = needed;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
      const LentRoom without(*state_, fewer);
      if (IsServed(*state_, pod, node)) needed = fewer;
    }
    return needed;
  }

  State* state_;
  std::optional<std::map<Slot, PodsOnNodes>> by_node_;  // the releasing pods, once they are needed
  std::set<std::string_view> own_victims_;
  std::vector<AwaitedPod> moved_;
  std::vector<Barrier> barriers_;
};

}  // namespace gangfit::detail
