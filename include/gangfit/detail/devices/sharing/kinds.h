// The kinds of device that are divided according to a table.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/sharing/device_kind.h"
#include "gangfit/detail/devices/sharing/device_slice.h"
#include "gangfit/sharing.h"

namespace gangfit::detail {

// A device with hardware partitions, such as MIG's. Each profile may start at certain slots.
class PartitionedKind final : public DeviceKind {
 public:
  explicit PartitionedKind(PartitionTable table) : table_(std::move(table)) {
    for (auto& [name, profile] : table_) {
      std::sort(profile.starts.begin(), profile.starts.end());
      for (const std::int32_t start : profile.starts) slots_ |= Slots(profile, start);
    }
  }

  [[nodiscard]] DeviceSlices SlicesOf(const Device& /*device*/, const Share& share) const override {
    DeviceSlices slices;
    const auto found = table_.find(share.profile);
    if (found == table_.end()) return slices;
    for (const std::int32_t start : found->second.starts)
      slices.push_back({.slots = Slots(found->second, start), .start = start});
    return slices;
  }

  [[nodiscard]] std::int32_t Left(const Device& /*device*/, const Load& load) const override {
    return Milli(std::popcount(slots_ & ~load.slots), std::popcount(slots_));
  }

  [[nodiscard]] double FractionOf(const Device& /*device*/, const Share& /*share*/,
                                  const DeviceSlice& slice) const override {
    return static_cast<double>(std::popcount(slice.slots)) / std::popcount(slots_);
  }

  // Prefers the slice that leaves the most placements possible, each weighted by its size.
  [[nodiscard]] std::int32_t Merit(const Load& before, const DeviceSlice& slice) const override {
    std::int32_t open = 0;
    for (const auto& [name, profile] : table_) {
      for (const std::int32_t start : profile.starts) {
        if ((Slots(profile, start) & (before.slots | slice.slots)) == 0) open += profile.size;
      }
    }
    return open;
  }

 private:
  static std::uint64_t Slots(const PartitionProfile& profile, std::int32_t start) {
    return ~std::uint64_t{0} >> (64 - profile.size) << start;
  }

  PartitionTable table_;
  std::uint64_t slots_ = 0;
};

// A device that rounds each share up to one of TemplateTable::sizes, as Ascend's vNPU does.
class SizedKind final : public DeviceKind {
 public:
  explicit SizedKind(std::vector<Template> sizes) : sizes_(std::move(sizes)) {
    StableSort(sizes_, [](const Template& a, const Template& b) { return a.memory < b.memory; });
  }

  [[nodiscard]] DeviceSlices SlicesOf(const Device& device, const Share& share) const override {
    DeviceSlices slices = DeviceKind::SlicesOf(device, share);
    for (DeviceSlice& slice : slices) {
      const auto size = std::find_if(sizes_.begin(), sizes_.end(), [&](const Template& each) {
        return each.memory >= slice.memory;
      });
      const bool is_whole = size == sizes_.end() || size->memory > device.memory || share.count > 1;
      slice.memory = is_whole ? std::max(slice.memory, MemoryLimit(device)) : size->memory;
      slice.is_alone = slice.is_alone || is_whole;
      slice.one_per_pod = true;
      if (!is_whole) slice.name = size->name;
    }
    return slices;
  }

 private:
  std::vector<Template> sizes_;
};

// A device that is divided into fixed instances by one of TemplateTable::layouts, such as Volcano's
// MIG geometries. Each instance has its own cores. A device of unknown size is taken to be as
// large as its largest layout.
class LayoutKind final : public DeviceKind {
 public:
  explicit LayoutKind(std::vector<Layout> layouts) : layouts_(std::move(layouts)) {
    for (std::size_t i = 0; i < layouts_.size(); ++i) {
      const std::size_t first = instances_.size();
      std::int32_t place = 0;
      double total = 0;
      for (const Template& instance : layouts_[i].instances) {
        total += static_cast<double>(instance.memory) * instance.count;
        for (const std::int32_t twin = place; place < twin + instance.count; ++place) {
          instances_.push_back({instance.memory,
                                {.slots = std::uint64_t{1} << place,
                                 .layout = static_cast<std::int32_t>(i),
                                 .twin = twin,
                                 .start = place,
                                 .name = layouts_[i].name}});
        }
      }
      largest_layout_ = std::max(largest_layout_, total);
      StableSort(absl::MakeSpan(instances_).subspan(first),
                 [](const Instance& a, const Instance& b) { return a.memory < b.memory; });
    }
  }

  [[nodiscard]] DeviceSlices SlicesOf(const Device& device, const Share& share) const override {
    DeviceSlices slices;
    for (const Instance& instance : instances_) {
      if (share.profile.empty() && Serves(instance, device, share))
        slices.emplace_back(instance.slice).is_alone = share.cores == kAllCores;
    }
    return slices;
  }

  [[nodiscard]] std::int32_t Left(const Device& device, const Load& load) const override {
    std::int32_t left = 0;
    for (const Instance& instance : instances_) {
      if (load.Admits(device, instance.slice))
        left += static_cast<std::int32_t>(PartOf(instance, device, kWholeMilli));
    }
    return std::min(left, kWholeMilli - 1);
  }

  [[nodiscard]] double FractionOf(const Device& device, const Share& /*share*/,
                                  const DeviceSlice& slice) const override {
    for (const Instance& instance : instances_) {
      if (instance.slice == slice) return PartOf(instance, device, 1);
    }
    return 1;
  }

 private:
  struct Instance {
    std::int64_t memory;
    DeviceSlice slice;
  };

  // Returns how many parts the instance has of a device of `whole` parts.
  [[nodiscard]] double PartOf(const Instance& instance, const Device& device, double whole) const {
    const double size = device.memory == 0 ? largest_layout_ : static_cast<double>(device.memory);
    return std::min(whole, static_cast<double>(instance.memory) * whole / size);
  }

  [[nodiscard]] bool Serves(const Instance& instance, const Device& device,
                            const Share& share) const {
    if (share.memory) return instance.memory >= *share.memory;
    if (device.memory != 0) return instance.memory >= MemoryOf(share, device);
    return PartOf(instance, device, 100) >= share.memory_percent.value_or(100);
  }

  std::vector<Layout> layouts_;
  std::vector<Instance> instances_;
  double largest_layout_ = 0;  // its memory
};

}  // namespace gangfit::detail
