// Reads Nodes.
#pragma once

#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Adds the Node to `out`. A node that is not ready counts as unschedulable.
void ReadNode(const Object& object, const Field& root, Collection& out);

}  // namespace gangfit::manifests
