// Runs the search for claims with the parts that consume most of the counters first.
//
// Small partitions that are served first scatter over the cards and leave no room for a large one,
// which the search learns only at its deepest. Equal parts that then follow each other become
// copies of one, so that the bounds see them together. A problem without counters keeps its order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/claims/assignment_problem.h"
#include "gangfit/detail/devices/claims/assignment_search.h"
#include "gangfit/detail/devices/claims/counter_sums.h"

namespace gangfit::detail {

// What one search found, and what it cost.
struct AssignmentOutcome {
  AssignmentSearch::Result result = AssignmentSearch::Result::kGaveUp;
  std::int64_t work = 0;
  std::vector<AssignmentSearch::Pick> picks;  // if all fit
};

// Returns the positions of the parts, by falling share of the counters.
// REQUIRES: the problem has counters.
inline std::vector<std::size_t> PartsByShare(const AssignmentProblem& problem) {
  const CounterSums sums(problem);
  std::vector<double> shares(problem.parts.size());
  for (std::size_t part = 0; part < shares.size(); ++part)
    shares[part] = sums.ShareOf(part, problem.counters);
  return SortedPositions(shares.size(),
                         [&](std::size_t a, std::size_t b) { return shares[a] > shares[b]; });
}

// Takes at most `most_dead_ends` steps back. The picks name the parts and copies of `problem`.
inline AssignmentOutcome AssignLargestFirst(const AssignmentProblem& problem,
                                            std::int64_t most_dead_ends) {
  const auto solve = [&](const AssignmentProblem& ordered) {
    AssignmentSearch search(ordered);
    const AssignmentSearch::Result result = search.Solve(most_dead_ends);
    AssignmentOutcome outcome{result, search.work()};
    if (result == AssignmentSearch::Result::kFits) outcome.picks = search.picks();
    return outcome;
  };
  if (problem.counters.empty() || problem.parts.size() < 2) return solve(problem);

  const std::vector<std::size_t> order = PartsByShare(problem);
  AssignmentProblem sorted{problem.lots, problem.counters};
  for (const std::size_t index : order) {
    const AssignmentProblem::Part& part = problem.parts[index];
    if (!sorted.parts.empty() && sorted.parts.back().needs == part.needs &&
        sorted.parts.back().rules == part.rules) {
      sorted.parts.back().copies += part.copies;
    } else {
      sorted.parts.push_back(part);
    }
  }
  AssignmentOutcome outcome = solve(sorted);
  // The picks come copy by copy, in the same order as before equal parts were merged.
  auto part = order.begin();
  std::int64_t copy = -1;
  for (std::size_t i = 0; i < outcome.picks.size(); ++i) {
    AssignmentSearch::Pick& pick = outcome.picks[i];
    if (pick.first == i) ++copy;
    for (; copy >= problem.parts[*part].copies; ++part) copy = 0;
    pick.part = *part;
    pick.copy = copy;
  }
  return outcome;
}

}  // namespace gangfit::detail
