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
#include "gangfit/detail/devices/claims/requests.h"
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

// The devices of one resource that each of some identical pods asks for on one node.
struct Claim {
  ResourceId resource;
  std::int64_t count = 0;   // whole devices for each pod
  bool one_domain = false;  // each pod's devices must lie in one local domain
  bool in_fabric = false;   // they must lie in some fabric; for when none is chosen yet
  // Counts unhealthy devices as free, to tell whether health is what stands in the way.
  bool any_health = false;
  // Likewise, facts with this trust or a better one are taken to be exact.
  DeviceTrust overlooked = DeviceTrust::kExact;
  // Counts shares as if no device were in use. This is for scores, where an upper bound will do.
  bool on_empty_devices = false;
  Fabrics fabrics;  // the devices must lie in all of these
  ClaimedShares shares;
  std::int64_t pods = 1;
  // Only the last of a pod's claims can have this, and that one has no resource.
  Selection selection;
  bool operator==(const Claim&) const = default;

  // Returns whether the claims differ at most in their number of pods.
  [[nodiscard]] bool IsLike(Claim other) const {
    other.pods = pods;
    return *this == other;
  }

  // Returns whether it asks for no devices by itself. It then has the pod's selection, or the rules
  // for the devices of one resource in that.
  [[nodiscard]] bool only_selects() const { return count == 0 && shares.empty(); }

  // A claim has parts: part 0 is its whole devices, even if there are none, and each share is a
  // further part.
  [[nodiscard]] std::size_t parts() const { return 1 + shares.all().size(); }
  // Returns whether it asks only for whole devices, or only for one share.
  [[nodiscard]] bool has_one_part() const { return shares.all().size() == (count > 0 ? 0 : 1); }
  // Returns how many devices each pod needs for the part.
  [[nodiscard]] std::int64_t CountOf(std::size_t part) const {
    return part == 0 ? count : shares[part - 1].count;
  }

  // Returns whether a share allows or denies devices by id.
  [[nodiscard]] bool NamesIds() const {
    return std::any_of(shares.all().begin(), shares.all().end(), [](const Share& share) {
      return !share.ids.empty() || !share.deny_ids.empty();
    });
  }

  // Returns a sort key that is larger, roughly, for claims that are harder to place.
  [[nodiscard]] auto Difficulty() const {
    const Share none{.count = 0};
    const Share& share = shares.empty() ? none : shares[0];
    return std::tuple(count, share.cores == kAllCores, share.count, share.memory.value_or(0),
                      share.memory_percent.value_or(100), share.cores, share.profile);
  }

  // Returns whether it asks for more than a number of devices.
  [[nodiscard]] bool has_rule() const { return one_domain || in_fabric || !fabrics.empty(); }

  // Returns whether the claim's rules let it take devices from the pool.
  [[nodiscard]] bool Allows(const PoolRoom& pool) const {
    return pool.resource == resource && (pool.is_domain || !one_domain) &&
           (!in_fabric || !pool.fabrics.empty()) &&
           std::all_of(fabrics.begin(), fabrics.end(),
                       [&](FabricId fabric) { return Has(pool.fabrics, fabric); });
  }

  // Returns how many of the pool's devices count as free for this claim.
  [[nodiscard]] std::int64_t FreeIn(const PoolRoom& pool) const {
    return pool.free + (any_health ? pool.unhealthy : 0);
  }
};

// The limit on each packing search, and what the searches so far have cost.
struct PackingEffort {
  std::int64_t most_steps = 0;
  std::int64_t work = 0;
  bool gave_up = false;  // some search ran out of steps, so its count is only a lower bound
};

// One pod's claims: one for each resource that it requests and that some node lists or a rule
// names. A claim with a count but no valid resource stands for a rule that binds nothing, and so is
// met nowhere.
using Claims = absl::InlinedVector<Claim, 1>;

}  // namespace gangfit::detail
