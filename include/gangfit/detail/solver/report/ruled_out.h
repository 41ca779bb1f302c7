// Counts the nodes that take no pod of one leaf, by cause. Each count is a pass over the cluster.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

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
// the order of Cause.
inline std::vector<std::optional<Cause>> MaskCauses(const PartialSolution& partial,
                                                    const State& state, std::size_t shape) {
  std::vector<std::optional<Cause>> causes(state.nodes().size());
  for (const NodeMask* mask : partial.problem().shapes[shape].masks) {
    Cause cause = Cause::kMasked;
    for (const ClosedNodes& closed : partial.problem().closed) {
      if (&closed == mask) cause = closed.cause;
    }
    const std::vector<bool> denied = partial.measures().DeniedNodes({mask});
    for (std::size_t i = 0; i < causes.size(); ++i) {
      if (denied[i]) causes[i] = std::min(causes[i].value_or(cause), cause);
    }
  }
  return causes;
}

// Fills in the blocker's `leaf`, `open_nodes` and `ruled_out`, with the cause of the most nodes
// first. Each node counts under one cause.
// REQUIRES: `partial` has no new pod.
inline void CountRuledOut(const PartialSolution& partial, const State& state, UnitId leaf,
                          Blocker& blocker) {
  GANGFIT_ASSERT(partial.placed() == 0);
  const std::size_t shape = partial.problem().RoleOf(leaf).shape;
  const FitCounts& counts = partial.measures().OfShape(shape);
  const std::vector<std::optional<Cause>> denied = MaskCauses(partial, state, shape);
  const Region region = partial.RegionOf(leaf);
  const LeafRoom leaf_room(partial, leaf, region);
  const bool anchored = leaf_room.start() != Domain::Root();
  const Amounts& demand = counts.demand();

  std::array<std::int64_t, static_cast<std::size_t>(Cause::kDevices) + 1> by_cause{};
  std::vector<std::int64_t> by_resource(demand.size());
  const auto count = [&](Cause cause) { ++by_cause[static_cast<std::size_t>(cause)]; };
  for (std::size_t i = 0; i < state.nodes().size(); ++i) {
    const Slot node(i);
    if (!state.nodes()[node]) continue;
    if (!counts.eligibility().Admits(node)) {
      count(counts.eligibility().CauseAt(node));
    } else if (const std::optional<Cause> cause = denied[i]) {
      count(*cause);
    } else if (anchored && !leaf_room.InRegion(Domain(node))) {
      count(Cause::kOutsideAnchor);
    } else if (counts.On(node) > 0) {
      ++blocker.open_nodes;
    } else {
      if (state.free().Covers(node, demand)) {
        count(Cause::kDevices);
        continue;
      }
      std::size_t lacking = 0;
      while (state.free().At(node, demand[lacking].resource) >= demand[lacking].value) ++lacking;
      ++by_resource[lacking];
    }
  }

  std::vector<RuledOut>& ruled_out = blocker.ruled_out;
  for (std::size_t i = 0; i < by_cause.size(); ++i) {
    ruled_out.push_back({static_cast<Cause>(i), "", by_cause[i]});
  }
  const std::vector<std::string> names = DemandNames(partial.problem().shapes[shape]);
  for (std::size_t i = 0; i < names.size(); ++i) {
    ruled_out.push_back({Cause::kInsufficientResource, names[i], by_resource[i]});
  }
  std::erase_if(ruled_out, [](const RuledOut& entry) { return entry.nodes == 0; });
  StableSort(ruled_out, [](const RuledOut& a, const RuledOut& b) { return a.nodes > b.nodes; });
  blocker.leaf = partial.problem().Path(leaf, /*generic=*/true);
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
