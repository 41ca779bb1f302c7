// Kueue: its Workloads and pod groups, its topologies, flavors and queues, and its labels and
// annotations on other workloads. It must finish after the dialect of those.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewKueueDialect();

}  // namespace gangfit::manifests
