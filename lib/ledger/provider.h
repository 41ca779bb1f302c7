// What one provider has published, and what follows from it for each node's devices.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "gangfit/inventory.h"
#include "gangfit/model.h"
#include "lib/ledger/fabric_book.h"

namespace gangfit::detail {

// Each method that changes facts adds to `changed` the nodes to rebuild.
class Provider {
 public:
  using Nodes = FabricBook::Nodes;

  // All three must outlive it.
  Provider(const DeviceProvider& spec, const DeviceSettings& settings, const absl::Time& now);
  Provider(const Provider&) = delete;
  Provider& operator=(const Provider&) = delete;
  Provider(Provider&&) = delete;
  Provider& operator=(Provider&&) = delete;
  ~Provider() = default;

  [[nodiscard]] const std::string& name() const { return spec_->name; }
  [[nodiscard]] bool Provides(const std::string& resource) const;
  // The node that has published the id, or still has it in use. Null if there is none.
  [[nodiscard]] const std::string* NodeOf(const std::string& id) const;

  // The update must be for the node's latest version.
  absl::Status Publish(const InventoryUpdate& update, Nodes& changed);
  // For a node that is gone or replaced.
  void Forget(const std::string& node, Nodes& changed);
  void Enforce(Nodes& changed);
  // Call it when the clock has moved.
  void Expire(Nodes& changed);

  // Adds its devices and its trust in them to `node`, on which pods name the ids `in_use`. Returns
  // whether there are tombstones among them.
  bool AddTo(Node& node, const std::set<std::string>& in_use);

  [[nodiscard]] ProviderStatus Describe() const;

 private:
  struct Facts {
    std::string uid;
    bool is_synced = false;
    std::optional<DeviceInventory> inventory;
    absl::Time expiry;
    bool is_fresh = false;
    bool has_resources = false;  // its node has some that are allocatable
    std::vector<Device> shown;
    std::int64_t tombstones = 0;
  };

  [[nodiscard]] absl::Status CheckContent(const std::string& node,
                                          const DeviceInventory& inventory) const;
  [[nodiscard]] absl::Status CheckAgainstKnown(const std::string& node,
                                               const DeviceInventory& inventory) const;
  void Replace(const std::string& node, Facts& facts, std::optional<DeviceInventory> inventory);
  [[nodiscard]] std::vector<Device> Current(const std::string& node, const Facts& facts) const;
  [[nodiscard]] DeviceTrust TrustIn(const Facts& facts, const std::string& resource,
                                    std::int64_t allocatable) const;

  const DeviceProvider* spec_;
  const DeviceSettings* settings_;
  const absl::Time* now_;
  bool is_enforced_ = false;
  std::unordered_map<std::string, Facts> facts_;           // by node
  std::unordered_map<std::string, std::string> owners_;    // by id that is shown: its node
  std::set<std::pair<absl::Time, std::string>> expiries_;  // of the fresh nodes
  FabricBook fabrics_;
};

}  // namespace gangfit::detail
