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
#include "gangfit/detail/place/place.h"
#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/round/attempt.h"
#include "gangfit/detail/round/fair_remainder.h"
#include "gangfit/detail/round/limit_search.h"
#include "gangfit/detail/round/round_state.h"
#include "gangfit/detail/round/surplus.h"

namespace gangfit::detail {

// Runs a round's attempts one at a time. They share one Preemptor, and so its tables.
class AttemptRunner {
 public:
  // A hasty runner stops each search soon after its first answer.
  AttemptRunner(RoundState& round, bool is_hasty)
      : round_(&round), preemptor_(round.victims()), is_hasty_(is_hasty) {}

  // Tries the attempt and sets its result. `load` is what its queue would have with the gang's
  // minimum. Returns the queues that changed, which are none unless the gang got pods.
  // REQUIRES: the attempt's `limit` is one that the minimum would pass, if there is any.
  std::vector<QueueId> CarryOut(Attempt& attempt, double load) {
    Job& job = round_->jobs()[attempt.job];
    std::optional<Proposal> found = SearchWithinLimits(attempt, load);
    attempt.result = found ? AttemptResult::kNoRoom : AttemptResult::kOverLimit;
    if (!found) return {};
    job.has_doubts |= !found->proof.is_complete();
    const Gang& gang = job.gang();
    if (found->is_placed() && (gang.wait || MayGrow(gang.root) || HasSpares(gang.root)))
      Steer(attempt, *found);
    if (!found->plan.pods.empty()) return Commit(attempt, *std::move(found));

    const Verdict verdict = found->plan.verdict;
    if (verdict == Verdict::kUndecided) attempt.result = AttemptResult::kUndecided;
    if (verdict == Verdict::kWaiting) attempt.result = AttemptResult::kWaiting;
    if (attempt.result != AttemptResult::kNoRoom && job.placed.empty())
      job.plan = found->plan.reason != Reason::kNone ? std::move(found->plan) : Unsettled(job);
    return {};
  }

  // Returns whether a short search finds room when no pod of the gang's priority is protected.
  bool FitsAmongEquals(const Attempt& attempt) {
    constexpr std::int64_t kWork = 500'000;
    constexpr std::int64_t kWorkPerPod = 1'000;
    const PlaceContext context = ContextOf(*round_, attempt);
    AttemptVictims victims(*round_, preemptor_, attempt, std::nullopt);
    RoomRequest request = context.NewRequest();
    request.victims = &victims;
    request.limits = {.patience = {0, 0}, .minimum_only = true};
    request.no_free_room = Proof();
    request.work_limit =
        WorkLimitOf(request, kWork + kWorkPerPod * round_->jobs()[attempt.job].shortage.pods);
    return FindRoom(request).placement.has_value();
  }

 private:
  static constexpr SearchPatience kHaste{20'000, 0};

  // Returns nothing if the queue cannot be brought within its limits.
  std::optional<Proposal> SearchWithinLimits(const Attempt& attempt, double load) {
    const auto search = [&] { return Search(attempt, load); };
    if (!attempt.limit.valid()) return search();
    return LimitSearch(*round_, attempt, load, search, is_hasty_).Run();
  }

  // Searches by the first three rules, and if those make no room by the fourth too.
  Proposal Search(const Attempt& attempt, double load) {
    const PlaceContext context = ContextOf(*round_, attempt);
    Proposal found = SearchAsRanked(context, attempt, load);
    if (found.is_placed() || found.proof.was_interrupted()) return found;
    const FairRemainder rule(*round_, attempt, load);
    if (!rule.opens_any()) return found;
    Proposal wider = SearchAsRanked(context, attempt, load);
    if (!wider.is_placed()) return wider;
    wider.proof &= found.proof;
    wider.plan.optimal = wider.proof.is_complete();
    return wider;
  }

  Proposal SearchAsRanked(const PlaceContext& context, const Attempt& attempt, double load) {
    AttemptVictims victims(*round_, preemptor_, attempt, load);
    RoomRequest request = context.NewRequest();
    request.victims = &victims;
    request.limits = {victims.ceiling(), is_hasty_ ? kHaste : SearchPatience()};
    Proposal found = ProposeOrRepair(context, request);
    PreferReleasingRoom(context, request, found);
    return found;
  }

  void Steer(const Attempt& attempt, Proposal& found) {
    SteerOrDecline(ContextOf(*round_, attempt), found);
    found.nodes.clear();
    for (const PlacedPod& pod : found.plan.pods)
      found.nodes.push_back(round_->state().FindNode(pod.node));
  }

  std::vector<QueueId> Commit(Attempt& attempt, Proposal found) {
    Job& job = round_->jobs()[attempt.job];
    Victims& victims = round_->victims();
    const Victims::Mark start = victims.Now();
    const bool moves = CountMoved(found.plan) > 0;
    for (const Eviction& eviction : found.plan.evictions) {
      if (eviction.reason == EvictionReason::kMoved)
        found.victims.push_back({round_->Find(eviction)});
    }
    ResourceTotals freed;
    for (const ChosenVictim& victim : found.victims) {
      victims.SetFate(victim.id, Fate::kGone);
      if (round_->ranking()[victim.id].IsOf(attempt.stage.pool, attempt.queue))
        freed.Add(round_->ranking().ChargeOf(victim.id), 1);
    }
    const std::vector<VictimId> pods = round_->AddPlacedPods(job, found.plan, found.nodes);
    const std::ptrdiff_t kept = KeepWithinLimits(attempt, pods, freed);
    // A repair that is trimmed might not place again all that it moves.
    if (kept == 0 || (moves && kept < std::ssize(pods))) {
      const bool is_proved = kept == 0 && !job.shortage.has_choices;
      attempt.result = is_proved ? AttemptResult::kOverLimit : AttemptResult::kUndecided;
      if (!is_proved && job.placed.empty()) job.plan = Unsettled(job);
      victims.Undo(start);
      for (const VictimId id : pods) victims.SetFate(id, Fate::kGone);
      return {};
    }
    attempt.result = AttemptResult::kPlaced;
    job.is_plan_stale = kept < std::ssize(pods) || (moves && !job.placed.empty());
    job.needs_releasing |= found.needs_releasing;
    job.plan = std::move(found.plan);
    job.plan.pods.clear();
    job.plan.evictions.clear();
    if (!HasSpares(job.gang().root)) round_->SetHold(job, std::nullopt);
    return round_->Commit(attempt.job, attempt.stage, pods, found.victims);
  }

  // Returns how many of the new pods stay: none if the queue cannot be kept within its limits.
  std::ptrdiff_t KeepWithinLimits(Attempt& attempt, std::vector<VictimId> pods,
                                  const ResourceTotals& freed) {
    Victims& victims = round_->victims();
    const Victims::Mark mark = victims.Now();
    ResourceId over = ShedSurplus(*round_, attempt.stage.pool, attempt.queue, pods, freed);
    if (over.valid() && round_->jobs()[attempt.job].shortage.has_choices) {
      victims.Undo(mark);
      std::reverse(pods.begin(), pods.end());
      over = ShedSurplus(*round_, attempt.stage.pool, attempt.queue, pods, freed);
    }
    const std::ptrdiff_t kept = std::count_if(
        pods.begin(), pods.end(), [&](VictimId id) { return victims[id].fate != Fate::kGone; });
    attempt.limit = over;
    return over.valid() ? 0 : kept;
  }

  static Plan Unsettled(const Job& job) {
    return {
        .reason = Reason::kPlanningBudgetExceeded,
        .message = Format("{} is past a limit of its queue with the groups, devices and victims "
                          "that were tried, but may not be with others",
                          job.gang().root.name)};
  }

  RoundState* round_;
  Preemptor preemptor_;
  bool is_hasty_;
};

}  // namespace gangfit::detail
