// Each way of pruning, turned off in turn. An unsound one shows as a proof that the others refute.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/solver/partial/leaf_room.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/problem/request.h"
#include "gangfit/detail/solver/search/solve.h"
#include "gangfit/detail/state/convert.h"
#include "gangfit/scenario.h"
#include "tests/support/catch.h"
#include "tests/support/generator.h"
#include "tests/support/problem.h"

namespace gangfit::detail {
namespace {

State StateOf(const Changes& contents) {
  auto names = std::make_shared<ResourceNames>();
  for (const Node& node : contents.nodes) {
    for (const auto& [name, amount] : node.allocatable) names->Add(name);
    for (const auto& [name, amount] : node.used) names->Add(name);
  }
  State state;
  LabelPacker packer;
  state.SetResources(names);
  for (const Node& node : contents.nodes)
    state.Apply(ToRecord(node, *names, SharingSetup(), packer));
  for (const Pod& pod : contents.pods) state.Apply(ToRecord(pod, *names));
  state.SetTopologies(contents.topologies.value_or(std::vector<Topology>()));
  return state;
}

// The pods and the cost, or nothing for no plan.
std::vector<std::int64_t> ValueOf(const Outcome& outcome) {
  if (!outcome.best) return {};
  std::vector<std::int64_t> value{outcome.best->pods};
  for (const std::int64_t cost : outcome.best->cost) value.push_back(-cost);
  return value;
}

// Replays a solution through the search's own books, which the recurrence does not use.
void RequireValid(const Problem& problem, const CapacityMeasures& measures, Room& room,
                  const Solution& solution) {
  PartialSolution partial(problem, measures, room);
  for (const Assignment& pods : solution.assignments) {
    const Region region = partial.RegionOf(pods.leaf);
    const LeafRoom leaf_room(partial, pods.leaf, region);
    REQUIRE(leaf_room.InRegion(Domain(pods.node)));
    REQUIRE(leaf_room.In(Domain(pods.node)) >= pods.pods);
    partial.Pin(pods, solution.fabrics);
  }
  for (std::size_t i = 0; i < problem.units.size(); ++i) {
    const Unit& unit = problem.units[UnitId(i)];
    const UnitState& state = partial[UnitId(i)];
    if (state.placed == 0) continue;
    const bool is_leaf = unit.kind == UnitKind::kLeaf;
    REQUIRE((is_leaf ? unit.minimum - unit.members - state.placed : state.missing_children) <= 0);
  }
  REQUIRE(partial.placed() == solution.pods);
  REQUIRE(partial.FinalCost() == solution.cost);
}

// Returns how many of the variants finished, and so could be compared exactly.
std::size_t RequireAgreement(const Changes& cluster, const Gang& gang,
                             const std::vector<SolverOptions>& variants) {
  Replica replica(StateOf(cluster));
  State& state = replica.state();
  const std::vector<GangPod> members = GangPods(state, gang.root.name);
  const PlaceOptions defaults;
  const std::optional<Problem> problem =
      Request{&state, &replica.index(), &gang, members, &defaults}.Compile(gang.root);
  if (!problem) return 0;
  const CapacityMeasures measures(*problem, state, replica.index());
  const auto solve = [&](const SolverOptions& options) {
    WorkBudget budget(400'000);
    return RunSolver(*problem, measures, state.free(), options, budget);
  };
  const Outcome usual = solve({});
  if (usual.best) RequireValid(*problem, measures, state.free(), *usual.best);
  for (const bool minimum_only : {false, true}) {
    const Outcome any = solve({.stop_at_first_solution = true, .minimum_only = minimum_only});
    if (any.best) RequireValid(*problem, measures, state.free(), *any.best);
    if (usual.best ? any.proved : usual.proved)
      REQUIRE(any.best.has_value() == usual.best.has_value());
  }
  std::size_t compared = 0;
  for (const SolverOptions& options : variants) {
    CAPTURE(options.recurrence, options.bounds, options.symmetry);
    const Outcome other = solve(options);
    if (usual.proved) REQUIRE(ValueOf(other) <= ValueOf(usual));
    if (other.proved) REQUIRE(ValueOf(usual) <= ValueOf(other));
    if (usual.proved && other.proved) ++compared;
  }
  return compared;
}

TEST_CASE("No pruning changes what is best", "[random]") {
  const std::vector<SolverOptions> variants{
      {.recurrence = false},
      {.bounds = false},
      {.symmetry = false},
      {.recurrence = false, .bounds = false, .symmetry = false}};
  const std::vector<std::uint64_t> seeds = test::Seeds(3'000);
  std::size_t compared = 0;
  for (const std::uint64_t seed : seeds) {
    CAPTURE(seed);
    test::Generator generator(seed);
    const test::Problem problem = seed % 4 == 0 ? generator.Segmented() : generator.Mixed();
    compared += RequireAgreement(problem.cluster, problem.gang, variants);
  }
  CHECK(10 * compared >= 9 * variants.size() * seeds.size());
}

// Too large for brute force. Nodes of few sizes make many that are interchangeable.
Changes UnevenCluster(test::Random& random, int nodes) {
  Changes cluster{{{{"network",
                     {{"zone", "zone"},
                      {"block", "block"},
                      {"rack", "rack"},
                      {"host", std::string(kHostnameKey)}}}}}};
  for (int i = 0; i < nodes; ++i) {
    Node& node = cluster.nodes.emplace_back(Node{"n" + std::to_string(i)});
    for (const char* key : {"zone", "block", "rack"})
      node.labels[key] = std::to_string(random.Below(2));
    node.allocatable = {{"gpu", random.Pick({2, 2, 4, 5})}, {"cpu", random.Pick({4, 8})}};
  }
  return cluster;
}

TEST_CASE("Symmetry loses no plan among many twin copies", "[random]") {
  const std::vector<std::uint64_t> seeds = test::Seeds(300);
  std::size_t compared = 0;
  for (const std::uint64_t seed : seeds) {
    CAPTURE(seed);
    test::Random random(seed);
    Gang gang{{.name = "gang", .preferred = random.Pick({"", "block", "rack"})}};
    for (const char* name : {"prefill", "decode"}) {
      Group copy{.name = name,
                 .replicas = random.Between(2, 3),
                 .min_replicas = random.Between(1, 2),
                 .required = random.Pick({"", "block", "rack"}),
                 .preferred = random.Pick({"", "host"})};
      if (random.Percent(25))
        copy.spread_replicas = {random.Pick({"rack", "host"}), random.Between(1, 2)};
      copy.groups = {{.name = "leader", .pods = 1, .requests = {{"cpu", random.Between(1, 5)}}},
                     {.name = "worker",
                      .pods = random.Between(1, 3),
                      .min_pods = 1,
                      .requests = {{"gpu", random.Between(1, 3)}, {"cpu", 1}}}};
      gang.root.groups.push_back(copy);
    }
    compared +=
        RequireAgreement(UnevenCluster(random, random.Between(4, 9)), gang, {{.symmetry = false}});
  }
  CHECK(compared >= seeds.size() / (seeds.size() < 300 ? 4 : 2));
}

TEST_CASE("The recurrence and the search agree on deep trees", "[random]") {
  const std::vector<std::uint64_t> seeds = test::Seeds(300);
  std::size_t compared = 0;
  for (const std::uint64_t seed : seeds) {
    CAPTURE(seed);
    test::Random random(seed);
    const Group segment{.name = "segment",
                        .replicas = random.Between(3, 9),
                        .pods = random.Between(1, 4),
                        .required = random.Pick({"", "block", "rack", "host"}),
                        .requests = {{"gpu", random.Between(1, 2)}}};
    Gang gang{{.name = "gang", .preferred = random.Pick({"rack", "host"}), .groups = {segment}}};
    if (random.Percent(30))
      gang.root.groups.push_back({.name = "launcher", .pods = 1, .requests = {{"cpu", 6}}});
    compared += RequireAgreement(UnevenCluster(random, 20), gang, {{.recurrence = false}});
  }
  CHECK(compared >= seeds.size() / (seeds.size() < 300 ? 4 : 2));
}

// Copies of a leader and workers, or lone pods, with some of the rules that the recurrence follows.
Group RandomPart(test::Random& random, std::string name) {
  const auto pods = [&](const char* leaf, int most) {
    return Group{.name = leaf,
                 .pods = random.Between(1, most),
                 .requests = {{"gpu", random.Between(0, 3)}, {"cpu", random.Between(1, 3)}}};
  };
  Group part =
      random.Percent(50) ? pods("", 3) : Group{.groups = {pods("leader", 1), pods("worker", 2)}};
  part.name = std::move(name);
  part.replicas = random.Pick({1, 2, 3, 4});
  part.required = random.Pick({"", "block", "rack", "rack", "rack", "host"});
  if (random.Percent(20)) part.preferred = random.Pick({"block", "rack", "rack", "host"});
  if (random.Percent(20)) part.min_replicas = random.Between(0, static_cast<int>(part.replicas));
  if (random.Percent(20))
    part.spread_replicas = {random.Pick({"block", "rack"}), random.Between(1, 2)};
  if (random.Percent(10)) part.spread_pods = {random.Pick({"rack", "host"}), random.Between(1, 2)};
  return part;
}

// Runs a few of the gang's pods, those of one copy on neighbouring nodes. They take no room.
void AddMembers(test::Random& random, const Gang& gang, Changes& cluster) {
  for (const Group& part : gang.root.groups) {
    for (std::int64_t copy = 0; copy < part.replicas; ++copy) {
      if (!random.Percent(30)) continue;
      const std::string path = part.name + "[" + std::to_string(copy) + "]";
      const std::string& node = random.Pick(cluster.nodes).name;
      for (const char* leaf : {"/leader", "/worker"}) {
        if (random.Percent(30)) continue;
        cluster.pods.push_back({.name = path + leaf,
                                .node = node,
                                .gang = gang.root.name,
                                .group = part.groups.empty() ? path : path + leaf});
      }
    }
  }
}

TEST_CASE("The recurrence and the search agree on gangs of several parts", "[random]") {
  const std::vector<std::uint64_t> seeds = test::Seeds(1'500);
  std::size_t compared = 0;
  for (const std::uint64_t seed : seeds) {
    CAPTURE(seed);
    test::Random random(seed);
    Gang gang{{.name = "gang",
               .required = random.Pick({"", "", "zone", "block"}),
               .preferred = random.Pick({"", "block", "rack", "rack"})}};
    for (int part = random.Between(2, 3); part > 0; --part)
      gang.root.groups.push_back(RandomPart(random, "part" + std::to_string(part)));
    Changes cluster = UnevenCluster(random, random.Between(8, 18));
    if (random.Percent(30)) AddMembers(random, gang, cluster);
    INFO(ToJson(Scenario{.topologies = *cluster.topologies,
                         .nodes = cluster.nodes,
                         .running = cluster.pods,
                         .gangs = {{gang}}}));
    compared += RequireAgreement(cluster, gang, {{.recurrence = false}});
  }
  CHECK(compared >= seeds.size() / (seeds.size() < 300 ? 4 : 2));
}

}  // namespace
}  // namespace gangfit::detail
