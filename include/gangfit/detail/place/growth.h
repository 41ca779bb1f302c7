// Room to grow and spare nodes. Both are found by placing a larger gang.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"
#include "lib/check/plan.h"
#include "lib/validate/validate.h"

namespace gangfit::detail {

inline bool HasSpares(const Group& root) {
  return AnyGroup(root, [](const Group& group) { return group.spares > 0; });
}

inline bool WantsRoom(const Group& root) {
  return AnyGroup(root, [](const Group& group) {
    return group.spares > 0 || group.max_pods > group.pods || group.max_replicas > group.replicas;
  });
}

class Growth {
 public:
  // For a placed plan.
  Growth(const PlaceContext& context, const Plan& plan)
      : context_(&context), paths_(context.gang().root) {
    std::map<std::pair<std::string, std::string_view>, std::int64_t> on_node;
    const auto count = [&](std::string_view path, std::string_view node) {
      std::int64_t& most = per_node_[paths_.Find(path)];
      most = std::max(most, ++on_node[{WithoutFirstCopies(path), node}]);
    };
    std::set<std::string_view> moved;
    for (const Eviction& eviction : plan.evictions) moved.insert(eviction.pod);
    for (const GangPod& pod : context.overlay().PodsOf(context.name())) {
      if (pod.node.valid() && !moved.contains(pod.name))
        count(pod.group, context.state().nodes()[pod.node]->name);
    }
    for (const PlacedPod& pod : plan.pods) {
      count(pod.group, pod.node);
      const Group* const leaf = paths_.Find(pod.group);
      if (leaf->spares == 0) continue;
      const std::int64_t room = context.state().free().Fit(
          context.state().FindNode(pod.node), context.state().resources()->Demand(leaf->requests));
      room_on_node_[leaf] = std::max(room_on_node_[leaf], std::min(room, kMostRoom));
    }
  }

  // Moves a whole plan to where the most of the gang's full size fits.
  void Steer(Plan& plan) const {
    const std::optional<Gang> grown = AtFullSize();
    const std::optional<Plan> full =
        grown ? context_->Fit(*grown, context_->options()) : std::nullopt;
    std::optional<Plan> first = grown && full ? FirstPods(*grown, *full, plan) : std::nullopt;
    if (!grown || !full || !first) return;
    if (first->cost > plan.cost) Tighten(*grown, *full, *first);
    first->optimal =
        plan.optimal && first->cost == plan.cost && !AnyGroup(grown->root, [](const Group& group) {
          return group.device_domain == DeviceRule::kPreferred ||
                 group.fabric == DeviceRule::kPreferred;
        });
    first->work = plan.work + full->work;
    plan = *std::move(first);
  }

  // Nodes with none of the gang's pods, each with room for what one of its nodes has of a leaf.
  [[nodiscard]] std::vector<std::string> FindSpares(const Plan& plan) const {
    const PodsOnNodes guests = GuestsThatStay(plan);
    return context_->overlay().WithApplied(context_->gang(), plan, [&] {
      return WithRoomOf(context_->state(), guests, [&] {
        std::vector<std::string> nodes;
        PlaceOptions options = ForSpares();
        for (std::int64_t nth = 1; AddSpares(nth, options, nodes); ++nth)
          options.masks.push_back({.deny = nodes});
        return nodes;
      });
    });
  }

 private:
  static constexpr std::int64_t kMostRoom = 256;  // pods that a node is taken to hold

  [[nodiscard]] std::int64_t PerNode(const Group& leaf) const {
    const auto found = per_node_.find(&leaf);
    return found == per_node_.end() ? 1 : found->second;
  }

  // All that the gang has now is its minimum, and each spare is as many more pods as fill a node.
  void Grow(const Group& own, Group& group) const {
    if (own.groups.empty()) {
      const auto room = room_on_node_.find(&own);
      group.min_pods = own.pods;
      group.pods =
          std::max(own.pods, own.max_pods) +
          own.spares *
              (room == room_on_node_.end() ? PerNode(own) : std::max(room->second, PerNode(own)));
    }
    if (&own != &context_->gang().root) {
      group.min_replicas = own.replicas;
      group.replicas = std::max(own.replicas, own.max_replicas);
    }
    group.min_groups.reset();
    for (std::size_t i = 0; i < own.groups.size(); ++i) Grow(own.groups[i], group.groups[i]);
  }

  // Nothing if it would be past a limit.
  [[nodiscard]] std::optional<Gang> AtFullSize() const {
    Gang gang = context_->gang();
    Grow(context_->gang().root, gang.root);
    return ValidateOutline(gang.root).ok() ? std::optional(std::move(gang)) : std::nullopt;
  }

  // One for each copy that asks for `nth` or more. Returns whether it found any.
  bool AddSpares(std::int64_t nth, const PlaceOptions& options,
                 std::vector<std::string>& nodes) const {
    const Group& root = context_->gang().root;
    if (!AnyGroup(root, [&](const Group& leaf) { return leaf.spares >= nth; })) return false;
    Gang larger{root};
    ForEachGroup(larger.root, [&](Group& leaf, const std::string& stem) {
      if (leaf.spares < nth) return;
      leaf.min_pods = leaf.min_pods.value_or(leaf.pods);
      leaf.pods += PerNode(*paths_.Find(stem));
    });
    const std::size_t before = nodes.size();
    for (const PlacedPod& pod : context_->Fit(larger, options).value_or(Plan()).pods) {
      if (pod.index >= paths_.Find(pod.group)->pods) nodes.push_back(pod.node);
    }
    return nodes.size() > before;
  }

  // `plan` with each pod where `full` has it.
  [[nodiscard]] std::optional<Plan> FirstPods(const Gang& grown, const Plan& full,
                                              Plan plan) const {
    const GangPaths paths(grown.root);
    std::map<std::vector<std::size_t>, const PlacedPod*> places;
    for (const PlacedPod& pod : full.pods) places[paths.MemberKey(pod.group, pod.index)] = &pod;
    for (PlacedPod& pod : plan.pods) {
      const auto place = places.find(paths.MemberKey(pod.group, pod.index));
      if (place == places.end()) return std::nullopt;
      std::tie(pod.node, pod.devices) = std::tie(place->second->node, place->second->devices);
    }
    const std::optional<Plan> whole = context_->overlay().WithApplied(context_->gang(), plan, [&] {
      return context_->Fit(context_->gang(), context_->options());
    });
    if (!whole) return std::nullopt;
    std::tie(plan.cost, plan.score) = std::tie(whole->cost, whole->score);
    return plan;
  }

  // Takes the closest of the nodes that the full size would use, if the rest then fits as well.
  void Tighten(const Gang& grown, const Plan& full, Plan& plan) const {
    PlaceOptions within = context_->options();
    std::vector<std::string>& allowed = within.masks.emplace_back().allow.emplace();
    for (const PlacedPod& pod : full.pods) allowed.push_back(pod.node);
    std::optional<Plan> closer = context_->Fit(context_->gang(), within);
    if (!closer || closer->pods.size() != plan.pods.size() || closer->cost >= plan.cost) return;
    const std::optional<Plan> rest = context_->overlay().WithApplied(
        context_->gang(), *closer, [&] { return context_->Fit(grown, within); });
    if (rest && rest->pods.size() + plan.pods.size() == full.pods.size() && rest->cost <= full.cost)
      plan = *std::move(closer);
  }

  [[nodiscard]] PodsOnNodes GuestsThatStay(const Plan& plan) const {
    PodsOnNodes guests = context_->Guests();
    std::erase_if(guests, [&](const auto& guest) {
      return std::any_of(
          plan.evictions.begin(), plan.evictions.end(),
          [&](const Eviction& eviction) { return eviction.pod == guest.second->name; });
    });
    return guests;
  }

  [[nodiscard]] PlaceOptions ForSpares() const {
    const State& state = context_->state();
    PlaceOptions options = context_->options();
    options.hints = context_->hold() ? context_->hold()->nodes : std::vector<std::string>();
    NodeMask own;
    for (const GangPod& pod : context_->overlay().PodsOf(context_->name())) {
      if (pod.node.valid()) own.deny.push_back(state.nodes()[pod.node]->name);
    }
    options.masks.push_back(std::move(own));
    ForEachGroup(context_->gang().root, [&](const Group& leaf, const std::string& stem) {
      if (leaf.spares == 0 || PerNode(leaf) == 1) return;
      const Amounts demand = state.resources()->Demand(leaf.requests);
      std::vector<std::string>& roomy = options.masks.emplace_back(NodeMask{stem}).allow.emplace();
      for (std::size_t i = 0; i < state.nodes().size(); ++i) {
        const NodePtr& node = state.nodes()[Slot(i)];
        if (node && state.free().Fit(Slot(i), demand) >= PerNode(leaf)) roomy.push_back(node->name);
      }
    });
    return options;
  }

  const PlaceContext* context_;
  GangPaths paths_;
  std::map<const Group*, std::int64_t> per_node_;  // the most pods of one copy of a leaf on a node
  std::map<const Group*, std::int64_t>
      room_on_node_;  // of a leaf with spares: the most that a planned node takes
};

}  // namespace gangfit::detail
