// Keeps the live state's nodes equal to the host's, with the providers' devices added.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/changes.h"
#include "gangfit/inventory.h"
#include "lib/ledger/live_state.h"
#include "lib/ledger/provider.h"

namespace gangfit::detail {

// That none of the nodes lists what a provider is the source of.
absl::Status CheckNodesAgainst(const DeviceSettings& settings, const std::vector<Node>& nodes);

// Changes reach the live state at the next Settle.
class Catalog {
 public:
  // All three must outlive it.
  Catalog(LiveState& live, const DeviceSettings& settings, const absl::Time& now);

  // If so, the host's nodes need not pass through it.
  [[nodiscard]] bool has_no_providers() const { return providers_.empty(); }

  [[nodiscard]] absl::Status CheckIds(const std::vector<Node>& nodes) const;
  void SetNode(const Node& node);
  void RemoveNode(const std::string& name);

  // For a node on which a pod has come to name ids.
  void Touch(const std::string& node) { changed_.insert(node); }

  // As Cluster::Publish.
  absl::Status Publish(const InventoryUpdate& update);
  [[nodiscard]] absl::Status CheckProvider(std::string_view name) const;
  // Whether another provider has the id.
  [[nodiscard]] bool HasIdOutside(std::string_view provider, const std::string& id) const;
  void Enforce(std::string_view provider);
  // Call it when the clock has moved.
  void Expire();

  // Also lets go of the tombstones and unlisted ids that no pod has any more.
  void Settle();

  [[nodiscard]] std::vector<ProviderStatus> Describe() const;

 private:
  struct Known {
    Node sent;
    std::optional<Node> shown;  // what the live state has, but for the versions
  };

  [[nodiscard]] Provider* Find(std::string_view name) const;
  static absl::Status CheckBeside(const Provider& provider, const Known& known,
                                  const DeviceInventory& inventory);
  void Forget(const std::string& node);
  void Rebuild(const std::string& name);
  void SetUnlisted(const std::string& node, std::set<std::string> ids);

  LiveState* live_;
  std::vector<std::unique_ptr<Provider>> providers_;
  std::unordered_map<std::string, Known> nodes_;
  Provider::Nodes changed_;
  // Ids that pods name on a node that does not list them. The device may have moved to another
  // node, and must not be given out there.
  std::unordered_map<std::string, std::set<std::string>> unlisted_on_;  // by node
  std::unordered_multiset<std::string> unlisted_;
  // The nodes with tombstones or unlisted ids, by the slot that their pods keep in place.
  std::map<std::size_t, std::string> watched_;
  std::uint64_t revision_ = 0;  // of the free room, at the last Settle
};

}  // namespace gangfit::detail
