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

struct Loan {
  std::unique_ptr<Replica> replica;
  std::uint64_t position = 0;  // the changes before this one are in it
};

// Thread-safe. Sessions share it with their cluster, so that they can outlive it.
class ReplicaPool {
 public:
  // Records changes that `live` has had. It keeps no more than is cheaper to replay than to copy.
  void Record(std::vector<Change> changes, const State& live);

  // For a change that cannot be replayed.
  void InvalidateAll();

  // A replica, and in `missed` the changes that it must still replay to equal `live`. The caller
  // keeps `live` still meanwhile.
  Loan Lend(const State& live, std::vector<Change>& missed);

  // A loan with no replica, or with one that is too far behind, just ends.
  void Return(Loan loan) noexcept;

  [[nodiscard]] std::int64_t lent() const;
  [[nodiscard]] std::int64_t full_copies() const;

 private:
  void Forget(std::size_t changes);

  mutable std::mutex mutex_;
  std::vector<Change> journal_;
  std::uint64_t first_ = 0;  // the position of the journal's first change
  std::vector<Loan> idle_;
  std::int64_t lent_ = 0;
  std::int64_t full_copies_ = 0;
};

}  // namespace gangfit::detail
