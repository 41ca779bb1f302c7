// The last step from a workload to its gang: what its pods' templates add once all objects are
// known.
#pragma once

#include "absl/status/status.h"
#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {

// Moves each workload to `out.gangs`, with its affinity, devices and notices. Every dialect must
// have finished.
absl::Status FinishWorkloads(Collection& out);

}  // namespace gangfit::manifests
