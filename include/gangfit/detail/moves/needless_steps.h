// Drops the steps of a route that it would do without, with the rest left as it is.
//
// Only a replay of the whole route can show that, so most steps are first found to be needed by a
// quick test: the pod would keep a set from being clear, or overfill its node for a later one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/detail/moves/draft.h"

namespace gangfit::detail {

// The quick test for one route, which must outlive it. The state must have no step carried out.
class NeededSteps {
 public:
  NeededSteps(const State& state, const Movers& movers, const Goal& goal, const Route& route)
      : state_(&state), movers_(&movers), clearing_(goal.clearing()), route_(&route) {
    for (std::size_t i = 0; i < route.steps.size(); ++i) {
      const std::vector<Arrival>& arrivals = route.steps[i].arrivals;
      for (const Arrival& each : arrivals)
        events_[movers[each.pod].home].push_back({i, each.record->demand, false});
      for (const Arrival& each : arrivals)
        events_[each.node].push_back({i, each.record->demand, true});
    }
    if (route.fitted) {
      const GangPaths paths(goal.gang()->gang().root);
      for (const PlacedPod& pod : route.fitted->pods)
        events_[state.FindNode(pod.node)].push_back(
            {route.steps.size(), state.resources()->Demand(paths.Find(pod.group)->requests), true});
      return;
    }
    const std::vector<std::size_t> clear = goal.ClearSetsAfter(route.steps);
    spare_sets_ = std::ssize(clear) - clearing_->count();
    for (const std::size_t set : clear) {
      for (const Slot node : clearing_->sets()[set]) clear_set_of_[node] = set;
    }
  }

  // False says nothing.
  [[nodiscard]] bool IsSurelyNeeded(std::size_t step) const {
    std::set<std::size_t> spoilt;
    for (const Arrival& each : route_->steps[step].arrivals) {
      const Mover& pod = (*movers_)[each.pod];
      if (IsOverfullWithout(step, pod.home)) return true;
      const auto set = clear_set_of_.find(pod.home);
      if (set != clear_set_of_.end() && clearing_->IsInTheWay(*pod.record, pod.home))
        spoilt.insert(set->second);
    }
    // Without the step, the set that a pod goes to might be clear in its place.
    const auto is_cleared_too = [&](const Arrival& each) { return IsOnlyPodOn(each); };
    const std::vector<Arrival>& arrivals = route_->steps[step].arrivals;
    return !spoilt.empty() &&
           std::ssize(spoilt) >
               spare_sets_ + std::count_if(arrivals.begin(), arrivals.end(), is_cleared_too);
  }

 private:
  struct Event {
    std::size_t step = 0;
    Amounts demand;
    bool arrives = false;
  };

  // Returns false if the node is sure to have another pod that keeps it from being clear.
  [[nodiscard]] bool IsOnlyPodOn(const Arrival& arrival) const {
    if (clearing_->resource() == kPods) return false;
    const ResourceId resource = clearing_->resource();
    const MoveUnitId unit = (*movers_)[arrival.pod].unit;
    absl::int128 room = state_->free().Net(arrival.node, resource);
    for (const Event& event : events_.at(arrival.node)) {
      if (route_->steps[event.step].unit != unit)
        room += (event.arrives ? -1 : 1) * AmountOf(event.demand, resource);
    }
    return room >= AmountOf(state_->nodes()[arrival.node]->allocatable, resource);
  }

  [[nodiscard]] bool IsOverfullWithout(std::size_t step, Slot node) const {
    std::map<ResourceId, absl::int128> gains;
    for (const Event& event : events_.at(node)) {
      if (event.step == step) continue;
      for (const Amount& amount : event.demand) {
        const absl::int128 gain = gains[amount.resource] +=
            event.arrives ? -amount.value : amount.value;
        if (event.arrives && state_->free().Net(node, amount.resource) + gain < 0) return true;
      }
    }
    return false;
  }

  const State* state_;
  const Movers* movers_;
  const Clearing* clearing_;
  const Route* route_;
  std::map<Slot, std::vector<Event>> events_;  // in order
  std::map<Slot, std::size_t> clear_set_of_;
  std::int64_t spare_sets_ = 0;
};

// Drops steps, the dearest first, for as long as the route stays valid.
inline void DropNeedlessSteps(const State& state, const Movers& movers, const Goal& goal,
                              absl::FunctionRef<bool(const Route&)> is_valid, Route& route) {
  for (bool has_dropped = true; has_dropped;) {
    const NeededSteps needed(state, movers, goal, route);
    const auto cost_of = [&](std::size_t step) { return movers[route.steps[step].unit].cost; };
    const auto is_dearer = [&](std::size_t a, std::size_t b) { return cost_of(a) > cost_of(b); };
    has_dropped = false;
    for (const std::size_t step : SortedPositions(route.steps.size(), is_dearer)) {
      if (needed.IsSurelyNeeded(step)) continue;
      Route shorter = route;
      shorter.cost -= cost_of(step);
      shorter.steps.erase(shorter.steps.begin() + static_cast<std::ptrdiff_t>(step));
      has_dropped = is_valid(shorter);
      if (!has_dropped) continue;
      route = std::move(shorter);
      break;
    }
  }
}

}  // namespace gangfit::detail
