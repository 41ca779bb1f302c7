// A node's devices with their loads, as a scratch pad on which to try claims.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/devices/device_room.h"
#include "gangfit/detail/devices/sharing/device_kind.h"
#include "gangfit/detail/devices/sharing/device_slice.h"

namespace gangfit::detail {

// Returns whether `name` is allowed and not denied. An empty allow list allows every name.
inline bool PassesLists(const std::string& name, const std::vector<std::string>& allow,
                        const std::vector<std::string>& deny) {
  return (allow.empty() || std::find(allow.begin(), allow.end(), name) != allow.end()) &&
         std::find(deny.begin(), deny.end(), name) == deny.end();
}

// One slice of one device, given to one pod.
struct Grant {
  std::size_t part = 0;  // which part of its claim it serves
  std::size_t device = 0;
  DeviceSlice cut;
};

using Grants = absl::InlinedVector<Grant, 2>;

// A copy of the load on each of a node's devices. Adding pods to it does not change the node.
class DeviceLoads {
 public:
  // A device is closed if it is in use as a whole, or is unhealthy and `any_health` is false. With
  // `as_if_empty`, all are open and empty.
  DeviceLoads(const NodeDevices& node, bool any_health, bool as_if_empty = false)
      : node_(&node), loads_(node.users.size()) {
    for (std::size_t i = 0; i < loads_.size() && !as_if_empty; ++i) {
      loads_[i] = node.tenants.On(i);
      if (node.users[i] > loads_[i].tenants || !(any_health || device(i).healthy))
        loads_[i] = {.is_closed = true};
    }
  }

  [[nodiscard]] std::size_t size() const { return loads_.size(); }
  [[nodiscard]] const NodeDevices& node() const { return *node_; }
  [[nodiscard]] const Device& device(std::size_t i) const { return node_->list->devices()[i]; }
  [[nodiscard]] std::size_t pool(std::size_t i) const { return node_->list->PoolOf(i); }
  [[nodiscard]] const DeviceKind& kind(std::size_t i) const { return node_->list->KindOf(i); }
  [[nodiscard]] const Load& load(std::size_t i) const { return loads_[i]; }
  Load& load(std::size_t i) { return loads_[i]; }

  // Returns the thousandths of device `i` that are left under `load`.
  [[nodiscard]] std::int32_t Left(std::size_t i, const Load& load) const {
    if (load.is_closed) return 0;
    return load.tenants == 0 ? kWholeMilli : kind(i).Left(device(i), load);
  }

  // Returns the slices of device `i` that would serve a part of the claim. Its load may not admit
  // them.
  [[nodiscard, gnu::flatten]] DeviceSlices SlicesOf(std::size_t i, const Claim& claim,
                                                    std::size_t part) const {
    if (loads_[i].is_closed || !claim.Allows(node_->pools[pool(i)])) return {};
    if (part == 0) return {kWholeDevice};
    const Share& share = claim.shares[part - 1];
    if (!PassesLists(device(i).model, share.models, share.deny_models) ||
        !PassesLists(device(i).id, share.ids, share.deny_ids))
      return {};
    return kind(i).SlicesOf(device(i), share);
  }

  // Returns whether a pod that has the `earlier` grants may have `next` too.
  [[nodiscard]] bool MayJoin(const Claim& claim, absl::Span<const Grant> earlier,
                             const Grant& next) const {
    return std::none_of(earlier.begin(), earlier.end(), [&](const Grant& other) {
      return (claim.one_domain && pool(other.device) != pool(next.device)) ||
             (other.device == next.device && (other.part == next.part || next.cut.one_per_pod));
    });
  }

  // Returns how many more pods fit. This is exact for a claim of one part, and otherwise an upper
  // bound.
  [[nodiscard]] std::int64_t Bound(const Claim& claim) const {
    if (!claim.one_domain) return BoundIn(claim, kAnyPool);
    std::int64_t pods = 0;
    for (std::size_t i = 0; i < node_->pools.size(); ++i) pods += BoundIn(claim, i);
    return pods;
  }

  // Adds one pod on the devices with the most room, so that Bound falls by just one.
  // REQUIRES: the claim has one part, and its Bound is above 0.
  Grants AddEvenly(const Claim& claim) {
    GANGFIT_ASSERT(claim.has_one_part() && Bound(claim) > 0);
    std::size_t home = claim.one_domain ? 0 : kAnyPool;
    while (claim.one_domain && BoundIn(claim, home) == 0) ++home;
    const std::size_t part = claim.count > 0 ? 0 : 1;
    std::vector<std::pair<std::int64_t, Grant>> options;
    for (std::size_t i = 0; i < size(); ++i) {
      const DeviceSlices slices = IsIn(i, home) ? SlicesOf(i, claim, part) : DeviceSlices();
      const Vacancy vacancy = VacancyFor(device(i), loads_[i], slices);
      if (vacancy.next != nullptr) options.push_back({vacancy.tenants, {part, i, *vacancy.next}});
    }
    StableSort(options, [](const auto& a, const auto& b) { return a.first > b.first; });
    options.resize(static_cast<std::size_t>(claim.CountOf(part)));
    Grants grants;
    for (const auto& [tenants, grant] : options) Add(grants.emplace_back(grant));
    return grants;
  }

  void Add(const Grant& grant) { loads_[grant.device].Add(device(grant.device), grant.cut); }

 private:
  static constexpr std::size_t kAnyPool = SIZE_MAX;

  [[nodiscard]] bool IsIn(std::size_t i, std::size_t home) const {
    return home == kAnyPool || pool(i) == home;
  }

  // As Bound, within the pool `home`, or within all if that is kAnyPool.
  [[nodiscard]] std::int64_t BoundIn(const Claim& claim, std::size_t home) const {
    std::int64_t pods = kMaxFit;
    absl::InlinedVector<std::int64_t, 16> tenants(size());
    for (std::size_t part = 0; part < claim.parts() && pods > 0; ++part) {
      const std::int64_t count = claim.CountOf(part);
      if (count == 0) continue;
      for (std::size_t i = 0; i < size(); ++i)
        tenants[i] =
            IsIn(i, home) ? VacancyFor(device(i), loads_[i], SlicesOf(i, claim, part)).tenants : 0;
      // A device serves each pod at most once.
      for (std::int64_t last = -1; pods != last;) {
        last = pods;
        std::int64_t total = 0;
        for (const std::int64_t each : tenants) total += std::min(each, pods);
        pods = std::min(pods, total / count);
      }
    }
    return pods;
  }

  const NodeDevices* node_;
  absl::InlinedVector<Load, 8> loads_;
};

}  // namespace gangfit::detail
