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

// They become shares, and so are no requests. Returns whether there were any.
bool TakeVgpuRequests(Resources& requests);

WirePod ReadWirePod(const Field& spec, const Field& annotations);

void ReadVgpuCards(const Field& annotations, Node& node, std::vector<std::string>& warnings);

// Of a bound pod. Returns false if it has some that it does not name.
bool ReadVgpuHolding(const Field& root, Pod& pod, std::vector<std::string>& warnings);

}  // namespace gangfit::manifests
