// The invariant checks pass on a sound state, and abort on one that was damaged.
#ifdef GANGFIT_CHECKS

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <memory>
#include <string>

#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/state/convert.h"
#include "gangfit/detail/state/overlay.h"
#include "tests/support/catch.h"
#include "tests/support/must.h"

namespace gangfit::detail {
namespace {

// Runs `work` in a child process, and returns whether it aborted.
bool AbortsInChild(const std::function<void()>& work) {
  constexpr int kAborted = 42;
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    // This keeps Catch2's report, the assertion's message and a core dump out of the way.
    static_cast<void>(std::signal(SIGABRT, [](int /*signal*/) { _exit(kAborted); }));
    close(STDERR_FILENO);
    work();
    _exit(0);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return WIFEXITED(status) && WEXITSTATUS(status) == kAborted;
}

NodePtr TwoGpuNode(const std::string& name, const State& state, bool unschedulable = false) {
  Node node{.name = name,
            .labels = {{"rack", "r"}},
            .allocatable = {{"gpu", 2}},
            .unschedulable = unschedulable};
  node.devices = {{.id = name + "-0", .resource = "gpu"}, {.id = name + "-1", .resource = "gpu"}};
  LabelPacker packer;
  return ToRecord(node, *state.resources(), *state.sharing(), packer);
}

// Nodes "a" and "b" in one rack, and a pod on the first device of "a".
State TwoNodeState() {
  auto names = std::make_shared<ResourceNames>();
  names->Add("gpu");
  State state;
  state.SetResources(names);
  for (const char* name : {"a", "b"}) state.Apply(TwoGpuNode(name, state));
  Pod pod{.name = "p", .node = "a", .requests = {{"gpu", 1}}, .gang = "g"};
  pod.devices = {{"a-0"}};
  state.Apply(ToRecord(pod, *names));
  state.SetTopologies({{"network", {{"rack", "rack"}}}});
  static_cast<void>(state.residents());
  static_cast<void>(state.Allocatable());
  return state;
}

TEST_CASE("The state's check finds room, devices and trees that differ from the records") {
  State state = TwoNodeState();
  const Slot node = state.FindNode("a");
  const PodPtr pod = state.FindPod("p");
  const auto fails_after = [&](const std::function<void()>& damage) {
    return AbortsInChild([&] {
      damage();
      state.CheckInvariants();
    });
  };
  CHECK(!fails_after([] {}));
  CHECK(fails_after([&] { state.free().Give(node, pod->demand); }));
  CHECK(fails_after([&] { state.free().TakeUnlogged(node, pod->demand, 1); }));
  CHECK(fails_after([&] { state.devices().Use(node, pod->Usage(), -1); }));
  CHECK(fails_after([&] { state.Apply(TwoGpuNode("c", state)); }));  // the trees are left unsorted
}

TEST_CASE("Only the overlay's check accounts for applied plans") {
  State state = TwoNodeState();
  Overlay overlay(state, 1);
  Gang gang;
  gang.root.name = "applied";
  gang.root.pods = 1;
  gang.root.requests = {{"gpu", 1}};
  Plan plan;
  plan.gang = "applied";
  PlacedPod& pod = plan.pods.emplace_back();
  pod.node = "b";
  pod.devices = {{"b-1"}};
  test::Must(overlay.Apply(gang, plan));

  CHECK(!AbortsInChild([&] { overlay.CheckInvariants(); }));
  CHECK(AbortsInChild([&] { state.CheckInvariants(); }));
  CHECK(AbortsInChild([&] {
    state.free().Give(state.FindNode("b"), {{kPods, 1}});
    overlay.CheckInvariants();
  }));
  overlay.UndoAll();
  state.CheckInvariants();
}

TEST_CASE("The fit index's check finds counts, totals and eligibility that differ from a recount") {
  Replica replica(TwoNodeState());
  State& state = replica.state();
  const Slot node = state.FindNode("b");
  FitCounts& counts = replica.index().Get(state.resources()->Demand({{"gpu", 1}}), {});
  DomainCounts& totals = counts.Under(TopologyId(0));
  const auto fails_after = [&](const std::function<void()>& damage) {
    return AbortsInChild([&] {
      damage();
      replica.index().CheckInvariants();
    });
  };
  CHECK(!fails_after([] {}));
  // A change that is logged only makes a count stale.
  CHECK(!fails_after([&] { state.Apply(PodRemoval{"p"}); }));
  CHECK(fails_after([&] { counts.Set(node, 0); }));
  CHECK(fails_after([&] { state.free().TakeUnlogged(node, counts.demand(), 1); }));
  CHECK(fails_after([&] { totals.Add(node, 1); }));
  CHECK(fails_after([&] { state.Apply(TwoGpuNode("b", state, true)); }));  // the index is not told
}

TEST_CASE("An id that is out of bounds fails an assertion") {
  IdVector<Slot, int> values(2);
  CHECK(!AbortsInChild([&] { values[Slot(1)] = 1; }));
  CHECK(AbortsInChild([&] { values[Slot(2)] = 1; }));
}

}  // namespace
}  // namespace gangfit::detail

#endif  // GANGFIT_CHECKS
