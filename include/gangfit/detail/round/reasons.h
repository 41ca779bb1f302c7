// Says why each gang that a round has left waiting got no pods.
//
// A gang gets the first of these reasons that applies, each found in a pass over the attempts:
//   1. The gang waits for locality, a search was undecided, the gang lost a running pod, or it was
//   displaced too often.
//   2. FairShare: it would fit if no pod of its own priority were protected.
//   3. The solver's reason, for its first attempt that found no room and had an eligible node.
//   4. NoEligibleNode.
//   5. QueueLimit.
//
// The second and third take a few searches for each attempt, which gangs of one class share if they
// have no members.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_replace.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/place/refusal_phrases.h"
#include "gangfit/detail/round/attempt.h"
#include "gangfit/detail/round/round_state.h"
#include "gangfit/detail/round/scheduler.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Carries out the passes above.
class WaitReasons {
 public:
  // Sets `plan` of each job that lacked pods, got none, and is below its minimum or has lost a pod.
  static void Write(RoundState& round, Scheduler& scheduler) {
    WaitReasons reasons(round, scheduler);
    for (const Attempt& attempt : scheduler.attempts()) reasons.ExplainUnfinished(attempt);
    ForEachRun(scheduler.attempts(), StageOf,
               [&](absl::Span<Attempt> stage) { reasons.ExplainFairShare(stage); });
    ForEachRun(scheduler.attempts(), StageOf,
               [&](absl::Span<Attempt> stage) { reasons.ExplainLackOfRoom(stage); });
    for (auto& [job, plan] : reasons.without_nodes_) reasons.SetReason(job, std::move(plan));
    for (const Attempt& attempt : scheduler.attempts()) reasons.ExplainQueueLimit(attempt);
  }

 private:
  WaitReasons(RoundState& round, Scheduler& scheduler)
      : round_(&round), scheduler_(&scheduler), needs_reason_(round.jobs().size()) {
    for (std::size_t i = 0; i < needs_reason_.size(); ++i) {
      const Job& job = round.jobs()[JobId(i)];
      needs_reason_[i] =
          job.gang_class != nullptr && job.placed.empty() && (!job.shortage.is_met || job.has_lost);
    }
  }

  // Returns whether the attempt is live and ended in `result`, and its gang has no reason yet.
  [[nodiscard]] bool Failed(const Attempt& attempt, AttemptResult result) const {
    return needs_reason_[attempt.job.index()] && attempt.result == result &&
           scheduler_->IsLive(attempt);
  }

  // Returns the key under which the attempt shares answers with its class. It is null if the gang
  // has members, as its answers are then its own.
  const Gang* VariantOf(const Attempt& attempt) {
    const Job& job = round_->jobs()[attempt.job];
    return job.has_members() ? nullptr : &job.gang_class->variants[attempt.variant];
  }

  [[nodiscard]] const std::string& PoolName(const Attempt& attempt) const {
    return round_->table().pools()[attempt.stage.pool].name;
  }
  [[nodiscard]] const Queue& QueueOf(const Attempt& attempt) const {
    return round_->table().queues()[attempt.queue];
  }

  // Gives the job its final plan, with its own name in the message.
  void SetReason(JobId id, Plan plan) {
    Job& job = round_->jobs()[id];
    plan.message =
        absl::StrReplaceAll(plan.message, {{std::string(kAnyName), job.gang().root.name}});
    job.plan = std::move(plan);
    needs_reason_[id.index()] = false;
  }

  void SetReason(JobId id, Reason reason, std::string message) {
    SetReason(id,
              {.verdict = Verdict::kInfeasible, .reason = reason, .message = std::move(message)});
  }

  // Gives the first reason above, which needs no search.
  void ExplainUnfinished(const Attempt& attempt) {
    const Job& job = round_->jobs()[attempt.job];
    if (Failed(attempt, AttemptResult::kUndecided) || Failed(attempt, AttemptResult::kWaiting))
      SetReason(attempt.job, job.plan);
    if (!needs_reason_[attempt.job.index()] || scheduler_->IsLive(attempt)) return;
    if (job.has_lost) {
      SetReason(
          attempt.job, Reason::kNoDomainFits,
          Format("{} was chosen to lose pods in this round, and so gets none in it", kAnyName));
    } else {
      SetReason(attempt.job,
                {.reason = Reason::kPlanningBudgetExceeded,
                 .message = Format("{} was displaced too often in this round", kAnyName)});
    }
  }

  // Gives the second reason.
  void ExplainFairShare(absl::Span<Attempt> stage) {
    std::map<const Gang*, bool> known;
    for (const Attempt& attempt : stage) {
      if (!Failed(attempt, AttemptResult::kNoRoom)) continue;
      const auto [fits, added] = known.try_emplace(VariantOf(attempt));
      if (added || fits->first == nullptr)
        fits->second = scheduler_->runner().FitsAmongEquals(attempt);
      if (!fits->second) continue;
      SetReason(attempt.job, Reason::kFairShare,
                Format("{} fits in pool {} only in place of pods of its own priority, and queue "
                       "{} has no claim on their room",
                       kAnyName, PoolName(attempt), QueueOf(attempt).name));
    }
  }

  // Gives the third reason: if possible, one that is true even with every evictable pod gone.
  void ExplainLackOfRoom(absl::Span<Attempt> stage) {
    const auto is_due = [&](const Attempt& attempt) {
      return Failed(attempt, AttemptResult::kNoRoom);
    };
    if (std::none_of(stage.begin(), stage.end(), is_due)) return;
    round_->ranking().RankFor(stage.front().stage, /*opens_equals=*/true);
    Victims& victims = round_->victims();
    const std::vector<VictimId> open = victims.AllOpen(kNever - 1);
    {
      const LiftedPods lifted(victims, open);
      ExplainEach(stage,
                  open.empty() ? "" : "; that is with every pod gone that it could ever evict",
                  ExplainIfNoRoom);
    }
    const bool has_budgets = !open.empty() && !round_->state().budgets().all().empty();
    ExplainEach(stage, has_budgets ? NoEvictionMakesRoom(true) : "", ExplainNoRoom);
  }

  void ExplainEach(absl::Span<Attempt> stage, std::string_view ending,
                   absl::FunctionRef<std::optional<Plan>(const RoomRequest&)> find) {
    std::map<const Gang*, std::optional<Plan>> known;
    for (const Attempt& attempt : stage) {
      if (!Failed(attempt, AttemptResult::kNoRoom)) continue;
      const auto [entry, added] = known.try_emplace(VariantOf(attempt));
      if (added || entry->first == nullptr)
        entry->second = find(ContextOf(*round_, attempt).NewRequest());
      std::optional<Plan> plan = entry->second;
      if (!plan) continue;
      plan->message = Format("in pool {}, {}{}", PoolName(attempt), plan->message,
                             plan->reason == Reason::kNoEligibleNode ? "" : ending);
      plan->message += WhyItDoesNotBorrow(round_->jobs()[attempt.job].gang(),
                                          {&round_->table(), attempt.stage.pool});
      if (plan->reason == Reason::kNoEligibleNode) {
        without_nodes_.try_emplace(attempt.job, *std::move(plan));
      } else {
        without_nodes_.erase(attempt.job);
        SetReason(attempt.job, *std::move(plan));
      }
    }
  }

  // Gives the last reason.
  void ExplainQueueLimit(const Attempt& attempt) {
    if (!Failed(attempt, AttemptResult::kOverLimit)) return;
    const std::string& resource = round_->state().resources()->Name(attempt.limit);
    SetReason(attempt.job, Reason::kQueueLimit,
              Format("{} would take queue {} past its limit of {} of the {} of pool {}", kAnyName,
                     QueueOf(attempt).name, QueueOf(attempt).limits.at(resource), resource,
                     PoolName(attempt)));
  }

  RoundState* round_;
  Scheduler* scheduler_;
  std::vector<bool> needs_reason_;  // by job
  // The plans of the jobs that have no reason yet, and had no eligible node in some attempt.
  std::map<JobId, Plan> without_nodes_;
};

}  // namespace gangfit::detail
