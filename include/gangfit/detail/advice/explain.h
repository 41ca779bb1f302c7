// Session::Explain: a gang's plan, and if it finds no room, its near misses and remedies.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/advice.h"
#include "gangfit/detail/advice/cluster_remedies.h"
#include "gangfit/detail/advice/gang_remedies.h"
#include "gangfit/detail/advice/near_misses.h"
#include "gangfit/detail/base/phrases.h"
#include "gangfit/detail/place/place.h"

namespace gangfit::detail {

// Returns the end of a remedy's message, which says what its plan evicts and moves, if anything.
inline std::string SideEffectsOf(const Remedy& remedy) {
  const std::int64_t moved = CountMoved(remedy.plan);
  const std::int64_t evicted =
      remedy.kind == RemedyKind::kEvict ? 0 : std::ssize(remedy.plan.evictions) - moved;
  std::vector<std::string> effects;
  if (evicted > 0) effects.push_back("evicts " + Counted(evicted, "pod"));
  if (moved > 0) effects.push_back(Format("moves {} of its own pods", moved));
  return effects.empty() ? "" : Format(" (it then {})", absl::StrJoin(effects, " and "));
}

// Returns the remedies in one pool, for the blocker that the gang has there.
inline std::vector<Remedy> FindRemedies(const PlaceContext& context, const Blocker& blocker) {
  std::vector<Remedy> remedies = GangRemedies::Find(context, blocker);
  for (const auto find : {FindNodesToUncordon, FindPodsToEvict, FindReleasingRoom}) {
    if (IsInterrupted(context.options())) break;
    if (std::optional<Remedy> remedy = find(context)) remedies.push_back(*std::move(remedy));
  }
  for (Remedy& remedy : remedies) remedy.message += SideEffectsOf(remedy);
  return remedies;
}

// REQUIRES: if the plan found no room, `pools` has each of the gang's pools, that of the plan
// first.
inline Explanation Explain(absl::Span<const TriedPool> pools, Plan plan) {
  Explanation explanation{std::move(plan)};
  const Verdict verdict = explanation.plan.verdict;
  if (verdict != Verdict::kInfeasible && verdict != Verdict::kUndecided) return explanation;

  if (IsInterrupted(pools.front().context.options())) return explanation;
  const Reason reason = explanation.plan.reason;
  if (reason != Reason::kAnchorConflict && reason != Reason::kNoEligibleNode)
    explanation.near_misses = NearMisses::Find(pools.front().context);
  for (const auto& [pool, blocker] : pools) {
    for (Remedy& remedy : FindRemedies(pool, blocker)) {
      if (pools.size() > 1)
        remedy.message = Format("in pool {}, {}", pool.seat().pool.Label(), remedy.message);
      explanation.remedies.push_back(std::move(remedy));
    }
  }
  return explanation;
}

}  // namespace gangfit::detail
