// The size of each struct in the ABI version that introduced it. A line here never changes:
// programs that were built against that version still send so many bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "capi/gangfit.h"

namespace gangfit::capi {

template <typename T>
struct OldestSize;

template <>
struct OldestSize<std::int64_t> {
  static constexpr std::size_t kBytes = sizeof(std::int64_t);
};

#define GANGFIT_ENDED_WITH(Struct, field)                          \
  template <>                                                      \
  struct OldestSize<Struct> {                                      \
    static constexpr std::size_t kBytes =                          \
        offsetof(Struct, field) + sizeof(decltype(Struct::field)); \
  };

GANGFIT_ENDED_WITH(gangfit_string, size)
GANGFIT_ENDED_WITH(gangfit_range, count)
GANGFIT_ENDED_WITH(gangfit_label, value)
GANGFIT_ENDED_WITH(gangfit_amount, value)
GANGFIT_ENDED_WITH(gangfit_taint, effect)
GANGFIT_ENDED_WITH(gangfit_device, templates)
GANGFIT_ENDED_WITH(gangfit_device_link, score)
GANGFIT_ENDED_WITH(gangfit_device_use, flags)
GANGFIT_ENDED_WITH(gangfit_share, deny_ids)
GANGFIT_ENDED_WITH(gangfit_device_trust, trust)
GANGFIT_ENDED_WITH(gangfit_node, pool)
GANGFIT_ENDED_WITH(gangfit_pod, flags)
GANGFIT_ENDED_WITH(gangfit_hold, flags)
GANGFIT_ENDED_WITH(gangfit_changes, removed_holds)
GANGFIT_ENDED_WITH(gangfit_toleration, effect)
GANGFIT_ENDED_WITH(gangfit_label_requirement, op)
GANGFIT_ENDED_WITH(gangfit_affinity_term, requirements)
GANGFIT_ENDED_WITH(gangfit_group, spares)
GANGFIT_ENDED_WITH(gangfit_fallback, priority)
GANGFIT_ENDED_WITH(gangfit_gang, wait_score)
GANGFIT_ENDED_WITH(gangfit_node_mask, flags)
GANGFIT_ENDED_WITH(gangfit_candidate, flags)
GANGFIT_ENDED_WITH(gangfit_place_options, candidates)
GANGFIT_ENDED_WITH(gangfit_placed_pod, devices)
GANGFIT_ENDED_WITH(gangfit_eviction, reason)
GANGFIT_ENDED_WITH(gangfit_plan, values)
GANGFIT_ENDED_WITH(gangfit_inventory_update, document)
GANGFIT_ENDED_WITH(gangfit_gang_request, options)
GANGFIT_ENDED_WITH(gangfit_disruption_budget, allowed)
GANGFIT_ENDED_WITH(gangfit_pool_plan, borrowed)
GANGFIT_ENDED_WITH(gangfit_pod_name, name)
GANGFIT_ENDED_WITH(gangfit_move_goal, flags)
GANGFIT_ENDED_WITH(gangfit_move_options, timeout_ns)
GANGFIT_ENDED_WITH(gangfit_moved_pod, devices)
GANGFIT_ENDED_WITH(gangfit_move_step, pods)
GANGFIT_ENDED_WITH(gangfit_move_plan, message)

#undef GANGFIT_ENDED_WITH

}  // namespace gangfit::capi
