#include "lib/ledger/checked_plan.h"

#include <algorithm>
#include <utility>

#include "gangfit/detail/state/overlay.h"
#include "lib/check/evictions.h"
#include "lib/ledger/plan_recheck.h"
#include "lib/ledger/round_recheck.h"

namespace gangfit::detail {
namespace {

// Returns the pool to book a plan to where the cluster declares none. The plan may come from a
// round, so a gang that is not on the nodes of one of its pools has borrowed them.
std::string UndeclaredPoolOf(const State& live, const Gang& gang, const Plan& plan) {
  if (const PodRecord* member = OldestMember(live, gang.root.name);
      member != nullptr && member->booking && !member->booking->pool.empty())
    return member->booking->pool;
  const auto has_all_nodes = [&](const std::string& pool) {
    return std::all_of(plan.pods.begin(), plan.pods.end(), [&](const PlacedPod& pod) {
      return live.nodes()[live.FindNode(pod.node)]->Pool() == pool;
    });
  };
  const auto own = std::find_if(gang.pools.begin(), gang.pools.end(), has_all_nodes);
  if (own != gang.pools.end()) return *own;
  return gang.pools.empty() ? std::string() : gang.pools.front();
}

}  // namespace

Pod PodOf(const Gang& gang, const Group& leaf, const PlacedPod& planned, const Standing& standing,
          std::string name) {
  return {.name = std::move(name),
          .node = planned.node,
          .requests = leaf.requests,
          .gang = gang.root.name,
          .group = planned.group,
          .index = planned.index,
          .devices = planned.devices,
          .shares = leaf.shares,
          .priority = standing.priority,
          .preemptible = gang.preemptible,
          .queue = gang.queue,
          .pool = standing.pool,
          .guest = standing.guest};
}

absl::StatusOr<CheckedPlan> RecheckPlan(State& live, const Ledger& ledger, const Gang& gang,
                                        const Plan& plan, const std::vector<std::string>& pod_names,
                                        const PlaceOptions& options, VictimsBy victims) {
  absl::Status status = Validate(gang, options, live.trees());
  const bool by_host = victims == VictimsBy::kHost;
  if (status.ok() && (by_host || plan.verdict == Verdict::kPlaced))
    status = CheckPlaced(gang, plan);
  if (!status.ok()) return status;
  Overlay overlay(live, 0);
  const absl::StatusOr<PlanRecheck> recheck =
      PlanRecheck::Create(live, overlay, ledger, gang, plan, pod_names, victims);
  if (!recheck.ok()) return recheck.status();

  const ReleasingRoom releasing = options.use_releasing || (!by_host && !plan.evictions.empty())
                                      ? ReleasingRoom::kFree
                                      : ReleasingRoom::kTaken;
  const absl::StatusOr<PoolRef> pool = FirstPoolThatPasses(live, gang, [&](PoolRef each) {
    absl::Status rights = CheckEvictions(live, overlay, gang, recheck->plan(), options, each);
    return rights.ok() ? recheck->Check(gang, {each, options.masks, releasing}) : rights;
  });
  if (!pool.ok()) return AsOutdated(pool.status());
  CheckedPlan checked = recheck->Result(
      pool->table != nullptr ? pool->Label() : UndeclaredPoolOf(live, gang, recheck->plan()),
      gang.priority, recheck->plan().evictions);
  checked.masks = options.masks;
  if (by_host && options.use_releasing && !recheck->Check(gang, {*pool, options.masks}).ok()) {
    if (status = ledger.CheckUnclaimed(checked.pods); !status.ok()) return status;
  }
  return checked;
}

absl::StatusOr<std::vector<CheckedPlan>> RecheckRound(State& live, const Ledger& ledger,
                                                      const PoolSetup& setup,
                                                      const std::vector<GangRequest>& gangs,
                                                      const Round& round,
                                                      const PodNames& pod_names) {
  const absl::StatusOr<PoolTable> table = PoolTable::Create(setup);
  if (!table.ok()) return table.status();
  Overlay overlay(live, 0);
  absl::StatusOr<std::vector<CheckedPlan>> plans =
      RoundRecheck(live, overlay, *table, gangs).Run(ledger, round, pod_names);
  overlay.UndoAll();
  return plans;
}

}  // namespace gangfit::detail
