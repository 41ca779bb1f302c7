// The entry points to the searches within one node: packing, picking and appraising devices. They
// share their inner loops, so this is the one file that compiles them.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/device_fit.h"
#include "gangfit/detail/devices/packing.h"
#include "gangfit/detail/devices/picker.h"
#include "gangfit/detail/devices/pool_picker.h"
#include "gangfit/detail/devices/sharing/pieces.h"
#include "gangfit/detail/devices/sharing/share_packing.h"
#include "gangfit/detail/devices/sharing/share_picker.h"
#include "gangfit/detail/devices/sharing/slice_chooser.h"
#include "gangfit/detail/fit/appraiser.h"
#include "gangfit/detail/fit/mix_appraiser.h"

namespace gangfit::detail {

namespace {

// The device of a shared claim is like no other, since the claim's pods must come to it.
bool SameForClaims(const NodeDevices& x, const NodeDevices& y, const ClaimBook& book) {
  if (!x.list->has_claimable() && !y.list->has_claimable()) return true;
  const auto is_used = [](std::int32_t users) { return users > 0; };
  return x.users == y.users && x.list->devices() == y.list->devices() &&
         x.list->counters() == y.list->counters() &&
         (book.held.empty() || std::none_of(x.users.begin(), x.users.end(), is_used));
}

}  // namespace

bool SameForShares(const NodeDevices& x, const NodeDevices& y) {
  bool alike = x.users == y.users && x.pools == y.pools && x.untrusted == y.untrusted;
  for (std::size_t i = 0; alike && i < x.users.size(); ++i) {
    const Device& a = x.list->devices()[i];
    const Device& b = y.list->devices()[i];
    alike = a.healthy == b.healthy && SharesAlike(a, b) && x.list->PoolOf(i) == y.list->PoolOf(i) &&
            x.tenants.On(i) == y.tenants.On(i);
  }
  return alike;
}

std::int64_t FitWithShares(const NodeDevices& devices, absl::Span<const Claim> others,
                           const Claim& claim, std::int64_t most, PackingEffort& effort) {
  const DeviceLoads cards(devices, claim.any_health, claim.on_empty_devices);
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

void PlannedClaims::AddOnListed(std::size_t step, Slot node, const Claims& claims,
                                std::int64_t pods) {
  const NodeDevices* const devices = room_->On(node);
  const auto [entry, added] = nodes_.try_emplace(node.index());
  OnNode& own = entry->second;
  if (added) own.has_unknown_ids = DeviceRoom::HasUnknownIds(*devices, node, *free_);
  log_.push_back({step, &own, own.claims.size(), own.claimants.size()});
  bool is_assigned = false;
  for (const Claim& claim : claims) {
    if (IsAssigned(devices, own.has_unknown_ids, claim)) {
      is_assigned = true;
    } else if (ListsResource(devices, claim.resource)) {
      own.claims.emplace_back(claim).pods = pods;
    }
  }
  if (!is_assigned) return;
  own.claimants.push_back({node, claims, pods, own.has_unknown_ids});
  log_.back().adds_claimants = true;
  if (SpansNodes(claims)) log_.back().view = views_.Of(*room_, node, claims, effort_);
  if (log_.back().view == RemoteViews::kEntangled) ++own.entangled;
  remote_fits_.clear();
}

void PlannedClaims::UndoLast() {
  log_.back().node->claims.resize(log_.back().claims);
  log_.back().node->claimants.resize(log_.back().claimants);
  if (log_.back().view == RemoteViews::kEntangled) --log_.back().node->entangled;
  if (log_.back().adds_claimants) remote_fits_.clear();
  log_.pop_back();
}

std::int64_t PlannedClaims::Fit(Slot node, const Claims& claims, std::int64_t most) const {
  const OnNode* const own = Find(node);
  if (own == nullptr) {
    most = FitAlone(*room_, *free_, node, claims, most, effort_);
    return SpansNodes(claims) ? FitAcrossNodes(node, claims, most) : most;
  }
  const NodeDevices* const devices = room_->On(node);
  bool is_assigned = false;
  for (const Claim& claim : claims) {
    if (IsAssigned(devices, own->has_unknown_ids, claim)) {
      is_assigned = true;
      continue;
    }
    const bool has_ids =
        VisibilityOf(devices, own->has_unknown_ids, claim) == DeviceVisibility::kIds;
    const auto shares_it = [&](const Claim& other) {
      return other.resource == claim.resource && !other.shares.empty();
    };
    if (shares_it(claim) || std::any_of(own->claims.begin(), own->claims.end(), shares_it)) {
      most = has_ids ? FitWithShares(*devices, own->claims, claim, most, effort_) : 0;
      continue;
    }
    most = std::min(
        most, FitAlone(devices, own->has_unknown_ids, claim, free_->At(node, claim.resource)));
    if (most > 0 && has_ids) most = FitBeside(*devices, own->claims, claim, most);
  }
  return is_assigned && most > 0
             ? FitBesideClaimants({node, claims, most, own->has_unknown_ids}, own)
             : most;
}

std::int64_t PlannedClaims::FitAcrossNodes(Slot node, const Claims& claims,
                                           std::int64_t most) const {
  if (Find(node) != nullptr) return Fit(node, claims, most);
  if (most == 0 || !SpansNodes(claims)) return most;
  const NodeDevices* const devices = room_->On(node);
  const bool has_unknown_ids =
      devices != nullptr && DeviceRoom::HasUnknownIds(*devices, node, *free_);
  return FitBesideClaimants({node, claims, most, has_unknown_ids}, nullptr);
}

std::int64_t PlannedClaims::FitBesideClaimants(Claimants pods, const OnNode* own) const {
  // What fails on this node alone must not send the search back through all the others.
  if (own != nullptr) {
    std::vector<const Claimants*> all;
    all.reserve(own->claimants.size() + 1);
    for (const Claimants& each : own->claimants) all.push_back(&each);
    all.push_back(&pods);
    pods.pods = FitClaimants(*room_, all, ClaimScope::kOneNode, effort_);
    if (pods.pods == 0) return 0;
    if (own->entangled > 0) return FitInCluster(pods, own);
  }
  if (!SpansNodes(pods.claims)) return pods.pods;
  const std::size_t view = views_.Of(*room_, pods.node, pods.claims, effort_);
  if (view == RemoteViews::kEntangled) return FitInCluster(pods, own);
  const auto [known, added] = remote_fits_.try_emplace({view, pods.pods});
  if (added) {
    Claimants stand_in = views_.StandIn(view);
    stand_in.pods = pods.pods;
    known->second = FitInCluster(stand_in, nullptr);
  }
  return known->second;
}

std::int64_t PlannedClaims::FitInCluster(const Claimants& pods, const OnNode* own) const {
  constexpr std::int64_t kEntriesPerUnit = 8;
  effort_.work += std::ssize(log_) / kEntriesPerUnit;
  std::vector<const Claimants*> all;
  std::map<std::size_t, Claimants> by_view;
  for (const Entry& entry : log_) {
    if (!entry.adds_claimants) continue;
    const Claimants& planned = entry.node->claimants[entry.claimants];
    if (entry.node == own || entry.node->entangled > 0) {
      all.push_back(&planned);
    } else if (entry.view) {
      const auto [merged, added] = by_view.try_emplace(*entry.view, views_.StandIn(*entry.view));
      merged->second.pods += planned.pods;
      if (added) all.push_back(&merged->second);
    }
  }
  all.push_back(&pods);
  return FitClaimants(*room_, all, ClaimScope::kCluster, effort_);
}

std::int64_t PlannedClaims::FitAnywhere(const Claims& claims) const {
  if (!SpansNodes(claims)) return kMaxFit;
  const Selection& selection = claims.back().selection;
  auto known = std::find_if(remote_bounds_.begin(), remote_bounds_.end(),
                            [&](const auto& each) { return each.first == selection; });
  if (known == remote_bounds_.end())
    known = remote_bounds_.emplace(known, selection, MostByRemoteDevices(*room_, selection));
  std::int64_t most = known->second;
  for (const auto& [slot, node] : nodes_) {
    for (const Claimants& each : node.claimants)
      most -= each.claims.back().selection == selection ? each.pods : 0;
  }
  return std::max<std::int64_t>(most, 0);
}

bool PlannedClaims::ListedAlike(Slot a, Slot b, bool for_shares) const {
  const NodeDevices* const x = room_->On(a);
  const NodeDevices* const y = room_->On(b);
  const auto view = [&](Slot node, const NodeDevices& devices) {
    const OnNode* const own = Find(node);
    OnNode seen = own != nullptr ? *own : OnNode{DeviceRoom::HasUnknownIds(devices, node, *free_)};
    for (Claimants& each : seen.claimants) each.node = Slot();
    return seen;
  };
  const auto alike = [](const Account& p, const Account& q) {
    return p.uncharged() == q.uncharged() && p.lists_all() == q.lists_all();
  };
  return x->pools == y->pools && x->untrusted == y->untrusted &&
         std::equal(x->accounts.begin(), x->accounts.end(), y->accounts.begin(), alike) &&
         view(a, *x) == view(b, *y) && (!for_shares || SameForShares(*x, *y)) &&
         SameForClaims(*x, *y, room_->claims());
}

std::int64_t PlannedClaims::FitBeside(const NodeDevices& devices, const std::vector<Claim>& others,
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

std::vector<DevicePicker::Devices> DevicePicker::Pick(const NodeDevices& node,
                                                      std::vector<Claim> claims,
                                                      std::size_t pairs) {
  return PoolPicker::Pick(node, std::move(claims), pairs);
}

std::optional<std::vector<Grants>> PickByPolicy(const NodeSharePolicy& policy,
                                                absl::Span<const Claim> claims) {
  std::vector<std::size_t> order(claims.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  StableSort(order, [&](std::size_t a, std::size_t b) {
    return claims[a].Difficulty() > claims[b].Difficulty();
  });
  std::vector<Grants> grants(claims.size());
  SliceChooser chooser(policy);
  for (const std::size_t i : order) {
    if (!chooser.Add(claims[i], grants[i])) return std::nullopt;
  }
  return grants;
}

std::optional<std::vector<Grants>> PickAsPacked(const DeviceLoads& cards,
                                                absl::Span<const Claim> claims) {
  GANGFIT_ASSERT(!claims.empty());
  std::vector<Claim> order = MergePieces(cards, claims, claims.front().resource);
  std::vector<Grants> packed;
  for (const std::int64_t steps : {50'000, 2'000'000}) {
    for (std::size_t turn = 0; turn < order.size() && packed.empty(); ++turn) {
      std::vector<Claim> tried = order;
      const auto last = tried.end() - static_cast<std::ptrdiff_t>(turn + 1);
      std::rotate(last, last + 1, tried.end());
      SharePacking packing(cards, absl::MakeConstSpan(tried).first(tried.size() - 1), tried.back());
      if (packing.Solve(tried.back().pods, steps) < tried.back().pods) continue;
      packed = packing.TakeGrants();
      order = tried;
    }
  }
  if (packed.empty()) return std::nullopt;
  std::vector<Grants> grants(claims.size());
  auto next = packed.begin();
  for (const Claim& like : order) {
    for (std::size_t i = 0; i < claims.size(); ++i) {
      for (const ClaimPiece& piece : PiecesOf(cards, claims[i])) {
        if (!piece.claim.IsLike(like)) continue;
        for (const Grant& grant : *next++)
          grants[i].push_back({grant.part + piece.offset, grant.device, grant.cut});
      }
    }
  }
  return grants;
}

std::unique_ptr<Appraiser> Appraiser::Create(const State& state, ResourceId resource) {
  return std::make_unique<MixAppraiser>(state, resource);
}

}  // namespace gangfit::detail
