// How much of each resource a node has, and how much its pods take.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "gangfit/model.h"
#include "gangfit/sharing.h"

namespace gangfit::cli {

// Only for display. As doubles, sums of 63-bit amounts cannot overflow.
using Amounts = std::map<std::string, double>;

// A shared device counts as taken from its first tenant to its last, as no pod can have it whole.
class NodeUsage {
 public:
  // `node` must outlive it.
  explicit NodeUsage(const Node& node) : node_(&node) {}

  // A resource that is only shared need not be allocatable, so its devices are counted.
  [[nodiscard]] Amounts Totals() const {
    Amounts totals;
    for (const Device& device : node_->devices) {
      if (!device.resource.empty()) ++totals[device.resource];
    }
    for (const auto& [name, amount] : node_->allocatable) {
      if (amount > 0) totals[name] = static_cast<double>(amount);
    }
    return totals;
  }

  // Each adds to `sum` what the pod takes or frees.
  void Arrive(const Pod& pod, Amounts& sum) { Move(pod, 1, sum); }
  void Leave(const Pod& pod, Amounts& sum) { Move(pod, -1, sum); }

 private:
  void Move(const Pod& pod, std::int64_t step, Amounts& sum) {
    for (const auto& [name, amount] : pod.requests) sum[name] += static_cast<double>(amount);
    if (!pod.requests.contains("pods")) ++sum["pods"];
    Resources whole = pod.requests;  // those come first among its devices
    for (const DeviceUse& use : pod.devices) {
      const bool is_claimed = !use.request.empty() || !use.shared_claim.empty();
      if (!is_claimed && pod.shares.empty()) continue;
      const std::string resource = ResourceOf(use.id, pod);
      if (resource.empty() || (!is_claimed && whole[resource]-- > 0)) continue;
      std::int64_t& tenants = tenants_[use.id];
      const bool was_free = tenants == 0;
      tenants += step;
      if (was_free || tenants == 0) ++sum[resource];
    }
  }

  // A node does not list the devices that were published for it.
  [[nodiscard]] std::string ResourceOf(const std::string& id, const Pod& sharer) const {
    for (const Device& device : node_->devices) {
      if (device.id == id) return device.resource;
    }
    return sharer.shares.empty() ? "" : sharer.shares.front().resource;
  }

  const Node* node_;
  std::map<std::string, std::int64_t> tenants_;  // by device id
};

}  // namespace gangfit::cli
