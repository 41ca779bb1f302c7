// What one gang's turn comes to.
#pragma once

#include <string>
#include <vector>

#include "gangfit/advice.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"
#include "lib/manifests/common/accounts.h"

namespace gangfit::manifests {

// Returns a mask that closes every node.
inline NodeMask NoNode() { return {.allow = std::vector<std::string>()}; }

// A plan, with the request that it is a plan for.
struct Answer {
  GangRequest request;
  Explanation explanation;
  Bill bill;              // with the flavors that the request has
  std::string open_rule;  // a rule that is not evaluated, beyond those that the gang lists

  Plan& plan() { return explanation.plan; }
};

// Returns whether the plan is one that Session::Explain can add to.
inline bool FoundNoRoom(const Plan& plan) {
  return plan.reason == Reason::kPlanningBudgetExceeded ||
         (plan.verdict == Verdict::kInfeasible && plan.reason != Reason::kQueueLimit);
}

}  // namespace gangfit::manifests
