// The fabrics that a copy may choose, best first.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/random.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/fabric_room.h"
#include "gangfit/detail/solver/bounds/pod_count_bounds.h"
#include "gangfit/detail/solver/partial/search_state.h"
#include "gangfit/detail/solver/search/ranking.h"

namespace gangfit::detail {

class FabricCandidates {
 public:
  FabricCandidates(const SearchState& trial, UnitId copy, const PodCountBounds& outlook)
      : trial_(&trial), problem_(&trial.problem()), copy_(copy), room_(trial, copy, outlook) {}

  // The best `wanted`, worst first. With `whole_only`, only those with room for all its pods.
  std::vector<FabricId> Best(const Region& region, bool whole_only, const BranchOrder& taste,
                             std::size_t wanted, WorkBudget& budget) const {
    const TopologyId topology = problem_->RoleOf(copy_).topology;
    const Ranking locality(*trial_, problem_->units[copy_].parent, topology, region[topology],
                           (*problem_->trees)[topology].node_tier(), {}, budget);
    Random* const noise = taste.noise;
    std::vector<Candidate> found;
    const auto better = [&](const Candidate& a, const Candidate& b) {
      return a.rank < b.rank || (!(b.rank < a.rank) && Name(a.fabric) < Name(b.fabric));
    };
    const auto consider = [&](FabricId fabric) {
      if (room_.Times(fabric, 1) == 0 || room_.PodsIn(fabric) == 0) return true;
      Candidate candidate{fabric};
      if (locality.has_pulls())
        candidate.rank = locality.OfEntering(trial_->Around(fabric, topology));
      Judge(fabric, taste.hints, candidate.rank);
      if (candidate.rank.partial && whole_only) return true;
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
  struct Candidate {
    FabricId fabric;
    DomainRank rank;
  };

  [[nodiscard]] const DeviceRoom& devices() const { return *problem_->devices; }
  [[nodiscard]] const std::string& Name(FabricId fabric) const {
    return devices().fabrics()[fabric].name;
  }

  // The tightest that holds all the pods, or else the one that holds most.
  void Judge(FabricId fabric, absl::Span<const Slot> hints, DomainRank& rank) const {
    rank.partial = !room_.FitsAllIn(fabric);
    rank.room = static_cast<double>(rank.partial ? -room_.PodsIn(fabric) : room_.RoomIn(fabric));
    for (const Slot node : hints) {
      const NodeDevices* const own = devices().On(node);
      if (own != nullptr && Has(own->fabrics, fabric)) --rank.unhinted;
    }
  }

  // As ForEach, but only those with a node in the region.
  template <class Visit>
  void ForEachIn(const Region& region, WorkBudget& budget, const Visit& visit) const {
    const auto narrowed = [&](TopologyId id) { return region[id] != Domain::Root(); };
    const auto* const topology =
        std::find_if(problem_->topologies.begin(), problem_->topologies.end(), narrowed);
    if (topology == problem_->topologies.end() || problem_->fabric_anchors.contains(copy_)) {
      room_.ForEach(budget, visit);
      return;
    }
    std::vector<FabricId> near;
    const DomainTree& tree = (*problem_->trees)[*topology];
    tree.ForEach(
        region[*topology], tree.node_tier(), [](Domain) { return true; },
        [&](Domain node) {
          budget.Charge(1);
          const NodeDevices* const own = devices().On(node.slot());
          if (own != nullptr) near.insert(near.end(), own->fabrics.begin(), own->fabrics.end());
          return true;
        });
    std::sort(near.begin(), near.end());
    std::for_each(near.begin(), std::unique(near.begin(), near.end()), visit);
  }

  const SearchState* trial_;
  const Problem* problem_;
  UnitId copy_;
  FabricRoom room_;
};

}  // namespace gangfit::detail
