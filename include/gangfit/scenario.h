// The scenario format, gangfit/v1: a cluster and the gangs to place on it. docs/format.md has the
// keys.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/advice.h"
#include "gangfit/cluster.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/moves.h"
#include "gangfit/plan.h"
#include "gangfit/pools.h"

namespace gangfit {

// The contents of one scenario document.
struct Scenario {
  std::vector<Topology> topologies;
  std::vector<Node> nodes;
  std::vector<Pod> running;        // oldest first
  std::vector<GangRequest> gangs;  // the deadline and the cancel flag are not stored
  std::map<std::string, PartitionTable> partition_tables;
  std::map<std::string, TemplateTable> template_tables;
  std::optional<std::vector<MixEntry>> mix;
  std::vector<Group> running_gangs;  // never placed: as Changes::gangs
  PoolSetup pool_setup;
  std::vector<Hold> holds;
  std::optional<absl::Time> now;
  std::vector<DisruptionBudget> disruption_budgets;
  std::optional<MoveGoal> goal;
  std::int64_t goal_budget = 0;  // as MoveOptions::budget
};

// Reads one JSON document. An unknown key is InvalidArgument, as is any other fault of form. What
// the values mean is checked later, by Cluster::Update and Session::Place.
absl::StatusOr<Scenario> ReadScenario(std::string_view json);

// ReadScenario gives back an equal scenario, but for the nodes' `uid` and `resource_version`; and
// `started`, which becomes each pod's place by age. In each ToJson, bytes that are not UTF-8 become
// U+FFFD, and running out of memory throws std::bad_alloc.
std::string ToJson(const Scenario& scenario);

// One entry of `gangs` in the output of `gangfit plan --json`.
std::string ToJson(const Plan& plan);

// The output of `gangfit round --json`, and a list like its `gangs`.
std::string ToJson(const Round& round);
std::string ToJson(const std::vector<PoolPlan>& plans);

// One entry of `gangs` in the output of `gangfit explain --json` and `gangfit capacity --json`.
std::string ToJson(const Explanation& explanation);
std::string ToJson(const Capacity& capacity);

// The output of `gangfit move --json`.
std::string ToJson(const MovePlan& plan);

std::string ToJson(const ClusterStats& stats);
std::string ToJson(const DeviceStatus& status);

}  // namespace gangfit
