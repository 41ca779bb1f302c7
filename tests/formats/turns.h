// Writes small clusters and workloads, and sums up what PlaceInTurns makes of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "fmt/format.h"
#include "gangfit/cluster.h"
#include "gangfit/manifests.h"
#include "gangfit/session.h"
#include "tests/formats/input.h"
#include "tests/support/catch.h"
#include "tests/support/must.h"

namespace gangfit::formats_test {

// Returns one document. `type` is as in "batch/v1 Job", and `name` may go on with more metadata.
// "$pod(cpu: 2)" in the spec stands for one container with those limits, and so those requests.
inline std::string Manifest(std::string_view type, std::string_view name, std::string spec,
                            std::string_view status = "") {
  constexpr std::string_view kMark = "$pod(";
  for (std::size_t at = spec.find(kMark); at != std::string::npos; at = spec.find(kMark)) {
    spec.replace(spec.find(')', at), 1, "}}}]");
    spec.replace(at, kMark.size(), "containers: [{name: main, resources: {limits: {");
  }
  const std::size_t space = type.find(' ');
  return fmt::format(
      "---\n{{apiVersion: {}, kind: {}, metadata: {{name: {}}},\n spec: {{{}}}, status: {{{}}}}}\n",
      type.substr(0, space), type.substr(space + 1), name, spec, status);
}

// Returns the nodes with these names. The label "rack" of each is the first letter of its name.
inline std::string Racks(const std::string& names, std::string_view allocatable = "cpu: 4") {
  std::string text;
  std::istringstream words(names);
  for (std::string name; words >> name;) {
    text += Manifest(
        "v1 Node",
        fmt::format("{0}, labels: {{rack: {1}, kubernetes.io/hostname: {0}}}", name, name[0]), "",
        fmt::format("allocatable: {{{}}}", allocatable));
  }
  return text;
}

inline std::string Pending(std::string_view name, int cpu, std::string_view spec = "") {
  return Manifest("v1 Pod", name, fmt::format("$pod(cpu: {}), {}", cpu, spec));
}

inline std::string Running(std::string_view name, std::string_view node, int cpu,
                           std::string_view spec = "") {
  return Manifest("v1 Pod", name, fmt::format("nodeName: {}, $pod(cpu: {}), {}", node, cpu, spec),
                  "phase: Running, conditions: [{type: Ready, status: 'True'}]");
}

// Returns the field `template` of a workload.
inline std::string PodTemplate(int cpu, std::string_view spec = "",
                               std::string_view metadata = "") {
  return fmt::format("template: {{metadata: {{{}}}, spec: {{$pod(cpu: {}), {}}}}}", metadata, cpu,
                     spec);
}

// Returns a gang that needs all its pods, which have the label "app: web".
inline std::string Deployment(std::string_view name, int pods, int cpu,
                              std::string_view spec = "") {
  return Manifest(
      "apps/v1 Deployment", name,
      fmt::format("replicas: {}, {}", pods, PodTemplate(cpu, spec, "labels: {app: web}")));
}

inline std::string BatchJob(std::string_view name, int pods, int cpu, std::string_view spec = "") {
  return Manifest("batch/v1 Job", name,
                  fmt::format("parallelism: {}, {}", pods, PodTemplate(cpu, spec)));
}

// Returns the metadata of an object that this one controls.
inline std::string OwnedBy(std::string_view type, std::string_view name) {
  const std::size_t space = type.find(' ');
  return fmt::format(
      ", ownerReferences: [{{apiVersion: {}, kind: {}, name: {}, controller: true}}]",
      type.substr(0, space), type.substr(space + 1), name);
}

inline std::vector<Plan> PlansInTurns(const std::string& text, const TurnOptions& options = {}) {
  INFO(text);
  InputReader reader({.for_turns = true});
  std::istringstream stream(text);
  REQUIRE(reader.Read(stream, "a.yaml").ToString() == "OK");
  Cluster cluster;
  const Input input = test::Must(reader.Finish(cluster));
  Session session = test::Must(cluster.OpenSession());
  std::vector<Plan> plans;
  for (Turn& turn : test::Must(PlaceInTurns(input, session, options)))
    plans.push_back(std::move(turn.explanation.plan));
  return plans;
}

// Returns each gang in turn with its number of new pods, or else its verdict and reason, as in
// "a: 2; b: infeasible QueueLimit".
inline std::string Verdicts(const std::string& text) {
  std::vector<std::string> parts;
  for (const Plan& plan : PlansInTurns(text)) {
    parts.push_back(
        plan.verdict == Verdict::kPlaced
            ? fmt::format("{}: {}", plan.gang, plan.pods.size())
            : fmt::format("{}: {} {}", plan.gang, Name(plan.verdict), Name(plan.reason)));
  }
  return absl::StrJoin(parts, "; ");
}

// Returns the first `letters` of each new pod's node, sorted within each gang, as in "a1 a2; b1".
inline std::string Hosts(const std::string& text, std::size_t letters = std::string::npos) {
  std::vector<std::string> parts;
  for (const Plan& plan : PlansInTurns(text)) {
    std::vector<std::string> nodes;
    for (const PlacedPod& pod : plan.pods) nodes.push_back(pod.node.substr(0, letters));
    std::sort(nodes.begin(), nodes.end());
    parts.push_back(nodes.empty() ? "none" : absl::StrJoin(nodes, " "));
  }
  return absl::StrJoin(parts, "; ");
}

inline std::string RacksUsed(const std::string& text) { return Hosts(text, 1); }

}  // namespace gangfit::formats_test
