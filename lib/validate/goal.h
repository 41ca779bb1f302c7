// Checks the input of the calls for moves.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/state/gang_pools.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/moves.h"
#include "lib/validate/validate.h"

namespace gangfit::detail {

// Checks all of the goal but the gang that it names.
inline absl::Status Validate(const MoveGoal& goal, const State& state) {
  if ((goal.fit.empty() ? 0 : 1) + (goal.empty.empty() ? 0 : 1) + (goal.free ? 1 : 0) != 1)
    return Invalid("goal: it needs exactly one of fit, empty and free");
  if (goal.max_cost.value_or(0) < 0) return Invalid("goal: maxCost {} is negative", *goal.max_cost);
  for (const std::string& node : goal.empty) {
    if (!state.FindNode(node).valid()) return Invalid(R"(goal: unknown node "{}")", node);
  }
  if (!goal.free) return absl::OkStatus();
  const FreeDomains& free = *goal.free;
  if (free.count < 1) return Invalid("goal: count {} is below 1", free.count);
  if (!state.trees()[TopologyId(0)].FindLevel(free.level))
    return Invalid(R"(goal: unknown level "{}")", free.level);
  const ResourceId resource = state.resources()->Find(free.resource);
  const bool is_known = std::any_of(state.nodes().begin(), state.nodes().end(),
                                    [&](const auto& node) { return node && node->Has(resource); });
  return is_known ? absl::OkStatus()
                  : Invalid(R"(goal: no node has the resource "{}")", free.resource);
}

// Returns the gangs that are well formed, by name, or InvalidArgument as Session::PlanMoves does.
inline absl::StatusOr<std::vector<const GangRequest*>> ValidGangsOf(
    const MoveGoal& goal, const std::vector<GangRequest>& gangs, const State& state) {
  if (absl::Status status = Validate(goal, state); !status.ok()) return status;
  std::vector<std::string_view> names;
  std::vector<const GangRequest*> valid;
  for (const GangRequest& request : gangs) {
    names.push_back(request.gang.root.name);
    absl::Status status = Validate(request.gang, request.options, state.trees());
    if (status.ok()) status = PoolsOf(state, request.gang).status();
    if (status.ok()) valid.push_back(&request);
    if (!status.ok() && !goal.fit.empty() && names.back() == goal.fit) return status;
  }
  if (const auto repeated = SortAndFindRepeated(absl::MakeSpan(names)))
    return Invalid(R"(gang "{}" is there twice)", *repeated);
  if (!goal.fit.empty() && !std::binary_search(names.begin(), names.end(), goal.fit))
    return Invalid(R"(goal: unknown gang "{}")", goal.fit);
  std::sort(valid.begin(), valid.end(), [](const GangRequest* a, const GangRequest* b) {
    return a->gang.root.name < b->gang.root.name;
  });
  return valid;
}

}  // namespace gangfit::detail
