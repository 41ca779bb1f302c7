// Persistent volumes, their claims and their classes, as masks.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewVolumeDialect();

}  // namespace gangfit::manifests
