// Carries out one attempt: finds room, trims the plan to the queue's limits, and commits it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/round/attempt.h"
#include "gangfit/detail/round/round_state.h"
#include "gangfit/detail/round/surplus.h"

namespace gangfit::detail {

// Runs a round's attempts one at a time. They share one Preemptor, and so its tables.
class AttemptRunner {
 public:
  AttemptRunner(RoundState& round, SearchPatience patience)
      : round_(&round), preemptor_(round.victims()), patience_(patience) {}

  // Tries the attempt and sets its result. `load` is what its queue would have with the gang's
  // minimum. Returns the queues that changed, which are none unless the gang got pods.
  std::vector<QueueId> CarryOut(Attempt& attempt, double load) {
    Job& job = round_->jobs()[attempt.job];
    FoundRoom found = Search(attempt, load);
    job.has_doubts |= !found.proof.is_complete();
    attempt.result = AttemptResult::kNoRoom;
    if (!found.placement && !found.proof.is_complete()) {
      attempt.result = AttemptResult::kUndecided;
      if (job.placed.empty()) job.plan = ToPlan(std::string(kAnyName), found);
    }
    if (!found.placement || found.placement->pods.empty()) return {};

    attempt.result = AttemptResult::kPlaced;
    Victims& victims = round_->victims();
    const Victims::Mark start = victims.Now();
    for (const ChosenVictim& victim : found.victims) victims.SetFate(victim.id, Fate::kGone);
    const std::vector<Slot> nodes = std::move(found.placement->nodes);
    Plan plan = ToPlan(std::string(kAnyName), found);
    const std::vector<VictimId> pods = round_->AddPlacedPods(job, plan, nodes);
    const std::ptrdiff_t kept = KeepWithinLimits(attempt, pods);
    if (kept == 0) {
      attempt.result =
          job.shortage.has_choices ? AttemptResult::kUndecided : AttemptResult::kOverLimit;
      if (job.shortage.has_choices && job.placed.empty()) job.plan = NoChoiceWithinLimits();
      victims.Undo(start);
      for (const VictimId id : pods) victims.SetFate(id, Fate::kGone);
      return {};
    }
    job.is_plan_stale = kept < std::ssize(pods);
    plan.pods.clear();
    job.plan = std::move(plan);
    return round_->Commit(attempt.job, attempt.stage, pods, found.victims);
  }

  // Returns whether a short search finds room when no pod of the gang's priority is protected.
  bool FitsAmongEquals(const Attempt& attempt) {
    constexpr std::int64_t kWork = 500'000;
    constexpr std::int64_t kWorkPerPod = 1'000;
    const AttemptRequest gang(*round_, attempt);
    AttemptVictims victims(*round_, preemptor_, attempt, std::nullopt);
    RoomRequest request = gang.Get();
    request.victims = &victims;
    request.limits = {.patience = {0, 0}, .minimum_only = true};
    request.no_free_room = Proof();
    request.work_limit =
        WorkLimitOf(request, kWork + kWorkPerPod * round_->jobs()[attempt.job].shortage.pods);
    return FindRoom(request).placement.has_value();
  }

 private:
  FoundRoom Search(const Attempt& attempt, double load) {
    const AttemptRequest gang(*round_, attempt);
    AttemptVictims victims(*round_, preemptor_, attempt, load);
    RoomRequest request = gang.Get();
    request.victims = &victims;
    request.limits = {victims.ceiling(), patience_};
    return FindRoom(request);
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
  Preemptor preemptor_;
  SearchPatience patience_;
};

}  // namespace gangfit::detail
