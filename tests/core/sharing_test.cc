#include "gangfit/sharing.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "gangfit/scenario.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/problem.h"
#include "tests/support/random.h"
#include "tests/support/share_model.h"

namespace gangfit::test {
namespace {

constexpr std::int64_t kGi = std::int64_t{1} << 30;

Node CardNode(const std::string& name, int cards, const Device& like = {.memory = 100}) {
  Node node{.name = name, .allocatable = {{"gpu", cards}, {"cpu", 8000}}};
  for (int i = 0; i < cards; ++i) {
    Device& device = node.devices.emplace_back(like);
    device.id = name + std::to_string(i);
    device.resource = "gpu";
  }
  return node;
}

Share Memory(std::int64_t memory) { return {.resource = "gpu", .memory = memory}; }

Gang Sharing(const Share& share, std::int64_t pods = 1, std::string name = "gang") {
  return {{.name = std::move(name), .pods = pods, .shares = {share}}};
}

Pod Tenant(const std::string& device, std::int64_t memory) {
  return {.name = "on " + device,
          .node = device.substr(0, 1),
          .devices = {{device}},
          .shares = {Memory(memory)}};
}

DeviceUse FirstUse(Session& session, const Gang& gang, const PlaceOptions& options = {}) {
  return Placed(session, gang, options).pods.at(0).devices.at(0);
}

Plan PlanFromDump(const std::string& text) {
  const Scenario dump = Must(ReadScenario(text));
  return Must(Open({.topologies = dump.topologies,
                    .nodes = dump.nodes,
                    .pods = dump.running,
                    .partition_tables = dump.partition_tables,
                    .template_tables = dump.template_tables,
                    .mix = dump.mix})
                  .Place(dump.gangs.at(0).gang, dump.gangs.at(0).options));
}

Share RandomShare(Random& random) {
  Share share{.resource = "gpu", .count = random.Pick({1, 1, 1, 2})};
  if (random.Percent(25)) {
    share.profile = random.Pick<std::string>({"small", "small", "wide", "all"});
  } else {
    share.cores = random.Pick({0, 0, 30, 60, 100});
    if (random.Percent(60)) {
      share.memory = random.Pick({0, 2, 3, 5, 7});
    } else {
      share.memory_percent = random.Pick({25, 50, 100});
    }
  }
  if (random.Percent(10)) (random.Percent(50) ? share.models : share.deny_models) = {"old"};
  if (random.Percent(10)) (random.Percent(50) ? share.ids : share.deny_ids) = {"a1", "b0"};
  return share;
}

Gang RandomGang(Random& random, const std::string& name) {
  Gang gang{{.name = name}};
  for (int leaves = random.Between(1, 3), pods = 4; leaves > 0 && pods > 0; --leaves) {
    Group& leaf = gang.root.groups.emplace_back(
        Group{.name = std::to_string(gang.root.groups.size()), .pods = random.Between(1, pods)});
    pods -= static_cast<int>(leaf.pods);
    if (random.Percent(60)) leaf.min_pods = random.Between(0, 1);
    if (random.Percent(20)) leaf.requests["gpu"] = 1;
    for (int n = leaf.requests.empty() ? random.Pick({1, 1, 1, 2}) : random.Pick({0, 0, 1}); n > 0;
         --n)
      leaf.shares.push_back(RandomShare(random));
    if (random.Percent(20)) leaf.device_domain = DeviceRule::kRequired;
  }
  return gang;
}

PlaceOptions RandomPolicy(Random& random) {
  return {.share_policy = random.Pick(
              {SharePolicy::kLeastFragmentation, SharePolicy::kBinpack, SharePolicy::kSpread})};
}

// Its running pods are those that gangfit placed, which the comparison checks elsewhere.
Changes RandomCluster(Random& random) {
  Changes cluster{
      .partition_tables =
          {{"cut", {{"small", {1, {0, 1, 2}}}, {"wide", {2, {2, 0, 1}}}, {"all", {4, {0}}}}}},
      .template_tables = {
          {"sized", {.sizes = {{"s", 2}, {"m", 4}}}},
          {"laid", {.layouts = {{"x", {{"big", 5}, {"tiny", 2, 2}}}, {"y", {{"half", 4, 2}}}}}}}};
  for (const std::string name : {"a", "b"}) {
    Node& node = cluster.nodes.emplace_back(CardNode(name, random.Between(1, 3)));
    for (Device& device : node.devices) {
      if (&device != node.devices.data() && random.Percent(60)) {
        const std::string id = device.id;
        device = node.devices.front();
        device.id = id;
        continue;
      }
      device.domain = random.Pick<std::string>({"left", "right"});
      device.healthy = !random.Percent(8);
      device.model = random.Pick<std::string>({"old", "new"});
      device.memory = random.Pick({8, 10, 0});
      device.slots = random.Pick({2, 3, 10});
      if (random.Percent(25)) {
        device.partitions = "cut";
      } else {
        device.templates = random.Pick<std::string>({"", "", "sized", "laid"});
      }
    }
  }
  if (random.Percent(30)) cluster.mix = {{RandomShare(random), 1000}, {Memory(5), 0, 0, 3}};
  for (int n = random.Between(0, 3); n > 0; --n) {
    const Gang gang = Sharing(RandomShare(random));
    for (const PlacedPod& pod : Must(Open(cluster).Place(gang, RandomPolicy(random))).pods)
      cluster.pods.push_back({.name = std::to_string(n),
                              .node = pod.node,
                              .devices = pod.devices,
                              .shares = gang.root.shares});
  }
  return cluster;
}

TEST_CASE("Gangs with shares get the answer of brute force", "[random][shares]") {
  const std::vector<std::uint64_t> seeds = Seeds(3'000);
  std::map<Verdict, int> verdicts;
  std::vector<std::uint64_t> unproved;
  for (const std::uint64_t seed : seeds) {
    CAPTURE(seed);
    Random random(seed);
    const Changes cluster = RandomCluster(random);
    const Gang gang = RandomGang(random, "gang");
    const PlaceOptions options = RandomPolicy(random);
    Session session = Open(cluster);
    INFO(Must(session.Dump(gang, options)));
    const Plan plan = Must(session.Place(gang, options));
    ++verdicts[plan.verdict];
    ShareModel model(cluster);
    const std::int64_t best = model.Best(gang.root);
    if (plan.verdict != Verdict::kInfeasible && !plan.optimal) unproved.push_back(seed);
    if (plan.verdict == Verdict::kInfeasible) REQUIRE(best < 0);
    if (plan.verdict != Verdict::kPlaced) continue;
    REQUIRE((plan.optimal ? std::ssize(plan.pods) == best : std::ssize(plan.pods) <= best));
    for (const PlacedPod& pod : plan.pods)
      REQUIRE(model.Add(gang.root.groups.at(std::stoul(pod.group)), pod));
    REQUIRE(session.Check(gang, plan, options) == absl::OkStatus());
    Must(session.Apply(gang, plan));
  }
  // Pods whose containers are tied together can be too hard to count, but only rarely.
  CAPTURE(unproved);
  CHECK(unproved.size() <= seeds.size() / 2000);
  CHECK((seeds.size() < 100 || verdicts.size() >= 2));
}

TEST_CASE("A card with a tenant is not measured as free", "[sharing][advice]") {
  Session session =
      Open({.nodes = {CardNode("a", 3)}, .pods = {Tenant("a0", 10), Tenant("a1", 10)}});
  const Capacity capacity = Must(session.Measure({Leaf("gang", 1, 1)}));
  CHECK(capacity.leaves.at(0).free == Resources{{"gpu", 1}});
  CHECK(capacity.copies == 1);
}

TEST_CASE("A rolled-back trial leaves no share behind", "[random][shares]") {
  for (const std::uint64_t seed : Seeds(150)) {
    CAPTURE(seed);
    Random random(seed);
    const Changes changes = RandomCluster(random);
    const Gang probe = RandomGang(random, "probe");
    Cluster cluster;
    Must(cluster.Update(changes));
    std::optional<Session> session = Must(cluster.OpenSession());
    const Plan before = Must(session->Place(probe));
    const std::string dump = Must(session->Dump(probe));
    const CheckpointId start = Must(session->Checkpoint());
    for (int step = 0; step < 5; ++step) {
      const Gang gang = RandomGang(random, "trial " + std::to_string(step));
      const Plan plan = Must(session->Place(gang, RandomPolicy(random)));
      if (plan.verdict == Verdict::kPlaced) Must(session->Apply(gang, plan));
      if (random.Percent(30))
        Must(session->Release("trial " + std::to_string(random.Between(0, step))));
      if (random.Percent(30))
        Must(session->Update({.removed_pods = {std::to_string(random.Between(1, 3))}}));
      REQUIRE(Must(session->Place(probe)) == PlanFromDump(Must(session->Dump(probe))));
    }
    if (random.Percent(50)) {
      Must(session->Rollback(start));
    } else {
      session.reset();
      session = Must(cluster.OpenSession());
    }
    REQUIRE(Must(session->Dump(probe)) == dump);
    REQUIRE(Must(session->Place(probe)) == before);
  }
}

TEST_CASE("Each policy chooses its own device", "[shares]") {
  // A pod of 30 fills b0 most, but leaves 10 there that no pod of the mix can use.
  Session session = Open({.nodes = {CardNode("a", 1), CardNode("b", 1), CardNode("c", 1)},
                          .pods = {Tenant("b0", 60), Tenant("c0", 30)},
                          .mix = {{{Memory(40), 0, 0, 10}}}});
  const Gang gang = Sharing(Memory(30));
  CHECK(FirstUse(session, gang, {.share_policy = SharePolicy::kSpread}).id == "a0");
  CHECK(FirstUse(session, gang, {.share_policy = SharePolicy::kBinpack}).id == "b0");
  CHECK(FirstUse(session, gang).id == "c0");
}

TEST_CASE("The built-in tables round a request up, or place its partition", "[shares]") {
  const auto use_on = [](const Device& like, const Share& share) {
    Session session = Open({.nodes = {CardNode("a", 1, like)}});
    return FirstUse(session, Sharing(share));
  };
  const Device npu{.memory = 21 * kGi, .templates = "ascend-310p"};
  CHECK(use_on(npu, Memory(4 * kGi)) == DeviceUse{"a0", std::nullopt, "vir02"});
  CHECK(use_on(npu, Memory(13 * kGi)) == DeviceUse{"a0"});
  CHECK(use_on({.memory = 40 * kGi, .templates = "volcano-a100-40"}, Memory(6 * kGi)) ==
        DeviceUse{"a0", 0, "group2"});
  // Slot 6 blocks the fewest other placements.
  CHECK(use_on({.partitions = "h100-80"}, {.resource = "gpu", .profile = "1g.10gb"}) ==
        DeviceUse{"a0", 6});
}

TEST_CASE("Shared pods keep their gang's topology", "[shares]") {
  Changes cluster{.topologies = {{{"network", {{"rack", "rack"}}}}},
                  .nodes = {CardNode("a", 1), CardNode("b", 1), CardNode("c", 1)},
                  .pods = {Tenant("a0", 10)}};
  for (Node& node : cluster.nodes) node.labels["rack"] = node.name == "a" ? "r0" : "r1";
  Session session = Open(cluster);
  Gang gang = Sharing(Memory(45), 4);
  gang.root.required = "rack";
  for (const PlacedPod& pod : Placed(session, gang).pods) CHECK(pod.node != "a");
  gang.root.pods = 5;
  CHECK(Must(session.Place(gang)).reason == Reason::kNoDomainFits);
}

TEST_CASE("A share under unknown ids leaves its node with counts", "[shares]") {
  Pod unnamed = Tenant("a1", 1);
  unnamed.devices.clear();
  Session session = Open({.nodes = {CardNode("a", 3)}, .pods = {Tenant("a0", 1), unnamed}});
  CHECK(Must(session.Place(Sharing(Memory(1)))).verdict == Verdict::kInfeasible);
  CHECK(Must(session.Place({Leaf("gang", 1, 2)})).verdict == Verdict::kInfeasible);
  CHECK(Placed(session, {Leaf("gang", 1, 1)}).pods.at(0).devices.empty());
}

TEST_CASE("A device of unknown size is shared up to 100 percent, and never by bytes", "[shares]") {
  const Changes cluster{.nodes = {CardNode("a", 1, {})}};
  const auto percent = [](std::int32_t part) {
    return Share{.resource = "gpu", .memory_percent = part};
  };
  Session session = Open(cluster);
  CHECK(Must(session.Place(Sharing(percent(60), 2))).verdict == Verdict::kInfeasible);
  CHECK(Must(session.Place(Sharing(Memory(1)))).verdict == Verdict::kInfeasible);
  const Plan halves = Placed(session, Sharing(percent(50), 2));
  CHECK(Mentions(session.Check(Sharing(percent(60), 2), halves), "has too little left"));
  CHECK(Mentions(session.Check(Sharing(Memory(1), 2), halves), "has too little left"));

  Must(session.Update(
      {.pods = {{.name = "p", .node = "a", .devices = {{"a0"}}, .shares = {percent(60)}}}}));
  CHECK(Must(session.Place(Sharing(percent(41)))).verdict == Verdict::kInfeasible);
  CHECK(FirstUse(session, Sharing(percent(40))).id == "a0");

  Session laid_out =
      Open({.nodes = {CardNode("a", 1, {.templates = "pair"})},
            .template_tables = {{"pair", {.layouts = {{"halves", {{"half", 8, 2}}}}}}}});
  CHECK(Must(laid_out.Place(Sharing(percent(60)))).verdict == Verdict::kInfeasible);
  CHECK(Placed(laid_out, Sharing(percent(50), 2)).pods.size() == 2);
}

TEST_CASE("Tight packings of many shares are found", "[shares]") {
  Gang gang = Sharing(Memory(25), 13);
  gang.root.shares.push_back(Memory(30));
  Session session = Open({.nodes = {CardNode("a", 8)}});
  CHECK(session.Check(gang, Placed(session, gang)) == absl::OkStatus());

  gang = {{.name = "gang"}};
  for (const int memory : {45, 30, 25})
    gang.root.groups.push_back(Sharing(Memory(memory), 16, std::to_string(memory)).root);
  session = Open({.nodes = {CardNode("a", 16)}});
  CHECK(session.Check(gang, Placed(session, gang)) == absl::OkStatus());
}

TEST_CASE("Shares that fill an empty cluster score 1", "[shares]") {
  Session session = Open({.nodes = {CardNode("a", 1), CardNode("b", 1)}});
  Gang gang = Sharing(Memory(50), 4);
  gang.root.preferred = "host";
  CHECK(Placed(session, gang).score == 1);
}

TEST_CASE("Two reservations share a device only as far as it goes", "[shares]") {
  Cluster cluster;
  Must(cluster.Update({.nodes = {CardNode("a", 1)}}));
  Session session = Must(cluster.OpenSession());
  const auto reserve = [&](const std::string& name) {
    const Gang gang = Sharing(Memory(40), 1, name);
    return cluster.Reserve(gang, Placed(session, gang), {name});
  };
  const ReservationId first = Must(reserve("p"));
  Must(reserve("q"));
  CHECK(absl::IsAborted(reserve("r").status()));
  Must(cluster.Advance(first, LedgerStep::kCommit));
  Must(cluster.Advance(first, LedgerStep::kRelease));
  CHECK(absl::IsAborted(reserve("r").status()));
  Must(cluster.Advance(first, LedgerStep::kFreed));
  Must(reserve("r"));
}

TEST_CASE("Bad shares and tables are refused", "[shares]") {
  Cluster cluster;
  Must(cluster.Update({.nodes = {CardNode("a", 1, {.partitions = "a30"})}}));
  CHECK(Mentions(cluster.Update({.nodes = {CardNode("b", 1, {.partitions = "a31"})}}),
                 "unknown table"));
  CHECK(Mentions(cluster.Update({.partition_tables = {{"a30", {{"p", {1, {0}}}}}}}),
                 "cannot change"));
  CHECK(Mentions(cluster.Update({.partition_tables = {{"t", {{"p", {2, {63}}}}}}}), "limit"));
  CHECK(Mentions(cluster.Update({.template_tables = {{"t", {}}}}), "sizes or layouts"));
  Session session = Must(cluster.OpenSession());
  CHECK(Mentions(session.Place(Sharing({.resource = "gpu", .cores = 101})).status(), "cores"));
  CHECK(Mentions(session.Place(Sharing({.resource = "gpu", .memory = 1, .profile = "p"})).status(),
                 "more than one"));
}

}  // namespace
}  // namespace gangfit::test
