// The locality cost as one number, so that a table can add and compare it quickly.
//
// Using a domain has a price. That of a broader tier outweighs all the narrower domains that a gang
// could use, and any domain that adds to the cost outweighs all those that only break ties. Prices
// are whole numbers, and doubles hold every sum of them exactly. If a tree is so deep that they
// would not, the least important tiers get no price.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/solver/tables/parts.h"

namespace gangfit::detail {

inline constexpr double kNoRoom = std::numeric_limits<double>::infinity();

// Which domains have a price.
enum class Pricing : std::uint8_t { kNone, kCost, kCostAndTies };

// The prices of one gang, which it borrows. A set of parts stands for any pieces of just those.
class DomainPrices {
 public:
  explicit DomainPrices(const GangParts& gang) : gang_(&gang) {
    if (gang.preferences.empty()) return;
    of_cost_.resize(gang.rack_tier + 1);
    of_tie_.resize(gang.rack_tier + 1);
    const auto pods = static_cast<std::size_t>(gang.PodsOf(gang.All()));
    double next = kLargestExact;
    const auto allot = [&](Tier tier, Tier Preference::*depth) {
      const auto minds = static_cast<std::size_t>(std::count_if(
          gang.preferences.begin(), gang.preferences.end(), [&](const Preference& each) {
            return tier <= each.*depth &&
                   (depth == &Preference::preferred || tier > each.preferred);
          }));
      const std::size_t uses = minds * std::min(pods, gang.tree->DomainsIn(tier));
      next = static_cast<double>(static_cast<std::int64_t>(next / static_cast<double>(uses + 1)));
      return next;
    };
    for (Tier tier = gang.required + 1; tier <= gang.rack_tier; ++tier)
      of_cost_[tier] = allot(tier, &Preference::preferred);
    cost_unit_ = next;
    for (Tier tier = gang.required + 1; tier <= gang.rack_tier; ++tier)
      of_tie_[tier] = allot(tier, &Preference::tie_break);
  }

  // Returns whether the cheapest by these prices has the lowest cost too.
  [[nodiscard]] bool is_exact() const { return cost_unit_ > 0; }

  // Returns whether the price is lower than another by its cost, and not just by a tie.
  [[nodiscard]] bool CostsLess(double price, double than) const {
    return WithoutTies(price) < WithoutTies(than);
  }

  // Returns the price of using the domain for the parts.
  [[nodiscard]] double Of(Domain domain, PartSet parts, Pricing pricing) const {
    double price = 0;
    const Tier tier = gang_->tree->TierOf(domain);
    for (const Preference& each : gang_->preferences) {
      if ((each.parts & parts) != 0 && !each.HasMemberIn(domain)) price += Of(each, tier, pricing);
    }
    return price;
  }

  // Returns the price of one new domain of each tier below `tier`, which no division can beat.
  [[nodiscard]] double LeastBelow(Tier tier, PartSet parts) const {
    double price = 0;
    for (const Preference& each : gang_->preferences) {
      for (Tier at = tier + 1; (each.parts & parts) != 0 && at <= gang_->rack_tier; ++at)
        price += each.used.empty() ? Of(each, at, Pricing::kCostAndTies) : 0;
    }
    return price;
  }

  // Returns the narrowest tier that has a price for any of the parts, or 0.
  [[nodiscard]] Tier Depth(PartSet parts, Pricing pricing) const {
    Tier depth = 0;
    for (const Preference& each : gang_->preferences) {
      if ((each.parts & parts) == 0 || pricing == Pricing::kNone) continue;
      depth = std::max({depth, each.preferred, pricing == Pricing::kCost ? 0 : each.tie_break});
    }
    return depth;
  }

  // How the domains of one tier are priced for some parts.
  struct TierPrice {
    // If positive, each domain with no member of `preference` costs this much whichever of the
    // parts it takes, and nothing narrower makes up for one more. The fewest domains are then
    // cheapest.
    double each = 0;
    const Preference* preference = nullptr;
    bool is_free = true;  // whether no domain of the tier has a price
  };

  [[nodiscard]] TierPrice PriceOfTier(Tier tier, PartSet parts) const {
    const Pricing pricing =
        tier <= Depth(parts, Pricing::kCost) ? Pricing::kCost : Pricing::kCostAndTies;
    TierPrice tier_price;
    for (const Preference& each : gang_->preferences) {
      const double price = Of(each, tier, pricing);
      if ((each.parts & parts) == 0 || price == 0) continue;
      // Preferences on the same parts are nested, so equally many domains are the same ones.
      if ((parts & ~each.parts) != 0 || (tier_price.preference != nullptr &&
                                         tier_price.preference->used.size() != each.used.size()))
        return {.is_free = false};
      tier_price = {tier_price.each + price, &each, false};
    }
    return tier_price;
  }

  // Returns a preference by which the parts are best off in one domain of the tier if they fit in
  // any, or null. It is one of the whole gang where there is a choice.
  [[nodiscard]] const Preference* PreferenceForOneDomain(Tier tier, PartSet parts) const {
    const bool is_below_cost = tier >= Depth(parts, Pricing::kCost);
    for (const Preference& each : gang_->preferences) {
      if ((parts & ~each.parts) == 0 && (each.is_of_whole_gang || !gang_->around_members.valid()) &&
          (tier <= each.preferred || (tier <= each.tie_break && is_below_cost)))
        return &each;
    }
    return nullptr;
  }

 private:
  static constexpr double kLargestExact = 0x1p52;

  [[nodiscard]] double Of(const Preference& preference, Tier tier, Pricing pricing) const {
    if (pricing == Pricing::kNone) return 0;
    if (tier <= preference.preferred) return of_cost_[tier];
    return tier <= preference.tie_break && pricing == Pricing::kCostAndTies ? of_tie_[tier] : 0;
  }

  // Returns the price less what its ties add.
  [[nodiscard]] double WithoutTies(double price) const {
    double rest = price;
    for (const double unit : of_cost_) {
      if (unit > 0 && rest < kNoRoom)
        rest =
            static_cast<double>(static_cast<std::int64_t>(rest) % static_cast<std::int64_t>(unit));
    }
    return rest < kNoRoom ? price - rest : price;
  }

  const GangParts* gang_;
  absl::InlinedVector<double, 4> of_cost_;  // by tier
  absl::InlinedVector<double, 4> of_tie_;
  double cost_unit_ = kLargestExact;  // the lowest price that adds to the cost
};

}  // namespace gangfit::detail
