// The rules on an attempt's victims that ranks cannot express. Each names pods to spare, and the
// search is then run again.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/round/round_state.h"

namespace gangfit::detail {

// A queue's surplus raises its load, but is not there when a gang that fell comes back with its
// minimum. That gang could then evict its evictor, grow again, and so on without end.
class Comebacks {
 public:
  // Of an attempt whose casualties are gone, but still booked.
  Comebacks(RoundState& round, PoolId pool, const std::vector<ChosenVictim>& chosen)
      : round_(&round), pool_(pool) {
    for (const ChosenVictim& choice : chosen) {
      const Victim& victim = round.victims()[choice.id];
      if (ReasonOf(victim.rank) != EvictionReason::kFairShare) continue;
      Loss& loss = losses_[round.ranking()[choice.id].queue];
      loss.all.Add(*victim.demand, 1);
      if (victim.gang != nullptr) loss.gangs[round.ranking()[choice.id].stack].push_back(choice);
    }
  }

  // A pod to spare, of a gang that would come back below `load`. Not valid if there is none.
  [[nodiscard]] VictimId FindOne(double load) const {
    for (const auto& [queue, loss] : losses_) {
      std::vector<Parts> split;
      for (const auto& gang : loss.gangs) split.push_back(Split(gang.second));
      const auto has_surplus = [](const Parts& parts) { return parts.has_surplus; };
      if (std::none_of(split.begin(), split.end(), has_surplus)) continue;
      QueueAccounts& accounts = round_->accounts();
      Tally left = accounts.Used(pool_, queue);
      left.Add(loss.all, -1);
      for (const Parts& parts : split) {
        if (parts.to_spare.valid() &&
            accounts.Load(queue, accounts.Cost(pool_, left + parts.minimum)) < load)
          return parts.to_spare;
      }
    }
    return {};
  }

 private:
  struct Loss {
    Tally all;
    std::map<std::size_t, std::vector<ChosenVictim>> gangs;  // by stack
  };

  struct Parts {
    Tally minimum;
    VictimId to_spare;  // of the minimum; not valid if the gang did not fall
    bool has_surplus = false;
  };

  // Those in the way count as the surplus first, as sparing one of them would bar the same plan.
  [[nodiscard]] Parts Split(std::vector<ChosenVictim> pods) const {
    const Victims& victims = round_->victims();
    Quorum quorum = victims[pods.front().id].gang->quorum;
    for (const ChosenVictim& pod : pods) quorum.Count(victims[pod.id].leaf, 1);
    StableSort(pods, [](const ChosenVictim& a, const ChosenVictim& b) {
      return a.is_in_the_way && !b.is_in_the_way;
    });
    Parts parts;
    for (const ChosenVictim& pod : pods) {
      const Victim& victim = victims[pod.id];
      if (quorum.Broken(victim.leaf, -1) == PartId(0)) {
        parts.minimum.Add(*victim.demand, 1);
        parts.to_spare = pod.id;
      } else {
        quorum.Count(victim.leaf, -1);
        parts.has_surplus = true;
      }
    }
    // With a choice of groups, it may come back with others than it had.
    const std::optional<Tally> fresh =
        parts.to_spare.valid() ? round_->FreshMinimumOf(parts.to_spare) : std::nullopt;
    for (std::size_t i = 0; fresh && i < parts.minimum.size(); ++i)
      parts.has_surplus = parts.has_surplus || (*fresh)[i] < parts.minimum[i];
    if (fresh) parts.minimum = *fresh;
    return parts;
  }

  RoundState* round_;
  PoolId pool_;
  std::map<QueueId, Loss> losses_;
};

// A borrower's pods on another pool's nodes are open only to follow one on this pool's own.
inline std::vector<VictimId> FindOutOfReach(RoundState& round, PoolId pool,
                                            const std::vector<ChosenVictim>& chosen) {
  const Victims& victims = round.victims();
  std::set<const RunningGang*> leaving;
  std::vector<VictimId> elsewhere;
  for (const auto& [id, is_in_the_way] : chosen) {
    if (!is_in_the_way || round.ranking()[id].stage.pool == pool) continue;
    if (round.ranking()[id].owner != pool) {
      elsewhere.push_back(id);
    } else if (victims[id].gang != nullptr && !victims[id].gang->quorum.IsMet()) {
      leaving.insert(victims[id].gang);
    }
  }
  std::erase_if(elsewhere, [&](VictimId id) { return leaving.contains(victims[id].gang); });
  return elsewhere;
}

// A gang that loses a running pod gives up those that it got in this round, which join the
// casualties. Returns that pod if the rest of its gang could then neither stay nor go.
inline VictimId WithdrawNewPods(RoundState& round, Rank limit, std::vector<ChosenVictim>& chosen) {
  Victims& victims = round.victims();
  const Victims::Mark mark = victims.Now();
  for (const ChosenVictim& choice : chosen) {
    const Job* const loser = round.ReporterOf(choice.id);
    if (loser != nullptr && !std::all_of(loser->placed.begin(), loser->placed.end(),
                                         [&](VictimId id) { return victims.Evict(id, limit); }))
      return choice.id;
  }
  for (const VictimId id : victims.GoneSince(mark)) chosen.push_back({id});
  return {};
}

// For an attempt in `pool` at `load`, whose casualties are gone but still booked.
inline std::vector<VictimId> FindPodsToSpare(RoundState& round, PoolId pool, double load,
                                             std::vector<ChosenVictim>& chosen) {
  std::vector<VictimId> pods = FindOutOfReach(round, pool, chosen);
  if (!pods.empty()) return pods;
  VictimId pod = WithdrawNewPods(round, RankOfLoad(load) - 1, chosen);
  if (!pod.valid()) pod = Comebacks(round, pool, chosen).FindOne(load);
  if (pod.valid()) pods.push_back(pod);
  return pods;
}

}  // namespace gangfit::detail
