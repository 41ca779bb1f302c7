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

#include "gangfit/detail/preempt/fold_tree.h"
#include "gangfit/detail/preempt/need.h"
#include "gangfit/detail/preempt/node_space.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/solver/meter.h"

namespace gangfit::detail {

class Ceilings {
 public:
  Ceilings(const Need& need, const FoldTree& folds, Victims& victims)
      : need_(&need),
        folds_(&folds),
        victims_(&victims),
        space_(need, victims),
        tables_(folds, victims) {}

  [[nodiscard]] bool gave_up() const { return space_.gave_up(); }

  // Under which the fold holds one granule; for the root, that is all. kNever if there is none.
  Rank Lowest(FoldId fold, Meter& meter) {
    tables_.Follow();
    const std::vector<Rank>& table = Of(fold, meter);
    return table.empty() ? kNever : table.front();
  }

 private:
  const std::vector<Rank>& Of(FoldId id, Meter& meter) {
    return tables_.Get(id, [&](std::vector<Rank>& table) {
      const Fold& fold = (*folds_)[id];
      for (const FoldId child : fold.children) Of(child, meter);
      merged_.clear();
      for (const Domain node : fold.nodes) AddNode(node.slot(), meter);
      for (const FoldId child : fold.children) {
        const std::vector<Rank>& steps = Of(child, meter);
        merged_.insert(merged_.end(), steps.begin(), steps.end());
      }
      meter.Charge(fold.nodes.size() + fold.children.size() + merged_.size() / 4);
      std::sort(merged_.begin(), merged_.end());
      const std::int64_t granule = need_->tiers[fold.below].granule;
      const Tier tier = fold.below - 1;
      const auto stride =
          static_cast<std::size_t>(fold.is_domain ? need_->tiers[tier].granule / granule : 1);
      const std::int64_t most = fold.is_domain ? need_->Steps(tier) : need_->places / granule;
      table.clear();
      for (std::size_t i = stride; i <= merged_.size() && std::ssize(table) < most; i += stride)
        table.push_back(merged_[i - 1]);
    });
  }

  void AddNode(Slot node, Meter& meter) {
    if (!space_.Enter(node)) return;
    const std::int64_t granule = need_->tiers.back().granule;
    const std::int64_t most = need_->Steps(need_->tiers.size() - 1) * granule;
    std::int64_t reached = 0;
    const auto open = [&](Rank rank) {
      for (const std::int64_t places = space_.Places(most); reached + granule <= places;
           reached += granule)
        merged_.push_back(rank);
    };
    open(kNoEviction);
    if (reached == most) return;
    pods_.clear();
    victims_->ForEachOpen(node, kNever - 1,
                          [&](VictimId id) { pods_.emplace_back((*victims_)[id].rank, id); });
    std::sort(pods_.begin(), pods_.end(),
              [](const auto& a, const auto& b) { return a.first < b.first; });
    std::size_t lifted = 0;
    while (lifted < pods_.size() && reached < most) {
      const Rank rank = pods_[lifted].first;
      for (; lifted < pods_.size() && pods_[lifted].first == rank; ++lifted)
        space_.Lift(pods_[lifted].second);
      open(rank);
    }
    while (space_.has_devices() && lifted > 0) space_.PutBack(pods_[--lifted].second);
    meter.Charge(std::ssize(pods_) + space_.TakeWork());
  }

  const Need* need_;
  const FoldTree* folds_;
  Victims* victims_;
  NodeSpace space_;
  FoldTables<Rank> tables_;
  std::vector<Rank> merged_;
  std::vector<std::pair<Rank, VictimId>> pods_;
};

}  // namespace gangfit::detail
