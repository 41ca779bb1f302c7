// The reprieve at the end of a round. Each attempt chose its victims alone, so a later eviction may
// have freed the room that an earlier one was for.
#pragma once

#include <tuple>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/placed_pods.h"
#include "gangfit/detail/preempt/node_closures.h"
#include "gangfit/detail/preempt/reprieve.h"
#include "gangfit/detail/round/round_state.h"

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

// Brings back the evicted pods that fit beside all the placed ones, the highest priority first and
// then the oldest.
inline void KeepVictimsThatFit(RoundState& round) {
  std::vector<VictimId> gone;
  for (const RoundState::RoundEviction& eviction : round.evictions()) gone.push_back(eviction.pod);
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
    if (round.victims()[id].fate != Fate::kGone) ranking.Book(id, PodBooking(ranking[id]));
  }
  round.RemeasureLosers();
}

}  // namespace gangfit::detail
