// One depth-first run of branch and bound.
//
// It looks for a solution that reaches a SearchTarget. Branching supplies the choices. After each
// alternative, Lookahead checks that enough pods can still be placed, and CostBound that the cost
// can stay below the ceiling. Each solution raises the target, and the run goes on from where it
// is. If it runs out of alternatives, that proves that nothing reaches the last target.
//
// The worst case is exponential, so every run has a limit on its work. A step costs one pass of the
// bounds over the gang, except in a dive. The stack of choices grows with the pods, so it is on the
// heap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/cost_bound.h"
#include "gangfit/detail/solver/bounds/lookahead.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/search/branching.h"

namespace gangfit::detail {

// What a run looks for. Each solution that it finds raises the target: to a lower cost if there is
// a ceiling, and otherwise to more pods.
struct SearchTarget {
  std::int64_t pods = 0;        // a solution has at least this many
  std::optional<Cost> ceiling;  // if set, a solution costs less
  bool stop_at_first = false;
};

// How hard a run tries.
struct SearchLimits {
  std::int64_t work = 0;  // the run stops once it has spent this much
  // If positive, the run is a dive, and gives up after this many dead ends. A dive checks the
  // bounds of the whole gang only while it backs out of a dead end, so it is linear in the gang.
  std::int64_t max_dead_ends = 0;
  // If false, a dive checks those bounds only once, before its first choice.
  bool checks_bounds_at_dead_ends = true;
  // A coarse run that finds no domain or fabric for a copy skips the other ways to put the latest
  // pods on nodes, and goes back to the choice before those. It gets further, but proves nothing.
  bool coarse = false;
  bool use_bounds = true;
};

// What a run found.
struct SearchResult {
  std::optional<Solution> best;
  bool exhausted = false;  // whether it proved that nothing reaches the last target
};

// The state of one run.
class BranchAndBound {
 public:
  // Searches the completions of `partial`, and leaves it as it was. It settles `leaves` in the
  // order given.
  static SearchResult Run(PartialSolution& partial, absl::Span<const UnitId> leaves,
                          SearchTarget target, const BranchingRules& rules,
                          const SearchLimits& limits, WorkBudget& budget) {
    const PartialSolution::Checkpoint start = partial.MakeCheckpoint();
    BranchAndBound search(partial, leaves, std::move(target), rules, limits, budget);
    search.result_.exhausted = search.Explore() && !limits.coarse && !partial.devices().gave_up();
    partial.UndoTo(start);
    return std::move(search.result_);
  }

 private:
  // One choice on the path from the root of the search tree.
  struct Frame {
    Choice choice;
    std::size_t leaf = 0;  // the position in `leaves_`
    // The target's version when the checkpoint last passed the bounds, or -1 if they were skipped.
    std::int64_t checked_version = 0;
  };

  BranchAndBound(PartialSolution& partial, absl::Span<const UnitId> leaves, SearchTarget target,
                 const BranchingRules& rules, const SearchLimits& limits, WorkBudget& budget)
      : partial_(&partial),
        leaves_(leaves),
        target_(std::move(target)),
        limits_(limits),
        budget_(&budget),
        branching_(partial, rules, budget),
        lookahead_(partial, budget),
        cost_bound_(partial, budget) {}

  // Returns whether it ran out of alternatives, rather than stopping early.
  bool Explore() {
    const std::int64_t end = budget_->spent() + limits_.work;
    for (bool alive = PassesBounds(); !budget_->IsExhausted();) {
      if (alive && !PushChoice() && RecordSolution()) return false;
      if (stack_.empty()) return !budget_->IsExhausted();
      if (budget_->spent() >= end) return false;
      const std::size_t depth = stack_.size();
      alive = TryNextAlternative();
      budget_->Charge(partial_->devices().TakeWork());
      if (stack_.size() < depth && limits_.max_dead_ends > 0) {
        if (++dead_ends_ >= limits_.max_dead_ends) return false;
        if (limits_.checks_bounds_at_dead_ends)
          bounded_until_ = std::max(bounded_until_, leaf_ + 1);
      }
    }
    return false;
  }

  // Pushes the next choice, or returns false if every leaf is settled.
  bool PushChoice() {
    for (; leaf_ < leaves_.size(); ++leaf_) {
      if (std::optional<Choice> choice = branching_.NextChoice(leaves_[leaf_])) {
        stack_.push_back({*std::move(choice), leaf_, SkipsGangBounds() ? -1 : version_});
        is_new_choice_ = true;
        return true;
      }
    }
    return false;
  }

  // Records the completed partial solution if it is valid and reaches the target, and then raises
  // the target. Returns whether the run is over.
  bool RecordSolution() {
    if (partial_->placed() < target_.pods) return false;
    if (target_.ceiling && !(partial_->FinalCost() < *target_.ceiling)) return false;
    if (!AllMet()) return false;
    result_.best = partial_->Snapshot();
    budget_->Charge(result_.best->assignments.size());
    target_.pods = partial_->placed() + (target_.ceiling ? 0 : 1);
    if (target_.ceiling) target_.ceiling = result_.best->cost;
    ++version_;
    return target_.stop_at_first;
  }

  // Returns whether every included unit is met. Blocked children can leave one short although no
  // choice was wrong.
  [[nodiscard]] bool AllMet() const {
    const auto& units = partial_->problem().units;
    for (std::size_t i = 0; i < units.size(); ++i) {
      const UnitState& state = (*partial_)[UnitId(i)];
      if (state.status == UnitStatus::kIncluded && units[UnitId(i)].children() > 0 &&
          state.missing_children > 0) {
        return false;
      }
      if (state.placed > 0 && !state.has_bound_pod && LacksFabric(UnitId(i))) return false;
    }
    return units[kRootUnit].met || (*partial_)[kRootUnit].status == UnitStatus::kIncluded;
  }

  // Returns whether a copy has a required fabric that its running members do not meet. Such a copy
  // needs a new pod that the rule binds.
  [[nodiscard]] bool LacksFabric(UnitId unit) const {
    const Problem& problem = partial_->problem();
    if (!problem.HasFabric(unit) || problem.RoleOf(unit).fabric != DeviceRule::kRequired)
      return false;
    const auto anchor = problem.fabric_anchors.find(unit);
    return anchor == problem.fabric_anchors.end() || anchor->second.empty();
  }

  // Moves the top choice to its next alternative, or pops it if none is left. Returns whether the
  // search should descend from there.
  bool TryNextAlternative() {
    Frame& frame = stack_.back();
    leaf_ = frame.leaf;
    bool worthwhile = true;
    if (!std::exchange(is_new_choice_, false)) {
      partial_->UndoTo(frame.choice.checkpoint);
      if (frame.checked_version != version_ && limits_.checks_bounds_at_dead_ends)
        worthwhile = PassesBounds();
      frame.checked_version = version_;
    }
    if (!worthwhile || !branching_.Advance(frame.choice)) {
      Backtrack();
      return false;
    }
    if (!SkipsGangBounds()) return PassesBounds();
    const bool local = frame.choice.kind == Choice::Kind::kDomain ||
                       frame.choice.kind == Choice::Kind::kFabric ||
                       (frame.choice.kind == Choice::Kind::kInclusion &&
                        (*partial_)[frame.choice.unit].status == UnitStatus::kIncluded);
    return !local || !limits_.use_bounds || lookahead_.Assess(frame.choice.unit).feasible;
  }

  // Pops the top choice, and in a coarse run perhaps the node choices before it.
  void Backtrack() {
    const bool skip_pods = limits_.coarse && (stack_.back().choice.kind == Choice::Kind::kDomain ||
                                              stack_.back().choice.kind == Choice::Kind::kFabric);
    stack_.pop_back();
    while (skip_pods && !stack_.empty() && stack_.back().choice.kind == Choice::Kind::kNode)
      stack_.pop_back();
  }

  // Returns whether the run is a dive that has got past its latest dead end.
  [[nodiscard]] bool SkipsGangBounds() const {
    return limits_.max_dead_ends > 0 && leaf_ >= bounded_until_;
  }

  // Returns false only if no completion reaches the target.
  bool PassesBounds() {
    if (!limits_.use_bounds) return true;
    if (target_.ceiling && !(partial_->cost() < *target_.ceiling)) return false;
    const PodCountBounds bounds =
        lookahead_.Assess(kRootUnit, target_.ceiling ? &estimates_ : nullptr);
    const std::int64_t more_pods = target_.pods - partial_->placed();
    if (!bounds.feasible || bounds.most < more_pods) return false;
    return !target_.ceiling || cost_bound_.MayCostLess(estimates_, more_pods, *target_.ceiling);
  }

  PartialSolution* partial_;
  absl::Span<const UnitId> leaves_;
  SearchTarget target_;
  SearchLimits limits_;
  WorkBudget* budget_;
  Branching branching_;
  Lookahead lookahead_;
  CostBound cost_bound_;
  std::vector<UnitEstimate> estimates_;

  std::vector<Frame> stack_;
  std::size_t leaf_ = 0;        // the position in `leaves_`
  bool is_new_choice_ = false;  // whether the top choice has taken no alternative yet
  std::int64_t version_ = 0;    // how often the target has been raised
  std::int64_t dead_ends_ = 0;
  std::size_t bounded_until_ = 0;  // a dive checks all bounds for the leaves before this
  SearchResult result_;
};

}  // namespace gangfit::detail
