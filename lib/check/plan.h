// Verifies a plan against every hard rule. It works from labels, paths and the gang as written, by
// the plainest code that can, so that a fault in the search's trees or indexes cannot hide in both.
#pragma once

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

struct LabelledDomain {
  LabelPath labels;  // down to the level, and on to the next that has a value
  bool has_label = false;
};

LabelledDomain FindDomain(const NodeRecord& node, const Topology& topology, std::string_view level);

// That it is a placed plan, and for this gang.
absl::Status CheckPlaced(const Gang& gang, const Plan& plan);

// The gang must be valid, and `members` its pods apart from the plan's. Where `bound` is not empty
// it marks the plan's pods that are on their nodes already, so that only their places in the gang
// are checked. FailedPrecondition names the first broken rule.
absl::Status CheckPlan(const State& state, absl::Span<const GangPod> members, const Gang& gang,
                       const Plan& plan, absl::Span<const NodeMask> masks,
                       const std::vector<bool>& bound = {});

}  // namespace gangfit::detail
