// Grove's kinds: PodCliqueSet with the counts of its parts, ClusterTopologyBinding, and the
// ClusterTopology of its first design.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewGroveDialect();

}  // namespace gangfit::manifests
