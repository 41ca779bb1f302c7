// A SharePolicy as it applies to one node.
#pragma once

#include <cstdint>

#include "gangfit/detail/base/ids.h"
#include "gangfit/gang.h"
#include "gangfit/sharing.h"

namespace gangfit::detail {

class DeviceLoads;
class NodeValue;

// All that SliceChooser needs to choose among one node's devices of one resource.
struct NodeSharePolicy {
  DeviceLoads* cards = nullptr;  // choosing adds the pods to these
  ResourceId resource;
  SharePolicy goal = SharePolicy::kLeastFragmentation;
  const NodeValue* value = nullptr;  // null if there is no mix; the default goal is then binpack
  // The amounts that the node has left once the pods are on it.
  std::int64_t cpu = 0;
  std::int64_t memory = 0;
};

}  // namespace gangfit::detail
