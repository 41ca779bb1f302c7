// What is held of a node's devices between a plan and its pods, and why a gang gets none.
#include <cstdint>
#include <string>

#include "gangfit/cluster.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace gangfit::test {
namespace {

constexpr const char* kNode = "b0-r0-0";

// Devices a0 and a1 are in fabric a, and b0 and b1 in fabric b.
Changes TwoIslands() {
  Changes cluster = Racks({{"b0", "r0", {4}}});
  for (const std::string island : {"a", "b"}) {
    for (const char* number : {"0", "1"}) {
      cluster.nodes[0].devices.push_back({island + number, "gpu", island, {island}});
    }
  }
  return cluster;
}

Gang InOneFabric(std::int64_t pods) {
  Gang gang{Leaf("gang", pods, 1)};
  gang.root.fabric = DeviceRule::kRequired;
  return gang;
}

Pod Holding(Pod pod, const std::string& id) {
  pod.devices = {{id}};
  return pod;
}

TEST_CASE("Two plans for one device are not both reserved or applied") {
  Cluster cluster;
  Must(cluster.Update(TwoIslands()));
  Session session = Must(cluster.OpenSession());
  const Gang first{Leaf("first", 1, 1)};
  const Gang second{Leaf("second", 1, 1)};
  const Plan first_plan = Placed(session, first);
  const Plan second_plan = Placed(session, second);
  REQUIRE(first_plan.pods[0].devices == second_plan.pods[0].devices);

  Must(cluster.Reserve(first, first_plan, {"a"}));
  CHECK(absl::IsAborted(cluster.Reserve(second, second_plan, {"b"}).status()));
  Must(session.Apply(first, first_plan));
  CHECK(absl::IsFailedPrecondition(session.Apply(second, second_plan)));
  Must(session.Release("first"));
  Must(session.Update({.pods = {GpuPod("unknown ids", kNode, 1)}}));
  CHECK(absl::IsFailedPrecondition(session.Apply(second, second_plan)));
  Must(session.Update({.removed_pods = {"unknown ids"}}));
  Must(session.Apply(second, second_plan));
}

TEST_CASE("A pod that is reported before its hold counts with the devices that it has") {
  Cluster cluster;
  Must(cluster.Update(TwoIslands()));
  Session session = Must(cluster.OpenSession());
  const Gang gang = InOneFabric(2);
  const Plan plan = Placed(session, gang);
  REQUIRE(plan.pods[1].devices[0].id == "a1");
  Must(cluster.Update({.pods = {Holding(GpuPod("early", kNode, 1), "b0")}}));
  CHECK(absl::IsAborted(cluster.Reserve(gang, plan, {"early", "late"}).status()));
}

TEST_CASE("The message names what keeps a gang out of every fabric") {
  Changes cluster = TwoIslands();
  Gang gang = InOneFabric(3);
  std::string ending = "the best fabric holds 2";
  SECTION("each is too small") {}
  SECTION("its members are in two") {
    cluster.pods = {Holding(Member("", 0, kNode), "a0"), Holding(Member("", 1, kNode), "b0")};
    ending = "(its running pods share no fabric)";
  }
  SECTION("its rule is misspelt") {
    gang.root.device_resources = {"gup"};
    ending = "(the rule covers no resource that a node lists devices for)";
  }
  const Plan plan = Must(Open(cluster).Place(gang));
  CAPTURE(plan.message);
  CHECK(plan.reason == Reason::kFabricUnavailable);
  CHECK(plan.message.ends_with(ending));
}

}  // namespace
}  // namespace gangfit::test
