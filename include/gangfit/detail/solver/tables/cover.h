// The fewest domains of one tier whose room adds up to a given amount.
//
// Taking the roomiest domains first is optimal for this covering problem. No answer is below
// ceil(wanted / largest room), so the walk stops once it has seen that many domains that are large
// enough. Otherwise it sorts the rooms, in O(d log d) for d domains. The children of one domain
// need no walk, since the fit index keeps their rooms sorted.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/fit/domain_counts.h"
#include "gangfit/detail/topology/domain.h"

namespace gangfit::detail {

// Returns the quotient rounded up, or 0 if `amount` is not positive.
constexpr std::int64_t DivideUp(std::int64_t amount, std::int64_t by) {
  return amount <= 0 ? 0 : (amount - 1) / by + 1;
}

// Returns how many of `rooms`, taken from the front, add up to `wanted`. Returns the number of all
// of them if they fall short.
inline std::int64_t CountToCover(absl::Span<const std::int64_t> rooms, std::int64_t wanted) {
  std::int64_t taken = 0;
  for (const std::int64_t room : rooms) {
    if (wanted <= 0) break;
    wanted -= room;
    ++taken;
  }
  return taken;
}

// Returns the fewest domains of `tier` under `scope` that together have room for `wanted`, leaving
// out those for which `skip` is true. If they fall short, returns how many have any room.
// REQUIRES: `scope` is broader than `tier`.
template <class Skip>
std::int64_t FewestDomains(DomainCounts& counts, Domain scope, Tier tier, std::int64_t wanted,
                           const Skip& skip, WorkBudget& budget) {
  GANGFIT_ASSERT(counts.tree().TierOf(scope) < tier);
  const std::int64_t largest = counts.Largest(scope, tier);
  if (wanted <= 0 || largest == 0) return 0;
  const std::int64_t at_best = DivideUp(wanted, largest);
  const std::int64_t ample = DivideUp(wanted, at_best);  // `at_best` domains this large will do
  std::int64_t ample_seen = 0;
  absl::InlinedVector<std::int64_t, 32> rooms;
  const auto has_room = [&](Domain domain) {
    budget.Charge(1);
    return counts.In(domain) > 0;
  };
  const bool saw_all = counts.tree().ForEach(scope, tier, has_room, [&](Domain domain) {
    if (skip(domain)) return true;
    rooms.push_back(counts.In(domain));
    if (rooms.back() >= ample) ++ample_seen;
    return ample_seen < at_best;
  });
  if (!saw_all) return at_best;
  budget.Charge(rooms.size());
  std::sort(rooms.begin(), rooms.end(), std::greater<>());
  return CountToCover(rooms, wanted);
}

// Returns the same with no domain left out.
inline std::int64_t FewestDomains(DomainCounts& counts, Domain scope, Tier tier,
                                  std::int64_t wanted, WorkBudget& budget) {
  if (counts.tree().TierOf(scope) + 1 == tier) {
    budget.Charge(counts.tree().Children(scope).size() / 4);
    return CountToCover(counts.Ranked(scope), wanted);
  }
  return FewestDomains(
      counts, scope, tier, wanted, [](Domain) { return false; }, budget);
}

}  // namespace gangfit::detail
