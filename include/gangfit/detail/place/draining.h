// Chooses the nodes to hold for a gang that does not fit: those where its minimum fits once the
// fewest pods have ended.
//
// That is FindRoom with every pod that is not permanent as a victim of one rank, so it costs by the
// pods of the cluster. Only if that fails does the gang wait for its `together` mates to end, or
// count on moving its own pods.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/preempt/victims.h"

namespace gangfit::detail {

// All that may leave the cluster some time, priced by how long the gang should expect to wait for
// it.
class EndingPods final : public VictimSource {
 public:
  // If the gang `moves`, its reported pods are among them.
  EndingPods(const PlaceContext& context, bool moves)
      : context_(&context),
        victims_(context.state(), {}),
        is_held_(context.state().nodes().size()) {
    State& state = context.state();
    for (const std::string& name :
         context.hold() ? context.hold()->nodes : std::vector<std::string>()) {
      if (const Slot node = state.FindNode(name); node.valid()) is_held_[node.index()] = true;
    }
    for (std::size_t i = 0; i < state.nodes().size(); ++i) {
      const Slot node(i);
      if (!state.nodes()[node]) continue;
      for (const Resident& each : state.residents().On(node)) {
        if (!each.pod->permanent && (moves || each.pod->gang != context.name()))
          Add(*each.pod, node);
      }
      if (const std::vector<Amount>& used = state.nodes()[node]->used; !used.empty())
        Add(StandIn({used.begin(), used.end()}), node);
    }
    if (!context.options().use_releasing) AddReleasing();
    AddApplied();
  }

  Preemptor& Open() override { return preemptor_; }

 private:
  // A pod on a node that is held already costs a little less, so that a hold does not wander.
  static constexpr std::int32_t kLeavingCost = 1;
  static constexpr std::int32_t kHeldCost = 6;
  static constexpr std::int32_t kCost = 8;

  // It has no name, like a pod that a session has applied, so a barrier of such a pod finds it.
  PodRecord& StandIn(Amounts demand) {
    return records_.emplace_back(PodRecord{.demand = std::move(demand)});
  }

  // A record may stand for many pods.
  void Add(const PodRecord& pod, Slot node) {
    const bool is_held = is_held_[node.index()];
    std::int32_t each = is_held ? kHeldCost : kCost;
    if (pod.state == PodState::kReleasing || (is_held && context_->MustYield(pod)))
      each = kLeavingCost;
    const std::int64_t pods =
        std::clamp<std::int64_t>(AmountOf(pod.demand, kPods), 1, INT32_MAX / kCost);
    victims_.AddAlone(pod, node, 0, each * static_cast<std::int32_t>(pods));
  }

  void AddReleasing() {
    PodsOnNodes pods = ReleasingPods(context_->state());
    StableSort(pods, [](const auto& a, const auto& b) { return a.second->name < b.second->name; });
    for (const auto& [node, pod] : pods) Add(*pod, node);
  }

  void AddApplied() {
    for (const auto& [gang, plans] : context_->overlay().applied()) {
      if (gang == context_->name()) continue;
      for (const auto& plan : plans) {
        for (const AppliedPlan::Pod& pod : plan->pods) AddApplied(*plan, pod);
      }
    }
  }

  void AddApplied(const AppliedPlan& plan, const AppliedPlan::Pod& pod) {
    PodRecord& record = StandIn(plan.DemandOf(pod));
    const absl::Span<const DeviceUse> uses = plan.DevicesOf(pod);
    const absl::Span<const Share> shares = plan.SharesOf(pod);
    if (!uses.empty())
      record.devices = std::make_unique<const PodDevices>(
          PodDevices{{uses.begin(), uses.end()}, {shares.begin(), shares.end()}});
    Add(record, pod.node);
  }

  const PlaceContext* context_;
  std::deque<PodRecord> records_;  // of what has none in the state
  Victims victims_;
  Preemptor preemptor_{victims_};
  std::vector<bool> is_held_;  // by slot
};

inline FoundRoom FindRoomOnceDrained(const PlaceContext& context, bool mates_end, bool moves) {
  constexpr std::int64_t kPatience = 100'000;
  std::vector<GangPod> members = context.members();
  std::erase_if(members,
                [&](const GangPod& pod) { return moves && pod.node.valid() && !pod.name.empty(); });
  std::vector<Barrier> barriers = context.barriers();
  for (Barrier& barrier : barriers) barrier.is_permanent = barrier.keeps_inside && !mates_end;
  EndingPods pods(context, moves);
  RoomRequest request = context.NewRequest();
  request.gang.pods = members;
  request.barriers = barriers;
  request.may_enter_holds = false;
  request.victims = &pods;
  request.limits = {.patience = {kPatience, 0}, .minimum_only = true};
  request.no_free_room = Proof();
  return FindRoom(request);
}

// A gang with `exclusive` holds whole domains, or else other owners could keep entering beside its
// nodes.
inline std::vector<std::string> WithExclusiveDomains(const PlaceContext& context,
                                                     const Placement& placement) {
  const Group& root = context.gang().root;
  std::vector<std::string> names;
  for (const PlacedPod& pod : placement.pods) names.push_back(pod.node);
  ForEachGroup(root, [&](const Group& group, const std::string& stem) {
    if (!group.exclusive) return;
    const TopologyLevel level =
        TopologyLevel::Of(context.state(), root, stem, group.exclusive->level);
    std::vector<Domain> domains;
    for (const Slot node : placement.nodes) domains.push_back(level.DomainOf(node));
    SortUnique(domains);
    for (const Domain domain : domains) level.ListNodes(context.state(), domain, names);
  });
  return names;
}

// Returns no nodes if the gang could not fit however many pods ended, and nothing if that is not
// decided.
inline std::optional<std::vector<std::string>> FindNodesToDrain(const PlaceContext& context) {
  const Gang& gang = context.gang();
  Proof proof;
  for (const bool mates_end : {false, true}) {
    for (const bool moves : {false, true}) {
      if ((mates_end && !gang.root.together) || (moves && !(gang.repair && context.IsRunning())))
        continue;
      const FoundRoom found = FindRoomOnceDrained(context, mates_end, moves);
      if (found.placement) return WithExclusiveDomains(context, *found.placement);
      proof &= found.proof;
    }
  }
  return proof.is_complete() ? std::optional(std::vector<std::string>()) : std::nullopt;
}

}  // namespace gangfit::detail
