// Whether a node's cordon, labels and taints let a pod in, by Kubernetes' rules.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/detail/state/records.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// The taints that Kubernetes puts on a node that is cordoned or down.
bool IsMaintenance(const Taint& taint);

struct NodeFilter {
  Labels selector;
  std::vector<AffinityTerm> affinity;  // with its values sorted
  std::vector<Toleration> tolerations;
  std::vector<std::string> level_keys;  // labels that must have a value
  std::vector<std::string> pools;       // if any, the node is in one of them
  bool overlooks_maintenance = false;   // cordons, and their taints
  bool operator==(const NodeFilter&) const = default;

  static NodeFilter Of(const Group& leaf);
  // Admits every node that any filter of the same gang does.
  static NodeFilter Widest(const NodeFilter& one);
};

std::optional<std::int64_t> ParseInteger(std::string_view text);

// The first cause that bars the node, if any.
std::optional<Cause> Objection(const NodeFilter& filter, const NodeRecord& node);

}  // namespace gangfit::detail
