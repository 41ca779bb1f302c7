// A cluster whose GPUs come from a provider, for the tests of the inventory and the ledger.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "gangfit/cluster.h"
#include "gangfit/scenario.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace gangfit::test {

inline constexpr const char* kVendor = "vendor";

inline constexpr auto kBadInput = absl::StatusCode::kInvalidArgument;
inline constexpr auto kClash = absl::StatusCode::kFailedPrecondition;
inline constexpr auto kLate = absl::StatusCode::kAborted;

// Ids by local domain. Every id starts with "GPU-", so that one in a message can be found.
using Islands = std::map<std::string, Names>;

inline Gang Plain(std::int64_t pods, std::int64_t gpus, std::string name = "gang") {
  return {Leaf(std::move(name), pods, gpus)};
}

inline Gang Connected(std::int64_t pods, std::int64_t gpus, std::string name = "gang") {
  Gang gang = Plain(pods, gpus, std::move(name));
  gang.root.device_domain = DeviceRule::kRequired;
  return gang;
}

inline Gang InFabric(std::int64_t pods, std::int64_t gpus) {
  Gang gang = Plain(pods, gpus);
  gang.root.fabric = DeviceRule::kRequired;
  return gang;
}

inline Names IdsOf(const Plan& plan) {
  Names ids;
  for (const PlacedPod& pod : plan.pods) {
    for (const DeviceUse& device : pod.devices) ids.push_back(device.id);
  }
  std::sort(ids.begin(), ids.end());
  return ids;
}

inline void CheckFailed(const absl::Status& status, absl::StatusCode code,
                        const std::string& cause = "") {
  CAPTURE(status.ToString(), cause);
  CHECK(status.code() == code);
  CHECK(Mentions(status, cause));
}

struct ProvidedCluster {
  Cluster cluster;
  absl::Time now = absl::FromUnixSeconds(1'800'000'000);
  std::map<std::string, Node> nodes;

  void Configure(DeviceSettings settings = {}) {
    settings.providers.insert(settings.providers.begin(), {kVendor, {"gpu"}});
    Must(cluster.Update({.device_settings = std::move(settings), .now = now}));
  }

  void Enforce(const std::vector<Allocation>& observed = {}) {
    Must(cluster.Reconcile(kVendor, observed));
  }

  void Wait(absl::Duration time) { Must(cluster.Update({.now = now += time})); }

  void SetNode(const std::string& name, std::int64_t gpus, std::string uid = "first",
               std::string version = "1") {
    nodes[name] = {.name = name,
                   .allocatable = {{"gpu", gpus}},
                   .uid = name + "-" + std::move(uid),
                   .resource_version = std::move(version)};
    Must(cluster.Update({.nodes = {nodes[name]}}));
  }

  [[nodiscard]] DeviceInventory Facts(std::uint64_t generation, const Islands& islands) const {
    DeviceInventory facts{.generation = generation, .observed_at = now};
    for (const auto& [domain, ids] : islands) {
      for (const std::string& id : ids) facts.devices.push_back({id, "gpu", domain});
    }
    return facts;
  }

  absl::Status Publish(const std::string& name, std::optional<DeviceInventory> facts) {
    const Node& node = nodes.at(name);
    return cluster.Publish({kVendor, name, node.uid, node.resource_version, std::move(facts)});
  }

  [[nodiscard]] ProviderStatus Provider() const {
    const std::vector<ProviderStatus> all = Must(cluster.Devices()).providers;
    const auto vendor = std::find_if(all.begin(), all.end(),
                                     [](const auto& provider) { return provider.name == kVendor; });
    REQUIRE(vendor != all.end());
    return *vendor;
  }

  // What a new session sees.
  Scenario Dumped() {
    return Must(ReadScenario(Must(Must(cluster.OpenSession()).Dump(Plain(1, 1)))));
  }

  std::map<std::string, Device> DevicesOn(const std::string& name) {
    std::map<std::string, Device> devices;
    for (const Node& node : Dumped().nodes) {
      if (node.name != name) continue;
      for (const Device& device : node.devices) devices[device.id] = device;
    }
    return devices;
  }

  // Also checks what holds for every plan: a dump reproduces it, and its message has no id.
  Plan PlanFor(const Gang& gang) {
    Session session = Must(cluster.OpenSession());
    Plan plan = Must(session.Place(gang));
    if (plan.verdict == Verdict::kPlaced) Must(session.Check(gang, plan));
    const Scenario dump = Must(ReadScenario(Must(session.Dump(gang))));
    Session replay = Open({.topologies = dump.topologies,
                           .nodes = dump.nodes,
                           .pods = dump.running,
                           .now = dump.now});
    CHECK(Must(replay.Place(dump.gangs.at(0).gang)) == plan);
    CAPTURE(plan.message);
    CHECK(plan.message.find("GPU-") == std::string::npos);
    return plan;
  }

  // The name of the reason, or "placed".
  std::string Answer(const Gang& gang) {
    const Plan plan = PlanFor(gang);
    return std::string(plan.verdict == Verdict::kPlaced ? Name(plan.verdict) : Name(plan.reason));
  }

  // The devices that a new plan could have.
  Names FreeIds() {
    Gang probe = Connected(16, 1, "probe");
    probe.root.min_pods = 0;
    return IdsOf(PlanFor(probe));
  }
};

}  // namespace gangfit::test
