// What Session::Place does, and its steps, for the rounds and the advice that build on them.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/place/proposal.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// A gang in one of its pools, and what kept it out of that pool, if anything.
struct TriedPool {
  PlaceContext context;
  Blocker blocker;
};

// As Session::Place, in one pool.
absl::StatusOr<Plan> Place(const PlaceContext& context);

// As Place, and sets `price` to that of the plan's victims.
absl::StatusOr<Plan> Place(const PlaceContext& context, EvictionPrice& price);

// Finds room, and if the gang allows it and needs it, a repair. The plan is not yet steered,
// declined, explained or given a hold.
Proposal ProposeOrRepair(const PlaceContext& context, const RoomRequest& request);

// Replaces a proposal by one that evicts less because it counts on the room of releasing pods, if
// there is one. So a gang never evicts for room that is already coming free. A gang that is not
// placed gets that room too, if it may evict or its own victims are leaving.
void PreferReleasingRoom(const PlaceContext& context, RoomRequest request, Proposal& proposal);

// Moves the pods of a placed proposal to where the gang has room to grow, and then declines it if
// the gang waits for a better score. Its `nodes` and `victims` are left as they were.
void SteerOrDecline(const PlaceContext& context, Proposal& proposal);

// Returns the hold of a placed gang: its spares, and with `awaits_room` the nodes of the plan.
std::optional<Hold> HoldOfPlaced(const PlaceContext& context, const Plan& plan, bool awaits_room);

// Returns the hold of a gang that is not placed: nodes to drain if it asks for those, or else what
// it holds already.
std::optional<Hold> HoldOfPending(const PlaceContext& context, const Proposal& proposal);

}  // namespace gangfit::detail
