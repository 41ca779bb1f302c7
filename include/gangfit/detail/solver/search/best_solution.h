// Finds the best solution for a whole request, by one or two runs of the solver.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/request.h"
#include "gangfit/detail/solver/search/solver.h"

namespace gangfit::detail {

// Returns the known nodes among the request's hints, in tree order and each once.
inline std::vector<Slot> HintedNodes(const Request& request, const Problem& problem) {
  std::vector<Slot> nodes;
  for (const std::string& name : request.options->hints) {
    if (const Slot node = request.state->FindNode(name); node.valid()) nodes.push_back(node);
  }
  const DomainTree& tree = problem.TreeOf(problem.roles[kRootRole]);
  StableSort(nodes, [&](Slot a, Slot b) { return tree.Before(Domain(a), Domain(b)); });
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

// Looks briefly for an equally good solution in which the copies that have a level use fewer
// domains of the narrower ones, down to the racks. It solves the gang as if they preferred those
// too.
inline void UseFewerRacks(const Request& request, const Problem& problem,
                          const CapacityMeasures& measures, Solution& solution) {
  const auto racks_of = [&](const Role& role) { return problem.TreeOf(role).node_tier() - 1; };
  const auto could_narrow = [&](const Role& role) {
    const Tier own = std::max(role.required, role.preferred);
    return role.pods > 1 && own > 0 && own < racks_of(role);
  };
  if (std::none_of(problem.roles.begin(), problem.roles.end(), could_narrow)) return;
  Problem narrow = problem;
  for (Role& role : narrow.roles) {
    if (could_narrow(role)) role.preferred = role.preferred_levels = racks_of(role);
  }
  const Cost before = narrow.CostOf(solution.assignments);
  if (before == narrow.CostOf({})) return;

  constexpr std::int64_t kWork = 10'000;
  constexpr std::int64_t kWorkPerPod = 400;
  WorkBudget budget(kWork + kWorkPerPod * solution.pods, *request.options);
  std::optional<Solution> found =
      Solver(narrow, measures, request.state->free(), {}).Solve(budget).best;
  if (!found || !(narrow.CostOf(found->assignments) < before)) return;
  const Cost own = problem.CostOf(found->assignments);
  const auto devices = static_cast<std::ptrdiff_t>(problem.first_level_entry);
  std::copy(own.begin() + devices, own.end(), found->cost.begin() + devices);
  if (!solution.BetterThan(*found)) solution = *std::move(found);
}

// Runs the solver, and then breaks its ties: by the hinted nodes, and short of that by the racks.
inline Outcome SolveAndBreakTies(const Request& request, const Problem& problem,
                                 const SolverOptions& options, WorkBudget& budget) {
  const CapacityMeasures measures(problem, *request.state, *request.index, RoomBasis::kFree,
                                  &budget);
  if (measures.IsIncomplete()) return {};
  Solver solver(problem, measures, request.state->free(), options);
  Outcome outcome = solver.Solve(budget);
  if (outcome.best && !solver.has_broken_ties())
    UseFewerRacks(request, problem, measures, *outcome.best);
  if (outcome.best && !request.options->hints.empty()) {
    WorkBudget for_hints(SideWorkLimit(problem), *request.options);
    solver.FollowHints(*outcome.best, HintedNodes(request, problem), for_hints);
  }
  return outcome;
}

// Looks for a solution of `problem` that has every pod, each within its preferred local domain. The
// best such solution beats all others, and is far easier to find and prove with that rule required.
// An outcome with no solution proves nothing.
inline Outcome SolveWithLocalDomainsMet(const Request& request, const Problem& problem,
                                        WorkBudget& budget) {
  const std::optional<Problem> strict =
      request.Compile(request.gang->root, {.requires_local_domains = true});
  if (!strict) return {};
  Outcome outcome = SolveAndBreakTies(request, *strict, {.needs_every_pod = true}, budget);
  if (!outcome.best) return {};
  Cost& cost = outcome.best->cost;
  cost.insert(cost.begin(), problem.first_level_entry - strict->first_level_entry, 0);
  for (Assignment& assignment : outcome.best->assignments)
    assignment.strict = problem.RoleOf(assignment.leaf).strict_shape.has_value();
  return outcome;
}

}  // namespace gangfit::detail
