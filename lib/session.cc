// The calls that change a session.
#include <cstddef>
#include <memory>
#include <utility>

#include "gangfit/detail/base/errors.h"
#include "gangfit/session.h"
#include "lib/check/plan.h"
#include "lib/recycle.h"
#include "lib/session_impl.h"
#include "lib/validate/validate.h"

namespace gangfit {

Session::Session(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

void detail::Recycler::Take(Session& session, Plan plan) noexcept {
  constexpr std::size_t kMostKept = 4096;
  if (session.impl_ && !plan.pods.empty() && plan.pods.capacity() <= kMostKept)
    session.impl_->replica().recycled_pods() = std::move(plan.pods);
}

absl::Status Session::Apply(const Gang& gang, const Plan& plan) {
  return Impl::Run(impl_.get(), [&] {
    absl::Status status = detail::Validate(gang, {}, impl_->state().trees());
    if (status.ok()) status = detail::CheckPlaced(gang, plan);
    return status.ok() ? impl_->overlay().Apply(gang, plan) : status;
  });
}

absl::Status Session::Release(std::string_view gang) {
  return Impl::Run(impl_.get(), [&] {
    impl_->overlay().Release(gang);
    return absl::OkStatus();
  });
}

absl::Status Session::Update(const Changes& changes) {
  return Impl::Run(impl_.get(), [&] {
    if (changes.topologies || !changes.nodes.empty() || !changes.removed_nodes.empty() ||
        changes.device_settings || changes.now || changes.mix || changes.pool_setup ||
        !changes.partition_tables.empty() || !changes.template_tables.empty()) {
      return detail::Invalid(
          "a session changes only pods, gangs, holds and budgets; send all else to the cluster");
    }
    absl::Status status = detail::Validate(changes);
    if (status.ok())
      status = detail::ValidateKeyedLevels(changes.gangs, impl_->state().declared_topologies());
    if (status.ok()) impl_->overlay().Update(changes);
    return status;
  });
}

absl::StatusOr<CheckpointId> Session::Checkpoint() {
  return Impl::Run(impl_.get(),
                   [&]() -> absl::StatusOr<CheckpointId> { return impl_->overlay().Checkpoint(); });
}

absl::Status Session::Rollback(CheckpointId checkpoint) {
  return Impl::Run(impl_.get(), [&] { return impl_->overlay().Rollback(checkpoint); });
}

}  // namespace gangfit
