// Keeps a gang's new pods within its queue's limits, by dropping surplus: pods above its minimum.
//
// The method is greedy. Pods that request a resource that is over its limit are dropped from the
// back, each with the new pods of any copy that it would leave in part. A second pass restores
// those that turn out to fit. A pod is checked against the limits at most once in each pass.
#pragma once

#include "absl/types/span.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/round/round_state.h"

namespace gangfit::detail {

// Brings back the dropped pods that fit within the limits, and adds them to `taken`. A large pod
// that was dropped last may have left room for small ones that were dropped before it.
inline void RestoreSurplus(RoundState& round, PoolId pool, QueueId queue,
                           absl::Span<const VictimId> pods, const ResourceTotals& freed,
                           ResourceTotals& taken) {
  Victims& victims = round.victims();
  for (const VictimId id : pods) {
    const Victim& pod = victims[id];
    if (pod.fate != Fate::kGone || pod.gang->quorum.Broken(pod.leaf, 1).valid()) continue;
    taken.Add(round.ranking().ChargeOf(id), 1);
    if (round.accounts().OverLimit(pool, queue, taken, freed).valid()) {
      taken.Add(round.ranking().ChargeOf(id), -1);
    } else {
      victims.SetFate(id, Fate::kOpen);
    }
  }
}

// Drops surplus `pods` until the queue is within its limits, once its own victims have `freed` so
// much. Returns a resource that is still over its limit, or an invalid id on success.
inline ResourceId ShedSurplus(RoundState& round, PoolId pool, QueueId queue,
                              absl::Span<const VictimId> pods, const ResourceTotals& freed) {
  Victims& victims = round.victims();
  ResourceTotals taken;
  for (const VictimId id : pods) taken.Add(round.ranking().ChargeOf(id), 1);
  ResourceId over = round.accounts().OverLimit(pool, queue, taken, freed);
  for (auto id = pods.rbegin(); id != pods.rend() && over.valid(); ++id) {
    const Victim& pod = victims[*id];
    if (pod.fate == Fate::kGone || round.ranking().ChargeOf(*id).Of(over) == 0) continue;
    const PartId falls = pod.gang->quorum.Broken(pod.leaf, -1);
    if (falls == PartId(0)) continue;
    const Victims::Mark mark = victims.Now();
    victims.SetFate(*id, Fate::kGone);
    for (const VictimId other :
         falls.valid() ? victims.MembersUnder(*pod.gang, falls) : absl::Span<const VictimId>()) {
      if (victims[other].IsOpen(kNoEviction)) victims.SetFate(other, Fate::kGone);
    }
    for (const VictimId gone : victims.GoneSince(mark))
      taken.Add(round.ranking().ChargeOf(gone), -1);
    over = round.accounts().OverLimit(pool, queue, taken, freed);
  }
  if (!over.valid()) RestoreSurplus(round, pool, queue, pods, freed, taken);
  return over;
}

}  // namespace gangfit::detail
