// Finds why an infeasible gang does not fit, by solving it again with rules dropped.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "gangfit/detail/solver/blame.h"
#include "gangfit/detail/solver/gauges.h"
#include "gangfit/detail/solver/meter.h"
#include "gangfit/detail/solver/request.h"
#include "gangfit/detail/solver/solver.h"
#include "gangfit/detail/solver/wording.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Writes `reason`, `message` and `blocker` of one plan.
class Explainer {
 public:
  // `budget` is for each solve.
  Explainer(const Request& request, std::int64_t budget, Plan& plan)
      : request_(&request), state_(request.state), budget_(budget), plan_(&plan) {}

  void Explain(const Problem& problem) {
    const UnitId broken = FindFatal(problem, [&](UnitId id) { return problem.units[id].blocked; });
    if (broken.valid()) {
      Word(problem, GaugesOf(problem), Reason::kAnchorConflict,
           [&](Wording& wording, const Minimums&) { wording.BrokenAnchor(broken); });
      return;
    }
    const bool has_devices = problem.has_claims || problem.has_fabrics;
    if (ExplainWithoutRules(has_devices)) return;
    Reason reason = AreHoldsAtFault() ? Reason::kHeld : Reason::kNoDomainFits;
    if (has_devices && reason != Reason::kHeld) reason = DeviceRuleAtFault();
    WordShortfall(problem, GaugesOf(problem), reason);
  }

 private:
  static constexpr std::int64_t kBlamePerNode = 8;  // enough to look into every rack

  // Returns whether there was a rule to drop.
  static bool DropTopologyRules(Group& group) {
    bool dropped = !group.required.empty() || group.spread_pods || group.spread_replicas ||
                   group.together || group.exclusive;
    group.together.reset();
    group.exclusive.reset();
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

  [[nodiscard]] Gauges GaugesOf(const Problem& problem) const {
    return {problem, *state_, *request_->index};
  }

  Outcome FindAnyPlan(const Problem& problem, const Gauges& gauges) {
    Meter meter(budget_, *request_->options);
    return Solver(problem, gauges, state_->free(), {.any_plan_will_do = true}).Solve(meter);
  }

  bool IsFoundToFit(const Group& root, Reading reading = {}) {
    const std::optional<Problem> problem = request_->Compile(root, reading);
    return problem && FindAnyPlan(*problem, GaugesOf(*problem)).best;
  }

  // With just the first so many.
  [[nodiscard]] Request WithFences(std::size_t count) const {
    Request request = *request_;
    request.fences = request.fences.first(count);
    return request;
  }

  bool AreHoldsAtFault() {
    const absl::Span<const Fence> fences = request_->fences;
    if (fences.empty() || fences.back().cause != Cause::kHeld) return false;
    const std::optional<Problem> problem =
        WithFences(fences.size() - 1).Compile(request_->gang->root);
    return problem && FindAnyPlan(*problem, GaugesOf(*problem)).best;
  }

  std::optional<Reason> DoubtAtFault(const Group& root) {
    constexpr std::array kDoubts = {
        std::pair(DeviceTrust::kUnenforced, Reason::kAssignmentNotEnforceable),
        std::pair(DeviceTrust::kStale, Reason::kDeviceDataStale),
        std::pair(DeviceTrust::kNotReady, Reason::kDeviceDataNotReady)};
    for (const auto& [trust, reason] : kDoubts) {
      if (state_->devices().AnyNodeHas(trust) && IsFoundToFit(root, {.overlooked = trust}))
        return reason;
    }
    return std::nullopt;
  }

  Reason DeviceRuleAtFault() {
    Group root = request_->gang->root;
    if (const std::optional<Reason> doubt = DoubtAtFault(root)) return *doubt;
    if (IsFoundToFit(root, {.any_health = true})) return Reason::kDeviceUnhealthy;
    if (DropDeviceRule(root, &Group::fabric)) {
      // Facts that are stale or missing have taken their fabrics with them.
      if (!state_->devices().HasOnlyUnusableFacts() && IsFoundToFit(root))
        return Reason::kFabricUnavailable;
      if (const std::optional<Reason> doubt = DoubtAtFault(root)) return *doubt;
    }
    if (DropDeviceRule(root, &Group::device_domain) && IsFoundToFit(root))
      return Reason::kDomainFragmented;
    return Reason::kNoDomainFits;
  }

  // Returns whether it is proved not to fit even then.
  bool ExplainWithoutRules(bool has_devices) {
    Group root = request_->gang->root;
    const bool relaxed = DropTopologyRules(root) || has_devices || !request_->fences.empty();
    DropDeviceRule(root, &Group::fabric);
    DropDeviceRule(root, &Group::device_domain);
    const std::optional<Problem> compiled = WithFences(0).Compile(root, {.any_health = true});
    if (!compiled) return false;
    const Problem& problem = *compiled;
    const Gauges gauges = GaugesOf(problem);

    std::vector<bool> eligible(problem.shapes.size());
    for (std::size_t shape = 0; shape < eligible.size(); ++shape) {
      eligible[shape] = gauges.AnyEligible(shape);
    }
    const UnitId barred = FindFatal(problem, [&](UnitId id) {
      return problem.units[id].kind == UnitKind::kLeaf && !eligible[problem.RoleOf(id).shape];
    });
    if (barred.valid()) {
      Word(problem, gauges, Reason::kNoEligibleNode,
           [&](Wording& wording, const Minimums&) { wording.NoEligibleNode(barred); });
      return true;
    }
    if (relaxed) {
      const Outcome outcome = FindAnyPlan(problem, gauges);
      if (outcome.best || !outcome.proved) return false;
    }
    WordShortfall(problem, gauges, Reason::kInsufficientCapacity);
    return true;
  }

  void WordShortfall(const Problem& problem, const Gauges& gauges, Reason reason) {
    Word(problem, gauges, reason, [&](Wording& wording, const Minimums& minimums) {
      const std::int64_t budget = budget_ / 4 + kBlamePerNode * state_->node_count();
      wording.Shortfall(
          Blamer(problem, minimums, gauges, state_->free(), budget, *request_->options).Find(),
          reason);
    });
  }

  template <class Write>
  void Word(const Problem& problem, const Gauges& gauges, Reason reason, const Write& write) {
    plan_->reason = reason;
    const Minimums minimums(problem);
    const Trial trial(problem, gauges, state_->free());
    Wording wording(trial, minimums, *state_, *plan_);
    write(wording, minimums);
  }

  const Request* request_;
  State* state_;
  std::int64_t budget_;
  Plan* plan_;
};

}  // namespace gangfit::detail
