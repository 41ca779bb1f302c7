#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/state/lent_room.h"
#include "gangfit/detail/state/served.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Returns a record for a pod of a plan, by which it can take room beside the victims. `name` only
// orders it among them.
inline PodRecord RecordOfPlaced(const State& state, const GangPaths& paths, const PlacedPod& pod,
                                std::string name) {
  const Group& leaf = *paths.Find(pod.group);
  PodRecord record{.name = std::move(name),
                   .node = pod.node,
                   .demand = state.resources()->Demand(leaf.requests),
                   .reserved = true,
                   .index = pod.index,
                   .group = pod.group};
  if (!pod.devices.empty())
    record.devices = std::make_unique<const PodDevices>(PodDevices{pod.devices, leaf.shares});
  return record;
}

// New pods that have taken their room and their devices. It tells whether a victim that has been
// put back leaves them all that they were given.
class PlacedPods {
 public:
  PlacedPods(const Victims& victims, absl::Span<const VictimId> pods)
      : state_(&victims.state()), by_node_(state_->nodes().size()) {
    for (const VictimId id : pods) {
      by_node_[victims[id].node].push_back(victims[id].pod);
      if (state_->devices().BearsOnOtherNodes(victims[id].pod->Devices()))
        spanning_.emplace_back(victims[id].node, victims[id].pod);
    }
  }

  [[nodiscard]] bool FitOn(Slot node) const {
    return std::all_of(by_node_[node].begin(), by_node_[node].end(),
                       [&](const PodRecord* pod) { return IsServed(*state_, *pod, node); }) &&
           std::all_of(spanning_.begin(), spanning_.end(),
                       [&](const auto& pod) { return IsServed(*state_, *pod.second, pod.first); });
  }

 private:
  const State* state_;
  IdVector<Slot, std::vector<const PodRecord*>> by_node_;
  PodsOnNodes spanning_;  // those that a pod of any node can be in the way of
};

}  // namespace gangfit::detail
