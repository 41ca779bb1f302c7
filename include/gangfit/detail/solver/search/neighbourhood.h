// The destroy step of large neighbourhood search (Shaw, 1998).
//
// Depth-first search revises its early decisions last, so it rarely mends a poor one in a large
// gang. Instead, the solver can remove some pods from a good solution, fix the others, and search
// again for just the part that is missing.
//
// The pods to remove should be related, so that they can trade places. Each of one to four steps
// picks a random assignment, and removes either all pods on its node or rack, or all pods of a
// random unit at or above its leaf. A step is linear in the assignments.
#pragma once

#include <cstddef>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/random.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// Picks a random neighbourhood of the solution, and returns the assignments outside it.
inline std::vector<Assignment> KeepOutsideNeighbourhood(const Problem& problem,
                                                        const Solution& solution, Random& random) {
  std::vector<Assignment> kept = solution.assignments;
  for (std::size_t steps = 1 + random.Below(4); steps > 0 && !kept.empty(); --steps) {
    const Assignment seed = kept[random.Below(kept.size())];
    if (random.Below(2) == 0) {
      const DomainTree& tree = problem.TreeOf(problem.RoleOf(seed.leaf));
      const Domain node(seed.node);
      const Domain domain = tree.Ancestor(node, tree.node_tier() - random.Below(2));
      std::erase_if(
          kept, [&](const Assignment& other) { return tree.Contains(domain, Domain(other.node)); });
      continue;
    }
    absl::InlinedVector<UnitId, 8> path{seed.leaf};
    while (problem.units[path.back()].parent.valid())
      path.push_back(problem.units[path.back()].parent);
    const UnitId freed = path[random.Below(path.size() - 1)];
    std::erase_if(kept,
                  [&](const Assignment& other) { return problem.IsUnder(other.leaf, freed); });
  }
  return kept;
}

}  // namespace gangfit::detail
