// Counts how many pods of one shape fit on every node, in one vectorised pass.
//
// Problem: for each node, find the least floor(free / request) over the resources. No common
// instruction set divides 64-bit integers in vectors, but all multiply doubles, with no compiler
// flags.
//
// Method: (free + 0.5) * (1 / request) lies at least 0.5 / request from any integer, and its
// rounding error is below that while free < 2^49, so truncating it gives the exact quotient. A
// resource of which some node has more is counted in integers.
//
// Cost: O(nodes * resources requested), after copying the rows that changed since the last pass.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <bitset>
#include <cstddef>
#include <cstdint>

#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/base/room.h"
#include "gangfit/detail/fit/eligibility.h"
#include "gangfit/limits.h"

namespace gangfit::detail {

// Follows one Room with a copy in doubles, a column for each resource.
class FitKernel {
 public:
  // Sets the count of each slot, which is 0 where the node is not admitted.
  // REQUIRES: every call has the same `room`.
  void Count(const Room& room, const Amounts& demand, const Eligibility& eligibility,
             IdVector<Slot, std::int32_t>& counts) {
    Follow(room);
    counts.resize(PaddedSlots(room.slots()));
    const bool exact_in_doubles = std::all_of(demand.begin(), demand.end(), [&](const Amount& a) {
      return a.resource.valid() && !too_large_[a.resource.index()];
    });
    if (exact_in_doubles) {
      for (std::size_t first = 0; first < counts.size(); first += kBlockSlots) {
        CountBlock(first, demand, eligibility.codes() + first, counts.data() + first);
      }
      return;
    }
    for (std::size_t i = 0; i < room.slots(); ++i) {
      const Slot slot(i);
      counts[slot] =
          eligibility.Admits(slot) ? static_cast<std::int32_t>(room.Fit(slot, demand)) : 0;
    }
  }

 private:
  static constexpr std::int64_t kExactBelow = std::int64_t{1} << 49;
  static constexpr int kRows = static_cast<int>(kBlockSlots);

  void CountBlock(std::size_t first, const Amounts& demand, const std::uint8_t* __restrict codes,
                  std::int32_t* __restrict counts) const {
    using Block = Eigen::Array<double, kRows, 1>;
    Block fit = Block::Constant(static_cast<double>(kMaxFit));
    for (const Amount& amount : demand) {
      const auto column = amounts_.col(static_cast<Eigen::Index>(amount.resource.index()));
      fit = fit.min(column.segment<kRows>(static_cast<Eigen::Index>(first)) *
                    (1.0 / static_cast<double>(amount.value)));
    }
    for (int i = 0; i < kRows; ++i) {
      const std::int32_t admitted = -static_cast<std::int32_t>(codes[i] == Eligibility::kAdmitted);
      counts[i] = static_cast<std::int32_t>(fit[i]) & admitted;
    }
  }

  // Brings the copy up to date with the room.
  void Follow(const Room& room) {
    const auto rows = static_cast<Eigen::Index>(PaddedSlots(room.slots()));
    const auto columns = static_cast<Eigen::Index>(room.resources());
    const auto changed = room.ChangedSince(revision_);
    if (changed && amounts_.rows() == rows && amounts_.cols() == columns) {
      for (const Slot slot : *changed) CopyRow(room, slot);
    } else {
      amounts_ = Eigen::ArrayXXd::Zero(rows, columns);
      too_large_.reset();
      for (std::size_t i = 0; i < room.slots(); ++i) CopyRow(room, Slot(i));
    }
    revision_ = room.revision();
  }

  void CopyRow(const Room& room, Slot slot) {
    for (std::size_t resource = 0; resource < room.resources(); ++resource) {
      const std::int64_t amount = room.At(slot, ResourceId(resource));
      if (amount >= kExactBelow) too_large_.set(resource);
      amounts_(static_cast<Eigen::Index>(slot.index()), static_cast<Eigen::Index>(resource)) =
          static_cast<double>(amount) + 0.5;
    }
  }

  Eigen::ArrayXXd amounts_;                            // each amount plus one half
  std::bitset<limits::kResourceNames + 1> too_large_;  // resources that reach kExactBelow
  std::uint64_t revision_ = 0;
};

}  // namespace gangfit::detail
