// The reprieve at the end of a round. Each attempt chose its victims alone, so a later eviction may
// have freed the room that an earlier one was for.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <tuple>
#include <utility>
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
  NodeClosures closures(round.state(), round.BarriersWithVictims(job), nullptr);
  closures.SetReleasingGone(job.request->options.use_releasing || job.needs_releasing);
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

// Books each victim to its queue as it comes back, for as long as it lives. It knows which could
// not come back without taking a queue that has new pods past a limit.
class ReturningPods final : public EvictionCap {
 public:
  explicit ReturningPods(RoundState& round) : round_(&round) {
    for (const Job& job : round.jobs()) {
      if (job.placed.empty() || !job.stage || round.table().queues()[job.queue].limits.empty())
        continue;
      ResourceTotals& added = added_[{job.stage->pool, job.queue}];
      for (const VictimId id : job.placed) added.Add(round.ranking().ChargeOf(id), 1);
    }
    round.victims().AddCap(*this);
  }
  ReturningPods(const ReturningPods&) = delete;
  ReturningPods& operator=(const ReturningPods&) = delete;
  ReturningPods(ReturningPods&&) = delete;
  ReturningPods& operator=(ReturningPods&&) = delete;
  ~ReturningPods() override { round_->victims().RemoveCap(*this); }

  void Count(VictimId id, std::int64_t step) override {
    VictimRanking& ranking = round_->ranking();
    step > 0 ? ranking.Unbook(id) : ranking.Book(id, PodBooking(ranking[id]));
  }
  [[nodiscard]] bool Admits(VictimId /*id*/) const override { return true; }
  void ListAllowances(absl::Span<const VictimId> /*open*/,
                      std::vector<Allowance>& /*allowances*/) const override {}

  // A pod counts against its own queue, and shrinks the other pools that borrow its node.
  [[nodiscard]] bool MayReturn(VictimId id) const {
    const PodBooking& booking = round_->ranking()[id];
    const Charge charge = round_->ranking().ChargeOf(id);
    QueueAccounts& accounts = round_->accounts();
    for (const auto& [account, added] : added_) {
      const auto [pool, queue] = account;
      for (std::size_t i = 0; i < added.size(); ++i) {
        const ResourceId resource(i);
        const double amount = charge.Of(resource);
        if (added[i] == 0 || amount == 0) continue;
        const bool is_own = booking.IsOf(pool, queue);
        if (!is_own && accounts.Excess(pool, queue, resource, 0) > 0) continue;
        accounts.Occupy(booking.owner, booking.stage.pool, charge, 1);
        const double excess = accounts.Excess(pool, queue, resource, is_own ? amount : 0);
        accounts.Occupy(booking.owner, booking.stage.pool, charge, -1);
        if (excess > 0) return false;
      }
    }
    return true;
  }

 private:
  RoundState* round_;
  std::map<std::pair<PoolId, QueueId>, ResourceTotals> added_;  // for the queues that have limits
};

// Marks the jobs that have come to count on releasing room, since victims of `gone` have theirs
// back. Idle room goes to the first in turn, so each job is judged without those after it.
inline void NoteNeedsForReleasingRoom(RoundState& round, absl::Span<const VictimId> gone) {
  State& state = round.state();
  const Victims& victims = round.victims();
  std::set<Slot> refilled;
  for (const VictimId id : gone) {
    if (victims[id].fate != Fate::kGone) refilled.insert(victims[id].node);
  }
  if (refilled.empty() || state.releasing().empty()) return;
  std::vector<Job*> last_first;
  for (Job& job : round.jobs()) last_first.push_back(&job);
  StableSort(last_first, [](const Job* a, const Job* b) { return a->turn > b->turn; });
  std::deque<LentRoom> later;
  for (Job* const job : last_first) {
    PodsOnNodes at_risk;
    for (const VictimId id : job->placed) {
      const Victim& placed = victims[id];
      if (!refilled.contains(placed.node) &&
          !state.devices().BearsOnOtherNodes(placed.pod->Devices()))
        continue;
      at_risk.emplace_back(placed.node, placed.pod);
      if (!job->request->options.use_releasing && !IsServed(state, *placed.pod, placed.node))
        job->needs_releasing = true;
    }
    later.emplace_back(state, std::move(at_risk));
  }
}

// Brings back the evicted pods that fit beside all the placed ones and within their queues' limits,
// the highest priority first and then the oldest. The room of releasing pods counts as free.
inline void KeepVictimsThatFit(RoundState& round) {
  std::vector<VictimId> gone;
  for (const RoundState::RoundEviction& eviction : round.evictions()) {
    if (eviction.reason != EvictionReason::kMoved) gone.push_back(eviction.pod);
  }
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
    if (!gone.empty() && !job.placed.empty() &&
        (HasKeys(job.gang().root) || AvoidsPods(job.request->options.masks)))
      MarkBarredVictims(round, job, gone, is_barred);
  }
  const PlacedPods new_pods(round.victims(), placed);
  LentRoom releasing(round.state(), ReleasingPods(round.state()));
  ReturningPods returning(round);
  Reprieve(round.victims(), gone, [&](VictimId id) {
    return !is_barred[id.index()] && new_pods.FitOn(round.victims()[id].node) &&
           returning.MayReturn(id);
  });
  releasing.Replace({});
  NoteNeedsForReleasingRoom(round, gone);
  round.RemeasureLosers();
}

}  // namespace gangfit::detail
