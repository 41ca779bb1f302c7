#include "examples/cli/plan.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "examples/cli/files.h"
#include "examples/cli/turns.h"
#include "fmt/format.h"
#include "gangfit/cluster.h"
#include "gangfit/manifests.h"
#include "gangfit/plan.h"
#include "gangfit/session.h"

namespace gangfit::cli {
namespace {

absl::Status PlaceInOneRound(Input& input, Session& session, Run& run) {
  std::vector<GangRequest> requests;
  std::unordered_map<std::string, InputGang*> by_name;
  for (InputGang& gang : input.gangs) {
    requests.push_back(gang.request);
    by_name.emplace(gang.request.gang.root.name, &gang);
  }
  absl::StatusOr<Round> round = session.RunRound(input.pool_setup, requests);
  if (!round.ok()) return round.status();
  // A host's round goes on without a faulty object. In a file it is a slip, to be put right.
  if (!round->faults.empty()) {
    const RoundFault& fault = round->faults.front();
    const absl::Status refusal = absl::InvalidArgumentError(fault.message);
    return fault.kind == FaultKind::kGang ? Located(refusal, *by_name.at(fault.name)) : refusal;
  }
  for (PoolPlan& each : round->gangs) {
    InputGang& gang = *by_name.at(each.plan.gang);
    run.outcomes.push_back({std::move(gang), std::move(each.plan), std::move(each.pool),
                            each.priority, each.borrowed, each.needs_releasing,
                            std::move(each.earlier_hold)});
  }
  run.pools = std::move(round->pools);
  return absl::OkStatus();
}

absl::Status Measure(const std::vector<InputGang>& gangs, bool takes_all, Session& session,
                     Run& run) {
  for (const InputGang& input : gangs) {
    const auto plan = session.Place(input.request.gang, {.budget = 1});
    if (!takes_all && plan.ok() && plan->lacking == 0) continue;
    absl::StatusOr<Capacity> capacity = session.Measure(input.request.gang, input.request.options);
    if (!capacity.ok()) return Located(capacity.status(), input);
    run.capacities.push_back(*std::move(capacity));
  }
  return absl::OkStatus();
}

absl::Status Admit(Input& input, Session& session, Run& run) {
  for (InputGang& gang : input.gangs) {
    absl::StatusOr<std::vector<PoolPlan>> pools =
        session.Admit(input.pool_setup, gang.request.gang, gang.request.options);
    if (!pools.ok()) return Located(pools.status(), gang);
    run.admissions.push_back({std::move(gang), *std::move(pools)});
  }
  return absl::OkStatus();
}

// As a dump, in which published devices are the nodes' own. Check validates a gang before it looks
// at the plan.
absl::Status Convert(Input& input, Session& session, Run& run) {
  std::vector<GangRequest> requests;
  for (InputGang& gang : input.gangs) {
    const absl::Status status = session.Check(gang.request.gang, {}, gang.request.options);
    if (absl::IsInvalidArgument(status)) return Located(status, gang);
    requests.push_back(std::move(gang.request));
  }
  absl::StatusOr<std::string> dump = session.DumpRound(input.pool_setup, requests);
  if (!dump.ok()) return dump.status();
  run.scenario = *std::move(dump);
  return absl::OkStatus();
}

absl::Status KeepWanted(const PlanOptions& options, std::vector<InputGang>& gangs) {
  if (options.shape) {
    gangs.clear();
    gangs.push_back({.request = {{*options.shape}}, .origin = {"--pod"}});
  }
  for (const std::string& name : options.gangs) {
    const auto is_it = [&](const InputGang& gang) { return gang.request.gang.root.name == name; };
    if (std::none_of(gangs.begin(), gangs.end(), is_it))
      return absl::InvalidArgumentError(fmt::format(R"(--gang: the input has no gang "{}")", name));
  }
  const std::vector<std::string>& names = options.gangs;
  std::vector<InputGang> wanted;
  for (InputGang& gang : gangs) {
    if (options.budget) gang.request.options.budget = *options.budget;
    if (names.empty() ||
        std::find(names.begin(), names.end(), gang.request.gang.root.name) != names.end())
      wanted.push_back(std::move(gang));
  }
  gangs = std::move(wanted);
  return absl::OkStatus();
}

absl::Status Answer(const PlanOptions& options, Input& input, Session& session, Run& run) {
  if (options.command == Command::kRound) return PlaceInOneRound(input, session, run);
  if (options.command == Command::kCapacity)
    return Measure(input.gangs, !options.gangs.empty(), session, run);
  if (options.command == Command::kConvert) return Convert(input, session, run);
  if (options.command == Command::kAdmit) return Admit(input, session, run);
  return PlaceInTurn(input.gangs, options.explains, session, run);
}

absl::Status WarnOfRivals(Cluster& cluster, Run& run) {
  absl::StatusOr<Session> untouched = cluster.OpenSession();
  if (!untouched.ok()) return untouched.status();
  bool has_rivals = false;
  for (const Outcome& outcome : run.outcomes) {
    has_rivals = has_rivals || !outcome.plan.pods.empty();
    if (!has_rivals || outcome.plan.verdict != Verdict::kInfeasible) continue;
    const auto alone = untouched->Place(outcome.gang.request.gang, outcome.gang.request.options);
    if (alone.ok() && alone->verdict == Verdict::kPlaced)
      run.warnings.push_back(
          fmt::format("{} fits alone, but gangs ahead of it in this run take its room; see --gang",
                      alone->gang));
  }
  return absl::OkStatus();
}

absl::Status WarnOfGaps(const Cluster& cluster, const Input& input, const std::vector<Node>& nodes,
                        std::vector<std::string>& warnings) {
  const absl::StatusOr<ClusterStats> stats = cluster.Stats();
  if (!stats.ok()) return stats.status();
  if (input.gangs.empty()) warnings.emplace_back("the input has no gangs");
  if (stats->nodes == 0) warnings.emplace_back("the input has no nodes");
  for (const Queue& queue : input.pool_setup.queues) {
    for (const auto& limit : queue.limits) {
      const auto has_it = [&](const Node& node) { return node.allocatable.contains(limit.first); };
      if (limit.first != "pods" && std::none_of(nodes.begin(), nodes.end(), has_it))
        warnings.push_back(fmt::format(R"(queue {} has a limit of "{}", which no node has)",
                                       queue.name, limit.first));
    }
  }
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
  InputReader reader(options.input);
  std::vector<std::string> files;
  for (const std::string& path : options.files) {
    if (absl::Status status = ReadPath(path, reader, files); !status.ok()) return status;
  }
  Cluster cluster;
  absl::StatusOr<Input> input = reader.Finish(cluster);
  if (!input.ok()) return input.status();
  if (absl::Status status = KeepWanted(options, input->gangs); !status.ok()) return status;
  if (options.input.strict && input->gangs.empty())
    return absl::InvalidArgumentError("the input has no gangs");
  Run run{.cluster = std::move(input->loaded),
          .files = std::move(files),
          .warnings = std::move(input->warnings)};
  if (absl::Status status = WarnOfGaps(cluster, *input, run.cluster.nodes, run.warnings);
      !status.ok())
    return status;

  absl::StatusOr<Session> session = cluster.OpenSession();
  if (!session.ok()) return session.status();
  absl::Status status = Answer(options, *input, *session, run);
  if (status.ok() && options.command == Command::kExplain) status = WarnOfRivals(cluster, run);
  if (!status.ok()) return status;
  return run;
}

}  // namespace gangfit::cli
