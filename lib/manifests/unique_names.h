// Refuses an input that has two objects of one kind and name, and says where both are.
#pragma once

#include "absl/status/status.h"
#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {

// Checks the topologies, the nodes, the pods, both running and pending, and the disruption budgets.
absl::Status CheckObjectNames(const Collection& read);

// Checks `read.running_gangs`, which must have the outlines of the pending gangs too.
absl::Status CheckGangNames(const Collection& read);

}  // namespace gangfit::manifests
