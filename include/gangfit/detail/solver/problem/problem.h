// A gang compiled against one state of the cluster: the input and the output of the solver.
//
// The gang becomes a tree of units, each of which says "at least k of these n". The solver uses
// these words throughout:
//
//   copy    One replica of a group.
//   role    What all copies of one group have in common: their rules and their pods.
//   unit    A vertex of the tree, which is one copy or else all the copies of one group.
//   leaf    A copy of a group that has pods rather than child groups.
//   member  A pod of the gang that is running or done. The solver places only new pods.
//   met     A unit is met when its pods, or its met children, reach its minimum.
//   twins   Copies of one group that have no pod yet, so that nothing tells them apart.
//   shape   A class of pods that have the same requests, eligible nodes and device claims.
//   strict  A pod is strict if it gets its preferred local domain of devices.
//   tier    A depth in a domain tree. Tier 0 is the cluster, and the last is the nodes.
//
// A solution puts new pods only under units that are met, all the way up to the root. The best one
// has the most pods, and of those the lowest Cost.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/state/node_filter.h"
#include "gangfit/detail/topology/domain.h"
#include "gangfit/detail/topology/domain_tree.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

using RoleId = Id<struct RoleTag>;
using UnitId = Id<struct UnitTag>;
inline constexpr RoleId kRootRole{0};
inline constexpr UnitId kRootUnit{0};

// The cost of a solution, compared lexicographically. It has one entry for each topology level,
// broadest first, which counts the domains that copies with a preferred level span beyond their
// first. If the gang has device preferences, two entries come before those: the pods and then the
// copies whose device preference is not met.
using Cost = absl::InlinedVector<std::int64_t, 4>;

// The positions of the two device entries in a Cost, and their number.
inline constexpr std::size_t kUnmetPods = 0;
inline constexpr std::size_t kUnmetCopies = 1;
inline constexpr std::size_t kDeviceEntries = 2;

// The resources that the device rules of a group apply to.
using BoundResources = absl::InlinedVector<ResourceId, 2>;
// The fabric of each copy that has a pod bound by its fabric rule. The id is not valid if the copy
// chose no fabric.
using ChosenFabrics = std::map<UnitId, FabricId>;

// A mask of the nodes that other gangs close to this one. It may be empty, and then closes nothing.
//
// A Problem keeps only its address and what `group` named at compile time. So the owner may rewrite
// `deny`, `allow`, `cause` and `holder` between two solves of one Problem, provided that no
// CapacityMeasures of that Problem is alive.
struct ClosedNodes : NodeMask {
  Cause cause = Cause::kHeld;
  std::string holder;  // one of the gangs that the nodes are closed for
};

// A class of pods that are alike to the solver: any node has room for equally many of each.
struct Shape {
  const Resources* requests = nullptr;  // as the gang wrote them
  Amounts demand;                       // the positive requests by resource id, and then one pod
  NodeFilter filter;
  std::vector<const NodeMask*> masks;
  Claims claims;  // the devices of one pod, before any fabric is chosen
};

// A number of pods of one shape.
struct ShapeCount {
  std::size_t shape = 0;  // an index into Problem::shapes
  std::int64_t pods = 0;
  bool operator==(const ShapeCount&) const = default;
};

// Allows at most `max` pods or copies in one domain of `tier`. Tier 0 means that there is no rule.
struct SpreadRule {
  Tier tier = 0;
  std::int64_t max = 0;
};

// What all copies of one Group have in common, with its names resolved to ids and tiers.
struct Role {
  const Group* group = nullptr;
  RoleId parent;  // not valid for the root
  TopologyId topology;
  Tier required = 0;  // each copy lies in one domain of this tier; 0 if there is no such rule
  std::size_t required_level = 0;  // the same, as an index into the topology's levels
  Tier preferred = 0;  // each copy should span few domains of this tier; 0 if it does not care
  std::size_t preferred_levels = 0;  // how many entries of the locality cost a copy adds to
  SpreadRule spread_pods;
  SpreadRule spread_replicas;
  DeviceRule fabric = DeviceRule::kNone;
  BoundResources bound;  // the resources that its device rules apply to
  // Whether it requires a fabric but requests no bound resource. Such a rule can never be met.
  bool has_unmeetable_fabric = false;

  std::size_t shape = 0;  // only for a leaf
  // For a leaf that prefers one local domain or some alternatives, the shape of its strict pods.
  std::optional<std::size_t> strict_shape;
  std::int64_t pods = 0;                    // in one full copy
  absl::InlinedVector<ShapeCount, 2> load;  // the pods of one full copy, by shape

  [[nodiscard]] bool is_leaf() const { return group->groups.empty(); }
  // Returns the shape of a leaf's strict pods, or of its other pods.
  [[nodiscard]] std::size_t ShapeWhen(bool strict) const {
    return strict ? strict_shape.value_or(shape) : shape;
  }
  // Returns whether the role's device rules apply to the resource, or to any claim of the shape.
  [[nodiscard]] bool Binds(ResourceId resource) const {
    return std::find(bound.begin(), bound.end(), resource) != bound.end();
  }
  [[nodiscard]] bool Binds(const Shape& pod) const {
    return std::any_of(pod.claims.begin(), pod.claims.end(),
                       [&](const Claim& claim) { return Binds(claim.resource); });
  }

  // Returns whether such a pod can only go to a node of the copy's fabric. Where missing facts are
  // overlooked, a node counts as being in every fabric.
  [[nodiscard]] bool KeepsToItsFabric(const Shape& pod) const {
    const auto overlooks = [](const Claim& claim) {
      return claim.overlooked == DeviceTrust::kNotReady;
    };
    return fabric == DeviceRule::kRequired && Binds(pod) &&
           std::none_of(pod.claims.begin(), pod.claims.end(), overlooks);
  }
};

// Along any path from the root, single copies alternate with kCopies units.
enum class UnitKind : std::uint8_t {
  kCopies,  // all copies of a group
  kInner,   // one copy of an inner group; its children are kCopies
  kLeaf,    // one copy of a leaf; in place of children it has pods
};

// One vertex of the gang's tree. It is met if at least `minimum` of its `size` children are met, or
// for a leaf if it has that many pods.
struct Unit {
  UnitKind kind = UnitKind::kLeaf;
  bool met = false;      // whether its members alone meet it
  bool blocked = false;  // whether no new pod may go under it
  RoleId role;
  UnitId parent;          // not valid for the root
  UnitId first_child;     // the children have consecutive ids
  std::int32_t size = 0;  // its children, or the pods of a full leaf
  std::int32_t minimum = 0;
  std::int32_t members = 0;  // pods under it that are running or done

  [[nodiscard]] std::size_t children() const {
    return kind == UnitKind::kLeaf ? 0 : static_cast<std::size_t>(size);
  }
  [[nodiscard]] UnitId Child(std::size_t i) const { return UnitId(first_child.index() + i); }
};

// A pod of the gang that is running or done.
struct Member {
  UnitId leaf;
  std::int32_t index = 0;  // within the leaf
  Slot node;               // not valid if it is done
};

// Some new pods of one leaf on one node.
struct Assignment {
  UnitId leaf;
  Slot node;
  std::int32_t pods = 0;
  bool strict = false;  // whether they get their preferred local domain
};

// A valid placement of new pods, by count. NamePlacement turns it into named pods and devices.
struct Solution {
  std::vector<Assignment> assignments;
  std::int64_t pods = 0;
  Cost cost;
  ChosenFabrics fabrics;

  [[nodiscard]] bool BetterThan(const Solution& other) const {
    return pods != other.pods ? pods > other.pods : cost < other.cost;
  }
};

// One gang, ready to solve. It borrows the gang, its masks, and the state's trees and devices,
// which must all outlive it. Among both roles and units, a parent comes before its children.
struct Problem {
  const DomainTrees* trees = nullptr;
  IdVector<RoleId, Role> roles;
  IdVector<UnitId, Unit> units;
  std::vector<Shape> shapes;
  absl::Span<const ClosedNodes> closed;           // the shapes' masks point into these
  std::vector<Member> members;                    // sorted by leaf and index
  absl::InlinedVector<TopologyId, 2> topologies;  // the ones that some group uses
  std::size_t levels = 0;                         // how many entries the locality cost has
  std::size_t first_level_entry = 0;              // the position of the first of them in a Cost

  const DeviceRoom* devices = nullptr;
  bool has_claims = false;
  // Whether a pod can take devices from pods on other nodes. Counts are then only upper bounds,
  // even on one node, and PlannedClaims has the last word.
  bool claims_span_nodes = false;
  bool has_shares = false;
  bool names_ids = false;  // whether a share names device ids, so that no two nodes are alike
  SharePolicy share_policy = SharePolicy::kLeastFragmentation;
  bool has_fabrics = false;
  // Whether a solution may need pods beyond the minimums. A required fabric is met only by a pod
  // that it binds, and the minimums need not include one.
  bool may_need_surplus = false;
  std::int64_t preferring_pods = 0;    // the lacking pods that prefer one local domain
  std::int64_t preferring_copies = 0;  // the copies whose preferred fabric binds some pod
  // For each copy whose fabric rule binds running members, the fabrics that they all share.
  std::map<UnitId, Fabrics> fabric_anchors;

  [[nodiscard]] const Role& RoleOf(UnitId unit) const { return roles[units[unit].role]; }
  [[nodiscard]] const DomainTree& TreeOf(const Role& role) const { return (*trees)[role.topology]; }
  // Returns how many new pods would bring the gang to its full size.
  [[nodiscard]] std::int64_t LackingPods() const {
    return roles[kRootRole].pods - units[kRootUnit].members;
  }

  // Returns whether `unit` is `ancestor` or lies under it.
  [[nodiscard]] bool IsUnder(UnitId unit, UnitId ancestor) const {
    while (unit > ancestor) unit = units[unit].parent;
    return unit == ancestor;
  }

  // Returns whether any unit can be met at less than its full size.
  [[nodiscard]] bool IsElastic() const {
    return std::any_of(units.begin(), units.end(),
                       [](const Unit& unit) { return unit.minimum < unit.size; });
  }

  // Returns whether the unit is a copy with a fabric rule, required or preferred.
  [[nodiscard]] bool HasFabric(UnitId unit) const {
    return RoleOf(unit).fabric != DeviceRule::kNone && units[unit].kind != UnitKind::kCopies;
  }
  // Returns whether `copy`, which is at or above `leaf`, has a fabric rule that binds the leaf's
  // pods.
  [[nodiscard]] bool FabricBinds(UnitId copy, UnitId leaf) const {
    return HasFabric(copy) && RoleOf(copy).Binds(shapes[RoleOf(leaf).shape]);
  }

  // Returns the device claims of one pod of `leaf`, restricted to the fabrics that the copies at
  // and above it have chosen. `fabric_of(unit)` gives that choice, or an id that is not valid.
  template <class FabricOf>
  [[nodiscard]] Claims ClaimsOf(UnitId leaf, bool strict, const FabricOf& fabric_of) const {
    Claims claims = shapes[RoleOf(leaf).ShapeWhen(strict)].claims;
    for (UnitId at = leaf; has_fabrics && at.valid(); at = units[at].parent) {
      const FabricId fabric = fabric_of(at);
      for (Claim& claim : claims) {
        if (fabric.valid() && RoleOf(at).Binds(claim.resource)) claim.fabrics.push_back(fabric);
      }
    }
    return claims;
  }

  // Removes the preferred levels, fabrics and local domains, so that every solution costs nothing.
  void DropPreferences();

  // Returns how many children of the unit are met by their members alone.
  [[nodiscard]] std::int32_t MetChildren(const Unit& unit) const {
    std::int32_t met = 0;
    for (std::size_t i = 0; i < unit.children(); ++i) met += units[unit.Child(i)].met ? 1 : 0;
    return met;
  }

  // Recomputes Unit::met, which is stale after a change to any minimum.
  void RecomputeMet();

  // Returns the cost of the members with these new pods, if no device preference is met.
  [[nodiscard]] Cost CostOf(absl::Span<const Assignment> assignments) const;

  // Returns the path of a unit, such as "decode[2]/worker", or "decode" for all copies of that
  // group. The root's path is empty. `generic` leaves out the numbers of copies that have no
  // members, for a message that is as true of their twins.
  [[nodiscard]] std::string Path(UnitId id, bool generic = false) const;
};

}  // namespace gangfit::detail
