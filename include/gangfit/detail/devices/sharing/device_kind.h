// The interface to the ways in which a device can be divided.
#pragma once

#include <algorithm>
#include <cstdint>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/devices/sharing/device_slice.h"
#include "gangfit/model.h"
#include "gangfit/sharing.h"

namespace gangfit::detail {

inline constexpr std::int32_t kWholeMilli = 1000;

inline std::int64_t MemoryOf(const Share& share, const Device& device) {
  if (share.memory) return *share.memory;
  const std::int64_t percent = share.memory_percent.value_or(100);
  return device.memory / 100 * percent + device.memory % 100 * percent / 100;
}

inline std::int32_t Milli(std::int64_t part, std::int64_t whole) {
  if (whole == 0) return kWholeMilli;
  return static_cast<std::int32_t>(static_cast<double>(part) * kWholeMilli /
                                   static_cast<double>(whole));
}

// By itself: any amounts of memory and cores.
class DeviceKind {
 public:
  DeviceKind() = default;
  DeviceKind(const DeviceKind&) = delete;
  DeviceKind& operator=(const DeviceKind&) = delete;
  DeviceKind(DeviceKind&&) = delete;
  DeviceKind& operator=(DeviceKind&&) = delete;
  virtual ~DeviceKind() = default;

  // All that would serve the share, whatever its lists of models and ids.
  [[nodiscard]] virtual DeviceSlices CutsOf(const Device& device, const Share& share) const {
    if (!share.profile.empty()) return {};
    return {{.memory = MemoryOf(share, device),
             .cores = share.cores,
             .is_alone = share.cores == kAllCores}};
  }

  // The thousandths of the device that are left, under a load that is neither empty nor closed.
  [[nodiscard]] virtual std::int32_t Left(const Device& device, const Load& load) const {
    GANGFIT_ASSERT(load.tenants > 0 && !load.is_closed);
    if (load.tenants >= device.slots) return 0;
    return std::min(Milli(device.memory - load.memory, device.memory),
                    Milli(kAllCores - load.cores, kAllCores));
  }

  // Of the cuts that a device admits, the first that has the highest is taken.
  [[nodiscard]] virtual std::int32_t Merit(const Load& /*before*/,
                                           const DeviceSlice& /*cut*/) const {
    return 0;
  }
};

}  // namespace gangfit::detail
