// Counts work against a budget, so that a search ends at the same point on every machine.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <optional>

#include "gangfit/gang.h"

namespace gangfit::detail {

// Why a search ended before it was complete, if it did.
enum class Stop { kNone, kBudget, kDeadline, kCancelled };

// Returns whether the host has cancelled the call, or its deadline has passed.
inline bool IsInterrupted(const PlaceOptions& options) {
  return (options.cancel != nullptr && options.cancel->load(std::memory_order_relaxed)) ||
         (options.deadline && std::chrono::steady_clock::now() >= *options.deadline);
}

// The work that a search may do, and has done. A unit is about one domain looked at.
//
// A search may use IsExhausted() to stop, but no other decision may depend on the budget. Each
// search is then a prefix of any with a larger budget, so an interrupted one can be replayed from
// the work that it spent.
class WorkBudget {
 public:
  explicit WorkBudget(std::int64_t work_limit) : work_limit_(work_limit) {}
  WorkBudget(std::int64_t work_limit, const PlaceOptions& options)
      : work_limit_(work_limit), deadline_(options.deadline), cancel_(options.cancel) {}

  [[nodiscard]] std::int64_t spent() const { return spent_; }
  [[nodiscard]] std::int64_t Remaining() const { return work_limit_ - spent_; }
  [[nodiscard]] Stop stop() const { return stop_; }

  // Adds to the work spent, unless the search has stopped already.
  void Charge(std::integral auto work) {
    if (stop_ == Stop::kNone) spent_ += static_cast<std::int64_t>(work);
  }

  // Returns a budget for one step, of at most `work` and at most what is left of this one. Pass it
  // to Absorb afterwards.
  [[nodiscard]] WorkBudget SubBudget(std::int64_t work) const {
    WorkBudget part(std::min(work, stop_ == Stop::kNone ? work_limit_ - spent_ : 0));
    part.deadline_ = deadline_;
    part.cancel_ = cancel_;
    return part;
  }

  // Charges what a SubBudget has spent. If the host stopped the part, this budget stops too.
  void Absorb(const WorkBudget& part) {
    Charge(part.spent_);
    if (stop_ == Stop::kNone && part.stop_ != Stop::kBudget) stop_ = part.stop_;
  }

  // Returns whether the search must stop. Once it is true, it stays true.
  bool IsExhausted() {
    if (stop_ != Stop::kNone) return true;
    if (spent_ >= work_limit_) {
      stop_ = Stop::kBudget;
    } else if (spent_ >= next_poll_) {
      next_poll_ = spent_ + kPollEvery;
      Poll();
    }
    return stop_ != Stop::kNone;
  }

  // Returns whether the host has stopped the search. Call it in steps that are not counted as work.
  bool Poll() {
    if (cancel_ != nullptr && cancel_->load(std::memory_order_relaxed)) stop_ = Stop::kCancelled;
    if (deadline_ && std::chrono::steady_clock::now() >= *deadline_) stop_ = Stop::kDeadline;
    return stop_ == Stop::kCancelled || stop_ == Stop::kDeadline;
  }

 private:
  static constexpr std::int64_t kPollEvery = 4096;

  std::int64_t work_limit_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
  const std::atomic<bool>* cancel_ = nullptr;
  std::int64_t spent_ = 0;
  std::int64_t next_poll_ = 0;
  Stop stop_ = Stop::kNone;
};

}  // namespace gangfit::detail
