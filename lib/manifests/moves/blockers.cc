#include "lib/manifests/moves/blockers.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "gangfit/detail/base/format.h"

namespace gangfit::manifests {
namespace {

std::string DescribeStay(const Pod& pod, const std::string& reason) {
  return detail::Format("{} stays on {}, as {}", pod.name, pod.node, reason);
}

std::string JoinFirstStays(std::vector<std::string> stays) {
  constexpr std::size_t kMostNamed = 3;
  std::sort(stays.begin(), stays.end());
  if (const std::size_t count = stays.size(); count > kMostNamed + 1) {
    stays.resize(kMostNamed);
    stays.push_back(detail::Format("{} more pods stay", count - kMostNamed));
  }
  return absl::StrJoin(stays, "; ");
}

// Returns the rule by which a movable pod can run on none but these nodes, or the empty string.
std::string FindTie(const MovableGang& movable, const std::string& path,
                    const std::set<std::string_view>& nodes) {
  const auto is_listed = [&](const std::string& node) { return nodes.contains(node); };
  for (const NodeMask& mask : movable.workload.input.request.options.masks) {
    if (mask.group == path && mask.allow &&
        std::all_of(mask.allow->begin(), mask.allow->end(), is_listed))
      return mask.rule;
  }
  return "";
}

std::string DescribeThoseThatStay(const std::set<std::string>& names, TurnState& state) {
  const Surroundings& around = *state.input().surroundings;
  std::vector<std::string> stays;
  for (const std::string& name : names) {
    const std::optional<std::size_t> i = state.FindPod(name);
    if (!i || around.LabelsOf(*i) == nullptr) continue;
    const Pod& pod = state.input().loaded.pods[*i];
    if (pod.permanent) {
      stays.push_back(DescribeStay(pod, "it is a DaemonSet's or a mirror pod"));
    } else if (*i < around.restarts.size() && !around.restarts[*i].stays.empty()) {
      stays.push_back(DescribeStay(pod, around.restarts[*i].stays));
    }
  }
  return JoinFirstStays(std::move(stays));
}

}  // namespace

std::string DescribePodsThatStayOn(const std::vector<std::string>& nodes, const MovableGangs& gangs,
                                   TurnState& state) {
  const Input& input = state.input();
  if (!input.surroundings) return "";
  const std::set<std::string_view> emptied(nodes.begin(), nodes.end());
  std::vector<std::string> stays;
  for (std::size_t i = 0; i < input.surroundings->restarts.size(); ++i) {
    const Pod& pod = input.loaded.pods[i];
    if (!emptied.contains(pod.node)) continue;
    std::string reason = input.surroundings->restarts[i].stays;
    if (const MovableGang* const movable = gangs.MovableOf(i);
        movable != nullptr && reason.empty()) {
      if (const std::string tie = FindTie(*movable, gangs.PathOf(i), emptied); !tie.empty())
        reason = detail::Format("its {} is on no node that remains", tie);
    }
    if (!reason.empty()) stays.push_back(DescribeStay(pod, reason));
  }
  return JoinFirstStays(std::move(stays));
}

std::string DescribePodsThatStayIn(const std::vector<MoveStep>& steps, TurnState& state) {
  std::set<std::string> names;
  for (const MoveStep& step : steps) {
    for (const MovedPod& pod : step.pods) names.insert(pod.pod);
  }
  return DescribeThoseThatStay(names, state);
}

std::string DescribePodsThatStayIn(const std::string& message, TurnState& state) {
  return DescribeThoseThatStay(absl::StrSplit(message, absl::ByAnyChar(" ,;:()")), state);
}

}  // namespace gangfit::manifests
