// Chooses the devices of one node for claims that are known to fit there together.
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

// Largest claim first, each takes the tightest pool that holds it, and there the best-linked set. A
// claim that must or may split takes the best-linked set of all. Either only if the rest still
// fits.
class PoolPicker {
 public:
  using Devices = std::vector<std::size_t>;  // in the node's order

  // Each claim is for one pod, or for none. Once the pairs are spent, links are passed over.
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
  // The search settled these claims in a small part of this.
  static constexpr std::int64_t kStepsForAll = 20'000'000;
  static constexpr std::int64_t kStepsForAWish = 2'000;

  PoolPicker(const NodeDevices& node, std::vector<Claim> claims)
      : list_(node.list),
        pools_(node.pools),
        users_(node.users),
        claims_(std::move(claims)),
        unserved_(std::count_if(claims_.begin(), claims_.end(),
                                [](const Claim& claim) { return claim.pods > 0; })) {}

  Devices Serve(std::size_t index) {
    const Claim claim = claims_[index];
    claims_[index].pods = 0;
    --unserved_;
    absl::InlinedVector<std::size_t, 4> ample;
    for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
      if (claim.Allows(pools_[pool]) && pools_[pool].free >= claim.count) ample.push_back(pool);
    }
    StableSort(ample,
               [&](std::size_t a, std::size_t b) { return pools_[a].free < pools_[b].free; });
    for (const std::size_t pool : ample) {
      Devices devices = Best(claim.count, [&](std::size_t other) { return other == pool; });
      if (TakeIfTheRestFits(devices)) return devices;
    }
    if (!claim.one_domain) {
      Devices devices =
          Best(claim.count, [&](std::size_t pool) { return claim.Allows(pools_[pool]); });
      if (TakeIfTheRestFits(devices)) return devices;
    }
    return TakeAsPacked(index);
  }

  template <class From>
  Devices Best(std::int64_t count, const From& from) {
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

  bool TakeIfTheRestFits(const Devices& devices) {
    Use(devices, 1);
    if (unserved_ == 0 || pools_.size() == 1 ||
        Packing(pools_, claims_).Solve(kStepsForAWish) == Packing::Result::kFits) {
      return true;
    }
    Use(devices, -1);
    return false;
  }

  Devices TakeAsPacked(std::size_t index) {
    claims_[index].pods = 1;
    Packing packing(pools_, claims_);
    if (packing.Solve(kStepsForAll) != Packing::Result::kFits) {
      throw std::logic_error("the devices of a plan could not be laid out");
    }
    claims_[index].pods = 0;
    Devices devices;
    for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
      const Devices part =
          Best(packing.Taken(index, pool), [&](std::size_t other) { return other == pool; });
      devices.insert(devices.end(), part.begin(), part.end());
    }
    std::sort(devices.begin(), devices.end());
    Use(devices, 1);
    return devices;
  }

  const DeviceList* list_;
  absl::InlinedVector<PoolRoom, 1> pools_;
  absl::InlinedVector<std::int32_t, 4> users_;
  std::vector<Claim> claims_;  // a served one has no pods
  std::ptrdiff_t unserved_;
  std::size_t pairs_left_ = 0;  // that link searches may look at
};

}  // namespace gangfit::detail
