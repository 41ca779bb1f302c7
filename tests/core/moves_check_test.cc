// Session::CheckMoves accepts sound plans that are written by hand, and names each broken rule.
#include <algorithm>
#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/support/builders.h"

namespace gangfit::test::checked_moves {
namespace {

// A cluster, a goal and a plan. It starts with two racks of two nodes with 4 GPUs each, and the
// goal of emptying node "a0".
struct Draft {
  Changes cluster{.topologies = std::vector{Network()}};
  std::vector<GangRequest> gangs;
  MoveGoal goal{.empty = {"a0"}};
  MovePlan plan{.verdict = MoveVerdict::kPlanned};

  Draft() {
    for (const std::string name : {"a0", "a1", "b0", "b1"})
      cluster.nodes.push_back({name, {{"block", "x"}, {"rack", name.substr(0, 1)}}, {{"gpu", 4}}});
  }

  Node& NodeNamed(std::string_view name) {
    return *std::find_if(cluster.nodes.begin(), cluster.nodes.end(),
                         [&](const Node& node) { return node.name == name; });
  }

  Pod& PodNamed(std::string_view name) {
    return *std::find_if(cluster.pods.begin(), cluster.pods.end(),
                         [&](const Pod& pod) { return pod.name == name; });
  }

  Group& root() { return gangs.front().gang.root; }

  // Adds a gang of one leaf that runs on these nodes. Its pods are named like "job-0".
  void Run(const std::string& name, Moves moves, std::int64_t gpus, const Names& nodes) {
    gangs.push_back({{Leaf(name, std::ssize(nodes), gpus)}});
    gangs.back().gang.root.moves = moves;
    std::int32_t index = 0;
    for (const std::string& node : nodes) {
      Pod& pod = cluster.pods.emplace_back(GpuPod(name + "-" + std::to_string(index), node, gpus));
      pod.gang = name;
      pod.index = index++;
    }
  }

  // Makes the first gang, of one leaf, into copies of a group "copy" with this many pods each.
  Group& Split(std::int32_t pods) {
    Group copy = root();
    copy.name = "copy";
    copy.replicas = copy.pods / pods;
    copy.pods = pods;
    root() = {.name = root().name, .groups = {copy}};
    for (Pod& pod : cluster.pods) {
      pod.group = "copy[" + std::to_string(pod.index / pods) + "]";
      pod.index %= pods;
    }
    return root().groups[0];
  }

  // Gives each node the GPUs "0" to "3", two to a domain, with its rack as their fabric.
  void ListDevices() {
    for (Node& node : cluster.nodes) {
      for (int i = 0; i < 4; ++i) {
        node.devices.push_back(
            {std::to_string(i), "gpu", i < 2 ? "x" : "y", {node.labels["rack"]}});
        node.devices.back().memory = 100;
      }
    }
  }

  void Move(std::vector<MovedPod> pods) {
    plan.cost += std::ssize(pods);
    plan.steps.push_back({pods[0].pod.substr(0, pods[0].pod.find('-')), std::move(pods)});
  }

  MovedPod& first() { return plan.steps[0].pods[0]; }

  [[nodiscard]] absl::Status Check() const { return Open(cluster).CheckMoves(goal, gangs, plan); }
};

void ExpectRefusal(const absl::Status& status, std::string_view words) {
  CAPTURE(status.ToString(), words);
  CHECK(absl::IsFailedPrecondition(status));
  CHECK(Mentions(status, words));
}

// Checks that the draft is sound, and is refused with these words once `spoil` has changed it.
template <typename Spoil>
void Refuses(Draft draft, std::string_view words, const Spoil& spoil) {
  CAPTURE(words);
  Must(draft.Check());
  spoil(draft);
  ExpectRefusal(draft.Check(), words);
}

// One pod of 2 GPUs goes from "a0" to "b0".
Draft Single() {
  Draft draft;
  draft.Run("job", Moves::kSingly, 2, {"a0"});
  draft.Move({{"job-0", "a0", "b0"}});
  return draft;
}

// A whole gang goes from rack "a" to rack "b".
Draft Pair() {
  Draft draft;
  draft.Run("job", Moves::kWhole, 2, {"a0", "a1"});
  draft.Move({{"job-0", "a0", "b0"}, {"job-1", "a1", "b1"}});
  return draft;
}

// One pod of a gang of two goes from "a0" to "b0". The other stays on "a1".
Draft Half() {
  Draft draft;
  draft.Run("job", Moves::kSingly, 2, {"a0", "a1"});
  draft.Move({{"job-0", "a0", "b0"}});
  return draft;
}

TEST_CASE("A step moves one unit of a known gang, once, from where it is") {
  Refuses(Single(), "not planned", [](Draft& d) { d.plan.verdict = MoveVerdict::kUndecided; });
  Refuses(Single(), "step 1: gang \"job\" is unknown", [](Draft& d) { d.gangs.clear(); });
  Refuses(Single(), "malformed", [](Draft& d) { d.root().required = "nowhere"; });
  Refuses(Single(), "moves no pod", [](Draft& d) { d.plan.steps[0].pods.clear(); });
  Refuses(Single(), "no running member", [](Draft& d) { d.first().pod = "other"; });
  Refuses(Single(), "is not on node \"a1\"", [](Draft& d) { d.first().from = "a1"; });
  Refuses(Single(), "unknown node", [](Draft& d) { d.first().to = "c0"; });
  Refuses(Single(), "step 2: pod \"job-0\" moves twice", [](Draft& d) {
    d.Move({{"job-0", "b0", "b1"}});
  });
  Refuses(Pair(), "only a part", [](Draft& d) { d.plan.steps[0].pods.pop_back(); });
  Refuses(Pair(), "moves twice", [](Draft& d) { d.plan.steps[0].pods[1] = d.first(); });
  Refuses(Pair(), "not of one unit", [](Draft& d) { d.root().moves = Moves::kSingly; });
  Refuses(Pair(), "not of one unit", [](Draft& d) { d.Split(1); });
}

TEST_CASE("The outermost group that moves whole makes a step's unit") {
  Draft copies = Half();
  copies.Split(1).moves = Moves::kWhole;
  Refuses(copies, "only a part", [](Draft& d) { d.root().moves = Moves::kWhole; });
}

TEST_CASE("A step moves no pod that has to stay") {
  Refuses(Single(), "may not move", [](Draft& d) { d.root().moves = Moves::kNever; });
  Refuses(Single(), "may not move", [](Draft& d) { d.cluster.pods[0].permanent = true; });
  Refuses(Single(), "may not move", [](Draft& d) { d.cluster.pods[0].reserved = true; });
  Refuses(Single(), "no running member", [](Draft& d) { d.cluster.pods[0].index = 1; });
  Refuses(Single(), "no running member", [](Draft& d) { d.cluster.pods[0].group = "gone"; });
  Refuses(Single(), "no running member",
          [](Draft& d) { d.cluster.pods[0].state = PodState::kReleasing; });
  Refuses(Half(), "another has its index", [](Draft& d) { d.cluster.pods[1].index = 0; });

  Draft anchored = Half();
  anchored.root().moves = Moves::kWhole;
  anchored.cluster.pods[1].permanent = true;
  Refuses(anchored, "not in one rack", [](Draft& d) { d.root().required = "rack"; });

  Draft grown = Single();
  grown.root().moves = Moves::kWhole;
  grown.root().pods = 2;
  Session session = Open(grown.cluster);
  Must(session.CheckMoves(grown.goal, grown.gangs, grown.plan));
  const Gang& gang = grown.gangs[0].gang;
  Must(session.Apply(gang, Placed(session, gang)));
  ExpectRefusal(session.CheckMoves(grown.goal, grown.gangs, grown.plan), "only a part");
}

TEST_CASE("Each step has the whole of a disruption budget, and all its pods count") {
  Draft in_turn = Half();
  in_turn.Move({{"job-1", "a1", "b1"}});
  in_turn.cluster.disruption_budgets = {{"few", {"job-0", "job-1"}, 1}};
  Refuses(in_turn, "\"few\" allows 0",
          [](Draft& d) { d.cluster.disruption_budgets[0].allowed = 0; });

  Draft returning = Pair();
  returning.plan.steps[0].pods[1].to = "a1";
  Refuses(returning, "allows 1 of these 2",
          [&](Draft& d) { d.cluster.disruption_budgets = in_turn.cluster.disruption_budgets; });
}

TEST_CASE("A moved pod needs idle room for its own requests, at the time of its step") {
  Refuses(Single(), "too little free", [](Draft& d) { d.NodeNamed("b0").used = {{"gpu", 3}}; });
  Refuses(Single(), "too little free", [](Draft& d) { d.cluster.pods[0].requests["gpu"] = 5; });
  Refuses(Single(), "too little free \"pods\"", [](Draft& d) {
    d.cluster.pods[0].requests["pods"] = 3;
    d.NodeNamed("b0").allocatable["pods"] = 2;
  });
  Refuses(Single(), "too little free", [](Draft& d) {
    d.cluster.pods.push_back(GpuPod("leaving", "b0", 3, PodState::kReleasing));
  });

  Draft chain = Single();
  chain.root().requests["gpu"] = 64;
  chain.root().pods = 8;  // so the gang is below its minimum
  chain.Run("other", Moves::kSingly, 3, {"b0"});
  chain.Move({{"other-0", "b0", "b1"}});
  std::swap(chain.plan.steps[0], chain.plan.steps[1]);
  Refuses(chain, "step 1", [](Draft& d) { std::swap(d.plan.steps[0], d.plan.steps[1]); });
  Refuses(chain, "step 2", [](Draft& d) { d.plan.steps[1].pods[0].to = "b1"; });
}

TEST_CASE("A moved pod keeps the rules of its node and its masks") {
  Refuses(Single(), "does not admit", [](Draft& d) { d.NodeNamed("b0").unschedulable = true; });
  Refuses(Single(), "does not admit", [](Draft& d) { d.NodeNamed("b0").taints = {{"keep-out"}}; });
  Refuses(Single(), "does not admit", [](Draft& d) { d.root().node_selector = {{"rack", "a"}}; });
  Refuses(Single(), "masked", [](Draft& d) { d.gangs[0].options.masks = {{.deny = {"b0"}}}; });
  Refuses(Single(), "masked",
          [](Draft& d) { d.gangs[0].options.masks = {{.allow = Names{"b1"}}}; });
  Refuses(Single(), "to be emptied", [](Draft& d) { d.goal.empty.emplace_back("b0"); });

  Draft avoiding = Single();
  avoiding.gangs[0].options.masks = {{.avoid = {"other-0"}}};
  avoiding.Run("other", Moves::kSingly, 1, {"b0"});
  avoiding.Move({{"other-0", "b0", "b1"}});
  std::swap(avoiding.plan.steps[0], avoiding.plan.steps[1]);
  Refuses(avoiding, "closes node \"b1\"", [](Draft& d) { d.plan.steps[1].pods[0].to = "b1"; });
}

TEST_CASE("A moved pod keeps its gang's rules, with the other members where they then are") {
  Draft in_a_rack = Pair();
  in_a_rack.root().required = "rack";
  Refuses(in_a_rack, "not in one rack", [](Draft& d) { d.first().to = "a1"; });
  Refuses(Half(), "not in one rack", [](Draft& d) { d.root().required = "rack"; });
  Refuses(Half(), "not in one rack", [](Draft& d) {
    d.Split(1);
    d.root().required = "rack";
  });

  Draft spread = Half();
  spread.Move({{"job-1", "a1", "b1"}});
  Refuses(spread, "step 2", [](Draft& d) { d.root().spread_pods = {"rack", 1}; });
  Refuses(spread, "step 2", [](Draft& d) { d.Split(1).spread_replicas = {"rack", 1}; });
}

TEST_CASE("A moved pod enters no hold that binds its gang") {
  Draft held = Single();
  held.cluster.holds = {{"waiting", 0, {"b0"}, At(100)}};
  held.gangs[0].gang.priority = 1;
  Refuses(held, "is held", [](Draft& d) { d.gangs[0].gang.priority = 0; });
  Refuses(Half(), "is held", [](Draft& d) {
    d.cluster.holds = {{"waiting", 0, {"a1", "b0"}, At(100)}};
  });
}

TEST_CASE("A moved pod keeps its gang's keys, and does not wait for a score") {
  Draft shared = Single();
  shared.Run("other", Moves::kNever, 1, {"b1"});
  shared.gangs[0].gang.wait = {1, At(100)};
  const auto report = [](Draft& d) { d.cluster.gangs = {d.root(), d.gangs[1].gang.root}; };
  Refuses(shared, "shares a domain", [&](Draft& d) {
    for (GangRequest& each : d.gangs) each.gang.root.exclusive = {"rack", "key"};
    report(d);
  });
  for (GangRequest& each : shared.gangs) each.gang.root.together = {"rack", "key"};
  report(shared);
  Refuses(shared, "not in one rack", [](Draft& d) { d.first().to = "a1"; });
  Refuses(Half(), "not in one rack", [](Draft& d) { d.root().together = {"rack", "key"}; });
}

TEST_CASE("A moved pod stays within the reach of the pool that it runs for") {
  Draft pools = Single();
  pools.cluster.pool_setup = {.pools = {{"lender"}, {"borrower", {"lender"}}}};
  pools.NodeNamed("a0").pool = "borrower";
  Refuses(pools, "not open to it", [](Draft& d) { d.gangs[0].gang.preemptible = false; });
  Refuses(pools, "not open to it", [](Draft& d) { d.cluster.pool_setup->pools[1] = {"borrower"}; });

  // The gang's next pod is the borrower's too, though its member is now on the lender's node.
  pools.root().pods = 2;
  pools.goal = {.fit = "job"};
  pools.plan.fitted = {.gang = "job", .verdict = Verdict::kPlaced, .pods = {{"", 1, "a0"}}};
  Refuses(pools, "not open to it", [](Draft& d) { d.cluster.pods[0].pool = "lender"; });
}

TEST_CASE("A moved pod gets free devices that keep its rules") {
  Draft whole = Half();
  whole.ListDevices();
  whole.cluster.pods[0].devices = whole.cluster.pods[1].devices = {{"0"}, {"1"}};
  whole.first().devices = {{"1"}, {"2"}};
  whole.Move({{"job-1", "a1", "b0", {{"0"}, {"3"}}}});
  Refuses(whole, "gives 1 devices", [](Draft& d) { d.first().devices.pop_back(); });
  Refuses(whole, "step 2", [](Draft& d) { d.first().devices[0].id = "0"; });
  Refuses(whole, "in one domain", [](Draft& d) { d.root().device_domain = DeviceRule::kRequired; });
  Refuses(whole, "one fabric", [](Draft& d) { d.root().fabric = DeviceRule::kRequired; });

  Draft part = Single();
  part.ListDevices();
  part.cluster.pods[0].requests.clear();
  part.cluster.pods[0].shares = {{.resource = "gpu", .memory = 60}};
  part.cluster.pods[0].devices = part.first().devices = {{"0"}};
  part.cluster.pods.push_back({.name = "tenant",
                               .node = "b0",
                               .devices = {{"0"}},
                               .shares = {{.resource = "gpu", .memory = 40}}});
  Refuses(part, "too little left", [](Draft& d) { d.cluster.pods[0].shares[0].memory = 61; });
}

TEST_CASE("An emptied node keeps only permanent and releasing pods") {
  Draft draft = Single();
  draft.cluster.pods.push_back({.name = "daemon", .node = "a0", .permanent = true});
  draft.cluster.pods.push_back(GpuPod("leaving", "a0", 1, PodState::kReleasing));
  Refuses(draft, "still has pod \"daemon\"",
          [](Draft& d) { d.PodNamed("daemon").permanent = false; });
  Refuses(draft, "still has pod \"job-0\"", [](Draft& d) { d.plan = {MoveVerdict::kPlanned}; });
  Refuses(draft, "no names", [](Draft& d) { d.NodeNamed("a0").used = {{"gpu", 1}}; });
  Refuses(draft, "does not ask for", [](Draft& d) { d.plan.fitted.emplace(); });
}

TEST_CASE("In a free domain nothing takes the resource, and every node could") {
  Draft draft = Single();
  draft.goal = {.free = {{"rack", 1, "gpu"}}};
  draft.cluster.pods.push_back({.name = "idle", .node = "a1"});
  draft.cluster.pods.push_back(GpuPod("lone", "b1", 1));
  draft.NodeNamed("a1").taints = {{"keep-out"}};
  draft.root().tolerations = {{"keep-out"}};
  const std::string_view none = "0 of the 1 domains";
  Refuses(draft, "1 of the 2 domains", [](Draft& d) { d.goal.free->count = 2; });
  Refuses(draft, none, [](Draft& d) { d.first().to = "a1"; });
  Refuses(draft, none, [](Draft& d) { d.NodeNamed("a1").unschedulable = true; });
  Refuses(draft, none, [](Draft& d) { d.NodeNamed("a1").used = {{"gpu", 1}}; });
  Refuses(draft, none,
          [](Draft& d) { d.PodNamed("idle") = GpuPod("idle", "a1", 1, PodState::kReleasing); });
  Refuses(draft, none, [](Draft& d) { d.PodNamed("idle").shares = {{"gpu"}}; });
  Refuses(draft, none, [](Draft& d) {
    d.NodeNamed("a1").devices = {{"0", "gpu"}};
    d.PodNamed("idle").devices = {{"0"}};
  });
  Refuses(draft, none, [](Draft& d) {
    for (const char* name : {"a0", "a1"}) d.NodeNamed(name).labels.erase("rack");
  });
  Refuses(draft, none, [](Draft& d) {
    for (const char* name : {"a0", "a1"}) d.NodeNamed(name).allocatable.clear();
  });
}

TEST_CASE("The pods of an applied plan keep a node from being empty or free") {
  Draft draft = Single();
  Session session = Open(draft.cluster);
  const Gang gang{Leaf("applied", 1, 1)};
  Must(session.Apply(gang, Placed(session, gang, {.masks = {{.allow = Names{"a0"}}}})));
  ExpectRefusal(session.CheckMoves(draft.goal, draft.gangs, draft.plan), "no names");
  ExpectRefusal(session.CheckMoves({.free = {{"rack", 1, "gpu"}}}, draft.gangs, draft.plan),
                "0 of the 1");
}

TEST_CASE("The gang of the goal is placed on the idle room that the steps leave") {
  Draft draft = Single();
  draft.gangs.push_back({{.root = Leaf("big", 2, 4, "rack"), .wait = {{1, At(100)}}}});
  draft.goal = {.fit = "big"};
  draft.plan.fitted = {
      .gang = "big", .verdict = Verdict::kPlaced, .pods = {{"", 0, "a0"}, {"", 1, "a1"}}};
  Refuses(draft, "has no plan", [](Draft& d) { d.plan.fitted.reset(); });
  Refuses(draft, "not \"big\"", [](Draft& d) { d.plan.fitted->gang = "job"; });
  Refuses(draft, "below its minimum", [](Draft& d) { d.plan.fitted->pods.pop_back(); });
  Refuses(draft, "too little free", [](Draft& d) { d.first().to = "a1"; });
  Refuses(draft, "evicts", [](Draft& d) { d.plan.fitted->evictions = {{"job-0", "b0"}}; });
  Refuses(draft, "holds", [](Draft& d) { d.plan.fitted->hold = {"big", 0, {"b1"}, At(100)}; });
  Refuses(draft, "too little free", [](Draft& d) {
    d.gangs[1].options.use_releasing = true;
    d.cluster.pods.push_back(GpuPod("leaving", "a1", 1, PodState::kReleasing));
  });
}

TEST_CASE("A move plan states its cost, which is within the goal's") {
  Draft draft = Pair();
  draft.cluster.pods[0].eviction_cost = 5;
  draft.goal.max_cost = draft.plan.cost = 6;
  Refuses(draft, "cost 6, not 5", [](Draft& d) { d.plan.cost = 5; });
  Refuses(draft, "above the maxCost of 5", [](Draft& d) { d.goal.max_cost = 5; });
  draft.goal.empty = {"nowhere"};
  CHECK(absl::IsInvalidArgument(draft.Check()));
}

TEST_CASE("Checking moves leaves the session as it was, whether or not they are sound") {
  Draft draft = Half();
  Session session = Open(draft.cluster);
  const Gang probe{Leaf("probe", 2, 4)};
  const std::string before = Must(session.Dump(probe));
  const Plan plan = Placed(session, probe);
  Must(session.CheckMoves(draft.goal, draft.gangs, draft.plan));
  draft.Move({{"job-1", "a1", "a0"}});
  ExpectRefusal(session.CheckMoves(draft.goal, draft.gangs, draft.plan), "step 2");
  CHECK(Must(session.Dump(probe)) == before);
  CHECK(Placed(session, probe) == plan);
}

// Returns the CPU time to check a plan in which each copy of one masked gang leaves its node.
double TimeToCheck(int steps) {
  Draft draft;
  Names nodes;
  Names all;
  for (int i = 0; i < 5 * steps; ++i) {
    all.push_back("n" + std::to_string(i));
    draft.cluster.nodes.push_back({all.back(), {{"rack", std::to_string(i / 16)}}, {{"gpu", 4}}});
    if (i >= steps) continue;
    nodes.push_back(all.back());
    draft.Move({{"job-" + std::to_string(i), all.back(), "n" + std::to_string(steps + i)}});
  }
  draft.Run("job", Moves::kWhole, 2, nodes);
  draft.Split(1).required = "rack";
  draft.gangs[0].options.masks = {{.allow = all}};
  draft.goal.empty = nodes;
  Session session = Open(draft.cluster);
  const std::clock_t start = std::clock();
  Must(session.CheckMoves(draft.goal, draft.gangs, draft.plan));
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

TEST_CASE("Checking moves takes about linear time", "[slow]") {
  const double small = TimeToCheck(400);
  const double large = TimeToCheck(4000);
  CAPTURE(small, large);
  CHECK(large < 50 * small);
}

}  // namespace
}  // namespace gangfit::test::checked_moves
