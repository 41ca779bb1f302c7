// Finds the lowest ceiling under which a demand could be met, if each pod were free to go alone.
//
// This is a bottleneck problem, solved bottom-up over the fold tree. A fold's table has, for each
// further granule, the rank that opens it. A parent merges its children's tables in order. If its
// own granule is k of theirs, it keeps every kth rank, up to its limit. The root's first entry is
// the answer.
//
// A table costs a partial sort of its children's entries. After a change, only the tables above the
// changed nodes are computed again.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/preempt/fold_tree.h"
#include "gangfit/detail/preempt/node_tables.h"
#include "gangfit/detail/preempt/room_demand.h"
#include "gangfit/detail/preempt/victims.h"

namespace gangfit::detail {

// The tables of ranks for one demand.
class Ceilings {
 public:
  Ceilings(const RoomDemand& demand, const FoldTree& folds, Victims& victims, NodeTables& nodes)
      : demand_(&demand),
        folds_(&folds),
        victims_(&victims),
        nodes_(&nodes),
        tables_(folds, victims) {}

  // Returns the lowest ceiling under which the fold fits one granule, which for the root is the
  // whole demand, or kNever if there is none. Ranks rise lazily, so it may be too low unless Verify
  // returns true for it.
  Rank Lowest(FoldId fold, WorkBudget& budget) {
    nodes_->Follow();
    tables_.Follow();
    const std::vector<Rank>& table = Of(fold, budget);
    return table.empty() ? kNever : table.front();
  }

  // Returns whether every node that the ceiling opens in the fold had up-to-date ranks. Those that
  // had not are logged, so that they are ranked again.
  bool Verify(FoldId id, Rank ceiling, WorkBudget& budget) {
    if (ceiling < victims_->lowest_risen() || Lowest(id, budget) > ceiling) return true;
    bool was_current = true;
    for (const FoldId child : (*folds_)[id].children)
      was_current = Verify(child, ceiling, budget) && was_current;
    for (const Domain node : (*folds_)[id].nodes) {
      if (!nodes_->IsOutdated(node.slot(), ceiling)) continue;
      victims_->Touch(node.slot());
      was_current = false;
    }
    return was_current;
  }

 private:
  const std::vector<Rank>& Of(FoldId id, WorkBudget& budget) {
    return tables_.Get(id, [&](std::vector<Rank>& table) {
      const Fold& fold = (*folds_)[id];
      for (const FoldId child : fold.children) Of(child, budget);
      merged_.clear();
      for (const Domain node : fold.nodes) {
        for (const Rank rank : nodes_->Ranks(node.slot())) merged_.push_back(rank);
      }
      for (const FoldId child : fold.children) {
        const std::vector<Rank>& ranks = Of(child, budget);
        merged_.insert(merged_.end(), ranks.begin(), ranks.end());
      }
      budget.Charge(fold.nodes.size() + fold.children.size() + merged_.size() / 4);
      budget.Charge(nodes_->TakeWork());

      const std::int64_t granule = demand_->tiers[fold.below].granule;
      const Tier tier = fold.below - 1;
      const auto stride =
          static_cast<std::size_t>(fold.is_domain ? demand_->tiers[tier].granule / granule : 1);
      const std::int64_t most =
          fold.is_domain ? demand_->MostGranules(tier) : demand_->places / granule;
      const auto wanted =
          merged_.begin() + std::min(std::ssize(merged_), most * static_cast<std::int64_t>(stride));
      std::partial_sort(merged_.begin(), wanted, merged_.end());
      table.clear();
      for (std::size_t i = stride; i <= merged_.size() && std::ssize(table) < most; i += stride)
        table.push_back(merged_[i - 1]);
    });
  }

  const RoomDemand* demand_;
  const FoldTree* folds_;
  Victims* victims_;
  NodeTables* nodes_;
  FoldTables<Rank> tables_;
  std::vector<Rank> merged_;
};

}  // namespace gangfit::detail
