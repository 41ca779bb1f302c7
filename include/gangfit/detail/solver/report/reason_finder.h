// Finds why an infeasible gang does not fit, by solving relaxations of it.
//
// The reason is the first of these that applies:
//
//   1. The running members of a needed copy already break its required level.
//   2. With every topology rule, device rule and closed node dropped, a needed leaf has no
//      eligible node, or the gang is still proved not to fit.
//   3. It fits once the holds of other gangs are dropped.
//   4. It fits once device facts are trusted, devices are healthy, or device rules are dropped.
//   5. Otherwise no domain fits.
//
// That takes at most eleven solves, each of which stops at its first solution and has a work limit
// of its own, and then those of BlockerFinder. A solve that runs out counts as no evidence, so the
// reason may then be a later one than the true one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/request.h"
#include "gangfit/detail/solver/report/blocker_finder.h"
#include "gangfit/detail/solver/report/blocker_writer.h"
#include "gangfit/detail/solver/search/solve.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Writes `reason`, `message` and `blocker` of one plan. It borrows the request and the plan.
class ReasonFinder {
 public:
  // `work_limit` applies to each solve.
  ReasonFinder(const Request& request, std::int64_t work_limit, Plan& plan)
      : request_(&request), state_(request.state), work_limit_(work_limit), plan_(&plan) {}

  // REQUIRES: `problem` is the request's gang, and is proved not to fit.
  void Explain(const Problem& problem) {
    const UnitId broken =
        FindFatalUnit(problem, [&](UnitId id) { return problem.units[id].blocked; });
    if (broken.valid()) {
      WriteReason(
          problem, MeasuresOf(problem), Reason::kAnchorConflict,
          [&](BlockerWriter& writer, const Minimums&) { writer.WriteAnchorConflict(broken); });
      return;
    }
    const bool has_devices = problem.has_claims || problem.has_fabrics;
    if (ExplainWithoutRules(has_devices)) return;
    Reason reason = AreHoldsAtFault() ? Reason::kHeld : Reason::kNoDomainFits;
    if (has_devices && reason != Reason::kHeld) reason = DeviceRuleAtFault();
    ExplainShortfall(problem, MeasuresOf(problem), reason);
  }

 private:
  static constexpr std::int64_t kBlockerWorkPerNode = 8;  // enough to look into every rack

  // Drops the topology rules at and under the group. Returns whether any was more than a
  // preference.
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

  // Drops one kind of device rule at and under the group. Returns whether any was required.
  static bool DropDeviceRule(Group& group, DeviceRule Group::*rule) {
    bool dropped = std::exchange(group.*rule, DeviceRule::kNone) == DeviceRule::kRequired;
    for (Group& child : group.groups) dropped = DropDeviceRule(child, rule) || dropped;
    return dropped;
  }

  [[nodiscard]] CapacityMeasures MeasuresOf(const Problem& problem) const {
    return {problem, *state_, *request_->index};
  }

  Outcome FindAnySolution(const Problem& problem, const CapacityMeasures& measures) {
    WorkBudget budget(work_limit_, *request_->options);
    return RunSolver(problem, measures, state_->free(), {.stop_at_first_solution = true}, budget);
  }

  bool IsFoundToFit(const Group& root, CompileOptions compile_options = {}) {
    const std::optional<Problem> problem = request_->Compile(root, compile_options);
    return problem && FindAnySolution(*problem, MeasuresOf(*problem)).best;
  }

  // Returns the request with just its first `count` sets of closed nodes.
  [[nodiscard]] Request WithClosedNodes(std::size_t count) const {
    Request request = *request_;
    request.closed = request.closed.first(count);
    return request;
  }

  // Returns whether the gang is found to fit once it may use the nodes held for other gangs.
  bool AreHoldsAtFault() {
    const absl::Span<const ClosedNodes> closed = request_->closed;
    if (closed.empty() || closed.back().cause != Cause::kHeld) return false;
    const std::optional<Problem> problem =
        WithClosedNodes(closed.size() - 1).Compile(request_->gang->root);
    return problem && FindAnySolution(*problem, MeasuresOf(*problem)).best;
  }

  // Returns the reason for the mildest distrust of device facts without which `root` fits, if any.
  std::optional<Reason> DeviceTrustAtFault(const Group& root) {
    constexpr std::array kReasonByTrust = {
        std::pair(DeviceTrust::kUnenforced, Reason::kAssignmentNotEnforceable),
        std::pair(DeviceTrust::kStale, Reason::kDeviceDataStale),
        std::pair(DeviceTrust::kNotReady, Reason::kDeviceDataNotReady)};
    for (const auto& [trust, reason] : kReasonByTrust) {
      if (state_->devices().AnyNodeHas(trust) && IsFoundToFit(root, {.overlooked = trust}))
        return reason;
    }
    return std::nullopt;
  }

  // Returns the reason for the first relaxation of devices under which the gang fits, or else
  // kNoDomainFits.
  Reason DeviceRuleAtFault() {
    Group root = request_->gang->root;
    if (const std::optional<Reason> trust_reason = DeviceTrustAtFault(root)) return *trust_reason;
    if (IsFoundToFit(root, {.any_health = true})) return Reason::kDeviceUnhealthy;
    if (DropDeviceRule(root, &Group::fabric)) {
      // Facts that are stale or missing have taken their fabrics with them.
      if (!state_->devices().HasOnlyUnusableFacts() && IsFoundToFit(root))
        return Reason::kFabricUnavailable;
      if (const std::optional<Reason> trust_reason = DeviceTrustAtFault(root)) return *trust_reason;
    }
    if (DropDeviceRule(root, &Group::device_domain) && IsFoundToFit(root))
      return Reason::kDomainFragmented;
    return Reason::kNoDomainFits;
  }

  // Writes the plan and returns true if the gang is proved not to fit even without its rules.
  bool ExplainWithoutRules(bool has_devices) {
    Group root = request_->gang->root;
    const bool relaxed = DropTopologyRules(root) || has_devices || !request_->closed.empty();
    DropDeviceRule(root, &Group::fabric);
    DropDeviceRule(root, &Group::device_domain);
    const std::optional<Problem> compiled = WithClosedNodes(0).Compile(root, {.any_health = true});
    if (!compiled) return false;
    const Problem& problem = *compiled;
    std::optional<CapacityMeasures> own_measures;
    const CapacityMeasures& measures = own_measures.emplace(problem, *state_, *request_->index);

    std::vector<bool> eligible(problem.shapes.size());
    for (std::size_t shape = 0; shape < eligible.size(); ++shape) {
      eligible[shape] = measures.HasEligibleNode(shape);
    }
    const UnitId ineligible = FindFatalUnit(problem, [&](UnitId id) {
      return problem.units[id].kind == UnitKind::kLeaf && !eligible[problem.RoleOf(id).shape];
    });
    if (ineligible.valid()) {
      WriteReason(
          problem, measures, Reason::kNoEligibleNode,
          [&](BlockerWriter& writer, const Minimums&) { writer.WriteNoEligibleNode(ineligible); });
      return true;
    }
    if (relaxed) {
      const Outcome outcome = FindAnySolution(problem, measures);
      if (outcome.best || !outcome.proved) return false;
    }
    // The nearest miss counts no unhealthy device as room.
    own_measures.reset();
    const std::optional<Problem> healthy =
        has_devices ? WithClosedNodes(0).Compile(root) : std::nullopt;
    const Problem& shown = healthy ? *healthy : problem;
    ExplainShortfall(shown, MeasuresOf(shown), Reason::kInsufficientCapacity);
    return true;
  }

  // Finds the blocking unit, and writes the plan with its nearest miss.
  void ExplainShortfall(const Problem& problem, const CapacityMeasures& measures, Reason reason) {
    WriteReason(problem, measures, reason, [&](BlockerWriter& writer, const Minimums& minimums) {
      const std::int64_t work_limit = work_limit_ / 4 + kBlockerWorkPerNode * state_->node_count();
      writer.WriteShortfall(
          BlockerFinder(problem, minimums, measures, state_->free(), work_limit, *request_->options)
              .Find(),
          reason);
    });
  }

  // Sets the plan's reason, and lends `write` a writer for its blocker and message.
  void WriteReason(const Problem& problem, const CapacityMeasures& measures, Reason reason,
                   absl::FunctionRef<void(BlockerWriter&, const Minimums&)> write) {
    plan_->reason = reason;
    const Minimums minimums(problem);
    const PartialSolution partial(problem, measures, state_->free());
    BlockerWriter writer(partial, minimums, *state_, *plan_);
    write(writer, minimums);
  }

  const Request* request_;
  State* state_;
  std::int64_t work_limit_;
  Plan* plan_;
};

}  // namespace gangfit::detail
