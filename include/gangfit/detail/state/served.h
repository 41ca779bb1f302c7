#pragma once

#include <algorithm>

#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

// Returns whether a pod that has taken its room and its devices on the node really has them: none
// of its resources is overdrawn there, and none of its devices is overfull or may be another pod's.
inline bool IsServed(const State& state, const PodRecord& pod, Slot node) {
  const NodeDevices* const devices = state.devices().On(node);
  for (const Amount& amount : pod.demand) {
    const Account* const account =
        devices != nullptr ? devices->AccountOf(amount.resource) : nullptr;
    const bool is_counted =
        account != nullptr && std::all_of(pod.Devices().begin(), pod.Devices().end(), IsForAClaim);
    if (state.free().IsBelow(node, {amount.resource, is_counted ? account->uncharged() : 0}))
      return false;
  }
  return std::all_of(pod.Devices().begin(), pod.Devices().end(), [&](const DeviceUse& use) {
    const auto device = devices != nullptr ? devices->list->Find(use.id) : std::nullopt;
    return device && state.devices().Serves(node, *device, use) &&
           DeviceRoom::CanNameDevice(*devices, *device, node, state.free());
  });
}

}  // namespace gangfit::detail
