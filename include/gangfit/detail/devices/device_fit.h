// How many pods a node's devices have room for: alone, and beside those that a search has put
// there.
//
// Whole devices in one pool need only a division. Several pools need packing.h, and shares need
// sharing/share_packing.h, and devices with attributes need claims/assignment_search.h; those
// searches are bounded by a number of steps.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/room.h"
#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/devices/claims/assign.h"
#include "gangfit/detail/devices/claims/remote_views.h"
#include "gangfit/detail/devices/device_room.h"
#include "gangfit/detail/devices/visibility.h"

namespace gangfit::detail {

// Returns how many pods of a claim for whole devices fit on a node. `devices` is null if the node
// lists none, and `free_amount` is its free amount of the claim's resource.
// REQUIRES: the claim has no shares.
inline std::int64_t FitAlone(const NodeDevices* devices, bool has_unknown_ids, const Claim& claim,
                             std::int64_t free_amount) {
  GANGFIT_ASSERT(claim.shares.empty());
  const DeviceVisibility visibility = VisibilityOf(devices, has_unknown_ids, claim);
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

// Returns whether any share that names no ids fits on both nodes alike, provided that the ids of
// both are known.
bool SameForShares(const NodeDevices& x, const NodeDevices& y);

// Returns how many pods of `claim` fit beside `others`, up to `most`. It is for the case that some
// of these claims have shares.
std::int64_t FitWithShares(const NodeDevices& devices, absl::Span<const Claim> others,
                           const Claim& claim, std::int64_t most, PackingEffort& effort);

// Returns how many pods with all these claims fit on the node, up to `most`. For claims that span
// nodes, that is only an upper bound.
inline std::int64_t FitAlone(const DeviceRoom& room, const Room& free, Slot node,
                             const Claims& claims, std::int64_t most, PackingEffort& effort) {
  const NodeDevices* const devices = room.On(node);
  const bool has_unknown_ids =
      devices != nullptr && DeviceRoom::HasUnknownIds(*devices, node, free);
  bool is_assigned = false;
  for (const Claim& claim : claims) {
    if (IsAssigned(devices, has_unknown_ids, claim)) {
      is_assigned = true;
    } else if (claim.shares.empty()) {
      most =
          std::min(most, FitAlone(devices, has_unknown_ids, claim, free.At(node, claim.resource)));
    } else {
      const bool has_ids = claim.on_empty_devices ? ListsResource(devices, claim.resource)
                                                  : VisibilityOf(devices, has_unknown_ids, claim) ==
                                                        DeviceVisibility::kIds;
      most = devices != nullptr && has_ids ? FitWithShares(*devices, {}, claim, most, effort) : 0;
    }
  }
  if (!is_assigned || most == 0) return most;
  const Claimants pods{node, claims, most, has_unknown_ids};
  return FitClaimants(room, {&pods}, ClaimScope::kOneNode, effort);
}

// The claims that one search has placed so far, by node. It assigns no devices: a pod fits if some
// packing of all the claims exists, so the search never branches on devices.
class PlannedClaims {
 public:
  PlannedClaims(const DeviceRoom& room, const Room& free) : room_(&room), free_(&free) {}

  // Returns whether some packing ran out of steps and was taken not to fit. The search can then
  // prove nothing.
  [[nodiscard]] bool gave_up() const { return effort_.gave_up; }
  // Returns the work that packing has done since the last call.
  [[nodiscard]] std::int64_t TakeWork() const { return std::exchange(effort_.work, 0); }

  // Records the claims of `pods` pods on the node. `step` names this call for Undo.
  // REQUIRES: the pods have not taken their room yet, and no earlier call has a higher step.
  void Add(std::size_t step, Slot node, const Claims& claims, std::int64_t pods) {
    GANGFIT_ASSERT(log_.empty() || log_.back().step <= step);
    if (room_->On(node) != nullptr) AddOnListed(step, node, claims, pods);
  }

  // Takes back the claims of this step and of all later ones.
  void Undo(std::size_t step) {
    while (!log_.empty() && log_.back().step >= step) UndoLast();
  }

  // Returns how many more pods with these claims fit on the node, up to `most`.
  [[nodiscard]] std::int64_t Fit(Slot node, const Claims& claims, std::int64_t most) const;

  // Returns what Fit does, and is quicker.
  // REQUIRES: `most` pods would fit if no pod were planned on any other node, by FitAlone.
  [[nodiscard]] std::int64_t FitAcrossNodes(Slot node, const Claims& claims,
                                            std::int64_t most) const;

  // Returns an upper bound on how many more pods with these claims fit in the whole cluster.
  [[nodiscard]] std::int64_t FitAnywhere(const Claims& claims) const;

  // Returns whether the two nodes' devices could swap places in any plan.
  [[nodiscard]] bool Alike(Slot a, Slot b, bool for_shares) const {
    const NodeDevices* const x = room_->On(a);
    const NodeDevices* const y = room_->On(b);
    return x == nullptr || y == nullptr ? x == y : ListedAlike(a, b, for_shares);
  }

 private:
  static constexpr std::int64_t kMostSteps = 20'000;

  struct OnNode {
    bool has_unknown_ids = false;  // as it was before the search took any of its room
    std::vector<Claim> claims;
    std::vector<Claimants> claimants;  // of its devices with attributes
    std::int32_t entangled = 0;        // how many of those are, by RemoteViews
    bool operator==(const OnNode&) const = default;
  };

  // How to undo one Add: the node had this many claims before it.
  struct Entry {
    std::size_t step;
    OnNode* node;
    std::size_t claims;
    std::size_t claimants;
    bool adds_claimants = false;
    std::optional<std::size_t> view;  // of those claimants, if they span nodes
  };

  void AddOnListed(std::size_t step, Slot node, const Claims& claims, std::int64_t pods);
  void UndoLast();
  [[nodiscard]] bool ListedAlike(Slot a, Slot b, bool for_shares) const;

  [[nodiscard]] const OnNode* Find(Slot node) const {
    const auto found = nodes_.find(node.index());
    return found == nodes_.end() ? nullptr : &found->second;
  }

  // Returns how many of the pods fit beside all planned ones that compete with them for devices
  // with attributes. If `own` is null, they must fit on their node alone.
  [[nodiscard]] std::int64_t FitBesideClaimants(Claimants pods, const OnNode* own) const;

  // Returns how many of the pods fit beside the planned claims that span nodes, and beside all the
  // claims on `own`, which may be null.
  [[nodiscard]] std::int64_t FitInCluster(const Claimants& pods, const OnNode* own) const;

  // Returns how many pods of `claim` fit beside `others`, up to `most`, if none has shares.
  [[nodiscard]] std::int64_t FitBeside(const NodeDevices& devices, const std::vector<Claim>& others,
                                       const Claim& claim, std::int64_t most) const;

  // The work charged for setting up one packing.
  static constexpr std::int64_t kPackingWork = 16;

  const DeviceRoom* room_;
  const Room* free_;

  std::unordered_map<std::size_t, OnNode> nodes_;  // by slot
  std::vector<Entry> log_;
  mutable std::vector<std::pair<Selection, std::int64_t>> remote_bounds_;  // as they are asked for
  mutable RemoteViews views_;
  // How many pods fit, by their view and by how many were asked for, since the log last changed.
  mutable std::map<std::pair<std::size_t, std::int64_t>, std::int64_t> remote_fits_;
  mutable PackingEffort effort_{kMostSteps};
};

}  // namespace gangfit::detail
