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

#include "absl/types/span.h"
#include "gangfit/detail/cluster/gang_pod.h"
#include "gangfit/detail/cluster/state.h"
#include "gangfit/detail/fit/fit_index.h"
#include "gangfit/detail/solver/blame.h"
#include "gangfit/detail/solver/compile.h"
#include "gangfit/detail/solver/device_ids.h"
#include "gangfit/detail/solver/gauges.h"
#include "gangfit/detail/solver/meter.h"
#include "gangfit/detail/solver/ranks.h"
#include "gangfit/detail/solver/score.h"
#include "gangfit/detail/solver/solver.h"
#include "gangfit/detail/solver/wording.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// The state and the index are worked on in place, and left as they were.
class Planner {
 public:
  Planner(State& state, FitIndex& index, const Gang& gang, absl::Span<const GangPod> pods,
          const PlaceOptions& options)
      : state_(&state), index_(&index), gang_(&gang), pods_(pods), options_(&options) {}

  // The gang must be valid. Call it once. Gives nothing if it is past the limit on shapes.
  std::optional<Plan> Place() {
    std::optional<Problem> problem = Compile(gang_->root);
    if (!problem) return std::nullopt;
    plan_.gang = gang_->root.name;
    plan_.lacking = problem->Lacking();
    Meter meter(options_->budget > 0 ? options_->budget : kBudget + kBudgetPerPod * plan_.lacking,
                *options_);
    Outcome outcome =
        problem->preferring_pods > 0 ? SolveWithDomainsMet(*problem, meter) : Outcome();
    if (!outcome.best) outcome = Solve(*problem, meter);
    plan_.work = meter.spent();
    if (outcome.best) {
      plan_.verdict = Verdict::kPlaced;
      plan_.optimal = outcome.proved;
      Cost& cost = outcome.best->cost;
      cost.erase(cost.begin(), cost.begin() + problem->first_level);
      plan_.cost.assign(cost.begin(), cost.end());
      plan_.score = Score(*problem, *outcome.best, *state_, *index_);
      const ChosenFabrics fabrics = std::move(outcome.best->fabrics);
      NamedPods named = Ranks::Name(*problem, state_->nodes(), *std::move(outcome.best));
      if (problem->has_claims) NameDevices(*problem, fabrics, state_->free(), named);
      plan_.pods = std::move(named.pods);
      nodes_ = std::move(named.nodes);
    } else if (outcome.proved) {
      plan_.verdict = Verdict::kInfeasible;
      plan_.reason = Explain(*problem);
    } else {
      plan_.reason = Reason::kPlanningBudgetExceeded;
      plan_.message = fmt::format("{} before a placement for {} was found or ruled out",
                                  Why(meter.stop()), plan_.gang);
    }
    index_->Trim();
    return std::move(plan_);
  }

  // After Place: the node of each pod of the plan.
  std::vector<Slot> TakeNodes() { return std::move(nodes_); }

 private:
  static constexpr std::int64_t kBudget = 10'000'000;
  static constexpr std::int64_t kBudgetPerPod = 2'000;
  static constexpr std::int64_t kBlamePerNode = 8;  // enough to look into every rack

  static const char* Why(Stop stop) {
    if (stop == Stop::kCancelled) return "the search was cancelled";
    return stop == Stop::kDeadline ? "the deadline passed" : "the budget ran out";
  }

  // For each solve that follows the search: for hints, or for the reason.
  [[nodiscard]] std::int64_t SideBudget() const {
    return std::min<std::int64_t>(500'000 + 1'000 * plan_.lacking, 4'000'000);
  }

  [[nodiscard]] std::optional<Problem> Compile(const Group& root,
                                               Reading reading = Reading::kAsWritten) const {
    return Compiler::Compile(*state_, root, options_->masks, pods_, reading);
  }

  // A whole plan in which every pod has its preferred local domain beats all others, and is far
  // easier to find and prove with that required. If there is one, `problem` becomes the one it
  // solves.
  Outcome SolveWithDomainsMet(Problem& problem, Meter& meter) {
    std::optional<Problem> strict = Compile(gang_->root, Reading::kDomainsRequired);
    if (!strict) return {};
    Outcome outcome = Solve(*strict, meter, {.whole_or_nothing = true});
    if (outcome.best) problem = *std::move(strict);
    return outcome;
  }

  Outcome Solve(const Problem& problem, Meter& meter, const SolverOptions& options = {}) {
    const Gauges gauges(problem, *state_, *index_);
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

  // Returns whether there was a rule to drop.
  static bool DropTopologyRules(Group& group) {
    bool dropped = !group.required.empty() || group.spread_pods || group.spread_replicas;
    group.required.clear();
    group.preferred.clear();
    group.spread_pods.reset();
    group.spread_replicas.reset();
    for (Group& child : group.groups) dropped = DropTopologyRules(child) || dropped;
    return dropped;
  }

  // Returns whether there was a required one.
  static bool DropDeviceRule(Group& group, DeviceRule Group::*rule) {
    bool dropped = std::exchange(group.*rule, DeviceRule::kNone) == DeviceRule::kRequired;
    for (Group& child : group.groups) dropped = DropDeviceRule(child, rule) || dropped;
    return dropped;
  }

  bool IsFoundToFit(const Group& root, Reading reading = Reading::kAsWritten) {
    const std::optional<Problem> problem = Compile(root, reading);
    if (!problem) return false;
    const Gauges gauges(*problem, *state_, *index_);
    Meter meter(SideBudget(), *options_);
    return Solver(*problem, gauges, state_->free(), {.any_plan_will_do = true})
        .Solve(meter)
        .best.has_value();
  }

  Reason RuleAtFault(const Problem& problem) {
    if (!problem.has_claims && !problem.has_fabrics) return Reason::kNoDomainFits;
    Group root = gang_->root;
    if (IsFoundToFit(root, Reading::kAnyHealth)) return Reason::kDeviceUnhealthy;
    if (DropDeviceRule(root, &Group::fabric) && IsFoundToFit(root))
      return Reason::kFabricUnavailable;
    if (DropDeviceRule(root, &Group::device_domain) && IsFoundToFit(root))
      return Reason::kDomainFragmented;
    return Reason::kNoDomainFits;
  }

  Reason Explain(const Problem& problem) {
    const UnitId broken = FindFatal(problem, [&](UnitId id) { return problem.units[id].blocked; });
    if (!broken.valid()) {
      if (const std::optional<Reason> reason =
              ExplainWithoutRules(problem.has_claims || problem.has_fabrics))
        return *reason;
    }
    const Reason reason = broken.valid() ? Reason::kAnchorConflict : RuleAtFault(problem);
    const Gauges gauges(problem, *state_, *index_);
    if (broken.valid()) {
      Word(problem, gauges,
           [&](Wording& wording, const Minimums&) { wording.BrokenAnchor(broken); });
      return reason;
    }
    return WordShortfall(problem, gauges, reason);
  }

  std::optional<Reason> ExplainWithoutRules(bool has_devices) {
    Group root = gang_->root;
    const bool relaxed = DropTopologyRules(root) || has_devices;
    DropDeviceRule(root, &Group::fabric);
    DropDeviceRule(root, &Group::device_domain);
    const std::optional<Problem> compiled = Compile(root, Reading::kAnyHealth);
    if (!compiled) return std::nullopt;
    const Problem& problem = *compiled;
    const Gauges gauges(problem, *state_, *index_);

    std::vector<bool> eligible(problem.shapes.size());
    for (std::size_t shape = 0; shape < eligible.size(); ++shape) {
      eligible[shape] = gauges.AnyEligible(shape);
    }
    const UnitId barred = FindFatal(problem, [&](UnitId id) {
      return problem.units[id].kind == UnitKind::kLeaf && !eligible[problem.RoleOf(id).shape];
    });
    if (barred.valid()) {
      Word(problem, gauges,
           [&](Wording& wording, const Minimums&) { wording.NoEligibleNode(barred); });
      return Reason::kNoEligibleNode;
    }
    if (relaxed) {
      Meter meter(SideBudget(), *options_);
      const Outcome outcome =
          Solver(problem, gauges, state_->free(), {.any_plan_will_do = true}).Solve(meter);
      if (outcome.best || !outcome.proved) return std::nullopt;
    }
    return WordShortfall(problem, gauges, Reason::kInsufficientCapacity);
  }

  Reason WordShortfall(const Problem& problem, const Gauges& gauges, Reason reason) {
    Word(problem, gauges, [&](Wording& wording, const Minimums& minimums) {
      const std::int64_t budget = SideBudget() / 4 + kBlamePerNode * state_->node_count();
      wording.Shortfall(Blamer(problem, minimums, gauges, state_->free(), budget, *options_).Find(),
                        reason);
    });
    return reason;
  }

  template <class Write>
  void Word(const Problem& problem, const Gauges& gauges, const Write& write) {
    const Minimums minimums(problem);
    const Trial trial(problem, gauges, state_->free());
    Wording wording(trial, minimums, *state_, plan_);
    write(wording, minimums);
  }

  State* state_;
  FitIndex* index_;
  const Gang* gang_;
  absl::Span<const GangPod> pods_;
  const PlaceOptions* options_;
  Plan plan_;
  std::vector<Slot> nodes_;
};

}  // namespace gangfit::detail
