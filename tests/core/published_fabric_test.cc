// A fabric that several nodes publish: when it is available, and what takes it away.
#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "gangfit/cluster.h"
#include "gangfit/inventory.h"
#include "tests/core/provided_cluster.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace gangfit::test {
namespace {

// Node "a" owns the fabric "f", of the left domains of "a", "b" and "c".
struct ThreeMembers : ProvidedCluster {
  std::map<std::string, DeviceInventory> facts;

  void Declare(bool partial = false) {
    Configure({.keep_partial_fabrics = partial});
    Enforce();
    for (const std::string node : {"a", "b", "c"}) {
      SetNode(node, 3);
      const std::string id = "GPU-" + node;
      facts[node] = Facts(1, {{"left", {id + "0", id + "1"}}, {"right", {id + "2"}}});
    }
    facts["a"].fabrics = {{"f", "a", {{"a", {"left"}}, {"b", {"left"}}, {"c", {"left"}}}}};
  }

  void Send(const Names& senders) {
    for (const std::string& node : senders) {
      facts[node].observed_at = now;
      Must(Publish(node, facts[node]));
    }
  }

  void SendChanged(const std::string& node) {
    ++facts[node].generation;
    Send({node});
  }

  // The nodes that have devices in the fabric.
  Names Members() {
    Names members;
    for (const Node& node : Dumped().nodes) {
      const auto is_in = [](const Device& device) { return device.fabrics == Names{"vendor/f"}; };
      if (std::any_of(node.devices.begin(), node.devices.end(), is_in)) {
        members.push_back(node.name);
      }
    }
    return members;
  }
};

TEST_CASE_METHOD(ThreeMembers, "A fabric waits for all its members, in any order") {
  Declare();
  const Names order = GENERATE(Names{"a", "b", "c"}, Names{"b", "a", "c"}, Names{"c", "b", "a"});
  for (const std::string& node : order) {
    CHECK(Answer(InFabric(2, 2)) != "placed");
    Send({node});
  }
  CHECK(Provider().available_fabrics == 1);
  CHECK(IdsOf(PlanFor(InFabric(3, 2))) ==
        Names{"GPU-a0", "GPU-a1", "GPU-b0", "GPU-b1", "GPU-c0", "GPU-c1"});
  CHECK(Answer(InFabric(7, 1)) == "DeviceTopologyFabricUnavailable");
}

TEST_CASE_METHOD(ThreeMembers, "Stale facts do not keep a gang from being admitted") {
  Declare();
  Send({"a", "b", "c"});
  Wait(absl::Minutes(3));
  Send({"a"});
  const auto admitted = [&](const Gang& gang) {
    return Must(Must(cluster.OpenSession()).Admit({}, gang)).at(0).plan.verdict == Verdict::kPlaced;
  };
  CHECK(admitted(InFabric(3, 2)));
  CHECK_FALSE(admitted(InFabric(7, 1)));
  Must(cluster.Update({.removed_nodes = {"c"}}));
  CHECK_FALSE(admitted(InFabric(2, 2)));
}

TEST_CASE_METHOD(ThreeMembers, "A fabric gang's reason is the state of the facts") {
  Declare();
  CHECK(Answer(InFabric(3, 2)) == "DeviceTopologyDataNotReady");
  Send({"a", "b", "c"});
  Wait(absl::Minutes(3));
  CHECK(Answer(InFabric(3, 2)) == "DeviceTopologyStale");
}

TEST_CASE_METHOD(ThreeMembers, "A lost member takes its fabric, or only itself, with it") {
  const bool partial = GENERATE(false, true);
  Declare(partial);
  Send({"a", "b", "c"});
  SECTION("stale") {
    Wait(absl::Seconds(100));
    Send({"a", "b"});
    Wait(absl::Seconds(100));
  }
  SECTION("gone") { Must(cluster.Update({.removed_nodes = {"c"}})); }
  SECTION("cleared") { Must(Publish("c", std::nullopt)); }
  SECTION("replaced, even with the same devices") {
    SetNode("c", 3, "second");
    Send({"c"});
  }
  SECTION("with another device") {
    facts["c"].devices[0].id = "GPU-new";
    SendChanged("c");
  }
  Send({"a"});  // a heartbeat pins nothing
  CHECK(Members() == (partial ? Names{"a", "b"} : Names{}));
  CHECK((Answer(InFabric(2, 2)) == "placed") == partial);
  CHECK(Answer(InFabric(3, 2)) != "placed");
  CHECK(Provider().unavailable_fabrics == (partial ? 0 : 1));
}

TEST_CASE_METHOD(ThreeMembers, "A fabric outlasts what does not change its pinned devices") {
  Declare();
  Send({"a", "b", "c"});
  SECTION("health") {
    facts["b"].devices[0].healthy = false;
    SendChanged("b");
  }
  SECTION("a domain outside it") {
    facts["b"].devices[2].id = "GPU-new";
    SendChanged("b");
  }
  SECTION("the order of a member's devices") {
    std::swap(facts["b"].devices[0], facts["b"].devices[1]);
    SendChanged("b");
  }
  SECTION("a spell of staleness") {
    Wait(absl::Minutes(3));
    Send({"a", "b", "c"});
  }
  SECTION("a device that comes back") {
    facts["b"].devices[0].id = "GPU-new";
    SendChanged("b");
    facts["b"].devices[0].id = "GPU-b0";
    SendChanged("b");
  }
  CHECK(Members() == Names{"a", "b", "c"});
}

TEST_CASE_METHOD(ThreeMembers, "Only its owner's word pins a fabric to a new member") {
  Declare();
  Send({"a", "b", "c"});
  SetNode("c", 3, "second");
  Send({"c"});
  facts["a"].devices[2].healthy = false;
  SendChanged("a");
  CHECK(Members().empty());
  SendChanged("a");
  CHECK(Members() == Names{"a", "b", "c"});
}

TEST_CASE_METHOD(ThreeMembers, "A fabric has one owner, and goes with its declaration") {
  Declare(GENERATE(false, true));
  Send({"a", "b", "c"});
  facts["b"].generation = 2;
  facts["b"].fabrics = {{"f", "b", {{"b", {"left"}}}}};
  CheckFailed(Publish("b", facts["b"]), kClash, R"("f")");
  CHECK(Members() == Names{"a", "b", "c"});

  SECTION("the owner is cleared") { Must(Publish("a", std::nullopt)); }
  SECTION("the owner leaves it out") {
    facts["a"].fabrics.clear();
    SendChanged("a");
  }
  CHECK(Members().empty());
  CHECK(Provider().available_fabrics + Provider().unavailable_fabrics == 0);
  Send({"b"});
  CHECK(Members() == Names{"b"});
}

TEST_CASE_METHOD(ThreeMembers, "A replacement pod returns to the running members' fabric") {
  Declare();
  facts["a"].fabrics = {{"f", "a", {{"a", {"right"}}, {"b", {"left"}}}}};
  facts["c"].fabrics = {{"g", "c", {{"c", {"right"}}}}};
  SECTION("the member came after the facts") { Send({"a", "b", "c"}); }
  SECTION("the member came first, as after a restart") {}
  Pod member = Member("", 0, "a");
  member.devices = {{"GPU-a2"}};
  Must(cluster.Update({.pods = {member}}));
  Send({"a", "b", "c"});
  CHECK(Hosts(PlanFor(InFabric(2, 1))) == Names{"b"});
}

}  // namespace
}  // namespace gangfit::test
