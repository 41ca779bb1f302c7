#include "examples/cli/move_answer.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "examples/cli/free_domains.h"
#include "examples/cli/goal_flags.h"
#include "gangfit/moves.h"

namespace gangfit::cli {
namespace {

std::vector<std::string> ResourcesToCount(const GoalFlags& flags, const MoveGoal& goal,
                                          const Input& input) {
  if (goal.free) return {goal.free->resource};
  if (!flags.resource.empty()) return {flags.resource};
  return LikelyResources(input.loaded.nodes);
}

void AddFittedGang(const std::optional<Plan>& plan, const Input& input, Run& run) {
  if (!plan || plan->pods.empty()) return;
  for (const InputGang& gang : input.gangs) {
    if (gang.request.gang.root.name == plan->gang) run.outcomes.push_back({gang, *plan});
  }
}

}  // namespace

absl::Status AnswerMove(const PlanOptions& options, const Input& input, Session& session,
                        Run& run) {
  const absl::StatusOr<MoveGoal> goal = ChooseGoal(options.goal, input);
  if (!goal.ok()) return goal.status();
  const bool is_of_input = !options.goal.NameAGoal();
  absl::StatusOr<MovePlan> plan =
      PlanMoves(input, session, *goal,
                {.budget = options.budget.value_or(is_of_input ? input.goal_budget : 0)});
  if (!plan.ok()) return plan.status();

  MoveOutcome moves{*goal, *std::move(plan), ResourcesToCount(options.goal, *goal, input)};
  moves.free = FreeCounter(input.loaded, moves.plan.steps, moves.resources).Count();
  AddFittedGang(moves.plan.fitted, input, run);
  run.moves = std::move(moves);
  return absl::OkStatus();
}

}  // namespace gangfit::cli
