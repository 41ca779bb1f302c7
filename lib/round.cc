// Session::RunRound and Session::Admit.
#include <memory>
#include <vector>

#include "gangfit/detail/round/admit.h"
#include "gangfit/detail/round/round.h"
#include "gangfit/session.h"
#include "lib/session_impl.h"
#include "lib/validate/validate.h"

namespace gangfit {

absl::StatusOr<Round> Session::RunRound(const PoolSetup& setup,
                                        const std::vector<GangRequest>& gangs) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<Round> {
    if (!impl_->overlay().applied().empty())
      return detail::Unmet(R"(a round starts from reported pods, but gang "{}" has applied ones)",
                           impl_->overlay().applied().begin()->first);
    for (const auto& [gang, options] : gangs) {
      if (auto status = detail::Validate(gang, options, impl_->state().trees()); !status.ok())
        return status;
    }
    return detail::RunRound(impl_->replica(), setup, gangs);
  });
}

absl::StatusOr<std::vector<PoolPlan>> Session::Admit(const PoolSetup& setup, const Gang& gang,
                                                     const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<std::vector<PoolPlan>> {
    if (auto status = detail::Validate(gang, options, impl_->state().trees()); !status.ok())
      return status;
    std::unique_ptr<detail::Replica>& emptied = impl_->emptied();
    if (!emptied) emptied = std::make_unique<detail::Replica>(detail::Emptied(impl_->state()));
    return detail::Admit(*emptied, setup, {gang, options});
  });
}

}  // namespace gangfit
