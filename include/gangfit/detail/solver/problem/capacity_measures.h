// The capacities that one gang is measured against, drawn from the fit index.
//
// A measure is a count for each node and a weight for each pod shape, such that the new pods on a
// node never weigh more than its count. Summed over a domain, it is a necessary condition for pods
// to fit there. Each shape has a measure, which accounts for fragmentation within nodes. Each
// resource that several shapes request has one too, which accounts for their competition.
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

// What one pod of a shape weighs in some measure.
struct Weight {
  std::size_t shape = 0;
  std::int64_t each = 0;  // positive
};

// One inequality for each node: the weights of its new pods add up to at most its count.
struct CapacityMeasure {
  FitCounts* counts = nullptr;             // owned by the fit index
  absl::InlinedVector<Weight, 4> weights;  // lightest first; other shapes weigh nothing
  // The gang weighs no more than this, so higher counts need not be told apart. It is set only for
  // a gang with shares, which are costly to count.
  std::int64_t enough = kMaxFit;

  // Returns the total weight of some pods. `pods(shape)` gives their number for each shape.
  template <class PodsOfShape>
  [[nodiscard]] std::int64_t Weigh(const PodsOfShape& pods) const {
    std::int64_t total = 0;
    for (const Weight& weight : weights) total += weight.each * pods(weight.shape);
    return total;
  }

  [[nodiscard]] std::int64_t WeightOf(std::size_t shape) const {
    return Weigh([&](std::size_t each) { return each == shape ? 1 : 0; });
  }

  [[nodiscard]] std::int64_t WeighLoad(absl::Span<const ShapeCount> load) const {
    std::int64_t total = 0;
    for (const ShapeCount& count : load) total += count.pods * WeightOf(count.shape);
    return total;
  }
};

// All the measures of one problem. Measure i is that of shape i, and those of resources follow.
//
// On RoomBasis::kFree, the constructor sets the index's counts of masked nodes to zero, and the
// destructor restores them. So at most one such object may be alive for an index at a time.
class CapacityMeasures {
 public:
  // Borrows all its arguments but `budget`. A shape that is new to the index costs a pass over the
  // cluster, so a gang with many shapes polls `budget`, if there is one, for a deadline or
  // cancellation. Nothing is charged to it.
  CapacityMeasures(const Problem& problem, const State& state, FitIndex& index,
                   RoomBasis basis = RoomBasis::kFree, WorkBudget* budget = nullptr);
  CapacityMeasures(const CapacityMeasures&) = delete;
  CapacityMeasures& operator=(const CapacityMeasures&) = delete;
  CapacityMeasures(CapacityMeasures&&) = delete;
  CapacityMeasures& operator=(CapacityMeasures&&) = delete;
  ~CapacityMeasures();

  // Returns whether the constructor was interrupted. Such an object can only be destroyed.
  [[nodiscard]] bool IsIncomplete() const { return size() < problem_->shapes.size(); }
  [[nodiscard]] std::size_t size() const { return measures_.size(); }
  [[nodiscard]] const CapacityMeasure* begin() const { return measures_.begin(); }
  [[nodiscard]] const CapacityMeasure* end() const { return measures_.end(); }
  const CapacityMeasure& operator[](std::size_t i) const { return measures_[i]; }
  // Returns how many pods of the shape fit on each node.
  [[nodiscard]] FitCounts& OfShape(std::size_t shape) const { return *measures_[shape].counts; }

  // Returns whether some count is only a lower bound, in which case a failed search proves nothing.
  [[nodiscard]] bool HasInexactCount() const {
    return std::any_of(begin(), end(), [](const CapacityMeasure& measure) {
      return measure.counts->HasLowerBoundBelow(measure.enough);
    });
  }

  // Returns what FitIndex::LayoutOfFabrics does.
  [[nodiscard]] FabricLayout LayoutOfFabrics(TopologyId topology) const {
    return index_->LayoutOfFabrics(topology);
  }

  // Returns whether the shape's filter and masks admit any node, even a full one.
  [[nodiscard]] bool HasEligibleNode(std::size_t shape) const;

  // Returns, by slot, whether any of the masks denies the node.
  [[nodiscard]] std::vector<bool> DeniedNodes(const std::vector<const NodeMask*>& masks) const;

 private:
  using Masks = std::vector<const NodeMask*>;

  // A count that was set to zero, with the value to restore.
  struct Masked {
    FitCounts* counts;
    Slot node;
    std::int32_t count;
  };

  // Adds the measure of a shape. A pod of another shape weighs 1 in it too if that pod asks for at
  // least as much on the same nodes.
  void AddShape(const Shape& shape);

  // Returns the order in which the share policy has the shape take nodes. The policy looks at one
  // resource: that of the shape's first share, or else, if the host has set a mix, that of its
  // first whole device or of the mix's first entry.
  NodeOrder OrderOf(const Shape& shape);

  // Adds a measure for each resource that more than one shape requests.
  void AddResources();

  // Devices come few to a node, so what a node has left over matters: 6 GPUs take one pod of 4, and
  // a pod of 8 takes the room of two. This adds a measure for each size but the smallest.
  void AddLargerSteps(ResourceId resource, const std::vector<Weight>& amounts);

  // Adds the measure of one resource. It counts in the largest step that divides all the amounts,
  // or in a coarser one if the gang would otherwise weigh more than kMaxFit.
  void AddResource(ResourceId resource, const std::vector<Weight>& amounts);

  // Returns the index's counts for a demand, with the masked nodes set to zero on RoomBasis::kFree.
  FitCounts& CountsOf(const Amounts& demand, const NodeFilter& filter, const Masks& masks,
                      const Claims& claims = {}, NodeOrder order = {});

  const Problem* problem_;
  const State* state_;
  FitIndex* index_;
  RoomBasis basis_;
  absl::InlinedVector<CapacityMeasure, 2> measures_;
  std::vector<Masks> mask_sets_;  // each distinct set has its own copy of the index's counts
  std::vector<Masked> masked_;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
