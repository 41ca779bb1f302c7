// Explain and Measure, against brute force and by hand.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/support/brute_force.h"
#include "tests/support/builders.h"
#include "tests/support/eviction_rules.h"
#include "tests/support/generator.h"
#include "tests/support/neighbour_rules.h"
#include "tests/support/remedy_rules.h"

namespace gangfit::test {
namespace {

TEST_CASE("Each remedy works by brute force, and a smaller one does not", "[random][advice]") {
  constexpr std::uint64_t kSeeds = 2000;
  std::map<RemedyKind, int> seen;
  for (const std::uint64_t seed : Seeds(kSeeds)) {
    Generator generator(seed);
    Problem problem = seed % 4 == 0 ? generator.WithDevices() : generator.Mixed();
    for (Node& node : problem.cluster.nodes) node.unschedulable = generator.random().Percent(15);
    Session session = Open(problem.cluster);
    const std::string dump = Must(session.Dump(problem.gang, problem.options));
    const Explanation explanation = Must(session.Explain(problem.gang, problem.options));
    INFO("seed " << seed << dump << ToJson(explanation));
    REQUIRE(explanation.plan == Must(session.Place(problem.gang, problem.options)));
    for (const Remedy& remedy : explanation.remedies) {
      INFO(remedy.message);
      const Problem rest = Evicted(problem, VictimsOf(remedy.plan));
      REQUIRE(HardFault(Remedied(rest, remedy), remedy.plan).empty());
      if (remedy.count > 0 || !remedy.nodes.empty()) REQUIRE_FALSE(Fits(Remedied(rest, remedy, 1)));
      ++seen[remedy.kind];
    }
    if (explanation.plan.verdict != Verdict::kInfeasible) continue;
    for (Node& node : problem.cluster.nodes) node.unschedulable = false;
    REQUIRE(Fits(problem) ==
            std::any_of(explanation.remedies.begin(), explanation.remedies.end(),
                        [](const Remedy& remedy) { return remedy.kind == RemedyKind::kUncordon; }));
  }
  CHECK((seen.size() == 8 || Seeds(kSeeds).size() < kSeeds));
}

TEST_CASE("As many copies fit as in brute force", "[random][advice]") {
  int several = 0;
  for (const std::uint64_t seed : Seeds(300)) {
    Generator generator(seed);
    Problem problem = generator.Mixed();
    problem.cluster.nodes.resize(std::min<std::size_t>(problem.cluster.nodes.size(), 3));
    problem.gang = generator.MakeGang(problem.cluster, "new", 3);
    problem.options.masks.clear();
    const Capacity capacity = Must(Open(problem.cluster).Measure(problem.gang, problem.options));
    INFO("seed " << seed << ToJson(capacity));
    if (capacity.copies > 2) continue;
    REQUIRE(capacity.exact);
    several += capacity.copies > 1 ? 1 : 0;
    Walk(problem.cluster, problem.gang.root, [](Group& group, const std::string&, const Topology&) {
      group.min_pods = group.min_groups = group.min_replicas = std::nullopt;
    });
    problem.gang.root = {.name = "many", .groups = {problem.gang.root}};
    problem.gang.root.groups[0].replicas = capacity.copies + 1;
    REQUIRE_FALSE(Fits(problem));
    REQUIRE((--problem.gang.root.groups[0].replicas == 0 || Fits(problem)));
  }
  CHECK((several > 5 || Seeds(300).size() < 300));
}

TEST_CASE("Near misses are listed, and the fewest cordoned nodes come back", "[advice]") {
  Changes changes = Racks({{"b", "r0", {8, 8, 8}}, {"b", "r1", {8, 8, 8, 8}}, {"b", "r2", {8}}});
  for (const std::size_t i : {0U, 1U, 3U, 4U}) changes.nodes[i].unschedulable = true;
  changes.nodes[3].taints = {{"node.kubernetes.io/unschedulable"}};
  const Explanation explanation = Must(Open(changes).Explain({Leaf("gang", 3, 8, "rack")}));
  REQUIRE(explanation.near_misses.size() == 3);
  CHECK(explanation.near_misses[0] == NearMiss{"", "rack", "b/r1", 3, 2, {"b-r1-2", "b-r1-3"}});
  CHECK(explanation.remedies.at(0).level == "block");
  CHECK(explanation.remedies.back().nodes.size() == 1);
}

TEST_CASE("Free room is more than the usable, level by level", "[advice]") {
  const Changes changes =
      Racks({{"b0", "r0", {8, 8, 8, 7}}, {"b0", "r1", {8, 4}}, {"b1", "r0", {8}}});
  const Capacity capacity = Must(Open(changes).Measure({Leaf("gang", 2, 8, "rack")}));
  const LeafCapacity& leaf = capacity.leaves.at(0);
  CHECK(leaf.free == Resources{{"gpu", 51}});
  CHECK(leaf.levels == std::vector<LevelCapacity>{{"", 1, 1, 4, 5},
                                                  {"block", 2, 1, 4, 4, "b0"},
                                                  {"rack", 3, 1, 2, 3, "b0/r0"},
                                                  {"host", 7, 0, 0, 1, "b0-r0-0"}});
  CHECK((capacity.copies == 1 && capacity.exact));
}

}  // namespace
}  // namespace gangfit::test
