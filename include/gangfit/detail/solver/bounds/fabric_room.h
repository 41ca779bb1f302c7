// The bound that fabrics put on the pods of a copy.
//
// All the pods that a copy's fabric rule binds must share one fabric. So the copy gets no more of
// them than the roomiest fabric has room for, and no more copies can be met than the fabrics have
// room for between them. The fit index keeps totals by fabric, so this is one pass over the
// fabrics.
//
// The room of a fabric is that of its nodes, which is too high where only some devices of a node
// are in it. Work is charged by the number of all fabrics, however early a pass stops, since the
// order of their ids depends on the cluster's history.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/pod_count_bounds.h"
#include "gangfit/detail/solver/partial/partial_solution.h"

namespace gangfit::detail {

// What each fabric offers to the bound pods of one copy. It is valid until the next pod is placed.
class FabricRoom {
 public:
  // `bounds` are those of the copy.
  // REQUIRES: the copy has not chosen a fabric.
  FabricRoom(const PartialSolution& partial, UnitId copy, const PodCountBounds& bounds)
      : problem_(&partial.problem()), copy_(copy) {
    GANGFIT_ASSERT(!partial[copy].has_chosen_fabric);
    const Role& role = problem_->RoleOf(copy);
    PodCountBounds of_bound_pods = bounds;
    for (std::size_t shape = 0; shape < of_bound_pods.pods.size(); ++shape) {
      if (!role.Binds(problem_->shapes[shape])) {
        unbound_pods_ += of_bound_pods.pods[shape].high;
        of_bound_pods.pods[shape] = {};
      } else if (of_bound_pods.pods[shape].high > 0) {
        shapes_.push_back(
            {partial.measures().OfShape(shape).ByFabric(), 0, of_bound_pods.pods[shape].high});
      }
    }
    for (const CapacityMeasure& measure : partial.measures()) {
      if (const std::int64_t high = of_bound_pods.HighWeight(measure); high > 0) {
        measures_.push_back({measure.counts->ByFabric(), of_bound_pods.LowWeight(measure), high});
      }
    }
    needs_a_fabric_ = of_bound_pods.LowTotal() > 0;
    bound_pods_ = of_bound_pods.HighTotal();
  }

  // Lowers `copies`, the number of twins that can be included, and `most_each`, the pods of one.
  void Limit(std::int64_t& copies, std::int64_t& most_each, WorkBudget& budget) const {
    std::int64_t fitting = 0;
    std::int64_t best = 0;
    ForEach(budget, [&](FabricId fabric) {
      fitting += CopiesIn(fabric, copies);
      best = std::max(best, PodsIn(fabric));
      return fitting < copies || best < bound_pods_;
    });
    if (needs_a_fabric_) copies = std::min(copies, fitting);
    most_each = std::min(most_each, unbound_pods_ + best);
  }

  // Returns how many times the fabric has room for the fewest bound pods, up to `most`.
  [[nodiscard]] std::int64_t CopiesIn(FabricId fabric, std::int64_t most) const {
    for (const Term& term : measures_) {
      const std::int64_t room = term.rooms[fabric.index()];
      if (room < most * term.low) most = room / term.low;
    }
    return most;
  }

  // Returns an upper bound on the bound pods of one copy that fit in the fabric.
  [[nodiscard]] std::int64_t PodsIn(FabricId fabric) const {
    std::int64_t pods = 0;
    for (const Term& shape : shapes_) pods += std::min(shape.high, shape.rooms[fabric.index()]);
    return pods;
  }

  // Returns whether the fabric has room for the most bound pods, by every measure.
  [[nodiscard]] bool FitsAllIn(FabricId fabric) const {
    for (const Term& term : measures_) {
      if (term.rooms[fabric.index()] < term.high) return false;
    }
    return true;
  }

  // Returns the fabric's room, summed over the bound shapes.
  [[nodiscard]] std::int64_t RoomIn(FabricId fabric) const {
    std::int64_t room = 0;
    for (const Term& shape : shapes_) room += shape.rooms[fabric.index()];
    return room;
  }

  // Visits every fabric until `visit` returns false, including vacant ids, which have no room. If
  // running members anchor the copy, it visits just their fabrics, and all of them.
  template <class Visit>
  void ForEach(WorkBudget& budget, const Visit& visit) const {
    if (const auto anchor = problem_->fabric_anchors.find(copy_);
        anchor != problem_->fabric_anchors.end()) {
      for (const FabricId fabric : anchor->second) visit(fabric);
      return;
    }
    budget.Charge(problem_->devices->fabric_count() / 8);
    for (std::size_t i = 0; i < problem_->devices->fabrics().size() && visit(FabricId(i));) ++i;
  }

 private:
  // The room of each fabric by one measure, and the least and the most that the pods take of it.
  struct Term {
    absl::Span<const std::int64_t> rooms;  // by fabric
    std::int64_t low;
    std::int64_t high;
  };

  const Problem* problem_;
  UnitId copy_;
  absl::InlinedVector<Term, 2> shapes_;    // for each bound shape, in pods
  absl::InlinedVector<Term, 4> measures_;  // for each measure, by the weight of the bound pods
  std::int64_t bound_pods_ = 0;            // the most pods that the rule binds
  std::int64_t unbound_pods_ = 0;          // the most other pods
  bool needs_a_fabric_ = false;
};

}  // namespace gangfit::detail
