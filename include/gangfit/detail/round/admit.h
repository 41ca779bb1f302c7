// Session::Admit: a round of one gang in each pool, on the cluster with no pods and no cordons.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/round/round.h"
#include "gangfit/detail/state/convert.h"
#include "gangfit/detail/state/pool_table.h"
#include "gangfit/pools.h"

namespace gangfit::detail {

// Returns a state with the same nodes, but no used room, cordons, maintenance taints or stale
// device facts. Its only pods are those that will never leave.
inline State Emptied(const State& state) {
  State empty;
  empty.SetResources(state.resources());
  empty.SetTopologies(state.declared_topologies());
  empty.Apply(state.sharing());
  LabelPacker packer;
  const auto is_stale = [](const auto& entry) { return entry.second == DeviceTrust::kStale; };
  for (const NodePtr& record : state.nodes()) {
    if (!record) continue;
    const DeviceList* const list = record->list.get();
    const Node* const fresh = list != nullptr ? list->if_fresh() : nullptr;
    const bool has_stale_facts =
        list != nullptr && std::any_of(list->trust().begin(), list->trust().end(), is_stale);
    if (!record->unschedulable && record->used.empty() && fresh == nullptr && !has_stale_facts &&
        std::none_of(record->taints.begin(), record->taints.end(), IsMaintenance)) {
      empty.Apply(record);
      continue;
    }
    Node node = fresh != nullptr ? *fresh : ToNode(*record, *state.resources());
    node.unschedulable = false;
    node.used.clear();
    std::erase_if(node.taints, IsMaintenance);
    std::erase_if(node.device_trust, is_stale);
    empty.Apply(ToRecord(node, *state.resources(), *state.sharing(), packer));
  }
  for (const auto& [name, pod] : state.pods()) {
    const PodRecord& record = *pod.record;
    if (record.permanent && !record.preemptible && record.gang.empty()) empty.Apply(pod.record);
  }
  empty.Settle();
  return empty;
}

// Clears the keys that bear on when and where a gang is placed, but not on whether it ever could
// be.
inline void DropTimedKeys(Gang& gang) {
  gang.repair = false;
  gang.wait.reset();
  gang.hold_until.reset();
  ForEachGroup(gang.root, [](Group& group, const std::string& /*stem*/) {
    group.spares = group.max_pods = group.max_replicas = 0;
  });
}

// Returns, for each pool, the gang's plan or the reason against it. `emptied` is a replica of what
// Emptied returned.
inline absl::StatusOr<std::vector<PoolPlan>> Admit(Replica& emptied, const PoolTable& table,
                                                   const GangRequest& request,
                                                   const RoundChecks& checks) {
  const Gang& gang = request.gang;
  if (absl::Status status = checks.request(request); !status.ok()) return status;
  std::vector<PoolPlan> plans;
  std::vector<GangRequest> alone{request};
  DropTimedKeys(alone[0].gang);
  for (std::size_t i = 0; i < table.pools().size(); ++i) {
    const std::string& pool = table.pools()[PoolId(i)].name;
    if (!table.MayUse(gang, PoolId(i))) {
      plans.push_back(
          {{.gang = gang.root.name,
            .verdict = Verdict::kInfeasible,
            .reason = Reason::kNoEligibleNode,
            .message = Format("pool {} is not among those of {}", pool, gang.root.name)},
           pool,
           gang.priority});
      continue;
    }
    alone[0].gang.pools = {pool};
    Round round = RunRound(emptied, table, alone, checks);
    Plan& plan = round.gangs.at(0).plan;
    if (plan.reason == Reason::kInvalidGang) return absl::InvalidArgumentError(plan.message);
    plans.emplace_back(std::move(round.gangs.front())).pool = pool;
  }
  return plans;
}

}  // namespace gangfit::detail
