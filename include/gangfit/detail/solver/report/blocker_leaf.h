// Chooses the leaf of a blocking unit that a Blocker names, and counts the ruled-out nodes for.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/problem/minimums.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// Returns the largest shortfall of any needed leaf at or under the unit, and that leaf.
inline std::pair<std::int64_t, UnitId> ShortestLeaf(const Problem& problem,
                                                    const Minimums& minimums, UnitId id,
                                                    const IdVector<UnitId, std::int64_t>& placed) {
  const Unit& unit = problem.units[id];
  if (unit.kind == UnitKind::kLeaf) return {minimums.Pods(id) - placed[id], id};
  std::vector<UnitId> children = minimums.NeededChildren(id);
  if (children.empty()) children.push_back(unit.first_child);
  std::pair<std::int64_t, UnitId> shortest{-1, UnitId()};
  for (const UnitId child : children) {
    if (const auto leaf = ShortestLeaf(problem, minimums, child, placed);
        leaf.first > shortest.first)
      shortest = leaf;
  }
  return shortest;
}

// Returns a needed leaf at or under the unit, of the shape whose needed pods would take the
// largest part of the cluster's room for it. The result is not valid if no leaf is needed.
inline UnitId MostDemandingLeaf(const PartialSolution& partial, const Minimums& minimums,
                                UnitId id) {
  const Problem& problem = partial.problem();
  std::vector<std::int64_t> pods(problem.shapes.size());
  UnitId most_demanding;
  double largest_part = 0;
  for (std::vector<UnitId> units{id}; !units.empty();) {
    const UnitId unit = units.back();
    units.pop_back();
    if (problem.units[unit].kind != UnitKind::kLeaf) {
      const std::vector<UnitId> children = minimums.NeededChildren(unit);
      units.insert(units.end(), children.rbegin(), children.rend());
      continue;
    }
    const Role& role = problem.RoleOf(unit);
    pods[role.shape] += minimums.Pods(unit);
    const std::int64_t room =
        partial.measures().OfShape(role.shape).Under(role.topology).In(Domain::Root());
    const double part = static_cast<double>(pods[role.shape]) / static_cast<double>(1 + room);
    if (part <= largest_part) continue;
    largest_part = part;
    most_demanding = unit;
  }
  return most_demanding;
}

}  // namespace gangfit::detail
