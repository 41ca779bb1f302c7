// One attempt: a gang in one pool at one priority, with evictions by rank, within its queue's
// limits.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/preempt/price_index.h"
#include "gangfit/detail/solver/planner.h"
#include "lib/overlay.h"
#include "lib/round/floor.h"
#include "lib/round/objections.h"
#include "lib/round/surplus.h"

namespace gangfit::detail {

enum class Result : std::uint8_t { kPlaced, kNoRoom, kOverLimit, kUndecided };

struct Attempt {
  Stage stage;
  QueueId queue;
  JobId job;
  std::size_t variant = 0;  // of the job's kind
  Result result = Result::kNoRoom;
  ResourceId limit;  // that barred it
};

// A planner for an attempt's gang, with all that it borrows.
class AttemptPlanner {
 public:
  AttemptPlanner(Floor& floor, const Attempt& attempt)
      : floor_(&floor),
        members_(floor.MembersOf(floor.jobs()[attempt.job])),
        fences_(floor.FencesOf(floor.jobs()[attempt.job], attempt.stage.priority)),
        planner_(floor.RequestOf(floor.jobs()[attempt.job],
                                 floor.jobs()[attempt.job].kind->variants[attempt.variant],
                                 members_, attempt.stage.pool, fences_)) {
    planner_.Compile();
  }
  AttemptPlanner(const AttemptPlanner&) = delete;
  AttemptPlanner& operator=(const AttemptPlanner&) = delete;
  AttemptPlanner(AttemptPlanner&&) = delete;
  AttemptPlanner& operator=(AttemptPlanner&&) = delete;
  ~AttemptPlanner() = default;

  // Calls `work(planner)` on the room that the gang may use.
  template <class Work>
  auto Run(const Work& work) {
    const bool uses_releasing = planner_.request().options->use_releasing;
    if (uses_releasing) TouchReleasing();
    auto result =
        WithReleasingRoom(floor_->state(), uses_releasing, [&] { return work(planner_); });
    if (uses_releasing) TouchReleasing();
    planner_.request().index->Trim();
    return result;
  }

 private:
  void TouchReleasing() {
    for (const PodRecord* pod : floor_->state().releasing()) {
      if (const Slot node = floor_->state().FindNode(pod->node); node.valid())
        floor_->victims().Touch(node);
    }
  }

  Floor* floor_;
  std::vector<GangPod> members_;
  std::vector<Fence> fences_;
  Planner planner_;
};

class Attempter {
 public:
  Attempter(Floor& floor, Patience patience)
      : floor_(&floor), prices_(floor.victims()), patience_(patience) {}

  // Sets the attempt's result, for a queue that would have `load` with it. If it succeeds it is
  // carried out, and the queues that changed are returned.
  std::vector<QueueId> CarryOut(Attempt& attempt, double load) {
    Job& job = floor_->jobs()[attempt.job];
    Victims& victims = floor_->victims();
    const Victims::Mark start = victims.Now();
    Found found = AttemptPlanner(*floor_, attempt).Run([&](Planner& planner) {
      return Search(planner, attempt, load);
    });
    attempt.result = found.result;
    if (found.result == Result::kUndecided && job.placed.empty()) job.plan = std::move(found.plan);
    if (found.result != Result::kPlaced) {
      victims.Undo(start);
      return {};
    }
    const std::vector<VictimId> pods = floor_->Land(job, found.plan, found.nodes);
    const std::ptrdiff_t kept = KeepWithinLimits(attempt, pods);
    if (kept == 0) {
      attempt.result = job.shortage.has_choices ? Result::kUndecided : Result::kOverLimit;
      if (job.shortage.has_choices && job.placed.empty()) job.plan = NoChoiceWithinLimits();
      victims.Undo(start);
      for (const VictimId id : pods) victims.SetFate(id, Fate::kGone);
      return {};
    }
    job.is_plan_stale = kept < std::ssize(pods);
    found.plan.pods.clear();
    job.plan = std::move(found.plan);
    return floor_->Commit(attempt.job, attempt.stage, pods, found.casualties);
  }

  // Whether it would fit were no pod of its priority protected.
  bool FitsAmongEquals(const Attempt& attempt) {
    floor_->lineup().RankFor(attempt.stage, /*opens_equals=*/true);
    const Victims::Mark start = floor_->victims().Now();
    const bool fits = AttemptPlanner(*floor_, attempt).Run([&](Planner& planner) {
      Meter meter(planner.SideBudget() + kBudgetPerNode * floor_->state().node_count(),
                  *planner.request().options);
      return Evict(planner, attempt, true, kNever - 1, meter, {0, 0}).outcome.best.has_value();
    });
    floor_->victims().Undo(start);
    return fits;
  }

 private:
  struct Found {
    Result result = Result::kNoRoom;
    Plan plan;
    std::vector<Slot> nodes;
    std::vector<Casualty> casualties;
  };

  Found Search(Planner& planner, const Attempt& attempt, double load) {
    Meter meter = planner.NewMeter(kBudgetPerNode * floor_->state().node_count());
    Preemption found{planner.Solve(meter)};
    if (!found.outcome.best && (found.outcome.proved || !meter.Out())) {
      floor_->lineup().RankFor(attempt.stage);
      found = EvictFairly(planner, attempt, found.outcome.proved, load, meter);
    }
    floor_->jobs()[attempt.job].has_doubts |= !found.outcome.proved;
    if (found.outcome.best ? found.outcome.best->pods == 0 : found.outcome.proved) return {};
    Plan plan = planner.Report(std::move(found.outcome), meter);
    const Result result = plan.verdict == Verdict::kPlaced ? Result::kPlaced : Result::kUndecided;
    return {result, std::move(plan), planner.TakeNodes(), std::move(found.casualties)};
  }

  Preemption EvictFairly(Planner& planner, const Attempt& attempt, bool is_proved, double load,
                         Meter& meter) {
    Victims& victims = floor_->victims();
    std::vector<VictimId> spared;
    for (;;) {
      const Victims::Mark mark = victims.Now();
      Preemption found = Evict(planner, attempt, is_proved, RankOfLoad(load) - 1, meter, patience_);
      const std::vector<VictimId> more =
          FindPodsToSpare(*floor_, attempt.stage.pool, load, found.casualties);
      if (more.empty()) {
        for (const VictimId id : spared) victims.SetFate(id, Fate::kOpen);
        return found;
      }
      victims.Undo(mark);
      for (const VictimId id : more) victims.SetFate(spared.emplace_back(id), Fate::kSpared);
    }
  }

  // A gang never evicts its own pods, whatever they are booked as.
  Preemption Evict(Planner& planner, const Attempt& attempt, bool is_proved, Rank limit,
                   Meter& meter, Patience patience) {
    Victims& victims = floor_->victims();
    const Job& job = floor_->jobs()[attempt.job];
    std::vector<VictimId> own;
    if (job.has_members()) own = victims.GangNamed(job.gang().root.name)->members;
    std::erase_if(own, [&](VictimId id) { return !victims[id].IsOpen(limit); });
    for (const VictimId id : own) victims.SetFate(id, Fate::kSpared);
    Preemption found = Preemptor::Solve(planner, is_proved, prices_, limit, meter, patience);
    for (const VictimId id : own) victims.SetFate(id, Fate::kOpen);
    return found;
  }

  // Returns how many of the new pods stay: none if the queue cannot be kept within its limits.
  std::ptrdiff_t KeepWithinLimits(Attempt& attempt, std::vector<VictimId> pods) {
    Victims& victims = floor_->victims();
    const Victims::Mark mark = victims.Now();
    ResourceId over = ShedSurplus(*floor_, attempt.stage.pool, attempt.queue, pods);
    if (over.valid() && floor_->jobs()[attempt.job].shortage.has_choices) {
      victims.Undo(mark);
      std::reverse(pods.begin(), pods.end());
      over = ShedSurplus(*floor_, attempt.stage.pool, attempt.queue, pods);
    }
    const std::ptrdiff_t kept = std::count_if(
        pods.begin(), pods.end(), [&](VictimId id) { return victims[id].fate != Fate::kGone; });
    attempt.limit = over;
    return over.valid() ? 0 : kept;
  }

  static Plan NoChoiceWithinLimits() {
    return {.reason = Reason::kPlanningBudgetExceeded,
            .message = fmt::format("{} is past a limit of its queue with the groups that were "
                                   "tried, but may not be with others",
                                   kAnyName)};
  }

  Floor* floor_;
  PriceIndex prices_;
  Patience patience_;
};

}  // namespace gangfit::detail
