// Says why each gang that a round has left waiting got no pods.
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
#include "gangfit/detail/round/attempt.h"
#include "gangfit/detail/round/round_state.h"
#include "gangfit/detail/round/scheduler.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Writes `plan` of each job that lacked pods, has none and is not met.
class Reasons {
 public:
  static void Write(RoundState& round, Scheduler& scheduler) {
    Reasons reasons(round, scheduler);
    for (const Attempt& attempt : scheduler.attempts()) reasons.Note(attempt);
    ForEachRun(scheduler.attempts(), StageOf,
               [&](absl::Span<Attempt> stage) { reasons.FindOutranked(stage); });
    ForEachRun(scheduler.attempts(), StageOf,
               [&](absl::Span<Attempt> stage) { reasons.Explain(stage); });
    for (auto& [job, plan] : reasons.shut_out_) reasons.Close(job, std::move(plan));
    for (const Attempt& attempt : scheduler.attempts()) reasons.ExplainTheRest(attempt);
  }

 private:
  Reasons(RoundState& round, Scheduler& scheduler)
      : round_(&round), scheduler_(&scheduler), is_open_(round.jobs().size()) {
    for (std::size_t i = 0; i < is_open_.size(); ++i) {
      const Job& job = round.jobs()[JobId(i)];
      is_open_[i] = job.lacked > 0 && job.placed.empty() && (!job.shortage.is_met || job.has_lost);
    }
  }

  [[nodiscard]] bool Failed(const Attempt& attempt, Result result) const {
    return is_open_[attempt.job.index()] && attempt.result == result && scheduler_->IsLive(attempt);
  }

  // Null if the gang has members, so that what holds for its kind may not hold for it.
  const Gang* VariantOf(const Attempt& attempt) {
    const Job& job = round_->jobs()[attempt.job];
    return job.has_members() ? nullptr : &job.kind->variants[attempt.variant];
  }

  [[nodiscard]] const std::string& PoolName(const Attempt& attempt) const {
    return round_->table().pools()[attempt.stage.pool].name;
  }
  [[nodiscard]] const Queue& QueueOf(const Attempt& attempt) const {
    return round_->table().queues()[attempt.queue];
  }

  void Close(JobId id, Plan plan) {
    Job& job = round_->jobs()[id];
    plan.message =
        absl::StrReplaceAll(plan.message, {{std::string(kAnyName), job.gang().root.name}});
    job.plan = std::move(plan);
    is_open_[id.index()] = false;
  }

  void Close(JobId id, Reason reason, std::string message) {
    Close(id, {.verdict = Verdict::kInfeasible, .reason = reason, .message = std::move(message)});
  }

  void Note(const Attempt& attempt) {
    const Job& job = round_->jobs()[attempt.job];
    if (Failed(attempt, Result::kUndecided)) Close(attempt.job, job.plan);
    if (!is_open_[attempt.job.index()] || scheduler_->IsLive(attempt)) return;
    if (job.has_lost) {
      Close(attempt.job, Reason::kNoDomainFits,
            Format("{} was chosen to lose pods in this round, and so gets none in it", kAnyName));
    } else {
      Close(attempt.job, {.reason = Reason::kPlanningBudgetExceeded,
                          .message = Format("{} was displaced too often in this round", kAnyName)});
    }
  }

  void FindOutranked(absl::Span<Attempt> stage) {
    std::map<const Gang*, bool> known;
    for (const Attempt& attempt : stage) {
      if (!Failed(attempt, Result::kNoRoom)) continue;
      const auto [fits, added] = known.try_emplace(VariantOf(attempt));
      if (added || fits->first == nullptr)
        fits->second = scheduler_->attempter().FitsAmongEquals(attempt);
      if (!fits->second) continue;
      Close(attempt.job, Reason::kFairShare,
            Format("{} fits in pool {} only in place of pods of its own priority, and queue "
                   "{} has no claim on their room",
                   kAnyName, PoolName(attempt), QueueOf(attempt).name));
    }
  }

  // By a gang's first attempt that no limit barred, and that had a node if any did.
  void Explain(absl::Span<Attempt> stage) {
    const auto is_due = [&](const Attempt& attempt) { return Failed(attempt, Result::kNoRoom); };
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
    ExplainEach(stage, "", ExplainNoRoom);
  }

  void ExplainEach(absl::Span<Attempt> stage, std::string_view ending,
                   absl::FunctionRef<std::optional<Plan>(const RoomRequest&)> find) {
    std::map<const Gang*, std::optional<Plan>> known;
    for (const Attempt& attempt : stage) {
      if (!Failed(attempt, Result::kNoRoom)) continue;
      const auto [entry, added] = known.try_emplace(VariantOf(attempt));
      if (added || entry->first == nullptr)
        entry->second = find(AttemptRequest(*round_, attempt).Get());
      std::optional<Plan> plan = entry->second;
      if (!plan) continue;
      plan->message = Format("in pool {}, {}{}", PoolName(attempt), plan->message,
                             plan->reason == Reason::kNoEligibleNode ? "" : ending);
      if (plan->reason == Reason::kNoEligibleNode) {
        shut_out_.try_emplace(attempt.job, *std::move(plan));
      } else {
        shut_out_.erase(attempt.job);
        Close(attempt.job, *std::move(plan));
      }
    }
  }

  void ExplainTheRest(const Attempt& attempt) {
    if (!Failed(attempt, Result::kOverLimit)) return;
    const std::string& resource = round_->state().resources()->Name(attempt.limit);
    Close(attempt.job, Reason::kQueueLimit,
          Format("{} would take queue {} past its limit of {} of the {} of pool {}", kAnyName,
                 QueueOf(attempt).name, QueueOf(attempt).limits.at(resource), resource,
                 PoolName(attempt)));
  }

  RoundState* round_;
  Scheduler* scheduler_;
  std::vector<bool> is_open_;       // by job: it has no reason yet
  std::map<JobId, Plan> shut_out_;  // the open ones that had no node in some attempt
};

}  // namespace gangfit::detail
