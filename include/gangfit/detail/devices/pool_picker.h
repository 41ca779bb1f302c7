// Chooses whole devices on one node for claims that are known to fit there together.
//
// Problem: give each pod well-linked devices, and keep large pools free, without taking what a
// later pod needs.
//
// Method: the largest claim goes first. It takes the best-linked set in the tightest pool that has
// room for it, or failing that in all its pools together, provided that the other claims still fit
// afterwards. If no such choice is found, it takes what a packing of all the claims gives it.
//
// Cost: for each claim, at most one link search and one short packing for each pool.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/devices/device_room.h"
#include "gangfit/detail/devices/links.h"
#include "gangfit/detail/devices/packing.h"

namespace gangfit::detail {

// Works on a copy of the node's free counts.
class PoolPicker {
 public:
  using Devices = std::vector<std::size_t>;  // in the node's order

  // See DevicePicker::Pick.
  static std::vector<Devices> Pick(const NodeDevices& node, std::vector<Claim>&& claims,
                                   std::size_t pairs) {
    std::vector<std::size_t> order(claims.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    StableSort(order,
               [&](std::size_t a, std::size_t b) { return claims[a].count > claims[b].count; });
    std::vector<Devices> picked(claims.size());
    PoolPicker picker(node, std::move(claims));
    picker.pairs_left_ = pairs;
    for (const std::size_t claim : order) {
      GANGFIT_ASSERT(picker.claims_[claim].pods <= 1);
      if (picker.claims_[claim].pods > 0) picked[claim] = picker.Serve(claim);
    }
    return picked;
  }

 private:
  // The solver packed these claims in far fewer steps than this.
  static constexpr std::int64_t kStepsForAll = 20'000'000;
  static constexpr std::int64_t kStepsForOneTry = 2'000;

  PoolPicker(const NodeDevices& node, std::vector<Claim> claims)
      : list_(node.list),
        pools_(node.pools),
        users_(node.users),
        claims_(std::move(claims)),
        unserved_(std::count_if(claims_.begin(), claims_.end(),
                                [](const Claim& claim) { return claim.pods > 0; })) {}

  // Chooses and takes the devices of one claim.
  Devices Serve(std::size_t index) {
    const Claim claim = claims_[index];
    claims_[index].pods = 0;
    --unserved_;
    absl::InlinedVector<std::size_t, 4> fitting_pools;
    for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
      if (claim.Allows(pools_[pool]) && pools_[pool].free >= claim.count)
        fitting_pools.push_back(pool);
    }
    StableSort(fitting_pools,
               [&](std::size_t a, std::size_t b) { return pools_[a].free < pools_[b].free; });
    for (const std::size_t pool : fitting_pools) {
      Devices devices =
          BestLinkedFrom(claim.count, [&](std::size_t other) { return other == pool; });
      if (TakeIfTheRestFits(devices)) return devices;
    }
    if (!claim.one_domain) {
      Devices devices =
          BestLinkedFrom(claim.count, [&](std::size_t pool) { return claim.Allows(pools_[pool]); });
      if (TakeIfTheRestFits(devices)) return devices;
    }
    return TakeAsPacked(index);
  }

  // Returns the best-linked `count` free devices in the pools for which `from` is true.
  template <class From>
  Devices BestLinkedFrom(std::int64_t count, const From& from) {
    absl::InlinedVector<std::size_t, 16> free;
    for (std::size_t i = 0; i < users_.size(); ++i) {
      if (users_[i] == 0 && list_->devices()[i].healthy && from(list_->PoolOf(i)))
        free.push_back(i);
    }
    if (pairs_left_ < free.size() * free.size()) return {free.begin(), free.begin() + count};
    pairs_left_ -= free.size() * free.size();
    return BestLinked(list_->scores(), free, static_cast<std::size_t>(count));
  }

  void Use(const Devices& devices, std::int32_t step) {
    for (const std::size_t device : devices) {
      users_[device] += step;
      pools_[list_->PoolOf(device)].free -= step;
    }
  }

  // Takes the devices and returns true if the unserved claims are then shown to fit.
  bool TakeIfTheRestFits(const Devices& devices) {
    Use(devices, 1);
    if (unserved_ == 0 || pools_.size() == 1 ||
        Packing(pools_, claims_).Solve(kStepsForOneTry) == Packing::Result::kFits) {
      return true;
    }
    Use(devices, -1);
    return false;
  }

  // Takes as many devices from each pool as a packing of all the unserved claims gives this one.
  Devices TakeAsPacked(std::size_t index) {
    claims_[index].pods = 1;
    Packing packing(pools_, claims_);
    if (packing.Solve(kStepsForAll) != Packing::Result::kFits) {
      throw std::logic_error("the devices of a plan could not be laid out");
    }
    claims_[index].pods = 0;
    Devices devices;
    for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
      const Devices part = BestLinkedFrom(packing.Taken(index, pool),
                                          [&](std::size_t other) { return other == pool; });
      devices.insert(devices.end(), part.begin(), part.end());
    }
    std::sort(devices.begin(), devices.end());
    Use(devices, 1);
    return devices;
  }

  const DeviceList* list_;
  absl::InlinedVector<PoolRoom, 1> pools_;
  absl::InlinedVector<std::int32_t, 4> users_;
  std::vector<Claim> claims_;  // a claim that has been served has no pods
  std::ptrdiff_t unserved_;
  std::size_t pairs_left_ = 0;  // how many more pairs the link searches may look at
};

}  // namespace gangfit::detail
