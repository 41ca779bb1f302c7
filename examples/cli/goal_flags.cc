#include "examples/cli/goal_flags.h"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "examples/cli/branch.h"
#include "examples/cli/free_domains.h"
#include "examples/cli/pod_flags.h"
#include "examples/cli/taints.h"
#include "fmt/format.h"

namespace gangfit::cli {
namespace {

// Only its name tells. A resource such as "nvidia.com/gpumem" is a part of one.
bool IsAcceleratorName(const std::string& resource) {
  const std::string name = absl::AsciiStrToLower(resource);
  const std::string last = name.substr(name.rfind('/') + 1);
  if (absl::StrContains(last, "mem") || absl::StrContains(last, "core")) return false;
  const auto kinds = {"gpu",   "npu",    "tpu", "mig-", "neuron",
                      "gaudi", "ascend", "mlu", "dcu",  "i915"};
  return std::any_of(kinds.begin(), kinds.end(),
                     [&](const char* kind) { return absl::StrContains(name, kind); });
}

// Takes a requirement that AddSelector has made.
bool Passes(const Node& node, const LabelRequirement& requirement) {
  const auto label = node.labels.find(requirement.key);
  const bool has_it = label != node.labels.end() &&
                      (requirement.values.empty() || label->second == requirement.values.front());
  return has_it ==
         (requirement.op == LabelOperator::kIn || requirement.op == LabelOperator::kExists);
}

// The entries are nodes if each is the name of one, and otherwise a selector.
absl::StatusOr<std::vector<std::string>> NodesToEmpty(const std::vector<std::string>& entries,
                                                      const std::vector<Node>& nodes) {
  std::set<std::string_view> names;
  for (const Node& node : nodes) names.insert(node.name);
  const auto unknown = std::find_if(entries.begin(), entries.end(), [&](const std::string& entry) {
    return !names.contains(entry);
  });
  if (unknown == entries.end()) return entries;

  Group pod;
  for (const std::string& entry : entries) {
    if (!AddSelector(entry, pod))
      return absl::InvalidArgumentError(fmt::format(
          R"(--empty takes nodes, or key=value, key!=value, key or !key, not "{}")", entry));
  }
  const AffinityTerm& selector = pod.node_affinity.front();
  std::vector<std::string> chosen;
  for (const Node& node : nodes) {
    if (std::all_of(selector.begin(), selector.end(),
                    [&](const LabelRequirement& each) { return Passes(node, each); }))
      chosen.push_back(node.name);
  }
  if (!chosen.empty()) return chosen;
  const std::string list = absl::StrJoin(entries, ",");
  return absl::InvalidArgumentError(
      IsPlainWord(list) ? fmt::format(R"(--empty: the input has no node "{}")", *unknown)
                        : fmt::format(R"(--empty: no node matches the selector "{}")", list));
}

// Takes a level's name or key.
absl::StatusOr<std::string> NameOfLevel(const std::string& level, const Changes& cluster) {
  std::vector<std::string> names;
  for (const Level& each : FirstLevels(cluster)) {
    if (level == each.name || level == each.key) return each.name;
    names.push_back(each.name);
  }
  return absl::InvalidArgumentError(
      fmt::format(R"(--free: the first topology has no level "{}"; it has {}{})", level,
                  absl::StrJoin(names, ", "), names.size() == 1 ? ", and --levels adds more" : ""));
}

absl::StatusOr<FreeDomains> DomainsToFree(FreeDomains free, const std::string& resource,
                                          const Input& input) {
  const absl::StatusOr<std::string> level = NameOfLevel(free.level, input.loaded);
  if (!level.ok()) return level.status();
  free.level = *level;
  free.resource = resource;
  if (resource.empty() && input.goal && input.goal->free)
    free.resource = input.goal->free->resource;
  if (!free.resource.empty()) return free;
  const std::vector<std::string> likely = LikelyResources(input.loaded.nodes);
  if (likely.size() > 1)
    return absl::InvalidArgumentError(
        fmt::format("--free: the nodes have {}; name one with --resource", NameAFew(likely)));
  free.resource = likely.front();
  return free;
}

absl::StatusOr<MoveGoal> GoalOfFlags(const GoalFlags& flags, const Input& input) {
  if (flags.free) {
    absl::StatusOr<FreeDomains> free = DomainsToFree(*flags.free, flags.resource, input);
    if (!free.ok()) return free.status();
    return MoveGoal{.free = *std::move(free)};
  }
  if (!flags.empty.empty()) {
    absl::StatusOr<std::vector<std::string>> nodes = NodesToEmpty(flags.empty, input.loaded.nodes);
    if (!nodes.ok()) return nodes.status();
    return MoveGoal{.empty = *std::move(nodes)};
  }
  if (absl::Status status = CheckGangName("--fit", flags.fit, input); !status.ok()) return status;
  return MoveGoal{.fit = flags.fit};
}

}  // namespace

absl::StatusOr<MoveGoal> ChooseGoal(const GoalFlags& flags, const Input& input) {
  const std::vector<Node>& nodes = input.loaded.nodes;
  if (!flags.resource.empty() && std::none_of(nodes.begin(), nodes.end(), [&](const Node& node) {
        return HasResource(node, flags.resource);
      }))
    return absl::InvalidArgumentError(
        fmt::format(R"(--resource: no node has "{}")", flags.resource));

  absl::StatusOr<MoveGoal> goal = absl::InvalidArgumentError(
      "move needs a goal: --fit GANG, --empty NODES, --free LEVEL=N, or `goal` in a scenario");
  if (flags.NameAGoal()) {
    goal = GoalOfFlags(flags, input);
  } else if (input.goal) {
    goal = *input.goal;
  }
  if (!goal.ok()) return goal;
  if (flags.max_cost) goal->max_cost = flags.max_cost;
  if (goal->free && !flags.resource.empty()) goal->free->resource = flags.resource;
  return goal;
}

std::vector<std::string> LikelyResources(const std::vector<Node>& nodes) {
  std::set<std::string> extended;
  for (const Node& node : nodes) {
    for (const auto& [name, amount] : node.allocatable) {
      if (amount > 0 && IsExtendedResource(name)) extended.insert(name);
    }
    for (const Device& device : node.devices) {
      if (!device.resource.empty()) extended.insert(device.resource);
    }
  }
  if (std::any_of(extended.begin(), extended.end(), IsAcceleratorName))
    std::erase_if(extended, [](const std::string& name) { return !IsAcceleratorName(name); });
  if (extended.empty()) return {"cpu"};
  return {extended.begin(), extended.end()};
}

absl::Status CheckGangName(const std::string& flag, const std::string& name, const Input& input) {
  std::vector<std::string> alike;
  for (const std::vector<InputGang>* gangs : {&input.gangs, &input.unplanned}) {
    for (const InputGang& gang : *gangs) {
      const std::string& each = gang.request.gang.root.name;
      if (each == name) return absl::OkStatus();
      // A gang may have the name of its Workload, or the number of its replica.
      if (absl::StrContains(each, name.substr(name.find('/') + 1))) alike.push_back(each);
    }
  }
  return absl::InvalidArgumentError(
      fmt::format(R"({}: the input has no gang "{}"{})", flag, name,
                  alike.empty() ? "" : "; it has " + NameAFew(alike)));
}

}  // namespace gangfit::cli
