// The remedy of moves. It lies here because neither advice nor moves may include the other.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "gangfit/advice.h"
#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/state/overlay.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// Adds the remedy of moving some of the `running` gangs, ahead of that of eviction, if the gang
// finds no room and a short search finds such moves.
absl::Status SearchForMoveRemedy(Replica& replica, Overlay& overlay, GangRequest pending,
                                 const std::vector<GangRequest>& running, Explanation& explanation);

}  // namespace gangfit::detail
