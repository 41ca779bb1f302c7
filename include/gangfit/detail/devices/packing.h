// Decides whether claims fit into a node's pools together, and how.
//
// Pods that need one domain are bin packing, which is searched. The others may split, so for each
// packing they are a flow. The smallest domain that fits is not always right: pods of 2, 2 and 3
// devices fit domains of 3 and 4 only if both pairs take the larger.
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

class Packing {
 public:
  enum class Result { kFits, kDoesNotFit, kGaveUp };

  // All the claims must have the same `any_health`.
  Packing(absl::Span<const PoolRoom> pools, absl::Span<const Claim> claims)
      : pools_(pools), claims_(claims), free_(pools.size()), taken_(claims.size() * pools.size()) {
    for (std::size_t pool = 0; pool < pools.size() && !claims.empty(); ++pool) {
      free_[pool] = claims.front().FreeIn(pools[pool]);
    }
    for (std::size_t i = 0; i < claims.size(); ++i) {
      GANGFIT_ASSERT(claims[i].any_health == claims.front().any_health);
      if (claims[i].one_domain)
        whole_.insert(whole_.end(), static_cast<std::size_t>(claims[i].pods), i);
    }
    StableSort(whole_,
               [&](std::size_t a, std::size_t b) { return claims[a].count > claims[b].count; });
  }

  // Call it once.
  Result Solve(std::int64_t most_steps) {
    GANGFIT_ASSERT(steps_ == 0);
    // The pool of each pod in `whole_` so far. A loop, as a node may have 1,024 of them.
    std::vector<std::size_t> chosen;
    for (std::size_t from = 0; steps_ < most_steps; ++steps_) {
      const std::size_t pod = chosen.size();
      looks_ += pools_.size();
      if (pod == whole_.size() && PourTheRest()) return Result::kFits;
      const std::size_t pool = pod == whole_.size() ? pools_.size() : NextPool(whole_[pod], from);
      if (pool < pools_.size()) {
        Move(whole_[pod], pool, claims_[whole_[pod]].count);
        chosen.push_back(pool);
        const bool like_next =
            pod + 1 < whole_.size() && claims_[whole_[pod + 1]] == claims_[whole_[pod]];
        from = like_next ? pool : 0;
      } else if (chosen.empty()) {
        return Result::kDoesNotFit;
      } else {
        Move(whole_[pod - 1], chosen.back(), -claims_[whole_[pod - 1]].count);
        from = chosen.back() + 1;
        chosen.pop_back();
      }
    }
    return Result::kGaveUp;
  }

  // A step on a usual node is one unit. One that scans many pools or claims is more.
  [[nodiscard]] std::int64_t work() const {
    constexpr std::size_t kLooksAUnit = 16;
    return std::max(steps_, static_cast<std::int64_t>((taken_.size() + looks_) / kLooksAUnit));
  }
  // Once they fit: the devices that a claim takes from a pool.
  [[nodiscard]] std::int64_t Taken(std::size_t claim, std::size_t pool) const {
    return taken_[claim * pools_.size() + pool];
  }

 private:
  void Move(std::size_t claim, std::size_t pool, std::int64_t devices) {
    free_[pool] -= devices;
    taken_[claim * pools_.size() + pool] += devices;
  }

  // Passes over a pool that is just like the one before it.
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

  // Leaves nothing poured if it fails.
  bool PourTheRest() {
    bool fits = true;
    for (std::size_t claim = 0; claim < claims_.size() && fits; ++claim) {
      if (claims_[claim].one_domain) continue;
      for (std::int64_t left = claims_[claim].count * claims_[claim].pods; left > 0 && fits;) {
        std::vector<bool> seen(pools_.size());
        const std::int64_t poured = Pour(claim, left, seen);
        left -= poured;
        fits = poured > 0;
      }
    }
    for (std::size_t claim = 0; claim < claims_.size() && !fits; ++claim) {
      for (std::size_t pool = 0; pool < pools_.size() && !claims_[claim].one_domain; ++pool) {
        Move(claim, pool, -Taken(claim, pool));
      }
    }
    return fits;
  }

  // One augmenting path: finds the claim up to `wanted` more devices, moving others if it must.
  std::int64_t Pour(std::size_t claim, std::int64_t wanted, std::vector<bool>& seen) {
    ++steps_;
    looks_ += pools_.size();
    std::vector<std::size_t> full;
    for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
      if (seen[pool] || !claims_[claim].Allows(pools_[pool])) continue;
      if (const std::int64_t poured = std::min(wanted, free_[pool]); poured > 0) {
        Move(claim, pool, poured);
        return poured;
      }
      seen[pool] = true;
      full.push_back(pool);
    }
    for (const std::size_t pool : full) {
      looks_ += claims_.size();
      for (std::size_t other = 0; other < claims_.size(); ++other) {
        if (claims_[other].one_domain || Taken(other, pool) == 0) continue;
        const std::int64_t moved = Pour(other, std::min(wanted, Taken(other, pool)), seen);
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
  std::vector<std::size_t> whole_;   // the claim of each pod that needs one domain, largest first
  std::int64_t steps_ = 0;
  std::size_t looks_ = 0;
};

}  // namespace gangfit::detail
