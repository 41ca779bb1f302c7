// The parts of a refusal's message that Place and a round both use.
#pragma once

#include <string_view>

#include "gangfit/detail/state/pool_table.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// Returns the end of the message of a gang that would fit if its victims could go one by one.
inline std::string_view NoEvictionMakesRoom(bool has_budgets) {
  return has_budgets
             ? "; no eviction that leaves gangs whole and keeps the disruption budgets makes room"
             : "; no eviction that leaves gangs whole makes room";
}

// Returns the end of the message of a gang that may not use its pool's lenders, or else nothing.
inline std::string_view WhyItDoesNotBorrow(const Gang& gang, const PoolRef& pool) {
  if (pool.table == nullptr || gang.preemptible) return "";
  const PoolTable::PoolEntry& entry = pool.table->pools()[pool.id];
  return entry.reach.size() > entry.own.size() ? "; it is not preemptible, so it borrows no node"
                                               : "";
}

}  // namespace gangfit::detail
