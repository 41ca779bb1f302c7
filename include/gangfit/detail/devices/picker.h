// Chooses the devices of one node for claims that are known to fit there together.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/devices/device_room.h"

namespace gangfit::detail {

struct DevicePicker {
  using Devices = std::vector<std::size_t>;  // in the node's order

  // How many pairs of devices the link searches of each node may look at, in a plan on so many. The
  // most covers any pods on 128 devices, and the least any on 32.
  static std::size_t PairsOfANode(std::size_t nodes) {
    GANGFIT_ASSERT(nodes > 0);
    return std::clamp((std::size_t{1} << 25) / nodes, std::size_t{1} << 15, std::size_t{1} << 22);
  }

  // Each claim is for one pod, or for none. Once the pairs are spent, links are passed over.
  static std::vector<Devices> Pick(const NodeDevices& node, std::vector<Claim> claims,
                                   std::size_t pairs);
};

}  // namespace gangfit::detail
