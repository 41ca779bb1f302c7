// The nodes to hold for a gang that does not fit: a search for victims in which every pod may go,
// and costs one.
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

#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/preempt/price_index.h"
#include "gangfit/detail/preempt/victim_search.h"
#include "gangfit/detail/preempt/victims.h"

namespace gangfit::detail {

class Draining {
 public:
  // No nodes if the gang could not fit however many pods left. Nothing if that was not decided.
  static std::optional<std::vector<std::string>> FindNodes(const PlaceContext& context) {
    Draining draining(context, /*moves=*/false);
    std::optional<std::vector<Slot>> nodes = draining.SearchPastOwners();
    if (nodes && nodes->empty() && context.gang().repair)
      nodes = Draining(context, /*moves=*/true).SearchPastOwners();
    return nodes ? std::optional(draining.WithExclusiveDomains(*nodes)) : std::nullopt;
  }

 private:
  // A pod on a node that is held already costs a little less, so that a hold does not wander.
  static constexpr std::int32_t kLeavingCost = 1;
  static constexpr std::int32_t kHeldCost = 6;
  static constexpr std::int32_t kCost = 8;
  static constexpr std::int64_t kPatience = 100'000;

  // If the gang `moves`, its reported pods are among those that leave.
  Draining(const PlaceContext& context, bool moves)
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
    members_ = context.overlay().PodsOf(context.name());
    std::erase_if(members_, [&](const GangPod& pod) {
      return moves && pod.node.valid() && !pod.name.empty();
    });
    if (!context.options().use_releasing) AddReleasing();
    AddApplied();
  }

  PodRecord& StandIn(Amounts demand) {
    return records_.emplace_back(
        PodRecord{.name = std::to_string(records_.size()), .demand = std::move(demand)});
  }

  // A record may stand for many pods.
  void Add(const PodRecord& pod, Slot node) {
    const bool is_held = is_held_[node.index()];
    std::int32_t each = is_held ? kHeldCost : kCost;
    if (pod.state == PodState::kReleasing || (is_held && context_->Yields(pod)))
      each = kLeavingCost;
    const std::int64_t pods =
        std::clamp<std::int64_t>(AmountOf(pod.demand, kPods), 1, INT32_MAX / kCost);
    victims_.AddAlone(pod, node, 0, each * static_cast<std::int32_t>(pods));
  }

  void AddReleasing() {
    std::vector<const PodRecord*> pods(context_->state().releasing().begin(),
                                       context_->state().releasing().end());
    std::sort(pods.begin(), pods.end(),
              [](const PodRecord* a, const PodRecord* b) { return a->name < b->name; });
    for (const PodRecord* pod : pods) {
      if (const Slot node = context_->state().FindNode(pod->node); node.valid()) Add(*pod, node);
    }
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

  // They leave too.
  std::optional<std::vector<Slot>> SearchPastOwners() {
    std::vector<ClosedNodes> closed = context_->closed();
    std::optional<std::vector<Slot>> nodes = Search(closed);
    const auto is_exclusive = [](const ClosedNodes& fence) {
      return fence.cause == Cause::kExclusive;
    };
    return nodes && nodes->empty() && std::erase_if(closed, is_exclusive) > 0 ? Search(closed)
                                                                              : nodes;
  }

  std::optional<std::vector<Slot>> Search(absl::Span<const ClosedNodes> closed) {
    Request request = context_->RequestOf(members_);
    request.closed = closed;
    Planner planner(request);
    if (!planner.Compile()) return std::nullopt;
    WorkBudget budget = planner.NewMeter(kBudgetPerNode * context_->state().node_count());
    PriceIndex prices(victims_);
    VictimSearch search(planner.problem(), *request.index, prices, budget);
    search.FindCheapest(kNever - 1, kPatience);
    const std::optional<VictimSet>& best = search.best();
    if (!best && !search.proved()) return std::nullopt;
    std::vector<Slot> nodes;
    for (const Assignment& assignment :
         best ? best->solution.assignments : std::vector<Assignment>())
      nodes.push_back(assignment.node);
    return nodes;
  }

  // Or else other owners could keep entering beside the nodes.
  [[nodiscard]] std::vector<std::string> WithExclusiveDomains(
      const std::vector<Slot>& nodes) const {
    const State& state = context_->state();
    std::vector<std::string> names;
    names.reserve(nodes.size());
    for (const Slot node : nodes) names.push_back(state.nodes()[node]->name);
    ForEachGroup(context_->gang().root, [&](const Group& group, const std::string& stem) {
      if (group.exclusive)
        TopologyLevel::Of(state, context_->gang().root, stem, group.exclusive->level)
            .Widen(state, nodes, names);
    });
    return context_->NotHeldByOthers(std::move(names));
  }

  const PlaceContext* context_;
  std::deque<PodRecord> records_;  // of what has none in the state
  Victims victims_;
  std::vector<GangPod> members_;
  std::vector<bool> is_held_;  // by slot
};

}  // namespace gangfit::detail
