// Chooses the racks for some pieces, and how many of them each takes, at the lowest price.
//
// The cost is compared from the broadest level. So if one domain of some tier can take all the
// pieces, the best choice lies within one domain of that tier too. There are two steps:
//
//   1. Find the narrowest tier that has such a domain, up to the required one. Of its domains, take
//      the one where the pieces cost least, and then the tightest.
//   2. Divide the pieces among the domain's children, and so on down to the racks.
//
// Step 1 ranks the domains by summaries that the fit index keeps for the scarcest measure. Those
// give a lower bound, so only the domains that could still win are divided on trial.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/tables/divider.h"
#include "gangfit/detail/solver/tables/domain_options.h"
#include "gangfit/detail/solver/tables/parts.h"

namespace gangfit::detail {

// Makes one choice of racks.
class DomainChooser {
 public:
  // Returns the racks in tree order. Returns nothing if the pieces do not fit, or if the budget
  // runs out. The options' waiting pieces rule out domains, but get no room.
  // REQUIRES: some piece is wanted.
  static std::optional<Portions> Choose(DomainOptions& options, const Pieces& wanted,
                                        WorkBudget& budget) {
    const Pieces whole = Sum(wanted, options.waiting());
    const GangParts& gang = options.gang();
    for (Tier tier = gang.rack_tier; !budget.IsExhausted(); --tier) {
      const Preference* const preference =
          options.prices().PreferenceForOneDomain(tier, PartsIn(wanted));
      const bool is_last = tier == gang.required;
      if (is_last || preference != nullptr) {
        DomainChooser chooser(options, tier, wanted,
                              is_last || preference->is_of_whole_gang ? whole : wanted, budget);
        if (std::optional<Portions> racks = chooser.Run()) return racks;
      }
      if (is_last) break;
    }
    return std::nullopt;
  }

 private:
  // Where only ties are left to gain, no more domains than this are divided on trial.
  static constexpr int kMostTriesForTies = 4;

  // How promising a domain is. The fields are compared in order, and lower is better.
  struct Candidate {
    std::int64_t children = 0;          // the fewest that could take the pieces
    std::int64_t room_in_children = 0;  // the room of those children
    std::int64_t room = 0;
    std::int64_t parent_room = 0;
    Domain domain;

    bool operator<(const Candidate& other) const {
      return std::tie(children, room_in_children, room, parent_room) <
             std::tie(other.children, other.room_in_children, other.room, other.parent_room);
    }
  };

  DomainChooser(DomainOptions& options, Tier tier, const Pieces& wanted, const Pieces& enclosed,
                WorkBudget& budget)
      : options_(&options),
        gang_(&options.gang()),
        tree_(gang_->tree),
        budget_(&budget),
        tier_(tier),
        wanted_(wanted),
        parts_(PartsIn(wanted)),
        enclosed_(enclosed),
        measure_(&options.patterns().Scarcest(Domain::Root(), wanted)),
        counts_(measure_->counts),
        weight_(measure_->Weigh(enclosed)) {}

  std::optional<Portions> Run() {
    Domain domain;
    if (tier_ == 0 || gang_->around_members.valid()) {
      domain = tier_ == 0 ? Domain::Root() : tree_->Ancestor(gang_->around_members, tier_);
      if (tree_->TierOf(domain) != tier_ || !MayTake(domain)) return std::nullopt;
      if (tier_ == gang_->rack_tier && !Takes(domain)) return std::nullopt;
    } else if (tier_ >= options_->prices().Depth(parts_, Pricing::kCostAndTies)) {
      domain = TightestDomain();
    } else {
      domain = CheapestDomain();
    }
    Portions racks;
    if (!domain.valid() || !Distribute({domain, wanted_}, std::move(division_), racks))
      return std::nullopt;
    return racks;
  }

  [[nodiscard]] bool MayTake(Domain domain) const {
    return options_->patterns().HasRoomFor(domain, enclosed_) &&
           options_->IsWithinLimits(domain, wanted_);
  }

  // REQUIRES: MayTake(domain).
  bool Takes(Domain domain) {
    if (tier_ == gang_->rack_tier) return options_->patterns().Has({domain, wanted_});
    if (!absl::has_single_bit(parts_))
      return Divider::Divide(*options_, domain, wanted_, *budget_).has_value();
    return options_->Capacity(domain, FirstPart(parts_)) >= wanted_[FirstPart(parts_)];
  }

  // Returns a lower bound on the room of any child that can take the pieces. It may be infinite.
  double LeastRoomIn(Domain parent) {
    if (tier_ == tree_->node_tier()) {
      return std::max<double>(counts_->Extremes(parent).tightest,
                              counts_->has_policy() ? 0 : static_cast<double>(weight_));
    }
    const auto ranked = counts_->Ranked(parent);
    const auto* const too_small = std::partition_point(
        ranked.begin(), ranked.end(), [&](std::int64_t room) { return room >= weight_; });
    return too_small == ranked.begin() ? kNoRoom : static_cast<double>(*(too_small - 1));
  }

  // Returns the domain that can take the pieces with the least room, with ties to the fuller
  // parent. It is not valid if there is none. A parent's children are read only if its summary
  // shows that one of them could win.
  Domain TightestDomain() {
    Domain best;
    std::pair<double, std::int64_t> best_room{kNoRoom, 0};
    const bool nodes = tier_ == tree_->node_tier();
    const double least = nodes && counts_->has_policy() ? 0 : static_cast<double>(weight_);
    const auto may_fit = [&](Domain domain) {
      budget_->Charge(1);
      return (nodes ? counts_->MostOnANode(domain) : counts_->In(domain)) >= weight_;
    };
    tree_->ForEach(Domain::Root(), tier_ - 1, may_fit, [&](Domain parent) {
      const std::int64_t parent_room = counts_->In(parent);
      if (std::pair(least, parent_room) >= best_room ||
          std::pair(LeastRoomIn(parent), parent_room) >= best_room) {
        return true;
      }
      budget_->Charge(tree_->Children(parent).size());
      for (const Domain child : tree_->Children(parent)) {
        if (counts_->In(child) < weight_) continue;
        const std::pair room(
            nodes ? counts_->Extremes(child).tightest : static_cast<double>(counts_->In(child)),
            parent_room);
        if (room >= best_room || !MayTake(child) || !Takes(child)) continue;
        best = child;
        best_room = room;
      }
      return true;
    });
    return best;
  }

  // Returns the domain with the cheapest division, and keeps that. It is not valid if there is
  // none.
  Domain CheapestDomain() {
    absl::InlinedVector<Candidate, 16> candidates;
    const std::int64_t granule = measure_->Granule(parts_);
    const auto may_fit = [&](Domain domain) {
      budget_->Charge(1);
      return counts_->In(domain) >= weight_;
    };
    tree_->ForEach(Domain::Root(), tier_, may_fit, [&](Domain domain) {
      if (const std::optional<Candidate> candidate = Rate(domain, granule))
        candidates.push_back(*candidate);
      return true;
    });

    const DomainPrices& prices = options_->prices();
    const double each = prices.PriceOfTier(tier_ + 1, parts_).each;
    const double least_below = prices.LeastBelow(tier_, parts_);
    Domain best;
    for (int tries_for_ties = 0; !candidates.empty() && !budget_->IsExhausted();) {
      budget_->Charge(candidates.size() / 8);
      const auto* const next = std::min_element(candidates.begin(), candidates.end());
      const double least = least_below + static_cast<double>(next->children - 1) * each;
      if (division_ && (least >= division_->price || (!prices.CostsLess(least, division_->price) &&
                                                      ++tries_for_ties >= kMostTriesForTies)))
        break;
      const Domain domain = next->domain;
      candidates.erase(next);
      if (!MayTake(domain)) continue;
      std::optional<Division> division = Divider::Divide(*options_, domain, wanted_, *budget_);
      if (!division || (division_ && division->price >= division_->price)) continue;
      division_ = std::move(division);
      best = domain;
    }
    return budget_->IsExhausted() ? Domain() : best;
  }

  // Rates a domain as if its roomiest children took the pieces, and the tightest that can the rest.
  // Returns nothing if they have too little room.
  std::optional<Candidate> Rate(Domain domain, std::int64_t granule) {
    const absl::Span<const std::int64_t> ranked = counts_->Ranked(domain);
    const auto takes = [&](std::size_t i) {
      // Rooms are small, and a narrow division is several times as fast on some processors.
      const auto room = static_cast<std::uint32_t>(std::min<std::int64_t>(ranked[i], INT32_MAX));
      return granule == 1 || room == INT32_MAX ? ranked[i]
                                               : room - room % static_cast<std::uint32_t>(granule);
    };
    budget_->Charge(ranked.size() / 4);
    std::int64_t left = measure_->Weigh(wanted_);
    std::int64_t room = 0;
    std::size_t last = 0;
    for (; last < ranked.size() && takes(last) < left; ++last) {
      left -= takes(last);
      room += ranked[last];
    }
    if (last == ranked.size()) return std::nullopt;
    const auto children = static_cast<std::int64_t>(last + 1);
    while (last + 1 < ranked.size() && ranked[last + 1] >= left) ++last;
    return Candidate{children, room + ranked[last], counts_->In(domain),
                     counts_->In(tree_->Parent(domain)), domain};
  }

  // Appends the racks of a portion, whose division may be known. Returns false if it has none.
  bool Distribute(const Portion& portion, std::optional<Division> division, Portions& racks) {
    if (tree_->TierOf(portion.domain) == gang_->rack_tier) {
      racks.push_back(portion);
      return true;
    }
    if (!division) division = Divider::Divide(*options_, portion.domain, portion.pieces, *budget_);
    return division &&
           std::all_of(division->children.begin(), division->children.end(),
                       [&](const Portion& child) { return Distribute(child, {}, racks); });
  }

  DomainOptions* options_;
  const GangParts* gang_;
  const DomainTree* tree_;
  WorkBudget* budget_;
  Tier tier_;
  Pieces wanted_;
  PartSet parts_;
  Pieces enclosed_;  // all that the one domain must have room for
  const PieceMeasure* measure_;
  DomainCounts* counts_;
  std::int64_t weight_;  // of the enclosed pieces
  std::optional<Division> division_;
};

}  // namespace gangfit::detail
