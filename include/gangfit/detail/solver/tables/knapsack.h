// Fewest blocks, then fewest racks: the exact recurrence over the tree.
//
// Taking the roomiest blocks first does not minimise racks; it is a knapsack. For each domain, a
// staircase lists the most pods that it holds at each cost, where a cost counts the domains used at
// every tier down to the preferred one and is compared from the left. A domain's staircase is the
// min-plus convolution of its children's. Time: children x steps of one child x steps of the sum.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/tables/chain_room.h"
#include "gangfit/detail/solver/tables/cover.h"

namespace gangfit::detail {

class Knapsack {
 public:
  struct Split {
    std::vector<std::int32_t> cost;  // domains used, for each tier below
    Portions children;               // in tree order
  };

  Knapsack(ChainRoom& room, Tier preferred, WorkBudget& budget)
      : room_(&room), preferred_(preferred), budget_(&budget) {}

  // The cheapest way to divide pods that fit among a domain's children. Nothing if the meter is
  // out.
  std::optional<Split> Solve(Domain domain, std::int64_t pods) {
    const Portions children = room_->Children(domain);
    // Only the fewest children can be cheapest, which rules out most steps and many children.
    std::vector<std::int64_t> largest(children.size());
    std::transform(children.begin(), children.end(), largest.begin(),
                   [](const Portion& child) { return child.pods; });
    std::sort(largest.begin(), largest.end(), std::greater<>());
    largest.resize(static_cast<std::size_t>(CountToCover(largest, pods)));
    std::vector<std::int64_t> needed(largest.size() + 1, pods);  // by children used so far
    for (std::size_t i = largest.size(); i-- > 0;)
      needed[i] = needed[i + 1] - largest[largest.size() - 1 - i];

    Staircase sum(Width(domain));
    std::vector<std::pair<Domain, std::vector<Origin>>> layers;
    for (const Portion& child : children) {
      if (child.pods < needed[1]) continue;
      layers.emplace_back(child.domain, Merge(sum, StaircaseOf(child.domain, pods), pods, needed));
      if (budget_->IsExhausted()) return std::nullopt;
    }

    std::size_t step = sum.pods.size() - 1;
    Split split{{sum.CostAt(step).begin(), sum.CostAt(step).end()}, {}};
    for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
      const Origin origin = layer->second[step];
      if (origin.taken > 0) split.children.push_back({layer->first, origin.taken});
      step = origin.step;
    }
    std::reverse(split.children.begin(), split.children.end());
    return split;
  }

 private:
  // Pods and costs both rise strictly. The first step is no pods at no cost.
  struct Staircase {
    explicit Staircase(std::size_t tiers) : width(tiers), pods(1), costs(tiers) {}
    [[nodiscard]] absl::Span<const std::int32_t> CostAt(std::size_t step) const {
      return {costs.data() + step * width, width};
    }
    void Add(std::int64_t count, absl::Span<const std::int32_t> cost) {
      pods.push_back(count);
      costs.insert(costs.end(), cost.begin(), cost.end());
    }

    std::size_t width;
    std::vector<std::int64_t> pods;
    std::vector<std::int32_t> costs;
  };

  // Where a step of a sum came from.
  struct Origin {
    std::uint32_t step = 0;   // of the sum before
    std::int32_t taken = -1;  // from the child; negative for no step at all
  };

  [[nodiscard]] std::size_t Width(Domain domain) const {
    return preferred_ - room_->tree().TierOf(domain);
  }

  // For a domain above the preferred tier, up to `most` pods.
  Staircase StaircaseOf(Domain domain, std::int64_t most) {
    Portions children = room_->Children(domain);
    Staircase sum(Width(domain));
    if (sum.width == 1) {
      std::sort(children.begin(), children.end(),
                [](const Portion& a, const Portion& b) { return a.pods > b.pods; });
      for (std::size_t i = 0; i < children.size() && sum.pods.back() < most; ++i) {
        sum.Add(std::min(most, sum.pods.back() + children[i].pods),
                {static_cast<std::int32_t>(i + 1)});
      }
    } else {
      for (std::size_t i = 0; i < children.size() && !budget_->IsExhausted(); ++i) {
        Merge(sum, StaircaseOf(children[i].domain, most), most, {});
      }
    }
    Staircase rounded(sum.width);
    for (std::size_t step = 1; step < sum.pods.size(); ++step) {
      const std::int64_t pods = room_->chain().Round(room_->tree().TierOf(domain), sum.pods[step]);
      if (pods > rounded.pods.back()) rounded.Add(pods, sum.CostAt(step));
    }
    return rounded;
  }

  // Adds a child to the sum. If `needed` is given, drops the steps that use n children and have
  // fewer than needed[n] pods.
  std::vector<Origin> Merge(Staircase& sum, const Staircase& child, std::int64_t most,
                            absl::Span<const std::int64_t> needed) {
    const std::size_t width = sum.width;
    const auto cells =
        static_cast<std::size_t>(std::min(most, sum.pods.back() + child.pods.back()) + 1);
    origins_.assign(cells, {});
    costs_.resize(cells * width);
    std::vector<std::int32_t> cost(width);
    std::size_t offers = 0;
    const auto offer = [&](std::size_t step, std::int64_t taken) {
      ++offers;
      const auto cell = static_cast<std::size_t>(sum.pods[step] + taken);
      std::int32_t* const cheapest = &costs_[cell * width];
      if (origins_[cell].taken >= 0 &&
          !std::lexicographical_compare(cost.begin(), cost.end(), cheapest, cheapest + width)) {
        return;
      }
      std::copy(cost.begin(), cost.end(), cheapest);
      origins_[cell] = {static_cast<std::uint32_t>(step), static_cast<std::int32_t>(taken)};
    };
    for (std::size_t step = 0; step < sum.pods.size(); ++step) {
      std::copy_n(sum.CostAt(step).begin(), width, cost.begin());
      offer(step, 0);
    }
    for (std::size_t step = 0; step < sum.pods.size(); ++step) {
      const absl::Span<const std::int32_t> base = sum.CostAt(step);
      const auto used = static_cast<std::size_t>(cost[0] = base[0] + 1);
      if (!needed.empty() && used >= needed.size()) break;
      const std::int64_t least = needed.empty() ? 0 : needed[used] - sum.pods[step];
      for (std::size_t i = child.pods.size() - 1; i > 0 && child.pods[i] >= least; --i) {
        for (std::size_t tier = 1; tier < width; ++tier) {
          cost[tier] = base[tier] + child.CostAt(i)[tier - 1];
        }
        offer(step, std::min(child.pods[i], most - sum.pods[step]));
      }
    }
    budget_->Charge(offers / 2 + cells / 8);
    return KeepUndominated(sum);
  }

  // Makes `sum` the cells that are cheaper than every one with more pods.
  std::vector<Origin> KeepUndominated(Staircase& sum) const {
    const auto cost_at = [&](std::size_t cell) {
      return absl::MakeConstSpan(&costs_[cell * sum.width], sum.width);
    };
    std::vector<std::size_t> kept;
    for (std::size_t cell = origins_.size(); cell-- > 0;) {
      if (origins_[cell].taken >= 0 && (kept.empty() || cost_at(cell) < cost_at(kept.back()))) {
        kept.push_back(cell);
      }
    }
    sum.pods.clear();
    sum.costs.clear();
    std::vector<Origin> origins;
    origins.reserve(kept.size());
    for (auto cell = kept.rbegin(); cell != kept.rend(); ++cell) {
      sum.Add(static_cast<std::int64_t>(*cell), cost_at(*cell));
      origins.push_back(origins_[*cell]);
    }
    return origins;
  }

  ChainRoom* room_;
  Tier preferred_;
  WorkBudget* budget_;
  std::vector<Origin> origins_;  // by pods
  std::vector<std::int32_t> costs_;
};

}  // namespace gangfit::detail
