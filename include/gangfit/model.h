// What a cluster is made of: topologies, nodes and the pods on them. All are plain values.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "gangfit/sharing.h"

namespace gangfit {

// Amounts by resource name, never negative: "cpu" in thousandths, all others in whole units.
using Resources = std::map<std::string, std::int64_t>;
using Labels = std::map<std::string, std::string>;

// As a level's key, this always means the node itself, whatever its labels say.
inline constexpr std::string_view kHostnameKey = "kubernetes.io/hostname";

// One level of a topology.
struct Level {
  std::string name;  // "rack"
  std::string key;   // the node label that names a domain of this level
  bool operator==(const Level&) const = default;
};

// A hierarchy of node labels. A domain is its whole label path, so "r0" under two blocks is two
// racks. Where a node lacks a label, its path runs on to the next one that it has.
struct Topology {
  std::string name;
  std::vector<Level> levels;  // broadest first
  bool operator==(const Topology&) const = default;
};

enum class TaintEffect { kNoSchedule, kPreferNoSchedule, kNoExecute };

struct Taint {
  std::string key;
  std::string value;
  TaintEffect effect = TaintEffect::kNoSchedule;
  bool operator==(const Taint&) const = default;
};

// One accelerator, NIC or the like. A pod that requests its resource gets such devices by id.
struct Device {
  std::string id;  // unique on its node
  std::string resource;
  std::string domain;                // its interconnect island on this node, if any
  std::vector<std::string> fabrics;  // that join it to other nodes; the same for a whole domain
  bool healthy = true;

  // For shares.
  std::string model;
  std::int64_t memory = 0;
  std::int32_t slots = 10;  // the most tenants
  // At most one of these names a table: one of Changes, or a built-in one of docs/sharing.md.
  std::string partitions;
  std::string templates;

  // For claims, which get the devices that have attributes. Those need no `resource`. On a node,
  // the devices of one resource either all have attributes or none has, and the first kind takes no
  // shares.
  Labels attributes;
  std::vector<Taint> taints;
  Resources consumes;  // of its node's counters, while it is in use
  // It is one device on every node that lists it so under this id. It has no resource, and consumes
  // nothing.
  bool remote = false;
  bool operator==(const Device&) const = default;
};

// How close two devices of one node are. Higher is closer; a pair that is not listed has 0.
struct DeviceLink {
  std::string a;
  std::string b;
  std::int32_t score = 0;  // not negative
  bool operator==(const DeviceLink&) const = default;
};

// A device that a pod has, whole or in part. Of each resource, a pod lists its whole devices first,
// and then those of each share in turn.
struct DeviceUse {
  std::string id;
  std::optional<std::int32_t>
      start;                  // a partition's first slot, or an instance's place in its layout
  std::string template_name;  // of the size or the layout
  std::string request;        // the name of the claim's request that it serves, if any
  std::string shared_claim;   // that claim's `shared_as`
  bool operator==(const DeviceUse&) const = default;
};

// How far a node's devices of one resource can be relied on. Anything but kExact gives no ids.
enum class DeviceTrust : std::uint8_t {
  kExact,
  kUnenforced,  // a pod may take other ids: only rules that any choice keeps are met
  kStale,       // no device rule is met
  kNotReady,    // likewise: the facts are missing, or have more devices than are allocatable
};

// A machine that pods can be placed on.
struct Node {
  std::string name;
  Labels labels;
  // A resource that is not listed is 0, except "pods": without it there is no pod limit.
  Resources allocatable;
  // Taken by pods that are not reported one by one, for hosts that know only totals.
  Resources used;
  std::vector<Taint> taints;
  bool unschedulable = false;
  std::vector<Device> devices;  // of a resource with none listed, a pod gets only a count
  std::vector<DeviceLink> links;
  std::map<std::string, DeviceTrust> device_trust;  // by resource; kExact where it is not listed
  // Opaque, and read only by Cluster::Publish. Under a new `uid`, the node's facts start again.
  std::string uid;
  std::string resource_version;
  std::string pool;    // empty for the first
  Resources counters;  // that its devices consume; the names are its own, and are no resources
  bool operator==(const Node&) const = default;
};

enum class PodState : std::uint8_t {
  kRunning,
  kReleasing,  // still has its resources, but is no longer a member of its gang
  kDone,       // a member that counts as placed, but takes no room and anchors nothing
};

// A pod that is bound to a node. If the node is unknown, the pod is kept aside until it appears.
struct Pod {
  std::string name;  // unique in the cluster
  std::string node;
  // It takes one of "pods" unless they are listed. So a host that knows only totals can send one
  // record for many pods, and records for members that take nothing more.
  Resources requests;
  PodState state = PodState::kRunning;
  // Which member of which gang it is, if any. One that the gang does not have is just a pod.
  std::string gang;
  std::string group;  // the path below the root, as in "decode[2]/worker"; "[0]" is optional
  std::int32_t index = 0;
  // While pods use more of a listed resource than these name, their node gives only counts.
  std::vector<DeviceUse> devices;
  std::vector<Share> shares;

  std::int32_t priority = 0;  // at 0, a member has the one that its gang was reserved at
  bool preemptible = true;
  std::int32_t eviction_cost = 1;  // not negative

  // Where they are empty, a member has the queue and the pool that its gang was reserved in.
  std::string queue;         // otherwise the first
  std::string pool;          // otherwise its node's
  std::int64_t started = 0;  // on any clock: lower is older, and ties go by name

  bool guest = false;      // its plan was a guest's, so it yields to the gang that holds its node
  bool permanent = false;  // it never ends, as a DaemonSet's, so no hold waits for it
  // It is not bound yet, so only its pool's lender may evict it. A dump shows reservations so.
  bool reserved = false;
  bool operator==(const Pod&) const = default;
};

// Limits how many of some pods may be evicted. A pod may be in several, and unknown names match
// nothing.
struct DisruptionBudget {
  std::string name;
  std::vector<std::string> pods;
  // How many more may go. Applying or committing a plan takes its victims off this number.
  std::int64_t allowed = 0;
  bool operator==(const DisruptionBudget&) const = default;
};

// Keeps nodes for one gang. Gangs of no higher priority get no new pod on them, except as guests.
// Unknown names match nothing.
struct Hold {
  std::string gang;
  std::int32_t priority = 0;
  std::vector<std::string> nodes;
  absl::Time until;     // by the cluster's clock
  bool closed = false;  // to guests too
  // The pool that the gang is to run in; empty for each node's own. On a borrowed node the hold
  // never binds the lender. It binds the gangs of any other pool, whatever their priority.
  std::string pool;
  bool operator==(const Hold&) const = default;
};

// The one source of facts about the devices of some resources. No Node may list those itself.
struct DeviceProvider {
  std::string name;
  std::vector<std::string> resources;
};

// Where device facts come from, and how long facts and ledger entries last. The durations must be
// positive.
struct DeviceSettings {
  std::vector<DeviceProvider> providers;
  absl::Duration max_age = absl::Minutes(2);         // of facts, before they are stale
  absl::Duration max_clock_skew = absl::Minutes(1);  // of facts observed in the future
  // A fabric loses only the member that is stale, gone or changed, and not all its members.
  bool keep_partial_fabrics = false;
  // How long a reservation lasts until its bind begins. Set it only if every bind begins with
  // LedgerStep::kCommit, which finds out that it has lapsed. It has nothing to do with a Hold.
  absl::Duration hold_timeout = absl::InfiniteDuration();
  // How long a pod with device ids may be binding, and releasing, before it is unreconciled.
  absl::Duration bind_timeout = absl::Minutes(2);
  absl::Duration release_timeout = absl::Minutes(2);
};

}  // namespace gangfit
