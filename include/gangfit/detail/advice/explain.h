// Session::Explain, and the remedies that change the cluster.
#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/advice.h"
#include "gangfit/detail/advice/near_misses.h"
#include "gangfit/detail/advice/remedies.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/place/placer.h"

namespace gangfit::detail {

inline std::string Listed(const std::vector<std::string>& names) {
  constexpr std::size_t kNamed = 4;
  if (names.size() <= kNamed + 1) return Format("{}", fmt::join(names, ", "));
  return Format("{} and {} more", fmt::join(names.begin(), names.begin() + kNamed, ", "),
                names.size() - kNamed);
}

// Each cordon becomes a victim that takes all of its node's places for pods.
inline std::optional<Remedy> FindNodesToUncordon(const PlaceContext& context) {
  State& state = context.state();
  std::deque<PodRecord> cordons;
  Victims victims(state, {});
  std::vector<VictimId> ids;
  for (std::size_t i = 0; i < state.nodes().size(); ++i) {
    const NodePtr& node = state.nodes()[Slot(i)];
    if (!node || (!node->unschedulable &&
                  std::none_of(node->taints.begin(), node->taints.end(), IsMaintenance)))
      continue;
    cordons.push_back({.name = node->name, .demand = {{kPods, state.free().At(Slot(i), kPods)}}});
    ids.push_back(victims.AddAlone(cordons.back(), Slot(i), 0, 1));
  }
  const std::vector<GangPod> members = context.overlay().PodsOf(context.name());
  Request request = context.RequestOf(members);
  request.overlooks_maintenance = true;
  Planner planner(request);
  if (ids.empty() || !planner.Compile()) return std::nullopt;

  for (const VictimId id : ids) victims.PutBack(id);
  WorkBudget budget = planner.NewMeter(kBudgetPerNode * state.node_count());
  PriceIndex prices(victims);
  Preemption found = Preemptor::Solve(planner, /*is_proved=*/true, prices, kNever - 1, budget);
  Remedy remedy{RemedyKind::kUncordon};
  if (found.outcome.best) remedy.plan = planner.Report(std::move(found.outcome), budget);
  victims.Undo(0);
  for (const VictimId id : ids) victims.Lift(id);

  if (remedy.plan.verdict != Verdict::kPlaced) return std::nullopt;
  for (const ChosenVictim& casualty : found.casualties)
    remedy.nodes.push_back(victims[casualty.id].pod->name);
  remedy.message = Format("bring back {} that {} cordoned or not ready: {}",
                          Counted(std::ssize(remedy.nodes), "node"),
                          remedy.nodes.size() == 1 ? "is" : "are", Listed(remedy.nodes));
  return remedy;
}

// Among all preemptible pods, by their priorities.
inline std::optional<Remedy> FindPodsToEvict(const PlaceContext& context) {
  PlaceOptions options = context.options();
  std::vector<Candidate>& candidates = options.candidates.emplace();
  for (const auto& [name, pod] : context.state().pods()) {
    if (pod.record->preemptible)
      candidates.push_back({pod.record->name, pod.record->priority, pod.record->eviction_cost});
  }
  std::sort(candidates.begin(), candidates.end(),
            [](const Candidate& a, const Candidate& b) { return a.pod < b.pod; });
  const PlaceContext evicting = context.With(options);
  const std::vector<GangPod> members = context.overlay().PodsOf(context.name());
  Planner planner(evicting.RequestOf(members));
  if (candidates.empty() || !planner.Compile()) return std::nullopt;
  WorkBudget budget = planner.NewMeter(kBudgetPerNode * context.state().node_count());
  Remedy remedy{.kind = RemedyKind::kEvict,
                .plan = PlaceEvicting(evicting, planner, /*is_proved=*/true, budget)};
  if (remedy.plan.evictions.empty()) return std::nullopt;

  std::vector<std::string> names;
  std::int32_t top = INT32_MIN;
  for (const Eviction& eviction : remedy.plan.evictions)
    top = std::max(top, context.state().FindPod(names.emplace_back(eviction.pod))->priority);
  remedy.message =
      Format("evict {} of priority up to {}{}: {}", Counted(std::ssize(names), "pod"), top,
             top < context.gang().priority
                 ? ""
                 : Format(", which is not below its own of {}", context.gang().priority),
             Listed(names));
  return remedy;
}

inline std::optional<Remedy> FindReleasingRoom(const PlaceContext& context) {
  if (context.options().use_releasing || context.state().releasing().empty()) return std::nullopt;
  PlaceOptions options = context.options();
  options.use_releasing = true;
  absl::StatusOr<Plan> plan = Placer::Place(context.With(options));
  if (!plan.ok() || plan->verdict != Verdict::kPlaced) return std::nullopt;
  return Remedy{.kind = RemedyKind::kReleasing,
                .message = "wait for the pods that are terminating",
                .plan = *std::move(plan)};
}

// The gang and the options must be valid.
inline absl::StatusOr<Explanation> Explain(const PlaceContext& context) {
  absl::StatusOr<Plan> plan = Placer::Place(context);
  if (!plan.ok()) return plan.status();
  Explanation explanation{*std::move(plan)};
  if (explanation.plan.verdict != Verdict::kInfeasible) return explanation;
  return WithReleasingRoom(context.state(), context.options().use_releasing, [&] {
    const Reason reason = explanation.plan.reason;
    if (reason != Reason::kAnchorConflict && reason != Reason::kNoEligibleNode)
      explanation.near_misses = NearMisses::Find(context);
    explanation.remedies = GangRemedies::Find(context, explanation.plan.blocker);
    for (const auto find : {FindNodesToUncordon, FindPodsToEvict, FindReleasingRoom}) {
      if (std::optional<Remedy> remedy = find(context))
        explanation.remedies.push_back(*std::move(remedy));
    }
    context.RequestOf({}).index->Trim();
    return std::move(explanation);
  });
}

}  // namespace gangfit::detail
