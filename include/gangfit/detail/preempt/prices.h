// Finds the least cost of victims that would meet a demand under one ceiling.
//
// It is dynamic programming over the fold tree. A fold's table has the price of each number of its
// granules. That is the min-plus sum of its children's tables, of which every kth entry is kept if
// its granule is k of theirs. The root's price for one granule is the answer, and splitting the
// sums from the root down gives the victims. The price is exact for lone pods and a lower bound for
// pods in gangs, unless is_rough() or gave_up().
//
// A fold that the ceiling does not open is skipped without pricing its nodes. Each other costs one
// sum, and after a change only those above the changed nodes are computed again.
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

// The tables of prices for one demand under one ceiling.
class Prices {
 public:
  Prices(const RoomDemand& demand, const FoldTree& folds, Victims& victims, NodeTables& nodes,
         Ceilings& ceilings, Rank ceiling)
      : demand_(&demand),
        folds_(&folds),
        victims_(&victims),
        ceilings_(&ceilings),
        ceiling_(ceiling),
        nodes_(&nodes),
        tables_(folds, victims) {}

  [[nodiscard]] Rank ceiling() const { return ceiling_; }
  [[nodiscard]] bool gave_up() const { return nodes_->gave_up(); }
  // Returns whether a cost may be above the least.
  [[nodiscard]] bool is_rough() const { return nodes_->prices().is_rough() || sums_.is_rough(); }
  void Refill() { nodes_->prices().Refill(); }

  // Returns the least cost of further victims. Returns nothing if no victims would do, or if the
  // budget runs out.
  std::optional<std::int64_t> Least(WorkBudget& budget) {
    ceilings_->Verify(folds_->root(), ceiling_, budget);
    nodes_->Follow();
    tables_.Follow();
    const std::vector<Price>& table = Of(folds_->root(), budget);
    if (table.size() < 2 || budget.IsExhausted()) return std::nullopt;
    return table[1].cost;
  }

  // Returns the victims of that cost, by name.
  // REQUIRES: Least has returned a cost, and the victims have not changed since.
  std::vector<VictimId> Cheapest(WorkBudget& budget) {
    std::vector<VictimId> chosen;
    Choose(folds_->root(), 1, chosen, budget);
    victims_->SortByName(chosen);
    return chosen;
  }

  // Returns the cost of the node's first granule, or nothing if it cannot fit one.
  std::optional<std::int64_t> OnNode(Slot node, WorkBudget& budget) {
    nodes_->Follow();
    const absl::Span<const std::int64_t> costs = nodes_->Costs(node, ceiling_, budget);
    budget.Charge(nodes_->TakeWork());
    return costs.empty() ? std::nullopt : std::optional(costs.front());
  }

 private:
  // Returns how many granules of the fold's children make one of its own.
  [[nodiscard]] std::size_t Stride(const Fold& fold) const {
    const auto& tiers = demand_->tiers;
    return static_cast<std::size_t>(
        fold.is_domain ? tiers[fold.below - 1].granule / tiers[fold.below].granule : 1);
  }

  [[nodiscard]] std::size_t MostGranules(const Fold& fold) const {
    return static_cast<std::size_t>(fold.is_domain
                                        ? demand_->MostGranules(fold.below - 1)
                                        : demand_->places / demand_->tiers[fold.below].granule);
  }

  // Returns the penalty for using one domain of the tier. A broader one outweighs many narrower
  // ones.
  [[nodiscard]] std::int64_t SpreadOf(Tier tier) const {
    constexpr std::size_t kBitsATier = 10;
    constexpr std::size_t kMostBits = 40;
    if (tier == 0 || tier > demand_->preferred) return 0;
    return std::int64_t{1} << std::min(kMostBits, kBitsATier * (demand_->preferred - tier));
  }

  const std::vector<Price>& Of(FoldId id, WorkBudget& budget) {
    if (budget.IsExhausted()) return no_granules_;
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
    sums_.Reset(MostGranules(fold) * Stride(fold));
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

  // Appends the victims that free so many of the fold's granules.
  void Choose(FoldId id, std::size_t granules, std::vector<VictimId>& chosen, WorkBudget& budget) {
    const Fold& fold = (*folds_)[id];
    granules *= Stride(fold);
    if (SumOf(fold, budget).size() <= granules) return;  // the budget ran out
    const std::vector<std::size_t> parts =
        sums_.Split(granules, fold.nodes.size() + fold.children.size());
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

  const RoomDemand* demand_;
  const FoldTree* folds_;
  Victims* victims_;
  Ceilings* ceilings_;
  Rank ceiling_;
  NodeTables* nodes_;
  MinPlus sums_;
  FoldTables<Price> tables_;
  std::vector<Price> on_node_;
  std::vector<Price> no_granules_{{}};
};

}  // namespace gangfit::detail
