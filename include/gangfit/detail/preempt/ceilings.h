// The lowest ceiling under which a need could be met, were each pod free to go alone.
//
// A domain's table has, for each further granule, the rank that opens it. That of a parent is its
// children's merged in order, and then thinned to its own granule.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/preempt/fold_tree.h"
#include "gangfit/detail/preempt/node_tables.h"
#include "gangfit/detail/preempt/room_demand.h"
#include "gangfit/detail/preempt/victims.h"

namespace gangfit::detail {

class Ceilings {
 public:
  Ceilings(const RoomDemand& need, const FoldTree& folds, Victims& victims, NodeTables& nodes)
      : need_(&need), folds_(&folds), victims_(&victims), nodes_(&nodes), tables_(folds, victims) {}

  // Under which the fold holds one granule; for the root, that is all. kNever if there is none.
  // It may be too low until Verify has passed it.
  Rank Lowest(FoldId fold, WorkBudget& budget) {
    nodes_->Follow();
    tables_.Follow();
    const std::vector<Rank>& table = Of(fold, budget);
    return table.empty() ? kNever : table.front();
  }

  // Whether all that the ceiling opens in the fold was up to date. What was not has been touched.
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
        const std::vector<Rank>& steps = Of(child, budget);
        merged_.insert(merged_.end(), steps.begin(), steps.end());
      }
      budget.Charge(fold.nodes.size() + fold.children.size() + merged_.size() / 4);
      budget.Charge(nodes_->TakeWork());

      const std::int64_t granule = need_->tiers[fold.below].granule;
      const Tier tier = fold.below - 1;
      const auto stride =
          static_cast<std::size_t>(fold.is_domain ? need_->tiers[tier].granule / granule : 1);
      const std::int64_t most = fold.is_domain ? need_->Steps(tier) : need_->places / granule;
      const auto wanted =
          merged_.begin() + std::min(std::ssize(merged_), most * static_cast<std::int64_t>(stride));
      std::partial_sort(merged_.begin(), wanted, merged_.end());
      table.clear();
      for (std::size_t i = stride; i <= merged_.size() && std::ssize(table) < most; i += stride)
        table.push_back(merged_[i - 1]);
    });
  }

  const RoomDemand* need_;
  const FoldTree* folds_;
  Victims* victims_;
  NodeTables* nodes_;
  FoldTables<Rank> tables_;
  std::vector<Rank> merged_;
};

}  // namespace gangfit::detail
