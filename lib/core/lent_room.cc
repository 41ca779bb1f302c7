#include <utility>

#include "gangfit/detail/state/lent_room.h"

namespace gangfit::detail {

PodsOnNodes ReleasingPods(const State& state) {
  PodsOnNodes pods;
  for (const PodRecord* pod : state.releasing()) {
    if (const Slot node = state.FindNode(pod->node); node.valid()) pods.emplace_back(node, pod);
  }
  return pods;
}

void LentRoom::Replace(PodsOnNodes pods) {
  for (const auto& [node, pod] : std::exchange(pods_, std::move(pods))) {
    state_->free().Take(node, pod->demand);
    state_->devices().Use(node, pod->Usage(), 1);
  }
  for (const auto& [node, pod] : pods_) {
    state_->free().Give(node, pod->demand);
    state_->devices().Use(node, pod->Usage(), -1);
  }
}

}  // namespace gangfit::detail
