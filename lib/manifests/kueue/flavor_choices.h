// Works out the ways in which Kueue could admit a workload.
#pragma once

#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/label_topologies.h"
#include "lib/manifests/kueue/queues.h"

namespace gangfit::manifests {

// Sets the workload's choices of flavors, or why its queue bars it, or what is not evaluated.
void ChooseFlavors(Workload& workload, const KueueQueues& queues, const LabelTopologies& topologies,
                   const Collection& out);

// Books the running pods of the queues whose admissions are not in the input. Each counts for the
// first flavor whose labels its node has.
void AddUseOfRunningPods(const KueueQueues& queues, Collection& out);

}  // namespace gangfit::manifests
