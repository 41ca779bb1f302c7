// Rounds with every rule at once, committed to a live cluster whose binds and victims take their
// time. Each round must commit, as nothing comes between, and no node may ever be overfull.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/core/run_round.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/round_generator.h"

namespace gangfit::test {
namespace {

using Tally = std::map<std::string, std::size_t>;

// A host whose `world_` has the pods that are really on the nodes.
class SlowHost {
 public:
  SlowHost(std::uint64_t seed, Tally& seen)
      : generator_(seed),
        random_(&generator_.random()),
        world_(generator_.MakeWorld(3 + static_cast<int>(seed % 6))),
        seen_(&seen) {
    Must(cluster_.Update(world_.cluster));
  }

  void Step() {
    Must(cluster_.Update({.now = At(60 * ++tick_)}));
    for (int i = random_->Between(0, 2); i > 0; --i) Arrive();
    if (!world_.gangs.empty() && random_->Percent(35))
      End(world_.gangs[random_->Below(world_.gangs.size())].gang.root.name);
    if (random_->Percent(15)) ToggleANode();
    ReplaceBudgets();
    Schedule();
    Progress(/*percent=*/45);
  }

  // Ends every gang, and lets all leave.
  ClusterStats Drain() {
    while (!world_.gangs.empty()) End(world_.gangs.back().gang.root.name);
    Progress(100);
    Must(cluster_.Update({.now = At(60 * tick_ + 3600)}));
    return Must(cluster_.Stats());
  }

 private:
  void Arrive() {
    generator_.Arrive(world_);
    Gang& gang = world_.gangs.back().gang;
    const std::vector<Topology> trees = world_.cluster.topologies.value_or(std::vector<Topology>());
    const std::string level = trees.empty() ? "host" : trees[0].levels[0].name;
    if (random_->Percent(30)) gang.hold_until = At(60 * tick_ + 600);
    if (random_->Percent(20)) gang.wait = Wait{1, At(60 * tick_ + 300)};
    gang.repair = random_->Percent(50);
    Group* leaf = &gang.root;
    while (!leaf->groups.empty()) leaf = &leaf->groups.back();
    if (random_->Percent(15)) leaf->spares = 1;
    if (random_->Percent(15)) leaf->max_pods = leaf->pods + 2;
    if (gang.root.topology.empty() && random_->Percent(15)) gang.root.exclusive = {level, "key"};
    if (random_->Percent(3)) gang.queue = "deleted";
  }

  // It takes the name by value, as it erases the gang.
  void End(const std::string gang) {  // NOLINT(performance-unnecessary-value-param)
    Changes changes;
    for (Pod& pod : world_.cluster.pods) {
      if (pod.gang == gang) changes.pods.emplace_back(pod).state = pod.state = PodState::kReleasing;
    }
    for (const auto& [name, each] : binding_) {
      if (each.pod.gang == gang) changes.removed_pods.push_back(name);
    }
    for (const std::string& name : changes.removed_pods) binding_.erase(name);
    std::erase_if(world_.gangs,
                  [&](const GangRequest& each) { return each.gang.root.name == gang; });
    Must(cluster_.Update(changes));
  }

  // A node that goes down loses its pods.
  void ToggleANode() {
    Node& node = world_.cluster.nodes[random_->Below(world_.cluster.nodes.size())];
    node.unschedulable = !node.unschedulable;
    Changes changes{.nodes = {node}};
    for (const Pod& pod : world_.cluster.pods) {
      if (pod.node == node.name) changes.removed_pods.push_back(pod.name);
    }
    std::erase_if(world_.cluster.pods, [&](const Pod& pod) { return pod.node == node.name; });
    Must(cluster_.Update(changes));
  }

  void ReplaceBudgets() {
    Changes changes;
    for (const DisruptionBudget& budget : world_.cluster.disruption_budgets)
      changes.removed_disruption_budgets.push_back(budget.name);
    DrawBudgets(*random_, world_.cluster);
    changes.disruption_budgets = world_.cluster.disruption_budgets;
    Must(cluster_.Update(changes));
  }

  void Schedule() {
    Session session = Must(cluster_.OpenSession());
    const std::string dump = Must(session.DumpRound(world_.setup, world_.gangs));
    const Round round = Must(session.RunRound(world_.setup, world_.gangs));
    INFO(dump << ToJson(round));
    REQUIRE(Must(session.DumpRound(world_.setup, world_.gangs)) == dump);
    const Scenario read = Must(ReadScenario(dump));
    Session replay = Open({.topologies = read.topologies,
                           .nodes = read.nodes,
                           .pods = read.running,
                           .now = read.now,
                           .gangs = read.running_gangs,
                           .holds = read.holds,
                           .disruption_budgets = read.disruption_budgets});
    REQUIRE(ToJson(Must(replay.RunRound(read.pool_setup, read.gangs))) == ToJson(round));
    REQUIRE(KeepsBudgets(world_.cluster, VictimsOf(round)));

    const auto commitments = cluster_.CommitRound(world_.setup, world_.gangs, round,
                                                  NamesFor(round, std::to_string(tick_)));
    REQUIRE(commitments.status() == absl::OkStatus());
    for (const Commitment& commitment : *commitments) CarryOut(commitment);
    for (const PoolPlan& entry : round.gangs) Count(entry);
  }

  void CarryOut(const Commitment& commitment) {
    for (const CommittedPod& each : commitment.pods) binding_[each.pod.name] = each;
    for (const Eviction& eviction : commitment.evictions) {
      REQUIRE(evicted_.insert(eviction.pod).second);
      ++(*seen_)[std::string(Name(eviction.reason))];
      if (binding_.erase(eviction.pod) > 0) {
        ++(*seen_)["a reserved pod yields"];
        Must(cluster_.Update({.removed_pods = {eviction.pod}}));
      }
      for (Pod& pod : world_.cluster.pods) {
        if (pod.name != eviction.pod) continue;
        Must(cluster_.Update({.pods = {pod}}));  // an update that was under way
        pod.state = PodState::kReleasing;
        Must(cluster_.Update({.pods = {pod}}));
      }
    }
  }

  void Count(const PoolPlan& entry) {
    const Plan& plan = entry.plan;
    REQUIRE((plan.reason == Reason::kNone) == (plan.verdict == Verdict::kPlaced));
    ++(*seen_)[std::string(Name(plan.reason))];
    if (entry.needs_releasing) ++(*seen_)["releasing room"];
    if (plan.hold && plan.verdict != Verdict::kPlaced) ++(*seen_)["holds"];
    if (plan.hold && plan.verdict == Verdict::kPlaced && plan.pods.empty()) ++(*seen_)["spares"];
  }

  // Some victims leave, and some pods that wait for none are bound.
  void Progress(int percent) {
    Changes changes;
    std::erase_if(world_.cluster.pods, [&](const Pod& pod) {
      const bool leaves = pod.state == PodState::kReleasing && random_->Percent(percent);
      if (leaves) changes.removed_pods.push_back(pod.name);
      return leaves;
    });
    Must(cluster_.Update(std::exchange(changes, {})));
    for (const ReservationStatus& reservation : Must(cluster_.Stats()).reservations) {
      for (const ReservedPod& pod : reservation.pods) {
        if (!pod.waits_for.empty() || !random_->Percent(percent)) continue;
        if (!binding_.at(pod.name).waits_for.empty()) ++(*seen_)["bound after a wait"];
        world_.cluster.pods.push_back(changes.pods.emplace_back(binding_.at(pod.name).pod));
        binding_.erase(pod.name);
      }
    }
    Must(cluster_.Update(changes));
    REQUIRE_FALSE(HasOverfullNode(world_.cluster));
  }

  RoundGenerator generator_;
  Random* random_;
  World world_;
  Tally* seen_;
  Cluster cluster_;
  int tick_ = 0;
  std::map<std::string, CommittedPod> binding_;
  std::set<std::string> evicted_;
};

TEST_CASE("Rounds with every rule commit, overfill no node and leak nothing", "[random][round]") {
  constexpr std::uint64_t kSeeds = 120;
  constexpr int kSteps = 25;
  const std::vector<std::uint64_t> seeds = Seeds(kSeeds);
  Tally seen;
  for (const std::uint64_t seed : seeds) {
    SlowHost host(seed, seen);
    for (int step = 0; step < kSteps; ++step) {
      CAPTURE(seed, step);
      host.Step();
    }
    ClusterStats left = host.Drain();
    left.nodes = left.full_copies = 0;
    CAPTURE(seed);
    REQUIRE(ToJson(left) == ToJson(ClusterStats()));
  }
  CAPTURE(seen);
  if (seeds.size() < kSeeds) return;
  for (const char* kind : {"Borrowed", "LowerPriority", "FairShare", "Moved", "Held", "QueueLimit",
                           "WaitingForLocality", "InvalidGang", "a reserved pod yields",
                           "releasing room", "holds", "spares", "bound after a wait"}) {
    CAPTURE(kind);
    CHECK(seen[kind] > 0);
  }
}

}  // namespace
}  // namespace gangfit::test
