// Where one leaf may still put pods: its fit counts, less its region, its bars and the spreads
// above it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/fit/domain_counts.h"
#include "gangfit/detail/solver/partial/search_state.h"
#include "gangfit/detail/solver/partial/spreads.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// It walks one topology. The rules of any other, and fabrics, are applied node by node.
class LeafRoom {
 public:
  // `strict`: for the pods that get their preferred local domain.
  LeafRoom(const SearchState& trial, UnitId leaf, const Region& region, bool strict = false)
      : trial_(&trial),
        leaf_(leaf),
        strict_(strict),
        region_(&region),
        topology_(Narrowest(trial.problem().RoleOf(leaf).topology)),
        start_(region[topology_]),
        counts_(&trial.measures()
                     .OfShape(trial.problem().RoleOf(leaf).ShapeWhen(strict))
                     .Under(topology_)),
        spreads_(trial, leaf, topology_),
        crossed_(spreads_.crossed()) {
    for (const TopologyId other : trial.problem().topologies) {
      crossed_ = crossed_ || (other != topology_ && region[other] != Domain::Root());
    }
    if (trial.problem().has_fabrics) KeepToFabrics();
  }

  [[nodiscard]] TopologyId topology() const { return topology_; }
  [[nodiscard]] Domain start() const { return start_; }
  [[nodiscard]] DomainCounts& counts() const { return *counts_; }

  // At most this many fit in a domain at or under start(). Exact for a node.
  [[nodiscard]] std::int64_t Room(Domain domain) const {
    std::int64_t room = counts_->In(domain);
    if (room == 0 || nowhere_) return 0;
    room = spreads_.Limit(domain, room - trial_->Barred(leaf_, domain, strict_));
    if (room == 0 || !crossed_ || !domain.is_node()) return room;
    if (!InRegion(domain)) return 0;
    return claims_.empty() ? room : trial_->devices().Fit(domain.slot(), claims_, room);
  }

  [[nodiscard]] bool InRegion(Domain node) const {
    const Problem& problem = trial_->problem();
    return std::all_of(problem.topologies.begin(), problem.topologies.end(), [&](TopologyId id) {
      return (*problem.trees)[id].Contains((*region_)[id], node);
    });
  }

  // At most this many of `wanted` fit in all. Exact unless another topology has a spread.
  std::int64_t Total(std::int64_t wanted, WorkBudget& budget) const {
    return Sum(start(), wanted, budget);
  }

 private:
  void KeepToFabrics() {
    const Problem& problem = trial_->problem();
    const DomainTree& tree = counts_->tree();
    for (UnitId at = leaf_; at.valid(); at = problem.units[at].parent) {
      const UnitState& state = (*trial_)[at];
      if (!state.has_chosen_fabric || !problem.FabricBinds(at, leaf_)) continue;
      if (!state.fabric.valid()) {
        nowhere_ = nowhere_ || problem.RoleOf(at).fabric == DeviceRule::kRequired;
        continue;
      }
      const Domain around = trial_->Around(state.fabric, topology_);
      if (tree.Contains(start_, around)) start_ = around;
      nowhere_ = nowhere_ || !tree.Contains(around, start_);
      crossed_ = true;
      if (claims_.empty()) claims_ = trial_->ClaimsOf(leaf_, strict_);
    }
  }

  [[nodiscard]] TopologyId Narrowest(TopologyId own) const {
    const Problem& problem = trial_->problem();
    const auto height = [&](TopologyId id) {
      const DomainTree& tree = (*problem.trees)[id];
      const Domain domain = (*region_)[id];
      return domain == Domain::Root() ? SIZE_MAX : tree.node_tier() - tree.TierOf(domain);
    };
    for (const TopologyId id : problem.topologies) {
      if (id != own && height(id) < height(own)) own = id;
    }
    return own;
  }

  std::int64_t Sum(Domain domain, std::int64_t wanted, WorkBudget& budget) const {
    budget.Charge(1 + spreads_.size());
    wanted = std::min(wanted, Room(domain));
    if (wanted == 0 || domain.is_node()) return wanted;
    if (!crossed_ && counts_->tree().TierOf(domain) >= spreads_.deepest()) return wanted;
    std::int64_t total = 0;
    for (const Domain child : counts_->tree().Children(domain)) {
      total += Sum(child, wanted - total, budget);
      if (total == wanted) break;
    }
    return total;
  }

  const SearchState* trial_;
  UnitId leaf_;
  bool strict_;
  const Region* region_;
  TopologyId topology_;
  Domain start_;
  DomainCounts* counts_;
  Spreads spreads_;
  bool crossed_;
  bool nowhere_ = false;
  Claims claims_;  // only if a fabric is chosen for them
};

}  // namespace gangfit::detail
