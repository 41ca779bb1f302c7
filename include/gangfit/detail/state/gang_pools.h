// The pools in which a gang may run outside a round.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/state/pool_table.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

// Returns the gang's oldest member that runs on a known node, or null. It fixes the gang's pool and
// priority.
inline const PodRecord* OldestMember(const State& state, const std::string& gang) {
  const PodSlots* const pods = state.PodsOfGang(gang);
  if (pods == nullptr) return nullptr;
  const auto age = [](const PodRecord* pod) {
    return std::tuple<std::int64_t, const std::string&>(pod->booking ? pod->booking->started : 0,
                                                        pod->name);
  };
  const PodRecord* oldest = nullptr;
  for (const auto& [pod, node] : *pods) {
    if (pod->state == PodState::kRunning && state.nodes()[node] &&
        (oldest == nullptr || age(pod) < age(oldest)))
      oldest = pod;
  }
  return oldest;
}

// Returns the pool that a pod on a known node runs for. It is not valid if the table lacks it.
inline PoolId PoolOfPod(const State& state, const PoolTable& table, const PodRecord& pod) {
  return table.PoolOf(pod, table.FindPool(state.nodes()[state.FindNode(pod.node)]->Pool()));
}

// Returns the values of a node's `pool` that the gang names, for a cluster that declares no pools.
inline std::vector<std::string> ReachWithoutTable(const Gang& gang) {
  std::vector<std::string> reach = gang.pools;
  if (std::count(reach.begin(), reach.end(), kDefaultName) > 0) reach.emplace_back();
  return reach;
}

// Returns the pools to try, in order: that of the gang's members, or else those that it names. It
// is one without a table if pools play no part. InvalidArgument if the gang names an unknown pool.
inline absl::StatusOr<std::vector<PoolRef>> PoolsOf(const State& state, const Gang& gang) {
  const PoolTable* const table = state.pools().get();
  if (table == nullptr || (table->pools().size() == 1 && gang.pools.empty()))
    return std::vector<PoolRef>(1);
  if (absl::Status status = table->CheckPools(gang); !status.ok()) return status;
  const PodRecord* const member = OldestMember(state, gang.root.name);
  if (const PoolId fixed = member != nullptr ? PoolOfPod(state, *table, *member) : PoolId();
      fixed.valid())
    return std::vector<PoolRef>{{table, fixed}};
  std::vector<PoolRef> pools;
  for (std::size_t i = 0; i < table->pools().size(); ++i) {
    if (table->MayUse(gang, PoolId(i))) pools.push_back({table, PoolId(i)});
  }
  return pools;
}

}  // namespace gangfit::detail
