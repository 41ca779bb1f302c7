// The search for the cheapest steps that reach one goal.
//
// First come rounds of a quick method. Each aims at the goal as cheaply as the prices allow
// (move_prices.h), and settles the pods that are in the way (settler.h). What went wrong raises
// prices for the next round. The prices also give a lower bound, and a route that meets it ends the
// search. Otherwise the exact search (exact_search.h) gets the rest of the budget, unless the route
// is too long for it to be of any use.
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
#include "gangfit/detail/moves/settler.h"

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
  RouteSearch(Rehearsal& rehearsal, const Goal& goal, std::int64_t max_cost)
      : rehearsal_(&rehearsal),
        movers_(&rehearsal.movers()),
        goal_(&goal),
        sizes_(rehearsal.state(), *movers_),
        prices_(rehearsal.state(), *movers_, sizes_),
        most_(std::min(max_cost, movers_->total_cost())) {}

  FoundRoute Run() && {
    RunRounds();
    if (IsSettled()) return std::move(found_);
    if (found_.route && found_.route->steps.size() > kLongestToImprove) {
      found_.proof = Proof(Proof::Gap::kInexactStep);
    } else if (budget().IsExhausted()) {
      found_.proof = Proof::Of(false, budget());
    } else {
      const bool is_large = found_.first_choice.size() > kMostPodsToSearchInFull;
      ExactSearch::Result exact = ExactSearch(*rehearsal_, *goal_, sizes_)
                                      .Run(least_, most_, is_large ? kBriefSearch : INT64_MAX / 2);
      if (exact.route) {
        LocalityImprover(*rehearsal_, *goal_).Improve(*exact.route);
        found_.route = std::move(exact.route);
      }
      found_.proof = exact.proof;
    }
    return std::move(found_);
  }

 private:
  static constexpr std::size_t kLongestToImprove = 16;
  // With more pods in the way, the exact search either finds a plain obstacle at once or nothing.
  static constexpr std::size_t kMostPodsToSearchInFull = 64;
  static constexpr std::int64_t kBriefSearch = 10'000'000;
  static constexpr int kMostRounds = 32;
  static constexpr int kRoundsWithoutGain = 12;
  static constexpr int kRoundsForTheBound = 3;
  static constexpr int kStepsOfTheFirstRound = 40;
  static constexpr int kStepsOfARound = 8;
  static constexpr double kJitter = 0.05;

  [[nodiscard]] WorkBudget& budget() const { return rehearsal_->budget(); }
  [[nodiscard]] bool IsSettled() const { return most_ < least_; }

  void RunRounds() {
    PricedAim priced = AimAt(0);
    if (!priced.aim) return;
    found_.first_choice = priced.aim->in_the_way;
    Aim likeliest = *priced.aim;
    for (int round = 0, last_gain = 0;
         round - last_gain < kRoundsWithoutGain && round < kMostRounds; ++round) {
      if (round == kRoundsForTheBound) prices_.ChargeInFull();
      if (Settle(likeliest, round >= kRoundsForTheBound)) last_gain = round;
      if (round > kRoundsForTheBound) prices_.Forget();
      double lowest = std::numeric_limits<double>::infinity();
      for (int step = 0; step < (round == 0 ? kStepsOfTheFirstRound : kStepsOfARound); ++step) {
        if (IsSettled() || budget().IsExhausted()) return;
        prices_.Adjust(*priced.aim);
        if (goal_->clearing() != nullptr && prices_.are_bounds()) AimAt(0);
        priced = AimAt(kJitter);
        if (!priced.aim) return;
        // While the prices of places are still far off, only the last aim is of use.
        const double price = priced.price + prices_.RestOfUnits(priced.aim->in_the_way);
        if (round > 0 && price >= lowest) continue;
        lowest = price;
        likeliest = *priced.aim;
      }
    }
  }

  // Without jitter, the price of the aim may raise the bound.
  PricedAim AimAt(double jitter) {
    prices_.Update(jitter);
    budget().Charge(prices_.work());
    PricedAim priced = goal_->CheapestAim(prices_);
    if (!priced.aim && priced.is_proved) {
      found_.is_out_of_reach = true;
      least_ = INT64_MAX;
    } else if (priced.is_proved && jitter == 0 && prices_.are_bounds()) {
      least_ = std::max(least_, WholeCostOf(priced.price));
    }
    return priced;
  }

  // Returns whether it found the best route so far.
  bool Settle(const Aim& aim, bool learns) {
    std::vector<Lesson> lessons;
    std::optional<Route> route =
        Settler(*rehearsal_, sizes_, prices_, aim).Run(*goal_, most_, lessons);
    for (const Lesson& lesson : lessons) {
      if (lesson.is_stuck && lesson.is_in_the_way && !found_.stuck.valid())
        found_.stuck = lesson.unit;
      if (learns) Learn(lesson);
    }
    if (!route) return false;
    most_ = route->cost - 1;
    found_.route = std::move(route);
    return true;
  }

  // A unit that was stuck gets dearer each time. One that needed a chain pays for as much of it as
  // the prices of places do not cover.
  void Learn(const Lesson& lesson) {
    const MoveUnit& unit = (*movers_)[lesson.unit];
    const double before = prices_.SurchargeOf(lesson.unit);
    auto uncovered = static_cast<double>(lesson.chain_cost);
    for (const MoverId pod : unit.pods) uncovered -= prices_.OfPlacesFor(pod);
    const double if_stuck = 2 * before + static_cast<double>(unit.cost) + prices_.typical_cost();
    const auto highest = static_cast<double>(movers_->total_cost() + 1);
    prices_.SetSurcharge(
        lesson.unit, std::min(highest, lesson.is_stuck ? if_stuck : std::max(before, uncovered)));
  }

  Rehearsal* rehearsal_;
  const Movers* movers_;
  const Goal* goal_;
  PlaceSizes sizes_;
  MovePrices prices_;
  std::int64_t least_ = 0;  // proved: no route costs less
  std::int64_t most_;       // a route that costs more is of no use
  FoundRoute found_;
};

}  // namespace gangfit::detail
