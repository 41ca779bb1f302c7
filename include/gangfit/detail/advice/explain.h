// Session::Explain: a gang's plan, and if it finds no room, its near misses and remedies.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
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

inline absl::StatusOr<Explanation> Explain(const PlaceContext& context) {
  absl::StatusOr<Plan> plan = Place(context);
  if (!plan.ok()) return plan.status();
  Explanation explanation{*std::move(plan)};
  const Verdict verdict = explanation.plan.verdict;
  if (verdict != Verdict::kInfeasible && verdict != Verdict::kUndecided) return explanation;

  if (IsInterrupted(context.options())) return explanation;
  const Reason reason = explanation.plan.reason;
  if (reason != Reason::kAnchorConflict && reason != Reason::kNoEligibleNode)
    explanation.near_misses = NearMisses::Find(context);
  explanation.remedies = GangRemedies::Find(context, explanation.plan.blocker);
  for (const auto find : {FindNodesToUncordon, FindPodsToEvict, FindReleasingRoom}) {
    if (IsInterrupted(context.options())) break;
    if (std::optional<Remedy> remedy = find(context))
      explanation.remedies.push_back(*std::move(remedy));
  }
  for (Remedy& remedy : explanation.remedies) remedy.message += SideEffectsOf(remedy);
  return explanation;
}

}  // namespace gangfit::detail
