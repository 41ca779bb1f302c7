// Reads Nodes.
#pragma once

#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Adds the Node to `out`. A node that is not ready counts as unschedulable.
void ReadNode(const Object& object, const Field& root, Collection& out);

// Gives the nodes what the pending pods need to tell them apart. If some pod tolerates a cordon,
// each cordon becomes the taint that it is in Kubernetes. If some pod selects nodes by name, each
// node gets its name as a label.
void PrepareNodes(Collection& out);

}  // namespace gangfit::manifests
