// Which pods of a dump may move, with which others, and at what cost.
#include <string>
#include <string_view>
#include <vector>

#include "fmt/format.h"
#include "tests/formats/manifest_moves.h"

namespace gangfit::formats_test::manifest_moves {
namespace {

TEST_CASE("Replicas move singly, and DaemonSet and mirror pods are in no node's way") {
  const std::string dump = Racks("a1 b1") + Replica("w0", "a1", 1) + Replica("w1", "a1", 1) +
                           Running("agent" + OwnedBy("apps/v1 DaemonSet", "agent"), "a1", 1) +
                           Running("etcd, annotations: {kubernetes.io/config.mirror: x}", "a1", 1);
  const MovePlan plan = PlanOf(dump, {.empty = {"a1"}});
  CHECK(plan.optimal);
  CHECK(plan.cost == 2);
  REQUIRE(plan.steps.size() == 2);
  CheckHas(TextOf(plan.steps), "web: w0>b1");
  CheckHas(TextOf(plan.steps), "web: w1>b1");
  CHECK(test::Must(Dump(dump, {.for_turns = true}).TryPlan({.empty = {"a1"}})).verdict ==
        MoveVerdict::kInfeasible);
}

TEST_CASE("A pod that stays is named with its reason") {
  const std::string nodes = Racks("a1 b1");
  CHECK(EmptyA1(nodes + Running("p", "a1", 1)) ==
        "infeasible Unmovable: p stays on a1, as it has no controller to make it again");
  for (const char* mark : {"karpenter.sh/do-not-disrupt: 'true'",
                           "descheduler.alpha.kubernetes.io/prefer-no-eviction: ''",
                           "cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'",
                           "scheduling.koordinator.sh/eviction-cost: '2147483647'"}) {
    const std::string_view key = std::string_view(mark).substr(0, std::string_view(mark).find(':'));
    CheckHas(EmptyA1(nodes + Replica(fmt::format("p, annotations: {{{}}}", mark), "a1", 1)),
             fmt::format("infeasible Unmovable: p stays on a1, as its annotation {}", key));
  }
  CheckHas(EmptyA1(nodes + Replica("p", "a1", 1) +
                   Manifest("apps/v1 ReplicaSet", "web", PodTemplate(1, "nodeName: a1"))),
           "the template of ReplicaSet web names its node");
  const std::string both = nodes + Running("p", "a1", 1) + Running("q", "b1", 1);
  CheckHas(Outcome(both + Pending("big", 4), {.fit = "big"}), "as it has no controller");
  CheckHas(Outcome(both, {.free = {{"host", 1, "cpu"}}}), "p stays on a1, as it has no controller");
  // The replica could take the place of q, were that to move.
  CheckHas(EmptyA1(Racks("a1 b1 b2") + Replica("w", "a1", 4) + Running("q", "b1", 1) +
                   Running("r", "b2", 3)),
           "as it has no controller");
}

TEST_CASE("Local data keeps a pod, unless it says that it may go") {
  const std::string nodes = Racks("a1 b1");
  const std::string_view scratch = "volumes: [{name: tmp, emptyDir: {}}]";
  CheckHas(EmptyA1(nodes + Replica("p", "a1", 1, scratch)), "would lose its emptyDir volume tmp");
  CHECK(EmptyA1(nodes + Replica("p" + std::string(kConsent), "a1", 1, scratch)) == "web: p>b1");
  CHECK(EmptyA1(nodes + Replica("p, annotations: {cluster-autoscaler.kubernetes.io/"
                                "safe-to-evict-local-volumes: 'x,tmp'}",
                                "a1", 1, scratch)) == "web: p>b1");
  CHECK(EmptyA1(nodes +
                Replica("p", "a1", 1, "volumes: [{name: shm, emptyDir: {medium: Memory}}]")) ==
        "web: p>b1");
}

TEST_CASE("A Job's pod moves only if its owner allows it and the Job would live") {
  const auto outcome = [](std::string_view metadata, const std::string& spec,
                          std::string_view status = "") {
    return EmptyA1(Racks("a1 b1") +
                   Running(fmt::format("p{}{}", metadata, OwnedBy("batch/v1 Job", "j")), "a1", 1) +
                   Manifest("batch/v1 Job", "j", spec + PodTemplate(1), status));
  };
  const auto policy = [](std::string_view first) {
    return fmt::format(
        "backoffLimit: 0, podFailurePolicy: {{rules: [{{action: FailJob, onExitCodes: {{{}}}}}, "
        "{{action: Ignore, onPodConditions: [{{type: DisruptionTarget}}]}}]}}, ",
        first);
  };
  CheckHas(outcome("", ""),
           "infeasible Unmovable: p stays on a1, as it may lose the work of Job j");
  CHECK(outcome(kConsent, "") == "j: p>b1");
  CheckHas(outcome(kConsent, "backoffLimit: 0, "), "could end Job j, by its backoffLimit");
  CHECK(outcome(kConsent, "", "failed: 5") == "j: p>b1");
  CheckHas(outcome(kConsent, "", "failed: 6"), "by its backoffLimit");
  CHECK(outcome("", policy("operator: In, values: [42]")) == "j: p>b1");
  CheckHas(outcome("", policy("operator: NotIn, values: [0]")), "by its podFailurePolicy");
  CHECK(EmptyA1(Racks("a1 b1") + Running("p" + OwnedBy("batch/v1 Job", "j"), "a1", 1)) ==
        "undecided Unmovable: for p, this is not evaluated: Job j (not in the input; add jobs)");
}

TEST_CASE("A JobSet or a Volcano Job with a restart to spare moves whole") {
  const auto job_set = [](std::string_view status) {
    std::string text = Racks("a1 b1 c1") + Running("full", "c1", 1);
    for (const auto& [name, node] : {std::pair("p0", "a1"), {"p1", "b1"}})
      text += Running(fmt::format("{}, labels: {{jobset.sigs.k8s.io/jobset-name: s, "
                                  "jobset.sigs.k8s.io/replicatedjob-name: w}}{}",
                                  name, OwnedBy("batch/v1 Job", "s-w-0")),
                      node, 2);
    const std::string job = "parallelism: 2, backoffLimit: 0, " + PodTemplate(2);
    return text +
           Manifest("batch/v1 Job", "s-w-0" + OwnedBy("jobset.x-k8s.io/v1alpha2 JobSet", "s"),
                    job) +
           Manifest(
               "jobset.x-k8s.io/v1alpha2 JobSet", "s",
               "failurePolicy: {maxRestarts: 1}, replicatedJobs: [{name: w, template: {spec: {" +
                   job + "}}}]",
               status);
  };
  const MovePlan plan = PlanOf(job_set(""), {.empty = {"a1"}});
  REQUIRE(plan.steps.size() == 1);
  CHECK(plan.steps[0].gang == "s");
  CHECK(plan.steps[0].pods.size() == 2);
  CheckHas(EmptyA1(job_set("restarts: 1")), "could end Job s-w-0, by its backoffLimit");

  const auto volcano = [](std::string_view action) {
    return EmptyA1(Racks("a1 b1") +
                   Running("v-t-0, labels: {volcano.sh/job-name: v, volcano.sh/task-spec: t}" +
                               OwnedBy("batch.volcano.sh/v1alpha1 Job", "v"),
                           "a1", 1) +
                   Manifest("batch.volcano.sh/v1alpha1 Job", "v",
                            fmt::format("policies: [{{event: PodEvicted, action: {}}}], "
                                        "tasks: [{{name: t, replicas: 1, {}}}]",
                                        action, PodTemplate(1))));
  };
  CHECK(volcano("RestartJob") == "v: v-t-0>b1");
  CheckHas(volcano("AbortJob"), "could end Job v, by its policies");
}

TEST_CASE("Disruption budgets keep pods, also when they are stale or overlap") {
  const std::string dump = Racks("a1 b1") + Replica(Web("w0"), "a1", 1);
  CHECK(EmptyA1(dump + Budget("one", "disruptionsAllowed: 1")) == "web: w0>b1");
  for (const std::string& budget :
       {Budget("one", "disruptionsAllowed: 0"),
        Budget("one, generation: 2", "disruptionsAllowed: 1, observedGeneration: 1")}) {
    CheckHas(EmptyA1(dump + budget), "infeasible DisruptionBudget");
    CheckHas(EmptyA1(dump + budget), "budget one");
  }
  CheckHas(EmptyA1(dump + Budget("one", "disruptionsAllowed: 1") +
                   Budget("two", "disruptionsAllowed: 1")),
           "under two disruption budgets, one and two");
}

TEST_CASE("A stated cost adds to a pod's own") {
  for (const char* key :
       {"controller.kubernetes.io/pod-deletion-cost", "scheduling.koordinator.sh/eviction-cost"}) {
    const auto priced = [&](const char* name, int cost) {
      return fmt::format("{}, annotations: {{{}: '{}'}}", name, key, cost);
    };
    const MovePlan plan = PlanOf(
        Racks("a1 b1") + Replica(priced("w0", 9), "a1", 1) + Replica(priced("w1", 4), "b1", 1),
        {.free = {{"host", 1, "cpu"}}});
    CHECK(TextOf(plan.steps) == "web: w1>a1");
    CHECK(plan.cost == 5);
  }
}

TEST_CASE("A LeaderWorkerSet's group moves whole, and its workers follow their leader") {
  const auto member = [](int index, std::string_view node, std::string_view spec,
                         std::string_view mark = "") {
    return Running(
        fmt::format("l-{0}, labels: {{{1}name: l, {1}group-index: '0', {1}worker-index: '{0}', "
                    "{1}group-key: k}}, annotations: {{{1}exclusive-topology: rack, {2}}}{3}",
                    index, "leaderworkerset.sigs.k8s.io/", mark,
                    OwnedBy("apps/v1 StatefulSet", "l")),
        node, 4, spec);
  };
  const std::string leader =
      Racks("a1 a2 b1 c1 c2") +
      member(0, "a1",
             "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
             "[{topologyKey: rack, labelSelector: {matchLabels: "
             "{leaderworkerset.sigs.k8s.io/group-key: k}}}]}}");
  const MovePlan plan =
      PlanOf(leader + member(1, "a2", "nodeSelector: {rack: a}"), {.empty = {"a1"}});
  CHECK(plan.optimal);
  REQUIRE(plan.steps.size() == 1);
  CHECK(plan.steps[0].gang == "l-0");
  CheckHas(TextOf(plan.steps), ">c1");
  CheckHas(TextOf(plan.steps), ">c2");
  CheckHas(EmptyA1(leader + member(1, "a2", "", "karpenter.sh/do-not-disrupt: 'true'")),
           "l-0 stays on a1, as it restarts together with l-1, which stays, as its annotation");
}

TEST_CASE("A pod group keeps its level, and moves whole unless it has a pod to spare") {
  const auto dump = [](int minimum) {
    return Racks("a1 a2 b1 c1 c2") + Replica("p0, annotations: {pod-group-name: g}", "a1", 3) +
           Replica("p1, annotations: {pod-group-name: g}", "a2", 3) +
           Manifest("scheduling.run.ai/v2alpha2 PodGroup", "g",
                    fmt::format("minMember: {}, topologyConstraint: {{topology: t, "
                                "requiredTopologyLevel: rack}}",
                                minimum));
  };
  const std::string topology =
      Manifest("kai.scheduler/v1alpha1 Topology", "t",
               "levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]");
  const std::string whole = EmptyA1(dump(2) + topology);
  CHECK((whole == "g: p0>c1 p1>c2" || whole == "g: p0>c2 p1>c1"));
  CheckHas(EmptyA1(dump(1) + topology), "infeasible NoRoom");
  CHECK(EmptyA1(dump(1) + topology + Racks("a3")) == "g: p0>a3");
  CheckHas(EmptyA1(Replace(dump(2), "topology: t", "topology: gone")), "undecided Unmovable");
  CheckHas(EmptyA1(Racks("a1 b1") + Replica("p, annotations: {pod-group-name: g}", "a1", 1)),
           "not evaluated: PodGroup g (not in the input");
}

TEST_CASE("The plugins' annotation lets a job's pod group move, and says how") {
  const auto plan_for = [](std::string_view moves) {
    const std::string joins =
        ", annotations: {scheduling.k8s.io/group-name: g}" + OwnedBy("example.com/v1 Trainer", "t");
    return EmptyA1(Racks("a1 b1") + Running("p0" + joins, "a1", 1) +
                   Running("p1" + joins, "b1", 1) +
                   Manifest("scheduling.volcano.sh/v1beta1 PodGroup",
                            fmt::format("g, annotations: {{gangfit.github.io/moves: {}}}", moves),
                            "minMember: 2"));
  };
  CHECK(plan_for("whole") == "g: p0>b1 p1>b1");
  CHECK(plan_for("singly") == "g: p0>b1");
  CheckHas(plan_for("never"), "may lose the work of Trainer t");
}

TEST_CASE("A Volcano Job keeps its HyperNode, and stays if the input has none") {
  std::string job =
      Racks("a1 a2 b1 c1 c2") +
      Manifest(
          "batch.volcano.sh/v1alpha1 Job", "v, annotations: {gangfit.github.io/moves: whole}",
          "networkTopology: {mode: hard, highestTierAllowed: 1}, tasks: [{name: t, replicas: 2, " +
              PodTemplate(4) + "}]");
  for (const auto& [name, node] : {std::pair("v-t-0", "a1"), {"v-t-1", "a2"}})
    job += Running(fmt::format("{}, labels: {{volcano.sh/job-name: v, volcano.sh/task-spec: t}}{}",
                               name, OwnedBy("batch.volcano.sh/v1alpha1 Job", "v")),
                   node, 4);
  CheckHas(EmptyA1(job), "not evaluated: networkTopology on HyperNodes");
  for (const char* rack : {"a", "b", "c"})
    job += Manifest(
        "topology.volcano.sh/v1alpha1 HyperNode", rack,
        fmt::format(
            "tier: 1, members: [{{type: Node, selector: {{regexMatch: {{pattern: '^{}'}}}}}}]",
            rack));
  CheckHas(EmptyA1(job), ">c1");
  CheckHas(EmptyA1(job), ">c2");
}

TEST_CASE("A copy of a scaling group moves alone if its gang can do without it") {
  const auto steps = [](int minimum) {
    std::string text = Racks("a1 b1 c1") +
                       Manifest("grove.io/v1alpha1 PodCliqueSet", "s",
                                fmt::format("replicas: 1, template: {{cliques: [{{name: w, spec: "
                                            "{{replicas: 2, podSpec: {{$pod(cpu: 1)}}}}}}], "
                                            "podCliqueScalingGroups: [{{name: g, cliqueNames: [w], "
                                            "replicas: 2, minAvailable: {}}}]}}",
                                            minimum));
    for (int pod = 0; pod < 4; ++pod)
      text += Running(
          fmt::format("p{0}, labels: {{app.kubernetes.io/part-of: s, "
                      "grove.io/podcliqueset-replica-index: '0', "
                      "grove.io/podcliquescalinggroup: s-0-g, "
                      "grove.io/podcliquescalinggroup-replica-index: '{1}', "
                      "grove.io/podclique: s-0-g-{1}-w, grove.io/podclique-pod-index: '{2}'}}{3}",
                      pod, pod / 2, pod % 2, OwnedBy("grove.io/v1alpha1 PodClique", "w")),
          pod == 0 ? "a1" : "b1", 1);
    return PlanOf(text, {.empty = {"a1"}}).steps;
  };
  CHECK(steps(1).at(0).pods.size() == 2);
  CHECK(steps(2).at(0).pods.size() == 4);
}

TEST_CASE("A native group whose disruptionMode is all moves whole") {
  const std::string_view joins = "schedulingGroup: {podGroupName: g}";
  const MovePlan plan =
      PlanOf(Racks("a1 b1") + Replica("p0", "a1", 1, joins) + Replica("p1", "b1", 1, joins) +
                 Manifest("scheduling.k8s.io/v1alpha2 PodGroup", "g",
                          "schedulingPolicy: {basic: {}}, disruptionMode: {all: {}}"),
             {.empty = {"a1"}});
  CHECK(TextOf(plan.steps) == "g: p0>b1 p1>b1");
}

}  // namespace
}  // namespace gangfit::formats_test::manifest_moves
