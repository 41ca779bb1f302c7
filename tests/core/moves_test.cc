// Session::PlanMoves on cases that are worked out by hand. moves_random_test.cc has brute force.
#include <atomic>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/builders.h"

namespace gangfit::test::planned_moves {
namespace {

// A cluster whose nodes are named by their rack and a number, as in "a0", and its gangs.
struct Site {
  Changes cluster{.topologies = std::vector{Network()}};
  std::vector<GangRequest> gangs;

  explicit Site(const Names& nodes) {
    for (const std::string& name : nodes)
      cluster.nodes.push_back({name, {{"block", "x"}, {"rack", name.substr(0, 1)}}, {{"gpu", 8}}});
  }

  // Adds a gang that runs on these nodes. Its pods are named like "job-0", and each costs `cost`.
  Group& Runs(const std::string& name, std::int64_t gpus, const Names& nodes,
              Moves moves = Moves::kSingly, std::int32_t cost = 1) {
    std::int32_t index = 0;
    for (const std::string& node : nodes) {
      Pod& pod = cluster.pods.emplace_back(GpuPod(name + "-" + std::to_string(index), node, gpus));
      pod.gang = name;
      pod.index = index++;
      pod.eviction_cost = cost;
    }
    Group& root = Waits(name, index, gpus);
    root.moves = moves;
    return root;
  }

  Group& Waits(const std::string& name, std::int64_t pods, std::int64_t gpus) {
    return gangs.emplace_back(GangRequest{{Leaf(name, pods, gpus)}}).gang.root;
  }

  void Stays(const std::string& node, std::int64_t gpus) {
    cluster.pods.push_back(GpuPod("lone-" + node, node, gpus));
  }

  // A plan has to pass the check, and to leave the session as it was.
  [[nodiscard]] MovePlan PlanFor(const MoveGoal& goal, const MoveOptions& options = {}) const {
    Session session = Open(cluster);
    const std::string before = Must(session.DumpMoves(goal, gangs));
    MovePlan plan = Must(session.PlanMoves(goal, gangs, options));
    CHECK(Must(session.DumpMoves(goal, gangs)) == before);
    if (plan.verdict == MoveVerdict::kPlanned) Must(session.CheckMoves(goal, gangs, plan));
    return plan;
  }
};

// Returns each moved pod in order, as in "job-0>a1".
Names Told(const std::vector<MoveStep>& steps) {
  Names told;
  for (const MoveStep& step : steps) {
    for (const MovedPod& pod : step.pods) told.push_back(pod.pod + ">" + pod.to);
  }
  return told;
}

void CheckRefusal(const MovePlan& plan, MoveReason reason, const std::string& named) {
  INFO(plan.message);
  CHECK(plan.verdict == MoveVerdict::kInfeasible);
  CHECK(plan.reason == reason);
  CHECK(plan.message.find(named) != std::string::npos);
  CHECK(plan.steps.empty());
}

// To empty a0, "large" needs a1, from where "small" can go to a2.
Site Chain() {
  Site site({"a0", "a1", "a2"});
  site.Runs("large", 6, {"a0"});
  site.Runs("small", 2, {"a1"});
  site.Stays("a1", 2);
  site.Stays("a2", 6);
  return site;
}

TEST_CASE("A chain of moves makes way before it needs the room", "[moves]") {
  const MovePlan plan = Chain().PlanFor({.empty = {"a0"}});
  CHECK(Told(plan.steps) == Names{"small-0>a2", "large-0>a1"});
  CHECK(plan.cost == 2);
  CHECK(plan.optimal);
}

TEST_CASE("A refusal of moves names what stands in the way", "[moves]") {
  Site site = Chain();
  CheckRefusal(site.PlanFor({.empty = {"a1"}}), MoveReason::kUnmovable, "lone-a1 on a1");
  CheckRefusal(site.PlanFor({.empty = {"a0"}, .max_cost = 1}), MoveReason::kMaxCost, "cost 2");
  CheckRefusal(site.PlanFor({.free = {{"host", 2, "gpu"}}}), MoveReason::kUnmovable, "lone-a2");
  CheckRefusal(site.PlanFor({.free = {{"rack", 2, "gpu"}}}), MoveReason::kNoRoom, "only 1 rack");
  site.Waits("wide", 2, 8);
  CheckRefusal(site.PlanFor({.fit = "wide"}), MoveReason::kUnmovable, "such as lone-a");
  site.cluster.disruption_budgets = {{"careful", {"small-0"}, 0}};
  CheckRefusal(site.PlanFor({.empty = {"a0"}}), MoveReason::kDisruptionBudget, "budget careful");
}

TEST_CASE("A swap of pods needs spare room", "[moves]") {
  // The gang would fit on a0 if the two pods traded places, but neither can go first.
  Site site({"a0", "a1", "a2"});
  site.Runs("five", 5, {"a0"});
  site.Runs("four", 4, {"a1"});
  site.Stays("a1", 3);
  site.Stays("a2", 8);
  site.Waits("new", 1, 4);
  CheckRefusal(site.PlanFor({.fit = "new"}), MoveReason::kNoRoom, "no order of moves");
}

TEST_CASE("Pods that move singly never leave their required rack", "[moves]") {
  for (const Moves moves : {Moves::kSingly, Moves::kWhole}) {
    Site site({"a0", "a1", "b0", "b1"});
    site.Runs("job", 4, {"a0", "a1"}, moves).required = "rack";
    site.Stays("b0", 1);
    const MovePlan plan = site.PlanFor({.free = {{"rack", 1, "gpu"}}});
    CHECK(plan.verdict ==
          (moves == Moves::kWhole ? MoveVerdict::kPlanned : MoveVerdict::kInfeasible));
  }
}

TEST_CASE("Many hosts are freed at the cost of their bound", "[moves]") {
  // Moving a pod of 8 GPUs is the cheapest way to clear a host, but takes another.
  Names nodes;
  for (int i = 0; i < 300; ++i) nodes.push_back("a" + std::to_string(i));
  Site site(nodes);
  for (std::size_t i = 0; i < 280; ++i) {
    const bool is_whole_host = i % 2 == 0;
    site.Runs("job" + nodes[i], is_whole_host ? 8 : 4, {nodes[i]}, Moves::kSingly,
              is_whole_host ? 1 : 3);
  }
  const MovePlan plan = site.PlanFor({.free = {{"host", 60, "gpu"}}});
  CHECK(plan.cost == std::int64_t{40} * 3);
  CHECK(plan.optimal);
}

TEST_CASE("A rack is priced with the whole of each unit that reaches into it", "[moves]") {
  Site site({"a0", "b0", "c0", "d0", "e0", "f0", "g0"});
  site.Runs("wide", 2, {"a0", "b0", "c0", "d0", "e0"}, Moves::kWhole);
  site.Runs("narrow", 2, {"f0"}, Moves::kSingly, 3);
  site.Stays("g0", 6);
  CHECK(site.PlanFor({.free = {{"rack", 1, "gpu"}}}).cost == 3);
  CHECK(site.PlanFor({.free = {{"rack", 3, "gpu"}}}).cost == 5);
}

TEST_CASE("A moved gang takes the fewest racks that the room allows", "[moves]") {
  Site site({"a0", "b0", "c0", "d0", "d1"});
  site.Runs("job", 4, {"a0", "a0"}, Moves::kWhole).preferred = "rack";
  for (const char* node : {"b0", "c0", "d0", "d1"}) site.Stays(node, node[0] == 'd' ? 3 : 4);
  CHECK(Told(site.PlanFor({.empty = {"a0"}}).steps) == Names{"job-0>d0", "job-1>d1"});
}

TEST_CASE("A pod that asks for other devices than its leaf keeps its gang's fabric", "[moves]") {
  Site site({"a0", "a1", "a2"});
  for (Node& node : site.cluster.nodes) {
    node.allocatable = {{"gpu", 1}, {"npu", 1}};
    node.devices = {{"g", "gpu", "", {"left"}},
                    {"n", "npu", "", {node.name == "a1" ? "right" : "left"}}};
  }
  // Its mate's NPU is in the fabric "right", which has no GPU.
  Group& root = site.Runs("job", 1, {"a0", "a1"});
  root.requests = site.cluster.pods[1].requests = {{"npu", 1}};
  root.fabric = DeviceRule::kRequired;
  site.cluster.pods[1].permanent = true;
  CHECK(site.PlanFor({.empty = {"a0"}}).verdict != MoveVerdict::kPlanned);
}

TEST_CASE("A search for moves that is cut short proves nothing", "[moves]") {
  const std::atomic<bool> cancelled = true;
  for (const MoveOptions& options : {MoveOptions{.budget = 1}, MoveOptions{.cancel = &cancelled}}) {
    const MovePlan plan = Chain().PlanFor({.empty = {"a0"}}, options);
    CHECK(plan.verdict == MoveVerdict::kUndecided);
    CHECK(plan.reason == MoveReason::kPlanningBudgetExceeded);
  }
}

TEST_CASE("No moves are searched for a gang that has idle room in a later pool", "[moves]") {
  Site site = Chain();
  for (Node& node : site.cluster.nodes) node.pool = "busy";
  site.cluster.pool_setup = PoolSetup{.pools = {{"busy"}, {"idle"}}};
  site.Waits("gang", 1, 8);
  const MovePlan with_moves = site.PlanFor({.fit = "gang"});
  CHECK(with_moves.cost == 2);

  site.cluster.nodes.push_back({"b0", {{"block", "x"}, {"rack", "b"}}, {{"gpu", 8}}});
  site.cluster.nodes.back().pool = "idle";
  const MovePlan plan = site.PlanFor({.fit = "gang"});
  CHECK(plan.verdict == MoveVerdict::kPlanned);
  CHECK(plan.steps.empty());
  CHECK(plan.work < with_moves.work);
}

TEST_CASE("A faulty goal is refused, and a faulty running gang only stays", "[moves]") {
  Site site = Chain();
  Session session = Open(site.cluster);
  const auto refusal = [&](const MoveGoal& goal) {
    return session.PlanMoves(goal, site.gangs).status();
  };
  CHECK(Mentions(refusal({}), "exactly one"));
  CHECK(Mentions(refusal({.fit = "large", .empty = {"a0"}}), "exactly one"));
  CHECK(Mentions(refusal({.fit = "nobody"}), "nobody"));
  CHECK(Mentions(refusal({.empty = {"z9"}}), "z9"));
  CHECK(Mentions(refusal({.free = {{"row", 1, "gpu"}}}), "row"));
  CHECK(Mentions(refusal({.free = {{"rack", 1, "tpu"}}}), "tpu"));
  CHECK(Mentions(refusal({.empty = {"a0"}, .max_cost = -1}), "negative"));
  site.Runs("faulty", 1, {"a2"}).required = "row";
  site.cluster.nodes.back().allocatable["gpu"] = 9;
  CHECK(site.PlanFor({.empty = {"a0"}}).cost == 2);
}

TEST_CASE("Explain offers moves ahead of eviction", "[moves]") {
  Site site = Chain();
  Session session = Open(site.cluster);
  const Gang pending{Leaf("new", 1, 8)};
  const std::vector<Remedy> remedies = Must(session.Explain(pending, {}, site.gangs)).remedies;
  REQUIRE(remedies.size() == 2);
  CHECK(remedies[0].kind == RemedyKind::kMove);
  CHECK(Told(remedies[0].steps) == Names{"small-0>a2", "large-0>a1"});
  CHECK(Hosts(remedies[0].plan) == Names{"a0"});
  CHECK(remedies[1].kind == RemedyKind::kEvict);
  CHECK(Must(session.Explain(pending)).remedies.size() == 1);
}

}  // namespace
}  // namespace gangfit::test::planned_moves
