// Finds the spare nodes of a placed gang.
//
// With the plan applied, the gang is placed again with one more node's worth of pods in each leaf
// that asks for a spare, on nodes that have none of its pods. That is one call of FindRoom for each
// spare that a copy asks for.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/devices/device_fit.h"
#include "gangfit/detail/place/full_size.h"
#include "gangfit/detail/place/proposal.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"

namespace gangfit::detail {

// The search for the spares of one plan.
class Spares {
 public:
  // Returns nodes with none of the gang's pods, each with room for what one of its nodes has of a
  // leaf. Guests on the gang's hold do not count against them.
  static std::vector<std::string> Find(const PlaceContext& before, const Plan& plan) {
    const PodsPerNode per_node(before, plan);
    std::vector<std::string> nodes;
    before.WithPlan(plan, [&](const PlaceContext& context) {
      const LentRoom guests(context.state(), context.Guests());
      Spares spares(context, per_node);
      for (std::int64_t nth = 1; spares.AddOneForEachCopy(nth); ++nth)
        spares.options_.masks.push_back({.deny = spares.nodes_});
      nodes = std::move(spares.nodes_);
    });
    return nodes;
  }

 private:
  Spares(const PlaceContext& context, const PodsPerNode& per_node)
      : context_(&context), per_node_(&per_node), options_(context.options()) {
    const State& state = context.state();
    options_.hints = context.hold() ? context.hold()->nodes : std::vector<std::string>();
    NodeMask own;
    for (const GangPod& pod : context.members()) {
      if (pod.node.valid()) own.deny.push_back(state.nodes()[pod.node]->name);
    }
    options_.masks.push_back(std::move(own));
    KeepToNodesThatFitASpare();
  }

  // Without these masks, the pods of one spare could be spread over nodes that each fit too few.
  void KeepToNodesThatFitASpare() {
    RoomRequest request = context_->NewRequest();
    request.may_enter_holds = false;
    WithMostRoom(request, [&](const Request& gang, const Problem& problem) {
      const State& state = *gang.state;
      const CapacityMeasures measures(problem, state, *gang.index);
      ForEachGroup(gang.gang->root, [&](const Group& leaf, const std::string& stem) {
        if (leaf.spares == 0 || per_node_->Of(leaf) == 1) return;
        const auto role = std::find_if(problem.roles.begin(), problem.roles.end(),
                                       [&](const Role& each) { return each.group == &leaf; });
        const FitCounts& counts = measures.OfShape(role->shape);
        const PlannedClaims devices(state.devices(), state.free());
        const std::int64_t pods = per_node_->Of(leaf);
        std::vector<std::string>& roomy =
            options_.masks.emplace_back(NodeMask{stem}).allow.emplace();
        for (std::size_t i = 0; i < state.nodes().size(); ++i) {
          const NodePtr& node = state.nodes()[Slot(i)];
          if (node && counts.On(Slot(i)) >= pods &&
              (!SpansNodes(counts.claims()) || devices.Fit(Slot(i), counts.claims(), pods) == pods))
            roomy.push_back(node->name);
        }
      });
    });
  }

  // Serves the copies that ask for `nth` spares or more. Returns whether it found any.
  bool AddOneForEachCopy(std::int64_t nth) {
    const Group& root = context_->gang().root;
    if (!AnyGroup(root, [&](const Group& leaf) { return leaf.spares >= nth; })) return false;
    const GangPaths paths(root);
    Gang larger{root};
    ForEachGroup(larger.root, [&](Group& leaf, const std::string& stem) {
      if (leaf.spares < nth) return;
      leaf.min_pods = leaf.min_pods.value_or(leaf.pods);
      leaf.pods += per_node_->Of(*paths.Find(stem));
    });
    const std::optional<Plan> plan =
        FitOnFreeRoom(*context_, larger, options_, /*may_enter_holds=*/false);
    if (!plan) return false;
    const std::size_t before = nodes_.size();
    for (const PlacedPod& pod : plan->pods) {
      if (pod.index >= paths.Find(pod.group)->pods) nodes_.push_back(pod.node);
    }
    return nodes_.size() > before;
  }

  const PlaceContext* context_;
  const PodsPerNode* per_node_;
  PlaceOptions options_;
  std::vector<std::string> nodes_;
};

}  // namespace gangfit::detail
