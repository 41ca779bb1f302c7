// Compares the devices that pods use, and tells whether another pod contests one of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// Returns whether the uses are of the same part of a device, whichever claims they are for.
inline bool AreOfOnePart(const DeviceUse& a, const DeviceUse& b) {
  return a.id == b.id && a.start == b.start && a.template_name == b.template_name;
}

// Returns the uses of `wanted` that `named` lacks.
inline std::vector<DeviceUse> MissingFrom(absl::Span<const DeviceUse> named,
                                          absl::Span<const DeviceUse> wanted) {
  std::vector<DeviceUse> missing;
  for (const DeviceUse& use : wanted) {
    if (std::none_of(named.begin(), named.end(),
                     [&](const DeviceUse& other) { return AreOfOnePart(use, other); }))
      missing.push_back(use);
  }
  return missing;
}

// Returns each device of `uses` once, as used whole.
inline std::vector<DeviceUse> AsWholeDevices(const std::vector<DeviceUse>& uses) {
  std::vector<DeviceUse> whole;
  for (const DeviceUse& use : uses) {
    if (std::none_of(whole.begin(), whole.end(),
                     [&](const DeviceUse& other) { return other.id == use.id; }))
      whole.push_back({.id = use.id, .request = use.request, .shared_claim = use.shared_claim});
  }
  return whole;
}

// Returns whether the node lists the device as a remote one.
inline bool IsRemoteOn(const State& state, Slot node, const std::string& id) {
  const NodeDevices* const devices = state.devices().On(node);
  const auto device = devices != nullptr ? devices->list->Find(id) : std::nullopt;
  return device && devices->list->devices()[*device].remote;
}

// Returns whether some pod for which `counts` is true has the device of `use`, other than through
// the same shared claim. For a remote device that is in use, it takes a pass over the nodes.
template <class Counts>
bool HasRival(const State& state, Slot node, const DeviceUse& use, const Counts& counts) {
  const auto is_rival = [&](const PodRecord* pod) {
    return std::any_of(pod->Devices().begin(), pod->Devices().end(), [&](const DeviceUse& other) {
      return AreOfOnePart(use, other) &&
             (use.shared_claim.empty() || use.shared_claim != other.shared_claim) && counts(*pod);
    });
  };
  const auto has_one = [&](Slot slot) {
    const absl::Span<const PodRecord* const> users = state.DeviceUsersOn(slot);
    return std::any_of(users.begin(), users.end(), is_rival);
  };
  if (!state.devices().claims().remote_users.contains(use.id) || !IsRemoteOn(state, node, use.id))
    return has_one(node);
  for (std::size_t i = 0; i < state.nodes().size(); ++i) {
    if (IsRemoteOn(state, Slot(i), use.id) && has_one(Slot(i))) return true;
  }
  return false;
}

// Returns whether the pods that are not releasing overdraw a counter of the listed device.
inline bool LacksACounter(const State& state, Slot node, const std::string& id) {
  const DeviceList& list = *state.devices().On(node)->list;
  std::set<std::size_t> in_use;
  for (const PodRecord* pod : state.DeviceUsersOn(node)) {
    for (const DeviceUse& use : pod->Devices()) {
      const auto device = list.Find(use.id);
      if (device && pod->state != PodState::kReleasing) in_use.insert(*device);
    }
  }
  for (const auto& [name, amount] : list.devices()[list.Find(id).value_or(0)].consumes) {
    std::int64_t left = list.counters().at(name);
    for (const std::size_t device : in_use) {
      const Resources& consumes = list.devices()[device].consumes;
      if (amount > 0 && consumes.contains(name) && (left -= consumes.at(name)) < 0) return true;
    }
  }
  return false;
}

}  // namespace gangfit::detail
