// The gang keys that a round does not support. Each needs a say in when the gang is placed or for
// how long room is kept, which the order of a round does not give.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// Returns InvalidArgument, with the key's name, if the gang has such a key.
inline absl::Status RefuseTimedKeys(const Gang& gang) {
  const char* key = nullptr;
  if (AnyGroup(gang.root, [](const Group& group) { return group.spares > 0; })) key = "spares";
  if (AnyGroup(gang.root, [](const Group& group) { return group.max_pods > group.pods; }))
    key = "maxPods";
  if (AnyGroup(gang.root, [](const Group& group) { return group.max_replicas > group.replicas; }))
    key = "maxReplicas";
  if (gang.repair) key = "repair";
  if (gang.wait) key = "wait";
  if (gang.hold_until) key = "holdUntil";
  return key == nullptr ? absl::OkStatus()
                        : Invalid(R"(gang "{}": a round does not support {})", gang.root.name, key);
}

// Clears every key that RefuseTimedKeys refuses.
inline void DropTimedKeys(Gang& gang) {
  gang.repair = false;
  gang.wait.reset();
  gang.hold_until.reset();
  ForEachGroup(gang.root, [](Group& group, const std::string& /*stem*/) {
    group.spares = group.max_pods = group.max_replicas = 0;
  });
}

}  // namespace gangfit::detail
