// One attempt: a gang in one pool at one priority, with evictions by rank, within its queue's
// limits.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/preempt/price_index.h"
#include "gangfit/detail/round/objections.h"
#include "gangfit/detail/round/round_state.h"
#include "gangfit/detail/round/surplus.h"
#include "gangfit/detail/solver/report/planner.h"
#include "gangfit/detail/state/overlay.h"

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
  AttemptPlanner(RoundState& round, const Attempt& attempt)
      : round_(&round),
        members_(round.MembersOf(round.jobs()[attempt.job])),
        fences_(round.FencesOf(round.jobs()[attempt.job], attempt.stage.priority)),
        planner_(round.RequestOf(round.jobs()[attempt.job],
                                 round.jobs()[attempt.job].kind->variants[attempt.variant],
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
        WithReleasingRoom(round_->state(), uses_releasing, [&] { return work(planner_); });
    if (uses_releasing) TouchReleasing();
    planner_.request().index->Trim();
    return result;
  }

 private:
  void TouchReleasing() {
    for (const PodRecord* pod : round_->state().releasing()) {
      if (const Slot node = round_->state().FindNode(pod->node); node.valid())
        round_->victims().Touch(node);
    }
  }

  RoundState* round_;
  std::vector<GangPod> members_;
  std::vector<ClosedNodes> fences_;
  Planner planner_;
};

class Attempter {
 public:
  Attempter(RoundState& round, SearchPatience patience)
      : round_(&round), prices_(round.victims()), patience_(patience) {}

  // Sets the attempt's result, for a queue that would have `load` with it. If it succeeds it is
  // carried out, and the queues that changed are returned.
  std::vector<QueueId> CarryOut(Attempt& attempt, double load) {
    Job& job = round_->jobs()[attempt.job];
    Victims& victims = round_->victims();
    const Victims::Mark start = victims.Now();
    Found found = AttemptPlanner(*round_, attempt).Run([&](Planner& planner) {
      return Search(planner, attempt, load);
    });
    attempt.result = found.result;
    if (found.result == Result::kUndecided && job.placed.empty()) job.plan = std::move(found.plan);
    if (found.result != Result::kPlaced) {
      victims.Undo(start);
      return {};
    }
    const std::vector<VictimId> pods = round_->Land(job, found.plan, found.nodes);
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
    return round_->Commit(attempt.job, attempt.stage, pods, found.casualties);
  }

  // Whether it would fit were no pod of its priority protected.
  bool FitsAmongEquals(const Attempt& attempt) {
    round_->ranking().RankFor(attempt.stage, /*opens_equals=*/true);
    const Victims::Mark start = round_->victims().Now();
    const bool fits = AttemptPlanner(*round_, attempt).Run([&](Planner& planner) {
      WorkBudget budget(planner.SideBudget() + kBudgetPerNode * round_->state().node_count(),
                        *planner.request().options);
      return Evict(planner, attempt, true, kNever - 1, budget, {0, 0}).outcome.best.has_value();
    });
    round_->victims().Undo(start);
    return fits;
  }

 private:
  struct Found {
    Result result = Result::kNoRoom;
    Plan plan;
    std::vector<Slot> nodes;
    std::vector<ChosenVictim> casualties;
  };

  Found Search(Planner& planner, const Attempt& attempt, double load) {
    WorkBudget budget = planner.NewMeter(kBudgetPerNode * round_->state().node_count());
    Preemption found{planner.Solve(budget)};
    if (!found.outcome.best && (found.outcome.proved || !budget.IsExhausted())) {
      round_->ranking().RankFor(attempt.stage);
      found = EvictFairly(planner, attempt, found.outcome.proved, load, budget);
    }
    round_->jobs()[attempt.job].has_doubts |= !found.outcome.proved;
    if (found.outcome.best ? found.outcome.best->pods == 0 : found.outcome.proved) return {};
    Plan plan = planner.Report(std::move(found.outcome), budget);
    const Result result = plan.verdict == Verdict::kPlaced ? Result::kPlaced : Result::kUndecided;
    return {result, std::move(plan), planner.TakeNodes(), std::move(found.casualties)};
  }

  Preemption EvictFairly(Planner& planner, const Attempt& attempt, bool is_proved, double load,
                         WorkBudget& budget) {
    Victims& victims = round_->victims();
    std::vector<VictimId> spared;
    for (;;) {
      const Victims::Mark mark = victims.Now();
      Preemption found =
          Evict(planner, attempt, is_proved, RankOfLoad(load) - 1, budget, patience_);
      const std::vector<VictimId> more =
          FindPodsToSpare(*round_, attempt.stage.pool, load, found.casualties);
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
                   WorkBudget& budget, SearchPatience patience) {
    Victims& victims = round_->victims();
    const Job& job = round_->jobs()[attempt.job];
    std::vector<VictimId> own;
    if (job.has_members()) own = victims.GangNamed(job.gang().root.name)->members;
    std::erase_if(own, [&](VictimId id) { return !victims[id].IsOpen(limit); });
    for (const VictimId id : own) victims.SetFate(id, Fate::kSpared);
    Preemption found = Preemptor::Solve(planner, is_proved, prices_, limit, budget, patience);
    for (const VictimId id : own) victims.SetFate(id, Fate::kOpen);
    return found;
  }

  // Returns how many of the new pods stay: none if the queue cannot be kept within its limits.
  std::ptrdiff_t KeepWithinLimits(Attempt& attempt, std::vector<VictimId> pods) {
    Victims& victims = round_->victims();
    const Victims::Mark mark = victims.Now();
    ResourceId over = ShedSurplus(*round_, attempt.stage.pool, attempt.queue, pods);
    if (over.valid() && round_->jobs()[attempt.job].shortage.has_choices) {
      victims.Undo(mark);
      std::reverse(pods.begin(), pods.end());
      over = ShedSurplus(*round_, attempt.stage.pool, attempt.queue, pods);
    }
    const std::ptrdiff_t kept = std::count_if(
        pods.begin(), pods.end(), [&](VictimId id) { return victims[id].fate != Fate::kGone; });
    attempt.limit = over;
    return over.valid() ? 0 : kept;
  }

  static Plan NoChoiceWithinLimits() {
    return {.reason = Reason::kPlanningBudgetExceeded,
            .message = Format("{} is past a limit of its queue with the groups that were "
                              "tried, but may not be with others",
                              kAnyName)};
  }

  RoundState* round_;
  PriceIndex prices_;
  SearchPatience patience_;
};

}  // namespace gangfit::detail
