// Turns the pods that a gang's masks avoid into barriers, which eviction can lift.
#pragma once

#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/preempt/node_closures.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/detail/state/topology_level.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

inline bool AvoidsPods(absl::Span<const NodeMask> masks) {
  return std::any_of(masks.begin(), masks.end(),
                     [](const NodeMask& mask) { return !mask.avoid.empty(); });
}

// Appends a barrier for each mask that avoids a pod on a known node. `has_left` names the pods that
// a round has evicted, whose records the state still has.
// REQUIRES: the masks are valid.
inline void AddAvoidedPods(const State& state, absl::Span<const NodeMask> masks,
                           absl::FunctionRef<bool(const std::string& pod, Slot node)> has_left,
                           std::vector<Barrier>& barriers) {
  for (const NodeMask& mask : masks) {
    if (mask.avoid.empty()) continue;
    const DomainTree& first = state.trees()[TopologyId(0)];
    Barrier barrier{
        .cause = Cause::kMasked,
        .group = mask.group,
        .level = mask.level.empty()
                     ? TopologyLevel{&first, first.node_tier()}
                     : TopologyLevel::Of(state, {.topology = mask.topology}, "", mask.level),
        .rule = mask.rule};
    for (const std::string& name : mask.avoid) {
      const PodPtr pod = state.FindPod(name);
      const Slot node = pod && pod->state != PodState::kDone ? state.FindNode(pod->node) : Slot();
      if (!node.valid() || has_left(name, node)) continue;
      barrier.pods.push_back(
          {pod->name, node, pod->state == PodState::kReleasing, barrier.level.DomainOf(node)});
    }
    StableSort(barrier.pods, [](const BarrierPod& a, const BarrierPod& b) {
      return std::tie(a.domain, a.name) < std::tie(b.domain, b.name);
    });
    if (!barrier.pods.empty()) barriers.push_back(std::move(barrier));
  }
}

// The same where every pod of the state is there.
inline void AddAvoidedPods(const State& state, absl::Span<const NodeMask> masks,
                           std::vector<Barrier>& barriers) {
  AddAvoidedPods(
      state, masks, [](const std::string& /*pod*/, Slot /*node*/) { return false; }, barriers);
}

}  // namespace gangfit::detail
