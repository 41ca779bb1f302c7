// Session::Check and Session::CheckMoves.
#include "gangfit/session.h"
#include "lib/check/evictions.h"
#include "lib/check/move_plan.h"
#include "lib/check/placement.h"
#include "lib/session_impl.h"
#include "lib/validate/goal.h"
#include "lib/validate/validate.h"

namespace gangfit {

absl::Status Session::Check(const Gang& gang, const Plan& plan, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&] {
    detail::State& state = impl_->state();
    if (auto status = detail::Validate(gang, options, state.trees()); !status.ok()) return status;
    const auto check = [&](detail::PoolRef pool) {
      absl::Status status = CheckEvictions(state, impl_->overlay(), gang, plan, options, pool);
      if (!status.ok()) return status;
      const detail::ReleasingRoom releasing = options.use_releasing || !plan.evictions.empty()
                                                  ? detail::ReleasingRoom::kFree
                                                  : detail::ReleasingRoom::kTaken;
      return CheckPlacement(state, impl_->overlay(), gang, plan, {pool, options.masks, releasing});
    };
    return detail::FirstPoolThatPasses(state, gang, check).status();
  });
}

absl::Status Session::CheckMoves(const MoveGoal& goal, const std::vector<GangRequest>& gangs,
                                 const MovePlan& plan) {
  return Impl::Run(impl_.get(), [&]() -> absl::Status {
    detail::State& state = impl_->state();
    detail::Overlay& overlay = impl_->overlay();
    const auto valid = detail::ValidGangsOf(goal, gangs, state);
    if (!valid.ok()) return valid.status();
    return CheckMovePlan(state, overlay, goal, *valid, plan);
  });
}

}  // namespace gangfit
