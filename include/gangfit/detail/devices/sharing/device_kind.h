// The interface to the ways in which a device can be divided. To add a way, derive from DeviceKind
// in kinds.h and have SharingSetup::KindOf return it. Packing, the policies and the search see only
// its slices.
#pragma once

#include <algorithm>
#include <cstdint>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/devices/sharing/device_slice.h"
#include "gangfit/model.h"
#include "gangfit/sharing.h"

namespace gangfit::detail {

// A whole device, in thousandths.
inline constexpr std::int32_t kWholeMilli = 1000;

// Returns how much of the device's memory the share asks for, in the unit of MemoryLimit. Bytes
// cannot be promised on a device of unknown size, so there they are past the limit.
inline std::int64_t MemoryOf(const Share& share, const Device& device) {
  if (share.memory) return device.memory == 0 && *share.memory > 0 ? INT64_MAX : *share.memory;
  const std::int64_t limit = MemoryLimit(device);
  const std::int64_t percent = share.memory_percent.value_or(100);
  return limit / 100 * percent + limit % 100 * percent / 100;
}

// Returns `part` in thousandths of `whole`, or kWholeMilli if `whole` is 0.
inline std::int32_t Milli(std::int64_t part, std::int64_t whole) {
  if (whole == 0) return kWholeMilli;
  return static_cast<std::int32_t>(static_cast<double>(part) * kWholeMilli /
                                   static_cast<double>(whole));
}

// The base class is itself the plainest kind: a device that gives out any amounts of memory and
// cores.
class DeviceKind {
 public:
  DeviceKind() = default;
  DeviceKind(const DeviceKind&) = delete;
  DeviceKind& operator=(const DeviceKind&) = delete;
  DeviceKind(DeviceKind&&) = delete;
  DeviceKind& operator=(DeviceKind&&) = delete;
  virtual ~DeviceKind() = default;

  // Returns every slice of the device that would serve the share. It ignores the share's lists of
  // models and ids.
  [[nodiscard, gnu::flatten]] virtual DeviceSlices SlicesOf(const Device& device,
                                                            const Share& share) const {
    DeviceSlices slices;
    if (!share.profile.empty()) return slices;
    // Built in place, since copying from an initializer list shows in the profile of shares.
    DeviceSlice& slice = slices.emplace_back();
    slice.memory = MemoryOf(share, device);
    slice.cores = share.cores;
    slice.is_alone = share.cores == kAllCores;
    return slices;
  }

  // Returns the thousandths of the device that are left.
  // REQUIRES: the load is neither empty nor closed.
  [[nodiscard]] virtual std::int32_t Left(const Device& device, const Load& load) const {
    GANGFIT_ASSERT(load.tenants > 0 && !load.is_closed);
    if (load.tenants >= device.slots) return 0;
    return std::min(Milli(MemoryLimit(device) - load.memory, MemoryLimit(device)),
                    Milli(kAllCores - load.cores, kAllCores));
  }

  // Returns the fraction of the device that one of the share's slices is, for a queue's accounts.
  [[nodiscard]] virtual double FractionOf(const Device& device, const Share& share,
                                          const DeviceSlice& slice) const {
    if (slice.is_alone || slice.memory > MemoryLimit(device)) return 1;
    const bool is_as_asked = !share.memory && slice.name.empty();
    const double memory =
        is_as_asked ? share.memory_percent.value_or(100) / 100.0
                    : static_cast<double>(slice.memory) / static_cast<double>(MemoryLimit(device));
    return std::max(memory, static_cast<double>(slice.cores) / kAllCores);
  }

  // Ranks the slices that a device admits. The first with the highest merit is taken.
  [[nodiscard]] virtual std::int32_t Merit(const Load& /*before*/,
                                           const DeviceSlice& /*slice*/) const {
    return 0;
  }
};

}  // namespace gangfit::detail
