#include "lib/ledger/catalog.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"

namespace gangfit::detail {

absl::Status CheckNodesAgainst(const DeviceSettings& settings, const std::vector<Node>& nodes) {
  for (const DeviceProvider& provider : settings.providers) {
    for (const std::string& resource : provider.resources) {
      const auto is_of_it = [&](const Device& device) { return device.resource == resource; };
      for (const Node& node : nodes) {
        if (node.device_trust.contains(resource) ||
            std::any_of(node.devices.begin(), node.devices.end(), is_of_it)) {
          return Invalid(R"(node "{}": it lists "{}", whose devices come from the provider "{}")",
                         node.name, resource, provider.name);
        }
      }
    }
  }
  return absl::OkStatus();
}

NodeCatalog::NodeCatalog(LiveState& live, const DeviceSettings& settings, const absl::Time& now)
    : live_(&live) {
  for (const DeviceProvider& provider : settings.providers)
    providers_.push_back(std::make_unique<Provider>(provider, settings, now));
}

absl::Status NodeCatalog::CheckIds(const std::vector<Node>& nodes) const {
  for (const std::unique_ptr<Provider>& provider : providers_) {
    for (const Node& node : nodes) {
      for (const Device& device : node.devices) {
        const std::string* const owner = provider->NodeOf(device.id);
        if (owner == nullptr || *owner != node.name) continue;
        return Invalid(R"(node "{}": the provider "{}" has a device "{}" there too)", node.name,
                       provider->name(), device.id);
      }
    }
  }
  return absl::OkStatus();
}

void NodeCatalog::SetNode(const Node& node) {
  const auto [entry, is_new] = nodes_.try_emplace(node.name);
  Node& sent = entry->second.sent;
  if (!is_new && sent.uid != node.uid) Forget(node.name);
  sent.resource_version = node.resource_version;
  if (sent == node) return;
  sent = node;
  changed_.insert(node.name);
}

void NodeCatalog::RemoveNode(const std::string& name) {
  if (nodes_.erase(name) == 0) return;
  Forget(name);
  live_->Apply(NodeRemoval{name});
}

void NodeCatalog::Forget(const std::string& node) {
  for (const std::unique_ptr<Provider>& provider : providers_) provider->Forget(node, changed_);
  changed_.insert(node);
}

Provider* NodeCatalog::Find(std::string_view name) const {
  for (const std::unique_ptr<Provider>& provider : providers_) {
    if (provider->name() == name) return provider.get();
  }
  return nullptr;
}

// A node's ids are unique across its resources, and so across its providers.
absl::Status NodeCatalog::CheckAgainstOtherResources(const Provider& provider,
                                                     const KnownNode& known,
                                                     const DeviceInventory& inventory) {
  std::set<std::string_view> others;
  for (const Device& device : known.shown ? known.shown->devices : known.sent.devices) {
    if (!provider.Provides(device.resource)) others.insert(device.id);
  }
  for (const Device& device : inventory.devices) {
    if (others.contains(device.id))
      return Unmet(R"(the id "{}" is that of another resource's device)", device.id);
  }
  if (std::cmp_greater(others.size() + inventory.devices.size(), limits::kNodeDevices)) {
    return Invalid("{} devices are past the limit of {}", others.size() + inventory.devices.size(),
                   limits::kNodeDevices);
  }
  return absl::OkStatus();
}

absl::Status NodeCatalog::Publish(const InventoryUpdate& update) {
  Provider* const provider = Find(update.provider);
  if (provider == nullptr) return CheckProvider(update.provider);
  const auto found = nodes_.find(update.node);
  absl::Status status;
  if (found == nodes_.end()) {
    status = Outdated("there is no such node");
  } else if (found->second.sent.uid != update.uid) {
    status = Outdated("the facts are for another UID");
  } else if (found->second.sent.resource_version != update.resource_version) {
    status = Outdated("the facts are for another resource version");
  } else if (update.inventory) {
    status = CheckAgainstOtherResources(*provider, found->second, *update.inventory);
  }
  if (status.ok()) status = provider->Publish(update, changed_);
  if (status.ok()) return status;
  return {status.code(), Format(R"(node "{}": {})", update.node, std::string(status.message()))};
}

absl::Status NodeCatalog::CheckProvider(std::string_view name) const {
  return Find(name) != nullptr ? absl::OkStatus() : Invalid(R"(unknown provider "{}")", name);
}

bool NodeCatalog::HasIdOutside(std::string_view provider, const std::string& id) const {
  return std::any_of(providers_.begin(), providers_.end(),
                     [&](const std::unique_ptr<Provider>& other) {
                       return other->name() != provider && other->NodeOf(id) != nullptr;
                     });
}

void NodeCatalog::Enforce(std::string_view provider) {
  if (Provider* const found = Find(provider)) found->Enforce(changed_);
}

void NodeCatalog::Expire() {
  for (const std::unique_ptr<Provider>& provider : providers_) provider->Expire(changed_);
}

void NodeCatalog::ApplyChanges() {
  const Room& room = live_->state().free();
  const auto touched = room.ChangedSince(revision_);
  if (!touched) {
    for (const auto& [slot, name] : watched_) changed_.insert(name);
    watched_.clear();
  }
  for (const Slot slot : touched && !watched_.empty() ? *touched : absl::Span<const Slot>()) {
    if (const auto entry = watched_.extract(slot.index())) changed_.insert(entry.mapped());
  }
  while (!changed_.empty()) Rebuild(changed_.extract(changed_.begin()).value());
  revision_ = room.revision();
}

// A node that has gone keeps its tombstones too, so that no other node can publish their ids.
void NodeCatalog::Rebuild(const std::string& name) {
  const Slot slot = live_->state().FindSlot(name);
  std::set<std::string> in_use;
  if (slot.valid()) {
    for (const PodRecord* pod : live_->state().DeviceUsersOn(slot)) {
      for (const DeviceUse& use : pod->Devices()) in_use.insert(use.id);
    }
  }
  const auto known = nodes_.find(name);
  Node node = known == nodes_.end() ? Node{.name = name} : known->second.sent;
  node.uid = node.resource_version = "";
  const std::size_t own_devices = node.devices.size();
  bool has_tombstones = false;
  for (const std::unique_ptr<Provider>& provider : providers_)
    has_tombstones = provider->AddTo(node, in_use) || has_tombstones;
  for (const Device& device : node.devices) in_use.erase(device.id);
  if (has_tombstones || !in_use.empty()) watched_[slot.index()] = name;
  SetUnlisted(name, std::move(in_use));
  for (std::size_t i = own_devices; i < node.devices.size(); ++i) {
    if (unlisted_.contains(node.devices[i].id)) node.devices[i].healthy = false;
  }
  if (known == nodes_.end()) return;
  std::optional<Node> if_fresh = node;
  for (const std::unique_ptr<Provider>& provider : providers_) provider->OverlookAge(*if_fresh);
  if (if_fresh == node) if_fresh.reset();
  if (known->second.shown == node && known->second.if_fresh == if_fresh) return;
  live_->Apply(live_->RecordOf(node, if_fresh ? std::make_shared<const Node>(*if_fresh) : nullptr));
  known->second.shown = std::move(node);
  known->second.if_fresh = std::move(if_fresh);
}

void NodeCatalog::SetUnlisted(const std::string& node, std::set<std::string> ids) {
  const auto entry = unlisted_on_.extract(node);
  const std::set<std::string> old = entry ? entry.mapped() : std::set<std::string>();
  std::vector<std::string> differing;
  std::set_symmetric_difference(old.begin(), old.end(), ids.begin(), ids.end(),
                                std::back_inserter(differing));
  for (const std::string& id : differing) {
    if (ids.contains(id)) {
      unlisted_.insert(id);
    } else {
      unlisted_.erase(unlisted_.find(id));
    }
    for (const std::unique_ptr<Provider>& provider : providers_) {
      if (const std::string* const owner = provider->NodeOf(id)) changed_.insert(*owner);
    }
  }
  if (!ids.empty()) unlisted_on_[node] = std::move(ids);
}

std::vector<ProviderStatus> NodeCatalog::Describe() const {
  std::vector<ProviderStatus> statuses;
  statuses.reserve(providers_.size());
  for (const std::unique_ptr<Provider>& provider : providers_)
    statuses.push_back(provider->Describe());
  return statuses;
}

}  // namespace gangfit::detail
