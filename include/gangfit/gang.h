// What is asked for: a tree of groups of pods, and the options of one placement.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "gangfit/model.h"

namespace gangfit {

enum class TolerationOperator { kEqual, kExists };

// As in Kubernetes: an empty key matches every key, and no effect matches every effect.
struct Toleration {
  std::string key;
  TolerationOperator op = TolerationOperator::kEqual;
  std::string value;
  std::optional<TaintEffect> effect;
  bool operator==(const Toleration&) const = default;
};

enum class LabelOperator { kIn, kNotIn, kExists, kDoesNotExist, kGt, kLt };

struct LabelRequirement {
  std::string key;
  LabelOperator op = LabelOperator::kIn;
  std::vector<std::string> values;
  bool operator==(const LabelRequirement&) const = default;
};

// A term matches if all its requirements do. An empty term matches no node.
using AffinityTerm = std::vector<LabelRequirement>;

// Some devices, chosen by their attributes.
struct DeviceRequest {
  // Unique in its leaf. Requests that follow each other, and whose names agree up to a '/', are
  // alternatives, of which a pod gets one: "gpu/large", or failing that "gpu/small".
  std::string name;
  std::int32_t count = 1;
  bool all = false;      // in place of a count: all the node's devices that match, and at least one
  std::string resource;  // unless empty, only devices of it match, and its device rules bind them
  AffinityTerm selector;                // on the attributes; an empty one matches every device
  std::vector<Toleration> tolerations;  // of the devices' taints
  bool operator==(const DeviceRequest&) const = default;
};

// The devices of some requests must all have an attribute, and agree in its value.
struct DeviceConstraint {
  std::string attribute;
  // "gpu" covers all its alternatives, and an empty list covers the whole claim.
  std::vector<std::string> requests;
  bool distinct = false;  // they must all differ instead
  bool operator==(const DeviceConstraint&) const = default;
};

// Requests that are served together, as those of a Kubernetes ResourceClaim are.
struct DeviceClaim {
  std::vector<DeviceRequest> requests;
  std::vector<DeviceConstraint> constraints;
  // Unless empty, all pods of the cluster whose claims have this name get the same devices, which
  // are free once the last has gone. Device rules do not bind them.
  std::string shared_as;
  bool operator==(const DeviceClaim&) const = default;
};

struct Spread {
  std::string level;     // by name or key
  std::int64_t max = 1;  // at least 1
  bool operator==(const Spread&) const = default;
};

// No domain of the level has pods of two owners under one key.
struct Exclusive {
  std::string level;  // by name or key
  std::string key;
  std::string owner;  // empty for the gang's name
  bool operator==(const Exclusive&) const = default;
};

// The pods of all gangs with this key lie in one domain of the level.
struct Together {
  std::string level;  // by name or key
  std::string key;
  bool operator==(const Together&) const = default;
};

enum class DeviceRule { kNone, kPreferred, kRequired };

// Which running pods Session::PlanMoves may restart elsewhere. A unit's pods move together.
enum class Moves {
  kNever,
  kWhole,   // each copy's running pods are one unit; the outermost such group counts
  kSingly,  // leaves only: each running pod is a unit
};

// A leaf has `pods`; an inner group has `groups`. A minimum that is not set means all. Every field
// but `replicas`, `min_replicas` and `spread_replicas` applies to each copy on its own.
struct Group {
  std::string name;  // unique among siblings; below the root it has no '/', '[' or ']'

  std::int64_t replicas = 1;  // not on the root
  std::optional<std::int64_t> min_replicas;
  std::int64_t pods = 0;
  std::optional<std::int64_t> min_pods;
  std::optional<std::int64_t> min_groups;

  std::string topology;               // inherited; at the root it defaults to the cluster's first
  std::string required;               // a level, by name or key: all pods lie in one domain of it
  std::string preferred;              // a level: use as few domains as possible, down to this one
  std::optional<Spread> spread_pods;  // at most `max` pods in one domain
  std::optional<Spread> spread_replicas;  // at most `max` copies have a pod in one domain

  // Leaves only, as in Kubernetes.
  Resources requests;
  Labels node_selector;
  std::vector<AffinityTerm> node_affinity;  // if there are terms, one of them must be met
  std::vector<Toleration> tolerations;

  std::vector<Share> shares;  // leaves only: one for each container that has any

  // Leaves only: each pod's devices of one resource lie in one local domain.
  DeviceRule device_domain = DeviceRule::kNone;
  DeviceRule fabric = DeviceRule::kNone;  // all devices of all its pods are in one fabric
  // The resources that those two bind. Empty: all that any node lists devices for.
  std::vector<std::string> device_resources;

  std::optional<Exclusive> exclusive;  // binds the pods of all its copies
  std::optional<Together> together;    // only on the root

  // What `replicas` and `pods` may grow to, or 0. The pods go where the most of that would fit.
  std::int64_t max_replicas = 0;
  std::int64_t max_pods = 0;
  std::int64_t spares = 0;  // leaves only: nodes to hold for each copy, within its rules

  std::vector<Group> groups;
  std::vector<DeviceClaim> claims;  // leaves only: of each pod
  Moves moves = Moves::kNever;
  bool operator==(const Group&) const = default;
};

// A way to run on more nodes, at a priority that is no higher than the gang's own.
struct Fallback {
  std::vector<Toleration> tolerations;  // added to every leaf's
  std::int32_t priority = 0;
  bool operator==(const Fallback&) const = default;
};

// Declines a plan whose score is lower, while the cluster's clock is before `until`.
struct Wait {
  double score = 1;  // in (0, 1]
  absl::Time until;
  bool operator==(const Wait&) const = default;
};

struct Gang {
  Group root;                 // its name is the gang's
  std::int32_t priority = 0;  // higher goes first where several gangs are planned together
  // To reach its minimum, Session::Place may evict other preemptible pods of a lower priority.
  bool preempt = false;

  bool preemptible = true;  // if not, it is never a guest, and neither borrows nor falls back

  std::string queue;  // empty for the first
  // Empty for all. Until the cluster has a Changes::pool_setup, Place takes no pool to lend.
  std::vector<std::string> pools;
  std::vector<Fallback> away;  // tried only in a round

  // Until then, a plan that finds no room names nodes to hold. It is also when any other hold of
  // the plan ends.
  std::optional<absl::Time> hold_until;
  std::optional<Wait> wait;  // only while it has neither a running pod nor a hold
  bool repair = false;       // it may move its own pods if lost ones cannot be replaced
  bool operator==(const Gang&) const = default;
};

// Keeps pods off nodes, for rules that only the host knows. Unknown node names match nothing.
struct NodeMask {
  // The group whose leaves it binds in every copy, as in "decode/worker". Empty: the whole gang.
  std::string group;
  std::vector<std::string> deny;
  std::optional<std::vector<std::string>> allow;  // if set, every other node is denied
  std::string rule;  // what it stands for, as in "hostPort 80/TCP"; a refusal names it

  // Pods of other gangs that close their domains for as long as they are there, as a host port or
  // an anti-affinity does. So the gang may evict one to open its domain.
  std::vector<std::string> avoid;
  std::string topology;  // of `level`; empty for the cluster's first
  std::string level;     // of those domains, by name or key; empty for the node
  bool operator==(const NodeMask&) const = default;
};

// A running pod that the host lets a gang evict.
struct Candidate {
  std::string pod;
  std::int32_t rank = 0;  // in place of its priority: lower goes first
  std::int32_t cost = 1;  // in place of its eviction cost; not negative
  bool operator==(const Candidate&) const = default;
};

struct PlaceOptions {
  std::vector<NodeMask> masks;
  // Nodes to favour, such as those of an earlier placement. They never cost a pod or locality.
  std::vector<std::string> hints;
  // Ranks nodes and devices for pods with shares, and for all pods once the host has sent a mix.
  SharePolicy share_policy = SharePolicy::kLeastFragmentation;
  // Plan on the room that releasing pods still take, where that gives a better plan than idle room.
  // Without it, a gang counts on that room only where it may evict.
  bool use_releasing = false;
  // The most work of one search, in the units of Plan::work. 0 picks a default by the gang's size.
  // Victims get what idle room has left of it, and at least half. A repair, room to grow, each
  // spare, holds and remedies take searches of their own.
  std::int64_t budget = 0;
  // If set, the gang may evict just these, whatever the priorities and Gang::preempt say. Passed
  // over are unknown pods, the gang's own, and those that are not running or not preemptible.
  std::optional<std::vector<Candidate>> candidates;
  // Both end the search as a spent budget does. `cancel` may be set from any thread.
  std::optional<std::chrono::steady_clock::time_point> deadline;
  const std::atomic<bool>* cancel = nullptr;
};

struct GangRequest {
  Gang gang;
  PlaceOptions options;
};

}  // namespace gangfit
