#include "examples/cli/turns.h"

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "fmt/format.h"

namespace gangfit::cli {
namespace {

// Places the gang and makes the plan part of the session, so that later gangs see it.
absl::StatusOr<Plan> PlaceAndApply(const InputGang& input, Session& session) {
  const auto& [gang, options] = input.request;
  absl::StatusOr<Plan> plan = session.Place(gang, options);
  if (!plan.ok()) return Located(plan.status(), input);
  if (plan->verdict != Verdict::kPlaced) {
    Changes changes{.removed_holds = {plan->gang}};
    if (plan->hold) changes.holds = {*plan->hold};
    const absl::Status status = session.Update(changes);
    return status.ok() ? plan : status;
  }
  absl::Status status = session.Check(gang, *plan, options);
  if (status.ok()) status = session.Apply(gang, *plan);
  if (status.ok()) return plan;
  return absl::InternalError(
      fmt::format("the plan for {} does not hold: {}", plan->gang, status.ToString()));
}

// For a gang that has lost pods in this run. It is barred from every node.
absl::StatusOr<Plan> PlanWithNoPods(InputGang input, Session& session, std::int64_t lost) {
  input.request.gang.preempt = input.request.gang.repair = false;
  input.request.gang.hold_until.reset();
  input.request.options = {.masks = {{.allow = std::vector<std::string>()}}};
  absl::StatusOr<Plan> plan = PlaceAndApply(input, session);
  if (!plan.ok()) return plan;
  plan->lacking -= lost;
  if (plan->verdict == Verdict::kPlaced) return plan;
  plan->reason = Reason::kNoDomainFits;
  plan->message = fmt::format("{} loses pods in this run, and so gets none in it", plan->gang);
  plan->blocker = {};
  return plan;
}

absl::Status Explain(Outcome& outcome, Session& session) {
  if (!FoundNoRoom(outcome.plan)) return absl::OkStatus();
  absl::StatusOr<Explanation> explanation =
      session.Explain(outcome.gang.request.gang, outcome.gang.request.options);
  if (!explanation.ok()) return explanation.status();
  outcome.near_misses = std::move(explanation->near_misses);
  outcome.remedies = std::move(explanation->remedies);
  return absl::OkStatus();
}

// So that no later gang evicts them.
absl::Status Protect(const std::vector<const Pod*>& members, const Plan& plan, Session& session) {
  if (plan.pods.empty()) return absl::OkStatus();
  std::set<std::string_view> moved;
  for (const Eviction& eviction : plan.evictions) moved.insert(eviction.pod);
  Changes protection;
  for (const Pod* member : members) {
    if (!moved.contains(member->name)) protection.pods.emplace_back(*member).preemptible = false;
  }
  return session.Update(protection);
}

}  // namespace

absl::Status PlaceInTurn(std::vector<InputGang>& gangs, bool explains, Session& session, Run& run) {
  // Equal priorities keep the order of the input.
  std::multimap<std::int32_t, InputGang*, std::greater<>> by_priority;
  for (InputGang& gang : gangs) by_priority.emplace(gang.request.gang.priority, &gang);
  std::unordered_map<std::string_view, std::string_view> gang_of;
  std::unordered_map<std::string, std::vector<const Pod*>> members;
  for (const Pod& pod : run.cluster.pods) {
    if (pod.gang.empty()) continue;
    gang_of.emplace(pod.name, pod.gang);
    members[pod.gang].push_back(&pod);
  }
  std::unordered_map<std::string_view, std::int64_t> losses;
  for (const auto& [priority, next] : by_priority) {
    InputGang& gang = *next;
    const std::string& name = gang.request.gang.root.name;
    const auto lost = losses.find(name);
    absl::StatusOr<Plan> plan = lost == losses.end() ? PlaceAndApply(gang, session)
                                                     : PlanWithNoPods(gang, session, lost->second);
    if (!plan.ok()) return plan.status();
    for (const Eviction& eviction : plan->evictions) {
      if (const auto owner = gang_of.find(eviction.pod); owner != gang_of.end())
        ++losses[owner->second];
    }
    if (absl::Status status = Protect(members[name], *plan, session); !status.ok()) return status;
    if (plan->lacking == 0 && !plan->hold) continue;
    const bool is_due = explains && lost == losses.end();
    Outcome& outcome = run.outcomes.emplace_back(Outcome{std::move(gang), *std::move(plan)});
    if (absl::Status status = is_due ? Explain(outcome, session) : absl::OkStatus(); !status.ok())
      return status;
  }
  return absl::OkStatus();
}

}  // namespace gangfit::cli
