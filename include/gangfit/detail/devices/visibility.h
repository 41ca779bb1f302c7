// How much a plan can say about the devices that a claim gets on one node.
#pragma once

#include <algorithm>
#include <cstdint>

#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/devices/device_room.h"

namespace gangfit::detail {

enum class DeviceVisibility : std::uint8_t {
  kIds,
  kBlind,       // any of the listed devices, and never one local domain
  kNodeChoice,  // any of the listed devices
  kNothing,     // so no rule holds
  kAnything,    // every rule is taken to hold, to tell whether missing facts stand in the way
};

inline bool Lists(const NodeDevices* devices, ResourceId resource) {
  return devices != nullptr && devices->AccountOf(resource) != nullptr;
}

// `devices` is null for a node that lists none.
inline DeviceVisibility VisibilityOf(const NodeDevices* devices, bool blind, const Claim& claim) {
  const Doubt* const doubt = devices != nullptr ? devices->DoubtAbout(claim.resource) : nullptr;
  const bool overlooked = doubt != nullptr && doubt->trust <= claim.overlooked;
  if (overlooked && doubt->trust == DeviceTrust::kNotReady) return DeviceVisibility::kAnything;
  if (!Lists(devices, claim.resource)) return DeviceVisibility::kNothing;
  if (overlooked || (doubt == nullptr && !blind)) return DeviceVisibility::kIds;
  if (!devices->AccountOf(claim.resource)->lists_all()) return DeviceVisibility::kNothing;
  if (doubt == nullptr) return DeviceVisibility::kBlind;
  const bool any_will_do = doubt->all_healthy || claim.any_health;
  return doubt->trust == DeviceTrust::kUnenforced && any_will_do ? DeviceVisibility::kNodeChoice
                                                                 : DeviceVisibility::kNothing;
}

}  // namespace gangfit::detail
