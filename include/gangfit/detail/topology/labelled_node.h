// The part of a node that decides its domains.
#pragma once

#include <string>
#include <string_view>

#include "gangfit/detail/base/packed_labels.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// A node's name and labels. The state's record of a node extends it.
struct LabelledNode {
  std::string name;
  PackedLabels labels;
};

// Returns the node's value for a level's key, or the empty string if it has none.
inline std::string_view LevelValue(const LabelledNode& node, std::string_view key) {
  return key == kHostnameKey ? node.name : node.labels.Find(key).value_or("");
}

}  // namespace gangfit::detail
