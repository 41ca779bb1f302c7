// Volcano's kinds: HyperNode, Job and PodGroup.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewVolcanoDialect();

}  // namespace gangfit::manifests
