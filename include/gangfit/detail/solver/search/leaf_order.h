// The order in which the search takes the leaves: the hardest to place first.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/random.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/problem/short_sort.h"

namespace gangfit::detail {

enum class Ordering {
  kByCopy,       // one copy after another, those that are needed first
  kLargestPods,  // across copies, as bin packing wants
  kSmallestPods  // which gives the most pods where not all fit
};

class LeafOrder {
 public:
  static std::vector<UnitId> Make(const Problem& problem, const CapacityMeasures& measures,
                                  Ordering ordering, Random* noise) {
    LeafOrder order(problem, measures, noise);
    order.Add(kRootUnit, true);
    std::vector<UnitId> leaves = std::move(order.needed_);
    leaves.insert(leaves.end(), order.optional_.begin(), order.optional_.end());
    if (ordering != Ordering::kByCopy) {
      StableSortShort(leaves, [&](UnitId a, UnitId b) {
        if (ordering == Ordering::kSmallestPods) std::swap(a, b);
        return order.pod_size_[problem.RoleOf(a).shape] > order.pod_size_[problem.RoleOf(b).shape];
      });
    }
    return leaves;
  }

 private:
  LeafOrder(const Problem& problem, const CapacityMeasures& measures, Random* noise)
      : problem_(&problem), hardness_(problem.roles.size()) {
    const auto jitter = [&] { return noise == nullptr ? 1 : 0.2 + 2 * noise->Fraction(); };
    for (std::size_t shape = 0; shape < problem.shapes.size(); ++shape) {
      const std::int64_t places =
          measures.OfShape(shape).Under(problem.topologies[0]).In(Domain::Root());
      pod_size_.push_back(jitter() / static_cast<double>(1 + places));
    }
    for (std::size_t i = problem.roles.size(); i-- > 0;) {
      const Role& role = problem.roles[RoleId(i)];
      double& hardness = hardness_[RoleId(i)];
      double size = 0;
      for (const ShapeCount& count : role.load) {
        size += static_cast<double>(count.pods) * pod_size_[count.shape];
      }
      // Pods that must stay together are as hard as one pod of their joint size.
      if (role.is_leaf()) hardness = pod_size_[role.shape];
      if (role.required != 0)
        hardness = std::max(hardness, size * static_cast<double>(role.required));
      if (role.preferred != 0) hardness = std::max(hardness, size);
      if (role.spread_pods.tier != 0 || role.spread_replicas.tier != 0) hardness *= 2;
      hardness *= jitter();
      if (role.parent.valid()) hardness_[role.parent] = std::max(hardness_[role.parent], hardness);
    }
  }

  void Add(UnitId id, bool needed) {
    const auto& units = problem_->units;
    const Unit& unit = units[id];
    if (unit.blocked) return;
    if (unit.kind == UnitKind::kLeaf) {
      if (unit.members < unit.size) (needed && !unit.met ? needed_ : optional_).push_back(id);
      return;
    }
    absl::InlinedVector<UnitId, 8> children(unit.children());
    for (std::size_t i = 0; i < children.size(); ++i) children[i] = unit.Child(i);
    // Those with members have the least choice.
    const auto before = [&](UnitId a, UnitId b) {
      if ((units[a].members > 0) != (units[b].members > 0)) return units[a].members > 0;
      return hardness_[units[a].role] > hardness_[units[b].role];
    };
    if (!std::is_sorted(children.begin(), children.end(), before)) {
      StableSortShort(children, before);
    }
    std::int32_t missing = unit.minimum - problem_->MetChildren(unit);
    for (const UnitId child : children) {
      const bool counts = !units[child].met && !units[child].blocked && missing > 0;
      if (counts) --missing;
      Add(child, needed && counts);
    }
  }

  const Problem* problem_;
  absl::InlinedVector<double, 8> pod_size_;  // by shape
  IdVector<RoleId, double> hardness_;
  std::vector<UnitId> needed_;
  std::vector<UnitId> optional_;
};

}  // namespace gangfit::detail
