#include "gangfit/detail/solver/search/solve.h"

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/solver/search/best_solution.h"
#include "gangfit/detail/solver/search/solver.h"

namespace gangfit::detail {

Outcome RunSolver(const Problem& problem, const CapacityMeasures& measures, Room& room,
                  const SolverOptions& options, WorkBudget& budget) {
  GANGFIT_ASSERT(!measures.IsIncomplete());
  return Solver(problem, measures, room, options).Solve(budget);
}

Outcome SolveBest(const Request& request, const Problem& problem, WorkBudget& budget) {
  if (problem.preferring_pods > 0) {
    Outcome outcome = SolveWithLocalDomainsMet(request, problem, budget);
    if (outcome.best) return outcome;
  }
  return SolveAndBreakTies(request, problem, {}, budget);
}

}  // namespace gangfit::detail
