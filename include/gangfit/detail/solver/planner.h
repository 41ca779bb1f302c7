// From a gang to its Plan: compiles it, solves it, and then names the pods or finds the reason.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/solver/device_ids.h"
#include "gangfit/detail/solver/explainer.h"
#include "gangfit/detail/solver/gauges.h"
#include "gangfit/detail/solver/meter.h"
#include "gangfit/detail/solver/ranks.h"
#include "gangfit/detail/solver/request.h"
#include "gangfit/detail/solver/score.h"
#include "gangfit/detail/solver/solver.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

class Planner {
 public:
  explicit Planner(const Request& request)
      : request_(request), state_(request.state), options_(request.options) {}

  // False if the gang is past the limit on shapes. Call it first.
  bool Compile() {
    problem_ = request_.Compile(request_.gang->root);
    return problem_.has_value();
  }

  [[nodiscard]] const Request& request() const { return request_; }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): Compile has set it
  [[nodiscard]] const Problem& problem() const { return *problem_; }

  // `extra` adds to the default.
  [[nodiscard]] Meter NewMeter(std::int64_t extra = 0) const {
    return {options_->budget > 0 ? options_->budget
                                 : kBudget + kBudgetPerPod * problem().Lacking() + extra,
            *options_};
  }

  // For each solve that follows the search: for hints, or for the reason.
  [[nodiscard]] std::int64_t SideBudget() const {
    return std::min<std::int64_t>(500'000 + 1'000 * problem().Lacking(), 4'000'000);
  }

  // On the state as it is now. A solution that it finds is one of problem() as that then is.
  Outcome Solve(Meter& meter) {
    Outcome outcome = problem().preferring_pods > 0 ? SolveWithDomainsMet(meter) : Outcome();
    return outcome.best ? std::move(outcome) : Solve(problem(), meter);
  }

  // Makes problem() the gang as it is written again, and `solution` one of that.
  void Loosen(Solution& solution) {
    if (!std::exchange(is_strict_, false)) return;
    const std::size_t device_entries = problem().first_level;
    Compile();
    solution.cost.insert(solution.cost.begin(), problem().first_level - device_entries, 0);
    for (Assignment& assignment : solution.assignments)
      assignment.strict = problem().RoleOf(assignment.leaf).strict_shape.has_value();
  }

  // Names the pods, or finds the reason on the state as it is now. Call it once.
  Plan Report(Outcome&& outcome, const Meter& meter) {
    plan_.gang = request_.gang->root.name;
    plan_.lacking = problem().Lacking();
    plan_.work = meter.spent();
    const bool was_found = outcome.best.has_value();
    if (outcome.best && Name(problem(), *std::move(outcome.best))) {
      plan_.verdict = Verdict::kPlaced;
      plan_.optimal = outcome.proved;
    } else if (outcome.proved && !was_found) {
      plan_.verdict = Verdict::kInfeasible;
      Explainer(request_, SideBudget(), plan_).Explain(problem());
    } else {
      plan_.reason = Reason::kPlanningBudgetExceeded;
      plan_.message = fmt::format("{} before a placement for {} was found or ruled out",
                                  Why(meter.stop()), plan_.gang);
    }
    request_.index->Trim();
    return std::move(plan_);
  }

  // With no eviction.
  Plan Place() {
    Meter meter = NewMeter();
    return Report(Solve(meter), meter);
  }

  // After Report: the node of each pod of the plan.
  std::vector<Slot> TakeNodes() { return std::move(nodes_); }

 private:
  static constexpr std::int64_t kBudget = 10'000'000;
  static constexpr std::int64_t kBudgetPerPod = 2'000;

  static const char* Why(Stop stop) {
    if (stop == Stop::kCancelled) return "the search was cancelled";
    if (stop == Stop::kNone) return "packing a node's devices took too long";
    return stop == Stop::kDeadline ? "the deadline passed" : "the budget ran out";
  }

  // Writes the pods, cost and score, or nothing.
  bool Name(const Problem& problem, Solution&& solution) {
    Cost& cost = solution.cost;
    cost.erase(cost.begin(), cost.begin() + problem.first_level);
    std::vector<std::int64_t> by_level(cost.begin(), cost.end());
    const double score = Score(problem, solution, *state_, *request_.index);
    const ChosenFabrics fabrics = std::move(solution.fabrics);
    NamedPods named = Ranks::Name(
        problem, state_->nodes(), std::move(solution),
        request_.scrap != nullptr ? std::exchange(*request_.scrap, {}) : std::vector<PlacedPod>());
    if (problem.has_claims &&
        !DeviceNamer(problem, fabrics, state_->free(), *request_.index, *request_.options)
             .Name(named))
      return false;
    plan_.cost = std::move(by_level);
    plan_.score = score;
    plan_.pods = std::move(named.pods);
    nodes_ = std::move(named.nodes);
    return true;
  }

  // A whole plan in which every pod has its preferred local domain beats all others, and is far
  // easier to find and prove with that required. If there is one, the problem becomes the one it
  // solves.
  Outcome SolveWithDomainsMet(Meter& meter) {
    std::optional<Problem> strict =
        request_.Compile(request_.gang->root, {.domains_required = true});
    if (!strict) return {};
    Outcome outcome = Solve(*strict, meter, {.whole_or_nothing = true});
    is_strict_ = outcome.best.has_value();
    if (is_strict_) problem_ = std::move(strict);
    return outcome;
  }

  Outcome Solve(const Problem& problem, Meter& meter, const SolverOptions& options = {}) {
    const Gauges gauges(problem, *state_, *request_.index, Basis::kFree, &meter);
    if (gauges.WereStopped()) return {};
    Solver solver(problem, gauges, state_->free(), options);
    Outcome outcome = solver.Solve(meter);
    if (outcome.best && !options_->hints.empty()) {
      Meter hint_meter(SideBudget(), *options_);
      solver.FollowHints(*outcome.best, HintedNodes(problem), hint_meter);
    }
    return outcome;
  }

  [[nodiscard]] std::vector<Slot> HintedNodes(const Problem& problem) const {
    std::vector<Slot> nodes;
    for (const std::string& name : options_->hints) {
      if (const Slot node = state_->FindNode(name); node.valid()) nodes.push_back(node);
    }
    const DomainTree& tree = problem.TreeOf(problem.roles[kRootRole]);
    std::sort(nodes.begin(), nodes.end(),
              [&](Slot a, Slot b) { return tree.Before(Domain(a), Domain(b)); });
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return nodes;
  }

  Request request_;
  State* state_;
  const PlaceOptions* options_;
  std::optional<Problem> problem_;
  bool is_strict_ = false;
  Plan plan_;
  std::vector<Slot> nodes_;
};

}  // namespace gangfit::detail
