// How much a plan can say about the devices that a claim gets on one node.
#pragma once

#include <cstdint>

#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/devices/device_room.h"

namespace gangfit::detail {

enum class DeviceVisibility : std::uint8_t {
  kIds,         // the plan names the devices
  kUnknownIds,  // the pod gets any of the listed devices, and is never sure of one local domain
  kNodeChoice,  // the node chooses among the listed devices
  kNothing,     // nothing is known of the devices, so no rule is met
  kAnything,    // every rule counts as met, to tell whether missing facts stand in the way
};

// Returns whether the node lists devices of the resource. `devices` is null if it lists none at
// all.
inline bool ListsResource(const NodeDevices* devices, ResourceId resource) {
  return devices != nullptr && devices->AccountOf(resource) != nullptr;
}

// Returns what is known of the claim's devices on a node. `devices` is null for a node that lists
// none, and `has_unknown_ids` is the result of DeviceRoom::IsBlind.
inline DeviceVisibility VisibilityOf(const NodeDevices* devices, bool has_unknown_ids,
                                     const Claim& claim) {
  const UntrustedResource* const untrusted =
      devices != nullptr ? devices->FindUntrusted(claim.resource) : nullptr;
  const bool overlooked = untrusted != nullptr && untrusted->trust <= claim.overlooked;
  if (overlooked && untrusted->trust == DeviceTrust::kNotReady) return DeviceVisibility::kAnything;
  if (!ListsResource(devices, claim.resource)) return DeviceVisibility::kNothing;
  if (overlooked || (untrusted == nullptr && !has_unknown_ids)) return DeviceVisibility::kIds;
  if (!devices->AccountOf(claim.resource)->lists_all()) return DeviceVisibility::kNothing;
  if (untrusted == nullptr) return DeviceVisibility::kUnknownIds;
  const bool any_will_do = untrusted->all_healthy || claim.any_health;
  return untrusted->trust == DeviceTrust::kUnenforced && any_will_do ? DeviceVisibility::kNodeChoice
                                                                     : DeviceVisibility::kNothing;
}

}  // namespace gangfit::detail
