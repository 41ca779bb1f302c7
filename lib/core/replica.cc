#include "gangfit/detail/fit/replica.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "gangfit/detail/fit/replica_pool.h"

namespace gangfit::detail {

Replica::Replica(State state) : state_(std::move(state)), index_(state_) {}

Replica::~Replica() = default;

void Replica::Replay(std::shared_ptr<const ResourceNames> resources,
                     absl::Span<const Change> changes) {
  state_.SetResources(std::move(resources));
  state_.ForEachPrefetched(changes, [&](const Change& change) { Apply(change); });
  state_.Settle();
}

void Replica::Apply(const Change& change) {
  const std::string* name = nullptr;
  if (const auto* node = std::get_if<NodePtr>(&change)) name = &(*node)->name;
  if (const auto* removal = std::get_if<NodeRemoval>(&change)) name = &removal->name;
  Slot slot = name == nullptr ? Slot() : state_.FindNode(*name);
  if (slot.valid()) index_.BeforeNodeChange(slot);
  state_.Apply(change);
  if (name != nullptr && !slot.valid()) slot = state_.FindNode(*name);
  if (slot.valid()) index_.AfterNodeChange(slot);
}

void ReplicaPool::Record(std::vector<Change> changes, const State& live) {
  constexpr std::size_t kShortestJournal = 4096;
  const std::size_t bound = std::max(kShortestJournal, live.nodes().size() + live.pods().size());
  const std::lock_guard lock(mutex_);
  if (lent_ == 0 && idle_.empty()) return;
  journal_.insert(journal_.end(), std::make_move_iterator(changes.begin()),
                  std::make_move_iterator(changes.end()));
  if (journal_.size() > bound) Forget(journal_.size() - bound / 2);
}

void ReplicaPool::InvalidateAll() {
  const std::lock_guard lock(mutex_);
  ++first_;
  Forget(journal_.size());
}

ReplicaLoan ReplicaPool::Lend(const State& live, std::vector<Change>& missed) {
  const std::lock_guard lock(mutex_);
  idle_.reserve(idle_.size() + static_cast<std::size_t>(lent_) + 1);  // so Return cannot fail
  ReplicaLoan loan{nullptr, first_ + journal_.size()};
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

void ReplicaPool::Return(ReplicaLoan loan) noexcept {
  const std::lock_guard lock(mutex_);
  --lent_;
  if (loan.replica && loan.position >= first_) idle_.push_back(std::move(loan));
}

std::int64_t ReplicaPool::lent() const {
  const std::lock_guard lock(mutex_);
  return lent_;
}

std::int64_t ReplicaPool::full_copies() const {
  const std::lock_guard lock(mutex_);
  return full_copies_;
}

void ReplicaPool::Forget(std::size_t changes) {
  journal_.erase(journal_.begin(), journal_.begin() + static_cast<std::ptrdiff_t>(changes));
  first_ += changes;
  std::erase_if(idle_, [&](const ReplicaLoan& loan) { return loan.position < first_; });
}

}  // namespace gangfit::detail
