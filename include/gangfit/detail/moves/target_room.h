// The room that a goal is to get.
#pragma once

#include <utility>
#include <vector>

#include "gangfit/detail/moves/movers.h"

namespace gangfit::detail {

// One way to reach the goal. It says which pods have to leave, but not yet where they go.
struct TargetRoom {
  std::vector<Slot> cleared;                       // for a Clearing: the nodes to clear
  ResourceId closed_resource;                      // no pod may take this on the cleared nodes
  std::vector<std::pair<Slot, PodPtr>> goal_pods;  // for `fit`: the gang's new pods, on their nodes
  std::vector<MoverId> in_the_way;
};

}  // namespace gangfit::detail
