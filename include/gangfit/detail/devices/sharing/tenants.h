// The running shares on one node's devices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/devices/device_list.h"
#include "gangfit/detail/devices/sharing/device_slice.h"

namespace gangfit::detail {

// Returns the share that a pod's `nth` device of a resource serves. The count starts after its
// whole devices, for which `nth` is negative and the result is null.
inline const Share* ShareAt(absl::Span<const Share> shares, const std::string& resource,
                            std::int64_t nth) {
  for (const Share& share : shares) {
    if (nth < 0 || share.resource != resource) continue;
    if (nth < share.count) return &share;
    nth -= share.count;
  }
  return nullptr;
}

// Keeps each share's slice, so that a device's load can be summed again when one leaves.
class Tenants {
 public:
  [[nodiscard]] Load On(std::size_t device) const {
    return loads_.empty() ? Load() : loads_[device];
  }

  // Adds a share, or with a step of -1 removes one that was added. A share that matches no slice of
  // the device takes all of it.
  void Use(const DeviceList& list, std::size_t device, const Share& share, const DeviceUse& use,
           std::int32_t step);

 private:
  std::vector<std::pair<std::size_t, DeviceSlice>> slices_;  // with their devices
  std::vector<Load> loads_;  // by device, once there has been a tenant
};

}  // namespace gangfit::detail
