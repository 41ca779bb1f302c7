// Divides pieces among the children of a domain at the lowest price.
//
// Taking the roomiest blocks first gives the fewest blocks for one part, but not the fewest racks,
// and for several parts not even that. So this is the recurrence. The options of a rack are its
// patterns. Those of a broader domain are the undominated cells of a table to which all its
// children have been added, as far as its own rules allow them. A division adds the children's
// options to a table too, and then walks back through it from the cell of the wanted pieces.
//
// Children are added roomiest first. Once some number of them suffices, a child that is too small
// to be one of so few ends the walk, so most are never looked into. Where there is one part, and
// only the children have a price, the roomiest first are optimal and no table is made.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/tables/domain_options.h"
#include "gangfit/detail/solver/tables/domain_prices.h"
#include "gangfit/detail/solver/tables/parts.h"
#include "gangfit/detail/solver/tables/piece_table.h"
#include "gangfit/detail/solver/tables/rack_bound.h"

namespace gangfit::detail {

// The pieces of each child that takes any, in tree order, and the price of the domains under the
// parent. The price may leave out narrower domains that only break ties.
struct Division {
  double price = 0;
  Portions children;
};

// Makes one division.
class Divider {
 public:
  // Returns nothing if the pieces do not fit, or if the budget runs out.
  // REQUIRES: the domain is above the racks, and its rules allow the pieces.
  static std::optional<Division> Divide(DomainOptions& options, Domain domain, const Pieces& wanted,
                                        WorkBudget& budget) {
    Divider divider(options, domain, wanted, budget);
    std::optional<Division> division =
        divider.NeedsTable() ? divider.ByTable() : divider.Greedily();
    if (!division) return std::nullopt;
    const DomainTree& tree = *options.gang().tree;
    std::sort(division->children.begin(), division->children.end(),
              [&](const Portion& a, const Portion& b) { return tree.Before(a.domain, b.domain); });
    return division;
  }

 private:
  // Up to this many cells, a table weighs the narrower domains that only break ties. Past it, they
  // are chosen one tier at a time.
  static constexpr std::int64_t kMostCellsForTies = 4096;
  // While the tables so far have no more cells than this, further children are tried for a tie.
  static constexpr std::int64_t kCellsToSpendOnTies = 2048;
  // The tables that are kept for the walk back may have this many cells in all.
  static constexpr std::int64_t kMostCellsKept = std::int64_t{1} << 23U;

  struct Child {
    Domain domain;
    bool is_paid = true;     // whether it has no member, so that using it has a price
    std::int64_t takes = 0;  // the most that it takes: pieces if there is no table, or else weight
    std::int64_t room = 0;   // by the scarcest measure
    std::size_t position = 0;
  };

  // A child, with the table of those before it.
  struct Step {
    Domain child;
    PieceTable before;
    PieceOptions options;
  };

  Divider(DomainOptions& options, Domain domain, const Pieces& wanted, WorkBudget& budget)
      : options_(&options),
        prices_(&options.prices()),
        budget_(&budget),
        domain_(domain),
        tier_(options.gang().tree->TierOf(domain) + 1),
        wanted_(wanted),
        parts_(PartsIn(wanted)),
        cells_(PieceTable::CellsFor(wanted)),
        tier_price_(prices_->PriceOfTier(tier_, parts_)),
        pricing_(cells_ <= kMostCellsForTies ||
                         prices_->Depth(parts_, Pricing::kCostAndTies) == tier_
                     ? Pricing::kCostAndTies
                     : Pricing::kCost),
        is_priced_deeper_(prices_->Depth(parts_, pricing_) > tier_),
        measure_(&options.patterns().Scarcest(domain, wanted)) {}

  [[nodiscard]] bool HasOnePart() const { return absl::has_single_bit(parts_); }
  [[nodiscard]] bool NeedsTable() const {
    return !HasOnePart() || is_priced_deeper_ || (tier_price_.each == 0 && !tier_price_.is_free);
  }

  // Lists the children that have any room, with `takes` as the function gives it.
  template <class Takes>
  void ListChildren(const Takes& takes) {
    const absl::Span<const Domain> all = options_->gang().tree->Children(domain_);
    budget_->Charge(all.size());
    for (const Domain child : all) {
      const bool is_paid =
          tier_price_.preference == nullptr || !tier_price_.preference->HasMemberIn(child);
      const std::int64_t room = measure_->counts->In(child);
      if (room > 0 || !HasOnePart())
        children_.push_back({child, is_paid, takes(child, room), room, children_.size()});
    }
    // With no price anywhere it is best fit, which keeps large gaps whole for later gangs.
    const bool is_best_fit =
        tier_price_.is_free && prices_->Depth(parts_, Pricing::kCostAndTies) < tier_;
    std::sort(children_.begin(), children_.end(), [&](const Child& a, const Child& b) {
      if (a.is_paid != b.is_paid) return b.is_paid;
      if (!is_best_fit && a.takes != b.takes) return a.takes > b.takes;
      return std::tie(a.room, a.position) < std::tie(b.room, b.position);
    });
  }

  // Fills the children in their order. The last that is paid for is the tightest that will do.
  std::optional<Division> Greedily() {
    const std::size_t part = FirstPart(parts_);
    const auto capacity = [&](Domain child, std::int64_t /*room*/ = 0) {
      return options_->Capacity(child, part);
    };
    if (tier_price_.is_free) {
      ListChildren([](Domain, std::int64_t room) { return room; });
    } else {
      ListChildren(capacity);
    }
    Division division;
    std::int64_t left = wanted_[part];
    for (std::size_t i = 0; i < children_.size() && left > 0; ++i) {
      Child child = children_[i];
      if (tier_price_.is_free) child.takes = capacity(child.domain);
      if (child.takes == 0) continue;
      for (std::size_t j = i + 1;
           !tier_price_.is_free && j < children_.size() && children_[j].takes >= left &&
           children_[j].is_paid == child.is_paid;
           ++j) {
        if (children_[j].takes < child.takes &&
            options_->LeavesRoom({children_[j].domain, PiecesOfOnePart(part, left)}))
          child = children_[j];
      }
      division.children.push_back(
          {child.domain, PiecesOfOnePart(part, std::min(left, child.takes))});
      division.price += prices_->Of(child.domain, parts_, Pricing::kCostAndTies);
      left -= child.takes;
    }
    if (left > 0) return std::nullopt;
    return division;
  }

  std::optional<Division> ByTable() {
    const std::int64_t granule = measure_->Granule(parts_);
    ListChildren([&](Domain child, std::int64_t room) {
      if (HasOnePart()) return granule * options_->Capacity(child, FirstPart(parts_));
      return granule == 1 ? room : room - room % granule;
    });
    std::vector<Step> steps;
    double price = kNoRoom;
    for (const Child& child : children_) {
      const std::int64_t tried = cells_ * std::ssize(steps);
      const std::optional<std::int64_t> least = LeastWeightToHelp(child, price, tried);
      if (!least) break;
      PieceOptions options = OptionsThatHelp(child, *least, price);
      if (tried > kMostCellsKept) budget_->Charge(budget_->Remaining());
      if (budget_->IsExhausted()) return std::nullopt;
      if (options.empty()) continue;
      PieceTable table = steps.empty() ? PieceTable(wanted_) : steps.back().before;
      if (!steps.empty()) table.Add(steps.back().options, *budget_);
      price = table.CheapestWith(options, wanted_).price;
      steps.push_back({child.domain, std::move(table), std::move(options)});
    }
    if (price == kNoRoom) return std::nullopt;
    Division division{price, WalkBack(steps)};
    if (tier_price_.each > 0 && tier_ == options_->gang().rack_tier) TightenLast(division.children);
    return division;
  }

  // Returns the child's options that weigh at least `least` and could beat the price.
  PieceOptions OptionsThatHelp(const Child& child, std::int64_t least, double price) {
    const std::int64_t weight = measure_->Weigh(wanted_);
    const double each_rack = is_priced_deeper_ ? prices_->PriceOfTier(tier_ + 1, parts_).each : 0;
    const auto racks_in = [&](double of) {
      return static_cast<std::int64_t>(std::fmod(of, tier_price_.each) / each_rack);
    };
    std::int64_t racks = -1;  // the most that a cheaper division has, if that is known
    if (price < kNoRoom && !HasOnePart() && tier_price_.each > 0 && each_rack > 0 &&
        tier_price_.preference->used.empty()) {
      const auto blocks = static_cast<std::int64_t>(price / tier_price_.each);
      if (!WeightBeside(child, blocks - 1)) {
        racks = racks_in(price) - (prices_->Depth(parts_, pricing_) > tier_ + 1 ? 0 : 1);
        BoundRacks(blocks, racks);
      }
    }
    PieceOptions options;
    if (racks < 0 || rack_bound_->CouldHelp(child.domain, static_cast<std::size_t>(racks), weight))
      options_->List(child.domain, wanted_, pricing_, options);
    std::erase_if(options, [&](const PieceOption& option) {
      const std::int64_t own = measure_->Weigh(option.pieces);
      if (own < least || racks < 0) return own < least;
      const std::int64_t left = racks - racks_in(option.price);
      return left < 0 || own + rack_bound_->OthersTake(static_cast<std::size_t>(left)) < weight;
    });
    return options;
  }

  void BoundRacks(std::int64_t blocks, std::int64_t racks) {
    if (rack_bound_ && std::cmp_equal(rack_bound_->blocks(), blocks)) return;
    std::vector<Domain> candidates;
    for (const Child& child : children_) {
      if (WeightBeside(child, blocks)) candidates.push_back(child.domain);
    }
    rack_bound_.emplace(*measure_->counts, candidates, measure_->Granule(parts_),
                        static_cast<std::size_t>(blocks), static_cast<std::size_t>(racks),
                        *budget_);
  }

  // Returns the weight that the child must take to be in a division that is cheaper than `price`.
  // Returns nothing if neither it nor any later child can be. `tried` is the cells spent so far.
  [[nodiscard]] std::optional<std::int64_t> LeastWeightToHelp(const Child& child, double price,
                                                              std::int64_t tried) const {
    // For one part, the fewest children that suffice are known before any division is.
    if (price == kNoRoom)
      return HasOnePart() && tier_price_.each > 0 ? WeightBeside(child, FewestPaid()) : 0;
    const bool goes_on = prices_->Depth(parts_, Pricing::kCost) > tier_ ||
                         (is_priced_deeper_ && tried <= kCellsToSpendOnTies);
    if (price == 0 || (!goes_on && (tier_price_.is_free || price < tier_price_.each)))
      return std::nullopt;
    if (tier_price_.each == 0 || !child.is_paid) return 0;
    return WeightBeside(child,
                        static_cast<std::int64_t>(price / tier_price_.each) - (goes_on ? 0 : 1));
  }

  // Returns how many of the first children must be paid for if each takes all that it can.
  [[nodiscard]] std::int64_t FewestPaid() const {
    std::int64_t paid = 0;
    std::int64_t left = measure_->Weigh(wanted_);
    for (std::size_t i = 0; i < children_.size() && left > 0; left -= children_[i++].takes)
      paid += children_[i].is_paid ? 1 : 0;
    return paid;
  }

  // Returns the weight that is left to the child, at the least, if no more than `paid` children are
  // paid for. Returns nothing if it cannot take that.
  [[nodiscard]] std::optional<std::int64_t> WeightBeside(const Child& child,
                                                         std::int64_t paid) const {
    if (child.is_paid && paid-- <= 0) return std::nullopt;
    std::int64_t least = measure_->Weigh(wanted_);
    for (const Child& other : children_) {
      if (&other == &child) continue;
      if (other.is_paid && paid-- == 0) break;
      least -= other.takes;
    }
    return child.takes < least ? std::nullopt : std::optional(least);
  }

  // Finds an option for each child from the last back. Then the first take all that they can.
  [[nodiscard]] Portions WalkBack(const std::vector<Step>& steps) const {
    Portions portions;
    Pieces left = wanted_;
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      const Pieces taken = step->before.CheapestWith(step->options, left).pieces;
      if (PartsIn(taken) != 0) portions.push_back({step->child, taken});
      left = Without(left, taken);
    }
    std::reverse(portions.begin(), portions.end());
    left = wanted_;
    for (Portion& portion : portions) {
      for (std::size_t part = 0; part < kMostParts; ++part)
        left[part] -= portion.pieces[part] = std::min(portion.pieces[part], left[part]);
    }
    std::erase_if(portions, [](const Portion& portion) { return PartsIn(portion.pieces) == 0; });
    return portions;
  }

  // Moves the last portion to the tightest rack that is not used and takes it for no more.
  void TightenLast(Portions& portions) {
    Portion& last = portions.back();
    const auto price = [&](Domain rack) {
      return prices_->Of(rack, PartsIn(last.pieces), pricing_);
    };
    const std::int64_t weight = measure_->Weigh(last.pieces);
    for (auto child = children_.rbegin(); child->domain != last.domain; ++child) {
      if (child->takes < weight || price(child->domain) > price(last.domain) ||
          !options_->LeavesRoom({child->domain, last.pieces}) ||
          !options_->patterns().Has({child->domain, last.pieces}))
        continue;
      last.domain = child->domain;
      return;
    }
  }

  DomainOptions* options_;
  const DomainPrices* prices_;
  WorkBudget* budget_;
  Domain domain_;
  Tier tier_;  // of the children
  Pieces wanted_;
  PartSet parts_;
  std::int64_t cells_;
  DomainPrices::TierPrice tier_price_;
  Pricing pricing_;
  bool is_priced_deeper_;
  const PieceMeasure* measure_;
  std::optional<RackBound> rack_bound_;
  absl::InlinedVector<Child, 32> children_;  // in the order in which they are tried
};

}  // namespace gangfit::detail
