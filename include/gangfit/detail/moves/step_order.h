// Orders the steps of a draft, so that each is valid while the later ones are still to come.
//
// The state after some steps does not depend on their order, so this is a depth-first search over
// sets of units, which remembers the sets that lead nowhere. That is exponential in the units at
// worst, but a step that can hinder no other is taken without a choice.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "gangfit/detail/moves/draft.h"
#include "gangfit/detail/moves/signed_room.h"

namespace gangfit::detail {

// It follows one draft, and borrows all that it is given.
class StepOrder {
 public:
  StepOrder(StepSimulator& simulator, const DraftPods& pods, const Draft& draft)
      : simulator_(&simulator),
        movers_(&simulator.movers()),
        pods_(&pods),
        draft_(&draft),
        room_(simulator.state()) {
    for (std::size_t i = 0; i < pods.size(); ++i) nodes_.push_back(pods[DraftPodId(i)].home);
  }

  // If the moving units cannot be ordered, returns open units of which one must go too. A pod that
  // has no node yet is taken to vanish, and only amounts and domain rules count.
  std::optional<std::vector<MoveUnitId>> UnitsInTheWay() {
    goal_ = nullptr;
    return Start() ? std::nullopt : std::optional(std::move(in_the_way_));
  }

  // Has FindRoom place each step, and returns the route if the goal holds after some order.
  // REQUIRES: every pod of a moving unit has its node.
  std::optional<Route> Simulate(const Goal& goal) {
    goal_ = &goal;
    has_tried_the_goal_ = false;
    Start();
    return std::exchange(route_, std::nullopt);
  }

  // Returns whether the last call of Simulate got through all the steps.
  [[nodiscard]] bool has_tried_the_goal() const { return has_tried_the_goal_; }

 private:
  static DraftPodId IdOf(MoverId pod) { return DraftPodId(pod.index()); }

  bool Start() {
    is_done_.assign(draft_->moving().size(), false);
    dead_ends_.clear();
    in_the_way_.clear();
    return Finish(is_done_.size());
  }

  // Returns whether the search is over. The units that the draft chose last make way for the
  // earlier ones, so they are tried first.
  bool Finish(std::size_t left) {
    if (left == 0 && goal_ != nullptr) {
      has_tried_the_goal_ = true;
      route_ = goal_->Reached();
    }
    if (left == 0) return true;
    if (simulator_->budget().IsExhausted() || dead_ends_.contains(is_done_)) return false;
    for (std::size_t i = is_done_.size(); i-- > 0;) {
      if (is_done_[i]) continue;
      const MoveUnitId unit = draft_->moving()[i];
      const StepSimulator::Mark start = simulator_->Now();
      const bool is_valid = Take(unit) && (goal_ == nullptr || IsPlaced(unit));
      is_done_[i] = true;
      const bool is_over = is_valid && Finish(left - 1);
      const bool is_final = is_over || (is_valid && goal_ == nullptr && HindersNone(unit));
      is_done_[i] = false;
      TakeBack(unit);
      simulator_->UndoTo(start);
      if (is_over) return true;
      if (is_final) break;
    }
    simulator_->budget().Charge(10);
    dead_ends_.insert(is_done_);
    return false;
  }

  bool IsPlaced(MoveUnitId unit) {
    std::vector<Slot> nodes;
    for (const MoverId pod : (*movers_)[unit].pods) nodes.push_back(draft_->NodeOf(IdOf(pod)));
    return simulator_->Move(unit, {.nodes = nodes});
  }

  // Returns whether no unit that is still to move is of its gang, or goes to one of its nodes.
  [[nodiscard]] bool HindersNone(MoveUnitId unit) const {
    const MoveUnit& own = (*movers_)[unit];
    const auto shares_a_node = [&](MoverId other) {
      const Slot node = draft_->NodeOf(IdOf(other));
      return node.valid() && std::any_of(own.pods.begin(), own.pods.end(), [&](MoverId pod) {
               return draft_->NodeOf(IdOf(pod)) == node;
             });
    };
    for (std::size_t i = 0; i < is_done_.size(); ++i) {
      const MoveUnit& other = (*movers_)[draft_->moving()[i]];
      if (!is_done_[i] && (other.gang == own.gang ||
                           std::any_of(other.pods.begin(), other.pods.end(), shares_a_node)))
        return false;
    }
    return true;
  }

  void SetNode(MoverId pod, Slot node) {
    const Amounts& demand = (*movers_)[pod].demand;
    if (const Slot old = std::exchange(nodes_[IdOf(pod)], node); old.valid())
      room_.Add(old, demand, 1);
    if (node.valid()) room_.Add(node, demand, -1);
  }

  // Moves the unit, and returns whether that is valid. Either way, TakeBack undoes it.
  bool Take(MoveUnitId unit) {
    const MoverIds& pods = (*movers_)[unit].pods;
    for (const MoverId pod : pods) SetNode(pod, Slot());
    return std::all_of(pods.begin(), pods.end(), [&](MoverId pod) {
      const Slot node = draft_->NodeOf(IdOf(pod));
      if (node.valid() && !Admits(pod, node)) return false;
      SetNode(pod, node);
      return true;
    });
  }

  void TakeBack(MoveUnitId unit) {
    for (const MoverId pod : (*movers_)[unit].pods) SetNode(pod, (*movers_)[pod].home);
  }

  // Returns whether the pod fits on the node now. If not, it adds the open units that are to blame
  // to `in_the_way_`.
  bool Admits(MoverId pod, Slot node) {
    simulator_->budget().Charge(pods_->rules().WorkOf(IdOf(pod)));
    if (!room_.Covers(node, (*movers_)[pod].demand)) {
      for (const MoverId other : movers_->On(node))
        draft_->AddIfOpen((*movers_)[other].unit, in_the_way_);
      return false;
    }
    const DomainRule* const rule =
        pods_->rules().BrokenBy(IdOf(pod), node, [&](DraftPodId other) { return nodes_[other]; });
    if (rule != nullptr) draft_->AddUnitsAgainst(*rule, node, in_the_way_);
    return rule == nullptr;
  }

  StepSimulator* simulator_;
  const Movers* movers_;
  const DraftPods* pods_;
  const Draft* draft_;
  SignedRoom room_;                   // after the steps that are done
  IdVector<DraftPodId, Slot> nodes_;  // likewise

  const Goal* goal_ = nullptr;  // set only during Simulate
  std::vector<bool> is_done_;   // by position among the moving units
  std::set<std::vector<bool>> dead_ends_;
  std::vector<MoveUnitId> in_the_way_;
  std::optional<Route> route_;
  bool has_tried_the_goal_ = false;
};

}  // namespace gangfit::detail
