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

#include "gangfit/detail/group_path.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"
#include "lib/check.h"
#include "lib/placer/site.h"
#include "lib/validate.h"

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
  Growth(const Site& site, const Plan& plan) : site_(&site) {
    std::map<std::pair<std::string, std::string_view>, std::int64_t> on_node;
    const auto count = [&](std::string_view path, std::string_view node) {
      std::int64_t& most = per_node_[FindGroup(site.gang().root, path)];
      most = std::max(most, ++on_node[{WithoutFirstCopies(path), node}]);
    };
    std::set<std::string_view> moved;
    for (const Eviction& eviction : plan.evictions) moved.insert(eviction.pod);
    for (const GangPod& pod : site.overlay().PodsOf(site.name())) {
      if (pod.node.valid() && !moved.contains(pod.name))
        count(pod.group, site.state().nodes()[pod.node]->name);
    }
    for (const PlacedPod& pod : plan.pods) count(pod.group, pod.node);
  }

  // Moves a whole plan to where the most of the gang's full size fits.
  void Steer(Plan& plan) const {
    const std::optional<Gang> grown = Enlarged(/*to_full_size=*/true);
    const std::optional<Plan> full = grown ? site_->Fit(*grown, site_->options()) : std::nullopt;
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
    const std::optional<Gang> larger = Enlarged(/*to_full_size=*/false);
    if (!larger) return {};
    const PodsOnNodes guests = GuestsThatStay(plan);
    const std::optional<Plan> found = site_->overlay().WithApplied(site_->gang(), plan, [&] {
      return WithRoomOf(site_->state(), guests, [&] { return site_->Fit(*larger, ForSpares()); });
    });
    std::vector<std::string> nodes;
    for (const PlacedPod& pod :
         found ? absl::MakeConstSpan(found->pods) : absl::Span<const PlacedPod>()) {
      if (pod.index >= FindGroup(site_->gang().root, pod.group)->pods) nodes.push_back(pod.node);
    }
    return nodes;
  }

 private:
  [[nodiscard]] std::int64_t PerNode(const Group& leaf) const {
    const auto found = per_node_.find(&leaf);
    return found == per_node_.end() ? 1 : found->second;
  }

  // With `to_full_size`, all that the gang has now is its minimum.
  void Enlarge(const Group& own, Group& group, bool to_full_size) const {
    if (own.groups.empty()) {
      group.min_pods = to_full_size ? own.pods : own.min_pods.value_or(own.pods);
      group.pods = std::max(own.pods, to_full_size ? own.max_pods : 0) + own.spares * PerNode(own);
    }
    if (to_full_size && &own != &site_->gang().root) {
      group.min_replicas = own.replicas;
      group.replicas = std::max(own.replicas, own.max_replicas);
    }
    if (to_full_size) group.min_groups.reset();
    group.max_pods = group.max_replicas = 0;
    for (std::size_t i = 0; i < own.groups.size(); ++i)
      Enlarge(own.groups[i], group.groups[i], to_full_size);
  }

  // Nothing if it would be past a limit.
  [[nodiscard]] std::optional<Gang> Enlarged(bool to_full_size) const {
    Gang gang = site_->gang();
    Enlarge(site_->gang().root, gang.root, to_full_size);
    return ValidateOutline(gang.root).ok() ? std::optional(std::move(gang)) : std::nullopt;
  }

  // `plan` with each pod where `full` has it.
  [[nodiscard]] std::optional<Plan> FirstPods(const Gang& grown, const Plan& full,
                                              Plan plan) const {
    std::map<std::vector<std::size_t>, const PlacedPod*> places;
    for (const PlacedPod& pod : full.pods)
      places[MemberKey(grown.root, pod.group, pod.index)] = &pod;
    for (PlacedPod& pod : plan.pods) {
      const auto place = places.find(MemberKey(grown.root, pod.group, pod.index));
      if (place == places.end()) return std::nullopt;
      std::tie(pod.node, pod.devices) = std::tie(place->second->node, place->second->devices);
    }
    const std::optional<Plan> whole = site_->overlay().WithApplied(
        site_->gang(), plan, [&] { return site_->Fit(site_->gang(), site_->options()); });
    if (!whole) return std::nullopt;
    std::tie(plan.cost, plan.score) = std::tie(whole->cost, whole->score);
    return plan;
  }

  // Takes the closest of the nodes that the full size would use, if the rest then fits as well.
  void Tighten(const Gang& grown, const Plan& full, Plan& plan) const {
    PlaceOptions within = site_->options();
    std::vector<std::string>& allowed = within.masks.emplace_back().allow.emplace();
    for (const PlacedPod& pod : full.pods) allowed.push_back(pod.node);
    std::optional<Plan> closer = site_->Fit(site_->gang(), within);
    if (!closer || closer->pods.size() != plan.pods.size() || closer->cost >= plan.cost) return;
    const std::optional<Plan> rest = site_->overlay().WithApplied(
        site_->gang(), *closer, [&] { return site_->Fit(grown, within); });
    if (rest && rest->pods.size() + plan.pods.size() == full.pods.size() && rest->cost <= full.cost)
      plan = *std::move(closer);
  }

  [[nodiscard]] PodsOnNodes GuestsThatStay(const Plan& plan) const {
    PodsOnNodes guests = site_->Guests();
    std::erase_if(guests, [&](const auto& guest) {
      return std::any_of(
          plan.evictions.begin(), plan.evictions.end(),
          [&](const Eviction& eviction) { return eviction.pod == guest.second->name; });
    });
    return guests;
  }

  [[nodiscard]] PlaceOptions ForSpares() const {
    const State& state = site_->state();
    PlaceOptions options = site_->options();
    options.hints = site_->hold() ? site_->hold()->nodes : std::vector<std::string>();
    NodeMask own;
    for (const GangPod& pod : site_->overlay().PodsOf(site_->name())) {
      if (pod.node.valid()) own.deny.push_back(state.nodes()[pod.node]->name);
    }
    options.masks.push_back(std::move(own));
    ForEachGroup(site_->gang().root, [&](const Group& leaf, const std::string& stem) {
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

  const Site* site_;
  std::map<const Group*, std::int64_t> per_node_;  // the most pods of one copy of a leaf on a node
};

}  // namespace gangfit::detail
