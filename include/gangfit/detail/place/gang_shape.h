// Questions about a gang as it is written, and its variants.
#pragma once

#include <cstdint>
#include <iterator>
#include <vector>

#include "gangfit/detail/base/group_path.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// Returns the pods of one full copy of the group.
inline std::int64_t PodsIn(const Group& copy) {
  std::int64_t pods = copy.pods;
  for (const Group& child : copy.groups) pods += child.replicas * PodsIn(child);
  return pods;
}

// Whether the gang is met with fewer than all its pods.
inline bool IsElastic(const Group& root) {
  return AnyGroup(root, [](const Group& group) {
    return group.min_pods.value_or(group.pods) < group.pods ||
           group.min_replicas.value_or(group.replicas) < group.replicas ||
           group.min_groups.value_or(std::ssize(group.groups)) < std::ssize(group.groups);
  });
}

inline bool HasSpares(const Group& root) {
  return AnyGroup(root, [](const Group& group) { return group.spares > 0; });
}

inline bool MayGrow(const Group& root) {
  return AnyGroup(root, [](const Group& group) {
    return group.max_pods > group.pods || group.max_replicas > group.replicas;
  });
}

// Adds a fallback's tolerations to every leaf.
inline void AddTolerations(Group& group, const std::vector<Toleration>& more) {
  if (group.groups.empty())
    group.tolerations.insert(group.tolerations.end(), more.begin(), more.end());
  for (Group& child : group.groups) AddTolerations(child, more);
}

}  // namespace gangfit::detail
