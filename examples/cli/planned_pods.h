// The pods of a plan, as a cluster would report them.
#pragma once

#include <algorithm>
#include <string_view>

#include "fmt/format.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"

namespace gangfit::cli {

// Returns the leaf at a path such as "decode[2]/worker".
inline const Group& LeafAt(const Group& group, std::string_view path) {
  const std::string_view step = path.substr(0, path.find('/'));
  for (const Group& child : group.groups) {
    if (child.name == step.substr(0, step.find('[')))
      return LeafAt(child, path.substr(std::min(step.size() + 1, path.size())));
  }
  return group;
}

inline Pod AsRunning(const PlacedPod& pod, const Group& root) {
  const Group& leaf = LeafAt(root, pod.group);
  return {.name = fmt::format("{} {} {}", root.name, pod.group, pod.index),
          .node = pod.node,
          .requests = leaf.requests,
          .gang = root.name,
          .group = pod.group,
          .index = pod.index,
          .devices = pod.devices,
          .shares = leaf.shares};
}

}  // namespace gangfit::cli
