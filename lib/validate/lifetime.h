// Checks the keys that keep a gang whole over time, as far as they name no level.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/limits.h"
#include "lib/validate/validate.h"

namespace gangfit::detail {

inline std::optional<std::string> FaultInGrowth(const Group& group, bool is_root) {
  if (!group.groups.empty() && (group.max_pods != 0 || group.spares != 0))
    return "maxPods and spares belong on a leaf";
  if (!group.groups.empty() && group.moves == Moves::kSingly)
    return "moves: singly belongs on a leaf";
  if (is_root && group.max_replicas != 0) return "maxReplicas does not apply to the root";
  if (group.max_pods != 0 && group.max_pods < group.pods)
    return Format("maxPods is {}, which is below the count of {}", group.max_pods, group.pods);
  if (group.max_replicas != 0 && group.max_replicas < group.replicas)
    return Format("maxReplicas is {}, which is below the count of {}", group.max_replicas,
                  group.replicas);
  if (group.spares < 0 || group.spares > limits::kSpares)
    return Format("spares is {}, and must be from 0 to the limit of {}", group.spares,
                  limits::kSpares);
  return std::nullopt;
}

inline std::optional<std::string> FaultInKeys(const Group& group, bool is_root) {
  if (group.together && !is_root) return "together belongs on the root";
  if (group.together && group.together->key.empty()) return "together has no key";
  if (group.exclusive && group.exclusive->key.empty()) return "exclusive has no key";
  return std::nullopt;
}

// One gang's groups are never kept apart, so they must agree on the owner under each key.
inline std::optional<std::string> FaultInOwners(const Group& group, const std::string& gang,
                                                std::map<std::string, std::string>& owners) {
  if (group.exclusive) {
    const std::string& owner = group.exclusive->owner.empty() ? gang : group.exclusive->owner;
    if (owners.try_emplace(group.exclusive->key, owner).first->second != owner)
      return Format(R"(exclusive: its groups have two owners under the key "{}")",
                    group.exclusive->key);
  }
  for (const Group& child : group.groups) {
    if (auto fault = FaultInOwners(child, gang, owners)) return fault;
  }
  return std::nullopt;
}

inline std::optional<std::string> FaultInTimes(const Gang& gang) {
  if (gang.hold_until && !IsFinite(*gang.hold_until))
    return "holdUntil must lie between 1970 and 2262";
  if (!gang.wait) return std::nullopt;
  if (!IsFinite(gang.wait->until)) return "wait: until must lie between 1970 and 2262";
  if (gang.wait->score > 0 && gang.wait->score <= 1) return std::nullopt;
  return Format("wait: score is {}, and must be above 0 and at most 1", gang.wait->score);
}

}  // namespace gangfit::detail
