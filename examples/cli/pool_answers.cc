#include "examples/cli/pool_answers.h"

#include <cstddef>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "examples/cli/planned_pods.h"
#include "fmt/format.h"
#include "gangfit/plan.h"
#include "gangfit/pools.h"

namespace gangfit::cli {
namespace {

// Returns whether one of the gang's ignored rules could overturn the plan's verdict.
bool IsInDoubt(const InputGang& gang, const Plan& plan) {
  return plan.verdict == Verdict::kInfeasible ? gang.may_be_let_in
                                              : gang.may_be_barred && !plan.pods.empty();
}

Plan InDoubt(const InputGang& gang, const Plan& plan) {
  return {.gang = plan.gang,
          .lacking = plan.lacking,
          .reason = Reason::kRuleNotEvaluated,
          .message = fmt::format("{} {}, but this is not evaluated: {}", plan.gang,
                                 plan.pods.empty() ? "does not fit" : "fits",
                                 absl::StrJoin(gang.ignored, "; "))};
}

// A host's round goes on without a faulty object. In a file it is a slip, to be put right.
absl::StatusOr<Round> RoundOf(const std::unordered_map<std::string, const InputGang*>& gangs,
                              const Input& input, Session& session) {
  std::vector<GangRequest> requests;
  for (const InputGang& gang : input.gangs) {
    if (gangs.contains(gang.request.gang.root.name)) requests.push_back(gang.request);
  }
  absl::StatusOr<Round> round = session.RunRound(input.pool_setup, requests);
  if (!round.ok() || round->faults.empty()) return round;
  const RoundFault& fault = round->faults.front();
  const absl::Status refusal = absl::InvalidArgumentError(fault.message);
  return fault.kind == FaultKind::kGang ? Located(refusal, *gangs.at(fault.name)) : refusal;
}

// Returns the changes that a cluster would report once the plan is carried out.
Changes AsReported(const Gang& gang, const Plan& plan) {
  Changes changes;
  for (const Eviction& eviction : plan.evictions) changes.removed_pods.push_back(eviction.pod);
  for (const PlacedPod& pod : plan.pods) changes.pods.push_back(AsRunning(pod, gang.root));
  return changes;
}

}  // namespace

absl::Status PlaceInOneRound(const Input& input, Session& session, Run& run) {
  std::unordered_map<std::string, const InputGang*> in_round;
  std::vector<Outcome> left_out;
  for (const InputGang& gang : input.gangs) {
    if (gang.ruling) left_out.push_back({gang, *gang.ruling});
    if (!gang.ruling) in_round.emplace(gang.request.gang.root.name, &gang);
  }
  for (const InputGang& gang : input.unplanned)
    left_out.push_back({gang, gang.ruling.value_or(Plan())});

  // A gang in doubt must take no room from the others, so the round is run again without it.
  absl::StatusOr<Round> round;
  for (std::size_t count = in_round.size() + 1; in_round.size() < count;) {
    count = in_round.size();
    round = RoundOf(in_round, input, session);
    if (!round.ok()) return round.status();
    for (const PoolPlan& each : round->gangs) {
      const InputGang& gang = *in_round.at(each.plan.gang);
      if (!IsInDoubt(gang, each.plan)) continue;
      left_out.push_back({gang, InDoubt(gang, each.plan)});
      in_round.erase(each.plan.gang);
    }
  }
  for (PoolPlan& each : round->gangs) {
    const InputGang& gang = *in_round.at(each.plan.gang);
    run.outcomes.push_back({gang, std::move(each.plan), std::move(each.pool), each.priority,
                            each.borrowed, each.needs_releasing, std::move(each.earlier_hold)});
  }
  run.outcomes.insert(run.outcomes.end(), left_out.begin(), left_out.end());
  run.pools = std::move(round->pools);
  return absl::OkStatus();
}

absl::Status AddTheOnlyPool(Session& session, Run& run) {
  // A round in which no gang may have a node changes nothing, and counts what they all ask for.
  std::vector<GangRequest> requests;
  for (const Outcome& outcome : run.outcomes) {
    if (outcome.gang.ruling || outcome.plan.reason == Reason::kInvalidGang) continue;
    const Gang& gang = outcome.gang.request.gang;
    requests.push_back({gang, {.masks = {{.allow = std::vector<std::string>()}}}});
    if (absl::Status status = session.Update(AsReported(gang, outcome.plan)); !status.ok())
      return status;
  }
  absl::StatusOr<Round> round = session.RunRound({}, requests);
  if (!round.ok()) return round.status();
  for (Outcome& outcome : run.outcomes) {
    outcome.priority = outcome.gang.request.gang.priority;
    if (!outcome.plan.pods.empty()) outcome.pool = round->pools.at(0).pool;
  }
  run.pools = std::move(round->pools);
  return absl::OkStatus();
}

absl::Status Admit(const Input& input, Session& session, Run& run) {
  for (const InputGang& gang : input.gangs) {
    absl::StatusOr<std::vector<PoolPlan>> pools =
        session.Admit(input.pool_setup, gang.request.gang, gang.request.options);
    if (!pools.ok()) return Located(pools.status(), gang);
    for (PoolPlan& each : *pools) {
      if (gang.ruling) each.plan = *gang.ruling;
      if (IsInDoubt(gang, each.plan)) each.plan = InDoubt(gang, each.plan);
    }
    run.admissions.push_back({gang, *std::move(pools)});
  }
  for (const InputGang& gang : input.unplanned)
    run.admissions.push_back({gang, {{gang.ruling.value_or(Plan())}}});
  return absl::OkStatus();
}

}  // namespace gangfit::cli
