// Device claims against brute force. A failure prints its seed; docs/development.md says how to
// replay it.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "gangfit/commit.h"
#include "tests/core/run_round.h"
#include "tests/support/audit.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/claim_generator.h"
#include "tests/support/eviction_rules.h"
#include "tests/support/lifetime_rules.h"
#include "tests/support/round_trip.h"

namespace gangfit::test {
namespace {

using ClaimOutcomes = std::map<std::string, std::size_t>;

// Runs `test` on each seed, and then asks that each kind of outcome was met.
template <typename Test>
void ForEachClaimSeed(std::uint64_t count, const Names& outcomes, const Test& test) {
  ClaimOutcomes seen;
  const std::vector<std::uint64_t> seeds = Seeds(count);
  for (const std::uint64_t seed : seeds) {
    CAPTURE(seed);
    ClaimGenerator generator(seed);
    test(generator, seen);
  }
  CHECK(seen["unproved"] <= seeds.size() / 100);
  for (std::size_t i = 0; seeds.size() >= count && i < outcomes.size(); ++i) {
    CAPTURE(outcomes[i]);
    CHECK(seen[outcomes[i]] >= 3);
  }
}

void CountClaimOutcomes(const Plan& plan, ClaimOutcomes& seen) {
  ++seen[plan.verdict == Verdict::kPlaced ? "placed" : std::string(Name(plan.reason))];
  for (const PlacedPod& pod : plan.pods) {
    for (const DeviceUse& use : pod.devices) {
      if (!use.shared_claim.empty()) ++seen["shared"];
      if (use.id.starts_with("far")) ++seen["remote"];
      if (use.request.ends_with("/else")) ++seen["later alternative"];
    }
  }
  for (const Eviction& eviction : plan.evictions)
    ++seen[Has(Hosts(plan), eviction.node) ? "victim" : "victim on another node"];
}

Names NamesForClaimants(const Plan& plan) { return NamesFor({{{plan}}})[plan.gang]; }

TEST_CASE("Gangs with claims get the answer of brute force", "[random][claims]") {
  const Names outcomes = {"placed",
                          "shared",
                          "remote",
                          "later alternative",
                          "InsufficientCapacity",
                          "DeviceTopologyDeviceUnhealthy",
                          "DeviceTopologyFabricUnavailable",
                          "DeviceTopologyDomainFragmented"};
  ForEachClaimSeed(800, outcomes, [](ClaimGenerator& generator, ClaimOutcomes& seen) {
    Problem problem = generator.Make(/*crowded=*/false);
    const Answer best = BruteForce(problem);
    Session session = Open(problem.cluster);
    const std::string dump = Must(session.Dump(problem.gang));
    const Plan plan = Must(session.Place(problem.gang));
    CAPTURE(dump, plan);
    RequireNoFault(PlanFault(problem, plan, best));
    REQUIRE((plan.verdict == Verdict::kInfeasible || plan.optimal));
    RequireNoFault(RoundTripFault(session, problem, dump, plan));
    CountClaimOutcomes(plan, seen);
    if (plan.verdict == Verdict::kPlaced) {
      Must(session.Apply(problem.gang, plan));
      const Problem after = WithPodsOf(problem, plan);
      RequireNoFault(PlanFault(after, Placed(session, problem.gang), BruteForce(after)));
      Must(session.Release(plan.gang));
      REQUIRE(Must(session.Place(problem.gang)) == plan);
    }

    // A search that is cut short makes no false claim, and ignores the order of the nodes.
    Random& random = generator.random();
    problem.options.budget = random.Between(1, static_cast<int>(plan.work) + 1);
    const Plan early = Must(session.Place(problem.gang, problem.options));
    CAPTURE(early);
    RequireNoFault(PlanFault(problem, early, best));
    random.Shuffle(problem.cluster.nodes);
    random.Shuffle(problem.cluster.pods);
    REQUIRE(Must(Open(problem.cluster).Place(problem.gang, problem.options)) == early);
  });
}

// Changes one device of a pod, or gives the pod what would serve it were it alone.
void DisturbClaims(Plan& plan, const Rules& rules, Random& random) {
  PlacedPod& pod = plan.pods[random.Below(plan.pods.size())];
  if (random.Percent(30)) pod.node = random.Pick(rules.nodes()).name;
  const std::size_t node = rules.node_numbers().at(pod.node);
  const std::vector<Device>& devices = rules.nodes()[node].devices;
  if (!pod.devices.empty() && !devices.empty() && random.Percent(50)) {
    random.Shuffle(pod.devices);
    DeviceUse& use = pod.devices.back();
    if (random.Percent(50)) use.id = random.Pick(devices).id;
    if (random.Percent(25)) use.request = random.Pick({"", "own0", "own1", "own0/else"});
    if (random.Percent(10)) use.shared_claim = random.Pick({"", "common"});
    if (random.Percent(15)) pod.devices.pop_back();
    if (random.Percent(10))
      pod.devices.push_back({.id = random.Pick(devices).id, .request = "more"});
    return;
  }
  std::size_t leaf = 0;
  while (rules.leaves()[leaf].path != pod.group) ++leaf;
  const std::vector<Grant> choices = DeviceRules(rules).ChoicesWithClaims(leaf, node, {}, {});
  if (choices.empty()) return;
  const Grant& grant = random.Pick(choices);
  pod.devices.clear();
  for (std::size_t d = 0; d < devices.size(); ++d) {
    if (grant.plain[d]) pod.devices.push_back({devices[d].id});
  }
  for (const Claimed& each : grant.claimed) {
    pod.devices.push_back(
        {.id = devices[each.device].id, .request = each.request, .shared_claim = each.shared_as});
  }
}

TEST_CASE("Check and the model agree on disturbed claims", "[random][claims]") {
  const Names outcomes = {"",
                          "a claim is not served",
                          "a claim's device is in use",
                          "a counter is overdrawn",
                          "a device is for no claim",
                          "a plain request has a tainted device",
                          "a shared claim has other devices already",
                          "the pods of a shared claim differ"};
  ForEachClaimSeed(2'000, outcomes, [](ClaimGenerator& generator, ClaimOutcomes& seen) {
    const Problem problem = generator.Make(/*crowded=*/false);
    const Rules rules(problem);
    Session session = Open(problem.cluster);
    INFO(Must(session.Dump(problem.gang)));
    const Plan plan = Must(session.Place(problem.gang));
    for (int step = 0; step < 8 && !plan.pods.empty(); ++step) {
      Plan disturbed = plan;
      DisturbClaims(disturbed, rules, generator.random());
      const std::string fault = HardFault(problem, disturbed);
      const absl::Status status = session.Check(problem.gang, disturbed);
      CAPTURE(disturbed, fault, status);
      REQUIRE((fault.empty() ? status.ok() : absl::IsFailedPrecondition(status)));
      ++seen[fault];
    }
  });
}

// Each new pod must be valid once the pods that it waits for have gone.
void RequireClaimsCommit(const Problem& problem, const Plan& plan) {
  Cluster cluster;
  Must(cluster.Update(problem.cluster));
  const Commitment commitment = Must(cluster.Commit(problem.gang, plan, NamesForClaimants(plan)));
  PodNames awaited;
  for (const CommittedPod& pod : commitment.pods)
    awaited.insert(pod.waits_for.begin(), pod.waits_for.end());
  CAPTURE(awaited);
  RequireNoFault(HardFault(Evicted(problem, awaited), plan));
  Must(cluster.Update({.removed_pods = {awaited.begin(), awaited.end()}}));
  Must(cluster.Advance(commitment.reservation, LedgerStep::kCommit));
}

TEST_CASE("Victims for claims are those of brute force", "[random][claims][preempt]") {
  const Names outcomes = {"victim", "victim on another node", "shared", "InsufficientCapacity"};
  ForEachClaimSeed(800, outcomes, [](ClaimGenerator& generator, ClaimOutcomes& seen) {
    const Problem problem = generator.Make(/*crowded=*/true);
    const std::optional<BestEviction> best = BruteForceVictims(problem);
    Session session = Open(problem.cluster);
    const std::string dump = Must(session.Dump(problem.gang));
    const Plan plan = Must(session.Place(problem.gang));
    const PodNames victims = VictimsOf(plan);
    CAPTURE(dump, plan);
    REQUIRE(plan.verdict == (best ? Verdict::kPlaced : Verdict::kInfeasible));
    RequireNoFault(RoundTripFault(session, problem, dump, plan));
    CountClaimOutcomes(plan, seen);
    if (!best) return;
    if (!plan.optimal) ++seen["unproved"];
    RequireNoFault(EvictionFault(problem, plan));
    REQUIRE(PriceOf(OffersOf(problem), victims) == best->price);
    RequireNoFault(PlanFault(Evicted(problem, victims), plan, best->answer));
    if (!plan.pods.empty()) RequireClaimsCommit(problem, plan);
  });
}

// Returns the problem's gang and two more, which may have the same shared claim.
std::vector<GangRequest> RivalClaimants(ClaimGenerator& generator, const Problem& problem) {
  Generator shapes(generator.random().Below(1'000'000));
  std::vector<GangRequest> gangs = {{problem.gang}};
  for (const char* name : {"second", "third"}) {
    Gang gang = generator.MakeGang(shapes, problem.cluster, name, generator.random().Between(1, 2));
    gang.priority = generator.random().Between(1, 3);
    gangs.push_back({std::move(gang)});
  }
  return gangs;
}

bool EvictsUnknownIds(const Changes& cluster, const Round& round) {
  const auto is_plain = [](const DeviceUse& use) { return use.request.empty(); };
  for (const PoolPlan& entry : round.gangs) {
    for (const std::string& victim : VictimsOf(entry.plan)) {
      const Pod& pod = PodNamed(cluster, victim);
      if (Requested(pod.requests, "gpu") > 0 &&
          std::none_of(pod.devices.begin(), pod.devices.end(), is_plain))
        return true;
    }
  }
  return false;
}

TEST_CASE("A round gives claims valid devices, and can be committed", "[random][claims][round]") {
  const Names outcomes = {"victim", "victim on another node", "shared", "remote"};
  ForEachClaimSeed(800, outcomes, [](ClaimGenerator& generator, ClaimOutcomes& seen) {
    Problem problem = generator.Make(/*crowded=*/true);
    std::erase_if(problem.cluster.pods, [](const Pod& pod) { return !pod.gang.empty(); });
    const std::vector<GangRequest> gangs = RivalClaimants(generator, problem);
    Cluster cluster;
    Must(cluster.Update(problem.cluster));
    Session session = Must(cluster.OpenSession());
    INFO(Must(session.DumpRound({}, gangs)));
    const Round round = Must(session.RunRound({}, gangs));
    INFO(ToJson(round));
    REQUIRE(round.faults.empty());
    Must(cluster.CommitRound({}, gangs, round, NamesFor(round)));
    // A pod may have been given only counts before such a victim went for another.
    if (EvictsUnknownIds(problem.cluster, round)) return;
    for (const PoolPlan& entry : round.gangs) problem = Evicted(problem, VictimsOf(entry.plan));
    for (const PoolPlan& entry : round.gangs) {
      CAPTURE(entry.plan.gang);
      for (const GangRequest& each : gangs) {
        if (each.gang.root.name == entry.plan.gang) problem.gang = each.gang;
      }
      CountClaimOutcomes(entry.plan, seen);
      if (entry.plan.verdict != Verdict::kPlaced) REQUIRE_FALSE(Fits(problem));
      if (entry.plan.pods.empty()) continue;
      RequireNoFault(HardFault(problem, entry.plan));
      problem = WithPodsOf(problem, entry.plan);
    }
  });
}

TEST_CASE("Two plans with claims are both committed only if they fit together",
          "[random][claims]") {
  ForEachClaimSeed(800, {"both", "one"}, [](ClaimGenerator& generator, ClaimOutcomes& seen) {
    const Problem problem = generator.Make(/*crowded=*/false);
    const Gang rival = RivalClaimants(generator, problem)[1].gang;
    Cluster cluster;
    Must(cluster.Update(problem.cluster));
    Session session = Must(cluster.OpenSession());
    const Plan first = Must(session.Place(problem.gang));
    const Plan second = Must(session.Place(rival));
    if (first.pods.empty() || second.pods.empty()) return;
    Must(cluster.Commit(problem.gang, first, NamesForClaimants(first)));
    Must(session.Apply(problem.gang, first));
    const std::string fault = HardFault({WithPodsOf(problem, first).cluster, rival}, second);
    CAPTURE(Must(session.Dump(rival)), second, fault);
    REQUIRE(session.Apply(rival, second).ok() == fault.empty());
    REQUIRE(cluster.Commit(rival, second, NamesForClaimants(second)).ok() == fault.empty());
    ++seen[fault.empty() ? "both" : "one"];
  });
}

TEST_CASE("Measure counts the copies with claims that brute force places", "[random][claims]") {
  ForEachClaimSeed(400, {"some"}, [](ClaimGenerator& generator, ClaimOutcomes& seen) {
    Problem problem = generator.Make(/*crowded=*/false);
    Group leaf = *Rules(problem).leaves()[0].group;
    problem.gang.root = {
        .name = "probe", .pods = 1, .requests = leaf.requests, .claims = std::move(leaf.claims)};
    problem.gang.root.requests["cpu"] = 7'000;  // so that few fit
    problem.cluster.nodes.resize(2);
    Session session = Open(problem.cluster);
    INFO(Must(session.Dump(problem.gang)));
    const Capacity capacity = Must(session.Measure(problem.gang));
    problem.gang.root.pods = 4;
    problem.gang.root.min_pods = 0;
    const std::int64_t most = BruteForce(problem).pods;
    REQUIRE(capacity.exact);
    REQUIRE(capacity.copies == most);
    const std::int64_t room = capacity.leaves.at(0).levels.at(0).largest;
    REQUIRE(room <= most);
    REQUIRE((room > 0) == (most > 0));
    if (most > 0) ++seen["some"];
  });
}

}  // namespace
}  // namespace gangfit::test
