// Finds the part of an infeasible gang that blocks it, by solving parts of it on their own.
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

// If the units for which `is_lost` holds keep the root from being met, returns one that does so.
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

class BlockerFinder {
 public:
  // Each of the solves gets `budget` of its own, up to a few times that in all.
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

  BlockingUnit Find() && {
    UnitId unit = kRootUnit;
    for (UnitId child; (child = InfeasibleChild(unit)).valid(); unit = child)
      Isolate(problem_, child);
    return NearestMiss(unit);
  }

  // For a unit that Find has blamed in the same gang.
  BlockingUnit NearestMissOf(UnitId unit) && {
    for (UnitId at = unit; at != kRootUnit; at = problem_.units[at].parent) Isolate(problem_, at);
    return NearestMiss(unit);
  }

 private:
  static constexpr std::int64_t kSolves = 4;
  static constexpr std::int64_t kWorkToPlaceAPod = 500;

  BlockingUnit NearestMiss(UnitId unit) {
    // Of a group's copies, count whole ones; of one copy, any pods.
    TrimToNeededPods(unit, problem_.units[unit].kind != UnitKind::kCopies);
    problem_.units[unit].minimum = 0;
    Outcome outcome =
        Solve(problem_, false, work_limit_ + kWorkToPlaceAPod * minimums_->Pods(unit));
    return {unit, std::move(outcome.best).value_or(Solution()), outcome.proved};
  }

  Outcome Solve(Problem& problem, bool any_plan_will_do, std::int64_t work_limit) {
    problem.DeriveMet();
    WorkBudget budget(work_limit, *options_);
    Outcome outcome =
        RunSolver(problem, *measures_, *room_,
                  {.any_plan_will_do = any_plan_will_do, .recurrence = false}, budget);
    spent_ += budget.spent() + std::ssize(problem.units);
    return outcome;
  }

  // A child that the unit cannot do without, and that does not fit even alone.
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

  // Cuts the unit down to the pods that it needs.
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
