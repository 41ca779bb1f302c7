#include "lib/manifests/moves/move_remedy.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/phrases.h"
#include "lib/manifests/moves/move_search.h"

namespace gangfit::manifests {

bool NeedsMoveRemedy(const InputGang& gang, const Ground& ground) {
  return ground.has_movers() || (gang.workload && !ground.scenario_movers().empty());
}

// The budget, the words and the place among the remedies are those of Session::Explain.
absl::Status AddMoveRemedy(const InputGang& gang, Ground& ground, Explanation& explanation) {
  const std::int64_t given = gang.request.options.budget;
  const std::int64_t budget =
      given > 0 ? given : 5'000'000 + 5'000 * std::ssize(ground.input().loaded.nodes);
  absl::StatusOr<MovePlan> plan = SearchMoves({.fit = gang.request.gang.root.name},
                                              {.budget = budget}, /*names_blockers=*/false, ground);
  if (!plan.ok() || plan->steps.empty()) return plan.status();
  std::set<std::string> jobs;
  for (const MoveStep& step : plan->steps) jobs.insert(step.gang);
  std::string message = detail::Format(
      "move {} in {}, and nothing is lost: {}", detail::Counted(std::ssize(jobs), "job"),
      detail::Counted(std::ssize(plan->steps), "step"), detail::Listed({jobs.begin(), jobs.end()}));
  std::vector<Remedy>& remedies = explanation.remedies;
  remedies.insert(std::find_if(remedies.begin(), remedies.end(),
                               [](const Remedy& each) { return each.kind == RemedyKind::kEvict; }),
                  {.kind = RemedyKind::kMove,
                   .message = std::move(message),
                   .count = std::ssize(jobs),
                   .plan = plan->fitted.value_or(Plan()),
                   .steps = std::move(plan->steps)});
  return absl::OkStatus();
}

}  // namespace gangfit::manifests
