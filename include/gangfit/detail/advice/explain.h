// Session::Explain: a gang's plan, and if it finds no room, its near misses and remedies.
#pragma once

#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "gangfit/advice.h"
#include "gangfit/detail/advice/cluster_remedies.h"
#include "gangfit/detail/advice/gang_remedies.h"
#include "gangfit/detail/advice/near_misses.h"
#include "gangfit/detail/advice/phrases.h"
#include "gangfit/detail/place/place.h"

namespace gangfit::detail {

inline absl::StatusOr<Explanation> Explain(const PlaceContext& context) {
  absl::StatusOr<Plan> plan = Place(context);
  if (!plan.ok()) return plan.status();
  Explanation explanation{*std::move(plan)};
  const Verdict verdict = explanation.plan.verdict;
  if (verdict != Verdict::kInfeasible && verdict != Verdict::kUndecided) return explanation;

  const Reason reason = explanation.plan.reason;
  if (reason != Reason::kAnchorConflict && reason != Reason::kNoEligibleNode)
    explanation.near_misses = NearMisses::Find(context);
  explanation.remedies = GangRemedies::Find(context, explanation.plan.blocker);
  for (const auto find : {FindNodesToUncordon, FindPodsToEvict, FindReleasingRoom}) {
    if (std::optional<Remedy> remedy = find(context))
      explanation.remedies.push_back(*std::move(remedy));
  }
  for (Remedy& remedy : explanation.remedies) {
    const auto evictions = std::ssize(remedy.plan.evictions);
    if (remedy.kind != RemedyKind::kEvict && evictions > 0)
      remedy.message += Format(" (it then evicts {})", Counted(evictions, "pod"));
  }
  return explanation;
}

}  // namespace gangfit::detail
