// A bound that tells which blocks, and which of their options, could still save a rack.
//
// "Block" and "rack" stand for any two tiers, one below the other. Say that the best division so
// far has k blocks and r racks. A cheaper one has fewer blocks, or k blocks and fewer racks. By a
// single measure, a small knapsack gives the most weight that k - 1 blocks take in any number of
// racks. One more block helps only if it takes the rest in the racks that remain.
//
// The knapsack takes O(k r) time for each rack with room, and a test takes constant time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/fit/domain_counts.h"

namespace gangfit::detail {

// The bound for one number of blocks. It borrows the counts.
class RackBound {
 public:
  // The weight in a rack is a multiple of `granule`. There are `blocks` in the best division, and a
  // cheaper one with as many has at most `racks`.
  RackBound(DomainCounts& counts, absl::Span<const Domain> candidates, std::int64_t granule,
            std::size_t blocks, std::size_t racks, WorkBudget& budget)
      : counts_(&counts), granule_(granule), blocks_(blocks), most_(blocks * (racks + 1)) {
    const std::size_t width = racks + 1;
    for (const Domain block : candidates) {
      const std::vector<std::int64_t> own = WeightsIn(block, racks);
      budget.Charge(most_.size() * own.size() / kStepsForAUnit);
      for (std::size_t row = blocks - 1; row > 0; --row) {
        for (std::size_t used = 1; used < own.size(); ++used) {
          for (std::size_t all = used; all < width; ++all) {
            std::int64_t& cell = most_[row * width + all];
            cell = std::max(cell, most_[(row - 1) * width + all - used] + own[used]);
          }
        }
      }
    }
    most_.erase(most_.begin(), most_.end() - static_cast<std::ptrdiff_t>(width));
  }

  [[nodiscard]] std::size_t blocks() const { return blocks_; }

  // Returns the most weight that the other blocks take in so many racks.
  // REQUIRES: `racks` is no more than the constructor was given.
  [[nodiscard]] std::int64_t OthersTake(std::size_t racks) const { return most_[racks]; }

  // Returns whether the block and the others could take the weight in so many racks together.
  [[nodiscard]] bool CouldHelp(Domain block, std::size_t racks, std::int64_t weight) const {
    const std::vector<std::int64_t> own = WeightsIn(block, racks);
    for (std::size_t used = 1; used < own.size(); ++used) {
      if (own[used] + OthersTake(racks - used) >= weight) return true;
    }
    // A block with no room by this measure may still take the parts that weigh nothing in it.
    return racks > 0 && OthersTake(racks - 1) >= weight;
  }

 private:
  static constexpr std::size_t kStepsForAUnit = 16;

  // Returns the most weight that the block takes in no rack, one rack and so on, up to `racks`.
  [[nodiscard]] std::vector<std::int64_t> WeightsIn(Domain block, std::size_t racks) const {
    std::vector<std::int64_t> weights{0};
    for (const std::int64_t room : counts_->Ranked(block)) {
      if (room < granule_ || weights.size() > racks) break;
      weights.push_back(weights.back() + room - room % granule_);
    }
    return weights;
  }

  DomainCounts* counts_;
  std::int64_t granule_;
  std::size_t blocks_;
  std::vector<std::int64_t> most_;  // by racks; while it is built, by blocks and then by racks
};

}  // namespace gangfit::detail
