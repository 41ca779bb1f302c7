#include "lib/manifests/common/device_policy.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/gang.h"
#include "gangfit/inventory.h"
#include "lib/manifests/common/paths.h"

namespace gangfit::manifests {

bool ClaimsResource(const Group& leaf, const std::string& resource) {
  return std::any_of(leaf.claims.begin(), leaf.claims.end(), [&](const DeviceClaim& claim) {
    return claim.shared_as.empty() &&
           std::any_of(claim.requests.begin(), claim.requests.end(),
                       [&](const DeviceRequest& request) { return request.resource == resource; });
  });
}

std::optional<std::string> ApplyDevicePolicy(const DevicePolicy& policy, Group& unit) {
  for (const DevicePolicy::Requirement& requirement : policy.requirements) {
    bool selects_any = false;
    ForEachGroup(unit, [&](Group& leaf, const std::string& /*path*/) {
      const auto request = leaf.requests.find(requirement.resource);
      if ((request == leaf.requests.end() || request->second == 0) &&
          !ClaimsResource(leaf, requirement.resource))
        return;
      selects_any = true;
      std::vector<std::string>& bound = leaf.device_resources;
      // A leaf has one rule for all its resources, so a hard one displaces the soft ones.
      if (requirement.rule < leaf.device_domain) return;
      if (std::exchange(leaf.device_domain, requirement.rule) < requirement.rule &&
          leaf.fabric == DeviceRule::kNone)
        bound.clear();
      if (std::find(bound.begin(), bound.end(), requirement.resource) == bound.end())
        bound.push_back(requirement.resource);
    });
    if (!selects_any) return requirement.resource;
  }
  if (policy.fabric == DeviceRule::kNone) return std::nullopt;
  unit.fabric = std::max(unit.fabric, policy.fabric);
  if (unit.device_resources.empty()) unit.device_resources = {policy.requirements.front().resource};
  return std::nullopt;
}

}  // namespace gangfit::manifests
