// The part of the command that any C++ host has: load a cluster, then place gangs one by one or
// in one round.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "examples/cli/free_domains.h"
#include "examples/cli/goal_flags.h"
#include "gangfit/advice.h"
#include "gangfit/manifests.h"
#include "gangfit/model.h"
#include "gangfit/moves.h"
#include "gangfit/plan.h"
#include "gangfit/pools.h"

namespace gangfit::cli {

enum class Command { kPlan, kRound, kExplain, kCapacity, kConvert, kAdmit, kMove };

struct PlanOptions {
  Command command = Command::kPlan;
  std::vector<std::string> files;  // "-" is standard input
  InputOptions input;
  bool explains = false;               // the gangs that do not fit
  std::optional<std::int64_t> budget;  // replaces each gang's own, and the goal's
  std::vector<std::string> gangs;      // the only ones to ask about; none means all
  std::optional<Group> shape;          // for `capacity`, in place of the input's gangs
  GoalFlags goal;                      // for `move`
};

struct Outcome {
  InputGang gang;
  Plan plan;
  // In a round.
  std::string pool;
  std::int32_t priority = 0;
  std::int64_t borrowed = 0;
  bool needs_releasing = false;
  std::optional<Hold> earlier_hold;
  // For `explain`, and for a page.
  std::vector<NearMiss> near_misses;
  std::vector<Remedy> remedies;
  bool fits_alone = false;
};

// Whether the plan is one that `explain` looks into.
inline bool FoundNoRoom(const Plan& plan) {
  return plan.reason == Reason::kPlanningBudgetExceeded ||
         (plan.verdict == Verdict::kInfeasible && plan.reason != Reason::kQueueLimit);
}

// Returns the error with the place of the gang's definition, if the gang is at fault.
inline absl::Status Located(const absl::Status& status, const InputGang& gang) {
  return absl::IsInvalidArgument(status) ? gang.origin.Refusal(std::string(status.message()))
                                         : status;
}

// Whether one gang could ever run.
struct Admission {
  InputGang gang;
  std::vector<PoolPlan> pools;  // its plan in each

  [[nodiscard]] bool HasVerdict(Verdict verdict) const {
    return std::any_of(pools.begin(), pools.end(),
                       [&](const PoolPlan& each) { return each.plan.verdict == verdict; });
  }
  [[nodiscard]] bool IsAdmitted() const { return HasVerdict(Verdict::kPlaced); }
};

// What `move` was asked, and what it found.
struct MoveOutcome {
  MoveGoal goal;
  MovePlan plan;
  std::vector<std::string> resources;  // that `free` goes by
  std::vector<FreeAtLevel> free;
};

struct Run {
  Changes cluster;
  std::vector<std::string> files;  // those in folders too
  std::vector<Outcome> outcomes;   // of the gangs that lacked pods, in the order they were placed
  std::vector<std::string> warnings;
  std::map<std::string, std::string> jobs;  // of the pods that plans and remedies evict, or empty
  std::optional<std::vector<PoolUsage>> pools;  // after a round
  std::vector<Capacity> capacities;
  std::vector<Admission> admissions;
  std::string scenario;  // after `convert`
  std::optional<MoveOutcome> moves;
};

// InvalidArgument for bad input; any other error is not the user's fault.
absl::StatusOr<Run> PlanFiles(const PlanOptions& options);

}  // namespace gangfit::cli
