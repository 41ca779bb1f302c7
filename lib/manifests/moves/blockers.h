// Says why the pods that are in a goal's way stay where they are.
#pragma once

#include <string>
#include <vector>

#include "gangfit/moves.h"
#include "lib/manifests/moves/movable_gangs.h"
#include "lib/manifests/turns/turn_state.h"

namespace gangfit::manifests {

// Returns a message that names the pods that cannot leave these nodes, each with its reason, or the
// empty string if none is known.
std::string DescribePodsThatStayOn(const std::vector<std::string>& nodes, const MovableGangs& gangs,
                                   TurnState& state);

// The same for the pods of these steps that stay.
std::string DescribePodsThatStayIn(const std::vector<MoveStep>& steps, TurnState& state);

// The same for those that a message of Session::PlanMoves names.
std::string DescribePodsThatStayIn(const std::string& message, TurnState& state);

}  // namespace gangfit::manifests
