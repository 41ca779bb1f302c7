// Where each running pod is booked, and its rank as a victim of the attempts of one pool and
// priority.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "gangfit/detail/preempt/victims.h"
#include "gangfit/plan.h"
#include "lib/round/books.h"
#include "lib/round/pool_table.h"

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

class Lineup {
 public:
  Lineup(const PoolTable& table, Books& books, Victims& victims)
      : table_(&table), books_(&books), victims_(&victims), lines_(table.pools().size()) {
    for (auto& queues : lines_) queues.resize(table.queues().size());
  }

  const Seat& operator[](VictimId id) const { return seats_[id]; }

  // Cheap if no pod of the line has a higher stack.
  void Book(VictimId id, const Seat& seat) {
    if (seats_.size() <= id.index()) seats_.resize(id.index() + 1);
    seats_[id] = seat;
    Block* const block = Count(id, 1);
    if (block == nullptr) return;
    const auto place = std::find_if(block->pods.rbegin(), block->pods.rend(), [&](VictimId other) {
      return seats_[other].stack <= seat.stack;
    });
    block->open_from =
        std::min(block->open_from, static_cast<std::size_t>(block->pods.rend() - place));
    block->pods.insert(place.base(), id);
    if (ranked_for_) victims_->SetRank(id, BaseRank(id, *ranked_for_));
  }

  // Call it once the pod is gone.
  void Unbook(VictimId id) { Count(id, -1); }
  // For a pod that is back when nothing more will be ranked.
  void Rebook(VictimId id) { Count(id, 1); }

  // Brings the ranks up to date. With `opens_equals`, no pod of the stage's priority is protected.
  void RankFor(const Stage& stage, bool opens_equals = false) {
    const bool is_new = ranked_for_ != stage || opens_equals_ != opens_equals;
    if (is_new) Enter(stage, opens_equals);
    if (opens_equals) return;
    const bool was_resized = std::exchange(size_version_, books_->SizeVersion(stage.pool)) !=
                             books_->SizeVersion(stage.pool);
    const double fraction = table_->fair_share().protected_fraction;
    for (const QueueId queue : present_) {
      Line& line = lines_[stage.pool][queue];
      Block& block = line.blocks[stage.priority];
      const double safe = fraction > 0 ? Settled(fraction * books_->Share(stage.pool, queue)) : 0;
      if (is_new) block.open_from = block.pods.size();
      if (std::exchange(line.has_changed, false) || is_new || was_resized ||
          safe < block.safe_cost || safe >= block.open_cost)
        RankStacks(stage, queue, safe);
    }
  }

 private:
  // One queue's preemptible pods of one priority in one pool.
  struct Block {
    std::vector<VictimId> pods;  // by stack; some may be gone
    Tally used;
    // As last ranked: the first pod that may be open, and the costs of the stacks on both sides.
    std::size_t open_from = 0;
    double safe_cost = 0;
    double open_cost = 0;
  };

  struct Line {
    std::map<std::int32_t, Block> blocks;  // by priority
    bool has_changed = false;
  };

  // Returns its block, if it has one.
  Block* Count(VictimId id, std::int64_t step) {
    const Seat& seat = seats_[id];
    const Amounts& demand = *(*victims_)[id].demand;
    books_->Use(seat.stage.pool, seat.queue, demand, step);
    books_->Occupy(seat.owner, seat.stage.pool, demand, step);
    Line& line = lines_[seat.stage.pool][seat.queue];
    line.has_changed = true;
    if (!seat.preemptible) return nullptr;
    const auto [block, added] = line.blocks.try_emplace(seat.stage.priority);
    if (added && ranked_for_ == seat.stage) present_.push_back(seat.queue);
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
      if (lines_[stage.pool][QueueId(i)].blocks.contains(stage.priority)) present_.emplace_back(i);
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

  // From the top of the line down to the first stack that is protected, and was so before.
  void RankStacks(const Stage& stage, QueueId queue, double safe) {
    std::map<std::int32_t, Block>& blocks = lines_[stage.pool][queue].blocks;
    Tally stack = books_->Used(stage.pool, queue);
    auto entry = blocks.begin();
    for (; entry->first < stage.priority; ++entry) stack.Add(entry->second.used, -1);
    Block& block = entry->second;
    const std::size_t was_open_from = block.open_from;
    block.safe_cost = 0;
    block.open_cost = std::numeric_limits<double>::infinity();
    std::size_t end = block.pods.size();
    while (end > 0) {
      const double cost = books_->Cost(stage.pool, stack);
      const bool is_open = Settled(cost) > safe;
      if (is_open) block.open_cost = Settled(cost);
      if (!is_open) block.safe_cost = std::max(block.safe_cost, Settled(cost));
      if (!is_open && end <= was_open_from) break;
      const Rank rank = is_open ? RankOfLoad(books_->Load(queue, cost)) : kNever;
      for (const std::size_t own = seats_[block.pods[end - 1]].stack;
           end > 0 && seats_[block.pods[end - 1]].stack == own; --end) {
        const VictimId id = block.pods[end - 1];
        if ((*victims_)[id].fate == Fate::kGone) continue;
        victims_->SetRank(id, rank);
        stack.Add(*(*victims_)[id].demand, -1);
      }
    }
    const auto walked = block.pods.begin() + static_cast<std::ptrdiff_t>(end);
    block.pods.erase(
        std::remove_if(walked, block.pods.end(),
                       [&](VictimId id) { return (*victims_)[id].fate == Fate::kGone; }),
        block.pods.end());
    for (block.open_from = end; block.open_from < block.pods.size() &&
                                (*victims_)[block.pods[block.open_from]].rank == kNever;)
      ++block.open_from;
  }

  const PoolTable* table_;
  Books* books_;
  Victims* victims_;
  IdVector<VictimId, Seat> seats_;
  IdVector<PoolId, IdVector<QueueId, Line>> lines_;

  std::optional<Stage> ranked_for_;
  bool opens_equals_ = false;
  std::uint64_t size_version_ = 0;
  std::vector<QueueId> present_;  // those with a block of that stage
  std::unordered_map<const RunningGang*, bool> borrows_;
};

}  // namespace gangfit::detail
