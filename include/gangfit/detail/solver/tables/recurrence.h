// The recurrence as the search sees it. It places whole copies of several parts without search, and
// proves its answer where the gang's rules fit its model. parts.h has that model, and part_placer.h
// the method.
#pragma once

#include <optional>

#include "gangfit/detail/base/room.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

enum class RecurrenceGoal {
  kBest,             // the most pods, and then the lowest cost
  kCheapestMinimum,  // only the pods that the gang needs, close together
  kAnyMinimum,       // only those pods, anywhere
};

// All of it is optional, and an empty one leaves everything to the search.
struct RecurrenceResult {
  std::optional<Solution> solution;
  // Some of the gang's pods, which keep every rule, for the search to add the others to.
  std::optional<Solution> start;
  bool is_infeasible = false;
  bool has_most_pods = false;
  bool has_least_cost = false;  // among the solutions with as many pods
  Cost floor;                   // if not empty, no solution with every pod costs less
};

// Spends a bounded part of the budget, and leaves the room as it found it.
// REQUIRES: `measures` are complete, and have counted `room` for the problem's shapes.
RecurrenceResult RunRecurrence(const Problem& problem, const CapacityMeasures& measures, Room& room,
                               RecurrenceGoal goal, WorkBudget& budget);

}  // namespace gangfit::detail
