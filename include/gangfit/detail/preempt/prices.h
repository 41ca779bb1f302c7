// The least cost of victims that would meet a need under one ceiling, by a recurrence over the
// tree. It is exact for lone pods, and otherwise a lower bound.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/preempt/ceilings.h"
#include "gangfit/detail/preempt/fold_tree.h"
#include "gangfit/detail/preempt/min_plus.h"
#include "gangfit/detail/preempt/node_tables.h"
#include "gangfit/detail/preempt/room_demand.h"

namespace gangfit::detail {

class Prices {
 public:
  Prices(const RoomDemand& need, const FoldTree& folds, Victims& victims, NodeTables& nodes,
         Ceilings& ceilings, Rank ceiling)
      : need_(&need),
        folds_(&folds),
        victims_(&victims),
        ceilings_(&ceilings),
        ceiling_(ceiling),
        nodes_(&nodes),
        tables_(folds, victims) {}

  [[nodiscard]] Rank ceiling() const { return ceiling_; }
  [[nodiscard]] bool gave_up() const { return nodes_->gave_up(); }
  // Whether a cost may be above the least.
  [[nodiscard]] bool is_rough() const { return nodes_->prices().is_rough() || sums_.is_rough(); }
  void Refill() { nodes_->prices().Refill(); }

  // Nothing if no victims would do, or if the meter is out.
  std::optional<std::int64_t> Least(WorkBudget& budget) {
    ceilings_->Verify(folds_->root(), ceiling_, budget);
    nodes_->Follow();
    tables_.Follow();
    const std::vector<Price>& table = Of(folds_->root(), budget);
    if (table.size() < 2 || budget.IsExhausted()) return std::nullopt;
    return table[1].cost;
  }

  // The victims of the cost that Least has just given, by name.
  std::vector<VictimId> Cheapest(WorkBudget& budget) {
    std::vector<VictimId> chosen;
    Choose(folds_->root(), 1, chosen, budget);
    victims_->SortByName(chosen);
    return chosen;
  }

  // Of the node's first granule; nothing if it can have none.
  std::optional<std::int64_t> OnNode(Slot node, WorkBudget& budget) {
    nodes_->Follow();
    const absl::Span<const std::int64_t> costs = nodes_->Costs(node, ceiling_, budget);
    budget.Charge(nodes_->TakeWork());
    return costs.empty() ? std::nullopt : std::optional(costs.front());
  }

 private:
  // The steps of the fold's children in one of its own.
  [[nodiscard]] std::size_t Stride(const Fold& fold) const {
    const auto& tiers = need_->tiers;
    return static_cast<std::size_t>(
        fold.is_domain ? tiers[fold.below - 1].granule / tiers[fold.below].granule : 1);
  }

  [[nodiscard]] std::size_t Steps(const Fold& fold) const {
    return static_cast<std::size_t>(fold.is_domain
                                        ? need_->Steps(fold.below - 1)
                                        : need_->places / need_->tiers[fold.below].granule);
  }

  // For using one domain of the tier. A broader one outweighs many narrower ones.
  [[nodiscard]] std::int64_t SpreadOf(Tier tier) const {
    constexpr std::size_t kBitsATier = 10;
    constexpr std::size_t kMostBits = 40;
    if (tier == 0 || tier > need_->preferred) return 0;
    return std::int64_t{1} << std::min(kMostBits, kBitsATier * (need_->preferred - tier));
  }

  const std::vector<Price>& Of(FoldId id, WorkBudget& budget) {
    if (budget.IsExhausted()) return no_steps_;
    const std::vector<Price>& table = tables_.Get(id, [&](std::vector<Price>& stale) {
      stale.assign(1, {});
      if (ceilings_->Lowest(id, budget) > ceiling_) return;
      const Fold& fold = (*folds_)[id];
      const std::vector<Price>& sum = SumOf(fold, budget);
      const Price own{0, fold.is_domain ? SpreadOf(fold.below - 1) : 0};
      for (std::size_t stride = Stride(fold), i = stride; i < sum.size(); i += stride)
        stale.push_back(sum[i] + own);
    });
    if (budget.IsExhausted()) tables_.Drop(id);
    return table;
  }

  const std::vector<Price>& SumOf(const Fold& fold, WorkBudget& budget) {
    absl::InlinedVector<const std::vector<Price>*, 16> children;
    for (const FoldId child : fold.children) children.push_back(&Of(child, budget));
    sums_.Start(Steps(fold) * Stride(fold));
    for (std::size_t i = 0; i < children.size(); ++i) sums_.Add(i, *children[i]);

    const std::int64_t spread = SpreadOf(fold.below);
    for (std::size_t i = 0; i < fold.nodes.size(); ++i) {
      const absl::Span<const std::int64_t> costs =
          nodes_->Costs(fold.nodes[i].slot(), ceiling_, budget);
      if (costs.empty()) continue;
      on_node_.assign(1, {});
      for (const std::int64_t cost : costs) on_node_.push_back({cost, spread});
      sums_.Add(i, on_node_);
    }
    const std::vector<Price>& sum = sums_.Sum();
    budget.Charge(std::ssize(children) + std::ssize(fold.nodes) + nodes_->TakeWork() +
                  sums_.TakeWork());
    return sum;
  }

  void Choose(FoldId id, std::size_t steps, std::vector<VictimId>& chosen, WorkBudget& budget) {
    const Fold& fold = (*folds_)[id];
    steps *= Stride(fold);
    if (SumOf(fold, budget).size() <= steps) return;  // the meter is out
    const std::vector<std::size_t> parts =
        sums_.Split(steps, fold.nodes.size() + fold.children.size());
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (parts[i] == 0) continue;
      if (fold.nodes.empty()) {
        Choose(fold.children[i], parts[i], chosen, budget);
      } else {
        nodes_->prices().Choose(fold.nodes[i].slot(), static_cast<std::int64_t>(parts[i]), ceiling_,
                                chosen);
      }
    }
    budget.Charge(nodes_->TakeWork());
  }

  const RoomDemand* need_;
  const FoldTree* folds_;
  Victims* victims_;
  Ceilings* ceilings_;
  Rank ceiling_;
  NodeTables* nodes_;
  MinPlus sums_;
  FoldTables<Price> tables_;
  std::vector<Price> on_node_;
  std::vector<Price> no_steps_{{}};
};

}  // namespace gangfit::detail
