// The last step from a workload to its gang: what its pods' templates add once all objects are
// known.
#pragma once

#include "absl/status/status.h"
#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {

// Makes the workloads gangs, once every dialect has finished.
absl::Status FinishWorkloads(Collection& out);

}  // namespace gangfit::manifests
