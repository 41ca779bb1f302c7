// The fabrics that a copy may choose, best first, and the bound that they put on its pods.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/random.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/pod_count_bounds.h"
#include "gangfit/detail/solver/partial/search_state.h"
#include "gangfit/detail/solver/search/ranking.h"

namespace gangfit::detail {

// A fabric's room is that of its nodes, so it is an upper bound where a node is in it only in part.
// Work is charged by the number of fabrics, since their order depends on history.
class FabricRoom {
 public:
  // `outlook` is the copy's, which has chosen no fabric yet.
  FabricRoom(const SearchState& trial, UnitId copy, const PodCountBounds& outlook)
      : trial_(&trial), problem_(&trial.problem()), copy_(copy) {
    const Role& role = problem_->RoleOf(copy);
    PodCountBounds bound = outlook;
    for (std::size_t shape = 0; shape < bound.pods.size(); ++shape) {
      if (!role.Binds(problem_->shapes[shape])) {
        unbound_ += bound.pods[shape].high;
        bound.pods[shape] = {};
      } else if (bound.pods[shape].high > 0) {
        shapes_.push_back({trial.measures().OfShape(shape).ByFabric(), 0, bound.pods[shape].high});
      }
    }
    for (const CapacityMeasure& measure : trial.measures()) {
      if (const std::int64_t high = bound.HighWeight(measure); high > 0) {
        measures_.push_back({measure.counts->ByFabric(), bound.LowWeight(measure), high});
      }
    }
    needs_a_fabric_ = bound.Least() > 0;
    bound_ = bound.Highest();
  }

  // Lowers how many copies like this one can be on, and the pods of each.
  void Limit(std::int64_t& copies, std::int64_t& most_each, WorkBudget& budget) const {
    std::int64_t held = 0;
    std::int64_t best = 0;
    ForEach(budget, [&](FabricId fabric) {
      held += Times(fabric, copies);
      best = std::max(best, PodsIn(fabric));
      return held < copies || best < bound_;
    });
    if (needs_a_fabric_) copies = std::min(copies, held);
    most_each = std::min(most_each, unbound_ + best);
  }

  // The best `wanted`, worst first. With `whole_only`, only those with room for all its pods.
  std::vector<FabricId> Candidates(const Region& region, bool whole_only, const BranchOrder& taste,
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
      if (Times(fabric, 1) == 0 || PodsIn(fabric) == 0) return true;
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
  struct WeighedCounts {
    absl::Span<const std::int64_t> rooms;  // by fabric
    std::int64_t low;
    std::int64_t high;
  };

  struct Candidate {
    FabricId fabric;
    DomainRank rank;
  };

  [[nodiscard]] const DeviceRoom& devices() const { return *problem_->devices; }
  [[nodiscard]] const std::string& Name(FabricId fabric) const {
    return devices().fabrics()[fabric].name;
  }

  [[nodiscard]] std::int64_t Times(FabricId fabric, std::int64_t most) const {
    for (const WeighedCounts& need : measures_) {
      const std::int64_t room = need.rooms[fabric.index()];
      if (room < most * need.low) most = room / need.low;
    }
    return most;
  }

  [[nodiscard]] std::int64_t PodsIn(FabricId fabric) const {
    std::int64_t pods = 0;
    for (const WeighedCounts& shape : shapes_)
      pods += std::min(shape.high, shape.rooms[fabric.index()]);
    return pods;
  }

  // The tightest that holds all the pods, or else the one that holds most.
  void Judge(FabricId fabric, absl::Span<const Slot> hints, DomainRank& rank) const {
    for (const WeighedCounts& need : measures_)
      rank.partial = rank.partial || need.rooms[fabric.index()] < need.high;
    std::int64_t room = 0;
    for (const WeighedCounts& shape : shapes_) room += shape.rooms[fabric.index()];
    rank.room = static_cast<double>(rank.partial ? -PodsIn(fabric) : room);
    for (const Slot node : hints) {
      const NodeDevices* const own = devices().On(node);
      if (own != nullptr && Has(own->fabrics, fabric)) --rank.unhinted;
    }
  }

  // Until `visit` returns false. A vacant id has no room, so it does no harm.
  template <class Visit>
  void ForEach(WorkBudget& budget, const Visit& visit) const {
    if (const auto anchor = problem_->fabric_anchors.find(copy_);
        anchor != problem_->fabric_anchors.end()) {
      for (const FabricId fabric : anchor->second) visit(fabric);
      return;
    }
    budget.Charge(devices().fabric_count() / 8);
    for (std::size_t i = 0; i < devices().fabrics().size() && visit(FabricId(i));) ++i;
  }

  // As ForEach, but only those with a node in the region.
  template <class Visit>
  void ForEachIn(const Region& region, WorkBudget& budget, const Visit& visit) const {
    const auto narrowed = [&](TopologyId id) { return region[id] != Domain::Root(); };
    const auto* const topology =
        std::find_if(problem_->topologies.begin(), problem_->topologies.end(), narrowed);
    if (topology == problem_->topologies.end() || problem_->fabric_anchors.contains(copy_)) {
      ForEach(budget, visit);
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
  absl::InlinedVector<WeighedCounts, 2> shapes_;    // the bound ones
  absl::InlinedVector<WeighedCounts, 4> measures_;  // weighed by those alone
  std::int64_t bound_ = 0;                          // pods, at the most
  std::int64_t unbound_ = 0;
  bool needs_a_fabric_ = false;
};

}  // namespace gangfit::detail
