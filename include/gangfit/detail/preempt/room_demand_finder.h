// Derives the demands (room_demand.h) that bound one gang's victim search.
//
// A demand is computed bottom-up over the gang's units: places and limits add, and granules combine
// by their greatest common divisor. That takes one pass over the units for each of up to 32
// measures. The divisor of unlike groups is often 1, so each such group also gets a demand of its
// own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/preempt/room_demand.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// Derives a problem's demands. One object works on one measure.
class RoomDemandFinder {
 public:
  // Returns the few largest demands that the free room does not meet, or if it meets them all, the
  // largest. The demands of single groups follow. Returns none if no measure gives a useful demand.
  static std::vector<RoomDemand> Find(const Problem& problem, State& state, FitIndex& index) {
    const CapacityMeasures measures(problem, state, index);
    struct Found {
      bool is_met;
      RoomDemand demand;
    };
    std::vector<Found> found;
    for (std::size_t i = 0; i < std::min(measures.size(), kMostMeasures); ++i) {
      const RoomDemandFinder finder(problem, measures, index, i);
      RoomDemand demand = finder.Make(finder.Of(kRootUnit));
      if (demand.places == 0 || demand.places > kMostPlacesPerPod * problem.LackingPods()) continue;
      found.push_back({measures.size() > 1 && finder.IsMet(demand), std::move(demand)});
    }
    StableSort(found, [](const Found& a, const Found& b) {
      return std::pair(a.is_met, -a.demand.places) < std::pair(b.is_met, -b.demand.places);
    });
    std::vector<RoomDemand> demands;
    for (Found& each : found) {
      if (demands.empty() || (!each.is_met && demands.size() < kMostDemands))
        demands.push_back(std::move(each.demand));
    }
    if (!demands.empty()) AddDemandsOfGroups(problem, measures, index, demands);
    return demands;
  }

 private:
  static constexpr std::size_t kMostMeasures = 32;
  static constexpr std::size_t kMostDemands = 4;
  static constexpr std::size_t kMostGroups = 3;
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

  RoomDemandFinder(const Problem& problem, const CapacityMeasures& measures, FitIndex& index,
                   std::size_t measure)
      : problem_(&problem),
        measures_(&measures),
        index_(&index),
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
    node_tier_ = (*problem.trees)[topology_].node_tier();
    if (problem.has_fabrics) fabrics_ = index.LayoutOfFabrics(topology_);
    splits_racks_ = fabrics_.share_a_domain && !fabrics_.share_a_node &&
                    std::any_of(problem.roles.begin(), problem.roles.end(),
                                [&](const Role& role) { return IsInOneFabricOfARack(role); });
    tiers_ = OwnTier(node_tier_) + 1;
  }

  // Returns the position in RoomDemand::tiers of one of the topology's tiers.
  [[nodiscard]] Tier OwnTier(Tier tier) const {
    return splits_racks_ && tier == node_tier_ ? tier + 1 : tier;
  }

  // Returns whether one copy has places, and all of them lie in one fabric.
  [[nodiscard]] bool IsInOneFabric(const Role& role) const {
    if (role.fabric != DeviceRule::kRequired) return false;
    bool has_places = false;
    for (const ShapeCount& pods : role.load) {
      if (weights_[pods.shape] == 0) continue;
      if (!role.KeepsToItsFabric(problem_->shapes[pods.shape])) return false;
      has_places = true;
    }
    return has_places;
  }

  [[nodiscard]] bool IsInOneFabricOfARack(const Role& role) const {
    return role.topology == topology_ && std::max(role.required, fabrics_.tier) + 1 >= node_tier_ &&
           IsInOneFabric(role);
  }

  // Appends a demand for each of the first few groups that the root cannot do without, by the shape
  // that gives the largest. The one with the coarsest granule comes first.
  static void AddDemandsOfGroups(const Problem& problem, const CapacityMeasures& measures,
                                 FitIndex& index, std::vector<RoomDemand>& demands) {
    const Unit& root = problem.units[kRootUnit];
    if (root.kind != UnitKind::kInner || root.minimum < root.size || root.size < 2) return;
    std::vector<RoomDemand> groups;
    for (std::size_t i = 0;
         i < std::min(root.children(), kMostMeasures) && groups.size() < kMostGroups; ++i) {
      const UnitId group = root.Child(i);
      RoomDemand largest;
      for (const ShapeCount& pods :
           absl::MakeConstSpan(problem.RoleOf(group).load).subspan(0, kMostDemands)) {
        RoomDemand demand = RoomDemandFinder(problem, measures, index, pods.shape).OfGroup(group);
        if (demand.places > largest.places) largest = std::move(demand);
      }
      if (largest.places > 0) groups.push_back(std::move(largest));
    }
    StableSort(groups, [](const RoomDemand& a, const RoomDemand& b) {
      return a.RackGranule() > b.RackGranule();
    });
    for (RoomDemand& demand : groups) demands.push_back(std::move(demand));
  }

  // Returns the demand of one child of the root. It has no places if the free room meets it, or if
  // the whole gang's demand has the same granules.
  [[nodiscard]] RoomDemand OfGroup(UnitId group) const {
    UnitDemand part = Of(group);
    if (part.places == 0) return {};
    const UnitDemand all = Of(kRootUnit);
    bool is_coarser = false;
    for (Tier tier = 1; tier < tiers_; ++tier)
      is_coarser = is_coarser || part.tiers[tier].granule > all.tiers[tier].granule;
    if (!is_coarser) return {};
    AddRules(kRootUnit, part);
    RoomDemand demand = Make(std::move(part));
    demand.is_of_one_group = true;
    return IsMet(demand) ? RoomDemand() : demand;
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

  // Returns whether the free room is known to meet the demand.
  [[nodiscard]] bool IsMet(const RoomDemand& demand) const {
    FitCounts& counts = *(*measures_)[measure_].counts;
    return !splits_racks_ &&
           FreePlaces(demand, counts.Under(demand.topology), demand.scope) >= demand.places;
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

  [[nodiscard]] RoomDemand Make(UnitDemand all) const {
    all.tiers[0].granule = all.places;
    const CapacityMeasure& measure = (*measures_)[measure_];
    RoomDemand demand{.per_place = measure.counts->demand(),
                      .claims = measure.counts->claims(),
                      .topology = topology_,
                      .scope = all.scope,
                      .places = all.places,
                      .tiers = std::move(all.tiers),
                      .splits_racks = splits_racks_,
                      .preferred = all.preferred};
    if (demand.places == 0) return demand;
    demand.eligibility = index_->EligibilityOf(measure.counts->eligibility().filter());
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
    if (part.places > 0 && unit.kind != UnitKind::kCopies) AddRules(id, part);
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
      for (Tier tier = OwnTier(spread.tier); tier != 0 && tier < tiers_; ++tier)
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

  // Adds the copy's own levels, fabric and spread rule, and the domain that its running members
  // fix.
  void AddRules(UnitId copy, UnitDemand& part) const {
    const Role& role = problem_->RoleOf(copy);
    if (role.topology != topology_) return;
    // A copy with a level above the racks takes the fewest of those, among equal victims.
    const Tier level = std::max(role.required, role.preferred);
    const bool minds_racks = level > 0 && level + 1 < node_tier_;
    part.preferred =
        std::max(part.preferred, minds_racks ? node_tier_ - 1 : OwnTier(role.preferred));
    for (Tier tier = OwnTier(role.spread_pods.tier); tier != 0 && tier < tiers_; ++tier)
      Cap(part.tiers[tier], role.spread_pods.max, part.heaviest);
    Tier confined = OwnTier(role.required);
    if (IsInOneFabric(role)) confined = std::max(confined, OwnTier(fabrics_.tier));
    if (splits_racks_ && IsInOneFabricOfARack(role)) confined = std::max(confined, node_tier_);
    if (confined == 0) return;
    for (Tier tier = 0; tier <= confined; ++tier) part.tiers[tier].granule = part.places;
    if (role.required == 0 || problem_->units[copy].members == 0 || part.scope != Domain::Root())
      return;
    for (const Member& member : problem_->members) {
      if (!problem_->IsUnder(member.leaf, copy) || !member.node.valid()) continue;
      part.scope = problem_->TreeOf(role).Ancestor(Domain(member.node), role.required);
      return;
    }
  }

  const Problem* problem_;
  const CapacityMeasures* measures_;
  FitIndex* index_;
  std::size_t measure_;
  std::vector<std::int64_t> weights_;  // by shape
  TopologyId topology_;
  Tier node_tier_ = 0;  // in the topology
  FabricLayout fabrics_;
  bool splits_racks_ = false;
  std::size_t tiers_ = 0;
};

}  // namespace gangfit::detail
