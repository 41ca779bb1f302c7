// How many more pods the spread rules let into a domain.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// The spread rules of one unit and of the copies above it. It borrows the partial solution, and
// reads its current counts on each call.
class SpreadLimits {
 public:
  // `topology` is the one whose domains will be passed to Limit.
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
  // Returns the narrowest tier that has a rule, or 0 if there is none.
  [[nodiscard]] Tier narrowest_tier() const { return narrowest_tier_; }
  // Returns whether some rule is in another topology, and so limits only single nodes.
  [[nodiscard]] bool has_other_topology() const { return has_other_topology_; }

  // Returns `room`, cut down by each rule that has all of `domain` within one of its own domains.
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
  // One spread rule of one copy.
  struct Constraint {
    UnitId copy;
    TopologyId topology;
    SpreadRule rule;
    bool on_replicas = false;  // whether it counts the group's copies rather than this copy's pods
  };

  void Add(const Constraint& constraint) {
    if (constraint.rule.tier == 0) return;
    constraints_.push_back(constraint);
    has_other_topology_ = has_other_topology_ || constraint.topology != topology_;
    narrowest_tier_ = std::max(narrowest_tier_, constraint.rule.tier);
  }

  // Returns how many more of the copy's pods the rule allows in a domain of its tier.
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
