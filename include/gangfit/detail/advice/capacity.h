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
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/solver/report/planner.h"
#include "gangfit/limits.h"
#include "lib/validate/validate.h"

namespace gangfit::detail {

inline LevelCapacity MeasureLevel(const State& state, const TopologyLevel& stratum,
                                  const DomainCounts& counts, std::int64_t pods) {
  LevelCapacity level;
  stratum.ForEachDomain([&](Domain domain) {
    const std::int64_t room = counts.In(domain);
    ++level.domains;
    if (room >= pods) ++level.fitting_domains;
    level.usable += room - room % pods;
    if (room <= level.largest) return;
    level.largest = room;
    if (stratum.tier > 0) level.largest_domain = stratum.NameOf(state, domain);
  });
  return level;
}

inline LeafCapacity MeasureLeaf(const State& state, const Problem& problem,
                                const CapacityMeasures& measures, const Role& role) {
  LeafCapacity leaf{.pods = role.group->pods, .requests = role.group->requests};
  for (const Role* at = &role; at->parent.valid(); at = &problem.roles[at->parent])
    leaf.group.insert(0, leaf.group.empty() ? at->group->name : at->group->name + "/");
  FitCounts& counts = measures.OfShape(role.shape);
  const std::vector<bool> denied = measures.Denied(problem.shapes[role.shape].masks);
  for (const auto& [name, amount] : leaf.requests) {
    const ResourceId resource = state.resources()->Find(name);
    absl::int128 free = 0;
    for (std::size_t i = 0; i < denied.size(); ++i) {
      if (!denied[i] && counts.eligibility().Admits(Slot(i)))
        free += state.free().At(Slot(i), resource);
    }
    leaf.free[name] = static_cast<std::int64_t>(std::min<absl::int128>(free, INT64_MAX));
  }
  const DomainTree& tree = problem.TreeOf(role);
  leaf.levels.push_back(MeasureLevel(state, {&tree, 0}, counts.Under(role.topology), leaf.pods));
  for (std::size_t i = 0; i < tree.topology().levels.size(); ++i) {
    leaf.levels.push_back(
        MeasureLevel(state, {&tree, tree.TierOfLevel(i)}, counts.Under(role.topology), leaf.pods));
    leaf.levels.back().level = tree.topology().levels[i].name;
  }
  return leaf;
}

// The gang becomes the one group of a gang that takes as many copies of it as it can, up to `most`.
inline void CountCopies(const PlaceContext& context, std::int64_t most, std::int64_t pods_each,
                        Capacity& capacity) {
  constexpr const char* kName = "copy";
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
  std::vector<ClosedNodes> closed = context.closed();
  const auto descend = [&](NodeMask& mask) {
    mask.group.insert(0, mask.group.empty() ? kName : std::string(kName) + "/");
  };
  std::for_each(options.masks.begin(), options.masks.end(), descend);
  std::for_each(closed.begin(), closed.end(), descend);
  options.hints.clear();
  Planner planner(
      {&context.state(), context.RequestOf({}).index, &many, {}, &options, nullptr, closed});
  if (!planner.Compile()) return;
  WorkBudget budget = planner.NewMeter();
  const Outcome outcome = planner.Solve(budget);
  capacity.copies = outcome.best ? outcome.best->pods / pods_each : 0;
  capacity.exact = capacity.copies == most || (outcome.proved && capacity.copies < copy.replicas);
}

// The gang and the options must be valid.
inline absl::StatusOr<Capacity> MeasureCapacity(const PlaceContext& context) {
  const Request request = context.RequestOf({});
  const std::optional<Problem> compiled = request.Compile(context.gang().root);
  if (!compiled) return TooManyShapes(context.gang());
  const Problem& problem = *compiled;
  return WithReleasingRoom(context.state(), context.options().use_releasing, [&] {
    Capacity capacity{.gang = context.name(), .exact = true};
    std::int64_t most = INT64_MAX;
    {
      const CapacityMeasures measures(problem, context.state(), *request.index);
      for (const Role& role : problem.roles) {
        if (role.is_leaf())
          capacity.leaves.push_back(MeasureLeaf(context.state(), problem, measures, role));
      }
      for (const ShapeCount& load : problem.roles[kRootRole].load)
        most = std::min(
            most, measures.OfShape(load.shape).Under(problem.topologies[0]).In(Domain::Root()) /
                      load.pods);
      if (measures.AnyUnsure()) capacity.exact = false;
    }
    const bool is_sure = capacity.exact;
    if (most > 0) CountCopies(context, most, problem.roles[kRootRole].pods, capacity);
    capacity.exact = capacity.exact && is_sure;
    request.index->Trim();
    return capacity;
  });
}

}  // namespace gangfit::detail
