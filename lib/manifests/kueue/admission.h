// What an admitted Workload has been given: flavors, quota, and the domains of its pods.
#pragma once

#include "lib/manifests/common/collection.h"
#include "lib/manifests/kueue/queues.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Books the quota of a `status.admission`.
void BookAdmission(const Field& admission, const KueueQueues& queues, Accounts& accounts);

// Gives the workload's pod sets their flavors and keeps each to its domains. Until its pods run,
// the room on its nodes is promised to them.
void ApplyAdmission(const Field& admission, Workload& workload, const Collection& out);

}  // namespace gangfit::manifests
