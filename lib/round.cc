// Session::RunRound and Session::Admit.
#include <memory>
#include <vector>

#include "gangfit/detail/round/admit.h"
#include "gangfit/detail/round/round.h"
#include "gangfit/session.h"
#include "lib/place.h"
#include "lib/session_impl.h"
#include "lib/validate/validate.h"

namespace gangfit {
namespace detail {
namespace {

// Returns the result of `work(table, checks)`, or InvalidArgument if the setup is malformed.
template <class Result, class Work>
absl::StatusOr<Result> WithTable(const State& state, const PoolSetup& setup, const Work& work) {
  const absl::StatusOr<PoolTable> table = PoolTable::Create(setup);
  if (!table.ok()) return table.status();
  const auto check = [&](const GangRequest& request) {
    return ValidateForRound(request, *table, state.trees());
  };
  return work(*table, RoundChecks{check, ValidateOutline, VerifyPlan});
}

}  // namespace
}  // namespace detail

absl::StatusOr<Round> Session::RunRound(const PoolSetup& setup,
                                        const std::vector<GangRequest>& gangs) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<Round> {
    if (!impl_->overlay().applied().empty())
      return detail::Unmet(R"(a round starts from reported pods, but gang "{}" has applied ones)",
                           impl_->overlay().applied().begin()->first);
    return detail::WithTable<Round>(
        impl_->state(), setup, [&](const auto& table, const auto& checks) {
          return detail::RunRound(impl_->replica(), table, gangs, checks);
        });
  });
}

absl::StatusOr<std::vector<PoolPlan>> Session::Admit(const PoolSetup& setup, const Gang& gang,
                                                     const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&] {
    return detail::WithTable<std::vector<PoolPlan>>(
        impl_->state(), setup, [&](const auto& table, const auto& checks) {
          std::unique_ptr<detail::Replica>& emptied = impl_->emptied();
          if (!emptied)
            emptied = std::make_unique<detail::Replica>(detail::Emptied(impl_->state()));
          return detail::Admit(*emptied, table, {gang, options}, checks);
        });
  });
}

}  // namespace gangfit
