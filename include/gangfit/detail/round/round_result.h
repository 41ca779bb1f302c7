// Turns the final state of a round into the Round that the caller gets.
#pragma once

#include <cstddef>
#include <cstdint>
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
  const std::vector<GangPod> members = round.MembersOf(job);
  const PlaceOptions no_deadline;
  RoomRequest request{.gang = round.RequestOf(job, job.gang_class->variants.back(), members,
                                              job.stage ? job.stage->pool : PoolId(0)),
                      .work_limit = 0};
  request.gang.options = &no_deadline;
  FoundRoom found = FindRoom(request);
  return ToPlan(job.gang().root.name, found);
}

// Returns the job's plan with its pods, pool and priority. It may move from `job.plan`.
inline PoolPlan PoolPlanOf(RoundState& round, Job& job) {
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
  if (!plan.evictions.empty()) {
    std::vector<std::string> nodes;
    for (const PlacedPod& pod : plan.pods) nodes.push_back(pod.node);
    plan.hold = NewHold(job.gang(), round.state().now(), std::move(nodes), /*closed=*/true);
    if (plan.hold) plan.hold->priority = out.priority;
  }
  if (!job.is_plan_stale) return out;
  Renumbering renumbering(job.reported);
  for (PlacedPod& pod : plan.pods) renumbering.Apply(pod);
  return out;
}

// Returns each pool's usage, and the plans of the gangs that lacked pods. Those that got some come
// first, in the order placed. It moves from the jobs' plans.
inline Round ResultOfRound(RoundState& round) {
  IdVector<JobId, Job>& jobs = round.jobs();
  for (const auto& [id, evictor, reason] : round.evictions()) {
    const Victim& victim = round.victims()[id];
    if (victim.fate != Fate::kGone) continue;
    jobs[evictor].plan.evictions.push_back({victim.pod->name, victim.pod->node, reason});
  }
  std::vector<Job*> listed;
  for (Job& job : jobs) {
    if (job.lacked > 0) listed.push_back(&job);
    StableSort(job.plan.evictions,
               [](const Eviction& a, const Eviction& b) { return a.pod < b.pod; });
  }
  const auto turn = [](const Job* job) { return job->placed.empty() ? SIZE_MAX : job->turn; };
  StableSort(listed, [&](const Job* a, const Job* b) { return turn(a) < turn(b); });
  Round result;
  result.gangs.reserve(listed.size());
  for (Job* job : listed) result.gangs.push_back(PoolPlanOf(round, *job));
  for (std::size_t i = 0; i < round.table().pools().size(); ++i)
    result.pools.push_back(round.accounts().Usage(PoolId(i)));
  return result;
}

}  // namespace gangfit::detail
