// Seeded rounds against the reference model. A failure prints its seed; docs/development.md says
// how to replay it.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "gangfit/pools.h"
#include "gangfit/scenario.h"
#include "tests/core/run_round.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/round_generator.h"
#include "tests/support/round_rules.h"

namespace gangfit::test {
namespace {

// A file for `gangfit round`.
std::string ScenarioOf(const World& world) {
  return ToJson(Scenario{.topologies = world.cluster.topologies.value_or(std::vector<Topology>()),
                         .nodes = world.cluster.nodes,
                         .running = world.cluster.pods,
                         .gangs = world.gangs,
                         .pool_setup = world.setup,
                         .disruption_budgets = world.cluster.disruption_budgets});
}

void RequireValidPlacement(const World& before, const World& after, const PoolPlan& entry) {
  const Gang& gang = before.GangNamed(entry.plan.gang);
  REQUIRE(entry.plan.verdict == Verdict::kPlaced);
  REQUIRE(StagesOf(before, gang).contains({entry.pool, entry.priority}));
  Problem problem = AttemptOf(after, gang, entry.pool, entry.priority);
  std::erase_if(problem.cluster.pods, [&](const Pod& pod) {
    return pod.gang == gang.root.name && pod.started > before.clock;
  });

  const std::string fault = HardFault(problem, entry.plan);
  INFO(fault);
  REQUIRE(fault.empty());
  REQUIRE(entry.borrowed ==
          std::count_if(entry.plan.pods.begin(), entry.plan.pods.end(), [&](const PlacedPod& pod) {
            return before.OwnerOf(pod.node) != entry.pool;
          }));
}

// A gang that is displaced in the round hands its victims to the one that outranked it, so the
// gang that a victim is listed under may stand higher than the victim's reason says.
void RequireAllowedVictim(const World& world, const PoolPlan& entry, const Eviction& eviction) {
  CAPTURE(eviction.pod);
  const Pod& pod = PodNamed(world.cluster, eviction.pod);
  REQUIRE(pod.preemptible);
  REQUIRE(pod.node == eviction.node);
  REQUIRE_FALSE(world.Borrows(entry.pool, pod.pool));
  if (eviction.reason == EvictionReason::kBorrowed) REQUIRE(pod.pool != world.OwnerOf(pod.node));
  if (pod.pool != entry.pool) {
    REQUIRE(world.Borrows(pod.pool, entry.pool));
  } else if (eviction.reason == EvictionReason::kLowerPriority) {
    REQUIRE(pod.priority < entry.priority);
  } else {
    REQUIRE(pod.priority <= entry.priority);
  }
}

// A borrower's size may shrink after its attempt, so it is held only to all that it could reach.
void RequireWithinLimits(const World& before, const World& after, const PoolPlan& entry) {
  const Queue& queue = World::Named(after.setup.queues, after.GangNamed(entry.plan.gang).queue);
  const Resources size = SizeOf({{.nodes = after.cluster.nodes}, after.setup}, entry.pool);
  for (const auto& [resource, fraction] : queue.limits) {
    std::int64_t used = 0;
    std::int64_t added = 0;
    for (const Pod& pod : after.cluster.pods) {
      if (pod.pool != entry.pool || pod.queue != queue.name) continue;
      used += Requested(pod.requests, resource);
      if (pod.started > before.clock) added += Requested(pod.requests, resource);
    }
    if (added == 0) continue;
    REQUIRE(static_cast<double>(used) <= fraction * static_cast<double>(Requested(size, resource)));
  }
}

// Whether a queue is past its limit of a resource that it has got more of.
bool IsPastALimit(const World& before, const World& after) {
  return std::any_of(after.cluster.pods.begin(), after.cluster.pods.end(), [&](const Pod& pod) {
    return pod.started > before.clock && !IsWithinLimits(after, pod.pool, pod.queue, pod.requests);
  });
}

// No gang is left waiting beside room that it fits in.
void RequireNoRoom(const World& after, const Gang& gang) {
  if (!World::Named(after.setup.queues, gang.queue).limits.empty()) return;
  for (const auto& [pool, priority] : StagesOf(after, gang)) {
    CAPTURE(pool, priority);
    const Problem problem = AttemptOf(after, gang, pool, priority);
    REQUIRE_FALSE(Enumeration::Run(Rules(problem), Enumeration::Goal::kAny).has_value());
  }
}

void RequireSameUsage(const PoolUsage& actual, const PoolUsage& expected) {
  CAPTURE(expected.pool);
  REQUIRE(actual.pool == expected.pool);
  REQUIRE(actual.size == expected.size);
  REQUIRE(actual.queues.size() == expected.queues.size());
  for (std::size_t i = 0; i < actual.queues.size(); ++i) {
    const QueueUsage& queue = expected.queues[i];
    CAPTURE(queue.queue);
    REQUIRE(actual.queues[i].queue == queue.queue);
    REQUIRE(actual.queues[i].used == queue.used);
    REQUIRE(actual.queues[i].cost == Catch::Approx(queue.cost));
    REQUIRE(actual.queues[i].demand == Catch::Approx(queue.demand));
    REQUIRE(actual.queues[i].share == Catch::Approx(queue.share));
  }
}

// Runs rounds, holds each to the contract, and counts what happened in them.
class Referee {
 public:
  std::map<std::string, std::size_t> seen;

  // Carries the round out. Returns whether a second one would then change nothing.
  bool Play(World& world) {
    INFO(ScenarioOf(world));
    Session session = Open(world.cluster);
    const Gang probe{Leaf("probe", 1, 1)};
    const std::string dump = Must(session.Dump(probe));
    const Plan probed = Must(session.Place(probe));
    const Round round = Must(session.RunRound(world.setup, world.gangs));
    INFO(ToJson(round));
    REQUIRE(Must(session.Dump(probe)) == dump);
    REQUIRE(Must(session.Place(probe)) == probed);
    REQUIRE(Must(session.RunRound(world.setup, world.gangs)) == round);

    const PodNames victims = VictimsOf(round);
    World after = CarriedOut(world, round, victims);
    REQUIRE_FALSE(HasOverfullNode(after.cluster));
    const Changes crowded = CarriedOut(world, round, {}).cluster;
    REQUIRE(LeavesGangsWhole(crowded, victims));
    REQUIRE(KeepsBudgets(crowded, victims));
    Cluster cluster;
    Must(cluster.Update(world.cluster));
    REQUIRE(Must(cluster.CommitRound(world.setup, world.gangs, round, NamesFor(round))).size() ==
            Winners(round).size());
    for (const PodNames& enough : SmallerSets(crowded, victims)) {
      CAPTURE(enough);
      const World fuller = CarriedOut(world, round, enough);
      REQUIRE((HasOverfullNode(fuller.cluster) || IsPastALimit(world, fuller)));
    }
    const std::set<std::string> losers = LosersOf(world, round);
    for (const PoolPlan& entry : round.gangs) {
      Judge(world, after, entry, losers.contains(entry.plan.gang));
    }

    World settled = after;
    std::erase_if(settled.gangs,
                  [&](const GangRequest& each) { return losers.contains(each.gang.root.name); });
    REQUIRE(round.pools.size() == world.setup.pools.size());
    for (std::size_t i = 0; i < round.pools.size(); ++i) {
      RequireSameUsage(round.pools[i], UsageOf(settled, world.setup.pools[i].name));
    }
    world = std::move(after);
    return Winners(Run(settled)).empty();
  }

 private:
  void Judge(const World& before, const World& after, const PoolPlan& entry, bool has_lost) {
    const Plan& plan = entry.plan;
    CAPTURE(plan.gang);
    const Gang& gang = before.GangNamed(plan.gang);
    REQUIRE(plan.lacking == Requested(PendingOf(before, gang), "pods"));
    if (plan.pods.empty()) {
      REQUIRE(plan.evictions.empty());
      REQUIRE(entry.pool.empty());
      if (plan.verdict != Verdict::kInfeasible || has_lost) return;
      ++seen[std::string(Name(plan.reason))];
      if (after.cluster.nodes.size() <= 8) RequireNoRoom(after, gang);
      return;
    }
    REQUIRE_FALSE(has_lost);
    RequireValidPlacement(before, after, entry);
    RequireWithinLimits(before, after, entry);
    for (const Eviction& eviction : plan.evictions) {
      RequireAllowedVictim(before, entry, eviction);
      ++seen["evicted: " + std::string(Name(eviction.reason))];
    }
    if (entry.borrowed > 0) ++seen["borrows"];
    if (entry.pool == "synthetic") ++seen["synthetic"];
    if (entry.priority < gang.priority) ++seen["falls back"];
    if (std::ssize(plan.pods) < plan.lacking) ++seen["elastic"];
    if (plan.lacking < Requested(PendingOf({}, gang), "pods")) ++seen["grows"];
  }
};

TEST_CASE("Rounds keep the contract as gangs come and go", "[random][round]") {
  constexpr std::uint64_t kSeeds = 150;
  constexpr int kSteps = 12;
  const std::vector<std::uint64_t> seeds = Seeds(kSeeds);
  Referee referee;
  std::vector<std::pair<std::uint64_t, int>> unsettled;
  for (const std::uint64_t seed : seeds) {
    RoundGenerator generator(seed);
    World world = generator.MakeWorld(3 + static_cast<int>(seed % 5));
    for (int step = 0; step < kSteps; ++step) {
      CAPTURE(seed, step);
      generator.Churn(world);
      DrawBudgets(generator.random(), world.cluster);
      if (!referee.Play(world)) unsettled.emplace_back(seed, step);
    }
  }
  // A round that keeps a victim need not settle, and its result does not tell that it did.
  CAPTURE(unsettled, referee.seen);
  CHECK(unsettled.size() <= seeds.size() * kSteps / 500);
  if (seeds.size() < kSeeds) return;
  for (const char* kind :
       {"borrows", "synthetic", "falls back", "elastic", "grows", "QueueLimit", "FairShare"}) {
    CAPTURE(kind);
    CHECK(referee.seen[kind] > 10);
  }
  for (const EvictionReason reason : {EvictionReason::kBorrowed, EvictionReason::kLowerPriority,
                                      EvictionReason::kFairShare, EvictionReason::kWithItsGang}) {
    CHECK(referee.seen["evicted: " + std::string(Name(reason))] > 10);
  }
}

TEST_CASE("Rounds settle although evicted gangs come back", "[random][round]") {
  constexpr int kMostRounds = 12;
  std::size_t evicting = 0;
  for (const std::uint64_t seed : Seeds(400)) {
    RoundGenerator generator(seed);
    World world = generator.MakeWorld(1 + static_cast<int>(seed % 5));
    for (int step = 0; step < 6; ++step) {
      generator.Churn(world);
      CAPTURE(seed, step);
      INFO(ScenarioOf(world));
      int rounds = 0;
      for (Round round = Run(world); !Winners(round).empty(); round = Run(world)) {
        REQUIRE(++rounds < kMostRounds);
        if (rounds > 1 && !VictimsOf(round).empty()) ++evicting;
        world = CarriedOut(world, round, VictimsOf(round));
      }
    }
  }
  CHECK((evicting > 0 || Seeds(400).size() < 400));
}

TEST_CASE("A round that is large enough for the batch order keeps the contract", "[round]") {
  RoundGenerator generator(2);
  World world = generator.MakeWorld(40);
  world.setup.pools = {{"a"}, {"b", {"a"}}, {"synthetic", {"b", "a"}}};
  Referee referee;
  for (int i = 0; i < 60; ++i) generator.Arrive(world);
  referee.Play(world);
  const std::size_t earlier = world.gangs.size();
  for (int i = 0; i < 450; ++i) generator.Arrive(world);
  std::size_t attempts = 0;
  for (std::size_t i = earlier; i < world.gangs.size(); ++i) {
    attempts += StagesOf(world, world.gangs[i].gang).size();
  }
  REQUIRE(attempts * (attempts + world.cluster.pods.size()) > 1'000'000);
  referee.seen.clear();
  referee.Play(world);
  CHECK(referee.seen["evicted: " + std::string(Name(EvictionReason::kLowerPriority))] > 0);
}

}  // namespace
}  // namespace gangfit::test
