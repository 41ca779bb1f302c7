// Gives the pods of a solution their devices.
#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include "gangfit/detail/cluster/room.h"
#include "gangfit/detail/devices/picker.h"
#include "gangfit/detail/devices/sight.h"
#include "gangfit/detail/solver/problem.h"
#include "gangfit/detail/solver/ranks.h"

namespace gangfit::detail {

inline void NameDevices(const Problem& problem, const ChosenFabrics& fabrics, const Room& free,
                        NamedPods& named) {
  std::vector<std::size_t> order(named.pods.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return named.nodes[a] < named.nodes[b]; });
  const auto fabric_of = [&](UnitId copy) {
    const auto found = fabrics.find(copy);
    return found == fabrics.end() ? FabricId() : found->second;
  };
  std::vector<std::size_t> owners;
  for (std::size_t next = 0; next < order.size();) {
    const Slot node = named.nodes[order[next]];
    const NodeDevices* const devices = problem.devices->On(node);
    const bool blind = devices != nullptr && DeviceRoom::IsBlind(*devices, node, free);
    std::vector<Claim> claims;
    owners.clear();
    for (; next < order.size() && named.nodes[order[next]] == node; ++next) {
      const Assignment& source = named.sources[order[next]];
      for (Claim& claim : problem.ClaimsOf(source.leaf, source.strict, fabric_of)) {
        if (SightOf(devices, blind, claim) != Sight::kIds) continue;
        claims.push_back(std::move(claim));
        owners.push_back(order[next]);
      }
    }
    if (devices == nullptr || claims.empty()) continue;
    const auto picked = DevicePicker::Pick(*devices, std::move(claims));
    for (std::size_t i = 0; i < picked.size(); ++i) {
      std::vector<DeviceUse>& uses = named.pods[owners[i]].devices;
      uses.reserve(uses.size() + picked[i].size());
      for (const std::size_t device : picked[i])
        uses.push_back({devices->list->devices()[device].id});
    }
  }
}

}  // namespace gangfit::detail
