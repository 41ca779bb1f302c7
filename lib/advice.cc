// Session::Explain and Session::Measure.
#include <cstddef>
#include <utility>
#include <vector>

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
    std::vector<detail::TriedPool> pools;
    absl::StatusOr<Plan> plan = asked.Place(&pools);
    if (!plan.ok()) return plan.status();
    Explanation explanation = detail::Explain(pools, *std::move(plan));
    const absl::Status status = SearchForMoveRemedy(impl_->replica(), impl_->overlay(),
                                                    {gang, options}, running, explanation);
    if (!status.ok()) return status;
    return explanation;
  });
}

absl::StatusOr<Capacity> Session::Measure(const Gang& gang, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<Capacity> {
    detail::GangInSession asked(impl_->replica(), impl_->overlay(), gang, options);
    const absl::StatusOr<std::vector<detail::PlaceContext>> pools = asked.Contexts();
    if (!pools.ok()) return pools.status();
    absl::StatusOr<Capacity> most = detail::MeasureCapacity(pools->front());
    for (std::size_t i = 1; most.ok() && i < pools->size(); ++i) {
      absl::StatusOr<Capacity> other = detail::MeasureCapacity((*pools)[i]);
      if (!other.ok()) return other;
      most->exact = other->exact = most->exact && other->exact;
      if (other->copies > most->copies) most = std::move(other);
    }
    return most;
  });
}

}  // namespace gangfit
