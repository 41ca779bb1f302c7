// Session::RunRound: schedules, keeps the victims that still fit, and writes the answer.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/preempt/reprieve.h"
#include "gangfit/pools.h"

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/place/new_hold.h"
#include "gangfit/detail/round/pool_table.h"
#include "gangfit/detail/round/reasons.h"
#include "gangfit/detail/round/renumber.h"
#include "gangfit/detail/round/round_state.h"
#include "gangfit/detail/round/scheduler.h"

namespace gangfit::detail {

// The pods that a round has placed, which hold their room and devices, by node.
class NewPods {
 public:
  explicit NewPods(RoundState& round) : state_(&round.state()) {
    for (const Job& job : round.jobs()) {
      for (const VictimId id : job.placed) {
        const Victim& pod = round.victims()[id];
        by_node_[pod.node.index()].push_back(pod.pod);
      }
    }
  }

  // Whether those on the node still have all that they were given.
  bool operator()(Slot node) const {
    const auto found = by_node_.find(node.index());
    return found == by_node_.end() ||
           std::all_of(found->second.begin(), found->second.end(),
                       [&](const PodRecord* pod) { return IsServed(*pod, node); });
  }

 private:
  [[nodiscard]] bool IsServed(const PodRecord& pod, Slot node) const {
    const NodeDevices* const devices = state_->devices().On(node);
    for (const Amount& amount : pod.demand) {
      const Account* const account =
          devices != nullptr ? devices->AccountOf(amount.resource) : nullptr;
      const bool is_counted = account != nullptr && pod.Devices().empty();
      if (state_->free().IsBelow(node, {amount.resource, is_counted ? account->uncharged() : 0}))
        return false;
    }
    return std::all_of(pod.Devices().begin(), pod.Devices().end(), [&](const DeviceUse& use) {
      const auto device = devices != nullptr ? devices->list->Find(use.id) : std::nullopt;
      return device && devices->IsSound(*device) &&
             DeviceRoom::KnowsIds(*devices, *device, node, state_->free());
    });
  }

  const State* state_;
  std::unordered_map<std::size_t, std::vector<const PodRecord*>> by_node_;
};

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
  Reprieve(round.victims(), gone, NewPods(round));
  for (const VictimId id : gone) {
    if (round.victims()[id].fate != Fate::kGone) ranking.Book(id, Seat(ranking[id]));
  }
  round.SettleLosses();
}

// The plan of the job's members alone: it has their cost and score.
inline Plan PlanOfMembers(RoundState& round, const Job& job) {
  const std::vector<GangPod> members = round.MembersOf(job);
  Planner planner(round.RequestOf(job, job.kind->variants.back(), members,
                                  job.stage ? job.stage->pool : PoolId(0)));
  planner.Compile();
  WorkBudget none(0);
  return planner.Report(planner.Solve(none), none);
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
  Round round;
  round.gangs.reserve(listed.size());
  for (Job* job : listed) round.gangs.push_back(PoolPlanOf(round, *job));
  for (std::size_t i = 0; i < round.table().pools().size(); ++i)
    round.pools.push_back(round.accounts().Usage(PoolId(i)));
  return round;
}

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
  Round round = Summarise(round);
  round.Restore();
  return round;
}

}  // namespace gangfit::detail
