// Plans moves on Kubernetes objects, and builds the objects that such tests share.
#pragma once

#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "fmt/format.h"
#include "gangfit/cluster.h"
#include "gangfit/manifests.h"
#include "gangfit/moves.h"
#include "gangfit/session.h"
#include "tests/formats/input.h"
#include "tests/formats/turns.h"
#include "tests/support/catch.h"
#include "tests/support/must.h"

namespace gangfit::formats_test::manifest_moves {

struct Dump {
  explicit Dump(const std::string& text, InputOptions options = {.for_moves = true}) {
    INFO(text);
    InputReader reader(std::move(options));
    std::istringstream stream(text);
    REQUIRE(reader.Read(stream, "a.yaml").ToString() == "OK");
    input = test::Must(reader.Finish(cluster));
  }

  absl::StatusOr<MovePlan> TryPlan(const MoveGoal& goal) {
    Session session = test::Must(cluster.OpenSession());
    return PlanMoves(input, session, goal);
  }

  Cluster cluster;
  Input input;
};

inline MovePlan PlanOf(const std::string& text, const MoveGoal& goal) {
  return test::Must(Dump(text).TryPlan(goal));
}

inline std::string TextOf(const std::vector<MoveStep>& steps) {
  std::vector<std::string> parts;
  for (const MoveStep& step : steps) {
    std::string& part = parts.emplace_back(step.gang + ":");
    for (const MovedPod& pod : step.pods) part += fmt::format(" {}>{}", pod.pod, pod.to);
  }
  return absl::StrJoin(parts, "; ");
}

// Returns the steps, as in "web: w0>b1; db: d0>a2 d1>a2", or else the verdict with its message.
inline std::string Outcome(const std::string& text, const MoveGoal& goal) {
  const MovePlan plan = PlanOf(text, goal);
  if (plan.verdict != MoveVerdict::kPlanned)
    return fmt::format("{} {}: {}", Name(plan.verdict), Name(plan.reason), plan.message);
  return TextOf(plan.steps) + (plan.optimal ? "" : " (not proved)");
}

inline std::string EmptyA1(const std::string& text) { return Outcome(text, {.empty = {"a1"}}); }

// `name` may go on with more metadata.
inline std::string Replica(const std::string& name, std::string_view node, int cpu,
                           std::string_view spec = "", std::string_view set = "web") {
  return Running(name + OwnedBy("apps/v1 ReplicaSet", set), node, cpu, spec);
}

inline std::string Web(const std::string& name) { return name + ", labels: {app: web}"; }

inline std::string Term(std::string_view kind, std::string_view app, std::string_view key) {
  return fmt::format(
      "affinity: {{{}: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: {}, "
      "labelSelector: {{matchLabels: {{app: {}}}}}}}]}}}}",
      kind, key, app);
}

inline constexpr std::string_view kSpreadOverRacks =
    "topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule, "
    "labelSelector: {matchLabels: {app: web}}}]";
inline constexpr std::string_view kConsent =
    ", annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'}";

inline std::string Budget(std::string_view name, std::string_view status) {
  return Manifest("policy/v1 PodDisruptionBudget", name,
                  "maxUnavailable: 1, selector: {matchLabels: {app: web}}", status);
}

}  // namespace gangfit::formats_test::manifest_moves
