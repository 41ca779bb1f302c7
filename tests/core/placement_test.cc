// What a plan says: packing, hints, score, large amounts, and why a gang does not fit.
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "gangfit/cluster.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace gangfit::test {
namespace {

constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();

Gang Preferring(std::int64_t pods, const std::string& level) {
  Gang gang{Leaf("gang", pods, 8)};
  gang.root.preferred = level;
  return gang;
}

TEST_CASE("A pod takes the tightest node") {
  const Changes cluster = Racks({{"b0", "r0", {8, 4, 1}}, {"b0", "r1", {6, 3}}});
  CHECK(Hosts(PlacedOn(cluster, {Leaf("gang", 1, 2)})) == Names{"b0-r1-1"});
  CHECK(Hosts(PlacedOn(cluster, {Leaf("gang", 1, 4)})) == Names{"b0-r0-1"});
}

TEST_CASE("Between equally tight nodes, the one in the fuller rack is taken") {
  Changes cluster = Racks({{"b0", "r0", {8, 8, 8}}, {"b0", "r1", {8, 8, 8}}});
  cluster.pods = {GpuPod("a", "b0-r0-0", 4), GpuPod("b", "b0-r1-0", 4), GpuPod("c", "b0-r1-1", 8)};
  CHECK(Hosts(PlacedOn(cluster, {Leaf("gang", 1, 4)})) == Names{"b0-r1-0"});
}

TEST_CASE("A gang takes the tightest rack that holds it") {
  const Changes cluster = Racks({{"b0", "r0", {8, 8, 8, 8}},
                                 {"b0", "r1", {8}},
                                 {"b0", "r2", {8, 8}},
                                 {"b0", "r3", {8, 8, 8}}});
  const Names tightest{"b0-r2-0", "b0-r2-1"};
  CHECK(Hosts(PlacedOn(cluster, {Leaf("gang", 2, 8, "rack")})) == tightest);
  CHECK(Hosts(PlacedOn(cluster, Preferring(2, "rack"))) == tightest);
}

TEST_CASE("Small pods fill a node before they open another") {
  const Plan plan = PlacedOn(Racks({{"b0", "r0", {8, 8, 8}}}), {Leaf("gang", 4, 2)});
  CHECK(Hosts(plan) == Names(4, "b0-r0-0"));
}

TEST_CASE("Fewer blocks come before fewer racks") {
  const Changes cluster = Racks({{"b0", "r0", {8, 8}},
                                 {"b1", "r0", {8, 8}},
                                 {"b2", "r0", {8}},
                                 {"b2", "r1", {8}},
                                 {"b2", "r2", {8}}});
  const Plan plan = PlacedOn(cluster, Preferring(3, "rack"));
  CHECK(Hosts(plan) == Names{"b2-r0-0", "b2-r1-0", "b2-r2-0"});
  CHECK(plan.cost == std::vector<std::int64_t>{0, 2, 0});
  CHECK(plan.optimal);
}

TEST_CASE("Pods are listed by group and index, under their copies' paths") {
  const Group decode{
      .name = "decode", .replicas = 2, .required = "rack", .groups = {Leaf("worker", 2, 8)}};
  const Plan plan = PlacedOn(Racks({{"b0", "r1", {8, 8}}, {"b0", "r0", {8, 8}}}),
                             {{.name = "gang", .groups = {decode}}});
  CHECK(plan.pods == std::vector<PlacedPod>{{"decode[0]/worker", 0, "b0-r0-0"},
                                            {"decode[0]/worker", 1, "b0-r0-1"},
                                            {"decode[1]/worker", 0, "b0-r1-0"},
                                            {"decode[1]/worker", 1, "b0-r1-1"}});
}

TEST_CASE("Hints come before packing, but cost no locality") {
  const Changes cluster =
      Racks({{"b0", "r0", {8, 8}}, {"b0", "r1", {8}}, {"b1", "r0", {8, 8, 8, 8}}});
  const Names earlier{"b1-r0-1", "b1-r0-3"};
  const Group mixed{.name = "gang", .groups = {Leaf("a", 1, 8), Leaf("b", 1, 7)}};
  for (const Gang& gang : {Gang{Leaf("gang", 2, 8)}, Gang{Leaf("gang", 2, 8, "rack")},
                           Preferring(2, "rack"), Gang{mixed}}) {
    CAPTURE(gang.root.required, gang.root.preferred, gang.root.groups.size());
    CHECK(Hosts(PlacedOn(cluster, gang)) != earlier);
    CHECK(Hosts(PlacedOn(cluster, gang, {.hints = earlier})) == earlier);
  }
  CHECK(Hosts(PlacedOn(cluster, Preferring(2, "rack"), {.hints = {"b0-r1-0", "unknown"}})) ==
        Names{"b0-r0-0", "b0-r0-1"});
}

TEST_CASE("A mask binds only the leaves of its group") {
  const Gang gang{{.name = "gang", .groups = {Leaf("a", 1, 1), Leaf("b", 1, 1)}}};
  const PlaceOptions options{.masks = {{.group = "a", .allow = Names{"b0-r0-1", "b0-r0-2"}},
                                       {.group = "b", .deny = {"b0-r0-2"}},
                                       {.deny = {"b0-r0-1"}}}};
  CHECK(PlacedOn(Racks({{"b0", "r0", {8, 8, 8}}}), gang, options).pods ==
        std::vector<PlacedPod>{{"a", 0, "b0-r0-2"}, {"b", 0, "b0-r0-0"}});
}

TEST_CASE("The score sets the domains used against those that an empty cluster would need") {
  Changes cluster = Racks({{"b0", "r0", {8, 8}}, {"b0", "r1", {8, 8}}});
  CHECK(PlacedOn(cluster, Preferring(3, "rack")).score == 1);
  cluster.pods = {GpuPod("a", "b0-r0-0", 8), GpuPod("b", "b0-r1-0", 8)};
  // One block and one rack would do; it takes one block and two racks.
  CHECK(PlacedOn(cluster, Preferring(2, "rack")).score == Catch::Approx(2.0 / 3));
  CHECK(PlacedOn(cluster, {Leaf("gang", 2, 8)}).score == 1);
}

TEST_CASE("Large amounts are exact") {
  // Doubles hold whole numbers up to 2^53, and their quotients go wrong before that.
  const int bits = GENERATE(31, 32, 46, 47, 48, 49, 50, 52, 53, 54, 61);
  const std::int64_t request = (std::int64_t{1} << bits) + 1;
  CAPTURE(bits);
  Gang gang{Leaf("gang", 10, request)};
  gang.root.min_pods = 0;
  const Changes cluster = Racks({{"b0", "r0", {request - 1, 3 * request - 1, 3 * request}}});
  CHECK(Hosts(PlacedOn(cluster, gang)) ==
        Names{"b0-r0-1", "b0-r0-1", "b0-r0-2", "b0-r0-2", "b0-r0-2"});
}

TEST_CASE("Sums past 2^63 do not wrap") {
  Session session = Open(Racks({{"b0", "r0", {kMost, kMost, kMost}}}));
  CHECK(FreeGpus(session) == 1000);
  CHECK(Placed(session, {Leaf("gang", 3, kMost, "rack")}).pods.size() == 3);
  CHECK(Must(session.Place({Leaf("gang", 4, kMost)})).reason == Reason::kInsufficientCapacity);
  const Gang mixed{{.name = "gang", .groups = {Leaf("a", 3, kMost - 1), Leaf("b", 3, 1)}}};
  CHECK(Placed(session, mixed).pods.size() == 6);

  const Gang one{Leaf("gang", 1, 1)};
  const PlaceOptions first_node{.masks = {{.allow = Names{"b0-r0-0"}}}};
  for (const char* name : {"a", "b", "c", "d"}) {
    Must(session.Update({.pods = {GpuPod(name, "b0-r0-0", kMost)}}));
    CHECK(Must(session.Place(one, first_node)).verdict == Verdict::kInfeasible);
  }
  Must(session.Update({.removed_pods = {"a", "b", "c", "d"}}));
  CHECK(Placed(session, {Leaf("gang", 3, kMost)}).pods.size() == 3);
}

TEST_CASE("An overfull node takes pods that do not ask for what it lacks") {
  Changes cluster = Racks({{"b0", "r0", {8}}});
  cluster.pods = {GpuPod("greedy", "b0-r0-0", 9)};
  CHECK(Must(Open(cluster).Place({Leaf("gang", 1, 1)})).verdict == Verdict::kInfeasible);
  CHECK(PlacedOn(cluster, {Leaf("gang", 2, 0)}).pods.size() == 2);
}

TEST_CASE("A gang of very many pods does not exhaust the stack") {
  const Gang gang{{.name = "gang", .groups = {Leaf("a", 100'000, 1), Leaf("b", 100'000, 2)}}};
  CHECK(PlacedOn(Racks({{"b0", "r0", std::vector<std::int64_t>(400, 1000)}}), gang).pods.size() ==
        200'000);
}

Plan Refused(const Changes& cluster, const Gang& gang, const PlaceOptions& options = {}) {
  Plan plan = Must(Open(cluster).Place(gang, options));
  REQUIRE(plan.verdict == Verdict::kInfeasible);
  return plan;
}

using Tally = std::map<std::string, std::int64_t>;

Tally RuledOutNodes(const Plan& plan) {
  Tally tally;
  for (const RuledOut& entry : plan.blocker.ruled_out) {
    const std::string cause(Name(entry.cause));
    tally[entry.resource.empty() ? cause : cause + " " + entry.resource] += entry.nodes;
  }
  return tally;
}

TEST_CASE("An explanation names the blocking group and its nearest miss") {
  const Changes cluster =
      Racks({{"b0", "r0", {8, 8, 4}}, {"b0", "r1", {8, 8, 8}}, {"b1", "r0", {8, 4}}});
  const Plan plan = Refused(
      cluster, {{.name = "gang", .groups = {Leaf("router", 1, 1), Leaf("decode", 4, 8, "rack")}}});
  CHECK(plan.reason == Reason::kNoDomainFits);
  CHECK(plan.message == "decode needs 4 pods in one rack; the best rack, b0/r1, holds 3");
  CHECK(plan.blocker == Blocker{.group = "decode",
                                .level = "rack",
                                .domain = "b0/r1",
                                .needed = 4,
                                .fitting = 3,
                                .leaf = "decode",
                                .ruled_out = {{Cause::kInsufficientResource, "gpu", 2}},
                                .open_nodes = 6});
}

TEST_CASE("A node that lacks several resources counts under the one that most nodes lack") {
  Changes cluster = Racks({{"b0", "r0", {0, 0, 0}}});
  for (Node& node : cluster.nodes) node.allocatable = {{"cpu", 8}, {"nvidia.com/gpu", 8}};
  for (const Node& node : cluster.nodes)
    cluster.pods.push_back({node.name, node.name, {{"cpu", 6}, {"nvidia.com/gpu", 8}}});
  Gang gang{{.name = "gang", .pods = 1, .requests = {{"cpu", 4}, {"nvidia.com/gpu", 1}}}};
  CHECK(RuledOutNodes(Must(Open(cluster).Place(gang))) ==
        Tally{{"InsufficientResource nvidia.com/gpu", 3}});
  cluster.pods[0].requests.erase("nvidia.com/gpu");
  CHECK(RuledOutNodes(Must(Open(cluster).Place(gang))) == Tally{{"InsufficientResource cpu", 3}});
  gang.root.requests["nvidia.com/GPU"] = 1;
  CHECK(Must(Open(cluster).Place(gang)).message ==
        "gang needs 1 pod; the cluster holds 0 (no node has any nvidia.com/GPU)");
}

TEST_CASE("A refusal says when no node or device could ever take a pod") {
  Changes cluster = Racks({{"b0", "r0", {1}}});
  cluster.nodes[0].devices = {{.id = "0", .resource = "gpu", .model = "h100", .memory = 80}};
  const auto why = [&](const Group& leaf) {
    const std::string message = Must(Open(cluster).Place({leaf})).message;
    return message.substr(message.find('('));
  };
  const auto sharing = [](const Share& share) {
    return Group{.name = "gang", .pods = 1, .shares = {share}};
  };
  CHECK(why(Leaf("gang", 1, 2)) == "(no node has as much gpu as one pod requests)");
  CHECK(why(sharing({.resource = "gpus"})) == "(no node lists devices of gpus)");
  CHECK(why(sharing({.resource = "gpu", .models = {"a100"}})) ==
        "(no gpu is of a model that it allows)");
  CHECK(why(sharing({.resource = "gpu", .memory = 81})) ==
        "(no gpu that it allows has as much memory as it asks for)");
}

TEST_CASE("A refusal blames a rule only if the nodes that it bars have room") {
  Changes cluster = Racks({{"b0", "r0", {0, 0, 0, 8}}});
  cluster.nodes[3].taints = {{"gpu"}};
  cluster.nodes[3].labels["kind"] = "gpu";
  Gang gang{Leaf("gang", 1, 8)};
  CHECK(Must(Open(cluster).Place(gang)).message ==
        "gang needs 1 pod; the cluster holds 0 (1 node has the taint gpu, which it does not "
        "tolerate)");
  cluster.nodes[3].taints.clear();
  cluster.pods = {GpuPod("busy", "b0-r0-3", 8)};
  gang.root.node_selector = {{"kind", "gpu"}};
  CHECK(Must(Open(cluster).Place(gang)).message ==
        "gang needs 1 pod; the cluster holds 0 (1 node has too little free gpu)");
}

TEST_CASE("A nearest miss counts no unhealthy device") {
  Changes cluster = Racks({{"b0", "r0", {1, 1}}});
  for (Node& node : cluster.nodes) node.devices = {{.id = "0", .resource = "gpu"}};
  cluster.nodes[0].devices[0].healthy = false;
  CHECK(Must(Open(cluster).Place({Leaf("gang", 3, 1)})).blocker.fitting == 1);
}

TEST_CASE("A refusal for a spread does not blame the full nodes") {
  Gang gang{Leaf("gang", 3, 8)};
  gang.root.spread_pods = Spread{"rack", 1};
  CHECK(Must(Open(Racks({{"b0", "r0", {8, 8, 0}}, {"b0", "r1", {8, 8}}})).Place(gang)).message ==
        "gang needs 3 pods, with at most 1 pod per rack; the cluster holds 2");
}

TEST_CASE("A refusal names the taint, the label or the mask's rule that bars each node") {
  Changes cluster = Racks({{"b0", "r0", {8, 8, 8, 8, 8}}});
  for (Node& node : cluster.nodes) node.labels.insert({{"model", "h100"}, {"zone", "a"}});
  cluster.nodes[0].labels["model"] = "a100";
  cluster.nodes[1].labels["zone"] = "b";
  cluster.nodes[2].taints = {{"dedicated"}};
  cluster.nodes[3].taints = {{"tolerated"}, {"broken"}};
  Gang gang{Leaf("gang", 1, 8)};
  gang.root.node_selector = {{"model", "h100"}, {"block", "b0"}};
  gang.root.node_affinity = {{{"zone", LabelOperator::kIn, {"a"}}}};
  gang.root.tolerations = {{.key = "tolerated", .op = TolerationOperator::kExists}};
  const Plan plan =
      Must(Open(cluster).Place(gang, {.masks = {{.deny = {"b0-r0-4"}, .rule = "hostPort 80"}}}));
  CHECK(
      plan.message ==
      "no node is open to gang: 1 node is outside its node selector on model, 1 node is outside "
      "its node affinity on zone, 1 node has the taint broken, which it does not tolerate, 1 node "
      "has the taint dedicated, which it does not tolerate, 1 node is barred by its hostPort 80");
  CHECK(plan.blocker.ruled_out.at(2) == RuledOut{Cause::kTaint, "", 1, "broken"});
}

TEST_CASE("The message names the resource that runs out, and the label that is missing") {
  Changes cluster = Racks({{"b0", "r0", {8, 8}}});
  for (Node& node : cluster.nodes) node.allocatable["memory"] = 100;
  Gang gang{Leaf("gang", 8, 1)};
  gang.root.requests["memory"] = 40;
  CHECK(Refused(cluster, gang).message ==
        "gang needs 8 pods; the cluster holds 4 (memory runs out first)");

  for (Node& node : cluster.nodes) node.labels.erase("rack");
  CHECK(Refused(cluster, {Leaf("gang", 1, 1, "rack")})
            .message.ends_with("(2 nodes have no label rack)"));
}

TEST_CASE("A member with a misspelt path is just a pod") {
  Changes cluster = Racks({{"b0", "r0", {8}}});
  cluster.pods = {Member(GENERATE("w[00]", "w[01]", "w[0][0]", "[0]"), 0, "b0-r0-0")};
  Group leaf = Leaf("w", 1, 1);
  leaf.replicas = 2;
  CHECK(PlacedOn(cluster, {{.name = "gang", .groups = {leaf}}}).pods.size() == 2);
  CHECK(PlacedOn(cluster, {Leaf("gang", 1, 1)}).pods.size() == 1);
}

TEST_CASE("Each node that is ruled out counts once, under its first cause") {
  Changes cluster = Racks({{"b0", "r0", {0, 0, 0, 0, 0, 0, 0, 0, 0, 1}}, {"b0", "r1", {8}}});
  // Node i has the i-th fault and all the later ones.
  for (std::size_t i = 0; i < 7; ++i) {
    Node& node = cluster.nodes[i];
    node.unschedulable = i < 1;
    if (i < 2) node.labels["block"] = "b1";
    if (i < 3) node.labels["old"] = "yes";
    if (i < 4) node.taints = {{"repair"}};
    if (i < 5) node.labels.erase("rack");
  }
  cluster.pods = {Member("", 0, "b0-r0-8")};
  Gang gang{Leaf("gang", 4, 1, "rack")};
  gang.root.node_selector = {{"block", "b0"}};
  gang.root.node_affinity = {{{"old", LabelOperator::kDoesNotExist}}};
  const NodeMask mask{.deny = {"b0-r0-0", "b0-r0-1", "b0-r0-2", "b0-r0-3", "b0-r0-4", "b0-r0-5"}};

  const Plan plan = Refused(cluster, gang, {.masks = {mask}});
  CAPTURE(plan);
  CHECK(RuledOutNodes(plan) == Tally{{"Unschedulable", 1},
                                     {"NodeSelector", 1},
                                     {"NodeAffinity", 1},
                                     {"Taint", 1},
                                     {"MissingLevelLabel", 1},
                                     {"Masked", 1},
                                     {"OutsideAnchor", 1},
                                     {"InsufficientResource gpu", 3}});
  CHECK(plan.blocker.open_nodes == 1);
  CHECK(plan.blocker.needed == 3);
  CHECK(plan.blocker.fitting == 1);
}

TEST_CASE("Each reason blames the group that is at fault") {
  Changes cluster = Racks({{"b0", "r0", {2, 2}}, {"b0", "r1", {2, 2}}});
  Group culprit = Leaf("culprit", 3, 1, "rack");
  Reason reason = Reason::kNoDomainFits;
  SECTION("its rack is too small") { culprit.pods = 5; }
  SECTION("it is spread too thinly") { culprit.spread_pods = {"host", 1}; }
  SECTION("its members are in two racks") {
    cluster.pods = {Member("culprit", 0, "b0-r0-0"), Member("culprit", 1, "b0-r1-0")};
    reason = Reason::kAnchorConflict;
  }
  SECTION("it selects no node") {
    culprit.node_selector = {{"rack", "r9"}};
    reason = Reason::kNoEligibleNode;
  }
  SECTION("it asks for a resource that no node has") {
    culprit.requests["fpga"] = 1;
    reason = Reason::kInsufficientCapacity;
  }
  Group optional = Leaf("optional", 1, 100);
  optional.min_pods = 0;
  const Plan plan =
      Refused(cluster, {{.name = "gang", .groups = {optional, Leaf("easy", 1, 1), culprit}}});
  CAPTURE(plan.message);
  CHECK(plan.reason == reason);
  CHECK(plan.blocker.group == "culprit");
  CHECK(plan.message.find("culprit") != std::string::npos);
}

}  // namespace
}  // namespace gangfit::test
