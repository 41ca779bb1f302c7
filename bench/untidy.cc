// What serving and training gangs cost on a cluster that is untidy and 90% full.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "gangfit/cluster.h"
#include "tests/support/must.h"
#include "tests/support/random.h"
#include "tests/support/untidy_fleet.h"

namespace gangfit::bench {
namespace {

namespace untidy = test::untidy;
using test::Must;

// One session, in which the loads of some nodes change between placements.
class ChangingCluster {
 public:
  explicit ChangingCluster(const benchmark::State& state)
      : nodes_(static_cast<std::size_t>(state.range(0))),
        start_(untidy::Make(nodes_, random_)),
        session_(Open(start_)) {}

  [[nodiscard]] const Changes& start() const { return start_; }
  Session& session() { return session_; }

  void Change() {
    constexpr std::size_t kChangedNodes = 64;
    Changes changes;
    const std::size_t first = random_.Below(nodes_ / kChangedNodes);
    for (std::size_t i = 0; i < kChangedNodes; ++i)
      changes.pods.push_back(untidy::LoadOf(first + i * (nodes_ / kChangedNodes), random_));
    Must(session_.Update(changes));
  }

 private:
  static Session Open(const Changes& changes) {
    Cluster cluster;
    Must(cluster.Update(changes));
    return Must(cluster.OpenSession());
  }

  test::Random random_{5};
  std::size_t nodes_;
  Changes start_;
  Session session_;
};

bool IsProved(const Plan& plan) { return plan.optimal || plan.verdict == Verdict::kInfeasible; }

// Times one Place a turn, of the gang that `next` returns, and reports the spread and the proofs.
template <class NextGang>
void TimeEachPlace(benchmark::State& state, ChangingCluster& cluster, Verdict expected,
                   const NextGang& next) {
  std::vector<double> microseconds;
  double proved = 0;
  Must(cluster.session().Place(next()));
  while (state.KeepRunning()) {
    state.PauseTiming();
    cluster.Change();
    const Gang gang = next();
    state.ResumeTiming();
    const auto start = std::chrono::steady_clock::now();
    const Plan plan = Must(cluster.session().Place(gang));
    microseconds.push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
            .count());
    if (plan.verdict != expected && plan.verdict != Verdict::kUndecided)
      throw std::runtime_error(plan.gang + " is " + std::string(Name(plan.verdict)));
    proved += IsProved(plan) ? 1 : 0;
  }
  std::sort(microseconds.begin(), microseconds.end());
  state.counters["p99_us"] = microseconds[(microseconds.size() * 99 - 1) / 100];
  state.counters["proved"] = {proved, benchmark::Counter::kAvgIterations};
}

void Untidy(benchmark::State& state, const Gang& gang) {
  ChangingCluster cluster(state);
  TimeEachPlace(state, cluster, Verdict::kPlaced, [&] { return gang; });
#ifdef GANGFIT_CAN_MEASURE_HEAP
  state.counters["heap_bytes_per_node"] = test::fleet::HeapBytesPerNode(cluster.start(), gang);
#endif
}

// A serving gang in one block, with one prefill copy more than any block has room for. The time
// includes finding the reason. The search for that size has repaired the index already.
void OneTooMany(benchmark::State& state) {
  ChangingCluster cluster(state);
  Gang gang{{.name = "brim",
             .required = "block",
             .groups = {untidy::CpuPods("router", 2), untidy::Copies("decode", 4, 3, 4),
                        untidy::Copies("prefill", 1, 1, 4)}}};
  std::int64_t& copies = gang.root.groups.back().replicas;
  const auto fits = [&] { return Must(cluster.session().Place(gang)).verdict == Verdict::kPlaced; };
  TimeEachPlace(state, cluster, Verdict::kInfeasible, [&] {
    while (copies > 1 && !fits()) --copies;
    while (fits()) ++copies;
    return gang;
  });
}

// A round of such gangs, which together ask for about half as many GPUs again as are free.
void UntidyRound(benchmark::State& state) {
  ChangingCluster cluster(state);
  test::Random random(6);
  PoolSetup setup{.queues = {{"serving"}, {"training"}}};
  std::vector<GangRequest> gangs;
  for (std::int64_t i = 0; i < state.range(0) / 100; ++i) {
    const int size = random.Between(2, 6);
    Gang gang =
        random.Pick({untidy::Headed(size), untidy::ServingFleet(size), untidy::Learning(size)});
    gang.queue = gang.root.name == "fleet" ? "serving" : "training";
    gang.root.name += "-" + std::to_string(i);
    gangs.push_back({gang});
  }
  Round round;
  while (state.KeepRunning()) round = Must(cluster.session().RunRound(setup, gangs));
  for (const PoolPlan& gang : round.gangs) {
    state.counters["placed"] += gang.plan.pods.empty() ? 0 : 1;
    state.counters["proved"] += IsProved(gang.plan) ? 1 / static_cast<double>(gangs.size()) : 0;
  }
  state.counters["gangs"] = static_cast<double>(gangs.size());
}

// A fixed number of turns gives each run the same states, and enough of them for a 99th percentile.
// Versions of the library differ in the type that they pass.
constexpr auto kOnTwoSizes = [](auto* benchmark) {
  benchmark->Arg(2048)->Arg(20480)->Iterations(300);
};

BENCHMARK_CAPTURE(Untidy, headed, untidy::Headed(16))->Apply(kOnTwoSizes);
BENCHMARK_CAPTURE(Untidy, fleet, untidy::ServingFleet(32))->Apply(kOnTwoSizes);
BENCHMARK_CAPTURE(Untidy, learning, untidy::Learning(32))->Apply(kOnTwoSizes);
BENCHMARK(OneTooMany)->Apply(kOnTwoSizes);
BENCHMARK(UntidyRound)->Arg(2048)->Arg(20480);

}  // namespace
}  // namespace gangfit::bench
