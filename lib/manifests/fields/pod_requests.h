// What the Kubernetes scheduler counts as a pod's requests.
#pragma once

#include <string_view>

#include "gangfit/model.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Returns whether Kubernetes takes the resource in the `resources` of a whole pod.
bool IsPodLevel(std::string_view name);

// Returns the room that the scheduler counts for a pod. That is the larger of its containers' sum
// and the peak while its init containers run, or its pod-level amount, plus its overhead. `status`
// may be absent, as it is for a template.
Resources EffectiveRequests(const Field& spec, const Field& status);

}  // namespace gangfit::manifests
