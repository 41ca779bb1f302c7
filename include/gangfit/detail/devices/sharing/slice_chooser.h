// Chooses a pod's slices on one node by a SharePolicy.
//
// Method: greedy, one device at a time. The least-fragmentation policy takes the device that leaves
// the node worth most. Ties, and the binpack policy, go to the fullest device; the spread policy
// takes the emptiest.
//
// Cost: O(devices of the node) for each device that the pod needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "gangfit/detail/devices/sharing/device_loads.h"
#include "gangfit/detail/devices/sharing/node_value.h"
#include "gangfit/detail/devices/sharing/policy.h"

namespace gangfit::detail {

// Adds pods to the policy's cards, and keeps track of what the node is then worth.
class SliceChooser {
 public:
  explicit SliceChooser(const NodeSharePolicy& policy)
      : cards_(policy.cards),
        spreads_(policy.goal == SharePolicy::kSpread),
        value_(policy.goal == SharePolicy::kLeastFragmentation ? policy.value : nullptr),
        tally_{.cpu = policy.cpu, .memory = policy.memory} {
    const DeviceLoads& cards = *cards_;
    for (std::size_t i = 0; i < cards.size(); ++i) {
      if (cards.node().pools[cards.pool(i)].resource != policy.resource) continue;
      const std::int32_t left = cards.Left(i, cards.load(i));
      ++devices_;
      left_ += left;
      tally_.empty_devices += cards.load(i).is_empty() ? 1 : 0;
      if (value_ != nullptr) tally_.usable += value_->Usable(left);
    }
  }

  // Returns what is left of all the devices, in thousandths of one.
  [[nodiscard]] std::int64_t left() const { return left_; }
  [[nodiscard]] double FreeFraction() const {
    return devices_ == 0 ? 0
                         : static_cast<double>(left_) / static_cast<double>(devices_ * kWholeMilli);
  }
  [[nodiscard]] double Worth() const { return value_ != nullptr ? value_->Of(tally_) : 0; }

  // Adds one pod to the cards, and appends its slices to `grants`. It does not look ahead, so it
  // may return false although a packing exists.
  bool Add(const Claim& claim, Grants& grants) {
    for (std::size_t part = 0; part < claim.parts(); ++part) {
      for (std::int64_t n = 0; n < claim.CountOf(part); ++n) {
        const std::optional<Option> best = Best(claim, part, grants);
        if (!best) return false;
        cards_->Add(grants.emplace_back(best->grant));
        tally_ = best->tally;
        left_ -= best->before - best->after;
      }
    }
    return true;
  }

 private:
  // One choice of the next slice, and its effect.
  struct Option {
    Grant grant;
    std::int32_t before = 0;  // what is left of the device
    std::int32_t after = 0;
    NodeTally tally;
    std::pair<double, std::int32_t> merit;
  };

  // Returns the slice of the highest merit that the device admits, or null.
  [[nodiscard]] const DeviceSlice* BestSlice(std::size_t device, const DeviceSlices& slices) const {
    const Load& load = cards_->load(device);
    const DeviceSlice* best = nullptr;
    std::int32_t highest = -1;
    for (const DeviceSlice& slice : slices) {
      if (!load.Admits(cards_->device(device), slice)) continue;
      const std::int32_t merit = slices.size() > 1 ? cards_->kind(device).Merit(load, slice) : 0;
      if (merit <= highest) continue;
      best = &slice;
      highest = merit;
    }
    return best;
  }

  // Returns the best next slice for a part of a pod that has the `earlier` grants, if any fits.
  [[nodiscard]] std::optional<Option> Best(const Claim& claim, std::size_t part,
                                           const Grants& earlier) const {
    std::optional<Option> best;
    std::pair<std::int32_t, std::int32_t> last{-1, -1};
    for (std::size_t i = 0; i < cards_->size(); ++i) {
      const DeviceSlices slices = cards_->SlicesOf(i, claim, part);
      const DeviceSlice* const slice = BestSlice(i, slices);
      if (slice == nullptr) continue;
      Load load = cards_->load(i);
      Option option{{part, i, *slice}, cards_->Left(i, load), 0, tally_};
      if (!cards_->MayJoin(claim, earlier, option.grant)) continue;
      option.tally.empty_devices -= load.is_empty() ? 1 : 0;
      load.Add(cards_->device(i), *slice);
      option.after = cards_->Left(i, load);
      if (std::exchange(last, {option.before, option.after}) ==
          std::pair(option.before, option.after))
        continue;
      option.merit.second = spreads_ ? option.before : -option.before;
      if (value_ != nullptr) {
        option.tally.usable += value_->Usable(option.after) - value_->Usable(option.before);
        option.merit.first = value_->Of(option.tally);
      }
      if (!best || option.merit > best->merit) best = option;
    }
    return best;
  }

  DeviceLoads* cards_;
  bool spreads_;
  const NodeValue* value_;
  NodeTally tally_;
  std::int64_t devices_ = 0;
  std::int64_t left_ = 0;
};

}  // namespace gangfit::detail
