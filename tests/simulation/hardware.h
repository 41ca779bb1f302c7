// What is really in the racks, whatever the cluster has been told.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "gangfit/inventory.h"
#include "gangfit/model.h"

namespace gangfit::simulation {

inline constexpr const char* kProvider = "vendor";
inline constexpr const char* kGpu = "example.com/gpu";

// Every node has the local domains "left" and "right". The left ones of a rack form a fabric, which
// its first node owns.
class Hardware {
 public:
  static constexpr std::size_t kRacks = 3;
  static constexpr std::size_t kRackSize = 3;
  static constexpr std::size_t kNodes = kRacks * kRackSize;
  static constexpr std::size_t kSlots = 8;

  Hardware() : machines_(kNodes) {
    for (Machine& machine : machines_) {
      for (std::size_t slot = 0; slot < kSlots; ++slot) {
        machine.devices.push_back({NewId(), kGpu, slot < kSlots / 2 ? "left" : "right"});
      }
    }
  }

  static std::string Name(std::size_t node) { return "node-" + std::to_string(node); }
  static bool OwnsFabric(std::size_t node) { return node % kRackSize == 0; }

  [[nodiscard]] Node AsNode(std::size_t node) const {
    return {.name = Name(node),
            .allocatable = {{kGpu, kSlots}},
            .uid = Name(node) + "#" + std::to_string(machines_[node].incarnation),
            .resource_version = std::to_string(machines_[node].version)};
  }

  [[nodiscard]] InventoryUpdate Observe(std::size_t node, absl::Time now) const {
    DeviceInventory facts{.generation = machines_[node].generation,
                          .observed_at = now,
                          .devices = machines_[node].devices};
    if (OwnsFabric(node)) {
      FabricDeclaration fabric{.id = "fabric-of-" + Name(node), .owner = Name(node)};
      for (std::size_t i = 0; i < kRackSize; ++i) {
        fabric.members.push_back({Name(node + i), {"left"}});
      }
      facts.fabrics = {fabric};
    }
    const Node record = AsNode(node);
    return {kProvider, record.name, record.uid, record.resource_version, std::move(facts)};
  }

  [[nodiscard]] std::set<std::string> HealthyIds() const {
    std::set<std::string> ids;
    for (const Machine& machine : machines_) {
      for (const Device& device : machine.devices) {
        if (device.healthy) ids.insert(device.id);
      }
    }
    return ids;
  }

  void EditNodeObject(std::size_t node) { ++machines_[node].version; }
  void RaiseGeneration(std::size_t node) { ++machines_[node].generation; }

  // Fails the device, unless the node has failed ones: those then recover.
  void Flap(std::size_t node, std::size_t slot) {
    bool recovered = false;
    for (Device& device : machines_[node].devices) {
      recovered |= !std::exchange(device.healthy, true);
    }
    machines_[node].devices[slot].healthy = recovered;
    RaiseGeneration(node);
  }

  // The same devices under a new uid, with a provider that counts from the start.
  void Replace(std::size_t node) {
    ++machines_[node].incarnation;
    machines_[node].generation = 1;
  }

  // The device takes the place of another, which is scrapped, and a new one takes its own. Within
  // one node, that can change its local domain.
  void Move(std::size_t from, std::size_t from_slot, std::size_t to, std::size_t to_slot) {
    std::string id = std::exchange(machines_[from].devices[from_slot].id, NewId());
    machines_[to].devices[to_slot].id = std::move(id);
    RaiseGeneration(from);
    RaiseGeneration(to);
  }

 private:
  struct Machine {
    std::int64_t incarnation = 0;
    std::int64_t version = 0;
    std::uint64_t generation = 1;
    std::vector<Device> devices;
  };

  std::string NewId() { return "gpu-" + std::to_string(made_++); }

  std::vector<Machine> machines_;
  std::int64_t made_ = 0;
};

}  // namespace gangfit::simulation
