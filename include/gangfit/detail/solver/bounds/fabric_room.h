// The bound that fabrics put on the pods of a copy.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/pod_count_bounds.h"
#include "gangfit/detail/solver/partial/partial_solution.h"

namespace gangfit::detail {

// A fabric's room is that of its nodes, so it is an upper bound where a node is in it only in part.
// Work is charged by the number of fabrics, since their order depends on history.
class FabricRoom {
 public:
  // `outlook` is the copy's, which has chosen no fabric yet.
  FabricRoom(const PartialSolution& partial, UnitId copy, const PodCountBounds& bounds)
      : problem_(&partial.problem()), copy_(copy) {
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

  // Lowers how many copies like this one can be on, and the pods of each.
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

  [[nodiscard]] std::int64_t CopiesIn(FabricId fabric, std::int64_t most) const {
    for (const Term& term : measures_) {
      const std::int64_t room = term.rooms[fabric.index()];
      if (room < most * term.low) most = room / term.low;
    }
    return most;
  }

  [[nodiscard]] std::int64_t PodsIn(FabricId fabric) const {
    std::int64_t pods = 0;
    for (const Term& shape : shapes_) pods += std::min(shape.high, shape.rooms[fabric.index()]);
    return pods;
  }

  [[nodiscard]] bool FitsAllIn(FabricId fabric) const {
    for (const Term& term : measures_) {
      if (term.rooms[fabric.index()] < term.high) return false;
    }
    return true;
  }

  [[nodiscard]] std::int64_t RoomIn(FabricId fabric) const {
    std::int64_t room = 0;
    for (const Term& shape : shapes_) room += shape.rooms[fabric.index()];
    return room;
  }

  // Until `visit` returns false. A vacant id has no room, so it does no harm.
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
  struct Term {
    absl::Span<const std::int64_t> rooms;  // by fabric
    std::int64_t low;
    std::int64_t high;
  };

  const Problem* problem_;
  UnitId copy_;
  absl::InlinedVector<Term, 2> shapes_;    // the bound ones
  absl::InlinedVector<Term, 4> measures_;  // weighed by those alone
  std::int64_t bound_pods_ = 0;            // pods, at the most
  std::int64_t unbound_pods_ = 0;
  bool needs_a_fabric_ = false;
};

}  // namespace gangfit::detail
