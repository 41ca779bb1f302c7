// The remedy of moves, once a plan of them has been searched for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/advice.h"
#include "gangfit/detail/base/phrases.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// Returns the budget of that search, which is shorter than the default of Session::PlanMoves.
inline std::int64_t BudgetOfMoveRemedy(const PlaceOptions& options, std::int64_t nodes) {
  return options.budget > 0 ? options.budget : 5'000'000 + 5'000 * nodes;
}

// Adds the remedy ahead of that of eviction, unless the plan has no steps.
inline void AddMoveRemedy(MovePlan plan, Explanation& explanation) {
  if (plan.steps.empty() || !plan.fitted) return;
  std::set<std::string> jobs;
  for (const MoveStep& step : plan.steps) jobs.insert(step.gang);
  Remedy remedy{.kind = RemedyKind::kMove,
                .message = Format(
                    "move {} in {}, and nothing is lost: {}", Counted(std::ssize(jobs), "job"),
                    Counted(std::ssize(plan.steps), "step"), Listed({jobs.begin(), jobs.end()})),
                .count = std::ssize(jobs),
                .plan = *std::move(plan.fitted),
                .steps = std::move(plan.steps)};
  std::vector<Remedy>& remedies = explanation.remedies;
  const auto evicts = [](const Remedy& each) { return each.kind == RemedyKind::kEvict; };
  remedies.insert(std::find_if(remedies.begin(), remedies.end(), evicts), std::move(remedy));
}

}  // namespace gangfit::detail
