// The least that each part of a gang needs, whatever room the cluster has.
#pragma once

#include <cstdint>
#include <vector>

#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// For each unit, the fewest new pods that would meet it and the children that would get them. It
// borrows the problem.
class Minimums {
 public:
  explicit Minimums(const Problem& problem);

  // Returns the fewest new pods that would meet the unit. Blocked children add none.
  [[nodiscard]] std::int64_t Pods(UnitId unit) const { return pods_[unit]; }

  // Returns the unmet children that the unit needs in order to be met. Where it has a choice, these
  // are the ones that need the fewest pods. Blocked children are left out, so there may be too few.
  [[nodiscard]] std::vector<UnitId> NeededChildren(UnitId id) const;

 private:
  const Problem* problem_;
  IdVector<UnitId, std::int64_t> pods_;
};

}  // namespace gangfit::detail
