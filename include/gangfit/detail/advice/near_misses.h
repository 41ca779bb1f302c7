// Finds the domains that come nearest to fitting the group that blocks a gang.
//
// All is judged with every pod gone that the gang may evict, as its reason is. The few roomiest
// domains are each solved on their own, so every figure is one that was really placed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/advice.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/evictable_pods.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/minimums.h"
#include "gangfit/detail/solver/report/report.h"
#include "gangfit/detail/state/topology_level.h"

namespace gangfit::detail {

// The search for one gang's near misses.
class NearMisses {
 public:
  // Returns none if the group that blocks the gang has no level to stay within.
  static std::vector<NearMiss> Find(const PlaceContext& context) {
    EvictablePods evictable(context);
    RoomRequest request = context.NewRequest();
    request.victims = evictable.IfAllowed();
    std::vector<NearMiss> misses;
    WithMostRoom(request, [&](const Request& gang, const Problem& problem) {
      misses = NearMisses(gang, problem).Run();
    });
    return misses;
  }

 private:
  static constexpr std::size_t kTried = 8;
  static constexpr std::size_t kShown = 5;

  NearMisses(const Request& request, const Problem& problem)
      : request_(&request), problem_(&problem), blocker_(FindBlockingUnit(request, problem)) {}

  [[nodiscard]] std::vector<NearMiss> Run() const {
    UnitId confined = blocker_.unit;
    while (confined.valid() && (problem_->units[confined].kind == UnitKind::kCopies ||
                                problem_->RoleOf(confined).required == 0))
      confined = problem_->units[confined].parent;
    if (!confined.valid() || blocker_.nearest.assignments.empty()) return {};
    const Role& role = problem_->RoleOf(confined);
    const TopologyLevel level{&problem_->TreeOf(role), role.required};
    std::vector<NearMiss> misses;
    for (const Domain domain : RoomiestDomains(role.topology, level)) {
      NearMiss miss{problem_->Path(blocker_.unit, /*generic=*/true),
                    level.tree->topology().levels[role.required_level].name,
                    level.NameOf(*request_->state, domain),
                    Minimums(*problem_).Pods(blocker_.unit)};
      FillWithin(level, domain, miss);
      if (miss.fitting > 0 && miss.fitting < miss.needed) misses.push_back(std::move(miss));
    }
    StableSort(misses, [](const NearMiss& a, const NearMiss& b) { return a.fitting > b.fitting; });
    misses.resize(std::min(misses.size(), kShown));
    return misses;
  }

  // Returns the domain of the blocker's nearest miss, and then those with the most room for the
  // shape that it has most of.
  [[nodiscard]] std::vector<Domain> RoomiestDomains(TopologyId topology,
                                                    const TopologyLevel& level) const {
    std::vector<std::int64_t> by_shape(problem_->shapes.size());
    for (const Assignment& each : blocker_.nearest.assignments)
      by_shape[problem_->RoleOf(each.leaf).shape] += each.pods;
    const auto shape = static_cast<std::size_t>(std::max_element(by_shape.begin(), by_shape.end()) -
                                                by_shape.begin());
    const CapacityMeasures measures(*problem_, *request_->state, *request_->index);
    const DomainCounts& counts = measures.OfShape(shape).Under(topology);
    const Domain best = level.DomainOf(blocker_.nearest.assignments.front().node);
    std::vector<Domain> domains = level.Domains();
    std::erase_if(domains, [&](Domain domain) { return domain == best || counts.In(domain) == 0; });
    StableSort(domains, [&](Domain a, Domain b) { return counts.In(a) > counts.In(b); });
    domains.insert(domains.begin(), best);
    domains.resize(std::min(domains.size(), kTried));
    return domains;
  }

  // Sets the pods that fit in the domain, and their nodes.
  void FillWithin(const TopologyLevel& level, Domain domain, NearMiss& miss) const {
    PlaceOptions within = *request_->options;
    level.ListNodes(*request_->state, domain, within.masks.emplace_back().allow.emplace());
    Request request = *request_;
    request.options = &within;
    const std::optional<Problem> problem = request.Compile(request.gang->root);
    if (!problem) return;
    const Solution nearest = FindBlockingUnit(request, *problem, blocker_.unit).nearest;
    std::set<std::string> nodes;
    for (const Assignment& each : nearest.assignments)
      nodes.insert(request.state->nodes()[each.node]->name);
    miss.fitting = nearest.pods;
    miss.nodes = {nodes.begin(), nodes.end()};
  }

  const Request* request_;
  const Problem* problem_;
  BlockingUnit blocker_;
};

}  // namespace gangfit::detail
