// How much of each resource every node has to give, with a log of the nodes that changed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/flat_table.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/limits.h"

namespace gangfit::detail {

// Counts of pods on one node stop here, since no gang has more.
inline constexpr std::int64_t kMaxFit = limits::kGangPods;

// A matrix of free amounts, by node and resource. Caches of it catch up through ChangedSince.
//
// Amounts are never negative. What an overfull node owes is kept apart as a debt, in 128 bits, so
// that no sum of requests can overflow and the common case stays in 64.
class Room {
 public:
  Room();
  Room(const Room& other);
  Room(Room&& other) noexcept;
  Room& operator=(const Room&) = delete;
  Room& operator=(Room&&) = delete;
  ~Room();

  [[nodiscard]] std::size_t slots() const { return slots_; }
  [[nodiscard]] std::size_t resources() const { return width_; }

  // Extends the matrix with zeros to at least this size.
  void Grow(std::size_t slots, std::size_t resources);

  // Returns the free amount, which is 0 for a resource that is not valid.
  [[nodiscard]] std::int64_t At(Slot slot, ResourceId resource) const {
    return resource.valid() ? cells_[Cell(slot, resource)] : 0;
  }

  // Returns the free amount, or minus the debt of an overfull node.
  [[nodiscard]] absl::int128 Net(Slot slot, ResourceId resource) const {
    const std::int64_t have = At(slot, resource);
    return have > 0 || debts_.empty() ? have : -Debt(slot, resource);
  }

  // Returns whether the Net amount is less than `amount`.
  [[nodiscard]] bool IsBelow(Slot slot, const Amount& amount) const {
    return Net(slot, amount.resource) < amount.value;
  }

  void Prefetch(Slot slot) const { __builtin_prefetch(cells_.data() + slot.index() * width_); }

  // Returns how many times `demand` fits on the node, up to kMaxFit.
  [[nodiscard]] std::int64_t Fit(Slot slot, absl::Span<const Amount> demand) const {
    std::int64_t fit = kMaxFit;
    for (const Amount& amount : demand) {
      const std::int64_t have = At(slot, amount.resource);
      if (have < amount.value) return 0;
      // Whole-node pods are the common case, and need no division.
      if (fit > 1)
        fit = have - amount.value < amount.value ? 1 : std::min(fit, have / amount.value);
    }
    return fit;
  }

  // Returns whether `demand` fits on the node at least once.
  [[nodiscard]] bool Covers(Slot slot, absl::Span<const Amount> demand) const {
    return std::all_of(demand.begin(), demand.end(), [&](const Amount& amount) {
      return At(slot, amount.resource) >= amount.value;
    });
  }

  // Subtracts the amounts, and records as a debt whatever the node lacks.
  void Take(Slot slot, absl::Span<const Amount> amounts) {
    for (const Amount& amount : amounts) {
      std::int64_t& cell = cells_[Cell(slot, amount.resource)];
      const std::int64_t covered = std::min(cell, amount.value);
      cell -= covered;
      if (covered < amount.value) Owe(slot, {amount.resource, amount.value - covered});
    }
    Log(slot);
  }

  // Adds the amounts, after paying off any debt.
  void Give(Slot slot, absl::Span<const Amount> amounts) {
    for (const Amount& amount : amounts) {
      std::int64_t& cell = cells_[Cell(slot, amount.resource)];
      cell += cell > 0 || debts_.empty() ? amount.value : Repay(slot, amount);
    }
    Log(slot);
  }

  // Takes `pods` times `demand`, or with a negative count gives it back. This is for the search,
  // which undoes all that it does, so it leaves no trace in the log.
  // REQUIRES: the pods fit.
  void TakeUnlogged(Slot slot, absl::Span<const Amount> demand, std::int64_t pods) {
    for (const Amount& amount : demand) {
      cells_[Cell(slot, amount.resource)] -= pods * amount.value;
      GANGFIT_ASSERT(At(slot, amount.resource) >= 0);
    }
  }

  // Rises with each Take and Give.
  [[nodiscard]] std::uint64_t revision() const { return forgotten_ + log_.size(); }

  // Returns the slots that changed since `revision`, with repeats. Returns nothing if the log no
  // longer reaches that far back; reading every slot is then about as cheap.
  [[nodiscard]] std::optional<absl::Span<const Slot>> ChangedSince(std::uint64_t revision) const {
    GANGFIT_ASSERT(revision <= this->revision());
    if (revision < forgotten_) return std::nullopt;
    return absl::MakeConstSpan(log_).subspan(revision - forgotten_);
  }

  // Aborts if an amount is negative, or is positive beside a debt. Defined only with
  // GANGFIT_CHECKS.
  void CheckInvariants() const;

 private:
  [[nodiscard]] std::size_t Cell(Slot slot, ResourceId resource) const {
    GANGFIT_ASSERT(slot.index() < slots_ && resource.index() < width_);
    return slot.index() * width_ + resource.index();
  }

  [[nodiscard]] absl::int128 Debt(Slot slot, ResourceId resource) const;
  void Owe(Slot slot, Amount amount);
  // Pays the node's debt out of `amount`, and returns what is left of the amount.
  std::int64_t Repay(Slot slot, const Amount& amount);

  void Log(Slot slot) {
    constexpr std::size_t kShortestLog = 1024;
    if (log_.size() >= std::max(kShortestLog, slots_ / 2)) HalveLog();
    log_.push_back(slot);
  }
  void HalveLog();

  std::size_t slots_ = 0;
  std::size_t width_ = 0;
  std::vector<std::int64_t> cells_;  // a row for each node, so that a change touches one cache line
  FlatTable<std::pair<Slot, ResourceId>, absl::int128> debts_;
  std::vector<Slot> log_;
  std::uint64_t forgotten_ = 0;  // how many entries were dropped from the front of the log
};

}  // namespace gangfit::detail
