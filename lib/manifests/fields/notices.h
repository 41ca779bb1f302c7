// Rules of a manifest that a plan does not honour.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "lib/scenario/document.h"

namespace gangfit::manifests {

// A rule that bears on where pods may go, and that a plan does not honour.
struct IgnoredRule {
  Field field;
  std::string rule;  // its short name
};
using IgnoredRules = std::vector<IgnoredRule>;

// One that outlives its document.
struct Notice {
  std::string rule;
  std::string message;  // with its file and line

  static Notice Of(const Field& field, const std::string& rule);
  // Where it was read makes no difference.
  bool operator==(const Notice& other) const { return rule == other.rule; }
};

inline bool AsksForTopology(std::string_view annotation) {
  return (annotation.starts_with("kai.scheduler/") || annotation.starts_with("kueue.x-k8s.io/")) &&
         annotation.find("topology") != std::string_view::npos;
}

// Adds the annotations by which a pod asks its scheduler for devices or a topology, unless they are
// Kueue's and it `reads_kueue`.
void IgnorePlacementAnnotations(const Field& annotations, IgnoredRules& ignored,
                                bool reads_kueue = false);

// Adds the keys of `map` that are not `known`. Each is misspelt or newer than this reader, and
// either way it may be a constraint.
void IgnoreUnknownKeys(const Field& map, std::initializer_list<std::string_view> known,
                       IgnoredRules& ignored);

}  // namespace gangfit::manifests
