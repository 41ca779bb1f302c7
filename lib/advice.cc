// Session::Explain and Session::Measure.
#include "gangfit/detail/advice/capacity.h"
#include "gangfit/detail/advice/explain.h"
#include "gangfit/session.h"
#include "lib/moves.h"
#include "lib/place.h"
#include "lib/session_impl.h"

namespace gangfit {

absl::StatusOr<Explanation> Session::Explain(const Gang& gang, const PlaceOptions& options,
                                             const std::vector<GangRequest>& running) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<Explanation> {
    detail::GangInSession asked(impl_->replica(), impl_->overlay(), gang, options);
    const absl::StatusOr<detail::PlaceContext> context = asked.Context();
    if (!context.ok()) return context.status();
    absl::StatusOr<Explanation> explanation = detail::Explain(*context);
    if (!explanation.ok()) return explanation;
    const absl::Status status = SearchForMoveRemedy(impl_->replica(), impl_->overlay(),
                                                    {gang, options}, running, *explanation);
    if (!status.ok()) return status;
    return explanation;
  });
}

absl::StatusOr<Capacity> Session::Measure(const Gang& gang, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<Capacity> {
    detail::GangInSession asked(impl_->replica(), impl_->overlay(), gang, options);
    const absl::StatusOr<detail::PlaceContext> context = asked.Context();
    if (!context.ok()) return context.status();
    return detail::MeasureCapacity(*context);
  });
}

}  // namespace gangfit
