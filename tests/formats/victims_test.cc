// The pods that `round` evicts, and that `explain` offers, are ones that a scheduler could take.
#include <set>
#include <string>

#include "absl/strings/str_join.h"
#include "nlohmann/json.hpp"
#include "tests/formats/command.h"
#include "tests/formats/input.h"
#include "tests/formats/turns.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

std::string Evicted(const std::string& text) {
  const Result round = Gangfit("round --json -", text);
  INFO(round.err);
  REQUIRE(round.status <= 1);
  std::set<std::string> pods;
  for (const nlohmann::json& victim :
       nlohmann::json::parse(round.out).value("evict", nlohmann::json::array()))
    pods.insert(victim.at("pod").get<std::string>());
  return absl::StrJoin(pods, " ");
}

std::string Urgent(const std::string& spec = "") {
  return Pending("urgent", 4, "priority: 1000, " + spec);
}

TEST_CASE("a pod of lower priority is a victim in a round, and a remedy in an explanation") {
  const std::string text = Racks("a1") + Running("old", "a1", 4) + Urgent();
  CHECK(Evicted(text) == "old");
  CHECK(Verdicts(text) == "urgent: infeasible InsufficientCapacity");
  CheckHas(Gangfit("explain -", text).out, "evict");
}

TEST_CASE("a protected pod is neither evicted nor offered") {
  const std::string old = Running("old, labels: {app: db}", "a1", 4);
  const auto budget = [](const std::string& spec, const std::string& status = "") {
    return Manifest("policy/v1 PodDisruptionBudget", "db",
                    "selector: {matchLabels: {app: db}}, " + spec, status);
  };
  const std::string objects = GENERATE_COPY(
      Running("old, annotations: {volcano.sh/preemptable: 'false'}", "a1", 4) + Urgent(),
      Running("old, labels: {kai.scheduler/preemptibility: non-preemptible}", "a1", 4) + Urgent(),
      Running("old", "a1", 4, "schedulerName: kai-scheduler, priority: 100") + Urgent(),
      Running("old, labels: {app: kai-resource-reservation}", "a1", 4) + Urgent(),
      Running("old" + OwnedBy("apps/v1 DaemonSet", "agent"), "a1", 4) + Urgent(),
      old + budget("minAvailable: 1") + Urgent(), old + budget("maxUnavailable: 0%") + Urgent(),
      old + budget("maxUnavailable: 1", "disruptionsAllowed: 0") + Urgent(),
      old + Urgent("preemptionPolicy: Never"));
  CAPTURE(objects);
  CHECK(Evicted(Racks("a1") + objects).empty());
  const Result explained = Gangfit("explain --json -", Racks("a1") + objects);
  CHECK(explained.status == 1);
  CHECK(explained.out.find("\"old\"") == std::string::npos);
}

TEST_CASE("a PodDisruptionBudget holds over all the gangs of a round") {
  CHECK(Evicted(Racks("a1 a2") + Running("x, labels: {app: db}", "a1", 4) +
                Running("y, labels: {app: db}", "a2", 4, "priority: 1") +
                Manifest("policy/v1 PodDisruptionBudget", "db",
                         "selector: {matchLabels: {app: db}}, maxUnavailable: 1") +
                Urgent() + Pending("next", 4, "priority: 999")) == "x");
}

TEST_CASE("a running pod has its group's priority, and goes with a group that restarts together") {
  const auto group = [](const std::string& spec) {
    const std::string member = "schedulingGroup: {podGroupName: g}";
    return Racks("a1 b1") + Running("g0", "a1", 4, member) + Running("g1", "b1", 4, member) +
           Manifest("scheduling.k8s.io/v1beta1 PodGroup", "g",
                    "schedulingPolicy: {gang: {minCount: 1}}, " + spec) +
           Urgent("nodeSelector: {rack: a}");
  };
  CHECK(Evicted(group("disruptionMode: {single: {}}")) == "g0");
  CHECK(Evicted(group("disruptionMode: {all: {}}")) == "g0 g1");
  CHECK(Evicted(group("priority: 2000")).empty());
}

TEST_CASE("victims are listed by their job") {
  const std::string owner = OwnedBy("batch/v1 Job", "crawl");
  const std::string text =
      Racks("a1") + Running("x" + owner, "a1", 2) + Running("y" + owner, "a1", 2) + Urgent();
  CheckHas(Gangfit("round -", text).out, "crawl");
  CheckHas(Gangfit("explain -", text).out, "crawl");
}

TEST_CASE(
    "a scheduler spares the pods of other schedulers, and of queues that it may not take from") {
  const auto in_volcano = [](const std::string& queue) {
    return ", annotations: {scheduling.volcano.sh/queue-name: " + queue + "}";
  };
  const std::string urgent =
      Pending("urgent" + in_volcano("a"), 4, "priority: 50, schedulerName: volcano");
  CHECK(Evicted(Racks("a1") + urgent + Running("old", "a1", 4, "schedulerName: default-scheduler"))
            .empty());
  const std::string text = Racks("a1") + urgent + Running("old" + in_volcano("b"), "a1", 4);
  const std::string queue =
      Manifest("scheduling.volcano.sh/v1beta1 Queue", "b", "reclaimable: false");
  CHECK(Evicted(text + queue).empty());
  CHECK(Evicted(text + Replace(queue, "false", "true")) == "old");

  const std::string kai =
      Racks("a1", "nvidia.com/gpu: 1") +
      Manifest("v1 Pod", "urgent, labels: {kai.scheduler/queue: a}",
               "priority: 50, $pod(nvidia.com/gpu: 1)") +
      Manifest("v1 Pod", "old, labels: {kai.scheduler/queue: b}",
               "nodeName: a1, $pod(nvidia.com/gpu: 1)") +
      Manifest("scheduling.run.ai/v2 Queue", "b", "resources: {gpu: {quota: 1, limit: -1}}");
  CHECK(Evicted(kai).empty());
  CHECK(Evicted(Replace(kai, "quota: 1", "quota: 0")) == "old");
}

TEST_CASE("Kueue preempts only as its ClusterQueue allows") {
  const std::string in_queue = ", labels: {kueue.x-k8s.io/queue-name: q}";
  const std::string text = Racks("a1") + Running("old" + in_queue, "a1", 4) +
                           BatchJob("urgent" + in_queue, 1, 4, "priority: 50") +
                           Manifest("kueue.x-k8s.io/v1beta2 LocalQueue", "q", "clusterQueue: all") +
                           Manifest("kueue.x-k8s.io/v1beta2 ResourceFlavor", "f", "") +
                           Manifest("kueue.x-k8s.io/v1beta2 ClusterQueue", "all",
                                    "namespaceSelector: {}, preemption: {withinClusterQueue: "
                                    "Never}, resourceGroups: [{coveredResources: [cpu], flavors: "
                                    "[{name: f, resources: [{name: cpu, nominalQuota: 8}]}]}]");
  CHECK(Evicted(text).empty());
  CHECK(Evicted(Replace(text, "Never", "LowerPriority")) == "old");
}

TEST_CASE("a budget with no status counts the replicas that are missing as down") {
  const std::string text =
      Racks("a1") + Urgent() + Deployment("web", 2, 4) +
      Running("old, labels: {app: web}" + OwnedBy("apps/v1 Deployment", "web"), "a1", 4) +
      Manifest("policy/v1 PodDisruptionBudget", "web",
               "selector: {matchLabels: {app: web}}, maxUnavailable: 1");
  CHECK(Evicted(text).empty());
  CheckHas(Gangfit("plan -", text).err, "1 of its 2 pods are not in the input");
  CHECK(Evicted(Replace(text, "replicas: 2", "replicas: 1")) == "old");
}

}  // namespace
}  // namespace gangfit::formats_test
