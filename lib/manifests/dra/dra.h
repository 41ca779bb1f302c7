// Dynamic resource allocation: ResourceSlices as devices, and pods' claims as DeviceClaims. It must
// finish after the dialects that add workloads.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewDraDialect();

}  // namespace gangfit::manifests
