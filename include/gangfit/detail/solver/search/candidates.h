// The nodes that a leaf may take next and the domains that a copy may choose, best first.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "gangfit/detail/base/flat_table.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/pod_count_bounds.h"
#include "gangfit/detail/solver/partial/leaf_room.h"
#include "gangfit/detail/solver/partial/search_state.h"
#include "gangfit/detail/solver/partial/spreads.h"
#include "gangfit/detail/solver/search/ranking.h"
#include "gangfit/detail/solver/tables/cover.h"

namespace gangfit::detail {

// A hinted node if there is one; else by added cost, then the tightest, then in the fullest rack.
// Not valid if the leaf has none left.
inline Domain NextNode(const SearchState& trial, UnitId leaf, const LeafRoom& reach,
                       const BranchOrder& taste, WorkBudget& budget) {
  if (reach.Room(reach.start()) == 0) return {};
  if (reach.start().is_node()) return reach.start();
  DomainCounts& counts = reach.counts();
  Ranking ranking(trial, leaf, reach.topology(), reach.start(), counts.tree().node_tier(), taste,
                  budget);
  Domain hinted;
  std::uint64_t least_added = UINT64_MAX;
  budget.Charge(taste.hints.size() / 8);
  for (std::size_t i = 0; i < taste.hints.size() && least_added > 0; ++i) {
    const Domain node(taste.hints[i]);
    if (reach.Room(node) == 0 || !reach.InRegion(node)) continue;
    if (const std::uint64_t added = ranking.AddedOn(node); added < least_added) {
      hinted = node;
      least_added = added;
    }
  }
  if (hinted.valid()) return hinted;
  return ranking.Best([&](Domain domain, DomainRank& rank) {
    if (reach.Room(domain) == 0) return false;
    const NodeExtremes nodes = counts.Extremes(domain);
    rank.room = nodes.tightest;
    rank.room_around = nodes.tightest_parent;
    return true;
  });
}

// The domains of one tier that might hold a copy with no pod yet.
class DomainCandidates {
 public:
  // With `whole_only`, only those with room for all its pods by every gauge.
  DomainCandidates(const SearchState& trial, UnitId copy, Domain scope, Tier tier,
                   const PodCountBounds& outlook, bool whole_only, const BranchOrder& taste,
                   WorkBudget& budget)
      : trial_(&trial),
        role_(&trial.problem().RoleOf(copy)),
        tree_(&trial.problem().TreeOf(*role_)),
        twins_(trial.Untouched(copy) ? trial.problem().units[copy].parent : UnitId()),
        tier_(tier),
        outlook_(&outlook),
        roomy_(taste.roomy && scope == Domain::Root()),
        budget_(&budget),
        whole_(trial.measures(), role_->topology,
               [&](const CapacityMeasure& measure) { return outlook.HighWeight(measure); }),
        least_(trial.measures(), role_->topology,
               [&](const CapacityMeasure& measure) {
                 return whole_only ? outlook.HighWeight(measure) : outlook.LowWeight(measure);
               }),
        spreads_(trial, copy, role_->topology),
        ranking_(trial, trial.problem().units[copy].parent, role_->topology, scope, tier, taste,
                 budget) {
    budget.Charge(2 * trial.measures().size() + taste.hints.size() / 2);
    ChooseMainShape(scope);
    if (trial.problem().has_fabrics) FindFabrics(copy);
    for (const Slot node : taste.hints) {
      const std::int64_t room = main_->In(Domain(node));
      for (Domain at(node); room > 0 && at.valid(); at = tree_->Parent(at)) hinted_[at] += room;
    }
  }

  Domain Best() { return ranking_.Best(*this); }
  std::vector<Domain> All() { return ranking_.All(*this); }

  bool operator()(Domain domain, DomainRank& rank) const {
    if (!least_.FitIn(domain) || !TakesAPod(domain)) return false;
    if (spreads_.size() > 0 &&
        spreads_.Limit(domain, kMaxFit) < std::max<std::int64_t>(1, outlook_->Least())) {
      return false;
    }
    if (twins_.valid() && trial_->Barred(twins_, domain) > 0) return false;
    const bool to_nodes = tier_ == tree_->node_tier();
    if (to_nodes && !least_.FitOnNodeIn(domain)) return false;
    if (!hinted_.empty()) {
      const auto found = hinted_.find(domain);
      rank.unhinted = found == hinted_.end() ? 0 : -std::min(found->second, main_pods_);
    }
    for (const Domain around : fabrics_) {
      rank.astray =
          rank.astray || (!tree_->Contains(around, domain) && !tree_->Contains(domain, around));
    }
    rank.partial = !whole_.FitIn(domain);
    if (tree_->TierOf(domain) < tier_) {
      if (to_nodes && !rank.partial && !roomy_) rank.room = main_->Extremes(domain).tightest;
      return true;
    }
    const double room =
        to_nodes ? main_->Extremes(domain).tightest : static_cast<double>(main_->In(domain));
    rank.room = roomy_ ? 1 / (1 + room) : room;
    if (rank.partial) rank.room = whole_.Misfit(domain);
    rank.room_around = main_->In(tree_->Parent(domain));
    if (!rank.partial && role_->preferred > tier_) {
      rank.spill = FewestDomains(*main_, domain, tier_ + 1, main_pods_, *budget_);
    }
    return true;
  }

 private:
  // Tightness is judged by the shape that takes the largest share of what there is.
  void ChooseMainShape(Domain scope) {
    double largest = -1;
    for (const ShapeCount& count : role_->load) {
      DomainCounts& counts = trial_->measures().OfShape(count.shape).Under(role_->topology);
      const std::int64_t pods = outlook_->pods[count.shape].high;
      const double share = static_cast<double>(pods) / static_cast<double>(1 + counts.In(scope));
      if (share <= largest) continue;
      largest = share;
      main_ = &counts;
      main_pods_ = pods;
    }
  }

  void FindFabrics(UnitId copy) {
    const Problem& problem = trial_->problem();
    for (UnitId at = copy; at.valid(); at = problem.units[at].parent) {
      const auto bound = [&](const ShapeCount& count) {
        return problem.RoleOf(at).Binds(problem.shapes[count.shape]);
      };
      const FabricId fabric = (*trial_)[at].fabric;
      if (fabric.valid() && std::any_of(role_->load.begin(), role_->load.end(), bound)) {
        fabrics_.push_back(trial_->Around(fabric, role_->topology));
      }
    }
  }

  [[nodiscard]] bool TakesAPod(Domain domain) const {
    if (main_->In(domain) > 0) return true;
    return std::any_of(role_->load.begin(), role_->load.end(), [&](const ShapeCount& count) {
      return trial_->measures().OfShape(count.shape).Under(role_->topology).In(domain) > 0;
    });
  }

  const SearchState* trial_;
  const Role* role_;
  const DomainTree* tree_;
  UnitId twins_;
  Tier tier_;
  const PodCountBounds* outlook_;
  bool roomy_;
  WorkBudget* budget_;
  WeighedDemand whole_;
  WeighedDemand least_;
  Spreads spreads_;
  Ranking ranking_;
  DomainCounts* main_ = nullptr;
  std::int64_t main_pods_ = 0;
  absl::InlinedVector<Domain, 2> fabrics_;  // around each that is chosen for it
  FlatTable<Domain, std::int64_t> hinted_;  // room on hinted nodes
};

}  // namespace gangfit::detail
