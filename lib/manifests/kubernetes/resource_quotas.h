// ResourceQuotas, which keep the API server from making more pods.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewResourceQuotaDialect();

}  // namespace gangfit::manifests
