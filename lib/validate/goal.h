// Checks the input of the calls for moves.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/sort.h"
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
  // The names are copied, so that sorting them does not read all over the large requests.
  std::vector<std::pair<std::string, const GangRequest*>> by_name;
  by_name.reserve(gangs.size());
  bool has_the_gang = goal.fit.empty();
  for (const GangRequest& request : gangs) {
    absl::Status status = Validate(request.gang, request.options, state.trees());
    if (status.ok()) status = PoolsOf(state, request.gang).status();
    const bool is_to_fit = !goal.fit.empty() && request.gang.root.name == goal.fit;
    if (is_to_fit && !status.ok()) return status;
    has_the_gang = has_the_gang || is_to_fit;
    by_name.emplace_back(request.gang.root.name, status.ok() ? &request : nullptr);
  }
  StableSort(by_name, [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<const GangRequest*> valid;
  for (std::size_t i = 0; i < by_name.size(); ++i) {
    if (i > 0 && by_name[i].first == by_name[i - 1].first)
      return Invalid(R"(gang "{}" is there twice)", by_name[i].first);
    if (by_name[i].second != nullptr) valid.push_back(by_name[i].second);
  }
  if (!has_the_gang) return Invalid(R"(goal: unknown gang "{}")", goal.fit);
  return valid;
}

}  // namespace gangfit::detail
