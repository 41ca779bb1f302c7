// What a node's free devices are worth to a mix of requests. docs/sharing.md gives the formula.
//
// Problem: estimate how much of a node's free devices future pods will be able to use, so that a
// pod can go where it destroys the least of that.
//
// Method: a recurrence over the thousandths left on a device gives the part that requests drawn
// from the mix are expected to fill. The sum over a node's devices is discounted if the node lacks
// the CPU or memory to go with them, and raised for empty devices that pods of several devices can
// use.
//
// Cost: O(1000 * distinct request sizes) once for each sort of device. A node's worth then takes
// two binary searches and a pass over the requests for several devices.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/devices/sharing/device_kind.h"
#include "gangfit/detail/devices/sharing/device_loads.h"

namespace gangfit::detail {

// All that the worth of a node depends on.
struct NodeTally {
  double usable = 0;  // thousandths of a device
  std::int64_t empty_devices = 0;
  std::int64_t cpu = 0;
  std::int64_t memory = 0;
};

// The fraction of the demand for devices that can be served when each whole device comes with some
// amount of another resource. That is the sum of weight * min(1, amount / need) over the requests,
// which is piecewise linear in the amount.
class ServedDemand {
 public:
  void Add(double need, double weight) { weights_[need] += weight; }

  // Computes the pieces, once every request has been added.
  void Build() {
    double served = 0;
    double slope = 0;
    for (const auto& [need, weight] : weights_) slope += need > 0 ? weight / need : 0;
    for (const auto& [need, weight] : weights_) {
      pieces_.push_back({need, served, slope});
      served += weight;
      slope -= need > 0 ? weight / need : 0;
    }
    pieces_.push_back({std::numeric_limits<double>::infinity(), served, 0});
  }

  // REQUIRES: Build has been called.
  [[nodiscard]] double Served(double amount) const {
    GANGFIT_ASSERT(!pieces_.empty());
    const auto piece =
        std::partition_point(pieces_.begin(), pieces_.end() - 1,
                             [&](const Piece& each) { return each.until <= amount; });
    return piece->served + piece->slope * amount;
  }

 private:
  struct Piece {
    double until;
    double served;
    double slope;
  };
  std::map<double, double> weights_;
  std::vector<Piece> pieces_;
};

// Gives the worth of nodes that have one sort of device.
class NodeValue {
 public:
  NodeValue(absl::Span<const MixEntry> mix, const Device& device, const DeviceKind& kind)
      : demands_(mix.size()) {
    std::map<std::int32_t, double> requests;  // by size
    std::vector<std::int32_t> sizes;
    double all_demand = 0;
    for (std::size_t i = 0; i < mix.size(); ++i) {
      const std::int32_t size = sizes.emplace_back(SizeOf(mix[i].share, device, kind));
      const double devices = static_cast<double>(mix[i].pods) * mix[i].share.count;
      if (size > 0) requests[size] += devices;
      all_demand += demands_[i] = devices * size;
    }
    for (std::size_t i = 0; i < mix.size(); ++i) {
      if (sizes[i] == 0) continue;
      const MixEntry& entry = mix[i];
      const double milli = static_cast<double>(sizes[i]) * entry.share.count;
      demands_[i] /= all_demand;
      cpu_.Add(static_cast<double>(entry.cpu) * kWholeMilli / milli, demands_[i]);
      memory_.Add(static_cast<double>(entry.memory) * kWholeMilli / milli, demands_[i]);
      if (entry.share.count > 1 &&
          PassesLists(device.model, entry.share.models, entry.share.deny_models))
        multi_device_.push_back({entry.share.count, entry.cpu, entry.memory, demands_[i] * milli});
    }
    cpu_.Build();
    memory_.Build();
    FillUsable(requests);
  }

  // Returns a mix entry's fraction of all the demand for devices.
  [[nodiscard]] double Demand(std::size_t entry) const { return demands_[entry]; }
  // Returns how many of the thousandths left on a device are expected to be used.
  [[nodiscard]] double Usable(std::int32_t left) const {
    return usable_[static_cast<std::size_t>(left)];
  }

  // Returns the node's worth, in thousandths of a device.
  [[nodiscard]] double Of(const NodeTally& node) const {
    if (node.usable < 1e-6) return 0;
    const double per_device = usable_.back() / node.usable;
    const double supplied = std::min(cpu_.Served(static_cast<double>(node.cpu) * per_device),
                                     memory_.Served(static_cast<double>(node.memory) * per_device));
    double for_multi_device = 0;
    for (const MultiDevicePod& pod : multi_device_) {
      if (node.empty_devices < pod.devices) continue;
      std::int64_t copies = node.empty_devices / pod.devices;
      while (copies > 0 && (pod.cpu > node.cpu / copies || pod.memory > node.memory / copies))
        --copies;
      for_multi_device += pod.worth * static_cast<double>(copies);
    }
    return node.usable * (1 - kSupplyWeight + kSupplyWeight * supplied) +
           kMultiDeviceWeight * for_multi_device;
  }

 private:
  // Tuned on the replay of docs/sharing.md.
  static constexpr double kSupplyWeight = 0.3;
  static constexpr double kMultiDeviceWeight = 0.07;
  static constexpr double kChanceOfNoMore = 0.015;

  struct MultiDevicePod {
    std::int64_t devices;
    std::int64_t cpu;
    std::int64_t memory;
    double worth;
  };

  // Returns the thousandths that the share takes of an empty device, or 0 if it cannot use one.
  static std::int32_t SizeOf(const Share& share, const Device& device, const DeviceKind& kind) {
    for (const DeviceSlice& slice : kind.SlicesOf(device, share)) {
      Load load;
      load.Add(device, slice);
      if (load.is_overfull) continue;
      return load.is_closed ? kWholeMilli : std::max(1, kWholeMilli - kind.Left(device, load));
    }
    return share.profile.empty() && MemoryOf(share, device) == MemoryLimit(device) ? kWholeMilli
                                                                                   : 0;
  }

  // Computes Usable for every amount left. `requests` has the number of requests of each size.
  void FillUsable(const std::map<std::int32_t, double>& requests) {
    double all = 0;
    for (const auto& [size, count] : requests) all += count;
    for (std::int32_t left = 1; left <= kWholeMilli; ++left) {
      double filled = 0;
      double chance = kChanceOfNoMore;
      for (auto request = requests.begin(); request != requests.end() && request->first <= left;
           ++request) {
        filled += request->second / all * (request->first + Usable(left - request->first));
        chance += request->second / all;
      }
      usable_[static_cast<std::size_t>(left)] = filled / chance;
    }
  }

  std::vector<double> demands_;
  // Indexed by the thousandths that are left of a device.
  std::vector<double> usable_ = std::vector<double>(kWholeMilli + 1);
  ServedDemand cpu_;
  ServedDemand memory_;
  std::vector<MultiDevicePod> multi_device_;
};

}  // namespace gangfit::detail
