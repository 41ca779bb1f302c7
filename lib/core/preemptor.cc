#include <memory>

#include "gangfit/detail/preempt/eviction_planner.h"
#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/preempt/price_index.h"

namespace gangfit::detail {

Preemptor::Preemptor(Victims& victims)
    : victims_(&victims), prices_(std::make_unique<PriceIndex>(victims)) {}

Preemptor::~Preemptor() = default;

Preemption Preemptor::Solve(const Request& request, const Problem& problem, NodeClosures& closures,
                            const EvictionLimits& limits, WorkBudget& budget) {
  return EvictionPlanner(request, problem, *prices_, closures, budget).Run(limits);
}

}  // namespace gangfit::detail
