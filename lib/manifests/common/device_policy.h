// Volcano's device policies as rules of groups.
#pragma once

#include <optional>
#include <string>

#include "gangfit/gang.h"
#include "gangfit/inventory.h"

namespace gangfit::manifests {

// Returns whether each pod of the leaf claims devices of the resource for itself.
bool ClaimsResource(const Group& leaf, const std::string& resource);

// Gives `unit` the policy's fabric rule, and each leaf below it the domain rules for the resources
// that it requests. If no pod of the group requests a resource of the policy, it stops and returns
// that resource.
std::optional<std::string> ApplyDevicePolicy(const DevicePolicy& policy, Group& unit);

}  // namespace gangfit::manifests
