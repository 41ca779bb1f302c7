// PlanMoves for an input.
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/manifests.h"
#include "lib/manifests/moves/move_search.h"
#include "lib/manifests/turns/turn_state.h"

namespace gangfit {
namespace manifests {
namespace {

// Refuses a malformed gang, which Session::PlanMoves would only keep in place.
absl::Status CheckGang(const InputGang& gang, Session& session) {
  if (gang.ruling || (gang.workload && gang.workload->is_accepted)) return absl::OkStatus();
  GangRequest barred = gang.request;
  barred.options.masks.push_back(NoNode());
  barred.options.candidates.reset();
  barred.gang.preempt = barred.gang.repair = false;
  const absl::Status status = session.Place(barred.gang, barred.options).status();
  return absl::IsInvalidArgument(status) ? gang.origin.Refusal(detail::CauseOf(status)) : status;
}

}  // namespace
}  // namespace manifests

absl::StatusOr<MovePlan> PlanMoves(const Input& input, Session& session, const MoveGoal& goal,
                                   const MoveOptions& options) {
  absl::StatusCode failure = absl::StatusCode::kOk;
  return detail::Guarded(failure, [&]() -> absl::StatusOr<MovePlan> {
    for (const InputGang& gang : input.gangs) {
      if (absl::Status status = manifests::CheckGang(gang, session); !status.ok()) return status;
    }
    manifests::TurnState state(input, session, /*is_for_moves=*/true);
    absl::StatusOr<MovePlan> plan =
        manifests::SearchMoves(goal, options, /*names_blockers=*/true, state);
    if (absl::IsInvalidArgument(plan.status()) && input.goal == goal)
      return input.goal_origin.Refusal(detail::CauseOf(plan.status()));
    return plan;
  });
}

}  // namespace gangfit
