// The rules on an attempt's victims that ranks cannot express, because they concern a whole set.
//
// They are enforced lazily: the search proposes victims, a rule that objects names pods to spare,
// and the search runs again without those. Each objection spares a pod more, so this ends. A check
// reads the victims and their gangs, and not the rest of the cluster.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/preempt/out_of_reach.h"
#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/round/round_state.h"

namespace gangfit::detail {

// Finds fair-share evictions that would repeat without end. A queue's surplus pods raise its load,
// but are not there when an evicted gang comes back with its minimum. That gang could then evict
// its evictor, grow, and be evicted again.
class EvictionCycles {
 public:
  // REQUIRES: the chosen victims are gone, but still booked.
  EvictionCycles(RoundState& round, PoolId pool, const std::vector<ChosenVictim>& chosen)
      : round_(&round), pool_(pool) {
    for (const ChosenVictim& choice : chosen) {
      const Victim& victim = round.victims()[choice.id];
      if (ReasonOf(victim.rank) != EvictionReason::kFairShare) continue;
      QueueLoss& loss = losses_[round.ranking()[choice.id].queue];
      loss.all.Add(round.ranking().ChargeOf(choice.id), 1);
      if (victim.gang != nullptr) loss.gangs[round.ranking()[choice.id].stack].push_back(choice);
    }
  }

  // Returns a pod to spare, of a gang that would come back at a load below `load`. Returns an
  // invalid id if there is no such gang.
  [[nodiscard]] VictimId FindPodToSpare(double load) const {
    for (const auto& [queue, loss] : losses_) {
      std::vector<GangLoss> split;
      for (const auto& gang : loss.gangs) split.push_back(Split(gang.second));
      const auto has_surplus = [](const GangLoss& gang_loss) { return gang_loss.has_surplus; };
      if (std::none_of(split.begin(), split.end(), has_surplus)) continue;
      QueueAccounts& accounts = round_->accounts();
      ResourceTotals left = accounts.Used(pool_, queue);
      left.Add(loss.all, -1);
      for (const GangLoss& gang_loss : split) {
        if (gang_loss.to_spare.valid() &&
            accounts.Load(queue, accounts.Cost(pool_, left + gang_loss.minimum)) < load)
          return gang_loss.to_spare;
      }
    }
    return {};
  }

 private:
  // What one queue loses by the fair-share rule.
  struct QueueLoss {
    ResourceTotals all;
    std::map<std::size_t, std::vector<ChosenVictim>> gangs;  // by stack
  };

  // One gang's victims, divided into its minimum and its surplus.
  struct GangLoss {
    ResourceTotals minimum;
    VictimId to_spare;  // one of the minimum; invalid if the gang is still met
    bool has_surplus = false;
  };

  // Placed pods count as the surplus first, as they must go if a reported one does. Then come the
  // pods in the plan's way, as sparing one of them would bar that plan.
  [[nodiscard]] GangLoss Split(std::vector<ChosenVictim> pods) const {
    const Victims& victims = round_->victims();
    Quorum quorum = victims[pods.front().id].gang->quorum;
    for (const ChosenVictim& pod : pods) quorum.Count(victims[pod.id].leaf, 1);
    const auto order = [&](const ChosenVictim& pod) {
      return std::pair(round_->JobOfReported(pod.id) != nullptr, !pod.is_in_the_way);
    };
    StableSort(pods,
               [&](const ChosenVictim& a, const ChosenVictim& b) { return order(a) < order(b); });
    GangLoss gang_loss;
    for (const ChosenVictim& pod : pods) {
      const Victim& victim = victims[pod.id];
      if (quorum.Broken(victim.leaf, -1) == PartId(0)) {
        gang_loss.minimum.Add(round_->ranking().ChargeOf(pod.id), 1);
        gang_loss.to_spare = pod.id;
      } else {
        quorum.Count(victim.leaf, -1);
        gang_loss.has_surplus = true;
      }
    }
    // With a choice of groups, it may come back with others than it had.
    const std::optional<ResourceTotals> fresh =
        gang_loss.to_spare.valid() ? round_->FreshMinimumOf(gang_loss.to_spare) : std::nullopt;
    for (std::size_t i = 0; fresh && i < gang_loss.minimum.size(); ++i)
      gang_loss.has_surplus = gang_loss.has_surplus || (*fresh)[i] < gang_loss.minimum[i];
    if (fresh) gang_loss.minimum = *fresh;
    return gang_loss;
  }

  RoundState* round_;
  PoolId pool_;
  std::map<QueueId, QueueLoss> losses_;
};

// Evicts the placed pods of each gang that loses a reported pod, and appends them to `chosen`. If
// the rest of a gang could then neither stay nor go, returns that reported pod, and otherwise an
// invalid id.
inline VictimId WithdrawNewPods(RoundState& round, Rank limit, std::vector<ChosenVictim>& chosen) {
  Victims& victims = round.victims();
  const Victims::Mark mark = victims.Now();
  for (const ChosenVictim& choice : chosen) {
    const Job* const loser = round.JobOfReported(choice.id);
    if (loser != nullptr &&
        !std::all_of(loser->placed.begin(), loser->placed.end(), [&](VictimId id) {
          return victims[id].fate != Fate::kSpared && victims.Evict(id, limit);
        }))
      return choice.id;
  }
  for (const VictimId id : victims.GoneSince(mark)) chosen.push_back({id});
  return {};
}

// Returns the pods that an attempt in `pool` at `load` must spare. If there are none the victims
// stand, and `chosen` has been extended as by WithdrawNewPods.
// REQUIRES: the chosen victims are gone, but still booked.
inline Vetoes FindPodsToSpare(RoundState& round, PoolId pool, double load,
                              std::vector<ChosenVictim>& chosen) {
  std::vector<VictimId> pods = FindOutOfReach(
      round.victims(), chosen, [&](VictimId id) { return round.ranking()[id].stage.pool != pool; },
      [&](VictimId id) { return round.ranking()[id].owner == pool; });
  if (!pods.empty()) return {std::move(pods), true};
  VictimId pod = WithdrawNewPods(round, CeilingAtLoad(load), chosen);
  if (!pod.valid()) pod = EvictionCycles(round, pool, chosen).FindPodToSpare(load);
  if (pod.valid()) pods.push_back(pod);
  return {std::move(pods)};
}

}  // namespace gangfit::detail
