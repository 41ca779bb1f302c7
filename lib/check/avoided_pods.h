// Verifies that a plan keeps out of the domains of the pods that its masks avoid. Like plan.h it
// works from labels, and it shares nothing with the search.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"
#include "lib/check/plan.h"

namespace gangfit::detail {

// Returns the node's domain at the level of a valid mask.
inline LabelPath DomainUnder(const NodeMask& mask, const State& state, Slot slot) {
  const NodeRecord& node = *state.nodes()[slot];
  for (const DomainTree& tree : state.trees()) {
    if (!mask.level.empty() && (mask.topology.empty() || tree.topology().name == mask.topology))
      return FindDomain(node, tree.topology(), mask.level).labels;
  }
  return {node.name};
}

// Returns the domains in which a pod that the mask avoids stays, each with one such pod.
inline std::map<LabelPath, std::string_view> ClosedDomains(const State& state, const Plan& plan,
                                                           const NodeMask& mask,
                                                           bool releasing_are_gone) {
  std::set<std::string_view> victims;
  for (const Eviction& eviction : plan.evictions) victims.insert(eviction.pod);
  std::map<LabelPath, std::string_view> closed;
  for (const std::string& name : mask.avoid) {
    const PodPtr pod = state.FindPod(name);
    if (!pod || pod->state == PodState::kDone || victims.contains(name)) continue;
    if (releasing_are_gone && pod->state == PodState::kReleasing) continue;
    if (const Slot node = state.FindNode(pod->node); node.valid())
      closed.emplace(DomainUnder(mask, state, node), name);
  }
  return closed;
}

// Returns FailedPrecondition if a new pod shares a domain with an avoided pod that stays. The
// plan's victims do not stay, nor do releasing pods if `releasing_are_gone`. `bound` is as in
// CheckPlan.
inline absl::Status CheckAvoidedPods(const State& state, const Plan& plan,
                                     absl::Span<const NodeMask> masks, bool releasing_are_gone,
                                     const std::vector<bool>& bound) {
  for (const NodeMask& mask : masks) {
    if (mask.avoid.empty()) continue;
    const auto closed = ClosedDomains(state, plan, mask, releasing_are_gone);
    for (std::size_t i = 0; i < plan.pods.size(); ++i) {
      const PlacedPod& pod = plan.pods[i];
      const Slot node = state.FindNode(pod.node);
      if (!node.valid() || (!bound.empty() && bound[i]) || !IsUnderStem(pod.group, mask.group))
        continue;
      if (const auto other = closed.find(DomainUnder(mask, state, node)); other != closed.end())
        return Unmet(R"(gang "{}": pod "{}" closes node "{}" to it)", plan.gang, other->second,
                     pod.node);
    }
  }
  return absl::OkStatus();
}

}  // namespace gangfit::detail
