// Session::PlanMoves: searches in each pool that the goal allows, and says why if it finds nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "gangfit/detail/moves/needless_steps.h"
#include "gangfit/detail/moves/refusals.h"
#include "gangfit/moves.h"

namespace gangfit::detail {

// Carries out one call. It borrows all that it is given, and leaves the state as it found it.
class MovePlanner {
 public:
  // Returns whether a plan is valid. The planner asks only where FindRoom cannot tell.
  using Verifier = absl::FunctionRef<bool(const MovePlan&)>;

  // REQUIRES: the goal and the gangs are valid, and the gangs are sorted by name.
  MovePlanner(const MoveSetting& setting, const MoveGoal& goal,
              absl::Span<const GangRequest* const> gangs, Verifier verify)
      : setting_(&setting),
        goal_(&goal),
        gangs_(gangs),
        verify_(verify),
        budget_(WorkLimit(),
                {.deadline = setting.options->deadline, .cancel = setting.options->cancel}) {}

  // With `explains`, further searches tell whether a disruption budget or `max_cost` is the reason
  // that a goal is infeasible.
  MovePlan Run(bool explains) && {
    Outcome outcome = Search(Budgets::kKept, goal_->max_cost.value_or(INT64_MAX));
    MovePlan plan = outcome.plan.value_or(MovePlan());
    if (outcome.plan) {
      plan.optimal = outcome.proof.is_complete();
    } else {
      plan.verdict =
          outcome.proof.is_complete() ? MoveVerdict::kInfeasible : MoveVerdict::kUndecided;
      if (explains && outcome.proof.is_complete()) FindLimitInTheWay(outcome);
      plan.reason = outcome.refusal.reason;
      plan.message = std::move(outcome.refusal.message);
    }
    plan.work = budget_.spent();
    return plan;
  }

 private:
  struct Outcome {
    std::optional<MovePlan> plan;
    Proof proof;
    MoveRefusal refusal;
    bool is_out_of_reach = false;
    bool has_unit_over_budget = false;
  };

  [[nodiscard]] State& state() const { return setting_->replica->state(); }

  [[nodiscard]] std::int64_t WorkLimit() const {
    const std::int64_t given = setting_->options->budget;
    return given > 0 ? given : 50'000'000 + 20'000 * state().node_count();
  }

  // Searches again with one limit lifted at a time, to find the one that stands in the way.
  void FindLimitInTheWay(Outcome& outcome) {
    if (goal_->max_cost && !outcome.is_out_of_reach) {
      const Outcome dearer = Search(Budgets::kKept, INT64_MAX, false);
      if (dearer.plan || !dearer.proof.is_complete()) {
        outcome.refusal = {MoveReason::kMaxCost,
                           Format("no moves that cost at most {} can {}", *goal_->max_cost,
                                  RefusalWriter::TaskOf(*goal_))};
        if (dearer.plan)
          outcome.refusal.message += Format("; some that cost {} can", dearer.plan->cost);
        return;
      }
      outcome.refusal = dearer.refusal;
    }
    if (!outcome.has_unit_over_budget) return;
    Outcome unbudgeted = Search(Budgets::kOverlooked, INT64_MAX, false);
    const bool gets_further =
        unbudgeted.plan || (outcome.is_out_of_reach && !unbudgeted.is_out_of_reach);
    if (gets_further && unbudgeted.refusal.reason == MoveReason::kDisruptionBudget)
      outcome.refusal = std::move(unbudgeted.refusal);
  }

  // Without `is_for_use`, the plan only serves to word a refusal, and is neither verified nor
  // trimmed.
  Outcome Search(Budgets budgets, std::int64_t max_cost, bool is_for_use = true) {
    const Movers movers(state(), *setting_->scene, gangs_, budgets);
    StepSimulator simulator(*setting_, movers, gangs_, budget_);
    budget_.Charge(10 * (movers.pods().size() + movers.nodes().size()));
    const Pass pass{&simulator, budgets, is_for_use};
    if (goal_->fit.empty()) {
      const Clearing clearing(state(), *setting_->scene, movers, *goal_);
      return SearchFor(pass, Goal(simulator, clearing), max_cost);
    }
    const GangRequest& gang = **std::find_if(gangs_.begin(), gangs_.end(), [&](const auto* each) {
      return each->gang.root.name == goal_->fit;
    });
    const absl::StatusOr<std::vector<PoolRef>> pools = PoolsOf(state(), gang.gang);
    // A search in one pool may spend the whole budget, so each is first asked for idle room.
    for (const PoolRef& pool : *pools) {
      const GangInPool in_pool(*setting_, gang, pool);
      if (const auto route = pools->size() > 1 ? Goal(simulator, in_pool).Reached() : std::nullopt)
        return {ToPlan(movers, *route)};
    }
    std::optional<Outcome> best;
    for (const PoolRef& pool : *pools) {
      const GangInPool in_pool(*setting_, gang, pool);
      Outcome outcome = SearchFor(pass, Goal(simulator, in_pool), max_cost);
      const Proof proof = outcome.proof & (best ? best->proof : Proof());
      if (!best || IsBetter(outcome, *best)) best = std::move(outcome);
      best->proof = proof;
      if (best->plan) max_cost = best->plan->cost;
    }
    return *std::move(best);
  }

  static bool IsBetter(const Outcome& a, const Outcome& b) {
    if (a.plan && b.plan)
      return std::pair(a.plan->cost, a.plan->steps.size()) <
             std::pair(b.plan->cost, b.plan->steps.size());
    const auto rank = [](const Outcome& each) {
      return std::tuple(!each.plan, each.proof.is_complete(), each.is_out_of_reach);
    };
    return rank(a) < rank(b);
  }

  struct Pass {
    StepSimulator* simulator = nullptr;
    Budgets budgets = Budgets::kKept;
    bool is_for_use = true;
  };

  Outcome SearchFor(const Pass& pass, const Goal& goal, std::int64_t max_cost) {
    const Movers& movers = pass.simulator->movers();
    FoundRoute found{goal.Reached()};
    const auto is_valid = [&](const Route& route) { return verify_(ToPlan(movers, route)); };
    if (!found.route) found = RouteSearch(*pass.simulator, goal, max_cost).Run();
    const auto strays = [&](const Mover& pod) { return StraysFromItsFabric(state(), movers, pod); };
    if (!found.is_out_of_reach && std::any_of(movers.pods().begin(), movers.pods().end(), strays)) {
      if (found.route && pass.is_for_use && !is_valid(*found.route)) found.route.reset();
      if (!found.route || found.route->cost > 0) found.proof &= Proof(Proof::Gap::kInexactStep);
    }
    Outcome outcome{.proof = found.proof,
                    .is_out_of_reach = found.is_out_of_reach,
                    .has_unit_over_budget = movers.has_unit_over_budget()};
    const RefusalWriter refusal(*pass.simulator, goal, *goal_);
    if (pass.budgets == Budgets::kOverlooked) {
      outcome.refusal = refusal.OfBudgets(found);
    } else if (!found.route) {
      outcome.refusal = refusal.Of(found);
    }
    if (!found.route) return outcome;
    if (pass.is_for_use) DropNeedlessSteps(*pass.simulator, goal, is_valid, *found.route);
    outcome.plan = ToPlan(movers, *found.route);
    return outcome;
  }

  static MovePlan ToPlan(const Movers& movers, const Route& route) {
    MovePlan plan{.verdict = MoveVerdict::kPlanned, .cost = route.cost, .fitted = route.fitted};
    for (const Step& step : route.steps) {
      MoveStep& told = plan.steps.emplace_back(MoveStep{movers[step.unit].gang->gang.root.name});
      for (const Arrival& each : step.arrivals) {
        const PodRecord& pod = *each.record;
        told.pods.push_back({pod.name,
                             movers[each.pod].record->node,
                             pod.node,
                             {pod.Devices().begin(), pod.Devices().end()}});
      }
    }
    return plan;
  }

  const MoveSetting* setting_;
  const MoveGoal* goal_;
  absl::Span<const GangRequest* const> gangs_;
  Verifier verify_;
  WorkBudget budget_;
};

}  // namespace gangfit::detail
