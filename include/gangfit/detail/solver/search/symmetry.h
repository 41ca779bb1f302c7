// An alternative that has failed holds no better plan. Neither, then, does its mirror image under a
// swap of two nodes or two copies that no decision so far tells apart.
#pragma once

#include <cstddef>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// Whether swapping two nodes in the rest of any plan gives a plan that is just as good.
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

// The nearest copy at or just above a leaf that has siblings, if this leaf is about to place the
// copy's first pod and nothing else in it can have been decided. Otherwise not valid.
inline UnitId CopyStartedBy(const PartialSolution& partial, UnitId leaf) {
  const auto& units = partial.problem().units;
  // Twins are compared by their domains and quotas, which are not all that these decide.
  if (partial.problem().has_fabrics || partial.problem().first_level > 0) return {};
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

// Bars a node on which the leaf has failed to place any pod, and the nodes just like it.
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

// Bars the nodes that the same leaf of an earlier twin was refused after the same decisions.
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
