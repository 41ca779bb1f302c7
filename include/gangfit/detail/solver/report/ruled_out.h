// Counts the nodes that take no pod of one leaf, by cause. Each count is a pass over the cluster.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/solver/partial/leaf_room.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Returns the resource names of a shape in the order of its demand: the positive requests, and then
// "pods".
inline std::vector<std::string> DemandNames(const Shape& shape) {
  std::vector<std::string> names;
  for (const auto& [name, amount] : *shape.requests) {
    if (amount > 0) names.push_back(name);
  }
  names.emplace_back(kPodsName);
  return names;
}

// Returns, by slot, why masks keep the shape off the node. Of several causes, it gives the first in
// the order of Cause. It is empty if the shape has no mask.
inline std::vector<std::optional<Rejection>> MaskRejections(const PartialSolution& partial,
                                                            const State& state, std::size_t shape) {
  std::vector<std::optional<Rejection>> rejections;
  for (const NodeMask* mask : partial.problem().shapes[shape].masks) {
    Cause cause = Cause::kMasked;
    for (const ClosedNodes& closed : partial.problem().closed) {
      if (&closed == mask) cause = closed.cause;
    }
    const std::vector<bool> denied = partial.measures().DeniedNodes({mask});
    rejections.resize(state.nodes().size());
    for (std::size_t i = 0; i < denied.size(); ++i) {
      if (denied[i] && (!rejections[i] || cause < rejections[i]->cause))
        rejections[i] = {cause, mask->rule};
    }
  }
  return rejections;
}

// Appends an entry for each resource of the shape that some of the nodes lack. A node that lacks
// several counts under the one that the most nodes lack. On a tie, that is an extended resource
// such as a GPU, since its pods are what has used up the others.
inline void BlameResources(const Shape& shape, const Room& free, std::vector<Slot> nodes,
                           std::vector<RuledOut>& ruled_out) {
  const std::vector<std::string> names = DemandNames(shape);
  const auto lacks = [&](std::size_t i) {
    return [&free, amount = shape.demand[i]](Slot node) {
      return free.At(node, amount.resource) < amount.value;
    };
  };
  std::vector<std::pair<std::int64_t, bool>> blame(names.size());
  for (std::size_t i = 0; i < names.size(); ++i)
    blame[i] = {std::count_if(nodes.begin(), nodes.end(), lacks(i)),
                absl::StrContains(names[i], '/')};
  for (const std::size_t i : SortedPositions(
           names.size(), [&](std::size_t a, std::size_t b) { return blame[a] > blame[b]; })) {
    const auto count = static_cast<std::int64_t>(std::erase_if(nodes, lacks(i)));
    if (count > 0) ruled_out.push_back({Cause::kInsufficientResource, names[i], count});
  }
}

// For each rule that bars some nodes, by its cause and key: the pods that their free room would
// take.
using BarredRoom = std::map<std::pair<Cause, std::string_view>, std::int64_t>;

// Returns how many pods of the demand the node's free amounts would take.
inline std::int64_t PodsByAmounts(const Room& free, Slot node, const Amounts& demand) {
  std::int64_t pods = kMaxFit;
  for (const Amount& amount : demand) {
    const std::int64_t room = free.At(node, amount.resource);
    if (room < amount.value) return 0;
    pods = std::min(pods, room / amount.value);
  }
  return pods;
}

// Fills in the blocker's `leaf`, `open_nodes` and `ruled_out`, with the cause of the most nodes
// first. Each node counts under one cause.
// REQUIRES: `partial` has no new pod.
inline BarredRoom CountRuledOut(const PartialSolution& partial, const State& state, UnitId leaf,
                                Blocker& blocker) {
  GANGFIT_ASSERT(partial.placed() == 0);
  const std::size_t shape = partial.problem().RoleOf(leaf).shape;
  const FitCounts& counts = partial.measures().OfShape(shape);
  const std::vector<std::optional<Rejection>> masked = MaskRejections(partial, state, shape);
  const Region region = partial.RegionOf(leaf);
  const LeafRoom leaf_room(partial, leaf, region);
  const bool anchored = leaf_room.start() != Domain::Root();

  std::map<std::pair<Cause, std::string_view>, std::int64_t> by_cause;
  const auto count = [&](Rejection rejection) { ++by_cause[{rejection.cause, rejection.key}]; };
  BarredRoom barred;
  const auto bar = [&](Slot node, Rejection rejection) {
    count(rejection);
    barred[{rejection.cause, rejection.key}] += PodsByAmounts(state.free(), node, counts.demand());
  };
  std::vector<Slot> short_nodes;
  for (std::size_t i = 0; i < state.nodes().size(); ++i) {
    const Slot node(i);
    if (!state.nodes()[node]) continue;
    if (!counts.eligibility().Admits(node)) {
      bar(node,
          RejectionOf(counts.eligibility().filter(), *state.nodes()[node]).value_or(Rejection()));
    } else if (const auto rejection = masked.empty() ? std::nullopt : masked[i]) {
      bar(node, *rejection);
    } else if (anchored && !leaf_room.InRegion(Domain(node))) {
      count({Cause::kOutsideAnchor});
    } else if (counts.On(node) > 0 && (!SpansNodes(counts.claims()) ||
                                       partial.devices().Fit(node, counts.claims(), 1) > 0)) {
      ++blocker.open_nodes;
    } else if (state.free().Covers(node, counts.demand())) {
      count({Cause::kDevices});
    } else {
      short_nodes.push_back(node);
    }
  }

  std::vector<RuledOut>& ruled_out = blocker.ruled_out;
  for (const auto& [why, nodes] : by_cause)
    ruled_out.push_back({why.first, "", nodes, std::string(why.second)});
  BlameResources(partial.problem().shapes[shape], state.free(), std::move(short_nodes), ruled_out);
  StableSort(ruled_out, [](const RuledOut& a, const RuledOut& b) { return a.nodes > b.nodes; });
  blocker.leaf = partial.problem().Path(leaf, /*generic=*/true);
  return barred;
}

// Returns whether on most nodes with room for a pod of the leaf, its plain requests set the limit.
inline bool IsBoundByAmounts(const PartialSolution& partial, const State& state, UnitId leaf) {
  const FitCounts& counts = partial.measures().OfShape(partial.problem().RoleOf(leaf).shape);
  std::int64_t balance = 0;
  for (std::size_t i = 0; i < state.nodes().size(); ++i) {
    const std::int32_t fitting = state.nodes()[Slot(i)] ? counts.On(Slot(i)) : 0;
    if (fitting > 0)
      balance += PodsByAmounts(state.free(), Slot(i), counts.demand()) == fitting ? 1 : -1;
  }
  return balance > 0;
}

// Returns the resource that runs out first on the most nodes, among those with room for a pod of
// the leaf.
inline std::string ScarcestResource(const PartialSolution& partial, const State& state,
                                    UnitId leaf) {
  const std::size_t shape = partial.problem().RoleOf(leaf).shape;
  const FitCounts& counts = partial.measures().OfShape(shape);
  const Amounts& demand = counts.demand();
  std::vector<std::int64_t> nodes(demand.size());
  for (std::size_t i = 0; i < state.nodes().size(); ++i) {
    const std::int32_t fitting = state.nodes()[Slot(i)] ? counts.On(Slot(i)) : 0;
    for (std::size_t r = 0; fitting > 0 && r < demand.size(); ++r) {
      if (state.free().At(Slot(i), demand[r].resource) / demand[r].value == fitting) ++nodes[r];
    }
  }
  const auto scarcest = std::max_element(nodes.begin(), nodes.end()) - nodes.begin();
  return DemandNames(partial.problem().shapes[shape])[static_cast<std::size_t>(scarcest)];
}

}  // namespace gangfit::detail
