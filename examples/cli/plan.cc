#include "examples/cli/plan.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>
#include <string>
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
  if (!plan.ok() || plan->verdict != Verdict::kPlaced) return plan;
  absl::Status status = session.Check(gang, *plan, options);
  if (status.ok()) status = session.Apply(gang, *plan);
  if (status.ok()) return plan;
  return absl::InternalError(
      fmt::format("the plan for {} does not hold: {}", plan->gang, status.ToString()));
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
  InputReader reader({.strict = options.strict, .now = options.now});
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
  std::stable_sort(input->gangs.begin(), input->gangs.end(), [](const auto& a, const auto& b) {
    return a.request.gang.priority > b.request.gang.priority;
  });
  for (InputGang& gang : input->gangs) {
    if (options.budget) gang.request.options.budget = *options.budget;
    absl::StatusOr<Plan> plan = PlaceAndApply(gang, *session);
    if (!plan.ok()) return plan.status();
    if (plan->lacking > 0) run.outcomes.push_back({std::move(gang), *std::move(plan)});
  }
  return run;
}

}  // namespace gangfit::cli
