// Verifies what only a round decides: each gang's pool and priority, whom it evicts, and its
// queue's limits. It shares nothing with the round but the size of a share. It does not judge fair
// share, which is a matter of whose turn it was.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/place/gang_shape.h"
#include "gangfit/detail/state/gang_pools.h"
#include "gangfit/detail/state/share_parts.h"
#include "gangfit/pools.h"
#include "lib/check/evictions.h"

namespace gangfit::detail {

// Returns each way in which the gang may run in the plan's pool at the plan's priority: as it is,
// or with a fallback's tolerations. It is an error if there is none.
inline absl::StatusOr<std::vector<Gang>> VariantsFor(const State& state, const Gang& gang,
                                                     PoolRef pool, std::int32_t priority) {
  const PodRecord* const member = OldestMember(state, gang.root.name);
  if (member != nullptr &&
      (PoolOfPod(state, *pool.table, *member) != pool.id || member->priority != priority))
    return Unmet(R"(gang "{}": its pod "{}" runs in another pool, or at another priority)",
                 gang.root.name, member->name);
  std::vector<Gang> variants;
  const bool may_use = pool.table->MayUse(gang, pool.id);
  if (member != nullptr || (may_use && priority == gang.priority)) variants.push_back(gang);
  for (const Fallback& fallback : gang.away) {
    if (may_use && gang.preemptible && fallback.priority == priority)
      AddTolerations(variants.emplace_back(gang).root, fallback.tolerations);
  }
  if (variants.empty())
    return Unmet(R"(gang "{}" may not run in pool {} at priority {})", gang.root.name,
                 pool.table->pools()[pool.id].name, priority);
  for (Gang& variant : variants) variant.priority = priority;
  return variants;
}

// Checks that the gang evicts no higher priority of its pool, and no pod of an earlier pool on that
// pool's own node. A round may list a victim under the gang that displaced its evictor, so no
// narrower rule holds for each.
// REQUIRES: the victims are running.
inline absl::Status CheckRightToEvict(const State& state, const Gang& gang, const Plan& plan,
                                      PoolRef pool, std::int32_t priority) {
  std::set<std::string_view> evicted;
  for (const Eviction& eviction : plan.evictions) {
    const PodPtr pod = state.FindPod(eviction.pod);
    evicted.insert(eviction.pod);
    if (MayMove(state, gang, *pod)) continue;
    const PoolId owner = pool.table->FindPool(state.nodes()[state.FindNode(pod->node)]->Pool());
    const PoolId theirs = pool.table->PoolOf(*pod, owner);
    const bool yields =
        theirs == pool.id
            ? pod->preemptible && pod->priority <= priority
            : pod->yields_to_lender && (theirs != owner || !owner.valid() || pool.id < owner);
    if (!yields || pod->gang == gang.root.name)
      return Unmet(R"(gang "{}" may not evict "{}")", gang.root.name, pod->name);
  }
  return CheckRepair(state, GangPods(state, gang.root.name), gang, plan, evicted);
}

// The sizes of the pools and the use of the queues, summed from the records. A limit binds at the
// size of the attempt, so each size is the largest that it can have been: without releasing pods,
// and before any lender's new ones.
class LimitChecker {
 public:
  // REQUIRES: the round's victims are gone from the state, and its new pods are not there yet.
  LimitChecker(const State& state, const PoolTable& table)
      : state_(&state), table_(&table), sizes_(table.pools().size()) {
    for (const NodePtr& node : state.nodes()) {
      const PoolId owner = node ? table.FindPool(node->Pool()) : PoolId();
      if (!owner.valid()) continue;
      Add(node->allocatable, 1, sizes_[owner]);
      for (const PoolId borrower : table.pools()[owner].borrowers) {
        Add(node->allocatable, 1, sizes_[borrower]);
        Add(node->used, -1, sizes_[borrower]);
      }
    }
    for (const auto& [name, pod] : state.pods()) {
      if (pod.record->state == PodState::kRunning && state.nodes()[pod.node] &&
          !pod.record->ids_only())
        AddReported(*pod.record, *state.nodes()[pod.node]);
    }
  }

  // Adds a new pod, and returns an error if that takes its queue past a limit.
  absl::Status AddNew(const PodRecord& pod, PoolId pool) {
    constexpr double kTolerance = 1e-9;
    const QueueId queue = table_->QueueOf(pod);
    Sums own;
    AddPod(pod, *state_->nodes()[state_->FindNode(pod.node)], 1, own);
    for (const auto& [resource, amount] : own) {
      const double used = used_[{pool, queue}][resource] += amount;
      const std::string& name = state_->resources()->Name(resource);
      const auto limit = table_->queues()[queue].limits.find(name);
      const double size = sizes_[pool][resource];
      if (limit != table_->queues()[queue].limits.end() && amount > 0 &&
          used > limit->second * size * (1 + kTolerance))
        return Unmet(R"(gang "{}" would take queue {} past its limit of {} of the {} of pool {})",
                     pod.gang, table_->queues()[queue].name, limit->second, name,
                     table_->pools()[pool].name);
    }
    return absl::OkStatus();
  }

 private:
  using Sums = std::map<ResourceId, double>;

  static void Add(absl::Span<const Amount> amounts, double factor, Sums& sums) {
    for (const Amount& amount : amounts)
      sums[amount.resource] += factor * static_cast<double>(amount.value);
  }

  void AddPod(const PodRecord& pod, const NodeRecord& node, double sign, Sums& sums) const {
    Add(pod.demand, sign, sums);
    Add(PartsOf(*state_, pod, node), sign / kPartsPerDevice, sums);
  }

  void AddReported(const PodRecord& pod, const NodeRecord& node) {
    const PoolId owner = table_->FindPool(node.Pool());
    const PoolId pool = table_->PoolOf(pod, owner);
    AddPod(pod, node, 1, used_[{pool, table_->QueueOf(pod)}]);
    if (!owner.valid()) return;
    for (const PoolId borrower : table_->pools()[owner].borrowers) {
      if (borrower != pool) AddPod(pod, node, -1, sizes_[borrower]);
    }
  }

  const State* state_;
  const PoolTable* table_;
  IdVector<PoolId, Sums> sizes_;
  std::map<std::pair<PoolId, QueueId>, Sums> used_;
};

}  // namespace gangfit::detail
