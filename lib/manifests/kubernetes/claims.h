// Dynamic resource allocation, for whole devices: ResourceSlices as inventories, and claims as
// requests.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewDraDialect();

}  // namespace gangfit::manifests
