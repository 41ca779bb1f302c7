// Reads Pods.
#pragma once

#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/object.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

void ReadPod(const Object& object, const Field& root, const Dialects& dialects, Collection& out);

}  // namespace gangfit::manifests
