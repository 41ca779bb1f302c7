#include <optional>
#include <utility>
#include <vector>

#include "gangfit/detail/solver/report/device_namer.h"
#include "gangfit/detail/solver/report/pod_indexer.h"
#include "gangfit/detail/solver/report/report.h"
#include "gangfit/detail/solver/report/score.h"

namespace gangfit::detail {

std::optional<Placement> NamePlacement(const Request& request, const Problem& problem,
                                       Solution&& solution) {
  State& state = *request.state;
  Cost& cost = solution.cost;
  cost.erase(cost.begin(), cost.begin() + problem.first_level_entry);
  std::vector<std::int64_t> by_level(cost.begin(), cost.end());
  const double score = Score(problem, solution, state, *request.index);
  const ChosenFabrics fabrics = std::move(solution.fabrics);
  NamedPods named =
      PodIndexer::Name(problem, state.nodes(), std::move(solution),
                       request.recycled_pods != nullptr ? std::exchange(*request.recycled_pods, {})
                                                        : std::vector<PlacedPod>());
  if (problem.has_claims &&
      !DeviceNamer(problem, fabrics, state.free(), *request.index, *request.options).Name(named))
    return std::nullopt;
  return Placement{std::move(named.pods), std::move(named.nodes), std::move(by_level), score};
}

}  // namespace gangfit::detail
