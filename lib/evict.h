// Session::Place for a gang that may evict: by priorities, or among the host's candidates.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/preempt/price_index.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/solver/planner.h"
#include "lib/overlay.h"

namespace gangfit::detail {

inline void AddCandidates(const Request& request, Victims& victims) {
  const State& state = *request.state;
  const Gang& gang = *request.gang;
  const bool has_members = state.PodsOfGang(gang.root.name) != nullptr;
  if (!request.options->candidates) {
    victims.AddResidents([&](const Resident& each, Slot /*node*/) -> std::optional<Rank> {
      if (!each.preemptible || each.priority >= gang.priority) return std::nullopt;
      if (has_members && each.names_a_gang && each.pod->gang == gang.root.name) return std::nullopt;
      return each.priority;
    });
    return;
  }
  for (const Candidate& candidate : *request.options->candidates) {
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

// The planner has compiled the gang.
inline Plan PlaceEvicting(Planner& planner, const Overlay& overlay) {
  const Request& request = planner.request();
  State& state = *request.state;
  Meter meter = planner.NewMeter(kBudgetPerNode * state.node_count());
  Outcome outcome = planner.Solve(meter);
  if (outcome.best || (!outcome.proved && meter.Out()))
    return planner.Report(std::move(outcome), meter);

  Victims victims(state, {[&](const std::string& gang) { return state.FindOutline(gang).get(); },
                          [&](const std::string& gang) { return overlay.PodsOf(gang); }});
  AddCandidates(request, victims);
  PriceIndex prices(victims);
  Preemption found = Preemptor::Solve(planner, outcome.proved, prices, kNever - 1, meter);
  if (!found.outcome.best && found.outcome.proved) return ExplainEvicting(planner, victims, meter);

  Plan plan = planner.Report(std::move(found.outcome), meter);
  const EvictionReason allowed =
      request.options->candidates ? EvictionReason::kCandidate : EvictionReason::kLowerPriority;
  if (plan.verdict != Verdict::kPlaced) found.casualties.clear();
  for (const auto& [id, is_in_the_way] : found.casualties) {
    const PodRecord& pod = *victims[id].pod;
    plan.evictions.push_back(
        {pod.name, pod.node, is_in_the_way ? allowed : EvictionReason::kWithItsGang});
  }
  victims.Undo(0);
  return plan;
}

}  // namespace gangfit::detail
