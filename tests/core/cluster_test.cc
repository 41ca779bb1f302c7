// Cluster: batches, strays, the session pool and reservations.
#include "gangfit/cluster.h"

#include <cstddef>
#include <cstdint>
#include <future>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/fleet.h"

namespace gangfit::test {
namespace {

// A cluster with two nodes of 8 GPUs in one rack.
struct TwoNodes {
  TwoNodes() { Must(cluster.Update(Racks({{"b0", "r0", {8, 8}}}))); }

  ClusterStats Stats() const { return Must(cluster.Stats()); }
  Plan PlanFor(const Gang& gang) {
    Session session = Must(cluster.OpenSession());
    return Placed(session, gang);
  }

  Cluster cluster;
};

TEST_CASE("An empty cluster places nothing") {
  Cluster cluster;
  const Plan plan = Must(Must(cluster.OpenSession()).Place({Leaf("gang", 1, 1, "host")}));
  CHECK(plan.verdict == Verdict::kInfeasible);
  CHECK(plan.reason == Reason::kNoEligibleNode);
}

TEST_CASE_METHOD(TwoNodes, "A node or pod replaces the one of its name") {
  Must(cluster.Update({.pods = {GpuPod("p", "b0-r0-0", 3)}}));
  Must(cluster.Update({.pods = {GpuPod("p", "b0-r0-1", 5)}}));
  CHECK(FreeGpus(cluster) == 11);
  Must(cluster.Update({.nodes = {{.name = "b0-r0-1", .allocatable = {{"gpu", 6}}}}}));
  CHECK(FreeGpus(cluster) == 9);
  CHECK(Stats().nodes == 2);
  CHECK(Stats().pods == 1);
}

TEST_CASE_METHOD(TwoNodes, "Removals go first, and an unknown name among them is no error") {
  Must(cluster.Update({.nodes = {{.name = "b0-r0-0", .allocatable = {{"gpu", 4}}}},
                       .pods = {GpuPod("p", "b0-r0-0", 1)},
                       .removed_nodes = {"b0-r0-0", "unknown"},
                       .removed_pods = {"p", "unknown"}}));
  CHECK(FreeGpus(cluster) == 11);
}

TEST_CASE_METHOD(TwoNodes, "A pod on an unknown node is kept aside until the node appears") {
  const Node late{.name = "late", .allocatable = {{"gpu", 8}}};
  Must(cluster.Update({.pods = {GpuPod("z", "late", 2), GpuPod("a", "late", 1)}}));
  CHECK(Stats().stray_pods == Names{"a", "z"});
  CHECK(Stats().pods == 2);
  CHECK(FreeGpus(cluster) == 16);

  Must(cluster.Update({.nodes = {late}}));
  CHECK(Stats().stray_pods.empty());
  CHECK(FreeGpus(cluster) == 21);

  Must(cluster.Update({.removed_nodes = {"late"}, .removed_pods = {"a"}}));
  CHECK(Stats().stray_pods == Names{"z"});
  Must(cluster.Update({.nodes = {{.name = "other", .allocatable = {{"gpu", 8}}}}}));
  CHECK(FreeGpus(cluster) == 24);
  Must(cluster.Update({.nodes = {late}}));
  CHECK(FreeGpus(cluster) == 30);
}

TEST_CASE_METHOD(TwoNodes, "A session sees neither the cluster's later changes nor another's") {
  Session first = Must(cluster.OpenSession());
  Session second = Must(cluster.OpenSession());
  const Gang gang{Leaf("gang", 1, 8)};
  Must(first.Apply(gang, Placed(first, gang)));
  Must(second.Update({.pods = {GpuPod("local", "b0-r0-0", 1)}}));
  Must(cluster.Update({.topologies = std::vector<Topology>{},
                       .pods = {GpuPod("live", "b0-r0-0", 2)},
                       .removed_nodes = {"b0-r0-1"}}));
  CHECK(FreeGpus(first) == 8);
  CHECK(FreeGpus(second) == 15);
  CHECK(FreeGpus(cluster) == 6);
  CHECK(Placed(second, {Leaf("gang", 2, 7, "rack")}).pods.size() == 2);
  CHECK(Stats().open_sessions == 2);
}

TEST_CASE("A session outlives its cluster") {
  std::optional<TwoNodes> owner(std::in_place);
  Session session = Must(owner->cluster.OpenSession());
  owner.reset();
  CHECK(FreeGpus(session) == 16);
}

TEST_CASE_METHOD(TwoNodes, "Sessions in turn copy the cluster only once") {
  for (std::int64_t taken = 0; taken < 8; ++taken) {
    Must(cluster.Update(
        {.topologies = std::vector{Network()}, .pods = {GpuPod("p", "b0-r0-0", taken)}}));
    CHECK(FreeGpus(cluster) == 16 - taken);
  }
  CHECK(Stats().full_copies == 1);
  CHECK(Stats().open_sessions == 0);
}

TEST_CASE_METHOD(TwoNodes, "A change is not lost behind very many later ones", "[slow]") {
  CHECK(FreeGpus(cluster) == 16);
  Must(cluster.Update({.pods = {GpuPod("early", "b0-r0-0", 3)}}));
  for (int i = 0; i < 300'000; ++i) Must(cluster.Update({.pods = {GpuPod("p", "b0-r0-1", i % 2)}}));
  CHECK(FreeGpus(cluster) == 12);
}

#ifdef GANGFIT_CAN_MEASURE_HEAP
TEST_CASE("A cluster with one session holds at most 1 KiB a node of 10 labels") {
  const double bytes = fleet::HeapBytesPerNode(fleet::Make(65'536));
  CHECK(bytes > 32);  // else the measurement is blind
  CHECK(bytes <= 1024);
}
#endif

TEST_CASE("A record can stand for many pods or for none, in a dump too") {
  Changes changes = Racks({{"b0", "r0", {8}}});
  changes.nodes[0].allocatable["pods"] = 5;
  changes.pods = {{"many", "b0-r0-0", {{"gpu", 1}, {"pods", 3}}},
                  {"none", "b0-r0-0", {{"pods", 0}}}};
  changes.pods[1].started = 1;
  Session session = Open(changes);
  CHECK(FreeGpus(session) == 2);
  CHECK(Must(ReadScenario(Must(session.Dump({Leaf("gang", 1, 1)})))).running == changes.pods);
}

TEST_CASE_METHOD(TwoNodes, "Reserve takes all of a plan or none") {
  const Gang small{Leaf("small", 1, 5)};
  const Gang large{Leaf("large", 2, 5)};
  const Plan small_plan = PlanFor(small);
  const Plan large_plan = PlanFor(large);
  Must(cluster.Reserve(small, small_plan, {"s"}));
  CHECK(absl::IsAborted(cluster.Reserve(large, large_plan, {"l0", "l1"}).status()));
  CHECK(Stats().reserved == 1);
  CHECK(FreeGpus(cluster) == 11);

  Must(cluster.Update({.removed_pods = {"s"}}));
  Must(cluster.Reserve(large, large_plan, {"l0", "l1"}));
  CHECK(Stats().reserved == 2);
  CHECK(FreeGpus(cluster) == 6);
  CHECK(PlanFor(large).lacking == 0);
}

TEST_CASE_METHOD(TwoNodes, "Reserve is aborted by what changed since the plan") {
  const Gang gang{Leaf("gang", 2, 5, "rack")};
  const Plan plan = PlanFor(gang);
  Node node = Racks({{"b0", "r0", {8}}}).nodes[0];
  Changes change;
  SECTION("a node is gone") { change.removed_nodes = {node.name}; }
  SECTION("a node has filled") { change.pods = {GpuPod("p", node.name, 4)}; }
  SECTION("a member has started") { change.pods = {Member("", 0, node.name)}; }
  SECTION("a node is cordoned") {
    node.unschedulable = true;
    change.nodes = {node};
  }
  SECTION("a node has moved to another rack") {
    node.labels["rack"] = "r1";
    change.nodes = {node};
  }
  Must(cluster.Update(change));
  CHECK(absl::IsAborted(cluster.Reserve(gang, plan, {"a", "b"}).status()));
  CHECK(Stats().reserved == 0);
}

TEST_CASE_METHOD(TwoNodes, "Reserve needs one name of its own for each pod") {
  const Gang first{Leaf("first", 1, 1)};
  Must(cluster.Reserve(first, PlanFor(first), {"held"}));
  const Gang gang{Leaf("gang", 2, 1)};
  const Plan plan = PlanFor(gang);
  CHECK(absl::IsInvalidArgument(cluster.Reserve(gang, plan, {"a"}).status()));
  CHECK(absl::IsInvalidArgument(cluster.Reserve(gang, plan, {"a", "a"}).status()));
  CHECK(absl::IsAborted(cluster.Reserve(gang, plan, {"a", "held"}).status()));
  CHECK(Stats().reserved == 1);
  CHECK(FreeGpus(cluster) == 15);
}

TEST_CASE_METHOD(TwoNodes, "An earlier pod of the same name does not stand in for a reservation") {
  Pod old = GpuPod("pod", "b0-r0-0", 5);
  SECTION("it is on its way out") { old.state = PodState::kReleasing; }
  SECTION("it has finished") { old.state = PodState::kDone; }
  SECTION("it is of another gang") { old.gang = "other"; }
  Must(cluster.Update({.pods = {old}}));
  const Gang gang{Leaf("gang", 1, 5)};
  CHECK(absl::IsAborted(cluster.Reserve(gang, PlanFor(gang), {"pod"}).status()));
}

TEST_CASE_METHOD(TwoNodes, "Releasing room can be reserved, once") {
  Must(cluster.Update(
      {.pods = {GpuPod("old", "b0-r0-0", 8, PodState::kReleasing), GpuPod("busy", "b0-r0-1", 8)}}));
  const PlaceOptions options{.use_releasing = true};
  Session session = Must(cluster.OpenSession());
  const Gang first{Leaf("first", 1, 8)};
  const Gang second{Leaf("second", 1, 8)};
  const Plan plan = Placed(session, first, options);
  CHECK(absl::IsAborted(cluster.Reserve(first, plan, {"a"}).status()));
  Must(cluster.Reserve(first, plan, {"a"}, options));
  CHECK(absl::IsAborted(
      cluster.Reserve(second, Placed(session, second, options), {"b"}, options).status()));
  Must(cluster.Update({.removed_pods = {"old"}}));
  CHECK(FreeGpus(cluster) == 0);
}

TEST_CASE_METHOD(TwoNodes, "A reserved pod counts once, whenever and wherever it is reported") {
  const Gang gang{Leaf("gang", 1, 5)};
  const Plan plan = PlanFor(gang);
  Pod pod = GpuPod("pod", GENERATE("b0-r0-0", "b0-r0-1"), 5);
  if (GENERATE(true, false)) pod.gang = "gang";
  CAPTURE(pod.node, pod.gang);
  SECTION("after its hold") {
    Must(cluster.Reserve(gang, plan, {"pod"}));
    CHECK(Stats().reserved == 1);
    CHECK(Stats().pods == 0);
    CHECK(FreeGpus(cluster) == 11);
    Must(cluster.Update({.pods = {pod}}));
  }
  SECTION("before its hold") {
    Must(cluster.Update({.pods = {pod}}));
    Must(cluster.Reserve(gang, plan, {"pod"}));
  }
  CHECK(Stats().reserved == 0);
  CHECK(Stats().pods == 1);
  CHECK(FreeGpus(cluster) == 11);
  CHECK(Hosts(PlanFor({Leaf("next", 1, 8)})) != Names{pod.node});

  Must(cluster.Update({.removed_pods = {"pod"}}));
  CHECK(FreeGpus(cluster) == 16);
}

// Reserves pairs of whole nodes until none is left, and returns the nodes that it got. It runs on
// its own thread, where Catch2's assertions must not.
Names ReserveUntilFull(Cluster& cluster, const std::string& scheduler) {
  Names won;
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const std::string name = scheduler + std::to_string(attempt);
    const Gang gang{Leaf(name, 2, 8, "rack")};
    const Plan plan = Must(Must(cluster.OpenSession()).Place(gang));
    if (plan.verdict != Verdict::kPlaced) break;
    const absl::Status status = cluster.Reserve(gang, plan, {name + "-0", name + "-1"}).status();
    if (absl::IsAborted(status)) continue;
    Must(status);
    Must(cluster.Update({.pods = {GpuPod(name + "-0", plan.pods[0].node, 8)}}));
    for (const PlacedPod& pod : plan.pods) won.push_back(pod.node);
    Must(cluster.Stats());
  }
  return won;
}

TEST_CASE("Concurrent schedulers never book a node twice", "[threads]") {
  std::vector<Rack> racks(50, {"b0", "", {8, 8, 8, 8}});
  for (std::size_t i = 0; i < racks.size(); ++i) racks[i].name = std::to_string(i);
  Cluster cluster;
  Must(cluster.Update(Racks(racks)));
  std::vector<std::future<Names>> schedulers;
  for (const char* name : {"a", "b", "c", "d"}) {
    schedulers.push_back(std::async(std::launch::async,
                                    [&cluster, name] { return ReserveUntilFull(cluster, name); }));
  }
  Names won;
  for (std::future<Names>& scheduler : schedulers) {
    for (const std::string& node : scheduler.get()) won.push_back(node);
  }
  CHECK(won.size() == 200);
  CHECK(std::set(won.begin(), won.end()).size() == 200);
  CHECK(Must(cluster.Stats()).reserved == 100);
  CHECK(FreeGpus(cluster) == 0);
}

}  // namespace
}  // namespace gangfit::test
