// What each command makes of pools, queues, disruption budgets and pods that are leaving.
#include <filesystem>
#include <string>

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
  CheckHas(explained.out, "1 node in pools that it may not use");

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

}  // namespace
}  // namespace gangfit::formats_test
