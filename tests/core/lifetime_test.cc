// Holds, keys, growth, spares, waiting and repair, as a host uses them.
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/builders.h"

namespace gangfit::test {
namespace {

Hold HoldOf(const Plan& plan) { return plan.hold.value_or(Hold()); }

// Rack r0 has one pod in the way of a gang of two nodes, and r1 has two.
Changes Busy() {
  Changes changes = Racks({{"b", "r0", {8, 8}}, {"b", "r1", {8, 8}}});
  changes.pods = {GpuPod("a", "b-r0-0", 8), GpuPod("b", "b-r1-0", 8), GpuPod("c", "b-r1-1", 8)};
  for (Pod& pod : changes.pods) pod.preemptible = false;
  changes.now = At(10);
  return changes;
}

Gang Large() { return {.root = Leaf("large", 2, 8, "rack"), .priority = 5, .hold_until = At(100)}; }

void Report(Changes& changes, const Gang& gang, const Plan& plan) {
  for (const PlacedPod& pod : plan.pods) {
    const Group& leaf = gang.root.groups.empty() ? gang.root : gang.root.groups[0];
    changes.pods.push_back({.name = plan.gang + "-" + pod.group + "-" + std::to_string(pod.index),
                            .node = pod.node,
                            .requests = leaf.requests,
                            .gang = plan.gang,
                            .group = pod.group,
                            .index = pod.index,
                            .guest = plan.guest});
  }
}

TEST_CASE("A hold keeps others out until it ends", "[lifetime]") {
  Cluster cluster;
  Must(cluster.Update(Busy()));
  Session early = Must(cluster.OpenSession());
  const Hold hold = HoldOf(Must(early.Place(Large())));
  REQUIRE(hold == Hold{"large", 5, {"b-r0-0", "b-r0-1"}, At(100)});
  Gang small{.root = Leaf("small", 1, 1), .priority = 5, .preemptible = false};
  const Plan outdated = Placed(early, small);
  Must(cluster.Update({.holds = {hold}}));
  CHECK(absl::IsAborted(cluster.Reserve(small, outdated, {"p"}).status()));

  const auto place = [&] { return Must(Must(cluster.OpenSession()).Place(small)); };
  CHECK(place().reason == Reason::kHeld);
  CHECK(place().blocker.ruled_out.at(0) == RuledOut{Cause::kHeld, "", 2});
  CHECK(Must(Must(cluster.OpenSession()).RunRound({}, {{small}})).gangs.at(0).plan.reason ==
        Reason::kHeld);
  SECTION("a higher priority enters") { small.priority = 6; }
  SECTION("it expires") { Must(cluster.Update({.now = At(100)})); }
  SECTION("it is removed") { Must(cluster.Update({.removed_holds = {"large"}})); }
  CHECK(place().verdict == Verdict::kPlaced);
}

TEST_CASE("Totals, releasing pods and applied ones drain too", "[lifetime]") {
  Changes changes = Racks({{"b", "r0", {8, 8, 8}}});
  changes.nodes[0].used = {{"gpu", 1}};
  changes.pods = {GpuPod("leaving", "b-r0-1", 8, PodState::kReleasing)};
  Session session = Open(changes);
  const Gang other{Leaf("other", 1, 8)};
  Must(session.Apply(other, Placed(session, other)));
  Gang gang = Large();
  gang.root.pods = 3;
  CHECK(HoldOf(Must(session.Place(gang))).nodes.size() == 3);
  gang.root.pods = 4;
  CHECK_FALSE(Must(session.Place(gang)).hold);
}

TEST_CASE("A guest yields, and the room that it leaves is held", "[lifetime]") {
  Changes changes = Busy();
  changes.holds = {HoldOf(Must(Open(changes).Place(Large())))};
  const Gang small{Leaf("small", 1, 1)};
  const Plan visit = PlacedOn(changes, small);
  REQUIRE(visit.guest);
  Report(changes, small, visit);
  CHECK(Must(Open(changes).Place(Large())).verdict == Verdict::kInfeasible);

  changes.pods.erase(changes.pods.begin());
  const Plan plan = PlacedOn(changes, Large());
  REQUIRE(plan.evictions == std::vector<Eviction>{{"small--0", "b-r0-1", EvictionReason::kGuest}});
  changes.holds = {HoldOf(plan)};
  changes.pods.back().state = PodState::kReleasing;
  CHECK(Must(Open(changes).Place(small)).reason == Reason::kHeld);
  CHECK(HoldOf(PlacedOn(changes, Large(), {.use_releasing = true})) == changes.holds[0]);

  changes.pods.back().state = PodState::kRunning;
  changes.pods.back().guest = false;
  CHECK_FALSE(Open(changes).Check(Large(), plan).ok());
}

TEST_CASE("A guest yields its exclusive domain, and stays a guest when it grows", "[lifetime]") {
  Changes changes = Racks({{"b", "r0", {9, 9}}, {"b", "r1", {1}}});
  changes.holds = {{"large", 5, {"b-r0-0", "b-r0-1"}, At(100)}};
  Gang large = Large();
  Gang small{Leaf("small", 2, 1)};
  small.root.exclusive = large.root.exclusive = {"host", "imex"};
  changes.gangs = {small.root};
  changes.pods = {{.name = "first",
                   .node = "b-r0-0",
                   .requests = {{"gpu", 1}},
                   .gang = "small",
                   .guest = true}};
  const Plan more = PlacedOn(changes, small);
  REQUIRE(Hosts(more) == Names{"b-r1-0"});
  Report(changes, small, more);
  CHECK(PlacedOn(changes, large).evictions.size() == 2);
}

TEST_CASE("A hold waits for no permanent pod, and not against a gang that it waits for",
          "[lifetime]") {
  Changes changes = Busy();
  changes.pods[0].permanent = true;
  CHECK(HoldOf(Must(Open(changes).Place(Large()))).nodes == Names{"b-r1-0", "b-r1-1"});
  changes.pods[1].permanent = true;
  CHECK_FALSE(Must(Open(changes).Place(Large())).hold);

  changes = Busy();
  changes.holds = {HoldOf(Must(Open(changes).Place(Large())))};
  changes.pods[0].gang = "awaited";
  const Plan plan = PlacedOn(changes, {Leaf("awaited", 2, 8, "rack")});
  CHECK((Hosts(plan) == Names{"b-r0-1"} && !plan.guest));
}

TEST_CASE("A gang that would never yield takes only its minimum from a hold", "[lifetime]") {
  Changes changes = Racks({{"b", "r0", {8, 8}}});
  changes.pods = {GpuPod("own", "b-r0-0", 1)};
  changes.pods[0].gang = "gang";
  changes.holds = {{"large", 5, {"b-r0-0", "b-r0-1"}, At(100)}};
  Gang gang{.root = Leaf("gang", 16, 1), .preemptible = false};
  gang.root.min_pods = 3;
  CHECK(PlacedOn(changes, gang).pods.size() == 2);

  changes.pods.push_back(GpuPod("leaving", "b-r0-0", 7, PodState::kReleasing));
  CHECK(Hosts(PlacedOn(changes, gang, {.use_releasing = true})) == Names{"b-r0-1", "b-r0-1"});
}

TEST_CASE("A repair too takes only its minimum from a hold", "[lifetime]") {
  Changes changes = Racks({{"b", "r0", {8}}, {"b", "r1", {64}}});
  changes.pods = {Member("head", 0, "b-r1-0"), Member("w", 0, "b-r0-0")};
  changes.pods[0].requests = {{"gpu", 1}};
  changes.pods[1].requests = {{"gpu", 8}};
  changes.holds = {{"large", 5, {"b-r1-0"}, At(100)}};
  Gang gang{.root = {.name = "gang", .groups = {Leaf("head", 1, 1), Leaf("w", 7, 8, "rack")}},
            .repair = true};
  gang.root.groups[1].min_pods = 2;
  CHECK(Hosts(PlacedOn(changes, gang)) == Names{"b-r1-0", "b-r1-0"});
}

TEST_CASE("Only the exclusive group of a gang holds whole domains", "[lifetime]") {
  Changes changes = Racks({{"b", "r0", {8, 0}}, {"b", "r1", {1, 1}}});
  changes.pods = {GpuPod("other", "b-r0-0", 1)};
  Gang gang{.root = {.name = "gang", .groups = {Leaf("head", 1, 1), Leaf("w", 1, 8)}},
            .hold_until = At(100)};
  gang.root.groups[1].exclusive = {.level = "rack", .key = "team"};
  const Names held = HoldOf(Must(Open(changes).Place(gang))).nodes;
  REQUIRE(held.size() == 3);
  CHECK(held[1] == "b-r0-1");
}

TEST_CASE("A stranded gang holds the domain that it would move to", "[lifetime]") {
  Changes changes = Busy();
  changes.nodes.erase(changes.nodes.begin() + 1);
  changes.pods[0].gang = "large";
  Gang gang = Large();
  CHECK_FALSE(Must(Open(changes).Place(gang)).hold);
  gang.repair = true;
  CHECK(HoldOf(Must(Open(changes).Place(gang))) ==
        Hold{"large", 5, {"b-r1-0", "b-r1-1"}, At(100), true});
}

TEST_CASE("Spares are whole nodes, also for small pods", "[lifetime]") {
  const Changes changes = Racks({{"b", "r0", {8}}, {"b", "r1", {8, 8, 8, 8}}});
  Gang gang{Leaf("gang", 2, 1, "rack")};
  gang.root.spares = 2;
  CHECK(HoldOf(PlacedOn(changes, gang)).nodes == Names{"b-r1-1", "b-r1-2"});
}

TEST_CASE("In a round, a hold ends when its gang is placed", "[lifetime]") {
  Changes changes = Racks({{"b", "r0", {8, 8}}});
  changes.holds = {{"z", 0, {"b-r0-0", "b-r0-1"}, At(100)}};
  const Round round = Must(Open(changes).RunRound({}, {{{Leaf("a", 1, 8)}}, {{Leaf("z", 1, 8)}}}));
  CHECK(round.gangs.at(0).plan.gang == "z");
  CHECK(round.gangs.at(1).plan.verdict == Verdict::kPlaced);
}

TEST_CASE("Applying a plan ends its gang's hold, and a rollback brings that back", "[lifetime]") {
  Changes changes = Racks({{"b", "r0", {9, 9}}});
  changes.holds = {{"large", 5, {"b-r0-0", "b-r0-1"}, At(100), true}};
  Session session = Open(changes);
  const CheckpointId start = Must(session.Checkpoint());
  Must(session.Apply(Large(), Placed(session, Large())));
  CHECK(FreeGpus(session) == 2);
  Must(session.Rollback(start));
  CHECK(FreeGpus(session) == 0);
}

TEST_CASE("Keys bind applied, reserved and scheduled gangs", "[lifetime]") {
  const Changes changes = Racks({{"b0", "r0", {8, 8, 8}}, {"b1", "r0", {8, 8}}, {"b1", "r1", {1}}});
  std::vector<GangRequest> gangs;
  for (const char* name : {"first", "second"}) {
    Group& root = gangs.emplace_back(GangRequest{{Leaf(name, 1, 1)}}).gang.root;
    root.exclusive = {"rack", "k"};
    root.together = {"block", "k"};
  }
  const Gang& first = gangs[0].gang;
  const Gang& second = gangs[1].gang;
  Cluster cluster;
  Must(cluster.Update(changes));
  Session session = Must(cluster.OpenSession());
  const Round round = Must(session.RunRound({}, gangs));
  CHECK(Hosts(round.gangs.at(0).plan) == Names{"b1-r1-0"});
  CHECK(Hosts(round.gangs.at(1).plan) == Names{"b1-r0-0"});

  const Plan beside = Placed(session, second, {.masks = {{.allow = Names{"b0-r0-0"}}}});
  const Plan plan = Placed(session, first);
  Must(session.Apply(first, plan));
  CHECK(Hosts(Placed(session, second)) == Names{"b1-r0-0"});
  Must(cluster.Reserve(first, plan, {"p"}));
  CHECK(absl::IsAborted(cluster.Reserve(second, beside, {"q"}).status()));
}

TEST_CASE("A gang starts in the block that its scaled gangs will need", "[lifetime]") {
  Changes changes = Racks({{"b0", "r0", {8, 8}}, {"b1", "r0", {8, 8}}, {"b1", "r1", {8, 8}}});
  Gang base{{.name = "base",
             .together = Together{"block", "llm"},
             .groups = {Leaf("decode", 2, 8, "rack")}}};
  CHECK(Hosts(PlacedOn(changes, base)).at(0) == "b0-r0-0");
  base.root.groups[0].max_replicas = GENERATE(2, 9);
  const Plan plan = PlacedOn(changes, base);
  REQUIRE(Hosts(plan) == Names{"b1-r0-0", "b1-r0-1"});
  CHECK(plan.pods[0].group == "decode");
  Report(changes, base, plan);
  changes.gangs = {base.root};
  Gang scaled{Leaf("scaled", 2, 8, "rack")};
  scaled.root.together = base.root.together;
  CHECK(Hosts(PlacedOn(changes, scaled)) == Names{"b1-r1-0", "b1-r1-1"});
}

TEST_CASE("A spare in the rack takes a lost pod, and without one the copy moves", "[lifetime]") {
  Changes changes = Racks({{"b", "r0", {8, 8}}, {"b", "r1", {8, 8, 8}}, {"b", "r2", {8, 8, 8}}});
  Gang gang{.root = {.name = "gang", .groups = {Leaf("w", 2, 8, "rack")}}, .repair = true};
  gang.root.groups[0].replicas = 2;
  gang.root.groups[0].spares = 1;
  const Plan plan = PlacedOn(changes, gang);
  REQUIRE(HoldOf(plan).nodes == Names{"b-r1-2", "b-r2-2"});
  Report(changes, gang, plan);
  changes.holds = {HoldOf(plan)};
  const auto lose = [&](const std::string& name) {
    std::erase_if(changes.nodes, [&](const Node& node) { return node.name == name; });
  };
  lose("b-r1-0");
  CHECK(Hosts(PlacedOn(changes, gang)) == Names{"b-r1-2"});
  lose("b-r1-2");
  if (GENERATE(false, true)) gang.root.groups[0].min_replicas = 1;
  Plan repair = PlacedOn(changes, gang);
  CHECK(Hosts(repair) == Names{"b-r0-0", "b-r0-1"});
  CHECK(repair.evictions ==
        std::vector<Eviction>{{"gang-w[0]-1", "b-r1-1", EvictionReason::kMoved}});
  repair.evictions.push_back({"gang-w[1]-0", "b-r2-0"});
  CHECK_FALSE(Open(changes).Check(gang, repair).ok());
}

TEST_CASE("A repair takes down at once what no steps could move, but no pinned pod", "[lifetime]") {
  Changes changes = Racks({{"b", "r0", {8, 8, 8}}});
  Gang gang{.root = {.name = "gang", .required = "rack", .groups = {Leaf("w", 1, 8)}},
            .repair = true};
  gang.root.groups[0].replicas = 3;
  gang.root.groups[0].moves = Moves::kWhole;
  Report(changes, gang, PlacedOn(changes, gang));
  changes.nodes = Racks({{"b", "r0", {8, 8}}, {"b", "r1", {8, 8, 8}}}).nodes;
  CHECK(Must(Open(changes).PlanMoves({.fit = "gang"}, {{gang}})).verdict ==
        MoveVerdict::kInfeasible);
  CHECK(Hosts(PlacedOn(changes, gang)) == Names{"b-r1-0", "b-r1-1", "b-r1-2"});

  Pod& pod = changes.pods.at(0);
  REQUIRE(pod.node == "b-r0-0");
  SECTION("it is permanent") { pod.permanent = true; }
  SECTION("its budget is used up") {
    changes.disruption_budgets = {{.name = "web", .pods = {pod.name}, .allowed = 0}};
  }
  const Plan refusal = Must(Open(changes).Place(gang));
  CHECK(refusal.verdict == Verdict::kInfeasible);
  CHECK((refusal.message.find("disruption budget web") == std::string::npos) == pod.permanent);
}

TEST_CASE("A large gang moves one copy, or all if its block is full", "[lifetime]") {
  std::vector<Rack> racks;
  racks.reserve(129);
  for (int i = 0; i < 129; ++i)
    racks.push_back(
        {i < 64 ? "b0" : "b1", "r" + std::to_string(i), std::vector<std::int64_t>(8, 8)});
  Changes changes = Racks(racks);
  Gang gang{.root = {.name = "gang", .required = "block", .groups = {Leaf("w", 8, 8, "rack")}},
            .repair = true};
  gang.root.groups[0].replicas = 64;
  Report(changes, gang, PlacedOn(changes, gang));
  changes.nodes.erase(changes.nodes.begin() + 100);
  const bool is_confined = GENERATE(false, true);
  if (!is_confined) gang.root.required.clear();
  const Plan plan = PlacedOn(changes, gang);
  CHECK(plan.evictions.size() == (is_confined ? 511 : 7));
  CHECK(plan.optimal);
}

TEST_CASE("Bad keys, times and holds are refused by name", "[lifetime]") {
  Session session = Open(Busy());
  const auto refuses = [&](const auto& change, const std::string& words) {
    Gang gang{{.name = "gang", .groups = {Leaf("w", 2, 1, "block")}}};
    change(gang, gang.root.groups[0]);
    const absl::Status status = session.Place(gang).status();
    INFO(status.ToString());
    CHECK((absl::IsInvalidArgument(status) && Mentions(status, words)));
  };
  refuses([](Gang&, Group& leaf) { leaf.max_pods = 1; }, "maxPods is 1");
  refuses([](Gang&, Group& leaf) { leaf.max_replicas = 600'000; }, "limit");
  refuses([](Gang&, Group& leaf) { leaf.spares = -1; }, "spares is -1");
  refuses([](Gang&, Group& leaf) { leaf.exclusive = {"row", "k"}; }, "unknown level");
  refuses([](Gang&, Group& leaf) { leaf.exclusive = {"rack", ""}; }, "no key");
  refuses([](Gang&, Group& leaf) { leaf.together = {"rack", "k"}; }, "on the root");
  refuses([](Gang& gang, Group&) { gang.root.together = {"rack", "k"}; }, "broader");
  refuses([](Gang& gang, Group&) { gang.wait = {1.5, At(1)}; }, "score is 1.5");
  refuses([](Gang& gang, Group&) { gang.hold_until = absl::InfiniteFuture(); }, "holdUntil");
  refuses(
      [](Gang& gang, Group& leaf) {
        gang.root.exclusive = {"rack", "k"};
        leaf.exclusive = {"host", "k", "team"};
      },
      "two owners");
  CHECK(Mentions(session.Update({.holds = {{"g", 0, {"n"}}}}), "must end"));
  CHECK(
      Mentions(session.Update({.holds = {{"g", 0, {}, At(1)}, {"g", 0, {}, At(1)}}}), "repeated"));
  CHECK(Mentions(
      session.Update({.gangs = {{.name = "g", .pods = 1, .together = Together{"row", "k"}}}}),
      "unknown level"));
  CHECK(Must(session.Admit({}, Large())).at(0).plan.verdict == Verdict::kPlaced);
}

}  // namespace
}  // namespace gangfit::test
