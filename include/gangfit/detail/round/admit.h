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
#include "gangfit/detail/round/pool_table.h"
#include "gangfit/detail/round/round.h"
#include "gangfit/detail/round/timed_keys.h"
#include "gangfit/detail/state/convert.h"
#include "gangfit/pools.h"

namespace gangfit::detail {

// Returns a state with the same nodes, but no pods, used room, cordons or maintenance taints.
inline State Emptied(const State& state) {
  State empty;
  empty.SetResources(state.resources());
  empty.SetTopologies(state.declared_topologies());
  empty.Apply(state.sharing());
  LabelPacker packer;
  for (const NodePtr& record : state.nodes()) {
    if (!record) continue;
    if (!record->unschedulable && record->used.empty() &&
        std::none_of(record->taints.begin(), record->taints.end(), IsMaintenance)) {
      empty.Apply(record);
      continue;
    }
    Node node = ToNode(*record, *state.resources());
    node.unschedulable = false;
    node.used.clear();
    std::erase_if(node.taints, IsMaintenance);
    empty.Apply(ToRecord(node, *state.resources(), *state.sharing(), packer));
  }
  empty.Settle();
  return empty;
}

// Returns, for each pool, the gang's plan or the reason against it. `emptied` is a replica of what
// Emptied returned.
inline absl::StatusOr<std::vector<PoolPlan>> Admit(Replica& emptied, const PoolSetup& setup,
                                                   const GangRequest& request) {
  const Gang& gang = request.gang;
  const absl::StatusOr<PoolTable> table = PoolTable::Create(setup);
  if (!table.ok()) return table.status();
  if (absl::Status status = table->Check(gang); !status.ok()) return status;
  std::vector<PoolPlan> plans;
  std::vector<GangRequest> alone{request};
  DropTimedKeys(alone[0].gang);
  for (std::size_t i = 0; i < table->pools().size(); ++i) {
    const std::string& pool = table->pools()[PoolId(i)].name;
    if (!table->MayUse(gang, PoolId(i))) {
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
    absl::StatusOr<Round> round = RunRound(emptied, setup, alone);
    if (!round.ok()) return round.status();
    plans.emplace_back(std::move(round->gangs.at(0))).pool = pool;
  }
  return plans;
}

}  // namespace gangfit::detail
