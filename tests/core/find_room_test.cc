// The ways to find room where two of them meet, one small case each.
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/advice.h"
#include "gangfit/pools.h"
#include "tests/support/builders.h"

namespace gangfit::test {
namespace {

Names EvictedBy(const Plan& plan) {
  Names pods;
  for (const Eviction& eviction : plan.evictions) pods.push_back(eviction.pod);
  return pods;
}

Pod WholeNodePod(std::string name, std::string node, std::int32_t priority = 0,
                 std::string gang = "") {
  Pod pod = GpuPod(std::move(name), std::move(node), 8);
  pod.priority = priority;
  pod.gang = std::move(gang);
  return pod;
}

Gang Urgent(std::int64_t pods, std::string required = "rack") {
  return {.root = Leaf("gang", pods, 8, std::move(required)), .priority = 9, .preempt = true};
}

const Remedy* RemedyOfKind(const Explanation& explanation, RemedyKind kind) {
  for (const Remedy& remedy : explanation.remedies) {
    if (remedy.kind == kind) return &remedy;
  }
  return nullptr;
}

TEST_CASE("A repair evicts the lowest priority that it must", "[find_room]") {
  Changes cluster = Racks({{"b", "r0", {8}}, {"b", "r1", {8, 8}}, {"b", "r2", {8, 8}}});
  cluster.pods = {WholeNodePod("own", "b-r0-0", 9, "gang"), WholeNodePod("high", "b-r1-0", 5),
                  WholeNodePod("low-0", "b-r2-0"), WholeNodePod("low-1", "b-r2-1")};
  Gang gang = Urgent(2);
  gang.repair = true;
  const Plan plan = PlacedOn(cluster, gang);
  CHECK(Hosts(plan) == Names{"b-r2-0", "b-r2-1"});
  CHECK(EvictedBy(plan) == Names{"low-0", "low-1", "own"});
  CHECK(plan.optimal);

  gang.preempt = false;
  CHECK(Must(Open(cluster).Place(gang)).verdict == Verdict::kInfeasible);
}

TEST_CASE("A gang evicts in the holds that it may enter", "[find_room]") {
  Changes cluster = Racks({{"b", "r0", {8, 8}}});
  cluster.pods = {WholeNodePod("first", "b-r0-0", 20), WholeNodePod("low", "b-r0-1")};
  cluster.holds = {{"large", 20, {"b-r0-0", "b-r0-1"}, At(100)}};
  SECTION("as a guest") {
    Gang gang = Urgent(1);
    const Plan plan = PlacedOn(cluster, gang);
    CHECK(EvictedBy(plan) == Names{"low"});
    CHECK(plan.guest);
    gang.preemptible = false;
    CHECK(Must(Open(cluster).Place(gang)).reason == Reason::kHeld);
  }
  SECTION("as one that the holder waits for") {
    cluster.pods[0].gang = "gang";
    cluster.holds[0].closed = true;
    const Plan plan = PlacedOn(cluster, Urgent(2));
    CHECK(EvictedBy(plan) == Names{"low"});
    CHECK_FALSE(plan.guest);
    const Round round = Must(Open(cluster).RunRound({}, {{{Urgent(2).root, 20}}}));
    CHECK(EvictedBy(round.gangs.at(0).plan) == Names{"low"});
  }
}

TEST_CASE("A repair that leaves a hold has no right to enter it", "[find_room]") {
  Changes cluster = Racks({{"b", "r0", {8}}, {"b", "r1", {8, 8}}});
  cluster.pods = {WholeNodePod("own", "b-r0-0", 9, "gang")};
  cluster.holds = {{"large", 20, {"b-r0-0", "b-r1-0", "b-r1-1"}, At(100)}};
  Gang gang = Urgent(2);
  gang.repair = true;
  const Plan plan = Must(Open(cluster).Place(gang));
  CHECK(plan.verdict == Verdict::kInfeasible);
  CHECK(plan.reason == Reason::kHeld);
}

TEST_CASE("An undecided gang keeps a hold that has drained", "[find_room]") {
  Changes cluster = Racks({{"b", "r0", {8, 8}}});
  cluster.holds = {{"gang", 9, {"b-r0-0", "b-r0-1"}, At(100)}};
  Gang gang = Urgent(2);
  gang.hold_until = At(100);
  const Plan plan = Must(Open(cluster).Place(gang, {.budget = 1}));
  REQUIRE(plan.verdict == Verdict::kUndecided);
  CHECK(plan.hold == cluster.holds[0]);
}

TEST_CASE("Evicting a large owner takes work by its size, and not by its square", "[find_room]") {
  constexpr std::int32_t kPods = 3'000;
  Changes cluster = Racks({{"b", "r0", {8}}});
  Gang gang = Urgent(1);
  gang.root.exclusive = {"rack", "key"};
  cluster.gangs = {{.name = "other", .pods = kPods, .exclusive = gang.root.exclusive}};
  for (std::int32_t i = 0; i < kPods; ++i)
    cluster.pods.push_back(
        {.name = std::to_string(i), .node = "b-r0-0", .gang = "other", .index = i});
  const Plan plan = Must(Open(cluster).Place(gang));
  CHECK(std::ssize(plan.evictions) == kPods);
  CHECK(plan.work < std::int64_t{500} * kPods);
}

TEST_CASE("Room to grow never makes a gang wait for a score that it could have", "[find_room]") {
  const Changes cluster =
      Racks({{"a", "r0", {8, 8}}, {"b", "r0", {8}}, {"b", "r1", {8}}, {"b", "r2", {8}}});
  Gang gang{Leaf("gang", 2, 8, "block")};
  gang.root.preferred = "rack";
  gang.root.max_pods = 3;
  CHECK(Hosts(PlacedOn(cluster, gang)).at(0).starts_with("b-"));
  gang.wait = {0.9, At(100)};
  CHECK(Hosts(PlacedOn(cluster, gang)) == Names{"a-r0-0", "a-r0-1"});
}

TEST_CASE("Of equally cheap victims, those go that leave room to grow", "[find_room]") {
  Changes cluster = Racks({{"b", "r0", {8}}, {"b", "r1", {16}}});
  cluster.pods = {WholeNodePod("small", "b-r0-0"), GpuPod("wide", "b-r1-0", 16)};
  Gang gang = Urgent(1);
  REQUIRE(EvictedBy(PlacedOn(cluster, gang)) == Names{"small"});
  gang.root.max_pods = 2;
  CHECK(EvictedBy(PlacedOn(cluster, gang)) == Names{"wide"});
  cluster.pods[1].eviction_cost = 2;
  CHECK(EvictedBy(PlacedOn(cluster, gang)) == Names{"small"});
}

TEST_CASE("A repair goes where its gang can grow", "[find_room]") {
  Changes cluster = Racks({{"b", "r0", {8}}, {"b", "r1", {8, 8}}, {"b", "r2", {8, 8, 8}}});
  cluster.pods = {WholeNodePod("own", "b-r0-0", 9, "gang")};
  Gang gang = Urgent(2);
  gang.repair = true;
  gang.root.max_pods = 3;
  CHECK(Hosts(PlacedOn(cluster, gang)) == Names{"b-r2-0", "b-r2-1"});
}

TEST_CASE("Keys are judged once the victims are gone", "[find_room]") {
  Changes cluster = Racks({{"b", "r0", {1}}, {"b", "r1", {8, 1}}});
  Group other{.name = "other", .pods = 1};
  Gang gang = Urgent(1, "");
  std::string node = "b-r0-0";
  SECTION("a mate") { other.together = gang.root.together = {"rack", "key"}; }
  SECTION("an owner") {
    other.exclusive = gang.root.exclusive = {"rack", "key"};
    node = "b-r1-1";
  }
  cluster.gangs = {other};
  cluster.pods = {{.name = "tiny", .node = node, .gang = "other"}};
  const Plan plan = PlacedOn(cluster, gang);
  CHECK(Hosts(plan) == Names{"b-r1-0"});
  CHECK(plan.evictions == std::vector<Eviction>{{"tiny", node, EvictionReason::kLowerPriority}});
  CHECK(plan.optimal);
  // The victim takes no room that the gang needs, and still a round must not keep it at its end.
  const Round round = Must(Open(cluster).RunRound({}, {{gang}}));
  CHECK(round.gangs.at(0).plan.evictions == plan.evictions);
}

TEST_CASE("Remedies and near misses count the right to evict", "[find_room]") {
  Changes cluster = Racks({{"b", "r0", {8, 8, 8, 8}}, {"b", "r1", {8}}});
  cluster.nodes[3].unschedulable = true;
  for (const char* node : {"b-r0-0", "b-r0-1", "b-r0-2"})
    cluster.pods.push_back(WholeNodePod(node, node));
  const Explanation explanation = Must(Open(cluster).Explain(Urgent(4)));
  CHECK(explanation.near_misses.at(0).fitting == 3);
  for (const RemedyKind kind :
       {RemedyKind::kLevel, RemedyKind::kFewerPods, RemedyKind::kUncordon}) {
    const Remedy* const remedy = RemedyOfKind(explanation, kind);
    CHECK((remedy != nullptr && !remedy->plan.evictions.empty()));
    if (remedy != nullptr && kind == RemedyKind::kFewerPods) CHECK(remedy->count == 3);
    if (remedy != nullptr && kind == RemedyKind::kUncordon) CHECK(remedy->nodes == Names{"b-r0-3"});
  }
}

TEST_CASE("A gang that is undecided on idle room still evicts, holds and gets remedies",
          "[find_room]") {
  // The racks have room for 24 pairs, and for a 25th once "low" has gone. The pairs' spreads leave
  // them to the search, which cannot prove that. They bind only on one large node, alone in its
  // rack.
  std::vector<Rack> racks(12, {"b", "", {8, 8, 8, 8, 8}});
  for (std::size_t i = 0; i < racks.size(); ++i) racks[i].name = "r" + std::to_string(i);
  racks[0].gpus.push_back(8);
  racks.push_back({"b", "large", {16}});
  Changes cluster = Racks(racks);
  cluster.pods = {WholeNodePod("low", "b-r0-5")};
  Gang gang{{.name = "gang", .groups = {Leaf("a", 2, 8, "rack"), Leaf("b", 2, 8, "rack")}}, 9};
  gang.root.groups[0].replicas = 12;
  gang.root.groups[1].replicas = 13;
  for (Group& group : gang.root.groups) group.spread_pods = {"host", 1};
  gang.hold_until = At(100);
  const PlaceOptions options{.budget = 1'000'000};
  const Explanation explanation = Must(Open(cluster).Explain(gang, options));
  REQUIRE(explanation.plan.verdict == Verdict::kUndecided);
  CHECK(explanation.plan.hold.value_or(Hold()).nodes.size() == 50);
  CHECK(RemedyOfKind(explanation, RemedyKind::kEvict) != nullptr);

  gang.preempt = true;
  const Plan plan = PlacedOn(cluster, gang, options);
  CHECK(EvictedBy(plan) == Names{"low"});
  CHECK_FALSE(plan.optimal);
}

TEST_CASE("Idle room goes before releasing room that is no better", "[find_room]") {
  Changes cluster = Racks({{"b", "r0", {8, 8}}});
  cluster.pods = {GpuPod("leaving", "b-r0-0", 8, PodState::kReleasing)};
  Gang gang{Leaf("gang", 1, 8)};
  CHECK(Hosts(PlacedOn(cluster, gang, {.use_releasing = true})) == Names{"b-r0-1"});
  gang.root.min_pods = std::exchange(gang.root.pods, 2);
  CHECK(PlacedOn(cluster, gang, {.use_releasing = true}).pods.size() == 2);
}

}  // namespace
}  // namespace gangfit::test
