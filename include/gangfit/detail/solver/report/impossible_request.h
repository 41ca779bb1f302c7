// Finds what a pod asks for that no node could give even if it were empty. That is usually a
// mistake in the gang, such as a misspelt resource, so a refusal names it before any lack of room.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gangfit/detail/devices/sharing/device_loads.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/report/ruled_out.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

// Returns a remark on a resource of which no node has enough for one pod of the shape, if any.
inline std::optional<std::string> ImpossibleAmount(const Shape& shape, const State& state) {
  const std::vector<std::string> names = DemandNames(shape);
  std::optional<std::string> remark;
  for (std::size_t i = 0; i + 1 < names.size(); ++i) {
    std::int64_t most = 0;
    for (const NodePtr& node : state.nodes()) {
      if (node) most = std::max(most, AmountOf(node->allocatable, shape.demand[i].resource));
    }
    if (most == 0) return "no node has any " + names[i];
    if (most < shape.demand[i].value)
      remark = "no node has as much " + names[i] + " as one pod requests";
  }
  return remark;
}

// Returns a remark if no listed device has the share's resource, model and memory.
inline std::optional<std::string> ImpossibleShare(const Share& share, const State& state) {
  bool has_resource = false;
  bool has_model = false;
  for (const NodePtr& node : state.nodes()) {
    if (!node || !node->list) continue;
    for (const Device& device : node->list->devices()) {
      if (device.resource != share.resource) continue;
      has_resource = true;
      if (!PassesLists(device.model, share.models, share.deny_models)) continue;
      has_model = true;
      if (device.memory >= share.memory.value_or(0)) return std::nullopt;
    }
  }
  if (!has_resource) return "no node lists devices of " + share.resource;
  if (!has_model) return "no " + share.resource + " is of a model that it allows";
  return "no " + share.resource + " that it allows has as much memory as it asks for";
}

// Returns a remark on the first request or share of a leaf's pods that is impossible, if any.
inline std::optional<std::string> ImpossibleRequest(const Problem& problem, const State& state,
                                                    UnitId leaf) {
  const Role& role = problem.RoleOf(leaf);
  if (auto remark = ImpossibleAmount(problem.shapes[role.shape], state)) return remark;
  for (const Share& share : role.group->shares) {
    if (auto remark = ImpossibleShare(share, state)) return remark;
  }
  return std::nullopt;
}

}  // namespace gangfit::detail
