// What pods ask of a node's devices.
#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/devices/device_room.h"
#include "gangfit/detail/ids.h"

namespace gangfit::detail {

// Some like pods' devices of one resource.
struct Claim {
  ResourceId resource;
  std::int64_t count = 0;                        // for each pod
  bool one_domain = false;                       // for each pod
  bool in_fabric = false;                        // in some fabric, where none is chosen yet
  bool any_health = false;                       // to tell whether health is what stands in the way
  DeviceTrust overlooked = DeviceTrust::kExact;  // likewise for doubts up to this one
  Fabrics fabrics;                               // in all of these
  std::int64_t pods = 1;
  bool operator==(const Claim&) const = default;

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
