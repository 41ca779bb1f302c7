// Volcano: its HyperNode, Job, PodGroup and Queue, and its annotations on other workloads.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewVolcanoDialect();

}  // namespace gangfit::manifests
