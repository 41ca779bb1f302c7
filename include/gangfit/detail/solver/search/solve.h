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

// What a caller wants of one solve, and which techniques it may use.
struct SolverOptions {
  bool stop_at_first_solution = false;  // stops at the first solution
  bool minimum_only = false;            // with that, avoids pods beyond the minimums
  bool needs_every_pod = false;         // gives up unless the recurrence or a dive places every pod
  // These three never change what is best. Tests verify that by turning them off.
  bool recurrence = true;
  bool bounds = true;
  bool symmetry = true;
};

// The result of a solve. With no solution and no proof, the question is undecided.
struct Outcome {
  std::optional<Solution> best;
  bool proved = false;  // that no solution is better than `best`, or without one that none exists
};

// Returns the best solution that it finds on `room` within the budget. solver.h describes how.
// REQUIRES: `measures` are complete, and have counted `room` for the problem's shapes.
Outcome RunSolver(const Problem& problem, const CapacityMeasures& measures, Room& room,
                  const SolverOptions& options, WorkBudget& budget);

// Returns the best solution that it finds on the state as it is now, with the request's hints
// followed. The hints have a small budget of their own.
// REQUIRES: `problem` was compiled from the request's gang as it is written.
Outcome SolveBest(const Request& request, const Problem& problem, WorkBudget& budget);

// Returns the work of placing one pod of each shape, since each step of the search reads them all.
// It matters only for hundreds of unlike pods, such as pods that local volumes tie to nodes.
inline std::int64_t WorkForShapes(const Problem& problem) {
  return 32 * std::ssize(problem.shapes) * std::ssize(problem.shapes);
}

// Returns the work allowed to each solve that follows the main search, for hints or for a reason.
inline std::int64_t SideWorkLimit(const Problem& problem) {
  return std::min<std::int64_t>(500'000 + 1'000 * problem.LackingPods(), 4'000'000);
}

}  // namespace gangfit::detail
