// Move plans on Kubernetes objects: which pods move, with which others, and under which rules.
#include <algorithm>
#include <map>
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
namespace {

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

MovePlan PlanOf(const std::string& text, const MoveGoal& goal) {
  return test::Must(Dump(text).TryPlan(goal));
}

std::string TextOf(const std::vector<MoveStep>& steps) {
  std::vector<std::string> parts;
  for (const MoveStep& step : steps) {
    std::string& part = parts.emplace_back(step.gang + ":");
    for (const MovedPod& pod : step.pods) part += fmt::format(" {}>{}", pod.pod, pod.to);
  }
  return absl::StrJoin(parts, "; ");
}

// Returns the steps, as in "web: w0>b1; db: d0>a2 d1>a2", or else the verdict with its message.
std::string Outcome(const std::string& text, const MoveGoal& goal) {
  const MovePlan plan = PlanOf(text, goal);
  if (plan.verdict != MoveVerdict::kPlanned)
    return fmt::format("{} {}: {}", Name(plan.verdict), Name(plan.reason), plan.message);
  return TextOf(plan.steps) + (plan.optimal ? "" : " (not proved)");
}

std::string EmptyA1(const std::string& text) { return Outcome(text, {.empty = {"a1"}}); }

// `name` may go on with more metadata.
std::string Replica(const std::string& name, std::string_view node, int cpu,
                    std::string_view spec = "", std::string_view set = "web") {
  return Running(name + OwnedBy("apps/v1 ReplicaSet", set), node, cpu, spec);
}

std::string Web(const std::string& name) { return name + ", labels: {app: web}"; }

std::string Term(std::string_view kind, std::string_view app, std::string_view key) {
  return fmt::format(
      "affinity: {{{}: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: {}, "
      "labelSelector: {{matchLabels: {{app: {}}}}}}}]}}}}",
      kind, key, app);
}

constexpr std::string_view kSpreadOverRacks =
    "topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule, "
    "labelSelector: {matchLabels: {app: web}}}]";
constexpr std::string_view kConsent =
    ", annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'}";

std::string Budget(std::string_view name, std::string_view status) {
  return Manifest("policy/v1 PodDisruptionBudget", name,
                  "maxUnavailable: 1, selector: {matchLabels: {app: web}}", status);
}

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

TEST_CASE("A mover keeps its own selectors, tolerations and volumes") {
  const std::string nodes = Racks("a1 b1 c1");
  CHECK(EmptyA1(nodes + Replica("p", "a1", 1, "nodeSelector: {rack: c}")) == "web: p>c1");
  const std::string tainted =
      Racks("a1") + Manifest("v1 Node", "t1", "taints: [{key: gpu, effect: NoSchedule}]",
                             "allocatable: {cpu: 4}");
  CheckHas(EmptyA1(tainted + Replica("p", "a1", 1)), "infeasible NoRoom");
  CHECK(EmptyA1(tainted + Replica("p", "a1", 1, "tolerations: [{key: gpu, operator: Exists}]")) ==
        "web: p>t1");

  const std::string_view mount = "volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]";
  const std::string user = nodes + Replica("p", "a1", 1, mount);
  const auto volume = [](std::string_view racks, std::string_view mode) {
    return Manifest("v1 PersistentVolumeClaim", "data",
                    fmt::format("volumeName: pv, accessModes: [{}]", mode)) +
           Manifest(
               "v1 PersistentVolume", "pv",
               fmt::format("nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: "
                           "[{{key: rack, operator: In, values: [{}]}}]}}]}}}}",
                           racks));
  };
  CHECK(EmptyA1(user + volume("a, c", "ReadWriteOncePod")) == "web: p>c1");
  CHECK(EmptyA1(user + volume("a", "ReadWriteOnce")) ==
        "infeasible Unmovable: p stays on a1, as its volume data is on no node that remains");
  CheckHas(EmptyA1(user + Replica("q", "a1", 1, mount) + volume("a, c", "ReadWriteOnce")),
           "ReadWriteOnce of PersistentVolumeClaim data, which other pods use");
  CheckHas(EmptyA1(user),
           "undecided Unmovable: for p, this is not evaluated: PersistentVolumeClaim");
}

TEST_CASE("A mover's claims get new devices") {
  std::string dump =
      Racks("a1 b1 c1") + Manifest("resource.k8s.io/v1 DeviceClass", "gpu", "") +
      Manifest("resource.k8s.io/v1 ResourceClaimTemplate", "one",
               "spec: {devices: {requests: [{name: g, exactly: {deviceClassName: gpu}}]}}") +
      Manifest("resource.k8s.io/v1 ResourceClaim", "p-g",
               "devices: {requests: [{name: g, exactly: {deviceClassName: gpu}}]}",
               "reservedFor: [{resource: pods, name: p}], allocation: {devices: {results: "
               "[{request: g, driver: d, pool: a1, device: g0}]}}");
  for (const char* node : {"a1", "c1"})
    dump += Manifest("resource.k8s.io/v1 ResourceSlice", node,
                     fmt::format("driver: d, nodeName: {0}, devices: [{{name: g0}}], "
                                 "pool: {{name: {0}, generation: 1, resourceSliceCount: 1}}",
                                 node));
  const MovePlan plan = PlanOf(
      dump + Replica("p", "a1", 1, "resourceClaims: [{name: g, resourceClaimTemplateName: one}]"),
      {.empty = {"a1"}});
  REQUIRE(TextOf(plan.steps) == "web: p>c1");
  CHECK(plan.steps[0].pods[0].devices.size() == 1);
  CheckHas(
      EmptyA1(dump + Replica("p", "a1", 1, "resourceClaims: [{name: g, resourceClaimName: p-g}]")),
      "not evaluated: the allocation of ResourceClaim p-g");
}

TEST_CASE("A rule that is not evaluated keeps its pod, and leaves the cost unproved") {
  const std::string unknown = "futureRule: x";
  const std::string cheap = Racks("a1 b1") + Replica("p", "a1", 1, unknown, "new");
  const MoveGoal free_a_host{.free = {{"host", 1, "cpu"}}};
  CHECK(Outcome(cheap + Replica("w0", "b1", 1), free_a_host) == "web: w0>a1");
  CheckHas(Outcome(cheap + Replica("w0", "b1", 1) + Replica("w1", "b1", 1), free_a_host),
           "(not proved)");
  CheckHas(EmptyA1(cheap), "undecided Unmovable: for p, this is not evaluated: unknown field");
  CheckHas(EmptyA1(cheap + Replica("w0", "b1", 4)), "infeasible NoRoom");
}

TEST_CASE("Anti-affinity and host ports bind a step, as earlier steps leave the pods") {
  const std::string apart = Term("podAntiAffinity", "web", "rack");
  CHECK(EmptyA1(Racks("a1 b1 b2 c1") + Replica(Web("w0"), "a1", 1, apart) +
                Replica(Web("w1"), "b1", 1, apart)) == "web: w0>c1");
  // The pod that repels it has to leave the only node that it may use.
  const std::string dump =
      Racks("a1 b1 c1") + Replica(Web("w0"), "a1", 1, "nodeSelector: {rack: b}");
  CHECK(EmptyA1(dump + Replica("shy", "b1", 1, apart, "db")) == "db: shy>c1; web: w0>b1");
  CheckHas(EmptyA1(dump + Running("shy", "b1", 1, apart)), "infeasible NoRoom");

  const auto listener = [](const std::string& name, std::string_view node, std::string_view set) {
    return Replace(Replica(name, node, 1, "", set), "name: main,",
                   "name: main, ports: [{hostPort: 80}],");
  };
  CHECK(EmptyA1(Racks("a1 b1 c1") + listener("p", "a1", "web") + listener("q", "b1", "db")) ==
        "web: p>c1");
  CheckHas(Outcome(Racks("a1 a2 b1") + listener("p", "a1", "web") + listener("q", "a2", "db"),
                   {.empty = {"a1", "a2"}}),
           "infeasible NoRoom");
}

TEST_CASE("Affinity and spread constraints bind a step") {
  const std::string near = Term("podAffinity", "db", "rack");
  const std::string drawn = Replica("p", "a1", 1, near) + Running("db, labels: {app: db}", "c1", 4);
  CHECK(EmptyA1(Racks("a1 b1 c1 c2") + drawn) == "web: p>c2");
  CheckHas(EmptyA1(Racks("a1 b1 c1") + drawn), "infeasible NoRoom");

  const std::string spread =
      Replica(Web("w0"), "a1", 1, kSpreadOverRacks) + Replica(Web("w1"), "b1", 1, kSpreadOverRacks);
  CHECK(EmptyA1(Racks("a1 a2 b1") + spread) == "web: w0>a2");
  CHECK(EmptyA1(Racks("a1 b1") + spread) ==
        "undecided Unmovable: no plan was found or ruled out in which w0 keeps its "
        "topologySpreadConstraints (maxSkew 1 over rack)");
}

TEST_CASE("A long drain keeps spreads that are skewed already, one step after another") {
  // Each app has 6 pods on a1, 3 in rack b and none in rack c. Rack a keeps room on a2.
  std::string dump = Racks("a1 a2 b1 c1", "cpu: 64");
  for (const std::string app : {"p", "q", "r", "s"}) {
    const std::string spread = Replace(std::string(kSpreadOverRacks), "app: web", "app: " + app);
    for (int i = 0; i < 9; ++i)
      dump += Replica(fmt::format("{0}{1}, labels: {{app: {0}}}", app, i), i < 6 ? "a1" : "b1", 1,
                      spread, app);
  }
  const MovePlan plan = PlanOf(dump, {.empty = {"a1"}});
  INFO(plan.message);
  REQUIRE(plan.steps.size() == 24);
  CHECK(plan.optimal);
  std::map<std::string, std::map<char, int>> counts;  // by app and rack
  for (const MoveStep& step : plan.steps) {
    auto& racks = counts.try_emplace(step.gang, std::map<char, int>{{'a', 6}, {'b', 3}, {'c', 0}})
                      .first->second;
    --racks['a'];
    const int fewest = std::min({racks['a'], racks['b'], racks['c']});
    CHECK(step.pods.front().to != "a1");
    CHECK(++racks[step.pods.front().to.front()] - fewest <= 1);
  }
}

TEST_CASE("A pod follows the one that it is drawn to, once that has moved") {
  const std::string near = Term("podAffinity", "db", "kubernetes.io/hostname");
  const std::string pair =
      Replica("app", "a1", 1, near, "app") + Replica("db, labels: {app: db}", "a1", 1, "", "db");
  CHECK(EmptyA1(Racks("a1 b1") + pair) == "db: db>b1; app: app>b1");
}

TEST_CASE("A pod that finds no room is named with the cause") {
  const std::string outcome =
      EmptyA1(Racks("a1 b1") + Replica("p", "a1", 1, "nodeSelector: {rack: a}"));
  CheckHas(outcome, "infeasible NoRoom: no order of moves can empty a1: web (p) is in the way");
  CheckHas(outcome, "selector");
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

std::string Fragmented() {
  return Racks("a1 b1") + Replica(Web("w0"), "a1", 1) + Running("fixed", "b1", 1);
}

TEST_CASE("The gang of fit keeps its quota, its rules between pods and its open rules") {
  const MovePlan plan = PlanOf(Fragmented() + BatchJob("big", 1, 4), {.fit = "big"});
  CHECK(TextOf(plan.steps) == "web: w0>b1");
  REQUIRE(plan.fitted.has_value());
  CHECK(plan.fitted.value_or(Plan()).pods.at(0).node == "a1");
  CHECK(Outcome(Fragmented() + BatchJob("small", 1, 1), {.fit = "small"}).empty());
  CheckHas(Outcome(Fragmented() + BatchJob("big", 1, 4), {.fit = "big", .max_cost = 0}), "MaxCost");

  const std::string quota = Manifest("v1 ResourceQuota", "q", "hard: {requests.cpu: 3}");
  CheckHas(Outcome(Fragmented() + BatchJob("big", 1, 4) + quota, {.fit = "big"}),
           "infeasible NoRoom: big needs");
  CheckHas(Outcome(Fragmented() + BatchJob("big", 1, 4, "futureRule: x"), {.fit = "big"}),
           "undecided NoRoom: after moves, big fits, but this is not evaluated");
  CHECK(Outcome(Fragmented() +
                    Pending("shy", 1,
                            "nodeSelector: {rack: a}, " + Term("podAntiAffinity", "web", "rack")),
                {.fit = "shy"}) == "web: w0>b1");
  CheckHas(Outcome(Fragmented() + Pending("near", 4, Term("podAffinity", "web", "rack")),
                   {.fit = "near"}),
           "undecided");
}

TEST_CASE("Moves make room in any flavor that has quota") {
  const auto dump = [](int quota_of_a) {
    std::string text = Racks("a1 b1 c1") + Replica("w0", "a1", 1) + Replica("w1", "b1", 1) +
                       Replica("w2", "b1", 1) + Running("fixed", "c1", 1);
    for (const char* rack : {"a", "b"})
      text += Manifest("kueue.x-k8s.io/v1beta1 ResourceFlavor", rack,
                       fmt::format("nodeLabels: {{rack: {}}}", rack));
    return text + Manifest("kueue.x-k8s.io/v1beta1 LocalQueue", "q", "clusterQueue: all") +
           Manifest(
               "kueue.x-k8s.io/v1beta1 ClusterQueue", "all",
               fmt::format(
                   "namespaceSelector: {{}}, resourceGroups: [{{coveredResources: [cpu], flavors: ["
                   "{{name: b, resources: [{{name: cpu, nominalQuota: 4}}]}}, "
                   "{{name: a, resources: [{{name: cpu, nominalQuota: {}}}]}}]}}]",
                   quota_of_a)) +
           BatchJob("big, labels: {kueue.x-k8s.io/queue-name: q}", 1, 4);
  };
  for (const auto& [quota, cost] : {std::pair(4, 1), {3, 2}}) {
    const MovePlan plan = PlanOf(dump(quota), {.fit = "big"});
    CHECK(plan.optimal);
    CHECK(plan.cost == cost);
  }
}

TEST_CASE("A step leaves a nominated pod its room, and a cordoned node is never free") {
  CHECK(EmptyA1(Racks("a1 b1 c1") + Replica("w", "a1", 2) + Running("fixed", "c1", 1) +
                Manifest("v1 Pod", "next", "$pod(cpu: 3)", "nominatedNodeName: b1")) ==
        "web: w>c1");
  CHECK(Outcome(Racks("a1 b1") + Replica("w", "a1", 1) + Running("fixed", "b1", 1) +
                    Manifest("v1 Node", "c1", "unschedulable: true", "allocatable: {cpu: 4}") +
                    Pending("agent", 1, "tolerations: [{operator: Exists}]"),
                {.free = {{"host", 1, "cpu"}}}) == "web: w>b1");
}

constexpr std::string_view kScenario = R"(
format: gangfit/v1
nodes: [{name: n0, allocatable: {cpu: 4}}, {name: n1, allocatable: {cpu: 4}}]
running: [{name: c0, node: n0, gang: chat}, {name: lone, node: n1, requests: {cpu: 1}}]
gangs:
- {name: chat, pods: 1, requests: {cpu: 1}, moves: singly}
- {name: big, pods: 1, requests: {cpu: 4}}
)";

TEST_CASE("A scenario's goal is read once, and its faults have their lines") {
  const std::string text = std::string(kScenario) + "goal: {fit: big}\n";
  Dump dump(text);
  REQUIRE(dump.input.goal == MoveGoal{.fit = "big"});
  CHECK(TextOf(test::Must(dump.TryPlan({.fit = "big"})).steps) == "chat: c0>n1");
  CheckRefused(TryRead({text, "format: gangfit/v1\ngoal: {fit: big}"}),
               "an earlier document has one too");
  CheckRefused(Dump(Replace(text, "fit: big", "fit: gone")).TryPlan({.fit = "gone"}), "a.yaml:8");
  CheckRefused(Dump(Fragmented() + Pending("p", 1)).TryPlan({.fit = "p", .max_cost = -1}),
               "maxCost");
}

// Returns the steps that each gang is offered, as in "big: web: w0>b1".
std::string Offers(const std::string& text) {
  Dump dump(text);
  Session session = test::Must(dump.cluster.OpenSession());
  std::vector<std::string> parts;
  for (const Turn& turn : test::Must(PlaceInTurns(dump.input, session, {.explain = true}))) {
    for (const Remedy& remedy : turn.explanation.remedies) {
      if (remedy.kind == RemedyKind::kMove)
        parts.push_back(fmt::format("{}: {}", remedy.plan.gang, TextOf(remedy.steps)));
    }
  }
  return absl::StrJoin(parts, " | ");
}

TEST_CASE("Explaining offers moves that hold after the earlier turns") {
  CHECK(Offers(std::string(kScenario)) == "big: chat: c0>n1");
  CHECK(Offers(Fragmented() + BatchJob("big", 1, 4)) == "big: web: w0>b1");
  CHECK(Offers(Fragmented() +
               "---\nformat: gangfit/v1\ngangs: [{name: big, pods: 1, requests: {cpu: 4}}]") ==
        "big: web: w0>b1");
  CHECK(Offers(Fragmented() + BatchJob("big", 1, 4, "futureRule: x")).empty());
  CHECK(Offers(Fragmented() + Pending("p", 4) + Pending("q", 4) + Pending("r", 5)) ==
        "p: web: w0>b1 | q: web: w0>b1");
  const std::string on_b = "priority: 9, nodeSelector: {rack: b}, ";
  CHECK(Offers(Fragmented() + BatchJob("big", 1, 4) + Pending("first", 1, on_b)) ==
        "big: web: w0>b1");
  CHECK(Offers(Fragmented() + BatchJob("big", 1, 4) +
               Pending("first", 1, on_b + Term("podAntiAffinity", "web", "rack")))
            .empty());
}

}  // namespace
}  // namespace gangfit::formats_test::manifest_moves
