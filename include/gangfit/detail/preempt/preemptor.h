// From a gang that does not fit as it is to its victims and the best plan that they allow.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/preempt/price_index.h"
#include "gangfit/detail/preempt/reprieve.h"
#include "gangfit/detail/preempt/victim_search.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/solver/report/planner.h"

namespace gangfit::detail {

// What the default budget of a gang that may evict adds for each node.
inline constexpr std::int64_t kBudgetPerNode = 1'000;

// The most work to spend once there is an answer, within the budget.
struct SearchPatience {
  std::int64_t for_cheaper = INT64_MAX / 2;
  std::int64_t for_ties = 2'000'000;
};

struct ChosenVictim {
  VictimId id;
  bool is_in_the_way = false;  // or else it goes with its gang
};

struct Preemption {
  Outcome outcome;
  std::vector<ChosenVictim> casualties;  // by name
};

class Preemptor {
 public:
  // For a gang that was not found to fit as it is, which `is_proved` or not. Evicts among the pods
  // up to `limit`. With a plan, its victims are left gone.
  static Preemption Solve(Planner& planner, bool is_proved, PriceIndex& prices, Rank limit,
                          WorkBudget& budget, SearchPatience patience = {}) {
    Victims& victims = prices.victims();
    const Victims::Mark start = victims.Now();
    VictimSearch search(planner.problem(), *planner.request().index, prices, budget);
    search.FindCheapest(limit, patience.for_cheaper);
    std::optional<VictimSet> found = search.best();
    if (!found) return {{.proved = is_proved && search.proved()}};

    Preemptor preemptor(planner, victims, budget);
    Outcome outcome = preemptor.SolveWith(*found);
    outcome.proved = outcome.proved && is_proved && search.proved();
    if (outcome.proved && outcome.best && !IsFlawless(planner.problem(), *outcome.best)) {
      victims.Undo(start);
      search.BreakTies(*outcome.best, patience.for_ties);
      if (search.best()) found = search.best();
      outcome = preemptor.SolveWith(*found);
      outcome.proved = outcome.proved && search.proved();
    }
    if (!outcome.best) return {};
    const Footprint holds(planner.problem(), *outcome.best, victims.state());
    ReprieveSince(victims, start, holds);
    std::vector<ChosenVictim> casualties;
    // Each is judged beside those that could stay before it: two may fit singly but not together.
    for (const VictimId id : victims.GoneSince(start)) {
      casualties.push_back({id, !CouldStay(victims, id, holds)});
      if (!casualties.back().is_in_the_way) victims.PutBack(id);
    }
    for (const auto& [id, is_in_the_way] : casualties) {
      if (!is_in_the_way) victims.Lift(id);
    }
    return {std::move(outcome), std::move(casualties)};
  }

  // The plan of a gang that is proved not to fit, with its reason were all its victims gone. The
  // caller has lifted them. Nothing if it may fit then, which only their gangs prevent.
  static std::optional<Plan> ExplainLifted(Planner& planner, const WorkBudget& budget) {
    const Request& request = planner.request();
    WorkBudget side(planner.SideBudget(), *request.options);
    Outcome outcome;
    {
      const CapacityMeasures measures(planner.problem(), *request.state, *request.index);
      outcome =
          Solver(planner.problem(), measures, request.state->free(), {.any_plan_will_do = true})
              .Solve(side);
    }
    if (outcome.best || !outcome.proved) return std::nullopt;
    return planner.Report({.proved = true}, budget);
  }

 private:
  Preemptor(Planner& planner, Victims& victims, WorkBudget& budget)
      : planner_(&planner), victims_(&victims), budget_(&budget) {}

  static bool IsFlawless(const Problem& problem, const Solution& solution) {
    return solution.pods == problem.Lacking() &&
           std::all_of(solution.cost.begin(), solution.cost.end(),
                       [](std::int64_t entry) { return entry == 0; });
  }

  // Leaves the victims gone.
  Outcome SolveWith(const VictimSet& clearing) {
    for (const VictimId id : clearing.victims) victims_->SetFate(id, Fate::kGone);
    const PlaceOptions& options = *planner_->request().options;
    if (options.hints.empty() && IsFlawless(planner_->problem(), clearing.solution))
      return {clearing.solution, true};
    WorkBudget side(planner_->SideBudget(), options);
    Outcome outcome = planner_->Solve(budget_->IsExhausted() ? side : *budget_);
    if (outcome.best) planner_->Loosen(*outcome.best);
    if (outcome.best && !clearing.solution.BetterThan(*outcome.best)) return outcome;
    return {clearing.solution, false};
  }

  Planner* planner_;
  Victims* victims_;
  WorkBudget* budget_;
};

}  // namespace gangfit::detail
