// The devices of one node, sorted into pools. It never changes, and every state shares it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/devices/link_scores.h"
#include "gangfit/detail/devices/sharing/setup.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// Devices that no rule tells apart. They have one resource and the same fabrics, and lie in one
// local domain or in none.
struct DevicePool {
  ResourceId resource;
  bool is_domain = false;
  std::vector<std::string> fabrics;  // sorted
  std::vector<std::size_t> devices;
};

// A resource whose devices on this node cannot be planned by id, because their facts are not exact.
struct UntrustedResource {
  ResourceId resource;
  DeviceTrust trust = DeviceTrust::kExact;
  bool all_healthy = false;
  bool operator==(const UntrustedResource&) const = default;
};

// Returns whether any share that names no ids fits on both devices alike.
inline bool SharesAlike(const Device& a, const Device& b) {
  return std::tie(a.memory, a.slots, a.model, a.partitions, a.templates) ==
         std::tie(b.memory, b.slots, b.model, b.partitions, b.templates);
}

// A device goes by its index in devices(), which is the node's own order.
class DeviceList {
 public:
  // REQUIRES: the node is valid, and `names` and `setup` have its devices' resources and tables.
  DeviceList(const Node& node, const ResourceNames& names, const SharingSetup& setup,
             std::shared_ptr<const Node> if_fresh = nullptr);

  [[nodiscard]] const std::vector<Device>& devices() const { return devices_; }
  [[nodiscard]] const std::vector<DeviceLink>& links() const { return links_; }
  [[nodiscard]] const std::map<std::string, DeviceTrust>& trust() const { return trust_; }
  [[nodiscard]] const std::vector<UntrustedResource>& untrusted() const { return untrusted_; }
  // Returns the resources that have devices or are untrusted.
  [[nodiscard]] absl::Span<const ResourceId> resources() const { return resources_; }
  [[nodiscard]] const Resources& counters() const { return counters_; }
  // Returns whether any device has attributes, and so can be given to a claim.
  [[nodiscard]] bool has_claimable() const { return !claimable_.empty(); }
  [[nodiscard]] bool IsClaimable(ResourceId resource) const {
    return resource.valid() &&
           std::find(claimable_.begin(), claimable_.end(), resource) != claimable_.end();
  }
  [[nodiscard]] const LinkScores& scores() const { return scores_; }
  [[nodiscard]] const std::vector<DevicePool>& pools() const { return pools_; }
  [[nodiscard]] const DeviceKind& KindOf(std::size_t device) const { return *kinds_[device]; }
  [[nodiscard]] std::size_t PoolOf(std::size_t device) const { return pool_of_[device]; }

  // Returns the node as it would be were no published facts stale, or null if that is no different.
  [[nodiscard]] const Node* if_fresh() const { return if_fresh_.get(); }

  // Returns the index of the device with this id, if there is one.
  [[nodiscard]] std::optional<std::size_t> Find(std::string_view id) const {
    const auto found = std::partition_point(by_id_.begin(), by_id_.end(),
                                            [&](std::size_t i) { return devices_[i].id < id; });
    if (found == by_id_.end() || devices_[*found].id != id) return std::nullopt;
    return *found;
  }

 private:
  void AddResource(ResourceId resource);

  void AddUntrusted(const std::string& resource, const ResourceNames& names);

  void AddToPool(std::size_t index, const ResourceNames& names);

  std::vector<Device> devices_;
  std::vector<DeviceLink> links_;
  std::map<std::string, DeviceTrust> trust_;
  std::vector<UntrustedResource> untrusted_;
  absl::InlinedVector<ResourceId, 2> resources_;
  absl::InlinedVector<ResourceId, 2> claimable_;  // one that is not valid stands for no resource
  Resources counters_;
  std::vector<std::size_t> by_id_;  // the devices, sorted by id
  std::vector<DevicePool> pools_;
  std::vector<std::size_t> pool_of_;  // by device
  std::vector<KindPtr> kinds_;        // by device
  LinkScores scores_;
  std::shared_ptr<const Node> if_fresh_;
};

}  // namespace gangfit::detail
