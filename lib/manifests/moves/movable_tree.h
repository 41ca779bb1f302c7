// Gives a MovableGang its groups, its units and its pods' places.
#pragma once

#include <cstddef>
#include <vector>

#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/movable_gang.h"

namespace gangfit::manifests {

// Fills a gang that has only its name. The pods are positions among the running ones, and keep the
// places that they have in the tree `outline`, whose levels and device rules are copied.
//
// `units` may say that the whole gang is one unit, or that each pod is. With Moves::kNever, a unit
// is the smallest part that the gang can do without: a pod above its leaf's minimum, a copy above
// its group's, or else all of it.
void BuildMovableTree(const Group& outline, const std::vector<std::size_t>& pods, Moves units,
                      const Collection& out, MovableGang& movable);

// Returns whether the pod needs a leaf to itself, because its rules depend on where its fellow
// replicas are. `is_whole` says whether those all move with it.
bool NeedsOwnLeaf(const PodTemplate& pod, bool is_whole);

}  // namespace gangfit::manifests
