// Properties of random problems. A failure prints its seed; docs/development.md says how to replay
// it.
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "gangfit/scenario.h"
#include "tests/support/audit.h"
#include "tests/support/brute_force.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/generator.h"

namespace gangfit::test {
namespace {

constexpr std::int64_t kAmpleBudget = 1'000'000'000;

// Returns the plan's reason.
Reason RequireBestPlan(Problem problem, const Answer& best) {
  problem.options.budget = kAmpleBudget;
  Session session = Open(problem.cluster);
  INFO(Must(session.Dump(problem.gang, problem.options)));
  const Plan plan = Must(session.Place(problem.gang, problem.options));
  CAPTURE(plan);
  RequireNoFault(PlanFault(problem, plan, best));
  REQUIRE(plan.verdict != Verdict::kUndecided);
  if (plan.verdict == Verdict::kInfeasible) return plan.reason;
  REQUIRE(plan.optimal);
  REQUIRE(session.Check(problem.gang, plan, problem.options) == absl::OkStatus());

  Must(session.Apply(problem.gang, plan));
  const Plan more = Placed(session, problem.gang, problem.options);
  REQUIRE(more.pods.empty());
  REQUIRE(more.lacking == plan.lacking - best.pods);
  Must(session.Release(plan.gang));
  REQUIRE(Must(session.Place(problem.gang, problem.options)) == plan);
  return plan.reason;
}

// A search that is cut short anywhere makes no false claim, and ignores the order of the nodes.
void RequireHonestPlan(Problem problem, const Answer& best, Random& random) {
  problem.options.budget = random.Between(0, random.Pick({30, 300, 3000}));
  Session session = Open(problem.cluster);
  INFO(Must(session.Dump(problem.gang, problem.options)));
  const Plan plan = Must(session.Place(problem.gang, problem.options));
  CAPTURE(plan);
  RequireNoFault(PlanFault(problem, plan, best));

  random.Shuffle(problem.cluster.nodes);
  random.Shuffle(problem.cluster.pods);
  REQUIRE(Must(Open(problem.cluster).Place(problem.gang, problem.options)) == plan);
}

void CompareWithBruteForce(const std::function<Problem(Generator&)>& family, std::uint64_t count) {
  const std::vector<std::uint64_t> seeds = Seeds(count);
  std::vector<std::uint64_t> vague_reasons;
  for (const std::uint64_t seed : seeds) {
    CAPTURE(seed);
    Generator generator(seed);
    const Problem problem = family(generator);
    const Answer best = BruteForce(problem);
    const Reason reason = RequireBestPlan(problem, best);
    if (reason != best.reason && reason == Reason::kNoDomainFits) vague_reasons.push_back(seed);
    RequireHonestPlan(problem, best, generator.random());
  }
  // The search for the reason may run out of its own budget, but only rarely on problems so small.
  CAPTURE(vague_reasons);
  CHECK(vague_reasons.size() <= seeds.size() / 2000);
}

TEST_CASE("Mixed gangs get the answer of brute force", "[random]") {
  CompareWithBruteForce(&Generator::Mixed, 10'000);
}

TEST_CASE("Gangs of nested segments get the answer of brute force", "[random]") {
  CompareWithBruteForce(&Generator::Segmented, 5'000);
}

TEST_CASE("Gangs with device rules get the answer of brute force", "[random][devices]") {
  CompareWithBruteForce(&Generator::WithDevices, 2'000);
}

TEST_CASE("Gangs on fabrics that match racks get the answer of brute force", "[random][devices]") {
  const auto with_a_fabric_for_each_rack = [](Generator& generator) {
    Problem problem = generator.WithDevices();
    for (Node& node : problem.cluster.nodes) {
      Labels labels = node.labels;
      const std::string rack = labels["example.com/block"] + "-" + labels["example.com/rack"];
      for (Device& device : node.devices) {
        if (!device.fabrics.empty()) device.fabrics = {rack};
      }
    }
    return problem;
  };
  CompareWithBruteForce(with_a_fabric_for_each_rack, 1'000);
}

TEST_CASE("Gangs on devices in doubt get the answer of brute force", "[random][devices]") {
  CompareWithBruteForce(&Generator::WithDoubts, 1'000);
}

TEST_CASE("The random problems with devices have every kind of answer", "[devices][slow]") {
  std::map<Reason, int> reasons;
  int domains = 0;
  int fabrics = 0;
  for (std::uint64_t seed = 1; seed <= 1000; ++seed) {
    const Answer best = BruteForce(Generator(seed).WithDevices());
    ++reasons[best.reason];
    if (best.preferences.domains > 0) ++domains;
    if (best.preferences.fabrics > 0) ++fabrics;
  }
  CHECK(reasons.size() == 8);
  CHECK(reasons[Reason::kNone] > 400);
  CHECK(reasons[Reason::kDeviceUnhealthy] > 15);
  CHECK(reasons[Reason::kFabricUnavailable] > 15);
  CHECK(reasons[Reason::kDomainFragmented] > 15);
  CHECK(domains > 50);
  CHECK(fabrics > 50);
}

TEST_CASE("The random problems have every kind of answer", "[slow]") {
  std::map<Reason, int> reasons;
  int partial = 0;
  int costly = 0;
  for (std::uint64_t seed = 1; seed <= 1000; ++seed) {
    const Problem problem = Generator(seed).Mixed();
    const Answer best = BruteForce(problem);
    ++reasons[best.reason];
    if (best.pods > 0 && best.pods < Lacking(Rules(problem))) ++partial;
    if (!best.cost.empty()) ++costly;
  }
  CHECK(reasons.size() == 5);
  CHECK(reasons[Reason::kNone] > 400);
  CHECK(partial > 50);
  CHECK(costly > 50);
}

// Moves a pod to any node, or drops the last one.
void Disturb(Plan& plan, const Rules& rules, Random& random) {
  if (random.Percent(25)) {
    plan.pods.pop_back();
  } else {
    plan.pods[random.Below(plan.pods.size())].node = random.Pick(rules.nodes()).name;
  }
}

// Gives a pod a set of devices that is right but for the rules and other pods, or changes one id.
void DisturbDevices(Plan& plan, const Rules& rules, Random& random) {
  PlacedPod& pod = plan.pods[random.Below(plan.pods.size())];
  if (random.Percent(25)) {
    if (!pod.devices.empty() && random.Percent(70)) pod.devices.pop_back();
    if (random.Percent(70)) pod.devices.push_back({random.Pick({"gpu0", "gpu3", "nic0", "lost"})});
    return;
  }
  if (random.Percent(50)) pod.node = random.Pick(rules.nodes()).name;
  const std::size_t node = rules.node_numbers().at(pod.node);
  std::size_t leaf = 0;
  while (rules.leaves()[leaf].path != pod.group) ++leaf;
  const std::vector<Set> choices = DeviceRules(rules).Choices(leaf, node, {}, {});
  if (choices.empty()) return;
  const Set& chosen = random.Pick(choices);
  const std::vector<Device>& devices = rules.nodes()[node].devices;
  pod.devices.clear();
  for (std::size_t d = 0; d < devices.size(); ++d) {
    if (chosen[d]) pod.devices.push_back({devices[d].id});
  }
}

void RequireSameJudgement(Session& session, const Problem& problem, const Plan& plan) {
  const Rules rules(problem);
  Placement added;
  Grants grants;
  RequireNoFault(ReadPods(rules, plan, added));
  const std::string fault = RuleFault(rules, plan, added, grants);
  const absl::Status status = session.Check(problem.gang, plan, problem.options);
  CAPTURE(plan, fault, status);
  REQUIRE((fault.empty() ? status.ok() : absl::IsFailedPrecondition(status)));
}

TEST_CASE("Check and the model agree on disturbed plans", "[random]") {
  for (const std::uint64_t seed : Seeds(5'000)) {
    CAPTURE(seed);
    Generator generator(seed);
    const Problem problem = generator.Mixed();
    const Rules rules(problem);
    Session session = Open(problem.cluster);
    INFO(Must(session.Dump(problem.gang, problem.options)));
    Plan plan = Must(session.Place(problem.gang, problem.options));
    for (int step = 0; step < 4 && !plan.pods.empty(); ++step) {
      Disturb(plan, rules, generator.random());
      RequireSameJudgement(session, problem, plan);
    }
  }
}

TEST_CASE("Check and the model agree on disturbed devices", "[random][devices]") {
  for (const std::uint64_t seed : Seeds(1'000)) {
    CAPTURE(seed);
    Generator generator(seed);
    Random& random = generator.random();
    const Problem problem = generator.WithDevices();
    const Rules rules(problem);
    Session session = Open(problem.cluster);
    INFO(Must(session.Dump(problem.gang, problem.options)));
    // A plan for an easier problem tends to break one rule and nothing else.
    Problem easier = random.Percent(20) ? Healed(problem) : problem;
    if (random.Percent(40)) easier = Without(easier, &Group::fabric);
    if (random.Percent(40)) easier = Without(easier, &Group::device_domain);
    const Plan plan = Must(Open(easier.cluster).Place(easier.gang, easier.options));
    if (plan.pods.empty()) continue;
    RequireSameJudgement(session, problem, plan);
    for (int step = 0; step < 6; ++step) {
      Plan disturbed = plan;
      (random.Percent(80) ? DisturbDevices : Disturb)(disturbed, rules, random);
      RequireSameJudgement(session, problem, disturbed);
    }
  }
}

Plan Replay(const std::string& dump) {
  const Scenario scenario = Must(ReadScenario(dump));
  REQUIRE(scenario.gangs.size() == 1);
  return Must(Open({scenario.topologies, scenario.nodes, scenario.running})
                  .Place(scenario.gangs[0].gang, scenario.gangs[0].options));
}

void ApplyIfPlaced(Session& session, const Gang& gang, const PlaceOptions& options = {}) {
  const Plan plan = Must(session.Place(gang, options));
  if (plan.verdict == Verdict::kPlaced) Must(session.Apply(gang, plan));
}

void RequireSameReplay(Generator& generator, Problem problem) {
  Random& random = generator.random();
  Session session = Open(problem.cluster);
  if (random.Percent(40)) ApplyIfPlaced(session, generator.MakeGang(problem.cluster, "first", 2));
  if (random.Percent(25)) {
    // On one node, so that an elastic gang still lacks pods beside these members.
    const NodeMask one_node{.allow = Names{problem.cluster.nodes[0].name}};
    ApplyIfPlaced(session, problem.gang, {.masks = {one_node}});
  }
  if (random.Percent(25)) Must(session.Update({.removed_pods = {"p1"}}));
  if (random.Percent(40)) problem.options.budget = random.Between(1, 500);

  const std::string dump = Must(session.Dump(problem.gang, problem.options));
  INFO(dump);
  REQUIRE(Replay(dump) == Must(session.Place(problem.gang, problem.options)));
}

TEST_CASE("A dump replays to the same plan", "[random]") {
  for (const std::uint64_t seed : Seeds(3'000)) {
    CAPTURE(seed);
    Generator generator(seed);
    const bool mixed = generator.random().Percent(80);
    RequireSameReplay(generator, mixed ? generator.Mixed() : generator.Segmented());
  }
}

TEST_CASE("A dump with devices replays to the same plan", "[random][devices]") {
  for (const std::uint64_t seed : Seeds(500)) {
    CAPTURE(seed);
    Generator generator(seed);
    RequireSameReplay(generator, generator.WithDevices());
  }
}

// A long-lived cluster under random changes, beside a plain record of what it should hold.
class History {
 public:
  History(std::uint64_t seed, bool with_devices) : generator_(seed), random_(generator_.random()) {
    if (with_devices) {
      generator_.UseDevices();
      budget_ = 50'000;  // a few of these gangs would spend all of the usual one
    }
    ChangeTopologies();
    for (int i = 0; i < 8; ++i) Change();
  }

  void Step() {
    if (random_.Percent(5)) ChangeTopologies();
    // Now and then, more changes than any journal keeps.
    const int batches = random_.Between(0, 999) < 2 ? 20'000 : random_.Between(0, 3);
    for (int i = 0; i < batches; ++i) Change();
    if (random_.Percent(20)) gangs_[random_.Below(gangs_.size())] = NewGang();

    Session session = Must(cluster_.OpenSession());
    RequireSamePlans(session);
    const CheckpointId start = Must(session.Checkpoint());
    Meddle(session);
    if (random_.Percent(50)) {
      Must(session.Rollback(start));
      RequireSamePlans(session);
      Meddle(session);
    }
    // Sessions that stay open for a while come back to the pool far behind.
    if (random_.Percent(20)) lingering_.push_back(std::move(session));
    if (random_.Percent(15)) lingering_.clear();
  }

 private:
  std::string AnyNode() { return "n" + std::to_string(random_.Below(14)); }
  std::string AnyPod() { return "p" + std::to_string(random_.Below(14)); }
  Gang NewGang() { return generator_.MakeGang({topologies_}, "gang", random_.Between(1, 6)); }

  Changes PodChanges() {
    Changes batch;
    if (random_.Percent(40)) batch.removed_pods.push_back(AnyPod());
    if (random_.Percent(40)) return batch;
    const std::string name = AnyPod();
    Pod& pod = batch.pods.emplace_back(generator_.MakePod(name, AnyNode()));
    if (name == "p0" || name == "p1") {
      pod.gang = "gang";
      pod.group = random_.Pick({"", "worker", "leader"});
      pod.index = name == "p0" ? 0 : 1;
    }
    return batch;
  }

  void Change() {
    Changes batch = PodChanges();
    if (random_.Percent(25)) batch.removed_nodes.push_back(AnyNode());
    if (random_.Percent(70)) batch.nodes.push_back(generator_.MakeNode(AnyNode()));
    Must(cluster_.Update(batch));
    for (const std::string& name : batch.removed_nodes) nodes_.erase(name);
    for (const std::string& name : batch.removed_pods) pods_.erase(name);
    for (const Node& node : batch.nodes) nodes_[node.name] = node;
    for (const Pod& pod : batch.pods) pods_[pod.name] = pod;
  }

  void ChangeTopologies() {
    topologies_ = generator_.Topologies();
    Must(cluster_.Update({topologies_}));
    for (Gang& gang : gangs_) gang = NewGang();
  }

  // Leaves applied plans, changed pods and a masked placement behind in the session.
  void Meddle(Session& session) {
    for (int i = random_.Between(0, 4); i > 0; --i) {
      const Gang& gang = random_.Pick(gangs_);
      ApplyIfPlaced(session, gang, {.masks = {{.deny = {AnyNode()}}}, .budget = budget_});
      if (random_.Percent(50)) Must(session.Release("gang"));
      Must(session.Update(PodChanges()));
    }
  }

  void RequireSamePlans(Session& session) {
    Changes contents{topologies_};
    for (const auto& [name, node] : nodes_) contents.nodes.push_back(node);
    for (const auto& [name, pod] : pods_) contents.pods.push_back(pod);
    Session fresh = Open(contents);
    for (const Gang& gang : gangs_) {
      if (random_.Percent(30)) continue;  // so that shapes fall behind by different amounts
      const PlaceOptions options{.use_releasing = random_.Percent(30), .budget = budget_};
      INFO(Must(fresh.Dump(gang, options)));
      REQUIRE(Must(session.Place(gang, options)) == Must(fresh.Place(gang, options)));
    }
  }

  Generator generator_;
  Random& random_;
  std::int64_t budget_ = PlaceOptions().budget;
  Cluster cluster_;
  std::vector<Session> lingering_;
  std::vector<Gang> gangs_{4};
  std::vector<Topology> topologies_;
  std::map<std::string, Node> nodes_;
  std::map<std::string, Pod> pods_;
};

void RunHistories(std::uint64_t count, bool with_devices) {
  for (const std::uint64_t seed : Seeds(count)) {
    History history(seed, with_devices);
    for (int step = 0; step < 40; ++step) {
      CAPTURE(seed, step);
      history.Step();
    }
  }
}

TEST_CASE("A pooled session plans as a fresh one does, after changes and rollbacks", "[random]") {
  RunHistories(150, /*with_devices=*/false);
}

TEST_CASE("A pooled session gives the devices that a fresh one does", "[random][devices]") {
  RunHistories(6, /*with_devices=*/true);
}

}  // namespace
}  // namespace gangfit::test
