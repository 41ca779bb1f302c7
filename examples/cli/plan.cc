#include "examples/cli/plan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "examples/cli/files.h"
#include "examples/cli/goal_flags.h"
#include "examples/cli/move_answer.h"
#include "examples/cli/pool_answers.h"
#include "examples/cli/summaries.h"
#include "fmt/format.h"
#include "gangfit/cluster.h"
#include "gangfit/manifests.h"
#include "gangfit/plan.h"
#include "gangfit/scenario.h"
#include "gangfit/session.h"

namespace gangfit::cli {
namespace {

absl::Status TakeTurns(const Input& input, const TurnOptions& options, Session& session, Run& run) {
  absl::StatusOr<std::vector<Turn>> turns = PlaceInTurns(input, session, options);
  if (!turns.ok()) return turns.status();
  for (Turn& turn : *turns) {
    Outcome& outcome =
        run.outcomes.emplace_back(Outcome{.gang = *turn.gang,
                                          .plan = std::move(turn.explanation.plan),
                                          .near_misses = std::move(turn.explanation.near_misses),
                                          .remedies = std::move(turn.explanation.remedies),
                                          .fits_alone = turn.fits_alone});
    if (!turn.unevaluated_rule.empty()) outcome.gang.ignored.push_back(turn.unevaluated_rule);
  }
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
  if (!input.goal) return absl::OkStatus();
  absl::StatusOr<Scenario> scenario = ReadScenario(run.scenario);
  if (!scenario.ok()) return scenario.status();
  scenario->goal = input.goal;
  scenario->goal_budget = input.goal_budget;
  run.scenario = ToJson(*scenario);
  return absl::OkStatus();
}

bool HasMoves(const Group& group) {
  return group.moves != Moves::kNever ||
         std::any_of(group.groups.begin(), group.groups.end(), HasMoves);
}

bool IsWanted(const PlanOptions& options, const InputGang& gang) {
  const std::vector<std::string>& wanted = options.gangs;
  return wanted.empty() ||
         std::find(wanted.begin(), wanted.end(), gang.request.gang.root.name) != wanted.end();
}

// Drops the gangs that are not asked about. One whose pods a remedy may move has to stay, and gets
// the last turn, so that it takes no room from the others.
absl::Status KeepWanted(const PlanOptions& options, Input& input) {
  if (options.shape) {
    input.gangs = {{.request = {{*options.shape}}, .origin = {"--pod"}}};
    input.unplanned.clear();
  }
  for (const std::string& name : options.gangs) {
    if (absl::Status status = CheckGangName("--gang", name, input); !status.ok()) return status;
  }
  for (std::vector<InputGang>* gangs : {&input.gangs, &input.unplanned}) {
    std::erase_if(*gangs, [&](const InputGang& gang) {
      const bool may_move = options.input.for_moves && HasMoves(gang.request.gang.root);
      return !IsWanted(options, gang) && !may_move;
    });
    for (InputGang& gang : *gangs) {
      if (options.budget) gang.request.options.budget = *options.budget;
      if (IsWanted(options, gang)) continue;
      gang.request.gang.priority = INT32_MIN;
      gang.request.options.budget = 1;
    }
  }
  return absl::OkStatus();
}

// Only `move` plans for a goal, and `convert` keeps it.
absl::Status NoteUnusedGoal(const PlanOptions& options, Input& input) {
  if (!input.goal || options.command == Command::kMove || options.command == Command::kConvert)
    return absl::OkStatus();
  constexpr std::string_view kCause = "goal: only `gangfit move` plans for it";
  if (options.input.strict) return input.goal_origin.Refusal(kCause);
  input.warnings.push_back(
      fmt::format("{}: {}, so it is ignored", input.goal_origin.ToString(), kCause));
  return absl::OkStatus();
}

absl::Status Answer(const PlanOptions& options, Input& input, Session& session, Run& run) {
  if (options.command == Command::kAdmit) return Admit(input, session, run);
  if (options.command == Command::kMove) return AnswerMove(options, input, session, run);
  if (options.command == Command::kRound) {
    if (!input.is_for_turns) return PlaceInOneRound(input, session, run);
    const absl::Status status = TakeTurns(input, {.preempt = true}, session, run);
    return status.ok() ? AddTheOnlyPool(session, run) : status;
  }
  if (options.command == Command::kPlan || options.command == Command::kExplain)
    return TakeTurns(input, {.explain = options.explains}, session, run);
  // A gang that is short of pods would pass for one that fits nowhere.
  const auto leave_out = [&](const InputGang& gang) {
    if (gang.ruling) run.warnings.push_back("left out: " + gang.ruling->message);
    return gang.ruling.has_value();
  };
  std::erase_if(input.gangs, leave_out);
  std::erase_if(input.unplanned, leave_out);
  if (options.command == Command::kConvert) return Convert(input, session, run);
  return Measure(input.gangs, !options.gangs.empty(), session, run);
}

void WarnOfRivals(Run& run) {
  for (const Outcome& outcome : run.outcomes) {
    if (outcome.fits_alone)
      run.warnings.push_back(
          fmt::format("{} fits alone, but gangs ahead of it in this run take its room; see --gang",
                      outcome.plan.gang));
  }
}

void NameJobsOfVictims(const Input& input, Run& run) {
  for (const Outcome& outcome : run.outcomes) {
    for (const Eviction& eviction : outcome.plan.evictions) run.jobs.try_emplace(eviction.pod);
    for (const Remedy& remedy : outcome.remedies) {
      for (const Eviction& eviction : remedy.plan.evictions) run.jobs.try_emplace(eviction.pod);
    }
  }
  for (std::size_t i = 0; i < input.loaded.pods.size() && !run.jobs.empty(); ++i) {
    if (const auto victim = run.jobs.find(input.loaded.pods[i].name); victim != run.jobs.end())
      victim->second = input.JobOf(i);
  }
}

absl::Status WarnOfGaps(const Cluster& cluster, const Input& input,
                        std::vector<std::string>& warnings) {
  const std::vector<Node>& nodes = input.loaded.nodes;
  const absl::StatusOr<ClusterStats> stats = cluster.Stats();
  if (!stats.ok()) return stats.status();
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
  if (absl::Status status = KeepWanted(options, *input); !status.ok()) return status;
  if (absl::Status status = NoteUnusedGoal(options, *input); !status.ok()) return status;
  if (options.command != Command::kMove && input->gangs.empty() && input->unplanned.empty()) {
    if (options.input.strict) return absl::InvalidArgumentError("the input has no gangs");
    input->warnings.emplace_back("the input has no gangs");
  }
  Run run{.files = std::move(files), .warnings = std::move(input->warnings)};
  if (absl::Status status = WarnOfGaps(cluster, *input, run.warnings); !status.ok()) return status;

  absl::StatusOr<Session> session = cluster.OpenSession();
  if (!session.ok()) return session.status();
  if (absl::Status status = Answer(options, *input, *session, run); !status.ok()) return status;
  std::erase_if(run.outcomes, [&](const Outcome& each) { return !IsWanted(options, each.gang); });
  if (options.command == Command::kExplain) WarnOfRivals(run);
  NameJobsOfVictims(*input, run);
  run.cluster = std::move(input->loaded);
  return run;
}

}  // namespace gangfit::cli
