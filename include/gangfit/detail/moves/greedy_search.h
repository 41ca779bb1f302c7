// Finds steps that give the goal one TargetRoom, quickly and with no proof.
//
// That room is reserved first. Then the units that are in its way move, the hardest to place first.
// One that finds no room starts an ejection chain: the search for victims names the cheapest pods
// to make way for it, their room is reserved, and they move before it does. Every step is carried
// out on the state as it is at that moment, so the order is valid by construction, and no swap can
// slip in.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/moves/goals.h"

namespace gangfit::detail {

// What became of a unit that the search had to move.
struct UnitOutcome {
  MoveUnitId unit;
  bool is_in_the_way = false;   // of the target, and not only of a chain
  bool is_stuck = false;        // it found no room
  std::int64_t chain_cost = 0;  // of the units that moved only to make way for it
};

// One search. It borrows all that it is given, and leaves the state as it found it.
class GreedySearch {
 public:
  GreedySearch(StepSimulator& simulator, const PlaceSizes& sizes, const MovePrices& prices,
               const TargetRoom& target)
      : simulator_(&simulator),
        movers_(&simulator.movers()),
        sizes_(&sizes),
        prices_(&prices),
        target_(&target),
        is_in_the_way_(movers_->units().size()),
        is_tried_(movers_->units().size()) {
    for (const Slot node : target.cleared) cleared_.deny.push_back(state().nodes()[node]->name);
  }

  // Returns the route, or nothing if a unit is stuck or the route costs more than `most`. Either
  // way it appends to `outcomes`.
  std::optional<Route> Run(const Goal& goal, std::int64_t most,
                           std::vector<UnitOutcome>& outcomes) && {
    const StepSimulator::Mark start = simulator_->Now();
    for (const Slot node : target_->cleared) simulator_->Close(node, target_->closed_resource);
    std::vector<std::pair<Slot, PodPtr>> reserved = target_->goal_pods;
    for (auto& [node, pod] : reserved) pod = simulator_->Reserve(*pod, node);
    const std::vector<MoveUnitId> units = HardestFirst(target_->in_the_way);
    for (const MoveUnitId unit : units) is_in_the_way_[unit.index()] = true;
    bool have_all_moved = true;
    for (const MoveUnitId unit : units) {
      if (is_tried_[unit.index()]) continue;
      const std::size_t steps = simulator_->steps().size();
      chains_left_ = kChainsForAUnit + 4 * std::ssize((*movers_)[unit].pods);
      const bool has_moved = Relocate(unit, kLongestChain, outcomes);
      have_all_moved = have_all_moved && has_moved;
      if (has_moved) outcomes.push_back({unit, true, false, ChainCostSince(steps)});
    }
    victims_.reset();
    for (const auto& [node, pod] : reserved) simulator_->TakeOff(pod, node);
    std::optional<Route> route;
    if (have_all_moved && simulator_->CostSoFar() <= most) route = goal.Reached();
    simulator_->UndoTo(start);
    simulator_->TakeChangedNodes();
    return route;
  }

 private:
  static constexpr int kLongestChain = 3;
  static constexpr int kTriesOfAChain = 4;
  static constexpr std::int64_t kChainsForAUnit = 12;

  [[nodiscard]] State& state() const { return simulator_->state(); }

  // Returns the largest share of its node that one of the unit's pods takes. Devices come first, as
  // they are what fragments.
  [[nodiscard]] double LargestPod(const MoveUnit& unit) const {
    double largest = 0;
    for (const MoverId id : unit.pods) {
      const Mover& pod = (*movers_)[id];
      for (const Amount& amount : pod.demand) {
        const std::int64_t has = AmountOf(state().nodes()[pod.home]->allocatable, amount.resource);
        const bool is_device =
            state().resources()->Name(amount.resource).find('/') != std::string::npos;
        const double share =
            static_cast<double>(amount.value) / std::max(1.0, static_cast<double>(has));
        largest = std::max(largest, share + (is_device ? 1 : 0));
      }
    }
    return largest;
  }

  // Returns the pods' units: those with the largest pods first, and of those the most constrained.
  [[nodiscard]] std::vector<MoveUnitId> HardestFirst(const std::vector<MoverId>& pods) const {
    std::vector<std::tuple<double, double, std::int64_t, double, MoveUnitId>> ranked;
    for (const MoverId pod : pods) {
      const MoveUnitId id = (*movers_)[pod].unit;
      const MoveUnit& unit = (*movers_)[id];
      ranked.emplace_back(-LargestPod(unit), -prices_->SurchargeOf(id), -std::ssize(unit.pods),
                          sizes_->ShareOfNodes(unit.pods.front()), id);
    }
    StableSort(ranked, std::less<>());
    std::vector<MoveUnitId> units;
    units.reserve(ranked.size());
    for (const auto& each : ranked) units.push_back(std::get<MoveUnitId>(each));
    units.erase(std::unique(units.begin(), units.end()), units.end());
    return units;
  }

  [[nodiscard]] std::int64_t ChainCostSince(std::size_t step) const {
    std::int64_t cost = 0;
    for (; step < simulator_->steps().size(); ++step) {
      const MoveUnitId unit = simulator_->steps()[step].unit;
      if (!is_in_the_way_[unit.index()]) cost += (*movers_)[unit].cost;
    }
    return cost;
  }

  // A unit is tried once it has moved, waits for its chain or is stuck. It then cannot make way for
  // another.
  void SetTried(MoveUnitId unit, bool is_tried) {
    is_tried_[unit.index()] = is_tried;
    if (!victims_) return;
    for (const MoverId pod : (*movers_)[unit].pods) victims_->SetOpen(pod, !is_tried);
  }

  // Returns the price of the pod as the victim of a chain. A unit that is in the way moves anyway,
  // and so is nearly free. Any other unit costs in full on each of its nodes, shared among its pods
  // there.
  [[nodiscard]] double PriceInAChain(MoverId id) const {
    const Mover& pod = (*movers_)[id];
    if (is_in_the_way_[pod.unit.index()]) return prices_->typical_cost() / 100;
    const MoverIds& beside = movers_->On(pod.home);
    const auto mates = std::count_if(beside.begin(), beside.end(), [&](MoverId other) {
      return (*movers_)[other].unit == pod.unit;
    });
    const auto cost = static_cast<double>((*movers_)[pod.unit].cost);
    return (cost + prices_->SurchargeOf(pod.unit)) / static_cast<double>(mates) +
           prices_->OfPlacesFor(id) + prices_->typical_cost() / 50;
  }

  MoverVictims& Victims() {
    if (victims_) return *victims_;
    const PriceScale scale(*prices_);
    victims_.emplace(state(), *movers_, [&](MoverId pod) { return scale(PriceInAChain(pod)); });
    simulator_->budget().Charge(movers_->pods().size());
    for (std::size_t i = 0; i < is_tried_.size(); ++i) {
      if (is_tried_[i]) SetTried(MoveUnitId(i), true);
    }
    return *victims_;
  }

  // Moves the unit, by a chain of up to `depth` links if need be. If that fails, it changes nothing
  // but to mark the unit as tried.
  bool Relocate(MoveUnitId unit, int depth, std::vector<UnitOutcome>& outcomes) {
    SetTried(unit, true);
    if (simulator_->Move(unit, {.mask = &cleared_})) return true;
    std::vector<MoveUnitId> stuck;
    bool has_moved = false;
    for (int tries = 0; depth > 0 && tries < kTriesOfAChain && !has_moved; ++tries) {
      if (chains_left_-- <= 0) break;
      const std::size_t known = stuck.size();
      has_moved = RelocateByChain(unit, depth, stuck, outcomes);
      if (stuck.size() == known) break;
    }
    for (const MoveUnitId other : stuck) SetTried(other, false);
    if (!has_moved) outcomes.push_back({unit, is_in_the_way_[unit.index()], true});
    return has_moved;
  }

  // On failure it undoes the chain, and adds to `stuck` the unit at which it broke, if any.
  bool RelocateByChain(MoveUnitId unit, int depth, std::vector<MoveUnitId>& stuck,
                       std::vector<UnitOutcome>& outcomes) {
    std::vector<MoverId> in_the_way;
    const std::optional<Step> planned =
        simulator_->FindVictimsFor(unit, {.mask = &cleared_, .victims = &Victims()}, in_the_way);
    if (!planned) return false;
    const StepSimulator::Mark start = simulator_->Now();
    const std::size_t steps = simulator_->steps().size();
    std::vector<Arrival> reserved = planned->arrivals;
    for (Arrival& each : reserved) each.record = simulator_->Reserve(*each.record, each.node);
    MoveUnitId broken;
    for (const MoveUnitId other : HardestFirst(in_the_way)) {
      if (!broken.valid() && !is_tried_[other.index()] && !Relocate(other, depth - 1, outcomes))
        broken = other;
    }
    for (const Arrival& each : reserved) simulator_->TakeOff(each.record, each.node);
    if (!broken.valid() && simulator_->Move(unit, {.mask = &cleared_})) return true;
    for (std::size_t i = steps; i < simulator_->steps().size(); ++i)
      SetTried(simulator_->steps()[i].unit, false);
    simulator_->UndoTo(start);
    if (broken.valid()) stuck.push_back(broken);
    return false;
  }

  StepSimulator* simulator_;
  const Movers* movers_;
  const PlaceSizes* sizes_;
  const MovePrices* prices_;
  const TargetRoom* target_;
  NodeMask cleared_;
  std::vector<bool> is_in_the_way_;      // by unit
  std::vector<bool> is_tried_;           // by unit
  std::optional<MoverVictims> victims_;  // from the first chain on
  std::int64_t chains_left_ = 0;
};

}  // namespace gangfit::detail
