// The invariants. They are judged from what the cluster granted, never from what a backend let
// through, and share no code with the library.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "gangfit/cluster.h"
#include "tests/simulation/hardware.h"
#include "tests/simulation/simulation.h"
#include "tests/support/must.h"

namespace gangfit::simulation {

// Who has each physical device, on whichever node it is by now.
class Owners {
 public:
  void Grant(const Pod& pod) {
    for (const DeviceUse& device : pod.devices) {
      const auto [owner, was_free] = owners_.emplace(device.id, pod.name + " on " + pod.node);
      if (was_free) continue;
      throw Violation(Invariant::kOneOwner, device.id + " of " + owner->second +
                                                " was granted to " + pod.name + " on " + pod.node);
    }
  }

  void Free(const Pod& pod) {
    for (const DeviceUse& device : pod.devices) owners_.erase(device.id);
  }

 private:
  std::map<std::string, std::string> owners_;
};

// What one cluster has accepted. A grant can only be held to that, since the hardware runs ahead.
class KnownFacts {
 public:
  explicit KnownFacts(const DeviceSettings& settings)
      : max_age_(settings.max_age), partial_fabrics_(settings.keep_partial_fabrics) {}

  void Reported(const Node& node) {
    if (nodes_[node.name].uid != node.uid) Removed(node.name);
    Entry& entry = nodes_[node.name];
    entry.uid = node.uid;
    entry.version = node.resource_version;
  }

  void Removed(const std::string& node) {
    const std::optional<DeviceInventory>& facts = nodes_[node].facts;
    if (partial_fabrics_ && facts && !facts->fabrics.empty()) {
      ownerless_[node] = facts->fabrics.front();
    }
    nodes_.erase(node);
  }

  void Accepted(const InventoryUpdate& update) {
    Entry& entry = nodes_[update.node];
    const std::optional<DeviceInventory>& next = update.inventory;
    const bool replaces = entry.facts && next;
    if (entry.uid != update.uid || entry.version != update.resource_version ||
        (replaces && next->generation < entry.facts->generation)) {
      throw Violation(Invariant::kOutdatedFacts, "outdated facts were taken for " + update.node);
    }
    if (replaces && next->generation == entry.facts->generation) {
      entry.facts->observed_at = std::max(entry.facts->observed_at, next->observed_at);
    } else {
      entry.facts = next;
      entry.pinned_uids.clear();
      if (next) ownerless_.erase(update.node);
    }
  }

  void CheckGrant(const Gang& gang, const Plan& plan, absl::Time now) {
    Domains used;
    for (const PlacedPod& pod : plan.pods) {
      const Domains own = DomainsOf(pod, now);
      Require(std::ssize(pod.devices) == gang.root.requests.at(kGpu), "a wrong number of devices");
      Require(own.size() == 1 || gang.root.device_domain != DeviceRule::kRequired,
              "devices of two local domains");
      used.insert(own.begin(), own.end());
    }
    if (gang.root.fabric != DeviceRule::kRequired) return;
    for (auto& [name, owner] : nodes_) {
      if (!owner.facts || owner.facts->fabrics.empty()) continue;
      if (Contains(owner.facts->fabrics.front(), used)) return CheckAvailable(owner, now);
    }
    for (const auto& [name, fabric] : ownerless_) {
      if (Contains(fabric, used)) return;
    }
    Require(false, "devices that share no fabric");
  }

 private:
  using Domains = std::set<std::pair<std::string, std::string>>;  // node and local domain

  struct Entry {
    std::string uid;
    std::string version;
    std::optional<DeviceInventory> facts;
    // Of its fabric's members, at the first grant under this generation.
    std::map<std::string, std::string> pinned_uids;
  };

  static void Require(bool holds, const char* granted) {
    if (!holds) throw Violation(Invariant::kRulesHold, std::string("a gang was given ") + granted);
  }

  static bool Contains(const FabricDeclaration& fabric, Domains domains) {
    for (const FabricDeclaration::Member& member : fabric.members) {
      for (const std::string& domain : member.domains) domains.erase({member.node, domain});
    }
    return domains.empty();
  }

  [[nodiscard]] bool IsFresh(const std::string& node, absl::Time now) const {
    const auto entry = nodes_.find(node);
    return entry != nodes_.end() && entry->second.facts &&
           now <= entry->second.facts->observed_at + max_age_;
  }

  [[nodiscard]] Domains DomainsOf(const PlacedPod& pod, absl::Time now) const {
    Require(IsFresh(pod.node, now), "devices of a node with no fresh facts");
    const std::vector<Device>& listed = nodes_.at(pod.node).facts->devices;
    Domains domains;
    for (const DeviceUse& use : pod.devices) {
      const auto device = std::find_if(listed.begin(), listed.end(),
                                       [&](const Device& other) { return other.id == use.id; });
      Require(device != listed.end(), "a device that its node does not have");
      Require(device->healthy, "an unhealthy device");
      domains.emplace(pod.node, device->domain);
    }
    return domains;
  }

  void CheckAvailable(Entry& owner, absl::Time now) {
    if (partial_fabrics_) return;
    for (const FabricDeclaration::Member& member : owner.facts->fabrics.front().members) {
      Require(IsFresh(member.node, now), "a fabric with a member that is stale or gone");
      const std::string& uid = nodes_.at(member.node).uid;
      Require(owner.pinned_uids.emplace(member.node, uid).first->second == uid,
              "a fabric with a replaced member");
    }
  }

  absl::Duration max_age_;
  bool partial_fabrics_;
  std::map<std::string, Entry> nodes_;
  std::map<std::string, FabricDeclaration> ownerless_;  // partial fabrics, by their lost owner
};

// For a cluster that has no pod left, and fresh facts about all of `hardware`.
inline void CheckNothingLeaked(Cluster& cluster, const Hardware& hardware) {
  const auto require_none = [](std::int64_t left, const char* what) {
    if (left == 0) return;
    throw Violation(Invariant::kNoLeak, "after draining, " + std::to_string(left) + " " + what);
  };
  const DeviceStatus status = test::Must(cluster.Devices());
  const ClusterStats stats = test::Must(cluster.Stats());
  require_none(status.allocated + std::ssize(status.unsettled), "ledger entries are left");
  require_none(stats.pods + stats.reserved, "pods are left");
  require_none(status.providers.at(0).tombstones, "tombstones are left");
  require_none(status.providers.at(0).unavailable_fabrics, "fabrics are unavailable");

  const Gang probe{{.name = "probe",
                    .pods = Hardware::kNodes * Hardware::kSlots,
                    .min_pods = 0,
                    .requests = {{kGpu, 1}},
                    .device_domain = DeviceRule::kRequired}};
  std::set<std::string> missing = hardware.HealthyIds();
  const Plan plan = test::Must(test::Must(cluster.OpenSession()).Place(probe));
  for (const PlacedPod& pod : plan.pods) missing.erase(pod.devices.at(0).id);
  require_none(std::ssize(missing), "healthy devices cannot be placed");
}

}  // namespace gangfit::simulation
