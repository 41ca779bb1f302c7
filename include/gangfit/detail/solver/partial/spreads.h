// The spread rules at and above one unit, and how many more of its pods they let into a domain.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/solver/partial/search_state.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

class Spreads {
 public:
  // Domains will be those of `topology`.
  Spreads(const SearchState& trial, UnitId unit, TopologyId topology)
      : trial_(&trial), topology_(topology) {
    const Problem& problem = trial.problem();
    for (; unit.valid(); unit = problem.units[unit].parent) {
      if (problem.units[unit].kind == UnitKind::kCopies) continue;
      const Role& role = problem.RoleOf(unit);
      Add({unit, role.topology, role.spread_pods, false});
      Add({unit, role.topology, role.spread_replicas, true});
    }
  }

  [[nodiscard]] std::size_t size() const { return caps_.size(); }
  [[nodiscard]] Tier deepest() const { return deepest_; }
  // Whether some rule is in another topology, and so shows only at the nodes.
  [[nodiscard]] bool crossed() const { return crossed_; }

  // `room`, cut down by each rule that has the whole domain within one of its own.
  [[nodiscard]] std::int64_t Limit(Domain domain, std::int64_t room) const {
    for (const Cap& cap : caps_) {
      const DomainTree& tree = (*trial_->problem().trees)[cap.topology];
      if (domain.is_node() || (cap.topology == topology_ && cap.rule.tier <= tree.TierOf(domain))) {
        room = std::min(room, Allowance(cap, tree.Ancestor(domain, cap.rule.tier)));
      }
    }
    return room;
  }

 private:
  struct Cap {
    UnitId copy;
    TopologyId topology;
    SpreadRule rule;
    bool on_replicas = false;
  };

  void Add(const Cap& cap) {
    if (cap.rule.tier == 0) return;
    caps_.push_back(cap);
    crossed_ = crossed_ || cap.topology != topology_;
    deepest_ = std::max(deepest_, cap.rule.tier);
  }

  [[nodiscard]] std::int64_t Allowance(const Cap& cap, Domain domain) const {
    const std::int64_t pods = trial_->Presence(cap.copy, domain);
    if (!cap.on_replicas) return std::max<std::int64_t>(0, cap.rule.max - pods);
    const UnitId copies = trial_->problem().units[cap.copy].parent;
    return pods > 0 || trial_->Presence(copies, domain) < cap.rule.max ? kMaxFit : 0;
  }

  const SearchState* trial_;
  TopologyId topology_;
  absl::InlinedVector<Cap, 2> caps_;
  Tier deepest_ = 0;
  bool crossed_ = false;
};

}  // namespace gangfit::detail
