// What a Session is made of, for the source files that implement its methods.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/fit/replica_pool.h"
#include "gangfit/detail/state/overlay.h"
#include "gangfit/session.h"

namespace gangfit {

// A replica on loan from the cluster's pool, and the overlay of the session's own changes to it.
// The destructor undoes those and returns the replica, or discards it if the session has failed.
class Session::Impl {
 public:
  Impl(std::shared_ptr<detail::ReplicaPool> pool, const detail::State& live,
       std::vector<detail::Change>& missed, std::uint32_t number)
      : pool_(std::move(pool)), loan_(pool_->Lend(live, missed)), overlay_(state(), number) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  Impl(Impl&&) = delete;
  Impl& operator=(Impl&&) = delete;

  ~Impl() {
    const auto undo = [&] {
      overlay_.UndoAll();
      return absl::OkStatus();
    };
    if (!detail::Guarded(failure_, undo).ok()) loan_.replica.reset();
    pool_->Return(std::move(loan_));
  }

  detail::Replica& replica() const { return *loan_.replica; }
  detail::State& state() const { return loan_.replica->state(); }
  detail::Overlay& overlay() { return overlay_; }
  // Returns the cluster without its pods, which is null until Admit makes it. It is kept, as a
  // session's nodes never change.
  std::unique_ptr<detail::Replica>& emptied() { return emptied_; }

  // Returns the result of `work`, or an error if it throws or the session has failed before. `impl`
  // is null in a session that was moved from.
  template <class Work>
  static auto Run(Impl* impl, const Work& work) noexcept -> decltype(work()) {
    if (impl == nullptr)
      return detail::Guarded([] { return detail::Unmet("the session was moved from"); });
    return detail::Guarded(impl->failure_, [&] {
      auto result = work();
      impl->overlay_.CheckInvariants();
      impl->replica().index().CheckInvariants();
      return result;
    });
  }

 private:
  std::shared_ptr<detail::ReplicaPool> pool_;
  detail::ReplicaLoan loan_;
  detail::Overlay overlay_;
  std::unique_ptr<detail::Replica> emptied_;
  absl::StatusCode failure_ = absl::StatusCode::kOk;
};

}  // namespace gangfit
