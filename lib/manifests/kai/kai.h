// KAI: its Topology, PodGroup and Queue, its parts of GPUs, and its annotations on other workloads.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewKaiDialect();

}  // namespace gangfit::manifests
