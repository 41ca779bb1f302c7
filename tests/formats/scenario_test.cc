#include "gangfit/scenario.h"

#include <cstdint>
#include <limits>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/quantity.h"
#include "nlohmann/json.hpp"
#include "tests/formats/input.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

constexpr std::int64_t kMax = std::numeric_limits<std::int64_t>::max();

absl::StatusOr<Scenario> ReadKeys(const std::string& keys) {
  return ReadScenario(R"({"format": "gangfit/v1", )" + keys + "}");
}

TEST_CASE("a time may have a space for its T, but needs its zone") {
  const absl::StatusOr<Scenario> read = ReadKeys(R"("now": "1970-01-01 01:00:07+01:00")");
  REQUIRE(read.ok());
  CHECK(read->now == absl::FromUnixSeconds(7));
  CHECK_FALSE(ReadKeys(R"("now": "1970-01-01 01:00:07")").ok());
}

TEST_CASE("quantities convert exactly, and round only as asked") {
  // resource, text, rounded down, rounded up
  const std::vector<std::tuple<const char*, const char*, std::int64_t, std::int64_t>> cases = {
      {"cpu", "2", 2000, 2000},
      {"cpu", "0.1", 100, 100},
      {"cpu", "+.5", 500, 500},
      {"cpu", "1500u", 1, 2},
      {"cpu", "1n", 0, 1},
      {"cpu", "9223372036854775807m", kMax, kMax},
      {"memory", "-0", 0, 0},
      {"memory", "1.5Gi", 1610612736, 1610612736},
      {"memory", "0.1Ki", 102, 103},
      {"memory", "129e6", 129000000, 129000000},
      {"memory", "2E3", 2000, 2000},
      {"memory", "2E", 2000000000000000000, 2000000000000000000},
      {"memory", "5.k", 5000, 5000},
      {"memory", "1500m", 1, 2},
      {"memory", "9007199254740993", 9007199254740993, 9007199254740993},
      {"memory", "1.00000000000000000000000000000000000000001", 1, 2},
      {"memory", "1e-99999999999999", 0, 1},
      {"memory", "0e99999999999999", 0, 0},
  };
  for (const auto& [resource, text, down, up] : cases) {
    INFO(text);
    CHECK(ParseQuantity(resource, text, Rounding::kDown).value_or(-1) == down);
    CHECK(ParseQuantity(resource, text, Rounding::kUp).value_or(-1) == up);
  }
}

TEST_CASE("malformed, negative and oversized quantities are refused") {
  for (const char* text : {"", ".", "Gi", "1K", "1GB", "1 Gi", "1 ", "1,5", "1e", "1e3m", "0x10"}) {
    CheckRefused(ParseQuantity("memory", text, Rounding::kUp), "is not a quantity");
  }
  CheckRefused(ParseQuantity("cpu", "-1n", Rounding::kDown), "is negative");
  for (const char* text : {"8Ei", "9223372036854775808", "9223372036854775807.1", "1e9999999999"}) {
    CheckRefused(ParseQuantity("memory", text, Rounding::kUp), "limit");
  }
  CheckRefused(ParseQuantity("cpu", "9223372036854776", Rounding::kUp), "limit");
}

TEST_CASE("every field survives writing and reading") {
  const Group leaf{
      .name = "worker",
      .replicas = 3,
      .min_replicas = 0,
      .pods = 4,
      .min_pods = 2,
      .topology = "power",
      .required = "rack",
      .preferred = "host",
      .spread_pods = Spread{"host", 2},
      .spread_replicas = Spread{"rack", 1},
      .requests = {{"cpu", 1500}, {"memory", kMax}},
      .node_selector = {{"pool", ""}},
      .node_affinity = {{}, {{"gen", LabelOperator::kGt, {"3"}}, {"x", LabelOperator::kExists}}},
      .tolerations = {{.op = TolerationOperator::kExists},
                      {.key = "k", .value = "v", .effect = TaintEffect::kNoExecute}},
      .device_domain = DeviceRule::kRequired,
      .fabric = DeviceRule::kPreferred,
      .device_resources = {"nic", "gpu"},
  };
  const Scenario scenario{
      .topologies = {{"net", {{"rack", "r"}, {"host", "h"}}}},
      .nodes = {{.name = "n\"0\n",
                 .labels = {{"r", "007"}},
                 .allocatable = {{"cpu", 64000}},
                 .used = {{"cpu", kMax}},
                 .taints = {{"k", "v", TaintEffect::kPreferNoSchedule}},
                 .unschedulable = true,
                 .devices = {{"g1", "gpu", "d", {"f1", "f0"}, false}, {"g0", "gpu"}},
                 .links = {{"g1", "g0", 7}}}},
      .running = {{"a", "n", {{"cpu", 1}}, PodState::kReleasing},
                  {"b",
                   "n",
                   {},
                   PodState::kDone,
                   "job",
                   "worker[1]",
                   3,
                   {{"g1"}, {"g0"}},
                   {},
                   4,
                   false,
                   2,
                   "q",
                   "p",
                   1}},
      .gangs = {{.gang = {{.name = "job",
                           .min_groups = 1,
                           .fabric = DeviceRule::kRequired,
                           .groups = {leaf}},
                          -7},
                 .options = {.masks = {{"worker", {"x"}},
                                       {.allow = std::vector<std::string>{}, .rule = "a port"}},
                             .hints = {"y"},
                             .use_releasing = true,
                             .budget = 99}}},
  };
  const absl::StatusOr<Scenario> read = ReadScenario(ToJson(scenario));
  REQUIRE(read.status() == absl::OkStatus());
  CHECK(read->topologies == scenario.topologies);
  CHECK(read->nodes == scenario.nodes);
  CHECK(read->running == scenario.running);
  REQUIRE(read->gangs.size() == 1);
  CHECK(read->gangs[0].gang == scenario.gangs[0].gang);
  const PlaceOptions& options = read->gangs[0].options;
  CHECK(options.masks == scenario.gangs[0].options.masks);
  CHECK(options.hints == std::vector<std::string>{"y"});
  CHECK(options.use_releasing);
  CHECK(options.budget == 99);
}

TEST_CASE("a member without requests gets its leaf's, and only a member") {
  const absl::StatusOr<Scenario> read = ReadKeys(R"(
    "running": [{"name": "a", "node": "n", "gang": "g", "group": "d[1]/w", "index": 1},
                {"name": "b", "node": "n", "gang": "g", "group": "d/w[0]"},
                {"name": "own", "node": "n", "gang": "g", "group": "d/w", "requests": {}},
                {"name": "copy", "node": "n", "gang": "g", "group": "d[2]/w"},
                {"name": "index", "node": "n", "gang": "g", "group": "d/w", "index": 2},
                {"name": "inner", "node": "n", "gang": "g", "group": "d"},
                {"name": "cut", "node": "n", "gang": "g", "group": "d[/w"}],
    "gangs": [{"name": "g", "groups": [{"name": "d", "replicas": 2, "groups": [
                {"name": "w", "pods": 2, "requests": {"cpu": 0.0015}}]}]}])");
  REQUIRE(read.status() == absl::OkStatus());
  REQUIRE(read->running.size() == 7);
  for (const Pod& pod : read->running) {
    INFO(pod.name);
    CHECK(pod.requests == (pod.name.size() == 1 ? Resources{{"cpu", 2}} : Resources{}));
  }
}

TEST_CASE("budgets, the pool of a hold and reserved pods are read and written back") {
  const auto read = ReadScenario(R"({"format": "gangfit/v1",
    "disruptionBudgets": [{"name": "web", "pods": ["p", "q"], "allowed": 1},
                          {"name": "none", "pods": [], "allowed": 0}],
    "holds": [{"gang": "g", "nodes": ["n"], "until": "1970-01-01T00:00:00Z", "pool": "b"}],
    "running": [{"name": "p", "node": "n", "reserved": true}, {"name": "q", "node": "n"}]})");
  REQUIRE(read.ok());
  for (const Scenario& scenario : {*read, ReadScenario(ToJson(*read)).value()}) {
    CHECK(scenario.disruption_budgets ==
          std::vector<DisruptionBudget>{{"web", {"p", "q"}, 1}, {"none", {}, 0}});
    CHECK(scenario.holds.at(0).pool == "b");
    CHECK(scenario.running.at(0).reserved);
    CHECK(!scenario.running.at(1).reserved);
  }
}

TEST_CASE("the budgets of several files reach the cluster, unless a name is repeated") {
  const std::string web =
      "format: gangfit/v1\ndisruptionBudgets:\n- {name: web, pods: [p], allowed: 1}\n";
  CHECK(Read({web, Replace(web, "web", "db")}).loaded.disruption_budgets ==
        std::vector<DisruptionBudget>{{"web", {"p"}, 1}, {"db", {"p"}, 1}});
  CheckRefused(TryRead({web, web}),
               R"(b.yaml:3: repeated disruption budget name "web"; the first is at a.yaml:3)");
  CheckRefused(TryRead({Replace(web, "web", "''")}), "a.yaml:3: ");
}

TEST_CASE("the keys of eviction and pools are read, inherited and written back") {
  const absl::StatusOr<Scenario> read = ReadKeys(R"(
    "pools": [{"name": "a"}, {"name": "b", "awayPools": ["a"]}],
    "queues": [{"name": "q", "weight": 0.1, "limits": {"cpu": 0.5}}],
    "fairShare": {"protectedFraction": 0, "resources": {"memory": 2}},
    "running": [{"name": "own", "node": "n", "gang": "g", "priority": 0, "preemptible": true,
                 "evictionCost": 3, "queue": "", "pool": "b"},
                {"name": "heir", "node": "n", "gang": "g", "index": 1}],
    "runningGangs": [{"name": "old", "pods": 3, "minPods": 2}],
    "gangs": [{"name": "g", "pods": 2, "priority": 7, "preemptible": false, "queue": "q"}])");
  REQUIRE(read.status() == absl::OkStatus());
  CHECK(read->pool_setup ==
        PoolSetup{{{"a"}, {"b", {"a"}}}, {{"q", 0.1, {{"cpu", 0.5}}}}, {0, {{"memory", 2}}}});
  CHECK(read->running ==
        std::vector<Pod>{{.name = "own", .node = "n", .gang = "g", .eviction_cost = 3, .pool = "b"},
                         {.name = "heir",
                          .node = "n",
                          .gang = "g",
                          .index = 1,
                          .priority = 7,
                          .preemptible = false,
                          .queue = "q",
                          .started = 1}});
  const absl::StatusOr<Scenario> again = ReadScenario(ToJson(*read));
  REQUIRE(again.status() == absl::OkStatus());
  CHECK(again->pool_setup == read->pool_setup);
  CHECK(again->running == read->running);
  CHECK(again->running_gangs == std::vector<Group>{{.name = "old", .pods = 3, .min_pods = 2}});
}

TEST_CASE("a refusal names the line, the key, the value and the cause") {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"\n\"gangs\": [{\"name\": \"g\",\n\"pods\": \"many\"}]",
       R"(line 3: gangs[g].pods: "many" is not a whole number)"},
      {"\"gangs\": [{\"name\": \"g\", \"pods\": -1\n}]", R"(line 1: gangs[g].pods: "-1" is below)"},
      {R"("gangs": [{"name": "g", "pods": 1.5}])", "not a whole number"},
      {R"("gangs": [{"name": "g", "pods": 99999999999999999999}])", "limit"},
      {R"("gangs": [{"name": "g", "pods": 1, "priority": 2147483648}])", "limit"},
      {R"("gangs": [{"name": "g", "pods": 1, "prefered": "r"}])", "[g].prefered: unknown key"},
      {R"("gangs": [{"name": "g", "pods": 1, "required": ""}])", "[g].required: is empty"},
      {R"("gangs": [{"name": "g", "pods": 1, "pods": 2}])", "gangs[g].pods: repeated key"},
      {R"("gangs": [{"name": "g", "pods": 1, "replicas": 2}])", "replicas: unknown key"},
      {R"("gangs": [{"name": "g"}])", "gangs[g]: needs pods or groups"},
      {R"("gangs": [{"name": "g", "pods": 1, "pools": []}])", "pools: is empty"},
      {R"("gangs": [{"name": "g", "pods": 1, "share": {}}])", "share.resource: is missing"},
      {R"("queues": [{"name": "q", "weight": "1,5"}])", R"([q].weight: "1,5" is not a number)"},
      {R"("disruptionBudgets": [{"pods": [], "allowed": 0}])", "name: is missing"},
      {R"("disruptionBudgets": [{"name": "b", "allowed": 0}])", "[b].pods: is missing"},
      {R"("disruptionBudgets": [{"name": "b", "pods": []}])", "[b].allowed: is missing"},
      {R"("disruptionBudgets": [{"name": "b", "pods": [], "allowed": -1}])", R"("-1" is below)"},
      {R"("nodes": [{}])", "nodes[0].name: is missing"},
      {R"("nodes": [null])", "nodes[0]: has no value"},
      {R"("nodes": {"n": {}})", "nodes: expected a list, found a map"},
      {R"("nodes": [{"name": "n", "allocatable": {"cpu": "-1"}}])", R"(cpu: "-1" is negative)"},
      {R"("running": [{"name": "p", "node": "n", "state": "up"}])", R"("up" is not one of)"},
      {R"("running": [{"name": "p", "node": "n", "preemptible": 3}])", "neither true nor false"},
      {"\n\"nodes\": [", "line 2: not valid JSON"},
      {R"("nodes": []} {"gangs": [])", "text follows the document"},
  };
  for (const auto& [keys, message] : cases) CheckRefused(ReadKeys(keys), message);
  CheckRefused(ReadScenario(R"({"format": "gangfit/v2"})"), R"("gangfit/v2" is not gangfit/v1)");
  CheckRefused(ReadScenario(""), "not valid JSON");
  CheckRefused(ReadScenario(std::string(100000, '[')), "limit of 64");
}

absl::StatusOr<Scenario> ReadDeviceWith(const std::string& keys) {
  return ReadKeys(R"("nodes": [{"name": "n", "devices": [{"id": "g", "resource": "gpu", )" + keys +
                  "}]}]");
}

TEST_CASE("the keys of a device for shares are read") {
  const absl::StatusOr<Scenario> read =
      ReadDeviceWith(R"("model": "H100", "memory": "80Gi", "slots": 4)");
  REQUIRE(read.status() == absl::OkStatus());
  CHECK(read->nodes.at(0).devices == std::vector<Device>{{.id = "g",
                                                          .resource = "gpu",
                                                          .model = "H100",
                                                          .memory = std::int64_t{80} << 30,
                                                          .slots = 4}});
  CheckRefused(ReadDeviceWith(R"("model": ["H100"])"), "devices[0].model: expected a single");
  CheckRefused(ReadDeviceWith(R"("memory": "80GB")"), R"(memory: "80GB" is not a quantity)");
}

TEST_CASE("the keys of claims survive writing and reading") {
  const DeviceClaim own{
      .requests = {{.name = "a",
                    .count = 2,
                    .resource = "gpu",
                    .selector = {{"root", LabelOperator::kIn, {"0"}}}},
                   {.name = "b", .all = true, .tolerations = {{.key = "k", .value = "v"}}}},
      .constraints = {{"root"}, {"port", {"a"}, true}}};
  const DeviceClaim shared{.requests = {{"channel"}}, .shared_as = "domain"};
  const Device part{.id = "g",
                    .resource = "gpu",
                    .attributes = {{"root", "0"}},
                    .taints = {{"k", "v", TaintEffect::kNoExecute}},
                    .consumes = {{"cpu", 1500}}};
  const Device channel{.id = "c", .attributes = {{"type", ""}}, .remote = true};
  const Scenario scenario{
      .nodes = {{.name = "n", .devices = {part, channel}, .counters = {{"cpu", 2000}}}},
      .running = {{.name = "p",
                   .node = "n",
                   .devices = {{.id = "c", .request = "channel", .shared_claim = "domain"}}}},
      .gangs = {{.gang = {{.name = "job", .pods = 1, .claims = {own, shared}}}}}};
  const std::string text = ToJson(scenario);
  const absl::StatusOr<Scenario> read = ReadScenario(text);
  REQUIRE(read.status() == absl::OkStatus());
  CHECK(read->nodes == scenario.nodes);
  CHECK(read->running == scenario.running);
  CHECK(read->gangs.at(0).gang == scenario.gangs[0].gang);

  const nlohmann::json written = nlohmann::json::parse(text);
  CHECK(written["nodes"][0]["devices"][1].dump() ==
        R"({"attributes":{"type":""},"id":"c","remote":true})");
  CHECK(written["gangs"][0]["claims"][1].dump() ==
        R"({"requests":[{"name":"channel"}],"sharedAs":"domain"})");
}

TEST_CASE("counters are plain quantities, which round against the pod") {
  const absl::StatusOr<Scenario> read = ReadKeys(R"("nodes": [{"name": "n",
      "counters": {"cpu": 2.5, "memory": "1Ki"},
      "devices": [{"id": "g", "attributes": {"a": "b"}, "consumes": {"cpu": 0.5}}]}])");
  REQUIRE(read.status() == absl::OkStatus());
  CHECK(read->nodes.at(0).counters == Resources{{"cpu", 2}, {"memory", 1024}});
  CHECK(read->nodes[0].devices.at(0).consumes == Resources{{"cpu", 1}});
}

TEST_CASE("malformed claims are refused by name") {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {R"({"shared": "s"})", "shared: unknown key"},
      {R"({"requests": [{"count": 1}]})", "name: is missing"},
      {R"({"requests": [{"name": "r", "selector": null}]})", "has no value"},
      {R"({"constraints": [{"distinct": true}]})", "attribute: is missing"},
  };
  for (const auto& [claim, message] : cases)
    CheckRefused(ReadKeys(R"("gangs": [{"name": "g", "pods": 1, "claims": [)" + claim + "]}]"),
                 message);
}

TEST_CASE("malformed device keys are refused by name") {
  CheckRefused(ReadDeviceWith(R"("fabric": "f")"), "nodes[n].devices[0].fabric: unknown key");
  CheckRefused(ReadDeviceWith(R"("fabrics": "f")"), "fabrics: expected a list");
  const std::vector<std::pair<const char*, const char*>> cases = {
      {R"("partitionTables": {"t": {"p": {}}})", "size: is missing"},
      {R"("nodes": [{"name": "n", "devices": [{"id": "g"}]}])", "resource: is missing"},
      {R"("nodes": [{"name": "n", "links": [{"a": "g", "b": "h"}]}])", "score: is missing"},
      {R"("running": [{"name": "p", "node": "n", "share": [{"resource": "gpu", "models": []}]}])",
       "models: is empty"},
      {R"("running": [{"name": "p", "node": "n", "devices": ["g"]}])", "expected a map"},
      {R"("running": [{"name": "p", "node": "n", "devices": [{"id": "g", "strat": 0}]}])",
       "strat: unknown key"},
      {R"("gangs": [{"name": "g", "pods": 1, "fabric": "hard"}])",
       R"(fabric: "hard" is not one of preferred, required)"},
      {R"("gangs": [{"name": "g", "pods": 1, "deviceDomain": ""}])", R"("" is not one of)"},
      {R"("gangs": [{"name": "g", "pods": 1, "deviceDomain": null}])", "has no value"},
  };
  for (const auto& [keys, message] : cases) CheckRefused(ReadKeys(keys), message);
}

TEST_CASE("a link matrix stands in for the links of a node") {
  const std::string text = R"(
format: gangfit/v1
nodes:
- name: n
  devices: [{id: y, resource: gpu}, {id: x, resource: gpu}, {id: e, resource: nic}]
  linkMatrix: |2
            GPU0  GPU1
    GPU0     X    NV2
    GPU1    NV2    X
)";
  const std::vector<DeviceLink> links = {{"y", "x", 200}};
  CHECK(Read({text}).loaded.nodes.at(0).links == links);
  CheckRefused(TryRead({Replace(text, "NV2", "FAST")}), "a.yaml:6: nodes[n].linkMatrix: ");
  CheckRefused(TryRead({text + "  links: []\n"}), "one or the other");
}

TEST_CASE("a plan is written with the keys of its verdict") {
  Plan plan{.gang = "g\xFF", .verdict = Verdict::kPlaced, .lacking = 2, .work = 5};
  plan.pods = {{"w", 1, "n"}, {"w", 2, "m", {{"g0"}, {"g1"}}}};
  plan.cost = {0, 1};
  plan.score = 0.5;
  CHECK(nlohmann::json::parse(ToJson(plan)) == nlohmann::json::parse(R"({
    "name": "g\ufffd", "verdict": "placed", "optimal": false, "score": 0.5, "cost": [0, 1],
    "pods": [{"group": "w", "index": 1, "node": "n"},
             {"group": "w", "index": 2, "node": "m", "devices": [{"id": "g0"}, {"id": "g1"}]}],
    "lacking": 2, "work": 5})"));

  plan = {.gang = "g", .verdict = Verdict::kInfeasible, .reason = Reason::kNoDomainFits};
  plan.message = "no";
  plan.blocker = {"d", "rack", "b/r", 4, 3, "d/w", {{Cause::kInsufficientResource, "cpu", 2}}, 6};
  CHECK(nlohmann::json::parse(ToJson(plan)) == nlohmann::json::parse(R"({
    "name": "g", "verdict": "infeasible", "reason": "NoDomainFits", "message": "no",
    "lacking": 0, "work": 0,
    "blocker": {"group": "d", "level": "rack", "domain": "b/r", "needed": 4, "fitting": 3,
                "leaf": "d/w", "openNodes": 6, "ruledOut": [
                  {"cause": "InsufficientResource", "resource": "cpu", "nodes": 2}]}})"));
}

TEST_CASE("stats are written in full") {
  CHECK(ToJson(ClusterStats{1, 2, 3, 4, 5, {"p"}}) ==
        R"({"nodes":1,"pods":2,"reserved":3,"openSessions":4,"fullCopies":5,"strayPods":["p"]})");
}

}  // namespace
}  // namespace gangfit::formats_test
