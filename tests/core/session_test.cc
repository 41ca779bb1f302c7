// Session: Apply, Release, checkpoints, Check, and ending a search early.
#include "gangfit/session.h"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <future>
#include <limits>
#include <string>
#include <thread>
#include <utility>

#include "gangfit/cluster.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace gangfit::test {
namespace {

// A session on two nodes of 8 GPUs, and a gang that needs both.
struct Cycle {
  Session session = Open(Racks({{"b0", "r0", {8, 8}}}));
  Gang gang{Leaf("gang", 2, 5)};
};

TEST_CASE_METHOD(Cycle, "Place changes nothing, Apply takes the room and Release returns it") {
  const Plan plan = Placed(session, gang);
  CHECK(FreeGpus(session) == 16);
  Must(session.Apply(gang, plan));
  CHECK(FreeGpus(session) == 6);
  CHECK(Placed(session, gang).lacking == 0);
  Must(session.Release("another"));
  CHECK(FreeGpus(session) == 6);
  Must(session.Release("gang"));
  CHECK(Placed(session, gang) == plan);
}

TEST_CASE_METHOD(Cycle, "Release takes back every Apply of a gang, but no reported member") {
  Must(session.Update({.pods = {Member("", 0, "b0-r0-0")}}));
  for (const std::int64_t pods : {2, 4}) {
    const Gang grown{Leaf("gang", pods, 1)};
    Must(session.Apply(grown, Placed(session, grown)));
    CHECK(FreeGpus(session) == 16 - pods);
  }
  Must(session.Release("gang"));
  CHECK(FreeGpus(session) == 15);
}

TEST_CASE_METHOD(Cycle, "Apply takes all of a plan or none") {
  Plan plan = Placed(session, gang);
  SECTION("not placed") { plan = Must(session.Place({Leaf("gang", 3, 5)})); }
  SECTION("an unknown node") { plan.pods[1].node = "unknown"; }
  SECTION("too little room for both") { plan.pods[1].node = plan.pods[0].node; }
  SECTION("a member is there") { Must(session.Update({.pods = {Member("", 1, "b0-r0-0")}})); }
  const std::int64_t before = FreeGpus(session);
  CHECK(absl::IsFailedPrecondition(session.Apply(gang, plan)));
  CHECK(FreeGpus(session) == before);
}

TEST_CASE_METHOD(Cycle, "The room of releasing pods is used only on request") {
  Must(session.Update({.pods = {GpuPod("leaving", "b0-r0-0", 8, PodState::kReleasing),
                                GpuPod("finished", "b0-r0-1", 8, PodState::kDone)}}));
  CHECK(FreeGpus(session) == 8);
  CHECK(FreeGpus(session, {.use_releasing = true}) == 16);
  const Plan plan = Placed(session, gang, {.use_releasing = true});
  CHECK(absl::IsFailedPrecondition(session.Check(gang, plan)));
  Must(session.Apply(gang, plan));
  CHECK(FreeGpus(session) == 3);
  CHECK(FreeGpus(session, {.use_releasing = true}) == 6);
}

TEST_CASE_METHOD(Cycle, "Rollback undoes Apply, Release and Update") {
  Must(session.Update({.pods = {GpuPod("victim", "b0-r0-0", 4)}}));
  const CheckpointId start = Must(session.Checkpoint());
  Must(session.Update({.removed_pods = {"victim"}}));
  Must(session.Apply(gang, Placed(session, gang)));
  const CheckpointId applied = Must(session.Checkpoint());
  Must(session.Release("gang"));
  CHECK(FreeGpus(session) == 16);

  Must(session.Rollback(applied));
  CHECK(FreeGpus(session) == 6);
  Must(session.Release("gang"));
  CHECK(FreeGpus(session) == 16);
  Must(session.Rollback(start));
  CHECK(FreeGpus(session) == 12);
  CHECK(Must(session.Place(gang)).verdict == Verdict::kInfeasible);
}

TEST_CASE_METHOD(Cycle, "A checkpoint outlasts a rollback to it, and later ones do not") {
  const CheckpointId start = Must(session.Checkpoint());
  Must(session.Update({.pods = {GpuPod("a", "b0-r0-0", 1)}}));
  const CheckpointId later = Must(session.Checkpoint());
  Must(session.Rollback(start));
  Must(session.Update({.pods = {GpuPod("b", "b0-r0-0", 2)}}));
  Must(session.Checkpoint());
  CHECK(absl::IsInvalidArgument(session.Rollback(later)));
  CHECK(absl::IsInvalidArgument(session.Rollback(CheckpointId{123'456'789})));
  CHECK(FreeGpus(session) == 14);
  Must(session.Rollback(start));
  CHECK(FreeGpus(session) == 16);
}

TEST_CASE_METHOD(Cycle, "A moved-from session only returns errors") {
  Session moved = std::move(session);
  CHECK(FreeGpus(moved) == 16);
  CHECK(absl::IsFailedPrecondition(session.Place(gang).status()));
  CHECK(absl::IsFailedPrecondition(session.Release("gang")));
  CHECK(absl::IsFailedPrecondition(session.Checkpoint().status()));
}

// Two copies of two pods, and a valid plan with one copy in each of two racks.
struct SoundPlan {
  absl::Status Verify() const { return Open(cluster).Check(gang, plan, options); }
  Group& copies() { return gang.root.groups[0]; }

  Changes cluster = Racks({{"b0", "r0", {2, 1}}, {"b0", "r1", {2, 2}}, {"b1", "r0", {2}}});
  Gang gang{{.name = "gang",
             .groups = {{.name = "a", .replicas = 2, .pods = 2, .requests = {{"gpu", 1}}}}}};
  Plan plan{.gang = "gang",
            .verdict = Verdict::kPlaced,
            .pods = {{"a[0]", 0, "b0-r0-0"},
                     {"a[0]", 1, "b0-r0-1"},
                     {"a[1]", 0, "b0-r1-0"},
                     {"a[1]", 1, "b0-r1-0"}}};
  PlaceOptions options;
};

TEST_CASE_METHOD(SoundPlan, "Check refuses a pod that its node does not take") {
  Must(Verify());
  Node& node = cluster.nodes[1];
  SECTION("full") { cluster.pods = {GpuPod("p", node.name, 1)}; }
  SECTION("full by its totals") { node.used["gpu"] = 1; }
  SECTION("at its pod limit") { node.allocatable["pods"] = 0; }
  SECTION("cordoned") { node.unschedulable = true; }
  SECTION("tainted") { node.taints = {{"repair"}}; }
  SECTION("gone") { node.name = "renamed"; }
  SECTION("denied") { options.masks = {{.group = "a", .deny = {node.name}}}; }
  SECTION("not allowed") { options.masks = {{.allow = Names{"b0-r0-0", "b0-r1-0"}}}; }
  SECTION("not selected") {
    node.labels["block"] = "b1";
    copies().node_selector = {{"block", "b0"}};
  }
  SECTION("outside the affinity") {
    node.labels["old"] = "";
    copies().node_affinity = {{{"old", LabelOperator::kDoesNotExist}}};
  }
  const absl::Status status = Verify();
  CAPTURE(status);
  CHECK(absl::IsFailedPrecondition(status));
  CHECK(Mentions(status, "b0-r0-1"));
}

TEST_CASE_METHOD(SoundPlan, "Check refuses a plan that breaks a topology rule") {
  gang.root.required = "block";
  copies().required = "rack";
  copies().spread_pods = {"host", 2};
  copies().spread_replicas = {"rack", 1};
  Must(Verify());
  SECTION("a copy on two hosts") { copies().required = "host"; }
  SECTION("the root in two blocks") { plan.pods[2].node = plan.pods[3].node = "b1-r0-0"; }
  SECTION("too many pods together") { copies().spread_pods = {"host", 1}; }
  SECTION("too many copies together") { copies().spread_replicas = {"block", 1}; }
  SECTION("no label for the level") { cluster.nodes[2].labels.erase("rack"); }
  SECTION("away from a running member") {
    cluster.pods = {Member("a[1]", 1, "b1-r0-0")};
    plan.pods.pop_back();
  }
  CHECK(absl::IsFailedPrecondition(Verify()));
}

TEST_CASE_METHOD(SoundPlan, "Check refuses a plan whose pods are not those of the gang") {
  Must(Verify());
  SECTION("not placed") { plan.verdict = Verdict::kInfeasible; }
  SECTION("no pods") { plan.pods.clear(); }
  SECTION("too few copies") { plan.pods.resize(2); }
  SECTION("a surplus copy in part") {
    copies().min_replicas = 1;
    plan.pods.pop_back();
  }
  SECTION("an index twice") { plan.pods[1].index = 0; }
  SECTION("an index that is running") { cluster.pods = {Member("a", 1, "b0-r1-1")}; }
  SECTION("an index too high") { plan.pods[1].index = 2; }
  SECTION("a negative index") { plan.pods[1].index = -1; }
  SECTION("an unknown copy") { plan.pods.push_back({"a[2]", 0, "b0-r1-1"}); }
  SECTION("an unknown group") { plan.pods.push_back({"b", 0, "b0-r1-1"}); }
  SECTION("a group that is no leaf") { plan.pods.push_back({"", 0, "b0-r1-1"}); }
  CHECK(absl::IsFailedPrecondition(Verify()));
}

// Bin packing with no solution and no short proof of that. Every node has an odd size and all pods
// but one an even one, so room is lost on all nodes but one, yet the totals match.
Problem Stubborn() {
  Problem problem{.gang = {{.name = "gang", .groups = {Leaf("odd", 1, 21)}}}};
  for (std::int64_t i = 0; i < 21; ++i) {
    const std::string name = std::to_string(i);
    std::int64_t size = 1;
    for (const std::int64_t base : {100, 200, 300}) {
      problem.gang.root.groups.push_back(Leaf(std::to_string(base + i), 1, base + 2 * i));
      size += base + 2 * i;
    }
    problem.cluster.nodes.push_back({.name = name, .allocatable = {{"gpu", size}}});
  }
  return problem;
}

TEST_CASE("A search that is stopped without a plan is undecided", "[threads]") {
  const Problem problem = Stubborn();
  Session session = Open(problem.cluster);
  const std::int64_t free = FreeGpus(session, {.masks = {{.allow = Names{"0"}}}});
  std::atomic<bool> cancel = false;
  PlaceOptions options{.budget = std::numeric_limits<std::int64_t>::max(), .cancel = &cancel};
  std::future<void> canceller;
  SECTION("by the default budget") { options.budget = 0; }
  SECTION("by the least budget") { options.budget = 1; }
  SECTION("by its deadline") { options.deadline = std::chrono::steady_clock::now(); }
  SECTION("by a flag that is set already") { cancel = true; }
  SECTION("from another thread") {
    canceller = std::async(std::launch::async, [&cancel] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      cancel = true;
    });
  }
  const Plan plan = Must(session.Place(problem.gang, options));
  CHECK(plan.verdict == Verdict::kUndecided);
  CHECK(plan.reason == Reason::kPlanningBudgetExceeded);
  CHECK(plan.pods.empty());
  CHECK(FreeGpus(session, {.masks = {{.allow = Names{"0"}}}}) == free);
}

TEST_CASE("A search that is stopped with a plan returns it, not called optimal") {
  Problem problem = Stubborn();
  problem.gang.root.min_groups = 10;
  const std::int64_t budget = 200'000;
  const Plan plan = PlacedOn(problem.cluster, problem.gang, {.budget = budget});
  CHECK(plan.pods.size() >= 10);
  CHECK_FALSE(plan.optimal);
  CHECK(plan.work > budget / 2);
  CHECK(plan.work < budget * 2);
}

}  // namespace
}  // namespace gangfit::test
