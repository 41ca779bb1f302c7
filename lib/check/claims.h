// The rules of Check for devices with attributes. They go through a plan's pods one by one, and
// search for nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/devices/claims/requests.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// Remembers what each pod of one plan has taken. A method that returns a Fault gives the words for
// the broken rule, or nothing.
class ClaimChecker {
 public:
  using Fault = std::optional<std::string>;

  explicit ClaimChecker(const State& state) : state_(&state) {}

  // Checks the devices of a new pod's claims, and that its others leave those to them.
  Fault Take(const Group& leaf, Slot node, absl::Span<const DeviceUse> uses) {
    const NodeDevices* const own = state_->devices().On(node);
    std::vector<Given> given;
    for (const DeviceUse& use : uses) {
      const auto index = own != nullptr ? own->list->Find(use.id) : std::nullopt;
      if (!index) return Format(R"(its node has no device "{}")", use.id);
      const Device& device = own->list->devices()[*index];
      if (IsForAClaim(use)) {
        if (!device.healthy) return Format(R"(the device "{}" is unhealthy)", device.id);
        if (!DeviceRoom::CanNameDevice(*own, *index, node, state_->free()))
          return Format(R"(its node gives only counts, not the device "{}")", device.id);
        if (use.start || !use.template_name.empty())
          return Format(R"(it cuts the whole device "{}")", device.id);
        given.push_back({&use, &device});
      } else if (Fault fault =
                     device.attributes.empty() ? std::nullopt : TakeDevice(node, device, {})) {
        return fault;
      }
    }
    for (const DeviceClaim& claim : leaf.claims) {
      const auto is_for_another = [&](const Given& each) {
        const auto is_its = [&](const DeviceRequest& request) {
          return request.name == each.use->request;
        };
        return each.use->shared_claim != claim.shared_as ||
               (claim.shared_as.empty() &&
                std::none_of(claim.requests.begin(), claim.requests.end(), is_its));
      };
      const auto its = std::stable_partition(given.begin(), given.end(), is_for_another);
      const std::vector<Given> devices(its, given.end());
      given.erase(its, given.end());
      if (Fault fault = claim.shared_as.empty() ? Serve(claim, node, devices, /*takes=*/true)
                                                : Share(claim, node, devices))
        return fault;
    }
    return given.empty()
               ? std::nullopt
               : Fault(Format(R"(no claim asks for the device "{}")", given.front().use->id));
  }

 private:
  struct Given {
    const DeviceUse* use;
    const Device* device;
  };

  static bool Matches(const DeviceRequest& request, const Device& device) {
    AffinityTerm selector = request.selector;
    for (LabelRequirement& each : selector) std::sort(each.values.begin(), each.values.end());
    return !device.attributes.empty() &&
           (request.resource.empty() || request.resource == device.resource) &&
           MeetsSelector(selector, device.attributes);
  }

  Fault TakeDevice(Slot node, const Device& device, absl::Span<const Toleration> tolerations) {
    const NodeDevices& own = *state_->devices().On(node);
    const std::size_t index = own.list->Find(device.id).value_or(0);
    const bool is_used = device.remote ? state_->devices().claims().remote_users.contains(device.id)
                                       : own.users[index] > 0;
    if (is_used || !taken_.insert(KeyOf(node, device)).second)
      return Format(R"(the device "{}" is in use)", device.id);
    if (!ToleratesAll(tolerations, device.taints))
      return Format(R"(the device "{}" is tainted)", device.id);
    for (const auto& [name, amount] : device.consumes) {
      std::int64_t& left = counters_.try_emplace({node, name}, own.CounterLeft(name)).first->second;
      if (amount > 0 && amount > left)
        return Format(R"(too little of "{}" is left for the device "{}")", name, device.id);
      left -= amount;
    }
    return std::nullopt;
  }

  static Fault ConstraintFault(const DeviceConstraint& constraint,
                               const std::vector<Given>& given) {
    std::set<std::string_view> values;
    std::size_t devices = 0;
    for (const auto& [use, device] : given) {
      if (!Covers(constraint, use->request)) continue;
      if (!device->attributes.contains(constraint.attribute))
        return Format(R"(the device "{}" has no "{}")", device->id, constraint.attribute);
      values.insert(device->attributes.at(constraint.attribute));
      ++devices;
    }
    if (constraint.distinct ? values.size() == devices : values.size() <= 1) return std::nullopt;
    return Format(R"(a claim's devices break its constraint on "{}")", constraint.attribute);
  }

  // Adds to `count` the devices that name the request, which must be none or all that it asks for.
  Fault ServeRequest(const DeviceRequest& request, Slot node, const std::vector<Given>& given,
                     bool takes, std::int64_t& count) {
    for (const auto& [use, device] : given) {
      if (use->request != request.name) continue;
      if (!Matches(request, *device))
        return Format(R"(the request "{}" does not match the device "{}")", request.name,
                      device->id);
      if (Fault fault = takes ? TakeDevice(node, *device, request.tolerations) : std::nullopt)
        return fault;
      ++count;
    }
    const std::vector<Device>& listed = state_->devices().On(node)->list->devices();
    const std::int64_t wanted =
        !request.all ? request.count
                     : std::count_if(listed.begin(), listed.end(),
                                     [&](const Device& each) { return Matches(request, each); });
    if (count == 0 || count == wanted) return std::nullopt;
    return Format(R"(the request "{}" gets {} devices, not {})", request.name, count, wanted);
  }

  // Checks that the devices are those that the claim asks for. With `takes`, they must also be
  // free, and are not from then on.
  Fault Serve(const DeviceClaim& claim, Slot node, const std::vector<Given>& given, bool takes) {
    if (given.empty())
      return Format(R"(the request "{}" gets no device)",
                    WithoutAlternative(claim.requests.front().name));
    std::map<std::string_view, int> served;  // how many alternatives of each request
    std::size_t devices = 0;
    for (const DeviceRequest& request : claim.requests) {
      std::int64_t count = 0;
      if (Fault fault = ServeRequest(request, node, given, takes, count)) return fault;
      served[WithoutAlternative(request.name)] += count > 0 ? 1 : 0;
      devices += static_cast<std::size_t>(count);
    }
    for (const auto& [name, alternatives] : served) {
      if (alternatives != 1)
        return Format(R"(the request "{}" is served {} times)", name, alternatives);
    }
    if (devices < given.size()) return "a shared claim has a device for none of its requests";
    for (const DeviceConstraint& constraint : claim.constraints) {
      if (Fault fault = ConstraintFault(constraint, given)) return fault;
    }
    return std::nullopt;
  }

  // All the pods of a shared claim must have the same devices. Unless a running pod has the claim,
  // those must serve it on the node of each, and the first pod takes them.
  Fault Share(const DeviceClaim& claim, Slot node, const std::vector<Given>& given) {
    std::multiset<DeviceKey> keys;
    for (const Given& each : given) keys.insert(KeyOf(node, *each.device));
    const auto [first, added] = shared_.try_emplace(claim.shared_as);
    const HeldClaim* const held = state_->devices().claims().Find(claim.shared_as);
    if (added && held == nullptr) first->second = keys;
    if (added && held != nullptr) {
      for (const auto& [key, users] : held->users) {
        if (!state_->devices().IsHeldSoundly(*held, key))
          return Format(R"(the devices of the shared claim "{}" are in dispute)", claim.shared_as);
        first->second.insert(key);
      }
    }
    if (keys != first->second)
      return Format(R"(the shared claim "{}" has other devices)", claim.shared_as);
    return held == nullptr ? Serve(claim, node, given, /*takes=*/added) : std::nullopt;
  }

  const State* state_;
  std::set<DeviceKey> taken_;
  std::map<std::pair<Slot, std::string>, std::int64_t> counters_;  // what is left of each
  std::map<std::string, std::multiset<DeviceKey>> shared_;
};

}  // namespace gangfit::detail
