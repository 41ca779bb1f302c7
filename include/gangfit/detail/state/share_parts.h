// How much of their devices a pod's shares and claims take, for the costs and the limits of queues.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "gangfit/detail/devices/sharing/tenants.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

// A device has this many parts, so that percentages, sevenths and eighths add up exactly.
inline constexpr std::int64_t kPartsPerDevice = 10'080'000;

// Rounds down, so that shares that fill a device never count for more than it.
inline std::int64_t ToParts(double fraction) {
  constexpr double kRoundingError = 1e-6;
  return static_cast<std::int64_t>(std::min(fraction, 1.0) * kPartsPerDevice + kRoundingError);
}

// Returns the parts of a listed device that the share takes. With no `use`, that is by the first
// slice that would serve it. A share that matches no slice takes all of the device.
inline std::int64_t PartsOf(const DeviceList& list, std::size_t device, const Share& share,
                            const DeviceUse* use) {
  const Device& listed = list.devices()[device];
  for (const DeviceSlice& slice : list.KindOf(device).SlicesOf(listed, share)) {
    if (use == nullptr || !slice.start ||
        (slice.start == use->start && slice.name == use->template_name))
      return ToParts(list.KindOf(device).FractionOf(listed, share, slice));
  }
  return kPartsPerDevice;
}

// Returns the parts that the pod's shares and claims take on the node, by resource, with repeats. A
// share that names no device of the node counts as on the first of its resource. A shared claim is
// no one pod's, so it counts for none.
inline Amounts PartsOf(const State& state, const PodRecord& pod, const NodeRecord& node) {
  Amounts parts;
  if (!node.list) return parts;
  const DeviceList& list = *node.list;
  for (const DeviceUse& use : pod.Devices()) {
    if (use.request.empty() || !use.shared_claim.empty()) continue;
    const auto device = list.Find(use.id);
    if (device && !list.devices()[*device].resource.empty())
      parts.push_back({state.resources()->Find(list.devices()[*device].resource), kPartsPerDevice});
  }
  for (const Share& share : pod.Shares()) {
    const ResourceId resource = state.resources()->Find(share.resource);
    const auto is_of_resource = [&](const Device& each) { return each.resource == share.resource; };
    const auto first = std::find_if(list.devices().begin(), list.devices().end(), is_of_resource);
    if (first == list.devices().end()) continue;
    std::int64_t unnamed = share.count;
    std::int64_t nth = -AmountOf(pod.demand, resource);
    for (const DeviceUse& use : pod.Devices()) {
      const auto device = list.Find(use.id);
      if (!device || !is_of_resource(list.devices()[*device]) ||
          ShareAt(pod.Shares(), share.resource, nth++) != &share)
        continue;
      parts.push_back({resource, PartsOf(list, *device, share, &use)});
      --unnamed;
    }
    if (unnamed == 0) continue;
    const auto device = static_cast<std::size_t>(first - list.devices().begin());
    parts.push_back({resource, unnamed * PartsOf(list, device, share, nullptr)});
  }
  return parts;
}

}  // namespace gangfit::detail
