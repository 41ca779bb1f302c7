// Sorts the running pods into those that stay and the gangs that may move.
#pragma once

#include <memory>

#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

// It adds Surroundings::movers. It must finish after the dialects that add workloads and disruption
// budgets, and before those that add the rules of volumes and claims.
std::unique_ptr<Dialect> NewMoverDialect();

// Completes Surroundings::restarts, once the movers have all their rules and the pods their shares.
void SettleRestarts(Collection& out);

}  // namespace gangfit::manifests
