// Plans that restart running pods elsewhere, so that a gang fits or nodes come free. Nothing is
// lost, so priorities play no part. docs/moves.md has the rules. The enums will grow.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/model.h"
#include "gangfit/plan.h"

namespace gangfit {

// A domain is free if each of its nodes has the level's label and is schedulable, some node has the
// resource, and nothing takes any of it.
struct FreeDomains {
  std::string level;       // of the first topology, by name or key
  std::int64_t count = 1;  // at least 1; those that are free already count
  std::string resource;
  bool operator==(const FreeDomains&) const = default;
};

// What holds after the last step. Set exactly one of the first three.
struct MoveGoal {
  std::string fit;                 // the gang whose minimum is placed, with no eviction
  std::vector<std::string> empty;  // nodes that keep only permanent and releasing pods
  std::optional<FreeDomains> free;
  std::optional<std::int64_t> max_cost;  // not negative
  bool operator==(const MoveGoal&) const = default;
};

struct MoveOptions {
  // The most work of the whole search, in the units of Plan::work. 0 picks a default by the size of
  // the cluster.
  std::int64_t budget = 0;
  // Both end the search as a spent budget does. `cancel` may be set from any thread.
  std::optional<std::chrono::steady_clock::time_point> deadline;
  const std::atomic<bool>* cancel = nullptr;
};

struct MovedPod {
  std::string pod;
  std::string from;
  std::string to;                  // it may be `from`, where the rest of its unit needs to move
  std::vector<DeviceUse> devices;  // on `to`, as in PlacedPod
  bool operator==(const MovedPod&) const = default;
};

// Takes one unit off its nodes, and then places all its pods again. It is valid once the earlier
// steps are done, so a plan can stop after any step.
struct MoveStep {
  std::string gang;
  std::vector<MovedPod> pods;  // by name
  bool operator==(const MoveStep&) const = default;
};

enum class MoveVerdict {
  kPlanned,
  kInfeasible,  // proved: no valid steps reach the goal
  kUndecided,   // the search stopped with neither a plan nor a proof
};

// Why there is no plan. On manifests, a rule that is not evaluated can make the verdict kUndecided
// with kUnmovable or kNoRoom.
enum class MoveReason {
  kNone,
  kUnmovable,               // pods that may not move are in the way
  kDisruptionBudget,        // a unit that has to move has more pods than a budget allows
  kMaxCost,                 // no plan is within MoveGoal::max_cost
  kNoRoom,                  // the pods that have to move find no room, in any order
  kPlanningBudgetExceeded,  // goes with MoveVerdict::kUndecided
};

// The names of the scenario format: "planned", "NoRoom". MoveReason::kNone is "".
std::string_view Name(MoveVerdict verdict);
std::string_view Name(MoveReason reason);

struct MovePlan {
  MoveVerdict verdict = MoveVerdict::kUndecided;
  std::int64_t work = 0;  // budget spent

  // When planned. A goal that holds already has no steps.
  std::vector<MoveStep> steps;
  std::int64_t cost = 0;       // the sum of the eviction costs of the steps' pods
  bool optimal = false;        // proved: no plan costs less
  std::optional<Plan> fitted;  // for MoveGoal::fit: the gang's plan, after the last step

  // Otherwise.
  MoveReason reason = MoveReason::kNone;
  std::string message;  // names what cannot move and why; its wording may change

  bool operator==(const MovePlan&) const = default;
};

}  // namespace gangfit
