// The capacities by which one gang is measured, drawn from the fit index.
//
// A gauge is a count per node, and a weight per pod shape, such that the pods on a node never weigh
// more than its count. Each shape has a gauge, which sees fragmentation. Each resource that shapes
// compete for has one too, which sees the competition.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/unwinding.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/fit/fit_counts.h"
#include "gangfit/detail/fit/fit_index.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

struct Weight {
  std::size_t shape = 0;
  std::int64_t each = 0;  // positive
};

struct CapacityMeasure {
  FitCounts* counts = nullptr;
  absl::InlinedVector<Weight, 4> weights;  // lightest first
  std::int64_t enough =
      kMaxFit;  // with shares: the gang weighs no more, so higher counts are all alike

  template <class PodsOfShape>
  [[nodiscard]] std::int64_t Weigh(const PodsOfShape& pods) const {
    std::int64_t total = 0;
    for (const Weight& weight : weights) total += weight.each * pods(weight.shape);
    return total;
  }
};

// Gauge i is that of shape i; the resources' follow. Masked nodes count zero while this lives, so
// only one on the free room may live at a time.
class CapacityMeasures {
 public:
  // A new shape costs a pass over the cluster, so a `meter` may stop a gang that has many.
  CapacityMeasures(const Problem& problem, const State& state, FitIndex& index,
                   Basis basis = Basis::kFree, WorkBudget* budget = nullptr);
  CapacityMeasures(const CapacityMeasures&) = delete;
  CapacityMeasures& operator=(const CapacityMeasures&) = delete;
  CapacityMeasures(CapacityMeasures&&) = delete;
  CapacityMeasures& operator=(CapacityMeasures&&) = delete;
  ~CapacityMeasures();

  // If so, they are of no use.
  [[nodiscard]] bool IsIncomplete() const { return size() < problem_->shapes.size(); }
  [[nodiscard]] std::size_t size() const { return measures_.size(); }
  [[nodiscard]] const CapacityMeasure* begin() const { return measures_.begin(); }
  [[nodiscard]] const CapacityMeasure* end() const { return measures_.end(); }
  const CapacityMeasure& operator[](std::size_t i) const { return measures_[i]; }
  [[nodiscard]] FitCounts& OfShape(std::size_t shape) const { return *measures_[shape].counts; }

  // Whether some count is only a lower bound, so that nothing can be ruled out.
  [[nodiscard]] bool AnyUnsure() const {
    return std::any_of(begin(), end(), [](const CapacityMeasure& measure) {
      return measure.counts->IsUnsureBelow(measure.enough);
    });
  }

  // Whether any node is open to the shape, full or not.
  [[nodiscard]] bool AnyEligible(std::size_t shape) const;

  // By slot.
  [[nodiscard]] std::vector<bool> Denied(const std::vector<const NodeMask*>& masks) const;

 private:
  using Masks = std::vector<const NodeMask*>;

  struct Masked {
    FitCounts* counts;
    Slot node;
    std::int32_t count;
  };

  // A pod that asks at least as much, on the same nodes, takes one of this shape's places too.
  void AddShape(const Shape& shape);

  // By the policy, for the resource of its first share. With a host's mix and no share, for that of
  // its whole devices, or else that of the mix's first entry.
  NodeOrder OrderOf(const Shape& shape);

  void AddResources();

  // Counts in the largest step that divides all the amounts, or a coarser one if the gang would
  // otherwise weigh more than a node's count can say.
  void AddResource(ResourceId resource, const std::vector<Weight>& amounts);

  FitCounts& CountsOf(const Amounts& demand, const NodeFilter& filter, const Masks& masks,
                      const Claims& claims = {}, NodeOrder order = {});

  const Problem* problem_;
  const State* state_;
  FitIndex* index_;
  Basis basis_;
  absl::InlinedVector<CapacityMeasure, 2> measures_;
  std::vector<Masks> mask_sets_;
  std::vector<Masked> masked_;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
