// The part of the command that any C++ host has: load a cluster, then place gangs one by one or
// in one round.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gangfit/manifests.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"
#include "gangfit/pools.h"

namespace gangfit::cli {

struct PlanOptions {
  bool is_round = false;
  std::vector<std::string> files;  // "-" is standard input
  bool strict = false;
  std::optional<std::int64_t> budget;  // replaces each gang's own
  std::optional<absl::Time> now;
};

struct Outcome {
  InputGang gang;
  Plan plan;
  // In a round.
  std::string pool;
  std::int32_t priority = 0;
  std::int64_t borrowed = 0;
};

struct Run {
  Changes cluster;
  std::vector<Outcome> outcomes;  // of the gangs that lacked pods, in the order they were placed
  std::vector<std::string> warnings;
  std::optional<std::vector<PoolUsage>> pools;  // after a round
};

// InvalidArgument for bad input; any other error is not the user's fault.
absl::StatusOr<Run> PlanFiles(const PlanOptions& options);

}  // namespace gangfit::cli
