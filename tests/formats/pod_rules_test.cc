// What admission adds to a pod, and which nodes kube-scheduler's filters then leave it.
#include <string>

#include "tests/formats/input.h"
#include "tests/formats/turns.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

TEST_CASE("a LimitRange gives a request to a container that has none, in its own namespace") {
  const std::string text =
      Racks("a1") +
      Manifest("v1 LimitRange", "r", "limits: [{type: Container, defaultRequest: {cpu: 2}}]");
  const std::string spec = "parallelism: 4, template: {spec: {$pod()}}";
  CHECK(Verdicts(text + Manifest("batch/v1 Job", "job", spec)) == "job: 2");
  CHECK(Verdicts(text + Manifest("batch/v1 Job", "job, namespace: x", spec)) == "x/job: 4");
  CHECK(Verdicts(text + BatchJob("job", 4, 1)) == "job: 4");
}

TEST_CASE("a RuntimeClass adds its overhead and its node selector") {
  const std::string text = Racks("a1 b1") + BatchJob("job", 4, 1, "runtimeClassName: vm");
  CHECK(Hosts(text + R"(---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: vm}, handler: kata,
 overhead: {podFixed: {cpu: 1}}, scheduling: {nodeSelector: {rack: b}}}
)") == "b1 b1");
}

TEST_CASE("a hard spread keeps domains within its skew, and counts the pods that run") {
  const std::string spread = R"(topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack,
    whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}])";
  const std::string nodes = Racks("a1 b1 b2 b3 b4");
  CHECK(RacksUsed(nodes + Deployment("web", 4, 1, spread)) == "a a b b");
  CHECK(RacksUsed(nodes + Deployment("web", 3, 4, spread)) == "a b b");
  CHECK(Verdicts(nodes + Deployment("web", 4, 4, spread)) == "web: infeasible NoDomainFits");
  CHECK(RacksUsed(nodes + Running("old, labels: {app: web}", "a1", 1) +
                  Deployment("web", 1, 1, spread)) == "b");
}

TEST_CASE("a running pod's anti-affinity keeps the pods that it selects from its domain") {
  const std::string text = Racks("a1 a2 b1") + Running("shy", "a1", 0, R"(affinity: {
    podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
      {topologyKey: rack, labelSelector: {matchLabels: {app: web}}}]}})");
  CHECK(Hosts(text + Deployment("web", 1, 4)) == "b1");
  CHECK(Hosts(text + Deployment("web", 2, 4)) == "none");
  CHECK(Hosts(text + Deployment("web, namespace: x", 3, 4)) == "a1 a2 b1");
}

TEST_CASE("a template's nodeName, or matchFields, picks the node") {
  const std::string spec = GENERATE("nodeName: a2", R"(affinity: {nodeAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
      {matchFields: [{key: metadata.name, operator: In, values: [a2]}]}]}}})");
  CHECK(Hosts(Racks("a1 a2 a3") + BatchJob("job", 3, 2, spec)) == "a2 a2");
}

TEST_CASE("a bound volume's node affinity is the pod's") {
  CHECK(Hosts(Racks("a1 b1 c1") +
              Manifest("v1 PersistentVolume", "disk", R"(nodeAffinity: {required: {
                nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: In, values: [b]}]}]}})") +
              Manifest("v1 PersistentVolumeClaim", "data", "volumeName: disk", "phase: Bound") +
              Pending("p", 1, "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]")) ==
        "b1");
}

TEST_CASE("a nominated pod keeps its node from all but higher priorities") {
  const std::string nominee =
      Manifest("v1 Pod", "nominee", "priority: 5, $pod(cpu: 4)", "nominatedNodeName: a1");
  CHECK(Hosts(Racks("a1") + Pending("rival", 4, "priority: 5") + nominee) == "none; a1");
  CHECK(Hosts(Racks("a1") + Pending("rival", 4, "priority: 6") + nominee) == "a1; none");
}

TEST_CASE("a gated pod waits") {
  CHECK(Verdicts(Racks("a1") + Pending("p", 1, "schedulingGates: [{name: example.com/hold}]")) ==
        "p: waiting TooFewPods");
}

}  // namespace
}  // namespace gangfit::formats_test
