// What a node's free devices are worth to a mix of requests. docs/sharing.md gives the formula.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/devices/sharing/cards.h"
#include "gangfit/detail/devices/sharing/device_kind.h"

namespace gangfit::detail {

// All that the worth of a node depends on.
struct NodeTally {
  double usable = 0;  // thousandths of a device
  std::int64_t empty_devices = 0;
  std::int64_t cpu = 0;
  std::int64_t memory = 0;
};

// The part of the demand for devices that can be served when each whole one comes with some amount
// of another resource: the sum of weight * min(1, amount / need).
class Supply {
 public:
  void Add(double need, double weight) { weights_[need] += weight; }

  void Settle() {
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

  [[nodiscard]] double Served(double amount) const {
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

// For the nodes of one sort of device.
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
        large_.push_back({entry.share.count, entry.cpu, entry.memory, demands_[i] * milli});
    }
    cpu_.Settle();
    memory_.Settle();
    FillUsable(requests);
  }

  // The entry's part of all the demand for devices.
  [[nodiscard]] double Demand(std::size_t entry) const { return demands_[entry]; }
  [[nodiscard]] double Usable(std::int32_t left) const {
    return usable_[static_cast<std::size_t>(left)];
  }

  [[nodiscard]] double Of(const NodeTally& node) const {
    if (node.usable < 1e-6) return 0;
    const double per_device = usable_.back() / node.usable;
    const double supplied = std::min(cpu_.Served(static_cast<double>(node.cpu) * per_device),
                                     memory_.Served(static_cast<double>(node.memory) * per_device));
    double for_large = 0;
    for (const Large& pod : large_) {
      if (node.empty_devices < pod.devices) continue;
      std::int64_t copies = node.empty_devices / pod.devices;
      while (copies > 0 && (pod.cpu > node.cpu / copies || pod.memory > node.memory / copies))
        --copies;
      for_large += pod.worth * static_cast<double>(copies);
    }
    return node.usable * (1 - kSupplyWeight + kSupplyWeight * supplied) + kLargeWeight * for_large;
  }

 private:
  // Tuned on the replay of docs/sharing.md.
  static constexpr double kSupplyWeight = 0.3;
  static constexpr double kLargeWeight = 0.07;
  static constexpr double kChanceOfNoMore = 0.015;

  // A pod of several devices.
  struct Large {
    std::int64_t devices;
    std::int64_t cpu;
    std::int64_t memory;
    double worth;
  };

  // The thousandths that it takes of an empty device; 0 if it cannot use one.
  static std::int32_t SizeOf(const Share& share, const Device& device, const DeviceKind& kind) {
    for (const DeviceSlice& cut : kind.CutsOf(device, share)) {
      Load load;
      load.Add(device, cut);
      if (load.is_overfull) continue;
      return load.is_closed ? kWholeMilli : std::max(1, kWholeMilli - kind.Left(device, load));
    }
    return share.profile.empty() && MemoryOf(share, device) == device.memory ? kWholeMilli : 0;
  }

  // What requests drawn from the mix are expected to fill.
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
  std::vector<double> usable_ =
      std::vector<double>(kWholeMilli + 1);  // by what is left of a device
  Supply cpu_;
  Supply memory_;
  std::vector<Large> large_;
};

}  // namespace gangfit::detail
