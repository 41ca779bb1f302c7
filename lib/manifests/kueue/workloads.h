// The gangs that Kueue itself defines: Workloads, and groups of plain pods.
#pragma once

#include "absl/status/status.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/label_topologies.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/kueue/queues.h"

namespace gangfit::manifests {

// Adds a gang for each Workload. If its owner has a gang, which knows more, that one takes the
// Workload's name, queue, priority and admission instead.
absl::Status ReadKueueWorkloads(const DeferredObjects& objects, const KueueQueues& queues,
                                const LabelTopologies& topologies, Collection& out);

// Adds a gang for each group of pods that has none yet.
void AddKueuePodGroups(const LabelTopologies& topologies, Collection& out);

}  // namespace gangfit::manifests
