// Published device facts: their form, when they are taken, and what plans make of them.
#include "gangfit/inventory.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "gangfit/cluster.h"
#include "tests/core/edit.h"
#include "tests/core/provided_cluster.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace gangfit::test {
namespace {

constexpr const char* kAnnotation = R"({
  "apiVersion": "topology.volcano.sh/v1alpha1", "generation": 7,
  "observedAt": "2027-01-15T08:00:00Z", "freshUntil": "2027-01-15T09:01:00.5+01:00",
  "devices": [
    {"id": "GPU-0", "resourceName": "gpu", "localDomain": "left", "health": "Healthy"},
    {"id": "GPU-1", "resourceName": "gpu", "localDomain": "right", "health": "Degraded"}],
  "localDomains": [{"id": "left", "devices": ["GPU-0"]}, {"id": "right", "devices": ["GPU-1"]}],
  "fabrics": [{"id": "f", "ownerNode": "a", "interconnect": "anything", "members": [
    {"node": "a", "localDomains": ["left"]}, {"node": "b", "localDomains": ["up"]}]}]})";

// Node "a" is known, and has not been published.
struct OneNode : ProvidedCluster {
  OneNode() {
    Configure({.providers = {{"other", {"nic"}}}});
    Enforce();
    SetNode("a", 4);
  }

  [[nodiscard]] DeviceInventory Pairs(std::uint64_t generation) const {
    return Facts(generation, {{"left", {"GPU-0", "GPU-1"}}, {"right", {"GPU-2", "GPU-3"}}});
  }
};

TEST_CASE_METHOD(OneNode, "An inventory annotation is read whole") {
  const DeviceInventory facts = Must(ParseInventory(kAnnotation));
  CHECK(facts.generation == 7);
  CHECK(facts.observed_at == now);
  CHECK(facts.fresh_until == now + absl::Milliseconds(60'500));
  CHECK(facts.devices ==
        std::vector<Device>{{"GPU-0", "gpu", "left"}, {"GPU-1", "gpu", "right", {}, false}});
  CHECK(facts.fabrics ==
        std::vector<FabricDeclaration>{{"f", "a", {{"a", {"left"}}, {"b", {"up"}}}}});
  Must(Publish("a", facts));
  CHECK(FreeIds() == Names{"GPU-0"});

  const Edit largest{": 7", ": 18446744073709551615"};
  CHECK(Must(ParseInventory(largest.Of(kAnnotation))).generation == UINT64_MAX);
}

TEST_CASE_METHOD(OneNode, "A published device is shared by its memory, model and slots") {
  const Edit sized{R"("Healthy")", R"("Healthy", "memory": "80Gi", "model": "H100", "slots": 3)"};
  DeviceInventory facts = Must(ParseInventory(sized.Of(kAnnotation)));
  Must(Publish("a", facts));
  const auto fitting = [&](std::int64_t gibibytes, const std::string& model) {
    const Share share{.resource = "gpu", .memory = gibibytes << 30, .models = {model}};
    return PlanFor({{.name = "gang", .pods = 9, .min_pods = 0, .shares = {share}}}).pods.size();
  };
  CHECK(fitting(40, "H100") == 2);
  CHECK(fitting(1, "H100") == 3);
  CHECK(fitting(1, "L4") == 0);

  SECTION("a change of memory") { facts.devices[0].memory /= 2; }
  SECTION("a change of model") { facts.devices[0].model = "L4"; }
  SECTION("a change of slots") { facts.devices[0].slots = 1; }
  CheckFailed(Publish("a", facts), kClash, "other content");
  ++facts.generation;
  Must(Publish("a", facts));
  CHECK(fitting(40, facts.devices[0].model) == (facts.devices[0].model == "L4" ? 2 : 1));
  CHECK(DevicesOn("a").at("GPU-0").model == facts.devices[0].model);
}

TEST_CASE_METHOD(OneNode, "A malformed annotation is refused by its cause") {
  const std::vector<Edit> edits = {
      {"]}]}]}", "]}]}]", "JSON"},
      {"]}]}]}", "]}]}]} {}", ""},
      {"v1alpha1", "v2", "v2"},
      {R"("Healthy")", R"("Healthy", "memory": "80GB")", "80GB"},
      {R"("Healthy")", R"("Healthy", "slots": 0)", "slots"},
      {": 7", ": -7", "generation"},
      {": 7", ": 7.5", "generation"},
      {R"("generation": 7,)", "", "generation"},
      {R"("observedAt": "2027-01-15T08:00:00Z",)", "", "observedAt"},
      {"2027-01-15T08:00:00Z", "yesterday", "observedAt"},
      {"2027-01-15T09:01:00.5+01:00", "infinite-future", "freshUntil"},
      {"09:01:00.5", "08:59:00", "before"},
      {R"("id": "GPU-1")", R"("id": "GPU-0")", "GPU-"},
      {R"("id": "right")", R"("id": "left")", "left"},
      {R"(["GPU-1"])", R"(["GPU-1", "GPU-9"])", "GPU-9"},
      {R"(["GPU-1"])", R"(["GPU-1", "GPU-0"])", "GPU-0"},
      {R"("localDomain": "right")", R"("localDomain": "middle")", ""},
      {R"(["left"])", R"(["middle"])", "middle"},
      {R"("node": "b")", R"("node": "a")", R"("a")"},
      {R"("node": "a")", R"("node": "c")", "member"},
      {R"("ownerNode": "a")", R"("ownerNode": "b")", "own"},
      {R"("resourceName": "gpu")", R"("resourceName": "nic")", "nic"},
  };
  Must(Publish("a", Pairs(1)));
  const auto before = DevicesOn("a");
  for (const Edit& edit : edits) {
    CAPTURE(edit.from, edit.to);
    const auto facts = ParseInventory(edit.Of(kAnnotation));
    CheckFailed(facts.ok() ? Publish("a", *facts) : facts.status(), kBadInput, edit.cause);
    CHECK(DevicesOn("a") == before);
  }
}

TEST_CASE_METHOD(OneNode, "A refused update leaves the last valid facts, and their age") {
  SetNode("b", 4);
  Must(Publish("a", Pairs(5)));
  Must(Publish("b", Facts(1, {{"left", {"GPU-8"}}})));
  const auto before = DevicesOn("a");
  Wait(absl::Seconds(90));
  DeviceInventory facts = Facts(6, {{"left", {"GPU-0"}}});

  SECTION("an older generation") { CheckFailed(Publish("a", Pairs(4)), kClash, "generation"); }
  SECTION("the same generation with other devices") {
    facts.generation = 5;
    CheckFailed(Publish("a", facts), kClash, "generation");
  }
  SECTION("the same generation with other health") {
    facts = Pairs(5);
    facts.devices[0].healthy = false;
    CheckFailed(Publish("a", facts), kClash, "generation");
  }
  SECTION("another node's id") {
    facts.devices[0].id = "GPU-8";
    CheckFailed(Publish("a", facts), kClash, R"("b")");
  }
  SECTION("a time far in the future") {
    facts.observed_at += absl::Seconds(61);
    CheckFailed(Publish("a", facts), kClash, "future");
  }
  SECTION("an earlier uid") {
    CheckFailed(cluster.Publish({kVendor, "a", "a-zeroth", "1", facts}), kLate, "UID");
  }
  SECTION("another resource version, even one that looks later") {
    CheckFailed(cluster.Publish({kVendor, "a", "a-first", "2", facts}), kLate, "version");
    CheckFailed(cluster.Publish({kVendor, "a", "a-first", "01", {}}), kLate, "version");
  }
  SECTION("an unknown node") {
    CheckFailed(cluster.Publish({kVendor, "nowhere", "a-first", "1", facts}), kLate, "nowhere");
  }
  SECTION("an unknown provider") {
    CheckFailed(cluster.Publish({"nobody", "a", "a-first", "1", facts}), kBadInput, "nobody");
  }
  SECTION("the provider of another resource") {
    facts.devices[0].id = "GPU-new";
    CheckFailed(cluster.Publish({"other", "a", "a-first", "1", facts}), kBadInput, "gpu");
  }
  SECTION("devices on the Node itself") {
    nodes["a"].devices = facts.devices;
    CheckFailed(cluster.Update({.nodes = {nodes["a"]}}), kBadInput, "gpu");
  }
  CHECK(DevicesOn("a") == before);
  CHECK(Answer(Connected(2, 2)) == "placed");
  Wait(absl::Seconds(31));
  CHECK(Provider().stale_nodes == 2);
}

TEST_CASE_METHOD(ProvidedCluster, "Device settings are checked, and come before the nodes") {
  DeviceSettings settings{.providers = {{"one", {"gpu"}}, {"two", {"gpu"}}}};
  CheckFailed(cluster.Update({.device_settings = settings}), kBadInput, "gpu");
  settings.providers.pop_back();
  settings.max_age = absl::ZeroDuration();
  CheckFailed(cluster.Update({.device_settings = settings}), kBadInput, "positive");
  SetNode("a", 4);
  CHECK_FALSE(cluster.Update({.device_settings = DeviceSettings{}}).ok());
}

TEST_CASE_METHOD(OneNode, "Each provider replaces and clears only its own facts") {
  nodes["a"].allocatable["nic"] = 1;
  Must(cluster.Update({.nodes = {nodes["a"]}}));
  DeviceInventory nics{.generation = 1, .observed_at = now, .devices = {{"NIC-0", "nic", "left"}}};
  Must(cluster.Publish({"other", "a", "a-first", "1", nics}));
  Must(Publish("a", Pairs(5)));
  CHECK(DevicesOn("a").size() == 5);
  Must(Publish("a", Facts(6, {{"left", {"GPU-7"}}})));
  CHECK(DevicesOn("a").size() == 2);
  Must(Publish("a", std::nullopt));
  CHECK(DevicesOn("a") == std::map<std::string, Device>{{"NIC-0", nics.devices[0]}});
  Must(Publish("a", Pairs(1)));  // the generations start again
  CHECK(DevicesOn("a").size() == 5);
}

TEST_CASE_METHOD(OneNode, "A node is pending until its first valid update") {
  CHECK_FALSE(Publish("a", Facts(1, {{"left", {"GPU-0", "GPU-0"}}})).ok());
  CHECK(Provider().pending_nodes == 1);
  CHECK(Answer(Connected(1, 2)) == "DeviceTopologyDataNotReady");
  SECTION("facts") {
    Must(Publish("a", Pairs(1)));
    CHECK(Answer(Connected(1, 2)) == "placed");
  }
  SECTION("a clear") {
    Must(Publish("a", std::nullopt));
    CHECK(Answer(Connected(1, 2)) != "placed");
    CHECK(Answer(Plain(1, 2)) == "placed");
  }
  CHECK(Provider().pending_nodes == 0);
}

TEST_CASE_METHOD(OneNode, "Facts outlive a new resource version, but not a new uid") {
  Must(Publish("a", Pairs(5)));
  SetNode("a", 4, "first", "2");
  CHECK(FreeIds().size() == 4);
  SECTION("replaced") { SetNode("a", 4, "second"); }
  SECTION("removed, and added again") {
    Must(cluster.Update({.removed_nodes = {"a"}}));
    SetNode("a", 4, "second");
  }
  CHECK(Provider().pending_nodes == 1);
  CHECK(Answer(Connected(1, 2)) == "DeviceTopologyDataNotReady");
  Must(Publish("a", Pairs(1)));
  CHECK(FreeIds().size() == 4);
}

TEST_CASE_METHOD(OneNode, "An id may move once its node has let go of it") {
  Must(Publish("a", Pairs(1)));
  SetNode("b", 1);
  SECTION("by new facts") { Must(Publish("a", Facts(2, {}))); }
  SECTION("by a clear") { Must(Publish("a", std::nullopt)); }
  SECTION("by being replaced") { SetNode("a", 4, "second"); }
  SECTION("by being removed") { Must(cluster.Update({.removed_nodes = {"a"}})); }
  Must(Publish("b", Facts(1, {{"left", {"GPU-0"}}})));
  CHECK(Hosts(PlanFor(Connected(1, 1))) == Names{"b"});
}

TEST_CASE_METHOD(OneNode, "Facts are fresh until the earlier of their two limits") {
  DeviceInventory facts = Pairs(1);
  absl::Duration life = absl::Minutes(2);
  SECTION("no expiry") {}
  SECTION("a later expiry") { facts.fresh_until = now + absl::Hours(1); }
  SECTION("an earlier expiry") { facts.fresh_until = now + (life = absl::Seconds(20)); }
  SECTION("observed a while ago") {
    facts.observed_at -= absl::Seconds(100);
    life = absl::Seconds(20);
  }
  SECTION("observed by a clock that is a little ahead") {
    facts.observed_at += absl::Seconds(30);
    life += absl::Seconds(30);
  }
  Must(Publish("a", facts));
  Wait(life - absl::Seconds(1));
  CHECK(Answer(Connected(1, 2)) == "placed");
  Wait(absl::Seconds(2));
  CHECK(Answer(Connected(1, 2)) == "DeviceTopologyStale");
  cluster.Update({.now = now - absl::Hours(1)}).IgnoreError();
  CHECK(Answer(Connected(1, 2)) == "DeviceTopologyStale");
}

TEST_CASE_METHOD(OneNode, "A heartbeat renews the facts, and a delayed one does not age them") {
  const DeviceInventory first = Pairs(1);
  Must(Publish("a", first));
  Wait(absl::Seconds(GENERATE(100, 200)));
  Must(Publish("a", Pairs(1)));
  Publish("a", first).IgnoreError();
  Wait(absl::Seconds(100));
  CHECK(Provider().fresh_nodes == 1);
  CHECK(Provider().age == absl::Seconds(100));
  CHECK(Answer(Connected(1, 2)) == "placed");
}

TEST_CASE_METHOD(OneNode, "Heartbeats give sessions nothing to catch up on") {
  Must(Publish("a", Pairs(1)));
  Must(cluster.OpenSession());
  const std::int64_t copies = Must(cluster.Stats()).full_copies;
  for (int i = 0; i < 10'000; ++i) {
    Wait(absl::Seconds(1));
    Must(Publish("a", Pairs(1)));
  }
  Must(cluster.OpenSession());
  CHECK(Must(cluster.Stats()).full_copies == copies);
}

TEST_CASE_METHOD(OneNode, "More devices than are allocatable block hard rules") {
  Must(Publish("a", Pairs(1)));
  SetNode("a", 3);
  CHECK(Answer(Connected(1, 2)) == "DeviceTopologyDataNotReady");
  CHECK(Answer(Plain(1, 2)) == "placed");
  SetNode("a", 5);
  CHECK(Answer(Connected(1, 2)) == "placed");
}

TEST_CASE_METHOD(OneNode, "A soft rule never keeps a pod out, and gets no ids from bad facts") {
  SECTION("pending") {}
  SECTION("stale") {
    Must(Publish("a", Pairs(1)));
    Wait(absl::Minutes(3));
  }
  Gang gang = Plain(1, 2);
  gang.root.device_domain = gang.root.fabric = DeviceRule::kPreferred;
  const Plan plan = PlanFor(gang);
  CHECK(plan.verdict == Verdict::kPlaced);
  CHECK(IdsOf(plan).empty());

  SetNode("b", 4);
  Must(Publish("b", Facts(1, {{"left", {"GPU-8", "GPU-9"}}})));
  CHECK(IdsOf(PlanFor(gang)) == Names{"GPU-8", "GPU-9"});
}

TEST_CASE_METHOD(OneNode, "The reason tells health, fragments, fabrics and capacity apart") {
  DeviceInventory facts = Pairs(1);
  facts.devices[0].healthy = false;
  Must(Publish("a", facts));
  CHECK(Provider().healthy_devices == 3);
  CHECK(Provider().unhealthy_devices == 1);
  CHECK(Answer(Connected(2, 2)) == "DeviceTopologyDeviceUnhealthy");
  CHECK(Answer(Connected(1, 3)) == "DeviceTopologyDomainFragmented");
  CHECK(Answer(InFabric(1, 1)) == "DeviceTopologyFabricUnavailable");
  Wait(absl::Minutes(3));
  CHECK(Answer(Connected(3, 2)) == "InsufficientCapacity");
  const std::string message = PlanFor(Connected(2, 2)).message;
  CAPTURE(message);
  for (const char* part : {"2 pods", "gpu", "local domain"}) {
    CHECK(message.find(part) != std::string::npos);
  }
}

TEST_CASE_METHOD(OneNode, "A spent budget is not reported as a fault of the devices") {
  Must(Publish("a", Pairs(1)));
  const Plan plan = Must(Must(cluster.OpenSession()).Place(Connected(2, 2), {.budget = 1}));
  CHECK(plan.verdict == Verdict::kUndecided);
  CHECK(plan.reason == Reason::kPlanningBudgetExceeded);
}

TEST_CASE_METHOD(ProvidedCluster, "Without enforcement a rule holds only if any choice keeps it") {
  Configure();
  SetNode("a", 4);
  DeviceInventory facts = Facts(1, {{"left", {"GPU-0", "GPU-1"}}, {"right", {"GPU-2", "GPU-3"}}});
  Gang gang = InFabric(1, 2);
  bool waived = true;
  SECTION("one of two local domains") {
    gang = Connected(1, 2);
    waived = false;
  }
  SECTION("the node's only local domain") {
    facts = Facts(1, {{"left", {"GPU-0", "GPU-1", "GPU-2", "GPU-3"}}});
    gang = Connected(GENERATE(1, 2), 2);
  }
  SECTION("a fabric with a part of the node") {
    facts.fabrics = {{"f", "a", {{"a", {"left"}}}}};
    waived = false;
  }
  SECTION("a fabric with all of the node") {
    facts.fabrics = {{"f", "a", {{"a", {"left", "right"}}}}};
    gang = InFabric(1, GENERATE(2, 4));
  }
  Must(Publish("a", facts));
  CHECK_FALSE(Provider().enforced);
  CHECK(Answer(gang) == (waived ? "placed" : "DeviceTopologyAssignmentNotEnforceable"));
  CHECK(IdsOf(PlanFor(gang)).empty());
  Enforce();
  CHECK(Provider().enforced);
  CHECK_FALSE(IdsOf(PlanFor(gang)).empty());
}

TEST_CASE_METHOD(OneNode, "A device in use keeps its membership until it is released") {
  DeviceInventory facts = Pairs(1);
  facts.fabrics = {{"f", "a", {{"a", {"left"}}}}};
  Must(Publish("a", facts));
  Pod pod = GpuPod("pod", "a", 1);
  pod.devices = {{"GPU-0"}};
  Must(cluster.Update({.pods = {pod}}));

  Must(Publish("a", Facts(2, {{"right", {"GPU-0", "GPU-1", "GPU-2", "GPU-3"}}})));
  CHECK(Provider().tombstones == 1);
  CHECK(DevicesOn("a").at("GPU-0").fabrics == Names{"vendor/f"});
  CHECK_FALSE(DevicesOn("a").at("GPU-0").healthy);
  CHECK(FreeIds() == Names{"GPU-1", "GPU-2", "GPU-3"});

  Must(Publish("a", Facts(3, {{"newest", {"GPU-0", "GPU-1"}}})));
  Must(cluster.Update({.removed_pods = {"pod"}}));
  CHECK(Provider().tombstones == 0);
  CHECK(DevicesOn("a").at("GPU-0") == Device{"GPU-0", "gpu", "newest"});
}

TEST_CASE_METHOD(OneNode, "Health applies at once, even to a device in use") {
  Must(Publish("a", Pairs(1)));
  Pod pod = GpuPod("pod", "a", 1);
  pod.devices = {{"GPU-0"}};
  Must(cluster.Update({.pods = {pod}}));
  DeviceInventory facts = Pairs(2);
  facts.devices[0].healthy = facts.devices[2].healthy = false;
  Must(Publish("a", facts));
  CHECK(Provider().unhealthy_devices == 2);
  CHECK(Provider().tombstones == 0);
  CHECK(FreeIds() == Names{"GPU-1", "GPU-3"});
}

}  // namespace
}  // namespace gangfit::test
