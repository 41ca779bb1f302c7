// One gang's victims in a round, against every set of them: the four rules, limits and budgets.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/core/run_round.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/generator.h"
#include "tests/support/round_rules.h"

namespace gangfit::test {
namespace {

constexpr std::int32_t kPriority = 2;
constexpr double kSlack = 1e-9;

// Two or three racks of nearly full nodes, with lone pods, and a gang of queue "own".
World MakeWorld(Random& random) {
  World world{Racks({{"b", "r0", {2, 2}}, {"b", "r1", {2, 2}}, {"b", "r2", {2}}})};
  world.setup = {{{"p"}},
                 {{"own", random.Pick({1.0, 2.0})}, {"x"}, {"y", random.Pick({0.5, 1.0})}}};
  if (random.Percent(45)) world.setup.queues[0].limits["gpu"] = random.Pick({0.3, 0.4, 0.5});
  world.setup.fair_share.protected_fraction = random.Pick({0.0, 0.5, 1.0});
  const auto queues =
      random.Pick<Names>({{"x"}, {"x", "x", "y"}, {"own", "x"}, {"own", "own", "x", "y"}});
  for (Node& node : world.cluster.nodes) {
    node.pool = "p";
    for (int left = random.Percent(85) ? 2 : 1; left > 0;) {
      const int gpus = random.Between(1, left);
      left -= gpus;
      Pod& pod = world.cluster.pods.emplace_back(
          GpuPod("p" + std::to_string(world.cluster.pods.size()), node.name, gpus));
      pod.queue = random.Pick(queues);
      pod.pool = "p";
      pod.priority =
          random.Percent(pod.queue == "own" ? 20 : 80) ? kPriority : random.Between(0, 1);
      pod.eviction_cost = random.Between(1, 3);
    }
  }
  random.Shuffle(world.cluster.pods);
  for (Pod& pod : world.cluster.pods) pod.started = ++world.clock;
  DrawBudgets(random, world.cluster);
  world.gangs = {{{.root = Leaf("gang", random.Between(1, 2), random.Between(1, 2), "rack"),
                   .priority = kPriority,
                   .queue = "own"}}};
  return world;
}

// The rules of docs/pools.md for that gang, in the plainest form.
class Rulebook {
 public:
  explicit Rulebook(const World& world)
      : world_(&world), gang_(&world.gangs[0].gang), usage_(UsageOf(world, "p")) {}

  // The lowest top rank and then cost, with rule 4 above all other ranks. Nothing if no set will
  // do.
  [[nodiscard]] std::optional<std::pair<double, std::int64_t>> Best() const {
    std::optional<std::pair<double, std::int64_t>> best;
    const std::vector<Pod>& pods = world_->cluster.pods;
    for (std::size_t set = 0; set < std::size_t{1} << pods.size(); ++set) {
      PodNames victims;
      for (std::size_t i = 0; i < pods.size(); ++i) {
        if ((set >> i & 1U) != 0) victims.insert(pods[i].name);
      }
      const auto price = PriceIfValid(victims);
      if (price && (!best || *price < *best)) best = price;
    }
    return best;
  }

  [[nodiscard]] std::optional<std::pair<double, std::int64_t>> PriceIfValid(
      const PodNames& victims) const {
    if (!Fits(victims) || !KeepsBudgets(world_->cluster, victims)) return std::nullopt;
    std::pair<double, std::int64_t> price{-1, 0};
    for (const std::string& name : victims) {
      const Pod& pod = PodNamed(world_->cluster, name);
      const std::optional<double> rank = RankOf(pod, victims);
      if (!rank) return std::nullopt;
      price = {std::max(price.first, *rank), price.second + pod.eviction_cost};
    }
    return price;
  }

  static constexpr double kFourthRule = 1000;

 private:
  [[nodiscard]] double Wanted() const {
    return static_cast<double>(gang_->root.pods * gang_->root.requests.at("gpu"));
  }

  // The GPUs of those of the queue's pods that count.
  template <class Counts>
  [[nodiscard]] double Gpus(const std::string& queue, const Counts& counts) const {
    double gpus = 0;
    for (const Pod& pod : world_->cluster.pods)
      gpus += pod.queue == queue && counts(pod) ? static_cast<double>(pod.requests.at("gpu")) : 0;
    return gpus;
  }

  [[nodiscard]] double Cost(double gpus) const {
    return gpus / static_cast<double>(usage_.size.at("gpu"));
  }
  [[nodiscard]] double Load(const std::string& queue, double gpus) const {
    return Cost(gpus) / World::Named(world_->setup.queues, queue).weight;
  }

  [[nodiscard]] bool Fits(const PodNames& victims) const {
    const auto stays = [&](const Pod& pod) { return !victims.contains(pod.name); };
    for (const auto& [resource, limit] : world_->setup.queues[0].limits) {
      if (Cost(Gpus("own", stays) + Wanted()) > limit + kSlack) return false;
    }
    std::map<std::string, std::int64_t> by_rack;
    for (const Node& node : world_->cluster.nodes) {
      std::int64_t free = node.allocatable.at("gpu");
      for (const Pod& pod : world_->cluster.pods)
        free -= pod.node == node.name && stays(pod) ? pod.requests.at("gpu") : 0;
      if ((by_rack[node.labels.at("rack")] += free / gang_->root.requests.at("gpu")) >=
          gang_->root.pods)
        return true;
    }
    return false;
  }

  [[nodiscard]] std::optional<double> RankOf(const Pod& pod, const PodNames& victims) const {
    if (pod.priority < kPriority) return pod.priority;
    if (pod.queue == "own") return std::nullopt;
    const double load = Load("own", Gpus("own", [](const Pod&) { return true; }) + Wanted());
    const auto usage =
        std::find_if(usage_.queues.begin(), usage_.queues.end(),
                     [&](const QueueUsage& each) { return each.queue == pod.queue; });
    const double safe = world_->setup.fair_share.protected_fraction * usage->share;
    const double stack = Gpus(pod.queue, [&](const Pod& other) {
      return other.priority == kPriority && other.started <= pod.started;
    });
    if (Load(pod.queue, stack) > load + kSlack && Cost(stack) > safe + kSlack)
      return 100 - Load(pod.queue, stack);
    const double kept =
        Gpus(pod.queue, [&](const Pod& other) { return !victims.contains(other.name); });
    if (Load(pod.queue, kept) >= load - kSlack && Cost(kept) >= safe - kSlack) return kFourthRule;
    return std::nullopt;
  }

  const World* world_;
  const Gang* gang_;
  PoolUsage usage_;
};

TEST_CASE("A gang in a round gets the victims of brute force", "[random][round]") {
  constexpr std::uint64_t kSeeds = 2'000;
  const std::vector<std::uint64_t> seeds = Seeds(kSeeds);
  std::map<std::string, std::size_t> seen;
  for (const std::uint64_t seed : seeds) {
    Random random(seed);
    const World world = MakeWorld(random);
    const Rulebook rules(world);
    const auto best = rules.Best();
    const Plan plan = Run(world).gangs.at(0).plan;
    CAPTURE(seed, plan, best.has_value());
    INFO(Must(Open(world.cluster).DumpRound(world.setup, world.gangs)));
    REQUIRE(plan.verdict == (best ? Verdict::kPlaced : Verdict::kInfeasible));
    if (!best) {
      ++seen[std::string(Name(plan.reason))];
      continue;
    }
    const auto price = rules.PriceIfValid(VictimsOf(plan));
    REQUIRE(price.has_value());
    if (plan.optimal) REQUIRE(price == best);
    if (price != best) ++seen["dearer"];
    if (best->first == Rulebook::kFourthRule) ++seen["the fourth rule"];
    World unlimited = world;
    unlimited.setup.queues[0].limits.clear();
    if (Rulebook(unlimited).Best() != best) ++seen["victims for a limit"];
    World free = world;
    free.cluster.disruption_budgets.clear();
    if (Rulebook(free).Best() != best) ++seen["steered by a budget"];
  }
  CAPTURE(seen);
  CHECK(seen["dearer"] <= seeds.size() / 200);
  if (seeds.size() < kSeeds) return;
  for (const char* kind : {"the fourth rule", "victims for a limit", "steered by a budget",
                           "QueueLimit", "FairShare"}) {
    CAPTURE(kind);
    CHECK(seen[kind] > 10);
  }
}

}  // namespace
}  // namespace gangfit::test
