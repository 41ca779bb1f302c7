#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/place/gang_shape.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/limits.h"

namespace gangfit::detail {

// How many pods of each leaf one node stands for, under a placed plan. That is the size of a spare.
class PodsPerNode {
 public:
  // Pods of the context's members that the plan moves do not count.
  PodsPerNode(const PlaceContext& context, const Plan& plan) {
    const GangPaths paths(context.gang().root);
    std::map<std::pair<std::string, std::string_view>, std::int64_t> on_node;
    const auto count = [&](std::string_view path, std::string_view node) {
      std::int64_t& most = most_[paths.Find(path)];
      most = std::max(most, ++on_node[{WithoutFirstCopies(path), node}]);
    };
    std::set<std::string_view> moved;
    for (const Eviction& eviction : plan.evictions) moved.insert(eviction.pod);
    for (const GangPod& pod : context.members()) {
      if (pod.node.valid() && !moved.contains(pod.name))
        count(pod.group, context.state().nodes()[pod.node]->name);
    }
    for (const PlacedPod& pod : plan.pods) count(pod.group, pod.node);
  }

  // Returns the most pods that one copy of the leaf has on one node, and at least 1.
  [[nodiscard]] std::int64_t Of(const Group& leaf) const {
    const auto found = most_.find(&leaf);
    return found == most_.end() ? 1 : found->second;
  }

 private:
  std::map<const Group*, std::int64_t> most_;
};

// What a gang at its full size must place at the least.
enum class GrownMinimum : std::uint8_t {
  kPresentSize,
  kAllButSpares,
};

// Returns the gang at the size that it may grow to. Each spare is as many more pods as fill a node
// of `plan`. Returns nothing if that is past a limit.
inline std::optional<Gang> AtFullSize(const PlaceContext& context, const Plan& plan,
                                      GrownMinimum minimum) {
  constexpr std::int64_t kMostOnANode = 256;
  State& state = context.state();
  const Group& root = context.gang().root;
  const GangPaths paths(root);
  const PodsPerNode per_node(context, plan);
  std::map<const Group*, std::int64_t> fill_a_node;
  const LentRoom releasing = LentRoom::OfReleasingPods(state, context.options().use_releasing);
  for (const PlacedPod& pod : plan.pods) {
    const Group* const leaf = paths.Find(pod.group);
    if (leaf->spares == 0) continue;
    const std::int64_t room =
        state.free().Fit(state.FindNode(pod.node), state.resources()->Demand(leaf->requests));
    fill_a_node[leaf] = std::max(fill_a_node[leaf], std::min(room, kMostOnANode));
  }

  const bool must_grow = minimum == GrownMinimum::kAllButSpares;
  Gang gang = context.gang();
  ForEachGroup(gang.root, [&](Group& group, const std::string& stem) {
    const Group& own = *paths.Find(stem);
    if (own.groups.empty()) {
      group.min_pods = must_grow ? std::max(own.pods, own.max_pods) : own.pods;
      group.pods = std::max(own.pods, own.max_pods) +
                   own.spares * std::max(fill_a_node[&own], per_node.Of(own));
    }
    if (&own != &root) {
      group.replicas = std::max(own.replicas, own.max_replicas);
      group.min_replicas = must_grow ? group.replicas : own.replicas;
    }
    group.min_groups.reset();
  });
  return PodsIn(gang.root) <= limits::kGangPods ? std::optional(std::move(gang)) : std::nullopt;
}

}  // namespace gangfit::detail
