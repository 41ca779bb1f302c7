// Session::Explain and Session::Measure.
#include "gangfit/detail/advice/capacity.h"
#include "gangfit/detail/advice/explain.h"
#include "gangfit/session.h"
#include "lib/place.h"
#include "lib/session_impl.h"
#include "lib/validate/validate.h"

namespace gangfit {

absl::StatusOr<Explanation> Session::Explain(const Gang& gang, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<Explanation> {
    if (auto status = detail::Validate(gang, options, impl_->state().trees()); !status.ok())
      return status;
    return detail::Explain(detail::ContextOf(impl_->replica(), impl_->overlay(), gang, options));
  });
}

absl::StatusOr<Capacity> Session::Measure(const Gang& gang, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<Capacity> {
    if (auto status = detail::Validate(gang, options, impl_->state().trees()); !status.ok())
      return status;
    return detail::MeasureCapacity(
        detail::ContextOf(impl_->replica(), impl_->overlay(), gang, options));
  });
}

}  // namespace gangfit
