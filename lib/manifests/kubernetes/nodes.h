// Reads Nodes.
#pragma once

#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

void ReadNode(const Object& object, const Field& root, Collection& out);

}  // namespace gangfit::manifests
