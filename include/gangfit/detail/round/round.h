// Session::RunRound, which places many gangs by the rules of docs/pools.md. It has five steps:
//   1. RoundLoader reads the gangs, the nodes and the running pods into a RoundState.
//   2. Scheduler carries out attempts until none succeeds.
//   3. WaitReasons says why each gang that still waits got no pods.
//   4. KeepVictimsThatFit takes back the evictions that later ones have made needless.
//   5. ResultOfRound writes the answer.
#pragma once

#include <vector>

#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/round/final_reprieve.h"
#include "gangfit/detail/round/reasons.h"
#include "gangfit/detail/round/round_loader.h"
#include "gangfit/detail/round/round_result.h"
#include "gangfit/detail/round/round_state.h"
#include "gangfit/detail/round/scheduler.h"
#include "gangfit/detail/state/pool_table.h"
#include "gangfit/pools.h"

namespace gangfit::detail {

// Returns the round's plans and each pool's usage, and leaves the replica as it was.
inline Round RunRound(Replica& replica, const PoolTable& table,
                      const std::vector<GangRequest>& gangs, const RoundChecks& checks) {
  Round result;
  RoundLoader::WithRound(replica, table, gangs, checks, [&](RoundState& round) {
    Scheduler scheduler(round);
    scheduler.Run();
    WaitReasons::Write(round, scheduler);
    KeepVictimsThatFit(round);
    result = ResultOfRound(round);
  });
  return result;
}

}  // namespace gangfit::detail
