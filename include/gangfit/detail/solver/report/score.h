// How near a plan comes to the locality that its pods could have on the empty cluster.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/fit/fit_index.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/tables/cover.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

// For each copy with a preference and any pod: its running and new pods, by shape.
inline std::map<UnitId, std::vector<std::int64_t>> PreferringCopies(const Problem& problem,
                                                                    const Solution& solution) {
  IdVector<UnitId, std::int64_t> in_leaf(problem.units.size());
  for (const Assignment& assignment : solution.assignments)
    in_leaf[assignment.leaf] += assignment.pods;
  for (const Member& member : problem.members) in_leaf[member.leaf] += member.node.valid() ? 1 : 0;
  std::map<UnitId, std::vector<std::int64_t>> copies;
  for (std::size_t i = 0; i < in_leaf.size(); ++i) {
    const UnitId leaf(i);
    for (UnitId at = leaf; in_leaf[leaf] > 0 && at.valid(); at = problem.units[at].parent) {
      if (problem.units[at].kind == UnitKind::kCopies || problem.RoleOf(at).preferred == 0)
        continue;
      std::vector<std::int64_t>& pods = copies.try_emplace(at, problem.shapes.size()).first->second;
      pods[problem.RoleOf(leaf).shape] += in_leaf[leaf];
    }
  }
  return copies;
}

// The fewest domains are those that the tightest gauge asks for. That is exact for pods of one
// shape under no other rule, and otherwise a lower bound, so a score never flatters.
inline double Score(const Problem& problem, const Solution& solution, const State& state,
                    FitIndex& index) {
  std::int64_t used = std::accumulate(solution.cost.begin(), solution.cost.end(), std::int64_t{0});
  if (used == 0) return 1;
  const CapacityMeasures empty(problem, state, index, Basis::kEmptyCluster);
  WorkBudget unlimited(INT64_MAX);
  std::map<std::pair<RoleId, std::vector<std::int64_t>>, std::int64_t> known;
  std::int64_t needed = 0;
  for (const auto& copy : PreferringCopies(problem, solution)) {
    const Role& role = problem.RoleOf(copy.first);
    const auto [entry, added] = known.try_emplace({problem.units[copy.first].role, copy.second});
    std::int64_t domains = 1;
    for (std::size_t level = 0; added && level < role.preferred_levels; ++level) {
      for (const CapacityMeasure& measure : empty) {
        const std::int64_t weight =
            measure.Weigh([&](std::size_t shape) { return copy.second[shape]; });
        domains = std::max(
            domains, FewestDomains(measure.counts->Under(role.topology), Domain::Root(),
                                   problem.TreeOf(role).TierOfLevel(level), weight, unlimited));
      }
      entry->second += domains;
    }
    needed += entry->second;
    used += static_cast<std::int64_t>(role.preferred_levels);
  }
  return static_cast<double>(std::min(needed, used)) / static_cast<double>(used);
}

}  // namespace gangfit::detail
