// One manifest's gang in its turn: from its rules to a verdict that can be trusted.
//
// The rules that Session::Place does not know are each a loop around it, the outermost first: the
// choice of flavors, the choice of the pods that make up a minimum, the quotas, and the rules
// between pods. A gang is infeasible only if every way is proved to fail. Rules that are not
// evaluated at all then turn into `undecided` whichever verdict they could overturn.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gangfit/advice.h"
#include "gangfit/manifests.h"
#include "lib/manifests/turns/ground.h"

namespace gangfit::manifests {

inline NodeMask NoNode() { return {.allow = std::vector<std::string>()}; }

// A plan, with the request that it is a plan for.
struct Answer {
  GangRequest request;
  Explanation explanation;
  Bill bill;
  std::string open_rule;  // one that is not evaluated, beyond those that the gang lists

  Plan& plan() { return explanation.plan; }
};

// Returns the gang's answer, and leaves the ground as it was. A gang that is malformed is
// InvalidArgument with its origin, unless a cluster has accepted it.
absl::StatusOr<Answer> AnswerOf(const InputGang& gang, const TurnOptions& options, Ground& ground);

// Adds a pod for each promise of room that binds this priority, but for those to the gang `own`.
void AddPromisedRoom(Ground& ground, const InputGang* own, std::int32_t priority, Changes& changes);

// Charges a placed answer to the quotas, and enters its pods into the occupancy.
void Book(const InputGang& gang, Answer& answer, Ground& ground);

// Returns whether the plan is one that Session::Explain can add to.
inline bool FoundNoRoom(const Plan& plan) {
  return plan.reason == Reason::kPlanningBudgetExceeded ||
         (plan.verdict == Verdict::kInfeasible && plan.reason != Reason::kQueueLimit);
}

}  // namespace gangfit::manifests
