// The pod groups of Kubernetes, scheduler-plugins, Koordinator and Kueue, whose pods come apart.
#include <string>

#include "fmt/format.h"
#include "tests/formats/input.h"
#include "tests/formats/turns.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

constexpr const char* kRackConstraint = "schedulingConstraints: {topology: [{key: rack}]}";

// Each of its pods fills a node.
std::string NativeGroup(const std::string& name, int pods, int minimum,
                        const std::string& spec = "") {
  std::string text =
      Manifest("scheduling.k8s.io/v1beta1 PodGroup", "'" + name + "'",
               fmt::format("schedulingPolicy: {{gang: {{minCount: {}}}}}, {}", minimum, spec));
  for (int i = 0; i < pods; ++i)
    text += Pending(fmt::format("'{}-{}'", name, i), 4,
                    "schedulingGroup: {podGroupName: '" + name + "'}");
  return text;
}

std::string Composite(const std::string& name, int minimum, const std::string& spec = "") {
  return Manifest(
      "scheduling.k8s.io/v1alpha3 CompositePodGroup", name,
      fmt::format("schedulingPolicy: {{gang: {{minGroupCount: {}}}}}, {}", minimum, spec));
}

TEST_CASE("Kubernetes' pod group has a minimum, and may keep to one value of a node label") {
  CHECK(Verdicts(Racks("a1 b1") + NativeGroup("g", 3, 2)) == "g: 2");
  CHECK(Verdicts(Racks("a1 b1") + NativeGroup("g", 3, 3)) == "g: infeasible InsufficientCapacity");
  CHECK(Verdicts(Racks("a1 b1") + NativeGroup("g", 2, 2, kRackConstraint)) ==
        "g: infeasible NoDomainFits");
  CHECK(RacksUsed(Racks("a1 b1 b2") + NativeGroup("g", 2, 2, kRackConstraint)) == "b b");
}

TEST_CASE("a pod group with the basic policy is no gang") {
  CHECK(
      Verdicts(Racks("a1") + Replace(NativeGroup("g", 2, 2), "gang: {minCount: 2}", "basic: {}")) ==
      "g-0: 1; g-1: infeasible InsufficientCapacity");
}

TEST_CASE("a tree of pod groups is one gang with its root's name") {
  const std::string child = "parentCompositePodGroupName: root";
  const std::string groups = NativeGroup("x", 2, 2, child) + NativeGroup("y", 2, 2, child);
  const std::string nodes = Racks("a1 b1 b2 b3");
  CHECK(Verdicts(nodes + groups + Composite("root", 2)) == "root: 4");
  CHECK(Verdicts(nodes + groups + Composite("root", 2, kRackConstraint)) ==
        "root: infeasible NoDomainFits");
  CHECK(RacksUsed(nodes + groups + Composite("root", 1, kRackConstraint)) == "b b");
  CHECK(Verdicts(nodes + groups + Composite("root", 3)) == "root: waiting TooFewPods");
  CHECK(Verdicts(nodes + groups + Composite("root", 2, "parentCompositePodGroupName: top") +
                 Composite("top", 1)) == "top: 4");
  CHECK(Verdicts(nodes + NativeGroup("x", 2, 2, child)) == "x: undecided RuleNotEvaluated");
}

TEST_CASE("labels or annotations make pods one gang for scheduler-plugins, Koordinator and Kueue") {
  const auto [group, metadata] = GENERATE(table<std::string, std::string>({
      {Manifest("scheduling.x-k8s.io/v1alpha1 PodGroup", "g", "minMember: 2"),
       "labels: {scheduling.x-k8s.io/pod-group: g}"},
      {Manifest("scheduling.sigs.k8s.io/v1alpha1 PodGroup", "g", "minMember: 2"),
       "labels: {pod-group.scheduling.sigs.k8s.io: g}"},
      {"",
       "annotations: {gang.scheduling.koordinator.sh/name: g, "
       "gang.scheduling.koordinator.sh/min-available: '2'}"},
      {"",
       "labels: {kueue.x-k8s.io/pod-group-name: g}, "
       "annotations: {kueue.x-k8s.io/pod-group-total-count: '2'}"},
  }));
  CAPTURE(metadata);
  const std::string one = group + Pending("p, " + metadata, 4);
  const std::string two = one + Pending("q, " + metadata, 4);
  CHECK(Verdicts(Racks("a1 a2") + two) == "g: 2");
  CHECK(Verdicts(Racks("a1") + two) == "g: infeasible InsufficientCapacity");
  CHECK(Verdicts(Racks("a1 a2") + one) == "g: waiting TooFewPods");
  CHECK(Verdicts(Racks("a1 a2") + one + Running("q, " + metadata, "a1", 4)) == "g: 1");
}

TEST_CASE("a pod group gets the pods that a Job has yet to make for it") {
  const std::string text =
      NativeGroup("g", 0, 3) + BatchJob("job", 3, 4, "schedulingGroup: {podGroupName: g}");
  CHECK(Verdicts(Racks("a1 a2 a3") + text) == "g: 3");
  CHECK(Verdicts(Racks("a1 a2") + text) == "g: infeasible InsufficientCapacity");
}

TEST_CASE("a pod whose group is not in the input is undecided") {
  CHECK(Verdicts(Racks("a1") + Pending("p", 1, "schedulingGroup: {podGroupName: g}")) ==
        "p: undecided RuleNotEvaluated");
}

}  // namespace
}  // namespace gangfit::formats_test
