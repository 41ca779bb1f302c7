#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// The fewest new pods that would meet each unit, and the children that would have them.
class Minimums {
 public:
  explicit Minimums(const Problem& problem) : problem_(&problem), pods_(problem.units.size()) {
    for (std::size_t i = pods_.size(); i-- > 0;) {
      const UnitId id(i);
      const Unit& unit = problem.units[id];
      if (unit.kind == UnitKind::kLeaf) pods_[id] = std::max(0, unit.minimum - unit.members);
      for (const UnitId child : NeededChildren(id)) pods_[id] += pods_[child];
    }
  }

  [[nodiscard]] std::int64_t Pods(UnitId unit) const { return pods_[unit]; }

  [[nodiscard]] std::vector<UnitId> NeededChildren(UnitId id) const {
    const Unit& unit = problem_->units[id];
    std::vector<UnitId> children;
    for (std::size_t i = 0; i < unit.children(); ++i) {
      const Unit& child = problem_->units[unit.Child(i)];
      if (!child.met && !child.blocked) children.push_back(unit.Child(i));
    }
    const std::int64_t missing = std::max(0, unit.minimum - problem_->MetChildren(unit));
    if (missing < std::ssize(children)) {
      StableSort(children, [&](UnitId a, UnitId b) { return pods_[a] < pods_[b]; });
      children.resize(static_cast<std::size_t>(missing));
    }
    return children;
  }

 private:
  const Problem* problem_;
  IdVector<UnitId, std::int64_t> pods_;
};

}  // namespace gangfit::detail
