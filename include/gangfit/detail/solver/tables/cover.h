// The fewest domains of one tier that have a given room between them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/fit/domain_counts.h"
#include "gangfit/detail/topology/domain.h"

namespace gangfit::detail {

constexpr std::int64_t DivideUp(std::int64_t amount, std::int64_t by) {
  return amount <= 0 ? 0 : (amount - 1) / by + 1;
}

// How many of `rooms`, largest first, reach `wanted`; all of them if they fall short.
inline std::int64_t CountToCover(absl::Span<const std::int64_t> rooms, std::int64_t wanted) {
  std::int64_t taken = 0;
  for (const std::int64_t room : rooms) {
    if (wanted <= 0) break;
    wanted -= room;
    ++taken;
  }
  return taken;
}

// Of the domains of `tier` under `scope`, which is broader, for which `skip` is false.
template <class Skip>
std::int64_t FewestDomains(DomainCounts& counts, Domain scope, Tier tier, std::int64_t wanted,
                           const Skip& skip, WorkBudget& budget) {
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
