// The domains that a copy may choose, best first.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gangfit/detail/base/flat_table.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/pod_count_bounds.h"
#include "gangfit/detail/solver/bounds/weighted_demand.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/partial/spread_limits.h"
#include "gangfit/detail/solver/search/domain_ranker.h"
#include "gangfit/detail/solver/tables/cover.h"

namespace gangfit::detail {

// The domains of one tier that may have room for a copy that has no pod yet. It filters and
// evaluates them for a DomainRanker, so each object serves one call of Best or All.
class DomainCandidates {
 public:
  // Borrows `bounds`, which are the copy's. A candidate lies under `scope` and has room by every
  // measure for the copy's fewest pods, or with `whole_only` for its most.
  DomainCandidates(const PartialSolution& partial, UnitId copy, Domain scope, Tier tier,
                   const PodCountBounds& bounds, bool whole_only, const BranchOrder& branch_order,
                   WorkBudget& budget)
      : partial_(&partial),
        role_(&partial.problem().RoleOf(copy)),
        tree_(&partial.problem().TreeOf(*role_)),
        copies_(partial.IsUntouched(copy) ? partial.problem().units[copy].parent : UnitId()),
        tier_(tier),
        bounds_(&bounds),
        roomiest_first_(branch_order.roomiest_first && scope == Domain::Root()),
        budget_(&budget),
        whole_(partial.measures(), role_->topology,
               [&](const CapacityMeasure& measure) { return bounds.HighWeight(measure); }),
        least_(partial.measures(), role_->topology,
               [&](const CapacityMeasure& measure) {
                 return whole_only ? bounds.HighWeight(measure) : bounds.LowWeight(measure);
               }),
        spreads_(partial, copy, role_->topology),
        ranker_(partial, partial.problem().units[copy].parent, role_->topology, scope, tier,
                branch_order, budget) {
    budget.Charge(2 * partial.measures().size() + branch_order.hints.size() / 2);
    ChooseMainShape(scope);
    if (partial.problem().has_fabrics) FindFabrics(copy);
    for (const Slot node : branch_order.hints) {
      const std::int64_t room = main_->In(Domain(node));
      for (Domain at(node); room > 0 && at.valid(); at = tree_->Parent(at)) hinted_[at] += room;
    }
  }

  // These return what the DomainRanker methods of the same names do.
  Domain Best() { return ranker_.Best(*this); }
  std::vector<Domain> All() { return ranker_.All(*this); }

  // Evaluates a domain for the ranker.
  bool operator()(Domain domain, DomainRank& rank) const {
    if (!least_.FitsIn(domain) || !TakesAPod(domain)) return false;
    if (spreads_.size() > 0 &&
        spreads_.Limit(domain, kMaxFit) < std::max<std::int64_t>(1, bounds_->LowTotal())) {
      return false;
    }
    if (copies_.valid() && partial_->IsForbidden(copies_, domain)) return false;
    const bool to_nodes = tier_ == tree_->node_tier();
    if (to_nodes && !least_.FitsOnNodeIn(domain)) return false;
    if (!hinted_.empty()) {
      const auto found = hinted_.find(domain);
      rank.hint_penalty = found == hinted_.end() ? 0 : -std::min(found->second, main_pods_);
    }
    for (const Domain enclosing : fabrics_) {
      rank.off_fabric = rank.off_fabric || (!tree_->Contains(enclosing, domain) &&
                                            !tree_->Contains(domain, enclosing));
    }
    rank.too_small = !whole_.FitsIn(domain);
    if (tree_->TierOf(domain) < tier_) {
      if (to_nodes && !rank.too_small && !roomiest_first_)
        rank.room = main_->Extremes(domain).tightest;
      return true;
    }
    const double room =
        to_nodes ? main_->Extremes(domain).tightest : static_cast<double>(main_->In(domain));
    rank.room = roomiest_first_ ? 1 / (1 + room) : room;
    if (rank.too_small) rank.room = whole_.FitPenalty(domain);
    rank.parent_room = main_->In(tree_->Parent(domain));
    if (!rank.too_small && role_->preferred > tier_) {
      rank.inner_domains = FewestDomains(*main_, domain, tier_ + 1, main_pods_, *budget_);
    }
    return true;
  }

 private:
  // Picks the shape by which tightness is judged: the one that needs the largest fraction of its
  // room in the scope.
  void ChooseMainShape(Domain scope) {
    double largest = -1;
    for (const ShapeCount& count : role_->load) {
      DomainCounts& counts = partial_->measures().OfShape(count.shape).Under(role_->topology);
      const std::int64_t pods = bounds_->pods[count.shape].high;
      const double fraction = static_cast<double>(pods) / static_cast<double>(1 + counts.In(scope));
      if (fraction <= largest) continue;
      largest = fraction;
      main_ = &counts;
      main_pods_ = pods;
    }
  }

  // Collects the enclosing domains of the fabrics that are chosen for any of the copy's pods.
  void FindFabrics(UnitId copy) {
    const Problem& problem = partial_->problem();
    for (UnitId at = copy; at.valid(); at = problem.units[at].parent) {
      const auto bound = [&](const ShapeCount& count) {
        return problem.RoleOf(at).Binds(problem.shapes[count.shape]);
      };
      const FabricId fabric = (*partial_)[at].fabric;
      if (fabric.valid() && std::any_of(role_->load.begin(), role_->load.end(), bound)) {
        fabrics_.push_back(partial_->EnclosingDomain(fabric, role_->topology));
      }
    }
  }

  // Returns whether the domain has room for a pod of any of the copy's shapes.
  [[nodiscard]] bool TakesAPod(Domain domain) const {
    if (main_->In(domain) > 0) return true;
    return std::any_of(role_->load.begin(), role_->load.end(), [&](const ShapeCount& count) {
      return partial_->measures().OfShape(count.shape).Under(role_->topology).In(domain) > 0;
    });
  }

  const PartialSolution* partial_;
  const Role* role_;
  const DomainTree* tree_;
  UnitId copies_;  // the copy's parent, if the copy is untouched
  Tier tier_;
  const PodCountBounds* bounds_;
  bool roomiest_first_;
  WorkBudget* budget_;
  WeightedDemand whole_;  // the most pods of the copy
  WeightedDemand least_;  // the pods that a candidate must have room for
  SpreadLimits spreads_;
  DomainRanker ranker_;
  DomainCounts* main_ = nullptr;
  std::int64_t main_pods_ = 0;
  absl::InlinedVector<Domain, 2> fabrics_;  // the enclosing domain of each chosen fabric
  FlatTable<Domain, std::int64_t> hinted_;  // the main shape's room on hinted nodes
};

}  // namespace gangfit::detail
