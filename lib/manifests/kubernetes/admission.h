// What the API server adds to a new pod: the defaults of LimitRanges, and its RuntimeClass.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewAdmissionDialect();

}  // namespace gangfit::manifests
