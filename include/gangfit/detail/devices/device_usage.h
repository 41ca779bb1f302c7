#pragma once

#include "absl/types/span.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// A view of the devices that a pod names, and of what it asked for. It owns none of them.
struct DeviceUsage {
  absl::Span<const DeviceUse> uses;
  absl::Span<const Share> shares;
  const Amounts* demand = nullptr;
};

}  // namespace gangfit::detail
