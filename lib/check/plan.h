// Verifies a plan against every hard rule. It works from labels, paths and the gang as written, by
// the plainest code that can, so that a fault in the search's trees or indexes cannot hide in both.
//
// It groups the plan's pods and the gang's members by path, and walks every copy of every group. A
// leaf takes room from its pods' nodes, and each copy hands its pods up for its parent's rules. So
// the cost goes by the gang's copies, and by its pods times its depth, and not by the cluster.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

using LabelPath = std::vector<std::string_view>;

// The domain of a node at one level. Two nodes are in one domain if their `labels` are equal.
struct LabelledDomain {
  LabelPath labels;  // down to the level, and on to the next that has a value
  bool has_label = false;
};

LabelledDomain FindDomain(const NodeRecord& node, const Topology& topology, std::string_view level);

// Returns FailedPrecondition unless the plan is a placed one for this gang, and its hold, if any,
// is this gang's and not above its priority.
absl::Status CheckPlaced(const Gang& gang, const Plan& plan);

// The gang must be valid, and `members` its pods apart from the plan's. Where `bound` is not empty
// it marks the plan's pods that are on their nodes already, so that only their places in the gang
// are checked. On the `counted` nodes a pod may lack ids, as they gave none while pods that are
// gone from the state were there. FailedPrecondition names the first broken rule.
absl::Status CheckPlan(const State& state, absl::Span<const GangPod> members, const Gang& gang,
                       const Plan& plan, absl::Span<const NodeMask> masks,
                       const std::vector<bool>& bound = {}, const std::set<Slot>& counted = {});

// As CheckPlan, for pods that have been taken off their nodes to start again. No minimum applies,
// and each of the plan's pods has the requests and shares of its own entry in `leaves`.
// REQUIRES: the plan's nodes are known, and the gang has the paths of all the pods.
absl::Status CheckMovedPods(const State& state, absl::Span<const GangPod> members, const Gang& gang,
                            const Plan& plan, absl::Span<const Group> leaves,
                            absl::Span<const NodeMask> masks);

// Adds those of the plan's nodes that give only counts, because a pod there has unknown ids.
void AddCountedNodes(const State& state, const Plan& plan, std::set<Slot>& counted);

}  // namespace gangfit::detail
