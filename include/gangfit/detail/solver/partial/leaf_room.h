// Where one leaf may still put pods.
#pragma once

#include <algorithm>
#include <cstdint>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/fit/domain_counts.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/partial/spread_limits.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// The fit counts of a leaf's shape, cut down by its region, its forbidden nodes, and the spreads
// and fabrics above it. It walks the one topology in which the region is narrowest, and applies
// fabrics and the rules of other topologies node by node.
class LeafRoom {
 public:
  // Borrows `partial` and `region`. With `strict`, it counts room for the leaf's strict pods.
  LeafRoom(const PartialSolution& partial, UnitId leaf, const Region& region, bool strict = false)
      : partial_(&partial),
        leaf_(leaf),
        strict_(strict),
        region_(&region),
        topology_(NarrowestTopology(partial.problem().RoleOf(leaf).topology)),
        start_(region[topology_]),
        counts_(&partial.measures()
                     .OfShape(partial.problem().RoleOf(leaf).ShapeWhen(strict))
                     .Under(topology_)),
        spreads_(partial, leaf, topology_),
        checks_each_node_(spreads_.has_other_topology()) {
    for (const TopologyId other : partial.problem().topologies) {
      checks_each_node_ =
          checks_each_node_ || (other != topology_ && region[other] != Domain::Root());
    }
    if (partial.problem().has_fabrics) RestrictToFabrics();
    if (partial.problem().claims_span_nodes) HeedOtherNodes();
  }

  [[nodiscard]] TopologyId topology() const { return topology_; }
  // Returns a domain of topology() outside which the leaf may use no node.
  [[nodiscard]] Domain start() const { return start_; }
  [[nodiscard]] DomainCounts& counts() const { return *counts_; }

  // Returns an upper bound on the pods that fit in a domain at or under start(). It is exact for a
  // node.
  [[nodiscard]] std::int64_t In(Domain domain) const {
    std::int64_t room = counts_->In(domain);
    if (room == 0 || most_ == 0) return 0;
    room = spreads_.Limit(domain,
                          std::min(most_, room - partial_->ForbiddenRoom(leaf_, domain, strict_)));
    if (room == 0 || !checks_each_node_ || !domain.is_node()) return room;
    if (!InRegion(domain)) return 0;
    if (claims_.empty()) return room;
    return partial_->problem().has_fabrics
               ? partial_->devices().Fit(domain.slot(), claims_, room)
               : partial_->devices().FitAcrossNodes(domain.slot(), claims_, room);
  }

  // Returns whether the node lies within the region in every topology.
  [[nodiscard]] bool InRegion(Domain node) const {
    const Problem& problem = partial_->problem();
    return std::all_of(problem.topologies.begin(), problem.topologies.end(), [&](TopologyId id) {
      return (*problem.trees)[id].Contains((*region_)[id], node);
    });
  }

  // Returns an upper bound on how many of `wanted` pods fit in all. It is exact unless another
  // topology has a spread, or claims span nodes.
  std::int64_t Total(std::int64_t wanted, WorkBudget& budget) const {
    return Sum(start(), wanted, budget);
  }

 private:
  void HeedOtherNodes() {
    claims_ = partial_->ClaimsOf(leaf_, strict_);
    checks_each_node_ = checks_each_node_ || !claims_.empty();
    most_ = std::min(most_, partial_->devices().FitAnywhere(claims_));
  }

  // Narrows the start to the fabrics that are chosen for the leaf's pods.
  void RestrictToFabrics() {
    const Problem& problem = partial_->problem();
    const DomainTree& tree = counts_->tree();
    for (UnitId at = leaf_; at.valid(); at = problem.units[at].parent) {
      const UnitState& state = (*partial_)[at];
      if (!state.has_chosen_fabric || !problem.FabricBinds(at, leaf_)) continue;
      if (!state.fabric.valid()) {
        if (problem.RoleOf(at).fabric == DeviceRule::kRequired) most_ = 0;
        continue;
      }
      const Domain enclosing = partial_->EnclosingDomain(state.fabric, topology_);
      if (tree.Contains(start_, enclosing)) start_ = enclosing;
      if (!tree.Contains(enclosing, start_)) most_ = 0;
      checks_each_node_ = true;
      if (claims_.empty()) claims_ = partial_->ClaimsOf(leaf_, strict_);
    }
  }

  // Returns the topology whose part of the region is the fewest tiers above the nodes. Ties go to
  // `own`.
  [[nodiscard]] TopologyId NarrowestTopology(TopologyId own) const {
    const Problem& problem = partial_->problem();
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

  // Returns how many of `wanted` pods fit in the domain. It descends only as far as some rule makes
  // the index's totals too high.
  std::int64_t Sum(Domain domain, std::int64_t wanted, WorkBudget& budget) const {
    budget.Charge(1 + spreads_.size());
    wanted = std::min(wanted, In(domain));
    if (wanted == 0 || domain.is_node()) return wanted;
    if (!checks_each_node_ && counts_->tree().TierOf(domain) >= spreads_.narrowest_tier())
      return wanted;
    std::int64_t total = 0;
    for (const Domain child : counts_->tree().Children(domain)) {
      total += Sum(child, wanted - total, budget);
      if (total == wanted) break;
    }
    return total;
  }

  const PartialSolution* partial_;
  UnitId leaf_;
  bool strict_;
  const Region* region_;
  TopologyId topology_;
  Domain start_;
  DomainCounts* counts_;
  SpreadLimits spreads_;
  bool checks_each_node_;          // whether a fabric or another topology rules out some nodes
  std::int64_t most_ = INT64_MAX;  // in the whole cluster
  Claims claims_;                  // empty where the counts say all about devices
};

}  // namespace gangfit::detail
