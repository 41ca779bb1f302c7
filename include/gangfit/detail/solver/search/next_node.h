// Chooses the node that a leaf tries next.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/partial/leaf_room.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/search/domain_ranker.h"

namespace gangfit::detail {

// Returns a hinted node with room if there is one, and of those the one that adds the least cost.
// Otherwise it goes by added cost, then takes the tightest node, and then the one in the fullest
// rack. The result is not valid if the leaf has no node left.
inline Domain NextNode(const PartialSolution& partial, UnitId leaf, const LeafRoom& leaf_room,
                       const BranchOrder& branch_order, WorkBudget& budget) {
  if (leaf_room.In(leaf_room.start()) == 0) return {};
  if (leaf_room.start().is_node()) return leaf_room.start();
  DomainCounts& counts = leaf_room.counts();
  DomainRanker ranker(partial, leaf, leaf_room.topology(), leaf_room.start(),
                      counts.tree().node_tier(), branch_order, budget);
  Domain hinted;
  std::uint64_t least_added = UINT64_MAX;
  budget.Charge(branch_order.hints.size() / 8);
  for (std::size_t i = 0; i < branch_order.hints.size() && least_added > 0; ++i) {
    const Domain node(branch_order.hints[i]);
    if (leaf_room.In(node) == 0 || !leaf_room.InRegion(node)) continue;
    if (const std::uint64_t added_cost = ranker.AddedCostOn(node); added_cost < least_added) {
      hinted = node;
      least_added = added_cost;
    }
  }
  if (hinted.valid()) return hinted;
  return ranker.Best([&](Domain domain, DomainRank& rank) {
    if (leaf_room.In(domain) == 0) return false;
    const NodeExtremes nodes = counts.Extremes(domain);
    rank.room = nodes.tightest;
    rank.parent_room = nodes.tightest_parent;
    return true;
  });
}

}  // namespace gangfit::detail
