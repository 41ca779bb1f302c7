// What a domain of any tier can take: its options for several parts, or its capacity for one.
//
// Both are built up from the racks, and then cut down to what the domain's own rules allow. Nothing
// is cached, so each costs a visit to every rack under the domain that has room. A list of options
// also costs one table, as large as the domain's room allows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/tables/domain_prices.h"
#include "gangfit/detail/solver/tables/parts.h"
#include "gangfit/detail/solver/tables/piece_table.h"
#include "gangfit/detail/solver/tables/rack_patterns.h"

namespace gangfit::detail {

// Answers for one gang. It borrows all that it is given.
class DomainOptions {
 public:
  DomainOptions(const GangParts& gang, RackPatterns& patterns, WorkBudget& budget)
      : gang_(&gang),
        tree_(gang.tree),
        prices_(gang),
        patterns_(&patterns),
        budget_(&budget),
        is_only_counted_(gang.parts.size() == 1 && gang.parts[0].piece_pods == 1 &&
                         gang.anchored.empty() && gang.enclosures.empty() && gang.limits.empty() &&
                         gang.parts[0].scope == Domain::Root()) {}

  [[nodiscard]] const GangParts& gang() const { return *gang_; }
  [[nodiscard]] const DomainPrices& prices() const { return prices_; }
  [[nodiscard]] RackPatterns& patterns() const { return *patterns_; }

  // The pieces that are not in the table, and will look for room in the racks that it chooses.
  [[nodiscard]] const Pieces& waiting() const { return waiting_; }
  void set_waiting(const Pieces& pieces) { waiting_ = pieces; }

  // Returns whether no measure keeps the waiting pieces out of a domain that takes this portion.
  [[nodiscard]] bool LeavesRoom(const Portion& portion) const {
    return PartsIn(waiting_) == 0 ||
           patterns_->HasRoomFor(portion.domain, Sum(portion.pieces, waiting_));
  }

  // Returns the most pieces of one part that the domain can take. It can also take any fewer that
  // its rules allow.
  std::int64_t Capacity(Domain domain, std::size_t part) {
    const Tier tier = tree_->TierOf(domain);
    if (tier >= gang_->rack_tier) return patterns_->Most(domain, part, kMaxFit);
    const std::int64_t ceiling = patterns_->Ceiling(domain, part, kMaxFit);
    if (ceiling == 0 || is_only_counted_) return ceiling;
    budget_->Charge(tree_->Children(domain).size());
    std::int64_t total = 0;
    for (const Domain child : tree_->Children(domain)) total += Capacity(child, part);
    return WholeCopies(tier, part, std::min(total, ceiling));
  }

  // Returns whether the domain's spreads allow the pieces.
  [[nodiscard]] bool IsWithinLimits(Domain domain, const Pieces& pieces) const {
    return std::all_of(gang_->limits.begin(), gang_->limits.end(), [&](const SpreadLimit& limit) {
      return tree_->TierOf(domain) < limit.tier ||
             WeightOf(pieces, limit.weights) <= limit.RoomIn(*tree_, domain);
    });
  }

  // Appends the domain's options, up to `wanted`. They are not complete if the budget runs out.
  void List(Domain domain, const Pieces& wanted, Pricing pricing, PieceOptions& options) {
    const Tier tier = tree_->TierOf(domain);
    const PartSet parts = PartsIn(wanted);
    if (absl::has_single_bit(parts) && ListForOnePart(domain, wanted, pricing, options)) return;
    if (tier < gang_->rack_tier) {
      ListByTable(domain, wanted, pricing, options);
      return;
    }
    const std::size_t first = options.size();
    const DomainPrices::TierPrice tier_price = prices_.PriceOfTier(tier, parts);
    patterns_->List(domain, wanted,
                    pricing != Pricing::kNone && tier_price.each == 0 && !tier_price.is_free,
                    options);
    for (std::size_t i = first; i < options.size(); ++i)
      options[i].price = prices_.Of(domain, PartsIn(options[i].pieces), pricing);
  }

 private:
  // Rounds a number of pieces down to whole copies of the enclosures that bind a domain of the
  // tier.
  [[nodiscard]] std::int64_t WholeCopies(Tier tier, std::size_t part, std::int64_t count) const {
    std::int64_t granule = 1;
    for (const Enclosure& enclosure : gang_->enclosures) {
      if (tier <= enclosure.tier)
        granule = std::max<std::int64_t>(granule, enclosure.per_copy[part]);
    }
    return granule == 1 ? count : count - count % granule;
  }

  // Returns whether the pieces are whole copies of each enclosure that binds a domain of the tier,
  // as far as the parts in `among` go.
  [[nodiscard]] bool AreWholeCopies(Tier tier, const Pieces& pieces, PartSet among) const {
    for (const Enclosure& enclosure : gang_->enclosures) {
      PartSet rest = PartsIn(enclosure.per_copy) & among;
      if (tier > enclosure.tier || rest == 0) continue;
      const std::int32_t copies = pieces[FirstPart(rest)] / enclosure.per_copy[FirstPart(rest)];
      for (; rest != 0; rest &= rest - 1) {
        if (pieces[FirstPart(rest)] != copies * enclosure.per_copy[FirstPart(rest)]) return false;
      }
    }
    return true;
  }

  // If nothing below the children has a price, the options are the sums of the roomiest ones.
  // Returns false if that is not so.
  bool ListForOnePart(Domain domain, const Pieces& wanted, Pricing pricing, PieceOptions& options) {
    const Tier tier = tree_->TierOf(domain);
    const PartSet parts = PartsIn(wanted);
    const std::size_t part = FirstPart(parts);
    const Tier depth = prices_.Depth(parts, pricing);
    PieceOption option{.price = prices_.Of(domain, parts, pricing)};
    const auto offer = [&](std::int64_t count) {
      if (count <= option.pieces[part]) return;
      option.pieces[part] = static_cast<std::int32_t>(count);
      options.push_back(option);
    };
    if (depth <= tier) {
      offer(std::min<std::int64_t>(wanted[part], Capacity(domain, part)));
      return true;
    }
    if (depth > tier + 1 || gang_->around_members.valid()) return false;
    const std::int64_t most = patterns_->Ceiling(domain, part, wanted[part]);
    if (most == 0) return true;
    const absl::Span<const Domain> children = tree_->Children(domain);
    budget_->Charge(2 * children.size());
    absl::InlinedVector<std::int64_t, 32> capacities;
    for (const Domain child : children) {
      if (const std::int64_t count = Capacity(child, part); count > 0) capacities.push_back(count);
    }
    std::sort(capacities.begin(), capacities.end(), std::greater<>());
    const double each = prices_.Of(children.front(), parts, pricing);
    std::int64_t total = 0;
    for (std::size_t i = 0; i < capacities.size() && total < most; ++i) {
      total += capacities[i];
      option.price += each;
      offer(WholeCopies(tier, part, std::min(total, most)));
    }
    return true;
  }

  void ListByTable(Domain domain, const Pieces& wanted, Pricing pricing, PieceOptions& options) {
    const PartSet parts = PartsIn(wanted);
    PieceOptions below;
    absl::InlinedVector<std::size_t, 32> ends;  // of each child's options
    Pieces most{};
    for (const Domain child : tree_->Children(domain)) {
      const std::size_t first = below.size();
      if (!budget_->IsExhausted()) List(child, wanted, pricing, below);
      if (below.size() == first) continue;
      ends.push_back(below.size());
      for (PartSet rest = parts; rest != 0; rest &= rest - 1) {
        const std::size_t part = FirstPart(rest);
        std::int32_t largest = 0;
        for (std::size_t i = first; i < below.size(); ++i)
          largest = std::max(largest, below[i].pieces[part]);
        most[part] = std::min(wanted[part], most[part] + largest);
      }
    }
    if (below.empty()) return;
    PieceTable table(most);
    for (std::size_t i = 0, first = 0; i < ends.size() && !budget_->IsExhausted();
         first = ends[i++])
      table.Add(absl::MakeConstSpan(below).subspan(first, ends[i] - first), *budget_);

    double least = kNoRoom;
    for (PartSet rest = parts; rest != 0; rest &= rest - 1)
      least = std::min(least, prices_.Of(domain, PartSet{1} << FirstPart(rest), pricing));
    const auto surcharge = [&](const Pieces& pieces) {
      return IsWithinLimits(domain, pieces) && AreWholeCopies(tree_->TierOf(domain), pieces, parts)
                 ? prices_.Of(domain, PartsIn(pieces), pricing)
                 : kNoRoom;
    };
    std::move(table).TakeUndominated(surcharge, least, options, *budget_);
  }

  const GangParts* gang_;
  const DomainTree* tree_;
  DomainPrices prices_;
  RackPatterns* patterns_;
  WorkBudget* budget_;
  Pieces waiting_{};
  // Lone pods under no rule only need counting, which the fit index has done.
  bool is_only_counted_;
};

}  // namespace gangfit::detail
