// Which rules of a gang the recurrence can follow, role by role, and what that makes a rack.
//
// It follows one topology. It can follow a required level anywhere, and a fabric that coincides
// with a domain. A preference or a pod spread must be on a group that the gang has just once, and a
// replica spread on copies that each lie in one domain of its level. The time is linear in the
// roles, apart from a walk over the domains for each role that is narrowed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// What to read of a gang.
struct Reading {
  bool is_minimum = false;     // only the pods that every solution has, in place of all of them
  bool minds_locality = true;  // the preferences
  bool breaks_ties = true;     // few domains below a copy's own level, where the cost is equal
  // Requires each of many copies that has a level to lie in as narrow a domain as it could. That
  // restricts the gang, so it gives plans but no proofs.
  bool narrows_copies = false;
};

// The rules of one role that bind in the chosen topology. A rule that nothing could break has a
// tier of 0.
struct RoleRules {
  std::int64_t copies = 1;  // in the whole gang
  bool is_readable = true;  // whether the recurrence can follow all its hard rules
  bool has_level = false;   // whether it names a required or a preferred one
  Tier required = 0;        // by its own level or fabric
  Tier confined = 0;        // by those of its ancestors too
  Tier narrowed = 0;        // by Reading::narrows_copies, where its members allow that
  Tier preferred = 0;
  bool drops_preference = false;
  SpreadRule spread_pods;
  SpreadRule spread_replicas;
};

// Returns whether Reading::narrows_copies could make any difference to the role.
inline bool CouldBeNarrowed(const Problem& problem, const Role& role) {
  bool is_replicated = role.group->replicas > 1;
  for (RoleId at = role.parent; at.valid(); at = problem.roles[at].parent)
    is_replicated = is_replicated || problem.roles[at].group->replicas > 1;
  return is_replicated && role.pods > 1 && role.required + role.preferred > 0 &&
         role.required < std::max(role.preferred, problem.TreeOf(role).node_tier() - 1);
}

// The RoleRules of a whole gang.
class GangRules {
 public:
  GangRules(const Problem& problem, const CapacityMeasures& measures, const Reading& reading)
      : problem_(&problem), measures_(&measures), reading_(reading), roles_(problem.roles.size()) {
    ChooseTopology();
    for (std::size_t i = 0; i < roles_.size(); ++i) Read(RoleId(i));
  }

  const RoleRules& operator[](RoleId role) const { return roles_[role.index()]; }
  [[nodiscard]] TopologyId topology() const { return topology_; }
  [[nodiscard]] const DomainTree& tree() const { return (*problem_->trees)[topology_]; }
  [[nodiscard]] Tier rack_tier() const { return rack_tier_; }
  // Returns the narrowest tier at which fewer domains break a tie: the one above the nodes.
  [[nodiscard]] Tier tie_tier() const { return reading_.breaks_ties ? tree().node_tier() - 1 : 0; }

 private:
  // Counts each role's copies, and picks the topology whose rules bind the most pods in one role.
  void ChooseTopology() {
    topology_ = problem_->roles[kRootRole].topology;
    std::int64_t most = 0;
    for (std::size_t i = 0; i < roles_.size(); ++i) {
      const Role& role = problem_->roles[RoleId(i)];
      if (role.parent.valid())
        roles_[i].copies = (*this)[role.parent].copies * role.group->replicas;
      if (HardTiers(role) + role.preferred == 0 || roles_[i].copies * role.pods <= most) continue;
      most = roles_[i].copies * role.pods;
      topology_ = role.topology;
    }
  }

  static Tier HardTiers(const Role& role) {
    return role.required + role.spread_pods.tier + role.spread_replicas.tier;
  }

  void Read(RoleId id) {
    const Role& role = problem_->roles[id];
    RoleRules& rules = roles_[id.index()];
    const RoleRules parent = role.parent.valid() ? (*this)[role.parent] : RoleRules();
    const bool is_in_topology = role.topology == topology_;
    rules.has_level = is_in_topology && role.required + role.preferred > 0 && role.pods > 1;
    // One pod is in one domain anyway, but a whole gang's level still says which to choose first.
    if (role.pods > 1 || !role.parent.valid()) rules.required = role.required;
    const bool follows_fabric = ReadFabric(role, rules);
    rules.confined = std::max(parent.confined, rules.required);
    const bool follows_spreads = is_in_topology && ReadSpreads(role, rules, parent);
    rules.is_readable = parent.is_readable && follows_fabric &&
                        (is_in_topology ? follows_spreads : HardTiers(role) == 0);

    const Tier hard =
        std::max({rules.required, rules.spread_pods.tier, rules.spread_replicas.tier});
    if (IsMinorRuleOnNodes(role, rules, hard)) rules.is_readable = false;
    if (!rules.is_readable) return;
    if (reading_.minds_locality) ReadPreference(role, rules);
    if (reading_.narrows_copies && rules.has_level && rules.copies > 1)
      rules.narrowed = NarrowestTierFor(role, rules);
    rack_tier_ = std::max(
        {rack_tier_, hard, rules.narrowed, rules.preferred, rules.has_level ? tie_tier() : 0});
  }

  // Returns whether the rule would make each node a rack for the sake of a few of the gang's pods.
  // Every copy would then fall apart into single pods, so those few are better left to the search.
  [[nodiscard]] bool IsMinorRuleOnNodes(const Role& role, const RoleRules& rules, Tier tier) const {
    return tier == tree().node_tier() && problem_->shapes.size() > 1 &&
           2 * rules.copies * role.pods < problem_->roles[kRootRole].pods;
  }

  // Turns a required fabric into a required tier, and returns false if it cannot.
  bool ReadFabric(const Role& role, RoleRules& rules) const {
    if (role.fabric != DeviceRule::kRequired) return true;
    const FabricLayout fabrics = measures_->LayoutOfFabrics(topology_);
    const Tier tier = fabrics.share_a_domain ? 0 : fabrics.tier;
    rules.required = std::max(rules.required, tier);
    const auto is_bound = [&](const ShapeCount& pods) {
      return role.KeepsToItsFabric(problem_->shapes[pods.shape]);
    };
    return tier > 0 && std::all_of(role.load.begin(), role.load.end(), is_bound);
  }

  // Copies the spreads that could be broken, and returns false if it cannot follow one.
  bool ReadSpreads(const Role& role, RoleRules& rules, const RoleRules& parent) const {
    if (role.spread_pods.max < MostPodsInOneDomain(role, role.spread_pods.tier))
      rules.spread_pods = role.spread_pods;
    if (role.spread_replicas.max < role.group->replicas)
      rules.spread_replicas = role.spread_replicas;
    return (rules.spread_pods.tier == 0 || rules.copies == 1) &&
           (rules.spread_replicas.tier == 0 ||
            (parent.copies == 1 &&
             (role.pods == 1 || rules.required >= role.spread_replicas.tier)));
  }

  // Returns a bound on the pods that one copy could have in one domain of the tier.
  [[nodiscard]] std::int64_t MostPodsInOneDomain(const Role& role, Tier tier) const {
    // Running pods that share an index are one member, but each takes room under a spread.
    if (!problem_->members.empty())
      return role.pods + std::ssize(problem_->members) - problem_->units[kRootUnit].members;
    if (tier != tree().node_tier() || role.load.size() > 1) return role.pods;
    DomainCounts& counts = measures_->OfShape(role.load.front().shape).Under(topology_);
    return std::min(role.pods, counts.MostOnANode(Domain::Root()));
  }

  void ReadPreference(const Role& role, RoleRules& rules) const {
    if (role.preferred == 0 || role.pods == 1) return;
    Tier preferred = role.preferred;
    if (role.topology == topology_) {
      // If no node takes two pods, all solutions of one size use equally many nodes.
      if (role.pods == problem_->roles[kRootRole].pods && MostPodsInOneDomain(role, preferred) == 1)
        --preferred;
      if (preferred <= rules.confined) return;
    }
    rules.drops_preference = role.topology != topology_ || rules.copies > 1 ||
                             IsMinorRuleOnNodes(role, rules, preferred);
    if (!rules.drops_preference) rules.preferred = preferred;
  }

  // Returns the narrowest tier, down to the preferred one or the one above the nodes, whose domains
  // seem to have room for all the role's copies. Returns 0 if that adds nothing to its rules.
  [[nodiscard]] Tier NarrowestTierFor(const Role& role, const RoleRules& rules) const {
    const auto copies_in = [&](Domain domain) {
      std::int64_t copies = kMaxFit;
      for (const ShapeCount& pods : role.load)
        copies = std::min(copies,
                          measures_->OfShape(pods.shape).Under(topology_).In(domain) / pods.pods);
      return copies;
    };
    for (Tier tier = std::max(role.preferred, tree().node_tier() - 1); tier > rules.confined;
         --tier) {
      std::int64_t lacking = rules.copies;
      tree().ForEach(
          Domain::Root(), tier, [&](Domain domain) { return copies_in(domain) > 0; },
          [&](Domain domain) { return (lacking -= copies_in(domain)) > 0; });
      if (lacking <= 0 || !problem_->members.empty()) return tier;
    }
    return 0;
  }

  const Problem* problem_;
  const CapacityMeasures* measures_;
  Reading reading_;
  absl::InlinedVector<RoleRules, 4> roles_;
  TopologyId topology_;
  Tier rack_tier_ = 0;
};

}  // namespace gangfit::detail
