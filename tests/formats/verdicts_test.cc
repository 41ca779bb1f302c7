// What a verdict on manifests promises, and the order in which gangs take their turns.
#include <string>

#include "tests/formats/command.h"
#include "tests/formats/input.h"
#include "tests/formats/turns.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

constexpr const char* kUnknownClaim =
    "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]";

TEST_CASE("a gang that fits but for an unevaluated hard rule is undecided, and takes no room") {
  const std::string text = Racks("a1") + Pending("first", 4, kUnknownClaim) + Pending("second", 4);
  CHECK(Verdicts(text) == "first: undecided RuleNotEvaluated; second: 1");
  const Result result = Gangfit("plan --json -", text);
  CHECK(result.status == 1);
  CheckHas(result.Gangs().at(0).at("message"), "PersistentVolumeClaim data");
  CheckHas(result.Gangs().at(0).at("ignored").at(0), "PersistentVolumeClaim data");
  CHECK(Gangfit("plan --strict -", text).status == 2);
}

TEST_CASE("a gang that does not fit even without an unevaluated rule is infeasible") {
  CHECK(Verdicts(Racks("a1") + Pending("p", 5, kUnknownClaim)) ==
        "p: infeasible InsufficientCapacity");
}

TEST_CASE("a soft rule that is not evaluated is only listed") {
  const Result result = Gangfit("plan --json -", Racks("a1") + Pending("p", 1, R"(
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: ScheduleAnyway}])"));
  CHECK(result.status == 0);
  CheckHas(result.Gangs().at(0).at("ignored").at(0), "topologySpreadConstraints");
}

TEST_CASE("an unknown kind with a pod template is undecided, unless it owns something") {
  const std::string text = Racks("a1") + Manifest("example.com/v1 Sweep", "s", PodTemplate(1));
  CHECK(Verdicts(text) == "s: undecided RuleNotEvaluated");
  CHECK(Verdicts(text + Pending("p" + OwnedBy("example.com/v1 Sweep", "s"), 1)) == "p: 1");
  CHECK(Verdicts(Racks("a1") + Manifest("example.com/v1 Sweep", "s", "trials: 3")).empty());
}

TEST_CASE("a group whose pods are missing or gated waits, and takes no room") {
  const std::string label = ", labels: {scheduling.x-k8s.io/pod-group: g}";
  const std::string text = Racks("a1") +
                           Manifest("scheduling.x-k8s.io/v1alpha1 PodGroup", "g", "minMember: 2") +
                           Pending("g0" + label, 2) + Pending("other", 4);
  const auto gated = [&](const std::string& gate) {
    return Pending("g1" + label, 2, "schedulingGates: [{name: " + gate + "}]");
  };
  CHECK(Verdicts(text) == "g: waiting TooFewPods; other: 1");
  CHECK(Verdicts(text + gated("example.com/hold")) == "g: waiting TooFewPods; other: 1");
  CHECK(Verdicts(text + gated("kueue.x-k8s.io/topology")) ==
        "g: 2; other: infeasible InsufficientCapacity");
}

TEST_CASE("an object that is named but is not in the input is a rule that says what to add") {
  const auto [objects, kind] = GENERATE(table<std::string, std::string>({
      {Pending("p", 1, kUnknownClaim), "persistentvolumeclaims"},
      {Pending("p", 1, kUnknownClaim) +
           Manifest("v1 PersistentVolumeClaim", "data", "volumeName: disk", "phase: Bound"),
       "persistentvolumes"},
      {Manifest("trainer.kubeflow.org/v1alpha1 TrainJob", "p", "runtimeRef: {name: torch}"),
       "clustertrainingruntimes"},
      {Manifest("kueue.x-k8s.io/v1beta2 Workload", "p", "podSets: [{" + PodTemplate(1) + "}]",
                "admission: {podSetAssignments: [{name: main, flavors: {cpu: spot}}]}"),
       "resourceflavors"},
  }));
  REQUIRE(Verdicts(Racks("a1") + objects) == "p: undecided RuleNotEvaluated");
  CheckHas(PlansInTurns(Racks("a1") + objects).at(0).message, "add " + kind);
}

TEST_CASE("a pod whose claim template is not in the input is undecided") {
  CHECK(Verdicts(Racks("a1") +
                 Pending("p", 1, "resourceClaims: [{name: c, resourceClaimTemplateName: gpu}]")) ==
        "p: undecided RuleNotEvaluated");
}

TEST_CASE("a faulty workload is bad input, unless a cluster has accepted it") {
  const std::string job = "template: {spec: {" + PodTemplate(1) + "}}";
  const auto [type, spec] = GENERATE_COPY(table<std::string, std::string>({
      {"batch/v1 Job", "parallelism: -1, " + PodTemplate(1)},
      {"batch/v1 Job", "completions: -1, " + PodTemplate(1)},
      {"batch/v1 Job", "parallelism: 2"},
      {"apps/v1 Deployment", "replicas: 2147483647, " + PodTemplate(1)},
      {"jobset.x-k8s.io/v1alpha2 JobSet", "replicatedJobs: [{name: a/b, " + job + "}]"},
      {"jobset.x-k8s.io/v1alpha2 JobSet", "replicatedJobs: [{name: 'a[1]', " + job + "}]"},
      {"jobset.x-k8s.io/v1alpha2 JobSet",
       "replicatedJobs: [{name: a, " + job + "}, {name: a, " + job + "}]"},
      {"jobset.x-k8s.io/v1alpha2 JobSet",
       "replicatedJobs: [{name: a, template: {spec: {completions: -1, " + PodTemplate(1) + "}}}]"},
      {"leaderworkerset.x-k8s.io/v1 LeaderWorkerSet",
       "leaderWorkerTemplate: {size: 0, workerTemplate: {spec: {$pod(cpu: 1)}}}"},
      {"kubeflow.org/v1 PyTorchJob", "runPolicy: {}"},
  }));
  CAPTURE(type, spec);
  CheckRefused(TryRead({Racks("a1") + Manifest(type, "bad", spec)}), "a.yaml:");
  CHECK(Verdicts(Racks("a1") + Pending("good", 1) + Manifest(type, "bad, uid: u", spec)) ==
        "good: 1; bad: undecided InvalidGang");
}

TEST_CASE("a group whose name is no step of a path is a fault of its workload alone") {
  const std::string name = GENERATE("'x/y'", "'x[1]'", "'x]'");
  const std::string objects = GENERATE_COPY(
      Manifest("scheduling.k8s.io/v1alpha3 CompositePodGroup", "bad", "") +
          Manifest("scheduling.k8s.io/v1beta1 PodGroup", name, "parentCompositePodGroupName: bad") +
          Pending("p", 1, "schedulingGroup: {podGroupName: " + name + "}"),
      Manifest("scheduling.run.ai/v2alpha2 PodGroup", "bad", "subGroups: [{name: " + name + "}]") +
          Pending("p, annotations: {pod-group-name: bad}, labels: {kai.scheduler/subgroup-name: " +
                      name + "}",
                  1),
      Manifest("batch.volcano.sh/v1alpha1 Job", "bad",
               "tasks: [{name: " + name + ", replicas: 1, " + PodTemplate(1) + "}]"),
      Manifest(
          "grove.io/v1alpha1 PodCliqueSet", "bad",
          "replicas: 1, template: {cliques: [{name: " + name + ", spec: {podSpec: {$pod()}}}]}"));
  CAPTURE(objects);
  CheckRefused(TryRead({objects}), "a.yaml:");
  const std::string verdicts = Verdicts(Racks("a1") + Pending("good", 1) +
                                        Replace(objects, "{name: bad}", "{name: bad, uid: u}"));
  CheckHas(verdicts, "good: 1");
  CheckHas(verdicts, "undecided InvalidGang");
}

TEST_CASE("a workload may not be repeated") {
  const std::string job = BatchJob("job", 1, 1);
  CheckRefused(TryRead({job, job}),
               R"(b.yaml:2: repeated gang name "job"; the first is at a.yaml)");
  CHECK(Verdicts(Racks("a1") + job + BatchJob("job, namespace: x", 1, 1)) == "job: 1; x/job: 1");
}

TEST_CASE("gangs go by priority, then by age, and then in file order") {
  CHECK(Verdicts(Racks("a1") + Pending("young, creationTimestamp: '2026-01-02T00:00:00Z'", 1) +
                 Pending("z, creationTimestamp: '2026-01-01T00:00:00Z'", 1) +
                 Pending("a, creationTimestamp: '2026-01-01T00:00:00Z'", 1) +
                 Pending("urgent, creationTimestamp: '2026-01-03T00:00:00Z'", 2, "priority: 1")) ==
        "urgent: 1; z: 1; a: 1; young: infeasible InsufficientCapacity");
}

TEST_CASE("an accepted object that cannot be read leaves only its own tenant undecided") {
  CHECK(Verdicts(Racks("a1") + Pending("p, namespace: x", 1) + Pending("q, namespace: y", 1) +
                 Manifest("v1 ResourceQuota", "all, namespace: x, uid: u", "hard: {cpu: 100P}")) ==
        "x/p: undecided RuleNotEvaluated; y/q: 1");
}

TEST_CASE("a pod is tried again once the pod that it is drawn to has a node") {
  const std::string drawn =
      Pending("drawn", 1,
              "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
              "[{topologyKey: rack, labelSelector: {matchLabels: {app: db}}}]}}");
  const std::string full = Racks("a1 b1") + Running("old, labels: {app: db}", "a1", 4) + drawn;
  CHECK(Hosts(full + Pending("new, labels: {app: db}", 1)) == "b1; b1");
  CHECK(Verdicts(full + Pending("new, labels: {app: db}", 1, "runtimeClassName: gone")) ==
        "new: undecided RuleNotEvaluated; drawn: undecided RuleNotEvaluated");
}

TEST_CASE("a StatefulSet's pod goes to the volume that it has kept") {
  const std::string text =
      Racks("a1 b1") +
      Manifest("apps/v1 StatefulSet", "db",
               "replicas: 1, volumeClaimTemplates: [{metadata: {name: data}}], " + PodTemplate(1)) +
      Manifest("v1 PersistentVolumeClaim", "data-db-0", "volumeName: disk") +
      Manifest("v1 PersistentVolume", "disk",
               "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: rack, "
               "operator: In, values: [b]}]}]}}");
  CHECK(Hosts(text) == "b1");
  CHECK(Verdicts(Replace(text, "replicas: 1", "replicas: 2")) == "db: undecided RuleNotEvaluated");
}

}  // namespace
}  // namespace gangfit::formats_test
