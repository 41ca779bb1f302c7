// The order in which the search takes the leaves. It follows the fail-first principle: the hardest
// to place come first.
//
// The size of a pod is the inverse of how many such pods the cluster has room for. The difficulty
// of a role is the size of its largest pod, or of a whole copy if its pods should stay together,
// and a spread doubles it. A depth-first walk of the units visits the most difficult children
// first, and puts the leaves that the minimums need ahead of the optional ones. That takes O(u log
// u) time for u units.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/random.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// The orders that runs of the search choose among.
enum class LeafOrdering {
  kByCopy,       // one copy after another, with the needed ones first
  kLargestPods,  // across copies, as in first-fit decreasing
  kSmallestPods  // across copies, which places the most pods where not all fit
};

// Computes one order of the leaves.
class LeafSorter {
 public:
  // Returns the leaves that can take a new pod. `noise`, if it is set, perturbs the order.
  static std::vector<UnitId> Sort(const Problem& problem, const CapacityMeasures& measures,
                                  LeafOrdering ordering, Random* noise) {
    LeafSorter sorter(problem, measures, noise);
    sorter.CollectLeaves(kRootUnit, true);
    std::vector<UnitId> leaves = std::move(sorter.needed_);
    leaves.insert(leaves.end(), sorter.optional_.begin(), sorter.optional_.end());
    if (ordering != LeafOrdering::kByCopy) {
      StableSortShort(leaves, [&](UnitId a, UnitId b) {
        if (ordering == LeafOrdering::kSmallestPods) std::swap(a, b);
        return sorter.pod_size_[problem.RoleOf(a).shape] >
               sorter.pod_size_[problem.RoleOf(b).shape];
      });
    }
    return leaves;
  }

 private:
  LeafSorter(const Problem& problem, const CapacityMeasures& measures, Random* noise)
      : problem_(&problem), difficulty_(problem.roles.size()) {
    const auto jitter = [&] { return noise == nullptr ? 1 : 0.2 + 2 * noise->Fraction(); };
    for (std::size_t shape = 0; shape < problem.shapes.size(); ++shape) {
      const std::int64_t room =
          measures.OfShape(shape).Under(problem.topologies[0]).In(Domain::Root());
      pod_size_.push_back(jitter() / static_cast<double>(1 + room));
    }
    for (std::size_t i = problem.roles.size(); i-- > 0;) {
      const Role& role = problem.roles[RoleId(i)];
      double& difficulty = difficulty_[RoleId(i)];
      double size = 0;
      for (const ShapeCount& count : role.load) {
        size += static_cast<double>(count.pods) * pod_size_[count.shape];
      }
      // Pods that must stay together are as difficult as one pod of their joint size.
      if (role.is_leaf()) difficulty = pod_size_[role.shape];
      if (role.required != 0)
        difficulty = std::max(difficulty, size * static_cast<double>(role.required));
      if (role.preferred != 0) difficulty = std::max(difficulty, size);
      if (role.spread_pods.tier != 0 || role.spread_replicas.tier != 0) difficulty *= 2;
      difficulty *= jitter();
      if (role.parent.valid())
        difficulty_[role.parent] = std::max(difficulty_[role.parent], difficulty);
    }
  }

  // Appends the leaves under a unit to `needed_` or `optional_`. `needed` says whether the gang's
  // minimums need the unit.
  void CollectLeaves(UnitId id, bool needed) {
    const auto& units = problem_->units;
    const Unit& unit = units[id];
    if (unit.blocked) return;
    if (unit.kind == UnitKind::kLeaf) {
      if (unit.members < unit.size) (needed && !unit.met ? needed_ : optional_).push_back(id);
      return;
    }
    absl::InlinedVector<UnitId, 8> children(unit.children());
    for (std::size_t i = 0; i < children.size(); ++i) children[i] = unit.Child(i);
    // Units with members have the least choice, so they come first.
    const auto before = [&](UnitId a, UnitId b) {
      if ((units[a].members > 0) != (units[b].members > 0)) return units[a].members > 0;
      return difficulty_[units[a].role] > difficulty_[units[b].role];
    };
    if (!std::is_sorted(children.begin(), children.end(), before)) {
      StableSortShort(children, before);
    }
    std::int32_t missing = unit.minimum - problem_->MetChildren(unit);
    for (const UnitId child : children) {
      const bool counts = !units[child].met && !units[child].blocked && missing > 0;
      if (counts) --missing;
      CollectLeaves(child, needed && counts);
    }
  }

  const Problem* problem_;
  absl::InlinedVector<double, 8> pod_size_;  // by shape
  IdVector<RoleId, double> difficulty_;
  std::vector<UnitId> needed_;
  std::vector<UnitId> optional_;
};

}  // namespace gangfit::detail
