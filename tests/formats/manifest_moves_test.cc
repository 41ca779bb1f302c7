// Move plans on Kubernetes objects: the rules that each step and the gang to fit must keep.
#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "fmt/format.h"
#include "tests/formats/manifest_moves.h"

namespace gangfit::formats_test::manifest_moves {
namespace {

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
