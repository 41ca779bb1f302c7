// The decisions that a PartialSolution records.
#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// Whether a unit takes part in the solution.
enum class UnitStatus : std::uint8_t {
  kUndecided,
  kIncluded,  // it must end up met
  kExcluded,  // it gets no new pod
};

// All that has been decided about one unit, and the counts that follow from that.
struct UnitState {
  static constexpr std::int32_t kNoQuota = -1;

  UnitStatus status = UnitStatus::kUndecided;
  bool twins_excluded = false;  // for kCopies: whether its untouched copies must be excluded
  // If not 0, the search has already covered every solution that has the copy in one domain of this
  // tier. The cost bound may then count at least two.
  std::uint8_t split_tier = 0;
  bool has_chosen_fabric = false;
  bool has_bound_pod = false;            // whether its fabric rule binds one of its new pods
  std::int32_t placed = 0;               // the new pods under it
  std::int32_t quota = kNoQuota;         // for a leaf: the pods that it has still to place
  std::int32_t strict_quota = kNoQuota;  // how many of the quota must be strict
  std::int32_t missing_children = 0;     // how many more unmet children must be included
  std::int32_t spare_children = 0;       // how many more unmet children may be excluded
  std::int32_t forbidden = 0;            // how many nodes or domains have been forbidden to it
  Domain domain;                         // the domain chosen for all its pods, if any
  FabricId fabric;                       // not valid if it has chosen no fabric
  Slot some_node;                        // a node with one of its pods, running or new, if any
};

// Records that no better solution has a pod of `leaf` on `node`. It was found while the leaf had
// this `quota` and its copy had no pod, so it applies to twins in the same position.
struct Nogood {
  UnitId leaf;
  Slot node;
  std::int32_t quota = 0;
};

// Where a unit's new pods must lie: one domain of each topology. It starts as the whole cluster.
class Region {
 public:
  explicit Region(const DomainTrees& trees) : domains_(trees.size(), Domain::Root()) {}
  Domain& operator[](TopologyId topology) { return domains_[topology.index()]; }
  Domain operator[](TopologyId topology) const { return domains_[topology.index()]; }

 private:
  absl::InlinedVector<Domain, 4> domains_;
};

}  // namespace gangfit::detail
