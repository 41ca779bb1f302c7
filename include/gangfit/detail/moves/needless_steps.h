// Drops the steps of a route that it would do without, with the rest left as it is.
//
// Only a replay of the whole route can show that, so most steps are first found to be needed by a
// quick test: the pod would keep a set from being clear, or overfill its node for a later one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/numeric/int128.h"
#include "gangfit/detail/moves/goals.h"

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
    if (clearing_ != nullptr) {
      in_the_way_ = goal.PodsInTheWayAfter(route.steps);
      spare_sets_ = std::count(in_the_way_.begin(), in_the_way_.end(), 0) - clearing_->count();
    }
    for (const auto& [node, pod] : goal.TargetOf(route).goal_pods)
      events_[node].push_back({route.steps.size(), pod->demand, true});
  }

  // Returns true only if the route is not valid without the step. It may miss such a step.
  [[nodiscard]] bool IsSurelyNeeded(std::size_t step) const {
    const std::vector<Arrival>& arrivals = route_->steps[step].arrivals;
    const auto overfills = [&](const Arrival& each) {
      return IsOverfullWithout(step, (*movers_)[each.pod].home);
    };
    return (clearing_ != nullptr && SetsLostWithout(arrivals) > spare_sets_) ||
           std::any_of(arrivals.begin(), arrivals.end(), overfills);
  }

 private:
  struct Event {
    std::size_t step = 0;
    Amounts demand;
    bool arrives = false;
  };

  [[nodiscard]] std::int64_t SetsLostWithout(const std::vector<Arrival>& arrivals) const {
    std::map<std::size_t, std::int64_t> more_pods;
    const auto add = [&](const PodRecord& pod, Slot node, int step) {
      const std::optional<std::size_t> set = clearing_->SetWith(node);
      if (set && clearing_->IsInTheWay(pod, node)) more_pods[*set] += step;
    };
    for (const Arrival& each : arrivals) {
      add(*(*movers_)[each.pod].record, (*movers_)[each.pod].home, 1);
      add(*each.record, each.node, -1);
    }
    std::int64_t lost = 0;
    for (const auto& [set, more] : more_pods)
      lost += (in_the_way_[set] == 0 ? 1 : 0) - (in_the_way_[set] + more == 0 ? 1 : 0);
    return lost;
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
  std::vector<std::int64_t> in_the_way_;       // by set, after the last step
  std::int64_t spare_sets_ = 0;
};

// Drops steps, the dearest first, for as long as the route stays valid. Only the host's deadline or
// cancellation stops it, and not a spent budget.
inline void DropNeedlessSteps(const StepSimulator& simulator, const Goal& goal,
                              absl::FunctionRef<bool(const Route&)> is_valid, Route& route) {
  const Movers& movers = simulator.movers();
  for (bool has_dropped = true; has_dropped;) {
    const NeededSteps needed(simulator.state(), movers, goal, route);
    const auto cost_of = [&](std::size_t step) { return movers[route.steps[step].unit].cost; };
    const auto is_dearer = [&](std::size_t a, std::size_t b) { return cost_of(a) > cost_of(b); };
    has_dropped = false;
    for (const std::size_t step : SortedPositions(route.steps.size(), is_dearer)) {
      if (needed.IsSurelyNeeded(step)) continue;
      if (simulator.budget().Poll()) return;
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
