// A gang's hold changes right after its attempt, so that it binds the later attempts of the round.
#pragma once

#include <optional>
#include <utility>

#include "gangfit/detail/place/gang_shape.h"
#include "gangfit/detail/place/place.h"
#include "gangfit/detail/round/attempt.h"
#include "gangfit/detail/round/round_state.h"

namespace gangfit::detail {

// Whether the job runs, and has yet to find the spares that it asks for.
inline bool LacksSpares(const Job& job) {
  return job.shortage.is_met && job.stage && !job.has_spares && HasSpares(job.gang().root);
}

// Gives a gang that runs its spares, and one that has found no room the nodes to drain of its first
// attempt that has any. Returns whether some node is no longer held as it was.
inline bool SettleHold(RoundState& round, Attempt& attempt) {
  Job& job = round.jobs()[attempt.job];
  const Gang& gang = job.gang();
  if (LacksSpares(job)) {
    job.has_spares = true;
    const Plan as_it_runs{gang.root.name, Verdict::kPlaced};
    return round.SetHold(job, HoldOfPlaced(ContextOf(round, attempt), as_it_runs, false));
  }
  if (job.shortage.is_met || job.has_new_hold || attempt.result == AttemptResult::kWaiting ||
      (!gang.hold_until && !job.earlier_hold))
    return false;

  std::optional<Hold> hold;  // a gang that its queue's limit bars keeps no nodes idle
  if (attempt.result != AttemptResult::kOverLimit) {
    if (std::exchange(attempt.has_sought_a_hold, true) || IsInterrupted(job.request->options))
      return false;
    const bool is_proved = attempt.result == AttemptResult::kNoRoom;
    hold = HoldOfPending(ContextOf(round, attempt),
                         {.proof = is_proved ? Proof() : Proof(Proof::Gap::kBudget)});
  }
  const HoldPtr old = round.state().gangs().FindHold(gang.root.name);
  const Seat seat = round.SeatOf(job, attempt.stage);
  const auto is_of_this_attempt = [&](const Hold& each) {
    return each.priority == seat.priority && (each.pool.empty() || each.pool == seat.pool.Label());
  };
  if (hold ? !is_of_this_attempt(*hold) : !old || !is_of_this_attempt(*old)) return false;
  job.has_new_hold = hold.has_value();
  return round.SetHold(job, std::move(hold));
}

}  // namespace gangfit::detail
