// Gangs of thousands of pods get a full answer within the default budget.
#include <cstdint>
#include <string>
#include <utility>

#include "gangfit/cluster.h"
#include "gangfit/limits.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/fleet.h"

namespace gangfit::test {
namespace {

Group Team(std::int64_t replicas, std::string required, Resources leader, Resources worker) {
  return {.name = "team",
          .replicas = replicas,
          .required = std::move(required),
          .groups = {{.name = "leader", .pods = 1, .requests = std::move(leader)},
                     {.name = "worker", .pods = 2, .requests = std::move(worker)}}};
}

TEST_CASE("Large gangs are placed, and proved best") {
  Gang gang{{.name = "gang"}};
  SECTION("copies that each need a rack to themselves") {
    gang.root.groups = {Team(400, "rack", fleet::Amounts(4, 16, 0), fleet::WholeNodeRequests())};
    gang.root.groups[0].spread_replicas = {"rack", 1};
  }
  SECTION("copies that each need one host") {
    gang.root.groups = {Team(2000, "host", fleet::Amounts(4, 16, 0), fleet::Amounts(8, 64, 2))};
  }
  SECTION("leaders of the same shape as their workers, in the fewest racks") {
    gang.root.groups = {Team(300, "rack", fleet::WholeNodeRequests(), fleet::WholeNodeRequests())};
    gang.root.preferred = "rack";
  }
  const Plan plan = PlacedOn(fleet::Make(16'384), gang);
  CHECK(std::ssize(plan.pods) == plan.lacking);
  CHECK(plan.optimal);
}

TEST_CASE("The most shapes, each tied to its own node, are placed", "[slow]") {
  Changes cluster = Racks({});
  Gang gang{{.name = "gang", .preferred = GENERATE("", "rack")}};
  for (std::int64_t i = 0; i < limits::kGangShapes; ++i) {
    const std::string name = std::to_string(i);
    cluster.nodes.push_back(
        {.name = name,
         .labels = {{"block", "b"}, {"rack", std::to_string(i % 32)}, {"volume", name}},
         .allocatable = {{"gpu", 1}}});
    gang.root.groups.push_back(Leaf(name, 1, 1));
    gang.root.groups.back().node_selector = {{"volume", name}};
  }
  gang.priority = 1;
  gang.preempt = GENERATE(false, true);
  if (gang.preempt) cluster.pods.push_back(GpuPod("in-the-way", "7", 1));
  const Plan plan = PlacedOn(cluster, gang);
  CHECK(std::ssize(plan.pods) == limits::kGangShapes);
  CHECK(plan.evictions.size() == cluster.pods.size());
}

TEST_CASE("Hundreds of unlike pods are placed in groups that each need a rack") {
  std::vector<Rack> racks;
  racks.reserve(32);
  for (int i = 0; i < 32; ++i) racks.push_back({"b", std::to_string(i), {8, 8, 8, 8, 8, 8, 8, 8}});
  Changes cluster = Racks(racks);
  Gang gang{{.name = "gang", .preferred = GENERATE("", "rack")}};
  gang.root.spread_pods = {"host", 1};
  const std::size_t tied_from = GENERATE(0U, 100U, 200U);
  for (std::size_t i = 0; i < 200; ++i) {
    const std::string name = std::to_string(i);
    if (i % 4 == 0) gang.root.groups.push_back({.name = name, .required = "rack"});
    Group& leaf = gang.root.groups.back().groups.emplace_back(Leaf(name, 1, 8));
    leaf.tolerations = {{.key = name}};
    if (i >= tied_from)
      leaf.node_selector["volume"] = cluster.nodes[199 - i].labels["volume"] = name;
  }
  CHECK(PlacedOn(cluster, gang).pods.size() == 200);
}

TEST_CASE("Copies that each need a fabric keep to as few blocks as copies that need a rack",
          "[slow]") {
  const Changes cluster = fleet::MakeWithFabrics(16'200);
  Gang gang{{.name = "gang",
             .preferred = "block",
             .groups = {{.name = "copy",
                         .replicas = 128,
                         .pods = 8,
                         .required = "rack",
                         .requests = fleet::Amounts(96, 768, 4)}}}};
  const Plan by_rack = PlacedOn(cluster, gang);
  gang.root.groups[0].required.clear();
  gang.root.groups[0].fabric = DeviceRule::kRequired;
  REQUIRE(by_rack.optimal);
  CHECK(PlacedOn(cluster, gang).cost == by_rack.cost);
}

TEST_CASE("A gang far too large is told how much of it fits") {
  const Changes cluster = fleet::Make(16'384);
  const std::int64_t idle = std::ssize(cluster.nodes) - std::ssize(cluster.pods);
  const Group pair{
      .name = "pair", .replicas = 5000, .pods = 2, .requests = fleet::WholeNodeRequests()};
  const Plan plan = Must(Open(cluster).Place({{.name = "gang", .groups = {pair}}}));
  CHECK(plan.reason == Reason::kInsufficientCapacity);
  CHECK(plan.blocker.fitting == idle - idle % 2);
}

}  // namespace
}  // namespace gangfit::test
