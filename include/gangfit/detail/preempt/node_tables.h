// For each node and each further granule of a demand: the rank that opens it, and its cost.
//
// Ranks come from lifting the node's pods in rising order of rank, which takes a sort. Costs come
// from NodePrices, and only for nodes that the ceiling opens. Both are computed on first use, and
// kept until the node appears in the victims' log.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/preempt/node_prices.h"
#include "gangfit/detail/preempt/node_space.h"
#include "gangfit/detail/preempt/room_demand.h"
#include "gangfit/detail/preempt/victims.h"

namespace gangfit::detail {

// The tables of all nodes for one demand.
class NodeTables {
 public:
  NodeTables(const RoomDemand& demand, Victims& victims)
      : victims_(&victims),
        granule_(demand.tiers.back().granule),
        granules_(demand.MostGranules(demand.tiers.size() - 1)),
        space_(demand, victims),
        prices_(demand, victims),
        entries_(victims.state().nodes().size()),
        seen_(victims.Log().size()) {}

  [[nodiscard]] bool gave_up() const { return space_.gave_up() || prices_.gave_up(); }
  NodePrices& prices() { return prices_; }
  std::int64_t TakeWork() {
    return std::exchange(work_, 0) + space_.TakeWork() + prices_.TakeWork();
  }

  // Catches up with the victims' log.
  void Follow() {
    const absl::Span<const Slot> log = victims_->Log();
    for (; seen_ < log.size(); ++seen_) entries_[log[seen_]].is_fresh = false;
  }

  // Returns the lowest ceiling under which the node fits one granule, two, and so on, if each pod
  // were free to go alone.
  absl::Span<const Rank> Ranks(Slot node) {
    Entry& entry = entries_[node];
    if (!std::exchange(entry.is_fresh, true)) Rerank(node, entry);
    return entry.ranks;
  }

  // Returns whether the ceiling seems to open the node, but by ranks that may have risen since.
  bool IsOutdated(Slot node, Rank ceiling) {
    const absl::Span<const Rank> ranks = Ranks(node);
    return !ranks.empty() && ranks.front() <= ceiling &&
           entries_[node].rises != victims_->RisesOn(node);
  }

  // Returns the least cost of one granule, two, and so on. The list may end early if the budget
  // runs out.
  absl::Span<const std::int64_t> Costs(Slot node, Rank ceiling, WorkBudget& budget) {
    const absl::Span<const Rank> ranks = Ranks(node);
    if (ranks.empty() || ranks.front() > ceiling) return {};
    Entry& entry = entries_[node];
    if (entry.priced_under == kNever || std::exchange(entry.priced_under, ceiling) == ceiling)
      return entry.costs;
    entry.costs.clear();
    prices_.Tabulate(node, granules_, ceiling, budget,
                     [&](std::int64_t cost) { entry.costs.push_back(cost); });
    if (budget.stop() != Stop::kNone) entry.priced_under = kNoEviction;
    return entry.costs;
  }

 private:
  // One node's tables.
  struct Entry {
    absl::InlinedVector<Rank, 2> ranks;
    absl::InlinedVector<std::int64_t, 2> costs;
    // The ceiling that `costs` is for: kNoEviction if it is stale, and kNever if it is right for
    // every ceiling that opens the node.
    Rank priced_under = kNoEviction;
    std::uint32_t rises = 0;
    bool is_fresh = false;
  };

  void Rerank(Slot node, Entry& entry) {
    entry.ranks.clear();
    entry.rises = victims_->RisesOn(node);
    entry.priced_under = kNoEviction;
    if (!space_.Enter(node)) return;
    OpenUpTo(kNoEviction, entry);
    if (std::ssize(entry.ranks) == granules_) return;
    pods_.clear();
    victims_->ForEachOpen(node, kNever - 1, [&](VictimId id) { pods_.push_back(id); });
    work_ += std::ssize(pods_);
    if (entry.ranks.empty() && !space_.has_devices()) {
      if (RankWholeNode(entry)) return;
      space_.Enter(node);
    }
    const auto rank_of = [&](VictimId id) { return (*victims_)[id].rank; };
    std::sort(pods_.begin(), pods_.end(),
              [&](VictimId a, VictimId b) { return rank_of(a) < rank_of(b); });
    std::size_t lifted = 0;
    while (lifted < pods_.size() && std::ssize(entry.ranks) < granules_) {
      const Rank rank = rank_of(pods_[lifted]);
      for (; lifted < pods_.size() && rank_of(pods_[lifted]) == rank; ++lifted)
        space_.Lift(pods_[lifted]);
      OpenUpTo(rank, entry);
    }
    while (space_.has_devices() && lifted > 0) space_.PutBack(pods_[--lifted]);
  }

  void OpenUpTo(Rank rank, Entry& entry) {
    const std::int64_t places = space_.Places(granules_ * granule_);
    while ((std::ssize(entry.ranks) + 1) * granule_ <= places) entry.ranks.push_back(rank);
  }

  // A shortcut for a demand that takes a whole node: one granule fits at the most, and each pod is
  // either in its way or of no account, so neither a sort nor a search is needed. Returns false if
  // that is not so, and the node must then be entered again.
  bool RankWholeNode(Entry& entry) {
    for (const VictimId id : pods_) space_.Lift(id);
    const std::int64_t places = space_.Places(std::min<std::int64_t>(granules_, 2) * granule_);
    if (places < granule_) return true;
    if (places >= 2 * granule_) return false;
    space_.NoteSlack(granule_);
    Rank rank = kNoEviction;
    std::int64_t cost = 0;
    bool has_members = false;
    for (const VictimId id : pods_) {
      const Victim& victim = (*victims_)[id];
      if (!space_.IsInTheWay(id)) {
        space_.PutBack(id);
        continue;
      }
      rank = std::max(rank, victim.rank);
      cost += victim.cost;
      has_members |= victim.names_a_gang || victim.gang != nullptr;
    }
    if (!space_.Fits(granule_)) return false;
    entry.ranks.push_back(rank);
    if (has_members) return true;
    entry.costs.assign(1, cost);
    entry.priced_under = kNever;
    return true;
  }

  Victims* victims_;
  std::int64_t granule_;
  std::int64_t granules_;  // the most that a node takes
  NodeSpace space_;
  NodePrices prices_;
  IdVector<Slot, Entry> entries_;
  std::size_t seen_;
  absl::InlinedVector<VictimId, 32> pods_;
  std::int64_t work_ = 0;
};

}  // namespace gangfit::detail
