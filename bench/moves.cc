// What it takes to free racks on a churned cluster, for the planner and for the greedy rule.
#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "bench/churned_fleet.h"
#include "bench/greedy_moves.h"
#include "gangfit/cluster.h"
#include "tests/support/must.h"

namespace gangfit::bench {
namespace {

using test::Must;

enum class Mover : std::uint8_t { kPlanner, kGreedy };

// Frees one rack in every `one_in`, and has the plan checked. Without a plan there is no `cost`.
void FreeRacks(benchmark::State& state, Mover mover, std::size_t one_in) {
  const auto nodes = static_cast<std::size_t>(state.range(0));
  const std::size_t racks = nodes / ChurnedFleet::kRackNodes / one_in;
  const ChurnedFleet fleet(nodes, 1);
  const std::vector<GangRequest> gangs = fleet.Gangs();
  const MoveGoal goal{.free = {{"rack", static_cast<std::int64_t>(racks), "nvidia.com/gpu"}}};
  Cluster cluster;
  Must(cluster.Update(fleet.Contents()));
  Session session = Must(cluster.OpenSession());
  MovePlan plan;
  while (state.KeepRunning()) {
    plan = mover == Mover::kGreedy ? GreedyMoves::FreeRacks(fleet, racks)
                                   : Must(session.PlanMoves(goal, gangs));
  }
  if (plan.verdict != MoveVerdict::kPlanned) return;
  Must(session.CheckMoves(goal, gangs, plan));
  state.counters["cost"] = static_cast<double>(plan.cost);
  state.counters["steps"] = static_cast<double>(plan.steps.size());
  state.counters["proved"] = plan.optimal ? 1 : 0;
}

// Versions of the library differ in the type that they pass.
constexpr auto kThriceOnTwoSizes = [](auto* benchmark) {
  benchmark->Arg(2048)->Arg(20480)->Iterations(3);
};

BENCHMARK_CAPTURE(FreeRacks, few, Mover::kPlanner, 32)->Apply(kThriceOnTwoSizes);
BENCHMARK_CAPTURE(FreeRacks, few_greedily, Mover::kGreedy, 32)->Apply(kThriceOnTwoSizes);
BENCHMARK_CAPTURE(FreeRacks, some, Mover::kPlanner, 16)->Apply(kThriceOnTwoSizes);
BENCHMARK_CAPTURE(FreeRacks, some_greedily, Mover::kGreedy, 16)->Apply(kThriceOnTwoSizes);
BENCHMARK_CAPTURE(FreeRacks, many, Mover::kPlanner, 8)->Apply(kThriceOnTwoSizes);
BENCHMARK_CAPTURE(FreeRacks, many_greedily, Mover::kGreedy, 8)->Apply(kThriceOnTwoSizes);

}  // namespace
}  // namespace gangfit::bench
