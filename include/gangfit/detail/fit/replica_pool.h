// The replicas that no session has, and the journal that brings them up to date.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

// A replica that a session has borrowed.
struct ReplicaLoan {
  std::unique_ptr<Replica> replica;
  std::uint64_t position = 0;  // the journal position of the first change that it has not seen
};

// Thread-safe. Sessions share it with their cluster, so that they can outlive it.
class ReplicaPool {
 public:
  // Appends changes that `live` has had to the journal. Once replaying the journal would cost more
  // than copying the state, its oldest changes are dropped, with the replicas that need them.
  void Record(std::vector<Change> changes, const State& live);

  // Drops every replica, now or when it is returned. It is for a change that cannot be replayed.
  void InvalidateAll();

  // Returns a replica, and sets `missed` to the changes that it must still replay to equal `live`.
  // If no replica is idle, it copies `live`.
  // REQUIRES: `live` does not change during the call.
  ReplicaLoan Lend(const State& live, std::vector<Change>& missed);

  // Ends a loan. Its replica is kept for the next, unless it is null or too far behind.
  void Return(ReplicaLoan loan) noexcept;

  [[nodiscard]] std::int64_t lent() const;
  [[nodiscard]] std::int64_t full_copies() const;

 private:
  // Drops the oldest changes, and the idle replicas that have not seen them.
  void Forget(std::size_t changes);

  mutable std::mutex mutex_;
  std::vector<Change> journal_;
  std::uint64_t first_ = 0;  // the position of the journal's first change
  std::vector<ReplicaLoan> idle_;
  std::int64_t lent_ = 0;
  std::int64_t full_copies_ = 0;
};

}  // namespace gangfit::detail
