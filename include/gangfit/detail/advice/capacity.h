// Session::Measure: the fit index's counts by level, and a placement of as many gangs as fit.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "gangfit/advice.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/device_fit.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/place/gang_shape.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/search/solve.h"
#include "gangfit/detail/state/topology_level.h"
#include "gangfit/limits.h"

namespace gangfit::detail {

// Counts the room for pods whose claims span nodes, of which the fit index has only an upper bound.
// It fills the domain's nodes, the roomiest first. So all that it counts fit together, but another
// order may fit more. It costs by the square of the nodes that it fills.
inline std::int64_t FillDomain(const State& state, const FitCounts& counts, const DomainTree& tree,
                               Domain domain) {
  PlannedClaims planned(state.devices(), state.free());
  std::vector<std::pair<std::int64_t, Slot>> nodes;
  const auto note = [&](Domain node) {
    if (const std::int64_t most = counts.On(node.slot()); most > 0)
      nodes.emplace_back(planned.Fit(node.slot(), counts.claims(), most), node.slot());
    return true;
  };
  tree.ForEach(
      domain, tree.node_tier(), [](Domain) { return true; }, note);
  StableSort(nodes, [](const auto& a, const auto& b) { return a.first > b.first; });
  std::int64_t room = 0;
  for (const auto& [alone, node] : nodes) {
    if (alone == 0 || planned.FitAnywhere(counts.claims()) == 0) break;
    const std::int64_t pods = planned.Fit(node, counts.claims(), alone);
    if (pods > 0) planned.Add(0, node, counts.claims(), pods);
    room += pods;
  }
  return room;
}

inline LevelCapacity MeasureLevel(const State& state, const TopologyLevel& domains,
                                  FitCounts& counts, TopologyId topology, std::int64_t pods) {
  LevelCapacity level;
  const DomainCounts& totals = counts.Under(topology);
  for (const Domain domain : domains.Domains()) {
    const std::int64_t room = SpansNodes(counts.claims())
                                  ? FillDomain(state, counts, totals.tree(), domain)
                                  : totals.In(domain);
    ++level.domains;
    if (room >= pods) ++level.fitting_domains;
    level.usable += room - room % pods;
    if (room <= level.largest) continue;
    level.largest = room;
    if (domains.tier > 0) level.largest_domain = domains.NameOf(state, domain);
  }
  return level;
}

// Returns the node's free amount, less the devices that are in use although no pod requests them.
inline std::int64_t IdleAmount(const State& state, Slot node, ResourceId resource) {
  const NodeDevices* const devices = state.devices().On(node);
  const Account* const account = devices != nullptr ? devices->AccountOf(resource) : nullptr;
  return std::max<std::int64_t>(
      0, state.free().At(node, resource) - (account != nullptr ? account->uncharged() : 0));
}

inline LeafCapacity MeasureLeaf(const State& state, const Problem& problem,
                                const CapacityMeasures& measures, const Role& role) {
  LeafCapacity leaf{.pods = role.group->pods, .requests = role.group->requests};
  for (const Role* at = &role; at->parent.valid(); at = &problem.roles[at->parent])
    leaf.group.insert(0, leaf.group.empty() ? at->group->name : at->group->name + "/");
  FitCounts& counts = measures.OfShape(role.shape);
  const std::vector<bool> denied = measures.DeniedNodes(problem.shapes[role.shape].masks);
  for (const auto& [name, amount] : leaf.requests) {
    const ResourceId resource = state.resources()->Find(name);
    absl::int128 free = 0;
    for (std::size_t i = 0; i < denied.size(); ++i) {
      if (!denied[i] && counts.eligibility().Admits(Slot(i)))
        free += IdleAmount(state, Slot(i), resource);
    }
    leaf.free[name] = static_cast<std::int64_t>(std::min<absl::int128>(free, INT64_MAX));
  }
  const DomainTree& tree = problem.TreeOf(role);
  leaf.levels.push_back(MeasureLevel(state, {&tree, 0}, counts, role.topology, leaf.pods));
  for (std::size_t i = 0; i < tree.topology().levels.size(); ++i) {
    leaf.levels.push_back(
        MeasureLevel(state, {&tree, tree.TierOfLevel(i)}, counts, role.topology, leaf.pods));
    leaf.levels.back().level = tree.topology().levels[i].name;
  }
  return leaf;
}

// Returns the request for a gang like the context's that has no members and enters no hold.
inline RoomRequest RequestOfANewGang(const PlaceContext& context) {
  RoomRequest request = context.NewRequest();
  request.gang.pods = {};
  request.may_enter_holds = false;
  return request;
}

// The gang becomes the one group of a gang that takes as many copies of it as it can, up to `most`.
inline void CountCopies(const PlaceContext& context, std::int64_t most, Capacity& capacity) {
  constexpr const char* kName = "copy";
  const std::int64_t pods_each = PodsIn(context.gang().root);
  Gang many{{.name = context.name(),
             .topology = context.gang().root.topology,
             .together = context.gang().root.together,
             .groups = {context.gang().root}}};
  Group& copy = many.root.groups[0];
  std::int64_t exclusive = 0;
  ForEachGroup(copy, [&](Group& group, const std::string& /*stem*/) {
    group.min_pods = group.min_groups = group.min_replicas = std::nullopt;
    group.preferred.clear();
    group.together.reset();
    for (DeviceRule* rule : {&group.fabric, &group.device_domain}) {
      if (*rule == DeviceRule::kPreferred) *rule = DeviceRule::kNone;
    }
    if (group.exclusive && group.exclusive->owner.empty()) ++exclusive;
  });
  if (copy.exclusive && copy.exclusive->owner.empty()) {
    copy.spread_replicas = Spread{copy.exclusive->level};
    --exclusive;
  }
  copy.name = kName;
  copy.replicas = std::min(most, std::max<std::int64_t>(1, limits::kGangPods / 4 / pods_each));
  // Copies whose inner groups are exclusive would have to be placed one by one.
  if (exclusive > 0) copy.replicas = 1;
  copy.min_replicas = 1;

  PlaceOptions options = context.options();
  std::vector<Barrier> barriers = context.barriers();
  const auto descend = [&](std::string& stem) {
    stem.insert(0, stem.empty() ? kName : std::string(kName) + "/");
  };
  for (NodeMask& mask : options.masks) descend(mask.group);
  for (Barrier& barrier : barriers) descend(barrier.group);
  options.hints.clear();
  RoomRequest request = RequestOfANewGang(context);
  request.gang.gang = &many;
  request.gang.options = &options;
  request.barriers = barriers;
  WithMostRoom(request, [&](const Request& gang, const Problem& problem) {
    WorkBudget budget(DefaultWorkLimit(request, problem), options);
    const Outcome outcome = SolveBest(gang, problem, budget);
    capacity.copies = outcome.best ? outcome.best->pods / pods_each : 0;
    capacity.exact = capacity.exact && (capacity.copies == most ||
                                        (outcome.proved && capacity.copies < copy.replicas));
  });
}

// As Session::Measure.
inline absl::StatusOr<Capacity> MeasureCapacity(const PlaceContext& context) {
  Capacity capacity{.gang = context.name()};
  std::int64_t most_copies = INT64_MAX;
  const auto measure_leaves = [&](const Request& gang, const Problem& problem) {
    const CapacityMeasures measures(problem, *gang.state, *gang.index);
    for (const Role& role : problem.roles) {
      if (role.is_leaf())
        capacity.leaves.push_back(MeasureLeaf(*gang.state, problem, measures, role));
    }
    for (const ShapeCount& load : problem.roles[kRootRole].load) {
      const DomainCounts& counts = measures.OfShape(load.shape).Under(problem.topologies[0]);
      most_copies = std::min(most_copies, counts.In(Domain::Root()) / load.pods);
    }
    capacity.exact = !measures.HasInexactCount();
  };
  if (!WithMostRoom(RequestOfANewGang(context), measure_leaves))
    return TooManyShapes(context.gang());
  if (most_copies > 0) CountCopies(context, most_copies, capacity);
  return capacity;
}

}  // namespace gangfit::detail
