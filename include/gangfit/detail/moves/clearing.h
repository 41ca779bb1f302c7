// The goals `empty` and `free` in one form: so many of some sets of nodes are to be cleared.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/moves/movers.h"
#include "gangfit/detail/place/scene.h"
#include "gangfit/moves.h"

namespace gangfit::detail {

// The sets of one goal. For `empty` there is one set, to be cleared of pods. For `free` there is
// one for each domain, to be cleared of the pods that take the resource.
class Clearing {
 public:
  // REQUIRES: the goal is valid, and is not `fit`.
  Clearing(const State& state, Scene& scene, const Movers& movers, const MoveGoal& goal)
      : state_(&state),
        resource_(goal.free ? state.resources()->Find(goal.free->resource) : kPods),
        is_of_all_pods_(!goal.free),
        count_(goal.free ? goal.free->count : 1),
        set_of_(state.nodes().size()) {
    const IdVector<Slot, std::string> stayers = StayersByNode(scene, movers);
    for (std::vector<Slot>& nodes : goal.free ? DomainsOf(*goal.free) : SetOf(goal.empty, movers)) {
      bool is_blocked = false;
      for (const Slot node : nodes) {
        if (stayers[node].empty() || (is_blocked && goal.free)) continue;
        obstacles_.push_back(Format("{} on {}", stayers[node], state.nodes()[node]->name));
        is_blocked = true;
      }
      if (is_blocked) continue;
      for (const Slot node : nodes) set_of_[node] = sets_.size();
      sets_.push_back(std::move(nodes));
    }
  }

  // Returns the sets that only movers keep from being clear, in tree order.
  [[nodiscard]] const std::vector<std::vector<Slot>>& sets() const { return sets_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  // Returns pods that cannot move, as in "web-0 on n1": one for each domain that cannot be freed,
  // or for each node that cannot be emptied.
  [[nodiscard]] const std::vector<std::string>& obstacles() const { return obstacles_; }
  // Returns the resource that no pod may take on a cleared node.
  [[nodiscard]] ResourceId resource() const { return resource_; }

  // Returns whether the pod keeps its node from being clear.
  [[nodiscard]] bool IsInTheWay(const PodRecord& pod, Slot node) const {
    if (is_of_all_pods_) return !pod.permanent && pod.state == PodState::kRunning;
    if (!pod.devices) return AmountOf(pod.demand, resource_) > 0;
    const std::string& name = state_->resources()->Name(resource_);
    const DeviceList* const list = state_->nodes()[node]->list.get();
    const auto is_shared = [&](const Share& share) { return share.resource == name; };
    const auto is_named = [&](const DeviceUse& use) {
      const auto device = list != nullptr ? list->Find(use.id) : std::nullopt;
      return device && list->devices()[*device].resource == name;
    };
    return AmountOf(pod.demand, resource_) > 0 ||
           std::any_of(pod.Shares().begin(), pod.Shares().end(), is_shared) ||
           std::any_of(pod.Devices().begin(), pod.Devices().end(), is_named);
  }

  [[nodiscard]] bool IsInTheWay(const Mover& pod) const {
    return AmountOf(pod.demand, resource_) > 0 || IsInTheWay(*pod.record, pod.home);
  }

  // Returns the position of the node's set among `sets`, if it has one.
  [[nodiscard]] std::optional<std::size_t> SetWith(Slot node) const { return set_of_[node]; }

 private:
  using Sets = std::vector<std::vector<Slot>>;

  // Returns, for each node, the first pod by name that is in the way and cannot move.
  [[nodiscard]] IdVector<Slot, std::string> StayersByNode(Scene& scene,
                                                          const Movers& movers) const {
    IdVector<Slot, std::string> stayers(state_->nodes().size());
    const auto add = [&](Slot node, std::string name) {
      if (stayers[node].empty() || name < stayers[node]) stayers[node] = std::move(name);
    };
    std::deque<PodRecord> stand_ins;
    const std::string no_gang(1, '\0');
    for (const PodsOnNodes& pods :
         {scene.PodsBesides(no_gang, stand_ins), ReleasingPods(*state_)}) {
      for (const auto& [node, pod] : pods) {
        if (movers.Has(*pod, node) || !IsInTheWay(*pod, node)) continue;
        if (!pod->name.empty() && !pod->ids_only()) {
          add(node, pod->name);
        } else if (pod->name.empty() || !is_of_all_pods_) {
          add(node, "a pod that is not bound");
        }
      }
    }
    for (const Slot node : movers.nodes()) {
      for (const Amount& used : state_->nodes()[node]->used) {
        if (is_of_all_pods_ || used.resource == resource_)
          add(node, "the pods that are not listed");
      }
    }
    return stayers;
  }

  [[nodiscard]] Sets DomainsOf(const FreeDomains& goal) const {
    const DomainTree& tree = state_->trees()[TopologyId(0)];
    const std::size_t level = tree.FindLevel(goal.level).value_or(0);
    const std::string& key = tree.topology().levels[level].key;
    Sets sets;
    for (const Domain domain : TopologyLevel{&tree, tree.TierOfLevel(level)}.Domains()) {
      std::vector<Slot> nodes;
      bool has_resource = false;
      const auto add = [&](Domain each) {
        const NodeRecord& node = *state_->nodes()[nodes.emplace_back(each.slot())];
        has_resource = has_resource || node.Has(resource_);
        return !node.unschedulable && !LevelValue(node, key).empty();
      };
      if (tree.ForEach(
              domain, tree.node_tier(), [](Domain) { return true; }, add) &&
          has_resource)
        sets.push_back(std::move(nodes));
    }
    return sets;
  }

  [[nodiscard]] Sets SetOf(const std::vector<std::string>& names, const Movers& movers) const {
    std::vector<bool> is_named(state_->nodes().size());
    for (const std::string& name : names) is_named[state_->FindNode(name).index()] = true;
    Sets sets{movers.nodes()};
    std::erase_if(sets.front(), [&](Slot node) { return !is_named[node.index()]; });
    return sets;
  }

  const State* state_;
  ResourceId resource_;
  bool is_of_all_pods_;
  std::int64_t count_;
  Sets sets_;
  IdVector<Slot, std::optional<std::size_t>> set_of_;
  std::vector<std::string> obstacles_;
};

}  // namespace gangfit::detail
