// Where one leaf may still put pods: its fit counts, less its region, its bars and the spreads
// above it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/fit/domain_counts.h"
#include "gangfit/detail/solver/meter.h"
#include "gangfit/detail/solver/problem.h"
#include "gangfit/detail/solver/trial.h"

namespace gangfit::detail {

// It walks one topology. The rules of any other are applied node by node.
class Reach {
 public:
  Reach(const Trial& trial, UnitId leaf, const Region& region)
      : trial_(&trial), leaf_(leaf), region_(&region) {
    const Problem& problem = trial.problem();
    topology_ = Narrowest(problem.RoleOf(leaf).topology);
    counts_ = &trial.gauges().OfShape(problem.RoleOf(leaf).shape).Under(topology_);
    for (const TopologyId other : problem.topologies) {
      crossed_ = crossed_ || (other != topology_ && region[other] != Domain::Root());
    }
    for (UnitId at = leaf; at.valid(); at = problem.units[at].parent) {
      if (problem.units[at].kind == UnitKind::kCopies) continue;
      const Role& role = problem.RoleOf(at);
      AddCap({at, role.topology, role.spread_pods, false});
      AddCap({at, role.topology, role.spread_replicas, true});
    }
  }

  [[nodiscard]] TopologyId topology() const { return topology_; }
  [[nodiscard]] Domain start() const { return (*region_)[topology_]; }
  [[nodiscard]] DomainCounts& counts() const { return *counts_; }

  // At most this many fit in a domain at or under start(). Exact for a node.
  [[nodiscard]] std::int64_t Room(Domain domain) const {
    std::int64_t room = counts_->In(domain);
    if (room == 0) return 0;
    room -= trial_->Barred(leaf_, domain);
    for (const Cap& cap : caps_) {
      if (domain.is_node() ||
          (cap.topology == topology_ && cap.rule.tier <= counts_->tree().TierOf(domain))) {
        room = std::min(room, Allowance(cap, domain));
      }
    }
    return crossed_ && domain.is_node() && !InRegion(domain) ? 0 : room;
  }

  [[nodiscard]] bool InRegion(Domain node) const {
    const Problem& problem = trial_->problem();
    return std::all_of(problem.topologies.begin(), problem.topologies.end(), [&](TopologyId id) {
      return (*problem.trees)[id].Contains((*region_)[id], node);
    });
  }

  // At most this many of `wanted` fit in all. Exact unless another topology has a spread.
  std::int64_t Total(std::int64_t wanted, Meter& meter) const {
    return Sum(start(), wanted, meter);
  }

 private:
  struct Cap {
    UnitId copy;
    TopologyId topology;
    SpreadRule rule;
    bool on_replicas = false;
  };

  void AddCap(const Cap& cap) {
    if (cap.rule.tier == 0) return;
    caps_.push_back(cap);
    if (cap.topology != topology_) crossed_ = true;
    deepest_cap_ = std::max(deepest_cap_, cap.rule.tier);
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

  [[nodiscard]] std::int64_t Allowance(const Cap& cap, Domain within) const {
    const Problem& problem = trial_->problem();
    const Domain domain = (*problem.trees)[cap.topology].Ancestor(within, cap.rule.tier);
    const std::int64_t pods = trial_->Presence(cap.copy, domain);
    if (!cap.on_replicas) return std::max<std::int64_t>(0, cap.rule.max - pods);
    const bool open =
        pods > 0 || trial_->Presence(problem.units[cap.copy].parent, domain) < cap.rule.max;
    return open ? kMaxFit : 0;
  }

  std::int64_t Sum(Domain domain, std::int64_t wanted, Meter& meter) const {
    meter.Charge(1 + caps_.size());
    wanted = std::min(wanted, Room(domain));
    if (wanted == 0 || domain.is_node()) return wanted;
    if (!crossed_ && counts_->tree().TierOf(domain) >= deepest_cap_) return wanted;
    std::int64_t total = 0;
    for (const Domain child : counts_->tree().Children(domain)) {
      total += Sum(child, wanted - total, meter);
      if (total == wanted) break;
    }
    return total;
  }

  const Trial* trial_;
  UnitId leaf_;
  const Region* region_;
  TopologyId topology_;
  DomainCounts* counts_ = nullptr;
  absl::InlinedVector<Cap, 2> caps_;
  Tier deepest_cap_ = 0;
  bool crossed_ = false;
};

}  // namespace gangfit::detail
