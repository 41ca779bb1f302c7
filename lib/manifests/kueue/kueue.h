// Kueue's kinds, Topology, ResourceFlavor and WorkloadPriorityClass, and the batch/v1 Job.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewKueueDialect();

}  // namespace gangfit::manifests
