// Caches of the tables for recent demands over one set of victims. A round asks for the same few
// demands again and again.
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

// Looks up an entry in a least-recently-used list. Moves the first that matches to the front, or
// else makes one there from `args`, and drops the last if the list had `most`.
template <class Entry, class Matches, class... Args>
Entry& FindOrMakeRecent(std::list<Entry>& recent, std::size_t most, const Matches& matches,
                        Args&&... args) {
  const auto found = std::find_if(recent.begin(), recent.end(), matches);
  if (found != recent.end()) {
    recent.splice(recent.begin(), recent, found);
  } else {
    if (recent.size() == most) recent.pop_back();
    recent.emplace_front(std::forward<Args>(args)...);
  }
  return recent.front();
}

// All the tables of one demand: its nodes', its ceilings, and its prices under recent ceilings.
class DemandTables {
 public:
  DemandTables(RoomDemand demand, const FoldTree& folds, Victims& victims)
      : demand_(std::move(demand)),
        folds_(&folds),
        victims_(&victims),
        nodes_(demand_, victims),
        ceilings_(demand_, folds, victims, nodes_) {}
  DemandTables(const DemandTables&) = delete;
  DemandTables& operator=(const DemandTables&) = delete;
  DemandTables(DemandTables&&) = delete;
  DemandTables& operator=(DemandTables&&) = delete;
  ~DemandTables() = default;

  [[nodiscard]] const RoomDemand& demand() const { return demand_; }
  [[nodiscard]] bool gave_up() const { return nodes_.gave_up(); }

  // Returns the lowest ceiling under which the demand could be met. One above `limit` may be too
  // low.
  Rank LowestCeiling(Rank limit, WorkBudget& budget) {
    Rank lowest = ceilings_.Lowest(folds_->root(), budget);
    while (lowest <= limit && !ceilings_.Verify(folds_->root(), lowest, budget))
      lowest = ceilings_.Lowest(folds_->root(), budget);
    return lowest;
  }

  // Returns the prices under a ceiling. Calls for other ceilings may destroy them.
  Prices& Under(Rank ceiling) {
    const auto matches = [&](const Prices& prices) { return prices.ceiling() == ceiling; };
    return FindOrMakeRecent(prices_, kCeilings, matches, demand_, *folds_, *victims_, nodes_,
                            ceilings_, ceiling);
  }

 private:
  static constexpr std::size_t kCeilings = 3;

  RoomDemand demand_;
  const FoldTree* folds_;
  Victims* victims_;
  NodeTables nodes_;
  Ceilings ceilings_;
  std::list<Prices> prices_;
};

// The tables of the most recently used demands, as many as a bound on memory allows.
class PriceIndex {
 public:
  explicit PriceIndex(Victims& victims) : victims_(&victims) {}

  [[nodiscard]] Victims& victims() const { return *victims_; }

  // Returns the demand's tables. They outlive at least the next kFewestDemands - 1 calls.
  DemandTables& Of(const RoomDemand& demand) {
    const State& state = victims_->state();
    const FoldTree& folds = folds_
                                .try_emplace({demand.topology, demand.splits_racks}, state,
                                             demand.topology, demand.splits_racks)
                                .first->second;
    const auto matches = [&](const DemandTables& tables) { return tables.demand() == demand; };
    return FindOrMakeRecent(
        demands_,
        std::clamp(kNodeEntries / (1 + state.nodes().size()), kFewestDemands, kMostDemands),
        matches, demand, folds, *victims_);
  }

 private:
  static constexpr std::size_t kFewestDemands = 8;  // more than one search uses
  static constexpr std::size_t kMostDemands = 128;
  static constexpr std::size_t kNodeEntries = std::size_t{1} << 21U;

  Victims* victims_;
  std::map<std::pair<TopologyId, bool>, FoldTree> folds_;  // by the arguments that made them
  std::list<DemandTables> demands_;
};

}  // namespace gangfit::detail
