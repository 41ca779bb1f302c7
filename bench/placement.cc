// What placing, evicting, loading and opening a session cost by the size of the cluster, and the
// baseline that they are held against.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "bench/crowds.h"
#include "bench/gangs.h"
#include "bench/ratios.h"
#include "gangfit/cluster.h"
#include "tests/support/fleet.h"
#include "tests/support/must.h"
#include "tests/support/random.h"

namespace gangfit::bench {
namespace {

namespace fleet = test::fleet;
using test::Must;

const Changes& Fleet(const benchmark::State& state) {
  static std::map<std::int64_t, Changes> made;
  Changes& changes = made[state.range(0)];
  if (changes.nodes.empty()) changes = fleet::Make(static_cast<std::size_t>(state.range(0)));
  return changes;
}

// The nodes that run no pod, by name.
std::set<std::string> IdleNodes(const Changes& changes) {
  std::set<std::string> idle;
  for (const Node& node : changes.nodes) idle.insert(node.name);
  for (const Pod& pod : changes.pods) idle.erase(pod.node);
  return idle;
}

Session OpenFleet(const benchmark::State& state, bool with_fabrics = false) {
  Cluster cluster;
  if (with_fabrics) {
    Must(cluster.Update(fleet::MakeWithFabrics(static_cast<std::size_t>(state.range(0)))));
  } else {
    Must(cluster.Update(Fleet(state)));
  }
  return Must(cluster.OpenSession());
}

// The time of a worse answer means nothing, so it ends the whole run.
void MustBeBest(const Plan& plan) {
  if (plan.verdict != Verdict::kPlaced) {
    throw std::runtime_error(plan.gang + " was not placed: " + plan.message);
  }
  if (!plan.optimal || std::ssize(plan.pods) != plan.lacking) {
    throw std::runtime_error(plan.gang + " was placed, but not whole and proved optimal");
  }
}

// Applies up to 8 copies of the gang, as many as fit, and returns them.
std::vector<Gang> FillRing(Session& session, const Gang& gang) {
  std::vector<Gang> ring;
  while (ring.size() < 8) {
    Gang copy = gang;
    copy.root.name += "-" + std::to_string(ring.size());
    const Plan plan = Must(session.Place(copy));
    if (plan.verdict == Verdict::kInfeasible && !ring.empty()) break;
    MustBeBest(plan);
    Must(session.Apply(copy, plan));
    ring.push_back(std::move(copy));
  }
  return ring;
}

// Each turn places a gang, applies the plan and releases the oldest gang, so each Place has to
// repair the index first.
void Place(benchmark::State& state, const Gang& gang) {
  Session session = OpenFleet(state, gang.root.fabric != DeviceRule::kNone);
  const std::vector<Gang> ring = FillRing(session, gang);
  std::size_t turn = 0;
  std::int64_t work = 0;
  Must(session.Release(ring[turn].root.name));
  while (state.KeepRunning()) {
    const Plan plan = Must(session.Place(ring[turn]));
    MustBeBest(plan);
    Must(session.Apply(ring[turn], plan));
    turn = (turn + 1) % ring.size();
    Must(session.Release(ring[turn].root.name));
    work += plan.work;
  }
  state.counters["ring"] = static_cast<double>(ring.size());
  state.counters["work"] = {static_cast<double>(work), benchmark::Counter::kAvgIterations};
}

void NewShape(benchmark::State& state) {
  Session session = OpenFleet(state);
  Gang gang = fleet::Rack8();
  MustBeBest(Must(session.Place(gang)));
  std::int64_t& memory = gang.root.requests["memory"];
  while (state.KeepRunning()) {
    memory += 4096;
    MustBeBest(Must(session.Place(gang)));
  }
}

// Only the session's list of pods by node is kept, so each turn prices every pod.
void Preempt(benchmark::State& state) {
  Cluster cluster;
  Must(cluster.Update(FullFleet(static_cast<std::size_t>(state.range(0)))));
  Session session = Must(cluster.OpenSession());
  const Gang gang = Preemptor();
  Plan plan = Must(session.Place(gang));
  Must(session.Check(gang, plan));
  while (state.KeepRunning()) MustBeBest(plan = Must(session.Place(gang)));
  state.counters["evicted"] = static_cast<double>(plan.evictions.size());
  state.counters["work"] = static_cast<double>(plan.work);
}

void Round(benchmark::State& state) {
  const Backlog backlog(static_cast<std::size_t>(state.range(0)));
  Cluster cluster;
  Must(cluster.Update(backlog.cluster));
  Session session = Must(cluster.OpenSession());
  gangfit::Round round;
  while (state.KeepRunning()) round = Must(session.RunRound(backlog.setup, backlog.gangs));
  for (const PoolPlan& gang : round.gangs) {
    if (gang.plan.verdict == Verdict::kUndecided) throw std::runtime_error(gang.plan.message);
    state.counters["placed"] += gang.plan.pods.empty() ? 0 : 1;
    state.counters["borrowed"] += static_cast<double>(gang.borrowed);
    for (const Eviction& eviction : gang.plan.evictions)
      state.counters[std::string(Name(eviction.reason))] += 1;
  }
}

// From nothing to the first open session.
void Load(benchmark::State& state) {
  const Changes& changes = Fleet(state);
  std::optional<Cluster> cluster;
  std::optional<Session> session;
  while (state.KeepRunning()) {
    Must(cluster.emplace().Update(changes));
    session = Must(cluster->OpenSession());
    state.PauseTiming();
    session.reset();
    cluster.reset();
    state.ResumeTiming();
  }
#ifdef GANGFIT_CAN_MEASURE_HEAP
  state.counters["heap_bytes_per_node"] = fleet::HeapBytesPerNode(changes);
#endif
}

// Batches of 100 changes that keep the cluster's size: 49 pods end and 49 start, on random nodes;
// a new node joins a random rack, and the one that joined before leaves. It keeps only numbers:
// freeing cold strings here would leave their cache misses to the timed allocations.
class Churn {
 public:
  explicit Churn(const Changes& start)
      : racks_(start.nodes.size() / fleet::kNodesPerRack),
        last_node_(start.nodes.size()),
        last_pod_(start.nodes.size()) {
    const std::set<std::string> idle = IdleNodes(start);
    for (std::size_t node = 0; node < start.nodes.size(); ++node) {
      if (idle.contains(fleet::NodeName(node))) {
        idle_.push_back(node);
      } else {
        pods_.push_back({node, node});
      }
    }
  }

  Changes Next() {
    Changes batch;
    batch.removed_nodes.push_back(fleet::NodeName(last_node_));
    batch.nodes.push_back(fleet::MakeNode(++last_node_, random_.Below(racks_)));
    for (std::size_t i = 0; i < 49; ++i) {
      std::swap(pods_[i], pods_[i + random_.Below(pods_.size() - i)]);
      std::swap(idle_[i], idle_[i + random_.Below(idle_.size() - i)]);
      batch.removed_pods.push_back(fleet::PodName(pods_[i].serial));
      pods_[i] = {++last_pod_, std::exchange(idle_[i], pods_[i].node)};
      batch.pods.push_back(fleet::MakePod(last_pod_, fleet::NodeName(pods_[i].node)));
    }
    return batch;
  }

 private:
  struct RunningPod {
    std::size_t serial;
    std::size_t node;
  };

  test::Random random_{2};
  std::size_t racks_;
  std::vector<RunningPod> pods_;
  std::vector<std::size_t> idle_;
  std::size_t last_node_;
  std::size_t last_pod_;
};

void OpenSession(benchmark::State& state) {
  Cluster cluster;
  Must(cluster.Update(Fleet(state)));
  Churn churn(Fleet(state));
  Changes batch = churn.Next();
  Must(cluster.Update(batch));
  MustBeBest(Must(Must(cluster.OpenSession()).Place(fleet::Rack8())));
  while (state.KeepRunning()) {
    state.PauseTiming();
    batch = churn.Next();
    state.ResumeTiming();
    Must(cluster.Update(batch));
    Must(cluster.OpenSession());
  }
  state.counters["full_copies"] = static_cast<double>(Must(cluster.Stats()).full_copies);
}

// The unit of the goals: sorting 5,120 random numbers, as a scheduler that ranks so many nodes
// must. Its time varies little between processors.
void Sort(benchmark::State& state) {
  test::Random random(7);
  std::vector<std::size_t> scores(5120);
  while (state.KeepRunning()) {
    state.PauseTiming();
    for (std::size_t& score : scores) score = random.Below(SIZE_MAX);
    state.ResumeTiming();
    std::sort(scores.begin(), scores.end());
    benchmark::ClobberMemory();
  }
}

std::vector<std::vector<std::int64_t>> Sizes() { return {{1024, 5120, 16384, 65536}}; }

BENCHMARK(Sort);
BENCHMARK_CAPTURE(Place, rack8, fleet::Rack8())->ArgsProduct(Sizes());
BENCHMARK_CAPTURE(Place, spill128, Spill128())->ArgsProduct(Sizes());
// The smallest cluster has too few idle nodes for this one.
BENCHMARK_CAPTURE(Place, block1024, Block1024())->ArgsProduct({{5120, 16384, 65536}});
BENCHMARK_CAPTURE(Place, slices128, Slices128())->ArgsProduct(Sizes());
BENCHMARK_CAPTURE(Place, headed128, Headed128())->ArgsProduct(Sizes());
BENCHMARK_CAPTURE(Place, nested18, Nested18())->ArgsProduct(Sizes());
BENCHMARK_CAPTURE(Place, serving, Serving())->ArgsProduct(Sizes());
BENCHMARK_CAPTURE(Place, fabric16, Fabric16())->ArgsProduct(Sizes());
BENCHMARK(NewShape)->ArgsProduct(Sizes());
BENCHMARK(Preempt)->ArgsProduct({{5120, 65536}});
BENCHMARK(Round)->ArgsProduct({{1024, 10240}});
BENCHMARK(Load)->ArgsProduct(Sizes())->Arg(13107)->Arg(131072);
BENCHMARK(OpenSession)->ArgsProduct(Sizes());

}  // namespace
}  // namespace gangfit::bench

int main(int argc, char** argv) {
  benchmark::SetDefaultTimeUnit(benchmark::kMicrosecond);
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  try {
    gangfit::bench::RatioReporter reporter;
    return benchmark::RunSpecifiedBenchmarks(&reporter) > 0 ? 0 : 2;
  } catch (const std::exception& error) {
    std::cerr << "gangfit_bench: " << error.what() << '\n';
    return 1;
  }
}
