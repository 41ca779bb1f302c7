#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/devices/claims/requests.h"
#include "gangfit/detail/state/share_parts.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// What a pod's shares and claims count for before they have devices. That depends on the device, so
// it is taken to be the least on any that could serve them. The first call with a share looks at
// every device of the cluster.
class DeviceCharges {
 public:
  struct Least {
    Amounts parts;
    bool varies = false;  // on some devices they would count for more
  };

  explicit DeviceCharges(const State& state) : state_(&state) {}

  Least Of(const Group& leaf) {
    Least least;
    for (const DeviceClaim& claim : leaf.claims) {
      if (claim.shared_as.empty()) Add(claim.requests, least);
    }
    for (const Share& share : leaf.shares) {
      std::optional<std::int64_t> fewest;
      for (const auto& [list, device] : Samples()) {
        if (!Serves(*list, device, share)) continue;
        const std::int64_t parts = PartsOf(*list, device, share, nullptr);
        least.varies = least.varies || parts != fewest.value_or(parts);
        fewest = std::min(parts, fewest.value_or(parts));
      }
      least.parts.push_back(
          {state_->resources()->Find(share.resource), share.count * fewest.value_or(0)});
    }
    return least;
  }

 private:
  using Sample = std::pair<const DeviceList*, std::size_t>;

  // Of alternatives, the smallest counts. A request that names no resource may get devices of any.
  void Add(const std::vector<DeviceRequest>& requests, Least& least) const {
    for (std::size_t i = 0; i < requests.size(); ++i) {
      const DeviceRequest& request = requests[i];
      const std::int64_t parts = (request.all ? 1 : request.count) * kPartsPerDevice;
      least.varies = least.varies || request.all || request.resource.empty();
      if (request.resource.empty()) continue;
      if (i == 0 || !AreAlternatives(request, requests[i - 1])) {
        least.parts.push_back({state_->resources()->Find(request.resource), parts});
      } else if (parts != least.parts.back().value) {
        least.parts.back().value = std::min(parts, least.parts.back().value);
        least.varies = true;
      }
    }
  }

  static bool Serves(const DeviceList& list, std::size_t index, const Share& share) {
    const Device& device = list.devices()[index];
    const auto is_in = [&](const std::vector<std::string>& models) {
      return std::find(models.begin(), models.end(), device.model) != models.end();
    };
    if (device.resource != share.resource || is_in(share.deny_models) ||
        (!share.models.empty() && !is_in(share.models)))
      return false;
    const DeviceSlices slices = list.KindOf(index).SlicesOf(device, share);
    return !slices.empty() && Load().Admits(device, slices.front());
  }

  // Returns one of each set of devices that any share fits alike.
  const std::vector<Sample>& Samples() {
    if (samples_) return *samples_;
    std::vector<Sample>& samples = samples_.emplace();
    for (const NodePtr& node : state_->nodes()) {
      for (std::size_t i = 0; node && node->list && i < node->list->devices().size(); ++i) {
        const Device& device = node->list->devices()[i];
        const auto is_alike = [&](const Sample& sample) {
          const Device& other = sample.first->devices()[sample.second];
          return other.resource == device.resource && SharesAlike(other, device);
        };
        if (std::none_of(samples.begin(), samples.end(), is_alike))
          samples.emplace_back(node->list.get(), i);
      }
    }
    return samples;
  }

  const State* state_;
  std::optional<std::vector<Sample>> samples_;
};

}  // namespace gangfit::detail
