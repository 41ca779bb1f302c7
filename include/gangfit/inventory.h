// Device facts as providers publish them, and the policy by which pods ask for connected devices.
// docs/devices.md has the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"

namespace gangfit {

inline constexpr std::string_view kInventoryAnnotation = "topology.volcano.sh/device-inventory";

// A fabric as its owner, which is one of its members, declares it.
struct FabricDeclaration {
  struct Member {
    std::string node;
    std::vector<std::string> domains;  // local domains of that node
    bool operator==(const Member&) const = default;
  };
  std::string id;
  std::string owner;
  std::vector<Member> members;
  bool operator==(const FabricDeclaration&) const = default;
};

// All that one provider knows of one node.
struct DeviceInventory {
  std::uint64_t generation = 0;  // rises with every change to the three lists
  absl::Time observed_at;
  std::optional<absl::Time> fresh_until;
  std::vector<Device> devices;  // their `fabrics` are empty: those follow from the declarations
  std::vector<FabricDeclaration> fabrics;
  std::vector<DeviceLink> links;
};

// Reads the value of kInventoryAnnotation. Cluster::Publish checks what it means.
absl::StatusOr<DeviceInventory> ParseInventory(std::string_view json);

// The argument of Cluster::Publish: one provider's latest facts about one node.
struct InventoryUpdate {
  std::string provider;
  std::string node;
  // These two are those of the Node that the facts came with.
  std::string uid;
  std::string resource_version;
  std::optional<DeviceInventory> inventory;  // none clears the node's facts
};

// Counters of one provider, for monitoring.
struct ProviderStatus {
  std::string name;
  bool enforced = false;           // its backend has reported through Cluster::Reconcile
  std::int64_t pending_nodes = 0;  // with one of its resources, and no valid update yet
  std::int64_t fresh_nodes = 0;
  std::int64_t stale_nodes = 0;
  absl::Duration age;  // of its oldest facts
  std::int64_t healthy_devices = 0;
  std::int64_t unhealthy_devices = 0;
  std::int64_t tombstones = 0;  // devices in use that keep an outdated membership
  std::int64_t available_fabrics = 0;
  std::int64_t unavailable_fabrics = 0;
};

// Volcano's `deviceTopology`.
struct DevicePolicy {
  // Selects the pods that request the resource: each has its devices in one local domain.
  struct Requirement {
    std::string resource;
    DeviceRule rule = DeviceRule::kRequired;
    bool operator==(const Requirement&) const = default;
  };
  std::vector<Requirement> requirements;  // at least one; with `fabric`, exactly one
  DeviceRule fabric = DeviceRule::kNone;
  bool operator==(const DevicePolicy&) const = default;
};

// Reads and checks the value of the pod annotation volcano.sh/device-topology.
absl::StatusOr<DevicePolicy> ParseDevicePolicy(std::string_view json);

}  // namespace gangfit
