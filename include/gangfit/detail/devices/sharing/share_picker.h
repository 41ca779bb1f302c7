// Chooses slices on one node for claims of one resource that are known to fit there together. Each
// claim is for one pod, and each function returns the grants of each claim.
#pragma once

#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/devices/sharing/device_loads.h"
#include "gangfit/detail/devices/sharing/policy.h"

namespace gangfit::detail {

// Serves the claims greedily by the policy, the hardest first. Returns nothing if that leaves one
// without room.
std::optional<std::vector<Grants>> PickByPolicy(const NodeSharePolicy& policy,
                                                absl::Span<const Claim> claims);

// Serves the claims by searching for a packing, with each in turn as the last claim. Its limit on
// steps is far above the solver's. Returns nothing if no packing is found even so.
// REQUIRES: there is at least one claim.
std::optional<std::vector<Grants>> PickAsPacked(const DeviceLoads& cards,
                                                absl::Span<const Claim> claims);

}  // namespace gangfit::detail
