#include <algorithm>
#include <cstddef>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/cluster/resources.h"
#include "gangfit/detail/flat_table.h"
#include "gangfit/limits.h"
#include "lib/errors.h"
#include "lib/validate.h"

namespace gangfit::detail {
namespace {

template <class Object>
absl::Status ValidateNames(const std::vector<Object>& objects, std::string_view kind) {
  FlatTable<std::string_view, bool, std::hash<std::string_view>> seen;
  seen.Reserve(objects.size());
  for (const Object& object : objects) {
    if (object.name.empty()) return Invalid("a {} has no name", kind);
    if (std::exchange(seen[object.name], true)) {
      return Invalid("{} \"{}\": the name is repeated", kind, object.name);
    }
  }
  return absl::OkStatus();
}

absl::Status ValidateTopology(const Topology& topology) {
  const std::vector<Level>& levels = topology.levels;
  if (levels.empty()) return Invalid("topology \"{}\": it has no levels", topology.name);
  if (std::cmp_greater(levels.size(), limits::kLevels)) {
    return Invalid("topology \"{}\": {} levels are past the limit of {}", topology.name,
                   levels.size(), limits::kLevels);
  }
  for (auto level = levels.begin(); level != levels.end(); ++level) {
    if (level->name.empty() || level->key.empty()) {
      return Invalid("topology \"{}\": each level needs a name and a key", topology.name);
    }
    // A rule may give either, so no name may be another level's key.
    for (const std::string* word : {&level->name, &level->key}) {
      const auto uses = [&](const Level& other) {
        return other.name == *word || other.key == *word;
      };
      if (std::any_of(levels.begin(), level, uses)) {
        return Invalid(R"(topology "{}": the level name or key "{}" is repeated)", topology.name,
                       *word);
      }
    }
  }
  return absl::OkStatus();
}

absl::Status ValidateTopologies(const std::vector<Topology>& topologies) {
  if (std::cmp_greater(topologies.size(), limits::kTopologies)) {
    return Invalid("{} topologies are past the limit of {}", topologies.size(),
                   limits::kTopologies);
  }
  absl::Status status = ValidateNames(topologies, "topology");
  for (const Topology& topology : topologies) status.Update(ValidateTopology(topology));
  return status;
}

absl::Status ValidateNode(const Node& node) {
  for (const Resources* resources : {&node.allocatable, &node.used}) {
    if (const auto fault = FaultIn(*resources)) {
      return Invalid("node \"{}\": {}: {}", node.name,
                     resources == &node.used ? "used" : "allocatable", *fault);
    }
  }
  for (const Taint& taint : node.taints) {
    if (taint.key.empty()) return Invalid("node \"{}\": a taint has no key", node.name);
  }
  return absl::OkStatus();
}

absl::Status ValidatePod(const Pod& pod) {
  if (pod.node.empty()) return Invalid("pod \"{}\": it has no node", pod.name);
  if (const auto fault = FaultIn(pod.requests)) {
    return Invalid("pod \"{}\": requests: {}", pod.name, *fault);
  }
  return absl::OkStatus();
}

}  // namespace

std::optional<std::string> FaultIn(const Resources& resources) {
  for (const auto& [name, amount] : resources) {
    if (name.empty()) return "a resource has no name";
    if (amount < 0) return fmt::format("\"{}\" is {}, and may not be negative", name, amount);
  }
  return std::nullopt;
}

absl::Status Validate(const Changes& changes) {
  absl::Status status = ValidateNames(changes.nodes, "node");
  status.Update(ValidateNames(changes.pods, "pod"));
  if (changes.topologies) status.Update(ValidateTopologies(*changes.topologies));
  for (std::size_t i = 0; i < changes.nodes.size() && status.ok(); ++i) {
    status = ValidateNode(changes.nodes[i]);
  }
  for (std::size_t i = 0; i < changes.pods.size() && status.ok(); ++i) {
    status = ValidatePod(changes.pods[i]);
  }
  return status;
}

}  // namespace gangfit::detail
