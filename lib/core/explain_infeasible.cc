#include <utility>

#include "gangfit/detail/solver/report/blocker_finder.h"
#include "gangfit/detail/solver/report/reason_finder.h"
#include "gangfit/detail/solver/report/report.h"

namespace gangfit::detail {

void ExplainInfeasible(const Request& request, const Problem& problem, Plan& plan) {
  ReasonFinder(request, SideWorkLimit(problem), plan).Explain(problem);
}

BlockingUnit FindBlockingUnit(const Request& request, const Problem& problem, UnitId unit) {
  const Minimums minimums(problem);
  const CapacityMeasures measures(problem, *request.state, *request.index);
  BlockerFinder finder(problem, minimums, measures, request.state->free(), SideWorkLimit(problem),
                       *request.options);
  return unit.valid() ? std::move(finder).NearestMissOf(unit) : std::move(finder).Find();
}

}  // namespace gangfit::detail
