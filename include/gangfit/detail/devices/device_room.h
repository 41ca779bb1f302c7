// Which devices of each node are in use, and which nodes each fabric has.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/base/room.h"
#include "gangfit/detail/devices/claims/claim_book.h"
#include "gangfit/detail/devices/device_list.h"
#include "gangfit/detail/devices/device_usage.h"
#include "gangfit/detail/devices/sharing/census.h"
#include "gangfit/detail/devices/sharing/tenants.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// A fabric's id depends on the order of past changes, so it must never break a tie.
using FabricId = Id<struct FabricTag>;
using Fabrics = absl::InlinedVector<FabricId, 2>;

inline bool Has(const Fabrics& fabrics, FabricId fabric) {
  return std::find(fabrics.begin(), fabrics.end(), fabric) != fabrics.end();
}

// A network that joins devices across nodes, such as an NVLink domain.
struct Fabric {
  std::string name;
  std::vector<Slot> nodes;  // in no fixed order; none if the id is vacant
};

// How many devices of one DevicePool are free.
struct PoolRoom {
  ResourceId resource;
  bool is_domain = false;
  std::int32_t free = 0;       // free and healthy
  std::int32_t unhealthy = 0;  // free, but not healthy
  Fabrics fabrics;
  bool operator==(const PoolRoom&) const = default;
};

// Compares one resource's devices on a node with what its pods request. The two differ if pods use
// devices without naming them, or name more than they request.
struct Account {
  ResourceId resource;
  std::int64_t allocatable = 0;
  std::int64_t listed = 0;
  std::int64_t in_use = 0;   // devices that pods name
  std::int64_t charged = 0;  // the part of their requests that those names cover
  std::int64_t unnamed = 0;  // at most this many devices have shares that name no id
  bool operator==(const Account&) const = default;

  // Returns how many devices are in use although the free amount does not show it.
  [[nodiscard]] std::int64_t uncharged() const {
    return std::max<std::int64_t>(0, in_use - charged) + unnamed;
  }
  // Returns whether the node lists every device that it has.
  [[nodiscard]] bool lists_all() const { return listed >= allocatable; }
};

// The use of one node's devices.
struct NodeDevices {
  const DeviceList* list = nullptr;  // null if the node lists none
  absl::InlinedVector<PoolRoom, 1> pools;
  Fabrics fabrics;                                // of any pool
  absl::InlinedVector<std::int32_t, 4> users;     // by device: how many pods name it
  absl::InlinedVector<Account, 1> accounts;       // for each resource of a pool
  absl::Span<const UntrustedResource> untrusted;  // borrowed from `list`
  Tenants tenants;  // pods with shares, which also count among `users`

  // Returns whether the device's users all fit on it.
  [[nodiscard]] bool IsWithinCapacity(std::size_t device) const {
    const Load load = tenants.On(device);
    return load.tenants == 0 ? users[device] <= 1
                             : users[device] == load.tenants && !load.is_overfull;
  }

  // Returns what the devices in use leave of a counter, or -1 if they take more than it has.
  [[nodiscard]] std::int64_t CounterLeft(const std::string& name) const;
  // Returns whether none of the counters that the device consumes is overdrawn.
  [[nodiscard]] bool IsWithinCounters(std::size_t device) const;

  // Returns null if the node lists no device of the resource.
  [[nodiscard]] const Account* AccountOf(ResourceId resource) const {
    for (const Account& account : accounts) {
      if (account.resource == resource) return &account;
    }
    return nullptr;
  }

  // Returns null if the node's facts about the resource are exact.
  [[nodiscard]] const UntrustedResource* FindUntrusted(ResourceId resource) const {
    for (const UntrustedResource& entry : untrusted) {
      if (entry.resource == resource) return &entry;
    }
    return nullptr;
  }
};

// The NodeDevices of every node in a state. It is empty, and costs nothing, until a node lists
// devices.
class DeviceRoom {
 public:
  DeviceRoom();
  DeviceRoom(const DeviceRoom& other);
  DeviceRoom(DeviceRoom&& other) noexcept;
  DeviceRoom& operator=(const DeviceRoom&) = delete;
  DeviceRoom& operator=(DeviceRoom&&) = delete;
  ~DeviceRoom();

  // Returns null if the node lists no devices.
  [[nodiscard]] const NodeDevices* On(Slot node) const {
    return node.index() < nodes_.size() && nodes_[node].list != nullptr ? &nodes_[node] : nullptr;
  }
  [[nodiscard]] const IdVector<FabricId, Fabric>& fabrics() const { return fabrics_; }
  [[nodiscard]] const IdVector<Slot, NodeDevices>& nodes() const { return nodes_; }
  [[nodiscard]] const ClaimBook& claims() const { return claims_; }
  [[nodiscard]] const RequestCensus& census() const { return census_; }
  [[nodiscard]] std::size_t fabric_count() const { return fabric_ids_.size(); }
  // Returns whether no node has ever listed a device of a resource.
  [[nodiscard]] bool empty() const { return listing_nodes_.empty(); }
  [[nodiscard]] bool AnyNodeLists(ResourceId resource) const {
    return resource.index() < listing_nodes_.size() && listing_nodes_[resource] > 0;
  }

  // Returns whether some node has a resource with this trust, which must not be kExact.
  [[nodiscard]] bool AnyNodeHas(DeviceTrust trust) const {
    return untrusted_.at(static_cast<std::size_t>(trust)) > 0;
  }

  // Returns whether devices are listed, and all their facts are stale or not ready.
  [[nodiscard]] bool HasOnlyUnusableFacts() const;

  // Returns whether pods use some of the node's devices under unknown ids. A plan can then only
  // count the node's devices, and not name them.
  [[nodiscard]] static bool HasUnknownIds(const NodeDevices& devices, Slot node, const Room& free) {
    return std::any_of(
        devices.accounts.begin(), devices.accounts.end(), [&](const Account& account) {
          return (account.unnamed > 0 ||
                  free.IsBelow(node, {account.resource, account.allocatable - account.charged})) &&
                 devices.FindUntrusted(account.resource) == nullptr;
        });
  }

  // Returns whether a plan may name this device.
  [[nodiscard]] static bool CanNameDevice(const NodeDevices& devices, std::size_t device, Slot node,
                                          const Room& free) {
    const ResourceId resource = devices.pools[devices.list->PoolOf(device)].resource;
    return !resource.valid() ||
           (devices.FindUntrusted(resource) == nullptr && !HasUnknownIds(devices, node, free));
  }

  // Returns whether a pod that is counted as using the device really has it. It does not if the
  // device or one of its counters is overfull, or if the pods of a shared claim disagree.
  // REQUIRES: the node lists the device.
  [[nodiscard]] bool Serves(Slot node, std::size_t device, const DeviceUse& use) const {
    const NodeDevices& own = nodes_[node];
    return own.list->has_claimable() ? ServesBesideClaims(node, device, use)
                                     : own.IsWithinCapacity(device);
  }

  // Returns whether all the claim's pods have this device of it, no others do, and its counters are
  // not overdrawn.
  [[nodiscard]] bool IsHeldSoundly(const HeldClaim& held, const DeviceKey& key) const;

  // Returns whether the pod may have a device that pods of other nodes could want.
  [[nodiscard]] bool BearsOnOtherNodes(absl::Span<const DeviceUse> uses) const {
    return std::any_of(uses.begin(), uses.end(), [&](const DeviceUse& use) {
      return !use.shared_claim.empty() || !claims_.remote_listings.empty();
    });
  }

  // Gives the node its devices, all free. `list` must live until Unlist.
  // REQUIRES: the node lists none yet.
  void List(Slot node, const DeviceList& list, const Amounts& allocatable);

  // Takes away the node's devices.
  // REQUIRES: it lists some, and none is in use.
  void Unlist(Slot node);

  // Marks a pod's devices as used if `step` is 1, and as given back if it is -1. Ids that the node
  // does not list are ignored.
  void Use(Slot node, const DeviceUsage& pod, std::int32_t step) {
    if (On(node) == nullptr) return;
    UseListed(nodes_[node], pod, step);
    if (nodes_[node].list->has_claimable()) UseAcrossNodes(node, pod.uses, step);
  }

  // Aborts unless this equals `expected`, which was built afresh, in all but its fabric ids.
  // Defined only with GANGFIT_CHECKS.
  void CheckEquals(const DeviceRoom& expected) const;

 private:
  [[nodiscard]] bool ServesBesideClaims(Slot node, std::size_t device, const DeviceUse& use) const;
  // Enters the pod's remote devices and shared claims into the book, or takes them out.
  void UseAcrossNodes(Slot node, absl::Span<const DeviceUse> uses, std::int32_t step);
  void UseListed(NodeDevices& own, const DeviceUsage& pod, std::int32_t step);

  // Adds the pod's shares to the census and the account. `ids` is how many devices it names for
  // them.
  void CountShares(const NodeDevices& own, Account& account, const DeviceUsage& pod,
                   std::int64_t ids, std::int32_t step);

  // Adds a list to the totals over all nodes, or with a step of -1 removes it.
  void CountList(const DeviceList& list, std::int32_t step);

  // Returns the fabric's id, and gives it one if it is new.
  FabricId InternFabric(const std::string& name);

  IdVector<Slot, NodeDevices> nodes_;
  RequestCensus census_;
  ClaimBook claims_;
  IdVector<ResourceId, std::int32_t> listing_nodes_;  // how many nodes list each
  // By DeviceTrust: how many resources of nodes have it.
  std::array<std::int32_t, static_cast<std::size_t>(DeviceTrust::kNotReady) + 1> untrusted_{};
  IdVector<FabricId, Fabric> fabrics_;
  std::unordered_map<std::string, FabricId> fabric_ids_;
  std::vector<FabricId> vacant_;
};

}  // namespace gangfit::detail
