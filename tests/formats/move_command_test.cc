// `gangfit move`, the move remedy of `explain`, and the scenario's keys for moves.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "fmt/format.h"
#include "gangfit/cluster.h"
#include "gangfit/moves.h"
#include "gangfit/scenario.h"
#include "nlohmann/json.hpp"
#include "tests/formats/command.h"
#include "tests/formats/input.h"
#include "tests/support/catch.h"
#include "tests/support/must.h"

namespace gangfit::formats_test {
namespace {

using nlohmann::json;
using test::Must;

// Returns the sample with another goal, or with none.
std::string ChainSample(const std::string& goal = "goal: {fit: pretrain}") {
  return Replace(Contents("examples/samples/moves.yaml"), "goal: {fit: pretrain}", goal);
}

json MovesOf(const std::string& flags, const std::string& input = ChainSample()) {
  const Result result = Gangfit("move --json - " + flags, input);
  INFO(result.err);
  REQUIRE(result.status <= 1);
  json plan = json::parse(result.out);
  CHECK((result.status == 0) == (plan.at("verdict") == "planned"));
  return plan;
}

// Returns the steps as in "web-0>c1; tune-0>b1 tune-1>b2".
std::string RoutesOf(const json& plan) {
  std::string text;
  for (const json& step : plan.at("steps")) {
    if (!text.empty()) text += ";";
    for (const json& pod : step.at("pods")) {
      text += fmt::format("{}{}>{}", text.empty() ? "" : " ", pod.at("pod").get<std::string>(),
                          pod.at("to").get<std::string>());
    }
  }
  return text;
}

// Returns each level's free domains as in "rack 0>1/3".
std::string FreeOf(const json& plan) {
  std::string text;
  for (const json& level : plan.at("free")) {
    text += fmt::format("{}{} {}>{}/{}", text.empty() ? "" : " ",
                        level.at("level").get<std::string>(), level.at("before").get<int>(),
                        level.at("after").get<int>(), level.at("domains").get<int>());
  }
  return text;
}

constexpr const char* kChain = "web-0>c1; tune-0>b1 tune-1>b2";

TEST_CASE("a scenario's moves and goal are read, and written back") {
  const std::vector<std::pair<std::string, MoveGoal>> goals = {
      {"{fit: pretrain, maxCost: 0, budget: 7}", {.fit = "pretrain", .max_cost = 0}},
      {"{empty: [a2, a1], budget: 7}", {.empty = {"a2", "a1"}}},
      {"{free: {level: rack, count: 2, resource: cpu}, budget: 7}",
       {.free = FreeDomains{"rack", 2, "cpu"}}}};
  for (const auto& [text, goal] : goals) {
    const Result converted = Gangfit("convert -", ChainSample("goal: " + text));
    CHECK(converted.err.empty());
    const Scenario scenario = Must(ReadScenario(converted.out));
    CHECK(scenario.goal == goal);
    CHECK(scenario.goal_budget == 7);
    CHECK(scenario.gangs.at(0).gang.root.moves == Moves::kWhole);
    CHECK(scenario.gangs.at(1).gang.root.moves == Moves::kSingly);
    CHECK(scenario.gangs.at(2).gang.root.moves == Moves::kNever);
    CHECK(ToJson(scenario) == converted.out);
  }
}

TEST_CASE("a faulty goal in a file is refused with its line") {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"{maxCost: 3}", "needs exactly one of fit, empty and free"},
      {"{fit: pretrain, empty: [a1]}", "needs exactly one of fit, empty and free"},
      {"{fit: pretrain, maxcost: 3}", "maxcost"},
      {"{fit: pretrain, maxCost: }", "goal.maxCost"},
      {"{fit: pretrain, maxCost: -1}", "goal.maxCost"},
      {"{fit: ''}", "goal.fit: is empty"},
      {"{empty: []}", "names no node"},
      {"{free: {level: rack, count: 0, resource: cpu}}", "goal.free.count"},
      {"{free: {level: rack, count: 1}}", "resource"},
      {"{fit: nobody}", R"(unknown gang "nobody")"},
      {"{empty: [z9]}", R"(unknown node "z9")"}};
  for (const auto& [goal, message] : faults) {
    const Result result = Gangfit("move -", ChainSample("goal: " + goal));
    CHECK(result.status == 2);
    CheckHas(result.err, "<stdin>:28: ");
    CheckHas(result.err, message);
  }
  CheckHas(Gangfit("move -", Replace(ChainSample(), "moves: whole", "moves: true")).err,
           R"("true" is not one of whole, singly)");
}

TEST_CASE("move plans a chain for the goal of its file") {
  const json plan = MovesOf("");
  CHECK(RoutesOf(plan) == kChain);
  CHECK(plan.at("steps").at(0) ==
        json::parse(R"({"gang": "web", "pods": [{"pod": "web-0", "from": "b1", "to": "c1"}]})"));
  CHECK(plan.at("cost") == 3);
  CHECK(plan.at("optimal") == true);
  CHECK(plan.at("gangs").at(0).at("pods").size() == 2);
  CHECK(FreeOf(plan) == "rack 0>1/3 host 0>2/6");
  CHECK(plan.at("free").at(0).at("freed") == json::array({"r1"}));
}

TEST_CASE("a flag replaces the goal of the file") {
  const std::string input = ChainSample("goal: {empty: [c1], maxCost: 0, budget: 1}");
  for (const char* flags :
       {"--fit pretrain", "--empty a1,a2", "--empty rack=r1", "--empty 'rack,rack!=r2,rack!=r3'",
        "--free rack=1", "--free kubernetes.io/hostname=2 --resource nvidia.com/gpu"}) {
    INFO(flags);
    CHECK(RoutesOf(MovesOf(flags, input)) == kChain);
  }
}

TEST_CASE("--max-cost and --budget replace those of the goal") {
  CHECK(MovesOf("--max-cost 2").at("reason") == "MaxCost");
  CHECK(MovesOf("--max-cost 3", ChainSample("goal: {fit: pretrain, maxCost: 2}")).at("cost") == 3);
  const std::string hurried = ChainSample("goal: {fit: pretrain, budget: 1}");
  CHECK(MovesOf("", hurried).at("reason") == "PlanningBudgetExceeded");
  CheckHas(Gangfit("move -", hurried).out, "--budget sets the limit");
  CHECK(MovesOf("--budget 0", hurried).at("cost") == 3);
}

TEST_CASE("move says what is in the way, and when nothing has to move") {
  const Result pinned = Gangfit("move --empty c1 -", ChainSample());
  CHECK(pinned.status == 1);
  CheckHas(pinned.out, "empty c1: infeasible (Unmovable)");
  CheckHas(pinned.out, "notebook-cy");

  const Result running = Gangfit("move --fit web -", ChainSample());
  CHECK(running.status == 0);
  CheckHas(running.out, "fit web: nothing needs to move\n");
}

TEST_CASE("move refuses flags that make no one goal") {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"move", "move needs a goal"},
      {"move --max-cost 3", "move needs a goal"},
      {"move --fit web --free rack=1", "only one of --fit, --empty and --free"},
      {"move --gang web", "--fit names its gang"},
      {"move --fit train", R"(--fit: the input has no gang "train"; it has pretrain)"},
      {"move --empty a1,a3", R"(the input has no node "a3")"},
      {"move --empty a1,", "--empty takes nodes, or"},
      {"move --empty rack=r9", R"(no node matches the selector "rack=r9")"},
      {"move --free rack", "as in rack=2"},
      {"move --free rack=0", "as in rack=2"},
      {"move --free row=1", R"(no level "row"; it has rack, host)"},
      {"move --free rack=1 --resource gpu", R"(no node has "gpu")"},
      {"move --fit web --max-cost -1", "--max-cost takes a whole number from 0"},
      {"plan --fit web", "--fit goes with move"},
      {"explain --max-cost 1", "--max-cost goes with move"}};
  for (const auto& [arguments, message] : faults) {
    const Result result = Gangfit(arguments + " -", ChainSample(""));
    CHECK(result.status == 2);
    CHECK(result.out.empty());
    CheckHas(result.err, message);
  }
}

TEST_CASE("--free goes by the nodes' accelerator, and asks which if they have several") {
  const auto with = [](const std::string& resources, const std::string& goal = "") {
    return Replace(ChainSample(goal), "allocatable: {", "allocatable: {" + resources + ", ");
  };
  CHECK(RoutesOf(MovesOf("--free rack=1", with("cpu: 8, rdma/ib: 1, nvidia.com/gpumem: 9"))) ==
        kChain);
  const std::string mixed = with("amd.com/gpu: 8");
  CheckHas(Gangfit("move --free rack=1 -", mixed).err,
           "the nodes have amd.com/gpu, nvidia.com/gpu; name one with --resource");
  CHECK(FreeOf(MovesOf("--free rack=1 --resource amd.com/gpu", mixed)) == "rack 1>1/1 host 1>1/1");
  const std::string named =
      with("amd.com/gpu: 8", "goal: {free: {level: host, count: 5, resource: nvidia.com/gpu}}");
  CHECK(RoutesOf(MovesOf("--free rack=1", named)) == kChain);
}

TEST_CASE("the free domains that move counts are those that the planner counts") {
  const std::string input = R"(
format: gangfit/v1
topologies: [{name: network, levels: [{name: block, key: block}, {name: rack, key: rack}]}]
nodes:
- {name: idle, labels: {block: a, rack: r1}, allocatable: {gpu: 1, cpu: 1}}
- {name: login, labels: {block: a, rack: r1}, allocatable: {cpu: 1}}
- {name: used, labels: {block: b, rack: r1}, allocatable: {gpu: 1}, used: {gpu: 1}}
- {name: cordoned, labels: {block: b, rack: r2}, allocatable: {gpu: 1}, unschedulable: true}
- {name: leaving, labels: {block: b, rack: r3}, allocatable: {gpu: 1}}
- {name: shared, labels: {block: b, rack: r4}, devices: [{id: g0, resource: gpu, memory: 16Gi}]}
- {name: finished, labels: {rack: r1}, allocatable: {gpu: 1}}
- {name: unlabelled, allocatable: {gpu: 1}}
running:
- {name: shell, node: idle, requests: {cpu: 1}}
- {name: old, node: leaving, requests: {gpu: 1}, state: releasing}
- {name: part, node: shared, share: {resource: gpu, memory: 1Gi}, devices: [{id: g0}]}
- {name: over, node: finished, requests: {gpu: 1}, state: done}
)";
  const json plan = MovesOf("--strict --free rack=2", input);
  CHECK(plan.at("verdict") == "planned");
  CHECK(FreeOf(plan) == "block 1>1/2 rack 2>2/6 node 3>3/7");
  CHECK(MovesOf("--free rack=3", input).at("verdict") == "infeasible");
  CHECK(MovesOf("--free block=2", input).at("verdict") == "infeasible");
}

TEST_CASE("a cordoned node is not counted as free for a pod that tolerates it") {
  const std::string input = R"(
{apiVersion: v1, kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 1}}}
---
{apiVersion: v1, kind: Node, metadata: {name: b}, spec: {unschedulable: true},
 status: {allocatable: {cpu: 1}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: agent},
 spec: {tolerations: [{operator: Exists}], containers: [{name: main}]}}
)";
  CHECK(FreeOf(MovesOf("--free host=1 --resource cpu", input)).ends_with(" 1>1/2"));
}

// Each job has two pods on a node of its own, which has the label "old".
std::string JobsOnOldNodes(int jobs) {
  Scenario scenario;
  for (int i = 0; i < jobs; ++i) {
    const std::string job = fmt::format("job-{}", i);
    scenario.nodes.push_back({fmt::format("old-{}", i), {{"old", "yes"}}, {{"gpu", 2}}});
    for (int index = 0; index < 2; ++index) {
      scenario.running.push_back({.name = fmt::format("{}-{}", job, index),
                                  .node = scenario.nodes.back().name,
                                  .requests = {{"gpu", 1}},
                                  .gang = job,
                                  .index = index});
    }
    scenario.nodes.push_back({fmt::format("new-{}", i), {}, {{"gpu", 2}}});
    scenario.gangs.push_back(
        {{{.name = job, .pods = 2, .requests = {{"gpu", 1}}, .moves = Moves::kWhole}}});
  }
  return ToJson(scenario);
}

TEST_CASE("a long move plan has every step, in one line each") {
  const Result result = Gangfit("move --empty old -", JobsOnOldNodes(200));
  CheckHas(result.out, "and 197 more: move 400 pods of 200 jobs in 200 steps (cost 400, optimal)");
  CheckHas(result.out, "└── step 200, job job-");
  CheckHas(result.out, "200 of 400 hosts before the moves, 200 after; newly free: old-0, ");
  CHECK(std::count(result.out.begin(), result.out.end(), '\n') == 204);
  CheckHas(Gangfit("move --empty old -", JobsOnOldNodes(2)).out, "── job-1-1 from old-1 to new-");
}

TEST_CASE("the other commands say that they ignore a goal") {
  for (const std::string command : {"plan", "explain", "capacity", "round", "admit"}) {
    const Result result = Gangfit(command + " -", ChainSample());
    CheckHas(result.err, "<stdin>:28: goal: only `gangfit move` plans for it");
    CHECK(result.out == Gangfit(command + " -", ChainSample("")).out);
    CHECK(Gangfit(command + " --strict -", ChainSample()).status == 2);
  }
}

TEST_CASE("explain offers moves before eviction, with their steps") {
  for (const std::string flags : {"", "--gang pretrain"}) {
    INFO(flags);
    const json remedies =
        Gangfit("explain --json - " + flags, ChainSample("")).Gangs().at(0).at("remedies");
    std::vector<std::string> kinds;
    for (const json& remedy : remedies) {
      kinds.push_back(remedy.at("kind"));
      CHECK(remedy.contains("steps") == (kinds.back() == "move"));
      if (remedy.contains("steps")) CHECK(RoutesOf(remedy) == kChain);
    }
    CHECK(kinds == std::vector<std::string>{"move", "evict"});
  }
  // With --gang, web may still move, but its third pod does not take the room that it moves to.
  const Result alone = Gangfit("explain --gang pretrain -", Replace(ChainSample(""), "web, pods: 2",
                                                                    "web, priority: 1, pods: 3"));
  CHECK(alone.out.starts_with("pretrain: infeasible"));
  CheckHas(alone.out, "step 1, job web: web-0 from b1 to c1");
}

// The sample's cluster, as a host would have it.
struct ChainCluster {
  Scenario sample = Must(ReadScenario(Gangfit("convert -", ChainSample()).out));
  Cluster cluster;

  ChainCluster() {
    Must(cluster.Update(
        {.topologies = sample.topologies, .nodes = sample.nodes, .pods = sample.running}));
  }

  // Returns the plan, after it has checked that the command makes the same of its dump.
  MovePlan Replayed(Session& session, const MoveGoal& goal, const MoveOptions& options = {}) const {
    MovePlan plan = Must(session.PlanMoves(goal, sample.gangs, options));
    json replayed = MovesOf("", Must(session.DumpMoves(goal, sample.gangs, options)));
    replayed.erase("free");
    CHECK(replayed == json::parse(ToJson(plan)));
    return plan;
  }
};

TEST_CASE_METHOD(ChainCluster, "a dump of moves replays to the same plan") {
  sample.gangs.push_back({{{.name = "malformed", .pods = 1, .required = "row"}}});
  Session session = Must(cluster.OpenSession());
  CHECK(Replayed(session, {.fit = "pretrain"}).cost == 3);
  CHECK(Replayed(session, {.empty = {"a1", "a2"}}).cost == 3);
  CHECK(Replayed(session, {.free = FreeDomains{"rack", 1, "nvidia.com/gpu"}}).cost == 3);
  CHECK(Replayed(session, {.fit = "pretrain", .max_cost = 2}).reason == MoveReason::kMaxCost);
  CHECK(Replayed(session, {.fit = "pretrain"}, {.budget = 1}).verdict == MoveVerdict::kUndecided);
  CheckRefused(session.DumpMoves({.empty = {"z9"}}, sample.gangs), R"(unknown node "z9")");

  Must(session.Update({.disruption_budgets = {{"tuning", {"tune-0", "tune-1"}, 1}}}));
  CHECK(Replayed(session, {.empty = {"a1"}}).reason == MoveReason::kDisruptionBudget);
}

TEST_CASE_METHOD(ChainCluster, "the pods of an applied plan do not move in a replay either") {
  const Gang late{
      {.name = "late", .pods = 1, .requests = {{"nvidia.com/gpu", 2}}, .moves = Moves::kWhole}};
  sample.gangs.push_back({late});
  Must(cluster.Update({.nodes = {{"d1", {}, {{"nvidia.com/gpu", 2}}}}}));
  Session session = Must(cluster.OpenSession());
  Must(session.Apply(late, Must(session.Place(late, {.hints = {"d1"}}))));
  const MoveGoal goal{.empty = {"d1"}};
  CHECK(Must(session.PlanMoves(goal, sample.gangs)).reason == MoveReason::kUnmovable);
  CHECK(MovesOf("", Must(session.DumpMoves(goal, sample.gangs))).at("reason") == "Unmovable");
}

}  // namespace
}  // namespace gangfit::formats_test
