// The cycle of docs/cpp.md, with default options, however slow binds and victims are.
#include <cstdint>
#include <string>
#include <vector>

#include "gangfit/limits.h"
#include "tests/core/live_cluster.h"
#include "tests/support/catch.h"

namespace gangfit::test {
namespace {

TEST_CASE_METHOD(LiveCluster, "A commit marks its victims and keeps their room", "[commit]") {
  AddRack("r", 2);
  const std::vector<Pod> running = {Start("p0", "b-r-0"), Start("p1", "b-r-1")};
  const Gang urgent = Ask("urgent", 1, 5);
  const Commitment commitment = Commit(urgent);
  REQUIRE(commitment.evictions.size() == 1);
  const std::string victim = commitment.evictions[0].pod;
  CHECK(commitment.pods.at(0).waits_for == Names{victim});
  CHECK(commitment.pods.at(0).pod.priority == 5);

  Send({.pods = running});
  Pass(3600);
  CHECK(Stats().victims == Names{victim});
  CHECK(Place(urgent).lacking == 0);
  CHECK(VictimsOf(Place(Ask("rival", 1, 5))) == PodNames{victim == "p0" ? "p1" : "p0"});

  SECTION("until they have gone") {
    CHECK(Stats().reservations.at(0).pods.at(0).waits_for == Names{victim});
    Send({.removed_pods = {victim}});
    CHECK(Stats().reservations.at(0).pods.at(0).waits_for.empty());
    CHECK(FreeGpus(cluster) == 0);
  }
  SECTION("unless its pods are given up") {
    Remove(commitment);
    CHECK(Place(Ask("rival", 2, 5)).evictions.size() == 2);
  }
  CHECK(Stats().victims.empty());
}

TEST_CASE_METHOD(LiveCluster, "Two plans cannot commit one victim's room", "[commit]") {
  AddRack("r", 1);
  Start("low", "b-r-0");
  const Plan second = Place(Ask("second", 1, 5));
  Commit(Ask("first", 1, 5));
  const std::string before = ToJson(Stats());
  CHECK(absl::IsAborted(Commit(Ask("second", 1, 5), second).status()));
  CHECK(ToJson(Stats()) == before);
}

TEST_CASE_METHOD(LiveCluster, "Victims that another reservation waits for stay marked",
                 "[commit]") {
  AddRack("r", 2);
  const Commitment pair = Commit(Ask("pair", 2));
  Bind(pair);
  const Commitment first = Commit(Ask("first", 1, 5));
  const Gang gang = Ask("second", 1, 5);
  const PlaceOptions options{.use_releasing = true};
  const Plan plan = Must(Must(cluster.OpenSession()).Place(gang, options));
  const Commitment second = Must(cluster.Commit(gang, plan, {"s"}, options));
  Remove(first);
  CHECK(Stats().victims.size() == 2);
  Remove(second);
  CHECK(Stats().victims.empty());
}

TEST_CASE_METHOD(LiveCluster, "A late report of a victim ends no wait", "[commit]") {
  AddRack("r", 1);
  Pod victim = Start("low", "b-r-0");
  const Commitment urgent = Commit(Ask("urgent", 1, 5));
  SECTION("with its start filled in") { victim.started = 7; }
  SECTION("after one that shows it leaving") {
    Send({.pods = {GpuPod("low", "b-r-0", 1, PodState::kReleasing)}});
    Send({.pods = {victim}});
    CHECK(absl::IsAborted(cluster.Advance(urgent.reservation, LedgerStep::kCommit)));
  }
  Send({.pods = {victim}});
  CHECK(Stats().reservations.at(0).pods.at(0).waits_for == Names{"low"});
}

TEST_CASE_METHOD(LiveCluster, "A victim is not spared into a gang that has fallen", "[commit]") {
  AddRack("r", 3);
  Gang elastic = Ask("elastic", 3);
  elastic.root.min_pods = 2;
  Bind(Commit(elastic));
  const Commitment first = Commit(Ask("first", 1, 5));
  const Gang gang = Ask("second", 1, 5);
  const Commitment second = Commit(gang);
  REQUIRE(second.evictions.size() == 2);
  Remove(first);
  CHECK(Stats().victims.size() == 3);
  Remove(second);
  CHECK(Stats().victims.empty());
}

TEST_CASE_METHOD(LiveCluster, "A reserved pod whose node has gone is replaced", "[commit]") {
  AddRack("r", 2);
  const Gang gang = Ask("gang", 1);
  Send({.removed_nodes = {Commit(gang).pods.at(0).pod.node}});
  CHECK(Stats().reservations.at(0).pods.at(0).evicted);
  Commit(gang);
  AddRack("r", 2);
  CHECK(FreeGpus(cluster) == 1);
}

TEST_CASE_METHOD(LiveCluster, "A commit takes no stranger for a member", "[commit]") {
  AddRack("r", 2);
  Start("stranger", "b-r-0");
  const Gang gang = Ask("gang", 1);
  CHECK(Mentions(cluster.Commit(gang, Place(gang), {"stranger"}).status(), "taken"));
  Must(cluster.Reserve(gang, Place(gang), {"stranger"}));
  CHECK(Stats().gangs.empty());

  const Plan forged{.gang = "gang", .hold = Hold{"gang", 1000, {"b-r-1"}, At(kStart + 60)}};
  CHECK(Mentions(cluster.Commit(gang, forged, {}).status(), "priority"));
}

TEST_CASE_METHOD(LiveCluster, "A member has the priority of its commit", "[commit]") {
  AddRack("r", 1);
  Pod pod = Commit(Ask("high", 1, 9)).pods.at(0).pod;
  CHECK(Place(Ask("higher", 1, 10)).message.find("reserved") != std::string::npos);
  pod.priority = 0;
  Send({.pods = {pod}});
  CHECK(Place(Ask("low", 1, 1)).verdict == Verdict::kInfeasible);
}

TEST_CASE_METHOD(LiveCluster, "A gang with nobody left to evict waits too", "[commit]") {
  AddRack("r", 1);
  Send({.pods = {GpuPod("leaving", "b-r-0", 1, PodState::kReleasing)}});
  Gang gang = Ask("gang", 1, 5);
  CHECK(Place(gang).reason == Reason::kWaitingForRoom);
  gang.preempt = false;
  CHECK(Place(gang).verdict == Verdict::kInfeasible);
}

TEST_CASE_METHOD(LiveCluster, "A gang waits for releasing room before it evicts", "[commit]") {
  AddRack("r", 3);
  Start("p0", "b-r-0");
  Start("p1", "b-r-1");
  Send({.pods = {GpuPod("leaving", "b-r-2", 1, PodState::kReleasing)}});
  const Gang one = Ask("one", 1, 5);
  const Plan plan = Place(one);
  CHECK(plan.verdict == Verdict::kWaiting);
  CHECK(plan.reason == Reason::kWaitingForRoom);
  CHECK(Place(Ask("two", 2, 5)).evictions.size() == 1);
  CHECK(Must(Commit(one, plan)).pods.empty());
  CHECK(Stats().holds.at(0).nodes == Names{"b-r-2"});

  const Round round = RunRound({{one}});
  CHECK(round.gangs.at(0).needs_releasing);
  CHECK(round.gangs.at(0).plan.evictions.empty());
  CHECK(Must(CommitRound({{one}}, round)).at(0).pods.at(0).waits_for == Names{"leaving"});
  CHECK(Stats().holds.empty());
  CHECK(absl::IsAborted(Commit(one, plan).status()));
}

TEST_CASE_METHOD(LiveCluster, "A reserved gang is known until its last pod has gone", "[commit]") {
  AddRack("r", 2);
  Gang gang = Ask("pair", 2, 1);
  gang.queue = "research";
  const bool is_sent = GENERATE(false, true);
  if (is_sent) Send({.gangs = {gang.root}});
  const Commitment pair = Commit(gang);
  Bind(pair);
  CHECK(Stats().gangs == std::vector<KnownGang>{{"pair", 2, true, "research", "", 1}});
  CHECK(Place(Ask("urgent", 1, 5)).evictions.size() == 2);
  Send({.removed_pods = {pair.pods[0].pod.name}});
  CHECK(Stats().gangs.at(0).reserved);
  Remove(pair);
  CHECK(Stats().gangs == (is_sent ? std::vector<KnownGang>{{"pair"}} : std::vector<KnownGang>()));
}

TEST_CASE_METHOD(LiveCluster, "A deadline that the host chose shows and is renewed", "[commit]") {
  Send({.device_settings = DeviceSettings{.hold_timeout = absl::Seconds(30)}});
  AddRack("r", 1);
  const ReservationId id = Commit(Ask("gang", 1)).reservation;
  Pass(20);
  Must(cluster.Advance(id, LedgerStep::kRenew));
  Pass(49);
  CHECK(Stats().reservations.at(0).pods.at(0).deadline == At(kStart + 50));
  Pass(50);
  CHECK(FreeGpus(cluster) == 1);
  CHECK(absl::IsAborted(cluster.Advance(id, LedgerStep::kRenew)));
  CHECK(absl::IsAborted(cluster.Advance(id, LedgerStep::kCommit)));
}

TEST_CASE_METHOD(LiveCluster, "An id from before a restart names no new reservation", "[commit]") {
  LiveCluster earlier;
  earlier.AddRack("r", 1);
  AddRack("r", 1);
  Commit(Ask("gang", 1));
  Must(cluster.Advance(earlier.Commit(Ask("gang", 1)).reservation, LedgerStep::kRelease));
  CHECK(Stats().reserved == 1);
}

TEST_CASE_METHOD(LiveCluster, "A clock in the far future is refused", "[commit]") {
  AddRack("r", 1);
  const absl::Time slip =
      GENERATE(absl::InfiniteFuture(), absl::FromUnixSeconds(std::int64_t{kStart} * 1000),
               At(kStart) + absl::Hours(24 * 3650));
  CHECK(Mentions(cluster.Update({.removed_nodes = {"b-r-0"}, .now = slip}), "limit"));
  CHECK(Stats().nodes == 1);
  Pass(300 * 24 * 3600);
}

TEST_CASE_METHOD(LiveCluster, "A commit takes its victims off their budgets", "[commit]") {
  AddRack("r", 2);
  Start("p0", "b-r-0");
  Start("p1", "b-r-1");
  const Changes budget{.disruption_budgets = {{"web", {"p0", "p1"}, 1}}};
  Send(budget);
  const Gang second = Ask("second", 1, 5);
  const Plan elsewhere = Must(
      Must(cluster.OpenSession()).Place(second, {.masks = {{.deny = {Hosts(Place(second))}}}}));
  const Commitment first = Commit(Ask("first", 1, 5));
  CHECK(Mentions(Commit(second, elsewhere).status(), "budget"));
  Send(budget);  // its controller has not seen the eviction yet
  CHECK(Place(second).verdict == Verdict::kInfeasible);
  Remove(first);
  CHECK(Place(second).evictions.size() == 1);
  CHECK(Place(Ask("both", 2, 5)).verdict == Verdict::kInfeasible);
}

TEST_CASE_METHOD(LiveCluster, "A budget over many cheap victims is decided at once", "[commit]") {
  constexpr int kCheap = 1000;
  AddRack("r", kCheap + 8);
  Changes changes{.disruption_budgets = {{"web", {}, 3}}};
  for (int i = 0; i < kCheap + 8; ++i) {
    Pod& pod =
        changes.pods.emplace_back(GpuPod("p" + std::to_string(i), "b-r-" + std::to_string(i), 1));
    pod.priority = i < kCheap ? i % 4 : 4;
    if (i < kCheap) changes.disruption_budgets[0].pods.push_back(pod.name);
  }
  Send(changes);
  CHECK(Place(Ask("fits", 10, 5)).evictions.size() == 10);
  CHECK(Place(Ask("large", 12, 5)).verdict == Verdict::kInfeasible);
}

TEST_CASE_METHOD(LiveCluster, "Only the resource names in use count toward the limit", "[commit]") {
  AddRack("r", 1);
  Session early = Must(cluster.OpenSession());
  for (std::int64_t i = 0; i < 3 * limits::kResourceNames; ++i) {
    const Resources own = {{"example.com/r" + std::to_string(i), 1}};
    Send({.nodes = {{.name = "passing", .allocatable = own}}});
    const Gang gang{{.name = "gang", .pods = 1, .requests = own}};
    REQUIRE(Hosts(Place(gang)) == Names{"passing"});
    REQUIRE(Place({{.name = "gang",
                    .pods = 1,
                    .requests = {{"example.com/r" + std::to_string(i - 1), 1}}}})
                .verdict == Verdict::kInfeasible);
  }
  CHECK(FreeGpus(early) == 1);
  CHECK(FreeGpus(cluster) == 1);
}

TEST_CASE("A planned pod becomes the Pod to report", "[commit]") {
  Gang gang{.root = Leaf("gang", 2, 4), .priority = 7, .preemptible = false, .queue = "research"};
  const PoolPlan plan{{.gang = "gang", .pods = {{"", 1, "n", {{"gpu0"}}}}}, "away", 3};
  CHECK(Must(PodToReport(gang, plan, 0, "p")) == Pod{.name = "p",
                                                     .node = "n",
                                                     .requests = {{"gpu", 4}},
                                                     .gang = "gang",
                                                     .index = 1,
                                                     .devices = {{"gpu0"}},
                                                     .priority = 3,
                                                     .preemptible = false,
                                                     .queue = "research",
                                                     .pool = "away"});
  CHECK(absl::IsInvalidArgument(PodToReport(gang, plan, 1, "p").status()));
}

}  // namespace
}  // namespace gangfit::test
