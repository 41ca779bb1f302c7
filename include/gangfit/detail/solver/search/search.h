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
#include "gangfit/detail/solver/partial/search_state.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/search/branching.h"

namespace gangfit::detail {

// Is there a plan with at least these pods, at a cost below the ceiling if there is one? Each plan
// found sharpens the question: to a lower cost if it has a ceiling, and to more pods if not.
struct Question {
  std::int64_t pods = 0;
  std::optional<Cost> ceiling;
  bool first_will_do = false;
};

struct Effort {
  std::int64_t work = 0;
  // A dive trusts its choices: it checks the whole gang's bounds only while it is backing out of a
  // dead end, and gives up after this many. So it is linear in the gang. 0: not a dive.
  std::int64_t dive_failures = 0;
  // A coarse run that finds no domain for a copy goes straight back to the choice of domain before,
  // past all other ways to place the pods in between. It reaches further, and proves nothing.
  bool coarse = false;
  bool bounds = true;
};

struct Answer {
  std::optional<Solution> best;
  bool exhausted = false;  // nothing answers the question as last sharpened
};

class Search {
 public:
  // Leaves the trial as it was.
  static Answer Run(SearchState& trial, absl::Span<const UnitId> leaves, Question question,
                    const BranchingRules& rules, const Effort& effort, WorkBudget& budget) {
    const SearchState::Mark start = trial.Now();
    Search search(trial, leaves, std::move(question), rules, effort, budget);
    search.answer_.exhausted = search.Explore() && !effort.coarse && !trial.devices().gave_up();
    trial.Undo(start);
    return std::move(search.answer_);
  }

 private:
  struct Frame {
    Choice choice;
    std::size_t leaf = 0;      // position in the order
    std::int64_t checked = 0;  // the last version of the question that the mark was bounded under
  };

  Search(SearchState& trial, absl::Span<const UnitId> leaves, Question question,
         const BranchingRules& rules, const Effort& effort, WorkBudget& budget)
      : trial_(&trial),
        leaves_(leaves),
        question_(std::move(question)),
        effort_(effort),
        budget_(&budget),
        branching_(trial, rules, budget),
        lookahead_(trial, budget),
        cost_bound_(trial, budget) {}

  bool Explore() {
    const std::int64_t end = budget_->spent() + effort_.work;
    for (bool alive = Promising(); !budget_->IsExhausted();) {
      if (alive && !Descend() && Accept()) return false;
      if (stack_.empty()) return !budget_->IsExhausted();
      if (budget_->spent() >= end) return false;
      const std::size_t depth = stack_.size();
      alive = TryNext();
      budget_->Charge(trial_->devices().TakeWork());
      if (stack_.size() < depth && effort_.dive_failures > 0) {
        if (++failures_ >= effort_.dive_failures) return false;
        wary_until_ = std::max(wary_until_, leaf_ + 1);
      }
    }
    return false;
  }

  // Opens the next choice; false if every leaf is settled.
  bool Descend() {
    for (; leaf_ < leaves_.size(); ++leaf_) {
      if (std::optional<Choice> choice = branching_.Open(leaves_[leaf_])) {
        stack_.push_back({*std::move(choice), leaf_, Trusting() ? -1 : version_});
        fresh_ = true;
        return true;
      }
    }
    return false;
  }

  // Records a complete trial if it answers the question. Returns whether the run is over.
  bool Accept() {
    if (trial_->placed() < question_.pods) return false;
    if (question_.ceiling && !(trial_->FinalCost() < *question_.ceiling)) return false;
    if (!AllMet()) return false;
    answer_.best = trial_->Snapshot();
    budget_->Charge(answer_.best->assignments.size());
    question_.pods = trial_->placed() + (question_.ceiling ? 0 : 1);
    if (question_.ceiling) question_.ceiling = answer_.best->cost;
    ++version_;
    return question_.first_will_do;
  }

  // Blocked children can leave a unit short although no choice was wrong.
  [[nodiscard]] bool AllMet() const {
    const auto& units = trial_->problem().units;
    for (std::size_t i = 0; i < units.size(); ++i) {
      const UnitState& state = (*trial_)[UnitId(i)];
      if (state.status == Switch::kOn && units[UnitId(i)].children() > 0 && state.missing > 0) {
        return false;
      }
      if (state.placed > 0 && !state.has_bound_pod && LacksFabric(UnitId(i))) return false;
    }
    return units[kRootUnit].met || (*trial_)[kRootUnit].status == Switch::kOn;
  }

  // For a copy with no new pod that a fabric binds: only its running members can meet the rule.
  [[nodiscard]] bool LacksFabric(UnitId unit) const {
    const Problem& problem = trial_->problem();
    if (!problem.HasFabric(unit) || problem.RoleOf(unit).fabric != DeviceRule::kRequired)
      return false;
    const auto anchor = problem.fabric_anchors.find(unit);
    return anchor == problem.fabric_anchors.end() || anchor->second.empty();
  }

  // Moves the top choice to its next alternative, or drops it. Returns whether to go on from there.
  bool TryNext() {
    Frame& frame = stack_.back();
    leaf_ = frame.leaf;
    bool worthwhile = true;
    if (!std::exchange(fresh_, false)) {
      trial_->Undo(frame.choice.mark);
      if (frame.checked != version_) worthwhile = Promising();
      frame.checked = version_;
    }
    if (!worthwhile || !branching_.Advance(frame.choice)) {
      Retreat();
      return false;
    }
    if (!Trusting()) return Promising();
    const bool local = frame.choice.kind == Choice::Kind::kDomain ||
                       frame.choice.kind == Choice::Kind::kFabric ||
                       (frame.choice.kind == Choice::Kind::kSwitch &&
                        (*trial_)[frame.choice.unit].status == Switch::kOn);
    return !local || !effort_.bounds || lookahead_.Assess(frame.choice.unit).feasible;
  }

  void Retreat() {
    const bool skip_pods = effort_.coarse && (stack_.back().choice.kind == Choice::Kind::kDomain ||
                                              stack_.back().choice.kind == Choice::Kind::kFabric);
    stack_.pop_back();
    while (skip_pods && !stack_.empty() && stack_.back().choice.kind == Choice::Kind::kNode)
      stack_.pop_back();
  }

  [[nodiscard]] bool Trusting() const { return effort_.dive_failures > 0 && leaf_ >= wary_until_; }

  bool Promising() {
    if (!effort_.bounds) return true;
    if (question_.ceiling && !(trial_->cost() < *question_.ceiling)) return false;
    const PodCountBounds outlook =
        lookahead_.Assess(kRootUnit, question_.ceiling ? &prospects_ : nullptr);
    const std::int64_t more_pods = question_.pods - trial_->placed();
    if (!outlook.feasible || outlook.most < more_pods) return false;
    return !question_.ceiling || cost_bound_.MayCostLess(prospects_, more_pods, *question_.ceiling);
  }

  SearchState* trial_;
  absl::Span<const UnitId> leaves_;
  Question question_;
  Effort effort_;
  WorkBudget* budget_;
  Branching branching_;
  Lookahead lookahead_;
  CostBound cost_bound_;
  std::vector<Prospect> prospects_;

  std::vector<Frame> stack_;
  std::size_t leaf_ = 0;
  bool fresh_ = false;  // the top choice has taken no alternative yet
  std::int64_t version_ = 0;
  std::int64_t failures_ = 0;
  std::size_t wary_until_ = 0;
  Answer answer_;
};

}  // namespace gangfit::detail
