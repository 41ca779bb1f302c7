#pragma once

#include <utility>
#include <vector>

#include "gangfit/detail/base/unwinding.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

using PodsOnNodes = std::vector<std::pair<Slot, const PodRecord*>>;

// Returns the releasing pods that are on known nodes, in no fixed order.
PodsOnNodes ReleasingPods(const State& state);

// Counts the room and the devices of some pods as free for as long as it lives.
class LentRoom {
 public:
  LentRoom(State& state, PodsOnNodes pods) : state_(&state) {
    if (!pods.empty()) Replace(std::move(pods));
  }
  LentRoom(const LentRoom&) = delete;
  LentRoom& operator=(const LentRoom&) = delete;
  LentRoom(LentRoom&&) = delete;
  LentRoom& operator=(LentRoom&&) = delete;
  ~LentRoom() noexcept(false) {  // taking the room back can allocate
    if (!pods_.empty() && !unwinding_.HasBegun()) Replace({});
  }

  // Lends the room of the releasing pods if `is_wanted`, and otherwise nothing.
  static LentRoom OfReleasingPods(State& state, bool is_wanted) {
    return {state, is_wanted ? ReleasingPods(state) : PodsOnNodes()};
  }

  [[nodiscard]] const PodsOnNodes& pods() const { return pods_; }

  // Takes back what is lent, and lends the room of these pods.
  void Replace(PodsOnNodes pods);

 private:
  State* state_;
  PodsOnNodes pods_;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
