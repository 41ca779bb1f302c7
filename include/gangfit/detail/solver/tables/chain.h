// The part of a gang that the recurrence can place without search.
//
// A chain is all copies of the gang's largest leaf, and of the leaves that have the same shape
// under the same rules, together with the rules on the path from the root down to them. Its pods
// are interchangeable, so the rules reduce to what each domain may take: a multiple of some number,
// up to some limit. Leaving the other leaves out relaxes the gang, so the cost of the chain is a
// lower bound on that of the whole gang.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// Returns the innermost role at or above `at` that has a required level, a preferred level or a
// spread. Returns the root if there is none.
inline RoleId InnermostRoleWithRule(const Problem& problem, RoleId at) {
  for (; at != kRootRole; at = problem.roles[at].parent) {
    const Role& role = problem.roles[at];
    if (role.required + role.preferred + role.spread_pods.tier + role.spread_replicas.tier != 0)
      break;
  }
  return at;
}

// Interchangeable pods, and the rules that bind them in one topology.
struct Chain {
  // One domain of the tier may take a multiple of `granule` pods, up to `limit`. A granule is a
  // segment: the pods of one copy that must share a domain.
  struct TierRule {
    std::int64_t granule = 1;
    std::int64_t limit = kMaxFit;
    bool operator==(const TierRule&) const = default;
  };

  // Returns whether the pods of a leaf role belong to the chain.
  [[nodiscard]] bool Has(const Problem& problem, RoleId leaf) const {
    return problem.roles[leaf].shape == shape && InnermostRoleWithRule(problem, leaf) == ruler;
  }

  // Returns the most pods, up to `count`, that the rules allow in one domain of the tier.
  [[nodiscard]] std::int64_t Round(Tier tier, std::int64_t count) const {
    const TierRule& rule = tiers[tier];
    count = std::min(count, rule.limit);
    return rule.granule == 1 ? count : count - count % rule.granule;
  }

  std::size_t shape = 0;
  RoleId ruler;  // the innermost role with a rule, which all the chain's leaves share
  TopologyId topology;
  std::int64_t pods = 0;
  Tier required = 0;   // all the pods must lie in one domain of this tier
  Tier preferred = 0;  // all the pods should span few domains of this tier
  Cost preferring;     // by level, how many groups pay for each further domain
  absl::InlinedVector<TierRule, 6> tiers;
  Tier last_ruled_tier = 0;  // below this tier, the rules add nothing and pods are just counted

  bool is_whole_gang = true;  // whether no other leaf and no preference was left out
  // If the chain is the whole gang, a solution with fewer pods has a multiple of `step`, from
  // `minimum` up. A step of 0 means that the minimums are not that simple.
  std::int64_t step = 1;
  std::int64_t minimum = 0;
};

}  // namespace gangfit::detail
