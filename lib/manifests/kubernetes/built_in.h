// Kubernetes' own kinds. They have many fields that say nothing about placement, so unknown ones
// are passed over.
#pragma once

#include "absl/status/status.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/object.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Kubernetes' own kinds, which every dialect builds on: Node, Pod and PriorityClass.
bool IsBuiltIn(const Object& object);
absl::Status ReadBuiltIn(const Object& object, const Value& value, const Dialects& dialects,
                         Collection& out);

}  // namespace gangfit::manifests
