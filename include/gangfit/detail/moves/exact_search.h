// Finds the cheapest steps that reach a goal, or proves that there are none.
//
// It is depth-first branch and bound on the last state, in which a unit moves only when something
// demands it. The goal comes first: it clears sets of nodes, or brings pods that need nodes. The
// pod with the fewest nodes left tries each of them. That may overfill the node, break a spread, or
// leave the steps with no valid order, as in a swap. Each such conflict names some open units, of
// which any plan from here on moves one. The search tries each in turn, with the earlier ones
// staying, and its pods then need nodes too. With no pod waiting, FindRoom places the steps. If it
// refuses them, for a rule that the draft does not model, any open unit may be to blame.
//
// It prunes by the cost of opening a node and by counts of places (place_sizes.h). The limit on the
// cost doubles from one pass to the next, so that dear branches do not hide cheap plans. The search
// is exponential in the steps, and suits plans of up to a dozen or so.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/moves/device_choices.h"
#include "gangfit/detail/moves/step_order.h"

namespace gangfit::detail {

// One search. It borrows all that it is given.
class ExactSearch {
 public:
  struct Result {
    std::optional<Route> route;
    Proof proof;  // that no route within the limits is cheaper, or without one that there is none
  };

  ExactSearch(StepSimulator& simulator, const Goal& goal, const PlaceSizes& sizes)
      : simulator_(&simulator),
        movers_(&simulator.movers()),
        goal_(&goal),
        pods_(simulator, goal, sizes),
        draft_(simulator.state(), *movers_, sizes, pods_),
        order_(simulator, pods_, draft_) {
    if (goal.clearing() != nullptr) RankSets(*goal.clearing());
    if (movers_->pods().size() <= kMostToTestAhead) KeepUnitsThatCannotMove();
  }

  // Looks for a route that costs from `least` to `most`, with at most `patience` of the budget.
  // REQUIRES: none costs less.
  Result Run(std::int64_t least, std::int64_t most, std::int64_t patience) && {
    last_work_ = budget().spent() + patience;
    most_ = most;
    for (least_ = least; least_ <= most_ && !MustStop(); least_ = limit_ + 1) {
      limit_ = std::min(most_, least_ + least_ / 2 + 1);
      has_met_the_limit_ = false;
      goal_->clearing() != nullptr ? ClearSets(0, goal_->clearing()->count(), 0) : Explore({});
      if (!has_met_the_limit_ || limit_ >= most_) break;
    }
    Proof proof = Proof::Of(budget().stop() == Stop::kNone, budget());
    if (unproved_cost_ <= most_) proof &= Proof(Proof::Gap::kInexactStep);
    return {std::move(best_), proof};
  }

 private:
  static constexpr std::size_t kMostToTestAhead = 200;

  struct RankedSet {
    double least_cost = 0;  // these add up to a lower bound over any sets
    const std::vector<Slot>* nodes = nullptr;
  };

  struct Option {
    std::int64_t cost = 0;
    double slack = 0;
    Slot node;
  };

  // A pod that waits, and the nodes that it could still get, the likeliest first.
  struct Options {
    DraftPodId pod;
    std::vector<Option> nodes;
  };

  [[nodiscard]] WorkBudget& budget() const { return simulator_->budget(); }

  bool MustStop() {
    if (budget().spent() > last_work_) unproved_cost_ = 0;
    return budget().IsExhausted() || budget().spent() > last_work_;
  }

  [[nodiscard]] std::int64_t CostLeft() const { return std::min(limit_, most_) - draft_.cost(); }

  // Returns whether the draft may cost this much more. If not, a later pass may be needed.
  bool Affords(std::int64_t more) {
    has_met_the_limit_ = has_met_the_limit_ || more > CostLeft();
    return more <= CostLeft();
  }

  // Records that a plan of the draft's cost or more was neither found nor ruled out.
  void NoteUnproved() { unproved_cost_ = std::min(unproved_cost_, draft_.cost()); }

  template <class Work>
  void Descend(const Work& work) {
    if (most_ < least_ || MustStop() || !Affords(0)) return;
    budget().Charge(10);
    ++depth_ > Draft::kDeepest ? NoteUnproved() : work();
    --depth_;
  }

  // Decides at once that such units stay, which makes the counts of places much tighter.
  void KeepUnitsThatCannotMove() {
    for (std::size_t i = 0; i < movers_->units().size(); ++i) {
      pods_.ClassifyPods(MoveUnitId(i));
      if (!pods_.MayGainByMoving(MoveUnitId(i)))
        draft_.Decide(MoveUnitId(i), Draft::Choice::kStays);
    }
  }

  void RankSets(const Clearing& clearing) {
    for (const std::vector<Slot>& nodes : clearing.sets()) {
      RankedSet& set = sets_.emplace_back(RankedSet{0, &nodes});
      for (const Slot node : nodes) {
        for (const MoverId pod : movers_->On(node)) {
          if (clearing.IsInTheWay((*movers_)[pod])) set.least_cost += movers_->ShareOfCost(pod);
        }
      }
    }
    StableSort(sets_,
               [](const RankedSet& a, const RankedSet& b) { return a.least_cost < b.least_cost; });
  }

  // Clears `count` more of the sets from `first` on. `so_far` is the least cost of the others.
  void ClearSets(std::size_t first, std::int64_t count, double so_far) {
    if (count == 0) return Explore({});
    const auto needed = static_cast<std::size_t>(count);
    for (std::size_t i = first; i + needed <= sets_.size() && !MustStop(); ++i) {
      double least = so_far;
      for (std::size_t next = i; next < i + needed; ++next) least += sets_[next].least_cost;
      budget().Charge(needed + sets_[i].nodes->size());
      if (most_ < least_ || !Affords(WholeCostOf(least) - draft_.cost())) return;
      const std::size_t moving = draft_.moving().size();
      const auto clear = [&](Slot node) { return Clear(node); };
      if (std::all_of(sets_[i].nodes->begin(), sets_[i].nodes->end(), clear) &&
          draft_.MayHaveEnoughPlaces())
        Descend([&] { ClearSets(i + 1, count - 1, so_far + sets_[i].least_cost); });
      while (draft_.moving().size() > moving) draft_.Reopen(draft_.moving().back());
      for (const Slot node : *sets_[i].nodes) draft_.SetClosed(node, {});
    }
  }

  // Returns false if a pod that is in the way stays.
  bool Clear(Slot node) {
    const Clearing& clearing = *goal_->clearing();
    draft_.SetClosed(node, clearing.resource());
    return std::all_of(movers_->On(node).begin(), movers_->On(node).end(), [&](MoverId id) {
      const Mover& pod = (*movers_)[id];
      if (!clearing.IsInTheWay(pod)) return true;
      if (draft_.IsOpen(pod.unit) && !MustStop()) draft_.Decide(pod.unit, Draft::Choice::kMoves);
      return !draft_.NodeOf(DraftPodId(id.index())).valid();
    });
  }

  // Branches on the next conflict or waiting pod. `last` is the pod that has just been given a
  // node, if its conflicts may not all be resolved.
  void Explore(DraftPodId last) {
    if (!draft_.MayHaveEnoughPlaces()) return;
    if (auto units = last.valid() ? draft_.UnitsInTheWayOf(last) : std::nullopt)
      return MoveOneOf(*std::move(units), last);
    const Options options = FewestOptions();
    if (options.pod.valid() && options.nodes.empty()) return;
    if (auto units = order_.UnitsInTheWay()) return MoveOneOf(*std::move(units), {});
    options.pod.valid() ? TryEach(options) : Confirm();
  }

  // Branches on which of the units moves, the cheapest first. Those before it then stay.
  void MoveOneOf(std::vector<MoveUnitId> units, DraftPodId last) {
    std::sort(units.begin(), units.end(), [&](MoveUnitId a, MoveUnitId b) {
      return std::pair((*movers_)[a].cost, a) < std::pair((*movers_)[b].cost, b);
    });
    draft_.MoveOneOf(
        units, [&](std::size_t i) { return !MustStop() && Affords((*movers_)[units[i]].cost); },
        [&](std::size_t /*i*/) { Descend([&] { Explore(last); }); });
  }

  // Once a pod has tried a node, the other pods of its class need not.
  void TryEach(const Options& options) {
    const std::size_t bans = bans_.size();
    for (const Option& option : options.nodes) {
      if (!Affords(option.cost)) break;
      draft_.Assign(options.pod, option.node);
      Descend([&] { Explore(options.pod); });
      draft_.Unassign(options.pod);
      bans_.emplace_back(pods_[options.pod].pod_class, option.node);
    }
    bans_.resize(bans);
  }

  // Lists the pod's nodes, but no more than `enough`.
  void ListOptions(DraftPodId pod, std::size_t enough, std::vector<Option>& options) {
    const PodClass* const pod_class = pods_[pod].pod_class;
    options.clear();
    for (const Slot node : pod_class->open_nodes) {
      if (options.size() >= enough) return;
      budget().Charge(pods_.rules().WorkOf(pod));
      const std::int64_t cost = draft_.CostToOpen(pod, node, CostLeft());
      if (cost != Draft::kNever && Affords(cost) &&
          std::find(bans_.begin(), bans_.end(), std::pair(pod_class, node)) == bans_.end())
        options.push_back({cost, 0, node});
    }
  }

  // Returns the waiting pod with the fewest nodes left. The pod is not valid if none waits.
  Options FewestOptions() {
    Options fewest;
    std::vector<Option> options;
    const PodClass* last = nullptr;
    for (const DraftPodId pod : draft_.to_place()) {
      if (draft_.NodeOf(pod).valid() ||
          std::exchange(last, pods_[pod].pod_class) == pods_[pod].pod_class)
        continue;
      const std::size_t enough = fewest.pod.valid() ? fewest.nodes.size() : SIZE_MAX;
      ListOptions(pod, enough, options);
      if (options.size() >= enough) continue;
      fewest.pod = pod;
      fewest.nodes.swap(options);
    }
    for (Option& option : fewest.nodes) option.slack = draft_.Slack(fewest.pod, option.node);
    StableSortShort(fewest.nodes, [](const Option& a, const Option& b) {
      return std::tie(a.cost, a.slack) < std::tie(b.cost, b.slack);
    });
    return fewest;
  }

  // Has FindRoom place the steps of a complete draft. If it refuses them, any open unit may be in
  // the way.
  void Confirm() {
    simulator_->TakeProof();
    if (std::optional<Route> route = order_.Simulate(*goal_)) {
      most_ = route->cost - 1;
      best_ = std::move(route);
      return;
    }
    const Goal* const refused = order_.has_tried_the_goal() ? goal_ : nullptr;
    if (!simulator_->TakeProof().is_complete() ||
        OtherDevicesMightDo(simulator_->state(), *movers_, draft_, refused))
      NoteUnproved();
    budget().Charge(movers_->units().size());
    MoveOneOf(draft_.OpenUnits(), {});
  }

  StepSimulator* simulator_;
  const Movers* movers_;
  const Goal* goal_;
  DraftPods pods_;
  Draft draft_;
  StepOrder order_;
  std::vector<RankedSet> sets_;
  std::vector<std::pair<const PodClass*, Slot>> bans_;

  std::int64_t least_ = 0;      // no route costs less, unless it costs `unproved_cost_` or more
  std::int64_t most_ = 0;       // a route that costs more is of no use
  std::int64_t limit_ = 0;      // of this pass
  std::int64_t last_work_ = 0;  // the search stops once more than this is spent
  bool has_met_the_limit_ = false;
  std::int64_t unproved_cost_ = INT64_MAX;  // of the cheapest branch that has no proof
  int depth_ = 0;
  std::optional<Route> best_;
};

}  // namespace gangfit::detail
