// Keeps the live state's nodes equal to the host's, with the providers' devices added.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/inventory.h"
#include "lib/devices/provider.h"
#include "lib/live_state.h"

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

  // As Cluster::Publish.
  absl::Status Publish(const InventoryUpdate& update);
  absl::Status Enforce(std::string_view provider);
  // Call it when the clock has moved.
  void Expire();

  // Also lets go of the tombstones that no pod has any more.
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
  void Show(const std::string& name);

  LiveState* live_;
  std::vector<std::unique_ptr<Provider>> providers_;
  std::unordered_map<std::string, Known> nodes_;
  Provider::Nodes changed_;
  std::map<std::size_t, std::string> with_tombstones_;  // by slot, which their pods keep in place
  std::uint64_t revision_ = 0;                          // of the free room, at the last Settle
};

}  // namespace gangfit::detail
