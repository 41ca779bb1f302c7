// The last step from a workload to its gang: what its pods' templates add once all objects are
// known.
#pragma once

#include "absl/status/status.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

// Has each dialect add its gangs. A dialect finds the groups of earlier ones' gangs by their paths,
// so each gang that has groups is validated before the next dialect runs.
absl::Status FinishDialects(const Dialects& dialects, Collection& out);

// Moves each workload to `out.gangs` or `out.unplanned`, with its affinity, devices, quotas and
// notices, and adds its outline. Every dialect must have finished.
absl::Status FinishWorkloads(const Dialects& dialects, Collection& out);

}  // namespace gangfit::manifests
