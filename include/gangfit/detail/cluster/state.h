// One consistent state of a cluster. The Cluster has the live one, and each session a copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "gangfit/detail/cluster/records.h"
#include "gangfit/detail/cluster/resources.h"
#include "gangfit/detail/cluster/room.h"
#include "gangfit/detail/ids.h"
#include "gangfit/detail/topology/domain_tree.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// Hash order differs from run to run: sort what these give before it can decide anything.
using PodSet = absl::flat_hash_set<const PodRecord*>;
using PodMap = absl::flat_hash_map<std::string_view, PodPtr, std::hash<std::string_view>,
                                   std::equal_to<>>;  // keys point into the records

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
  [[nodiscard]] const Forest& trees() const { return trees_; }
  [[nodiscard]] const IdVector<Slot, NodePtr>& nodes() const { return nodes_; }  // some are null
  [[nodiscard]] std::int64_t node_count() const { return node_count_; }
  [[nodiscard]] const PodMap& pods() const { return pods_; }
  [[nodiscard]] const PodSet& releasing() const { return releasing_; }
  [[nodiscard]] const Room& allocatable() const { return allocatable_; }
  [[nodiscard]] const Room& free() const { return free_; }
  Room& free() { return free_; }

  // Not valid if there is no such node.
  [[nodiscard]] Slot FindNode(const std::string& name) const {
    const auto found = slots_.find(name);
    return found != slots_.end() && nodes_[found->second] ? found->second : Slot();
  }

  [[nodiscard]] PodPtr FindPod(std::string_view name) const {
    const auto found = pods_.find(name);
    return found == pods_.end() ? nullptr : found->second;
  }

  // The running and done pods that name this gang; null if there are none.
  [[nodiscard]] const PodSet* PodsOfGang(const std::string& gang) const {
    const auto found = by_gang_.find(gang);
    return found == by_gang_.end() ? nullptr : &found->second;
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

  // Call Settle after a run of these.
  void Apply(const Change& change) {
    std::visit([this](const auto& step) { this->Do(step); }, change);
  }

  void Settle() {
    for (DomainTree& tree : trees_) tree.Settle(nodes_);
  }

 private:
  void Do(const NodePtr& node) {
    const Slot slot = Retain(node->name);
    const NodePtr old = std::exchange(nodes_[slot], node);
    if (!old || old->labels != node->labels) {
      for (DomainTree& tree : trees_) {
        if (old) tree.Remove(slot, *old);
        tree.Add(slot, *node);
      }
    }
    if (old) Retire(slot, *old);
    ++node_count_;
    allocatable_.Give(slot, node->allocatable);
    free_.Give(slot, node->allocatable);
    if (!node->used.empty()) free_.Take(slot, node->used);
  }

  void Do(const NodeRemoval& removal) {
    const Slot slot = FindNode(removal.name);
    if (!slot.valid()) return;
    const NodePtr old = std::exchange(nodes_[slot], nullptr);
    for (DomainTree& tree : trees_) tree.Remove(slot, *old);
    Retire(slot, *old);
  }

  void Retire(Slot slot, const NodeRecord& node) {
    if (!node.used.empty()) free_.Give(slot, node.used);
    free_.Take(slot, node.allocatable);
    allocatable_.Take(slot, node.allocatable);
    --node_count_;
    Unretain(slot, node.name);
  }

  void Do(const PodPtr& pod) {
    RemovePod(pod->name);
    pods_.emplace(pod->name, pod);
    if (pod->state != PodState::kDone) free_.Take(Retain(pod->node), pod->demand);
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
    const PodPtr pod = std::move(found->second);
    pods_.erase(found);
    if (pod->state != PodState::kDone) {
      const Slot slot = slots_.find(pod->node)->second;
      free_.Give(slot, pod->demand);
      Unretain(slot, pod->node);
    }
    if (pod->state == PodState::kReleasing) {
      releasing_.erase(pod.get());
    } else if (!pod->gang.empty()) {
      const auto gang = by_gang_.find(pod->gang);
      gang->second.erase(pod.get());
      if (gang->second.empty()) by_gang_.erase(gang);
    }
  }

  // A slot lives while a node or a pod refers to it.
  Slot Retain(const std::string& name) {
    const auto [entry, added] = slots_.try_emplace(name);
    if (added) {
      if (vacant_.empty()) {
        vacant_.emplace_back(nodes_.size());
        nodes_.push_back(nullptr);
        references_.push_back(0);
        GrowRooms();
      }
      entry->second = vacant_.back();
      vacant_.pop_back();
    }
    ++references_[entry->second];
    return entry->second;
  }

  void Unretain(Slot slot, const std::string& name) {
    if (--references_[slot] > 0) return;
    slots_.erase(name);
    vacant_.push_back(slot);
  }

  void GrowRooms() {
    free_.Grow(nodes_.size(), resources_->size());
    allocatable_.Grow(nodes_.size(), resources_->size());
  }

  std::shared_ptr<const ResourceNames> resources_;
  std::vector<Topology> declared_;
  Forest trees_;

  absl::flat_hash_map<std::string, Slot> slots_;
  IdVector<Slot, NodePtr> nodes_;
  IdVector<Slot, std::uint32_t> references_;
  std::vector<Slot> vacant_;
  std::int64_t node_count_ = 0;
  Room allocatable_;
  Room free_;

  PodMap pods_;
  PodSet releasing_;
  absl::flat_hash_map<std::string, PodSet> by_gang_;
};

}  // namespace gangfit::detail
