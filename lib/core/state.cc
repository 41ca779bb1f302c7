#include "gangfit/detail/state/state.h"

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/state/gang_pod.h"

namespace gangfit::detail {

State::State() : sharing_(std::make_shared<const SharingSetup>()) {
  SetResources(std::make_shared<const ResourceNames>());
  SetTopologies({});
}

State::State(const State& other) = default;
State::State(State&& other) noexcept = default;
State::~State() = default;

const Room& State::Allocatable() {
  if (!allocatable_) {
    allocatable_.emplace().Grow(nodes_.size(), resources_->size());
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (const NodePtr& node = nodes_[Slot(i)]) allocatable_->Give(Slot(i), node->allocatable);
    }
  }
  return *allocatable_;
}

const Residents& State::residents() {
  if (!residents_) {
    residents_.emplace();
    for (const auto& [name, pod] : pods_) {
      if (pod.record->state == PodState::kRunning) residents_->Add(pod.node, *pod.record);
    }
  }
  return *residents_;
}

Slot State::FindNode(std::string_view name) const {
  const auto found = slots_.find(name);
  return found == slots_.end() ? Slot() : found->second;
}

Slot State::FindSlot(const std::string& name) const {
  const auto absent = absent_.find(name);
  return absent == absent_.end() ? FindNode(name) : absent->second;
}

PodPtr State::FindPod(std::string_view name) const {
  const auto found = pods_.find(name);
  return found == pods_.end() ? nullptr : found->second.record;
}

const PodSlots* State::PodsOfGang(const std::string& gang) const {
  const auto found = by_gang_.find(gang);
  return found == by_gang_.end() ? nullptr : &found->second;
}

absl::Span<const PodRecord* const> State::DeviceUsersOn(Slot node) const {
  const auto found = device_users_.find(node.index());
  if (found == device_users_.end()) return {};
  return found->second;
}

void State::SetResources(std::shared_ptr<const ResourceNames> resources) {
  GANGFIT_ASSERT(!resources_ || resources->size() >= resources_->size());
  resources_ = std::move(resources);
  GrowRooms();
}

void State::SetTopologies(std::vector<Topology> topologies) {
  declared_ = topologies;
  if (topologies.empty()) topologies.push_back({"default", {{"host", std::string(kHostnameKey)}}});
  trees_ = {};
  for (Topology& topology : topologies) trees_.push_back(DomainTree(std::move(topology)));
  for (DomainTree& tree : trees_) {
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (const NodePtr& node = nodes_[Slot(i)]) tree.Add(Slot(i), *node);
    }
  }
  Settle();
}

void State::Apply(const Change& change) {
  std::visit([this](const auto& step) { this->ApplyChange(step); }, change);
}

void State::Expect(std::size_t nodes, std::size_t pods) {
  slots_.Reserve(nodes);
  pods_.Reserve(pods);
}

void State::Settle() {
  for (DomainTree& tree : trees_) tree.Settle(nodes_);
}

template <class Visit>
void State::ForEachName(absl::Span<const Change> changes, const Visit& visit) const {
  for (const Change& change : changes) {
    if (const auto* pod = std::get_if<PodPtr>(&change)) {
      visit(pods_, (*pod)->name);
      visit(slots_, (*pod)->node);
    } else if (const auto* removal = std::get_if<PodRemoval>(&change)) {
      visit(pods_, removal->name);
    }
  }
}

void State::PrefetchFor(absl::Span<const Change> changes) const {
  ForEachName(changes, [](const auto& table, std::string_view name) { table.prefetch(name); });
  ForEachName(changes, [](const auto& table, std::string_view name) {
    static_cast<void>(table.find(NameProbe{name}));
  });
  ForEachName(changes, [&](const auto& table, std::string_view name) {
    if (const auto found = table.find(name); found != table.end()) Prefetch(found->second);
  });
}

void State::Prefetch(Slot slot) const {
  __builtin_prefetch(&pod_counts_[slot]);
  free_.Prefetch(slot);
}

void State::Prefetch(const BoundPod& pod) const {
  __builtin_prefetch(&pod.record->name);
  __builtin_prefetch(&pod.record->demand);
  __builtin_prefetch(&pod.record->state);
  __builtin_prefetch(&pod.record->group);
  if (pod.node.valid()) Prefetch(pod.node);
}

void State::ApplyChange(const NodePtr& node) {
  const Slot slot = TakeSlot(node->name);
  slots_[node->name] = slot;
  const NodePtr old = std::exchange(nodes_[slot], node);
  if (!old || old->labels != node->labels) {
    for (DomainTree& tree : trees_) {
      if (old) tree.Remove(slot, *old);
      tree.Add(slot, *node);
    }
  }
  if (old) WithdrawRoom(slot, *old);
  SetDevices(slot, node.get());
  if (allocatable_) allocatable_->Give(slot, node->allocatable);
  free_.Give(slot, node->allocatable);
  if (!node->used.empty()) free_.Take(slot, node->used);
}

void State::ApplyChange(const SetupPtr& setup) { sharing_ = setup; }

void State::ApplyChange(const OutlinePtr& gang) { gangs_.Apply(gang); }

void State::ApplyChange(const GangRemoval& removal) { gangs_.Apply(removal); }

void State::ApplyChange(const HoldPtr& hold) { gangs_.Apply(hold); }

void State::ApplyChange(const HoldRemoval& removal) { gangs_.Apply(removal); }

void State::ApplyChange(const BudgetPtr& budget) { budgets_.Apply(budget); }

void State::ApplyChange(const BudgetRemoval& removal) { budgets_.Apply(removal); }

void State::ApplyChange(const PoolsPtr& pools) { pools_ = pools; }

void State::ApplyChange(absl::Time now) { now_ = now; }

void State::ApplyChange(const NodeRemoval& removal) {
  const Slot slot = FindNode(removal.name);
  if (!slot.valid()) return;
  const NodePtr old = std::exchange(nodes_[slot], nullptr);
  for (DomainTree& tree : trees_) tree.Remove(slot, *old);
  WithdrawRoom(slot, *old);
  SetDevices(slot, nullptr);
  slots_.erase(old->name);
  if (pod_counts_[slot] > 0) {
    absent_.emplace(old->name, slot);
  } else {
    vacant_.push_back(slot);
  }
}

void State::SetDevices(Slot node, const NodeRecord* record) {
  if (devices_.On(node) != nullptr) {
    for (const PodRecord* pod : DeviceUsersOn(node)) devices_.Use(node, pod->Usage(), -1);
    devices_.Unlist(node);
  }
  if (record == nullptr || !record->list) return;
  devices_.List(node, *record->list, record->allocatable);
  for (const PodRecord* pod : DeviceUsersOn(node)) devices_.Use(node, pod->Usage(), 1);
}

void State::AddDeviceUser(Slot node, const PodRecord& pod) {
  device_users_[node.index()].push_back(&pod);
  devices_.Use(node, pod.Usage(), 1);
}

void State::RemoveDeviceUser(Slot node, const PodRecord& pod) {
  const auto users = device_users_.find(node.index());
  std::erase(users->second, &pod);
  if (users->second.empty()) device_users_.erase(users);
  devices_.Use(node, pod.Usage(), -1);
}

void State::WithdrawRoom(Slot slot, const NodeRecord& node) {
  if (!node.used.empty()) free_.Give(slot, node.used);
  free_.Take(slot, node.allocatable);
  if (allocatable_) allocatable_->Take(slot, node.allocatable);
}

void State::ApplyChange(const PodPtr& pod) {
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
    by_gang_[pod->gang].emplace(pod.get(), slot);
  }
}

void State::ApplyChange(const PodRemoval& removal) { RemovePod(removal.name); }

void State::RemovePod(std::string_view name) {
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

Slot State::SlotForPod(const std::string& node) {
  if (const Slot slot = FindNode(node); slot.valid()) return slot;
  const auto [entry, added] = absent_.try_emplace(node);
  if (added) entry->second = NewSlot();
  return entry->second;
}

Slot State::TakeSlot(const std::string& node) {
  if (const Slot slot = FindNode(node); slot.valid()) {
    slots_.erase(node);
    return slot;
  }
  if (const auto absent = absent_.extract(node)) return absent.mapped();
  return NewSlot();
}

Slot State::NewSlot() {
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

void State::GrowRooms() {
  free_.Grow(nodes_.size(), resources_->size());
  if (allocatable_) allocatable_->Grow(nodes_.size(), resources_->size());
}

std::vector<GangPod> GangPods(const State& state, const std::string& gang) {
  std::vector<GangPod> pods;
  const PodSlots* const records = state.PodsOfGang(gang);
  if (records == nullptr) return pods;
  for (const auto& [record, node] : *records) {
    if (!node.valid() || state.nodes()[node])
      pods.push_back({record->name, record->group, record->index, node, record->Devices()});
  }
  return pods;
}

}  // namespace gangfit::detail
