// Checks the claims of a leaf, and the fields by which devices serve them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/devices/claims/requests.h"
#include "gangfit/gang.h"
#include "gangfit/limits.h"
#include "gangfit/model.h"
#include "lib/validate/validate.h"

namespace gangfit::detail {

// `before` is the request ahead of it in its claim, if there is one. `names` has those of the leaf
// so far.
inline std::optional<std::string> FaultInRequest(const DeviceRequest& request,
                                                 const DeviceRequest* before,
                                                 std::set<std::string_view>& names) {
  const std::string_view stem = WithoutAlternative(request.name);
  const bool follows = before != nullptr && AreAlternatives(*before, request);
  if (stem.empty()) return "it has no name";
  if (!names.insert(request.name).second ||
      (stem != request.name && !follows && !names.insert(stem).second) ||
      (follows && before->name == stem))
    return "its name is repeated, or it is apart from its alternatives";
  if (follows && before->resource != request.resource)
    return "its alternatives differ in their resource";
  if (auto fault =
          request.resource.empty() ? std::nullopt : FaultInDeviceResource(request.resource))
    return fault;
  if (request.all || (request.count >= 1 && request.count <= limits::kNodeDevices))
    return std::nullopt;
  return Format("count is {}, not from 1 to {}", request.count, limits::kNodeDevices);
}

// Selectors and tolerations are the caller's to check.
inline std::optional<std::string> FaultInClaims(const std::vector<DeviceClaim>& claims) {
  std::set<std::string_view> names;
  std::set<std::string_view> shared;
  std::size_t requests = 0;
  std::size_t constraints = 0;
  for (const DeviceClaim& claim : claims) {
    requests += claim.requests.size();
    constraints += claim.constraints.size();
    if (std::cmp_greater(std::max(requests, constraints), limits::kPodDeviceRequests))
      return Format("its requests or constraints are past the limit of {}",
                    limits::kPodDeviceRequests);
    if (claim.requests.empty()) return "a claim has no request";
    if (!claim.shared_as.empty() && !shared.insert(claim.shared_as).second)
      return Format(R"(it has the shared claim "{}" twice)", claim.shared_as);
    for (std::size_t i = 0; i < claim.requests.size(); ++i) {
      if (const auto fault =
              FaultInRequest(claim.requests[i], i > 0 ? &claim.requests[i - 1] : nullptr, names))
        return Format(R"(request "{}": {})", claim.requests[i].name, *fault);
    }
    for (const DeviceConstraint& constraint : claim.constraints) {
      if (constraint.attribute.empty()) return "a constraint has no attribute";
      for (const std::string& name : constraint.requests) {
        const auto is_it = [&](const DeviceRequest& request) {
          return Covers({.requests = {name}}, request.name);
        };
        if (std::none_of(claim.requests.begin(), claim.requests.end(), is_it))
          return Format(R"(the constraint on "{}" names "{}", which is no request of its claim)",
                        constraint.attribute, name);
      }
    }
  }
  return std::nullopt;
}

inline std::optional<std::string> FaultInClaimable(const Device& device,
                                                   const Resources& counters) {
  if (device.attributes.empty() &&
      (device.remote || !device.consumes.empty() || !device.taints.empty()))
    return "taints, consumes and remote are only for a device with attributes";
  if (device.remote && (!device.resource.empty() || !device.consumes.empty()))
    return "a remote device has no resource, and consumes nothing";
  if (std::any_of(device.taints.begin(), device.taints.end(),
                  [](const Taint& taint) { return taint.key.empty(); }))
    return "a taint has no key";
  for (const auto& [name, amount] : device.consumes) {
    if (!counters.contains(name))
      return Format(R"(it consumes "{}", which is no counter of its node)", name);
    if (amount < 0 || counters.at(name) < 0)
      return Format(R"(an amount of the counter "{}" is negative)", name);
  }
  return std::nullopt;
}

inline std::optional<std::string> FaultInClaimable(const std::vector<Device>& devices,
                                                   const Resources& counters) {
  std::map<std::string_view, bool> has_attributes;  // by resource
  for (const Device& device : devices) {
    auto fault = FaultInClaimable(device, counters);
    if (has_attributes.try_emplace(device.resource, !device.attributes.empty()).first->second ==
        device.attributes.empty())
      fault = "either all the devices of its resource have attributes, or none has";
    if (fault) return Format(R"(device "{}": {})", device.id, *fault);
  }
  return std::nullopt;
}

}  // namespace gangfit::detail
