// What one share takes of one device, and what a device's tenants have taken. These are all that
// packing knows of any kind of device.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// Cores are counted in percent of a device.
inline constexpr std::int32_t kAllCores = 100;

// The memory of a device of unknown size is counted in percent too.
inline constexpr std::int64_t kAllOfUnknownMemory = 100;

// Returns the memory that the device's slices may add up to: in bytes, or in percent if its size is
// unknown.
inline std::int64_t MemoryLimit(const Device& device) {
  return device.memory == 0 ? kAllOfUnknownMemory : device.memory;
}

// The part of one device that serves one share.
struct DeviceSlice {
  std::int64_t memory = 0;  // in the unit of its device's MemoryLimit
  std::int32_t cores = 0;
  // A bit for each slot that it covers. If there are any, `Device::slots` is no limit.
  std::uint64_t slots = 0;
  std::int32_t layout = -1;  // all the slices on one device must have the same
  // Slices of one layout with the same `twin` can swap places, unless it is negative.
  std::int32_t twin = -1;
  bool is_alone = false;     // the device may have no other tenant
  bool one_per_pod = false;  // its pod may have no other slice of the device
  // These two go into the DeviceUse of the plan.
  std::optional<std::int32_t> start;
  std::string_view name;
  bool operator==(const DeviceSlice&) const = default;
};

inline constexpr DeviceSlice kWholeDevice{.is_alone = true};

// The slices that one share may choose from. There are several only if they cover slots. Those of
// one layout are adjacent, and overlapping ones are in order of their start.
using DeviceSlices = absl::InlinedVector<DeviceSlice, 1>;

// The sum of the slices on one device. Its tenants are the shares that have them.
struct Load {
  std::int64_t memory = 0;
  std::int32_t cores = 0;
  std::int32_t tenants = 0;
  std::uint64_t slots = 0;
  std::int32_t layout = -1;
  bool is_closed = false;    // it admits no further tenant
  bool is_overfull = false;  // its tenants do not all fit
  bool operator==(const Load&) const = default;

  [[nodiscard]] bool is_empty() const { return tenants == 0 && !is_closed; }

  // Returns whether the slice fits beside the tenants.
  [[nodiscard]] bool Admits(const Device& device, const DeviceSlice& slice) const {
    if (is_closed || (tenants > 0 && (slice.is_alone || slice.layout != layout))) return false;
    if (slice.slots != 0) return (slice.slots & slots) == 0;
    return tenants < device.slots && slice.memory <= MemoryLimit(device) - memory &&
           slice.cores <= kAllCores - cores;
  }

  // Adds a tenant. A slice that is not admitted makes the device overfull, and closes it.
  void Add(const Device& device, const DeviceSlice& slice) {
    if (Admits(device, slice)) {
      memory += slice.memory;
      cores += slice.cores;
      slots |= slice.slots;
      layout = slice.layout;
      is_closed = slice.is_alone;
    } else {
      *this = {.tenants = tenants, .is_closed = true, .is_overfull = true};
    }
    ++tenants;
  }
};

// How many more tenants a device has room for, and the slice that the next one should take.
struct Vacancy {
  std::int64_t tenants = 0;
  const DeviceSlice* next = nullptr;
};

// Returns the vacancy for tenants that may each take any of `slices`. It points into `slices`.
inline Vacancy VacancyFor(const Device& device, const Load& load, const DeviceSlices& slices) {
  Vacancy best;
  Vacancy run;
  Load filled = load;
  for (const DeviceSlice& slice : slices) {
    if (run.next != nullptr && run.next->layout != slice.layout) {
      run = {};
      filled = load;
    }
    if (!filled.Admits(device, slice)) continue;
    if (slice.slots == 0) {
      std::int64_t tenants = slice.is_alone ? 1 : device.slots - load.tenants;
      if (slice.memory > 0)
        tenants = std::min(tenants, (MemoryLimit(device) - load.memory) / slice.memory);
      if (slice.cores > 0)
        tenants = std::min<std::int64_t>(tenants, (kAllCores - load.cores) / slice.cores);
      return {tenants, &slice};
    }
    filled.Add(device, slice);
    run = {run.tenants + 1, run.next != nullptr ? run.next : &slice};
    if (run.tenants > best.tenants) best = run;
  }
  return best;
}

}  // namespace gangfit::detail
