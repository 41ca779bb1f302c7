// Pending pods that belong to no gang.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewLonePodDialect();

}  // namespace gangfit::manifests
