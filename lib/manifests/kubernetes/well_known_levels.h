// A topology from the labels that clouds and NVIDIA's tools put on nodes.
#pragma once

#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {

// If the input has Node objects and no topology, adds one of the well-known labels that its nodes
// have, as the stand-in, and says so in a warning.
void AddWellKnownLevels(Collection& out);

// Warns of each level whose label no node has.
void WarnOfEmptyLevels(Collection& out);

}  // namespace gangfit::manifests
