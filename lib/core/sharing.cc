// The bookkeeping of shared devices: their kinds, their tenants and the census of requests.
#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/devices/sharing/census.h"
#include "gangfit/detail/devices/sharing/kinds.h"
#include "gangfit/detail/devices/sharing/setup.h"
#include "gangfit/detail/devices/sharing/tenants.h"

namespace gangfit::detail {

void SharingSetup::Add(const std::string& name, const PartitionTable& table) {
  if (partition_tables.emplace(name, table).second)
    partitioned_[name] = std::make_shared<PartitionedKind>(table);
}

void SharingSetup::Add(const std::string& name, const TemplateTable& table) {
  if (!template_tables.emplace(name, table).second) return;
  if (table.layouts.empty()) {
    templated_[name] = std::make_shared<SizedKind>(table.sizes);
  } else {
    templated_[name] = std::make_shared<LayoutKind>(table.layouts);
  }
}

const KindPtr& SharingSetup::KindOf(const Device& device) const {
  if (!device.partitions.empty()) return partitioned_.at(device.partitions);
  return device.templates.empty() ? plain_ : templated_.at(device.templates);
}

KindPtr SharingSetup::NewPlainKind() { return std::make_shared<DeviceKind>(); }

void Tenants::Use(const DeviceList& list, std::size_t device, const Share& share,
                  const DeviceUse& use, std::int32_t step) {
  const Device& listed = list.devices()[device];
  DeviceSlice slice{.memory = INT64_MAX, .cores = kAllCores + 1, .is_alone = true};
  for (const DeviceSlice& each : list.KindOf(device).SlicesOf(listed, share)) {
    const bool is_named =
        each.name == use.template_name || (use.template_name.empty() && !each.start);
    if (each.start == use.start && is_named) slice = each;
  }
  if (step > 0) {
    slices_.emplace_back(device, slice);
  } else {
    const auto found = std::find(slices_.begin(), slices_.end(), std::pair(device, slice));
    GANGFIT_ASSERT(found != slices_.end());
    slices_.erase(found);
  }
  loads_.resize(list.devices().size());
  loads_[device] = {};
  for (const auto& [on, each] : slices_) {
    if (on == device) loads_[device].Add(listed, each);
  }
}

void RequestCensus::Count(ResourceId resource, const Share& share, const Amounts& demand,
                          std::int32_t step) {
  Key key{resource.index(),     {},          share.count,   share.memory,
          share.memory_percent, share.cores, share.profile, share.models,
          share.deny_models};
  for (const Amount& amount : demand)
    std::get<1>(key).emplace_back(amount.resource.index(), amount.value);
  const auto entry = pods_.try_emplace(std::move(key)).first;
  if (Rounded(entry->second + step) != Rounded(entry->second)) ++revision_;
  entry->second += step;
  if (entry->second == 0) pods_.erase(entry);
}

std::vector<MixEntry> RequestCensus::Mix(ResourceId resource, const ResourceNames& names) const {
  std::map<Key, std::int64_t> merged;
  for (const auto& [key, pods] : pods_) {
    if (std::get<0>(key) != resource.index()) continue;
    Key plain = key;
    std::get<1>(plain) = {{0, Requested(key, names.Find("cpu"))},
                          {0, Requested(key, names.Find("memory"))}};
    merged[plain] += Rounded(pods);
  }
  std::vector<MixEntry> mix;
  for (const auto& [key, pods] : merged) {
    const auto& [id, demand, count, memory, percent, cores, profile, models, deny_models] = key;
    mix.push_back(
        {{names.Name(resource), count, memory, percent, profile, cores, models, deny_models},
         demand[0].second,
         demand[1].second,
         pods});
  }
  return mix;
}

std::int64_t RequestCensus::Rounded(std::int64_t pods) {
  const auto count = static_cast<std::uint64_t>(pods);
  const std::uint64_t top = std::bit_floor(count);
  return static_cast<std::int64_t>(count & (top | top >> 1U));
}

std::int64_t RequestCensus::Requested(const Key& key, ResourceId resource) {
  for (const auto& [id, amount] : std::get<1>(key)) {
    if (resource.valid() && id == resource.index()) return amount;
  }
  return 0;
}

}  // namespace gangfit::detail
