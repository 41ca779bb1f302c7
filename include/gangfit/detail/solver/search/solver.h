// The driver, which spends a budget on finding the best solution of a Problem and on proving it so.
//
// The recurrence comes first, and settles most gangs. Where it leaves some pods out, its cost is a
// lower bound, and a dive places the other pods around its own. Greedy dives follow: tightest
// first, roomiest first, and for a gang of many shapes one with the most constrained pods first.
//
// After that come iterations of doubling length. Each pursues the goals that are not proved yet:
// any solution, or once there is one, more pods and then a lower cost. A goal gets three things:
//
//   1. One long run of branch and bound, which is the most likely to end in a proof.
//   2. Short restarts in random orders, for half as much work, against an unlucky early choice.
//   3. Large neighbourhood search from the best solution, for as much work as the long run.
//
// Doubling keeps the total work within a constant factor of the last iteration's. The random
// numbers have a fixed seed, and no decision depends on the size of the budget. So a solve is
// reproducible, and is a prefix of any solve with a larger budget.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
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
#include "gangfit/detail/solver/tables/recurrence.h"

namespace gangfit::detail {

// One solve of one problem. It borrows the problem, the measures and the room, and each call leaves
// the last two as it found them.
class Solver {
 public:
  Solver(const Problem& problem, const CapacityMeasures& measures, Room& room,
         const SolverOptions& options = {})
      : problem_(&problem),
        measures_(&measures),
        room_(&room),
        options_(options),
        dive_work_(kFirstIterationWork + kDiveWorkPerPod * problem.LackingPods()) {}

  // Runs until the best solution is proved, the options are satisfied or the budget is spent.
  // REQUIRES: this is the first call on the object.
  Outcome Solve(WorkBudget& budget) {
    GANGFIT_ASSERT(budget_ == nullptr);
    budget_ = &budget;
    const Unit& root = problem_->units[kRootUnit];
    if (root.met) best_ = partial().Snapshot();
    if (root.blocked || problem_->LackingPods() == 0) return {std::move(best_), true};
    budget.Charge(problem_->units.size());
    // The recurrence meets no device preference, so there it is only for a gang that is hard to
    // fit.
    const bool dives_first = problem_->first_level_entry > 0;
    if (!IsFinished() && !dives_first) TakeRecurrence();
    if (!IsFinished()) Dive({});
    const auto has_every_pod = [&] { return best_ && best_->pods == problem_->LackingPods(); };
    if (!IsFinished() && !has_every_pod()) Dive({.roomiest_first = true});
    // Pods that are tied to a few nodes then go first, before other groups can take those.
    if (!IsFinished() && !best_ && HasManyShapes()) Dive({}, LeafOrdering::kLargestPods);
    if (!IsFinished() && dives_first && !has_every_pod()) TakeRecurrence();
    if (options_.needs_every_pod && !has_every_pod()) return {};
    for (std::int64_t work = kFirstIterationWork; !IsFinished();
         work = std::min(2 * work, kMostIterationWork)) {
      RunIteration(work);
    }
    // Counts that are only lower bounds void a proof, unless nothing could be better anyway.
    const bool is_flawless =
        has_every_pod() && std::all_of(best_->cost.begin(), best_->cost.end(),
                                       [](std::int64_t entry) { return entry == 0; });
    const bool proved = IsProved() && (is_flawless || !measures_->HasInexactCount());
    return {std::move(best_), proved};
  }

  // Returns whether the best solution is the recurrence's, which has seen to the narrower levels.
  [[nodiscard]] bool has_broken_ties() const { return has_broken_ties_; }

  // Looks briefly for a solution that is as good as `solution` and has more pods on hinted nodes,
  // and replaces it if there is one. `hints` must be in tree order.
  void FollowHints(Solution& solution, absl::Span<const Slot> hints, WorkBudget& budget) {
    budget_ = &budget;
    std::vector<Slot> sorted(hints.begin(), hints.end());
    StableSort(sorted, std::less<>());
    const auto hinted = [&](const Solution& candidate) {
      std::int64_t pods = 0;
      for (const Assignment& assignment : candidate.assignments) {
        if (std::binary_search(sorted.begin(), sorted.end(), assignment.node))
          pods += assignment.pods;
      }
      return pods;
    };
    // A dive is enough where the hints are a whole earlier placement. Where some of them no longer
    // fit, it takes a run with all the bounds.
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
  // What a run tries to find, or else to prove impossible.
  enum class Goal { kAnySolution, kMorePods, kLowerCost };

  static constexpr std::int64_t kFirstIterationWork = 20'000;
  static constexpr std::int64_t kMostIterationWork = INT64_MAX / 8;
  static constexpr std::int64_t kDiveWorkPerPod = 2'000;
  static constexpr std::size_t kFewShapes = 32;
  static constexpr std::int64_t kDiveDeadEnds = 32;
  static constexpr std::int64_t kShortRuns = 4;

  [[nodiscard]] bool HasManyShapes() const { return problem_->shapes.size() > kFewShapes; }

  // A step reads every shape, and the bounds of the whole gang do so for every unit. So on a gang
  // of many shapes only a dive can reach the last pod. It then does without those bounds, and stops
  // for nothing but dead ends.
  [[nodiscard]] SearchLimits DiveLimits() const {
    if (!HasManyShapes()) return {dive_work_, kDiveDeadEnds};
    return {.work = kMostIterationWork,
            .max_dead_ends = kDiveDeadEnds + 2 * std::ssize(problem_->units),
            .checks_bounds_at_dead_ends = false};
  }

  // Returns the lowest ceiling that admits `cost`.
  static Cost JustAbove(Cost cost) {
    ++cost.back();
    return cost;
  }

  // Returns the partial solution that all runs share. It is made on first use, since the recurrence
  // needs none.
  PartialSolution& partial() {
    if (!partial_) partial_.emplace(*problem_, *measures_, *room_);
    return *partial_;
  }

  [[nodiscard]] bool IsProved() const {
    return best_ ? proved_most_pods_ && proved_least_cost_ : proved_infeasible_;
  }
  bool IsFinished() {
    return IsProved() || (best_ && options_.stop_at_first_solution) || budget_->IsExhausted();
  }

  // Makes the solution the best if it beats the best so far, and notes what that proves: no
  // solution has more than every pod, or costs less than a lower bound. Returns whether it did.
  bool KeepIfBetter(std::optional<Solution> solution) {
    if (!solution || (best_ && !solution->BetterThan(*best_))) return false;
    if (!best_ || solution->pods > best_->pods) proved_least_cost_ = false;
    best_ = std::move(solution);
    current_.reset();
    has_broken_ties_ = false;
    const bool full = best_->pods == problem_->LackingPods();
    proved_most_pods_ = proved_most_pods_ || full;
    proved_least_cost_ = proved_least_cost_ || (full && best_->cost == cost_floor_) ||
                         (partial_ && partial_->placed() == 0 && best_->cost == partial_->cost());
    return true;
  }

  // Orders the leaves, and makes one run of branch and bound.
  SearchResult Run(SearchTarget target, BranchingRules rules, LeafOrdering ordering,
                   SearchLimits limits) {
    rules.symmetry = options_.symmetry;
    limits.use_bounds = options_.bounds;
    budget_->Charge(2 * problem_->units.size());
    const std::vector<UnitId> leaves =
        LeafSorter::Sort(*problem_, *measures_, ordering, rules.branch_order.noise);
    return BranchAndBound::Run(partial(), leaves, std::move(target), rules, limits, *budget_);
  }

  // Makes one run with the `fixed` pods in place. Such a run proves nothing about the problem.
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

  // Runs the recurrence, and keeps what it has found and proved.
  void TakeRecurrence() {
    if (!options_.recurrence || problem_->claims_span_nodes) return;
    const RecurrenceGoal goal = !options_.stop_at_first_solution ? RecurrenceGoal::kBest
                                : options_.minimum_only          ? RecurrenceGoal::kCheapestMinimum
                                                                 : RecurrenceGoal::kAnyMinimum;
    RecurrenceResult result = RunRecurrence(*problem_, *measures_, *room_, goal, *budget_);
    cost_floor_ = std::move(result.floor);
    has_broken_ties_ = KeepIfBetter(std::move(result.solution));
    proved_infeasible_ = proved_infeasible_ || result.is_infeasible;
    proved_most_pods_ = proved_most_pods_ || result.has_most_pods;
    proved_least_cost_ = proved_least_cost_ || result.has_least_cost;
    if (!result.start || IsFinished()) return;
    KeepIfBetter(RunWithFixed(result.start->assignments, result.start->fabrics,
                              {.stop_at_first = true},
                              {.minimal = options_.minimum_only && !problem_->may_need_surplus,
                               .preferences = PreferenceMode::kHeuristic},
                              LeafOrdering::kByCopy, DiveLimits()));
  }

  // Looks greedily for a first solution.
  void Dive(const BranchOrder& branch_order, LeafOrdering ordering = LeafOrdering::kByCopy) {
    SearchResult result = Run({.stop_at_first = true},
                              {.minimal = options_.minimum_only && !problem_->may_need_surplus,
                               .preferences = PreferenceMode::kHeuristic,
                               .branch_order = branch_order},
                              ordering, DiveLimits());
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

  // Pursues each unsettled goal in the three ways above. `work` is the length of the long run.
  void RunIteration(std::int64_t work) {
    // On a large gang, a run too short to reach the last pod is wasted.
    const std::int64_t one_descent = problem_->LackingPods() * std::ssize(problem_->units) * 8;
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

  // Makes one run for a solution that beats the best by the goal.
  void SearchFor(Goal goal, LeafOrdering ordering, const BranchOrder& branch_order,
                 const SearchLimits& limits) {
    SearchTarget target{.stop_at_first = goal == Goal::kAnySolution};
    if (best_) target.pods = best_->pods + (goal == Goal::kMorePods ? 1 : 0);
    if (best_ && goal == Goal::kLowerCost) target.ceiling = best_->cost;
    SearchResult result = Run(std::move(target), RulesFor(goal, branch_order), ordering, limits);
    KeepIfBetter(std::move(result.best));
    if (result.exhausted) MarkProved(goal);
  }

  // Takes one step of large neighbourhood search from `current_`. It accepts a solution that is
  // just as good, so that the search can cross plateaus.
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
  std::optional<Solution> current_;  // where the neighbourhood search stands
  Cost cost_floor_;                  // if not empty, no solution with every pod costs less
  bool has_broken_ties_ = false;
  bool proved_infeasible_ = false;
  bool proved_most_pods_ = false;
  bool proved_least_cost_ = false;  // among the solutions with at least as many pods as `best_`
};

}  // namespace gangfit::detail
