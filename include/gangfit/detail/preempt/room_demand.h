// The relaxation that bounds the victim search: a gang's minimum as a number of identical places.
//
// A place is one unit of a capacity measure, such as room for one pod of some shape, and a pod
// takes as many places as its weight. Any placement of the minimum needs so many places in all. A
// domain of each tier takes them in multiples of a granule, which comes from required levels, and
// up to a limit, which comes from spread rules. Every rule that cannot be put this way is dropped.
// So victims that let the gang fit also meet the demand, and the cheapest that meet it give a lower
// bound.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/fit/eligibility.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// One domain of a tier may take a multiple of `granule` places, up to `limit`.
struct TierRule {
  std::int64_t granule = 1;
  std::int64_t limit = kMaxFit;
  bool operator==(const TierRule&) const = default;
};

// What any placement of a gang's minimum needs, by one capacity measure.
struct RoomDemand {
  Amounts per_place;  // the resources of one place
  Claims claims;      // the devices of one place
  std::shared_ptr<const Eligibility> eligibility;
  std::vector<bool> denied;  // by slot; empty if none is
  TopologyId topology;
  Domain scope = Domain::Root();  // the domain that running members confine it to
  std::int64_t places = 0;
  // The topology's tiers. With `splits_racks`, one more comes just above the nodes, whose domains
  // are the nodes of one rack in one fabric. A rack is a domain of the narrowest tier above nodes.
  absl::InlinedVector<TierRule, 6> tiers;
  bool splits_racks = false;
  Tier preferred = 0;            // only breaks ties
  bool is_of_one_group = false;  // whether it leaves out the other groups of the gang
  bool operator==(const RoomDemand&) const = default;

  // Returns whether the demand may use the node.
  [[nodiscard]] bool Admits(const DomainTree& tree, Slot node) const {
    return eligibility->Admits(node) && (denied.empty() || !denied[node.index()]) &&
           (scope == Domain::Root() || tree.Contains(scope, Domain(node)));
  }

  // Returns the most granules that one domain of the tier takes.
  [[nodiscard]] std::int64_t MostGranules(Tier tier) const {
    return std::min(places, tiers[tier].limit) / tiers[tier].granule;
  }

  [[nodiscard]] std::int64_t RackGranule() const {
    return tiers[tiers.size() - (splits_racks ? 3 : 2)].granule;
  }

  // Returns the topology's narrowest tier at which all the places must lie in one domain.
  [[nodiscard]] Tier EnclosingTier() const {
    Tier home = 0;
    while (home + 1 < tiers.size() && tiers[home + 1].granule == places) ++home;
    return splits_racks && home + 2 >= tiers.size() ? home - 1 : home;
  }
};

}  // namespace gangfit::detail
