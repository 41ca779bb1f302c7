// Kueue's Workloads, flavors, admissions and quotas.
#include <string>

#include "fmt/format.h"
#include "tests/formats/input.h"
#include "tests/formats/turns.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

std::string Kueue(const std::string& kind, const std::string& name, const std::string& spec,
                  const std::string& status = "") {
  return Manifest("kueue.x-k8s.io/v1beta2 " + kind, name, spec, status);
}

// Each of its pods fills a node.
std::string KueueWorkload(const std::string& name, const std::string& set,
                          const std::string& status = "", const std::string& pod = "") {
  return Kueue(
      "Workload", name,
      fmt::format("queueName: q, podSets: [{{name: main, {}, {}}}]", set, PodTemplate(4, pod)),
      status);
}

std::string CpuQuota(const std::string& flavor, const std::string& quota) {
  return fmt::format("{{name: {}, resources: [{{name: cpu, nominalQuota: {}}}]}}", flavor, quota);
}

// Returns it with a LocalQueue of the same name, in the cohort "all".
std::string ClusterQueue(const std::string& name, const std::string& flavors,
                         const std::string& status = "") {
  return Kueue("LocalQueue", name, "clusterQueue: " + name) +
         Kueue("ClusterQueue", name,
               "cohortName: all, namespaceSelector: {}, "
               "resourceGroups: [{coveredResources: [cpu], flavors: [" +
                   flavors + "]}]",
               status);
}

// The flavors "a" and "b" are those racks, and "any" is every node.
std::string FlavoredNodes() {
  return Racks("a1 a2 b1 b2 b3") + Kueue("ResourceFlavor", "any", "") +
         Kueue("ResourceFlavor", "a", "nodeLabels: {rack: a}") +
         Kueue("ResourceFlavor", "b", "nodeLabels: {rack: b}");
}

TEST_CASE("a Workload's pod sets have counts, minimums and levels") {
  const std::string nodes =
      Racks("a1 a2 b1 b2 b3") +
      Kueue("Topology", "net", "levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]");
  const auto [set, racks] = GENERATE(table<std::string, std::string>({
      {"count: 5", "a a b b b"},
      {"count: 6", "none"},
      {"count: 6, minCount: 2", "a a b b b"},
      {"count: 3, topologyRequest: {required: rack}", "b b b"},
      {"count: 4, topologyRequest: {required: rack}", "none"},
      {"count: 3, topologyRequest: {preferred: rack}", "b b b"},
      {"count: 4, topologyRequest: {podSetSliceRequiredTopology: rack, podSetSliceSize: 2}",
       "a a b b"},
  }));
  CAPTURE(set);
  CHECK(RacksUsed(nodes + KueueWorkload("w", set)) == racks);
}

TEST_CASE("a Workload stands for its owner") {
  const std::string type = GENERATE("batch/v1 Job", "example.com/v1 Sweep");
  CHECK(Verdicts(Racks("a1 a2 a3 a4") +
                 Manifest(type, "job, labels: {kueue.x-k8s.io/queue-name: q}",
                          "suspend: true, parallelism: 2, " + PodTemplate(4)) +
                 KueueWorkload("job-x" + OwnedBy(type, "job"), "count: 2")) == "job-x: 2");
}

TEST_CASE("a Workload that has finished is no gang") {
  CHECK(Verdicts(Racks("a1") +
                 KueueWorkload("w", "count: 1", "conditions: [{type: Finished, status: 'True'}]"))
            .empty());
}

TEST_CASE("an admitted Workload keeps to its assignment, whose room is taken before it has pods") {
  const std::string domains =
      GENERATE("domains: [{values: [b1], count: 1}, {values: [b3], count: 1}]",
               "slices: [{domainCount: 2, podCounts: {universal: 1}, "
               "valuesPerLevel: [{individual: {prefix: b, roots: ['1', '3']}}]}]");
  const std::string admitted = KueueWorkload("w", "count: 2", R"(admission: {clusterQueue: q,
    podSetAssignments: [{name: main, flavors: {cpu: b}, topologyAssignment: {
      levels: [kubernetes.io/hostname], )" + domains + "}}]}");
  CHECK(Hosts(FlavoredNodes() + BatchJob("early", 5, 4) + admitted) == "a1 a2 b2; b1 b3");
}

TEST_CASE("a Workload that was admitted in part has only the pods of its admission") {
  CHECK(Verdicts(FlavoredNodes() + KueueWorkload("w", "count: 5, minCount: 1", R"(admission: {
    clusterQueue: q, podSetAssignments: [{name: main, count: 2, flavors: {cpu: any}}]})")) ==
        "w: 2");
}

TEST_CASE("a Workload gets the first flavor that suits it and has quota") {
  const auto text = [](const std::string& of_a, int pods, const std::string& pod = "") {
    return FlavoredNodes() + ClusterQueue("q", CpuQuota("a", of_a) + "," + CpuQuota("b", "12")) +
           KueueWorkload("w", fmt::format("count: {}", pods), "", pod);
  };
  CHECK(RacksUsed(text("8", 2)) == "a a");
  CHECK(RacksUsed(text("4", 2)) == "b b");
  CHECK(RacksUsed(text("8", 2, "nodeSelector: {rack: b}")) == "b b");
  CHECK(Verdicts(text("8", 4)) == "w: infeasible QueueLimit");
}

TEST_CASE("a flavor adds its tolerations, and one that is missing might") {
  const std::string text =
      Replace(Racks("a1"), "spec: {}", "spec: {taints: [{key: spot, effect: NoSchedule}]}") +
      ClusterQueue("q", CpuQuota("spot", "4")) + KueueWorkload("w", "count: 1");
  CHECK(Verdicts(text + Kueue("ResourceFlavor", "spot",
                              "tolerations: [{key: spot, operator: Exists}]")) == "w: 1");
  CHECK(Verdicts(text + Kueue("ResourceFlavor", "spot", "")) == "w: infeasible NoEligibleNode");
  CHECK(Verdicts(text) == "w: undecided RuleNotEvaluated");
}

TEST_CASE("a ClusterQueue borrows what its cohort lends and does not use") {
  const std::string in_use =
      "flavorsReservation: [{name: any, resources: [{name: cpu, total: 8}]}]";
  const auto [own, other, status, pods] =
      GENERATE_COPY(table<std::string, std::string, std::string, int>({
          {"4", "0", "", 1},
          {"4", "12", "", 4},
          {"4, borrowingLimit: 4", "12", "", 2},
          {"4", "12, lendingLimit: 8", "", 3},
          {"4", "12", in_use, 2},
      }));
  CAPTURE(own, other, status);
  const std::string text = FlavoredNodes() + ClusterQueue("q", CpuQuota("any", own)) +
                           ClusterQueue("other", CpuQuota("any", other), status);
  CHECK(Verdicts(text + KueueWorkload("w", "count: 5, minCount: 1")) == fmt::format("w: {}", pods));
  CHECK(Verdicts(text + KueueWorkload("w", fmt::format("count: {}", pods + 1))) ==
        "w: infeasible QueueLimit");
}

TEST_CASE("a Cohort may have quota of its own, and a parent") {
  CHECK(Verdicts(FlavoredNodes() + ClusterQueue("q", CpuQuota("any", "4")) +
                 Kueue("Cohort", "all", "parentName: top") +
                 Kueue("Cohort", "top",
                       "resourceGroups: [{coveredResources: [cpu], flavors: [" +
                           CpuQuota("any", "8") + "]}]") +
                 KueueWorkload("w", "count: 5, minCount: 1")) == "w: 3");
}

TEST_CASE("earlier and admitted Workloads use up a ClusterQueue, each once") {
  const std::string text = FlavoredNodes() + ClusterQueue("q", CpuQuota("any", "8"));
  const std::string pending = KueueWorkload("x", "count: 1") + KueueWorkload("y", "count: 1");
  CHECK(Verdicts(text + KueueWorkload("w", "count: 1") + pending) ==
        "w: 1; x: 1; y: infeasible QueueLimit");
  CHECK(Verdicts(text + pending + KueueWorkload("w", "count: 1", R"(admission: {clusterQueue: q,
    podSetAssignments: [{name: main, flavors: {cpu: any}, resourceUsage: {cpu: 4}}]})")) ==
        "x: 1; y: infeasible QueueLimit; w: 1");
}

TEST_CASE("a ClusterQueue admits nothing while on hold, nor a resource that it does not cover") {
  const std::string text =
      FlavoredNodes() + ClusterQueue("q", CpuQuota("any", "8")) + KueueWorkload("w", "count: 1");
  CHECK(Verdicts(Replace(text, "cohortName: all", "stopPolicy: Hold")) ==
        "w: infeasible QueueLimit");
  CHECK(Verdicts(Replace(text, "limits: {cpu: 4", "limits: {memory: 1Gi, cpu: 4")) ==
        "w: infeasible QueueLimit");
}

}  // namespace
}  // namespace gangfit::formats_test
