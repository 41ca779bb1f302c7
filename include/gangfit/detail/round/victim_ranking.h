// Ranks the running pods as victims, for the attempts of one pool and priority.
//
// docs/pools.md lets an attempt evict by three rules: borrowers, then lower priorities, then pods
// of its own priority whose queue is over its fair share. All three are put on one scale of ranks,
// so that the victim search needs only a ceiling. The fourth rule is in fair_remainder.h.
//
// The third rule ranks a pod by the load of its stack: its gang, and all that comes before that in
// its queue. So each queue's preemptible pods of one priority are kept in a list, oldest first,
// and a stack's cost is a prefix sum. A change makes only the rest of its list stale, unless it
// is to a pod that comes before the whole list or to the pool's size. Turning to another pool or
// priority ranks every pod again.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/round/queue_accounts.h"
#include "gangfit/detail/state/pool_table.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// A pool and a priority. All attempts of one stage rank their victims alike.
struct Stage {
  PoolId pool;
  std::int32_t priority = 0;
  bool operator==(const Stage&) const = default;
};

// A pod over its queue's share ranks above every priority, the highest load lowest. The bits of
// positive doubles are ordered as their values are.
inline Rank RankOfLoad(double load) { return kNever - 1 - std::bit_cast<Rank>(load); }

// Returns the ceiling that opens just the pods whose stack has a load above this one.
inline Rank CeilingAtLoad(double load) { return RankOfLoad(load) - 1; }

// Returns the rule that gave a pod this rank.
inline EvictionReason ReasonOf(Rank rank) {
  if (rank < INT32_MIN) return EvictionReason::kBorrowed;
  return rank <= INT32_MAX ? EvictionReason::kLowerPriority : EvictionReason::kFairShare;
}

// Whose account a running pod is on, and where it stands in its queue. A pod whose pool or queue is
// not valid is on none.
struct PodBooking {
  Stage stage;
  QueueId queue;
  PoolId owner;           // the pool of its node
  std::size_t stack = 0;  // the same for a gang's pods; lower is older
  bool preemptible = false;
  bool is_reserved = false;  // it has its place in its queue, but yields only to its lender

  [[nodiscard]] bool IsOf(PoolId pool, QueueId of) const {
    return stage.pool == pool && queue == of;
  }
};

// Books pods to their queues' accounts, and keeps their ranks in Victims up to date.
class VictimRanking {
 public:
  VictimRanking(const PoolTable& table, QueueAccounts& accounts, Victims& victims)
      : table_(&table), accounts_(&accounts), victims_(&victims), lists_(table.pools().size()) {
    for (auto& queues : lists_) queues.resize(table.queues().size());
  }

  const PodBooking& operator[](VictimId id) const { return bookings_[id]; }

  // Notes what the pod's shares and claims count for. Call it before its charge is first read.
  void MeasureDevices(VictimId id) {
    const Victim& victim = (*victims_)[id];
    const State& state = victims_->state();
    if (!victim.pod->devices) return;
    Amounts parts = PartsOf(state, *victim.pod, *state.nodes()[victim.node]);
    if (!parts.empty()) parts_[id.index()] = std::move(parts);
  }

  [[nodiscard]] Charge ChargeOf(VictimId id) const {
    const auto parts = parts_.empty() ? parts_.end() : parts_.find(id.index());
    return parts == parts_.end() ? Charge{*(*victims_)[id].demand}
                                 : Charge{*(*victims_)[id].demand, parts->second};
  }

  // Calls `visit(id)` on the queue's preemptible pods in the pool whose priority is in [lowest,
  // highest], by rising priority and then the youngest first, until it returns false.
  template <class Visit>
  void ForEachPod(PoolId pool, QueueId queue, std::int64_t lowest, std::int64_t highest,
                  const Visit& visit) const {
    for (const auto& [priority, list] : lists_[pool][queue]) {
      if (priority < lowest || priority > highest) continue;
      for (auto queued = list.pods.rbegin(); queued != list.pods.rend(); ++queued) {
        if (!bookings_[queued->id].is_reserved && !visit(queued->id)) return;
      }
    }
  }

  // Returns what the queue's preemptible pods below the stage's priority count for.
  [[nodiscard]] ResourceTotals UsedBelow(const Stage& stage, QueueId queue) const {
    ResourceTotals used;
    for (const auto& [priority, lower] : lists_[stage.pool][queue]) {
      if (priority >= stage.priority) break;
      used.Add(lower.used, 1);
    }
    return used;
  }

  // Adds the pod to its queue. It is cheapest if no pod of its list is younger.
  void Book(VictimId id, const PodBooking& booking) {
    // Its rank for another pool depends on the rest of its gang, which may not be booked yet.
    if (ranked_for_ && ranked_for_->pool != booking.stage.pool) ranked_for_.reset();
    if (bookings_.size() <= id.index()) bookings_.resize(id.index() + 1);
    bookings_[id] = booking;
    PodList* const list = Count(id, 1);
    if (list == nullptr) return;
    const auto queued = std::upper_bound(
        list->pods.begin(), list->pods.end(), booking.stack,
        [](std::size_t stack, const QueuedPod& other) { return stack < other.stack; });
    list->pods.insert(queued, {id, booking.stack});
    MarkStale(*list, booking.stack);
    if (ranked_for_) victims_->SetRank(id, BaseRank(id, *ranked_for_));
  }

  // Takes the pod out of its queue. Its booking can still be read.
  // REQUIRES: the pod is gone.
  void Unbook(VictimId id) {
    GANGFIT_ASSERT((*victims_)[id].fate == Fate::kGone);
    PodList* const list = Count(id, -1);
    if (list == nullptr) return;
    const auto first =
        list->pods.begin() + static_cast<std::ptrdiff_t>(MarkStale(*list, bookings_[id].stack));
    list->pods.erase(std::find_if(first, list->pods.end(),
                                  [&](const QueuedPod& queued) { return queued.id == id; }));
  }

  // Brings the ranks up to date. With `opens_equals`, no pod of the stage's priority is protected.
  void RankFor(const Stage& stage, bool opens_equals = false) {
    const bool is_new = ranked_for_ != stage || opens_equals_ != opens_equals;
    if (is_new) EnterStage(stage, opens_equals);
    if (opens_equals) return;
    const bool was_resized = std::exchange(size_version_, accounts_->SizeVersion(stage.pool)) !=
                             accounts_->SizeVersion(stage.pool);
    const double fraction = table_->fair_share().protected_fraction;
    for (const auto& [queue, list] : stage_lists_) {
      if (is_new || was_resized) list->stale_from = 0;
      const std::size_t changed_from = std::exchange(list->stale_from, SIZE_MAX);
      if (changed_from < list->pods.size()) SumStacks(stage, queue, *list, changed_from);
      RankStacks(queue, *list, changed_from,
                 fraction > 0 ? Rounded(fraction * accounts_->Share(stage.pool, queue)) : 0);
    }
  }

 private:
  // A pod in its list.
  struct QueuedPod {
    VictimId id;
    std::size_t stack = 0;
    double cost = 0;  // of its stack
  };

  // One queue's preemptible pods of one priority in one pool.
  struct PodList {
    std::vector<QueuedPod> pods;  // by stack
    ResourceTotals used;
    std::size_t stale_from = 0;  // the first whose cost or rank may be out of date
    std::size_t open_from = 0;   // the first that is not protected, if before that
  };

  using ListsByPriority = std::map<std::int32_t, PodList>;

  // Marks the list as stale from the stack's first pod on, and returns that pod's position.
  static std::size_t MarkStale(PodList& list, std::size_t stack) {
    const auto first =
        std::partition_point(list.pods.begin(), list.pods.end(),
                             [&](const QueuedPod& queued) { return queued.stack < stack; });
    const auto at = static_cast<std::size_t>(first - list.pods.begin());
    list.stale_from = std::min(list.stale_from, at);
    return at;
  }

  // Adds the pod's request to the accounts, or with a `step` of -1 removes it. Returns the pod's
  // list, or null if it is not preemptible or on no account.
  PodList* Count(VictimId id, std::int64_t step) {
    const PodBooking& booking = bookings_[id];
    const Charge charge = ChargeOf(id);
    accounts_->Occupy(booking.owner, booking.stage.pool, charge, step);
    if (!booking.stage.pool.valid() || !booking.queue.valid()) return nullptr;
    accounts_->AddUsed(booking.stage.pool, booking.queue, charge, step);
    ListsByPriority& lists = lists_[booking.stage.pool][booking.queue];
    const bool comes_first =
        ranked_for_ && (!booking.preemptible || booking.stage.priority > ranked_for_->priority);
    if (const auto ranked = comes_first ? lists.find(ranked_for_->priority) : lists.end();
        ranked != lists.end())
      ranked->second.stale_from = 0;
    if (!booking.preemptible) return nullptr;
    const auto [list, added] = lists.try_emplace(booking.stage.priority);
    if (added && ranked_for_ == booking.stage)
      stage_lists_.emplace_back(booking.queue, &list->second);
    list->second.used.Add(charge, step);
    return &list->second;
  }

  // Ranks every pod for a new stage, by all rules but the third.
  void EnterStage(const Stage& stage, bool opens_equals) {
    ranked_for_ = stage;
    opens_equals_ = opens_equals;
    borrows_.clear();
    for (std::size_t i = 0; i < bookings_.size(); ++i) {
      if ((*victims_)[VictimId(i)].fate != Fate::kGone)
        victims_->SetRank(VictimId(i), BaseRank(VictimId(i), stage));
    }
    stage_lists_.clear();
    for (std::size_t i = 0; i < table_->queues().size(); ++i) {
      ListsByPriority& lists = lists_[stage.pool][QueueId(i)];
      if (const auto list = lists.find(stage.priority); list != lists.end())
        stage_lists_.emplace_back(QueueId(i), &list->second);
    }
  }

  // Returns the pod's rank by all rules but the third.
  Rank BaseRank(VictimId id, const Stage& stage) {
    const PodBooking& booking = bookings_[id];
    if (!booking.preemptible) return kNever;
    if (booking.stage.pool != stage.pool)
      return booking.owner == stage.pool || BorrowsWithItsGang(id, stage.pool)
                 ? RankOfBorrowed(booking.stage.priority)
                 : kNever;
    const bool is_open =
        booking.stage.priority < stage.priority || (opens_equals_ && booking.stage == stage);
    return is_open && !booking.is_reserved ? booking.stage.priority : kNever;
  }

  // Returns whether the pod's gang has a member on the pool's nodes. Such a gang can go whole,
  // wherever its other pods are. A lender's pod on its own pool's node never counts, and lenders
  // have the lower ids.
  bool BorrowsWithItsGang(VictimId id, PoolId pool) {
    const RunningGang* const gang = (*victims_)[id].gang;
    const PodBooking& booking = bookings_[id];
    if (gang == nullptr ||
        (booking.owner.valid() && booking.owner < pool && booking.owner == booking.stage.pool))
      return false;
    const auto [known, added] = borrows_.try_emplace(gang);
    if (added) {
      known->second = std::any_of(gang->members.begin(), gang->members.end(), [&](VictimId other) {
        return (*victims_)[other].fate != Fate::kGone && bookings_[other].owner == pool;
      });
    }
    return known->second;
  }

  // Computes the cost of each stack from position `first` on, by subtracting from the queue's
  // total.
  void SumStacks(const Stage& stage, QueueId queue, PodList& list, std::size_t first) {
    ResourceTotals stack = accounts_->Used(stage.pool, queue);
    stack.Add(UsedBelow(stage, queue), -1);
    for (std::size_t i = list.pods.size(); i-- > first;) {
      QueuedPod& queued = list.pods[i];
      const bool is_in_a_gang = i + 1 < list.pods.size() && list.pods[i + 1].stack == queued.stack;
      queued.cost = is_in_a_gang ? list.pods[i + 1].cost : accounts_->Cost(stage.pool, stack);
      stack.Add(ChargeOf(queued.id), -1);
    }
  }

  // Ranks the pods from `changed_from` on, and those that have gained or lost protection. A stack
  // is protected if it costs at most `protected_cost`.
  void RankStacks(QueueId queue, PodList& list, std::size_t changed_from, double protected_cost) {
    const std::vector<QueuedPod>& pods = list.pods;
    const auto is_protected = [&](const QueuedPod& queued) {
      return Rounded(queued.cost) <= protected_cost;
    };
    const std::size_t before = std::min({list.open_from, changed_from, pods.size()});
    std::size_t& open = list.open_from = before;
    while (open > 0 && !is_protected(pods[open - 1])) --open;
    while (open < pods.size() && is_protected(pods[open])) ++open;
    const auto rank = [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i)
        victims_->SetRankLazily(pods[i].id, i < open || bookings_[pods[i].id].is_reserved
                                                ? kNever
                                                : RankOfLoad(accounts_->Load(queue, pods[i].cost)));
    };
    rank(std::min(before, open), std::max(before, open));
    rank(changed_from, pods.size());
  }

  const PoolTable* table_;
  QueueAccounts* accounts_;
  Victims* victims_;
  IdVector<VictimId, PodBooking> bookings_;
  std::unordered_map<std::size_t, Amounts> parts_;  // of the pods that have shares or claims
  IdVector<PoolId, IdVector<QueueId, ListsByPriority>> lists_;

  std::optional<Stage> ranked_for_;
  bool opens_equals_ = false;
  std::uint64_t size_version_ = 0;
  std::vector<std::pair<QueueId, PodList*>> stage_lists_;  // the lists of that stage
  std::unordered_map<const RunningGang*, bool> borrows_;
};

}  // namespace gangfit::detail
