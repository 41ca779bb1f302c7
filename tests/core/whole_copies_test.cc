// Serving and training gangs of several parts, the fewest racks, and victims that are gangs.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "tests/support/builders.h"
#include "tests/support/untidy_fleet.h"

namespace gangfit::test {
namespace {

using Costs = std::vector<std::int64_t>;

Group Replicated(Group group, std::int64_t replicas) {
  group.replicas = replicas;
  return group;
}

// The racks of the pods whose group starts with the prefix.
std::set<std::string> RacksOf(const Plan& plan, const std::string& prefix = "") {
  std::set<std::string> racks;
  for (const PlacedPod& pod : plan.pods) {
    if (pod.group.starts_with(prefix)) racks.insert(pod.node.substr(0, pod.node.rfind('-')));
  }
  return racks;
}

std::vector<Rack> EqualRacks(int count, const std::vector<std::int64_t>& gpus) {
  std::vector<Rack> racks;
  racks.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) racks.push_back({"b", "r" + std::to_string(i), gpus});
  return racks;
}

// So little that the search alone could prove nothing with it.
const PlaceOptions kSmallBudget{.budget = 20'000};

TEST_CASE("Sibling groups do not count the same room", "[copies]") {
  Session session = Open(Racks(EqualRacks(11, {8, 8, 8, 8, 8, 8, 8})));
  // A rack takes two threes, or a three and two pairs, or three pairs.
  Gang gang{{.name = "gang",
             .groups = {Replicated(Leaf("decode", 3, 8, "rack"), 16),
                        Replicated(Leaf("prefill", 2, 8, "rack"), 12)}}};
  CHECK(Placed(session, gang, kSmallBudget).optimal);
  gang.root.groups[1].replicas = 13;
  CHECK(Must(session.Place(gang, kSmallBudget)).verdict == Verdict::kInfeasible);

  gang.root.groups[1].min_replicas = 1;
  const Plan elastic = Placed(session, gang, kSmallBudget);
  CHECK(elastic.optimal);
  CHECK(elastic.pods.size() == 72);
}

TEST_CASE("Racks keep room for their segments' leaders", "[copies]") {
  std::vector<Rack> racks = EqualRacks(12, {8, 8, 8, 8});
  racks.push_back({"b", "wide", {8, 8, 8, 8, 8, 8, 8, 8}});
  Changes cluster = Racks(racks);
  // Only the first node of each rack has the cores for a leader.
  for (Node& node : cluster.nodes) node.allocatable["cpu"] = node.name.ends_with("-0") ? 12 : 8;
  Group segment{.name = "segment",
                .replicas = 10,
                .required = "rack",
                .groups = {Leaf("leader", 1, 8), Leaf("worker", 3, 8)}};
  segment.groups[0].requests["cpu"] = 12;
  segment.groups[1].requests["cpu"] = 8;
  const Plan plan =
      PlacedOn(cluster, {{.name = "gang", .preferred = "rack", .groups = {segment}}}, kSmallBudget);
  CHECK(plan.optimal);
  CHECK(plan.cost == Costs{0, 9, 0});
}

TEST_CASE("A pattern that the totals allow but no packing does is struck off", "[copies]") {
  // A node takes a 6 and a 3, or three 3s. So a rack takes 27 of its 30 GPUs, and four fall short.
  Changes cluster = Racks(EqualRacks(8, {10, 10, 10}));
  const Gang gang{
      {.name = "gang",
       .preferred = "rack",
       .groups = {Replicated(Leaf("large", 1, 6), 12), Replicated(Leaf("small", 1, 3), 15)}}};
  const Plan plan = PlacedOn(cluster, gang, {.budget = 200'000});
  CHECK(plan.optimal);
  CHECK(plan.cost == Costs{0, 4, 0});
}

TEST_CASE("Pods with no GPU decide among racks that are equal for the rest", "[copies]") {
  Changes cluster = Racks(EqualRacks(10, {8, 8}));
  for (Node& node : cluster.nodes)
    node.allocatable["cpu"] = node.labels["rack"] == "r7" || node.labels["rack"] == "r3" ? 30 : 5;
  const Group actors{.name = "actor", .pods = 100, .requests = {{"cpu", 1}}};
  const Plan plan = PlacedOn(
      cluster, {{.name = "gang", .preferred = "rack", .groups = {Leaf("trainer", 4, 8), actors}}},
      kSmallBudget);
  CHECK(plan.optimal);
  CHECK(RacksOf(plan) == std::set<std::string>{"b-r3", "b-r7"});
}

TEST_CASE("New copies fill the racks that run members, within their spread", "[copies]") {
  std::vector<Rack> racks = EqualRacks(6, {8, 8, 8, 8});
  racks[4].gpus = racks[5].gpus = {2, 2, 2, 2};
  Changes cluster = Racks(racks);
  cluster.pods = {Member("copy[0]", 0, "b-r4-0"), Member("copy[1]", 1, "b-r5-0")};
  Gang gang{
      {.name = "gang", .preferred = "rack", .groups = {Replicated(Leaf("copy", 2, 1, "rack"), 8)}}};
  CHECK(RacksOf(PlacedOn(cluster, gang, kSmallBudget)) == std::set<std::string>{"b-r4", "b-r5"});
  gang.root.groups[0].spread_replicas = {"rack", 3};
  const Plan plan = PlacedOn(cluster, gang, kSmallBudget);
  CHECK(plan.optimal);
  CHECK(plan.cost == Costs{0, 2, 0});
}

TEST_CASE("A fabric that matches a rack counts as that rack", "[copies]") {
  // No rack has room for three copies, and those that are nearly idle have for two.
  Session session = Open(fleet::MakeWithFabrics(360));
  Group copy{.name = "copy",
             .replicas = 5,
             .pods = 7,
             .requests = fleet::Amounts(96, 768, 4),
             .fabric = DeviceRule::kRequired};
  const Plan plan =
      Placed(session, {{.name = "gang", .preferred = "rack", .groups = {copy}}}, kSmallBudget);
  CHECK(plan.optimal);
  CHECK(plan.cost == Costs{0, 2, 0});
}

TEST_CASE("Serving and training gangs are proved on a cluster that is nearly full", "[copies]") {
  for (const std::uint64_t seed : Seeds(4)) {
    Random random(seed);
    Session session = Open(untidy::Make(2048, random));
    for (const Gang& gang : {untidy::Headed(16), untidy::ServingFleet(32), untidy::Learning(32)}) {
      CAPTURE(seed, gang.root.name);
      CHECK(Placed(session, gang, {.budget = 1'000'000}).optimal);
    }
  }
}

TEST_CASE("A gang with a level uses the fewest racks, and one with none fills gaps", "[copies]") {
  std::vector<Rack> racks = EqualRacks(4, {8});
  racks.push_back({"b", "whole", {8, 8, 8, 8}});
  const Changes cluster = Racks(racks);
  Gang gang{Leaf("gang", 4, 8)};
  CHECK(RacksOf(PlacedOn(cluster, gang)).size() == 4);
  gang.root.preferred = "block";
  CHECK(RacksOf(PlacedOn(cluster, gang)).size() == 1);
  gang.root = Leaf("gang", 4, 8, "block");
  CHECK(RacksOf(PlacedOn(cluster, gang)).size() == 1);
  CHECK(RacksOf(PlacedOn(cluster, gang, {.hints = {"b-r0-0", "b-r1-0", "b-r2-0", "b-r3-0"}}))
            .size() == 4);
}

TEST_CASE("Each of many copies that require a block gets a rack, if there are enough", "[copies]") {
  std::vector<Rack> racks = EqualRacks(6, {8});
  racks.push_back({"b", "s0", {8, 8, 8}});
  racks.push_back({"b", "s1", {8, 8, 8}});
  Gang gang{{.name = "gang", .groups = {Replicated(Leaf("copy", 3, 4, "block"), 2)}}};
  // The second spread is one that the recurrence cannot follow.
  for (const std::int64_t most_on_a_host : {3, 1}) {
    gang.root.groups[0].spread_pods = {"host", most_on_a_host};
    const Plan plan = PlacedOn(Racks(racks), gang);
    CHECK(RacksOf(plan, "copy[0]").size() == 1);
    CHECK(RacksOf(plan, "copy[1]").size() == 1);
  }
}

TEST_CASE("A part is measured although the others have dozens of measures", "[copies]") {
  Changes cluster = Racks(EqualRacks(4, {1, 1}));
  for (Node& node : cluster.nodes) node.allocatable["cpu"] = 1000;
  Gang gang{{.name = "gang", .preferred = "rack"}};
  for (int cores = 1; cores <= 32; ++cores) {
    gang.root.groups.push_back(
        {.name = "cpu" + std::to_string(cores), .pods = 1, .requests = {{"cpu", cores}}});
  }
  gang.root.groups.push_back(Leaf("gpu", 3, 1));
  CHECK(RacksOf(PlacedOn(cluster, gang, kSmallBudget)).size() == 2);
}

TEST_CASE("Copies keep their spread when their largest part is too much for a table", "[copies]") {
  std::vector<Rack> racks = EqualRacks(8, {100, 100});
  for (std::size_t i = 0; i < racks.size(); ++i) racks[i].block += std::to_string(i / 2);
  Changes cluster = Racks(racks);
  for (Node& node : cluster.nodes) node.allocatable.insert({{"cpu", 8}, {"tpu", 30}});
  Gang gang{{.name = "gang",
             .groups = {{.name = "train", .pods = 400, .requests = {{"tpu", 1}}},
                        {.name = "serve",
                         .replicas = 4,
                         .required = "block",
                         .spread_replicas = Spread{"block", 1},
                         .groups = {{.name = "leader", .pods = 1, .requests = {{"cpu", 1}}},
                                    Leaf("worker", 100, 1)}}}}};
  CHECK(PlacedOn(cluster, gang).pods.size() == 804);
  gang.root.groups[1].replicas = 5;
  CHECK(Must(Open(cluster).Place(gang)).verdict == Verdict::kInfeasible);
}

TEST_CASE("A large leaf that runs more than its minimum grows", "[copies]") {
  std::vector<Rack> racks = EqualRacks(3200, {3, 2});
  Changes cluster = Racks(racks);
  cluster.pods = {Member("", 0, "b-r0-0"), Member("", 1, "b-r0-1")};
  Gang gang{Leaf("gang", 30'000, 1)};
  gang.root.min_pods = 1;
  gang.root.preferred = "host";
  CHECK(PlacedOn(cluster, gang).pods.size() == 15'998);
}

TEST_CASE("Copies that partly run get the same plan in any order of the nodes", "[copies]") {
  Changes cluster = Racks({{"b0", "r0", {6, 7, 2}},
                           {"b0", "r1", {3, 1, 3}},
                           {"b0", "r2", {5, 1, 5}},
                           {"b0", "r3", {3, 7, 4}},
                           {"b1", "r0", {1, 2, 6}},
                           {"b1", "r1", {2, 8, 7}},
                           {"b1", "r2", {8, 5, 7}},
                           {"b1", "r3", {3, 1, 5}}});
  const std::vector<std::int64_t> cores = {3, 3, 4, 3, 3, 6, 8, 8, 6, 5, 3, 8,
                                           4, 5, 3, 7, 6, 7, 6, 4, 4, 9, 8, 6};
  for (std::size_t i = 0; i < cores.size(); ++i) cluster.nodes[i].allocatable["cpu"] = cores[i];
  cluster.pods = {Member("old[0]", 0, "b0-r1-2"), Member("old[1]", 0, "b1-r0-0"),
                  Member("old[2]", 0, "b1-r2-2"), Member("old[3]", 0, "b1-r1-1")};
  for (Pod& member : cluster.pods) member.requests.clear();
  // The spread on each copy is left to the search, which starts from the tables' pods.
  const Gang gang{{.name = "gang",
                   .preferred = "rack",
                   .groups = {{.name = "old",
                               .replicas = 4,
                               .pods = 2,
                               .required = "rack",
                               .requests = {{"cpu", 1}, {"gpu", 1}}},
                              {.name = "wide",
                               .replicas = 3,
                               .pods = 5,
                               .preferred = "rack",
                               .spread_pods = Spread{"host", 2},
                               .requests = {{"cpu", 2}, {"gpu", 2}}}}}};
  const Plan plan = PlacedOn(cluster, gang, {.budget = 500'000});
  std::reverse(cluster.nodes.begin(), cluster.nodes.end());
  CHECK(PlacedOn(cluster, gang, {.budget = 500'000}).pods == plan.pods);
}

// Racks of eight nodes, each with one GPU that a pod of cost 10 uses.
Changes BusyRacks(int racks) {
  Changes cluster = Racks(EqualRacks(racks, std::vector<std::int64_t>(8, 1)));
  for (const Node& node : cluster.nodes)
    cluster.pods.emplace_back(GpuPod(node.name, node.name, 1)).eviction_cost = 10;
  return cluster;
}

TEST_CASE("Victims are priced by the fabrics within a rack", "[copies]") {
  // Each rack has two fabrics of four nodes. The four idle nodes of a rack are two of each.
  Changes cluster = BusyRacks(24);
  for (std::size_t i = 0; i < cluster.nodes.size(); ++i) {
    cluster.nodes[i].devices = {{.id = "0", .resource = "gpu", .fabrics = {std::to_string(i / 4)}}};
    cluster.pods[i].devices = {{"0"}};
  }
  std::erase_if(cluster.pods, [](const Pod& pod) { return pod.node.back() % 4 < 2; });
  Group copy = Replicated(Leaf("copy", 4, 1), 6);
  copy.fabric = DeviceRule::kRequired;
  const Plan plan = PlacedOn(
      cluster, {.root = {.name = "gang", .groups = {copy}}, .priority = 9, .preempt = true});
  CHECK(plan.evictions.size() == 12);
  CHECK(plan.optimal);
}

TEST_CASE("Victims are priced for a group whose copies are larger than the others", "[copies]") {
  // Each rack has one idle node, so there is room for all the pods but for no copy.
  Changes cluster = BusyRacks(40);
  std::erase_if(cluster.pods, [](const Pod& pod) { return pod.node.back() == '0'; });
  const Group root{.name = "gang",
                   .groups = {Leaf("single", 6, 1), Replicated(Leaf("copy", 4, 1, "rack"), 6)}};
  const Plan plan = PlacedOn(cluster, {.root = root, .priority = 9, .preempt = true});
  CHECK(plan.evictions.size() == 18);
  CHECK(plan.optimal);
}

TEST_CASE("Among equal victims, a gang that requires a block takes the fewest racks", "[copies]") {
  // The first four racks have one pod each that is as cheap as those of the last.
  Changes cluster = BusyRacks(5);
  for (Pod& pod : cluster.pods) {
    if (pod.node.ends_with("-0") || pod.node.starts_with("b-r4")) pod.eviction_cost = 1;
  }
  const Gang gang{.root = Leaf("gang", 4, 1, "block"), .priority = 9, .preempt = true};
  CHECK(RacksOf(PlacedOn(cluster, gang)) == std::set<std::string>{"b-r4"});
}

TEST_CASE("A round's first answer does not cut into large gangs", "[copies]") {
  // By the node, the wide gang's pods cost as much as the pairs'. They come first by name.
  Changes cluster = Racks(EqualRacks(6, {8, 8, 8, 8}));
  cluster.gangs = {Leaf("a-wide", 16, 8)};
  for (int i = 0; i < 24; ++i) {
    const std::string& node = cluster.nodes[static_cast<std::size_t>(i)].name;
    Pod& pod = cluster.pods.emplace_back(GpuPod("pod-" + std::to_string(10 + i), node, 8));
    pod.gang = i < 16 ? "a-wide" : "pair-" + std::to_string(i / 2);
    pod.index = i < 16 ? i : i % 2;
    if (i >= 16 && i % 2 == 0) cluster.gangs.push_back(Leaf(pod.gang, 2, 8));
  }
  for (int i = 0; i < 12; ++i)
    cluster.nodes.push_back(Racks({{"b", "idle" + std::to_string(i), {8}}}).nodes[0]);
  const Gang gang{.root = Leaf("gang", 16, 8), .priority = 9, .preempt = true};
  CHECK(PlacedOn(cluster, gang).evictions.size() == 4);
  const Round round = Must(Open(cluster).RunRound({}, {{gang}}));
  CHECK(round.gangs.at(0).plan.evictions.size() == 4);
}

}  // namespace
}  // namespace gangfit::test
