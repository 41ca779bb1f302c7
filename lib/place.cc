// Session::Place.
#include "gangfit/detail/place/place.h"
#include "gangfit/session.h"
#include "lib/check/plan.h"
#include "lib/place.h"
#include "lib/session_impl.h"
#include "lib/validate/validate.h"

namespace gangfit {

detail::PlaceContext detail::ContextOf(Replica& replica, Overlay& overlay, const Gang& gang,
                                       const PlaceOptions& options) {
  const PlanVerifier verify = [](const State& state, absl::Span<const GangPod> members,
                                 const Gang& checked, const Plan& plan,
                                 absl::Span<const NodeMask> masks) {
    return CheckPlan(state, members, checked, plan, masks);
  };
  return {replica, overlay, gang, options, verify};
}

absl::StatusOr<Plan> Session::Place(const Gang& gang, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<Plan> {
    detail::State& state = impl_->state();
    if (auto status = detail::Validate(gang, options, state.trees()); !status.ok()) return status;
    return detail::Place(detail::ContextOf(impl_->replica(), impl_->overlay(), gang, options));
  });
}

}  // namespace gangfit
