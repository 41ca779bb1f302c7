// The bound on pods: whether a partial solution can be completed, and with how many more pods at
// the most.
//
// It is one pass over the units, from the leaves up, that gives each a PodCountBounds. A leaf's
// come from its quota or minimum and its LeafRoom. A parent needs the low ends of its included
// children and of as many others as its minimum asks for, and can get the high ends of all.
// Capacities, spreads and fabrics then cut those sums down. A copy that has yet to choose its
// required domain is tried in each one. The main relaxation is that pods of different units may
// count on the same room, as long as their sum fits the domain around them by every measure.
//
// Twins are assessed once and multiplied. So a pass takes O(shapes) time for each unit that has no
// twin before it, times the domains tried for the copies around it. Spreads, chosen fabrics and
// rules in a second topology add a walk over the domains of the region.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/fabric_room.h"
#include "gangfit/detail/solver/bounds/pod_count_bounds.h"
#include "gangfit/detail/solver/bounds/weighted_demand.h"
#include "gangfit/detail/solver/partial/leaf_room.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// What a pass learnt about one unit and its twins. CostBound takes these as its input.
struct UnitEstimate {
  UnitId unit;
  std::size_t parent = 0;           // the position of the parent's estimate, which comes earlier
  Domain scope;                     // the unit's region, in its own topology
  PodCountBounds each{0};           // the pods of one twin
  std::int64_t copies = 0;          // how many of the twins can be included
  std::int64_t most = 0;            // the most pods of all the twins together
  std::int64_t children_most = 0;   // the sum of `most` over the children of one twin
  std::int64_t spare_children = 0;  // how many undecided children could be met and need not be
};

// Computes the bound above. It borrows the partial solution, and reads it anew on each call.
class Lookahead {
 public:
  Lookahead(const PartialSolution& partial, WorkBudget& budget)
      : partial_(&partial), problem_(&partial.problem()), budget_(&budget) {}

  // Returns the bounds of a unit that is included or undecided. If `estimates` is set, fills it
  // with one entry for each feasible unit at or under it, parents first. The results mean nothing
  // once the budget has run out.
  PodCountBounds Assess(UnitId unit, std::vector<UnitEstimate>* estimates = nullptr) {
    estimates_ = estimates;
    if (estimates != nullptr) estimates->clear();
    Region region = partial_->RegionOf(problem_->units[unit].parent);
    return BoundTwins(unit, region, 1, 0).each;
  }

  // Returns the bounds of a unit within `region`, as if it had no domain of its own to choose. That
  // is weaker than Assess, and serves to sift the candidates for a choice.
  PodCountBounds AssessUnconfined(UnitId unit, Region region) {
    estimates_ = nullptr;
    return BoundUnit(unit, region, false, 0);
  }

 private:
  // The bounds of one twin, how many twins can be included, and the most pods of all of them.
  struct TwinBounds {
    PodCountBounds each;
    std::int64_t copies = 0;
    std::int64_t most = 0;
  };

  // The undecided children of one unit that are not met yet, but could be.
  struct UnmetChildren {
    explicit UnmetChildren(std::size_t shapes) : all(shapes), fewest(shapes, kMaxFit) {}
    std::int64_t copies = 0;
    absl::InlinedVector<std::int64_t, 4> all;     // by shape, the pods that they need together
    absl::InlinedVector<std::int64_t, 4> fewest;  // by shape, the least that any one needs
  };

  // Bounds `copies` twins, of which `unit` is one, and records their estimate under `parent`. It
  // leaves `region` as it was.
  TwinBounds BoundTwins(UnitId unit, Region& region, std::int64_t copies, std::size_t parent) {
    const Role& role = problem_->RoleOf(unit);
    const Domain outer = region[role.topology];
    const bool narrowed = partial_->NarrowRegion(region, unit);
    const std::size_t record = estimates_ != nullptr ? estimates_->size() : 0;
    if (estimates_ != nullptr) estimates_->push_back({unit, parent, region[role.topology]});

    TwinBounds twins{BoundUnit(unit, region, narrowed || unit == kRootUnit, record), copies};
    if (twins.each.feasible) LimitCopies(unit, region, twins);
    region[role.topology] = outer;

    if (estimates_ != nullptr && twins.each.feasible) {
      UnitEstimate& estimate = (*estimates_)[record];
      estimate.each = twins.each;
      estimate.copies = twins.copies;
      estimate.most = twins.most;
    } else if (estimates_ != nullptr) {
      estimates_->resize(record);
    }
    return twins;
  }

  // Bounds one unit within `region`. `record` is the position of its estimate.
  PodCountBounds BoundUnit(UnitId unit, Region& region, bool check_capacity, std::size_t record) {
    budget_->Charge(kUnitWork + problem_->shapes.size());
    const UnitKind kind = problem_->units[unit].kind;
    PodCountBounds bounds =
        kind == UnitKind::kLeaf ? BoundLeaf(unit, region) : BoundChildren(unit, region, record);
    if (!bounds.feasible || bounds.most == 0) return bounds;
    if (kind == UnitKind::kInner) LimitBySpread(unit, region, bounds);
    if (check_capacity && kind != UnitKind::kLeaf) LimitByCapacity(region, bounds);
    bounds.feasible = bounds.feasible && bounds.most >= bounds.LowTotal();
    return bounds;
  }

  PodCountBounds BoundLeaf(UnitId leaf, const Region& region) {
    const Unit& unit = problem_->units[leaf];
    const UnitState& state = (*partial_)[leaf];
    const std::int64_t have = unit.members + state.placed;
    PodCountBounds::Range range{state.quota, state.quota};
    if (state.quota == UnitState::kNoQuota) {
      range = {std::max<std::int64_t>(unit.minimum - have, state.placed == 0 ? 1 : 0),
               unit.size - have};
    }
    if (range.high > 0) range.high = LeafRoom(*partial_, leaf, region).Total(range.high, *budget_);
    PodCountBounds bounds(problem_->shapes.size());
    bounds.pods[problem_->RoleOf(leaf).shape] = range;
    bounds.most = range.high;
    bounds.feasible = range.low <= range.high;
    if (bounds.feasible && state.strict_quota > 0) {
      bounds.feasible =
          LeafRoom(*partial_, leaf, region, true).Total(state.strict_quota, *budget_) ==
          state.strict_quota;
    }
    return bounds;
  }

  PodCountBounds BoundChildren(UnitId id, Region& region, std::size_t record) {
    const Unit& unit = problem_->units[id];
    PodCountBounds bounds(problem_->shapes.size());
    UnmetChildren unmet(problem_->shapes.size());
    UnitId first_twin;
    std::int64_t twins = 0;
    budget_->Charge(unit.children() / 2);
    for (std::size_t i = 0; i < unit.children() && bounds.feasible; ++i) {
      const UnitId child = unit.Child(i);
      const UnitStatus status = (*partial_)[child].status;
      if (status == UnitStatus::kUndecided && partial_->IsUntouched(child)) {
        if (twins++ == 0) first_twin = child;
      } else if (status != UnitStatus::kExcluded) {
        AddChild(child, BoundTwins(child, region, 1, record), bounds, unmet);
      }
    }
    if (twins > 0 && bounds.feasible && !(*partial_)[id].twins_excluded) {
      AddChild(first_twin, BoundTwins(first_twin, region, twins, record), bounds, unmet);
    }

    const std::int64_t missing = std::max(0, (*partial_)[id].missing_children);
    if (missing > unmet.copies) bounds.feasible = false;
    for (std::size_t shape = 0; missing > 0 && shape < bounds.pods.size(); ++shape) {
      bounds.pods[shape].low +=
          missing == unmet.copies ? unmet.all[shape] : missing * unmet.fewest[shape];
    }
    if (estimates_ != nullptr) {
      (*estimates_)[record].children_most = bounds.most;
      (*estimates_)[record].spare_children = unmet.copies - missing;
    }
    return bounds;
  }

  // Adds the bounds of a child and its twins to those of the parent.
  void AddChild(UnitId child, const TwinBounds& twins, PodCountBounds& bounds,
                UnmetChildren& unmet) const {
    const bool included = (*partial_)[child].status == UnitStatus::kIncluded;
    if (!twins.each.feasible) {
      if (included) bounds.feasible = false;
      return;
    }
    const bool is_unmet = !included && !problem_->units[child].met;
    if (is_unmet) unmet.copies += twins.copies;
    bounds.most += twins.most;
    for (std::size_t shape = 0; shape < bounds.pods.size(); ++shape) {
      const PodCountBounds::Range& each = twins.each.pods[shape];
      bounds.pods[shape].high += each.high * twins.copies;
      if (included) bounds.pods[shape].low += each.low;
      if (!is_unmet) continue;
      unmet.all[shape] += each.low * twins.copies;
      unmet.fewest[shape] = std::min(unmet.fewest[shape], each.low);
    }
  }

  // Tightens the bounds to the room of the region, by every measure.
  void LimitByCapacity(const Region& region, PodCountBounds& bounds) const {
    budget_->Charge(2 * partial_->measures().size());
    for (const CapacityMeasure& measure : partial_->measures()) {
      std::int64_t capacity = INT64_MAX;
      for (const TopologyId topology : problem_->topologies) {
        capacity = std::min(capacity, measure.counts->Under(topology).In(region[topology]));
      }
      bounds.Limit(measure, capacity);
    }
  }

  // Returns an upper bound on the pods that fit in the domain, with each shape taken alone.
  [[nodiscard]] std::int64_t PodsThatFit(const Role& role, const PodCountBounds& bounds,
                                         Domain domain) const {
    std::int64_t fitting = 0;
    for (std::size_t shape = 0; shape < bounds.pods.size(); ++shape) {
      const DomainCounts& counts = partial_->measures().OfShape(shape).Under(role.topology);
      fitting += std::min(bounds.pods[shape].high, counts.In(domain));
    }
    return fitting;
  }

  // Returns the sum of `room(domain, pods that fit)` over the region's domains of `tier`, up to
  // `wanted`.
  template <class RoomIn>
  std::int64_t SumOverSpread(const Role& role, Tier tier, const Region& region,
                             const PodCountBounds& bounds, std::int64_t wanted,
                             const RoomIn& room) const {
    std::int64_t total = 0;
    std::int64_t fitting = 0;
    const auto has_room = [&](Domain domain) {
      budget_->Charge(bounds.pods.size());
      fitting = PodsThatFit(role, bounds, domain);
      return fitting > 0;
    };
    problem_->TreeOf(role).ForEach(region[role.topology], tier, has_room, [&](Domain domain) {
      total += std::clamp<std::int64_t>(room(domain, fitting), 0, wanted);
      return total < wanted;
    });
    return std::min(total, wanted);
  }

  // Applies a copy's pod spread to all its leaves together. LeafRoom applies it only to each alone.
  void LimitBySpread(UnitId copy, const Region& region, PodCountBounds& bounds) const {
    const Role& role = problem_->RoleOf(copy);
    const SpreadRule& rule = role.spread_pods;
    if (rule.tier == 0) return;
    bounds.most = SumOverSpread(
        role, rule.tier, region, bounds, bounds.most, [&](Domain domain, std::int64_t fitting) {
          return std::min(fitting, rule.max - partial_->CountIn(copy, domain));
        });
  }

  // Lowers how many of the twins can be included, and their pods, by capacity, the replica spread,
  // a required fabric and a required level.
  void LimitCopies(UnitId unit, Region& region, TwinBounds& twins) {
    const Role& role = problem_->RoleOf(unit);
    const UnitId parent = problem_->units[unit].parent;
    const bool lacks_domain = problem_->units[unit].kind != UnitKind::kCopies &&
                              role.required > problem_->TreeOf(role).TierOf(region[role.topology]);
    if (twins.copies > 1) {
      twins.copies = LeastDemand(role, twins.each).CopiesIn(region[role.topology], twins.copies);
      if (const SpreadRule& rule = role.spread_replicas;
          rule.tier != 0 && twins.each.LowTotal() > 0) {
        twins.copies = SumOverSpread(role, rule.tier, region, twins.each, twins.copies,
                                     [&](Domain domain, std::int64_t /*fitting*/) {
                                       return rule.max - partial_->CountIn(parent, domain);
                                     });
      }
    }
    if (role.fabric == DeviceRule::kRequired && problem_->HasFabric(unit) &&
        !(*partial_)[unit].has_chosen_fabric) {
      FabricRoom(*partial_, unit, twins.each).Limit(twins.copies, twins.each.most, *budget_);
    }
    twins.most = twins.copies * twins.each.most;
    if (lacks_domain && role.pods > 1 && twins.copies > 0) TryEachDomain(unit, region, twins);
    if (twins.copies == 0) twins.each.feasible = false;
  }

  // Returns the demand of the fewest pods that the bounds allow.
  [[nodiscard]] WeightedDemand LeastDemand(const Role& role, const PodCountBounds& bounds) const {
    budget_->Charge(partial_->measures().size());
    return {partial_->measures(), role.topology,
            [&](const CapacityMeasure& measure) { return bounds.LowWeight(measure); }};
  }

  // Bounds the copy in each domain of its required tier, and sums what the domains can take. It
  // stops once they can take all that `twins` claims.
  void TryEachDomain(UnitId unit, Region& region, TwinBounds& twins) {
    const Role& role = problem_->RoleOf(unit);
    const DomainTree& tree = problem_->TreeOf(role);
    const UnitId parent = problem_->units[unit].parent;
    const WeightedDemand demand = LeastDemand(role, twins.each);
    const bool has_twins = partial_->IsUntouched(unit);
    const bool on_one_node = role.required == tree.node_tier();
    const Domain scope = region[role.topology];
    std::vector<UnitEstimate>* const estimates = std::exchange(estimates_, nullptr);

    TwinBounds found{PodCountBounds(0)};
    const auto may_fit = [&](Domain domain) {
      budget_->Charge(1);
      if (found.copies >= twins.copies && twins.copies == 1 &&
          PodsThatFit(role, twins.each, domain) <= found.each.most) {
        return false;
      }
      return demand.FitsIn(domain) && (!on_one_node || demand.FitsOnNodeIn(domain)) &&
             (!has_twins || !partial_->IsForbidden(parent, domain));
    };
    tree.ForEach(scope, role.required, may_fit, [&](Domain domain) {
      region[role.topology] = domain;
      const PodCountBounds one = BoundUnit(unit, region, true, 0);
      if (one.feasible) {
        const std::int64_t copies = CopiesIn(unit, domain, one, demand, twins.copies);
        found.copies += copies;
        found.most += MostPods(region, one, copies);
        found.each.most = std::max(found.each.most, one.most);
      }
      const bool enough = found.copies >= twins.copies && found.most >= twins.most &&
                          found.each.most >= twins.each.most;
      return !enough && !budget_->IsExhausted();
    });
    region[role.topology] = scope;
    estimates_ = estimates;
    twins.copies = std::min(twins.copies, found.copies);
    twins.each.most = std::min(twins.each.most, found.each.most);
    twins.most = std::min(found.most, twins.copies * twins.each.most);
  }

  // Returns how many twins, up to `most`, may share one domain of their required tier.
  [[nodiscard]] std::int64_t CopiesIn(UnitId unit, Domain domain, const PodCountBounds& one,
                                      const WeightedDemand& demand, std::int64_t most) const {
    if (most == 1) return 1;
    const Role& role = problem_->RoleOf(unit);
    const SpreadRule& rule = role.spread_replicas;
    if (rule.tier != 0 && rule.tier <= role.required && one.LowTotal() > 0) {
      const Domain around = problem_->TreeOf(role).Ancestor(domain, rule.tier);
      most = std::min(most, rule.max - partial_->CountIn(problem_->units[unit].parent, around));
    }
    return demand.CopiesIn(domain, most);
  }

  // Returns the most pods of up to `copies` twins that share the region.
  [[nodiscard]] std::int64_t MostPods(const Region& region, const PodCountBounds& one,
                                      std::int64_t copies) const {
    if (copies <= 1 || one.most == one.LowTotal()) return copies * one.most;
    PodCountBounds several = one;
    several.most *= copies;
    for (PodCountBounds::Range& range : several.pods) range.high *= copies;
    LimitByCapacity(region, several);
    return several.most;
  }

  static constexpr std::size_t kUnitWork = 6;  // charged for each unit that is bounded

  const PartialSolution* partial_;
  const Problem* problem_;
  WorkBudget* budget_;
  std::vector<UnitEstimate>* estimates_ = nullptr;
};

}  // namespace gangfit::detail
