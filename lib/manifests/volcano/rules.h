// What Volcano's Jobs and PodGroups spell alike.
#pragma once

#include <string>

#include "gangfit/gang.h"
#include "gangfit/inventory.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/device_policy.h"
#include "lib/manifests/volcano/hyper_nodes.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

inline constexpr const char* kVolcanoTaskLabel = "volcano.sh/task-spec";

// Gives `group` the `networkTopology` and `deviceTopology` of `owner`, unless the workload has no
// pod to place.
inline void ReadVolcanoRules(const Field& owner, const HyperNodes& tree, Workload& workload,
                             const std::string& path, Group& group) {
  if (workload.leaves.empty()) return;
  tree.Constrain(owner["networkTopology"], workload, path, group);
  const Field field = owner["deviceTopology"];
  const DevicePolicy policy = field ? field.AsDevicePolicy() : DevicePolicy();
  if (policy.requirements.empty()) return;
  if (const auto idle = ApplyDevicePolicy(policy, group))
    field.Refuse("no pod that it covers requests {}", *idle);
}

}  // namespace gangfit::manifests
