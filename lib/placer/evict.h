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

#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/preempt/price_index.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/solver/planner.h"
#include "lib/overlay.h"
#include "lib/placer/owners.h"
#include "lib/placer/site.h"

namespace gangfit::detail {

inline constexpr Rank kGuestRank = Rank{INT32_MIN} - 1;

inline bool MayEvict(const Site& site) {
  return site.gang().preempt || site.options().candidates || !site.Guests().empty();
}

// Those on its nodes, and those of their gangs.
inline std::set<const PodRecord*> AddGuests(const Site& site, Victims& victims) {
  std::map<std::string_view, const PodRecord*> by_name;
  std::set<std::string_view> gangs;
  for (const auto& [node, pod] : site.Guests()) {
    by_name.emplace(pod->name, pod);
    if (pod->gang.empty() || !gangs.insert(pod->gang).second) continue;
    for (const PodRecord* mate : *site.state().PodsOfGang(pod->gang)) {
      if (mate->state == PodState::kRunning && site.Yields(*mate))
        by_name.emplace(mate->name, mate);
    }
  }
  std::set<const PodRecord*> guests;
  for (const auto& [name, pod] : by_name) {
    const Slot node = site.state().FindNode(pod->node);
    if (node.valid() && guests.insert(pod).second)
      victims.Add(*pod, node, kGuestRank, pod->eviction_cost);
  }
  return guests;
}

inline void AddCandidates(const Site& site, Victims& victims) {
  const State& state = site.state();
  const Gang& gang = site.gang();
  const bool has_members = state.PodsOfGang(gang.root.name) != nullptr;
  const std::optional<std::vector<Candidate>>& candidates = site.options().candidates;
  if (!candidates) {
    const std::set<const PodRecord*> guests = AddGuests(site, victims);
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

inline Plan ExplainEvicting(Planner& planner, Victims& victims, const Meter& meter) {
  std::optional<Plan> plan;
  if (victims.candidates() > 0) {
    const Lifted lifted(victims, victims.AllOpen(kNever - 1));
    plan = Preemptor::ExplainLifted(planner, meter);
  }
  const char* ending = victims.candidates() == 0
                           ? "; there is no pod that it may evict"
                           : "; no eviction that leaves gangs whole makes room";
  if (plan) {
    ending = "; that is with every pod gone that it may evict";
  } else {
    plan = planner.Report({.proved = true}, meter);
  }
  plan->message += ending;
  return *std::move(plan);
}

// Names the victims that are gone, and brings them back.
inline void TakeEvictions(const Site& site, Victims& victims,
                          const std::vector<Casualty>& casualties,
                          const std::vector<VictimId>& owners, Plan& plan) {
  std::set<VictimId> in_the_way(owners.begin(), owners.end());
  for (const Casualty& casualty : casualties) {
    if (casualty.is_in_the_way) in_the_way.insert(casualty.id);
  }
  for (const VictimId id :
       plan.verdict == Verdict::kPlaced ? victims.GoneSince(0) : std::vector<VictimId>()) {
    EvictionReason why =
        site.options().candidates ? EvictionReason::kCandidate : EvictionReason::kLowerPriority;
    if (victims[id].rank == kGuestRank) why = EvictionReason::kGuest;
    if (!in_the_way.contains(id)) why = EvictionReason::kWithItsGang;
    plan.evictions.push_back({victims[id].pod->name, victims[id].pod->node, why});
  }
  victims.Undo(0);
}

// Once the owners that are `in_the_way` are gone.
inline Plan PlaceAfterOwners(const Site& site, Request request, const Owners& owners,
                             const std::vector<VictimId>& in_the_way, PriceIndex& prices,
                             Meter& meter) {
  const std::vector<Fence> fences = owners.Fences();
  request.fences = fences;
  Planner planner(request);
  planner.Compile();
  Preemption found{planner.Solve(meter)};
  if (!found.outcome.best) found = Preemptor::Solve(planner, false, prices, kNever - 1, meter);
  found.outcome.proved = false;
  Plan plan = planner.Report(std::move(found.outcome), meter);
  TakeEvictions(site, prices.victims(), found.casualties, in_the_way, plan);
  return plan;
}

// For a gang that was not found to fit as it is, which `is_proved` or not.
inline Plan PlaceEvicting(const Site& site, Planner& planner, bool is_proved, Meter& meter) {
  State& state = site.state();
  const Overlay& overlay = site.overlay();
  Victims victims(state,
                  {[&](const std::string& gang) { return state.gangs().FindOutline(gang).get(); },
                   [&](const std::string& gang) { return overlay.PodsOf(gang); }});
  AddCandidates(site, victims);
  PriceIndex prices(victims);
  Preemption found = Preemptor::Solve(planner, is_proved, prices, kNever - 1, meter);
  Owners owners(site, victims);
  if (!owners.empty()) {
    found.outcome.proved = false;
    const std::vector<VictimId> in_the_way =
        found.outcome.best ? std::vector<VictimId>()
                           : owners.Evict(planner.request(), prices, meter, found.outcome.proved);
    if (!in_the_way.empty())
      return PlaceAfterOwners(site, planner.request(), owners, in_the_way, prices, meter);
  }
  if (!found.outcome.best && found.outcome.proved) return ExplainEvicting(planner, victims, meter);
  Plan plan = planner.Report(std::move(found.outcome), meter);
  TakeEvictions(site, victims, found.casualties, {}, plan);
  return plan;
}

}  // namespace gangfit::detail
