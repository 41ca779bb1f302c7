// How each scheduler treats a workload's running pods: their priority, and whether they may be
// evicted.
#pragma once

#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {

// Completes each workload's standing from its pods' labels, gives every running pod its priority
// and its protection, and lists each workload's members.
void SettleStandings(Collection& out);

}  // namespace gangfit::manifests
