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
#include <utility>
#include <variant>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/flat_table.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/base/room.h"
#include "gangfit/detail/devices/device_room.h"
#include "gangfit/detail/state/gang_book.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/detail/state/residents.h"
#include "gangfit/detail/topology/domain_tree.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// Hash order differs from run to run: sort what these give before it can decide anything.
using PodSet = std::unordered_set<const PodRecord*>;

// Looking this up finds nothing, but prefetches the text of the keys that `name` would meet.
struct NameProbe {
  std::string_view name;
  friend bool operator==(std::string_view key, NameProbe /*probe*/) {
    __builtin_prefetch(key.data());
    __builtin_prefetch(key.data() + key.size());
    return false;
  }
};

// Older Abseil has a string_view of its own, and its tables take no other.
struct NameHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view name) const {
    return absl::Hash<absl::string_view>()(absl::string_view(name.data(), name.size()));
  }
  std::size_t operator()(NameProbe probe) const { return (*this)(probe.name); }
};

// Keys point into the records.
template <class Value>
using ByName = FlatTable<std::string_view, Value, NameHash>;

struct BoundPod {
  PodPtr record;
  Slot node;  // not valid if it is done
};

// A name that only pods mention has a slot too, with no record and no room. So when its node
// appears, the pods count at once.
class State {
 public:
  State() {
    SetResources(std::make_shared<const ResourceNames>());
    SetTopologies({});
  }

  [[nodiscard]] const std::shared_ptr<const ResourceNames>& resources() const { return resources_; }
  [[nodiscard]] const std::vector<Topology>& declared_topologies() const { return declared_; }
  [[nodiscard]] const SetupPtr& sharing() const { return sharing_; }
  [[nodiscard]] const Forest& trees() const { return trees_; }
  [[nodiscard]] const IdVector<Slot, NodePtr>& nodes() const { return nodes_; }  // some are null
  [[nodiscard]] std::int64_t node_count() const { return std::ssize(slots_); }
  [[nodiscard]] const ByName<BoundPod>& pods() const { return pods_; }
  [[nodiscard]] const PodSet& releasing() const { return releasing_; }
  [[nodiscard]] const GangBook& gangs() const { return gangs_; }
  [[nodiscard]] absl::Time now() const { return now_; }

  [[nodiscard]] const Room& free() const { return free_; }
  Room& free() { return free_; }
  [[nodiscard]] const DeviceRoom& devices() const { return devices_; }
  DeviceRoom& devices() { return devices_; }

  // The room on the empty cluster. Only scores need it, so it is kept from its first use on.
  const Room& Allocatable() {
    if (!allocatable_) {
      allocatable_.emplace().Grow(nodes_.size(), resources_->size());
      for (std::size_t i = 0; i < nodes_.size(); ++i) {
        if (const NodePtr& node = nodes_[Slot(i)]) allocatable_->Give(Slot(i), node->allocatable);
      }
    }
    return *allocatable_;
  }

  // Only eviction needs them, so they too are kept from their first use on.
  const Residents& residents() {
    if (!residents_) {
      residents_.emplace();
      for (const auto& [name, pod] : pods_) {
        if (pod.record->state == PodState::kRunning) residents_->Add(pod.node, *pod.record);
      }
    }
    return *residents_;
  }

  // Not valid if there is no such node.
  [[nodiscard]] Slot FindNode(std::string_view name) const {
    const auto found = slots_.find(name);
    return found == slots_.end() ? Slot() : found->second;
  }

  // As FindNode, but also for a name that only pods mention.
  [[nodiscard]] Slot FindSlot(const std::string& name) const {
    const auto absent = absent_.find(name);
    return absent == absent_.end() ? FindNode(name) : absent->second;
  }

  [[nodiscard]] PodPtr FindPod(std::string_view name) const {
    const auto found = pods_.find(name);
    return found == pods_.end() ? nullptr : found->second.record;
  }

  // The running and done pods that name this gang; null if there are none.
  [[nodiscard]] const PodSet* PodsOfGang(const std::string& gang) const {
    const auto found = by_gang_.find(gang);
    return found == by_gang_.end() ? nullptr : &found->second;
  }

  // Returns the pods that name devices on the node, whether or not the node exists.
  [[nodiscard]] absl::Span<const PodRecord* const> DeviceUsersOn(Slot node) const {
    const auto found = device_users_.find(node.index());
    if (found == device_users_.end()) return {};
    return found->second;
  }

  // `resources` must extend the current ones.
  void SetResources(std::shared_ptr<const ResourceNames> resources) {
    resources_ = std::move(resources);
    GrowRooms();
  }

  void SetTopologies(std::vector<Topology> topologies) {
    declared_ = topologies;
    if (topologies.empty())
      topologies.push_back({"default", {{"host", std::string(kHostnameKey)}}});
    trees_ = {};
    for (Topology& topology : topologies) trees_.push_back(DomainTree(std::move(topology)));
    for (DomainTree& tree : trees_) {
      for (std::size_t i = 0; i < nodes_.size(); ++i) {
        if (const NodePtr& node = nodes_[Slot(i)]) tree.Add(Slot(i), *node);
      }
    }
    Settle();
  }

  // Call Settle after any of these that change a node.
  void Apply(const Change& change) {
    std::visit([this](const auto& step) { this->Do(step); }, change);
  }

  // Spares a large batch the growing of tables step by step.
  void Expect(std::size_t nodes, std::size_t pods) {
    slots_.Reserve(nodes);
    pods_.Reserve(pods);
  }

  // Calls `apply` on each change. On a large cluster a change is mostly a chain of cache misses, so
  // each link is started for the next few changes together.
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
      ForEachName(next, [](const auto& table, std::string_view name) { table.prefetch(name); });
      ForEachName(next, [](const auto& table, std::string_view name) {
        static_cast<void>(table.find(NameProbe{name}));
      });
      ForEachName(next, [&](const auto& table, std::string_view name) {
        if (const auto found = table.find(name); found != table.end()) Prefetch(found->second);
      });
      for (const Change& change : next) apply(change);
    }
  }

  void Settle() {
    for (DomainTree& tree : trees_) tree.Settle(nodes_);
  }

 private:
  // The names that pod changes look up, each with its table.
  template <class Visit>
  void ForEachName(absl::Span<const Change> changes, const Visit& visit) const {
    for (const Change& change : changes) {
      if (const auto* pod = std::get_if<PodPtr>(&change)) {
        visit(pods_, (*pod)->name);
        visit(slots_, (*pod)->node);
      } else if (const auto* removal = std::get_if<PodRemoval>(&change)) {
        visit(pods_, removal->name);
      }
    }
  }

  void Prefetch(Slot slot) const {
    __builtin_prefetch(&pod_counts_[slot]);
    free_.Prefetch(slot);
  }

  void Prefetch(const BoundPod& pod) const {
    __builtin_prefetch(&pod.record->name);
    __builtin_prefetch(&pod.record->demand);
    __builtin_prefetch(&pod.record->state);
    __builtin_prefetch(&pod.record->group);
    if (pod.node.valid()) Prefetch(pod.node);
  }

  void Do(const NodePtr& node) {
    const Slot slot = TakeSlot(node->name);
    slots_[node->name] = slot;
    const NodePtr old = std::exchange(nodes_[slot], node);
    if (!old || old->labels != node->labels) {
      for (DomainTree& tree : trees_) {
        if (old) tree.Remove(slot, *old);
        tree.Add(slot, *node);
      }
    }
    if (old) Retire(slot, *old);
    SetDevices(slot, node.get());
    if (allocatable_) allocatable_->Give(slot, node->allocatable);
    free_.Give(slot, node->allocatable);
    if (!node->used.empty()) free_.Take(slot, node->used);
  }

  void Do(const SetupPtr& setup) { sharing_ = setup; }
  void Do(const OutlinePtr& gang) { gangs_.Do(gang); }
  void Do(const GangRemoval& removal) { gangs_.Do(removal); }
  void Do(const HoldPtr& hold) { gangs_.Do(hold); }
  void Do(const HoldRemoval& removal) { gangs_.Do(removal); }
  void Do(absl::Time now) { now_ = now; }

  void Do(const NodeRemoval& removal) {
    const Slot slot = FindNode(removal.name);
    if (!slot.valid()) return;
    const NodePtr old = std::exchange(nodes_[slot], nullptr);
    for (DomainTree& tree : trees_) tree.Remove(slot, *old);
    Retire(slot, *old);
    SetDevices(slot, nullptr);
    slots_.erase(old->name);
    if (pod_counts_[slot] > 0) {
      absent_.emplace(old->name, slot);
    } else {
      vacant_.push_back(slot);
    }
  }

  // `record` is null for a node that is gone. The one that it replaces must still be alive.
  void SetDevices(Slot node, const NodeRecord* record) {
    if (devices_.On(node) != nullptr) {
      for (const PodRecord* pod : DeviceUsersOn(node)) devices_.Use(node, pod->Usage(), -1);
      devices_.Unlist(node);
    }
    if (record == nullptr || !record->list) return;
    devices_.List(node, *record->list, record->allocatable);
    for (const PodRecord* pod : DeviceUsersOn(node)) devices_.Use(node, pod->Usage(), 1);
  }

  void AddDeviceUser(Slot node, const PodRecord& pod) {
    device_users_[node.index()].push_back(&pod);
    devices_.Use(node, pod.Usage(), 1);
  }

  void RemoveDeviceUser(Slot node, const PodRecord& pod) {
    const auto users = device_users_.find(node.index());
    std::erase(users->second, &pod);
    if (users->second.empty()) device_users_.erase(users);
    devices_.Use(node, pod.Usage(), -1);
  }

  void Retire(Slot slot, const NodeRecord& node) {
    if (!node.used.empty()) free_.Give(slot, node.used);
    free_.Take(slot, node.allocatable);
    if (allocatable_) allocatable_->Take(slot, node.allocatable);
  }

  void Do(const PodPtr& pod) {
    RemovePod(pod->name);
    Slot slot;
    if (pod->state != PodState::kDone) {
      slot = SlotForPod(pod->node);
      ++pod_counts_[slot];
      free_.Take(slot, pod->demand);
      if (pod->devices) AddDeviceUser(slot, *pod);
      if (residents_ && pod->state == PodState::kRunning) residents_->Add(slot, *pod);
    }
    pods_[pod->name] = {pod, slot};
    if (pod->state == PodState::kReleasing) {
      releasing_.insert(pod.get());
    } else if (!pod->gang.empty()) {
      by_gang_[pod->gang].insert(pod.get());
    }
  }

  void Do(const PodRemoval& removal) { RemovePod(removal.name); }

  void RemovePod(std::string_view name) {
    const auto found = pods_.find(name);
    if (found == pods_.end()) return;
    const auto [pod, slot] = std::move(found->second);
    pods_.erase(found);
    if (slot.valid()) {
      free_.Give(slot, pod->demand);
      if (pod->devices) RemoveDeviceUser(slot, *pod);
      if (residents_ && pod->state == PodState::kRunning) residents_->Remove(slot, *pod);
      if (--pod_counts_[slot] == 0 && !absent_.empty() && absent_.erase(pod->node) > 0) {
        vacant_.push_back(slot);
      }
    }
    if (pod->state == PodState::kReleasing) {
      releasing_.erase(pod.get());
    } else if (!pod->gang.empty()) {
      const auto gang = by_gang_.find(pod->gang);
      gang->second.erase(pod.get());
      if (gang->second.empty()) by_gang_.erase(gang);
    }
  }

  Slot SlotForPod(const std::string& node) {
    if (const Slot slot = FindNode(node); slot.valid()) return slot;
    const auto [entry, added] = absent_.try_emplace(node);
    if (added) entry->second = NewSlot();
    return entry->second;
  }

  // The slot that the name has, or a new one. Either way it is left in neither table.
  Slot TakeSlot(const std::string& node) {
    if (const Slot slot = FindNode(node); slot.valid()) {
      slots_.erase(node);
      return slot;
    }
    if (const auto absent = absent_.extract(node)) return absent.mapped();
    return NewSlot();
  }

  Slot NewSlot() {
    if (vacant_.empty()) {
      nodes_.push_back(nullptr);
      pod_counts_.push_back(0);
      GrowRooms();
      return Slot(nodes_.size() - 1);
    }
    const Slot slot = vacant_.back();
    vacant_.pop_back();
    return slot;
  }

  void GrowRooms() {
    free_.Grow(nodes_.size(), resources_->size());
    if (allocatable_) allocatable_->Grow(nodes_.size(), resources_->size());
  }

  std::shared_ptr<const ResourceNames> resources_;
  std::vector<Topology> declared_;
  Forest trees_;
  SetupPtr sharing_ = std::make_shared<const SharingSetup>();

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
  std::unordered_map<std::string, PodSet> by_gang_;
  GangBook gangs_;
  absl::Time now_ = absl::UnixEpoch();
};

}  // namespace gangfit::detail
