// The devices of one node, sorted into pools. It never changes, and every state shares it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/devices/links.h"
#include "gangfit/detail/devices/sharing/setup.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// Devices that no rule tells apart: one local domain's of one resource, or those in no domain that
// have the same resource and fabrics.
struct DevicePool {
  ResourceId resource;
  bool is_domain = false;
  std::vector<std::string> fabrics;  // sorted
  std::vector<std::size_t> devices;
};

// A resource whose devices on this node cannot be planned by id.
struct Doubt {
  ResourceId resource;
  DeviceTrust trust = DeviceTrust::kExact;
  bool all_healthy = false;
  bool operator==(const Doubt&) const = default;
};

// Whether any share that names no ids fits both alike.
inline bool SharesAlike(const Device& a, const Device& b) {
  return std::tie(a.memory, a.slots, a.model, a.partitions, a.templates) ==
         std::tie(b.memory, b.slots, b.model, b.partitions, b.templates);
}

class DeviceList {
 public:
  // The node must be valid, and `names` and `setup` must have its devices' resources and tables.
  DeviceList(const Node& node, const ResourceNames& names, const SharingSetup& setup)
      : devices_(node.devices),
        links_(node.links),
        trust_(node.device_trust),
        by_id_(devices_.size()) {
    std::iota(by_id_.begin(), by_id_.end(), std::size_t{0});
    std::sort(by_id_.begin(), by_id_.end(),
              [&](std::size_t a, std::size_t b) { return devices_[a].id < devices_[b].id; });
    for (std::size_t i = 0; i < devices_.size(); ++i) AddToPool(i, names);
    for (const Device& device : devices_) kinds_.push_back(setup.KindOf(device));
    for (const auto& [resource, trust] : trust_) {
      if (trust != DeviceTrust::kExact) AddDoubt(resource, names);
    }
    if (links_.empty()) return;
    scores_ = LinkScores(devices_.size());
    for (const DeviceLink& link : links_) {
      scores_.Set(Find(link.a).value_or(0), Find(link.b).value_or(0), link.score);
    }
  }

  [[nodiscard]] const std::vector<Device>& devices() const { return devices_; }
  [[nodiscard]] const std::vector<DeviceLink>& links() const { return links_; }
  [[nodiscard]] const std::map<std::string, DeviceTrust>& trust() const { return trust_; }
  [[nodiscard]] const std::vector<Doubt>& doubts() const { return doubts_; }
  // Those with devices or with a doubt.
  [[nodiscard]] absl::Span<const ResourceId> resources() const { return resources_; }
  [[nodiscard]] const LinkScores& scores() const { return scores_; }
  [[nodiscard]] const std::vector<DevicePool>& pools() const { return pools_; }
  [[nodiscard]] const DeviceKind& KindOf(std::size_t device) const { return *kinds_[device]; }
  [[nodiscard]] std::size_t PoolOf(std::size_t device) const { return pool_of_[device]; }

  [[nodiscard]] std::optional<std::size_t> Find(std::string_view id) const {
    const auto found = std::partition_point(by_id_.begin(), by_id_.end(),
                                            [&](std::size_t i) { return devices_[i].id < id; });
    if (found == by_id_.end() || devices_[*found].id != id) return std::nullopt;
    return *found;
  }

 private:
  void AddResource(ResourceId resource) {
    if (std::find(resources_.begin(), resources_.end(), resource) == resources_.end())
      resources_.push_back(resource);
  }

  void AddDoubt(const std::string& resource, const ResourceNames& names) {
    const auto is_ailing = [&](const Device& device) {
      return device.resource == resource && !device.healthy;
    };
    doubts_.push_back({names.Find(resource), trust_.at(resource),
                       std::none_of(devices_.begin(), devices_.end(), is_ailing)});
    AddResource(doubts_.back().resource);
  }

  void AddToPool(std::size_t index, const ResourceNames& names) {
    const Device& device = devices_[index];
    DevicePool own{names.Find(device.resource), !device.domain.empty(), device.fabrics};
    std::sort(own.fabrics.begin(), own.fabrics.end());
    own.fabrics.erase(std::unique(own.fabrics.begin(), own.fabrics.end()), own.fabrics.end());
    auto pool = std::find_if(pools_.begin(), pools_.end(), [&](const DevicePool& known) {
      return known.resource == own.resource && known.fabrics == own.fabrics &&
             devices_[known.devices.front()].domain == device.domain;
    });
    if (pool == pools_.end()) pool = pools_.insert(pool, std::move(own));
    AddResource(pool->resource);
    pool->devices.push_back(index);
    pool_of_.push_back(static_cast<std::size_t>(pool - pools_.begin()));
  }

  std::vector<Device> devices_;
  std::vector<DeviceLink> links_;
  std::map<std::string, DeviceTrust> trust_;
  std::vector<Doubt> doubts_;
  absl::InlinedVector<ResourceId, 2> resources_;
  std::vector<std::size_t> by_id_;
  std::vector<DevicePool> pools_;
  std::vector<std::size_t> pool_of_;
  std::vector<KindPtr> kinds_;
  LinkScores scores_;
};

}  // namespace gangfit::detail
