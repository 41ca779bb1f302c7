// Session::PlanMoves, and the remedy of moves.
#include "lib/moves.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "gangfit/detail/advice/move_remedy.h"
#include "gangfit/detail/moves/planner.h"
#include "gangfit/detail/place/session_scene.h"
#include "gangfit/session.h"
#include "lib/check/move_plan.h"
#include "lib/session_impl.h"
#include "lib/validate/goal.h"

namespace gangfit {
namespace detail {
namespace {

absl::StatusOr<MovePlan> PlanMoves(Replica& replica, Overlay& overlay, const MoveGoal& goal,
                                   const std::vector<GangRequest>& gangs,
                                   const MoveOptions& options, bool explains) {
  State& state = replica.state();
  if (options.budget < 0) return Invalid("goal: budget {} is negative", options.budget);
  const absl::StatusOr<std::vector<const GangRequest*>> valid = ValidGangsOf(goal, gangs, state);
  if (!valid.ok()) return valid.status();
  SessionScene scene(state, overlay);
  const MoveSetting setting{&replica, &scene, &options};
  const auto is_valid = [&](const MovePlan& plan) {
    return CheckMovePlan(state, overlay, goal, *valid, plan).ok();
  };
  return MovePlanner(setting, goal, *valid, is_valid).Run(explains);
}

}  // namespace

absl::Status SearchForMoveRemedy(Replica& replica, Overlay& overlay, GangRequest pending,
                                 const std::vector<GangRequest>& running,
                                 Explanation& explanation) {
  const Verdict verdict = explanation.plan.verdict;
  const bool finds_no_room = verdict == Verdict::kInfeasible || verdict == Verdict::kUndecided;
  if (!finds_no_room || running.empty() || IsInterrupted(pending.options)) return absl::OkStatus();
  const MoveGoal goal{.fit = pending.gang.root.name};
  const MoveOptions options{BudgetOfMoveRemedy(pending.options, replica.state().node_count()),
                            pending.options.deadline, pending.options.cancel};
  std::vector<GangRequest> gangs;
  gangs.push_back(std::move(pending));
  std::copy_if(running.begin(), running.end(), std::back_inserter(gangs),
               [&](const GangRequest& each) { return each.gang.root.name != goal.fit; });
  absl::StatusOr<MovePlan> plan = PlanMoves(replica, overlay, goal, gangs, options, false);
  if (!plan.ok()) return plan.status();
  AddMoveRemedy(*std::move(plan), explanation);
  return absl::OkStatus();
}

}  // namespace detail

absl::StatusOr<MovePlan> Session::PlanMoves(const MoveGoal& goal,
                                            const std::vector<GangRequest>& gangs,
                                            const MoveOptions& options) {
  return Impl::Run(impl_.get(), [&] {
    return detail::PlanMoves(impl_->replica(), impl_->overlay(), goal, gangs, options, true);
  });
}

}  // namespace gangfit
