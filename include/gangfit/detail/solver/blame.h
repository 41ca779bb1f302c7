// Finds the part of an infeasible gang that blocks it, by solving parts of it on their own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "gangfit/detail/cluster/room.h"
#include "gangfit/detail/solver/gauges.h"
#include "gangfit/detail/solver/meter.h"
#include "gangfit/detail/solver/problem.h"
#include "gangfit/detail/solver/solver.h"

namespace gangfit::detail {

// If the units for which `is_lost` holds keep the root from being met, returns one that does so.
template <class IsLost>
UnitId FindFatal(const Problem& problem, const IsLost& is_lost) {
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

// The fewest new pods that would meet each unit, and the children that would have them.
class Minimums {
 public:
  explicit Minimums(const Problem& problem) : problem_(&problem), pods_(problem.units.size()) {
    for (std::size_t i = pods_.size(); i-- > 0;) {
      const UnitId id(i);
      const Unit& unit = problem.units[id];
      if (unit.kind == UnitKind::kLeaf) pods_[id] = std::max(0, unit.minimum - unit.members);
      for (const UnitId child : NeededChildren(id)) pods_[id] += pods_[child];
    }
  }

  [[nodiscard]] std::int64_t Pods(UnitId unit) const { return pods_[unit]; }

  [[nodiscard]] std::vector<UnitId> NeededChildren(UnitId id) const {
    const Unit& unit = problem_->units[id];
    std::vector<UnitId> children;
    for (std::size_t i = 0; i < unit.children(); ++i) {
      const Unit& child = problem_->units[unit.Child(i)];
      if (!child.met && !child.blocked) children.push_back(unit.Child(i));
    }
    const std::int64_t missing = std::max(0, unit.minimum - problem_->MetChildren(unit));
    if (missing < std::ssize(children)) {
      std::stable_sort(children.begin(), children.end(),
                       [&](UnitId a, UnitId b) { return pods_[a] < pods_[b]; });
      children.resize(static_cast<std::size_t>(missing));
    }
    return children;
  }

 private:
  const Problem* problem_;
  IdVector<UnitId, std::int64_t> pods_;
};

struct Blame {
  UnitId unit;       // cannot be met, even with the rest of the gang left out
  Solution nearest;  // the most of its needed pods that were found to fit
  bool nearest_proved = false;
};

class Blamer {
 public:
  // Each of the solves gets `budget` of its own, up to a few times that in all.
  Blamer(Problem problem, const Minimums& minimums, const Gauges& gauges, Room& room,
         std::int64_t budget, const PlaceOptions& options)
      : problem_(std::move(problem)),
        minimums_(&minimums),
        gauges_(&gauges),
        room_(&room),
        options_(&options),
        budget_(budget) {
    problem_.DropPreferences();
  }

  Blame Find() && {
    UnitId unit = kRootUnit;
    for (UnitId child; (child = FailingChild(unit)).valid(); unit = child) Isolate(problem_, child);
    return Nearest(unit);
  }

  // For a unit that Find has blamed in the same gang.
  Blame At(UnitId unit) && {
    for (UnitId at = unit; at != kRootUnit; at = problem_.units[at].parent) Isolate(problem_, at);
    return Nearest(unit);
  }

 private:
  static constexpr std::int64_t kSolves = 4;
  static constexpr std::int64_t kWorkToPlaceAPod = 500;

  Blame Nearest(UnitId unit) {
    // Of a group's copies, count whole ones; of one copy, any pods.
    Loosen(unit, problem_.units[unit].kind != UnitKind::kCopies);
    problem_.units[unit].minimum = 0;
    Outcome outcome = Solve(problem_, false, budget_ + kWorkToPlaceAPod * minimums_->Pods(unit));
    return {unit, std::move(outcome.best).value_or(Solution()), outcome.proved};
  }

  Outcome Solve(Problem& problem, bool any_plan_will_do, std::int64_t budget) {
    problem.DeriveMet();
    Meter meter(budget, *options_);
    Outcome outcome = Solver(problem, *gauges_, *room_,
                             {.any_plan_will_do = any_plan_will_do, .recurrence = false})
                          .Solve(meter);
    spent_ += meter.spent() + std::ssize(problem.units);
    return outcome;
  }

  // A child that the unit cannot do without, and that does not fit even alone.
  UnitId FailingChild(UnitId id) {
    const Unit& unit = problem_.units[id];
    const std::vector<UnitId> needed = minimums_->NeededChildren(id);
    if (unit.size == 1 && needed.size() == 1) return needed.front();
    bool seen_fresh = false;
    for (const UnitId child : needed) {
      const bool fresh = unit.kind == UnitKind::kCopies && problem_.units[child].members == 0;
      if (!fresh && unit.minimum < unit.size) continue;
      if ((fresh && std::exchange(seen_fresh, true)) || spent_ > kSolves * budget_) continue;
      Problem alone = problem_;
      Isolate(alone, child);
      const Outcome outcome = Solve(alone, true, budget_);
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
  void Loosen(UnitId id, bool drop_minimums) {
    const std::vector<UnitId> needed = minimums_->NeededChildren(id);
    Unit& unit = problem_.units[id];
    if (unit.kind == UnitKind::kLeaf) unit.size = unit.minimum;
    if (drop_minimums) unit.minimum = 0;
    for (std::size_t i = 0; i < unit.children(); ++i) problem_.units[unit.Child(i)].blocked = true;
    for (const UnitId child : needed) {
      problem_.units[child].blocked = false;
      Loosen(child, drop_minimums);
    }
  }

  Problem problem_;
  const Minimums* minimums_;
  const Gauges* gauges_;
  Room* room_;
  const PlaceOptions* options_;  // for their deadline and cancel flag
  std::int64_t budget_;
  std::int64_t spent_ = 0;
};

}  // namespace gangfit::detail
