// Reads Kubernetes' quantities.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"

namespace gangfit {

// Round requests up and allocatables down, so that rounding never overfills a node.
enum class Rounding { kUp, kDown };

// Converts a Kubernetes quantity, such as "500m", "1.5Gi" or "2e3", exactly to the unit that
// Resources has for `resource`. InvalidArgument if it is malformed, negative or above 2^63-1 units.
absl::StatusOr<std::int64_t> ParseQuantity(std::string_view resource, std::string_view text,
                                           Rounding rounding);

}  // namespace gangfit
