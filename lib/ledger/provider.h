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
#include "lib/ledger/fabric_table.h"

namespace gangfit::detail {

// Each method that changes facts adds to `changed` the nodes that must be rebuilt.
//
// A tombstone is a device that a pod still uses after the facts have moved it or left it out. It
// stays on its node, as unhealthy, until it is free.
class Provider {
 public:
  using Nodes = FabricTable::Nodes;

  // All three arguments must outlive the provider.
  Provider(const DeviceProvider& spec, const DeviceSettings& settings, const absl::Time& now);
  Provider(const Provider&) = delete;
  Provider& operator=(const Provider&) = delete;
  Provider(Provider&&) = delete;
  Provider& operator=(Provider&&) = delete;
  ~Provider() = default;

  [[nodiscard]] const std::string& name() const { return spec_->name; }
  [[nodiscard]] bool Provides(const std::string& resource) const;
  // Returns the node that has published the id, or still has it in use. Returns null if there is
  // none.
  [[nodiscard]] const std::string* NodeOf(const std::string& id) const;

  // Replaces or clears one node's facts, or refuses the update and changes nothing. The update must
  // be for this provider, and for the node's latest version.
  absl::Status Publish(const InventoryUpdate& update, Nodes& changed);
  // Drops the facts of a node that is gone or replaced.
  void Forget(const std::string& node, Nodes& changed);
  // Notes that a backend enforces the provider's ids.
  void Enforce(Nodes& changed);
  // Makes stale the facts whose time the clock has reached.
  void Expire(Nodes& changed);

  // Adds the provider's devices, and its trust in them, to `node`, on which pods name the ids
  // `in_use`. Returns whether there are tombstones among the devices.
  bool AddTo(Node& node, const std::set<std::string>& in_use);

  // Changes a node that has been through AddTo to what it would be were all facts fresh.
  void OverlookAge(Node& node) const;

  [[nodiscard]] ProviderStatus Describe() const;

 private:
  // What is known of one node.
  struct Facts {
    std::string uid;
    bool is_synced = false;  // the node has had a valid update
    std::optional<DeviceInventory> inventory;
    absl::Time expiry;
    bool is_fresh = false;
    bool has_resources = false;  // its node has some that are allocatable
    std::vector<Device> shown;   // as AddTo last gave them, with the tombstones at the end
    std::int64_t tombstones = 0;
  };

  [[nodiscard]] absl::Status CheckContent(const std::string& node,
                                          const DeviceInventory& inventory) const;
  [[nodiscard]] absl::Status CheckAgainstKnown(const std::string& node,
                                               const DeviceInventory& inventory) const;
  void Replace(const std::string& node, Facts& facts, std::optional<DeviceInventory> inventory);
  [[nodiscard]] std::vector<Device> CurrentDevices(const std::string& node,
                                                   const Facts& facts) const;
  [[nodiscard]] DeviceTrust TrustIn(const Facts& facts, const std::string& resource,
                                    std::int64_t allocatable) const;

  const DeviceProvider* spec_;
  const DeviceSettings* settings_;
  const absl::Time* now_;
  bool is_enforced_ = false;
  std::unordered_map<std::string, Facts> facts_;           // by node
  std::unordered_map<std::string, std::string> owners_;    // by id that is shown: its node
  std::set<std::pair<absl::Time, std::string>> expiries_;  // of the fresh nodes
  FabricTable fabrics_;
};

}  // namespace gangfit::detail
