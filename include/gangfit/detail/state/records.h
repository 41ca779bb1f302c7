// Nodes and pods as stored. Records are immutable, so the cluster and its sessions share them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/devices/device_list.h"
#include "gangfit/detail/devices/device_usage.h"
#include "gangfit/detail/topology/labelled_node.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// Stands for "pods" on a node that lists no limit.
inline constexpr std::int64_t kNoPodLimit = std::int64_t{1} << 40;

// The devices that a pod names, and the shares that it has of them.
struct PodDevices {
  std::vector<DeviceUse> uses;
  std::vector<Share> shares;
};

// A node's pool is kept among its labels, under a key that no label has.
inline constexpr std::string_view kPoolKey("\0pool", 5);

// A Node, with its resources as ids and its labels packed.
struct NodeRecord : LabelledNode {
  bool unschedulable = false;
  std::vector<Taint> taints;
  Amounts allocatable;
  std::vector<Amount> used;
  std::unique_ptr<const DeviceList> list;  // null if it lists no devices

  [[nodiscard]] std::string_view Pool() const { return labels.Find(kPoolKey).value_or(""); }
  // Returns whether it can allocate some of the resource, or lists devices of it.
  [[nodiscard]] bool Has(ResourceId resource) const {
    return resource.valid() &&
           (AmountOf(allocatable, resource) > 0 ||
            (list && std::count(list->resources().begin(), list->resources().end(), resource) > 0));
  }
};

// Starts the name of a record that keeps a ledger entry's device ids in use, and stands for no pod.
// No pod's name starts with it.
inline constexpr char kIdsOnlyMark = '\0';

// A pod's queue, pool and start, which most clusters leave at their defaults.
struct QueueBooking {
  std::string queue;
  std::string pool;
  std::int64_t started = 0;
};

// A Pod or a reservation, with its resources as ids.
struct PodRecord {
  std::string name;
  std::string node;
  Amounts demand;
  PodState state = PodState::kRunning;
  bool reserved : 1 = false;  // a reservation, until the host reports the pod
  bool preemptible : 1 = false;
  bool guest : 1 = false;
  bool permanent : 1 = false;
  bool yields_to_lender : 1 = false;  // it is preemptible, or would be were it not reserved
  std::int32_t index = 0;
  std::int32_t priority = 0;
  std::int32_t eviction_cost = 1;
  std::string gang;
  std::string group;
  std::unique_ptr<const PodDevices> devices;    // null for none, as most pods have
  std::unique_ptr<const QueueBooking> booking;  // null for the defaults

  [[nodiscard]] bool ids_only() const { return name.front() == kIdsOnlyMark; }
  [[nodiscard]] absl::Span<const DeviceUse> Devices() const {
    return devices ? absl::MakeConstSpan(devices->uses) : absl::Span<const DeviceUse>();
  }
  [[nodiscard]] absl::Span<const Share> Shares() const {
    return devices ? absl::MakeConstSpan(devices->shares) : absl::Span<const Share>();
  }

  [[nodiscard]] QueueBooking Booked() const { return booking ? *booking : QueueBooking(); }
  [[nodiscard]] DeviceUsage Usage() const { return {Devices(), Shares(), &demand}; }
};

using NodePtr = std::shared_ptr<const NodeRecord>;
using PodPtr = std::shared_ptr<const PodRecord>;

struct NodeRemoval {
  std::string name;
};

struct PodRemoval {
  std::string name;
};

// What Changes::gangs keeps of a running gang; see OutlineOf.
using OutlinePtr = std::shared_ptr<const Group>;

struct GangRemoval {
  std::string name;
};

using HoldPtr = std::shared_ptr<const Hold>;  // its nodes are sorted

struct HoldRemoval {
  std::string gang;
};

using BudgetPtr = std::shared_ptr<const DisruptionBudget>;  // its pods are sorted and distinct

struct BudgetRemoval {
  std::string name;
};

class PoolTable;
using PoolsPtr = std::shared_ptr<const PoolTable>;

// One validated step from a state to the next. It cannot be refused.
using Change =
    std::variant<NodePtr, PodPtr, NodeRemoval, PodRemoval, SetupPtr, OutlinePtr, GangRemoval,
                 HoldPtr, HoldRemoval, BudgetPtr, BudgetRemoval, PoolsPtr, absl::Time>;

}  // namespace gangfit::detail
