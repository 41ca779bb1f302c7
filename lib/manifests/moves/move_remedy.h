// The remedy of moves, where manifests have a say in it.
#pragma once

#include "absl/status/status.h"
#include "gangfit/advice.h"
#include "gangfit/manifests.h"
#include "lib/manifests/turns/ground.h"

namespace gangfit::manifests {

// Returns whether AddMoveRemedy may find moves for the gang. If the gang and all that may move are
// a scenario's, Session::Explain finds them instead.
bool NeedsMoveRemedy(const InputGang& gang, const Ground& ground);

// Adds the remedy, if there are steps after which the gang is placed in its turn.
absl::Status AddMoveRemedy(const InputGang& gang, Ground& ground, Explanation& explanation);

}  // namespace gangfit::manifests
