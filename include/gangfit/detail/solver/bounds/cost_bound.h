// The bound on locality cost: the cost so far, plus the fewest further domains that could hold the
// pods still due from each copy with a preference.
//
// Pods are due because of minimums, and because the plan must reach a number of pods: whatever a
// unit's siblings cannot supply of that, it must.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/lookahead.h"
#include "gangfit/detail/solver/partial/search_state.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/tables/cover.h"

namespace gangfit::detail {

class CostBound {
 public:
  CostBound(const SearchState& trial, WorkBudget& budget)
      : trial_(&trial), problem_(&trial.problem()), budget_(&budget) {}

  // False if every completion with `more_pods` further pods costs `ceiling` or more. `prospects`
  // are the root's.
  bool MayCostLess(absl::Span<const Prospect> prospects, std::int64_t more_pods,
                   const Cost& ceiling) {
    if (problem_->first_level > 0) {
      const std::pair least(LeastUnmetPods(prospects[0]), trial_->cost()[kUnmetCopies]);
      const std::pair most(ceiling[kUnmetPods], ceiling[kUnmetCopies]);
      if (least != most) return least < most;
    }
    ShareOut(prospects, more_pods);
    for (std::size_t level = 0; level < problem_->levels; ++level) {
      const std::size_t entry = problem_->first_level + level;
      std::int64_t least = trial_->cost()[entry];
      for (std::size_t i = 0; i < prospects.size() && least <= ceiling[entry]; ++i) {
        const UnitId unit = prospects[i].unit;
        if (dues_[i].copies > 0 && level < problem_->RoleOf(unit).preferred_levels &&
            problem_->units[unit].kind != UnitKind::kCopies) {
          least += dues_[i].copies * Added(prospects[i], dues_[i], level);
        }
      }
      if (least != ceiling[entry]) return least < ceiling[entry];
    }
    return false;
  }

 private:
  struct Due {
    std::int64_t copies = 0;   // in the whole gang, that must be on
    std::int64_t pods = 0;     // from each of them
    std::int64_t domains = 0;  // further ones that each needs, at the last level looked at
  };

  // No more pods can get their local domain than the gang has room for, or those domains have.
  [[nodiscard]] std::int64_t LeastUnmetPods(const Prospect& root) const {
    std::int64_t further = 0;
    absl::InlinedVector<std::size_t, 4> seen;
    for (const Role& role : problem_->roles) {
      if (!role.strict_shape ||
          std::find(seen.begin(), seen.end(), *role.strict_shape) != seen.end())
        continue;
      seen.push_back(*role.strict_shape);
      const TopologyId topology = problem_->roles[kRootRole].topology;
      further +=
          std::min(root.each.pods[role.shape].high,
                   trial_->measures().OfShape(*role.strict_shape).Under(topology).In(root.scope));
    }
    further = std::min(further, root.each.most);
    return std::max(trial_->cost()[kUnmetPods],
                    problem_->preferring_pods - trial_->strict_pods() - further);
  }

  void ShareOut(absl::Span<const Prospect> prospects, std::int64_t more_pods) {
    budget_->Charge(2 * prospects.size());
    dues_.assign(prospects.size(), {});
    dues_[0] = {1, std::max(more_pods, prospects[0].each.Least())};
    for (std::size_t i = 1; i < prospects.size(); ++i) {
      const Prospect& own = prospects[i];
      const Prospect& parent = prospects[own.parent];
      const std::int64_t pods = dues_[own.parent].pods - (parent.children_most - own.most);
      std::int64_t on = own.each.most > 0 ? DivideUp(pods, own.each.most) : 0;
      if ((*trial_)[own.unit].status == Switch::kOn) {
        on = 1;
      } else if (!problem_->units[own.unit].met) {
        on = std::max(on, own.copies - parent.leeway);
      }
      dues_[i] = {dues_[own.parent].copies * on,
                  std::max(own.each.Least(), pods - (own.copies - 1) * own.each.most)};
    }
  }

  // The least that one copy adds to the cost at this level. Levels must come broadest first.
  std::int64_t Added(const Prospect& prospect, Due& due, std::size_t level) {
    const UnitId unit = prospect.unit;
    const Role& role = problem_->RoleOf(unit);
    const DomainTree& tree = problem_->TreeOf(role);
    const Tier tier = tree.TierOfLevel(level);
    if (tier <= role.required || tier <= tree.TierOf(prospect.scope)) return 0;

    used_.clear();
    for (const Domain domain : trial_->Used(unit)) {
      if (tree.TierOf(domain) == tier) used_.push_back(domain);
    }
    budget_->Charge(1 + trial_->Used(unit).size());
    const Tier split = (*trial_)[unit].split;
    if (split != 0 && tier >= split) due.domains = std::max(due.domains, 2 - std::ssize(used_));
    if (due.pods > 0) {
      due.domains = std::max(
          {due.domains, ByCapacity(prospect, due.pods, tier), BySpread(prospect, due.pods, tier)});
    }
    return used_.empty() ? std::max<std::int64_t>(0, due.domains - 1) : due.domains;
  }

  std::int64_t ByCapacity(const Prospect& prospect, std::int64_t pods, Tier tier) {
    const auto is_used = [&](Domain domain) { return trial_->Presence(prospect.unit, domain) > 0; };
    std::int64_t domains = 0;
    for (const CapacityMeasure& measure : trial_->measures()) {
      DomainCounts& counts = measure.counts->Under(problem_->RoleOf(prospect.unit).topology);
      std::int64_t rest = prospect.each.LightestWeight(measure, pods);
      for (const Domain domain : used_) rest -= counts.In(domain);
      budget_->Charge(2 + used_.size() / 2);
      if (rest <= domains) continue;
      domains = std::max(
          domains, used_.empty()
                       ? FewestDomains(counts, prospect.scope, tier, rest, *budget_)
                       : FewestDomains(counts, prospect.scope, tier, rest, is_used, *budget_));
    }
    return domains;
  }

  [[nodiscard]] std::int64_t BySpread(const Prospect& prospect, std::int64_t pods,
                                      Tier tier) const {
    const SpreadRule& rule = problem_->RoleOf(prospect.unit).spread_pods;
    if (rule.tier != tier || rule.max >= kMaxFit) return 0;
    for (const Domain domain : used_) {
      pods -= std::max<std::int64_t>(0, rule.max - trial_->Presence(prospect.unit, domain));
    }
    return DivideUp(pods, rule.max);
  }

  const SearchState* trial_;
  const Problem* problem_;
  WorkBudget* budget_;
  std::vector<Due> dues_;
  std::vector<Domain> used_;
};

}  // namespace gangfit::detail
