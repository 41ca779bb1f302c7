// Finds the file and line of the object that the core has refused.
#pragma once

#include "absl/status/status.h"
#include "gangfit/changes.h"
#include "gangfit/pools.h"
#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {

// The cluster says what is wrong with a batch, but not where it was read. So a refused batch is
// sent again to an empty cluster, one object at a time, until the culprit is refused.
absl::Status Locate(const absl::Status& refusal, const Changes& batch, const Collection& read);

absl::Status CheckPools(const PoolSetup& setup, const Collection& read);

}  // namespace gangfit::manifests
