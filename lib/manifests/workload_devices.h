// The device rules and the shares that the pods of workloads ask for.
#pragma once

#include "absl/status/status.h"
#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {

// Gives each leaf its pods' device policy and shares. A request that cannot be read is an error,
// unless a cluster has accepted the workload. Every node's cards must have been read.
absl::Status AddWorkloadDevices(Collection& out);

}  // namespace gangfit::manifests
