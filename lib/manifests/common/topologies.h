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

inline constexpr std::string_view kStandInTopology =
    "levels";  // of InputOptions::levels, or of well-known labels

// Returns null if there is none of that name. The pointer lasts until a topology is added.
const Topology* FindTopology(const Collection& out, std::string_view name);

// Returns the level's position, where 0 is the broadest.
std::optional<std::size_t> FindLevel(const Topology& topology, std::string_view name_or_key);

// Returns a level for each label key. A level is named by the last part of its key, if no other key
// has the same.
std::vector<Level> LevelsOf(const std::vector<std::string>& keys);

// Adds a topology and returns the name that it got. If one of that name has the same keys, the two
// are one, as when Grove has made a KAI Topology of its own. If it has others, the new one's name
// gains that of its `system`.
std::string AddTopology(Topology topology, const Origin& origin, std::string_view system,
                        Collection& out);

// Returns the topology that stands in for any that is named but is not in the input, or null.
const Topology* FindStandIn(const Collection& out);

// Keeps the group's pods off nodes that lack one of the topology's labels, as KAI and Kueue do.
void RequireLevelLabels(const Topology& topology, const std::vector<Node>& nodes, Group& group);

// Returns whether each value of the level's label is one domain of it. Kubernetes goes by a label's
// value, and a topology by the whole path to it.
bool ValuesAreDomains(const Topology& topology, std::size_t level, const std::vector<Node>& nodes);

// Returns the name of a topology in which each value of the label is one domain, and adds one if
// there is none. Returns nothing once there are too many topologies.
std::optional<std::string> TopologyOfLabel(const std::string& key, Collection& out);

}  // namespace gangfit::manifests
