// How pods of one shape fit on each node.
#pragma once

#include <algorithm>
#include <cstdint>

#include "gangfit/detail/cluster/resources.h"
#include "gangfit/detail/cluster/room.h"
#include "gangfit/detail/ids.h"

namespace gangfit::detail {

struct NodeFits {
  // The count with its fraction, for a node that has room: a pod of 4 GPUs fits 1.5 times in 6.
  // It tells which of two nodes is tighter, and decides nothing else.
  [[nodiscard]] float Slack(Slot slot) const {
    auto slack = static_cast<float>(kMaxFit);
    for (const Amount& amount : demand) {
      slack = std::min(slack, static_cast<float>(room->At(slot, amount.resource)) /
                                  static_cast<float>(amount.value));
    }
    return slack;
  }

  const Room* room = nullptr;
  Amounts demand;
  IdVector<Slot, std::int32_t> counts;
};

}  // namespace gangfit::detail
