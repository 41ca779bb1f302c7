// The answer for one gang: where its pods go, or why they go nowhere. The enums will grow.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/model.h"

namespace gangfit {

enum class Verdict {
  kPlaced,      // the root is met
  kInfeasible,  // proved: no valid plan exists
  kUndecided,   // the search stopped with neither a plan nor a proof
  kWaiting,     // not yet: it declines its plan, its room is not free, or it lacks pods
};

// Why a gang is not placed: the first of these that applies.
enum class Reason {
  kNone,
  kAnchorConflict,            // a needed copy's running members already break its `required`
  kNoEligibleNode,            // labels, taints, cordons or masks bar a needed leaf from every node
  kInsufficientCapacity,      // it would not fit even with no topology or device rule
  kAssignmentNotEnforceable,  // it might fit were a pod sure to get its planned ids
  kDeviceDataStale,           // it might fit were stale facts fresh
  kDeviceDataNotReady,        // it might fit on nodes whose facts are not ready
  kDeviceUnhealthy,           // it would fit were every device healthy
  kFabricUnavailable,         // it would fit without `fabric`
  kDomainFragmented,          // it would fit without `fabric` and `device_domain`
  kNoDomainFits,              // the topology rules leave no room
  kPlanningBudgetExceeded,    // goes with Verdict::kUndecided
  kQueueLimit,                // a limit of its queue, or a manifest's quota, bars its minimum
  kFairShare,  // in a round: it would fit if it could evict any preemptible pod of its priority
  kHeld,       // it would fit on nodes that are held for other gangs
  kWaitingForLocality,  // goes with Verdict::kWaiting
  kWaitingForRoom,      // likewise: pods are leaving the room that it needs, so it evicts no more
  kInvalidGang,         // with Verdict::kUndecided: the gang is malformed, and was not tried
  kRuleNotEvaluated,    // with Verdict::kUndecided: it depends on a manifest's rule that is ignored
  kTooFewPods,          // with Verdict::kWaiting: pods that it needs are missing or gated
};

// Why a node takes no pod of a leaf: the first of these that applies.
enum class Cause {
  kOtherPool,
  kUnschedulable,
  kNodeSelector,
  kNodeAffinity,
  kTaint,
  kMissingLevelLabel,
  kMasked,
  kNotTogether,  // outside the domain of the gangs that share its key
  kExclusive,    // in a domain that another owner has
  kHeld,
  kOutsideAnchor,  // not in the domain that running members have fixed
  kInsufficientResource,
  kDevices,  // it has the amounts, but not healthy, free devices that the rules allow
};

// Why a pod is evicted. With all but the last, the plan needs its room.
enum class EvictionReason {
  kLowerPriority,
  kCandidate,    // the host offered it
  kBorrowed,     // it runs for another pool on this pool's node
  kFairShare,    // its queue has more than its share
  kGuest,        // it yields to the gang's hold
  kMoved,        // it is the gang's own, and the plan has a pod in its place
  kWithItsGang,  // its gang, or its copy, would be left in part
};

// The names of the scenario format: "placed", "NoDomainFits", "Taint". Reason::kNone is "".
std::string_view Name(Verdict verdict);
std::string_view Name(Reason reason);
std::string_view Name(Cause cause);
std::string_view Name(EvictionReason reason);

struct RuledOut {
  Cause cause = Cause::kUnschedulable;
  std::string resource;  // for Cause::kInsufficientResource
  std::int64_t nodes = 0;
  // The key of the taint or label that bars the nodes, or the rule of the mask. It may be empty.
  std::string key;
  bool operator==(const RuledOut&) const = default;
};

// The part of an infeasible gang that blocks it, and its nearest miss.
struct Blocker {
  std::string group;         // its path; empty for the root
  std::string level;         // the level that it must stay within, if any
  std::string domain;        // the best domain of that level, as in "b0/r1", if any
  std::int64_t needed = 0;   // new pods that the group needs
  std::int64_t fitting = 0;  // the most of them that were found to fit
  // The nodes that take no pod of `leaf`, a leaf of the group, by cause. Each counts once.
  std::string leaf;
  std::vector<RuledOut> ruled_out;
  std::int64_t open_nodes = 0;  // all the others
  bool operator==(const Blocker&) const = default;
};

struct PlacedPod {
  std::string group;  // as in "decode[2]/worker"; a group of one copy has no "[0]"
  std::int32_t index = 0;
  std::string node;
  std::vector<DeviceUse>
      devices;  // by resource name, then as DeviceUse says, then in the node's order
  bool operator==(const PlacedPod&) const = default;
};

struct Eviction {
  std::string pod;
  std::string node;
  EvictionReason reason = EvictionReason::kLowerPriority;
  bool operator==(const Eviction&) const = default;
};

struct Plan {
  std::string gang;
  Verdict verdict = Verdict::kUndecided;
  std::int64_t lacking = 0;  // pods that the gang lacked of its full size before this plan
  std::int64_t work = 0;     // budget spent

  // When placed.
  std::vector<PlacedPod> pods;      // the new ones, by group and index
  std::vector<Eviction> evictions;  // by name: the pods that must go first
  // Proved: no plan evicts less, or as little with more pods, or as many with better devices or
  // cost.
  bool optimal = false;
  // By level, broadest first: the domains beyond one that each copy with a preference uses.
  std::vector<std::int64_t> cost;
  // In (0, 1]: the fewest domains that those copies could use on the empty cluster, over those
  // that they use. A waiting plan has that of the plan that it declines.
  double score = 0;

  // Otherwise.
  Reason reason = Reason::kNone;
  std::string message;  // one sentence for a person; its wording may change
  Blocker blocker;      // when infeasible

  bool guest = false;  // it is placed on held nodes, so report its pods as guests
  // What the gang should hold from now on. Cluster::Commit sees to that. Otherwise send it in
  // Changes::holds, or without one remove the gang's.
  std::optional<Hold> hold;

  bool operator==(const Plan&) const = default;
};

}  // namespace gangfit
