// Finds the file and line of the object that the core has refused.
#pragma once

#include "absl/status/status.h"
#include "gangfit/changes.h"
#include "gangfit/pools.h"
#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {

// Returns the refusal of `batch` with the file and line of the object at fault. The cluster does
// not say where that was read, so the batch is sent again to an empty cluster, one object at a
// time.
absl::Status LocateRefusal(const absl::Status& refusal, const Changes& batch,
                           const Collection& read);

// Refuses, at its origin, a setup that a round would refuse.
absl::Status CheckSetup(const PoolSetup& setup, const Collection& read);

// Refuses, at its origin, the first node or pod that names an unknown pool or queue.
absl::Status CheckBookings(const PoolSetup& setup, const Collection& read);

// Refuses, at its origin, the first gang that names a pool which the setup does not list.
absl::Status CheckPoolsOfGangs(const PoolSetup& setup, const Collection& read);

}  // namespace gangfit::manifests
