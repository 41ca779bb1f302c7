#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/seat.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// How long victims' room and spares are held for a gang that gives no time.
inline constexpr absl::Duration kDefaultHold = absl::Minutes(10);

// Returns the gang's hold on these nodes, or nothing if there are none.
inline std::optional<Hold> NewHold(const Gang& gang, const Seat& seat, absl::Time now,
                                   std::vector<std::string> nodes, bool closed) {
  if (nodes.empty()) return std::nullopt;
  SortUnique(nodes);
  const bool has_a_time = gang.hold_until && *gang.hold_until > now;
  return Hold{*seat.gang,       seat.priority,
              std::move(nodes), has_a_time ? *gang.hold_until : now + kDefaultHold,
              closed,           seat.pool.Label()};
}

}  // namespace gangfit::detail
