// The remedy of moves, where manifests have a say in it. If a gang and all that may move are a
// scenario's, Session::Explain finds it instead.
#pragma once

#include "absl/status/status.h"
#include "gangfit/advice.h"
#include "gangfit/manifests.h"
#include "lib/manifests/turns/turn_state.h"

namespace gangfit::manifests {

// Offers the remedy to one gang after another. It borrows the state. Each search costs by the size
// of the cluster, so only the first few gangs get one, and a gang that is like the one before it
// shares that one's.
class MoveRemedies {
 public:
  explicit MoveRemedies(TurnState& state) : state_(&state) {}

  // Adds the remedy, if there are steps after which the gang is placed in its turn.
  absl::Status Offer(const InputGang& gang, Explanation& explanation);
  // Call it whenever a turn changes the state.
  void Forget() { last_ = nullptr; }

 private:
  absl::Status Search(const InputGang& gang);

  TurnState* state_;
  int searches_ = 0;
  const InputGang* last_ = nullptr;
  MovePlan plan_;  // of that one
};

}  // namespace gangfit::manifests
