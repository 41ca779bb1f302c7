// What pods ask of a node's devices.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/devices/device_room.h"

namespace gangfit::detail {

// A pod's shares of one resource. Copies are cheap, and compare by value.
class ClaimedShares {
 public:
  ClaimedShares() = default;
  explicit ClaimedShares(std::vector<Share> shares)
      : shares_(std::make_shared<const std::vector<Share>>(std::move(shares))) {}

  [[nodiscard]] absl::Span<const Share> all() const {
    return shares_ ? absl::MakeConstSpan(*shares_) : absl::Span<const Share>();
  }
  [[nodiscard]] bool empty() const { return shares_ == nullptr; }
  const Share& operator[](std::size_t i) const { return (*shares_)[i]; }
  bool operator==(const ClaimedShares& other) const {
    return shares_ == other.shares_ || all() == other.all();
  }

 private:
  std::shared_ptr<const std::vector<Share>> shares_;
};

// Some like pods' devices of one resource.
struct Claim {
  ResourceId resource;
  std::int64_t count = 0;                        // whole ones, for each pod
  bool one_domain = false;                       // for each pod
  bool in_fabric = false;                        // in some fabric, where none is chosen yet
  bool any_health = false;                       // to tell whether health is what stands in the way
  DeviceTrust overlooked = DeviceTrust::kExact;  // likewise for doubts up to this one
  bool on_empty_devices = false;  // of shares, for a score: a bound from above will do
  Fabrics fabrics;                // in all of these
  ClaimedShares shares;
  std::int64_t pods = 1;
  bool operator==(const Claim&) const = default;

  [[nodiscard]] bool IsLike(Claim other) const {
    other.pods = pods;
    return *this == other;
  }

  // Part 0 is its whole devices, if any, and each share is a further one.
  [[nodiscard]] std::size_t parts() const { return 1 + shares.all().size(); }
  [[nodiscard]] bool has_one_part() const { return shares.all().size() == (count > 0 ? 0 : 1); }
  [[nodiscard]] std::int64_t CountOf(std::size_t part) const {
    return part == 0 ? count : shares[part - 1].count;
  }

  [[nodiscard]] bool NamesIds() const {
    return std::any_of(shares.all().begin(), shares.all().end(), [](const Share& share) {
      return !share.ids.empty() || !share.deny_ids.empty();
    });
  }

  // Roughly, the larger is the harder to place.
  [[nodiscard]] auto Bulk() const {
    const Share none{.count = 0};
    const Share& share = shares.empty() ? none : shares[0];
    return std::tuple(count, share.cores == kAllCores, share.count, share.memory.value_or(0),
                      share.memory_percent.value_or(100), share.cores, share.profile);
  }

  [[nodiscard]] bool has_rule() const { return one_domain || in_fabric || !fabrics.empty(); }

  [[nodiscard]] bool Allows(const PoolRoom& pool) const {
    return pool.resource == resource && (pool.is_domain || !one_domain) &&
           (!in_fabric || !pool.fabrics.empty()) &&
           std::all_of(fabrics.begin(), fabrics.end(),
                       [&](FabricId fabric) { return Has(pool.fabrics, fabric); });
  }

  [[nodiscard]] std::int64_t FreeIn(const PoolRoom& pool) const {
    return pool.free + (any_health ? pool.ailing : 0);
  }
};

// Of one pod: a claim for each resource that it requests and that some node lists or a rule names.
// A claim on no resource stands for a rule that binds nothing, and so is met nowhere.
using Claims = absl::InlinedVector<Claim, 1>;

}  // namespace gangfit::detail
