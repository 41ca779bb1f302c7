// Turns required pod affinity, anti-affinity and host ports into rules that a plan honours.
#pragma once

#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {

void HonourPodRelations(Collection& out);

}  // namespace gangfit::manifests
