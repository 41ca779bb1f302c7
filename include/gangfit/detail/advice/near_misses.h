// The domains that come nearest to holding the group that blocks a gang, each by a solve of its
// own.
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
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/solver/report/blame.h"
#include "gangfit/detail/solver/report/planner.h"

namespace gangfit::detail {

class NearMisses {
 public:
  // For an infeasible gang. None if that group has no level to stay within.
  static std::vector<NearMiss> Find(const PlaceContext& context) {
    NearMisses finder(context);
    return finder.planner_.Compile() ? finder.Run() : std::vector<NearMiss>();
  }

 private:
  static constexpr std::size_t kTried = 8;
  static constexpr std::size_t kShown = 5;

  explicit NearMisses(const PlaceContext& context)
      : context_(&context),
        members_(context.overlay().PodsOf(context.name())),
        planner_(context.RequestOf(members_)) {}

  // Of the unit, or with none of the one that blocks.
  [[nodiscard]] BlockingUnit BlameIn(const Problem& problem, UnitId unit) const {
    const Minimums minimums(problem);
    const CapacityMeasures measures(problem, context_->state(), *planner_.request().index);
    BlockerFinder blamer(problem, minimums, measures, context_->state().free(),
                         planner_.SideBudget(), context_->options());
    return unit.valid() ? std::move(blamer).At(unit) : std::move(blamer).Find();
  }

  std::vector<NearMiss> Run() {
    const Problem& problem = planner_.problem();
    const BlockingUnit blame = BlameIn(problem, UnitId());
    UnitId confined = blame.unit;
    while (confined.valid() && (problem.units[confined].kind == UnitKind::kCopies ||
                                problem.RoleOf(confined).required == 0))
      confined = problem.units[confined].parent;
    if (!confined.valid() || blame.nearest.assignments.empty()) return {};
    const Role& role = problem.RoleOf(confined);
    const TopologyLevel stratum{&problem.TreeOf(role), role.required};
    std::vector<NearMiss> misses;
    for (const Domain domain : Roomiest(blame, role.topology, stratum)) {
      NearMiss miss{problem.Path(blame.unit, /*generic=*/true),
                    stratum.tree->topology().levels[role.required_level].name,
                    stratum.NameOf(context_->state(), domain), Minimums(problem).Pods(blame.unit)};
      Fill(blame.unit, stratum, domain, miss);
      if (miss.fitting > 0 && miss.fitting < miss.needed) misses.push_back(std::move(miss));
    }
    StableSort(misses, [](const NearMiss& a, const NearMiss& b) { return a.fitting > b.fitting; });
    misses.resize(std::min(misses.size(), kShown));
    return misses;
  }

  // The blame's own domain, and then those with the most room for the shape that it placed most of.
  [[nodiscard]] std::vector<Domain> Roomiest(const BlockingUnit& blame, TopologyId topology,
                                             const TopologyLevel& stratum) const {
    const Problem& problem = planner_.problem();
    std::vector<std::int64_t> by_shape(problem.shapes.size());
    for (const Assignment& each : blame.nearest.assignments)
      by_shape[problem.RoleOf(each.leaf).shape] += each.pods;
    const auto shape = static_cast<std::size_t>(std::max_element(by_shape.begin(), by_shape.end()) -
                                                by_shape.begin());
    const CapacityMeasures measures(problem, context_->state(), *planner_.request().index);
    const DomainCounts& counts = measures.OfShape(shape).Under(topology);
    const Domain best =
        stratum.tree->Ancestor(Domain(blame.nearest.assignments.front().node), stratum.tier);
    std::vector<Domain> domains{best};
    stratum.ForEachDomain([&](Domain domain) {
      if (domain != best && counts.In(domain) > 0) domains.push_back(domain);
    });
    std::stable_sort(domains.begin() + 1, domains.end(),
                     [&](Domain a, Domain b) { return counts.In(a) > counts.In(b); });
    domains.resize(std::min(domains.size(), kTried));
    return domains;
  }

  void Fill(UnitId unit, const TopologyLevel& stratum, Domain domain, NearMiss& miss) const {
    PlaceOptions within = context_->options();
    stratum.List(context_->state(), domain, within.masks.emplace_back().allow.emplace());
    Request request = planner_.request();
    request.options = &within;
    const std::optional<Problem> problem = request.Compile(context_->gang().root);
    if (!problem) return;
    const Solution nearest = BlameIn(*problem, unit).nearest;
    std::set<std::string> nodes;
    for (const Assignment& each : nearest.assignments)
      nodes.insert(context_->state().nodes()[each.node]->name);
    miss.fitting = nearest.pods;
    miss.nodes.assign(nodes.begin(), nodes.end());
  }

  const PlaceContext* context_;
  std::vector<GangPod> members_;
  Planner planner_;
};

}  // namespace gangfit::detail
