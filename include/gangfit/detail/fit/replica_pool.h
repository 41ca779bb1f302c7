// The replicas that no session has, and the journal that brings them up to date.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <mutex>
#include <utility>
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
  void Record(std::vector<Change> changes, const State& live) {
    constexpr std::size_t kShortestJournal = 4096;
    const std::size_t bound = std::max(kShortestJournal, live.nodes().size() + live.pods().size());
    const std::lock_guard lock(mutex_);
    if (lent_ == 0 && idle_.empty()) return;
    journal_.insert(journal_.end(), std::make_move_iterator(changes.begin()),
                    std::make_move_iterator(changes.end()));
    if (journal_.size() > bound) Forget(journal_.size() - bound / 2);
  }

  // For a change that cannot be replayed.
  void InvalidateAll() {
    const std::lock_guard lock(mutex_);
    ++first_;
    Forget(journal_.size());
  }

  // A replica, and in `missed` the changes that it must still replay to equal `live`. The caller
  // keeps `live` still meanwhile.
  Loan Lend(const State& live, std::vector<Change>& missed) {
    const std::lock_guard lock(mutex_);
    idle_.reserve(idle_.size() + static_cast<std::size_t>(lent_) + 1);  // so Return cannot fail
    Loan loan{nullptr, first_ + journal_.size()};
    const bool is_last_reader = lent_ == 0 && idle_.size() <= 1;  // of the journal so far
    if (idle_.empty()) {
      loan.replica = std::make_unique<Replica>(live);
      ++full_copies_;
    } else {
      const auto seen = static_cast<std::ptrdiff_t>(idle_.back().position - first_);
      if (is_last_reader) {
        missed.assign(std::make_move_iterator(journal_.begin() + seen),
                      std::make_move_iterator(journal_.end()));
      } else {
        missed.assign(journal_.begin() + seen, journal_.end());
      }
      loan.replica = std::move(idle_.back().replica);
      idle_.pop_back();
    }
    ++lent_;
    if (is_last_reader) Forget(journal_.size());
    return loan;
  }

  // A loan with no replica, or with one that is too far behind, just ends.
  void Return(Loan loan) noexcept {
    const std::lock_guard lock(mutex_);
    --lent_;
    if (loan.replica && loan.position >= first_) idle_.push_back(std::move(loan));
  }

  [[nodiscard]] std::int64_t lent() const {
    const std::lock_guard lock(mutex_);
    return lent_;
  }
  [[nodiscard]] std::int64_t full_copies() const {
    const std::lock_guard lock(mutex_);
    return full_copies_;
  }

 private:
  void Forget(std::size_t changes) {
    journal_.erase(journal_.begin(), journal_.begin() + static_cast<std::ptrdiff_t>(changes));
    first_ += changes;
    std::erase_if(idle_, [&](const Loan& loan) { return loan.position < first_; });
  }

  mutable std::mutex mutex_;
  std::vector<Change> journal_;
  std::uint64_t first_ = 0;  // the position of the journal's first change
  std::vector<Loan> idle_;
  std::int64_t lent_ = 0;
  std::int64_t full_copies_ = 0;
};

}  // namespace gangfit::detail
