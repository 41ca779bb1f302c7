// The reference model, part 4: shares on the devices of a few nodes, by trying everything.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::test {

// For gangs whose children are leaves, on nodes that limit nothing but their devices of "gpu".
class ShareModel {
 public:
  // Its running pods have at most one share each.
  explicit ShareModel(const Changes& cluster) : cluster_(&cluster) {
    for (const Pod& pod : cluster.pods) {
      for (const DeviceUse& use : pod.devices)
        on_[use.id].push_back({pod.shares.empty() ? nullptr : pod.shares.data(), use, -1});
    }
  }

  // The most pods; -1 if the minimums cannot be met.
  std::int64_t Best(const Group& root) {
    best_ = -1;
    Extend(root, 0, 0, 0, 0);
    return best_;
  }

  // Adds a planned pod, and says whether that breaks no rule.
  bool Add(const Group& leaf, const PlacedPod& pod) {
    const Node& node = *std::find_if(cluster_->nodes.begin(), cluster_->nodes.end(),
                                     [&](const Node& each) { return each.name == pod.node; });
    const std::vector<const Share*> wants = WantsOf(leaf);
    bool is_valid = wants.size() == pod.devices.size();
    std::set<std::string> domains;
    ++pods_;
    for (std::size_t i = 0; is_valid && i < wants.size(); ++i) {
      const auto device =
          std::find_if(node.devices.begin(), node.devices.end(),
                       [&](const Device& each) { return each.id == pod.devices[i].id; });
      if (device == node.devices.end()) return false;
      on_[device->id].push_back({wants[i], pod.devices[i], pods_});
      domains.insert(device->domain);
      is_valid = Holds(*device);
    }
    return is_valid && (leaf.device_domain != DeviceRule::kRequired || domains.size() == 1);
  }

 private:
  struct Tenant {
    const Share* share;  // null if it has the device whole
    DeviceUse use;
    std::int64_t pod;
  };

  static std::vector<const Share*> WantsOf(const Group& leaf) {
    std::vector<const Share*> wants(
        leaf.requests.contains("gpu") ? static_cast<std::size_t>(leaf.requests.at("gpu")) : 0);
    for (const Share& share : leaf.shares)
      wants.insert(wants.end(), static_cast<std::size_t>(share.count), &share);
    return wants;
  }

  static std::int64_t Asked(const Share& share, const Device& device) {
    return share.memory.value_or(device.memory * share.memory_percent.value_or(100) / 100);
  }

  static bool Allows(const Share& share, const Device& device) {
    const auto has = [](const std::vector<std::string>& list, const std::string& name) {
      return std::count(list.begin(), list.end(), name) > 0;
    };
    return (share.models.empty() || has(share.models, device.model)) &&
           !has(share.deny_models, device.model) &&
           (share.ids.empty() || has(share.ids, device.id)) && !has(share.deny_ids, device.id);
  }

  static std::vector<std::int64_t> MemoryByPlace(const Layout& layout) {
    std::vector<std::int64_t> memory;
    for (const Template& each : layout.instances)
      memory.insert(memory.end(), static_cast<std::size_t>(each.count), each.memory);
    return memory;
  }

  // Every use that might serve the share, valid or not.
  [[nodiscard]] std::vector<DeviceUse> UsesOf(const Device& device, const Share* share) const {
    std::vector<DeviceUse> uses = {{device.id}};
    if (share == nullptr) return uses;
    for (std::int32_t start = 0; !device.partitions.empty() && start < 4; ++start)
      uses.push_back({device.id, start});
    if (device.templates.empty()) return uses;
    const TemplateTable& table = cluster_->template_tables.at(device.templates);
    for (const Template& size : table.sizes) uses.push_back({device.id, std::nullopt, size.name});
    for (const Layout& layout : table.layouts) {
      for (std::int32_t place = 0; place < std::ssize(MemoryByPlace(layout)); ++place)
        uses.push_back({device.id, place, layout.name});
    }
    return uses;
  }

  [[nodiscard]] bool HoldsPartitions(const Device& device,
                                     const std::vector<Tenant>& tenants) const {
    const PartitionTable& table = cluster_->partition_tables.at(device.partitions);
    std::set<std::int32_t> covered;
    for (const Tenant& tenant : tenants) {
      if (!table.contains(tenant.share->profile) || !tenant.use.start) return false;
      const PartitionProfile& profile = table.at(tenant.share->profile);
      const std::int32_t start = tenant.use.start.value_or(0);
      if (std::count(profile.starts.begin(), profile.starts.end(), start) == 0) return false;
      for (std::int32_t slot = start; slot < start + profile.size; ++slot) {
        if (!covered.insert(slot).second) return false;
      }
    }
    return true;
  }

  // A device of unknown size is taken to be as large as its largest layout.
  [[nodiscard]] bool IsEnough(std::int64_t instance, const Share& share,
                              const Device& device) const {
    if (share.memory || device.memory > 0) return instance >= Asked(share, device);
    std::int64_t size = 0;
    for (const Layout& layout : cluster_->template_tables.at(device.templates).layouts) {
      const std::vector<std::int64_t> memory = MemoryByPlace(layout);
      size = std::max(size, std::accumulate(memory.begin(), memory.end(), std::int64_t{0}));
    }
    return instance * 100 >= size * share.memory_percent.value_or(100);
  }

  [[nodiscard]] bool HoldsInstances(const Device& device, const Layout& layout,
                                    const std::vector<Tenant>& tenants) const {
    std::vector<std::int64_t> memory = MemoryByPlace(layout);
    for (const Tenant& tenant : tenants) {
      if (tenant.use.template_name != layout.name || !tenant.use.start) return false;
      std::int64_t& instance = memory.at(static_cast<std::size_t>(tenant.use.start.value_or(0)));
      if (!IsEnough(instance, *tenant.share, device) ||
          (tenant.share->cores == 100 && tenants.size() > 1))
        return false;
      instance = -1;
    }
    return true;
  }

  // `sizes` rise.
  static bool HoldsAmounts(const Device& device, const std::vector<Template>& sizes,
                           const std::vector<Tenant>& tenants) {
    std::int64_t memory = 0;
    std::int64_t percent = 0;  // of a device of unknown size
    std::int64_t cores = 0;
    for (const Tenant& tenant : tenants) {
      const std::int64_t asked = Asked(*tenant.share, device);
      const auto size = std::find_if(sizes.begin(), sizes.end(),
                                     [&](const Template& each) { return each.memory >= asked; });
      const bool is_rounded = size != sizes.end() && tenant.share->count == 1 && device.memory > 0;
      const bool is_alone = tenant.share->cores == 100 || (!sizes.empty() && !is_rounded);
      const bool meets_own =
          tenant.pod >= 0 && &tenant != &tenants.back() && tenant.pod == tenants.back().pod;
      if (tenant.use.start || tenant.use.template_name != (is_rounded ? size->name : "") ||
          (is_alone && tenants.size() > 1) || (!sizes.empty() && meets_own)) {
        return false;
      }
      memory += is_rounded ? size->memory : asked;
      if (device.memory == 0 && !tenant.share->memory)
        percent += tenant.share->memory_percent.value_or(100);
      cores += tenant.share->cores;
    }
    return memory <= device.memory && percent <= 100 && cores <= 100 &&
           std::ssize(tenants) <= device.slots;
  }

  // With the tenant that was added last.
  [[nodiscard]] bool Holds(const Device& device) const {
    const std::vector<Tenant>& tenants = on_.at(device.id);
    const Tenant& last = tenants.back();
    const auto any = [&](const auto& test) {
      return std::any_of(tenants.begin(), tenants.end(), test);
    };
    if (!device.healthy) return false;
    if (any([](const Tenant& each) { return each.share == nullptr; }))
      return tenants.size() == 1 && last.use == DeviceUse{device.id};
    if (!Allows(*last.share, device) || any([&](const Tenant& each) {
          return &each != &last && each.pod == last.pod && each.share == last.share;
        }))
      return false;
    if (!device.partitions.empty()) return HoldsPartitions(device, tenants);
    if (any([](const Tenant& each) { return !each.share->profile.empty(); })) return false;
    if (device.templates.empty()) return HoldsAmounts(device, {}, tenants);
    const TemplateTable& table = cluster_->template_tables.at(device.templates);
    if (table.layouts.empty()) return HoldsAmounts(device, table.sizes, tenants);
    return std::any_of(table.layouts.begin(), table.layouts.end(), [&](const Layout& layout) {
      return HoldsInstances(device, layout, tenants);
    });
  }

  // Calls `served` for each way to give one pod its devices, from the `next` on.
  void Serve(const Group& group, const Node& node, std::size_t next, const Device* first,
             std::int64_t pod, const std::function<void()>& served) {
    const std::vector<const Share*> wants = WantsOf(group);
    if (next == wants.size()) {
      served();
      return;
    }
    const bool is_tied = group.device_domain == DeviceRule::kRequired && first != nullptr;
    for (const Device& device : node.devices) {
      if (is_tied && first->domain != device.domain) continue;
      for (const DeviceUse& use : UsesOf(device, wants[next])) {
        on_[device.id].push_back({wants[next], use, pod});
        if (Holds(device))
          Serve(group, node, next + 1, first != nullptr ? first : &device, pod, served);
        on_[device.id].pop_back();
      }
    }
  }

  void Extend(const Group& root, std::size_t leaf, std::int64_t own, std::size_t first_node,
              std::int64_t total) {
    std::int64_t most = total - own;
    for (std::size_t i = leaf; i < root.groups.size(); ++i) most += root.groups[i].pods;
    if (most <= best_) return;
    if (leaf == root.groups.size()) {
      best_ = total;
      return;
    }
    const Group& group = root.groups[leaf];
    for (std::size_t node = first_node; own < group.pods && node < cluster_->nodes.size(); ++node) {
      Serve(group, cluster_->nodes[node], 0, nullptr, total,
            [&] { Extend(root, leaf, own + 1, node, total + 1); });
    }
    if (own >= group.min_pods.value_or(group.pods)) Extend(root, leaf + 1, 0, 0, total);
  }

  const Changes* cluster_;
  std::map<std::string, std::vector<Tenant>> on_;  // by id, which is unique in the cluster
  std::int64_t pods_ = 0;
  std::int64_t best_ = -1;
};

}  // namespace gangfit::test
