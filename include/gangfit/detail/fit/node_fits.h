// How pods of one shape fit on each node.
#pragma once

#include <algorithm>
#include <cstdint>

#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/base/room.h"
#include "gangfit/detail/fit/appraiser.h"

namespace gangfit::detail {

// Each node's count for one shape, and the order in which to fill the nodes.
struct NodeFits {
  // Returns the count with its fraction, for a node that has room: a pod of 4 GPUs fits 1.5 times
  // in 6. It tells which of two nodes is tighter, and decides nothing else.
  [[nodiscard]] float Tightness(Slot slot) const {
    auto slack = static_cast<float>(kMaxFit);
    for (const Amount& amount : demand) {
      slack = std::min(slack, static_cast<float>(room->At(slot, amount.resource)) /
                                  static_cast<float>(amount.value));
    }
    return slack;
  }

  // Returns a positive rank, which is lower for the node to take first. Without a policy it is the
  // tightness. Under a policy, nodes without devices come first, and the others follow by their
  // loss.
  [[nodiscard]] float Slack(Slot slot) const {
    if (order.appraiser == nullptr) return Tightness(slot);
    if (!order.appraiser->HasDevices(slot)) return 1 - 1 / Tightness(slot) + 1e-6F;
    const auto loss = static_cast<float>(losses[slot] * order.appraiser->Price(slot, order.policy));
    return loss >= 0 ? 2 + loss : 1 + 1 / (1 - loss);
  }

  const Room* room = nullptr;
  Amounts demand;
  IdVector<Slot, std::int32_t> counts;
  NodeOrder order;
  IdVector<Slot, float> losses;  // the appraiser's, from before the search placed any pod
};

}  // namespace gangfit::detail
