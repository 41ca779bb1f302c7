// The rules of a round over pools and queues, one small case each.
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "gangfit/pools.h"
#include "tests/core/run_round.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/round_rules.h"

namespace gangfit::test {
namespace {

// Pool "a" has node "a0" and lends it to "b". Every pod takes one GPU.
World Lending(std::int64_t a_gpus, std::int64_t b_gpus = 0) {
  return {.cluster = {.nodes = {{.name = "a0", .allocatable = {{"gpu", a_gpus}}, .pool = "a"},
                                {.name = "b0", .allocatable = {{"gpu", b_gpus}}, .pool = "b"}}},
          .setup = {.pools = {{"a"}, {"b", {"a"}}}, .queues = {{"y"}, {"x"}, {"z"}}}};
}

Gang& Submit(World& world, const std::string& name, std::int64_t pods, const std::string& queue,
             std::int32_t priority = 0, const std::string& pool = "a") {
  world.gangs.push_back(
      {{.root = Leaf(name, pods, 1), .priority = priority, .queue = queue, .pools = {pool}}});
  return world.gangs.back().gang;
}

// Lone pods on "a0", oldest first.
void Start(World& world, const Names& names, const std::string& queue, std::int32_t priority = 0,
           const std::string& pool = "a") {
  for (const std::string& name : names) {
    Pod& pod = world.cluster.pods.emplace_back(GpuPod(name, "a0", 1));
    pod.priority = priority;
    pod.queue = queue;
    pod.pool = pool;
    pod.started = ++world.clock;
  }
}

using Losses = std::map<std::string, EvictionReason>;

Losses LossesIn(const World& world) {
  Losses losses;
  for (const PoolPlan& entry : Run(world).gangs) {
    for (const Eviction& eviction : entry.plan.evictions) losses[eviction.pod] = eviction.reason;
  }
  return losses;
}

Reason FirstReason(const World& world) { return Run(world).gangs.at(0).plan.reason; }

TEST_CASE("Attempts go by pool, priority, load and queue name", "[round]") {
  World world = Lending(100);
  SECTION("pool, then priority") {
    Submit(world, "borrower", 1, "x", 9, "b");
    Submit(world, "low", 1, "x", 1);
    Submit(world, "high", 5, "y", 2);
    CHECK(Winners(Run(world)) == Names{"high", "low", "borrower"});
  }
  SECTION("each queue in its own order, by the load with the gang") {
    Submit(world, "y1", 3, "y");
    Submit(world, "y2", 1, "y");
    Submit(world, "x1", 2, "x");
    Submit(world, "x2", 2, "x");
    CHECK(Winners(Run(world)) == Names{"x1", "y1", "x2", "y2"});
    world.setup.queues[0].weight = 4;
    CHECK(Winners(Run(world)) == Names{"y1", "y2", "x1", "x2"});
  }
  SECTION("only the minimum counts") {
    Submit(world, "rigid", 2, "x");
    Submit(world, "elastic", 9, "y").root.min_pods = 1;
    CHECK(Winners(Run(world)) == Names{"elastic", "rigid"});
  }
}

TEST_CASE("Borrowers go first, then lower priorities, then equals", "[round]") {
  World world = Lending(7);
  Start(world, {"y1", "y2", "y3"}, "y", 5);
  Start(world, {"low"}, "x", 1);
  Start(world, {"middle"}, "x", 2);
  Start(world, {"guest7"}, "x", 7, "b");
  Start(world, {"guest9"}, "x", 9, "b");
  world.setup.queues[2].weight = 10;
  Gang& gang = Submit(world, "gang", 0, "z", 5);
  Losses expected;
  for (const auto& next : {std::pair("guest7", EvictionReason::kBorrowed),
                           std::pair("guest9", EvictionReason::kBorrowed),
                           std::pair("low", EvictionReason::kLowerPriority),
                           std::pair("middle", EvictionReason::kLowerPriority),
                           std::pair("y3", EvictionReason::kFairShare)}) {
    ++gang.root.pods;
    expected.insert(next);
    CHECK(LossesIn(world) == expected);
  }
}

TEST_CASE("A borrower takes only idle room, and only if it is preemptible", "[round]") {
  World world = Lending(2);
  Start(world, {"lender"}, "y", -9);
  Gang& gang = Submit(world, "gang", 1, "x", 9, "b");
  CHECK(Run(world).gangs.at(0).borrowed == 1);
  gang.preemptible = false;
  CHECK(Winners(Run(world)).empty());
  gang.preemptible = true;
  gang.root.pods = 2;
  CHECK(FirstReason(world) == Reason::kInsufficientCapacity);
}

TEST_CASE("An equal goes only above the load and the protected share", "[round]") {
  World world = Lending(4);
  Start(world, {"d", "c", "b", "a"}, "y");
  Gang& gang = Submit(world, "gang", 2, "x");
  CHECK(VictimsOf(Run(world)) == PodNames{"a", "b"});
  SECTION("the load") {
    world.setup.fair_share.protected_fraction = 0;
    gang.root.pods = 3;
    CHECK(FirstReason(world) == Reason::kFairShare);
  }
  SECTION("the protected share") {
    world.setup.fair_share.protected_fraction = 1.5;
    CHECK(FirstReason(world) == Reason::kFairShare);
    gang.root.pods = 1;
    world.setup.fair_share.protected_fraction = 1;
    CHECK(VictimsOf(Run(world)) == PodNames{"a"});
  }
  SECTION("never in its own queue") {
    gang.queue = "y";
    CHECK(Winners(Run(world)).empty());
  }
  SECTION("pods that are not preemptible line up first") {
    world.cluster.pods[3].preemptible = false;
    CHECK(VictimsOf(Run(world)) == PodNames{"b", "c"});
  }
}

TEST_CASE("A surplus that is displaced leaves no gap in the indexes", "[round]") {
  World world = Lending(1, 1);
  world.setup.pools = {{"a"}};
  for (Node& node : world.cluster.nodes) {
    node.pool = "a";
    node.labels["name"] = node.name;
  }
  world.setup.fair_share.protected_fraction = 0;
  Submit(world, "elastic", 2, "x").root.min_pods = 1;
  Submit(world, "picky", 1, "y").root.node_selector["name"] = GENERATE("a0", "b0");
  const Round round = Run(world);
  REQUIRE(Winners(round) == Names{"elastic", "picky"});
  REQUIRE(round.gangs[0].plan.pods.size() == 1);
  CHECK(round.gangs[0].plan.pods[0].index == 0);
  CHECK(VictimsOf(round).empty());
}

TEST_CASE("A gang's new pods are displaced before its running ones are evicted", "[round]") {
  World world = Lending(0);
  world.setup.pools = {{"a"}};
  world.setup.fair_share.protected_fraction = 0;
  world.cluster.nodes.clear();
  for (const char* name : {"0", "1", "2", "3"})
    world.cluster.nodes.push_back({.name = name, .allocatable = {{"gpu", 1}}, .pool = "a"});
  int next_node = GENERATE(0, 1, 2, 3);
  const auto add_elastic = [&](const std::string& queue, std::int32_t running) {
    Submit(world, queue, running + 1, queue).root.min_pods = 1;
    for (std::int32_t index = 0; index < running; ++index) {
      const std::string node = std::to_string(next_node++ % 4);
      Pod& pod = world.cluster.pods.emplace_back(GpuPod("on-" + node, node, 1));
      pod.gang = pod.queue = queue;
      pod.index = index;
    }
  };
  std::size_t needed_victims = 0;
  SECTION("of two gangs") {
    add_elastic("x", 1);
    add_elastic("y", 1);
    Submit(world, "z", 1, "z");
  }
  SECTION("where they are not enough") {
    world.setup.queues = {{"x", 1.5}, {"z"}};
    add_elastic("x", 3);
    Submit(world, "z", 2, "z");
    needed_victims = 1;
  }
  const Round round = Run(world);
  CHECK(Winners(round).back() == "z");
  CHECK(VictimsOf(round).size() == needed_victims);
}

TEST_CASE("A surplus does not cost a gang its minimum", "[round]") {
  World world = Lending(8);
  Submit(world, "rigid", 6, "x");
  Submit(world, "elastic", 8, "y").root.min_pods = 3;
  const Round round = Run(world);
  REQUIRE(Winners(round) == Names{"elastic"});
  CHECK(round.gangs[1].plan.reason == Reason::kFairShare);
  CHECK(Winners(Run(CarriedOut(world, round, {}))).empty());
}

TEST_CASE("A gang that loses only surplus is still placed", "[round]") {
  World world = Lending(2);
  Submit(world, "elastic", 3, "x").root.min_pods = 1;
  world.cluster.gangs.push_back(world.gangs[0].gang.root);
  world = CarriedOut(world, Run(world), {});
  Submit(world, "urgent", 1, "x", 5);
  const Round round = Run(world);
  REQUIRE(VictimsOf(round).size() == 1);
  CHECK(round.gangs.at(1).plan.verdict == Verdict::kPlaced);
}

TEST_CASE("A limit leaves a gang the groups that are within it", "[round]") {
  World world = Lending(16);
  world.setup.queues[1].limits["gpu"] = 0.5;
  Group& root = Submit(world, "either", 1, "x").root;
  root = {.name = "either", .min_groups = 1, .groups = {Leaf("large", 1, 12), Leaf("small", 2, 1)}};
  if (GENERATE(false, true)) std::swap(root.groups[0], root.groups[1]);
  CHECK(Run(world).gangs.at(0).plan.pods.size() == 2);
}

TEST_CASE("What a limit drops is put back where there is then room", "[round]") {
  World world = Lending(16);
  world.setup.queues[1].limits["gpu"] = 0.25;
  Group& root = Submit(world, "gang", 1, "x").root;
  root = {.name = "gang", .groups = {Leaf("large", 1, 5), Leaf("small", 4, 1)}};
  root.groups[0].min_pods = 0;
  root.groups[1].min_pods = 1;
  CHECK(Run(world).gangs.at(0).plan.pods.size() == 4);
}

TEST_CASE("A copy that is displaced leaves no gap in the copies", "[round]") {
  World world = Lending(1, 1);
  world.setup.pools = {{"a"}};
  for (Node& node : world.cluster.nodes) {
    node.pool = "a";
    node.labels["name"] = node.name;
  }
  world.setup.fair_share.protected_fraction = 0;
  Group& root = Submit(world, "elastic", 1, "x").root;
  root = {.name = "elastic", .groups = {Leaf("w", 1, 1)}};
  root.groups[0].replicas = 2;
  root.groups[0].min_replicas = 1;
  Submit(world, "picky", 1, "y").root.node_selector["name"] = GENERATE("a0", "b0");
  const Round round = Run(world);
  REQUIRE(Winners(round) == Names{"elastic", "picky"});
  REQUIRE(round.gangs[0].plan.pods.size() == 1);
  CHECK(round.gangs[0].plan.pods[0].group == "w[0]");
}

TEST_CASE("A borrower's pod on a shared lender goes only with its gang", "[round]") {
  World world = Lending(1, 1);
  world.setup.pools.push_back({"c", {"a", "b"}});
  Submit(world, "guest", 2, "x", 100, "c").root.min_pods = 1;
  world.cluster.gangs.push_back(world.gangs[0].gang.root);
  world = CarriedOut(world, Run(world), {});
  world.cluster.nodes[0].labels["lender"] = "yes";
  Submit(world, "gang", 1, "x", 0, "b").root.node_selector["lender"] = "yes";
  CHECK(VictimsOf(Run(world)).empty());
}

TEST_CASE("The reason is that of a pool that has nodes for the gang", "[round]") {
  World world = Lending(0, 1);
  world.cluster.nodes[0].unschedulable = true;
  Submit(world, "gang", 2, "x").pools.clear();
  CHECK(FirstReason(world) == Reason::kInsufficientCapacity);
}

TEST_CASE("A limit bars a minimum and trims a surplus", "[round]") {
  World world = Lending(8);
  world.setup.queues[1].limits["gpu"] = 0.5;
  Start(world, {"old"}, "x");
  Gang& gang = Submit(world, "gang", 4, "x");
  CHECK(FirstReason(world) == Reason::kQueueLimit);
  gang.root.min_pods = 1;
  CHECK(Run(world).gangs.at(0).plan.pods.size() == 3);
}

TEST_CASE("A fallback runs the whole gang at its priority", "[round]") {
  World world = Lending(2);
  world.cluster.nodes[0].taints = {{"spare"}};
  Gang& gang = Submit(world, "gang", 2, "x", 5);
  gang.away = {{{{.key = "spare", .op = TolerationOperator::kExists}}, 1}};
  CHECK(Winners(Run(world)) == Names{"gang"});
  CHECK(Run(world).gangs.at(0).priority == 1);
  SECTION("so it evicts nothing above that") { Start(world, {"between"}, "y", 3); }
  SECTION("unless it is not preemptible") { gang.preemptible = false; }
  CHECK(Winners(Run(world)).empty());
}

TEST_CASE("Admit judges each pool as if it were empty and uncordoned", "[round]") {
  World world = Lending(2, 2);
  Start(world, {"p", "q"}, "y", 9);
  world.cluster.nodes[1].unschedulable = true;
  Session session = Open(world.cluster);
  Gang gang{Leaf("gang", 4, 1)};
  const auto reasons = [&] {
    std::vector<Reason> all;
    for (const PoolPlan& entry : Must(session.Admit(world.setup, gang))) {
      all.push_back(entry.plan.reason);
    }
    return all;
  };
  CHECK(reasons() == std::vector{Reason::kInsufficientCapacity, Reason::kNone});
  const PoolPlan in_b = Must(session.Admit(world.setup, gang)).at(1);
  CHECK(in_b.pool == "b");
  CHECK(in_b.borrowed == 2);
  CHECK(in_b.plan.evictions.empty());
  gang.root.pods = 2;
  world.setup.queues[0].limits["gpu"] = 0.5;
  CHECK(reasons() == std::vector{Reason::kQueueLimit, Reason::kNone});
}

TEST_CASE("A bad setup is refused by name, and a bad object is reported", "[round]") {
  World world = Lending(2);
  Start(world, {"old"}, "x");
  Gang& gang = Submit(world, "gang", 1, "x");
  std::vector<Pool>& pools = world.setup.pools;
  Names words = {"\"odd\"", "unknown"};
  SECTION("a gang's pool") { gang.pools = {"odd"}; }
  SECTION("a node's pool") { world.cluster.nodes[1].pool = "odd"; }
  SECTION("a pod's pool") { world.cluster.pods[0].pool = "odd"; }
  SECTION("a lender") { pools[1].away_pools = {"odd"}; }
  SECTION("a gang's queue") { gang.queue = "odd"; }
  SECTION("a pod's queue") { world.cluster.pods[0].queue = "odd"; }
  SECTION("a repeated pool") {
    pools.push_back({"a"});
    words = {"\"a\"", "repeated"};
  }
  SECTION("a repeated queue") {
    world.setup.queues.push_back({"x"});
    words = {"\"x\"", "repeated"};
  }
  SECTION("a lender after its borrower") {
    std::swap(pools[0], pools[1]);
    words = {"\"a\"", "\"b\"", "before"};
  }
  SECTION("a fallback above home") {
    gang.away = {{.priority = 77}};
    words = {"\"gang\"", "away", "77"};
  }
  SECTION("a weight that is not positive") {
    world.setup.queues[1].weight = GENERATE(0.0, -1.0);
    words = {"\"x\"", "weight"};
  }
  SECTION("a host's candidates") {
    world.gangs[0].options.candidates.emplace();
    words = {"\"gang\"", "candidates"};
  }
  SECTION("a gang's level") { gang.root.required = "odd"; }
  SECTION("a repeated gang") {
    Submit(world, "gang", 1, "x");
    words = {"\"gang\"", "repeated"};
  }
  Submit(world, "good", 1, "y", 1);
  const absl::StatusOr<Round> round = Open(world.cluster).RunRound(world.setup, world.gangs);
  CHECK(round.ok() == (world.setup == Lending(2).setup));
  absl::Status status = round.status();
  if (round.ok()) {
    CHECK(Winners(*round).at(0) == "good");
    REQUIRE(round->faults.size() == 1);
    status = absl::InvalidArgumentError(round->faults[0].message);
    CHECK(
        Mentions(status, std::string(Name(round->faults[0].kind)) + " \"" + round->faults[0].name));
  }
  CAPTURE(status, words);
  CHECK(absl::IsInvalidArgument(status));
  for (const std::string& word : words) CHECK(Mentions(status, word));
}

TEST_CASE("A round is refused while a plan is applied", "[round]") {
  const World world = Lending(2);
  Session session = Open(world.cluster);
  const Gang gang{Leaf("gang", 1, 1)};
  Must(session.Apply(gang, Placed(session, gang)));
  CHECK(absl::IsFailedPrecondition(session.RunRound(world.setup, {}).status()));
  Must(session.Release("gang"));
  CHECK(session.RunRound(world.setup, {}).ok());
}

}  // namespace
}  // namespace gangfit::test
