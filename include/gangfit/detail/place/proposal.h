#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/detail/base/proof.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/place/gang_shape.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// A plan that may still be repaired, steered, declined, explained or given a hold, with what
// FindRoom knew of it.
struct Proposal {
  Plan plan;
  EvictionPrice price;  // of other gangs' victims
  bool enters_holds = false;
  Proof proof;
  std::vector<Slot> nodes;            // of the plan's pods, as FindRoom placed them
  std::vector<ChosenVictim> victims;  // likewise
  // It counts on the room of releasing pods, although the options do not say that it may.
  bool needs_releasing = false;

  [[nodiscard]] bool is_placed() const { return plan.verdict == Verdict::kPlaced; }
  [[nodiscard]] bool evicts_others() const { return price.top_rank != kNoEviction; }
};

// Calls FindRoom, and makes a plan of what it found.
inline Proposal ProposeAsFound(const PlaceContext& context, const RoomRequest& request) {
  FoundRoom found = FindRoom(request);
  Proposal proposal{ToPlan(context.name(), found), found.price, found.enters_holds, found.proof};
  if (!found.placement) return proposal;
  proposal.nodes = std::move(found.placement->nodes);
  Plan& plan = proposal.plan;
  if (!found.victims.empty()) plan.evictions = request.victims->Describe(found.victims);
  proposal.victims = std::move(found.victims);
  plan.guest =
      context.can_be_guest() && !plan.pods.empty() && (found.enters_holds || context.IsRunning());
  return proposal;
}

// As ProposeAsFound, but a gang that is no guest enters a hold with just its minimum, if
// `is_enough` accepts that plan. Such a gang never yields, so its further pods would keep the
// holder waiting.
inline Proposal Propose(
    const PlaceContext& context, const RoomRequest& request,
    absl::FunctionRef<bool(const Plan&)> is_enough = [](const Plan& /*plan*/) { return true; }) {
  Proposal found = ProposeAsFound(context, request);
  if (!found.enters_holds || context.can_be_guest() || request.limits.minimum_only ||
      !IsElastic(context.gang().root))
    return found;
  RoomRequest for_the_minimum = request;
  for_the_minimum.limits.minimum_only = true;
  Proposal least = ProposeAsFound(context, for_the_minimum);
  least.plan.work = found.plan.work += least.plan.work;
  if (least.is_placed() && least.price <= found.price &&
      least.plan.pods.size() < found.plan.pods.size() && is_enough(least.plan)) {
    least.proof &= Proof(Proof::Gap::kInexactStep);
    least.plan.optimal = false;
    found = std::move(least);
  }
  return found;
}

// Returns the best plan for a variant of the gang that evicts nothing, if one is found.
inline std::optional<Plan> FitOnFreeRoom(const PlaceContext& context, const Gang& variant,
                                         const PlaceOptions& options, bool may_enter_holds) {
  RoomRequest request = context.NewRequest();
  request.gang.gang = &variant;
  request.gang.options = &options;
  request.may_enter_holds = may_enter_holds;
  FoundRoom found = FindRoom(request);
  return found.placement ? std::optional(ToPlan(context.name(), found)) : std::nullopt;
}

// Returns how many of the plan's evictions are pods of its own that it places again.
inline std::int64_t CountMoved(const Plan& plan) {
  return std::count_if(plan.evictions.begin(), plan.evictions.end(),
                       [](const Eviction& each) { return each.reason == EvictionReason::kMoved; });
}

inline void SortByPod(std::vector<Eviction>& evictions) {
  StableSort(evictions, [](const Eviction& a, const Eviction& b) { return a.pod < b.pod; });
}

}  // namespace gangfit::detail
