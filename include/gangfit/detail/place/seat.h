// Where a gang stands while it is placed: its name, priority and pool.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gangfit/detail/state/pool_table.h"

namespace gangfit::detail {

// It borrows all that it points to.
struct Seat {
  const std::string* gang = nullptr;
  std::int32_t priority = 0;  // the gang's own, or a fallback's
  PoolRef pool;
  // The values of a node's `pool` that it may use, or null for every node.
  const std::vector<std::string>* reach = nullptr;
  // A round admits no guests, and chooses victims by rules of its own.
  bool is_in_a_round = false;
};

}  // namespace gangfit::detail
