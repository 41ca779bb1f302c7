// Move plans, and their check, against brute force over every order of steps and every destination.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/support/builders.h"
#include "tests/support/move_generator.h"
#include "tests/support/move_rules.h"

namespace gangfit::test::random_moves {
namespace {

// The few problems that have more states than this get every test but that of the least cost.
constexpr std::size_t kMostStates = 400;

using Tally = std::map<std::string, int>;

// Returns a file on which `gangfit move` shows a failure.
std::string ScenarioOf(const MoveProblem& problem) {
  return Must(Open(problem.cluster).DumpMoves(problem.goal, problem.gangs));
}

MovePlan Planned(const MoveProblem& problem) {
  return Must(Open(problem.cluster).PlanMoves(problem.goal, problem.gangs));
}

bool IsAllowed(const MoveProblem& problem, const Changes& cluster, const MoveStep& step) {
  const std::vector<MoveUnit> units = MoveUnitsOf(problem);
  return std::any_of(units.begin(), units.end(), [&](const MoveUnit& unit) {
    return unit.request->gang.root.name == step.gang &&
           StepRules(cluster, unit, problem.goal).Allows(step);
  });
}

std::int64_t CostOf(const MoveStep& step, const Changes& cluster) {
  std::int64_t cost = 0;
  for (const MovedPod& moved : step.pods) {
    for (const Pod& pod : cluster.pods) cost += pod.name == moved.pod ? pod.eviction_cost : 0;
  }
  return cost;
}

std::string VerdictFault(const MovePlan& plan, const MovePlan& best) {
  if (plan.verdict != MoveVerdict::kPlanned) {
    if (!plan.steps.empty() || plan.reason == MoveReason::kNone || plan.message.empty())
      return "without a plan, it has steps or gives no reason";
    const bool is_false =
        plan.verdict == MoveVerdict::kInfeasible && best.verdict == MoveVerdict::kPlanned;
    return is_false ? "it is infeasible, but there is a plan" : "";
  }
  if (best.verdict == MoveVerdict::kUndecided) return "";
  if (best.verdict == MoveVerdict::kInfeasible || plan.cost < best.cost)
    return "it beats brute force";
  return plan.optimal && plan.cost > best.cost ? "it is optimal, but a plan costs less" : "";
}

std::string StepFault(const MoveProblem& problem, const MovePlan& plan) {
  Session session = Open(problem.cluster);
  const absl::Status checked = session.CheckMoves(problem.goal, problem.gangs, plan);
  if (!checked.ok()) return "CheckMoves refuses it: " + checked.ToString();
  MoveProblem after = problem;
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    if (!IsAllowed(problem, after.cluster, plan.steps[i])) return "a step breaks a rule";
    CarryOut(plan.steps[i], after.cluster);
    MovePlan shorter = plan;
    shorter.steps.erase(shorter.steps.begin() + static_cast<std::ptrdiff_t>(i));
    shorter.cost -= CostOf(plan.steps[i], problem.cluster);
    if (session.CheckMoves(problem.goal, problem.gangs, shorter).ok()) return "a step is needless";
  }
  if (!MeetsGoal(problem, after.cluster)) return "the goal does not hold after it";
  const MovePlan second = Planned(after);
  const bool rests = second.verdict == MoveVerdict::kPlanned && second.steps.empty();
  return rests ? "" : "a second plan is not an empty one";
}

std::string PlanFault(const MoveProblem& problem, const MovePlan& plan, const MovePlan& best) {
  std::string fault = VerdictFault(plan, best);
  if (fault.empty() && plan.verdict == MoveVerdict::kPlanned) fault = StepFault(problem, plan);
  return fault;
}

std::string OrderFault(MoveProblem problem, const MovePlan& plan, std::uint64_t seed) {
  Random random(seed);
  random.Shuffle(problem.cluster.nodes);
  random.Shuffle(problem.cluster.pods);
  random.Shuffle(problem.gangs);
  const MovePlan other = Planned(problem);
  return other == plan ? "" : "the input in another order gives " + ToJson(other);
}

// Returns the names of the features that the problem has.
Names FeaturesOf(const MoveProblem& problem) {
  const Changes& cluster = problem.cluster;
  Names features;
  const auto note = [&](const char* name, bool has_it) {
    if (has_it && !Has(features, std::string(name))) features.emplace_back(name);
  };
  note("fit", !problem.goal.fit.empty());
  note("empty", !problem.goal.empty.empty());
  note("free", problem.goal.free.has_value());
  note("maxCost", problem.goal.max_cost.has_value());
  note("holds", !cluster.holds.empty());
  note("pools", cluster.pool_setup.has_value());
  note("budgets", !cluster.disruption_budgets.empty());
  for (const Pod& pod : cluster.pods) note("shares", !pod.shares.empty());
  for (const auto& [gang, options] : problem.gangs) {
    const Group& root = gang.root;
    note("keys", root.exclusive || root.together);
    note("masks", !options.masks.empty());
    note("device rules",
         root.device_domain != DeviceRule::kNone || root.fabric != DeviceRule::kNone);
    note("elastic goal",
         root.name == problem.goal.fit && root.min_pods.value_or(root.pods) < root.pods);
    for (const Pod& pod : cluster.pods) {
      note("own requests",
           pod.gang == root.name && root.groups.empty() && pod.requests != root.requests);
    }
  }
  return features;
}

void Count(const MoveProblem& problem, const MovePlan& plan, const MovePlan& best, Tally& tally) {
  if (best.verdict == MoveVerdict::kUndecided) ++tally["too large"];
  const std::string kind = problem.cluster.nodes[0].devices.empty() ? "counts" : "devices";
  ++tally[kind];
  if (!plan.optimal && plan.verdict != MoveVerdict::kInfeasible) ++tally["unproved " + kind];
  if (plan.verdict == MoveVerdict::kPlanned ? plan.cost > best.cost && !best.steps.empty()
                                            : best.verdict == MoveVerdict::kPlanned)
    ++tally["missed"];
  if (best.verdict == MoveVerdict::kInfeasible) ++tally["infeasible"];
  if (best.steps.empty()) return;
  for (const std::string& feature : FeaturesOf(problem)) ++tally[feature];
  const auto waits = [&](const MoveStep& step) {
    return !IsAllowed(problem, problem.cluster, step);
  };
  if (std::any_of(plan.steps.begin(), plan.steps.end(), waits)) ++tally["chain"];
}

TEST_CASE("Move plans are valid, and their proofs agree with brute force") {
  constexpr int kSeeds = 500;
  const std::vector<std::uint64_t> seeds = Seeds(kSeeds);
  Tally tally;
  for (const std::uint64_t seed : seeds) {
    const MoveProblem problem = MoveGenerator(seed).Make();
    const MovePlan best = MoveEnumeration::Run(problem, kMostStates);
    const MovePlan plan = Planned(problem);
    Count(problem, plan, best, tally);
    std::string fault = PlanFault(problem, plan, best);
    if (fault.empty()) fault = OrderFault(problem, plan, seed);
    if (fault.empty()) continue;
    FAIL_CHECK("seed " << seed << ": " << fault << "\nplan: " << ToJson(plan)
                       << "\nbest: " << ToJson(best) << "\nscenario: " << ScenarioOf(problem));
  }
  if (seeds.size() < kSeeds) return;
  CHECK(tally["missed"] <= std::ssize(seeds) / 1000);
  CHECK(tally["unproved counts"] <= tally["counts"] / 100);
  // The search does not try every choice of devices, so with those it proves less.
  CHECK(tally["unproved devices"] <= tally["devices"] * 15 / 100);
  CHECK(tally["too large"] <= std::ssize(seeds) / 20);
  for (const char* outcome :
       {"chain", "infeasible", "fit", "empty", "free", "maxCost", "holds", "pools", "budgets",
        "shares", "keys", "masks", "device rules", "elastic goal", "own requests"}) {
    CAPTURE(outcome);
    CHECK(tally[outcome] > 10);
  }
}

TEST_CASE("A search for moves that runs out of budget claims no false proof") {
  int unproved = 0;
  const std::vector<std::uint64_t> seeds = Seeds(50);
  for (const std::uint64_t seed : seeds) {
    const MoveProblem problem = MoveGenerator(seed).Make();
    const MovePlan best = MoveEnumeration::Run(problem, kMostStates);
    Session session = Open(problem.cluster);
    const std::int64_t work = Must(session.PlanMoves(problem.goal, problem.gangs)).work;
    for (const std::int64_t eighths : {1, 4, 7}) {
      const std::int64_t budget = 1 + work * eighths / 8;
      const MovePlan plan = Must(session.PlanMoves(problem.goal, problem.gangs, {budget}));
      CAPTURE(seed, budget);
      RequireNoFault(PlanFault(problem, plan, best));
      if (!plan.optimal && plan.verdict != MoveVerdict::kInfeasible) ++unproved;
    }
  }
  if (seeds.size() >= 50) CHECK(unproved > 10);
}

// Returns a step of the unit to any nodes, with as many devices there as each pod asks for.
MoveStep AnyStepOf(const MoveUnit& unit, const Changes& cluster, Random& random) {
  MoveStep step{unit.request->gang.root.name};
  for (const std::size_t position : unit.pods) {
    const Pod& pod = cluster.pods[position];
    Node node = random.Pick(cluster.nodes);
    random.Shuffle(node.devices);
    node.devices.resize(std::min(node.devices.size(), pod.devices.size()));
    MovedPod& moved = step.pods.emplace_back(MovedPod{pod.name, pod.node, node.name});
    for (const Device& device : node.devices) moved.devices.push_back({device.id});
  }
  return step;
}

TEST_CASE("CheckMoves and the reference model agree on random steps") {
  Tally tally;
  const std::vector<std::uint64_t> seeds = Seeds(500);
  for (const std::uint64_t seed : seeds) {
    const MoveProblem problem = MoveGenerator(seed).Make();
    Session session = Open(problem.cluster);
    Changes cluster = problem.cluster;
    MovePlan plan{.verdict = MoveVerdict::kPlanned};
    Random random(seed);
    for (const MoveUnit& unit : MoveUnitsOf(problem)) {
      const StepRules rules(cluster, unit, problem.goal);
      for (int tries = 0; tries < 6; ++tries) {
        const MoveStep step = AnyStepOf(unit, cluster, random);
        plan.steps.push_back(step);
        const absl::Status status = session.CheckMoves(problem.goal, problem.gangs, plan);
        const bool is_allowed = rules.Allows(step);
        CAPTURE(seed, status.ToString());
        REQUIRE(is_allowed == !Mentions(status, "step " + std::to_string(plan.steps.size())));
        ++tally[is_allowed ? "allowed" : "refused"];
        if (is_allowed) {
          CarryOut(step, cluster);
          break;
        }
        plan.steps.pop_back();
      }
    }
  }
  CHECK(std::min(tally["allowed"], tally["refused"]) > std::ssize(seeds) / 2);
}

}  // namespace
}  // namespace gangfit::test::random_moves
