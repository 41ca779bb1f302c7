// The driver: spends a budget on finding the best plan for a Problem, and on proving it so.
//
// The recurrence and a greedy dive come first, and settle most gangs. After that, rounds of
// doubling length ask three questions in turn: "is there any plan?", or once there is one, "is
// there one with more pods?" and "is there a cheaper one?". Each gets one long run, which alone is
// likely to give a proof, some short runs in random orders, and searches of the best plan's
// neighbourhood.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/random.h"
#include "gangfit/detail/base/room.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/partial/search_state.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/search/leaf_order.h"
#include "gangfit/detail/solver/search/neighbourhood.h"
#include "gangfit/detail/solver/search/search.h"
#include "gangfit/detail/solver/search/solve.h"
#include "gangfit/detail/solver/tables/chain_finder.h"
#include "gangfit/detail/solver/tables/recurrence.h"

namespace gangfit::detail {

class Solver {
 public:
  Solver(const Problem& problem, const CapacityMeasures& measures, Room& room,
         const SolverOptions& options = {})
      : problem_(&problem),
        measures_(&measures),
        room_(&room),
        options_(options),
        dive_work_(kFirstRoundWork + kDiveWorkPerPod * problem.Lacking()) {}

  Outcome Solve(WorkBudget& budget) {
    budget_ = &budget;
    const Unit& root = problem_->units[kRootUnit];
    if (root.met) best_ = trial().Snapshot();
    if (root.blocked || problem_->Lacking() == 0) return {std::move(best_), true};
    budget.Charge(problem_->units.size());
    const bool plain = !problem_->has_fabrics && problem_->first_level == 0;
    if (!Over() && options_.recurrence && plain &&
        !(options_.minimum_only && problem_->IsElastic()))
      Recur();
    if (!Over()) Dive({});
    const auto whole = [&] { return best_ && best_->pods == problem_->Lacking(); };
    if (!Over() && !whole()) Dive({.roomy = true});
    if (options_.whole_or_nothing && !whole()) return {};
    for (std::int64_t work = kFirstRoundWork; !Over(); work = std::min(2 * work, kLongestRound)) {
      Round(work);
    }
    const bool is_flawless = whole() && std::all_of(best_->cost.begin(), best_->cost.end(),
                                                    [](std::int64_t entry) { return entry == 0; });
    const bool proved = Proved() && (is_flawless || !measures_->AnyUnsure());
    return {std::move(best_), proved};
  }

  // Looks briefly for a plan as good as `plan` that has more pods on hinted nodes.
  void FollowHints(Solution& plan, absl::Span<const Slot> hints, WorkBudget& budget) {
    budget_ = &budget;
    std::vector<Slot> sorted(hints.begin(), hints.end());
    StableSort(sorted, std::less<>());
    const auto hinted = [&](const Solution& solution) {
      std::int64_t pods = 0;
      for (const Assignment& assignment : solution.assignments) {
        if (std::binary_search(sorted.begin(), sorted.end(), assignment.node))
          pods += assignment.pods;
      }
      return pods;
    };
    // A dive is enough where the hints are a whole earlier plan; the bounds mend a broken one.
    for (const std::int64_t failures : {kDiveFailures, std::int64_t{0}}) {
      if (hinted(plan) == plan.pods) return;
      Answer answer = Run({plan.pods, JustAbove(plan.cost), true},
                          {.preferences = Preferences::kProved, .taste = {.hints = hints}},
                          Ordering::kByCopy, {4 * dive_work_, failures});
      if (answer.best && hinted(*answer.best) > hinted(plan)) plan = *std::move(answer.best);
    }
  }

 private:
  enum class Goal { kAnyPlan, kMorePods, kLowerCost };

  static constexpr std::int64_t kFirstRoundWork = 20'000;
  static constexpr std::int64_t kLongestRound = INT64_MAX / 8;
  static constexpr std::int64_t kDiveWorkPerPod = 2'000;
  static constexpr std::int64_t kDiveFailures = 32;
  static constexpr std::int64_t kShortRuns = 4;
  static constexpr std::int64_t kRecurrenceFromPods = 8;

  static Cost JustAbove(Cost cost) {
    ++cost.back();
    return cost;
  }

  // Made on first use: the recurrence needs none.
  SearchState& trial() {
    if (!trial_) trial_.emplace(*problem_, *measures_, *room_);
    return *trial_;
  }

  [[nodiscard]] bool Proved() const { return best_ ? most_pods_ && least_cost_ : no_plan_; }
  bool Over() { return Proved() || (best_ && options_.any_plan_will_do) || budget_->IsExhausted(); }

  void Offer(std::optional<Solution> plan) {
    if (!plan || (best_ && !plan->BetterThan(*best_))) return;
    if (!best_ || plan->pods > best_->pods) least_cost_ = false;
    best_ = std::move(plan);
    wanderer_.reset();
    const bool full = best_->pods == problem_->Lacking();
    most_pods_ = most_pods_ || full;
    least_cost_ = least_cost_ || (full && best_->cost == floor_) ||
                  (trial_ && trial_->placed() == 0 && best_->cost == trial_->cost());
  }

  Answer Run(Question question, BranchingRules rules, Ordering ordering, Effort effort) {
    rules.symmetry = options_.symmetry;
    effort.bounds = options_.bounds;
    budget_->Charge(2 * problem_->units.size());
    const std::vector<UnitId> leaves =
        LeafOrder::Make(*problem_, *measures_, ordering, rules.taste.noise);
    return Search::Run(trial(), leaves, std::move(question), rules, effort, *budget_);
  }

  // Searches with some pods fixed.
  std::optional<Solution> RunAround(absl::Span<const Assignment> fixed,
                                    const ChosenFabrics& fabrics, Question question,
                                    const BranchingRules& rules, Ordering ordering,
                                    const Effort& effort) {
    const SearchState::Mark start = trial().Now();
    budget_->Charge(fixed.size() * (8 + 3 * measures_->size()));
    for (const Assignment& assignment : fixed) trial().Pin(assignment, fabrics);
    Answer answer = Run(std::move(question), rules, ordering, effort);
    trial().Undo(start);
    return std::move(answer.best);
  }

  // Where the chain is only part of the gang, its cost is a floor, and the search adds the rest.
  void Recur() {
    const std::optional<Chain> chain = ChainFinder::Find(*problem_);
    if (!chain) return;
    if (!chain->whole_gang && (chain->preferred == 0 || chain->pods < kRecurrenceFromPods)) return;
    std::optional<Solution> plan = Recurrence::Solve(*problem_, *chain, *measures_, *budget_);
    if (!plan) return;
    const bool exact = budget_->stop() == Stop::kNone;
    if (chain->whole_gang) {
      best_ = std::move(plan);
      most_pods_ = true;
      least_cost_ = exact;
      return;
    }
    if (exact) floor_ = plan->cost;
    Offer(RunAround(plan->assignments, {}, {.first_will_do = true},
                    {.preferences = Preferences::kHoped}, Ordering::kByCopy,
                    {dive_work_, kDiveFailures}));
  }

  void Dive(const BranchOrder& taste) {
    Answer answer = Run({.first_will_do = true},
                        {.minimal = options_.minimum_only && !problem_->may_need_surplus,
                         .preferences = Preferences::kHoped,
                         .taste = taste},
                        Ordering::kByCopy, {dive_work_, kDiveFailures});
    if (answer.exhausted) Conclude(best_ ? Goal::kMorePods : Goal::kAnyPlan);
    Offer(std::move(answer.best));
  }

  [[nodiscard]] bool IsOpen(Goal goal) const {
    if (!best_) return goal == Goal::kAnyPlan;
    return goal == Goal::kMorePods ? !most_pods_ : goal == Goal::kLowerCost && !least_cost_;
  }

  void Conclude(Goal goal) {
    (goal == Goal::kAnyPlan ? no_plan_ : goal == Goal::kMorePods ? most_pods_ : least_cost_) = true;
  }

  [[nodiscard]] BranchingRules RulesFor(Goal goal, const BranchOrder& taste) const {
    return {.minimal = goal == Goal::kAnyPlan && !problem_->may_need_surplus,
            .preferences = goal == Goal::kLowerCost ? Preferences::kProved : Preferences::kIgnored,
            .taste = taste};
  }

  Ordering RandomOrdering(Goal goal) {
    return static_cast<Ordering>(random_.Below(goal == Goal::kMorePods ? 3 : 2));
  }

  BranchOrder RandomTaste() { return {.roomy = random_.Below(3) == 0, .noise = &random_}; }

  void Round(std::int64_t work) {
    // On a large gang, a run too short to reach the last pod is wasted.
    const std::int64_t one_descent = problem_->Lacking() * std::ssize(problem_->units) * 8;
    ++rounds_;
    for (const Goal goal : {Goal::kAnyPlan, Goal::kMorePods, Goal::kLowerCost}) {
      const auto goes_on = [&] { return !Over() && IsOpen(goal); };
      if (goes_on())
        Ask(goal, rounds_ % 2 == 1 ? Ordering::kByCopy : Ordering::kLargestPods, {}, {work});
      const std::int64_t short_run = std::max(work / (kShortRuns * rounds_), one_descent);
      for (const std::int64_t end = budget_->spent() + work / 2;
           goes_on() && budget_->spent() < end;) {
        const Ordering ordering = RandomOrdering(goal);
        const BranchOrder taste = RandomTaste();
        Effort effort{.work = std::min(short_run, work), .coarse = random_.Below(4) > 0};
        if (goal == Goal::kAnyPlan && random_.Below(2) == 0) effort.dive_failures = kDiveFailures;
        Ask(goal, ordering, taste, effort);
      }
      for (const std::int64_t end = budget_->spent() + work;
           best_ && goes_on() && budget_->spent() < end;) {
        Wander(goal);
      }
    }
  }

  void Ask(Goal goal, Ordering ordering, const BranchOrder& taste, const Effort& effort) {
    Question question{.first_will_do = goal == Goal::kAnyPlan};
    if (best_) question.pods = best_->pods + (goal == Goal::kMorePods ? 1 : 0);
    if (best_ && goal == Goal::kLowerCost) question.ceiling = best_->cost;
    Answer answer = Run(std::move(question), RulesFor(goal, taste), ordering, effort);
    Offer(std::move(answer.best));
    if (answer.exhausted) Conclude(goal);
  }

  // One step of a walk through plans that are no worse by the goal.
  void Wander(Goal goal) {
    if (!best_) return;
    if (!wanderer_ || (goal == Goal::kLowerCost && best_->BetterThan(*wanderer_)))
      wanderer_ = best_;
    Question question{.pods = wanderer_->pods};
    if (goal == Goal::kLowerCost) question.ceiling = JustAbove(wanderer_->cost);
    const std::vector<Assignment> kept = KeepMost(*problem_, *wanderer_, random_);
    std::int64_t freed = wanderer_->pods;
    for (const Assignment& assignment : kept) freed -= assignment.pods;
    const Ordering ordering = RandomOrdering(goal);
    const BranchOrder taste = RandomTaste();
    const Effort effort{.work = (freed + 4) * (400 + 20 * std::ssize(problem_->units)),
                        .coarse = random_.Below(2) == 0};
    std::optional<Solution> plan = RunAround(kept, wanderer_->fabrics, std::move(question),
                                             RulesFor(goal, taste), ordering, effort);
    if (!plan) return;
    wanderer_ = plan;
    Offer(std::move(plan));
  }

  const Problem* problem_;
  const CapacityMeasures* measures_;
  Room* room_;
  SolverOptions options_;
  std::int64_t dive_work_;
  WorkBudget* budget_ = nullptr;
  std::optional<SearchState> trial_;
  Random random_;
  std::int64_t rounds_ = 0;

  std::optional<Solution> best_;
  std::optional<Solution> wanderer_;
  Cost floor_;  // no plan with every pod costs less
  bool no_plan_ = false;
  bool most_pods_ = false;
  bool least_cost_ = false;  // of the plans with at least as many pods
};

}  // namespace gangfit::detail
