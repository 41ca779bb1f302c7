// Dumps of a live cluster with pools, budgets and reservations, as the command replays them.
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/cluster.h"
#include "gangfit/scenario.h"
#include "nlohmann/json.hpp"
#include "tests/formats/command.h"
#include "tests/formats/input.h"
#include "tests/support/catch.h"
#include "tests/support/must.h"

namespace gangfit::formats_test {
namespace {

using nlohmann::json;
using test::Must;

// Four nodes of one GPU. Queue "a" runs on three, and its oldest pod has the last name.
struct LendingCluster {
  Cluster cluster;
  PoolSetup setup{.pools = {{"home"}, {"away", {"home"}}}, .queues = {{"a"}, {"b"}}};

  LendingCluster() {
    Changes changes{.disruption_budgets = {{"keep", {"p1"}, 0}}, .pool_setup = setup};
    for (int i = 0; i < 4; ++i) {
      const std::string number = std::to_string(i);
      changes.nodes.push_back({.name = "n" + number, .allocatable = {{"gpu", 1}}});
      if (i == 3) continue;
      changes.pods.push_back({.name = "p" + number,
                              .node = "n" + number,
                              .requests = {{"gpu", 1}},
                              .queue = "a",
                              .started = 100 - i});
    }
    Must(cluster.Update(changes));
  }

  static Gang OneGpuEach(std::string name, std::int64_t pods, std::string queue, std::string pool) {
    return {.root = {.name = std::move(name), .pods = pods, .requests = {{"gpu", 1}}},
            .queue = std::move(queue),
            .pools = {std::move(pool)}};
  }
};

TEST_CASE_METHOD(LendingCluster, "a dump has the budgets and the pools that shaped its plan") {
  Gang gang = OneGpuEach("urgent", 3, "b", "home");
  gang.priority = 9;
  gang.preempt = true;
  Must(cluster.Update({.pods = {{.name = "orphan", .node = "n0", .queue = "deleted"}}}));
  Session session = Must(cluster.OpenSession());
  const std::string dump = Must(session.Dump(gang));
  const Scenario scenario = Must(ReadScenario(dump));
  CHECK(scenario.pool_setup == setup);
  CHECK(scenario.disruption_budgets == std::vector<DisruptionBudget>{{"keep", {"p1"}, 0}});

  const Plan plan = Must(session.Place(gang));
  REQUIRE(plan.evictions.size() == 2);
  for (const Eviction& eviction : plan.evictions) CHECK(eviction.pod != "p1");
  CHECK(Gangfit("plan --json -", dump).Gangs().at(0) == json::parse(ToJson(plan)));
}

TEST_CASE_METHOD(LendingCluster, "a dumped round gives the same plans") {
  const Gang borrower = OneGpuEach("borrower", 1, "b", "away");
  const Round first = Must(Must(cluster.OpenSession()).RunRound(setup, {{borrower}}));
  Must(cluster.CommitRound(setup, {{borrower}}, first, {{"borrower", {"borrower-0"}}}));

  setup.queues[1].weight = 2;
  const std::vector<GangRequest> gangs = {{OneGpuEach("z", 2, "b", "home")},
                                          {OneGpuEach("y", 2, "b", "home")}};
  Session session = Must(cluster.OpenSession());
  const std::string dump = Must(session.DumpRound(setup, gangs));
  const Scenario scenario = Must(ReadScenario(dump));
  CHECK(scenario.pool_setup == setup);
  std::vector<std::string> by_age;
  for (const Pod& pod : scenario.running) {
    CHECK(pod.reserved == (pod.name == "borrower-0"));
    if (!pod.reserved) by_age.push_back(pod.name);
  }
  CHECK(by_age == std::vector<std::string>{"p2", "p1", "p0"});

  const Round round = Must(session.RunRound(setup, gangs));
  REQUIRE(round.gangs.at(0).plan.evictions.size() == 2);
  const Result replay = Gangfit("round --json -", dump);
  INFO(replay.err);
  CHECK(json::parse(replay.out) == json::parse(ToJson(round)));
  CHECK(Gangfit("convert -", dump).out == dump);
}

TEST_CASE_METHOD(LendingCluster, "a round is dumped with its faults, but only if it could run") {
  Session session = Must(cluster.OpenSession());
  const std::string dump = Must(session.DumpRound(setup, {{OneGpuEach("g", 1, "gone", "home")}}));
  const Result replay = Gangfit("round -", dump);
  CHECK(replay.status == 2);
  CheckHas(replay.err, R"(unknown queue "gone")");

  CheckRefused(session.DumpRound({.queues = {{"a", 0}}}, {}), "weight is 0");
  const Gang gang = OneGpuEach("g", 1, "a", "home");
  Must(session.Apply(gang, Must(session.Place(gang))));
  CHECK(absl::IsFailedPrecondition(session.DumpRound(setup, {}).status()));
}

TEST_CASE("a dump with claims replays, and gives the aligned GPU and NIC that are left") {
  const Scenario sample = Must(ReadScenario(Gangfit("convert examples/samples/aligned.yaml").out));
  Cluster cluster;
  Must(cluster.Update(
      {.nodes = sample.nodes,
       .pods = {{.name = "old", .node = "n2", .devices = {{.id = "gpu0", .request = "gpu"}}}}}));
  Gang gang = sample.gangs.at(0).gang;
  gang.root.pods = 1;
  Session session = Must(cluster.OpenSession());
  const std::string dump = Must(session.Dump(gang));
  CHECK(Gangfit("convert -", dump).out == dump);

  const json replayed = Gangfit("plan --json -", dump).Gangs().at(0);
  CHECK(replayed == json::parse(ToJson(Must(session.Place(gang)))));
  CHECK(replayed.at("pods") == json::parse(R"([{"group": "", "index": 0, "node": "n2",
      "devices": [{"id": "gpu1", "request": "gpu"}, {"id": "nic0", "request": "nic"}]}])"));
}

}  // namespace
}  // namespace gangfit::formats_test
