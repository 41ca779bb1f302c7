// Chooses a pod's devices on one node by a SharePolicy, one at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "gangfit/detail/devices/sharing/cards.h"
#include "gangfit/detail/devices/sharing/node_value.h"
#include "gangfit/detail/devices/sharing/policy.h"

namespace gangfit::detail {

class CardChooser {
 public:
  explicit CardChooser(const CardPolicy& policy)
      : cards_(policy.cards),
        spreads_(policy.goal == SharePolicy::kSpread),
        value_(policy.goal == SharePolicy::kLeastFragmentation ? policy.value : nullptr),
        tally_{.cpu = policy.cpu, .memory = policy.memory} {
    const Cards& cards = *cards_;
    for (std::size_t i = 0; i < cards.size(); ++i) {
      if (cards.node().pools[cards.pool(i)].resource != policy.resource) continue;
      const std::int32_t left = cards.Left(i, cards.load(i));
      ++devices_;
      left_ += left;
      tally_.empty_devices += cards.load(i).is_empty() ? 1 : 0;
      if (value_ != nullptr) tally_.usable += value_->Usable(left);
    }
  }

  [[nodiscard]] std::int64_t left() const { return left_; }  // thousandths of a device
  [[nodiscard]] double FreePart() const {
    return devices_ == 0 ? 0
                         : static_cast<double>(left_) / static_cast<double>(devices_ * kWholeMilli);
  }
  [[nodiscard]] double Worth() const { return value_ != nullptr ? value_->Of(tally_) : 0; }

  // Adds one pod to the cards. It does not look ahead, so it may fail where a packing exists.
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
  struct Option {
    Grant grant;
    std::int32_t before = 0;  // what is left of the device
    std::int32_t after = 0;
    NodeTally tally;
    std::pair<double, std::int32_t> merit;
  };

  [[nodiscard]] const DeviceSlice* BestCut(std::size_t device, const DeviceSlices& cuts) const {
    const Load& load = cards_->load(device);
    const DeviceSlice* best = nullptr;
    std::int32_t highest = -1;
    for (const DeviceSlice& cut : cuts) {
      if (!load.Admits(cards_->device(device), cut)) continue;
      const std::int32_t merit = cuts.size() > 1 ? cards_->kind(device).Merit(load, cut) : 0;
      if (merit <= highest) continue;
      best = &cut;
      highest = merit;
    }
    return best;
  }

  [[nodiscard]] std::optional<Option> Best(const Claim& claim, std::size_t part,
                                           const Grants& earlier) const {
    std::optional<Option> best;
    std::pair<std::int32_t, std::int32_t> last{-1, -1};
    for (std::size_t i = 0; i < cards_->size(); ++i) {
      const DeviceSlices cuts = cards_->CutsOf(i, claim, part);
      const DeviceSlice* const cut = BestCut(i, cuts);
      if (cut == nullptr) continue;
      Load load = cards_->load(i);
      Option option{{part, i, *cut}, cards_->Left(i, load), 0, tally_};
      if (!cards_->MayJoin(claim, earlier, option.grant)) continue;
      option.tally.empty_devices -= load.is_empty() ? 1 : 0;
      load.Add(cards_->device(i), *cut);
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

  Cards* cards_;
  bool spreads_;
  const NodeValue* value_;
  NodeTally tally_;
  std::int64_t devices_ = 0;
  std::int64_t left_ = 0;
};

}  // namespace gangfit::detail
