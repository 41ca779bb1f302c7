// The kinds that are made from pod templates. `all` must outlive it; each of them may annotate a
// workload.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewTemplatedDialect(const Dialects* all);

}  // namespace gangfit::manifests
