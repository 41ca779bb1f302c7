// Holds, keys, growth, spares, waiting and repair against brute force, each by itself on larger and
// untidier problems than those of all_features_random_test.cc.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/audit.h"
#include "tests/support/brute_force.h"
#include "tests/support/builders.h"
#include "tests/support/eviction_rules.h"
#include "tests/support/generator.h"
#include "tests/support/lifetime_rules.h"
#include "tests/support/neighbour_rules.h"
#include "tests/support/releasing_rule.h"
#include "tests/support/round_trip.h"

namespace gangfit::test {
namespace {

using Seen = std::map<std::string, int>;

// Runs `test` on each seed's problem, and then asks that each kind of outcome was met.
template <typename Test>
void ForEachProblem(std::uint64_t count, const Names& outcomes, const Test& test) {
  Seen seen;
  const std::vector<std::uint64_t> seeds = Seeds(count);
  for (const std::uint64_t seed : seeds) {
    CAPTURE(seed);
    Generator generator(seed);
    Problem problem = seed % 5 == 0 ? generator.WithDevices() : generator.Mixed();
    problem.cluster.now = At(100);
    test(problem, generator, seen);
  }
  for (std::size_t i = 0; seeds.size() >= count && i < outcomes.size(); ++i) {
    CAPTURE(outcomes[i], seen);
    CHECK(seen[outcomes[i]] > 10);
  }
}

std::optional<Answer> Best(const Problem& problem,
                           Enumeration::Goal goal = Enumeration::Goal::kBest) {
  return Enumeration::Run(Rules(problem), goal);
}

// Every placed plan passes Check and Apply, and comes out of a dump the same.
struct Asked {
  explicit Asked(const Problem& problem)
      : session(Open(problem.cluster)),
        dump(Must(session.Dump(problem.gang, problem.options))),
        plan(Must(session.Place(problem.gang, problem.options))) {
    INFO(dump << ToJson(plan));
    REQUIRE((plan.verdict != Verdict::kUndecided || problem.gang.repair));
    RequireNoFault(RoundTripFault(session, problem, dump, plan));
  }

  Session session;
  std::string dump;
  Plan plan;
};

void AddKeys(const Changes& cluster, Group& root, Random& random) {
  const std::string owner = random.Percent(20) ? "team" : "";
  const bool may_join = root.required.empty() &&
                        std::all_of(root.groups.begin(), root.groups.end(), [](const Group& child) {
                          return child.required.empty() && child.groups.empty();
                        });
  Walk(cluster, root, [&](Group& group, const std::string& stem, const Topology& topology) {
    if (random.Percent(stem.empty() ? 35 : 20))
      group.exclusive = {random.Pick(topology.levels).name, random.Pick({"k", "k", "l"}), owner};
    if (stem.empty() && (may_join || root.groups.empty()) && random.Percent(45))
      group.together = {random.Pick(topology.levels).name, random.Pick({"k", "k", "l"})};
  });
}

void AddNeighbours(Problem& problem, Generator& generator) {
  Random& random = generator.random();
  Changes& cluster = problem.cluster;
  AddKeys(cluster, problem.gang.root, random);
  for (const char* name : {"x", "y"}) {
    Problem other{cluster, generator.MakeGang(cluster, name, 3)};
    AddKeys(cluster, other.gang.root, random);
    cluster.gangs.push_back(other.gang.root);
    const Rules rules(other);
    for (int i = random.Between(0, 2); i > 0; --i)
      cluster.pods.push_back(
          {.name = name + std::to_string(i),
           .node = random.Pick(cluster.nodes).name,
           .state = random.Percent(20) ? PodState::kReleasing : PodState::kRunning,
           .gang = name,
           .group = random.Pick(rules.leaves()).path});
  }
  for (const char* name : {"x", "z", "gang"}) {
    Hold hold{
        name, random.Between(-1, 1), {}, At(random.Pick({100, 101, 101, 101})), random.Percent(40)};
    for (const Node& node : cluster.nodes) {
      if (random.Percent(45)) hold.nodes.push_back(node.name);
    }
    if (random.Percent(50)) cluster.holds.push_back(std::move(hold));
  }
  problem.gang.preemptible = random.Percent(70);
}

TEST_CASE("Holds and keys bind as in brute force", "[random][lifetime]") {
  ForEachProblem(
      4000, {"placed", "guest", "Held", "NoDomainFits", "refused"},
      [](Problem& problem, Generator& generator, Seen& seen) {
        AddNeighbours(problem, generator);
        RequireNoFault(SettleReleasingRoom(problem));
        Asked asked(problem);
        const Plan& plan = asked.plan;
        INFO(asked.dump << ToJson(plan));
        Problem restated = Restated(problem, Binding::kAll);
        const bool is_guest = !Fits(restated) && ClosedToIt(problem) == Binding::kClosed;
        if (!Fits(restated)) restated = Restated(problem, ClosedToIt(problem));
        if (const std::optional<Answer> best = Best(restated)) {
          RequireNoFault(PlanFault(restated, plan, *best));
          REQUIRE(plan.guest == is_guest);
          ++seen[is_guest ? "guest" : "placed"];
        } else {
          REQUIRE(plan.verdict == Verdict::kInfeasible);
          REQUIRE((plan.reason == Reason::kHeld) == Fits(Restated(problem, Binding::kNone)));
          ++seen[std::string(Name(plan.reason))];
        }

        Changes alone = problem.cluster;
        alone.gangs.clear();
        alone.holds.clear();
        const Plan heedless = Must(Open(alone).Place(problem.gang, problem.options));
        if (heedless.verdict != Verdict::kPlaced) return;
        const bool holds = HardFault(Restated(problem, Binding::kElsewhere), heedless).empty();
        INFO(ToJson(heedless));
        REQUIRE(asked.session.Check(problem.gang, heedless, problem.options).ok() == holds);
        if (!holds) ++seen["refused"];
      });
}

// Of the other gangs' pods; nothing if no number will do.
std::optional<std::size_t> FewestToLeave(const Problem& problem) {
  std::vector<PodNames> sets(1);
  for (const Pod& pod : problem.cluster.pods) {
    for (std::size_t i = sets.size(); pod.gang != "gang" && i-- > 0;)
      sets.emplace_back(PodNames(sets[i])).insert(pod.name);
  }
  std::stable_sort(sets.begin(), sets.end(),
                   [](const PodNames& a, const PodNames& b) { return a.size() < b.size(); });
  if (!Fits(Evicted(problem, sets.back()))) return std::nullopt;
  return std::find_if(sets.begin(), sets.end(),
                      [&](const PodNames& gone) { return Fits(Evicted(problem, gone)); })
      ->size();
}

TEST_CASE("A hold waits for as few pods as in brute force", "[random][lifetime]") {
  ForEachProblem(1500, {"holds", "never"}, [](Problem& problem, Generator& generator, Seen& seen) {
    Changes& cluster = problem.cluster;
    for (Node& node : cluster.nodes) {
      node.used.clear();
      node.devices.clear();
      node.links.clear();
    }
    std::erase_if(cluster.pods, [](const Pod& pod) {
      return pod.gang != "gang" || pod.state != PodState::kRunning;
    });
    for (int i = 0; i < 6; ++i) {
      const Node& node = generator.random().Pick(cluster.nodes);
      cluster.pods.push_back({"busy" + std::to_string(i),
                              node.name,
                              {{"cpu", 2000}, {"gpu", generator.random().Between(1, 3)}}});
    }
    problem.gang.hold_until = At(200);
    const Asked asked(problem);
    INFO(asked.dump << ToJson(asked.plan));
    const std::optional<std::size_t> fewest = FewestToLeave(problem);
    const std::optional<Hold>& hold = asked.plan.hold;
    REQUIRE(hold.has_value() == (fewest > 0U));
    if (!fewest) ++seen["never"];
    if (!hold) return;
    REQUIRE(hold->until == At(200));
    problem.options.masks.push_back({.allow = hold->nodes});
    REQUIRE(FewestToLeave(problem) == fewest);
    ++seen["holds"];
  });
}

void ForgetStrangers(Problem& problem) {
  const Rules rules(problem);
  std::set<std::string> members;
  for (const LeafCopy& leaf : rules.leaves()) {
    for (const Pod* pod : leaf.running) members.insert(pod->name);
  }
  for (Pod& pod : problem.cluster.pods) {
    if (!members.contains(pod.name)) pod.gang.clear();
  }
}

TEST_CASE("A gang that could grow still can once it is placed", "[random][lifetime]") {
  ForEachProblem(
      3000, {"can grow", "steered"}, [](Problem& problem, Generator& generator, Seen& seen) {
        ForgetStrangers(problem);
        Problem full = MadeRigid(problem);
        Walk(problem.cluster, problem.gang.root,
             [&](Group& group, const std::string&, const Topology&) {
               if (group.replicas > 1 && generator.random().Percent(60))
                 group.max_replicas = group.replicas--;
               if (group.pods > 1 && generator.random().Percent(60))
                 group.max_pods = std::exchange(group.pods, group.pods / 2);
             });
        problem = MadeRigid(problem);
        if (Rules(problem).running() != Placement(Rules(problem).leaves().size())) return;
        std::erase_if(problem.cluster.pods, [](const Pod& pod) { return pod.gang == "gang"; });
        full.cluster = problem.cluster;
        const Asked asked(problem);
        INFO(asked.dump << ToJson(asked.plan));
        const std::optional<Answer> best = Best(problem);
        RequireNoFault(PlanFault(problem, asked.plan, best.value_or(Answer{asked.plan.reason})));
        if (!best || !Fits(full)) return;
        full.cluster = WithPodsOf(problem, asked.plan).cluster;
        REQUIRE(Fits(full));
        ++seen["can grow"];
        problem = WithoutGrowthOrSpares(problem);
        full.cluster = WithPodsOf(problem, Asked(problem).plan).cluster;
        if (!Fits(full)) ++seen["steered"];
      });
}

TEST_CASE("A spare can take a pod of its leaf, and a low score waits", "[random][lifetime]") {
  ForEachProblem(
      2000, {"spare", "waiting"}, [](Problem& problem, Generator& generator, Seen& seen) {
        ForgetStrangers(problem);
        Group* leaf = &problem.gang.root;
        while (!leaf->groups.empty())
          leaf = &leaf->groups[generator.random().Below(leaf->groups.size())];
        const double bare_score = Asked(problem).plan.score;
        leaf->spares = 1;
        const Asked asked(problem);
        INFO(asked.dump << ToJson(asked.plan));
        problem.gang.wait = {0.9, At(generator.random().Pick({100, 101}))};
        const bool is_poor = asked.plan.score < 0.9;
        const bool waits = is_poor && !asked.plan.pods.empty() &&
                           problem.gang.wait->until > At(100) && !IsRunning(problem);
        Asked patient(problem);
        // Where the spares change whether the score will do, all_features_random_test.cc judges.
        if ((bare_score < 0.9) == is_poor)
          REQUIRE((patient.plan.verdict == Verdict::kWaiting) == waits);
        if (waits)
          REQUIRE_FALSE(patient.session.Check(problem.gang, asked.plan, problem.options).ok());
        if (waits) ++seen["waiting"];
        if (!asked.plan.hold) return;

        problem.cluster = WithPodsOf(problem, asked.plan).cluster;
        leaf->min_pods = leaf->min_pods.value_or(leaf->pods);
        ++leaf->pods;
        for (const Node& node : NodesUnder(problem.cluster, "gang", ""))
          REQUIRE_FALSE(Has(asked.plan.hold->nodes, node.name));
        for (const std::string& node : asked.plan.hold->nodes) {
          Problem there = problem;
          there.options.masks.push_back({.allow = Names{node}});
          REQUIRE(Best(there).value_or(Answer()).pods > 0);
          ++seen["spare"];
        }
      });
}

// Nothing if no set of copies will do.
std::optional<std::size_t> FewestToMove(const Problem& problem) {
  std::vector<PodNames> sets = MoveSets(problem);
  std::stable_sort(sets.begin(), sets.end(),
                   [](const PodNames& a, const PodNames& b) { return a.size() < b.size(); });
  const auto found = std::find_if(sets.begin(), sets.end(), [&](const PodNames& moved) {
    return Fits(Evicted(problem, moved));
  });
  return found == sets.end() ? std::nullopt : std::optional(found->size());
}

TEST_CASE("A repair moves as few pods as brute force", "[random][lifetime]") {
  ForEachProblem(5000, {"repaired", "beyond repair", "elastic"},
                 [](Problem& problem, Generator& generator, Seen& seen) {
                   Random& random = generator.random();
                   ForgetStrangers(problem);
                   const bool is_rigid = random.Percent(60);
                   if (is_rigid) problem = MadeRigid(problem);
                   problem = WithPodsOf(problem, Asked(problem).plan);
                   Node& lost = problem.cluster.nodes[random.Below(problem.cluster.nodes.size())];
                   lost.unschedulable = true;
                   if (random.Percent(85))
                     std::erase_if(problem.cluster.pods,
                                   [&](const Pod& pod) { return pod.node == lost.name; });
                   problem.gang.repair = true;
                   RequireNoFault(SettleReleasingRoom(problem));
                   const Asked asked(problem);
                   const Plan& plan = asked.plan;
                   INFO(asked.dump << ToJson(plan));
                   // An elastic gang has at least the repairs that make it whole.
                   const std::optional<std::size_t> fewest = FewestToMove(MadeRigid(problem));
                   if (plan.verdict == Verdict::kInfeasible) REQUIRE_FALSE(fewest);
                   if (plan.verdict == Verdict::kPlaced)
                     RequireNoFault(HardFault(Evicted(problem, VictimsOf(plan)), plan));
                   if (!plan.evictions.empty()) ++seen[is_rigid ? "repaired" : "elastic"];
                   if (!is_rigid) return;
                   REQUIRE(plan.verdict == (fewest ? Verdict::kPlaced : Verdict::kInfeasible));
                   REQUIRE(plan.evictions.size() == fewest.value_or(0));
                   if (!fewest) ++seen["beyond repair"];
                 });
}

}  // namespace
}  // namespace gangfit::test
