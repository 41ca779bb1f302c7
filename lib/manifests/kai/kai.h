// KAI's kinds: Topology and PodGroup.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewKaiDialect();

}  // namespace gangfit::manifests
