// Chooses whole devices on one node for claims that are known to fit there together.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/devices/device_room.h"

namespace gangfit::detail {

// The interface to PoolPicker, which pool_picker.h describes.
struct DevicePicker {
  using Devices = std::vector<std::size_t>;  // in the node's order

  // Returns how many pairs of devices the link searches may look at on each node, in a plan that
  // has `nodes` nodes. The largest result is enough for any pods on 128 devices, and the smallest
  // for any on 32.
  static std::size_t LinkPairsPerNode(std::size_t nodes) {
    GANGFIT_ASSERT(nodes > 0);
    return std::clamp((std::size_t{1} << 25) / nodes, std::size_t{1} << 15, std::size_t{1} << 22);
  }

  // Returns the devices of each claim. Once the link searches have looked at `pairs` pairs, links
  // are ignored.
  // REQUIRES: each claim is for one pod or for none, and they fit together.
  static std::vector<Devices> Pick(const NodeDevices& node, std::vector<Claim> claims,
                                   std::size_t pairs);
};

}  // namespace gangfit::detail
