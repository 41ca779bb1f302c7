// Reads Pods.
#pragma once

#include "absl/status/status.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/object.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Adds the Pod to the running or the pending ones of `out`, and shows it to each dialect. It drops
// a pod that has failed, and one that has succeeded unless its gang counts it. A fault is returned
// only if no cluster has accepted the pod.
absl::Status ReadPod(const Object& object, Document& document, const Dialects& dialects,
                     Collection& out);

}  // namespace gangfit::manifests
