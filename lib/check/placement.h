// Verifies where a plan puts its pods: its pool, the rules between gangs, and the gang's own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/state/gang_pools.h"
#include "gangfit/detail/state/lent_room.h"
#include "gangfit/detail/state/overlay.h"
#include "lib/check/avoided_pods.h"
#include "lib/check/neighbours.h"
#include "lib/check/plan.h"

namespace gangfit::detail {

// The pods of a plan that were reported before it is checked. They count where they really are.
struct BoundPods {
  std::vector<bool> by_pod;  // empty if there are none
  std::set<std::string, std::less<>> names;
};

// Whether a plan may count on the room of releasing pods.
enum class ReleasingRoom : std::uint8_t {
  kTaken,
  kFree,
  kLentAlready,  // it is free, and the caller has made the state show that
};

// The room that a plan is checked on.
struct CheckedRoom {
  PoolRef pool;
  absl::Span<const NodeMask> masks;
  ReleasingRoom releasing = ReleasingRoom::kTaken;
  std::set<Slot> counted;  // as in CheckPlan, for victims that are gone from the state already
};

// Returns FailedPrecondition if a new pod is on a node that the gang may not use in this pool.
// `bound` is as in CheckPlan.
inline absl::Status CheckReach(const State& state, const Gang& gang, const Plan& plan, PoolRef pool,
                               const std::vector<bool>& bound = {}) {
  for (std::size_t i = 0; pool.table != nullptr && i < plan.pods.size(); ++i) {
    const std::vector<std::string>& reach = pool.table->ReachOf(gang, pool.id);
    const Slot node = state.FindNode(plan.pods[i].node);
    if (node.valid() && (bound.empty() || !bound[i]) &&
        std::find(reach.begin(), reach.end(), state.nodes()[node]->Pool()) == reach.end())
      return Unmet(R"(gang "{}": node "{}" is not open to it in pool {})", plan.gang,
                   plan.pods[i].node, pool.table->pools()[pool.id].name);
  }
  return absl::OkStatus();
}

// Returns FailedPrecondition for the first rule that the plan breaks. It leaves the state as it
// was. REQUIRES: the gang is valid, and the plan's victims are running.
inline absl::Status CheckPlacement(State& state, Overlay& overlay, const Gang& gang,
                                   const Plan& plan, const CheckedRoom& room,
                                   const BoundPods& bound = {}) {
  if (absl::Status status = CheckReach(state, gang, plan, room.pool, bound.by_pod); !status.ok())
    return status;
  const auto pods_of = [&](const std::string& name) {
    std::vector<GangPod> pods = overlay.PodsOf(name);
    std::erase_if(pods, [&](const GangPod& pod) { return bound.names.contains(pod.name); });
    return pods;
  };
  const bool releasing_are_gone = room.releasing != ReleasingRoom::kTaken;
  absl::Status status = CheckNeighbours(state, pods_of, gang, plan, room.pool,
                                        {releasing_are_gone, true}, bound.by_pod);
  status.Update(CheckAvoidedPods(state, plan, room.masks, releasing_are_gone, bound.by_pod));
  if (!status.ok()) return status;
  return overlay.WithoutVictims(plan, [&] {
    std::set<Slot> counted = room.counted;
    const bool lends = room.releasing == ReleasingRoom::kFree;
    if (lends) AddCountedNodes(state, plan, counted);
    const LentRoom releasing = LentRoom::OfReleasingPods(state, lends);
    return CheckPlan(state, pods_of(gang.root.name), gang, plan, room.masks, bound.by_pod, counted);
  });
}

// Returns the first of the gang's pools in which `check` passes, or else its first error.
inline absl::StatusOr<PoolRef> FirstPoolThatPasses(const State& state, const Gang& gang,
                                                   absl::FunctionRef<absl::Status(PoolRef)> check) {
  const absl::StatusOr<std::vector<PoolRef>> pools = PoolsOf(state, gang);
  if (!pools.ok()) return pools.status();
  absl::Status first;
  for (const PoolRef& pool : *pools) {
    const absl::Status status = check(pool);
    if (status.ok()) return pool;
    first.Update(status);
  }
  return first;
}

}  // namespace gangfit::detail
