// Chooses the devices of one node and resource for claims that are known to fit there together.
#pragma once

#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/devices/sharing/cards.h"
#include "gangfit/detail/devices/sharing/policy.h"

namespace gangfit::detail {

// Each claim is for one pod, here and below.
std::optional<std::vector<Grants>> PickByPolicy(const CardPolicy& policy,
                                                absl::Span<const Claim> claims);

// The search found a packing of these claims, or of more, in a small part of these steps. Nothing
// if it is not found again.
std::optional<std::vector<Grants>> PickAsPacked(const Cards& cards, absl::Span<const Claim> claims);

}  // namespace gangfit::detail
