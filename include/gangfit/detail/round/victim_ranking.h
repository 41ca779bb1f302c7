// Where each running pod is booked, and its rank as a victim of the attempts of one pool and
// priority.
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
#include "gangfit/detail/round/pool_table.h"
#include "gangfit/detail/round/queue_accounts.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// The attempts that rank their victims alike.
struct Stage {
  PoolId pool;
  std::int32_t priority = 0;
  bool operator==(const Stage&) const = default;
};

// The three rules of docs/pools.md, on one scale: a borrowed pod ranks below every priority, and
// one that is over its queue's share above. The bits of a positive double are in its order.
constexpr Rank RankOfBorrowed(std::int32_t priority) { return priority - (Rank{1} << 33U); }
inline Rank RankOfLoad(double load) { return kNever - 1 - std::bit_cast<Rank>(load); }

inline EvictionReason ReasonOf(Rank rank) {
  if (rank < INT32_MIN) return EvictionReason::kBorrowed;
  return rank <= INT32_MAX ? EvictionReason::kLowerPriority : EvictionReason::kFairShare;
}

struct Seat {
  Stage stage;
  QueueId queue;
  PoolId owner;           // of its node
  std::size_t stack = 0;  // the same for a gang's pods; lower is older
  bool preemptible = false;
};

class VictimRanking {
 public:
  VictimRanking(const PoolTable& table, QueueAccounts& accounts, Victims& victims)
      : table_(&table), accounts_(&accounts), victims_(&victims), lines_(table.pools().size()) {
    for (auto& queues : lines_) queues.resize(table.queues().size());
  }

  const Seat& operator[](VictimId id) const { return seats_[id]; }

  // Cheap if no pod of the line has a higher stack.
  void Book(VictimId id, const Seat& seat) {
    // Its rank for another pool depends on the rest of its gang, which may have no seats yet.
    if (ranked_for_ && ranked_for_->pool != seat.stage.pool) ranked_for_.reset();
    if (seats_.size() <= id.index()) seats_.resize(id.index() + 1);
    seats_[id] = seat;
    Block* const block = Count(id, 1);
    if (block == nullptr) return;
    const auto place =
        std::upper_bound(block->pods.begin(), block->pods.end(), seat.stack,
                         [](std::size_t stack, const Place& other) { return stack < other.stack; });
    block->pods.insert(place, {id, seat.stack});
    Unsettle(*block, seat.stack);
    if (ranked_for_) victims_->SetRank(id, BaseRank(id, *ranked_for_));
  }

  // Call it once the pod is gone.
  void Unbook(VictimId id) {
    GANGFIT_ASSERT((*victims_)[id].fate == Fate::kGone);
    Block* const block = Count(id, -1);
    if (block == nullptr) return;
    const auto first =
        block->pods.begin() + static_cast<std::ptrdiff_t>(Unsettle(*block, seats_[id].stack));
    block->pods.erase(
        std::find_if(first, block->pods.end(), [&](const Place& place) { return place.id == id; }));
  }

  // Brings the ranks up to date. With `opens_equals`, no pod of the stage's priority is protected.
  void RankFor(const Stage& stage, bool opens_equals = false) {
    const bool is_new = ranked_for_ != stage || opens_equals_ != opens_equals;
    if (is_new) Enter(stage, opens_equals);
    if (opens_equals) return;
    const bool was_resized = std::exchange(size_version_, accounts_->SizeVersion(stage.pool)) !=
                             accounts_->SizeVersion(stage.pool);
    const double fraction = table_->fair_share().protected_fraction;
    for (const auto& [queue, block] : present_) {
      if (is_new || was_resized) block->stale_from = 0;
      const std::size_t changed_from = std::exchange(block->stale_from, SIZE_MAX);
      if (changed_from < block->pods.size()) SumStacks(stage, queue, *block, changed_from);
      RankStacks(queue, *block, changed_from,
                 fraction > 0 ? Settled(fraction * accounts_->Share(stage.pool, queue)) : 0);
    }
  }

 private:
  struct Place {
    VictimId id;
    std::size_t stack = 0;
    double cost = 0;  // of its stack
  };

  // One queue's preemptible pods of one priority in one pool.
  struct Block {
    std::vector<Place> pods;  // by stack
    Tally used;
    std::size_t stale_from = 0;  // the first whose cost or rank may be out of date
    std::size_t open_from = 0;   // the first that is not protected, if that comes earlier
  };

  using Line = std::map<std::int32_t, Block>;  // by priority

  // Returns where the stack begins.
  static std::size_t Unsettle(Block& block, std::size_t stack) {
    const auto first =
        std::partition_point(block.pods.begin(), block.pods.end(),
                             [&](const Place& place) { return place.stack < stack; });
    const auto at = static_cast<std::size_t>(first - block.pods.begin());
    block.stale_from = std::min(block.stale_from, at);
    return at;
  }

  // Returns its block, if it has one.
  Block* Count(VictimId id, std::int64_t step) {
    const Seat& seat = seats_[id];
    const Amounts& demand = *(*victims_)[id].demand;
    accounts_->Use(seat.stage.pool, seat.queue, demand, step);
    accounts_->Occupy(seat.owner, seat.stage.pool, demand, step);
    Line& line = lines_[seat.stage.pool][seat.queue];
    const bool comes_first =
        ranked_for_ && (!seat.preemptible || seat.stage.priority > ranked_for_->priority);
    if (const auto ranked = comes_first ? line.find(ranked_for_->priority) : line.end();
        ranked != line.end())
      ranked->second.stale_from = 0;
    if (!seat.preemptible) return nullptr;
    const auto [block, added] = line.try_emplace(seat.stage.priority);
    if (added && ranked_for_ == seat.stage) present_.emplace_back(seat.queue, &block->second);
    block->second.used.Add(demand, step);
    return &block->second;
  }

  void Enter(const Stage& stage, bool opens_equals) {
    ranked_for_ = stage;
    opens_equals_ = opens_equals;
    borrows_.clear();
    for (std::size_t i = 0; i < seats_.size(); ++i) {
      if ((*victims_)[VictimId(i)].fate != Fate::kGone)
        victims_->SetRank(VictimId(i), BaseRank(VictimId(i), stage));
    }
    present_.clear();
    for (std::size_t i = 0; i < table_->queues().size(); ++i) {
      Line& line = lines_[stage.pool][QueueId(i)];
      if (const auto block = line.find(stage.priority); block != line.end())
        present_.emplace_back(QueueId(i), &block->second);
    }
  }

  // But for the third rule.
  Rank BaseRank(VictimId id, const Stage& stage) {
    const Seat& seat = seats_[id];
    if (!seat.preemptible) return kNever;
    if (seat.stage.pool != stage.pool)
      return seat.owner == stage.pool || BorrowsWithItsGang(id, stage.pool)
                 ? RankOfBorrowed(seat.stage.priority)
                 : kNever;
    const bool is_open =
        seat.stage.priority < stage.priority || (opens_equals_ && seat.stage == stage);
    return is_open ? seat.stage.priority : kNever;
  }

  // A gang that borrows from the pool goes whole, wherever its other pods are. A lender's never
  // does.
  bool BorrowsWithItsGang(VictimId id, PoolId pool) {
    const RunningGang* const gang = (*victims_)[id].gang;
    const Seat& seat = seats_[id];
    if (gang == nullptr || (seat.stage.pool < pool && seat.owner == seat.stage.pool)) return false;
    const auto [known, added] = borrows_.try_emplace(gang);
    if (added) {
      known->second = std::any_of(gang->members.begin(), gang->members.end(), [&](VictimId other) {
        return (*victims_)[other].fate != Fate::kGone && seats_[other].owner == pool;
      });
    }
    return known->second;
  }

  // From the top of the line down.
  void SumStacks(const Stage& stage, QueueId queue, Block& block, std::size_t first) {
    Tally stack = accounts_->Used(stage.pool, queue);
    for (const auto& [priority, lower] : lines_[stage.pool][queue]) {
      if (priority >= stage.priority) break;
      stack.Add(lower.used, -1);
    }
    for (std::size_t i = block.pods.size(); i-- > first;) {
      Place& place = block.pods[i];
      const bool is_in_a_gang = i + 1 < block.pods.size() && block.pods[i + 1].stack == place.stack;
      place.cost = is_in_a_gang ? block.pods[i + 1].cost : accounts_->Cost(stage.pool, stack);
      stack.Add(*(*victims_)[place.id].demand, -1);
    }
  }

  // Those that have changed, and those that the protected cost has passed.
  void RankStacks(QueueId queue, Block& block, std::size_t changed_from, double safe) {
    const std::vector<Place>& pods = block.pods;
    const auto is_safe = [&](const Place& place) { return Settled(place.cost) <= safe; };
    const std::size_t before = std::min({block.open_from, changed_from, pods.size()});
    std::size_t& open = block.open_from = before;
    while (open > 0 && !is_safe(pods[open - 1])) --open;
    while (open < pods.size() && is_safe(pods[open])) ++open;
    const auto rank = [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i)
        victims_->SetRankLazily(
            pods[i].id, i < open ? kNever : RankOfLoad(accounts_->Load(queue, pods[i].cost)));
    };
    rank(std::min(before, open), std::max(before, open));
    rank(changed_from, pods.size());
  }

  const PoolTable* table_;
  QueueAccounts* accounts_;
  Victims* victims_;
  IdVector<VictimId, Seat> seats_;
  IdVector<PoolId, IdVector<QueueId, Line>> lines_;

  std::optional<Stage> ranked_for_;
  bool opens_equals_ = false;
  std::uint64_t size_version_ = 0;
  std::vector<std::pair<QueueId, Block*>> present_;  // those with a block of that stage
  std::unordered_map<const RunningGang*, bool> borrows_;
};

}  // namespace gangfit::detail
