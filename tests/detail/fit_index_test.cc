// The fit index against a recount in plain integers.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gangfit/detail/fit/fit_index.h"
#include "gangfit/detail/fit/kernel.h"
#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/state/convert.h"
#include "gangfit/detail/state/overlay.h"
#include "tests/support/catch.h"
#include "tests/support/must.h"
#include "tests/support/problem.h"
#include "tests/support/random.h"

namespace gangfit::detail {
namespace {

using test::Must;

std::shared_ptr<const ResourceNames> CpuAndGpu() {
  auto names = std::make_shared<ResourceNames>();
  names->Add("cpu");
  names->Add("gpu");
  return names;
}

State EmptyState() {
  State state;
  state.SetResources(CpuAndGpu());
  state.SetTopologies(
      {{"network", {{"block", "block"}, {"rack", "rack"}}}, {"power", {{"feed", "feed"}}}});
  return state;
}

// A replica under random changes, beside plain maps of what it should contain.
class Mirror {
 public:
  explicit Mirror(std::uint64_t seed) : random_(seed), replica_(EmptyState()) {}

  void ChangeCluster() {
    std::vector<Change> changes;
    // Now and then, more than the room's log keeps.
    for (int i = random_.Percent(3) ? 3000 : random_.Between(0, 6); i > 0; --i) {
      changes.push_back(random_.Percent(50) ? NodeChange() : PodChange());
    }
    replica_.Replay(replica_.state().resources(), changes);
    replica_.state().CheckInvariants();
    replica_.index().CheckInvariants();
  }

  void ChangeAndRollBack() {
    Overlay overlay(replica_.state(), 1);
    const std::map<std::string, Pod> before = pods_;
    const CheckpointId start = overlay.Checkpoint();
    for (int i = random_.Between(1, 4); i > 0; --i) {
      const Pod pod = AnyPod();
      const std::string gone = AnyName("p");
      overlay.Update({.pods = {pod}, .removed_pods = {gone}});
      pods_.erase(gone);
      pods_[pod.name] = pod;
      overlay.CheckInvariants();
      RequireSomeShapeRight();
    }
    Must(overlay.Rollback(start));
    pods_ = before;
  }

  // There are more shapes than the index keeps, so they fall behind by all amounts or are dropped.
  void RequireSomeShapeRight() {
    const Resources requests{{"cpu", random_.Between(1, 7)}, {"gpu", random_.Between(0, 2)}};
    NodeFilter filter;
    if (random_.Percent(50)) filter.selector = {{"feed", "0"}};
    const State& state = replica_.state();
    FitCounts& counts = replica_.index().Get(state.resources()->Demand(requests), filter);
    const TopologyId topology(random_.Below(2));
    std::int64_t total = 0;
    for (const auto& [name, node] : nodes_) {
      const bool admitted =
          !node.unschedulable && (filter.selector.empty() || node.labels.at("feed") == "0");
      const std::int64_t expected = admitted ? Recount(node, requests) : 0;
      REQUIRE(counts.On(state.FindNode(name)) == expected);
      total += expected;
    }
    REQUIRE(counts.Under(topology).In(Domain::Root()) == total);
    RequireSummariesRight(counts.Under(topology), Domain::Root());
    replica_.index().Trim();
    replica_.index().CheckInvariants();
  }

 private:
  std::string AnyName(const std::string& prefix) {
    return prefix + std::to_string(random_.Below(30));
  }

  Pod AnyPod() {
    return {AnyName("p"),
            AnyName("n"),
            {{"cpu", random_.Between(0, 9)}, {"gpu", random_.Between(0, 3)}}};
  }

  Change PodChange() {
    const Pod pod = AnyPod();
    if (random_.Percent(40)) {
      pods_.erase(pod.name);
      return PodRemoval{pod.name};
    }
    return ToRecord(pods_[pod.name] = pod, *replica_.state().resources());
  }

  Change NodeChange() {
    Node node{.name = AnyName("n"), .unschedulable = random_.Percent(10)};
    if (random_.Percent(25)) {
      nodes_.erase(node.name);
      return NodeRemoval{node.name};
    }
    node.labels["feed"] = std::to_string(random_.Below(2));
    for (const char* key : {"block", "rack"}) {
      if (random_.Percent(85)) node.labels[key] = std::to_string(random_.Below(3));
    }
    node.allocatable = {
        {"cpu", random_.Between(0, 30)}, {"gpu", random_.Between(0, 8)}, {"pods", 5}};
    return ToRecord(nodes_[node.name] = node, *replica_.state().resources(), SharingSetup(),
                    packer_);
  }

  std::int64_t Recount(const Node& node, const Resources& requests) const {
    Resources free = node.allocatable;
    for (const auto& [name, pod] : pods_) {
      if (pod.node != node.name) continue;
      --free["pods"];
      for (const auto& [resource, amount] : pod.requests) free[resource] -= amount;
    }
    std::int64_t fit = free["pods"];
    for (const auto& [resource, amount] : requests) {
      if (amount > 0) fit = std::min(fit, free[resource] / amount);
    }
    return std::max<std::int64_t>(fit, 0);
  }

  static void RequireSummariesRight(DomainCounts& counts, Domain domain) {
    if (domain.is_node()) return;
    std::int64_t total = 0;
    std::int32_t most = 0;
    std::vector<float> tightest;
    std::vector<std::int64_t> ranked;
    for (const Domain child : counts.tree().Children(domain)) {
      RequireSummariesRight(counts, child);
      if (counts.In(child) == 0) continue;
      total += counts.In(child);
      ranked.push_back(counts.In(child));
      most = std::max(most, counts.Extremes(child).most);
      tightest.push_back(counts.Extremes(child).tightest);
    }
    std::sort(ranked.begin(), ranked.end(), std::greater<>());
    REQUIRE(counts.In(domain) == total);
    REQUIRE(counts.Ranked(domain) == ranked);
    REQUIRE(counts.Extremes(domain).most == most);
    if (total > 0) {
      REQUIRE(counts.Extremes(domain).tightest ==
              *std::min_element(tightest.begin(), tightest.end()));
    }
  }

  test::Random random_;
  Replica replica_;
  LabelPacker packer_;
  std::map<std::string, Node> nodes_;
  std::map<std::string, Pod> pods_;
};

TEST_CASE("The fit index equals a recount after random changes and rollbacks", "[random]") {
  for (const std::uint64_t seed : test::Seeds(30)) {
    Mirror mirror(seed);
    for (int step = 0; step < 100; ++step) {
      CAPTURE(seed, step);
      mirror.ChangeCluster();
      mirror.RequireSomeShapeRight();
      mirror.ChangeAndRollBack();
      mirror.RequireSomeShapeRight();
    }
  }
}

TEST_CASE("The kernel is exact at and beside each multiple of a request, at every magnitude") {
  test::Random random(1);
  for (int bits = 1; bits <= 62; ++bits) {
    CAPTURE(bits);
    const std::int64_t top = (std::int64_t{1} << bits) - 1;
    const std::int64_t request = std::max<std::int64_t>(1, top / random.Between(1, 999'999));
    Room room;
    room.Grow(300, 1);
    IdVector<Slot, NodePtr> nodes;
    LabelPacker packer;
    for (std::size_t i = 0; i < room.slots(); ++i) {
      const std::int64_t times = std::max<std::int64_t>(1, top / request - random.Between(0, 50));
      room.Give(Slot(i), {{kPods, std::min(top, times * request + random.Between(-1, 1))}});
      nodes.push_back(ToRecord(Node{"n"}, ResourceNames(), SharingSetup(), packer));
    }
    IdVector<Slot, std::int32_t> counts;
    FitKernel().Count(room, {{kPods, request}}, Eligibility({}, nodes), counts);
    for (std::size_t i = 0; i < room.slots(); ++i) {
      REQUIRE(counts[Slot(i)] == std::min(kMaxFit, room.At(Slot(i), kPods) / request));
    }
  }
}

TEST_CASE("Packed labels keep values of any size") {
  for (const std::size_t size : {0U, 1U, 254U, 255U, 256U, 510U, 700U}) {
    const Labels labels{{"a", std::string(size, '\xff')}, {"b", "after"}};
    const PackedLabels packed = LabelPacker().Pack(labels);
    CHECK(packed.Unpack() == labels);
    CHECK(packed.Find("b") == "after");
    CHECK(!packed.Find("c"));
  }
}

}  // namespace
}  // namespace gangfit::detail
