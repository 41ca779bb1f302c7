// The fourth rule of a round: any pod of the attempt's priority in another queue may go, provided
// that what its queue keeps has at least the attempt's load, and is at least its protected share.
//
// The third rule opens only a queue's newest pods, and those may be too scattered to make room for
// a gang. This one is about a whole set of victims, so it is a cap on the search. Opening the pods
// takes a pass over those of the queues that are above both marks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "gangfit/detail/base/unwinding.h"
#include "gangfit/detail/preempt/eviction_cap.h"
#include "gangfit/detail/round/attempt.h"
#include "gangfit/detail/round/round_state.h"

namespace gangfit::detail {

// Gives those pods the rank of the attempt's ceiling, for as long as it lives.
class FairRemainder final : public EvictionCap {
 public:
  // `load` is what the attempt's queue would have with the gang.
  FairRemainder(RoundState& round, const Attempt& attempt, double load)
      : round_(&round), pool_(attempt.stage.pool), load_(load) {
    for (std::size_t i = 0; i < round.table().queues().size(); ++i) {
      if (QueueId(i) != attempt.queue) Open(QueueId(i), attempt.stage);
    }
    round.victims().AddCap(*this);
  }
  FairRemainder(const FairRemainder&) = delete;
  FairRemainder& operator=(const FairRemainder&) = delete;
  FairRemainder(FairRemainder&&) = delete;
  FairRemainder& operator=(FairRemainder&&) = delete;
  ~FairRemainder() noexcept(false) override {  // ranking can allocate
    round_->victims().RemoveCap(*this);
    if (unwinding_.HasBegun()) return;
    for (const auto& [id, rank] : earlier_ranks_) round_->victims().SetRank(id, rank);
  }

  // Whether the rule opens a pod that the others do not.
  [[nodiscard]] bool opens_any() const { return !earlier_ranks_.empty(); }

  void Count(VictimId id, std::int64_t step) override {
    const PodBooking& booking = round_->ranking()[id];
    const auto found = queues_.find(booking.queue);
    if (booking.stage.pool != pool_ || found == queues_.end()) return;
    found->second.kept.Add(round_->ranking().ChargeOf(id), -step);
    if (earlier_ranks_.contains(id)) found->second.lost_by_this_rule += step;
  }

  // A queue that loses pods only by the other rules may fall below the marks.
  [[nodiscard]] bool Admits(VictimId id) const override {
    const PodBooking& booking = round_->ranking()[id];
    const auto found = queues_.find(booking.queue);
    if (booking.stage.pool != pool_ || found == queues_.end()) return true;
    return (found->second.lost_by_this_rule == 0 && !earlier_ranks_.contains(id)) ||
           KeepsEnoughWithout(booking.queue, found->second, id);
  }

  void ListAllowances(absl::Span<const VictimId> open,
                      std::vector<Allowance>& allowances) const override {
    std::map<QueueId, std::vector<VictimId>> by_queue;
    for (const VictimId id : open) {
      const PodBooking& booking = round_->ranking()[id];
      if (booking.stage.pool == pool_ && queues_.contains(booking.queue))
        by_queue[booking.queue].push_back(id);
    }
    for (auto& [queue, pods] : by_queue) {
      // The queue loses either only pods of the other rules, or no more than keeps it at the marks.
      const std::int64_t most = std::max<std::int64_t>(
          MostToLose(queue, pods), std::count_if(pods.begin(), pods.end(), [&](VictimId id) {
            return !earlier_ranks_.contains(id);
          }));
      allowances.push_back({std::move(pods), most});
    }
  }

 private:
  struct Remainder {
    ResourceTotals kept;
    double protected_cost = 0;
    std::int64_t lost_by_this_rule = 0;
  };

  void Open(QueueId queue, const Stage& stage) {
    QueueAccounts& accounts = round_->accounts();
    if (accounts.Load(queue, accounts.Cost(pool_, accounts.Used(pool_, queue))) <= load_) return;
    const Remainder remainder{
        accounts.Used(pool_, queue),
        Rounded(round_->table().fair_share().protected_fraction * accounts.Share(pool_, queue))};
    if (!IsEnough(queue, remainder, accounts.Cost(pool_, remainder.kept))) return;
    round_->ranking().RankFor(stage);
    Victims& victims = round_->victims();
    const Rank ceiling = CeilingAtLoad(load_);
    round_->ranking().ForEachPod(pool_, queue, stage.priority, stage.priority, [&](VictimId id) {
      if (victims[id].rank <= ceiling || !KeepsEnoughWithout(queue, remainder, id)) return true;
      queues_.try_emplace(queue, remainder);
      earlier_ranks_.emplace(id, victims[id].rank);
      victims.SetRank(id, ceiling);
      return true;
    });
  }

  [[nodiscard]] bool IsEnough(QueueId queue, const Remainder& remainder, double cost) const {
    return round_->accounts().Load(queue, cost) >= load_ &&
           Rounded(cost) >= remainder.protected_cost;
  }

  [[nodiscard]] bool KeepsEnoughWithout(QueueId queue, const Remainder& remainder,
                                        VictimId id) const {
    ResourceTotals kept = remainder.kept;
    kept.Add(round_->ranking().ChargeOf(id), -1);
    return IsEnough(queue, remainder, round_->accounts().Cost(pool_, kept));
  }

  // A cost is that of one resource, so for each this takes the pods that have the least of it.
  [[nodiscard]] std::int64_t MostToLose(QueueId queue, const std::vector<VictimId>& pods) const {
    const Remainder& remainder = queues_.at(queue);
    std::int64_t most = 0;
    for (std::size_t i = 0; i < remainder.kept.size(); ++i) {
      std::vector<double> amounts;
      amounts.reserve(pods.size());
      for (const VictimId id : pods)
        amounts.push_back(round_->ranking().ChargeOf(id).Of(ResourceId(i)));
      std::sort(amounts.begin(), amounts.end());
      const double scale = round_->accounts().Scales(pool_)[i];
      std::int64_t lost = 0;
      for (double kept = remainder.kept[i]; const double amount : amounts) {
        kept -= amount;
        if (!IsEnough(queue, remainder, std::max(kept, 0.0) * scale)) break;
        ++lost;
      }
      most = std::max(most, lost);
    }
    return most;
  }

  RoundState* round_;
  PoolId pool_;
  double load_;
  std::map<QueueId, Remainder> queues_;     // those that have a pod that the rule opens
  std::map<VictimId, Rank> earlier_ranks_;  // of those pods
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
