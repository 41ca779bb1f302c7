// A round's record of each of its gangs.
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

// One gang of a round: what it lacks, what it has been given, and what it has lost.
struct Job {
  const GangRequest* request = nullptr;
  QueueId queue;
  GangClass* gang_class = nullptr;  // null if it lacked no pod
  std::vector<GangPod> reported;    // its members when the round began
  std::int64_t lacked = 0;          // how many pods it lacked when the round began

  Shortage shortage;
  std::optional<Stage> stage;          // the pool and priority that its pods run at
  std::size_t stack = 0;               // that of its pods; see PodBooking
  std::vector<VictimId> placed;        // its new pods that have not been displaced
  std::size_t turn = 0;                // when it got the first of those
  Plan plan;                           // its last plan, without the pods
  bool is_plan_stale = false;          // some of that plan's pods were dropped
  std::vector<std::size_t> evictions;  // the round's evictions that its plan lists
  std::int32_t displacements = 0;      // how often it has lost placed pods
  bool has_doubts = false;             // some search for it ended with no proof
  bool has_lost = false;               // it has lost a reported pod, so it gets no new one

  [[nodiscard]] const Gang& gang() const { return request->gang; }
  [[nodiscard]] bool has_members() const { return !reported.empty() || !placed.empty(); }
};

}  // namespace gangfit::detail
