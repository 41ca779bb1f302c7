// What the Kubernetes scheduler counts as a pod's requests.
#pragma once

#include <string_view>

#include "gangfit/model.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

bool IsPodLevel(std::string_view name);

// The room that the scheduler counts for a pod. `status` may be absent, as it is for a template.
Resources EffectiveRequests(const Field& spec, const Field& status);

}  // namespace gangfit::manifests
