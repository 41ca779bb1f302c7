// Device claims, one feature at a time.
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace gangfit::test {
namespace {

Device DeviceOfKind(std::string id, const std::string& kind, const std::string& root = "0") {
  return {.id = std::move(id), .attributes = {{"kind", kind}, {"root", root}}};
}

DeviceRequest RequestOfKind(std::string name, const std::string& kind, std::int32_t count = 1) {
  return {
      .name = std::move(name), .count = count, .selector = {{"kind", LabelOperator::kIn, {kind}}}};
}

// The nodes are named "n0" and so on.
Changes NodesListing(const std::vector<Device>& devices, int nodes = 1) {
  Changes cluster;
  for (int n = 0; n < nodes; ++n)
    cluster.nodes.push_back({.name = "n" + std::to_string(n), .devices = devices});
  return cluster;
}

Changes NodesWithRemotes(int devices, int nodes) {
  std::vector<Device> remotes;
  for (int i = 0; i < devices; ++i)
    remotes.emplace_back(DeviceOfKind("far" + std::to_string(i), "far")).remote = true;
  return NodesListing(remotes, nodes);
}

Gang Claiming(std::int64_t pods, DeviceClaim claim, std::string name = "gang") {
  return {{.name = std::move(name), .pods = pods, .claims = {std::move(claim)}}};
}

Pod ClaimHolder(std::string name, std::string node, std::string id, std::string shared_as = "") {
  return {
      .name = std::move(name),
      .node = std::move(node),
      .devices = {{.id = std::move(id), .request = "one", .shared_claim = std::move(shared_as)}}};
}

Names ClaimedIds(const Plan& plan) {
  Names ids;
  for (const PlacedPod& pod : plan.pods) {
    for (const DeviceUse& use : pod.devices) ids.push_back(use.id);
  }
  return ids;
}

bool IsProvedNotToFit(const Changes& cluster, const Gang& gang) {
  return Must(Open(cluster).Place(gang)).verdict == Verdict::kInfeasible;
}

TEST_CASE("Eight aligned pairs fit only if all eight are aligned", "[claims]") {
  std::vector<Device> devices;
  DeviceClaim eight;
  for (int i = 0; i < 8; ++i) {
    const std::string number = std::to_string(i);
    devices.push_back(DeviceOfKind("gpu" + number, "gpu", number));
    devices.push_back(DeviceOfKind("nic" + number, "nic", std::to_string(7 - i)));
    eight.requests.push_back(RequestOfKind("gpu" + number, "gpu"));
    eight.requests.push_back(RequestOfKind("nic" + number, "nic"));
    eight.constraints.push_back({"root", {"gpu" + number, "nic" + number}});
  }
  const DeviceClaim one{{eight.requests[0], eight.requests[1]}, {{"root"}}};
  for (const Gang& gang : {Claiming(1, eight), Claiming(8, one)}) {
    Changes cluster = NodesListing(devices);
    CHECK(ClaimedIds(PlacedOn(cluster, gang)).size() == 16);
    cluster.nodes[0].devices.back().attributes["root"] = "elsewhere";
    CHECK(IsProvedNotToFit(cluster, gang));
  }
}

TEST_CASE("Partitions of one card share its counters", "[claims]") {
  Changes cluster = NodesListing({DeviceOfKind("whole", "whole"), DeviceOfKind("left", "half"),
                                  DeviceOfKind("right", "half")});
  Node& node = cluster.nodes[0];
  node.counters = {{"memory", 80}};
  for (Device& device : node.devices) device.consumes["memory"] = device.id == "whole" ? 80 : 40;
  CHECK(ClaimedIds(PlacedOn(cluster, Claiming(2, {{{"any"}}}))) == Names{"left", "right"});
  CHECK(IsProvedNotToFit(cluster, Claiming(3, {{{"any"}}})));

  Gang whole = Claiming(1, {{RequestOfKind("card", "whole")}});
  cluster.pods = {ClaimHolder("low", "n0", "left")};
  CHECK(IsProvedNotToFit(cluster, whole));
  whole.priority = 1;
  whole.preempt = true;
  CHECK(PlacedOn(cluster, whole).evictions.size() == 1);
}

// Adds a card with the partitions of an 80 GB GPU. A partition's root is its card.
void AddPartitionedCard(Node& node, const std::string& card) {
  struct Profile {
    std::string kind;
    int slices;
    int cores;
    std::vector<int> starts;
  };
  const std::vector<Profile> profiles = {{"1g", 1, 14, {0, 1, 2, 3, 4, 5, 6}},
                                         {"2g", 2, 28, {0, 2, 4}},
                                         {"3g", 4, 42, {0, 4}},
                                         {"7g", 8, 98, {0}}};
  node.counters[card + "-cores"] = 98;
  for (const Profile& profile : profiles) {
    for (const int start : profile.starts) {
      Device& device = node.devices.emplace_back(
          DeviceOfKind(card + "-" + profile.kind + std::to_string(start), profile.kind, card));
      device.consumes[card + "-cores"] = profile.cores;
      for (int slice = start; slice < start + profile.slices; ++slice) {
        const std::string counter = card + "-slice" + std::to_string(slice);
        node.counters[counter] = device.consumes[counter] = 1;
      }
    }
  }
}

Changes NodesWithEightCards(int nodes) {
  Changes cluster = NodesListing({}, nodes);
  for (Node& node : cluster.nodes) {
    for (int card = 0; card < 8; ++card) AddPartitionedCard(node, "gpu" + std::to_string(card));
  }
  return cluster;
}

// Returns a gang with a leaf for each kind, of that many pods with one such device each.
Gang ClaimingKinds(const std::vector<std::pair<std::string, int>>& kinds) {
  Gang gang{{.name = "gang"}};
  for (const auto& [kind, pods] : kinds)
    gang.root.groups.push_back(Claiming(pods, {{RequestOfKind("one", kind)}}, "of-" + kind).root);
  return gang;
}

TEST_CASE("Small partitions leave room for the large ones of their gang", "[claims]") {
  for (const int nodes : {1, 16}) {
    const Changes cluster = NodesWithEightCards(nodes);
    CHECK(PlacedOn(cluster, ClaimingKinds({{"1g", 8}, {"2g", 4}, {"3g", 4}})).optimal);
    CHECK(PlacedOn(cluster, ClaimingKinds({{"1g", 8}, {"3g", 4}, {"7g", 4}})).optimal);
  }
}

TEST_CASE("Mixed partitions fill the cards exactly, and no further", "[claims]") {
  const Changes cluster = NodesWithEightCards(1);
  CHECK(PlacedOn(cluster, ClaimingKinds({{"1g", 16}, {"2g", 8}, {"3g", 8}})).pods.size() == 32);
  CHECK(IsProvedNotToFit(cluster, ClaimingKinds({{"1g", 17}, {"2g", 8}, {"3g", 8}})));
  // The sums of the counters allow this, but a card with a 3g has room for only two 2g.
  CHECK(IsProvedNotToFit(cluster, ClaimingKinds({{"2g", 21}, {"3g", 4}})));
}

TEST_CASE("Eight cards serve eight sets of partitions that each fill a card", "[claims]") {
  const Changes cluster = NodesWithEightCards(1);
  const DeviceClaim set{
      {RequestOfKind("a", "1g", 2), RequestOfKind("b", "2g"), RequestOfKind("c", "3g")},
      {{"root"}}};
  CHECK(ClaimedIds(PlacedOn(cluster, Claiming(8, set))).size() == 32);
  CHECK(IsProvedNotToFit(cluster, Claiming(9, set)));
}

TEST_CASE("Distinct devices are no more than their values", "[claims]") {
  std::vector<Device> devices;
  devices.reserve(120);
  for (int i = 0; i < 120; ++i)
    devices.push_back(DeviceOfKind("d" + std::to_string(i), "gpu", std::to_string(i % 30)));
  const Changes cluster = NodesListing(devices);
  const auto distinct = [](std::vector<DeviceRequest> requests) {
    return Claiming(1, {std::move(requests), {{.attribute = "root", .distinct = true}}});
  };
  CHECK(ClaimedIds(PlacedOn(cluster, distinct({{"a", 30}}))).size() == 30);
  CHECK(IsProvedNotToFit(cluster, distinct({{"a", 31}})));
  CHECK(IsProvedNotToFit(cluster, distinct({{"a", 15}, {"b", 16}})));
  CHECK(ClaimedIds(PlacedOn(cluster, distinct({{"a/many", 31}, {"a/few", 2}}))).size() == 2);
}

TEST_CASE("A request for all needs every match free, and at least one", "[claims]") {
  Changes cluster =
      NodesListing({DeviceOfKind("a", "gpu"), DeviceOfKind("b", "gpu"), DeviceOfKind("c", "nic")});
  Gang gang = Claiming(1, {{RequestOfKind("gpus", "gpu")}});
  gang.root.claims[0].requests[0].all = true;
  CHECK(ClaimedIds(PlacedOn(cluster, gang)) == Names{"a", "b"});
  SECTION("one is in use") { cluster.pods = {ClaimHolder("other", "n0", "b")}; }
  SECTION("one is unhealthy") { cluster.nodes[0].devices[0].healthy = false; }
  SECTION("none matches") { cluster.nodes[0].devices = {DeviceOfKind("c", "nic")}; }
  CHECK(IsProvedNotToFit(cluster, gang));
}

TEST_CASE("A tainted device goes only to a request that tolerates it", "[claims]") {
  Changes cluster = NodesListing({DeviceOfKind("a", "gpu")});
  cluster.nodes[0].allocatable = {{"gpu", 1}};
  cluster.nodes[0].devices[0].resource = "gpu";
  cluster.nodes[0].devices[0].taints = {{"worn"}};
  Gang gang = Claiming(1, {{{"any"}}});
  CHECK(IsProvedNotToFit(cluster, gang));
  CHECK(IsProvedNotToFit(cluster, {Leaf("plain", 1, 1)}));
  gang.root.claims[0].requests[0].tolerations = {{"worn"}};
  CHECK(ClaimedIds(PlacedOn(cluster, gang)) == Names{"a"});
}

TEST_CASE("As many pods as can get their first alternative", "[claims]") {
  Changes cluster = NodesListing({DeviceOfKind("s0", "small"), DeviceOfKind("s1", "small")}, 3);
  cluster.nodes[2].devices = {DeviceOfKind("l", "large")};
  const DeviceClaim claim{
      {RequestOfKind("gpu/large", "large"), RequestOfKind("gpu/small", "small", 2)}};
  CHECK(PlacedOn(cluster, Claiming(1, claim)).pods.at(0).devices ==
        std::vector<DeviceUse>{{.id = "l", .request = "gpu/large"}});
  const Plan two = PlacedOn(cluster, Claiming(2, claim));
  CHECK(two.optimal);
  CHECK(ClaimedIds(two).size() == 3);
}

TEST_CASE("A shared claim ties its pods to its devices until the last has gone", "[claims]") {
  Changes cluster = NodesListing({DeviceOfKind("a", "gpu")}, 2);
  const Gang sharing = Claiming(3, {.requests = {{"one"}}, .shared_as = "s"});
  CHECK(Hosts(PlacedOn(cluster, sharing)) == Names{"n0", "n0", "n0"});

  cluster.pods = {ClaimHolder("x", "n1", "a", "s"), ClaimHolder("y", "n1", "a", "s")};
  const Plan joined = PlacedOn(cluster, sharing);
  CHECK(Hosts(joined) == Names{"n1", "n1", "n1"});
  CHECK(joined.pods.at(0).devices == cluster.pods[0].devices);

  Gang rival = Claiming(2, {{{"one"}}});
  rival.priority = 1;
  rival.preempt = true;
  CHECK(PlacedOn(cluster, rival).evictions.size() == 2);
  cluster.pods[1].preemptible = false;
  CHECK(IsProvedNotToFit(cluster, rival));
}

TEST_CASE("A remote device is one device, however many nodes list it", "[claims]") {
  const Changes cluster = NodesWithRemotes(3, 200);
  CHECK(ClaimedIds(PlacedOn(cluster, Claiming(3, {{{"one"}}}))).size() == 3);
  CHECK(IsProvedNotToFit(cluster, Claiming(4, {{{"one"}}})));
  const Capacity capacity = Must(Open(cluster).Measure(Claiming(1, {{{"one"}}})));
  CHECK(capacity.copies == 3);
  CHECK(capacity.leaves.at(0).levels.at(0).largest == 3);
}

TEST_CASE("Pods on many nodes have devices of their own beside remote ones", "[claims]") {
  Changes cluster = NodesWithRemotes(64, 300);
  for (Node& node : cluster.nodes) node.devices.push_back(DeviceOfKind("gpu", "gpu"));
  Gang gang = Claiming(64, {{RequestOfKind("gpu", "gpu")}});
  DeviceClaim& remote = gang.root.claims.emplace_back(DeviceClaim{{RequestOfKind("one", "far")}});
  SECTION("one each") {}
  SECTION("one for all") {
    gang.root.pods = 256;
    remote.shared_as = "s";
  }
  CHECK(PlacedOn(cluster, gang).optimal);
}

TEST_CASE("A bind does not begin once another pod has taken a claim's device", "[claims]") {
  Changes contents = NodesWithRemotes(1, 2);
  Pod stranger = ClaimHolder("stranger", "n1", "far0");
  SECTION("on another node") {}
  SECTION("on its node, for another request") { stranger.node = "n0"; }
  SECTION("or its counter") {
    contents = NodesListing({DeviceOfKind("a", "gpu"), DeviceOfKind("b", "gpu")});
    contents.nodes[0].counters = {{"memory", 1}};
    for (Device& device : contents.nodes[0].devices) device.consumes = {{"memory", 1}};
    stranger = ClaimHolder("stranger", "n0", "b");
  }
  Cluster cluster;
  Must(cluster.Update(contents));
  const Gang gang = Claiming(1, {{{"any"}}});
  const Plan plan = PlacedOn(contents, gang);
  REQUIRE(Hosts(plan) == Names{"n0"});
  const Commitment commitment = Must(cluster.Commit(gang, plan, {"new"}));
  Must(cluster.Update({.pods = {stranger}}));
  CHECK(absl::IsAborted(cluster.Advance(commitment.reservation, LedgerStep::kCommit)));
}

TEST_CASE("A round can commit a claim on a node whose ids its victim hid", "[claims]") {
  Changes contents = NodesListing({DeviceOfKind("a", "gpu")});
  contents.nodes[0].allocatable = {{"gpu", 1}};
  contents.nodes[0].devices[0].resource = "gpu";
  contents.nodes[0].devices[0].domain = "x";
  contents.pods = {GpuPod("low", "n0", 1)};
  Gang gang = Claiming(1, {{{.name = "one", .resource = "gpu"}}});
  gang.root.device_domain = DeviceRule::kRequired;
  gang.priority = 1;
  Cluster cluster;
  Must(cluster.Update(contents));
  const Round round = Must(Open(contents).RunRound({}, {{gang}}));
  REQUIRE(ClaimedIds(round.gangs.at(0).plan) == Names{"a"});
  CHECK(cluster.CommitRound({}, {{gang}}, round, {{"gang", {"new"}}}).ok());
}

TEST_CASE("Check refuses each kind of broken claim", "[claims]") {
  Changes cluster = NodesListing({DeviceOfKind("g0", "gpu"), DeviceOfKind("n0", "nic"),
                                  DeviceOfKind("g1", "gpu", "1"), DeviceOfKind("n1", "nic", "1"),
                                  DeviceOfKind("c0", "channel"), DeviceOfKind("c1", "channel")});
  Gang gang = Claiming(2, {{RequestOfKind("gpu", "gpu"), RequestOfKind("nic", "nic")}, {{"root"}}});
  gang.root.claims.push_back({.requests = {RequestOfKind("one", "channel")}, .shared_as = "s"});
  Plan plan = PlacedOn(cluster, gang);
  REQUIRE(ClaimedIds(plan) == Names{"g0", "n0", "c0", "g1", "n1", "c0"});
  Node& node = cluster.nodes[0];
  std::vector<DeviceUse>& first = plan.pods[0].devices;
  std::vector<DeviceUse>& second = plan.pods[1].devices;
  std::string words;
  SECTION("unknown") {
    first[0].id = "lost";
    words = "has no device";
  }
  SECTION("unmatched") {
    first[0].id = "c1";
    words = "does not match";
  }
  SECTION("misaligned") {
    std::swap(first[1], second[1]);
    words = "break its constraint";
  }
  SECTION("missing") {
    first.erase(first.begin());
    words = "is served 0 times";
  }
  SECTION("too many") {
    first.push_back(second[0]);
    words = "gets 2 devices, not 1";
  }
  SECTION("unasked") {
    first.push_back({.id = "c1", .request = "more"});
    words = "no claim asks";
  }
  SECTION("given twice") {
    second = first;
    words = "is in use";
  }
  SECTION("in use") {
    cluster.pods = {ClaimHolder("other", "n0", "g1")};
    words = "is in use";
  }
  SECTION("unhealthy") {
    node.devices[0].healthy = false;
    words = "is unhealthy";
  }
  SECTION("tainted") {
    node.devices[0].taints = {{"worn"}};
    words = "is tainted";
  }
  SECTION("overdrawn") {
    node.counters = node.devices[0].consumes = node.devices[2].consumes = {{"memory", 1}};
    words = "too little of \"memory\"";
  }
  SECTION("shared in two ways") {
    second[2].id = "c1";
    words = "has other devices";
  }
  SECTION("shared with a running pod") {
    cluster.pods = {ClaimHolder("other", "n0", "c1", "s")};
    words = "has other devices";
  }
  const absl::Status status = Open(cluster).Check(gang, plan);
  CAPTURE(status);
  CHECK(absl::IsFailedPrecondition(status));
  CHECK(Mentions(status, words));
}

TEST_CASE("Malformed claims are refused by name", "[claims]") {
  const DeviceClaim shared{.requests = {{"a"}}, .shared_as = "s"};
  const std::vector<std::pair<std::vector<DeviceClaim>, std::string>> cases = {
      {{DeviceClaim()}, "a claim has no request"},
      {{{.requests = {DeviceRequest()}}}, "it has no name"},
      {{{.requests = {{"a"}, {"a"}}}}, "is repeated"},
      {{{.requests = {{"a/x"}, {"b"}, {"a/y"}}}}, "apart from its alternatives"},
      {{{.requests = {{"a/x"}, {.name = "a/y", .resource = "gpu"}}}}, "differ in their resource"},
      {{{.requests = {{"a", 0}}}}, "count is 0"},
      {{{.requests = {{"a"}}, .constraints = {DeviceConstraint()}}}, "has no attribute"},
      {{{.requests = {{"a"}}, .constraints = {{"root", {"b"}}}}}, "no request of its claim"},
      {{shared, shared}, "twice"}};
  Session session = Open(NodesWithRemotes(1, 1));
  const auto require_refusal = [&](const Group& root, const std::string& words) {
    const absl::Status status = session.Place({root}).status();
    CAPTURE(status, words);
    CHECK(absl::IsInvalidArgument(status));
    CHECK(Mentions(status, words));
  };
  for (const auto& [claims, words] : cases)
    require_refusal({.name = "gang", .pods = 1, .claims = claims}, words);

  Group root{.name = "gang",
             .groups = {Claiming(1, shared, "x").root, Claiming(1, shared, "y").root}};
  root.groups[1].claims[0].requests[0].count = 2;
  require_refusal(root, "a different claim");
  root.claims = {shared};
  require_refusal(root, "belong on a leaf");
}

TEST_CASE("Malformed devices for claims are refused by name", "[claims]") {
  const Labels some = {{"kind", "gpu"}};
  const std::vector<std::pair<std::vector<Device>, std::string>> cases = {
      {{{.id = "a", .resource = "gpu", .remote = true}}, "only for a device with attributes"},
      {{{.id = "a", .resource = "gpu", .attributes = some, .remote = true}}, "has no resource"},
      {{{.id = "a", .attributes = some, .taints = {Taint()}}}, "a taint has no key"},
      {{{.id = "a", .attributes = some, .consumes = {{"memory", 1}}}}, "no counter of its node"},
      {{{.id = "a", .resource = "gpu", .attributes = some}, {.id = "b", .resource = "gpu"}},
       "either all"}};
  for (const auto& each : cases) {
    const absl::Status status = Cluster().Update(NodesListing(each.first));
    CAPTURE(status, each.second);
    CHECK(absl::IsInvalidArgument(status));
    CHECK(Mentions(status, each.second));
  }
}

}  // namespace
}  // namespace gangfit::test
