// Volcano's vGPUs: where the limits and annotations of docs/wire.md stand in Kubernetes objects.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gangfit/model.h"
#include "gangfit/wire.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

inline constexpr std::string_view kVgpu = "volcano-vgpu";

// Removes the vGPU resources from `requests`, as they become shares. Returns whether there were
// any.
bool TakeVgpuRequests(Resources& requests);

// Returns the containers' limits, and the annotations that may concern GPUs.
WirePod ReadWirePod(const Field& spec, const Field& annotations);

// Sets the node's devices from its registration, if it has one. A bad registration is only a
// warning.
void ReadVgpuCards(const Field& annotations, Node& node, std::vector<std::string>& warnings);

// Gives a bound pod its shares and cards. Returns false, with a warning, if it asks for vGPUs and
// its annotations do not say which it has.
bool ReadVgpuAllocation(const Field& root, Pod& pod, std::vector<std::string>& warnings);

}  // namespace gangfit::manifests
