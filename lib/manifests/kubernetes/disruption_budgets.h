// PodDisruptionBudgets, as the disruption budgets of a scenario.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewDisruptionBudgetDialect();

}  // namespace gangfit::manifests
