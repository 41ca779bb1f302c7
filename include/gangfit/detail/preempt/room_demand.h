// The relaxation that bounds the victim search: a gang's minimum as a number of identical places.
//
// A place is one unit of a capacity measure, such as room for one pod of some shape, and a pod
// takes as many places as its weight. Any placement of the minimum needs so many places in all. A
// domain of each tier takes them in multiples of a granule, which comes from required levels, and
// up to a limit, which comes from spread rules. Every rule that cannot be put this way is dropped.
// So victims that let the gang fit also meet the demand, and the cheapest that meet it give a lower
// bound.
//
// A demand is computed bottom-up over the gang's units: places and limits add, and granules combine
// by their greatest common divisor. That takes one pass over the units for each of up to 32
// measures.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/fit/eligibility.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// One domain of a tier may take a multiple of `granule` places, up to `limit`.
struct TierRule {
  std::int64_t granule = 1;
  std::int64_t limit = kMaxFit;
  bool operator==(const TierRule&) const = default;
};

// What any placement of a gang's minimum needs, by one capacity measure.
struct RoomDemand {
  Amounts per_place;  // the resources of one place
  Claims claims;      // the devices of one place
  std::shared_ptr<const Eligibility> eligibility;
  std::vector<bool> denied;  // by slot; empty if none is
  TopologyId topology;
  Domain scope = Domain::Root();  // the domain that running members confine it to
  std::int64_t places = 0;
  absl::InlinedVector<TierRule, 6> tiers;
  Tier preferred = 0;  // only breaks ties
  bool operator==(const RoomDemand&) const = default;

  // Returns whether the demand may use the node.
  [[nodiscard]] bool Admits(const DomainTree& tree, Slot node) const {
    return eligibility->Admits(node) && (denied.empty() || !denied[node.index()]) &&
           (scope == Domain::Root() || tree.Contains(scope, Domain(node)));
  }

  // Returns the most granules that one domain of the tier takes.
  [[nodiscard]] std::int64_t MostGranules(Tier tier) const {
    return std::min(places, tiers[tier].limit) / tiers[tier].granule;
  }

  // Returns the narrowest tier at which all the places must lie in one domain.
  [[nodiscard]] Tier EnclosingTier() const {
    Tier home = 0;
    while (home + 1 < tiers.size() && tiers[home + 1].granule == places) ++home;
    return home;
  }
};

// Derives a problem's demands. One object works on one measure.
class RoomDemandFinder {
 public:
  // Returns the few largest demands that the free room does not meet, or if it meets them all, the
  // largest. Returns none if no measure gives a useful demand.
  static std::vector<RoomDemand> Find(const Problem& problem, State& state, FitIndex& index) {
    const CapacityMeasures measures(problem, state, index);
    std::vector<std::pair<bool, RoomDemand>> found;
    for (std::size_t i = 0; i < std::min(measures.size(), kMostMeasures); ++i) {
      RoomDemand demand = RoomDemandFinder(problem, measures, i).Make();
      if (demand.places == 0 || demand.places > kMostPlacesPerPod * problem.LackingPods()) continue;
      FitCounts& counts = *measures[i].counts;
      demand.eligibility = index.EligibilityOf(counts.eligibility().filter());
      found.emplace_back(measures.size() > 1 && IsMet(demand, counts), std::move(demand));
    }
    StableSort(found, [](const auto& a, const auto& b) {
      return std::pair(a.first, -a.second.places) < std::pair(b.first, -b.second.places);
    });
    std::vector<RoomDemand> demands;
    for (auto& [is_met, demand] : found) {
      if (demands.empty() || (!is_met && demands.size() < kMostDemands))
        demands.push_back(std::move(demand));
    }
    return demands;
  }

 private:
  static constexpr std::size_t kMostMeasures = 32;
  static constexpr std::size_t kMostDemands = 4;
  static constexpr std::int64_t kMostPlacesPerPod = 8;

  // The demand of the new pods that would meet one unit. With no places, each granule and limit is
  // 0.
  struct UnitDemand {
    std::int64_t places = 0;
    std::int64_t heaviest = 0;  // the most places that one pod takes
    absl::InlinedVector<TierRule, 6> tiers;
    Domain scope = Domain::Root();
    Tier preferred = 0;
    bool operator==(const UnitDemand&) const = default;
  };

  RoomDemandFinder(const Problem& problem, const CapacityMeasures& measures, std::size_t measure)
      : problem_(&problem),
        measures_(&measures),
        measure_(measure),
        weights_(problem.shapes.size()) {
    for (const Weight& weight : measures[measure].weights) {
      if (IsOfComparableSize(weight.shape)) weights_[weight.shape] = weight.each;
    }
    // A demand follows one topology: that of the last group with a required level, which is among
    // the innermost.
    topology_ = problem.roles[kRootRole].topology;
    for (const Role& role : problem.roles) {
      if (role.required != 0) topology_ = role.topology;
    }
    tiers_ = (*problem.trees)[topology_].node_tier() + 1;
  }

  // Returns how many of the demand's places the domain has free under its rules.
  static std::int64_t FreePlaces(const RoomDemand& demand, const DomainCounts& counts,
                                 Domain domain) {
    std::int64_t places = counts.In(domain);
    if (places > 0 && !domain.is_node()) {
      places = 0;
      for (const Domain child : counts.tree().Children(domain))
        places += FreePlaces(demand, counts, child);
    }
    const TierRule& rule = demand.tiers[counts.tree().TierOf(domain)];
    places = std::min(places, rule.limit);
    return rule.granule == 1 ? places : places - places % rule.granule;
  }

  static bool IsMet(const RoomDemand& demand, FitCounts& counts) {
    return FreePlaces(demand, counts.Under(demand.topology), demand.scope) >= demand.places;
  }

  // Returns whether the shape's pods are counted. A far larger pod also takes one of a shape's
  // places, but counting it only makes the tables long.
  [[nodiscard]] bool IsOfComparableSize(std::size_t shape) const {
    if (measure_ >= problem_->shapes.size() || shape == measure_) return true;
    const Amounts& own = problem_->shapes[measure_].demand;
    return std::any_of(own.begin(), own.end(), [&](const Amount& amount) {
      return amount.resource != kPods &&
             AmountOf(problem_->shapes[shape].demand, amount.resource) / 2 < amount.value;
    });
  }

  [[nodiscard]] RoomDemand Make() const {
    UnitDemand all = Of(kRootUnit);
    all.tiers[0].granule = all.places;
    const CapacityMeasure& measure = (*measures_)[measure_];
    RoomDemand demand{.per_place = measure.counts->demand(),
                      .claims = measure.counts->claims(),
                      .topology = topology_,
                      .scope = all.scope,
                      .places = all.places,
                      .tiers = std::move(all.tiers),
                      .preferred = all.preferred};
    if (demand.places == 0) return demand;
    const auto& masks = problem_->shapes[measure.weights.front().shape].masks;
    const auto has_them = [&](const Weight& each) {
      return problem_->shapes[each.shape].masks == masks;
    };
    if (!masks.empty() && std::all_of(measure.weights.begin(), measure.weights.end(), has_them))
      demand.denied = measures_->DeniedNodes(masks);
    return demand;
  }

  // Returns a demand for places in multiples of `granule`, under no other rule.
  [[nodiscard]] UnitDemand Unconstrained(std::int64_t places, std::int64_t granule) const {
    UnitDemand part{.places = places, .heaviest = granule};
    part.tiers.assign(tiers_, {places > 0 ? granule : 0, places});
    return part;
  }

  [[nodiscard]] UnitDemand Of(UnitId id) const {
    const Unit& unit = problem_->units[id];
    if (unit.met) return Unconstrained(0, 0);
    const Role& role = problem_->roles[unit.role];
    UnitDemand part = unit.kind == UnitKind::kLeaf
                          ? Unconstrained((unit.minimum - unit.members) * weights_[role.shape],
                                          weights_[role.shape])
                          : OfChildren(unit);
    if (part.places > 0 && role.topology == topology_ && unit.kind != UnitKind::kCopies)
      AddRules(id, role, part);
    return part;
  }

  [[nodiscard]] UnitDemand OfChildren(const Unit& unit) const {
    std::vector<UnitDemand> parts;
    for (std::size_t i = 0; i < unit.children(); ++i) {
      if (!problem_->units[unit.Child(i)].met) parts.push_back(Of(unit.Child(i)));
    }
    const auto needed = static_cast<std::size_t>(unit.minimum - problem_->MetChildren(unit));
    const bool are_alike = std::equal(parts.begin() + 1, parts.end(), parts.begin());
    if (needed < parts.size() && !are_alike) return OfAlternatives(parts, needed);
    UnitDemand sum = Unconstrained(0, 0);
    for (std::size_t i = 0; i < needed; ++i) Add(sum, parts[i]);
    const Role& role = problem_->roles[unit.role];
    const SpreadRule& spread = role.spread_replicas;
    if (unit.kind == UnitKind::kCopies && role.topology == topology_ && unit.members == 0) {
      for (Tier tier = spread.tier; tier != 0 && tier < tiers_; ++tier)
        Cap(sum.tiers[tier], spread.max, parts[0].tiers[tier].limit);
    }
    return sum;
  }

  // Returns the demand of any `needed` of the parts. Whichever are chosen have at least the places
  // of the smallest, and nothing more is sure.
  [[nodiscard]] UnitDemand OfAlternatives(std::vector<UnitDemand>& parts,
                                          std::size_t needed) const {
    StableSort(parts, [](const UnitDemand& a, const UnitDemand& b) { return a.places < b.places; });
    std::int64_t places = 0;
    for (std::size_t i = 0; i < needed; ++i) places += parts[i].places;
    UnitDemand part = Unconstrained(places, 1);
    for (const UnitDemand& each : parts) part.heaviest = std::max(part.heaviest, each.heaviest);
    return part;
  }

  static void Add(UnitDemand& sum, const UnitDemand& part) {
    if (part.places == 0) return;
    if (sum.places == 0) {
      sum = part;
      return;
    }
    sum.places += part.places;
    sum.heaviest = std::max(sum.heaviest, part.heaviest);
    if (sum.scope != part.scope) sum.scope = Domain::Root();
    sum.preferred = std::min(sum.preferred, part.preferred);
    for (std::size_t tier = 0; tier < sum.tiers.size(); ++tier) {
      sum.tiers[tier].granule = std::gcd(sum.tiers[tier].granule, part.tiers[tier].granule);
      sum.tiers[tier].limit += part.tiers[tier].limit;
    }
  }

  // Lowers the rule's limit to `count` pods or copies of `each` places.
  static void Cap(TierRule& rule, std::int64_t count, std::int64_t each) {
    rule.limit = std::min(rule.limit, std::min(count, kMaxFit) * each);
  }

  // Adds the copy's own levels and spread rule, and the domain that its running members fix.
  void AddRules(UnitId copy, const Role& role, UnitDemand& part) const {
    part.preferred = std::max(part.preferred, role.preferred);
    for (Tier tier = role.spread_pods.tier; tier != 0 && tier < tiers_; ++tier)
      Cap(part.tiers[tier], role.spread_pods.max, part.heaviest);
    if (role.required == 0) return;
    for (Tier tier = 0; tier <= role.required; ++tier) part.tiers[tier].granule = part.places;
    if (problem_->units[copy].members == 0 || part.scope != Domain::Root()) return;
    for (const Member& member : problem_->members) {
      UnitId at = member.leaf;
      while (at > copy) at = problem_->units[at].parent;
      if (at != copy || !member.node.valid()) continue;
      part.scope = problem_->TreeOf(role).Ancestor(Domain(member.node), role.required);
      return;
    }
  }

  const Problem* problem_;
  const CapacityMeasures* measures_;
  std::size_t measure_;
  std::vector<std::int64_t> weights_;  // by shape
  TopologyId topology_;
  std::size_t tiers_ = 0;
};

}  // namespace gangfit::detail
