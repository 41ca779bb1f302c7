// The fabrics that a copy may choose, best first.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/random.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/fabric_room.h"
#include "gangfit/detail/solver/bounds/pod_count_bounds.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/search/domain_ranker.h"

namespace gangfit::detail {

// Ranks fabrics as DomainRanker ranks domains: by hints, by whether all the bound pods fit, by the
// locality cost of the enclosing domain, and then by tightness. Ties go by name.
class FabricCandidates {
 public:
  // `bounds` are those of the copy.
  // REQUIRES: the copy has not chosen a fabric.
  FabricCandidates(const PartialSolution& partial, UnitId copy, const PodCountBounds& bounds)
      : partial_(&partial),
        problem_(&partial.problem()),
        copy_(copy),
        room_(partial, copy, bounds) {}

  // Returns up to `wanted` of the best fabrics, worst first. Each has room for the copy's fewest
  // bound pods, or with `whole_only` for its most.
  std::vector<FabricId> Best(const Region& region, bool whole_only, const BranchOrder& branch_order,
                             std::size_t wanted, WorkBudget& budget) const {
    const TopologyId topology = problem_->RoleOf(copy_).topology;
    const DomainRanker locality(*partial_, problem_->units[copy_].parent, topology,
                                region[topology], (*problem_->trees)[topology].node_tier(), {},
                                budget);
    Random* const noise = branch_order.noise;
    std::vector<Candidate> found;
    const auto better = [&](const Candidate& a, const Candidate& b) {
      return a.rank < b.rank || (!(b.rank < a.rank) && Name(a.fabric) < Name(b.fabric));
    };
    const auto consider = [&](FabricId fabric) {
      if (room_.CopiesIn(fabric, 1) == 0 || room_.PodsIn(fabric) == 0) return true;
      Candidate candidate{fabric};
      if (locality.has_preferences())
        candidate.rank = locality.RankOfEntering(partial_->EnclosingDomain(fabric, topology));
      CompleteRank(fabric, branch_order.hints, candidate.rank);
      if (candidate.rank.too_small && whole_only) return true;
      if (wanted > 1 || noise != nullptr || found.empty()) {
        found.push_back(candidate);
      } else if (better(candidate, found[0])) {
        found[0] = candidate;
      }
      return true;
    };
    ForEachIn(region, budget, consider);
    budget.Charge(2 * found.size());
    std::sort(found.begin(), found.end(), better);
    if (noise != nullptr && !found.empty()) std::swap(found[0], found[noise->Below(found.size())]);
    found.resize(std::min(found.size(), wanted));
    std::vector<FabricId> fabrics(found.size());
    std::transform(found.begin(), found.end(), fabrics.rbegin(),
                   [](const Candidate& c) { return c.fabric; });
    return fabrics;
  }

 private:
  // A fabric that has passed the filter.
  struct Candidate {
    FabricId fabric;
    DomainRank rank;
  };

  [[nodiscard]] const DeviceRoom& devices() const { return *problem_->devices; }
  [[nodiscard]] const std::string& Name(FabricId fabric) const {
    return devices().fabrics()[fabric].name;
  }

  // Sets the fields that prefer hinted nodes, and then the tightest fabric that has room for all
  // the pods, or else the one that has room for most.
  void CompleteRank(FabricId fabric, absl::Span<const Slot> hints, DomainRank& rank) const {
    rank.too_small = !room_.FitsAllIn(fabric);
    rank.room = static_cast<double>(rank.too_small ? -room_.PodsIn(fabric) : room_.RoomIn(fabric));
    for (const Slot node : hints) {
      const NodeDevices* const own = devices().On(node);
      if (own != nullptr && Has(own->fabrics, fabric)) --rank.hint_penalty;
    }
  }

  // Visits the fabrics that FabricRoom::ForEach would. If the region is narrowed and no member
  // anchors the copy, it visits only those with a node in the region's first narrowed topology.
  template <class Visit>
  void ForEachIn(const Region& region, WorkBudget& budget, const Visit& visit) const {
    const auto narrowed = [&](TopologyId id) { return region[id] != Domain::Root(); };
    const auto* const topology =
        std::find_if(problem_->topologies.begin(), problem_->topologies.end(), narrowed);
    if (topology == problem_->topologies.end() || problem_->fabric_anchors.contains(copy_)) {
      room_.ForEach(budget, visit);
      return;
    }
    std::vector<FabricId> nearby;
    const DomainTree& tree = (*problem_->trees)[*topology];
    tree.ForEach(
        region[*topology], tree.node_tier(), [](Domain) { return true; },
        [&](Domain node) {
          budget.Charge(1);
          const NodeDevices* const own = devices().On(node.slot());
          if (own != nullptr) nearby.insert(nearby.end(), own->fabrics.begin(), own->fabrics.end());
          return true;
        });
    std::sort(nearby.begin(), nearby.end());
    std::for_each(nearby.begin(), std::unique(nearby.begin(), nearby.end()), visit);
  }

  const PartialSolution* partial_;
  const Problem* problem_;
  UnitId copy_;
  FabricRoom room_;
};

}  // namespace gangfit::detail
