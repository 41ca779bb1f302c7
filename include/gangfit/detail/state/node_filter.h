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

// Returns whether this is a taint that Kubernetes puts on a node that is cordoned or down.
bool IsMaintenance(const Taint& taint);

// All that decides whether a pod may go to a node, apart from room.
struct NodeFilter {
  Labels selector;
  std::vector<AffinityTerm> affinity;  // with its values sorted
  std::vector<Toleration> tolerations;
  std::vector<std::string> level_keys;  // labels that must have a value
  std::vector<std::string> pools;       // if there are any, the node must be in one
  bool overlooks_maintenance = false;   // ignores cordons and maintenance taints
  bool operator==(const NodeFilter&) const = default;

  // Returns the filter of a leaf's own selector, affinity and tolerations.
  static NodeFilter Of(const Group& leaf);
  // Returns a filter that admits every node that any filter of the same gang as `one` does.
  static NodeFilter Widest(const NodeFilter& one);
};

// Reads a decimal integer as Kubernetes' Gt and Lt operators do. Returns nothing for other text.
std::optional<std::int64_t> ParseInteger(std::string_view text);

// Why a filter rejects a node.
struct Rejection {
  Cause cause = Cause::kUnschedulable;
  std::string_view key;  // of the one label or taint at fault, if any; borrowed from either of them
};

// Returns the first cause for which the filter rejects the node, or nothing if it admits it.
std::optional<Rejection> RejectionOf(const NodeFilter& filter, const NodeRecord& node);

}  // namespace gangfit::detail
