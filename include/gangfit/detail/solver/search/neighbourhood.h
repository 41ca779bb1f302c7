// Picks the part of a plan to search again, while the rest stays.
#pragma once

#include <cstddef>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/random.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// Frees a few random units and domains, each around some pod of the plan, and returns what is left.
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
    std::erase_if(kept, [&](const Assignment& other) {
      UnitId at = other.leaf;
      while (at > freed) at = problem.units[at].parent;
      return at == freed;
    });
  }
  return kept;
}

}  // namespace gangfit::detail
