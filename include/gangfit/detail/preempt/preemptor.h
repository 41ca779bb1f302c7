// The search for victims as the layers above it see it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/preempt/node_closures.h"
#include "gangfit/detail/preempt/reprieve.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/solver/problem/request.h"
#include "gangfit/detail/solver/search/solve.h"

namespace gangfit::detail {

// The most work to spend once there is an answer, within the budget.
struct SearchPatience {
  std::int64_t for_cheaper = INT64_MAX / 2;
  std::int64_t for_ties = 2'000'000;
};

// How far one search for victims goes.
struct EvictionLimits {
  Rank ceiling = kNever - 1;  // pods of a higher rank stay
  SearchPatience patience;
  bool minimum_only = false;  // any placement of the minimum will do
};

// The result of one search for victims.
struct Preemption {
  Outcome outcome;                    // its proof does not cover placements that evict nothing
  std::vector<ChosenVictim> victims;  // by name
};

// Returns whether the solution has every pod that the gang lacks, with every preference met.
inline bool IsFlawless(const Problem& problem, const Solution& solution) {
  return solution.pods == problem.LackingPods() &&
         std::all_of(solution.cost.begin(), solution.cost.end(),
                     [](std::int64_t entry) { return entry == 0; });
}

class PriceIndex;

// Finds victims among one set of pods, for one gang after another. It keeps its tables from one
// search to the next, and repairs them from the victims' log.
class Preemptor {
 public:
  explicit Preemptor(Victims& victims);
  Preemptor(const Preemptor&) = delete;
  Preemptor& operator=(const Preemptor&) = delete;
  Preemptor(Preemptor&&) = delete;
  Preemptor& operator=(Preemptor&&) = delete;
  ~Preemptor();

  [[nodiscard]] Victims& victims() const { return *victims_; }

  // Returns the victims of the lowest top rank and then the lowest cost that let the gang's minimum
  // fit, with the best solution that they allow. They are left gone, for the caller to undo.
  // REQUIRES: `closures` follows the victims, and has the masks that `problem` was compiled with.
  Preemption Solve(const Request& request, const Problem& problem, NodeClosures& closures,
                   const EvictionLimits& limits, WorkBudget& budget);

 private:
  Victims* victims_;
  std::unique_ptr<PriceIndex> prices_;
};

}  // namespace gangfit::detail
