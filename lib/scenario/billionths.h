// Quantities at the precision at which Kubernetes adds up a pod's requests.
#pragma once

#include <string_view>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"

namespace gangfit {

// Returns a quantity as Kubernetes reads it: in billionths, rounded up. It refuses what
// ParseQuantity does.
absl::StatusOr<absl::int128> ParseBillionths(std::string_view resource, std::string_view text);

}  // namespace gangfit
