// A round's record of each of its gangs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/round/gang_classes.h"
#include "gangfit/detail/round/shortage.h"
#include "gangfit/detail/round/victim_ranking.h"
#include "gangfit/detail/state/pool_table.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

using JobId = Id<struct JobTag>;

// One gang of a round: what it lacks, what it has been given, and what it has lost.
struct Job {
  const GangRequest* request = nullptr;
  GangClass* gang_class = nullptr;  // null if it has no attempts
  std::vector<GangPod> reported;    // its members when the round began
  std::int64_t lacked = 0;          // how many pods it lacked then
  HoldPtr earlier_hold;             // its hold then; the state has the present one
  std::string fault;                // why it gets no attempts, if it is faulty
  QueueId queue;

  std::optional<Stage> stage;  // the pool and priority that its pods run at
  Shortage shortage;
  std::size_t stack = 0;               // that of its pods; see PodBooking
  std::vector<VictimId> placed;        // its new pods that have not been displaced
  std::size_t turn = 0;                // when it got the first of those
  Plan plan;                           // its last plan, without the pods
  std::vector<std::size_t> evictions;  // the round's evictions that its plan lists
  std::int32_t displacements = 0;      // how often it has lost placed pods

  bool has_an_outline = true;    // its root says what may not be left in part
  bool is_plan_stale = false;    // some of its plan's pods were dropped
  bool has_doubts = false;       // some search for it ended with no proof
  bool has_lost = false;         // it has lost a reported pod, so it gets no new one
  bool needs_releasing = false;  // some of its new pods count on room that is being released
  bool is_repaired = false;      // it has moved pods, so its new ones are not displaced
  bool has_spares = false;       // they have been found for its present pods
  bool has_new_hold = false;     // it has chosen nodes to drain

  [[nodiscard]] const Gang& gang() const { return request->gang; }
  [[nodiscard]] bool has_members() const { return !reported.empty() || !placed.empty(); }
};

}  // namespace gangfit::detail
