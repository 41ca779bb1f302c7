// Verifies a whole plan of moves: its steps, its goal and its cost.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "lib/check/move_goal.h"
#include "lib/check/move_steps.h"

namespace gangfit::detail {

// As Session::CheckMoves. REQUIRES: ValidGangsOf has given the gangs.
inline absl::Status CheckMovePlan(State& state, Overlay& overlay, const MoveGoal& goal,
                                  const std::vector<const GangRequest*>& gangs,
                                  const MovePlan& plan) {
  if (plan.verdict != MoveVerdict::kPlanned)
    return Unmet("the plan is {}, not planned", Name(plan.verdict));
  // With no victims, this only undoes what the steps do to the overlay.
  return overlay.WithoutVictims(Plan(), [&] {
    MoveStepChecker steps(state, overlay, goal, gangs);
    absl::Status status = steps.CarryOut(plan.steps);
    if (status.ok()) status = CheckMoveGoal(state, overlay, goal, gangs, plan.fitted);
    if (status.ok()) status = CheckMoveCost(goal, plan, steps.cost());
    return status;
  });
}

}  // namespace gangfit::detail
