// Finds steps for one aim, quickly and with no proof.
//
// The room of the aim is reserved first. Then the units that are in its way move, the hardest to
// place first. One that finds no room starts a chain: the search for victims names the cheapest
// pods to make way for it, their room is reserved, and they move before it does. Every step is
// carried out on the state as it is at that moment, so the order is valid by construction, and no
// swap can slip in.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/moves/goals.h"

namespace gangfit::detail {

// What one attempt has found out about a unit that it had to move.
struct Lesson {
  MoveUnitId unit;
  bool is_in_the_way = false;  // of the aim, and not only of a chain
  bool is_stuck = false;
  std::int64_t chain_cost = 0;  // of the units that moved only to make way for it
};

// One attempt. It leaves the state as it found it.
class Settler {
 public:
  Settler(Rehearsal& rehearsal, const PlaceSizes& sizes, const MovePrices& prices, const Aim& aim)
      : rehearsal_(&rehearsal),
        movers_(&rehearsal.movers()),
        sizes_(&sizes),
        prices_(&prices),
        aim_(&aim),
        is_in_the_way_(movers_->units().size()),
        is_taken_(movers_->units().size()) {
    for (const Slot node : aim.cleared) cleared_.deny.push_back(state().nodes()[node]->name);
  }

  // Returns the route, or nothing if a unit is stuck or it costs more than `most`.
  std::optional<Route> Run(const Goal& goal, std::int64_t most, std::vector<Lesson>& lessons) && {
    const Rehearsal::Mark start = rehearsal_->Now();
    for (const Slot node : aim_->cleared) rehearsal_->Close(node, aim_->closed_resource);
    std::vector<std::pair<Slot, PodPtr>> reserved = aim_->goal_pods;
    for (auto& [node, pod] : reserved) pod = rehearsal_->Reserve(*pod, node);
    const std::vector<MoveUnitId> units = HardestFirst(aim_->in_the_way);
    for (const MoveUnitId unit : units) is_in_the_way_[unit.index()] = true;
    bool are_all_settled = true;
    for (const MoveUnitId unit : units) {
      if (is_taken_[unit.index()]) continue;
      const std::size_t steps = rehearsal_->steps().size();
      chains_left_ = kChainsForAUnit + 4 * std::ssize((*movers_)[unit].pods);
      const bool is_settled = Settle(unit, kLongestChain, lessons);
      are_all_settled = are_all_settled && is_settled;
      if (is_settled) lessons.push_back({unit, true, false, ChainCostSince(steps)});
    }
    victims_.reset();
    for (const auto& [node, pod] : reserved) rehearsal_->Lift(pod, node);
    std::optional<Route> route;
    if (are_all_settled && rehearsal_->CostSoFar() <= most) route = goal.Reached();
    rehearsal_->UndoTo(start);
    rehearsal_->TakeChangedNodes();
    return route;
  }

 private:
  static constexpr int kLongestChain = 3;
  static constexpr int kTriesOfAChain = 4;
  static constexpr std::int64_t kChainsForAUnit = 12;

  [[nodiscard]] State& state() const { return rehearsal_->state(); }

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
    for (const auto& each : ranked) units.push_back(std::get<MoveUnitId>(each));
    units.erase(std::unique(units.begin(), units.end()), units.end());
    return units;
  }

  [[nodiscard]] std::int64_t ChainCostSince(std::size_t step) const {
    std::int64_t cost = 0;
    for (; step < rehearsal_->steps().size(); ++step) {
      const MoveUnitId unit = rehearsal_->steps()[step].unit;
      if (!is_in_the_way_[unit.index()]) cost += (*movers_)[unit].cost;
    }
    return cost;
  }

  // A unit that has moved, is waiting for its chain or is stuck cannot make way for another.
  void SetTaken(MoveUnitId unit, bool is_taken) {
    is_taken_[unit.index()] = is_taken;
    if (!victims_) return;
    for (const MoverId pod : (*movers_)[unit].pods) victims_->SetOpen(pod, !is_taken);
  }

  // A unit that is in the way moves anyway. Any other is paid for by its pods on each one node.
  [[nodiscard]] double PriceInAChain(MoverId id) const {
    const Mover& pod = (*movers_)[id];
    if (is_in_the_way_[pod.unit.index()]) return prices_->typical_cost() / 100;
    const MoverIds& beside = movers_->On(pod.home);
    const auto mates = std::count_if(beside.begin(), beside.end(), [&](MoverId other) {
      return (*movers_)[other].unit == pod.unit;
    });
    const double cost = static_cast<double>((*movers_)[pod.unit].cost);
    return (cost + prices_->SurchargeOf(pod.unit)) / static_cast<double>(mates) +
           prices_->OfPlacesFor(id) + prices_->typical_cost() / 50;
  }

  MoverVictims& Victims() {
    if (victims_) return *victims_;
    const PriceScale scale(*prices_);
    victims_.emplace(state(), *movers_, [&](MoverId pod) { return scale(PriceInAChain(pod)); });
    rehearsal_->budget().Charge(movers_->pods().size());
    for (std::size_t i = 0; i < is_taken_.size(); ++i) {
      if (is_taken_[i]) SetTaken(MoveUnitId(i), true);
    }
    return *victims_;
  }

  // Moves the unit, or else changes nothing but that it is taken.
  bool Settle(MoveUnitId unit, int depth, std::vector<Lesson>& lessons) {
    SetTaken(unit, true);
    if (rehearsal_->Move(unit, {.mask = &cleared_})) return true;
    std::vector<MoveUnitId> stuck;
    bool is_settled = false;
    for (int tries = 0; depth > 0 && tries < kTriesOfAChain && !is_settled; ++tries) {
      if (chains_left_-- <= 0) break;
      const std::size_t known = stuck.size();
      is_settled = SettleByChain(unit, depth, stuck, lessons);
      if (stuck.size() == known) break;
    }
    for (const MoveUnitId other : stuck) SetTaken(other, false);
    if (!is_settled) lessons.push_back({unit, is_in_the_way_[unit.index()], true});
    return is_settled;
  }

  // On failure it undoes the chain, and adds to `stuck` the unit at which it broke, if any.
  bool SettleByChain(MoveUnitId unit, int depth, std::vector<MoveUnitId>& stuck,
                     std::vector<Lesson>& lessons) {
    std::vector<MoverId> in_the_way;
    const std::optional<Step> aimed =
        rehearsal_->AimAtVictims(unit, {.mask = &cleared_, .victims = &Victims()}, in_the_way);
    if (!aimed) return false;
    const Rehearsal::Mark start = rehearsal_->Now();
    const std::size_t steps = rehearsal_->steps().size();
    std::vector<Arrival> reserved = aimed->arrivals;
    for (Arrival& each : reserved) each.record = rehearsal_->Reserve(*each.record, each.node);
    MoveUnitId broken;
    for (const MoveUnitId other : HardestFirst(in_the_way)) {
      if (!broken.valid() && !is_taken_[other.index()] && !Settle(other, depth - 1, lessons))
        broken = other;
    }
    for (const Arrival& each : reserved) rehearsal_->Lift(each.record, each.node);
    if (!broken.valid() && rehearsal_->Move(unit, {.mask = &cleared_})) return true;
    for (std::size_t i = steps; i < rehearsal_->steps().size(); ++i)
      SetTaken(rehearsal_->steps()[i].unit, false);
    rehearsal_->UndoTo(start);
    if (broken.valid()) stuck.push_back(broken);
    return false;
  }

  Rehearsal* rehearsal_;
  const Movers* movers_;
  const PlaceSizes* sizes_;
  const MovePrices* prices_;
  const Aim* aim_;
  NodeMask cleared_;
  std::vector<bool> is_in_the_way_;      // by unit
  std::vector<bool> is_taken_;           // by unit
  std::optional<MoverVictims> victims_;  // from the first chain on
  std::int64_t chains_left_ = 0;
};

}  // namespace gangfit::detail
