// What Session::Place does, for it and for the advice that builds on it.
#pragma once

#include "absl/status/statusor.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/place/proposal.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// As Session::Place.
absl::StatusOr<Plan> Place(const PlaceContext& context);

// Finds room, and if the gang allows it and needs it, a repair. The plan is not yet steered,
// declined, explained or given a hold.
Proposal ProposeOrRepair(const PlaceContext& context, const RoomRequest& request);

}  // namespace gangfit::detail
