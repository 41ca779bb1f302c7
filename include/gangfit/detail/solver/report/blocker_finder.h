// Finds the part of an infeasible gang that blocks it, and that part's nearest miss.
//
// From the root, it descends into any child that the unit cannot do without and that is proved not
// to fit even alone. The unit where that ends is the blocker. Its nearest miss is the best solution
// for just the pods that it needs, with its minimums lifted, so the figure that a user sees is one
// that was really placed.
//
// Each child that is tested costs a copy of the problem and one solve, and of twins only the first
// is tested. Testing stops after a few times the work limit, which can leave the blocker broader
// than it might be.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/detail/base/room.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/minimums.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/report/report.h"
#include "gangfit/detail/solver/search/solve.h"

namespace gangfit::detail {

// Returns a unit for which `is_lost` is true, if the loss of all such units keeps the root from
// being met. Otherwise the result is not valid.
inline UnitId FindFatalUnit(const Problem& problem, absl::FunctionRef<bool(UnitId)> is_lost) {
  IdVector<UnitId, UnitId> fatal(problem.units.size());
  for (std::size_t i = fatal.size(); i-- > 0;) {
    const UnitId id(i);
    const Unit& unit = problem.units[id];
    if (unit.met) continue;
    std::int32_t spare = unit.size - unit.minimum;
    UnitId first;
    for (std::size_t child = unit.children(); child-- > 0;) {
      if (!fatal[unit.Child(child)].valid()) continue;
      first = fatal[unit.Child(child)];
      --spare;
    }
    if (spare < 0) fatal[id] = first;
    if (is_lost(id) && !fatal[id].valid()) fatal[id] = id;
  }
  return fatal[kRootUnit];
}

// One search for a blocker. It edits its own copy of the problem, so a search consumes the object.
class BlockerFinder {
 public:
  // `minimums` and `measures` are those of the problem as it is passed in. `work_limit` applies to
  // each solve.
  BlockerFinder(Problem problem, const Minimums& minimums, const CapacityMeasures& measures,
                Room& room, std::int64_t work_limit, const PlaceOptions& options)
      : problem_(std::move(problem)),
        minimums_(&minimums),
        measures_(&measures),
        room_(&room),
        options_(&options),
        work_limit_(work_limit) {
    problem_.DropPreferences();
  }

  // Returns the blocker and its nearest miss.
  BlockingUnit Find() && {
    UnitId unit = kRootUnit;
    for (UnitId child; (child = InfeasibleChild(unit)).valid(); unit = child)
      Isolate(problem_, child);
    return NearestMiss(unit);
  }

  // Returns the nearest miss of a unit that Find has returned for the same gang.
  BlockingUnit NearestMissOf(UnitId unit) && {
    for (UnitId at = unit; at != kRootUnit; at = problem_.units[at].parent) Isolate(problem_, at);
    return NearestMiss(unit);
  }

 private:
  static constexpr std::int64_t kSolves = 4;  // the work limits that the descent may spend
  // Where the most pods are not proved quickly, a longer search seldom finds more.
  static constexpr std::int64_t kPartForAMiss = 8;
  static constexpr std::int64_t kWorkToPlaceAPod = 300;

  // Places as much as possible of a unit that is already isolated.
  BlockingUnit NearestMiss(UnitId unit) {
    // For all copies of a group, only whole copies count. For one copy, any pod does.
    TrimToNeededPods(unit, problem_.units[unit].kind != UnitKind::kCopies);
    problem_.units[unit].minimum = 0;
    Outcome outcome = Solve(problem_, false,
                            work_limit_ / kPartForAMiss + kWorkToPlaceAPod * minimums_->Pods(unit));
    return {unit, std::move(outcome.best).value_or(Solution()), outcome.proved};
  }

  Outcome Solve(Problem& problem, bool stop_at_first_solution, std::int64_t work_limit) {
    problem.RecomputeMet();
    WorkBudget budget(work_limit, *options_);
    Outcome outcome = RunSolver(problem, *measures_, *room_,
                                {.stop_at_first_solution = stop_at_first_solution}, budget);
    spent_ += budget.spent() + std::ssize(problem.units);
    return outcome;
  }

  // Returns a child that the unit cannot do without and that does not fit even alone. The result is
  // not valid if none is found.
  UnitId InfeasibleChild(UnitId id) {
    const Unit& unit = problem_.units[id];
    const std::vector<UnitId> needed = minimums_->NeededChildren(id);
    if (unit.size == 1 && needed.size() == 1) return needed.front();
    bool seen_twin = false;
    for (const UnitId child : needed) {
      const bool is_twin = unit.kind == UnitKind::kCopies && problem_.units[child].members == 0;
      if (!is_twin && unit.minimum < unit.size) continue;
      if ((is_twin && std::exchange(seen_twin, true)) || spent_ > kSolves * work_limit_) continue;
      Problem alone = problem_;
      Isolate(alone, child);
      const Outcome outcome = Solve(alone, true, work_limit_);
      if (outcome.proved && !outcome.best) return child;
    }
    return {};
  }

  // Makes the parent need this child and take no pod for any other.
  static void Isolate(Problem& problem, UnitId child) {
    Unit& parent = problem.units[problem.units[child].parent];
    parent.minimum = problem.MetChildren(parent) + 1;
    for (std::size_t i = 0; i < parent.children(); ++i) {
      if (parent.Child(i) != child) problem.units[parent.Child(i)].blocked = true;
    }
  }

  // Cuts the unit down to the pods that it needs. With `drop_minimums`, any part of them will do.
  void TrimToNeededPods(UnitId id, bool drop_minimums) {
    const std::vector<UnitId> needed = minimums_->NeededChildren(id);
    Unit& unit = problem_.units[id];
    if (unit.kind == UnitKind::kLeaf) unit.size = unit.minimum;
    if (drop_minimums) unit.minimum = 0;
    for (std::size_t i = 0; i < unit.children(); ++i) problem_.units[unit.Child(i)].blocked = true;
    for (const UnitId child : needed) {
      problem_.units[child].blocked = false;
      TrimToNeededPods(child, drop_minimums);
    }
  }

  Problem problem_;
  const Minimums* minimums_;
  const CapacityMeasures* measures_;
  Room* room_;
  const PlaceOptions* options_;  // for their deadline and cancel flag
  std::int64_t work_limit_;
  std::int64_t spent_ = 0;
};

}  // namespace gangfit::detail
