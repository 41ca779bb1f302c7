// The spread rules at and above one unit, and how many more of its pods they let into a domain.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

class SpreadLimits {
 public:
  // Domains will be those of `topology`.
  SpreadLimits(const PartialSolution& partial, UnitId unit, TopologyId topology)
      : partial_(&partial), topology_(topology) {
    const Problem& problem = partial.problem();
    for (; unit.valid(); unit = problem.units[unit].parent) {
      if (problem.units[unit].kind == UnitKind::kCopies) continue;
      const Role& role = problem.RoleOf(unit);
      Add({unit, role.topology, role.spread_pods, false});
      Add({unit, role.topology, role.spread_replicas, true});
    }
  }

  [[nodiscard]] std::size_t size() const { return constraints_.size(); }
  [[nodiscard]] Tier narrowest_tier() const { return narrowest_tier_; }
  // Whether some rule is in another topology, and so shows only at the nodes.
  [[nodiscard]] bool has_other_topology() const { return has_other_topology_; }

  // `room`, cut down by each rule that has the whole domain within one of its own.
  [[nodiscard]] std::int64_t Limit(Domain domain, std::int64_t room) const {
    for (const Constraint& constraint : constraints_) {
      const DomainTree& tree = (*partial_->problem().trees)[constraint.topology];
      if (domain.is_node() ||
          (constraint.topology == topology_ && constraint.rule.tier <= tree.TierOf(domain))) {
        room = std::min(room, PodsAllowed(constraint, tree.Ancestor(domain, constraint.rule.tier)));
      }
    }
    return room;
  }

 private:
  struct Constraint {
    UnitId copy;
    TopologyId topology;
    SpreadRule rule;
    bool on_replicas = false;
  };

  void Add(const Constraint& constraint) {
    if (constraint.rule.tier == 0) return;
    constraints_.push_back(constraint);
    has_other_topology_ = has_other_topology_ || constraint.topology != topology_;
    narrowest_tier_ = std::max(narrowest_tier_, constraint.rule.tier);
  }

  [[nodiscard]] std::int64_t PodsAllowed(const Constraint& constraint, Domain domain) const {
    const std::int64_t pods = partial_->CountIn(constraint.copy, domain);
    if (!constraint.on_replicas) return std::max<std::int64_t>(0, constraint.rule.max - pods);
    const UnitId copies = partial_->problem().units[constraint.copy].parent;
    return pods > 0 || partial_->CountIn(copies, domain) < constraint.rule.max ? kMaxFit : 0;
  }

  const PartialSolution* partial_;
  TopologyId topology_;
  absl::InlinedVector<Constraint, 2> constraints_;
  Tier narrowest_tier_ = 0;
  bool has_other_topology_ = false;
};

}  // namespace gangfit::detail
