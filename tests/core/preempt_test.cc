// The victim search. A failure prints its seed; docs/development.md says how to replay it.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "gangfit/scenario.h"
#include "tests/support/audit.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/eviction_generator.h"
#include "tests/support/eviction_rules.h"
#include "tests/support/releasing_rule.h"

namespace gangfit::test {
namespace {

bool HasFreeVictims(const Offers& offers) {
  return std::any_of(offers.begin(), offers.end(),
                     [](const auto& offer) { return offer.second.cost == 0; });
}

void RequireTrueReasons(const Problem& problem, const Plan& plan) {
  PodNames in_the_way;
  for (const Eviction& eviction : plan.evictions) {
    CAPTURE(eviction.pod);
    const Pod& pod = PodNamed(problem.cluster, eviction.pod);
    REQUIRE(eviction.node == pod.node);
    if (eviction.reason == EvictionReason::kWithItsGang) {
      PodNames others = VictimsOf(plan);
      others.erase(pod.name);
      REQUIRE_FALSE(LeavesGangsWhole(problem.cluster, others));
      continue;
    }
    REQUIRE(eviction.reason == (problem.options.candidates ? EvictionReason::kCandidate
                                                           : EvictionReason::kLowerPriority));
    REQUIRE(Has(Hosts(plan), pod.node));
    in_the_way.insert(pod.name);
  }
  REQUIRE(in_the_way.empty() == plan.evictions.empty());
  // The plan may take the ids of a pod that goes with its gang, where others would have done.
  const auto has_ids = [](const PlacedPod& pod) { return !pod.devices.empty(); };
  if (std::any_of(plan.pods.begin(), plan.pods.end(), has_ids)) return;
  REQUIRE(HardFault(Evicted(problem, in_the_way), plan).empty());
}

// The reason speaks of the cluster as it is, or as it would be with every offered pod gone.
void RequireTrueRefusal(const Problem& problem, const Plan& plan) {
  PodNames all;
  for (const auto& [name, offer] : OffersOf(problem)) all.insert(name);
  const Answer lifted = BruteForce(Evicted(problem, all));
  const Answer expected = lifted.reason == Reason::kNone ? BruteForce(problem) : lifted;
  const std::string fault = PlanFault(problem, plan, expected);
  INFO(fault);
  REQUIRE(fault.empty());
}

// What holds of any plan, however early its search stopped.
void RequireHonestPlan(const Problem& problem, const Plan& plan,
                       const std::optional<BestEviction>& best) {
  if (plan.verdict != Verdict::kPlaced) {
    REQUIRE(plan.evictions.empty());
    REQUIRE(plan.pods.empty());
    if (plan.verdict == Verdict::kInfeasible) REQUIRE_FALSE(best.has_value());
    return;
  }
  std::string fault = EvictionFault(problem, plan);
  CAPTURE(fault);
  REQUIRE(fault.empty());
  const PodNames victims = VictimsOf(plan);
  for (const PodNames& enough : SmallerSets(problem.cluster, victims)) {
    CAPTURE(enough);
    REQUIRE_FALSE(HardFault(Evicted(problem, enough), plan).empty());
  }
  RequireTrueReasons(problem, plan);
  REQUIRE(std::is_sorted(plan.evictions.begin(), plan.evictions.end(),
                         [](const Eviction& a, const Eviction& b) { return a.pod < b.pod; }));

  const Offers offers = OffersOf(problem);
  const BestEviction wanted = best.value_or(BestEviction());
  if (plan.optimal) REQUIRE(PriceOf(offers, victims) == wanted.price);
  // Victims serve only the minimum, so sets that tie through a cost of 0 are not all allowed.
  Plan claim = plan;
  if (!victims.empty() && HasFreeVictims(offers)) claim.optimal = false;
  const std::string false_claim = PlanFault(Evicted(problem, victims), claim, wanted.answer);
  CAPTURE(false_claim);
  REQUIRE(false_claim.empty());
}

// Drops a victim, or adds any pod as one.
void RequireSameJudgement(Session& session, const Problem& problem, Plan plan, Random& random) {
  for (int step = 0; step < 3; ++step) {
    if (!plan.evictions.empty() && random.Percent(50)) {
      random.Shuffle(plan.evictions);
      plan.evictions.pop_back();
    } else {
      const Pod& pod = random.Pick(problem.cluster.pods);
      plan.evictions.push_back({pod.name, pod.node});
    }
    const std::string fault = EvictionFault(problem, plan);
    const absl::Status status = session.Check(problem.gang, plan, problem.options);
    CAPTURE(plan, fault, status);
    REQUIRE((fault.empty() ? status.ok() : absl::IsFailedPrecondition(status)));
  }
}

void RequireApplyAndRollback(Session& session, const Problem& problem, const Plan& plan) {
  const CheckpointId start = Must(session.Checkpoint());
  Must(session.Apply(problem.gang, plan));
  PodNames left;
  for (const Pod& pod : Must(ReadScenario(Must(session.Dump(problem.gang)))).running) {
    left.insert(pod.name);
  }
  for (const Pod& pod : problem.cluster.pods) {
    REQUIRE(left.contains(pod.name) != VictimsOf(plan).contains(pod.name));
  }
  REQUIRE(Placed(session, problem.gang, problem.options).evictions.empty());
  Must(session.Rollback(start));
}

Plan ReplayEviction(const std::string& dump) {
  const Scenario scenario = Must(ReadScenario(dump));
  Session session = Open({.topologies = scenario.topologies,
                          .nodes = scenario.nodes,
                          .pods = scenario.running,
                          .gangs = scenario.running_gangs,
                          .disruption_budgets = scenario.disruption_budgets});
  return Must(session.Place(scenario.gangs.at(0).gang, scenario.gangs.at(0).options));
}

Plan PlaceReversed(Problem problem) {
  std::reverse(problem.cluster.nodes.begin(), problem.cluster.nodes.end());
  std::reverse(problem.cluster.pods.begin(), problem.cluster.pods.end());
  std::reverse(problem.cluster.gangs.begin(), problem.cluster.gangs.end());
  if (auto& offered = problem.options.candidates) std::reverse(offered->begin(), offered->end());
  return Must(Open(problem.cluster).Place(problem.gang, problem.options));
}

Plan RequireBestPlan(const Problem& problem, const std::optional<BestEviction>& best,
                     Random& random) {
  Session session = Open(problem.cluster);
  const std::string dump = Must(session.Dump(problem.gang, problem.options));
  INFO(dump);
  Plan plan = Must(session.Place(problem.gang, problem.options));
  CAPTURE(plan, VictimsOf(plan));
  REQUIRE(plan.verdict == (best ? Verdict::kPlaced : Verdict::kInfeasible));
  RequireHonestPlan(problem, plan, best);
  if (best) {
    REQUIRE(PriceOf(OffersOf(problem), VictimsOf(plan)) == best->price);
    REQUIRE(session.Check(problem.gang, plan, problem.options) == absl::OkStatus());
    RequireSameJudgement(session, problem, plan, random);
    RequireApplyAndRollback(session, problem, plan);
  } else {
    RequireTrueRefusal(problem, plan);
  }
  REQUIRE(Must(session.Dump(problem.gang, problem.options)) == dump);
  REQUIRE(Must(session.Place(problem.gang, problem.options)) == plan);
  REQUIRE(PlaceReversed(problem) == plan);
  REQUIRE(ReplayEviction(dump) == plan);

  // A search on idle room that is cut short may lead on to releasing room.
  if (HasReleasingPods(problem) && !problem.options.use_releasing) return plan;
  PlaceOptions hurried = problem.options;
  hurried.budget = random.Between(1, static_cast<int>(plan.work) + 1);
  const Plan early = Must(session.Place(problem.gang, hurried));
  CAPTURE(hurried.budget, early, VictimsOf(early));
  RequireHonestPlan(problem, early, best);
  return plan;
}

// How many plans with victims are of each kind.
using Kinds = std::map<std::string, std::size_t>;

void CountVictimGangs(const Problem& problem, const PodNames& victims,
                      std::map<std::string, bool>& is) {
  for (const Group& root : problem.cluster.gangs) {
    std::map<std::string, bool> has;
    for (const Pod& pod : problem.cluster.pods) {
      if (pod.gang != root.name) continue;
      has["lost"] |= victims.contains(pod.name);
      has["running"] |= !victims.contains(pod.name) && pod.state == PodState::kRunning;
      has["done"] |= pod.state == PodState::kDone;
      has["pinned"] |= !pod.preemptible;
    }
    if (!has["lost"]) continue;
    is[has["running"] ? "a gang shrinks" : "a gang goes whole"] = true;
    is["a nested gang loses"] |= !root.groups.empty();
    is["a gang with a done member loses"] |= has["done"];
    is["a gang with a pinned member loses"] |= has["pinned"];
  }
}

void Count(const Problem& problem, const Plan& plan, const BestEviction& best, Kinds& kinds) {
  const Rules rules(problem);
  const auto any_leaf = [&](const auto& holds) {
    return std::any_of(rules.leaves().begin(), rules.leaves().end(), holds);
  };
  const Resources& shape = rules.leaves()[0].group->requests;
  std::map<std::string, bool> is = {
      {"elastic", std::ssize(plan.pods) < plan.lacking},
      {"anchored", any_leaf([](const LeafCopy& leaf) { return !leaf.running.empty(); })},
      {"shapes", any_leaf([&](const LeafCopy& leaf) { return leaf.group->requests != shape; })},
      {"locality cost", !best.answer.cost.empty()},
      {"candidates", problem.options.candidates.has_value()},
      {"free victims", HasFreeVictims(OffersOf(problem))},
      {"budgets", !problem.cluster.disruption_budgets.empty()},
      {"ties", best.ties > 1}};
  for (const Eviction& eviction : plan.evictions) is[std::string(Name(eviction.reason))] = true;
  for (const PlacedPod& pod : plan.pods) is["device ids"] |= !pod.devices.empty();
  CountVictimGangs(problem, VictimsOf(plan), is);
  for (const auto& [kind, holds] : is) kinds[kind] += holds ? 1 : 0;
}

void CompareWithBruteForce(std::uint64_t count, bool with_devices) {
  const std::vector<std::uint64_t> seeds = Seeds(count);
  std::vector<std::uint64_t> unproved;
  Kinds kinds;
  for (const std::uint64_t seed : seeds) {
    CAPTURE(seed);
    EvictionGenerator generator(seed, with_devices);
    Problem problem = generator.Make();
    RequireNoFault(SettleReleasingRoom(problem));
    const std::optional<BestEviction> best = BruteForceVictims(problem);
    const Plan plan = RequireBestPlan(problem, best, generator.random());
    if (best && !plan.optimal) unproved.push_back(seed);
    if (best && !plan.evictions.empty()) Count(problem, plan, *best, kinds);
    ++kinds[best ? "placed" : "infeasible"];
  }
  CAPTURE(unproved, kinds);
  CHECK(unproved.size() <= seeds.size() / 100);
  if (seeds.size() < count) return;
  if (!with_devices) kinds.erase("device ids");
  CHECK(kinds.size() == (with_devices ? 19 : 18));
  for (const auto& [kind, seen] : kinds) {
    CAPTURE(kind);
    CHECK(seen > seeds.size() / 1000);
  }
}

TEST_CASE("Victims are those of brute force", "[random][preempt]") {
  CompareWithBruteForce(2'500, /*with_devices=*/false);
}

TEST_CASE("Victims on devices are those of brute force", "[random][preempt][devices]") {
  CompareWithBruteForce(1'000, /*with_devices=*/true);
}

Gang Preemptor(Group root) { return {.root = std::move(root), .priority = 10, .preempt = true}; }

Pod Victim(std::string name, std::string node, std::int64_t gpus, std::int32_t priority = 0,
           std::int32_t cost = 1) {
  Pod pod = GpuPod(std::move(name), std::move(node), gpus);
  pod.priority = priority;
  pod.eviction_cost = cost;
  return pod;
}

// One node has a dear pod of priority 1, the other two cheap ones of priority 2.
Changes TwoFullNodes() {
  Changes cluster = Racks({{"b0", "r0", {2, 2}}});
  cluster.pods = {Victim("dear", "b0-r0-0", 2, 1, 100), Victim("a", "b0-r0-1", 1, 2),
                  Victim("b", "b0-r0-1", 1, 2)};
  return cluster;
}

TEST_CASE("The top priority counts before the cost, and a host's ranks replace both", "[preempt]") {
  const Gang gang = Preemptor(Leaf("gang", 1, 2));
  CHECK(VictimsOf(PlacedOn(TwoFullNodes(), gang)) == PodNames{"dear"});
  const std::vector<Candidate> offered = {{"dear", 7, 3}, {"a", 7, 1}, {"b", 0, 1}};
  CHECK(VictimsOf(PlacedOn(TwoFullNodes(), gang, {.candidates = offered})) == PodNames{"a", "b"});
  const Plan none =
      Must(Open(TwoFullNodes()).Place(gang, {.candidates = std::vector<Candidate>()}));
  CHECK(none.verdict == Verdict::kInfeasible);
}

TEST_CASE("Victims that cost nothing still go only for the minimum", "[preempt]") {
  Changes cluster = Racks({{"b0", "r0", {2, 2}}});
  cluster.pods = {Victim("a", "b0-r0-0", 2, 0, 0), Victim("b", "b0-r0-1", 2, 0, 0)};
  Gang gang = Preemptor(Leaf("gang", 4, 1));
  gang.root.min_pods = 1;
  const Plan plan = PlacedOn(cluster, gang);
  CHECK(plan.evictions.size() == 1);
  CHECK(plan.pods.size() == 2);
}

TEST_CASE("A cheap pod that one branch has decided on still bounds the others", "[preempt]") {
  Changes cluster = Racks({{"b0", "r0", {8, 9}}});
  cluster.nodes[0].allocatable["cpu"] = 9;
  cluster.nodes[1].allocatable["cpu"] = 6;
  const auto run = [&](std::size_t node, std::int64_t gpus, std::int64_t cores, std::int32_t cost) {
    Pod pod =
        Victim("v" + std::to_string(cluster.pods.size()), cluster.nodes[node].name, gpus, 0, cost);
    pod.requests["cpu"] = cores;
    cluster.pods.push_back(std::move(pod));
  };
  run(1, 1, 2, 10);
  run(0, 2, 4, 13);
  run(0, 0, 1, 13);
  run(0, 4, 4, 12);
  run(1, 4, 1, 9);
  run(1, 1, 2, 18);
  run(1, 1, 1, 2);
  Group root{.name = "gang", .groups = {Leaf("a", 1, 5), Leaf("b", 2, 2), Leaf("c", 1, 5)}};
  for (Group& leaf : root.groups) leaf.requests["cpu"] = leaf.name == "c" ? 3 : 1;
  const Plan plan = PlacedOn(cluster, Preemptor(root));
  CHECK(plan.optimal);
  CHECK(VictimsOf(plan) == PodNames{"v1", "v3", "v4", "v6"});
}

TEST_CASE("A spent budget evicts nothing", "[preempt]") {
  const Plan plan = Must(Open(TwoFullNodes()).Place(Preemptor(Leaf("gang", 2, 2)), {.budget = 1}));
  CHECK(plan.verdict == Verdict::kUndecided);
  CHECK(plan.reason == Reason::kPlanningBudgetExceeded);
  CHECK(plan.evictions.empty());
}

TEST_CASE("Tenants are evicted from one device", "[preempt][devices]") {
  Changes cluster = Racks({{"b0", "r0", {2}}});
  for (const char* id : {"gpu0", "gpu1"}) {
    cluster.nodes[0].devices.push_back({.id = id, .resource = "gpu", .memory = 100});
  }
  const auto add = [&](const char* name, const char* id, std::int64_t memory, std::int32_t cost) {
    cluster.pods.push_back({.name = name,
                            .node = "b0-r0-0",
                            .devices = {{id}},
                            .shares = {{.resource = "gpu", .memory = memory}},
                            .eviction_cost = cost});
  };
  add("a", "gpu0", 40, 1);
  add("b", "gpu0", 50, 9);
  add("c", "gpu1", 30, 2);
  add("d", "gpu1", 60, 4);
  const auto victims_for = [&](std::int64_t memory) {
    const Group leaf{.name = "gang", .pods = 1, .shares = {{.resource = "gpu", .memory = memory}}};
    return VictimsOf(PlacedOn(cluster, Preemptor(leaf)));
  };
  CHECK(victims_for(10).empty());
  CHECK(victims_for(50) == PodNames{"a"});
  CHECK(victims_for(60) == PodNames{"d"});
  CHECK(victims_for(80) == PodNames{"c", "d"});
  CHECK(VictimsOf(PlacedOn(cluster, Preemptor(Leaf("gang", 1, 1)))) == PodNames{"c", "d"});
}

TEST_CASE("Bad costs, candidates and victims are refused by name", "[preempt]") {
  Session session = Open(TwoFullNodes());
  const Gang gang = Preemptor(Leaf("gang", 1, 2));
  const auto refused = [&](std::vector<Candidate> offered) {
    const absl::Status status = session.Place(gang, {.candidates = std::move(offered)}).status();
    return absl::IsInvalidArgument(status) && Mentions(status, "dear");
  };
  CHECK(refused({{"dear", 0, -1}}));
  CHECK(refused({{"dear"}, {"a"}, {"dear"}}));
  const absl::Status negative = session.Update({.pods = {Victim("odd", "b0-r0-0", 1, 0, -1)}});
  CHECK(absl::IsInvalidArgument(negative));
  CHECK(Mentions(negative, "odd"));

  const Plan plan = Placed(session, gang);
  Must(session.Update({.removed_pods = {"dear"}}));
  for (const absl::Status& status : {session.Check(gang, plan), session.Apply(gang, plan)}) {
    CHECK(absl::IsFailedPrecondition(status));
    CHECK(Mentions(status, "dear"));
  }
}

// Every gang has four nodes. One rack holds two of them whole; all others span four racks.
TEST_CASE("On a large cluster the rack whose gangs cost the least is cleared", "[preempt]") {
  std::vector<Rack> racks;
  racks.reserve(129);
  for (int r = 0; r < 129; ++r) {
    racks.push_back({"b" + std::to_string(r / 16), "r" + std::to_string(r), Counts(8, 8)});
  }
  Changes cluster = Racks(racks);
  PodNames expected;
  for (std::size_t n = 0; n < cluster.nodes.size(); ++n) {
    const bool is_last_rack = n >= 1024;
    Pod pod = Victim("p" + std::to_string(n), cluster.nodes[n].name, 8);
    pod.gang = is_last_rack ? "near" + std::to_string(n / 4) : "far" + std::to_string(n % 256);
    pod.index = static_cast<std::int32_t>(is_last_rack ? n % 4 : n / 256);
    if (pod.index == 0) cluster.gangs.push_back(Leaf(pod.gang, 4, 8));
    if (is_last_rack) expected.insert(pod.name);
    cluster.pods.push_back(std::move(pod));
  }
  CHECK(VictimsOf(PlacedOn(cluster, Preemptor(Leaf("gang", 8, 8, "rack")))) == expected);
}

}  // namespace
}  // namespace gangfit::test
