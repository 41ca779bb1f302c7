// Gives the steps of a plan new destinations, one step at a time, so that each keeps the rules
// between pods as the steps before it leave them.
//
// One search cannot do that for a long plan: each pod of a spread changes where the next may go.
// Here the core is asked once for each step. It sees the steps that are settled as done, and the
// pods of the others as gone, so this one unit is all that stands in the goal's way.
#pragma once

#include "absl/status/statusor.h"
#include "gangfit/moves.h"
#include "lib/manifests/moves/movable_gangs.h"
#include "lib/manifests/turns/turn_state.h"

namespace gangfit::manifests {

// Returns a plan that moves the same units, or an undecided one. Either has just this call's work.
// A pod that is taken to be gone may still be there when its room is used, so the plan needs
// Session::CheckMoves. The caller must roll the session back.
// REQUIRES: the session has the problem's changes, and the plan is the core's for that problem.
absl::StatusOr<MovePlan> ReplanStepwise(const MovePlan& plan, const MoveGoal& goal,
                                        const MoveOptions& options, const MoveProblem& problem,
                                        const MovableGangs& movables, TurnState& state);

}  // namespace gangfit::manifests
