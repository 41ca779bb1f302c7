// The entry points to the search that gives devices to claims; see assignment_search.h.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/devices/device_room.h"
#include "gangfit/detail/devices/visibility.h"

namespace gangfit::detail {

// Like pods on one node.
struct Claimants {
  Slot node;
  Claims claims;
  std::int64_t pods = 1;
  bool has_unknown_ids = false;  // of the node, before any new pod took its room
  bool operator==(const Claimants&) const = default;
};

// Returns whether this search serves the claim on the node. A plain request is one of its needs
// where the devices have attributes, since claims and counters compete for those.
inline bool IsAssigned(const NodeDevices* devices, bool has_unknown_ids, const Claim& claim) {
  if (claim.only_selects()) return true;
  return devices != nullptr && devices->list->IsClaimable(claim.resource) &&
         (!claim.shares.empty() ||
          VisibilityOf(devices, has_unknown_ids, claim) == DeviceVisibility::kIds);
}

// Returns whether a pod with these claims can compete with pods on other nodes.
inline bool SpansNodes(const Claims& claims) {
  return !claims.empty() && claims.back().selection.spans_nodes();
}

// How much of the cluster a search for claims takes into account.
enum class ClaimScope : std::uint8_t {
  // Shared claims are left out, and remote devices count as free. That gives an upper bound which
  // no change to another node can put out of date.
  kOneNode,
  kCluster,  // exact
};

// Returns how many of the last claimants' pods fit beside all the others.
std::int64_t FitClaimants(const DeviceRoom& room, absl::Span<const Claimants* const> all,
                          ClaimScope scope, PackingEffort& effort);

// Returns the devices of each of the claimants, which are one pod each, or nothing if none were
// found.
std::optional<std::vector<std::vector<DeviceUse>>> AssignDevices(
    const DeviceRoom& room, absl::Span<const Claimants* const> all);

// Returns an upper bound on the pods with these claims in the whole cluster, from the requests that
// only remote devices match. It costs by the cluster's devices.
std::int64_t MostByRemoteDevices(const DeviceRoom& room, const Selection& selection);

}  // namespace gangfit::detail
