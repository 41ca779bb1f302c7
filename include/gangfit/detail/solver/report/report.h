// Turns what the solver found into what a caller is told. Each function reads the state as it is
// now, and leaves it so.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/problem/request.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// A solution with its pods and devices named. The fields mean what those of Plan do.
struct Placement {
  std::vector<PlacedPod> pods;
  std::vector<Slot> nodes;  // the node of each pod
  std::vector<std::int64_t> cost;
  double score = 0;
};

// Gives the pods of a solution their names and devices, and scores it. Returns nothing if the
// shares of some node could not be laid out on its devices within the packing's own limit.
std::optional<Placement> NamePlacement(const Request& request, const Problem& problem,
                                       Solution&& solution);

// Writes the reason, message and blocker of `plan`, for a gang that is proved not to fit.
void ExplainInfeasible(const Request& request, const Problem& problem, Plan& plan);

// The part of a gang that keeps it from being placed, and its nearest miss.
struct BlockingUnit {
  UnitId unit;       // one that cannot be met, even with the rest of the gang left out
  Solution nearest;  // the most of its needed pods that were found to fit
  bool is_nearest_miss_proved = false;  // whether no more of them fit
};

// Finds the unit that blocks the gang, and its nearest miss. If `unit` is valid, an earlier call
// for the same gang has found it, and only the nearest miss is looked for.
BlockingUnit FindBlockingUnit(const Request& request, const Problem& problem, UnitId unit = {});

}  // namespace gangfit::detail
