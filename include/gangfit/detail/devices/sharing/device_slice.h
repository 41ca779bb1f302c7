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

inline constexpr std::int32_t kAllCores = 100;

struct DeviceSlice {
  std::int64_t memory = 0;
  std::int32_t cores = 0;
  std::uint64_t slots = 0;   // a bit for each that it covers; if any, `Device::slots` is no limit
  std::int32_t layout = -1;  // tenants of one device agree on it
  std::int32_t twin = -1;    // unless negative, cuts of one layout that agree on it can swap places
  bool is_alone = false;
  bool parts_containers = false;  // its pod has no other cut of the device
  // For its DeviceUse.
  std::optional<std::int32_t> start;
  std::string_view name;
  bool operator==(const DeviceSlice&) const = default;
};

inline constexpr DeviceSlice kWholeDevice{.is_alone = true};

// Several only if they cover slots. Those of a layout are together, and overlapping ones by start.
using DeviceSlices = absl::InlinedVector<DeviceSlice, 1>;

struct Load {
  std::int64_t memory = 0;
  std::int32_t cores = 0;
  std::int32_t tenants = 0;
  std::uint64_t slots = 0;
  std::int32_t layout = -1;
  bool is_closed = false;
  bool is_overfull = false;
  bool operator==(const Load&) const = default;

  [[nodiscard]] bool is_empty() const { return tenants == 0 && !is_closed; }

  [[nodiscard]] bool Admits(const Device& device, const DeviceSlice& cut) const {
    if (is_closed || (tenants > 0 && (cut.is_alone || cut.layout != layout))) return false;
    if (cut.slots != 0) return (cut.slots & slots) == 0;
    return tenants < device.slots && cut.memory <= device.memory - memory &&
           cut.cores <= kAllCores - cores;
  }

  // A cut that it does not admit closes it.
  void Add(const Device& device, const DeviceSlice& cut) {
    if (Admits(device, cut)) {
      memory += cut.memory;
      cores += cut.cores;
      slots |= cut.slots;
      layout = cut.layout;
      is_closed = cut.is_alone;
    } else {
      *this = {.tenants = tenants, .is_closed = true, .is_overfull = true};
    }
    ++tenants;
  }
};

// How many more tenants a device takes that may each have any of some cuts, and the cut of the
// next.
struct Vacancy {
  std::int64_t tenants = 0;
  const DeviceSlice* next = nullptr;
};

inline Vacancy VacancyFor(const Device& device, const Load& load, const DeviceSlices& cuts) {
  Vacancy best;
  Vacancy run;
  Load filled = load;
  for (const DeviceSlice& cut : cuts) {
    if (run.next != nullptr && run.next->layout != cut.layout) {
      run = {};
      filled = load;
    }
    if (!filled.Admits(device, cut)) continue;
    if (cut.slots == 0) {
      std::int64_t tenants = cut.is_alone ? 1 : device.slots - load.tenants;
      if (cut.memory > 0) tenants = std::min(tenants, (device.memory - load.memory) / cut.memory);
      if (cut.cores > 0)
        tenants = std::min<std::int64_t>(tenants, (kAllCores - load.cores) / cut.cores);
      return {tenants, &cut};
    }
    filled.Add(device, cut);
    run = {run.tenants + 1, run.next != nullptr ? run.next : &cut};
    if (run.tenants > best.tenants) best = run;
  }
  return best;
}

}  // namespace gangfit::detail
