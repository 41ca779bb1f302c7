#pragma once

#include <cstdint>
#include <vector>

#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// The fewest new pods that would meet each unit, and the children that would have them.
class Minimums {
 public:
  explicit Minimums(const Problem& problem);

  [[nodiscard]] std::int64_t Pods(UnitId unit) const { return pods_[unit]; }

  [[nodiscard]] std::vector<UnitId> NeededChildren(UnitId id) const;

 private:
  const Problem* problem_;
  IdVector<UnitId, std::int64_t> pods_;
};

}  // namespace gangfit::detail
