// Hard gangs end within their budget, and the largest ones need little stack.
#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "gangfit/limits.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace gangfit::test {
namespace {

struct Puzzle {
  Changes cluster;
  Gang gang{{.name = "gang"}};
};

Puzzle NodesOf(std::size_t nodes, std::size_t per_rack, std::int64_t gpus) {
  std::vector<Rack> racks;
  for (std::size_t i = 0; i < nodes / per_rack; ++i)
    racks.push_back({"b", std::to_string(i), std::vector(per_rack, gpus)});
  return {Racks(racks)};
}

// Even pods waste a unit of each odd node, which no bound sees.
Puzzle BinPacking() {
  Puzzle puzzle = NodesOf(30, 30, 0);
  std::int64_t i = 0;
  for (Node& node : puzzle.cluster.nodes) {
    node.allocatable["gpu"] = 1;
    for (const std::int64_t size : {1000 + 2 * i, 2000 + 6 * i, 3000 + 10 * i}) {
      puzzle.gang.root.groups.push_back(Leaf(std::to_string(size), 1, size));
      node.allocatable["gpu"] += size;
    }
    ++i;
  }
  puzzle.gang.root.groups.push_back(Leaf("one", 1, 1));
  puzzle.gang.root.groups.push_back(Leaf("two", 1, 2));
  return puzzle;
}

// 41 unlike groups, no two of which fit into one of 40 unlike racks.
Puzzle Pigeonhole() {
  Puzzle puzzle = NodesOf(120, 3, 1000);
  std::int64_t extra = 0;
  for (Node& node : puzzle.cluster.nodes) node.allocatable["gpu"] += extra++ / 2;
  for (std::int64_t i = 0; i < 41; ++i)
    puzzle.gang.root.groups.push_back(Leaf(std::to_string(i), 2, 600 + i, "rack"));
  return puzzle;
}

Puzzle CrowdedNodes() {
  Puzzle puzzle = NodesOf(2, 2, 1000);
  for (std::size_t i = 0; i < 2000; ++i) {
    puzzle.cluster.pods.push_back(GpuPod(std::to_string(i), puzzle.cluster.nodes[i % 2].name, 1));
    puzzle.cluster.pods.back().eviction_cost = static_cast<std::int32_t>(1 + i % 7);
  }
  puzzle.gang = {.root = Leaf("gang", 1500, 1), .priority = 1, .preempt = true};
  return puzzle;
}

TEST_CASE("A hard gang ends within its budget, or as soon as it is cancelled") {
  const Puzzle puzzle = GENERATE(&BinPacking, &Pigeonhole, &CrowdedNodes)();
  Session session = Open(puzzle.cluster);
  constexpr std::int64_t kLongestStep = 50'000;
  for (const std::int64_t budget : {1'000, 200'000}) {
    const Plan plan = Must(session.Place(puzzle.gang, {.budget = budget}));
    INFO(plan.message);
    CHECK(plan.verdict == Verdict::kUndecided);
    CHECK(plan.work <= budget + kLongestStep);
  }
  const std::atomic<bool> cancel = true;
  const Plan plan = Must(session.Place(puzzle.gang, {.budget = INT64_MAX, .cancel = &cancel}));
  CHECK(plan.verdict == Verdict::kUndecided);
  CHECK(plan.work <= kLongestStep);
}

TEST_CASE("A gang of many shapes is cancelled before they are all counted") {
  Puzzle puzzle = NodesOf(4, 2, 1000);
  for (int i = 1; i <= 20; ++i) puzzle.gang.root.groups.push_back(Leaf(std::to_string(i), 1, i));
  Session session = Open(puzzle.cluster);
  const std::atomic<bool> cancel = true;
  const Plan plan =
      Must(session.Place(puzzle.gang, {.masks = {{.deny = {"b-0-0"}}}, .cancel = &cancel}));
  CHECK(plan.verdict == Verdict::kUndecided);
  CHECK(plan.work == 0);
  CHECK(Must(session.Place(puzzle.gang)) == PlacedOn(puzzle.cluster, puzzle.gang));
}

TEST_CASE("The members of a gang with very many groups are found") {
  Puzzle puzzle = NodesOf(1, 1, 100);
  for (int i = 0; i < 100; ++i) {
    puzzle.gang.root.groups.push_back(Leaf(std::to_string(i), 1, 1));
    if (i != 77) puzzle.cluster.pods.push_back(Member(std::to_string(i), 0, "b-0-0"));
  }
  puzzle.cluster.pods.push_back(Member("stranger", 0, "b-0-0"));
  puzzle.cluster.pods.back().requests.clear();
  const Plan plan = PlacedOn(puzzle.cluster, puzzle.gang);
  REQUIRE(plan.pods.size() == 1);
  CHECK(plan.pods[0].group == "77");
}

#ifndef GANGFIT_SANITIZED  // the sanitizers' frames are several times as large

void RunOnSmallStack(std::function<void()> work) {
  pthread_attr_t attributes;
  REQUIRE(pthread_attr_init(&attributes) == 0);
  REQUIRE(pthread_attr_setstacksize(&attributes, std::size_t{256} * 1024) == 0);
  const auto run = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, run, &work) == 0);
  REQUIRE(pthread_join(thread, nullptr) == 0);
  pthread_attr_destroy(&attributes);
}

TEST_CASE("The largest gangs run on a stack of 256 KiB") {
  Puzzle puzzle = NodesOf(16'384, 16, 64);
  Group& root = puzzle.gang.root;
  SECTION("the most pods, as deep as may be") {
    root = Leaf("g", limits::kGangPods / 64, 1);
    for (int depth = 1; depth < limits::kGangDepth; ++depth) {
      root.replicas = depth <= 6 ? 2 : 1;
      root = Group{.name = "g", .required = "block", .groups = {root}};
    }
  }
  SECTION("the most pods in the most copies") {
    Group copy = Leaf("copy", 2, 1, "host");
    copy.replicas = limits::kGangPods / 2;
    root.groups = {copy};
  }
  SECTION("the most pods in the most shapes") {
    for (std::int64_t i = 0; i < limits::kGangShapes; ++i) {
      root.groups.push_back(Leaf(std::to_string(i), 976 + (i < 576 ? 1 : 0), 1));
      root.groups.back().tolerations = {{.key = std::to_string(i)}};
    }
  }
  absl::Status status;
  Plan plan;
  RunOnSmallStack([&] {
    Cluster cluster;
    status = cluster.Update(puzzle.cluster);
    absl::StatusOr<Session> session = cluster.OpenSession();
    plan = session->Place(puzzle.gang).value_or(Plan());
    status.Update(session->Check(puzzle.gang, plan));
    status.Update(session->Apply(puzzle.gang, plan));
  });
  CHECK(status == absl::OkStatus());
  CHECK(std::ssize(plan.pods) == limits::kGangPods);
}

#endif

}  // namespace
}  // namespace gangfit::test
