// Kubernetes' own kinds. They have many fields that say nothing about placement, so unknown ones
// are passed over.
#pragma once

#include "absl/status/status.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/object.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Returns whether the object is a Node, a Pod, a Namespace or a PriorityClass, which every dialect
// builds on.
bool IsBuiltIn(const Object& object);
// Reads an object for which IsBuiltIn is true.
absl::Status ReadBuiltIn(const Object& object, const Value& value, const Dialects& dialects,
                         Collection& out);

}  // namespace gangfit::manifests
