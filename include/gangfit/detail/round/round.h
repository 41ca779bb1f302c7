// Session::RunRound: schedules, keeps the victims that still fit, and writes the answer.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/preempt/reprieve.h"
#include "gangfit/pools.h"

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/place/new_hold.h"
#include "gangfit/detail/place/placed_pods.h"
#include "gangfit/detail/preempt/node_closures.h"
#include "gangfit/detail/round/pool_table.h"
#include "gangfit/detail/round/reasons.h"
#include "gangfit/detail/round/renumber.h"
#include "gangfit/detail/round/round_state.h"
#include "gangfit/detail/round/scheduler.h"

namespace gangfit::detail {

// Marks the victims that cannot come back because the job's new pods are in a domain that they
// close.
inline void MarkBarredVictims(RoundState& round, const Job& job, absl::Span<const VictimId> gone,
                              std::vector<bool>& is_barred) {
  Victims& victims = round.victims();
  NodeClosures closures(round.state(), round.BarriersOf(job, /*with_absent=*/true), nullptr);
  closures.SetReleasingGone(job.request->options.use_releasing);
  closures.Follow(victims);
  std::vector<PodSite> sites;
  for (const VictimId id : job.placed) sites.push_back({victims[id].pod->group, victims[id].node});
  const NodeClosures::UsedDomains used = closures.DomainsUsedBy(sites);
  // Two pods may be harmless singly but not together, so each is judged beside those before it.
  std::vector<VictimId> back;
  for (const VictimId id : gone) {
    if (!closures.DependOn(id)) continue;
    if (CouldStay(victims, id, [&](VictimId pod) { return closures.AllowBeside(pod, used); })) {
      victims.PutBack(back.emplace_back(id));
    } else {
      is_barred[id.index()] = true;
    }
  }
  for (const VictimId id : back) victims.Lift(id);
}

// A later eviction may have freed the room that an earlier one was for.
inline void KeepVictimsThatFit(RoundState& round) {
  std::vector<VictimId> gone;
  for (const RoundState::Loss& loss : round.losses()) gone.push_back(loss.pod);
  VictimRanking& ranking = round.ranking();
  round.victims().SortByName(gone);
  StableSort(gone, [&](VictimId a, VictimId b) {
    return std::tie(ranking[b].stage.priority, ranking[a].stack) <
           std::tie(ranking[a].stage.priority, ranking[b].stack);
  });
  std::vector<bool> is_barred(round.victims().size());
  std::vector<VictimId> placed;
  for (const Job& job : round.jobs()) {
    placed.insert(placed.end(), job.placed.begin(), job.placed.end());
    if (!gone.empty() && !job.placed.empty() && HasKeys(job.gang().root))
      MarkBarredVictims(round, job, gone, is_barred);
  }
  const PlacedPods new_pods(round.victims(), placed);
  Reprieve(round.victims(), gone, [&](VictimId id) {
    return !is_barred[id.index()] && new_pods.FitOn(round.victims()[id].node);
  });
  for (const VictimId id : gone) {
    if (round.victims()[id].fate != Fate::kGone) ranking.Book(id, Seat(ranking[id]));
  }
  round.SettleLosses();
}

// The plan of the job's members alone: it has their cost and score.
inline Plan PlanOfMembers(RoundState& round, const Job& job) {
  const std::vector<GangPod> members = round.MembersOf(job);
  const PlaceOptions no_deadline;
  RoomRequest request{.gang = round.RequestOf(job, job.kind->variants.back(), members,
                                              job.stage ? job.stage->pool : PoolId(0)),
                      .work_limit = 0};
  request.gang.options = &no_deadline;
  FoundRoom found = FindRoom(request);
  return ToPlan(job.gang().root.name, found);
}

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
  std::sort(job.placed.begin(), job.placed.end(), [&](VictimId a, VictimId b) {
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

inline Round Summarise(RoundState& round) {
  IdVector<JobId, Job>& jobs = round.jobs();
  for (const auto& [id, evictor, reason] : round.losses()) {
    const Victim& victim = round.victims()[id];
    if (victim.fate != Fate::kGone) continue;
    jobs[evictor].plan.evictions.push_back({victim.pod->name, victim.pod->node, reason});
  }
  std::vector<Job*> listed;
  for (Job& job : jobs) {
    if (job.lacked > 0) listed.push_back(&job);
    std::sort(job.plan.evictions.begin(), job.plan.evictions.end(),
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

// The gangs and their options must be valid.
inline absl::StatusOr<Round> RunRound(Replica& replica, const PoolSetup& setup,
                                      const std::vector<GangRequest>& gangs) {
  PoolTable table;
  if (absl::Status status = table.Read(setup); !status.ok()) return status;
  RoundState round(replica, table);
  if (absl::Status status = round.Load(gangs); !status.ok()) return status;
  Scheduler scheduler(round);
  scheduler.Run();
  Reasons::Write(round, scheduler);
  KeepVictimsThatFit(round);
  Round result = Summarise(round);
  round.Restore();
  return result;
}

}  // namespace gangfit::detail
