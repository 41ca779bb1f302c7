// The device rules of Check. They work from ids and names, and know nothing of the search's pools.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/gang.h"
#include "lib/check/claims.h"

namespace gangfit::detail {

// A pod on a node, new or running.
struct PodWithDevices {
  const Group* leaf = nullptr;
  Slot node;
  absl::Span<const DeviceUse> devices;
  bool is_new = true;
};

// Checks the devices of one plan's pods in turn, and remembers what each has taken. A method that
// returns a Fault gives the words for the broken rule, or nothing.
class DeviceChecker {
 public:
  using Fault = std::optional<std::string>;

  // `counted` is as in CheckPlan.
  DeviceChecker(const State& state, const std::set<Slot>& counted)
      : state_(&state), counted_(&counted), claims_(state) {}

  // Checks a new pod's ids and its `device_domain`. No later pod may have the same devices.
  Fault Take(const PodWithDevices& pod) {
    Fault fault = TakeIds(pod);
    if (!fault) fault = CountFault(pod);
    if (!fault && (!pod.devices.empty() || !pod.leaf->claims.empty()))
      fault = claims_.Take(*pod.leaf, pod.node, pod.devices);
    if (!fault && pod.leaf->device_domain == DeviceRule::kRequired) fault = DomainFault(pod);
    return fault;
  }

  // Checks that `pods`, all those of one copy of `group`, meet its `fabric`.
  [[nodiscard]] Fault FabricFault(const Group& group, absl::Span<const PodWithDevices> pods) const {
    std::vector<const Device*> devices;
    for (const PodWithDevices& pod : pods) {
      for (const std::string& resource : BoundResources(group, *pod.leaf)) {
        if (Fault fault = TrustFault(pod, resource)) return fault;
        std::vector<const Device*> own = NamedDevices(pod, resource);
        if (own.empty()) own = ListedDevices(pod.node, resource);  // it may have any of them
        if (own.empty()) return OnNode(pod, R"(lists no "{}" for a fabric)", resource);
        devices.insert(devices.end(), own.begin(), own.end());
      }
    }
    if (devices.empty()) return "its fabric rule binds no pod";
    for (const std::string& fabric : devices.front()->fabrics) {
      const auto is_in = [&](const Device* device) { return HasName(device->fabrics, fabric); };
      if (std::all_of(devices.begin(), devices.end(), is_in)) return std::nullopt;
    }
    return "its devices are not in one fabric";
  }

 private:
  static bool HasName(const std::vector<std::string>& names, const std::string& name) {
    return std::find(names.begin(), names.end(), name) != names.end();
  }

  template <class... Args>
  [[nodiscard]] Fault OnNode(const PodWithDevices& pod, fmt::format_string<Args...> format,
                             Args&&... args) const {
    return OnNodeErased(pod, TextOfFormat(format), fmt::make_format_args(args...));
  }

  [[nodiscard]] Fault OnNodeErased(const PodWithDevices& pod, fmt::string_view format,
                                   fmt::format_args args) const {
    return Format(R"(node "{}" {})", state_->nodes()[pod.node]->name, FormatErased(format, args));
  }

  static Resources DevicesAskedBy(const Group& leaf) {
    Resources asked = leaf.requests;
    for (const Share& share : leaf.shares)
      asked[share.resource] = std::min(asked[share.resource], INT64_MAX / 2) + share.count;
    return asked;
  }

  // Returns the leaf's resources that the device rules of `group` bind.
  [[nodiscard]] std::vector<std::string> BoundResources(const Group& group,
                                                        const Group& leaf) const {
    std::vector<std::string> bound;
    Resources asked = DevicesAskedBy(leaf);
    for (const DeviceClaim& claim : leaf.claims) {
      for (const DeviceRequest& request : claim.requests) {
        if (claim.shared_as.empty() && !request.resource.empty()) asked[request.resource] = 1;
      }
    }
    for (const auto& [resource, amount] : asked) {
      const ResourceId id = state_->resources()->Find(resource);
      const bool is_covered = group.device_resources.empty()
                                  ? state_->devices().AnyNodeLists(id)
                                  : HasName(group.device_resources, resource);
      if (amount > 0 && is_covered) {
        bound.push_back(resource);
      }
    }
    return bound;
  }

  [[nodiscard]] std::vector<const Device*> ListedDevices(Slot node,
                                                         const std::string& resource) const {
    std::vector<const Device*> listed;
    const NodeDevices* own = state_->devices().On(node);
    if (own == nullptr) return listed;
    for (const Device& device : own->list->devices()) {
      if (device.resource == resource) listed.push_back(&device);
    }
    return listed;
  }

  [[nodiscard]] std::vector<const Device*> NamedDevices(const PodWithDevices& pod,
                                                        const std::string& resource) const {
    std::vector<const Device*> named = ListedDevices(pod.node, resource);
    std::erase_if(named, [&](const Device* device) {
      return std::none_of(pod.devices.begin(), pod.devices.end(), [&](const DeviceUse& use) {
        return use.id == device->id && IsBound(use, *pod.leaf);
      });
    });
    return named;
  }

  // Returns whether device rules bind the use. They bind a claim's only if its request has a
  // resource.
  static bool IsBound(const DeviceUse& use, const Group& leaf) {
    for (const DeviceClaim& claim : leaf.claims) {
      for (const DeviceRequest& request : claim.requests) {
        if (request.name == use.request && request.resource.empty()) return false;
      }
    }
    return use.shared_claim.empty();
  }

  [[nodiscard]] DeviceTrust TrustOf(Slot node, const std::string& resource) const {
    const NodeDevices* own = state_->devices().On(node);
    if (own == nullptr || !own->list->trust().contains(resource)) return DeviceTrust::kExact;
    return own->list->trust().at(resource);
  }

  [[nodiscard]] bool GivesIds(const PodWithDevices& pod, const std::string& resource) const {
    const Slot node = pod.node;
    const NodeDevices* own = state_->devices().On(node);
    const auto has_no_resource = [&](const DeviceUse& use) {
      const auto device = own != nullptr ? own->list->Find(use.id) : std::nullopt;
      return device && own->list->devices()[*device].resource.empty();
    };
    if (counted_->contains(node) &&
        std::all_of(pod.devices.begin(), pod.devices.end(), has_no_resource))
      return false;
    return own != nullptr && !DeviceRoom::HasUnknownIds(*own, node, state_->free()) &&
           TrustOf(node, resource) == DeviceTrust::kExact;
  }

  // Says why a required rule cannot go by the devices that the node lists, if it cannot.
  [[nodiscard]] Fault TrustFault(const PodWithDevices& pod, const std::string& resource) const {
    const DeviceTrust trust = TrustOf(pod.node, resource);
    if (!pod.is_new || GivesIds(pod, resource)) return std::nullopt;
    const std::vector<const Device*> listed = ListedDevices(pod.node, resource);
    const std::int64_t allocatable =
        AmountOf(state_->nodes()[pod.node]->allocatable, state_->resources()->Find(resource));
    const auto healthy = [](const Device* device) { return device->healthy; };
    const bool is_sound =
        trust == DeviceTrust::kExact ||
        (trust == DeviceTrust::kUnenforced && std::all_of(listed.begin(), listed.end(), healthy));
    if (listed.empty() || (is_sound && std::ssize(listed) >= allocatable)) return std::nullopt;
    return OnNode(pod, R"(cannot vouch for the "{}" that a pod gets)", resource);
  }

  // Takes one share of a device. `earlier` has the shares for which the pod has the device already.
  Fault TakeShare(Slot node, std::size_t device, const Share& share, const DeviceUse& use,
                  const std::vector<const Share*>& earlier) {
    const NodeDevices& own = *state_->devices().On(node);
    const Device& listed = own.list->devices()[device];
    if ((!share.models.empty() && !HasName(share.models, listed.model)) ||
        HasName(share.deny_models, listed.model) ||
        (!share.ids.empty() && !HasName(share.ids, listed.id)) ||
        HasName(share.deny_ids, listed.id)) {
      return "its lists bar";
    }
    const DeviceSlices cuts = own.list->KindOf(device).SlicesOf(listed, share);
    const auto* const cut = std::find_if(cuts.begin(), cuts.end(), [&](const DeviceSlice& each) {
      return each.start == use.start && each.name == use.template_name;
    });
    if (cut == cuts.end()) return "cannot be cut so";
    if (std::count(earlier.begin(), earlier.end(), &share) > 0 ||
        (cut->one_per_pod && !earlier.empty()))
      return "its pod has already";
    Load& load = loads_.try_emplace({node, device}, own.tenants.On(device)).first->second;
    if (own.users[device] > own.tenants.On(device).tenants || taken_.contains({node, device}))
      return "is in use whole";
    load.Add(listed, *cut);
    return load.is_overfull ? Fault("has too little left") : std::nullopt;
  }

  Fault TakeWhole(const PodWithDevices& pod, std::size_t device, const DeviceUse& use) {
    if (use.start || !use.template_name.empty())
      return OnNode(pod, R"(cuts the whole device "{}")", use.id);
    if (state_->devices().On(pod.node)->users[device] > 0 || loads_.contains({pod.node, device}))
      return OnNode(pod, R"(has the device "{}" in use)", use.id);
    if (!taken_.emplace(pod.node, device).second)
      return OnNode(pod, R"(gives the device "{}" twice)", use.id);
    return std::nullopt;
  }

  Fault TakeIds(const PodWithDevices& pod) {
    Resources seen;
    std::map<std::size_t, std::vector<const Share*>> shared;
    for (const DeviceUse& use : pod.devices) {
      if (IsForAClaim(use)) continue;
      const auto fault = [&](const char* format) {
        return OnNode(pod, fmt::runtime(format), use.id);
      };
      const NodeDevices* const own = state_->devices().On(pod.node);
      if (own == nullptr) return fault(R"(gives only counts, not the device "{}")");
      const std::optional<std::size_t> device = own->list->Find(use.id);
      if (!device) return fault(R"(has no device "{}")");
      const Device& listed = own->list->devices()[*device];
      if (!GivesIds(pod, listed.resource))
        return fault(R"(gives only counts, not the device "{}")");
      if (!listed.healthy) return fault(R"(has "{}" as unhealthy)");
      const auto whole = pod.leaf->requests.find(listed.resource);
      const std::int64_t nth =
          seen[listed.resource]++ - (whole == pod.leaf->requests.end() ? 0 : whole->second);
      if (const Share* share = ShareAt(pod.leaf->shares, listed.resource, nth)) {
        if (const Fault cause = TakeShare(pod.node, *device, *share, use, shared[*device]))
          return OnNode(pod, R"(gives a share the device "{}", which {})", use.id, *cause);
        shared[*device].push_back(share);
        continue;
      }
      if (Fault cause = TakeWhole(pod, *device, use)) return cause;
    }
    return std::nullopt;
  }

  // Takes devices of a node that gives only counts. Returns false if too few are left.
  bool TakeByCount(Slot node, const std::string& resource, std::int64_t wanted) {
    const ResourceId id = state_->resources()->Find(resource);
    const std::int64_t free =
        state_->free().At(node, id) - state_->devices().On(node)->AccountOf(id)->uncharged();
    std::int64_t& left = left_.try_emplace({node, resource}, free).first->second;
    if (wanted > left) return false;
    left -= wanted;
    return true;
  }

  // Checks that the pod names as many devices of each listed resource as it asks for.
  Fault CountFault(const PodWithDevices& pod) {
    for (const Share& share : pod.leaf->shares) {
      const std::vector<const Device*> listed = ListedDevices(pod.node, share.resource);
      if (!GivesIds(pod, share.resource) || listed.empty() || !listed.front()->attributes.empty())
        return OnNode(pod, R"(gives no share of "{}")", share.resource);
    }
    const NodeDevices* const own = state_->devices().On(pod.node);
    if (own == nullptr) return std::nullopt;
    const auto [resources, is_new] = resources_.try_emplace(pod.node);
    if (is_new) {
      for (const Device& device : own->list->devices()) resources->second.insert(device.resource);
    }
    Resources given;
    for (const DeviceUse& use : pod.devices) {
      if (const auto device = own->list->Find(use.id); device && !IsForAClaim(use))
        ++given[own->list->devices()[*device].resource];
    }
    for (const std::string& resource : resources->second) {
      const std::int64_t wanted = DevicesAskedBy(*pod.leaf)[resource];
      if (!GivesIds(pod, resource)) {
        if (wanted > 0 && !TakeByCount(pod.node, resource, wanted))
          return OnNode(pod, R"(has too few "{}" that are not in use by id)", resource);
        continue;
      }
      if (given[resource] == wanted) continue;
      return OnNode(pod, R"(gives {} devices of "{}" to a pod that requests {})", given[resource],
                    resource, wanted);
    }
    return std::nullopt;
  }

  [[nodiscard]] Fault DomainFault(const PodWithDevices& pod) const {
    const std::vector<std::string> bound = BoundResources(*pod.leaf, *pod.leaf);
    if (bound.empty()) return "its device domain rule binds no resource";
    for (const std::string& resource : bound) {
      if (Fault fault = TrustFault(pod, resource)) return fault;
      const bool unenforced = TrustOf(pod.node, resource) == DeviceTrust::kUnenforced;
      std::set<std::string> domains;
      for (const Device* device :
           unenforced ? ListedDevices(pod.node, resource) : NamedDevices(pod, resource))
        domains.insert(device->domain);
      if (domains.size() == 1 && !domains.contains("")) continue;
      return OnNode(pod, R"(does not give a pod its "{}" in one domain)", resource);
    }
    return std::nullopt;
  }

  const State* state_;
  const std::set<Slot>* counted_;
  ClaimChecker claims_;
  std::map<Slot, std::set<std::string>> resources_;  // that a node lists
  std::set<std::pair<Slot, std::size_t>> taken_;
  std::map<std::pair<Slot, std::size_t>, Load> loads_;         // of the devices with new shares
  std::map<std::pair<Slot, std::string>, std::int64_t> left_;  // where nodes give only counts
};

}  // namespace gangfit::detail
