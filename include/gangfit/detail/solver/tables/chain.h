// The part of a gang that the recurrence can place: all copies of its largest leaf and of the
// leaves that no shape or rule tells from it, under the rules of the groups above. Leaving the
// other leaves out relaxes the gang.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

inline RoleId RulerOf(const Problem& problem, RoleId at) {
  for (; at != kRootRole; at = problem.roles[at].parent) {
    const Role& role = problem.roles[at];
    if (role.required + role.preferred + role.spread_pods.tier + role.spread_replicas.tier != 0)
      break;
  }
  return at;
}

struct Chain {
  // What one domain of a tier can hold: a multiple of `granule`, up to `limit`.
  struct TierRule {
    std::int64_t granule = 1;
    std::int64_t limit = kMaxFit;
    bool operator==(const TierRule&) const = default;
  };

  [[nodiscard]] bool Has(const Problem& problem, RoleId leaf) const {
    return problem.roles[leaf].shape == shape && RulerOf(problem, leaf) == ruler;
  }

  [[nodiscard]] std::int64_t Round(Tier tier, std::int64_t count) const {
    const TierRule& rule = tiers[tier];
    count = std::min(count, rule.limit);
    return rule.granule == 1 ? count : count - count % rule.granule;
  }

  std::size_t shape = 0;
  RoleId ruler;  // the innermost group with a rule, at or above the leaves; else the root
  TopologyId topology;
  std::int64_t pods = 0;
  Tier required = 0;  // these two bind all the pods together
  Tier preferred = 0;
  Cost preferring;  // by level: how many groups pay for each further domain
  absl::InlinedVector<TierRule, 6> tiers;
  Tier last_ruled = 0;  // below this tier, pods are just counted

  bool whole_gang = true;  // nothing was left out: no other leaf, and no preference
  // If it is the whole gang: plans with fewer pods have a multiple of `step`, from `minimum` up.
  // A step of 0 says that they are not so simple.
  std::int64_t step = 1;
  std::int64_t minimum = 0;
};

}  // namespace gangfit::detail
