// A gang compiled against one state: a tree in which every vertex says "k of these n".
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

// Compared from the left: where the gang has device preferences, the pods and then the copies that
// do not have theirs met; then the locality cost by level, broadest first.
using Cost = absl::InlinedVector<std::int64_t, 4>;

inline constexpr std::size_t kUnmetPods = 0;
inline constexpr std::size_t kUnmetCopies = 1;
inline constexpr std::size_t kDeviceEntries = 2;

using BoundResources = absl::InlinedVector<ResourceId, 2>;
using ChosenFabrics = std::map<UnitId, FabricId>;  // not valid for a copy that chose none

// A mask that other gangs put on this one.
struct ClosedNodes : NodeMask {
  Cause cause = Cause::kHeld;
  std::string holder;  // one of the gangs that it is for
};

// Pods that fit on the same nodes equally often.
struct Shape {
  const Resources* requests = nullptr;
  Amounts demand;
  NodeFilter filter;
  std::vector<const NodeMask*> masks;
  Claims claims;
};

struct ShapeCount {
  std::size_t shape = 0;
  std::int64_t pods = 0;
};

// At most `max` in one domain of `tier`. Here and in Role, tier 0 means that there is no rule.
struct SpreadRule {
  Tier tier = 0;
  std::int64_t max = 0;
};

// What all copies of one Group have in common.
struct Role {
  const Group* group = nullptr;
  RoleId parent;
  TopologyId topology;
  Tier required = 0;
  std::size_t required_level = 0;
  Tier preferred = 0;
  std::size_t preferred_levels = 0;  // how many entries of the cost it adds to
  SpreadRule spread_pods;
  SpreadRule spread_replicas;
  DeviceRule fabric = DeviceRule::kNone;
  BoundResources bound;          // by its device rules
  bool has_idle_fabric = false;  // a required one that binds no pod, and so is never met

  std::size_t shape = 0;  // of a leaf
  std::optional<std::size_t>
      strict_shape;       // of a leaf that prefers one local domain: with that met
  std::int64_t pods = 0;  // in one full copy
  absl::InlinedVector<ShapeCount, 2> load;  // the same, by shape

  [[nodiscard]] bool is_leaf() const { return group->groups.empty(); }
  [[nodiscard]] std::size_t ShapeWhen(bool strict) const {
    return strict ? strict_shape.value_or(shape) : shape;
  }
  [[nodiscard]] bool Binds(ResourceId resource) const {
    return std::find(bound.begin(), bound.end(), resource) != bound.end();
  }
  [[nodiscard]] bool Binds(const Shape& pod) const {
    return std::any_of(pod.claims.begin(), pod.claims.end(),
                       [&](const Claim& claim) { return Binds(claim.resource); });
  }
};

enum class UnitKind : std::uint8_t {
  kCopies,  // all copies of a group
  kInner,   // one copy of an inner group; its children are kCopies
  kLeaf,    // one copy of a leaf; in place of children it has pods
};

struct Unit {
  UnitKind kind = UnitKind::kLeaf;
  bool met = false;      // with no new pod
  bool blocked = false;  // takes no new pod
  RoleId role;
  UnitId parent;
  UnitId first_child;
  std::int32_t size = 0;  // children, or pods
  std::int32_t minimum = 0;
  std::int32_t members = 0;  // pods under it that are running or done

  [[nodiscard]] std::size_t children() const {
    return kind == UnitKind::kLeaf ? 0 : static_cast<std::size_t>(size);
  }
  [[nodiscard]] UnitId Child(std::size_t i) const { return UnitId(first_child.index() + i); }
};

struct Member {
  UnitId leaf;
  std::int32_t index = 0;
  Slot node;  // not valid if it is done
};

struct Assignment {
  UnitId leaf;
  Slot node;
  std::int32_t pods = 0;
  bool strict = false;  // they have their preferred local domain
};

struct Solution {
  std::vector<Assignment> assignments;
  std::int64_t pods = 0;
  Cost cost;
  ChosenFabrics fabrics;

  [[nodiscard]] bool BetterThan(const Solution& other) const {
    return pods != other.pods ? pods > other.pods : cost < other.cost;
  }
};

// Borrows the gang, its options and the state's trees. A parent comes before its children.
struct Problem {
  const Forest* trees = nullptr;
  IdVector<RoleId, Role> roles;
  IdVector<UnitId, Unit> units;
  std::vector<Shape> shapes;
  absl::Span<const ClosedNodes> closed;           // they are among the shapes' masks
  std::vector<Member> members;                    // by leaf and index
  absl::InlinedVector<TopologyId, 2> topologies;  // those that some group uses
  std::size_t levels = 0;                         // entries of the locality cost
  std::size_t first_level = 0;                    // its place in a Cost

  const DeviceRoom* devices = nullptr;
  bool has_claims = false;
  bool has_shares = false;
  bool names_ids = false;  // in a share, so that no two nodes are alike
  SharePolicy share_policy = SharePolicy::kLeastFragmentation;
  bool has_fabrics = false;
  // A required fabric is met only with a pod that it binds, which the minimums may not include.
  bool may_need_surplus = false;
  std::int64_t preferring_pods = 0;  // those that it lacks
  std::int64_t preferring_copies = 0;
  std::map<UnitId, Fabrics> fabric_anchors;  // what running members leave to a copy

  [[nodiscard]] const Role& RoleOf(UnitId unit) const { return roles[units[unit].role]; }
  [[nodiscard]] const DomainTree& TreeOf(const Role& role) const { return (*trees)[role.topology]; }
  [[nodiscard]] std::int64_t Lacking() const {
    return roles[kRootRole].pods - units[kRootUnit].members;
  }

  [[nodiscard]] bool IsElastic() const {
    return std::any_of(units.begin(), units.end(),
                       [](const Unit& unit) { return unit.minimum < unit.size; });
  }

  [[nodiscard]] bool HasFabric(UnitId unit) const {
    return RoleOf(unit).fabric != DeviceRule::kNone && units[unit].kind != UnitKind::kCopies;
  }
  // Whether the copy, which is at or above the leaf, has a fabric rule that binds the leaf's pods.
  [[nodiscard]] bool FabricBinds(UnitId copy, UnitId leaf) const {
    return HasFabric(copy) && RoleOf(copy).Binds(shapes[RoleOf(leaf).shape]);
  }

  // Of one pod of the leaf, in the fabrics that the copies above it have chosen.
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

  void DropPreferences();

  [[nodiscard]] std::int32_t MetChildren(const Unit& unit) const {
    std::int32_t met = 0;
    for (std::size_t i = 0; i < unit.children(); ++i) met += units[unit.Child(i)].met ? 1 : 0;
    return met;
  }

  // Call this after changing any minimum.
  void DeriveMet();

  // As in "decode[2]/worker", or "decode" for all its copies. The root's is empty.
  // `generic` leaves out the numbers of copies with no members, as what holds for one holds for
  // all.
  [[nodiscard]] std::string Path(UnitId id, bool generic = false) const;
};

}  // namespace gangfit::detail
