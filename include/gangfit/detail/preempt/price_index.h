// The tables of recent needs over one set of victims. A round asks for the same few again and
// again.
#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <map>
#include <utility>

#include "gangfit/detail/preempt/ceilings.h"
#include "gangfit/detail/preempt/fold_tree.h"
#include "gangfit/detail/preempt/prices.h"
#include "gangfit/detail/preempt/room_demand.h"
#include "gangfit/detail/preempt/victims.h"

namespace gangfit::detail {

// Moves the first entry that matches to the front, or makes one there and drops the last.
template <class Entry, class Matches, class... Args>
Entry& Recall(std::list<Entry>& recent, std::size_t most, const Matches& matches, Args&&... args) {
  const auto found = std::find_if(recent.begin(), recent.end(), matches);
  if (found != recent.end()) {
    recent.splice(recent.begin(), recent, found);
  } else {
    if (recent.size() == most) recent.pop_back();
    recent.emplace_front(std::forward<Args>(args)...);
  }
  return recent.front();
}

class DemandTables {
 public:
  DemandTables(RoomDemand need, const FoldTree& folds, Victims& victims)
      : need_(std::move(need)),
        folds_(&folds),
        victims_(&victims),
        nodes_(need_, victims),
        ceilings_(need_, folds, victims, nodes_) {}
  DemandTables(const DemandTables&) = delete;
  DemandTables& operator=(const DemandTables&) = delete;
  DemandTables(DemandTables&&) = delete;
  DemandTables& operator=(DemandTables&&) = delete;
  ~DemandTables() = default;

  [[nodiscard]] const RoomDemand& need() const { return need_; }
  [[nodiscard]] bool gave_up() const { return nodes_.gave_up(); }

  // One above `limit` may be too low.
  Rank LowestCeiling(Rank limit, WorkBudget& budget) {
    Rank lowest = ceilings_.Lowest(folds_->root(), budget);
    while (lowest <= limit && !ceilings_.Verify(folds_->root(), lowest, budget))
      lowest = ceilings_.Lowest(folds_->root(), budget);
    return lowest;
  }

  Prices& Under(Rank ceiling) {
    const auto matches = [&](const Prices& prices) { return prices.ceiling() == ceiling; };
    return Recall(prices_, kCeilings, matches, need_, *folds_, *victims_, nodes_, ceilings_,
                  ceiling);
  }

 private:
  static constexpr std::size_t kCeilings = 3;

  RoomDemand need_;
  const FoldTree* folds_;
  Victims* victims_;
  NodeTables nodes_;
  Ceilings ceilings_;
  std::list<Prices> prices_;
};

class PriceIndex {
 public:
  explicit PriceIndex(Victims& victims) : victims_(&victims) {}

  [[nodiscard]] Victims& victims() const { return *victims_; }

  DemandTables& Of(const RoomDemand& need) {
    const State& state = victims_->state();
    const FoldTree& folds =
        folds_.try_emplace(need.topology, state.trees()[need.topology], state.nodes().size())
            .first->second;
    const auto matches = [&](const DemandTables& tables) { return tables.need() == need; };
    return Recall(needs_,
                  std::clamp(kNodeEntries / (1 + state.nodes().size()), kFewestNeeds, kMostNeeds),
                  matches, need, folds, *victims_);
  }

 private:
  static constexpr std::size_t kFewestNeeds = 8;  // more than one search uses
  static constexpr std::size_t kMostNeeds = 128;
  static constexpr std::size_t kNodeEntries = std::size_t{1} << 21U;

  Victims* victims_;
  std::map<TopologyId, FoldTree> folds_;
  std::list<DemandTables> needs_;
};

}  // namespace gangfit::detail
