// The pod groups that are no more than a minimum: Kubernetes' own with their composites, and those
// of scheduler-plugins and Koordinator.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewPodGroupDialect();

}  // namespace gangfit::manifests
