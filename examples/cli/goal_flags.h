// The goal that `gangfit move` plans for, from its flags or else from its input.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/manifests.h"
#include "gangfit/moves.h"

namespace gangfit::cli {

// At most one of the first three is set.
struct GoalFlags {
  std::string fit;
  std::vector<std::string> empty;   // nodes, or the entries of a label selector
  std::optional<FreeDomains> free;  // without its resource
  std::string resource;
  std::optional<std::int64_t> max_cost;

  [[nodiscard]] bool NameAGoal() const { return !fit.empty() || !empty.empty() || free; }
};

// Returns the goal of the flags, or else that of the input. Every error is InvalidArgument.
absl::StatusOr<MoveGoal> ChooseGoal(const GoalFlags& flags, const Input& input);

// Returns the resources that say whether a node is free, where none is named: the nodes'
// accelerators, or else their other extended resources, or else cpu.
std::vector<std::string> LikelyResources(const std::vector<Node>& nodes);

// Returns InvalidArgument, with the gangs of a like name, unless the input has this gang.
absl::Status CheckGangName(const std::string& flag, const std::string& name, const Input& input);

}  // namespace gangfit::cli
