// The bookkeeping of devices: what each node lists, and which of them are in use.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <set>
#include <string>
#include <utility>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/device_list.h"
#include "gangfit/detail/devices/device_room.h"

namespace gangfit::detail {

DeviceList::DeviceList(const Node& node, const ResourceNames& names, const SharingSetup& setup,
                       std::shared_ptr<const Node> if_fresh)
    : devices_(node.devices),
      links_(node.links),
      trust_(node.device_trust),
      counters_(node.counters),
      by_id_(devices_.size()),
      if_fresh_(std::move(if_fresh)) {
  std::iota(by_id_.begin(), by_id_.end(), std::size_t{0});
  std::sort(by_id_.begin(), by_id_.end(),
            [&](std::size_t a, std::size_t b) { return devices_[a].id < devices_[b].id; });
  for (std::size_t i = 0; i < devices_.size(); ++i) AddToPool(i, names);
  for (const Device& device : devices_) kinds_.push_back(setup.KindOf(device));
  for (const auto& [resource, trust] : trust_) {
    if (trust != DeviceTrust::kExact) AddUntrusted(resource, names);
  }
  if (links_.empty()) return;
  scores_ = LinkScores(devices_.size());
  for (const DeviceLink& link : links_) {
    scores_.Set(Find(link.a).value_or(0), Find(link.b).value_or(0), link.score);
  }
}

void DeviceList::AddResource(ResourceId resource) {
  if (std::find(resources_.begin(), resources_.end(), resource) == resources_.end())
    resources_.push_back(resource);
}

void DeviceList::AddUntrusted(const std::string& resource, const ResourceNames& names) {
  const auto is_unhealthy = [&](const Device& device) {
    return device.resource == resource && !device.healthy;
  };
  untrusted_.push_back({names.Find(resource), trust_.at(resource),
                        std::none_of(devices_.begin(), devices_.end(), is_unhealthy)});
  AddResource(untrusted_.back().resource);
}

void DeviceList::AddToPool(std::size_t index, const ResourceNames& names) {
  const Device& device = devices_[index];
  DevicePool own{names.Find(device.resource), !device.domain.empty(), device.fabrics};
  SortUnique(own.fabrics);
  auto pool = std::find_if(pools_.begin(), pools_.end(), [&](const DevicePool& known) {
    return known.resource == own.resource && known.fabrics == own.fabrics &&
           devices_[known.devices.front()].domain == device.domain;
  });
  if (pool == pools_.end()) pool = pools_.insert(pool, std::move(own));
  if (pool->resource.valid()) AddResource(pool->resource);
  if (!device.attributes.empty() &&
      std::find(claimable_.begin(), claimable_.end(), pool->resource) == claimable_.end())
    claimable_.push_back(pool->resource);
  pool->devices.push_back(index);
  pool_of_.push_back(static_cast<std::size_t>(pool - pools_.begin()));
}

std::int64_t NodeDevices::CounterLeft(const std::string& name) const {
  std::int64_t left = list->counters().at(name);
  for (std::size_t i = 0; i < users.size() && left >= 0; ++i) {
    const Resources& consumes = list->devices()[i].consumes;
    if (const auto amount = users[i] > 0 ? consumes.find(name) : consumes.end();
        amount != consumes.end())
      left -= amount->second;
  }
  return std::max<std::int64_t>(left, -1);
}

bool NodeDevices::IsWithinCounters(std::size_t device) const {
  const Resources& consumes = list->devices()[device].consumes;
  return std::all_of(consumes.begin(), consumes.end(), [&](const auto& each) {
    return each.second == 0 || CounterLeft(each.first) >= 0;
  });
}

DeviceRoom::DeviceRoom() = default;
DeviceRoom::DeviceRoom(const DeviceRoom& other) = default;
DeviceRoom::DeviceRoom(DeviceRoom&& other) noexcept = default;
DeviceRoom::~DeviceRoom() = default;

bool DeviceRoom::HasOnlyUnusableFacts() const {
  const std::int32_t unusable = untrusted_.at(static_cast<std::size_t>(DeviceTrust::kStale)) +
                                untrusted_.at(static_cast<std::size_t>(DeviceTrust::kNotReady));
  return unusable > 0 &&
         unusable == std::accumulate(listing_nodes_.begin(), listing_nodes_.end(), 0);
}

void DeviceRoom::List(Slot node, const DeviceList& list, const Amounts& allocatable) {
  GANGFIT_ASSERT(On(node) == nullptr);
  if (nodes_.size() <= node.index()) nodes_.resize(node.index() + 1);
  NodeDevices& own = nodes_[node];
  own.list = &list;
  own.untrusted = own.list->untrusted();
  own.users.resize(own.list->devices().size());
  for (const DevicePool& pool : own.list->pools()) {
    PoolRoom& room = own.pools.emplace_back(PoolRoom{pool.resource, pool.is_domain});
    for (const std::size_t device : pool.devices) {
      ++(own.list->devices()[device].healthy ? room.free : room.unhealthy);
    }
    for (const std::string& name : pool.fabrics) {
      const FabricId fabric = room.fabrics.emplace_back(InternFabric(name));
      if (Has(own.fabrics, fabric)) continue;
      own.fabrics.push_back(fabric);
      fabrics_[fabric].nodes.push_back(node);
    }
  }
  for (const ResourceId resource : own.list->resources()) {
    Account account{resource, AmountOf(allocatable, resource)};
    for (const DevicePool& pool : own.list->pools()) {
      if (pool.resource == resource) account.listed += std::ssize(pool.devices);
    }
    if (account.listed > 0) own.accounts.push_back(account);
  }
  CountList(*own.list, 1);
}

void DeviceRoom::Unlist(Slot node) {
  GANGFIT_ASSERT(On(node) != nullptr);
  GANGFIT_ASSERT(std::all_of(On(node)->users.begin(), On(node)->users.end(),
                             [](std::int32_t users) { return users == 0; }));
  CountList(*nodes_[node].list, -1);
  for (const FabricId id : nodes_[node].fabrics) {
    Fabric& fabric = fabrics_[id];
    std::erase(fabric.nodes, node);
    if (!fabric.nodes.empty()) continue;
    fabric_ids_.erase(fabric.name);
    vacant_.push_back(id);
  }
  nodes_[node] = {};
}

void DeviceRoom::UseListed(NodeDevices& own, const DeviceUsage& pod, std::int32_t step) {
  GANGFIT_ASSERT(step == 1 || step == -1);
  absl::InlinedVector<ResourceId, 8> named;
  absl::InlinedVector<ResourceId, 8> changed;
  for (const DeviceUse& use : pod.uses) {
    const auto device = own.list->Find(use.id);
    if (!device) continue;
    PoolRoom& pool = own.pools[own.list->PoolOf(*device)];
    if (!pod.shares.empty() && !IsForAClaim(use)) {
      const std::int64_t nth = std::count(named.begin(), named.end(), pool.resource) -
                               AmountOf(*pod.demand, pool.resource);
      if (const Share* share = ShareAt(pod.shares, own.list->devices()[*device].resource, nth))
        own.tenants.Use(*own.list, *device, *share, use, step);
    }
    if (!IsForAClaim(use)) named.push_back(pool.resource);
    own.users[*device] += step;
    if (own.users[*device] != (step > 0 ? 1 : 0)) continue;
    (own.list->devices()[*device].healthy ? pool.free : pool.unhealthy) -= step;
    changed.push_back(pool.resource);
  }
  for (Account& account : own.accounts) {
    const std::int64_t ids = std::count(named.begin(), named.end(), account.resource);
    const std::int64_t whole = std::min(ids, AmountOf(*pod.demand, account.resource));
    account.charged += step * whole;
    if (whole > 0)
      census_.Count(account.resource,
                    {.count = static_cast<std::int32_t>(whole), .cores = kAllCores}, *pod.demand,
                    step);
    if (!pod.shares.empty()) CountShares(own, account, pod, ids - whole, step);
    account.in_use += step * std::count(changed.begin(), changed.end(), account.resource);
  }
}

void DeviceRoom::UseAcrossNodes(Slot node, absl::Span<const DeviceUse> uses, std::int32_t step) {
  const DeviceList& list = *nodes_[node].list;
  std::set<std::string> shared;
  for (const DeviceUse& use : uses) {
    const auto device = list.Find(use.id);
    if (!device) continue;
    if (list.devices()[*device].remote) ClaimBook::Count(claims_.remote_users, use.id, step);
    if (use.shared_claim.empty()) continue;
    HeldClaim& held = claims_.held[use.shared_claim];
    ClaimBook::Count(held.users, KeyOf(node, list.devices()[*device]), step);
    if (!use.request.empty()) ClaimBook::Count(held.requests, {use.id, use.request}, step);
    shared.insert(use.shared_claim);
  }
  for (const std::string& claim : shared) {
    if ((claims_.held[claim].pods += step) == 0) claims_.held.erase(claim);
  }
}

bool DeviceRoom::IsHeldSoundly(const HeldClaim& held, const DeviceKey& key) const {
  const auto& [node, id] = key;
  if (!held.IsAgreed()) return false;
  if (!node.valid()) return claims_.remote_users.at(id) == held.pods;
  const NodeDevices& own = nodes_[node];
  const std::size_t device = own.list->Find(id).value_or(0);
  return own.users[device] == held.pods && own.IsWithinCounters(device);
}

bool DeviceRoom::ServesBesideClaims(Slot node, std::size_t device, const DeviceUse& use) const {
  const NodeDevices& own = nodes_[node];
  const Device& listed = own.list->devices()[device];
  const HeldClaim* const held = claims_.Find(use.shared_claim);
  if (held != nullptr) return IsHeldSoundly(*held, KeyOf(node, listed));
  if (!own.IsWithinCounters(device)) return false;
  const auto remote =
      listed.remote ? claims_.remote_users.find(listed.id) : claims_.remote_users.end();
  return remote != claims_.remote_users.end() ? remote->second == 1 : own.IsWithinCapacity(device);
}

void DeviceRoom::CountShares(const NodeDevices& own, Account& account, const DeviceUsage& pod,
                             std::int64_t ids, std::int32_t step) {
  const auto pool =
      std::find_if(own.list->pools().begin(), own.list->pools().end(),
                   [&](const DevicePool& each) { return each.resource == account.resource; });
  for (const Share& share : pod.shares) {
    if (share.resource != own.list->devices()[pool->devices.front()].resource) continue;
    census_.Count(account.resource, share, *pod.demand, step);
    ids -= share.count;
  }
  if (ids < 0) account.unnamed -= step * ids;
}

void DeviceRoom::CountList(const DeviceList& list, std::int32_t step) {
  for (const ResourceId resource : list.resources()) {
    if (listing_nodes_.size() <= resource.index()) listing_nodes_.resize(resource.index() + 1);
    listing_nodes_[resource] += step;
  }
  for (const Device& device : list.devices()) {
    if (device.remote) ClaimBook::Count(claims_.remote_listings, device.attributes, step);
  }
  for (const UntrustedResource& entry : list.untrusted())
    untrusted_.at(static_cast<std::size_t>(entry.trust)) += step;
}

FabricId DeviceRoom::InternFabric(const std::string& name) {
  const auto [entry, added] = fabric_ids_.try_emplace(name);
  if (!added) return entry->second;
  if (vacant_.empty()) {
    vacant_.emplace_back(fabrics_.size());
    fabrics_.push_back({});
  }
  entry->second = vacant_.back();
  vacant_.pop_back();
  fabrics_[entry->second].name = name;
  return entry->second;
}

}  // namespace gangfit::detail
