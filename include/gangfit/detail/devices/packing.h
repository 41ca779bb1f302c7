// Decides whether claims for whole devices fit into a node's pools together, and how.
//
// Problem: each pod needs some devices from the pools that its claim allows. A pod that needs one
// local domain must take them all from one pool. The others may split theirs among pools.
//
// Method: the pods that need one domain are a bin packing, which is searched depth first, largest
// pod first. For each packing of those, the pods that may split are a maximum flow, found by
// augmenting paths. A greedy choice would not do: pods of 2, 2 and 3 devices fit domains of 3 and 4
// only if both pairs take the larger.
//
// Cost: exponential in the pods that need one domain, so the caller limits the steps. A step is
// O(pools), or O(pools * claims) in the flow. Identical pods and pools are not permuted.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/devices/device_room.h"

namespace gangfit::detail {

// One search. It borrows the pools and the claims.
class Packing {
 public:
  enum class Result { kFits, kDoesNotFit, kGaveUp };

  // REQUIRES: all the claims have the same `any_health`.
  Packing(absl::Span<const PoolRoom> pools, absl::Span<const Claim> claims)
      : pools_(pools), claims_(claims), free_(pools.size()), taken_(claims.size() * pools.size()) {
    for (std::size_t pool = 0; pool < pools.size() && !claims.empty(); ++pool) {
      free_[pool] = claims.front().FreeIn(pools[pool]);
    }
    for (std::size_t i = 0; i < claims.size(); ++i) {
      GANGFIT_ASSERT(claims[i].any_health == claims.front().any_health);
      if (claims[i].one_domain)
        one_domain_pods_.insert(one_domain_pods_.end(), static_cast<std::size_t>(claims[i].pods),
                                i);
    }
    StableSort(one_domain_pods_,
               [&](std::size_t a, std::size_t b) { return claims[a].count > claims[b].count; });
  }

  // Searches for about `most_steps` steps at the most.
  // REQUIRES: this is the first call.
  Result Solve(std::int64_t most_steps) {
    GANGFIT_ASSERT(steps_ == 0);
    // The pool chosen for each of `one_domain_pods_` so far. The search is a loop rather than a
    // recursion, since a node may have 1,024 such pods.
    std::vector<std::size_t> chosen;
    for (std::size_t from = 0; steps_ < most_steps; ++steps_) {
      const std::size_t pod = chosen.size();
      scans_ += pools_.size();
      if (pod == one_domain_pods_.size() && RouteSplittablePods()) return Result::kFits;
      const std::size_t pool =
          pod == one_domain_pods_.size() ? pools_.size() : NextPool(one_domain_pods_[pod], from);
      if (pool < pools_.size()) {
        Move(one_domain_pods_[pod], pool, claims_[one_domain_pods_[pod]].count);
        chosen.push_back(pool);
        const bool like_next = pod + 1 < one_domain_pods_.size() &&
                               claims_[one_domain_pods_[pod + 1]] == claims_[one_domain_pods_[pod]];
        from = like_next ? pool : 0;
      } else if (chosen.empty()) {
        return Result::kDoesNotFit;
      } else {
        Move(one_domain_pods_[pod - 1], chosen.back(), -claims_[one_domain_pods_[pod - 1]].count);
        from = chosen.back() + 1;
        chosen.pop_back();
      }
    }
    return Result::kGaveUp;
  }

  // Returns the work to charge. A step on a usual node is one unit, and one that scans many pools
  // or claims is more.
  [[nodiscard]] std::int64_t work() const {
    constexpr std::size_t kScansPerUnit = 16;
    return std::max(steps_, static_cast<std::int64_t>((taken_.size() + scans_) / kScansPerUnit));
  }
  // Returns how many devices the claim takes from the pool, once Solve has found that all fit.
  [[nodiscard]] std::int64_t Taken(std::size_t claim, std::size_t pool) const {
    return taken_[claim * pools_.size() + pool];
  }

 private:
  // Gives the claim devices of the pool, or with a negative number takes them back.
  void Move(std::size_t claim, std::size_t pool, std::int64_t devices) {
    free_[pool] -= devices;
    taken_[claim * pools_.size() + pool] += devices;
  }

  // Returns the first pool at or after `from` that has room for a pod of the claim, or the number
  // of pools. It skips a pool that is just like the one before it.
  [[nodiscard]] std::size_t NextPool(std::size_t claim, std::size_t from) const {
    for (std::size_t pool = from; pool < pools_.size(); ++pool) {
      if (free_[pool] < claims_[claim].count || !claims_[claim].Allows(pools_[pool])) continue;
      const bool repeats = pool > 0 && pool == from && free_[pool - 1] == free_[pool] &&
                           pools_[pool - 1] == pools_[pool] && Untouched(pool - 1) &&
                           Untouched(pool);
      if (!repeats) return pool;
      ++from;
    }
    return pools_.size();
  }

  [[nodiscard]] bool Untouched(std::size_t pool) const {
    return free_[pool] == claims_.front().FreeIn(pools_[pool]);
  }

  // Finds devices for all the pods that may split. If it fails, it gives them none.
  bool RouteSplittablePods() {
    bool fits = true;
    for (std::size_t claim = 0; claim < claims_.size() && fits; ++claim) {
      if (claims_[claim].one_domain) continue;
      for (std::int64_t left = claims_[claim].count * claims_[claim].pods; left > 0 && fits;) {
        std::vector<bool> seen(pools_.size());
        const std::int64_t routed = Augment(claim, left, seen);
        left -= routed;
        fits = routed > 0;
      }
    }
    for (std::size_t claim = 0; claim < claims_.size() && !fits; ++claim) {
      for (std::size_t pool = 0; pool < pools_.size() && !claims_[claim].one_domain; ++pool) {
        Move(claim, pool, -Taken(claim, pool));
      }
    }
    return fits;
  }

  // Follows one augmenting path, which may move other claims to other pools. Returns how many more
  // devices the claim has got, up to `wanted`.
  std::int64_t Augment(std::size_t claim, std::int64_t wanted, std::vector<bool>& seen) {
    ++steps_;
    scans_ += pools_.size();
    std::vector<std::size_t> full;
    for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
      if (seen[pool] || !claims_[claim].Allows(pools_[pool])) continue;
      if (const std::int64_t routed = std::min(wanted, free_[pool]); routed > 0) {
        Move(claim, pool, routed);
        return routed;
      }
      seen[pool] = true;
      full.push_back(pool);
    }
    for (const std::size_t pool : full) {
      scans_ += claims_.size();
      for (std::size_t other = 0; other < claims_.size(); ++other) {
        if (claims_[other].one_domain || Taken(other, pool) == 0) continue;
        const std::int64_t moved = Augment(other, std::min(wanted, Taken(other, pool)), seen);
        Move(other, pool, -moved);
        Move(claim, pool, moved);
        if (moved > 0) return moved;
      }
    }
    return 0;
  }

  absl::Span<const PoolRoom> pools_;
  absl::Span<const Claim> claims_;
  std::vector<std::int64_t> free_;
  std::vector<std::int64_t> taken_;  // by claim, then pool
  // The claim of each pod that needs one domain, largest first.
  std::vector<std::size_t> one_domain_pods_;
  std::int64_t steps_ = 0;
  std::size_t scans_ = 0;
};

}  // namespace gangfit::detail
