// Rules of a manifest that a plan does not honour. Each becomes a warning, or an error in strict
// mode.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "lib/scenario/document.h"

namespace gangfit::manifests {

// A rule that bears on where pods may go, and that a plan does not honour. It points into its
// document.
struct IgnoredRule {
  Field field;
  std::string rule;  // its short name
};
using IgnoredRules = std::vector<IgnoredRule>;

// An ignored rule in a form that outlives its document.
struct Notice {
  std::string rule;
  std::string message;  // with its file and line

  static Notice Of(const Field& field, const std::string& rule);
  // Where it was read makes no difference.
  bool operator==(const Notice& other) const { return rule == other.rule; }
};

// Returns whether the key is that of a topology annotation of KAI or Kueue.
inline bool AsksForTopology(std::string_view annotation) {
  return (annotation.starts_with("kai.scheduler/") || annotation.starts_with("kueue.x-k8s.io/")) &&
         annotation.find("topology") != std::string_view::npos;
}

// Adds to `ignored` the annotations by which a pod asks its scheduler for devices or a topology.
// With `reads_kueue`, the caller honours Kueue's, so those are left out.
void IgnorePlacementAnnotations(const Field& annotations, IgnoredRules& ignored,
                                bool reads_kueue = false);

// Adds the keys of `map` that are not `known`. Each is misspelt or newer than this reader, and
// either way it may be a constraint.
void IgnoreUnknownKeys(const Field& map, std::initializer_list<std::string_view> known,
                       IgnoredRules& ignored);

}  // namespace gangfit::manifests
