// Plays the steps of a move plan through the scheduler's filters for the rules between pods.
#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/gang.h"
#include "gangfit/moves.h"
#include "lib/manifests/moves/movable_gangs.h"
#include "lib/manifests/turns/turn_state.h"

namespace gangfit::manifests {

// A pod that its new node would refuse.
struct RefusedPod {
  std::size_t pod = 0;  // its position among the running pods
  NodeMask mask;        // keeps its leaf off all the nodes that would refuse it at that moment
};

// One replay. It borrows its arguments. The state's occupancy has the pods where the steps leave
// them, for as long as this lives.
class StepReplay {
 public:
  StepReplay(TurnState& state, const MovableGangs& gangs) : state_(&state), gangs_(&gangs) {}
  StepReplay(const StepReplay&) = delete;
  StepReplay& operator=(const StepReplay&) = delete;
  ~StepReplay() { TakeBack(0); }

  // Takes the step's pods off their nodes, and enters them again in an order that keeps the rules.
  // Returns the pods that no order admits, which are entered anyway.
  std::vector<RefusedPod> Play(const MoveStep& step);

  // Puts back all but the first `kept` of the moved pods.
  void TakeBack(std::size_t kept);

  // The pods of all steps so far, on their new nodes.
  [[nodiscard]] const std::deque<Pod>& moved() const { return moved_; }

 private:
  struct Arrival;

  std::vector<RefusedPod> Enter(std::vector<Arrival> waiting);

  TurnState* state_;
  const MovableGangs* gangs_;
  std::deque<Pod> moved_;
  // For each of those, the occupant as it was. The pod is null if the occupancy does not follow it.
  std::vector<std::pair<OccupantId, const Pod*>> originals_;
};

}  // namespace gangfit::manifests
