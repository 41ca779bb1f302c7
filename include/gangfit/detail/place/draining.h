// Chooses the nodes to hold for a gang that does not fit: those where its minimum fits once the
// fewest pods have ended.
//
// That is FindRoom with every pod that is not permanent as a victim of one rank, so it costs by the
// pods of the cluster. Only if that fails does the gang count on a repair, and then on its
// `together` mates ending.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/place/repair.h"
#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/preempt/victims.h"

namespace gangfit::detail {

// All that may leave the cluster some time, priced by how long the gang should expect to wait for
// it.
class EndingPods final : public VictimSource {
 public:
  explicit EndingPods(const PlaceContext& context)
      : context_(&context),
        victims_(context.state(), {}),
        is_held_(context.state().nodes().size()) {
    State& state = context.state();
    for (const std::string& name :
         context.hold() ? context.hold()->nodes : std::vector<std::string>()) {
      if (const Slot node = state.FindNode(name); node.valid()) is_held_[node.index()] = true;
    }
    for (const auto& [node, pod] : context.scene().PodsBesides(context.name(), records_)) {
      if (!pod->permanent) Add(*pod, node);
    }
    for (std::size_t i = 0; i < state.nodes().size(); ++i) {
      const NodePtr& node = state.nodes()[Slot(i)];
      if (node && !node->used.empty())
        Add(records_.emplace_back(PodRecord{.demand = {node->used.begin(), node->used.end()}}),
            Slot(i));
    }
    if (!context.options().use_releasing) AddReleasing();
  }

  Preemptor& Open() override { return preemptor_; }

 private:
  // A pod on a node that is held already costs a little less, so that a hold does not wander.
  static constexpr std::int32_t kLeavingCost = 1;
  static constexpr std::int32_t kHeldCost = 6;
  static constexpr std::int32_t kCost = 8;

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

  const PlaceContext* context_;
  std::deque<PodRecord> records_;  // of what has none in the state
  Victims victims_;
  Preemptor preemptor_{victims_};
  std::vector<bool> is_held_;  // by slot
};

// Returns where the gang's minimum would go once the fewest pods have ended.
inline Proposal ProposeOnceDrained(const PlaceContext& context, EndingPods& pods,
                                   Proof no_free_room, bool mates_end) {
  constexpr std::int64_t kPatience = 100'000;
  std::vector<Barrier> barriers = context.barriers();
  for (Barrier& barrier : barriers) barrier.is_permanent = barrier.keeps_inside && !mates_end;
  RoomRequest request = context.NewRequest();
  request.barriers = barriers;
  request.may_enter_holds = false;
  request.victims = &pods;
  request.limits = {.patience = {kPatience, 0}, .minimum_only = true};
  request.no_free_room = no_free_room;
  Proposal proposal = Propose(context, request);
  if (proposal.is_placed() || !MayRepair(context, proposal)) return proposal;
  request.limits.minimum_only = false;  // a repair places every pod that it moves
  return Repair(context, request, std::move(proposal));
}

// A group with `exclusive` holds whole domains, or else other owners could keep entering beside its
// nodes.
inline std::vector<std::string> WithExclusiveDomains(const PlaceContext& context,
                                                     const Proposal& proposal) {
  const Group& root = context.gang().root;
  std::vector<std::string> names;
  for (const PlacedPod& pod : proposal.plan.pods) names.push_back(pod.node);
  ForEachGroup(root, [&](const Group& group, const std::string& stem) {
    if (!group.exclusive) return;
    const TopologyLevel level =
        TopologyLevel::Of(context.state(), root, stem, group.exclusive->level);
    std::vector<Domain> domains;
    for (std::size_t i = 0; i < proposal.nodes.size(); ++i) {
      if (IsUnderStem(proposal.plan.pods[i].group, stem))
        domains.push_back(level.DomainOf(proposal.nodes[i]));
    }
    SortUnique(domains);
    for (const Domain domain : domains) level.ListNodes(context.state(), domain, names);
  });
  return names;
}

// Returns no nodes if the gang could not fit however many pods ended, and nothing if that is not
// decided. `no_free_room` is what the search for its plan has proved.
inline std::optional<std::vector<std::string>> FindNodesToDrain(const PlaceContext& context,
                                                                Proof no_free_room) {
  EndingPods pods(context);
  Proposal proposal = ProposeOnceDrained(context, pods, no_free_room, /*mates_end=*/false);
  if (!proposal.is_placed() && context.gang().root.together)
    proposal = ProposeOnceDrained(context, pods, no_free_room, /*mates_end=*/true);
  if (proposal.is_placed()) return WithExclusiveDomains(context, proposal);
  return proposal.proof.is_complete() ? std::optional(std::vector<std::string>()) : std::nullopt;
}

}  // namespace gangfit::detail
