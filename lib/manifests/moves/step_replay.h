// Plays the steps of a move plan through the scheduler's filters for the rules between pods.
#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "gangfit/moves.h"
#include "lib/manifests/moves/movable_gangs.h"
#include "lib/manifests/turns/ground.h"

namespace gangfit::manifests {

// It borrows both. The ground's occupancy has the pods where the steps leave them, for as long as
// this lives.
class StepReplay {
 public:
  StepReplay(Ground& ground, MovableGangs& gangs) : ground_(&ground), gangs_(&gangs) {}
  StepReplay(const StepReplay&) = delete;
  StepReplay& operator=(const StepReplay&) = delete;
  ~StepReplay();

  // Takes the step's pods off their nodes, and enters them again in an order that keeps the rules.
  // A pod that no order admits is entered anyway, and denied the nodes that would refuse it.
  // Returns the rule that it breaks or that is not evaluated, with the pod's name, or else the
  // empty string.
  std::string Play(const MoveStep& step);

  // The pods of all steps so far, on their new nodes.
  [[nodiscard]] const std::deque<Pod>& moved() const { return moved_; }

 private:
  struct Arrival;

  std::string Enter(std::vector<Arrival> waiting);

  Ground* ground_;
  MovableGangs* gangs_;
  std::deque<Pod> moved_;
  std::vector<std::pair<OccupantId, const Pod*>> originals_;
};

}  // namespace gangfit::manifests
