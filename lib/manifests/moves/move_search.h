// A move plan for an input, which keeps the rules that Session::PlanMoves does not know.
//
// The first search is told only what every valid plan keeps to, so its refusal is a proof and its
// least cost is a bound. Its steps are then played through the rules between pods, and a manifest's
// gang of `fit` takes its turn after them. While that fails, the same units try other destinations
// (stepwise.h), and then the search runs again with more restrictions. Such a plan is optimal only
// if it meets the first one's bound, and no such refusal is a proof.
#pragma once

#include "absl/status/statusor.h"
#include "gangfit/moves.h"
#include "lib/manifests/turns/turn_state.h"

namespace gangfit::manifests {

// Leaves the state as it was. `names_blockers` may cost one more search, which finds the pods that
// stay and are in the way.
// REQUIRES: the state was made for moves.
absl::StatusOr<MovePlan> SearchMoves(const MoveGoal& goal, const MoveOptions& options,
                                     bool names_blockers, TurnState& state);

}  // namespace gangfit::manifests
