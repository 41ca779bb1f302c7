#pragma once

#include <utility>
#include <vector>

#include "gangfit/detail/base/unwinding.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

using PodsOnNodes = std::vector<std::pair<Slot, const PodRecord*>>;

// Returns the releasing pods that are on known nodes, in no fixed order.
inline PodsOnNodes ReleasingPods(const State& state) {
  PodsOnNodes pods;
  for (const PodRecord* pod : state.releasing()) {
    if (const Slot node = state.FindNode(pod->node); node.valid()) pods.emplace_back(node, pod);
  }
  return pods;
}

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
  void Replace(PodsOnNodes pods) {
    for (const auto& [node, pod] : std::exchange(pods_, std::move(pods))) {
      state_->free().Take(node, pod->demand);
      state_->devices().Use(node, pod->Usage(), 1);
    }
    for (const auto& [node, pod] : pods_) {
      state_->free().Give(node, pod->demand);
      state_->devices().Use(node, pod->Usage(), -1);
    }
  }

 private:
  State* state_;
  PodsOnNodes pods_;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
