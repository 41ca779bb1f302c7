#include "lib/manifests/moves/stepwise.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lib/manifests/moves/step_replay.h"

namespace gangfit::manifests {
namespace {

class StepwisePlanner {
 public:
  StepwisePlanner(const MoveGoal& goal, const MoveOptions& options, const MoveProblem& problem,
                  const MovableGangs& movables, TurnState& state)
      : goal_(&goal),
        options_(&options),
        problem_(&problem),
        state_(&state),
        replay_(state, movables) {
    for (const GangRequest& gang : problem.gangs) gangs_.emplace(gang.gang.root.name, &gang);
    for (const Pod& pod : problem.changes.pods) changed_pods_.emplace(pod.name, &pod);
  }

  absl::StatusOr<MovePlan> Run(const MovePlan& plan) && {
    MovePlan result = SettleAll(plan.steps) ? Ask({}) : MovePlan();
    if (!status_.ok()) return status_;
    if (result.verdict != MoveVerdict::kPlanned) return MovePlan{.work = work_};
    result.steps = std::move(settled_);
    result.cost = plan.cost;
    result.work = work_;
    return result;
  }

 private:
  bool SettleAll(const std::vector<MoveStep>& steps) {
    PinPodsOfGangs(steps);
    for (const MoveStep& step : steps) Remove(step);
    // A step that is not in the goal's way makes room for another, so it keeps its destination.
    std::vector<const MoveStep*> waiting;
    std::vector<const MoveStep*> enabling;
    for (const MoveStep& step : steps) {
      Put(step, Spot::kPinnedAtHome);
      const bool is_in_the_way = Ask({}).verdict != MoveVerdict::kPlanned;
      if (is_in_the_way) Remove(step);
      (is_in_the_way ? waiting : enabling).push_back(&step);
    }
    for (const MoveStep* step : enabling) {
      if (!Settle(*step).empty()) return false;
    }
    // A pod may have to wait for the one that it is drawn to, or for its spread to even out.
    while (std::erase_if(waiting, [&](const MoveStep* step) { return Replan(*step); }) > 0) {
    }
    return waiting.empty();
  }

  // Returns whether it has settled the step's unit somewhere.
  bool Replan(const MoveStep& step) {
    constexpr int kMostTries = 4;
    GangRequest gang = *gangs_.at(step.gang);
    Put(step, Spot::kAtHome);
    for (int tries = 0; tries < kMostTries; ++tries) {
      const MovePlan found = Ask({gang});
      if (found.steps.size() != 1 || found.steps[0].pods[0].pod != step.pods[0].pod) break;
      std::vector<RefusedPod> refused = Settle(found.steps[0]);
      if (refused.empty()) return true;
      for (RefusedPod& pod : refused) gang.options.masks.push_back(std::move(pod.mask));
    }
    Remove(step);
    return false;
  }

  // Carries out the step, unless some of its pods would be refused. Returns those.
  std::vector<RefusedPod> Settle(const MoveStep& step) {
    const std::size_t moved = replay_.moved().size();
    std::vector<RefusedPod> refused = replay_.Play(step);
    if (refused.empty()) {
      Put(step, Spot::kPinnedAtDestination);
      settled_.push_back(step);
    } else {
      replay_.TakeBack(moved);
    }
    return refused;
  }

  // Plans with no other movable gangs than these. After an error it returns an undecided plan.
  MovePlan Ask(std::vector<GangRequest> gangs) {
    constexpr std::int64_t kWorkPerStep = 2'000'000;
    constexpr std::int64_t kWorkPerNode = 1'000;
    if (const auto fit = gangs_.find(goal_->fit);
        fit != gangs_.end() && (gangs.empty() || gangs[0].gang.root.name != goal_->fit))
      gangs.push_back(*fit->second);
    MoveOptions options = *options_;
    options.budget = kWorkPerStep + kWorkPerNode * std::ssize(state_->input().loaded.nodes);
    if (options_->budget > 0) options.budget = std::min(options.budget, options_->budget - work_);
    if (!status_.ok() || options.budget <= 0) return {};
    absl::StatusOr<MovePlan> plan = state_->session().PlanMoves(*goal_, gangs, options);
    status_.Update(plan.status());
    if (!plan.ok()) return {};
    work_ += plan->work;
    return *std::move(plan);
  }

  // The core keeps a reserved pod in place, and still lets it anchor its gang.
  void PinPodsOfGangs(const std::vector<MoveStep>& steps) {
    Changes changes;
    for (const Pod& pod : problem_->changes.pods) {
      const auto is_its = [&](const MoveStep& step) { return step.gang == pod.gang; };
      if (std::any_of(steps.begin(), steps.end(), is_its))
        changes.pods.emplace_back(pod).reserved = true;
    }
    status_.Update(state_->session().Update(changes));
  }

  enum class Spot : std::uint8_t { kAtHome, kPinnedAtHome, kPinnedAtDestination };

  void Put(const MoveStep& step, Spot spot) {
    Changes changes;
    for (const MovedPod& each : step.pods) {
      const auto changed = changed_pods_.find(each.pod);
      Pod& pod = changes.pods.emplace_back(
          changed != changed_pods_.end()
              ? *changed->second
              : state_->input().loaded.pods[state_->FindPod(each.pod).value()]);
      pod.reserved = spot != Spot::kAtHome;
      if (spot == Spot::kPinnedAtDestination)
        std::tie(pod.node, pod.devices) = std::tie(each.to, each.devices);
    }
    status_.Update(state_->session().Update(changes));
  }

  void Remove(const MoveStep& step) {
    Changes changes;
    for (const MovedPod& each : step.pods) changes.removed_pods.push_back(each.pod);
    status_.Update(state_->session().Update(changes));
  }

  const MoveGoal* goal_;
  const MoveOptions* options_;
  const MoveProblem* problem_;
  TurnState* state_;
  StepReplay replay_;
  std::unordered_map<std::string_view, const GangRequest*> gangs_;
  std::unordered_map<std::string_view, const Pod*> changed_pods_;
  std::vector<MoveStep> settled_;
  std::int64_t work_ = 0;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<MovePlan> ReplanStepwise(const MovePlan& plan, const MoveGoal& goal,
                                        const MoveOptions& options, const MoveProblem& problem,
                                        const MovableGangs& movables, TurnState& state) {
  return StepwisePlanner(goal, options, problem, movables, state).Run(plan);
}

}  // namespace gangfit::manifests
