#pragma once

#include "absl/types/span.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// A pod's devices and what it asked for. Borrows them.
struct DeviceUsage {
  absl::Span<const DeviceUse> uses;
  absl::Span<const Share> shares;
  const Amounts* demand = nullptr;
};

}  // namespace gangfit::detail
