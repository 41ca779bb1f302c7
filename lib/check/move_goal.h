// Verifies that a move plan's goal holds once its steps are carried out, and what it says it costs.
// It goes once through the records of the nodes and pods, and shares nothing with the planner.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/state/overlay.h"
#include "gangfit/moves.h"
#include "lib/check/placement.h"

namespace gangfit::detail {

// Calls `visit(node, usage)` on each pod of the session's applied plans.
template <class Visit>
void ForEachAppliedPod(const Overlay& overlay, const Visit& visit) {
  for (const auto& [gang, plans] : overlay.applied()) {
    for (const auto& plan : plans) {
      for (const AppliedPlan::Pod& pod : plan->pods)
        visit(pod.node,
              DeviceUsage{plan->DevicesOf(pod), plan->SharesOf(pod), &plan->DemandOf(pod)});
    }
  }
}

inline absl::Status CheckEmptied(const State& state, const Overlay& overlay,
                                 const std::vector<std::string>& nodes) {
  // The first pod by name that keeps each node from being empty. One without a name is "".
  std::map<Slot, std::optional<std::string_view>> left;
  for (const std::string& node : nodes) left[state.FindNode(node)];
  const auto note = [&](Slot node, std::string_view name) {
    if (const auto found = left.find(node); found != left.end())
      found->second = std::min(found->second.value_or(name), name);
  };
  for (const auto& [name, pod] : state.pods()) {
    const PodRecord& record = *pod.record;
    if (record.state == PodState::kRunning && !record.permanent && !record.ids_only())
      note(pod.node, name);
  }
  ForEachAppliedPod(overlay, [&](Slot node, const DeviceUsage& /*usage*/) { note(node, ""); });
  for (const std::string& node : nodes) {
    const Slot slot = state.FindNode(node);
    for (const Amount& used : state.nodes()[slot]->used) {
      if (used.value > 0) note(slot, "");
    }
    const std::optional<std::string_view> pod = left.at(slot);
    if (!pod) continue;
    return pod->empty() ? Unmet(R"(goal: node "{}" still has pods that have no names)", node)
                        : Unmet(R"(goal: node "{}" still has pod "{}")", node, *pod);
  }
  return absl::OkStatus();
}

// Returns the nodes on which something takes any of the resource.
inline std::set<Slot> NodesThatUse(const State& state, const Overlay& overlay,
                                   const std::string& resource) {
  const ResourceId id = state.resources()->Find(resource);
  std::set<Slot> taken;
  const auto note = [&](Slot slot, const DeviceUsage& usage) {
    const NodePtr& node = state.nodes()[slot];
    const auto is_share = [&](const Share& share) { return share.resource == resource; };
    const auto is_device = [&](const DeviceUse& use) {
      const auto device = node && node->list ? node->list->Find(use.id) : std::nullopt;
      return device && node->list->devices()[*device].resource == resource;
    };
    if (AmountOf(*usage.demand, id) > 0 ||
        std::any_of(usage.shares.begin(), usage.shares.end(), is_share) ||
        std::any_of(usage.uses.begin(), usage.uses.end(), is_device))
      taken.insert(slot);
  };
  for (const auto& [name, pod] : state.pods()) {
    if (pod.node.valid()) note(pod.node, pod.record->Usage());
  }
  ForEachAppliedPod(overlay, note);
  for (std::size_t i = 0; i < state.nodes().size(); ++i) {
    const NodePtr& node = state.nodes()[Slot(i)];
    const auto is_it = [&](const Amount& used) { return used.resource == id && used.value > 0; };
    if (node && std::any_of(node->used.begin(), node->used.end(), is_it)) taken.insert(Slot(i));
  }
  return taken;
}

inline absl::Status CheckFreed(const State& state, const Overlay& overlay,
                               const FreeDomains& goal) {
  struct Findings {
    bool has_the_resource = false;
    bool is_barred = false;
  };
  const std::set<Slot> taken = NodesThatUse(state, overlay, goal.resource);
  const ResourceId resource = state.resources()->Find(goal.resource);
  std::map<LabelPath, Findings> domains;
  for (std::size_t i = 0; i < state.nodes().size(); ++i) {
    const NodePtr& node = state.nodes()[Slot(i)];
    if (!node) continue;
    const LabelledDomain found =
        FindDomain(*node, state.trees()[TopologyId(0)].topology(), goal.level);
    Findings& domain = domains[found.labels];
    if (node->Has(resource)) domain.has_the_resource = true;
    if (!found.has_label || node->unschedulable || taken.contains(Slot(i))) domain.is_barred = true;
  }
  const std::int64_t free = std::count_if(domains.begin(), domains.end(), [](const auto& entry) {
    return entry.second.has_the_resource && !entry.second.is_barred;
  });
  if (free >= goal.count) return absl::OkStatus();
  return Unmet("goal: {} of the {} domains of level {} that it needs are free", free, goal.count,
               goal.level);
}

inline absl::Status CheckFitted(State& state, Overlay& overlay, const GangRequest& request,
                                const Plan& plan) {
  if (!plan.evictions.empty() || plan.hold)
    return Unmet(R"(goal: the plan of gang "{}" evicts pods or holds nodes)", plan.gang);
  Gang gang = request.gang;
  gang.wait.reset();
  const auto check = [&](PoolRef pool) {
    return CheckPlacement(state, overlay, gang, plan, {pool, request.options.masks});
  };
  const absl::Status status = FirstPoolThatPasses(state, gang, check).status();
  return status.ok() ? status : Unmet("goal: {}", std::string(status.message()));
}

// Returns FailedPrecondition unless the goal holds. REQUIRES: the goal and the gangs are valid.
inline absl::Status CheckMoveGoal(State& state, Overlay& overlay, const MoveGoal& goal,
                                  const std::vector<const GangRequest*>& gangs,
                                  const std::optional<Plan>& fitted) {
  if (goal.fit.empty()) {
    if (fitted) return Unmet(R"(goal: it does not ask for gang "{}")", fitted->gang);
    return goal.free ? CheckFreed(state, overlay, *goal.free)
                     : CheckEmptied(state, overlay, goal.empty);
  }
  if (!fitted) return Unmet(R"(goal: gang "{}" has no plan)", goal.fit);
  const auto is_it = [&](const GangRequest* each) { return each->gang.root.name == goal.fit; };
  return CheckFitted(state, overlay, **std::find_if(gangs.begin(), gangs.end(), is_it), *fitted);
}

// `cost` is what the plan's steps were found to cost.
inline absl::Status CheckMoveCost(const MoveGoal& goal, const MovePlan& plan, std::int64_t cost) {
  if (plan.cost != cost) return Unmet("the steps cost {}, not {}", cost, plan.cost);
  if (goal.max_cost && cost > *goal.max_cost)
    return Unmet("the steps cost {}, which is above the maxCost of {}", cost, *goal.max_cost);
  return absl::OkStatus();
}

}  // namespace gangfit::detail
