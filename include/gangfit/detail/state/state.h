// One consistent state of a cluster. The Cluster has the live one, and each session a copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/flat_table.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/base/room.h"
#include "gangfit/detail/devices/device_room.h"
#include "gangfit/detail/state/budget_book.h"
#include "gangfit/detail/state/gang_book.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/detail/state/residents.h"
#include "gangfit/detail/topology/domain_tree.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// Its order differs from run to run, so sort its pods before their order can decide anything.
using PodSet = std::unordered_set<const PodRecord*>;
// Likewise, with the slot of each pod's node, which is not valid if the pod is done.
using PodSlots = std::unordered_map<const PodRecord*, Slot>;

// A look-up key that finds nothing, but prefetches the text of the keys that `name` would be
// compared with.
struct NameProbe {
  std::string_view name;
  friend bool operator==(std::string_view key, NameProbe /*probe*/) {
    __builtin_prefetch(key.data());
    __builtin_prefetch(key.data() + key.size());
    return false;
  }
};

// Hashes std::string_view, which older releases of Abseil do not take for their own string_view.
struct NameHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view name) const {
    return absl::Hash<absl::string_view>()(absl::string_view(name.data(), name.size()));
  }
  std::size_t operator()(NameProbe probe) const { return (*this)(probe.name); }
};

// A table whose keys point into the names of the records.
template <class Value>
using ByName = FlatTable<std::string_view, Value, NameHash>;

// A pod's record, and its node's slot.
struct BoundPod {
  PodPtr record;
  Slot node;  // not valid if it is done
};

// A pod that takes room and devices without having a record, as those of an applied plan do.
struct UnrecordedPod {
  Slot node;
  DeviceUsage usage;
};

// The records of nodes, pods and gangs, and what follows from them: free room, devices in use and
// domain trees. It is not thread-safe. A copy shares the records, and takes linear time.
//
// A node that only pods mention is absent: it has a slot, but no record and no room. So when it
// appears, its pods count at once.
class State {
 public:
  State();
  State(const State& other);
  State(State&& other) noexcept;
  State& operator=(const State&) = delete;
  State& operator=(State&&) = delete;
  ~State();

  [[nodiscard]] const std::shared_ptr<const ResourceNames>& resources() const { return resources_; }
  [[nodiscard]] const std::vector<Topology>& declared_topologies() const { return declared_; }
  [[nodiscard]] const SetupPtr& sharing() const { return sharing_; }
  [[nodiscard]] const DomainTrees& trees() const { return trees_; }
  // Returns each slot's record, which is null if the slot is vacant or its node is absent.
  [[nodiscard]] const IdVector<Slot, NodePtr>& nodes() const { return nodes_; }
  [[nodiscard]] std::int64_t node_count() const { return std::ssize(slots_); }
  [[nodiscard]] const ByName<BoundPod>& pods() const { return pods_; }
  [[nodiscard]] const PodSet& releasing() const { return releasing_; }
  [[nodiscard]] const GangBook& gangs() const { return gangs_; }
  [[nodiscard]] const BudgetBook& budgets() const { return budgets_; }
  // Returns the pools that the host has declared, or null.
  [[nodiscard]] const PoolsPtr& pools() const { return pools_; }
  [[nodiscard]] absl::Time now() const { return now_; }

  [[nodiscard]] const Room& free() const { return free_; }
  Room& free() { return free_; }
  [[nodiscard]] const DeviceRoom& devices() const { return devices_; }
  DeviceRoom& devices() { return devices_; }

  // Returns the room on the empty cluster. Only scores need it, so it is kept from its first use
  // on.
  const Room& Allocatable();

  // Returns the running pods by node. Only eviction needs them, so they too are kept from their
  // first use on.
  const Residents& residents();

  // Returns the node's slot, which is not valid if there is no such node.
  [[nodiscard]] Slot FindNode(std::string_view name) const;

  // As FindNode, but also finds an absent node.
  [[nodiscard]] Slot FindSlot(const std::string& name) const;

  // Returns null if there is no such pod.
  [[nodiscard]] PodPtr FindPod(std::string_view name) const;

  // Returns the running and done pods that name this gang, or null if there are none.
  [[nodiscard]] const PodSlots* PodsOfGang(const std::string& gang) const;

  // Returns the pods that name devices on the node, whether or not the node exists.
  [[nodiscard]] absl::Span<const PodRecord* const> DeviceUsersOn(Slot node) const;

  // REQUIRES: `resources` has each name that is in use, under its present id.
  void SetResources(std::shared_ptr<const ResourceNames> resources);

  // Builds every tree again, and leaves them settled. With no topology, there is one tree of just
  // the nodes.
  void SetTopologies(std::vector<Topology> topologies);

  // Makes one change. A change to a node leaves the trees unsettled.
  void Apply(const Change& change);

  // Makes room in the tables for this many nodes and pods, so that a large batch need not grow them
  // step by step.
  void Expect(std::size_t nodes, std::size_t pods);

  // Calls `apply` on each change in order. On a large cluster a change is mostly a chain of cache
  // misses, so the memory of the next few changes is prefetched together.
  template <class ApplyOne>
  void ForEachPrefetched(absl::Span<const Change> changes, const ApplyOne& apply) const {
    constexpr std::size_t kAhead = 32;
    // Up to here, looking ahead costs more than it saves.
    constexpr std::size_t kRecordsInCache = 16'384;
    if (nodes_.size() + pods_.size() <= kRecordsInCache) {
      for (const Change& change : changes) apply(change);
      return;
    }
    for (std::size_t first = 0; first < changes.size(); first += kAhead) {
      const absl::Span<const Change> next = changes.subspan(first, kAhead);
      PrefetchFor(next);
      for (const Change& change : next) apply(change);
    }
  }

  // Sorts the trees after a batch of changes. They cannot be walked before that.
  void Settle();

  // Aborts unless the free room, the devices, the trees and every table agree with the records and
  // the `unrecorded` pods. Takes linear time. Does nothing without GANGFIT_CHECKS, or on a state of
  // more than a few hundred nodes or pods.
  // REQUIRES: the state is settled, and no exception has left a change half made.
  void CheckInvariants(absl::Span<const UnrecordedPod> unrecorded = {}) const;

 private:
  void PrefetchFor(absl::Span<const Change> changes) const;
  // Calls `visit(table, name)` on each look-up that the changes to pods will make.
  template <class Visit>
  void ForEachName(absl::Span<const Change> changes, const Visit& visit) const;

  void Prefetch(Slot slot) const;

  void Prefetch(const BoundPod& pod) const;

  void ApplyChange(const NodePtr& node);

  void ApplyChange(const SetupPtr& setup);
  void ApplyChange(const OutlinePtr& gang);
  void ApplyChange(const GangRemoval& removal);
  void ApplyChange(const HoldPtr& hold);
  void ApplyChange(const HoldRemoval& removal);
  void ApplyChange(const BudgetPtr& budget);
  void ApplyChange(const BudgetRemoval& removal);
  void ApplyChange(const PoolsPtr& pools);
  void ApplyChange(absl::Time now);

  void ApplyChange(const NodeRemoval& removal);

  // Replaces the node's device list, and marks its pods' devices as used in the new one. `record`
  // is null for a node that is gone.
  // REQUIRES: the record that it replaces is still alive.
  void SetDevices(Slot node, const NodeRecord* record);

  void AddDeviceUser(Slot node, const PodRecord& pod);

  void RemoveDeviceUser(Slot node, const PodRecord& pod);

  // Takes back the room that a node's record gave.
  void WithdrawRoom(Slot slot, const NodeRecord& node);

  void ApplyChange(const PodPtr& pod);

  void ApplyChange(const PodRemoval& removal);

  void RemovePod(std::string_view name);

  // Returns the node's slot, and makes it an absent node if it has none.
  Slot SlotForPod(const std::string& node);

  // Returns the slot that the name has, or a new one. Either way, the name is left in neither
  // `slots_` nor `absent_`.
  Slot TakeSlot(const std::string& node);

  Slot NewSlot();

  void GrowRooms();

  // The parts of CheckInvariants.
  void CheckSlots() const;
  void CheckPodTables() const;
  void CheckResidents() const;
  void CheckRoomAndDevices(absl::Span<const UnrecordedPod> unrecorded) const;

  std::shared_ptr<const ResourceNames> resources_;
  std::vector<Topology> declared_;
  DomainTrees trees_;
  SetupPtr sharing_;

  ByName<Slot> slots_;
  std::unordered_map<std::string, Slot> absent_;  // nodes that only pods mention
  IdVector<Slot, NodePtr> nodes_;
  IdVector<Slot, std::uint32_t> pod_counts_;
  std::vector<Slot> vacant_;
  std::optional<Room> allocatable_;
  Room free_;
  DeviceRoom devices_;
  // By slot: the pods that name devices, kept for when the node's list changes.
  std::unordered_map<std::size_t, std::vector<const PodRecord*>> device_users_;

  ByName<BoundPod> pods_;
  PodSet releasing_;
  std::optional<Residents> residents_;
  std::unordered_map<std::string, PodSlots> by_gang_;
  GangBook gangs_;
  BudgetBook budgets_;
  PoolsPtr pools_;
  absl::Time now_ = absl::UnixEpoch();
};

#ifndef GANGFIT_CHECKS
inline void State::CheckInvariants(absl::Span<const UnrecordedPod> /*unrecorded*/) const {}
#endif

}  // namespace gangfit::detail
