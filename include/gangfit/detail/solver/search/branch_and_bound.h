// One depth-first run of branch and bound. Its stack is on the heap, as it grows with the pods.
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

// Is there a plan with at least these pods, at a cost below the ceiling if there is one? Each plan
// found sharpens the question: to a lower cost if it has a ceiling, and to more pods if not.
struct SearchTarget {
  std::int64_t pods = 0;
  std::optional<Cost> ceiling;
  bool stop_at_first = false;
};

struct SearchLimits {
  std::int64_t work = 0;
  // A dive trusts its choices: it checks the whole gang's bounds only while it is backing out of a
  // dead end, and gives up after this many. So it is linear in the gang. 0: not a dive.
  std::int64_t max_dead_ends = 0;
  // A coarse run that finds no domain for a copy goes straight back to the choice of domain before,
  // past all other ways to place the pods in between. It reaches further, and proves nothing.
  bool coarse = false;
  bool use_bounds = true;
};

struct SearchResult {
  std::optional<Solution> best;
  bool exhausted = false;  // nothing answers the question as last sharpened
};

class BranchAndBound {
 public:
  // Leaves the trial as it was.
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
  struct Frame {
    Choice choice;
    std::size_t leaf = 0;  // position in the order
    std::int64_t checked_version =
        0;  // the last version of the question that the mark was bounded under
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
        bounded_until_ = std::max(bounded_until_, leaf_ + 1);
      }
    }
    return false;
  }

  // Opens the next choice; false if every leaf is settled.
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

  // Records a complete trial if it answers the question. Returns whether the run is over.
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

  // Blocked children can leave a unit short although no choice was wrong.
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

  // For a copy with no new pod that a fabric binds: only its running members can meet the rule.
  [[nodiscard]] bool LacksFabric(UnitId unit) const {
    const Problem& problem = partial_->problem();
    if (!problem.HasFabric(unit) || problem.RoleOf(unit).fabric != DeviceRule::kRequired)
      return false;
    const auto anchor = problem.fabric_anchors.find(unit);
    return anchor == problem.fabric_anchors.end() || anchor->second.empty();
  }

  // Moves the top choice to its next alternative, or drops it. Returns whether to go on from there.
  bool TryNextAlternative() {
    Frame& frame = stack_.back();
    leaf_ = frame.leaf;
    bool worthwhile = true;
    if (!std::exchange(is_new_choice_, false)) {
      partial_->UndoTo(frame.choice.checkpoint);
      if (frame.checked_version != version_) worthwhile = PassesBounds();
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

  void Backtrack() {
    const bool skip_pods = limits_.coarse && (stack_.back().choice.kind == Choice::Kind::kDomain ||
                                              stack_.back().choice.kind == Choice::Kind::kFabric);
    stack_.pop_back();
    while (skip_pods && !stack_.empty() && stack_.back().choice.kind == Choice::Kind::kNode)
      stack_.pop_back();
  }

  [[nodiscard]] bool SkipsGangBounds() const {
    return limits_.max_dead_ends > 0 && leaf_ >= bounded_until_;
  }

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
  std::size_t leaf_ = 0;
  bool is_new_choice_ = false;  // the top choice has taken no alternative yet
  std::int64_t version_ = 0;
  std::int64_t dead_ends_ = 0;
  std::size_t bounded_until_ = 0;
  SearchResult result_;
};

}  // namespace gangfit::detail
