#include "lib/ledger/provider.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "lib/validate/claims.h"
#include "lib/validate/validate.h"

namespace gangfit::detail {
namespace {

// An inventory's devices, links and fabrics in a form that compares equal in any order.
struct InventoryContent {
  using Row = std::array<std::string_view, 3>;

  std::set<Row> membership;  // a device, its resource and its local domain
  std::set<Row> fabrics;     // a fabric, a member and one of its local domains
  std::map<std::pair<std::string_view, std::string_view>, std::int32_t> links;
  // A device, its model, its memory and its slots.
  std::set<std::tuple<std::string_view, std::string_view, std::int64_t, std::int32_t>> hardware;
  std::set<std::string_view> unhealthy;

  explicit InventoryContent(const DeviceInventory& inventory) {
    for (const Device& device : inventory.devices) {
      membership.insert(Row{device.id, device.resource, device.domain});
      hardware.emplace(device.id, device.model, device.memory, device.slots);
      if (!device.healthy) unhealthy.insert(device.id);
    }
    for (const DeviceLink& link : inventory.links)
      links[{std::min(link.a, link.b), std::max(link.a, link.b)}] = link.score;
    for (const FabricDeclaration& fabric : inventory.fabrics) {
      for (const FabricDeclaration::Member& member : fabric.members) {
        for (const std::string& domain : member.domains)
          fabrics.insert(Row{fabric.id, member.node, domain});
      }
    }
  }
  bool operator==(const InventoryContent&) const = default;

  [[nodiscard]] bool DiffersOnlyInHealth(const InventoryContent& other) const {
    return membership == other.membership && fabrics == other.fabrics && links == other.links &&
           hardware == other.hardware && unhealthy != other.unhealthy;
  }
};

std::optional<std::string> FaultInFabric(const FabricDeclaration& fabric, const std::string& node,
                                         const std::vector<Device>& devices) {
  if (fabric.owner != node) return Format(R"(only its owner "{}" may declare it)", fabric.owner);
  std::set<std::string_view> members;
  for (const FabricDeclaration::Member& member : fabric.members) {
    if (member.node.empty()) return "a member has no node";
    if (!members.insert(member.node).second)
      return Format(R"(the member "{}" is repeated)", member.node);
    if (member.domains.empty())
      return Format(R"(the member "{}" has no local domain)", member.node);
    for (const std::string& domain : member.domains) {
      const auto is_in = [&](const Device& device) { return device.domain == domain; };
      if (domain.empty() ||
          (member.node == node && std::none_of(devices.begin(), devices.end(), is_in)))
        return Format(R"(unknown local domain "{}")", domain);
    }
  }
  if (!members.contains(node)) return "its owner is not a member";
  return std::nullopt;
}

// Puts at the end of `devices` a tombstone for each device in use that they move or leave out, and
// returns how many. Such a device keeps the membership that it had, and goes to no other pod.
std::int64_t KeepTombstones(const std::vector<Device>& shown, const std::set<std::string>& in_use,
                            std::vector<Device>& devices) {
  std::vector<Device> tombstones;
  for (const Device& old : shown) {
    if (!in_use.contains(old.id)) continue;
    const auto now = std::find_if(devices.begin(), devices.end(),
                                  [&](const Device& device) { return device.id == old.id; });
    if (now != devices.end()) {
      // A fabric may well become available only after its pods are reported, as on a restart.
      const bool loses_no_fabric = std::includes(now->fabrics.begin(), now->fabrics.end(),
                                                 old.fabrics.begin(), old.fabrics.end());
      if (now->resource == old.resource && now->domain == old.domain && loses_no_fabric) continue;
      devices.erase(now);
    }
    tombstones.emplace_back(old).healthy = false;
  }
  devices.insert(devices.end(), tombstones.begin(), tombstones.end());
  return std::ssize(tombstones);
}

std::string TimeText(absl::Time time) {
  return absl::FormatTime(absl::RFC3339_sec, time, absl::UTCTimeZone());
}

}  // namespace

Provider::Provider(const DeviceProvider& spec, const DeviceSettings& settings,
                   const absl::Time& now)
    : spec_(&spec),
      settings_(&settings),
      now_(&now),
      fabrics_(
          [this](const std::string& node) {
            const auto found = facts_.find(node);
            if (found == facts_.end() || !found->second.inventory) return MemberFacts();
            const Facts& facts = found->second;
            return MemberFacts{facts.uid, &*facts.inventory, facts.is_fresh};
          },
          settings.keep_partial_fabrics) {}

bool Provider::Provides(const std::string& resource) const {
  return std::find(spec_->resources.begin(), spec_->resources.end(), resource) !=
         spec_->resources.end();
}

const std::string* Provider::NodeOf(const std::string& id) const {
  const auto found = owners_.find(id);
  return found == owners_.end() ? nullptr : &found->second;
}

absl::Status Provider::CheckContent(const std::string& node,
                                    const DeviceInventory& inventory) const {
  if (const auto fault = FaultInClaimable(inventory.devices, {})) return Invalid("{}", *fault);
  if (const auto fault = FaultInDevices(inventory.devices, inventory.links))
    return Invalid("{}", *fault);
  for (const Device& device : inventory.devices) {
    if (!Provides(device.resource)) {
      return Invalid(R"("{}" is not a resource of the provider "{}")", device.resource, name());
    }
    if (!device.partitions.empty() || !device.templates.empty())
      return Invalid(R"(device "{}": a published device names no table)", device.id);
    if (!device.fabrics.empty())
      return Invalid(R"(device "{}": it names fabrics itself)", device.id);
  }
  std::set<std::string_view> ids;
  for (const FabricDeclaration& fabric : inventory.fabrics) {
    if (fabric.id.empty()) return Invalid("a fabric has no id");
    if (!ids.insert(fabric.id).second)
      return Invalid(R"(the fabric id "{}" is repeated)", fabric.id);
    if (const auto fault = FaultInFabric(fabric, node, inventory.devices))
      return Invalid(R"(fabric "{}": {})", fabric.id, *fault);
  }
  if (inventory.fresh_until && *inventory.fresh_until < inventory.observed_at)
    return Invalid("freshUntil is before observedAt");
  return absl::OkStatus();
}

absl::Status Provider::CheckAgainstKnown(const std::string& node,
                                         const DeviceInventory& inventory) const {
  if (inventory.observed_at > *now_ + settings_->max_clock_skew) {
    return Unmet("observedAt is {}, in the future: it is {} now", TimeText(inventory.observed_at),
                 TimeText(*now_));
  }
  if (const auto found = facts_.find(node); found != facts_.end() && found->second.inventory) {
    const DeviceInventory& known = *found->second.inventory;
    if (inventory.generation < known.generation) {
      return Unmet("generation {} is older than {}", inventory.generation, known.generation);
    }
    if (inventory.generation == known.generation &&
        InventoryContent(inventory) != InventoryContent(known)) {
      return Unmet("generation {} is repeated with other content", inventory.generation);
    }
  }
  for (const Device& device : inventory.devices) {
    if (const std::string* other = NodeOf(device.id); other != nullptr && *other != node)
      return Unmet(R"(the device "{}" is on node "{}")", device.id, *other);
  }
  for (const FabricDeclaration& fabric : inventory.fabrics) {
    if (const std::string* other = fabrics_.OwnerOf(fabric.id); other != nullptr && *other != node)
      return Unmet(R"(the fabric "{}" is owned by node "{}")", fabric.id, *other);
  }
  return absl::OkStatus();
}

absl::Status Provider::Publish(const InventoryUpdate& update, Nodes& changed) {
  GANGFIT_ASSERT(update.provider == name());
  const std::string& node = update.node;
  const std::optional<DeviceInventory>& next = update.inventory;
  absl::Status status = next ? CheckContent(node, *next) : absl::OkStatus();
  if (status.ok() && next) status = CheckAgainstKnown(node, *next);
  if (!status.ok()) return status;

  Facts& facts = facts_[node];
  const std::optional<DeviceInventory>& known = facts.inventory;
  const bool is_heartbeat = known && next && known->generation == next->generation;
  if (is_heartbeat && next->observed_at < known->observed_at) return absl::OkStatus();
  const bool keeps_pins =
      is_heartbeat ||
      (known && next && InventoryContent(*known).DiffersOnlyInHealth(InventoryContent(*next)));
  const bool was_fresh = facts.is_fresh;
  facts.uid = update.uid;
  facts.is_synced = true;
  Replace(node, facts, next);
  if (is_heartbeat && facts.is_fresh == was_fresh) return absl::OkStatus();
  changed.insert(node);
  if (!keeps_pins)
    fabrics_.Declare(node, next ? next->fabrics : std::vector<FabricDeclaration>(), changed);
  fabrics_.Review(node, changed);
  return absl::OkStatus();
}

void Provider::Replace(const std::string& node, Facts& facts,
                       std::optional<DeviceInventory> inventory) {
  expiries_.erase({facts.expiry, node});
  facts.expiry = absl::InfinitePast();
  if (inventory) {
    facts.expiry = std::min(inventory->observed_at + settings_->max_age,
                            inventory->fresh_until.value_or(absl::InfiniteFuture()));
  }
  facts.inventory = std::move(inventory);
  facts.is_fresh = *now_ < facts.expiry;
  if (facts.is_fresh) expiries_.emplace(facts.expiry, node);
}

void Provider::Forget(const std::string& node, Nodes& changed) {
  const auto found = facts_.find(node);
  if (found == facts_.end()) return;
  found->second.is_synced = false;
  Replace(node, found->second, std::nullopt);
  fabrics_.Disown(node, changed);
}

void Provider::Enforce(Nodes& changed) {
  if (std::exchange(is_enforced_, true)) return;
  for (const auto& [node, facts] : facts_) changed.insert(node);
}

void Provider::Expire(Nodes& changed) {
  while (!expiries_.empty() && expiries_.begin()->first <= *now_) {
    const std::string node = expiries_.begin()->second;
    expiries_.erase(expiries_.begin());
    facts_.at(node).is_fresh = false;
    changed.insert(node);
    fabrics_.Review(node, changed);
  }
}

// Returns the node's published devices with the fabrics that serve them. A fabric's name starts
// with the provider's, to keep it apart from those of other providers.
std::vector<Device> Provider::CurrentDevices(const std::string& node, const Facts& facts) const {
  std::vector<Device> devices = facts.inventory ? facts.inventory->devices : std::vector<Device>();
  for (Device& device : devices) {
    if (device.domain.empty()) continue;
    for (const std::string& id : fabrics_.FabricsServing(node, device.domain))
      device.fabrics.push_back(name() + "/" + id);
  }
  return devices;
}

DeviceTrust Provider::TrustIn(const Facts& facts, const std::string& resource,
                              std::int64_t allocatable) const {
  const auto count = [&](const std::vector<Device>& devices) {
    return std::count_if(devices.begin(), devices.end(),
                         [&](const Device& device) { return device.resource == resource; });
  };
  const std::int64_t published = facts.inventory ? count(facts.inventory->devices) : 0;
  if (published == 0) {
    const bool is_awaited = !facts.is_synced && allocatable > 0;
    return is_awaited || count(facts.shown) > 0 ? DeviceTrust::kNotReady : DeviceTrust::kExact;
  }
  if (!facts.is_fresh) return DeviceTrust::kStale;
  if (published > allocatable) return DeviceTrust::kNotReady;
  return is_enforced_ ? DeviceTrust::kExact : DeviceTrust::kUnenforced;
}

bool Provider::AddTo(Node& node, const std::set<std::string>& in_use) {
  Facts& facts = facts_[node.name];
  std::vector<Device> devices = CurrentDevices(node.name, facts);
  facts.tombstones = KeepTombstones(facts.shown, in_use, devices);
  for (const Device& device : facts.shown) owners_.erase(device.id);
  for (const Device& device : devices) owners_[device.id] = node.name;
  facts.shown = devices;

  // Devices of one local domain must agree on their fabrics, and a tombstone's may be outdated.
  for (auto tombstone = devices.end() - facts.tombstones; tombstone != devices.end(); ++tombstone)
    tombstone->domain.clear();
  for (Device& device : devices) {
    const auto clashes = [&](const Device& other) { return other.domain == device.domain; };
    if (!device.domain.empty() && std::any_of(node.devices.begin(), node.devices.end(), clashes))
      device.domain = name() + "/" + device.domain;
  }
  std::move(devices.begin(), devices.end(), std::back_inserter(node.devices));
  if (facts.inventory)
    node.links.insert(node.links.end(), facts.inventory->links.begin(),
                      facts.inventory->links.end());
  facts.has_resources = false;
  for (const std::string& resource : spec_->resources) {
    const auto found = node.allocatable.find(resource);
    const std::int64_t allocatable = found == node.allocatable.end() ? 0 : found->second;
    facts.has_resources = facts.has_resources || allocatable > 0;
    const DeviceTrust trust = TrustIn(facts, resource, allocatable);
    if (trust != DeviceTrust::kExact) node.device_trust[resource] = trust;
  }
  const bool has_tombstones = facts.tombstones > 0;
  if (!facts.is_synced && !facts.has_resources && !has_tombstones) facts_.erase(node.name);
  return has_tombstones;
}

void Provider::OverlookAge(Node& node) const {
  const auto facts = facts_.find(node.name);
  if (facts == facts_.end()) return;
  const std::optional<DeviceInventory>& inventory = facts->second.inventory;
  if (!inventory) return;
  for (const Device& published : inventory->devices) {
    for (const std::string& id : fabrics_.FabricsDormant(node.name, published.domain)) {
      const auto is_it = [&](const Device& device) { return device.id == published.id; };
      const auto device = std::find_if(node.devices.begin(), node.devices.end(), is_it);
      if (device != node.devices.end()) device->fabrics.push_back(name() + "/" + id);
    }
  }
  for (const std::string& resource : spec_->resources) {
    const auto trust = node.device_trust.find(resource);
    if (trust == node.device_trust.end() || trust->second != DeviceTrust::kStale) continue;
    trust->second = DeviceTrust::kUnenforced;
    if (is_enforced_) node.device_trust.erase(trust);
  }
}

ProviderStatus Provider::Describe() const {
  ProviderStatus status{.name = name(), .enforced = is_enforced_};
  for (const auto& [node, facts] : facts_) {
    status.tombstones += facts.tombstones;
    if (!facts.is_synced && facts.has_resources) ++status.pending_nodes;
    if (!facts.inventory) continue;
    ++(facts.is_fresh ? status.fresh_nodes : status.stale_nodes);
    status.age = std::max(status.age, *now_ - facts.inventory->observed_at);
    for (const Device& device : facts.inventory->devices)
      ++(device.healthy ? status.healthy_devices : status.unhealthy_devices);
  }
  fabrics_.Describe(status);
  return status;
}

}  // namespace gangfit::detail
