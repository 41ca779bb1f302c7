// The search for the cheapest steps that reach one goal.
// First come rounds of a quick method. Each chooses the room for the goal that is cheapest at the
// current prices (move_prices.h), and moves the pods that are in its way (greedy_search.h). A unit
// that was hard to move gets dearer for the next round. The prices also give a lower bound, and a
// route that meets it ends the search. Otherwise the exact search (exact_search.h) gets the rest of
// the budget, unless the route is too long for it to be of any use.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "gangfit/detail/moves/better_locality.h"
#include "gangfit/detail/moves/exact_search.h"
#include "gangfit/detail/moves/greedy_search.h"

namespace gangfit::detail {

struct FoundRoute {
  std::optional<Route> route;
  Proof proof;  // with a route, that none is cheaper; without, that there is none

  // For a refusal.
  bool is_out_of_reach = false;       // the goal would not hold even if all movers vanished
  std::vector<MoverId> first_choice;  // the cheapest pods that are in the way
  MoveUnitId stuck;                   // a unit of those that found no room, if any
};

// One search. It borrows all that it is given.
class RouteSearch {
 public:
  RouteSearch(StepSimulator& simulator, const Goal& goal, std::int64_t max_cost)
      : simulator_(&simulator),
        movers_(&simulator.movers()),
        goal_(&goal),
        sizes_(simulator.state(), *movers_),
        prices_(simulator.state(), *movers_, sizes_),
        most_(std::min(max_cost, movers_->total_cost())) {}

  FoundRoute Run() && {
    RunRounds();
    if (HaveBoundsMet()) return std::move(found_);
    if (found_.route && found_.route->steps.size() > kLongestToImprove) {
      found_.proof = Proof(Proof::Gap::kInexactStep);
    } else if (budget().IsExhausted()) {
      found_.proof = Proof::Of(false, budget());
    } else {
      const bool is_large = found_.first_choice.size() > kMostPodsToSearchInFull;
      ExactSearch::Result exact = ExactSearch(*simulator_, *goal_, sizes_)
                                      .Run(least_, most_, is_large ? kBriefSearch : INT64_MAX / 2);
      if (exact.route) {
        LocalityImprover(*simulator_, *goal_).Improve(*exact.route);
        found_.route = std::move(exact.route);
      }
      found_.proof = exact.proof;
    }
    return std::move(found_);
  }

 private:
  static constexpr std::size_t kLongestToImprove = 16;
  // With more pods in the way than this, the exact search either finds a plain obstacle at once or
  // nothing.
  static constexpr std::size_t kMostPodsToSearchInFull = 64;
  static constexpr std::int64_t kBriefSearch = 10'000'000;
  static constexpr int kMostRounds = 32;
  static constexpr int kRoundsWithoutGain = 12;
  static constexpr int kRoundsForTheBound = 3;
  static constexpr int kStepsOfTheFirstRound = 40;
  static constexpr int kStepsOfARound = 8;
  static constexpr double kJitter = 0.05;

  [[nodiscard]] WorkBudget& budget() const { return simulator_->budget(); }
  // Returns whether the bounds have met, so that no better route is left to find.
  [[nodiscard]] bool HaveBoundsMet() const { return most_ < least_; }

  void RunRounds() {
    PricedTarget priced = ChooseTarget(0);
    if (!priced.target) return;
    found_.first_choice = priced.target->in_the_way;
    TargetRoom likeliest = *priced.target;
    for (int round = 0, last_gain = 0;
         round - last_gain < kRoundsWithoutGain && round < kMostRounds; ++round) {
      if (round == kRoundsForTheBound) prices_.ChargeInFull();
      if (SearchGreedily(likeliest, round >= kRoundsForTheBound)) last_gain = round;
      if (round > kRoundsForTheBound) prices_.ResetSomeSplits();
      if (!AdjustPrices(round, priced, likeliest)) return;
    }
  }

  // Takes one round's subgradient steps from the target `priced`, and leaves in `likeliest` the
  // target to try next. Returns false if the rounds are to end.
  bool AdjustPrices(int round, PricedTarget& priced, TargetRoom& likeliest) {
    double lowest = std::numeric_limits<double>::infinity();
    for (int step = 0; step < (round == 0 ? kStepsOfTheFirstRound : kStepsOfARound); ++step) {
      if (HaveBoundsMet() || budget().IsExhausted()) return false;
      prices_.Adjust(*priced.target);
      if (goal_->clearing() != nullptr && prices_.are_bounds()) ChooseTarget(0);
      priced = ChooseTarget(kJitter);
      if (!priced.target) return false;
      // While the prices of places are still far off, only the last target is of use.
      const double price = priced.price + prices_.RestOfUnits(priced.target->in_the_way);
      if (round > 0 && price >= lowest) continue;
      lowest = price;
      likeliest = *priced.target;
    }
    return true;
  }

  // Returns the cheapest target at the current prices. Without jitter, its price may raise the
  // lower bound.
  PricedTarget ChooseTarget(double jitter) {
    prices_.Update(jitter);
    budget().Charge(prices_.work());
    PricedTarget priced = goal_->CheapestTarget(prices_);
    if (!priced.target && priced.is_proved) {
      found_.is_out_of_reach = true;
      least_ = INT64_MAX;
    } else if (priced.is_proved && jitter == 0 && prices_.are_bounds()) {
      least_ = std::max(least_, WholeCostOf(priced.price));
    }
    return priced;
  }

  // Runs the greedy search, and returns whether it found the best route so far.
  bool SearchGreedily(const TargetRoom& target, bool surcharges) {
    std::vector<UnitOutcome> outcomes;
    std::optional<Route> route =
        GreedySearch(*simulator_, sizes_, prices_, target).Run(*goal_, most_, outcomes);
    for (const UnitOutcome& outcome : outcomes) {
      if (outcome.is_stuck && outcome.is_in_the_way && !found_.stuck.valid())
        found_.stuck = outcome.unit;
      if (surcharges) Surcharge(outcome);
    }
    if (!route) return false;
    most_ = route->cost - 1;
    found_.route = std::move(route);
    return true;
  }

  // A unit that was stuck gets dearer each time. One that needed a chain pays for as much of it as
  // the prices of places do not cover.
  void Surcharge(const UnitOutcome& outcome) {
    const MoveUnit& unit = (*movers_)[outcome.unit];
    const double before = prices_.SurchargeOf(outcome.unit);
    auto uncovered = static_cast<double>(outcome.chain_cost);
    for (const MoverId pod : unit.pods) uncovered -= prices_.OfPlacesFor(pod);
    const double if_stuck = 2 * before + static_cast<double>(unit.cost) + prices_.typical_cost();
    const auto highest = static_cast<double>(movers_->total_cost() + 1);
    prices_.SetSurcharge(
        outcome.unit, std::min(highest, outcome.is_stuck ? if_stuck : std::max(before, uncovered)));
  }

  StepSimulator* simulator_;
  const Movers* movers_;
  const Goal* goal_;
  PlaceSizes sizes_;
  MovePrices prices_;
  std::int64_t least_ = 0;  // proved: no route costs less
  std::int64_t most_;       // a route that costs more is of no use
  FoundRoute found_;
};

}  // namespace gangfit::detail
