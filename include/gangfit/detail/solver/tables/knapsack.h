// Divides pods among the children of a domain so that they span the fewest blocks, then the fewest
// racks, and so on down to the preferred tier.
//
// Taking the roomiest blocks first minimises blocks but not racks. Choosing among the smallest sets
// of blocks is a multiple-choice knapsack, which this solves exactly by dynamic programming.
//
// A cost counts the domains used at each tier below a domain, and is compared lexicographically.
// The staircase of a domain lists the Pareto-optimal pairs of pods and cost. Just above the
// preferred tier, it is the prefix sums of the children's capacities, largest first. Higher up, it
// is the min-plus convolution of the children's staircases, added one child at a time and then
// rounded to the domain's granule and limit. At the top, only sums that can still be completed with
// the fewest children are kept, and back pointers recover the division.
//
// Adding a child takes O(w (s c + p)) time, for w tiers, p pods, s steps in the sum and c steps in
// the child. Neither s nor c exceeds p + 1.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/tables/chain_room.h"
#include "gangfit/detail/solver/tables/cover.h"

namespace gangfit::detail {

// Solves the problem above for one chain. It borrows the room and the budget.
class Knapsack {
 public:
  // A division of pods among the children of one domain.
  struct Split {
    std::vector<std::int32_t> cost;  // the domains used at each tier below, broadest first
    Portions children;               // in tree order
  };

  Knapsack(ChainRoom& room, Tier preferred, WorkBudget& budget)
      : room_(&room), preferred_(preferred), budget_(&budget) {}

  // Returns the cheapest division, or nothing if the budget runs out.
  // REQUIRES: the domain can take `pods`, and is at least two tiers above the preferred one.
  std::optional<Split> Solve(Domain domain, std::int64_t pods) {
    GANGFIT_ASSERT(pods > 0 && Width(domain) >= 2);
    const Portions children = room_->Children(domain);
    // Only a division among the fewest children can be cheapest. So any n of its children must have
    // `needed[n]` pods, which rules out most steps and many children.
    std::vector<std::int64_t> largest(children.size());
    std::transform(children.begin(), children.end(), largest.begin(),
                   [](const Portion& child) { return child.pods; });
    std::sort(largest.begin(), largest.end(), std::greater<>());
    largest.resize(static_cast<std::size_t>(CountToCover(largest, pods)));
    std::vector<std::int64_t> needed(largest.size() + 1, pods);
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
  // The most pods at each cost. Pods and costs both rise strictly from step to step, and the first
  // step is no pods at no cost.
  struct Staircase {
    explicit Staircase(std::size_t tiers) : width(tiers), pods(1), costs(tiers) {}
    [[nodiscard]] absl::Span<const std::int32_t> CostAt(std::size_t step) const {
      return {costs.data() + step * width, width};
    }
    void Add(std::int64_t count, absl::Span<const std::int32_t> cost) {
      pods.push_back(count);
      costs.insert(costs.end(), cost.begin(), cost.end());
    }

    std::size_t width;  // the tiers in one cost
    std::vector<std::int64_t> pods;
    std::vector<std::int32_t> costs;  // `width` entries for each step
  };

  // The back pointer of one step of a sum.
  struct Origin {
    std::uint32_t step = 0;   // the step of the sum before the child was added
    std::int32_t taken = -1;  // the child's pods; negative if there is no such step
  };

  // Returns how many tiers a cost within the domain counts.
  [[nodiscard]] std::size_t Width(Domain domain) const {
    return preferred_ - room_->tree().TierOf(domain);
  }

  // Returns the staircase of a domain above the preferred tier, up to `most` pods.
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

  // Adds a child to `sum`, up to `most` pods, and returns the origin of each step of the result. If
  // `needed` is not empty, it makes no step that uses n children and has fewer than needed[n] pods.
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

  // Replaces `sum` by the cells that are cheaper than every cell with more pods, and returns their
  // origins.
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
  // The table of Merge. It has one cell for each number of pods, with the cheapest way to get it.
  std::vector<Origin> origins_;
  std::vector<std::int32_t> costs_;
};

}  // namespace gangfit::detail
