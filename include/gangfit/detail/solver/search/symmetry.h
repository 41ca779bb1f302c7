// Symmetry breaking during search.
//
// Once an alternative has been searched, no better solution lies under it. Then none lies under its
// image either, for any swap of two nodes or two copies that no decision so far tells apart. So:
//
//   - A node on which a leaf places no pod takes its interchangeable siblings with it.
//   - If that was to be the first pod of a copy, the failure is kept as a Nogood. A twin that
//     has made the same decisions then skips those nodes.
//   - Branching forbids to twins the domains in which one of them has failed.
//
// Only nodes with the same parent in every topology can be interchangeable, so a failure costs one
// comparison for each sibling. Any rule that tells nodes apart must be checked in
// AreInterchangeable, or the search will skip solutions and claim a false proof.
#pragma once

#include <cstddef>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// Returns whether swapping two nodes in the rest of any solution gives one that is just as good.
inline bool AreInterchangeable(const PartialSolution& partial, Slot a, Slot b) {
  const Problem& problem = partial.problem();
  for (std::size_t shape = 0; shape < problem.shapes.size(); ++shape) {
    const FitCounts& counts = partial.measures().OfShape(shape);
    if (counts.On(a) != counts.On(b)) return false;
    if (counts.On(a) == 0 || problem.shapes.size() == 1) continue;
    for (const Amount& amount : counts.demand()) {
      if (partial.room().At(a, amount.resource) != partial.room().At(b, amount.resource))
        return false;
    }
  }
  if (problem.names_ids ||
      (problem.has_claims && !partial.devices().Alike(a, b, problem.has_shares)))
    return false;
  for (const TopologyId topology : problem.topologies) {
    const DomainTree& tree = (*problem.trees)[topology];
    if (tree.Parent(Domain(a)) != tree.Parent(Domain(b))) return false;
  }
  return !partial.has_node_rules() || (!partial.IsNodeUsed(a) && !partial.IsNodeUsed(b));
}

// Returns the copy whose first pod the leaf is about to place, if that copy has siblings and
// nothing else in it can have been decided. It is the leaf itself or the copy just above. Otherwise
// the result is not valid.
inline UnitId CopyStartedBy(const PartialSolution& partial, UnitId leaf) {
  const auto& units = partial.problem().units;
  // Twins are compared by their domains and quotas, but device rules add other decisions.
  if (partial.problem().has_fabrics || partial.problem().first_level_entry > 0) return {};
  if (!partial.IsUntouched(leaf)) return {};
  const Unit& group = units[units[leaf].parent];
  if (group.size > 1) return leaf;
  const UnitId copy = group.parent;
  if (!partial.IsUntouched(copy) || units[units[copy].parent].size == 1) return {};
  for (std::size_t i = 0; i < units[copy].children(); ++i) {
    const UnitId child = units[copy].Child(i);
    if (child != units[leaf].parent && partial[child].status != UnitStatus::kUndecided) return {};
  }
  return copy;
}

// Forbids to the leaf a node that is to get none of its pods, and every node that is
// interchangeable with that one.
inline void ForbidInterchangeableNodes(PartialSolution& partial, UnitId leaf, Slot node,
                                       TopologyId topology, WorkBudget& budget) {
  const DomainTree& tree = (*partial.problem().trees)[topology];
  const bool for_twins = CopyStartedBy(partial, leaf).valid();
  for (const Domain sibling : tree.Children(tree.Parent(Domain(node)))) {
    budget.Charge(1);
    if (sibling.slot() != node && !AreInterchangeable(partial, node, sibling.slot())) continue;
    partial.ForbidNode(leaf, sibling.slot(), topology);
    if (for_twins) partial.AddNogood(leaf, sibling.slot());
  }
}

// Forbids to the leaf the nodes on which the same leaf of an earlier twin failed after the same
// decisions.
inline void ApplyNogoods(PartialSolution& partial, UnitId leaf, TopologyId topology,
                         WorkBudget& budget) {
  if (partial.nogoods().empty() || partial[leaf].forbidden > 0) return;
  const UnitId copy = CopyStartedBy(partial, leaf);
  if (!copy.valid()) return;
  const auto& units = partial.problem().units;
  budget.Charge(partial.nogoods().size());
  for (const Nogood& nogood : partial.nogoods()) {
    if (units[nogood.leaf].role != units[leaf].role || nogood.quota != partial[leaf].quota)
      continue;
    const UnitId twin = copy == leaf ? nogood.leaf : units[units[nogood.leaf].parent].parent;
    if (units[twin].parent == units[copy].parent && partial[twin].domain == partial[copy].domain &&
        partial[nogood.leaf].domain == partial[leaf].domain) {
      partial.ForbidNode(leaf, nogood.node, topology);
    }
  }
}

}  // namespace gangfit::detail
