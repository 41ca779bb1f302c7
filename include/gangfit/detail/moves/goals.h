// The two kinds of goal, as the searches for moves see them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "gangfit/detail/moves/clearing.h"
#include "gangfit/detail/moves/move_prices.h"
#include "gangfit/detail/moves/step_simulator.h"
#include "gangfit/detail/place/placed_pods.h"

namespace gangfit::detail {

// Steps that reach the goal.
struct Route {
  std::vector<Step> steps;
  std::optional<Plan> fitted;
  std::int64_t cost = 0;
};

// The cheapest target at some prices.
struct PricedTarget {
  std::optional<TargetRoom> target;
  bool is_proved = false;  // that no target is cheaper, or without one that there is none
  double price = 0;        // the sum of what the nodes pay with this target
};

// A goal is either nodes to clear or a gang to fit. It borrows what it is given.
class Goal {
 public:
  Goal(StepSimulator& simulator, const Clearing& clearing)
      : simulator_(&simulator), clearing_(&clearing) {}
  Goal(StepSimulator& simulator, const GangInPool& gang) : simulator_(&simulator), gang_(&gang) {}

  // Exactly one of these two is null.
  [[nodiscard]] const Clearing* clearing() const { return clearing_; }
  [[nodiscard]] const GangInPool* gang() const { return gang_; }

  // Returns the steps that have been carried out, if the goal holds after them.
  [[nodiscard]] std::optional<Route> Reached() const {
    constexpr std::int64_t kMostWork = 10'000'000;
    Route route{.steps = simulator_->steps(), .cost = simulator_->CostSoFar()};
    if (clearing_ != nullptr) {
      const std::vector<std::int64_t> pods = PodsInTheWayAfter(route.steps);
      if (std::count(pods.begin(), pods.end(), 0) < clearing_->count()) return std::nullopt;
      return route;
    }
    const PlaceContext context = gang_->Context(gang_->gang());
    FoundRoom found = simulator_->CallFindRoom(context.NewRequest(), kMostWork);
    if (!found.placement) return std::nullopt;
    route.fitted = ToPlan(context.name(), found);
    route.fitted->guest = context.can_be_guest() && !route.fitted->pods.empty() &&
                          (found.enters_holds || context.IsRunning());
    return route;
  }

  // Returns, for each set, how many pods keep it from being clear. REQUIRES: the goal is a
  // clearing.
  [[nodiscard]] std::vector<std::int64_t> PodsInTheWayAfter(const std::vector<Step>& steps) const {
    std::vector<std::int64_t> pods(clearing_->sets().size());
    std::vector<bool> has_moved(movers().units().size());
    const auto add = [&](Slot node, bool is_in_the_way) {
      if (const std::optional<std::size_t> set = clearing_->SetWith(node); set && is_in_the_way)
        ++pods[*set];
    };
    for (const Step& step : steps) {
      has_moved[step.unit.index()] = true;
      for (const Arrival& each : step.arrivals)
        add(each.node, clearing_->IsInTheWay(*each.record, each.node));
    }
    for (const Mover& pod : movers().pods())
      add(pod.home, !has_moved[pod.unit.index()] && clearing_->IsInTheWay(pod));
    simulator_->budget().Charge(movers().pods().size() + pods.size());
    return pods;
  }

  // Returns the room that the goal has at the end of the route.
  [[nodiscard]] TargetRoom TargetOf(const Route& route) const {
    if (route.fitted) return {.goal_pods = GoalPodsOf(route.fitted->pods)};
    TargetRoom target{.closed_resource = clearing_->resource()};
    const std::vector<std::int64_t> pods = PodsInTheWayAfter(route.steps);
    for (std::size_t set = 0; set < pods.size(); ++set) {
      const std::vector<Slot>& nodes = clearing_->sets()[set];
      if (pods[set] == 0) target.cleared.insert(target.cleared.end(), nodes.begin(), nodes.end());
    }
    return target;
  }

  // Returns the target that costs least at these prices.
  // REQUIRES: no step has been carried out.
  [[nodiscard]] PricedTarget CheapestTarget(const MovePrices& prices) const {
    return clearing_ != nullptr ? CheapestSets(prices) : CheapestRoom(prices);
  }

 private:
  [[nodiscard]] const Movers& movers() const { return simulator_->movers(); }

  // Returns what the node pays if it is cleared, beyond what it would pay anyway.
  [[nodiscard]] double PriceOfClearing(Slot node, const MovePrices& prices) const {
    double price = -prices.OfNode(node) - prices.EarningsOfCleared(node, clearing_->resource());
    for (const MoverId pod : movers().On(node)) {
      if (prices.Of(pod) < 0 || clearing_->IsInTheWay(movers()[pod])) price += prices.Of(pod);
    }
    return price;
  }

  [[nodiscard]] PricedTarget CheapestSets(const MovePrices& prices) const {
    const auto& sets = clearing_->sets();
    if (std::ssize(sets) < clearing_->count()) return {.is_proved = true};
    std::vector<std::pair<double, std::size_t>> ranked;
    for (const std::vector<Slot>& nodes : sets) {
      double price = 0;
      for (const Slot node : nodes) price += PriceOfClearing(node, prices);
      ranked.emplace_back(price, ranked.size());
    }
    std::partial_sort(ranked.begin(), ranked.begin() + clearing_->count(), ranked.end());
    ranked.resize(static_cast<std::size_t>(clearing_->count()));
    TargetRoom target{.closed_resource = clearing_->resource()};
    double total = 0;
    for (const Slot node : movers().nodes()) total += prices.OfNode(node);
    for (const auto& [price, set] : ranked) {
      total += price;
      target.cleared.insert(target.cleared.end(), sets[set].begin(), sets[set].end());
    }
    for (const Slot node : target.cleared) {
      for (const MoverId pod : movers().On(node)) {
        if (clearing_->IsInTheWay(movers()[pod])) target.in_the_way.push_back(pod);
      }
    }
    return {std::move(target), true, total};
  }

  // Has the search for victims choose the movers that make room for the gang. Using a node also
  // costs a toll, which is what the node would earn without the gang. The gang may leave it some of
  // that, so the price is exact only while no node earns anything.
  [[nodiscard]] PricedTarget CheapestRoom(const MovePrices& prices) const {
    constexpr std::int64_t kMostWork = 2'000'000;
    constexpr std::int64_t kPatience = 200'000;
    State& state = simulator_->state();
    const PriceScale scale(prices);
    MoverVictims victims(state, movers(), [&](MoverId pod) { return scale(prices.Of(pod)); });
    bool is_exact = std::all_of(movers().nodes().begin(), movers().nodes().end(),
                                [&](Slot node) { return prices.OfNode(node) == 0; });
    for (const Slot node : movers().nodes()) {
      if (const std::int32_t toll = scale(-prices.OfNode(node)); toll > 0)
        victims.AddToll(node, toll);
    }
    const PlaceContext context = gang_->Context(gang_->gang());
    RoomRequest request = context.NewRequest();
    request.victims = &victims;
    request.limits = {.patience = {kPatience, 0}, .minimum_only = true};
    const FoundRoom found = simulator_->CallFindRoom(request, kMostWork);
    // FindRoom lets the gang's running pods anchor it. If those may move too, it has proved
    // nothing.
    const bool is_proved = found.proof.is_complete() && !HasOwnMovers();
    if (!found.placement) return {.is_proved = is_proved};

    TargetRoom target{.goal_pods = GoalPodsOf(found.placement->pods),
                      .in_the_way = victims.MoversAmong(found.victims)};
    return {std::move(target), is_proved && is_exact, scale.PriceOf(found.price.cost)};
  }

  [[nodiscard]] std::vector<std::pair<Slot, PodPtr>> GoalPodsOf(
      const std::vector<PlacedPod>& placed) const {
    const State& state = simulator_->state();
    const GangPaths paths(gang_->gang().root);
    std::vector<std::pair<Slot, PodPtr>> pods;
    for (const PlacedPod& pod : placed) {
      auto record = std::make_shared<PodRecord>(RecordOfPlaced(state, paths, pod, "goal"));
      record->gang = gang_->gang().root.name;
      pods.emplace_back(state.FindNode(pod.node), std::move(record));
    }
    return pods;
  }

  [[nodiscard]] bool HasOwnMovers() const {
    return std::any_of(movers().units().begin(), movers().units().end(),
                       [&](const MoveUnit& unit) { return &unit.gang->gang == &gang_->gang(); });
  }

  StepSimulator* simulator_;
  const Clearing* clearing_ = nullptr;
  const GangInPool* gang_ = nullptr;
};

}  // namespace gangfit::detail
