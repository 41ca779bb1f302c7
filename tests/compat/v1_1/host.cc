// A C++ program of release 1.1. It must keep building and running, so never edit it.
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "gangfit/commit.h"
#include "gangfit/limits.h"
#include "gangfit/moves.h"
#include "gangfit/scenario.h"

namespace {

using Names = std::vector<std::string>;

void Expect(bool holds, const std::string& what) {
  if (holds) return;
  std::cerr << "does not hold: " << what << '\n';
  std::exit(1);
}

void Ok(const absl::Status& status) { Expect(status.ok(), status.ToString()); }

template <typename T>
T Ok(absl::StatusOr<T> result) {
  Ok(result.status());
  return *std::move(result);
}

gangfit::Resources Cores(int count) { return {{"cpu", count * 1000}}; }

gangfit::PoolSetup Pools() { return {.pools = {{.name = "main"}}, .queues = {{.name = "team"}}}; }

// Makes two racks of two nodes, with a pod of web in each rack. That on n2 is the cheaper to lose.
void Load(gangfit::Cluster& cluster) {
  const gangfit::Topology network{.name = "network", .levels = {{.name = "rack", .key = "rack"}}};
  gangfit::Changes changes{
      .topologies = std::vector{network},
      .pods =
          {{.name = "web-0", .node = "n0", .requests = Cores(1), .gang = "web", .eviction_cost = 5},
           {.name = "web-1", .node = "n2", .requests = Cores(1), .gang = "web", .index = 1}},
      .device_settings = gangfit::DeviceSettings{.hold_timeout = absl::Minutes(1)},
      .now = absl::FromUnixSeconds(60),
      .disruption_budgets = {{.name = "web", .pods = {"web-0", "web-1"}, .allowed = 1}},
      .pool_setup = Pools()};
  for (int i = 0; i < 4; ++i) {
    changes.nodes.push_back({.name = 'n' + std::to_string(i),
                             .labels = {{"rack", 'r' + std::to_string(i / 2)}},
                             .allocatable = Cores(2)});
  }
  changes.nodes[1].counters = {{"watts", 300}};
  changes.nodes[1].devices = {{.id = "gpu0", .attributes = {{"type", "gpu"}, {"root", "pci0"}}},
                              {.id = "gpu1",
                               .attributes = {{"type", "gpu"}, {"root", "pci1"}},
                               .taints = {{.key = "slow"}},
                               .consumes = {{"watts", 300}}},
                              {.id = "nic0", .attributes = {{"type", "nic"}, {"root", "pci1"}}},
                              {.id = "link", .attributes = {{"type", "link"}}, .remote = true}};
  Ok(cluster.Update(changes));
}

void KeepBudgets(gangfit::Session session) {
  const gangfit::Gang all{
      .root = {.name = "all", .pods = 4, .requests = Cores(2)}, .priority = 1, .preempt = true};
  Expect(Ok(session.Place(all)).verdict == gangfit::Verdict::kInfeasible, "a budget is kept");
  Ok(session.Update({.removed_disruption_budgets = {"web"}}));
  Expect(Ok(session.Place(all)).evictions.size() == 2, "both pods go once it is removed");
}

void AvoidPods(gangfit::Session session) {
  gangfit::Gang gang{.root = {.name = "backup", .pods = 1}, .priority = 1};
  const gangfit::PlaceOptions options{.masks = {{.rule = "anti-affinity",
                                                 .avoid = {"web-0", "web-1"},
                                                 .topology = "network",
                                                 .level = "rack"}}};
  const gangfit::RuledOut barred = Ok(session.Place(gang, options)).blocker.ruled_out.at(0);
  Expect(barred.key == "anti-affinity" && barred.nodes == 4, "the mask closes both racks");
  gang.preempt = true;
  Expect(Ok(session.Place(gang, options)).evictions.at(0).pod == "web-1", "a victim opens one");
}

void ClaimDevices(gangfit::Session session) {
  const auto type = [](const std::string& name) -> gangfit::AffinityTerm {
    return {{.key = "type", .values = {name}}};
  };
  const gangfit::DeviceClaim aligned{
      .requests = {{.name = "gpu/new", .selector = type("tpu")},
                   {.name = "gpu/old",
                    .count = 1,
                    .selector = type("gpu"),
                    .tolerations = {{.key = "slow"}}},
                   {.name = "nic", .all = true, .selector = type("nic")}},
      .constraints = {{.attribute = "root", .requests = {"gpu", "nic"}},
                      {.attribute = "type", .distinct = true}}};
  const gangfit::DeviceClaim shared{.requests = {{.name = "link", .selector = type("link")}},
                                    .shared_as = "job"};
  gangfit::Gang gang{.root = {.name = "infer", .pods = 1, .claims = {aligned, shared}}};
  const gangfit::Plan plan = Ok(session.Place(gang));
  const std::vector<gangfit::DeviceUse> expected{
      {.id = "gpu1", .request = "gpu/old"},
      {.id = "nic0", .request = "nic"},
      {.id = "link", .request = "link", .shared_claim = "job"}};
  Expect(std::ranges::is_permutation(plan.pods.at(0).devices, expected), gangfit::ToJson(plan));
  gang.root.claims[0].constraints.resize(gangfit::limits::kPodDeviceRequests + 1,
                                         {.attribute = "root"});
  Expect(absl::IsInvalidArgument(session.Place(gang).status()), "a limit is kept");
}

void Move(gangfit::Session session, const gangfit::Gang& train) {
  const gangfit::Gang web{
      .root = {.name = "web", .pods = 2, .requests = Cores(1), .moves = gangfit::Moves::kSingly}};
  const std::vector<gangfit::GangRequest> gangs{{.gang = web}, {.gang = train}};
  const gangfit::MoveGoal goal{.fit = "train", .max_cost = 10};
  const gangfit::MoveOptions options{.budget = 1'000'000};
  gangfit::MovePlan plan = Ok(session.PlanMoves(goal, gangs, options));
  Expect(plan.verdict == gangfit::MoveVerdict::kPlanned && plan.optimal && plan.cost == 1 &&
             plan.fitted && plan.fitted->pods.size() == 2,
         gangfit::ToJson(plan));
  gangfit::MoveStep& step = plan.steps.at(0);
  gangfit::MovedPod& moved = step.pods.at(0);
  Expect(step.gang == "web" && moved.pod == "web-1" && moved.from == "n2", gangfit::ToJson(plan));
  Ok(session.CheckMoves(goal, gangs, plan));
  moved.to = "n3";
  Expect(absl::IsFailedPrecondition(session.CheckMoves(goal, gangs, plan)), "n3 is needed");

  const gangfit::Scenario dump =
      Ok(gangfit::ReadScenario(Ok(session.DumpMoves(goal, gangs, options))));
  Expect(dump.goal == goal && dump.goal_budget == options.budget &&
             dump.disruption_budgets.at(0).allowed == 1,
         gangfit::ToJson(dump));

  const gangfit::FreeDomains rack{.level = "rack", .count = 1, .resource = "cpu"};
  Expect(Ok(session.PlanMoves({.free = rack}, gangs)).cost == 1, "a rack comes free");
  plan = Ok(session.PlanMoves({.empty = {"n0"}, .max_cost = 4}, gangs));
  Expect(Name(plan.verdict) == "infeasible" && plan.reason == gangfit::MoveReason::kMaxCost,
         gangfit::ToJson(plan));

  const gangfit::Explanation why = Ok(session.Explain(train, {}, {{.gang = web}}));
  const auto is_move = [](const gangfit::Remedy& remedy) {
    return remedy.kind == gangfit::RemedyKind::kMove && remedy.steps.size() == 1;
  };
  Expect(std::ranges::any_of(why.remedies, is_move), gangfit::ToJson(why));
}

// Runs the manual's cycle for a gang that has to evict, and returns the pods that it reports.
std::vector<gangfit::Pod> Commit(gangfit::Cluster& cluster, gangfit::Gang train) {
  train.preempt = true;
  const gangfit::Plan plan = Ok(Ok(cluster.OpenSession()).Place(train));
  const gangfit::Commitment commitment = Ok(cluster.Commit(train, plan, {"train-0", "train-1"}));
  Expect(commitment.gang == "train" && commitment.evictions.at(0).pod == "web-1", "web-1 goes");
  Expect(absl::IsAborted(cluster.Commit(train, plan, {"x", "y"}).status()), "it commits once");
  std::vector<gangfit::Pod> bound;
  for (const gangfit::CommittedPod& each : commitment.pods) {
    Expect(each.waits_for == (each.pod.node == "n2" ? Names{"web-1"} : Names{}), each.pod.name);
    bound.push_back(each.pod);
  }
  const gangfit::Pod report = Ok(gangfit::PodToReport(train, {.plan = plan}, 1, "train-1"));
  Expect(report.node == bound.at(1).node && report.gang == "train", "the pod to report");

  Ok(cluster.Update({.now = absl::FromUnixSeconds(90)}));
  Ok(cluster.Advance(commitment.reservation, gangfit::LedgerStep::kRenew));
  const gangfit::ClusterStats stats = Ok(cluster.Stats());
  const gangfit::ReservationStatus& reservation = stats.reservations.at(0);
  const gangfit::ReservedPod& first = reservation.pods.at(0);
  const gangfit::KnownGang& known = stats.gangs.at(0);
  Expect(stats.victims == Names{"web-1"} && reservation.id == commitment.reservation &&
             first.name == "train-0" && !first.evicted &&
             first.deadline == absl::FromUnixSeconds(150) && known.name == "train" &&
             known.reserved && known.pods == 2 && known.priority == 1,
         gangfit::ToJson(stats));

  Ok(cluster.Update({.pods = bound, .removed_pods = {"web-1"}}));
  Expect(Ok(cluster.Stats()).reservations.empty(), "reported pods replace their reservations");
  return bound;
}

void CommitRound(gangfit::Cluster& cluster) {
  const std::vector<gangfit::GangRequest> gangs{
      {.gang = {.root = {.name = "batch", .pods = 1, .requests = Cores(2)}, .queue = "team"}},
      {.gang = {.root = {.name = "lost", .pods = 1}, .queue = "unknown"}}};
  gangfit::Session session = Ok(cluster.OpenSession());
  const gangfit::Round round = Ok(session.RunRound(Pools(), gangs));
  const gangfit::RoundFault& fault = round.faults.at(0);
  Expect(fault.kind == gangfit::FaultKind::kGang && fault.name == "lost" &&
             round.gangs.at(1).plan.reason == gangfit::Reason::kInvalidGang &&
             !round.gangs[0].needs_releasing && !round.gangs[0].earlier_hold,
         gangfit::ToJson(round));
  const std::string dump = Ok(session.DumpRound(Pools(), gangs));
  Expect(Ok(gangfit::ReadScenario(dump)).pool_setup == Pools(), dump);

  const gangfit::PodNames names{{"batch", {"batch-0"}}};
  const gangfit::Pod pod =
      Ok(cluster.CommitRound(Pools(), gangs, round, names)).at(0).pods.at(0).pod;
  Expect(pod.name == "batch-0" && pod.node == "n1" && pod.pool == "main", "a round is committed");
  Expect(absl::IsAborted(cluster.CommitRound(Pools(), gangs, round, names).status()), "only once");
}

}  // namespace

int main() {
  gangfit::Cluster cluster;
  Load(cluster);
  const gangfit::Gang train{
      .root = {.name = "train", .pods = 2, .required = "rack", .requests = Cores(2)},
      .priority = 1};
  KeepBudgets(Ok(cluster.OpenSession()));
  AvoidPods(Ok(cluster.OpenSession()));
  ClaimDevices(Ok(cluster.OpenSession()));
  Move(Ok(cluster.OpenSession()), train);
  const std::vector<gangfit::Pod> bound = Commit(cluster, train);
  CommitRound(cluster);
  std::cout << "placed on " << bound[0].node << " and " << bound[1].node << '\n';
}
