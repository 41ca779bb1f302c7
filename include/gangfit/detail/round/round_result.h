// Turns the final state of a round into the Round that the caller gets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/place/new_hold.h"
#include "gangfit/detail/round/renumber.h"
#include "gangfit/detail/round/round_state.h"
#include "gangfit/pools.h"

namespace gangfit::detail {

// Returns a plan that adds no pod, and so has the cost and score of the job's members as they are.
inline Plan PlanOfMembers(RoundState& round, const Job& job) {
  const PlaceContext context = round.ContextOf(job, job.gang_class->variants.size() - 1,
                                               job.stage.value_or(Stage{PoolId(0)}));
  const PlaceOptions no_deadline;
  RoomRequest request{.gang = context.NewRequest().gang, .work_limit = 0};
  request.gang.options = &no_deadline;
  FoundRoom found = FindRoom(request);
  return ToPlan(job.gang().root.name, found);
}

// Returns what the job holds once the round is carried out. `plan` has its pods and evictions.
inline std::optional<Hold> FinalHold(RoundState& round, const Job& job, const Plan& plan) {
  const Gang& gang = job.gang();
  const HoldPtr hold = round.state().gangs().FindHold(gang.root.name);
  const bool keeps_it =
      hold && (job.shortage.is_met ? job.has_spares : !job.has_lost || !HasSpares(gang.root));
  if (!job.stage || plan.pods.empty() || (plan.evictions.empty() && !job.needs_releasing))
    return keeps_it ? std::optional(*hold) : std::nullopt;
  std::vector<std::string> nodes = keeps_it ? hold->nodes : std::vector<std::string>();
  for (const PlacedPod& pod : plan.pods) nodes.push_back(pod.node);
  return NewHold(gang, round.SeatOf(job, *job.stage), round.state().now(), std::move(nodes),
                 /*closed=*/true);
}

// Returns the job's plan with its pods, pool and priority. It may move from `job.plan`.
inline PoolPlan PoolPlanOf(RoundState& round, Job& job) {
  if (!job.fault.empty())
    return {{.gang = job.gang().root.name, .reason = Reason::kInvalidGang, .message = job.fault},
            "",
            job.gang().priority};
  const bool is_idle = job.placed.empty() && job.shortage.is_met;
  PoolPlan out{is_idle ? PlanOfMembers(round, job) : std::move(job.plan)};
  Plan& plan = out.plan;
  if (!job.placed.empty() && job.is_plan_stale) {
    const Plan fresh = PlanOfMembers(round, job);
    plan.optimal = false;
    if (fresh.verdict == Verdict::kPlaced)
      std::tie(plan.cost, plan.score) = std::tie(fresh.cost, fresh.score);
  }
  if (is_idle) plan.optimal = !job.has_doubts;
  plan.gang = job.gang().root.name;
  plan.lacking = job.lacked;
  out.priority = job.gang().priority;
  if (job.placed.empty() || !job.stage) return out;

  out.pool = round.table().pools()[job.stage->pool].name;
  out.priority = job.stage->priority;
  out.needs_releasing = job.needs_releasing;
  Victims& victims = round.victims();
  StableSort(job.placed, [&](VictimId a, VictimId b) {
    return std::tie(victims[a].leaf, victims[a].pod->index) <
           std::tie(victims[b].leaf, victims[b].pod->index);
  });
  for (const VictimId id : job.placed) {
    const PodRecord& pod = *victims[id].pod;
    plan.pods.push_back(
        {pod.group, pod.index, pod.node, {pod.Devices().begin(), pod.Devices().end()}});
    if (round.OwnerOf(victims[id].node) != job.stage->pool) ++out.borrowed;
  }
  if (!job.is_plan_stale) return out;
  std::vector<GangPod> staying = job.reported;
  std::erase_if(staying, [&](const GangPod& pod) {
    return pod.node.valid() && victims[victims.Find(pod.name, pod.node)].fate == Fate::kGone;
  });
  Renumbering renumbering(staying);
  for (PlacedPod& pod : plan.pods) renumbering.Apply(pod);
  return out;
}

// Returns each pool's usage, and the plans of the gangs that had attempts or are faulty. Those that
// got pods come first, in the order placed. It moves from the jobs' plans.
inline Round ResultOfRound(RoundState& round) {
  IdVector<JobId, Job>& jobs = round.jobs();
  for (const auto& [id, evictor, reason] : round.evictions()) {
    const Victim& victim = round.victims()[id];
    if (victim.fate != Fate::kGone) continue;
    jobs[evictor].plan.evictions.push_back({victim.pod->name, victim.pod->node, reason});
  }
  std::vector<Job*> listed;
  for (Job& job : jobs) {
    if (job.gang_class != nullptr || !job.fault.empty()) listed.push_back(&job);
    StableSort(job.plan.evictions,
               [](const Eviction& a, const Eviction& b) { return a.pod < b.pod; });
  }
  const auto turn = [](const Job* job) { return job->placed.empty() ? SIZE_MAX : job->turn; };
  StableSort(listed, [&](const Job* a, const Job* b) { return turn(a) < turn(b); });
  Round result{.faults = round.faults()};
  result.gangs.reserve(listed.size());
  for (Job* job : listed) {
    PoolPlan& out = result.gangs.emplace_back(PoolPlanOf(round, *job));
    out.plan.hold = FinalHold(round, *job, out.plan);
    if (job->earlier_hold) out.earlier_hold = *job->earlier_hold;
  }
  for (std::size_t i = 0; i < round.table().pools().size(); ++i)
    result.pools.push_back(round.accounts().Usage(PoolId(i)));
  return result;
}

}  // namespace gangfit::detail
