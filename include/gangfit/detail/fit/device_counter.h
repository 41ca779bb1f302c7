// Counts one shape's pods on the devices of many nodes, in one pass over a state.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gangfit/detail/devices/device_fit.h"

namespace gangfit::detail {

// A pod with several shares takes a search to count, and many nodes are alike, so it remembers the
// answers for a few nodes. The state must not change while it lives.
class DeviceCounter {
 public:
  struct Count {
    std::int64_t pods = 0;
    bool is_lower_bound = false;
  };

  DeviceCounter(const DeviceRoom& devices, const Room& room, const Claims& claims)
      : devices_(&devices),
        room_(&room),
        claims_(&claims),
        remembers_(claims.size() == 1 && !claims[0].shares.empty() && !claims[0].has_one_part() &&
                   !claims[0].NamesIds()) {}

  // Returns how many pods fit on the node's devices, up to `most`.
  Count On(Slot node, std::int64_t most) {
    if (most == 0 || claims_->empty()) return {most};
    const NodeDevices* const own = remembers_ ? devices_->On(node) : nullptr;
    if (own == nullptr || DeviceRoom::HasUnknownIds(*own, node, *room_)) return Pack(node, most);
    for (const Known& known : known_) {
      if (known.most == most && SameForShares(*known.devices, *own)) return known.count;
    }
    const Count count = Pack(node, most);
    if (known_.size() < kRemembered) known_.push_back({own, most, count});
    return count;
  }

 private:
  static constexpr std::size_t kRemembered = 64;
  static constexpr std::int64_t kMostSteps = 1'000;

  struct Known {
    const NodeDevices* devices;
    std::int64_t most;
    Count count;
  };

  [[nodiscard]] Count Pack(Slot node, std::int64_t most) const {
    PackingEffort effort{.most_steps = kMostSteps};
    const std::int64_t pods = FitAlone(*devices_, *room_, node, *claims_, most, effort);
    return {pods, effort.gave_up};
  }

  const DeviceRoom* devices_;
  const Room* room_;
  const Claims* claims_;
  bool remembers_;
  std::vector<Known> known_;
};

}  // namespace gangfit::detail
