// The sentences about a move plan. The text and the page both show these trees.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "examples/cli/branch.h"
#include "examples/cli/placement_tree.h"
#include "examples/cli/plan.h"
#include "fmt/format.h"
#include "gangfit/moves.h"

namespace gangfit::cli {

inline Branch MovedPodBranch(const MovedPod& pod) {
  std::string text = pod.from == pod.to
                         ? fmt::format("{} restarts on {}", pod.pod, pod.to)
                         : fmt::format("{} from {} to {}", pod.pod, pod.from, pod.to);
  if (!pod.devices.empty()) text += " with " + DeviceRuns(pod.devices);
  return {std::move(text), "pod", 1, {}, {pod.from, pod.to}, {{pod.from, pod.to}}};
}

// Returns the step in one line. If it has several pods, each also gets a line below that.
inline Branch StepBranch(const MoveStep& step) {
  Branch branch{.pods = step.pods.size()};
  std::set<std::string> sources;
  std::set<std::string> destinations;
  for (const MovedPod& pod : step.pods) {
    branch.children.push_back(MovedPodBranch(pod));
    branch.routes.emplace_back(pod.from, pod.to);
    branch.nodes.insert(branch.nodes.end(), {pod.from, pod.to});
    sources.insert(pod.from);
    destinations.insert(pod.to);
  }
  if (step.pods.size() == 1) {
    branch.text = std::exchange(branch.children, {}).front().text;
  } else {
    branch.text = fmt::format("{} from {} to {}", Count(step.pods.size(), "pod"),
                              NameAFew({sources.begin(), sources.end()}),
                              NameAFew({destinations.begin(), destinations.end()}));
  }
  return branch;
}

// Returns the name of the step at this position, as in "step 1, job chat".
inline std::string StepName(const std::vector<MoveStep>& steps, std::size_t position) {
  return fmt::format("step {}, job {}", position + 1, steps[position].gang);
}

// Adds a branch for each step, in order. With a `series`, a long run of them can be summed up.
inline void AddSteps(const std::vector<MoveStep>& steps, const std::string& series,
                     Branch& parent) {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    Branch& step = parent.children.emplace_back(StepBranch(steps[i]));
    step.text.insert(0, StepName(steps, i) + ": ");
    step.series = series;
    parent.nodes.insert(parent.nodes.end(), step.nodes.begin(), step.nodes.end());
    parent.routes.insert(parent.routes.end(), step.routes.begin(), step.routes.end());
  }
}

// Returns the goal as a task, as in "free 2 racks of nvidia.com/gpu".
inline std::string WordGoal(const MoveGoal& goal) {
  std::string text = "fit " + goal.fit;
  if (!goal.empty.empty()) text = "empty " + NameAFew(goal.empty);
  if (const auto& free = goal.free)
    text = fmt::format("free {} of {}", Count(free->count, free->level), free->resource);
  return goal.max_cost ? fmt::format("{} at a cost of at most {}", text, *goal.max_cost) : text;
}

inline std::string WordMoves(const MovePlan& plan) {
  if (plan.steps.empty()) return "nothing needs to move";
  std::set<std::string_view> jobs;
  std::size_t pods = 0;
  for (const MoveStep& step : plan.steps) {
    jobs.insert(step.gang);
    pods += step.pods.size();
  }
  return fmt::format("move {} of {} in {} (cost {}, {})", Count(pods, "pod"),
                     Count(jobs.size(), "job"), Count(plan.steps.size(), "step"), plan.cost,
                     plan.optimal ? "optimal" : "not proved optimal");
}

// Returns the goal with the size of its plan, or with why it has none. It leaves out the steps.
inline Branch GoalBranch(const MoveOutcome& moves) {
  const MovePlan& plan = moves.plan;
  Branch root{WordGoal(moves.goal) + ": "};
  if (plan.verdict == MoveVerdict::kPlanned) {
    root.text += WordMoves(plan);
    return root;
  }
  root.text += fmt::format("{} ({})", Name(plan.verdict), Name(plan.reason));
  root.children.push_back({plan.message});
  if (plan.reason == MoveReason::kPlanningBudgetExceeded)
    root.children.push_back({fmt::format("spent {} of work; --budget sets the limit", plan.work)});
  return root;
}

// Returns the free domains of each level, before and after the steps if there are any.
inline Branch FreeBranch(const MoveOutcome& moves) {
  const bool has_steps = !moves.plan.steps.empty();
  Branch root{fmt::format("with no {} in use:", absl::StrJoin(moves.resources, " or "))};
  for (const FreeAtLevel& level : moves.free) {
    std::string text = fmt::format("{} of {}", level.before, Count(level.domains, level.level));
    if (has_steps) text += fmt::format(" before the moves, {} after", level.after);
    if (!level.freed.empty()) text += "; newly free: " + NameAFew(level.freed);
    root.children.push_back({.text = std::move(text), .nodes = level.freed_nodes});
  }
  return root;
}

// Returns the goal with its steps. No step is left out, as they are to be carried out in order, but
// in a long plan each has just one line.
inline std::string RenderSteps(const MoveOutcome& moves) {
  Branch root = GoalBranch(moves);
  AddSteps(moves.plan.steps, "", root);
  std::size_t lines = 1;
  for (const Branch& step : root.children) lines += 1 + step.children.size();
  if (std::cmp_greater(lines, kScreenful)) {
    for (Branch& step : root.children) step.children.clear();
  }
  return Render(root);
}

}  // namespace gangfit::cli
