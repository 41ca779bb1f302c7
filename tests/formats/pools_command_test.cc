// What each command makes of pools, queues, disruption budgets and pods that are leaving.
#include <filesystem>
#include <string>

#include "fmt/format.h"
#include "nlohmann/json.hpp"
#include "tests/formats/command.h"
#include "tests/formats/input.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {
namespace {

using nlohmann::json;

constexpr const char* kTwoPools = R"(format: gangfit/v1
pools: [{name: left}, {name: right}, {name: away, awayPools: [right]}]
nodes:
- {name: a, pool: left, allocatable: {gpu: 8}}
- {name: b, pool: right, allocatable: {gpu: 16}}
gangs:
- {name: g, pools: [away], pods: 1, requests: {gpu: 8}}
)";

// The gang needs one node, and a pod is leaving one of the two.
constexpr const char* kOneIsLeaving = R"(format: gangfit/v1
nodes: [{name: a, allocatable: {gpu: 8}}, {name: b, allocatable: {gpu: 8}}]
running:
- {name: p, node: a, requests: {gpu: 8}, state: releasing}
- {name: q, node: b, requests: {gpu: 8}}
gangs:
- {name: g, priority: 5, preempt: true, pods: 1, requests: {gpu: 8}}
)";

TEST_CASE("outside a round a gang keeps to its pools, and only its fallbacks are ignored") {
  const json plan = Gangfit("plan --strict --json -", kTwoPools).Gangs().at(0);
  CHECK(plan.at("pods").at(0).at("node") == "b");
  CHECK(!plan.contains("ignored"));
  CHECK(Gangfit("capacity --json -", kTwoPools).Gangs().at(0).at("copies") == 2);
  const Result explained = Gangfit("explain -", Replace(kTwoPools, "pods: 1", "pods: 3"));
  CHECK(explained.status == 1);
  CheckHas(explained.out, "1 node in other pools");

  const std::string falls_back = Replace(kTwoPools, "pods: 1", "away: [{priority: -1}], pods: 1");
  CheckHas(Gangfit("plan -", falls_back).err, ":7: ignored its away fallbacks");
  CHECK(Gangfit("plan --strict -", falls_back).status == 2);
}

TEST_CASE("a gang's unknown pool, and a bad pool, are refused by line") {
  const std::string command = GENERATE("plan -", "explain -", "capacity -", "round -", "admit -");
  const Result unknown = Gangfit(command, Replace(kTwoPools, "[away]", "[awya]"));
  CHECK(unknown.status == 2);
  CheckHas(unknown.err, R"(<stdin>:7: gang "g": unknown pool "awya")");
  const Result lender = Gangfit(command, Replace(kTwoPools, "[right]", "[rihgt]"));
  CHECK(lender.status == 2);
  CheckHas(lender.err, R"(<stdin>:2: pool "away": awayPools: unknown pool "rihgt")");
}

TEST_CASE("a limit of a resource that no node has is a warning") {
  const std::string queues = "queues: [{name: q, limits: {gpus: 0.5}}]\n";
  CheckHas(Gangfit("round -", kTwoPools + queues).err, R"(a limit of "gpus", which no node has)");
}

TEST_CASE("outside a round a node's unknown pool is a warning, unless the command is strict") {
  const std::string input = Replace(kTwoPools, "pool: left", "pool: lfet");
  const Result result = Gangfit("plan -", input);
  CHECK(result.status == 0);
  CheckHas(result.err, R"(warning: <stdin>:4: node "a": unknown pool "lfet")");
  CHECK(Gangfit("plan --strict -", input).status == 2);
}

TEST_CASE("convert keeps budgets, and pools and queues that are not declared") {
  const Result result = Gangfit("convert -", R"(format: gangfit/v1
nodes: [{name: a, pool: left}]
running: [{name: p, node: a, pool: away, queue: data}]
disruptionBudgets: [{name: web, pods: [p], allowed: 0}]
gangs: [{name: g, pods: 1, queue: research, pools: [left]}]
)");
  INFO(result.err);
  REQUIRE(result.status == 0);
  const json scenario = json::parse(result.out);
  CHECK(scenario.at("nodes").at(0).at("pool") == "left");
  CHECK(scenario.at("running").at(0).at("queue") == "data");
  CHECK(scenario.at("gangs").at(0).at("pools") == json::array({"left"}));
  CHECK(scenario.at("disruptionBudgets") ==
        json::parse(R"([{"name": "web", "pods": ["p"], "allowed": 0}])"));
}

TEST_CASE("a disruption budget holds over the whole run") {
  const std::string command = GENERATE("plan --json -", "round --json -");
  const Result result =
      Gangfit(command, Replace(kOneIsLeaving, ", state: releasing", "") +
                           "- {name: h, priority: 5, preempt: true, pods: 1, requests: {gpu: 8}}\n"
                           "disruptionBudgets: [{name: web, pods: [p, q], allowed: 1}]\n");
  CHECK(result.status == 1);
  CHECK(json::parse(result.out).at("evict").size() == 1);
}

TEST_CASE("a gang that waits for room says so") {
  const std::string folder = NewFolder();
  const Result result = Gangfit("plan --html " + folder + "/page.html -", kOneIsLeaving);
  CHECK(result.status == 1);
  CheckHas(result.out, "g: waiting (WaitingForRoom)");
  CheckHas(result.out, "it evicts no more");
  CheckHas(Contents(folder + "/page.html"), "it evicts no more while it waits");
  std::filesystem::remove_all(folder);
}

TEST_CASE("a round shows who counts on leaving pods, and who holds nodes") {
  CheckHas(Gangfit("round -", kOneIsLeaving).out,
           "counts on the room of pods that are already leaving");
  CHECK(Gangfit("round --json -", kOneIsLeaving).Gangs().at(0).at("needsReleasing") == true);

  const std::string pair = Replace(kOneIsLeaving, "pods: 1", "pods: 2");
  const Result starving =
      Gangfit("round -", Replace(pair, "priority: 5", "holdUntil: 2026-03-01T09:00:00Z"));
  CHECK(starving.status == 1);
  CheckHas(starving.out, "holds 2 nodes until 2026-03-01T09:00:00Z");
}

TEST_CASE("admit says in which pools each gang could run on an empty cluster") {
  const std::string input = std::string(kTwoPools) +
                            "- {name: huge, pods: 3, requests: {gpu: 8}}\n"
                            "running: [{name: p, node: b, requests: {gpu: 16}}]\n";
  const Result result = Gangfit("admit --json -", input);
  CHECK(result.status == 1);
  const json gangs = result.Gangs();
  CHECK(gangs.at(0).at("admitted") == true);
  CHECK(gangs.at(0).at("pools").at(0).at("verdict") == "infeasible");
  CHECK(gangs.at(0).at("pools").at(2).at("pool") == "away");
  CHECK(gangs.at(0).at("pools").at(2).at("verdict") == "placed");
  CHECK(gangs.at(1).at("admitted") == false);
  CheckHas(Gangfit("admit -", input).out, "huge: rejected");

  const Result alone = Gangfit("admit --gang g -", input);
  CHECK(alone.status == 0);
  CheckHas(alone.out, "pool away: could run 1 pod, 1 on borrowed nodes");
  CheckHas(Gangfit("admit --html page.html -", input).err, "--html does not go with admit");
}

TEST_CASE("a borrower falls on the pool's own node, whichever of its nodes is tried first") {
  const std::string command = GENERATE("plan --json -", "round --json -");
  const std::string lenders_node = GENERATE("a", "c");
  const std::string input = fmt::format(R"(format: gangfit/v1
pools: [{{name: top}}, {{name: mid, awayPools: [top]}}, {{name: low, awayPools: [top, mid]}}]
nodes:
- {{name: {0}, pool: top, allocatable: {{cpu: 8}}}}
- {{name: b, pool: mid, allocatable: {{cpu: 8}}}}
running:
- {{name: g-0, node: {0}, gang: g, index: 0, pool: low, requests: {{cpu: 8}}}}
- {{name: g-1, node: b, gang: g, index: 1, pool: low, requests: {{cpu: 8}}}}
runningGangs: [{{name: g, pods: 2}}]
gangs: [{{name: x, pools: [mid], preempt: true, pods: 1, requests: {{cpu: 8}}}}]
)",
                                        lenders_node);
  const json plan = Gangfit(command, input).Gangs().at(0);
  REQUIRE(plan.at("verdict") == "placed");
  CHECK(plan.at("pods").at(0).at("node") == "b");
}

TEST_CASE("a round spares a victim that fits beside plans that wait for releasing room") {
  const Result round = Gangfit("round --json -", R"(format: gangfit/v1
nodes: [{name: n, allocatable: {cpu: 24}}]
running:
- {name: old, node: n, state: releasing, requests: {cpu: 8}}
- {name: small, node: n, requests: {cpu: 4}}
- {name: big, node: n, priority: 1, requests: {cpu: 12}}
gangs:
- {name: first, priority: 9, pods: 1, requests: {cpu: 12}}
- {name: second, priority: 8, pods: 1, requests: {cpu: 8}}
)");
  REQUIRE(round.status == 0);
  const json evictions = json::parse(round.out).at("evict");
  REQUIRE(evictions.size() == 1);
  CHECK(evictions.at(0).at("pod") == "big");
}

TEST_CASE("a gang that declines one pool's idle room evicts nothing in another") {
  const json plan = Gangfit("plan --json -", R"(format: gangfit/v1
now: 2026-03-01T09:00:00Z
topologies: [{name: net, levels: [{name: rack, key: rack}]}]
pools: [{name: idle}, {name: full}]
nodes:
- {name: a1, pool: idle, labels: {rack: r1}, allocatable: {cpu: 8}}
- {name: a2, pool: idle, labels: {rack: r2}, allocatable: {cpu: 8}}
- {name: b, pool: full, labels: {rack: r3}, allocatable: {cpu: 16}}
- {name: a3, pool: idle, labels: {rack: r2}, allocatable: {cpu: 8}}
running:
- {name: p, node: a3, requests: {cpu: 8}}
- {name: q, node: b, requests: {cpu: 16}}
gangs:
- {name: x, priority: 5, preempt: true, pods: 2, preferred: rack, requests: {cpu: 8},
   wait: {score: 1, until: 2026-03-01T12:00:00Z}}
)")
                        .Gangs()
                        .at(0);
  CHECK(plan.at("reason") == "WaitingForLocality");
}

constexpr const char* kHeldPool = R"(format: gangfit/v1
now: 2026-03-01T09:00:00Z
pools: [{name: left}, {name: right, awayPools: [left]}]
nodes:
- {name: a, pool: left, allocatable: {cpu: 8}}
- {name: b, pool: right, allocatable: {cpu: 8}}
holds: [{gang: large, priority: 5, nodes: [a], until: 2026-03-01T12:00:00Z}]
gangs: [{name: x, pods: 1, requests: {cpu: 8}}]
)";

TEST_CASE("a gang is a guest only if no pool has idle room, and only if it would yield") {
  CHECK(Gangfit("plan --json -", kHeldPool).Gangs().at(0).at("pods").at(0).at("node") == "b");
  const std::string large = Replace(kHeldPool, "pods: 1", "pools: [right], pods: 2");
  CHECK(Gangfit("plan --json -", large).Gangs().at(0).at("guest") == true);
  const std::string urgent = Replace(large, "pods: 2", "priority: 6, pods: 2");
  CHECK(Gangfit("plan --json -", urgent).Gangs().at(0).at("reason") == "Held");
  const std::string member = "running: [{name: x-0, node: a, gang: x, pool: right, guest: true}]\n";
  const std::string wide =
      Replace(Replace(urgent, "pods: 2", "pods: 3"), "{cpu: 8}}\n", "{cpu: 16}}\n");
  CHECK(Gangfit("plan -", wide + member).status == 0);
}

TEST_CASE("advice covers each pool of a gang") {
  const std::string anywhere = Replace(kTwoPools, "pools: [away], ", "");
  CHECK(Gangfit("capacity --json -", anywhere).Gangs().at(0).at("copies") == 2);
  const std::string advice = Gangfit("explain -", Replace(anywhere, "pods: 1", "pods: 3")).out;
  CheckHas(advice, "in pool right, g needs 3 pods");
  CheckHas(advice, "in pool right, run g with 2 pods");
}

TEST_CASE("a gang that may not borrow is told so") {
  const std::string command = GENERATE("plan -", "round -");
  CheckHas(Gangfit(command, Replace(kTwoPools, "pods: 1", "preemptible: false, pods: 1")).out,
           "it is not preemptible, so it borrows no node");
}

}  // namespace
}  // namespace gangfit::formats_test
