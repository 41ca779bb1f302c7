// Sorts the running pods into those that stay and the gangs that may move.
#pragma once

#include <memory>

#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

// Returns the dialect that adds Surroundings::movables. It must finish after the dialects that add
// workloads and disruption budgets, and before those that add the rules of volumes and claims.
std::unique_ptr<Dialect> NewMovableGangDialect();

// Completes Surroundings::restarts, once the movable gangs have all their rules and the pods their
// shares.
void FinishRestarts(Collection& out);

}  // namespace gangfit::manifests
