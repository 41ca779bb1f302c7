// The gangs of a round: what each lacks, and which of them are alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/round/gang_classes.h"
#include "gangfit/detail/round/pool_table.h"
#include "gangfit/detail/round/shortage.h"
#include "gangfit/detail/round/victim_ranking.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

using JobId = Id<struct JobTag>;

struct Job {
  const GangRequest* request = nullptr;
  QueueId queue;
  Kind* kind = nullptr;           // null if it lacked no pod
  std::vector<GangPod> reported;  // its members when the round began
  std::int64_t lacked = 0;        // then

  Shortage shortage;
  std::optional<Stage> stage;       // that its pods run at
  std::size_t stack = 0;            // of those
  std::vector<VictimId> placed;     // in this round, and not displaced since
  std::size_t turn = 0;             // when the first of those was
  Plan plan;                        // the last that it got, without its pods
  bool is_plan_stale = false;       // as to its cost and score
  std::vector<std::size_t> losses;  // of the floor, that it answers for
  std::int32_t displacements = 0;
  bool has_doubts = false;  // some search for it ended with no proof
  bool has_lost = false;    // a reported pod, so that it gets no new one

  [[nodiscard]] const Gang& gang() const { return request->gang; }
  [[nodiscard]] bool has_members() const { return !reported.empty() || !placed.empty(); }
};

}  // namespace gangfit::detail
