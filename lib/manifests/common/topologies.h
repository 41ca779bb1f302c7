// The topologies of the input.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/origin.h"
#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {

inline constexpr std::string_view kStandInTopology = "levels";  // made of InputOptions::levels

const Topology* FindTopology(const Collection& out, std::string_view name);

std::optional<std::size_t> FindLevel(const Topology& topology, std::string_view name_or_key);

// Each is named by the last part of its key, if that tells them apart.
std::vector<Level> LevelsOf(const std::vector<std::string>& keys);

// Grove makes a KAI Topology of its own one's name, so those of equal keys are one. Returns its
// name.
std::string AddTopology(Topology topology, const Origin& origin, std::string_view system,
                        Collection& out);

// KAI and Kueue use no node that lacks one of a topology's labels.
void KeepWithin(const Topology& topology, const Collection& out, Group& group);

}  // namespace gangfit::manifests
