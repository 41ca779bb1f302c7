// Pools on a live cluster: what a commit rechecks, and how borrowers, holds and time work there.
#include <cstdint>
#include <string>
#include <vector>

#include "tests/core/live_cluster.h"
#include "tests/support/catch.h"

namespace gangfit::test {
namespace {

// Pool "home" has rack "r", of two nodes, and lends it to "away", which has none.
struct Lender : LiveCluster {
  Gang owner = Ask("owner", 1, 0, {"home"});
  Gang borrower = Ask("borrower", 2, 9, {"away"});

  Lender() {
    setup = {{{"home"}, {"other"}, {"away", {"home"}}}, {{"x"}, {"y"}}};
    AddRack("r", 2, "home");
  }
};

TEST_CASE_METHOD(Lender, "A round is committed whole or not at all", "[commit][round]") {
  std::vector<GangRequest> gangs = {{owner}, {Ask("second", 1, 0, {"home"})}};
  Round round = RunRound(gangs);
  const std::string node = round.gangs.at(1).plan.pods.at(0).node;
  std::string cause;
  SECTION("a node is taken") {
    Start("late", node);
    cause = node;
  }
  SECTION("a node has changed its pool") {
    Send({.nodes = {{.name = node, .allocatable = {{"gpu", 1}}, .pool = "other"}}});
    cause = "not open";
  }
  SECTION("a node is held") {
    Send({.holds = {{"large", 0, {node}, At(kStart + 60)}}});
    cause = "held";
  }
  SECTION("a gang of the round has got a hold") {
    Send({.holds = {{"second", 0, {node}, At(kStart + 60)}}});
    cause = "has changed";
  }
  SECTION("the queue has reached its limit") {
    setup.queues[0].limits["gpu"] = 0.7;
    AddRack("s", 1, "home");
    Start("late", "b-s-0");
    cause = "limit";
  }
  SECTION("the gang has no such fallback") {
    round.gangs[1].priority = -1;
    cause = "priority -1";
  }
  SECTION("the gang has no such pool") {
    round.gangs[1].pool = "away";
    cause = "pool away";
  }
  const std::string before = ToJson(Stats());
  const absl::Status status = CommitRound(gangs, round).status();
  CAPTURE(status, cause);
  CHECK(absl::IsAborted(status));
  CHECK(Mentions(status, cause));
  CHECK(ToJson(Stats()) == before);
}

TEST_CASE_METHOD(Lender, "A victim that has come to outrank its evictor stays", "[commit][round]") {
  Start("p0", "b-r-0");
  Start("p1", "b-r-1");
  const std::vector<GangRequest> gangs = {{Ask("urgent", 2, 5, {"home"})}};
  const Round round = RunRound(gangs);
  Pod pod = GpuPod("p1", "b-r-1", 1);
  pod.priority = 6;
  Send({.pods = {pod}});
  CHECK(Mentions(CommitRound(gangs, round).status(), "may not evict"));
  Send({.removed_pods = {"p1"}});
  const Commitment urgent = Must(CommitRound(gangs, round)).at(0);
  CHECK(urgent.evictions == std::vector<Eviction>{{"p0", "b-r-0"}});
  CHECK(urgent.pods.at(0).waits_for == Names{"p0"});
  CHECK(urgent.pods.at(1).waits_for.empty());
}

TEST_CASE_METHOD(Lender, "A borrower yields to its lender", "[commit][round]") {
  Send({.pool_setup = setup});
  const Commitment borrowed =
      GENERATE(false, true) ? CommitRound({{borrower}}).at(0) : Commit(borrower);
  CHECK(borrowed.pods.at(0).pod.pool == "away");
  SECTION("while it is reserved") {}
  SECTION("when its pods are reported with no pool") {
    for (CommittedPod each : borrowed.pods) {
      each.pod.pool.clear();
      Send({.pods = {each.pod}});
    }
  }
  CHECK(Place(owner).evictions.size() == 2);
  const Commitment back = CommitRound({{owner}, {borrower}}).at(0);
  CHECK(back.evictions.size() == 2);
  CHECK(back.pods.at(0).waits_for.size() == 1);
  CHECK(absl::IsAborted(cluster.Advance(borrowed.reservation, LedgerStep::kCommit)));
  Remove(borrowed);
  Bind(back);
  CHECK(Place(borrower).verdict == Verdict::kInfeasible);
  CHECK(RunRound({{borrower}}).gangs.at(0).plan.evictions.empty());
}

TEST_CASE_METHOD(Lender, "A round gives releasing room to the first in turn", "[commit][round]") {
  Send({.pods = {GpuPod("leaving", "b-r-0", 1, PodState::kReleasing)}});
  owner.root.pods = 2;
  borrower.root.pods = 1;
  CHECK(Winners(RunRound({{borrower}, {owner}})) == Names{"owner"});

  // That room is not taken off the borrower's size twice, which would leave it no limit.
  AddRack("s", 1, "away");
  setup.queues = {{"x"}, {"y", 1, {{"gpu", 0.5}}}};
  borrower.queue = "y";
  CommitRound({{owner}});
  CHECK(RunRound({{borrower}}).gangs.at(0).plan.reason == Reason::kQueueLimit);
}

TEST_CASE_METHOD(LiveCluster, "A victim is spared if a new pod can wait for releasing room instead",
                 "[commit][round]") {
  Pod large = GpuPod("large", "n", 4);
  large.priority = 1;
  Send({.nodes = {{.name = "n", .allocatable = {{"gpu", 8}}}},
        .pods = {GpuPod("small", "n", 2), GpuPod("leaving", "n", 2, PodState::kReleasing), large}});
  const std::vector<GangRequest> gangs = {{{.root = Leaf("first", 1, 4), .priority = 9}},
                                          {{.root = Leaf("second", 1, 2), .priority = 8}}};
  const Round round = RunRound(gangs);
  CHECK(VictimsOf(round) == PodNames{"large"});
  for (const Commitment& each : Must(CommitRound(gangs, round)))
    CHECK_FALSE(each.pods.at(0).waits_for.empty());
}

TEST_CASE_METHOD(LiveCluster, "Sparing a victim leaves idle room to the first in turn",
                 "[commit][round]") {
  Pod large = GpuPod("large", "n", 4);
  large.priority = 1;
  Send({.nodes = {{.name = "n", .allocatable = {{"gpu", 9}}}},
        .pods = {GpuPod("small", "n", 2), GpuPod("leaving", "n", 2, PodState::kReleasing), large}});
  const std::vector<GangRequest> gangs = {{{.root = Leaf("second", 1, 2), .priority = 8}},
                                          {{.root = Leaf("urgent", 1, 1), .priority = 100}},
                                          {{.root = Leaf("first", 1, 4), .priority = 9}}};
  const Round round = RunRound(gangs);
  CHECK(VictimsOf(round) == PodNames{"large"});
  for (const auto& each : round.gangs) CHECK(each.needs_releasing == (each.plan.gang != "urgent"));
  CHECK(Must(CommitRound(gangs, round)).at(0).pods.at(0).waits_for.empty());
}

TEST_CASE_METHOD(Lender, "A hold stays in its pool though another has more idle room", "[round]") {
  AddRack("s", 2, "other");
  Send({.pool_setup = setup});
  const std::string held = GENERATE("r", "s");
  const std::string pool = held == "r" ? "home" : "other";
  for (const std::string& node : {std::string("b-r-0"), std::string("b-s-0"), "b-" + held + "-1"})
    Start("on-" + node, node);
  const Hold hold{"gang",          0,     {"b-" + held + "-0", "b-" + held + "-1"},
                  At(kStart + 60), false, pool};
  Send({.holds = {hold}});
  Gang gang = Ask("gang", 2, 0, {"home", "other"});
  gang.hold_until = hold.until;
  CHECK(Place(gang).hold.value_or(Hold()).nodes == hold.nodes);
}

TEST_CASE_METHOD(Lender, "A pool that takes not even a leader does not come closest", "[round]") {
  Send({.nodes = {{.name = "big", .allocatable = {{"gpu", 6}, {"cpu", 8}}, .pool = "other"}},
        .pool_setup = setup});
  Gang gang = Ask("gang", 1, 0, {"home", "other"});
  gang.root = {
      .name = "gang",
      .groups = {{.name = "leader", .pods = 1, .requests = {{"cpu", 4}}}, Leaf("worker", 8, 1)}};
  CHECK(Place(gang).message.starts_with("in pool other"));
}

TEST_CASE_METHOD(Lender, "A refusal is that of the pool that comes closest", "[round]") {
  AddRack("s", 3, "other");
  AddRack("t", 1, "other");
  Send({.pool_setup = setup});
  Gang gang = Ask("gang", 4, 0, {"home", "other"});
  gang.root.required = "rack";
  Reason reason = Reason::kNoDomainFits;
  SECTION("by its best rack") {}
  SECTION("where the other has enough nodes too") { AddRack("u", 2, "home"); }
  SECTION("but for a hold") {
    gang.root.pods = 3;
    Send({.holds = {{"large", 0, {"b-s-0"}, At(kStart + 60), true}}});
    reason = Reason::kHeld;
  }
  const Plan plan = Place(gang);
  CHECK(plan.reason == reason);
  CHECK(plan.message.starts_with("in pool other"));
}

TEST_CASE_METHOD(Lender, "A hold binds by pool before priority", "[commit][round]") {
  Send({.pool_setup = setup});
  Start("stays", "b-r-0");
  borrower.hold_until = At(kStart + 600);
  CommitRound({{borrower}});
  REQUIRE(Stats().holds.at(0).pool == "away");
  CHECK(Hosts(Place(owner)) == Names{"b-r-1"});
  CHECK_FALSE(Place(owner).guest);
  CHECK(Winners(RunRound({{borrower}, {owner}})) == Names{"owner"});

  Send({.holds = {{"owner", 0, {"b-r-1"}, At(kStart + 600), true}}, .removed_holds = {"borrower"}});
  CHECK(RunRound({{Ask("small", 1, 9, {"away"})}}).gangs.at(0).plan.reason == Reason::kHeld);
}

TEST_CASE_METHOD(Lender, "Place and Check keep a gang to one of its pools", "[commit][round]") {
  AddRack("s", 1, "other");
  const Plan anywhere = Place(Ask("owner", 3));
  CHECK(Hosts(Place(Ask("gang", 1, 0, {"other"}))) == Names{"b-s-0"});
  CHECK(Place(borrower).message.find("no pool set-up") != std::string::npos);

  Send({.pool_setup = setup});
  Session session = Must(cluster.OpenSession());
  CHECK(Hosts(Placed(session, borrower)) == Names{"b-r-0", "b-r-1"});
  CHECK(Place(Ask("owner", 3)).verdict == Verdict::kInfeasible);
  CHECK(Mentions(session.Check(Ask("owner", 3), anywhere), "not open"));
  borrower.preemptible = false;
  CHECK(Place(borrower).reason == Reason::kNoEligibleNode);
  CHECK(Mentions(session.Place(Ask("gang", 1, 0, {"odd"})).status(), "unknown pool"));
}

TEST_CASE_METHOD(Lender, "Place evicts in the pool with the cheapest victims", "[commit][round]") {
  AddRack("s", 1, "other");
  std::vector<Pod> pods = {GpuPod("p0", "b-r-0", 1), GpuPod("p1", "b-r-1", 1),
                           GpuPod("cheap", "b-s-0", 1)};
  pods[0].priority = pods[1].priority = 3;
  Send({.pods = pods, .pool_setup = setup});
  const Gang gang = Ask("urgent", 1, 5);
  CHECK(Place(gang).optimal);
  const Commitment commitment = Commit(gang);
  CHECK(commitment.evictions.at(0).pod == "cheap");
  CHECK(commitment.pods.at(0).pod.pool == "other");
}

TEST_CASE_METHOD(LiveCluster, "A hold of a round binds the gangs after it", "[round][lifetime]") {
  AddRack("r", 2);
  Pod stays = GpuPod("stays", "b-r-0", 1);
  stays.preemptible = false;
  Send({.pods = {stays}});
  Gang large = Ask("large", 2, 1);
  large.hold_until = At(kStart + 600);
  const std::vector<GangRequest> gangs = {{large}, {Ask("small", 1)}};
  const Round round = RunRound(gangs);
  CHECK(round.gangs.at(1).plan.reason == Reason::kHeld);
  CHECK(Must(CommitRound(gangs, round)).empty());
  CHECK(Stats().holds.at(0).nodes == Names{"b-r-0", "b-r-1"});
  SECTION("until it is placed") {
    Send({.removed_pods = {"stays"}});
    CHECK(CommitRound(gangs).at(0).gang == "large");
  }
  SECTION("unless its queue's limit bars it") {
    setup.queues = {{"x", 1, {{"gpu", 0.5}}}, {"y"}};
    Gang small = Ask("small", 1);
    small.queue = "y";
    CHECK(CommitRound({{large}, {small}}).at(0).gang == "small");
  }
  CHECK(Stats().holds.empty());
}

TEST_CASE_METHOD(LiveCluster, "A gang in a round waits, grows and has spares",
                 "[round][lifetime]") {
  AddRack("r", 2);
  AddRack("s", 3);
  Gang gang = Ask("gang", 2);
  gang.root.preferred = "rack";
  const auto plan = [&] { return RunRound({{gang}}).gangs.at(0).plan; };
  REQUIRE(Hosts(plan()).at(0) == "b-r-0");
  SECTION("waiting") {
    for (const char* node : {"b-r-0", "b-s-0", "b-s-1"}) Start(node, node);
    gang.wait = Wait{1, At(kStart + 60)};
    CHECK(plan().reason == Reason::kWaitingForLocality);
    Pass(60);
    CHECK(plan().pods.size() == 2);
  }
  SECTION("growth") {
    gang.root.max_pods = 3;
    CHECK(Hosts(plan()).at(0).starts_with("b-s"));
  }
  SECTION("spares") {
    gang.root.spares = 1;
    gang.root.required = "rack";
    CHECK(Winners(RunRound({{gang}, {Ask("rest", 3)}})) == Names{"gang"});
    Bind(CommitRound({{gang}}).at(0));
    Pass(500);
    CommitRound({{gang}});
    Pass(1000);
    CHECK(Stats().holds.at(0).nodes == Names{"b-s-2"});
  }
}

TEST_CASE_METHOD(LiveCluster, "A round repairs a gang within its budgets", "[round][lifetime]") {
  AddRack("r", 2);
  Gang gang = Ask("gang", 2);
  gang.root.required = "rack";
  gang.repair = true;
  const Commitment first = CommitRound({{gang}}).at(0);
  Bind(first);
  AddRack("s", 2);
  Send({.removed_nodes = {first.pods[1].pod.node}});
  const std::string survivor = first.pods[0].pod.name;
  Send({.disruption_budgets = {{"none", {survivor}, 0}}});
  CHECK(CommitRound({{gang}}).empty());
  Send({.removed_disruption_budgets = {"none"}});
  const Commitment repair = CommitRound({{gang}}).at(0);
  CHECK(repair.evictions.at(0).reason == EvictionReason::kMoved);
  REQUIRE(repair.pods.size() == 2);
  CHECK(repair.pods[0].waits_for == Names{survivor});
}

TEST_CASE_METHOD(LiveCluster, "A round leaves no gang in part that has grown since", "[round]") {
  AddRack("r", 3);
  Bind(CommitRound({{Ask("low", 2)}}).at(0));
  const std::vector<GangRequest> gangs = {{Ask("low", 2)}, {Ask("high", 2, 5)}};
  const Round round = RunRound(gangs);
  AddRack("s", 1);
  Bind(CommitRound({{Ask("low", 3), {.masks = {{.allow = Names{"b-s-0"}}}}}}).at(0));
  CHECK(Mentions(CommitRound(gangs, round).status(), "in part"));
}

TEST_CASE_METHOD(LiveCluster, "A queue takes back what another has just grown by", "[round]") {
  AddRack("r", 3);
  setup.queues = {{"x"}, {"y"}};
  Gang elastic = Ask("elastic", 3);
  elastic.root.min_pods = 1;
  Send({.pods = {{.name = "first", .node = "b-r-0", .requests = {{"gpu", 1}}, .gang = "elastic"}}});
  Gang pair = Ask("pair", 2);
  pair.queue = "y";
  const Round round = RunRound({{elastic}, {pair}});
  CHECK(Winners(round) == Names{"pair"});
  CHECK(VictimsOf(round).empty());
}

TEST_CASE_METHOD(LiveCluster, "A gang that is evicted or faulty loses its hold", "[round]") {
  AddRack("r", 2);
  Gang low = Ask("low", 1);
  low.root.spares = 1;
  Bind(CommitRound({{low}}).at(0));
  REQUIRE(Stats().holds.size() == 1);
  const bool is_faulty = GENERATE(false, true);
  if (is_faulty) low.queue = "deleted";
  const std::vector<GangRequest> gangs = {{low}, {is_faulty ? Ask("next", 1) : Ask("next", 2, 5)}};
  const Round round = RunRound(gangs);
  CHECK(round.gangs.at(1).plan.reason ==
        (is_faulty ? Reason::kInvalidGang : Reason::kNoDomainFits));
  CHECK(Must(CommitRound(gangs, round)).at(0).gang == "next");
  CHECK(Stats().holds.empty());
}

TEST_CASE_METHOD(LiveCluster, "No gang is admitted to a permanent pod's room", "[round]") {
  AddRack("r", 2);
  Pod daemon = GpuPod("daemon", "b-r-0", 1);
  daemon.permanent = true;
  daemon.preemptible = false;
  Send({.pods = {daemon, GpuPod("passing", "b-r-1", 1)}});
  Session session = Must(cluster.OpenSession());
  CHECK(Must(session.Admit({}, Ask("one", 1))).at(0).plan.verdict == Verdict::kPlaced);
  CHECK(Must(session.Admit({}, Ask("two", 2))).at(0).plan.verdict == Verdict::kInfeasible);
}

TEST_CASE_METHOD(LiveCluster, "A round that stops early on releasing room is undecided",
                 "[round]") {
  AddRack("r", 24);
  for (int i = 0; i < 24; ++i)
    Send({.pods = {GpuPod("p" + std::to_string(i), "b-r-" + std::to_string(i), 1,
                          PodState::kReleasing)}});
  const Gang gang{
      {.name = "gang", .groups = {Leaf("a", 3, 1, "rack"), Leaf("b", 4, 1), Leaf("c", 5, 1)}}};
  for (std::int64_t budget = 1; budget < 100'000; budget *= 2)
    CHECK(RunRound({{gang, {.budget = budget}}}).gangs.at(0).plan.verdict != Verdict::kInfeasible);
}

TEST_CASE("Claimed devices count in a queue's cost and limits", "[round][claims]") {
  World world{.cluster = {.nodes = {{.name = "n", .allocatable = {{"gpu", 8}}}}},
              .setup = {.queues = {{"x", 1, {{"gpu", 0.5}}}}}};
  for (int id = 0; id < 8; ++id) {
    world.cluster.nodes[0].devices.push_back(
        {.id = std::to_string(id), .resource = "gpu", .attributes = {{"type", "gpu"}}});
  }
  world.cluster.pods = {{.name = "old", .node = "n", .devices = {{.id = "0", .request = "gpu"}}}};
  const std::string resource = GENERATE("gpu", "");
  const DeviceClaim claim{{{.name = "gpu", .resource = resource}}};
  world.gangs = {{{{.name = "gang", .pods = 6, .min_pods = 1, .claims = {claim}}}}};
  const Round round = Run(world);
  CHECK(round.gangs.at(0).plan.pods.size() == 3);
  CHECK(round.pools.at(0).queues.at(0).cost == 0.5);

  world.gangs[0].gang.root.min_pods = 4;
  const Plan refused = Run(world).gangs.at(0).plan;
  CHECK(refused.pods.empty());
  CHECK((refused.reason == Reason::kQueueLimit) == !resource.empty());
}

TEST_CASE("Shares count in a queue's cost and limits", "[round][sharing]") {
  World world{.cluster = {.nodes = {{.name = "n", .allocatable = {{"gpu", 2}}}}},
              .setup = {.queues = {{"x", 1, {{"gpu", 0.5}}}}}};
  for (const char* id : {"0", "1"})
    world.cluster.nodes[0].devices.push_back({.id = id, .resource = "gpu", .memory = 80});
  const Share quarter = GENERATE(Share{.resource = "gpu", .memory = 20},
                                 Share{.resource = "gpu", .memory_percent = 25},
                                 Share{.resource = "gpu", .memory = 1, .cores = 25});
  world.cluster.pods = {{.name = "old", .node = "n", .devices = {{"0"}}, .shares = {quarter}}};
  world.gangs = {{{{.name = "gang", .pods = 6, .min_pods = 1, .shares = {quarter}}}}};
  const Round round = Run(world);
  CHECK(round.gangs.at(0).plan.pods.size() == 3);
  CHECK(round.pools.at(0).queues.at(0).cost == 0.5);
  CHECK(round.pools.at(0).queues.at(0).demand == 0.875);
  world.gangs[0].gang.root.min_pods = 4;
  CHECK(Run(world).gangs.at(0).plan.reason == Reason::kQueueLimit);
}

}  // namespace
}  // namespace gangfit::test
