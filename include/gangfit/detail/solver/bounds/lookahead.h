// The bound on pods: whether a trial can still be completed, and with how many more at the most.
//
// It is one pass over the gang, bottom up. Each unit's outlook must fit its domain by every gauge.
// A copy that has yet to choose a required domain is tried in each; twins are assessed once. It
// relaxes the problem only in that pods of different units may count on the same place.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/fabric_room.h"
#include "gangfit/detail/solver/bounds/pod_count_bounds.h"
#include "gangfit/detail/solver/partial/leaf_room.h"
#include "gangfit/detail/solver/partial/search_state.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// What the pass learnt of one unit and its twins, for the bound on cost.
struct Prospect {
  UnitId unit;
  std::size_t parent = 0;  // an earlier prospect
  Domain scope;            // its region, in its own topology
  PodCountBounds each{0};
  std::int64_t copies = 0;         // that can be on
  std::int64_t most = 0;           // pods of them all
  std::int64_t children_most = 0;  // the sum of `most` over the children of one
  std::int64_t leeway = 0;         // open children that could be met and need not be
};

class Lookahead {
 public:
  Lookahead(const SearchState& trial, WorkBudget& budget)
      : trial_(&trial), problem_(&trial.problem()), budget_(&budget) {}

  // The outlook of a unit that is on or open. It means nothing once the meter is out.
  PodCountBounds Assess(UnitId unit, std::vector<Prospect>* prospects = nullptr) {
    prospects_ = prospects;
    if (prospects != nullptr) prospects->clear();
    Region region = trial_->RegionOf(problem_->units[unit].parent);
    return Estimate(unit, region, 1, 0).each;
  }

  // The same before it chooses a domain: a relaxation that serves to sift the candidates.
  PodCountBounds AssessUnconfined(UnitId unit, Region region) {
    prospects_ = nullptr;
    return Within(unit, region, false, 0);
  }

 private:
  struct Twins {
    PodCountBounds each;
    std::int64_t copies = 0;
    std::int64_t most = 0;
  };

  // The children of one unit that are not met yet, but could be.
  struct Reserves {
    explicit Reserves(std::size_t shapes) : all(shapes), fewest(shapes, kMaxFit) {}
    std::int64_t copies = 0;
    absl::InlinedVector<std::int64_t, 4> all;     // the pods that they all need, by shape
    absl::InlinedVector<std::int64_t, 4> fewest;  // and that any one of them does
  };

  Twins Estimate(UnitId unit, Region& region, std::int64_t copies, std::size_t parent) {
    const Role& role = problem_->RoleOf(unit);
    const Domain outer = region[role.topology];
    const bool narrowed = trial_->Narrow(region, unit);
    const std::size_t record = prospects_ != nullptr ? prospects_->size() : 0;
    if (prospects_ != nullptr) prospects_->push_back({unit, parent, region[role.topology]});

    Twins twins{Within(unit, region, narrowed || unit == kRootUnit, record), copies};
    if (twins.each.feasible) LimitCopies(unit, region, twins);
    region[role.topology] = outer;

    if (prospects_ != nullptr && twins.each.feasible) {
      Prospect& prospect = (*prospects_)[record];
      prospect.each = twins.each;
      prospect.copies = twins.copies;
      prospect.most = twins.most;
    } else if (prospects_ != nullptr) {
      prospects_->resize(record);
    }
    return twins;
  }

  PodCountBounds Within(UnitId unit, Region& region, bool check_capacity, std::size_t record) {
    budget_->Charge(kUnitWork + problem_->shapes.size());
    const UnitKind kind = problem_->units[unit].kind;
    PodCountBounds outlook =
        kind == UnitKind::kLeaf ? OfLeaf(unit, region) : OfChildren(unit, region, record);
    if (!outlook.feasible || outlook.most == 0) return outlook;
    if (kind == UnitKind::kInner) LimitBySpread(unit, region, outlook);
    if (check_capacity && kind != UnitKind::kLeaf) LimitByCapacity(region, outlook);
    outlook.feasible = outlook.feasible && outlook.most >= outlook.Least();
    return outlook;
  }

  PodCountBounds OfLeaf(UnitId leaf, const Region& region) {
    const Unit& unit = problem_->units[leaf];
    const UnitState& state = (*trial_)[leaf];
    const std::int64_t have = unit.members + state.placed;
    PodCountBounds::Range range{state.quota, state.quota};
    if (state.quota == UnitState::kNoQuota) {
      range = {std::max<std::int64_t>(unit.minimum - have, state.placed == 0 ? 1 : 0),
               unit.size - have};
    }
    if (range.high > 0) range.high = LeafRoom(*trial_, leaf, region).Total(range.high, *budget_);
    PodCountBounds outlook(problem_->shapes.size());
    outlook.pods[problem_->RoleOf(leaf).shape] = range;
    outlook.most = range.high;
    outlook.feasible = range.low <= range.high;
    if (outlook.feasible && state.strict > 0) {
      outlook.feasible =
          LeafRoom(*trial_, leaf, region, true).Total(state.strict, *budget_) == state.strict;
    }
    return outlook;
  }

  PodCountBounds OfChildren(UnitId id, Region& region, std::size_t record) {
    const Unit& unit = problem_->units[id];
    PodCountBounds outlook(problem_->shapes.size());
    Reserves reserves(problem_->shapes.size());
    UnitId first_twin;
    std::int64_t twins = 0;
    budget_->Charge(unit.children() / 2);
    for (std::size_t i = 0; i < unit.children() && outlook.feasible; ++i) {
      const UnitId child = unit.Child(i);
      const Switch status = (*trial_)[child].status;
      if (status == Switch::kOpen && trial_->Untouched(child)) {
        if (twins++ == 0) first_twin = child;
      } else if (status != Switch::kOff) {
        AddChild(child, Estimate(child, region, 1, record), outlook, reserves);
      }
    }
    if (twins > 0 && outlook.feasible && !(*trial_)[id].closed) {
      AddChild(first_twin, Estimate(first_twin, region, twins, record), outlook, reserves);
    }

    const std::int64_t missing = std::max(0, (*trial_)[id].missing);
    if (missing > reserves.copies) outlook.feasible = false;
    for (std::size_t shape = 0; missing > 0 && shape < outlook.pods.size(); ++shape) {
      outlook.pods[shape].low +=
          missing == reserves.copies ? reserves.all[shape] : missing * reserves.fewest[shape];
    }
    if (prospects_ != nullptr) {
      (*prospects_)[record].children_most = outlook.most;
      (*prospects_)[record].leeway = reserves.copies - missing;
    }
    return outlook;
  }

  void AddChild(UnitId child, const Twins& twins, PodCountBounds& outlook,
                Reserves& reserves) const {
    const bool on = (*trial_)[child].status == Switch::kOn;
    if (!twins.each.feasible) {
      if (on) outlook.feasible = false;
      return;
    }
    const bool reserve = !on && !problem_->units[child].met;
    if (reserve) reserves.copies += twins.copies;
    outlook.most += twins.most;
    for (std::size_t shape = 0; shape < outlook.pods.size(); ++shape) {
      const PodCountBounds::Range& each = twins.each.pods[shape];
      outlook.pods[shape].high += each.high * twins.copies;
      if (on) outlook.pods[shape].low += each.low;
      if (!reserve) continue;
      reserves.all[shape] += each.low * twins.copies;
      reserves.fewest[shape] = std::min(reserves.fewest[shape], each.low);
    }
  }

  void LimitByCapacity(const Region& region, PodCountBounds& outlook) const {
    budget_->Charge(2 * trial_->measures().size());
    for (const CapacityMeasure& measure : trial_->measures()) {
      std::int64_t capacity = INT64_MAX;
      for (const TopologyId topology : problem_->topologies) {
        capacity = std::min(capacity, measure.counts->Under(topology).In(region[topology]));
      }
      outlook.Limit(measure, capacity);
    }
  }

  // An upper bound: each shape is taken alone.
  [[nodiscard]] std::int64_t PodsThatFit(const Role& role, const PodCountBounds& outlook,
                                         Domain domain) const {
    std::int64_t fitting = 0;
    for (std::size_t shape = 0; shape < outlook.pods.size(); ++shape) {
      const DomainCounts& counts = trial_->measures().OfShape(shape).Under(role.topology);
      fitting += std::min(outlook.pods[shape].high, counts.In(domain));
    }
    return fitting;
  }

  // The sum over the domains of a spread's tier of `room(domain, pods that fit)`, up to `wanted`.
  template <class RoomIn>
  std::int64_t SumOverSpread(const Role& role, Tier tier, const Region& region,
                             const PodCountBounds& outlook, std::int64_t wanted,
                             const RoomIn& room) const {
    std::int64_t total = 0;
    std::int64_t fitting = 0;
    const auto has_room = [&](Domain domain) {
      budget_->Charge(outlook.pods.size());
      fitting = PodsThatFit(role, outlook, domain);
      return fitting > 0;
    };
    problem_->TreeOf(role).ForEach(region[role.topology], tier, has_room, [&](Domain domain) {
      total += std::clamp<std::int64_t>(room(domain, fitting), 0, wanted);
      return total < wanted;
    });
    return std::min(total, wanted);
  }

  // Reach has applied the rule to each leaf alone; this is for all of them together.
  void LimitBySpread(UnitId copy, const Region& region, PodCountBounds& outlook) const {
    const Role& role = problem_->RoleOf(copy);
    const SpreadRule& rule = role.spread_pods;
    if (rule.tier == 0) return;
    outlook.most = SumOverSpread(
        role, rule.tier, region, outlook, outlook.most, [&](Domain domain, std::int64_t fitting) {
          return std::min(fitting, rule.max - trial_->Presence(copy, domain));
        });
  }

  // Works out how many of the twins can be on, and their pods.
  void LimitCopies(UnitId unit, Region& region, Twins& twins) {
    const Role& role = problem_->RoleOf(unit);
    const UnitId parent = problem_->units[unit].parent;
    const bool undecided = problem_->units[unit].kind != UnitKind::kCopies &&
                           role.required > problem_->TreeOf(role).TierOf(region[role.topology]);
    if (twins.copies > 1) {
      twins.copies = LowNeeds(role, twins.each).TimesIn(region[role.topology], twins.copies);
      if (const SpreadRule& rule = role.spread_replicas; rule.tier != 0 && twins.each.Least() > 0) {
        twins.copies = SumOverSpread(role, rule.tier, region, twins.each, twins.copies,
                                     [&](Domain domain, std::int64_t /*fitting*/) {
                                       return rule.max - trial_->Presence(parent, domain);
                                     });
      }
    }
    if (role.fabric == DeviceRule::kRequired && problem_->HasFabric(unit) &&
        !(*trial_)[unit].has_chosen_fabric) {
      FabricRoom(*trial_, unit, twins.each).Limit(twins.copies, twins.each.most, *budget_);
    }
    twins.most = twins.copies * twins.each.most;
    if (undecided && role.pods > 1 && twins.copies > 0) TryEachDomain(unit, region, twins);
    if (twins.copies == 0) twins.each.feasible = false;
  }

  [[nodiscard]] WeighedDemand LowNeeds(const Role& role, const PodCountBounds& outlook) const {
    budget_->Charge(trial_->measures().size());
    return {trial_->measures(), role.topology,
            [&](const CapacityMeasure& measure) { return outlook.LowWeight(measure); }};
  }

  void TryEachDomain(UnitId unit, Region& region, Twins& twins) {
    const Role& role = problem_->RoleOf(unit);
    const DomainTree& tree = problem_->TreeOf(role);
    const UnitId parent = problem_->units[unit].parent;
    const WeighedDemand needs = LowNeeds(role, twins.each);
    const bool has_twins = trial_->Untouched(unit);
    const bool on_one_node = role.required == tree.node_tier();
    const Domain scope = region[role.topology];
    std::vector<Prospect>* const prospects = std::exchange(prospects_, nullptr);

    Twins found{PodCountBounds(0)};
    const auto may_hold = [&](Domain domain) {
      budget_->Charge(1);
      if (found.copies >= twins.copies && twins.copies == 1 &&
          PodsThatFit(role, twins.each, domain) <= found.each.most) {
        return false;
      }
      return needs.FitIn(domain) && (!on_one_node || needs.FitOnNodeIn(domain)) &&
             (!has_twins || trial_->Barred(parent, domain) == 0);
    };
    tree.ForEach(scope, role.required, may_hold, [&](Domain domain) {
      region[role.topology] = domain;
      const PodCountBounds one = Within(unit, region, true, 0);
      if (one.feasible) {
        const std::int64_t copies = CopiesIn(unit, domain, one, needs, twins.copies);
        found.copies += copies;
        found.most += MostPods(region, one, copies);
        found.each.most = std::max(found.each.most, one.most);
      }
      const bool enough = found.copies >= twins.copies && found.most >= twins.most &&
                          found.each.most >= twins.each.most;
      return !enough && !budget_->IsExhausted();
    });
    region[role.topology] = scope;
    prospects_ = prospects;
    twins.copies = std::min(twins.copies, found.copies);
    twins.each.most = std::min(twins.each.most, found.each.most);
    twins.most = std::min(found.most, twins.copies * twins.each.most);
  }

  [[nodiscard]] std::int64_t CopiesIn(UnitId unit, Domain domain, const PodCountBounds& one,
                                      const WeighedDemand& needs, std::int64_t most) const {
    if (most == 1) return 1;
    const Role& role = problem_->RoleOf(unit);
    const SpreadRule& rule = role.spread_replicas;
    if (rule.tier != 0 && rule.tier <= role.required && one.Least() > 0) {
      const Domain around = problem_->TreeOf(role).Ancestor(domain, rule.tier);
      most = std::min(most, rule.max - trial_->Presence(problem_->units[unit].parent, around));
    }
    return needs.TimesIn(domain, most);
  }

  // Of up to `copies` copies in one domain.
  [[nodiscard]] std::int64_t MostPods(const Region& region, const PodCountBounds& one,
                                      std::int64_t copies) const {
    if (copies <= 1 || one.most == one.Least()) return copies * one.most;
    PodCountBounds several = one;
    several.most *= copies;
    for (PodCountBounds::Range& range : several.pods) range.high *= copies;
    LimitByCapacity(region, several);
    return several.most;
  }

  static constexpr std::size_t kUnitWork = 6;

  const SearchState* trial_;
  const Problem* problem_;
  WorkBudget* budget_;
  std::vector<Prospect>* prospects_ = nullptr;
};

}  // namespace gangfit::detail
