// The running shares on one node's devices.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/devices/device_list.h"
#include "gangfit/detail/devices/sharing/device_slice.h"

namespace gangfit::detail {

// The share that a pod's `nth` device of a resource serves, counted past its whole ones. Null for a
// whole one.
inline const Share* ShareAt(absl::Span<const Share> shares, const std::string& resource,
                            std::int64_t nth) {
  for (const Share& share : shares) {
    if (nth < 0 || share.resource != resource) continue;
    if (nth < share.count) return &share;
    nth -= share.count;
  }
  return nullptr;
}

class Tenants {
 public:
  [[nodiscard]] Load On(std::size_t device) const {
    return loads_.empty() ? Load() : loads_[device];
  }

  // Adds one, or with a step of -1 removes it. One that the device cannot have takes all of it.
  void Use(const DeviceList& list, std::size_t device, const Share& share, const DeviceUse& use,
           std::int32_t step) {
    const Device& listed = list.devices()[device];
    DeviceSlice cut{.memory = INT64_MAX, .cores = kAllCores + 1, .is_alone = true};
    for (const DeviceSlice& each : list.KindOf(device).CutsOf(listed, share)) {
      const bool is_named =
          each.name == use.template_name || (use.template_name.empty() && !each.start);
      if (each.start == use.start && is_named) cut = each;
    }
    if (step > 0) {
      cuts_.emplace_back(device, cut);
    } else {
      cuts_.erase(std::find(cuts_.begin(), cuts_.end(), std::pair(device, cut)));
    }
    loads_.resize(list.devices().size());
    loads_[device] = {};
    for (const auto& [on, each] : cuts_) {
      if (on == device) loads_[device].Add(listed, each);
    }
  }

 private:
  std::vector<std::pair<std::size_t, DeviceSlice>> cuts_;  // with their devices
  std::vector<Load> loads_;  // by device, once there has been a tenant
};

}  // namespace gangfit::detail
