// Session::RunRound: schedules, keeps the victims that still fit, and writes the answer.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/round/final_reprieve.h"
#include "gangfit/detail/round/pool_table.h"
#include "gangfit/detail/round/reasons.h"
#include "gangfit/detail/round/round_loader.h"
#include "gangfit/detail/round/round_result.h"
#include "gangfit/detail/round/round_state.h"
#include "gangfit/detail/round/scheduler.h"
#include "gangfit/pools.h"

namespace gangfit::detail {

// The gangs and their options must be valid.
inline absl::StatusOr<Round> RunRound(Replica& replica, const PoolSetup& setup,
                                      const std::vector<GangRequest>& gangs) {
  const absl::StatusOr<PoolTable> table = PoolTable::Create(setup);
  if (!table.ok()) return table.status();
  Round result;
  absl::Status status = RoundLoader::WithRound(replica, *table, gangs, [&](RoundState& round) {
    Scheduler scheduler(round);
    scheduler.Run();
    Reasons::Write(round, scheduler);
    KeepVictimsThatFit(round);
    result = Summarise(round);
  });
  if (!status.ok()) return status;
  return result;
}

}  // namespace gangfit::detail
