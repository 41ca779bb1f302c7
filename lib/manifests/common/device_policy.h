// Volcano's device policies as rules of groups.
#pragma once

#include <optional>
#include <string>

#include "gangfit/gang.h"
#include "gangfit/inventory.h"

namespace gangfit::manifests {

// Returns a resource of the policy that no pod of the group requests, if there is one.
std::optional<std::string> ApplyDevicePolicy(const DevicePolicy& policy, Group& unit);

}  // namespace gangfit::manifests
