// The bound on cost: the cost so far, plus the fewest further domains that each copy with a
// preferred level needs for the pods that it must still get.
//
// A copy must get pods because of its minimums, and because the solution must reach a given number
// of pods: what its siblings cannot supply of that number, it must. One pass from the root down
// derives these requirements from the lookahead's estimates.
//
// Then, level by level, a copy's pods first fill the domains that it already uses, and the rest is
// a covering problem in each measure (see cover.h). Its pod spread may call for more domains, and
// so may UnitState::split_tier. Costs are compared lexicographically, so the bound stops at the
// first level that differs from the ceiling. A level takes one cover for each measure and estimate
// at the most.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/lookahead.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/tables/cover.h"

namespace gangfit::detail {

// Computes the bound above. It borrows the partial solution, and reads it anew on each call.
class CostBound {
 public:
  CostBound(const PartialSolution& partial, WorkBudget& budget)
      : partial_(&partial), problem_(&partial.problem()), budget_(&budget) {}

  // Returns false only if every completion with at least `more_pods` further pods costs `ceiling`
  // or more.
  // REQUIRES: `estimates` come from a Lookahead::Assess of the root that found it feasible.
  bool MayCostLess(absl::Span<const UnitEstimate> estimates, std::int64_t more_pods,
                   const Cost& ceiling) {
    GANGFIT_ASSERT(!estimates.empty() && estimates[0].unit == kRootUnit);
    if (problem_->first_level_entry > 0) {
      const std::pair least(LeastUnmetPods(estimates[0]), partial_->cost()[kUnmetCopies]);
      const std::pair most(ceiling[kUnmetPods], ceiling[kUnmetCopies]);
      if (least != most) return least < most;
    }
    DeriveRequirements(estimates, more_pods);
    for (std::size_t level = 0; level < problem_->levels; ++level) {
      const std::size_t entry = problem_->first_level_entry + level;
      std::int64_t least = partial_->cost()[entry];
      for (std::size_t i = 0; i < estimates.size() && least <= ceiling[entry]; ++i) {
        const UnitId unit = estimates[i].unit;
        if (requirements_[i].copies > 0 && level < problem_->RoleOf(unit).preferred_levels &&
            problem_->units[unit].kind != UnitKind::kCopies) {
          least += requirements_[i].copies * AddedCost(estimates[i], requirements_[i], level);
        }
      }
      if (least != ceiling[entry]) return least < ceiling[entry];
    }
    return false;
  }

 private:
  // What every completion needs from the twins of one estimate.
  struct Requirement {
    std::int64_t copies = 0;   // how many of them must be included, in the whole gang
    std::int64_t pods = 0;     // the further pods that each must get
    std::int64_t domains = 0;  // the further domains that each needs, at the latest level
  };

  // Returns a lower bound on the pods that will not get their preferred local domain. No more can
  // get it than the gang can still place, or than there is room for strict pods.
  [[nodiscard]] std::int64_t LeastUnmetPods(const UnitEstimate& root) const {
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
                   partial_->measures().OfShape(*role.strict_shape).Under(topology).In(root.scope));
    }
    further = std::min(further, root.each.most);
    return std::max(partial_->cost()[kUnmetPods],
                    problem_->preferring_pods - partial_->strict_pods() - further);
  }

  // Fills `requirements_`, with one entry for each estimate.
  void DeriveRequirements(absl::Span<const UnitEstimate> estimates, std::int64_t more_pods) {
    budget_->Charge(2 * estimates.size());
    requirements_.assign(estimates.size(), {});
    requirements_[0] = {1, std::max(more_pods, estimates[0].each.LowTotal())};
    for (std::size_t i = 1; i < estimates.size(); ++i) {
      const UnitEstimate& own = estimates[i];
      const UnitEstimate& parent = estimates[own.parent];
      const std::int64_t pods = requirements_[own.parent].pods - (parent.children_most - own.most);
      std::int64_t included = own.each.most > 0 ? DivideUp(pods, own.each.most) : 0;
      if ((*partial_)[own.unit].status == UnitStatus::kIncluded) {
        included = 1;
      } else if (!problem_->units[own.unit].met) {
        included = std::max(included, own.copies - parent.spare_children);
      }
      requirements_[i] = {requirements_[own.parent].copies * included,
                          std::max(own.each.LowTotal(), pods - (own.copies - 1) * own.each.most)};
    }
  }

  // Returns the least that one copy adds to the cost at a level. Levels must come broadest first,
  // since a copy needs at least as many further domains as at the level before.
  std::int64_t AddedCost(const UnitEstimate& estimate, Requirement& requirement,
                         std::size_t level) {
    const UnitId unit = estimate.unit;
    const Role& role = problem_->RoleOf(unit);
    const DomainTree& tree = problem_->TreeOf(role);
    const Tier tier = tree.TierOfLevel(level);
    if (tier <= role.required || tier <= tree.TierOf(estimate.scope)) return 0;

    used_.clear();
    for (const Domain domain : partial_->UsedDomains(unit)) {
      if (tree.TierOf(domain) == tier) used_.push_back(domain);
    }
    budget_->Charge(1 + partial_->UsedDomains(unit).size());
    const Tier split = (*partial_)[unit].split_tier;
    if (split != 0 && tier >= split)
      requirement.domains = std::max(requirement.domains, 2 - std::ssize(used_));
    if (requirement.pods > 0) {
      requirement.domains =
          std::max({requirement.domains, DomainsByCapacity(estimate, requirement.pods, tier),
                    DomainsBySpread(estimate, requirement.pods, tier)});
    }
    return used_.empty() ? std::max<std::int64_t>(0, requirement.domains - 1) : requirement.domains;
  }

  // Returns the fewest domains beyond `used_` that give `pods` pods room by every measure.
  std::int64_t DomainsByCapacity(const UnitEstimate& estimate, std::int64_t pods, Tier tier) {
    const auto is_used = [&](Domain domain) {
      return partial_->CountIn(estimate.unit, domain) > 0;
    };
    std::int64_t domains = 0;
    for (const CapacityMeasure& measure : partial_->measures()) {
      DomainCounts& counts = measure.counts->Under(problem_->RoleOf(estimate.unit).topology);
      std::int64_t rest = estimate.each.LightestWeight(measure, pods);
      for (const Domain domain : used_) rest -= counts.In(domain);
      budget_->Charge(2 + used_.size() / 2);
      if (rest <= domains) continue;
      domains = std::max(
          domains, used_.empty()
                       ? FewestDomains(counts, estimate.scope, tier, rest, *budget_)
                       : FewestDomains(counts, estimate.scope, tier, rest, is_used, *budget_));
    }
    return domains;
  }

  // Returns the fewest domains beyond `used_` that the copy's pod spread allows for `pods` pods.
  [[nodiscard]] std::int64_t DomainsBySpread(const UnitEstimate& estimate, std::int64_t pods,
                                             Tier tier) const {
    const SpreadRule& rule = problem_->RoleOf(estimate.unit).spread_pods;
    if (rule.tier != tier || rule.max >= kMaxFit) return 0;
    for (const Domain domain : used_) {
      pods -= std::max<std::int64_t>(0, rule.max - partial_->CountIn(estimate.unit, domain));
    }
    return DivideUp(pods, rule.max);
  }

  const PartialSolution* partial_;
  const Problem* problem_;
  WorkBudget* budget_;
  std::vector<Requirement> requirements_;
  std::vector<Domain> used_;  // the domains that one copy uses at one tier
};

}  // namespace gangfit::detail
