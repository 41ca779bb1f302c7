// How near a solution comes to the locality that its pods could have on the empty cluster.
//
// The score is the fewest domains that the copies with a preferred level could span there, divided
// by the domains that they do span. Both are summed over the copies, and over each one's preferred
// level and the broader ones.
//
// The fewest domains are the largest cover that any measure needs (see cover.h). That is exact for
// pods of one shape under no other rule. Otherwise it is a lower bound, so a score can be too low
// but never too high. Copies of one role with the same pods share their covers, and a solution that
// costs nothing scores 1 without any.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/fit/fit_index.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/tables/cover.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

// Returns the running and new pods of each copy that has a preferred level, by shape. The entry of
// any other unit, and of a copy with no pod, is empty.
inline IdVector<UnitId, std::vector<std::int64_t>> PodsOfPreferringCopies(
    const Problem& problem, const Solution& solution) {
  IdVector<UnitId, std::int64_t> in_leaf(problem.units.size());
  for (const Assignment& assignment : solution.assignments)
    in_leaf[assignment.leaf] += assignment.pods;
  for (const Member& member : problem.members) in_leaf[member.leaf] += member.node.valid() ? 1 : 0;
  IdVector<UnitId, std::vector<std::int64_t>> pods(problem.units.size());
  for (std::size_t i = 0; i < in_leaf.size(); ++i) {
    const UnitId leaf(i);
    for (UnitId at = leaf; in_leaf[leaf] > 0 && at.valid(); at = problem.units[at].parent) {
      if (problem.units[at].kind == UnitKind::kCopies || problem.RoleOf(at).preferred == 0)
        continue;
      pods[at].resize(problem.shapes.size());
      pods[at][problem.RoleOf(leaf).shape] += in_leaf[leaf];
    }
  }
  return pods;
}

// Returns a lower bound on the domains that one copy of `role` spans, summed over its preferred
// level and the broader ones. `pods` is by shape.
inline std::int64_t FewestDomainsSpanned(const Problem& problem, const CapacityMeasures& measures,
                                         const Role& role, const std::vector<std::int64_t>& pods) {
  WorkBudget unlimited(INT64_MAX);
  std::int64_t total = 0;
  std::int64_t domains = 1;  // A narrower level never takes fewer.
  for (std::size_t level = 0; level < role.preferred_levels; ++level) {
    for (const CapacityMeasure& measure : measures) {
      const std::int64_t weight = measure.Weigh([&](std::size_t shape) { return pods[shape]; });
      domains = std::max(domains,
                         FewestDomains(measure.counts->Under(role.topology), Domain::Root(),
                                       problem.TreeOf(role).TierOfLevel(level), weight, unlimited));
    }
    total += domains;
  }
  return total;
}

// Returns the score of a solution whose cost has only the locality entries.
inline double Score(const Problem& problem, const Solution& solution, const State& state,
                    FitIndex& index) {
  std::int64_t used = std::accumulate(solution.cost.begin(), solution.cost.end(), std::int64_t{0});
  if (used == 0) return 1;
  const CapacityMeasures empty(problem, state, index, RoomBasis::kEmptyCluster);
  const IdVector<UnitId, std::vector<std::int64_t>> pods =
      PodsOfPreferringCopies(problem, solution);
  const auto key = [&](UnitId copy) { return std::tie(problem.units[copy].role, pods[copy]); };
  std::vector<std::pair<UnitId, std::int64_t>> known;  // one copy for each key, sorted by key
  std::int64_t needed = 0;
  for (std::size_t i = 0; i < pods.size(); ++i) {
    const UnitId copy(i);
    if (pods[copy].empty()) continue;
    const Role& role = problem.RoleOf(copy);
    auto entry = std::partition_point(
        known.begin(), known.end(), [&](const auto& each) { return key(each.first) < key(copy); });
    if (entry == known.end() || key(entry->first) != key(copy))
      entry = known.insert(entry, {copy, FewestDomainsSpanned(problem, empty, role, pods[copy])});
    needed += entry->second;
    used += static_cast<std::int64_t>(role.preferred_levels);  // The cost omits each first domain.
  }
  return static_cast<double>(std::min(needed, used)) / static_cast<double>(used);
}

}  // namespace gangfit::detail
