#include "examples/cli/plan.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <iostream>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fmt/format.h"
#include "gangfit/cluster.h"
#include "gangfit/manifests.h"
#include "gangfit/plan.h"
#include "gangfit/session.h"

namespace gangfit::cli {
namespace {

absl::Status ReadFile(const std::string& path, InputReader& reader) {
  if (path == "-") return reader.Read(std::cin, "<stdin>");
  std::ifstream file(path, std::ios::binary);
  file.peek();  // a directory opens, and fails only when read
  if (!file) return absl::InvalidArgumentError(fmt::format("{}: {}", path, std::strerror(errno)));
  return reader.Read(file, path);
}

// Places the gang and makes the plan part of the session, so that later gangs see it.
absl::StatusOr<Plan> PlaceAndApply(const InputGang& input, Session& session) {
  const auto& [gang, options] = input.request;
  absl::StatusOr<Plan> plan = session.Place(gang, options);
  if (absl::IsInvalidArgument(plan.status())) {
    return input.origin.Refusal(std::string(plan.status().message()));
  }
  if (!plan.ok()) return plan;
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

// No gang both gets pods and loses some.
absl::Status PlaceInTurn(std::vector<InputGang>& gangs, Session& session, Run& run) {
  std::stable_sort(gangs.begin(), gangs.end(), [](const auto& a, const auto& b) {
    return a.request.gang.priority > b.request.gang.priority;
  });
  std::unordered_map<std::string_view, std::string_view> gang_of;
  std::unordered_multimap<std::string_view, const Pod*> members;
  for (const Pod& pod : run.cluster.pods) {
    if (pod.gang.empty()) continue;
    gang_of.emplace(pod.name, pod.gang);
    members.emplace(pod.gang, &pod);
  }
  std::unordered_map<std::string_view, std::int64_t> losses;
  for (InputGang& gang : gangs) {
    const std::string& name = gang.request.gang.root.name;
    const auto lost = losses.find(name);
    absl::StatusOr<Plan> plan = lost == losses.end() ? PlaceAndApply(gang, session)
                                                     : PlanWithNoPods(gang, session, lost->second);
    if (!plan.ok()) return plan.status();
    for (const Eviction& eviction : plan->evictions) {
      if (const auto owner = gang_of.find(eviction.pod); owner != gang_of.end())
        ++losses[owner->second];
    }
    Changes protection;
    for (auto [member, end] = members.equal_range(name); member != end && !plan->pods.empty();
         ++member) {
      const auto is_it = [&](const Eviction& moved) { return moved.pod == member->second->name; };
      if (std::none_of(plan->evictions.begin(), plan->evictions.end(), is_it))
        protection.pods.emplace_back(*member->second).preemptible = false;
    }
    if (absl::Status status = session.Update(protection); !status.ok()) return status;
    if (plan->lacking > 0 || plan->hold)
      run.outcomes.push_back({std::move(gang), *std::move(plan)});
  }
  return absl::OkStatus();
}

absl::Status PlaceInOneRound(Input& input, Session& session, Run& run) {
  std::vector<GangRequest> requests;
  std::unordered_map<std::string, InputGang*> by_name;
  for (InputGang& gang : input.gangs) {
    requests.push_back(gang.request);
    by_name.emplace(gang.request.gang.root.name, &gang);
  }
  absl::StatusOr<Round> round = session.RunRound(input.pool_setup, requests);
  if (absl::IsInvalidArgument(round.status())) {
    const std::string message(round.status().message());
    const auto culprit =
        std::find_if(input.gangs.begin(), input.gangs.end(), [&](const InputGang& gang) {
          return message.starts_with(fmt::format("gang \"{}\":", gang.request.gang.root.name));
        });
    if (culprit != input.gangs.end()) return culprit->origin.Refusal(message);
  }
  if (!round.ok()) return round.status();
  for (auto& [plan, pool, priority, borrowed] : round->gangs) {
    InputGang& gang = *by_name.at(plan.gang);
    run.outcomes.push_back({std::move(gang), std::move(plan), std::move(pool), priority, borrowed});
  }
  run.pools = std::move(round->pools);
  return absl::OkStatus();
}

absl::Status WarnOfGaps(const Cluster& cluster, const Input& input,
                        std::vector<std::string>& warnings) {
  const absl::StatusOr<ClusterStats> stats = cluster.Stats();
  if (!stats.ok()) return stats.status();
  if (input.gangs.empty()) warnings.emplace_back("the input has no gangs");
  if (stats->nodes == 0) warnings.emplace_back("the input has no nodes");
  if (const std::vector<std::string>& strays = stats->stray_pods; !strays.empty()) {
    const std::string others =
        strays.size() > 1 ? fmt::format(" and {} more", strays.size() - 1) : "";
    warnings.push_back(fmt::format("left out pods whose nodes are not in the input: {}{}",
                                   strays.front(), others));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Run> PlanFiles(const PlanOptions& options) {
  InputReader reader({.strict = options.strict, .for_round = options.is_round, .now = options.now});
  for (const std::string& path : options.files) {
    if (absl::Status status = ReadFile(path, reader); !status.ok()) return status;
  }
  Cluster cluster;
  absl::StatusOr<Input> input = reader.Finish(cluster);
  if (!input.ok()) return input.status();
  if (options.strict && input->gangs.empty())
    return absl::InvalidArgumentError("the input has no gangs");
  Run run{.cluster = std::move(input->loaded), .warnings = std::move(input->warnings)};
  if (absl::Status status = WarnOfGaps(cluster, *input, run.warnings); !status.ok()) return status;

  absl::StatusOr<Session> session = cluster.OpenSession();
  if (!session.ok()) return session.status();
  for (InputGang& gang : input->gangs) {
    if (options.budget) gang.request.options.budget = *options.budget;
  }
  const absl::Status status = options.is_round ? PlaceInOneRound(*input, *session, run)
                                               : PlaceInTurn(input->gangs, *session, run);
  if (!status.ok()) return status;
  return run;
}

}  // namespace gangfit::cli
