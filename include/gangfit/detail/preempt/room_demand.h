// What any placement of a gang's minimum needs, by one gauge: so many places, in such multiples and
// under such caps at each tier. Every rule that this cannot say is dropped, so it is a relaxation.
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
#include "gangfit/detail/solver/tables/chain.h"
#include "gangfit/detail/solver/tables/chain_room.h"

namespace gangfit::detail {

struct RoomDemand {
  Amounts per_place;  // of one place
  Claims claims;
  std::shared_ptr<const Eligibility> eligibility;
  std::vector<bool> denied;  // by slot; empty if none is
  TopologyId topology;
  Domain scope = Domain::Root();  // where running members tie it
  std::int64_t places = 0;
  absl::InlinedVector<Chain::TierRule, 6> tiers;
  Tier preferred = 0;  // only breaks ties
  bool operator==(const RoomDemand&) const = default;

  [[nodiscard]] bool Admits(const DomainTree& tree, Slot node) const {
    return eligibility->Admits(node) && (denied.empty() || !denied[node.index()]) &&
           (scope == Domain::Root() || tree.Contains(scope, Domain(node)));
  }

  // The most granules that one domain of the tier takes.
  [[nodiscard]] std::int64_t Steps(Tier tier) const {
    return std::min(places, tiers[tier].limit) / tiers[tier].granule;
  }

  // The narrowest tier of which one domain has all the places.
  [[nodiscard]] Tier Home() const {
    Tier home = 0;
    while (home + 1 < tiers.size() && tiers[home + 1].granule == places) ++home;
    return home;
  }
};

class RoomDemandFinder {
 public:
  // The few largest that the free room does not meet. If there is none, the largest of all.
  static std::vector<RoomDemand> Find(const Problem& problem, State& state, FitIndex& index) {
    const CapacityMeasures measures(problem, state, index);
    std::vector<std::pair<bool, RoomDemand>> found;
    for (std::size_t i = 0; i < std::min(measures.size(), kMostMeasures); ++i) {
      RoomDemand need = RoomDemandFinder(problem, measures, i).Make();
      if (need.places == 0 || need.places > kMostPlacesPerPod * problem.LackingPods()) continue;
      FitCounts& counts = *measures[i].counts;
      need.eligibility = index.EligibilityOf(counts.eligibility().filter());
      found.emplace_back(measures.size() > 1 && IsMet(need, counts), std::move(need));
    }
    StableSort(found, [](const auto& a, const auto& b) {
      return std::pair(a.first, -a.second.places) < std::pair(b.first, -b.second.places);
    });
    std::vector<RoomDemand> needs;
    for (auto& [is_met, need] : found) {
      if (needs.empty() || (!is_met && needs.size() < kMostNeeds)) needs.push_back(std::move(need));
    }
    return needs;
  }

 private:
  static constexpr std::size_t kMostMeasures = 32;
  static constexpr std::size_t kMostNeeds = 4;
  static constexpr std::int64_t kMostPlacesPerPod = 8;

  // Of the new pods that would meet one unit. With no places, each granule and limit is 0.
  struct Part {
    std::int64_t places = 0;
    std::int64_t heaviest = 0;
    absl::InlinedVector<Chain::TierRule, 6> tiers;
    Domain scope = Domain::Root();
    Tier preferred = 0;
    bool operator==(const Part&) const = default;
  };

  RoomDemandFinder(const Problem& problem, const CapacityMeasures& measures, std::size_t measure)
      : problem_(&problem),
        measures_(&measures),
        measure_(measure),
        weights_(problem.shapes.size()) {
    for (const Weight& weight : measures[measure].weights) {
      if (IsOfAScale(weight.shape)) weights_[weight.shape] = weight.each;
    }
    // That of the last group with a level, which is among the innermost.
    topology_ = problem.roles[kRootRole].topology;
    for (const Role& role : problem.roles) {
      if (role.required != 0) topology_ = role.topology;
    }
    tiers_ = (*problem.trees)[topology_].node_tier() + 1;
  }

  static bool IsMet(const RoomDemand& need, FitCounts& counts) {
    const Chain chain{.tiers = need.tiers, .last_ruled_tier = need.tiers.size() - 1};
    WorkBudget unlimited(INT64_MAX);
    return ChainRoom(chain, counts.Under(need.topology), unlimited).Capacity(need.scope) >=
           need.places;
  }

  // A far larger pod also takes one of a shape's places, but counting it only makes tables long.
  [[nodiscard]] bool IsOfAScale(std::size_t shape) const {
    if (measure_ >= problem_->shapes.size() || shape == measure_) return true;
    const Amounts& own = problem_->shapes[measure_].demand;
    return std::any_of(own.begin(), own.end(), [&](const Amount& amount) {
      return amount.resource != kPods &&
             AmountOf(problem_->shapes[shape].demand, amount.resource) / 2 < amount.value;
    });
  }

  [[nodiscard]] RoomDemand Make() const {
    Part all = Of(kRootUnit);
    all.tiers[0].granule = all.places;
    const CapacityMeasure& measure = (*measures_)[measure_];
    RoomDemand need{.per_place = measure.counts->demand(),
                    .claims = measure.counts->claims(),
                    .topology = topology_,
                    .scope = all.scope,
                    .places = all.places,
                    .tiers = std::move(all.tiers),
                    .preferred = all.preferred};
    if (need.places == 0) return need;
    const auto& masks = problem_->shapes[measure.weights.front().shape].masks;
    const auto has_them = [&](const Weight& each) {
      return problem_->shapes[each.shape].masks == masks;
    };
    if (!masks.empty() && std::all_of(measure.weights.begin(), measure.weights.end(), has_them))
      need.denied = measures_->DeniedNodes(masks);
    return need;
  }

  [[nodiscard]] Part Plain(std::int64_t places, std::int64_t granule) const {
    Part part{.places = places, .heaviest = granule};
    part.tiers.assign(tiers_, {places > 0 ? granule : 0, places});
    return part;
  }

  [[nodiscard]] Part Of(UnitId id) const {
    const Unit& unit = problem_->units[id];
    if (unit.met) return Plain(0, 0);
    const Role& role = problem_->roles[unit.role];
    Part part =
        unit.kind == UnitKind::kLeaf
            ? Plain((unit.minimum - unit.members) * weights_[role.shape], weights_[role.shape])
            : OfChildren(unit);
    if (part.places > 0 && role.topology == topology_ && unit.kind != UnitKind::kCopies)
      AddRules(id, role, part);
    return part;
  }

  [[nodiscard]] Part OfChildren(const Unit& unit) const {
    std::vector<Part> parts;
    for (std::size_t i = 0; i < unit.children(); ++i) {
      if (!problem_->units[unit.Child(i)].met) parts.push_back(Of(unit.Child(i)));
    }
    const auto needed = static_cast<std::size_t>(unit.minimum - problem_->MetChildren(unit));
    const bool are_alike = std::equal(parts.begin() + 1, parts.end(), parts.begin());
    if (needed < parts.size() && !are_alike) return OfAlternatives(parts, needed);
    Part sum = Plain(0, 0);
    for (std::size_t i = 0; i < needed; ++i) Add(sum, parts[i]);
    const Role& role = problem_->roles[unit.role];
    const SpreadRule& spread = role.spread_replicas;
    if (unit.kind == UnitKind::kCopies && role.topology == topology_ && unit.members == 0) {
      for (Tier tier = spread.tier; tier != 0 && tier < tiers_; ++tier)
        Cap(sum.tiers[tier], spread.max, parts[0].tiers[tier].limit);
    }
    return sum;
  }

  // Whichever are chosen have at least the places of the smallest, and nothing more is sure.
  [[nodiscard]] Part OfAlternatives(std::vector<Part>& parts, std::size_t needed) const {
    StableSort(parts, [](const Part& a, const Part& b) { return a.places < b.places; });
    std::int64_t places = 0;
    for (std::size_t i = 0; i < needed; ++i) places += parts[i].places;
    Part part = Plain(places, 1);
    for (const Part& each : parts) part.heaviest = std::max(part.heaviest, each.heaviest);
    return part;
  }

  static void Add(Part& sum, const Part& part) {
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

  static void Cap(Chain::TierRule& rule, std::int64_t count, std::int64_t each) {
    rule.limit = std::min(rule.limit, std::min(count, kMaxFit) * each);
  }

  void AddRules(UnitId copy, const Role& role, Part& part) const {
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
