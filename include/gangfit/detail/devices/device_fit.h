// How many pods a node's devices take: alone, and beside those that a search has put there.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <unordered_map>
#include <utility>
#include <vector>

#include "gangfit/detail/base/room.h"
#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/devices/device_room.h"
#include "gangfit/detail/devices/packing.h"
#include "gangfit/detail/devices/sharing/pieces.h"
#include "gangfit/detail/devices/sharing/share_packing.h"
#include "gangfit/detail/devices/visibility.h"

namespace gangfit::detail {

// `devices` is null for a node that lists none. `free_amount` is that of the claim's resource, of
// which it has no shares.
inline std::int64_t FitAlone(const NodeDevices* devices, bool blind, const Claim& claim,
                             std::int64_t free_amount) {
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
inline bool CardsAlike(const NodeDevices& x, const NodeDevices& y) {
  bool alike = x.users == y.users && x.pools == y.pools && x.doubts == y.doubts;
  for (std::size_t i = 0; alike && i < x.users.size(); ++i) {
    const Device& a = x.list->devices()[i];
    const Device& b = y.list->devices()[i];
    alike = a.healthy == b.healthy && SharesAlike(a, b) && x.list->PoolOf(i) == y.list->PoolOf(i) &&
            x.tenants.On(i) == y.tenants.On(i);
  }
  return alike;
}

// What a packing that was cut short has found is a lower bound, and sets `gave_up`.
struct PackingEffort {
  std::int64_t most_steps = 0;
  std::int64_t work = 0;
  bool gave_up = false;
};

// How many more pods fit beside `others`, up to `most`, where it or they have shares.
inline std::int64_t FitWithShares(const NodeDevices& devices, absl::Span<const Claim> others,
                                  const Claim& claim, std::int64_t most, PackingEffort& effort) {
  const Cards cards(devices, claim.any_health, claim.on_empty_devices);
  most = std::min(most, cards.Bound(claim));
  if (most == 0 || claim.on_empty_devices || (others.empty() && claim.has_one_part())) return most;
  const auto solve = [&](absl::Span<const Claim> rest, const Claim& last, std::int64_t least) {
    SharePacking packing(cards, rest, last);
    const std::int64_t pods = packing.Solve(least, effort.most_steps);
    effort.work += 4 * packing.steps();
    effort.gave_up = effort.gave_up || packing.gave_up();
    return pods;
  };
  if (PiecesOf(cards, claim).size() == 1) {
    std::vector<Claim> rest = MergePieces(cards, others, claim.resource);
    const auto like = std::find_if(rest.begin(), rest.end(),
                                   [&](const Claim& other) { return other.IsLike(claim); });
    const std::int64_t placed = like == rest.end() ? 0 : like->pods;
    if (like != rest.end()) rest.erase(like);
    Claim last = claim;
    last.pods = placed + most;
    return solve(rest, last, placed + 1) - placed;
  }
  std::vector<Claim> all(others.begin(), others.end());
  all.push_back(claim);
  std::int64_t fitting = 0;
  for (std::int64_t pods = most; fitting < most; pods = (fitting + most + 1) / 2) {
    all.back().pods = pods;
    const std::vector<Claim> pieces = MergePieces(cards, all, claim.resource);
    const Claim& last = pieces.back();
    if (solve(absl::MakeConstSpan(pieces).first(pieces.size() - 1), last, last.pods) == last.pods) {
      fitting = pods;
    } else {
      most = pods - 1;
    }
  }
  return fitting;
}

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
    const NodeDevices* const devices = room_->On(node);
    if (devices == nullptr) return;
    const auto [entry, added] = nodes_.try_emplace(node.index());
    OnNode& own = entry->second;
    if (added) own.blind = DeviceRoom::IsBlind(*devices, node, *free_);
    log_.push_back({step, &own, own.claims.size()});
    for (const Claim& claim : claims) {
      if (Lists(devices, claim.resource)) own.claims.emplace_back(claim).pods = pods;
    }
  }

  // Takes back this step and all later ones.
  void Undo(std::size_t step) {
    for (; !log_.empty() && log_.back().step >= step; log_.pop_back()) {
      log_.back().node->claims.resize(log_.back().claims);
    }
  }

  // How many more pods fit, up to `most`.
  [[nodiscard]] std::int64_t Fit(Slot node, const Claims& claims, std::int64_t most) const {
    const OnNode* const own = Find(node);
    if (own == nullptr) return FitAlone(*room_, *free_, node, claims, most, effort_);
    const NodeDevices* const devices = room_->On(node);
    for (const Claim& claim : claims) {
      const bool has_ids = VisibilityOf(devices, own->blind, claim) == DeviceVisibility::kIds;
      const auto shares_it = [&](const Claim& other) {
        return other.resource == claim.resource && !other.shares.empty();
      };
      if (shares_it(claim) || std::any_of(own->claims.begin(), own->claims.end(), shares_it)) {
        most = has_ids ? FitWithShares(*devices, own->claims, claim, most, effort_) : 0;
        continue;
      }
      most = std::min(most, FitAlone(devices, own->blind, claim, free_->At(node, claim.resource)));
      if (most > 0 && has_ids) most = FitBeside(*devices, own->claims, claim, most);
    }
    return most;
  }

  // Whether their devices could swap places in any plan.
  [[nodiscard]] bool Alike(Slot a, Slot b, bool for_shares) const {
    const NodeDevices* const x = room_->On(a);
    const NodeDevices* const y = room_->On(b);
    if (x == nullptr || y == nullptr) return x == y;
    const auto view = [&](Slot node, const NodeDevices& devices) {
      const OnNode* const own = Find(node);
      return own != nullptr ? *own : OnNode{DeviceRoom::IsBlind(devices, node, *free_)};
    };
    const auto alike = [](const Account& p, const Account& q) {
      return p.uncharged() == q.uncharged() && p.lists_all() == q.lists_all();
    };
    return x->pools == y->pools && x->doubts == y->doubts &&
           std::equal(x->accounts.begin(), x->accounts.end(), y->accounts.begin(), alike) &&
           view(a, *x) == view(b, *y) && (!for_shares || CardsAlike(*x, *y));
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

  [[nodiscard]] const OnNode* Find(Slot node) const {
    const auto found = nodes_.find(node.index());
    return found == nodes_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] std::int64_t FitBeside(const NodeDevices& devices, const std::vector<Claim>& others,
                                       const Claim& claim, std::int64_t most) const {
    std::int64_t free = 0;
    std::size_t pools = 0;
    for (const PoolRoom& pool : devices.pools) {
      if (pool.resource != claim.resource) continue;
      free += claim.FreeIn(pool);
      ++pools;
    }
    for (const Claim& other : others)
      free -= other.resource == claim.resource ? other.count * other.pods : 0;
    most = std::min(most, free / claim.count);
    if (pools == 1 || most == 0) return most;

    std::vector<Claim> all;
    std::copy_if(others.begin(), others.end(), std::back_inserter(all),
                 [&](const Claim& other) { return other.resource == claim.resource; });
    all.push_back(claim);
    std::int64_t fitting = all.size() == 1 ? most : 0;
    for (std::int64_t pods = most; fitting < most; pods = (fitting + most + 1) / 2) {
      all.back().pods = pods;
      Packing packing(devices.pools, all);
      const Packing::Result result = packing.Solve(kMostSteps);
      effort_.work += kPackingWork + packing.work();
      effort_.gave_up = effort_.gave_up || result == Packing::Result::kGaveUp;
      if (result == Packing::Result::kFits) {
        fitting = pods;
      } else {
        most = pods - 1;
      }
    }
    return fitting;
  }

  static constexpr std::int64_t kPackingWork = 16;

  const DeviceRoom* room_;
  const Room* free_;

  std::unordered_map<std::size_t, OnNode> nodes_;  // by slot
  std::vector<Entry> log_;
  mutable PackingEffort effort_{kMostSteps};
};

}  // namespace gangfit::detail
