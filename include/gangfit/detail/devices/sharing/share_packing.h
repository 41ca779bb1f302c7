// Packs pods with shares onto the devices of one node.
//
// Problem: all the pods of some claims must fit. Find how many pods of one last claim fit beside
// them. This is a bin packing in several dimensions: slots, cores and memory.
//
// Method: depth-first branch and bound, in which each step gives one pod one slice. If the last
// claim has one part, as most do, its pods are counted by DeviceLoads::Bound rather than searched.
// Identical pods and identical devices are never permuted.
//
// Cost: exponential in the number of slices, so the caller limits the steps. If they run out, the
// count is a lower bound. A step is O(devices^2) at the worst.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/devices/sharing/device_loads.h"

namespace gangfit::detail {

// One search for a packing of shares.
class SharePacking {
 public:
  // Up to `last.pods` pods of `last` are wanted, beside all those of `others`. It borrows both.
  SharePacking(DeviceLoads cards, absl::Span<const Claim> others, const Claim& last)
      : cards_(std::move(cards)),
        other_claims_(others),
        last_(&last),
        names_ids_(last.NamesIds()),
        best_cards_(cards_) {
    wanted_ = std::min({last.pods, cards_.Bound(last), JointBound()});
  }

  // Returns the most pods of the last claim that were found to fit, or `least` - 1 if that is fewer
  // than `least`.
  // REQUIRES: this is the first call.
  std::int64_t Solve(std::int64_t least, std::int64_t most_steps) {
    GANGFIT_ASSERT(items_.empty());
    best_ = least - 1;
    if (wanted_ < least) return best_;
    for (const Claim& claim : other_claims_) AddPods(claim, claim.pods);
    other_pods_ = pods_;
    if (!last_->has_one_part()) AddPods(*last_, wanted_);
    most_steps += 2 * std::ssize(items_);
    TryEvenly();
    for (Cursor from; best_ < wanted_;) {
      if (steps_++ >= most_steps) {
        gave_up_ = true;
        break;
      }
      const bool is_fresh = from.device == 0 && from.slice == 0;
      if ((!is_fresh || IsPromising()) && grants_.size() < items_.size() && Descend(from)) {
        from = {};
      } else if (grants_.empty()) {
        break;
      } else {
        cards_.load(grants_.back().device) = undo_.back().load;
        from = {grants_.back().device, undo_.back().slice + 1};
        grants_.pop_back();
        undo_.pop_back();
      }
    }
    return best_;
  }

  [[nodiscard]] bool gave_up() const { return gave_up_; }
  [[nodiscard]] std::int64_t steps() const { return steps_; }

  // After Solve, returns the slices of each pod that it found room for, in the order of the claims.
  std::vector<Grants> TakeGrants() {
    std::vector<Grants> by_pod;
    for (std::size_t i = 0; i < best_grants_.size(); ++i) {
      if (items_[i].first == i) by_pod.emplace_back();
      by_pod.back().push_back(best_grants_[i]);
    }
    while (std::ssize(by_pod) < other_pods_ + best_)
      by_pod.push_back(best_cards_.AddEvenly(*last_));
    return by_pod;
  }

 private:
  // One slice to choose: a device for one part of one pod.
  struct Item {
    const Claim* claim;
    std::size_t part;
    std::int64_t pod;
    std::size_t first;  // the first item of its pod
    // To break symmetry, this item takes no earlier device than that item did. It is the previous
    // item of the same part, or the first item of the previous identical pod.
    std::size_t not_before;
  };

  // Where the scan of the options for an item resumes.
  struct Cursor {
    std::size_t device = 0;
    std::size_t slice = 0;
  };

  // A device's load before a grant, and which of its slices was granted.
  struct Undo {
    Load load;
    std::size_t slice;
  };

  static constexpr std::size_t kNoItem = SIZE_MAX;

  // Appends the items of `pods` pods of the claim.
  void AddPods(const Claim& claim, std::int64_t pods) {
    names_ids_ = names_ids_ || claim.NamesIds();
    for (std::size_t like = kNoItem; pods-- > 0; ++pods_) {
      const std::size_t first = items_.size();
      for (std::size_t part = 0; part < claim.parts(); ++part) {
        for (std::int64_t n = 0; n < claim.CountOf(part); ++n) {
          const std::size_t not_before = items_.size() == first ? like
                                         : n > 0                ? items_.size() - 1
                                                                : kNoItem;
          items_.push_back({&claim, part, pods_, first, not_before});
        }
      }
      like = first;
    }
  }

  // Amounts of slots, cores and memory. Claims and their parts compete for these, which
  // Cards::Bound does not see.
  using Totals = std::array<double, 3>;

  // Returns a lower bound on what one pod's shares take.
  [[nodiscard]] Totals LeastUseOf(const Claim& claim) const {
    Totals need{};
    for (std::size_t part = 1; part < claim.parts(); ++part) {
      Totals least = {1, kAllCores, 1e30};
      for (std::size_t i = 0; i < cards_.size(); ++i) {
        for (const DeviceSlice& slice : cards_.SlicesOf(i, claim, part)) {
          least = {std::min(least[0], slice.slots == 0 ? 1.0 : 0.0),
                   std::min<double>(least[1], slice.cores),
                   std::min(least[2], static_cast<double>(slice.memory))};
        }
      }
      for (std::size_t k = 0; k < need.size(); ++k)
        need.at(k) += least.at(k) * static_cast<double>(claim.CountOf(part));
    }
    return need;
  }

  // Returns an upper bound on the pods of the last claim, from the totals over all devices. It is
  // -1 if the other claims cannot fit.
  [[nodiscard]] std::int64_t JointBound() const {
    Totals have{};
    for (std::size_t i = 0; i < cards_.size(); ++i) {
      const Load& load = cards_.load(i);
      if (load.is_closed || cards_.node().pools[cards_.pool(i)].resource != last_->resource)
        continue;
      have[0] += std::max(0, cards_.device(i).slots - load.tenants);
      have[1] += kAllCores - load.cores;
      have[2] += static_cast<double>(MemoryLimit(cards_.device(i)) - load.memory);
    }
    for (double& size : have) size *= 1 + 1e-9;  // so that rounding never lowers the bound
    for (const Claim& claim : other_claims_) {
      const Totals least = LeastUseOf(claim);
      for (std::size_t k = 0; k < have.size(); ++k)
        have.at(k) -= least.at(k) * static_cast<double>(claim.pods);
    }
    const Totals need = LeastUseOf(*last_);
    double pods = kMaxFit;
    for (std::size_t k = 0; k < need.size(); ++k) {
      if (have.at(k) < 0) return -1;
      if (need.at(k) > 0) pods = std::min(pods, have.at(k) / need.at(k));
    }
    return static_cast<std::int64_t>(pods);
  }

  // Tries the packing that spreads the pods evenly. The search fills the first devices first, and
  // so would reach this one last.
  void TryEvenly() {
    if (!last_->has_one_part()) return;
    DeviceLoads cards = cards_;
    std::vector<Grant> grants;
    for (const Claim& claim : other_claims_) {
      if (!claim.has_one_part() || cards.Bound(claim) < claim.pods) return;
      for (std::int64_t pod = 0; pod < claim.pods; ++pod, ++steps_) {
        for (const Grant& grant : cards.AddEvenly(claim)) grants.push_back(grant);
      }
    }
    if (const std::int64_t found = std::min(wanted_, cards.Bound(*last_)); found > best_) {
      best_ = found;
      best_grants_ = std::move(grants);
      best_cards_ = std::move(cards);
    }
  }

  // Returns whether the grants so far may lead to more pods than the best packing has. Between two
  // pods, it also records them if they are the best.
  bool IsPromising() {
    const std::size_t next = grants_.size();
    if (next < items_.size() && items_[next].first != next) return true;
    const std::int64_t placed = (next < items_.size() ? items_[next].pod : pods_) - other_pods_;
    const std::int64_t most =
        std::min(wanted_, std::max<std::int64_t>(0, placed) + cards_.Bound(*last_));
    if (const std::int64_t found = last_->has_one_part() ? most : placed;
        placed >= 0 && found > best_) {
      best_ = found;
      best_grants_ = grants_;
      best_cards_ = cards_;
    }
    return most > best_;
  }

  // Grants the next item its first option from the cursor on. Returns false if there is none.
  bool Descend(Cursor from) {
    const Item& item = items_[grants_.size()];
    const std::size_t lowest = item.not_before == kNoItem ? 0 : grants_[item.not_before].device;
    const auto earlier = absl::MakeConstSpan(grants_).subspan(item.first);
    for (std::size_t i = std::max(from.device, lowest); i < cards_.size(); ++i) {
      const DeviceSlices slices = cards_.SlicesOf(i, *item.claim, item.part);
      const DeviceSlice* admitted = nullptr;
      for (std::size_t n = 0; n < slices.size(); ++n) {
        const Grant grant{item.part, i, slices[n]};
        if (!cards_.load(i).Admits(cards_.device(i), grant.cut)) continue;
        const DeviceSlice* const before = std::exchange(admitted, &slices[n]);
        if (before != nullptr && before->twin >= 0 && before->twin == grant.cut.twin &&
            before->layout == grant.cut.layout)
          continue;
        if (i == from.device && n < from.slice) continue;
        if (!cards_.MayJoin(*item.claim, earlier, grant) || HasEarlierTwin(i, lowest, earlier))
          break;
        undo_.push_back({cards_.load(i), n});
        cards_.Add(grants_.emplace_back(grant));
        return true;
      }
    }
    return false;
  }

  // Returns whether a device from `lowest` up to this one is just like it, and so was tried
  // already.
  [[nodiscard]] bool HasEarlierTwin(std::size_t device, std::size_t lowest,
                                    absl::Span<const Grant> earlier) const {
    const auto is_used = [&](std::size_t i) {
      return std::any_of(earlier.begin(), earlier.end(),
                         [&](const Grant& grant) { return grant.device == i; });
    };

    for (std::size_t i = lowest; i < device && !names_ids_; ++i) {
      if (cards_.load(i) == cards_.load(device) && cards_.pool(i) == cards_.pool(device) &&
          SharesAlike(cards_.device(i), cards_.device(device)) && !is_used(i) && !is_used(device)) {
        return true;
      }
    }
    return false;
  }

  DeviceLoads cards_;
  absl::Span<const Claim> other_claims_;
  const Claim* last_;
  bool names_ids_;  // some claim names ids, so no two devices are alike
  std::vector<Item> items_;
  std::int64_t pods_ = 0;        // how many pods have items
  std::int64_t other_pods_ = 0;  // how many of those are of the other claims
  std::int64_t wanted_ = 0;

  std::vector<Grant> grants_;  // by item, so far
  std::vector<Undo> undo_;
  std::int64_t steps_ = 0;
  bool gave_up_ = false;

  std::int64_t best_ = -1;
  std::vector<Grant> best_grants_;
  DeviceLoads best_cards_;
};

}  // namespace gangfit::detail
