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
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/search/branch_and_bound.h"
#include "gangfit/detail/solver/search/leaf_sorter.h"
#include "gangfit/detail/solver/search/neighbourhood.h"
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
        dive_work_(kFirstIterationWork + kDiveWorkPerPod * problem.Lacking()) {}

  Outcome Solve(WorkBudget& budget) {
    budget_ = &budget;
    const Unit& root = problem_->units[kRootUnit];
    if (root.met) best_ = partial().Snapshot();
    if (root.blocked || problem_->Lacking() == 0) return {std::move(best_), true};
    budget.Charge(problem_->units.size());
    const bool has_no_device_choice = !problem_->has_fabrics && problem_->first_level == 0;
    if (!IsFinished() && options_.recurrence && has_no_device_choice &&
        !(options_.minimum_only && problem_->IsElastic()))
      RunRecurrence();
    if (!IsFinished()) Dive({});
    const auto has_every_pod = [&] { return best_ && best_->pods == problem_->Lacking(); };
    if (!IsFinished() && !has_every_pod()) Dive({.roomiest_first = true});
    if (options_.whole_or_nothing && !has_every_pod()) return {};
    for (std::int64_t work = kFirstIterationWork; !IsFinished();
         work = std::min(2 * work, kMostIterationWork)) {
      RunIteration(work);
    }
    const bool is_flawless =
        has_every_pod() && std::all_of(best_->cost.begin(), best_->cost.end(),
                                       [](std::int64_t entry) { return entry == 0; });
    const bool proved = IsProved() && (is_flawless || !measures_->AnyUnsure());
    return {std::move(best_), proved};
  }

  // Looks briefly for a plan as good as `plan` that has more pods on hinted nodes.
  void FollowHints(Solution& solution, absl::Span<const Slot> hints, WorkBudget& budget) {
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
    for (const std::int64_t dead_ends : {kDiveDeadEnds, std::int64_t{0}}) {
      if (hinted(solution) == solution.pods) return;
      SearchResult result =
          Run({solution.pods, JustAbove(solution.cost), true},
              {.preferences = PreferenceMode::kExhaustive, .branch_order = {.hints = hints}},
              LeafOrdering::kByCopy, {4 * dive_work_, dead_ends});
      if (result.best && hinted(*result.best) > hinted(solution))
        solution = *std::move(result.best);
    }
  }

 private:
  enum class Goal { kAnySolution, kMorePods, kLowerCost };

  static constexpr std::int64_t kFirstIterationWork = 20'000;
  static constexpr std::int64_t kMostIterationWork = INT64_MAX / 8;
  static constexpr std::int64_t kDiveWorkPerPod = 2'000;
  static constexpr std::int64_t kDiveDeadEnds = 32;
  static constexpr std::int64_t kShortRuns = 4;
  static constexpr std::int64_t kRecurrenceFromPods = 8;

  static Cost JustAbove(Cost cost) {
    ++cost.back();
    return cost;
  }

  // Made on first use: the recurrence needs none.
  PartialSolution& partial() {
    if (!partial_) partial_.emplace(*problem_, *measures_, *room_);
    return *partial_;
  }

  [[nodiscard]] bool IsProved() const {
    return best_ ? proved_most_pods_ && proved_least_cost_ : proved_infeasible_;
  }
  bool IsFinished() {
    return IsProved() || (best_ && options_.any_plan_will_do) || budget_->IsExhausted();
  }

  void KeepIfBetter(std::optional<Solution> solution) {
    if (!solution || (best_ && !solution->BetterThan(*best_))) return;
    if (!best_ || solution->pods > best_->pods) proved_least_cost_ = false;
    best_ = std::move(solution);
    current_.reset();
    const bool full = best_->pods == problem_->Lacking();
    proved_most_pods_ = proved_most_pods_ || full;
    proved_least_cost_ = proved_least_cost_ || (full && best_->cost == cost_floor_) ||
                         (partial_ && partial_->placed() == 0 && best_->cost == partial_->cost());
  }

  SearchResult Run(SearchTarget target, BranchingRules rules, LeafOrdering ordering,
                   SearchLimits limits) {
    rules.symmetry = options_.symmetry;
    limits.use_bounds = options_.bounds;
    budget_->Charge(2 * problem_->units.size());
    const std::vector<UnitId> leaves =
        LeafSorter::Sort(*problem_, *measures_, ordering, rules.branch_order.noise);
    return BranchAndBound::Run(partial(), leaves, std::move(target), rules, limits, *budget_);
  }

  // Searches with some pods fixed.
  std::optional<Solution> RunWithFixed(absl::Span<const Assignment> fixed,
                                       const ChosenFabrics& fabrics, SearchTarget target,
                                       const BranchingRules& rules, LeafOrdering ordering,
                                       const SearchLimits& limits) {
    const PartialSolution::Checkpoint start = partial().MakeCheckpoint();
    budget_->Charge(fixed.size() * (8 + 3 * measures_->size()));
    for (const Assignment& assignment : fixed) partial().Pin(assignment, fabrics);
    SearchResult result = Run(std::move(target), rules, ordering, limits);
    partial().UndoTo(start);
    return std::move(result.best);
  }

  // Where the chain is only part of the gang, its cost is a floor, and the search adds the rest.
  void RunRecurrence() {
    const std::optional<Chain> chain = ChainFinder::Find(*problem_);
    if (!chain) return;
    if (!chain->whole_gang && (chain->preferred == 0 || chain->pods < kRecurrenceFromPods)) return;
    std::optional<Solution> solution = Recurrence::Solve(*problem_, *chain, *measures_, *budget_);
    if (!solution) return;
    const bool exact = budget_->stop() == Stop::kNone;
    if (chain->whole_gang) {
      best_ = std::move(solution);
      proved_most_pods_ = true;
      proved_least_cost_ = exact;
      return;
    }
    if (exact) cost_floor_ = solution->cost;
    KeepIfBetter(RunWithFixed(solution->assignments, {}, {.stop_at_first = true},
                              {.preferences = PreferenceMode::kHeuristic}, LeafOrdering::kByCopy,
                              {dive_work_, kDiveDeadEnds}));
  }

  void Dive(const BranchOrder& branch_order) {
    SearchResult result = Run({.stop_at_first = true},
                              {.minimal = options_.minimum_only && !problem_->may_need_surplus,
                               .preferences = PreferenceMode::kHeuristic,
                               .branch_order = branch_order},
                              LeafOrdering::kByCopy, {dive_work_, kDiveDeadEnds});
    if (result.exhausted) MarkProved(best_ ? Goal::kMorePods : Goal::kAnySolution);
    KeepIfBetter(std::move(result.best));
  }

  [[nodiscard]] bool IsUnsettled(Goal goal) const {
    if (!best_) return goal == Goal::kAnySolution;
    return goal == Goal::kMorePods ? !proved_most_pods_
                                   : goal == Goal::kLowerCost && !proved_least_cost_;
  }

  void MarkProved(Goal goal) {
    (goal == Goal::kAnySolution ? proved_infeasible_
     : goal == Goal::kMorePods  ? proved_most_pods_
                                : proved_least_cost_) = true;
  }

  [[nodiscard]] BranchingRules RulesFor(Goal goal, const BranchOrder& branch_order) const {
    return {.minimal = goal == Goal::kAnySolution && !problem_->may_need_surplus,
            .preferences =
                goal == Goal::kLowerCost ? PreferenceMode::kExhaustive : PreferenceMode::kIgnored,
            .branch_order = branch_order};
  }

  LeafOrdering RandomOrdering(Goal goal) {
    return static_cast<LeafOrdering>(random_.Below(goal == Goal::kMorePods ? 3 : 2));
  }

  BranchOrder RandomBranchOrder() {
    return {.roomiest_first = random_.Below(3) == 0, .noise = &random_};
  }

  void RunIteration(std::int64_t work) {
    // On a large gang, a run too short to reach the last pod is wasted.
    const std::int64_t one_descent = problem_->Lacking() * std::ssize(problem_->units) * 8;
    ++iterations_;
    for (const Goal goal : {Goal::kAnySolution, Goal::kMorePods, Goal::kLowerCost}) {
      const auto goes_on = [&] { return !IsFinished() && IsUnsettled(goal); };
      if (goes_on())
        SearchFor(goal, iterations_ % 2 == 1 ? LeafOrdering::kByCopy : LeafOrdering::kLargestPods,
                  {}, {work});
      const std::int64_t short_run = std::max(work / (kShortRuns * iterations_), one_descent);
      for (const std::int64_t end = budget_->spent() + work / 2;
           goes_on() && budget_->spent() < end;) {
        const LeafOrdering ordering = RandomOrdering(goal);
        const BranchOrder branch_order = RandomBranchOrder();
        SearchLimits limits{.work = std::min(short_run, work), .coarse = random_.Below(4) > 0};
        if (goal == Goal::kAnySolution && random_.Below(2) == 0)
          limits.max_dead_ends = kDiveDeadEnds;
        SearchFor(goal, ordering, branch_order, limits);
      }
      for (const std::int64_t end = budget_->spent() + work;
           best_ && goes_on() && budget_->spent() < end;) {
        SearchNeighbourhood(goal);
      }
    }
  }

  void SearchFor(Goal goal, LeafOrdering ordering, const BranchOrder& branch_order,
                 const SearchLimits& limits) {
    SearchTarget target{.stop_at_first = goal == Goal::kAnySolution};
    if (best_) target.pods = best_->pods + (goal == Goal::kMorePods ? 1 : 0);
    if (best_ && goal == Goal::kLowerCost) target.ceiling = best_->cost;
    SearchResult result = Run(std::move(target), RulesFor(goal, branch_order), ordering, limits);
    KeepIfBetter(std::move(result.best));
    if (result.exhausted) MarkProved(goal);
  }

  // One step of a walk through plans that are no worse by the goal.
  void SearchNeighbourhood(Goal goal) {
    if (!best_) return;
    if (!current_ || (goal == Goal::kLowerCost && best_->BetterThan(*current_))) current_ = best_;
    SearchTarget target{.pods = current_->pods};
    if (goal == Goal::kLowerCost) target.ceiling = JustAbove(current_->cost);
    const std::vector<Assignment> kept = KeepOutsideNeighbourhood(*problem_, *current_, random_);
    std::int64_t freed = current_->pods;
    for (const Assignment& assignment : kept) freed -= assignment.pods;
    const LeafOrdering ordering = RandomOrdering(goal);
    const BranchOrder branch_order = RandomBranchOrder();
    const SearchLimits limits{.work = (freed + 4) * (400 + 20 * std::ssize(problem_->units)),
                              .coarse = random_.Below(2) == 0};
    std::optional<Solution> solution = RunWithFixed(kept, current_->fabrics, std::move(target),
                                                    RulesFor(goal, branch_order), ordering, limits);
    if (!solution) return;
    current_ = solution;
    KeepIfBetter(std::move(solution));
  }

  const Problem* problem_;
  const CapacityMeasures* measures_;
  Room* room_;
  SolverOptions options_;
  std::int64_t dive_work_;
  WorkBudget* budget_ = nullptr;
  std::optional<PartialSolution> partial_;
  Random random_;
  std::int64_t iterations_ = 0;

  std::optional<Solution> best_;
  std::optional<Solution> current_;
  Cost cost_floor_;  // no plan with every pod costs less
  bool proved_infeasible_ = false;
  bool proved_most_pods_ = false;
  bool proved_least_cost_ = false;  // of the plans with at least as many pods
};

}  // namespace gangfit::detail
