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
#include "gangfit/detail/devices/device_list.h"
#include "gangfit/detail/devices/device_usage.h"
#include "gangfit/detail/devices/sharing/census.h"
#include "gangfit/detail/devices/sharing/tenants.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// An id depends on history, so it never breaks a tie.
using FabricId = Id<struct FabricTag>;
using Fabrics = absl::InlinedVector<FabricId, 2>;

inline bool Has(const Fabrics& fabrics, FabricId fabric) {
  return std::find(fabrics.begin(), fabrics.end(), fabric) != fabrics.end();
}

struct Fabric {
  std::string name;
  std::vector<Slot> nodes;  // in no fixed order; none if the id is vacant
};

// The state of one DevicePool.
struct PoolRoom {
  ResourceId resource;
  bool is_domain = false;
  std::int32_t free = 0;    // and healthy
  std::int32_t ailing = 0;  // free, but not healthy
  Fabrics fabrics;
  bool operator==(const PoolRoom&) const = default;
};

// One resource's devices on a node, against what its pods request.
struct Account {
  ResourceId resource;
  std::int64_t allocatable = 0;
  std::int64_t listed = 0;
  std::int64_t in_use = 0;   // by id
  std::int64_t charged = 0;  // the requests that those ids account for
  std::int64_t unnamed = 0;  // devices of shares under unknown ids, at the most
  bool operator==(const Account&) const = default;

  // Devices that are taken although the free amount does not show it.
  [[nodiscard]] std::int64_t uncharged() const {
    return std::max<std::int64_t>(0, in_use - charged) + unnamed;
  }
  [[nodiscard]] bool lists_all() const { return listed >= allocatable; }
};

struct NodeDevices {
  const DeviceList* list = nullptr;  // null if the node lists none
  absl::InlinedVector<PoolRoom, 1> pools;
  Fabrics fabrics;                             // of any pool
  absl::InlinedVector<std::int32_t, 4> users;  // by device; more than one on an untidy cluster
  absl::InlinedVector<Account, 1> accounts;    // for each resource of a pool
  absl::Span<const Doubt> doubts;              // the list's
  Tenants tenants;                             // they count among `users` too

  // Whether the device's users all fit on it.
  [[nodiscard]] bool IsSound(std::size_t device) const {
    const Load load = tenants.On(device);
    return load.tenants == 0 ? users[device] <= 1
                             : users[device] == load.tenants && !load.is_overfull;
  }

  [[nodiscard]] const Account* AccountOf(ResourceId resource) const {
    for (const Account& account : accounts) {
      if (account.resource == resource) return &account;
    }
    return nullptr;
  }

  // Null if there is none.
  [[nodiscard]] const Doubt* DoubtAbout(ResourceId resource) const {
    for (const Doubt& doubt : doubts) {
      if (doubt.resource == resource) return &doubt;
    }
    return nullptr;
  }
};

// Empty, and costs nothing, until a node lists devices or a pod names some.
class DeviceRoom {
 public:
  DeviceRoom();
  DeviceRoom(const DeviceRoom& other);
  DeviceRoom(DeviceRoom&& other) noexcept;
  DeviceRoom& operator=(const DeviceRoom&) = delete;
  DeviceRoom& operator=(DeviceRoom&&) = delete;
  ~DeviceRoom();

  // Null if the node lists no devices.
  [[nodiscard]] const NodeDevices* On(Slot node) const {
    return node.index() < nodes_.size() && nodes_[node].list != nullptr ? &nodes_[node] : nullptr;
  }
  [[nodiscard]] const IdVector<FabricId, Fabric>& fabrics() const { return fabrics_; }
  [[nodiscard]] const Census& census() const { return census_; }
  [[nodiscard]] std::size_t fabric_count() const { return fabric_ids_.size(); }
  // True if no node has ever listed a device.
  [[nodiscard]] bool empty() const { return listing_.empty(); }
  [[nodiscard]] bool AnyNodeLists(ResourceId resource) const {
    return resource.index() < listing_.size() && listing_[resource] > 0;
  }

  [[nodiscard]] bool AnyNodeHas(DeviceTrust trust) const {
    return doubts_.at(static_cast<std::size_t>(trust)) > 0;
  }

  // Whether devices are listed, and all their facts are stale or not ready.
  [[nodiscard]] bool HasOnlyUnusableFacts() const;

  // Whether pods hold some of the node's devices under unknown ids. It then gives only counts.
  [[nodiscard]] static bool IsBlind(const NodeDevices& devices, Slot node, const Room& free) {
    return std::any_of(
        devices.accounts.begin(), devices.accounts.end(), [&](const Account& account) {
          return (account.unnamed > 0 ||
                  free.IsBelow(node, {account.resource, account.allocatable - account.charged})) &&
                 devices.DoubtAbout(account.resource) == nullptr;
        });
  }

  // Whether a plan may name this device.
  [[nodiscard]] static bool KnowsIds(const NodeDevices& devices, std::size_t device, Slot node,
                                     const Room& free) {
    const ResourceId resource = devices.pools[devices.list->PoolOf(device)].resource;
    return devices.DoubtAbout(resource) == nullptr && !IsBlind(devices, node, free);
  }

  // Gives the node its devices, all free. `list` must live until Unlist.
  void List(Slot node, const DeviceList& list, const Amounts& allocatable);

  // Takes away the devices of a node that lists some. None of them may be in use.
  void Unlist(Slot node);

  // Takes the devices, or with a step of -1 gives them back, for as long as the node stays as it
  // is. Ids that it does not list are passed over.
  void Use(Slot node, const DeviceUsage& pod, std::int32_t step) {
    if (On(node) != nullptr) UseListed(nodes_[node], pod, step);
  }

  // Aborts unless this equals `expected`, which was built afresh, in all but its fabric ids.
  // Defined only with GANGFIT_CHECKS.
  void CheckEquals(const DeviceRoom& expected) const;

 private:
  void UseListed(NodeDevices& own, const DeviceUsage& pod, std::int32_t step);

  void CountShares(const NodeDevices& own, Account& account, const DeviceUsage& pod,
                   std::int64_t ids, std::int32_t step);

  void Count(const DeviceList& list, std::int32_t step);

  FabricId FabricNamed(const std::string& name);

  IdVector<Slot, NodeDevices> nodes_;
  Census census_;
  IdVector<ResourceId, std::int32_t> listing_;  // the nodes that list it
  std::array<std::int32_t, static_cast<std::size_t>(DeviceTrust::kNotReady) + 1> doubts_{};
  IdVector<FabricId, Fabric> fabrics_;
  std::unordered_map<std::string, FabricId> fabric_ids_;
  std::vector<FabricId> vacant_;
};

}  // namespace gangfit::detail
