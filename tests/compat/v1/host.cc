// A C++ program of release 1.0. It must keep building and running, so never edit it.
#include <atomic>
#include <cstdlib>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "gangfit/limits.h"
#include "gangfit/links.h"
#include "gangfit/quantity.h"
#include "gangfit/scenario.h"
#include "gangfit/wire.h"

namespace {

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

void Load(gangfit::Cluster& cluster) {
  const gangfit::Topology network{.name = "network", .levels = {{.name = "rack", .key = "rack"}}};
  gangfit::Changes changes{
      .topologies = std::vector{network},
      .pods = {{.name = "old", .node = "n0", .requests = {{"cpu", 1000}}, .priority = 1}},
      .device_settings = gangfit::DeviceSettings{.providers = {{"agent", {"x/npu"}}}},
      .now = absl::FromUnixSeconds(60)};
  for (int i = 0; i < 4; ++i) {
    changes.nodes.push_back(
        {.name = 'n' + std::to_string(i),
         .labels = {{"rack", 'r' + std::to_string(i / 2)}},
         .allocatable = {{"cpu", Ok(gangfit::ParseQuantity("cpu", "1", gangfit::Rounding::kDown))},
                         {"x/gpu", 2}},
         .devices = {{.id = "g0", .resource = "x/gpu", .domain = "board"},
                     {.id = "g1", .resource = "x/gpu", .domain = "board"}},
         .links = Ok(gangfit::ParseLinkMatrix("GPU0 GPU1\nGPU0 X NV1\nGPU1 NV1 X", {"g0", "g1"}))});
  }
  Ok(cluster.Update(changes));
  Ok(cluster.Publish({.provider = "agent", .node = "n0"}));
  Ok(cluster.Reconcile("", {}));
}

void Ask(gangfit::Session& session, gangfit::Gang gang) {
  Expect(Ok(session.Measure(gang)).copies == 1, "one such gang fits");
  Expect(Ok(session.RunRound({}, {{.gang = gang}})).gangs.at(0).pool == "default", "a round");
  Expect(Ok(session.Admit({}, gang)).at(0).plan.verdict == gangfit::Verdict::kPlaced, "admitted");
  Expect(Ok(gangfit::ReadScenario(Ok(session.Dump(gang)))).nodes.size() == 4, "a dump is read");
  gang.root.groups[0].pods = 3;
  gang.root.groups[0].min_pods.reset();
  const gangfit::Explanation why = Ok(session.Explain(gang));
  Expect(Name(why.plan.reason) == "NoDomainFits" && why.plan.blocker.fitting == 2, ToJson(why));
  gang.root.groups[0].pods = gangfit::limits::kGangPods + 1;
  Expect(absl::IsInvalidArgument(session.Place(gang).status()), "a limit is kept");
}

}  // namespace

int main() {
  gangfit::Cluster cluster;
  Load(cluster);
  const gangfit::Gang gang{.root = {.name = "train",
                                    .required = "rack",
                                    .groups = {{.name = "worker",
                                                .pods = 2,
                                                .min_pods = 2,
                                                .requests = {{"cpu", 1000}, {"x/gpu", 2}},
                                                .device_domain = gangfit::DeviceRule::kRequired}}},
                           .priority = 1};
  gangfit::Session session = Ok(cluster.OpenSession());
  Ask(session, gang);

  const std::atomic<bool> cancel = false;
  const gangfit::PlaceOptions options{
      .masks = {{.deny = {"n1"}}}, .hints = {"n2"}, .budget = 100'000, .cancel = &cancel};
  const gangfit::Plan plan = Ok(session.Place(gang, options));
  Expect(plan.optimal && plan.pods.at(1).devices.size() == 2, gangfit::ToJson(plan));
  const gangfit::CheckpointId before = Ok(session.Checkpoint());
  Ok(session.Apply(gang, plan));
  Ok(session.Release("train"));
  Ok(session.Update({.removed_pods = {"old"}}));
  Ok(session.Rollback(before));
  Ok(session.Check(gang, plan, options));

  const gangfit::ReservationId held = Ok(cluster.Reserve(gang, plan, {"train-0", "train-1"}));
  Ok(cluster.Advance(held, gangfit::LedgerStep::kCommit));
  Expect(Ok(cluster.Stats()).reserved == 2, "two pods are reserved");
  Expect(Ok(cluster.Devices()).unsettled.at(0).state == gangfit::AllocationState::kBinding,
         "binding");

  const gangfit::WirePod pod{.limits = {{{"volcano.sh/vgpu-number", 1}}}};
  Expect(Ok(gangfit::ReadRequest("volcano-vgpu", pod, {})).size() == 1, "a request is read");
  std::cout << "placed on " << plan.pods[0].node << " and " << plan.pods[1].node << '\n';
}
