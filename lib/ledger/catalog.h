// Keeps the live state's nodes equal to the host's, with the providers' devices added.
//
// A change only marks the nodes that it affects. ApplyChanges then rebuilds each of them from what
// the host sent and what each provider knows, and applies it if it differs. So a call costs by the
// nodes that it touches and their devices.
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
#include <vector>

#include "absl/status/status.h"
#include "gangfit/changes.h"
#include "gangfit/inventory.h"
#include "lib/ledger/live_state.h"
#include "lib/ledger/provider.h"

namespace gangfit::detail {

// Returns InvalidArgument if a node itself lists devices of a resource that has a provider.
absl::Status CheckNodesAgainst(const DeviceSettings& settings, const std::vector<Node>& nodes);

// Changes reach the live state at the next ApplyChanges.
class NodeCatalog {
 public:
  // All three arguments must outlive the catalog.
  NodeCatalog(LiveState& live, const DeviceSettings& settings, const absl::Time& now);

  // With no providers, the host's nodes need not pass through the catalog.
  [[nodiscard]] bool has_no_providers() const { return providers_.empty(); }

  // Returns InvalidArgument if a node lists a device id that a provider has on that node.
  [[nodiscard]] absl::Status CheckIds(const std::vector<Node>& nodes) const;
  void SetNode(const Node& node);
  void RemoveNode(const std::string& name);

  // Marks a node on which a pod has come to name ids.
  void Touch(const std::string& node) { changed_.insert(node); }

  // As Cluster::Publish.
  absl::Status Publish(const InventoryUpdate& update);
  [[nodiscard]] absl::Status CheckProvider(std::string_view name) const;
  // Returns whether a provider other than `provider` has the id.
  [[nodiscard]] bool HasIdOutside(std::string_view provider, const std::string& id) const;
  // Notes that a backend enforces the provider's ids.
  void Enforce(std::string_view provider);
  // Makes stale the facts whose time the clock has reached.
  void Expire();

  // Rebuilds the marked nodes. It also lets go of the tombstones and unlisted ids that no pod has
  // any more.
  void ApplyChanges();

  [[nodiscard]] std::vector<ProviderStatus> Describe() const;

 private:
  struct KnownNode {
    Node sent;
    std::optional<Node> shown;     // what the live state has, but for the versions
    std::optional<Node> if_fresh;  // what it would have were no facts stale, if that differs
  };

  [[nodiscard]] Provider* Find(std::string_view name) const;
  static absl::Status CheckAgainstOtherResources(const Provider& provider, const KnownNode& known,
                                                 const DeviceInventory& inventory);
  void Forget(const std::string& node);
  void Rebuild(const std::string& name);
  void SetUnlisted(const std::string& node, std::set<std::string> ids);

  LiveState* live_;
  std::vector<std::unique_ptr<Provider>> providers_;
  std::unordered_map<std::string, KnownNode> nodes_;
  Provider::Nodes changed_;
  // Ids that pods name on a node that does not list them. The device may have moved to another
  // node, and must not be given out there.
  std::unordered_map<std::string, std::set<std::string>> unlisted_on_;  // by node
  std::unordered_multiset<std::string> unlisted_;
  // The nodes with tombstones or unlisted ids, by the slot that their pods keep in place.
  std::map<std::size_t, std::string> watched_;
  std::uint64_t revision_ = 0;  // of the free room, at the last ApplyChanges
};

}  // namespace gangfit::detail
