// The solver as the layers above it see it. Each function leaves the state as it found it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "gangfit/detail/base/room.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/problem/request.h"

namespace gangfit::detail {

// None of the last three changes what is best, which tests verify by turning them off.
struct SolverOptions {
  bool any_plan_will_do = false;
  bool minimum_only = false;      // with `any_plan_will_do`: it has no pod beyond the minimums
  bool whole_or_nothing = false;  // give up unless the dives place every pod
  bool recurrence = true;
  bool bounds = true;
  bool symmetry = true;
};

struct Outcome {
  std::optional<Solution> best;
  bool proved = false;  // that none is better; without one, that none exists
};

// Solves the problem on `room`, which `measures` must have counted.
Outcome RunSolver(const Problem& problem, const CapacityMeasures& measures, Room& room,
                  const SolverOptions& options, WorkBudget& budget);

// Returns the best solution on the state as it is now, with the request's hints followed. `problem`
// must be the request's gang as it is written.
Outcome SolveBest(const Request& request, const Problem& problem, WorkBudget& budget);

// Returns the work allowed to each solve that follows the main search, for hints or for a reason.
inline std::int64_t SideWorkLimit(const Problem& problem) {
  return std::min<std::int64_t>(500'000 + 1'000 * problem.Lacking(), 4'000'000);
}

}  // namespace gangfit::detail
