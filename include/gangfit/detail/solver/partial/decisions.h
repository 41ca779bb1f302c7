// What a trial records of each unit.
#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

enum class UnitStatus : std::uint8_t {
  kUndecided,
  kIncluded,  // will be met
  kExcluded,  // gets no new pod
};

struct UnitState {
  static constexpr std::int32_t kNoQuota = -1;

  UnitStatus status = UnitStatus::kUndecided;
  bool twins_excluded = false;  // of kCopies: its untouched copies must all stay off
  std::uint8_t split_tier = 0;  // if not 0, plans in one domain of this tier have all been seen
  bool has_chosen_fabric = false;
  bool has_bound_pod = false;            // a new one, that its fabric rule binds
  std::int32_t placed = 0;               // new pods under it
  std::int32_t quota = kNoQuota;         // of a leaf: pods still to place
  std::int32_t strict_quota = kNoQuota;  // of those, the ones that get their preferred local domain
  std::int32_t missing_children = 0;     // children still to switch on
  std::int32_t spare_children = 0;       // children that may still stay unmet
  std::int32_t forbidden = 0;  // nodes barred to a leaf, or domains to the untouched copies
  Domain domain;               // chosen to hold all its pods
  FabricId fabric;             // not valid if it has chosen none
  Slot some_node;              // some node that has one of its pods, running or new
};

// No better plan has a pod of this leaf on this node, as found before its copy had any pod.
struct Nogood {
  UnitId leaf;
  Slot node;
  std::int32_t quota = 0;
};

// Where a unit's new pods must lie: one domain of each topology.
class Region {
 public:
  explicit Region(const Forest& trees) : domains_(trees.size(), Domain::Root()) {}
  Domain& operator[](TopologyId topology) { return domains_[topology.index()]; }
  Domain operator[](TopologyId topology) const { return domains_[topology.index()]; }

 private:
  absl::InlinedVector<Domain, 4> domains_;
};

}  // namespace gangfit::detail
