// An alternative that has failed holds no better plan. Neither, then, does its mirror image under a
// swap of two nodes or two copies that no decision so far tells apart.
#pragma once

#include <cstddef>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/partial/search_state.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// Whether swapping two nodes in the rest of any plan gives a plan that is just as good.
inline bool Interchangeable(const SearchState& trial, Slot a, Slot b) {
  const Problem& problem = trial.problem();
  for (std::size_t shape = 0; shape < problem.shapes.size(); ++shape) {
    const FitCounts& counts = trial.measures().OfShape(shape);
    if (counts.On(a) != counts.On(b)) return false;
    if (counts.On(a) == 0 || problem.shapes.size() == 1) continue;
    for (const Amount& amount : counts.demand()) {
      if (trial.room().At(a, amount.resource) != trial.room().At(b, amount.resource)) return false;
    }
  }
  if (problem.names_ids || (problem.has_claims && !trial.devices().Alike(a, b, problem.has_shares)))
    return false;
  for (const TopologyId topology : problem.topologies) {
    const DomainTree& tree = (*problem.trees)[topology];
    if (tree.Parent(Domain(a)) != tree.Parent(Domain(b))) return false;
  }
  return !trial.has_node_rules() || (!trial.Involves(a) && !trial.Involves(b));
}

// The nearest copy at or just above a leaf that has siblings, if this leaf is about to place the
// copy's first pod and nothing else in it can have been decided. Otherwise not valid.
inline UnitId CopyStartedBy(const SearchState& trial, UnitId leaf) {
  const auto& units = trial.problem().units;
  // Twins are compared by their domains and quotas, which are not all that these decide.
  if (trial.problem().has_fabrics || trial.problem().first_level > 0) return {};
  if (!trial.Untouched(leaf)) return {};
  const Unit& group = units[units[leaf].parent];
  if (group.size > 1) return leaf;
  const UnitId copy = group.parent;
  if (!trial.Untouched(copy) || units[units[copy].parent].size == 1) return {};
  for (std::size_t i = 0; i < units[copy].children(); ++i) {
    const UnitId child = units[copy].Child(i);
    if (child != units[leaf].parent && trial[child].status != Switch::kOpen) return {};
  }
  return copy;
}

// Bars a node on which the leaf has failed to place any pod, and the nodes just like it.
inline void BarLikeNodes(SearchState& trial, UnitId leaf, Slot node, TopologyId topology,
                         WorkBudget& budget) {
  const DomainTree& tree = (*trial.problem().trees)[topology];
  const bool for_twins = CopyStartedBy(trial, leaf).valid();
  for (const Domain sibling : tree.Children(tree.Parent(Domain(node)))) {
    budget.Charge(1);
    if (sibling.slot() != node && !Interchangeable(trial, node, sibling.slot())) continue;
    trial.BarNode(leaf, sibling.slot(), topology);
    if (for_twins) trial.Refuse(leaf, sibling.slot());
  }
}

// Bars the nodes that the same leaf of an earlier twin was refused after the same decisions.
inline void InheritRefusals(SearchState& trial, UnitId leaf, TopologyId topology,
                            WorkBudget& budget) {
  if (trial.refusals().empty() || trial[leaf].bars > 0) return;
  const UnitId copy = CopyStartedBy(trial, leaf);
  if (!copy.valid()) return;
  const auto& units = trial.problem().units;
  budget.Charge(trial.refusals().size());
  for (const Refusal& refusal : trial.refusals()) {
    if (units[refusal.leaf].role != units[leaf].role || refusal.quota != trial[leaf].quota)
      continue;
    const UnitId twin = copy == leaf ? refusal.leaf : units[units[refusal.leaf].parent].parent;
    if (units[twin].parent == units[copy].parent && trial[twin].domain == trial[copy].domain &&
        trial[refusal.leaf].domain == trial[leaf].domain) {
      trial.BarNode(leaf, refusal.node, topology);
    }
  }
}

}  // namespace gangfit::detail
