// How many pods a node's devices take: alone, and beside those that a search has put there.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/room.h"
#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/devices/device_room.h"
#include "gangfit/detail/devices/visibility.h"

namespace gangfit::detail {

// `devices` is null for a node that lists none. `free_amount` is that of the claim's resource, of
// which it has no shares.
inline std::int64_t FitAlone(const NodeDevices* devices, bool blind, const Claim& claim,
                             std::int64_t free_amount) {
  GANGFIT_ASSERT(claim.shares.empty());
  const DeviceVisibility visibility = VisibilityOf(devices, blind, claim);
  const Account* const account = devices != nullptr ? devices->AccountOf(claim.resource) : nullptr;
  const std::int64_t by_count =
      account == nullptr
          ? kMaxFit
          : std::max<std::int64_t>(0, free_amount - account->uncharged()) / claim.count;
  if (visibility == DeviceVisibility::kAnything) return by_count;
  if (visibility == DeviceVisibility::kNothing) return claim.has_rule() ? 0 : by_count;
  std::int64_t total = 0;
  std::size_t pools = 0;
  bool allows_all = true;
  for (const PoolRoom& pool : devices->pools) {
    if (pool.resource != claim.resource) continue;
    ++pools;
    const std::int64_t free = claim.FreeIn(pool);
    if (claim.Allows(pool)) {
      total += claim.one_domain ? free - free % claim.count : free;
    } else {
      allows_all = false;
    }
  }
  if (visibility == DeviceVisibility::kIds) return total / claim.count;
  const bool in_one_domain = visibility == DeviceVisibility::kNodeChoice && pools == 1;
  return allows_all && (in_one_domain || !claim.one_domain) ? by_count : 0;
}

// Whether shares that name no ids fit both alike, if both give ids.
bool CardsAlike(const NodeDevices& x, const NodeDevices& y);

// What a packing that was cut short has found is a lower bound, and sets `gave_up`.
struct PackingEffort {
  std::int64_t most_steps = 0;
  std::int64_t work = 0;
  bool gave_up = false;
};

// How many more pods fit beside `others`, up to `most`, where it or they have shares.
std::int64_t FitWithShares(const NodeDevices& devices, absl::Span<const Claim> others,
                           const Claim& claim, std::int64_t most, PackingEffort& effort);

// Up to `most` pods.
inline std::int64_t FitAlone(const DeviceRoom& room, const Room& free, Slot node,
                             const Claims& claims, std::int64_t most, PackingEffort& effort) {
  const NodeDevices* const devices = room.On(node);
  const bool blind = devices != nullptr && DeviceRoom::IsBlind(*devices, node, free);
  for (const Claim& claim : claims) {
    if (claim.shares.empty()) {
      most = std::min(most, FitAlone(devices, blind, claim, free.At(node, claim.resource)));
    } else {
      const bool has_ids = claim.on_empty_devices
                               ? Lists(devices, claim.resource)
                               : VisibilityOf(devices, blind, claim) == DeviceVisibility::kIds;
      most = has_ids ? FitWithShares(*devices, {}, claim, most, effort) : 0;
    }
  }
  return most;
}

// The claims of one search, by node. It fixes no device: what counts is that some packing exists,
// so the search has no choice of devices to branch on.
class PlannedClaims {
 public:
  PlannedClaims(const DeviceRoom& room, const Room& free) : room_(&room), free_(&free) {}

  // Whether some packing was too hard, and was taken not to fit. Nothing is proved after that.
  [[nodiscard]] bool gave_up() const { return effort_.gave_up; }
  [[nodiscard]] std::int64_t TakeWork() const { return std::exchange(effort_.work, 0); }

  // Call it before the pods take their room. `step` rises, and names this call for Undo.
  void Add(std::size_t step, Slot node, const Claims& claims, std::int64_t pods) {
    GANGFIT_ASSERT(log_.empty() || log_.back().step <= step);
    if (room_->On(node) != nullptr) AddOnListed(step, node, claims, pods);
  }

  // Takes back this step and all later ones.
  void Undo(std::size_t step) {
    while (!log_.empty() && log_.back().step >= step) UndoLast();
  }

  // How many more pods fit, up to `most`.
  [[nodiscard]] std::int64_t Fit(Slot node, const Claims& claims, std::int64_t most) const;

  // Whether their devices could swap places in any plan.
  [[nodiscard]] bool Alike(Slot a, Slot b, bool for_shares) const {
    const NodeDevices* const x = room_->On(a);
    const NodeDevices* const y = room_->On(b);
    return x == nullptr || y == nullptr ? x == y : ListedAlike(a, b, for_shares);
  }

 private:
  static constexpr std::int64_t kMostSteps = 20'000;

  struct OnNode {
    bool blind = false;  // as it was before the search took any of its room
    std::vector<Claim> claims;
    bool operator==(const OnNode&) const = default;
  };

  struct Entry {
    std::size_t step;
    OnNode* node;
    std::size_t claims;
  };

  void AddOnListed(std::size_t step, Slot node, const Claims& claims, std::int64_t pods);
  void UndoLast();
  [[nodiscard]] bool ListedAlike(Slot a, Slot b, bool for_shares) const;

  [[nodiscard]] const OnNode* Find(Slot node) const {
    const auto found = nodes_.find(node.index());
    return found == nodes_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] std::int64_t FitBeside(const NodeDevices& devices, const std::vector<Claim>& others,
                                       const Claim& claim, std::int64_t most) const;

  static constexpr std::int64_t kPackingWork = 16;

  const DeviceRoom* room_;
  const Room* free_;

  std::unordered_map<std::size_t, OnNode> nodes_;  // by slot
  std::vector<Entry> log_;
  mutable PackingEffort effort_{kMostSteps};
};

}  // namespace gangfit::detail
