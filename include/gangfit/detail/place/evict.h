// Session::Place for a gang that may evict: its guests and lower priorities, or the host's
// candidates.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/place/owners.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/preempt/price_index.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/solver/report/planner.h"
#include "gangfit/detail/state/overlay.h"

namespace gangfit::detail {

inline constexpr Rank kGuestRank = Rank{INT32_MIN} - 1;

inline bool MayEvict(const PlaceContext& context) {
  return context.gang().preempt || context.options().candidates || !context.Guests().empty();
}

// Those on its nodes, and those of their gangs.
inline std::set<const PodRecord*> AddGuests(const PlaceContext& context, Victims& victims) {
  std::map<std::string_view, const PodRecord*> by_name;
  std::set<std::string_view> gangs;
  for (const auto& [node, pod] : context.Guests()) {
    by_name.emplace(pod->name, pod);
    if (pod->gang.empty() || !gangs.insert(pod->gang).second) continue;
    for (const PodRecord* mate : *context.state().PodsOfGang(pod->gang)) {
      if (mate->state == PodState::kRunning && context.Yields(*mate))
        by_name.emplace(mate->name, mate);
    }
  }
  std::set<const PodRecord*> guests;
  for (const auto& [name, pod] : by_name) {
    const Slot node = context.state().FindNode(pod->node);
    if (node.valid() && guests.insert(pod).second)
      victims.Add(*pod, node, kGuestRank, pod->eviction_cost);
  }
  return guests;
}

inline void AddCandidates(const PlaceContext& context, Victims& victims) {
  const State& state = context.state();
  const Gang& gang = context.gang();
  const bool has_members = state.PodsOfGang(gang.root.name) != nullptr;
  const std::optional<std::vector<Candidate>>& candidates = context.options().candidates;
  if (!candidates) {
    const std::set<const PodRecord*> guests = AddGuests(context, victims);
    if (!gang.preempt) return;
    victims.AddResidents([&](const Resident& each, Slot /*node*/) -> std::optional<Rank> {
      if (!each.preemptible || each.priority >= gang.priority) return std::nullopt;
      if (has_members && each.names_a_gang && each.pod->gang == gang.root.name) return std::nullopt;
      if (!guests.empty() && guests.contains(each.pod)) return std::nullopt;
      return each.priority;
    });
    return;
  }
  for (const Candidate& candidate : *candidates) {
    const PodPtr pod = state.FindPod(candidate.pod);
    const Slot node = pod && pod->state == PodState::kRunning ? state.FindNode(pod->node) : Slot();
    if (node.valid() && pod->preemptible && pod->gang != gang.root.name)
      victims.Add(*pod, node, candidate.rank, candidate.cost);
  }
}

inline Plan ExplainEvicting(Planner& planner, Victims& victims, const WorkBudget& budget) {
  std::optional<Plan> plan;
  if (victims.candidates() > 0) {
    const LiftedPods lifted(victims, victims.AllOpen(kNever - 1));
    plan = Preemptor::ExplainLifted(planner, budget);
  }
  const char* ending = victims.candidates() == 0
                           ? "; there is no pod that it may evict"
                           : "; no eviction that leaves gangs whole makes room";
  if (plan) {
    ending = "; that is with every pod gone that it may evict";
  } else {
    plan = planner.Report({.proved = true}, budget);
  }
  plan->message += ending;
  return *std::move(plan);
}

// Names the victims that are gone, and brings them back.
inline void TakeEvictions(const PlaceContext& context, Victims& victims,
                          const std::vector<ChosenVictim>& casualties,
                          const std::vector<VictimId>& owners, Plan& plan) {
  std::set<VictimId> in_the_way(owners.begin(), owners.end());
  for (const ChosenVictim& casualty : casualties) {
    if (casualty.is_in_the_way) in_the_way.insert(casualty.id);
  }
  for (const VictimId id :
       plan.verdict == Verdict::kPlaced ? victims.GoneSince(0) : std::vector<VictimId>()) {
    EvictionReason why =
        context.options().candidates ? EvictionReason::kCandidate : EvictionReason::kLowerPriority;
    if (victims[id].rank == kGuestRank) why = EvictionReason::kGuest;
    if (!in_the_way.contains(id)) why = EvictionReason::kWithItsGang;
    plan.evictions.push_back({victims[id].pod->name, victims[id].pod->node, why});
  }
  victims.Undo(0);
}

// Once the owners that are `in_the_way` are gone.
inline Plan PlaceAfterOwners(const PlaceContext& context, Request request, const Owners& owners,
                             const std::vector<VictimId>& in_the_way, PriceIndex& prices,
                             WorkBudget& budget) {
  const std::vector<ClosedNodes> closed = owners.Fences();
  request.closed = closed;
  Planner planner(request);
  planner.Compile();
  Preemption found{planner.Solve(budget)};
  if (!found.outcome.best) found = Preemptor::Solve(planner, false, prices, kNever - 1, budget);
  found.outcome.proved = false;
  Plan plan = planner.Report(std::move(found.outcome), budget);
  TakeEvictions(context, prices.victims(), found.casualties, in_the_way, plan);
  return plan;
}

// For a gang that was not found to fit as it is, which `is_proved` or not.
inline Plan PlaceEvicting(const PlaceContext& context, Planner& planner, bool is_proved,
                          WorkBudget& budget) {
  State& state = context.state();
  const Overlay& overlay = context.overlay();
  Victims victims(state,
                  {[&](const std::string& gang) { return state.gangs().FindOutline(gang).get(); },
                   [&](const std::string& gang) { return overlay.PodsOf(gang); }});
  AddCandidates(context, victims);
  PriceIndex prices(victims);
  Preemption found = Preemptor::Solve(planner, is_proved, prices, kNever - 1, budget);
  Owners owners(context, victims);
  if (!owners.empty()) {
    found.outcome.proved = false;
    const std::vector<VictimId> in_the_way =
        found.outcome.best ? std::vector<VictimId>()
                           : owners.Evict(planner.request(), prices, budget, found.outcome.proved);
    if (!in_the_way.empty())
      return PlaceAfterOwners(context, planner.request(), owners, in_the_way, prices, budget);
  }
  if (!found.outcome.best && found.outcome.proved) return ExplainEvicting(planner, victims, budget);
  Plan plan = planner.Report(std::move(found.outcome), budget);
  TakeEvictions(context, victims, found.casualties, {}, plan);
  return plan;
}

}  // namespace gangfit::detail
