// Finds the changes to the cluster that would make a gang fit: nodes to bring back, pods to evict
// whatever their priorities, and terminating pods to wait for. Each takes one or two placements.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/advice.h"
#include "gangfit/detail/base/phrases.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/evictable_pods.h"
#include "gangfit/detail/place/place.h"
#include "gangfit/detail/state/node_filter.h"

namespace gangfit::detail {

// Returns the nodes that are cordoned or not ready.
inline std::vector<Slot> NodesInMaintenance(const State& state) {
  std::vector<Slot> nodes;
  for (std::size_t i = 0; i < state.nodes().size(); ++i) {
    const NodePtr& node = state.nodes()[Slot(i)];
    if (node && (node->unschedulable ||
                 std::any_of(node->taints.begin(), node->taints.end(), IsMaintenance)))
      nodes.emplace_back(i);
  }
  return nodes;
}

// Returns the fewest of these nodes that the gang needs, or nothing if none are found to do. Each
// cordon becomes a victim that takes all of its node's places for pods, and is dearer than the pods
// that the gang may evict.
inline std::optional<std::set<std::string>> FewestNodesToBringBack(const PlaceContext& context,
                                                                   const std::vector<Slot>& nodes) {
  constexpr char kNotAPod = '\0';  // so that no barrier takes a cordon for a pod of that name
  constexpr Rank kCordonRank = Rank{INT32_MAX} + 1;
  constexpr std::int32_t kCordonCost = 1 << 20;
  EvictablePods evictable(context);
  Victims& victims = evictable.Open().victims();
  std::deque<PodRecord> cordons;
  std::vector<VictimId> ids;
  for (const Slot slot : nodes) {
    const NodeRecord& node = *context.state().nodes()[slot];
    cordons.push_back({.name = kNotAPod + node.name,
                       .node = node.name,
                       .demand = {{kPods, AmountOf(node.allocatable, kPods)}}});
    victims.PutBack(
        ids.emplace_back(victims.AddAlone(cordons.back(), slot, kCordonRank, kCordonCost)));
  }
  RoomRequest request = context.NewRequest();
  request.gang.overlooks_maintenance = true;
  request.victims = &evictable;
  request.limits.minimum_only = true;
  request.no_free_room = Proof();
  const FoundRoom found = FindRoom(request);
  for (const VictimId id : ids) victims.Lift(id);
  if (!found.placement) return std::nullopt;
  std::set<std::string> names;
  for (const ChosenVictim& each : found.victims) {
    if (victims[each.id].rank == kCordonRank) names.insert(victims[each.id].pod->node);
  }
  return names;
}

inline std::optional<Remedy> FindNodesToUncordon(const PlaceContext& context) {
  const std::vector<Slot> nodes = NodesInMaintenance(context.state());
  if (nodes.empty()) return std::nullopt;
  const std::optional<std::set<std::string>> fewest = FewestNodesToBringBack(context, nodes);
  // That search moves no pod, so a repair chooses among all the nodes.
  if (!fewest && !context.gang().repair) return std::nullopt;
  PlaceOptions options = context.options();
  std::vector<std::string>& stay_out = options.masks.emplace_back().deny;
  std::set<std::string> come_back;
  for (const Slot node : nodes) {
    const std::string& name = context.state().nodes()[node]->name;
    if (fewest && !fewest->contains(name)) {
      stay_out.push_back(name);
    } else {
      come_back.insert(name);
    }
  }
  EvictablePods evictable(context);
  const PlaceContext changed = context.For(context.gang(), options);
  RoomRequest request = changed.NewRequest();
  request.gang.overlooks_maintenance = true;
  request.victims = evictable.IfAllowed();
  Remedy remedy{.kind = RemedyKind::kUncordon, .plan = ProposeOrRepair(changed, request).plan};
  for (const PlacedPod& pod : remedy.plan.pods) {
    if (come_back.erase(pod.node) > 0) remedy.nodes.push_back(pod.node);
  }
  if (remedy.nodes.empty()) return std::nullopt;
  std::sort(remedy.nodes.begin(), remedy.nodes.end());
  remedy.message = Format("bring back {} that {} cordoned or not ready: {}",
                          Counted(std::ssize(remedy.nodes), "node"),
                          remedy.nodes.size() == 1 ? "is" : "are", Listed(remedy.nodes));
  return remedy;
}

// Chooses among all preemptible pods, by their priorities.
inline std::optional<Remedy> FindPodsToEvict(const PlaceContext& context) {
  PlaceOptions options = context.options();
  std::vector<Candidate>& candidates = options.candidates.emplace();
  for (const auto& [name, pod] : context.state().pods()) {
    if (pod.record->preemptible)
      candidates.push_back({pod.record->name, pod.record->priority, pod.record->eviction_cost});
  }
  if (candidates.empty()) return std::nullopt;
  StableSort(candidates, [](const Candidate& a, const Candidate& b) { return a.pod < b.pod; });
  const PlaceContext changed = context.For(context.gang(), options);
  EvictablePods evictable(changed);
  RoomRequest request = changed.NewRequest();
  request.victims = &evictable;
  Proposal proposal = ProposeOrRepair(changed, request);
  if (!proposal.evicts_others()) return std::nullopt;

  std::vector<std::string> names;
  for (const Eviction& eviction : proposal.plan.evictions) {
    if (eviction.reason != EvictionReason::kMoved) names.push_back(eviction.pod);
  }
  const Rank top = proposal.price.top_rank;
  const std::int32_t own = context.gang().priority;
  return Remedy{
      .kind = RemedyKind::kEvict,
      .message =
          Format("evict {} of priority up to {}{}: {}", Counted(std::ssize(names), "pod"), top,
                 top < own ? "" : Format(", which is not below its own of {}", own), Listed(names)),
      .plan = std::move(proposal.plan)};
}

inline std::optional<Remedy> FindReleasingRoom(const PlaceContext& context) {
  if (context.options().use_releasing || context.state().releasing().empty()) return std::nullopt;
  PlaceOptions options = context.options();
  options.use_releasing = true;
  absl::StatusOr<Plan> plan = Place(context.For(context.gang(), options));
  if (!plan.ok() || plan->verdict != Verdict::kPlaced) return std::nullopt;
  return Remedy{.kind = RemedyKind::kReleasing,
                .message = "wait for the pods that are terminating",
                .plan = *std::move(plan)};
}

}  // namespace gangfit::detail
