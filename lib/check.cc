// Session::Check.
#include <string>

#include "gangfit/detail/state/lent_room.h"
#include "gangfit/session.h"
#include "lib/check/evictions.h"
#include "lib/check/neighbours.h"
#include "lib/check/plan.h"
#include "lib/session_impl.h"
#include "lib/validate/validate.h"

namespace gangfit {

absl::Status Session::Check(const Gang& gang, const Plan& plan, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&] {
    detail::State& state = impl_->state();
    if (auto status = detail::Validate(gang, options, state.trees()); !status.ok()) return status;
    detail::Overlay& overlay = impl_->overlay();
    if (auto status = detail::CheckEvictions(state, overlay, gang, plan, options); !status.ok())
      return status;
    const auto pods_of = [&](const std::string& name) { return overlay.PodsOf(name); };
    if (auto status =
            detail::CheckNeighbours(state, pods_of, gang, plan, {options.use_releasing, true});
        !status.ok())
      return status;
    return overlay.WithoutVictims(plan, [&] {
      const auto members = overlay.PodsOf(gang.root.name);
      const auto releasing = detail::LentRoom::OfReleasingPods(state, options.use_releasing);
      return detail::CheckPlan(state, members, gang, plan, options.masks);
    });
  });
}

}  // namespace gangfit
