// Among routes of one cost, the best has the lowest locality cost. The exact search takes the first
// nodes that work, so each of its steps is then offered to the solver, which minds that cost.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "gangfit/detail/moves/goals.h"

namespace gangfit::detail {

// One pass over a route. It replays the route twice for each step of a gang with a preference.
class LocalityImprover {
 public:
  LocalityImprover(StepSimulator& simulator, const Goal& goal)
      : simulator_(&simulator), goal_(&goal) {}

  void Improve(Route& route) const {
    const auto prefers = [](const Group& group) { return !group.preferred.empty(); };
    for (std::size_t i = 0; i < route.steps.size(); ++i) {
      if (!AnyGroup(simulator_->movers()[route.steps[i].unit].gang->gang.root, prefers)) continue;
      std::optional<Replayed> freely = Replay(route, i, true);
      const std::optional<Replayed> as_it_is = freely ? Replay(route, i, false) : std::nullopt;
      if (as_it_is && freely->locality < as_it_is->locality) route = std::move(freely->route);
    }
  }

 private:
  struct Replayed {
    Route route;
    std::vector<std::int64_t> locality;  // of the step's gang and the goal's, by level
  };

  // Lets FindRoom place the step anywhere that the goal and the later steps do not need.
  [[nodiscard]] bool MoveFreely(const Route& route, std::size_t step) const {
    const TargetRoom target = goal_->TargetOf(route);
    for (const Slot node : target.cleared) simulator_->Close(node, target.closed_resource);
    std::vector<std::pair<Slot, PodPtr>> reserved = target.goal_pods;
    for (std::size_t later = step + 1; later < route.steps.size(); ++later) {
      for (const Arrival& each : route.steps[later].arrivals) {
        const std::shared_ptr<PodRecord> room = CopyOf(*each.record);
        room->gang.clear();  // its gang has it on its old node still
        reserved.emplace_back(each.node, room);
      }
    }
    for (auto& [node, pod] : reserved) pod = simulator_->Reserve(*pod, node);
    const bool has_moved = simulator_->Move(route.steps[step].unit);
    for (const auto& [node, pod] : reserved) simulator_->TakeOff(pod, node);
    return has_moved;
  }

  [[nodiscard]] std::optional<Replayed> Replay(const Route& route, std::size_t step,
                                               bool is_free) const {
    const StepSimulator::Mark start = simulator_->Now();
    bool is_valid = true;
    for (std::size_t i = 0; is_valid && i < route.steps.size(); ++i)
      is_valid = is_free && i == step ? MoveFreely(route, i) : simulator_->Repeat(route.steps[i]);
    std::optional<Replayed> replayed;
    if (std::optional<Route> reached = is_valid ? goal_->Reached() : std::nullopt) {
      replayed = {*std::move(reached)};
      if (replayed->route.fitted) replayed->locality = replayed->route.fitted->cost;
      AddLocalityOf(simulator_->GangOf(route.steps[step].unit), replayed->locality);
    }
    simulator_->UndoTo(start);
    return replayed;
  }

  static void AddLocalityOf(const GangInPool& gang, std::vector<std::int64_t>& sum) {
    const PlaceContext context = gang.Context(gang.gang());
    const std::optional<Problem> problem = context.NewRequest().gang.Compile(gang.gang().root);
    if (!problem) return;
    const Cost cost = problem->CostOf({});
    sum.resize(std::max(sum.size(), problem->levels));
    for (std::size_t i = 0; i < problem->levels; ++i)
      sum[i] += cost[problem->first_level_entry + i];
  }

  StepSimulator* simulator_;
  const Goal* goal_;
};

}  // namespace gangfit::detail
