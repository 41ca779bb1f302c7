// From a gang that does not fit as it is to its victims and the best solution that they allow.
//
// The victim search gives the cheapest victims and some placement of the minimum. The solver then
// makes the most of the room that they leave. If that solution is short of pods or locality, the
// search goes on for victims of equal cost that allow a better one. Last, the victims that the
// final solution does not need are spared. The cost is that of the search and at most two solves.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/preempt/footprint.h"
#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/preempt/price_index.h"
#include "gangfit/detail/preempt/reprieve.h"
#include "gangfit/detail/preempt/victim_search.h"
#include "gangfit/detail/solver/search/solve.h"

namespace gangfit::detail {

// Carries out one call of Preemptor::Solve.
class EvictionPlanner {
 public:
  EvictionPlanner(const Request& request, const Problem& problem, PriceIndex& prices,
                  NodeClosures& closures, WorkBudget& budget)
      : request_(&request),
        problem_(&problem),
        victims_(&prices.victims()),
        closures_(&closures),
        budget_(&budget),
        search_(problem, *request.index, prices, closures, budget) {}

  Preemption Run(const EvictionLimits& limits) && {
    const Victims::Mark start = victims_->Now();
    // The bound does not price barriers, so on a large cluster a proof is out of reach.
    constexpr std::int64_t kPatienceAmongBarriers = 1'000'000;
    const std::int64_t patience = limits.patience.for_cheaper;
    search_.FindCheapest(limits.ceiling, closures_->DependOnAnyPod()
                                             ? std::min(patience, kPatienceAmongBarriers)
                                             : patience);
    std::optional<VictimSet> found = search_.best();
    if (!found) return {{.proved = search_.proved()}};

    Outcome outcome = EvictAndSolve(*found, limits.minimum_only);
    outcome.proved = outcome.proved && search_.proved();
    if (outcome.proved && outcome.best && !IsFlawless(*problem_, *outcome.best)) {
      victims_->Undo(start);
      search_.BreakTies(*outcome.best, limits.patience.for_ties);
      if (search_.best()) found = search_.best();
      outcome = EvictAndSolve(*found, limits.minimum_only);
      outcome.proved = outcome.proved && search_.proved();
    }
    if (!outcome.best) return {};
    const Footprint footprint(*problem_, *outcome.best, *victims_, *closures_);
    ReprieveSince(*victims_, start, footprint);
    std::vector<ChosenVictim> chosen = ChosenSince(*victims_, start, footprint);
    return {std::move(outcome), std::move(chosen)};
  }

 private:
  // Leaves the victims gone. The solution is no worse than the one that they were found with.
  Outcome EvictAndSolve(const VictimSet& set, bool minimum_only) {
    for (const VictimId id : set.victims) victims_->SetFate(id, Fate::kGone);
    const PlaceOptions& options = *request_->options;
    const bool is_flawless = IsFlawless(*problem_, set.solution);
    if (minimum_only || (is_flawless && options.hints.empty())) return {set.solution, is_flawless};
    closures_->Refresh();
    WorkBudget side(SideWorkLimit(*problem_), options);
    Outcome outcome = SolveBest(*request_, *problem_, budget_->IsExhausted() ? side : *budget_);
    if (outcome.best && !set.solution.BetterThan(*outcome.best)) return outcome;
    return {set.solution, false};
  }

  const Request* request_;
  const Problem* problem_;
  Victims* victims_;
  NodeClosures* closures_;
  WorkBudget* budget_;
  VictimSearch search_;
};

}  // namespace gangfit::detail
