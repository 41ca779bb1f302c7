// How FindRoom looks for room.
//
// It widens the room in stages, and stops at the first in which the gang's minimum fits:
//   1. Free room outside other gangs' holds.
//   2. Free room with the passable holds entered, for just the minimum if the limits say so.
//   3. The room of victims: the cheapest, and of equally cheap ones those outside the holds.
// Free room is idle room, and if the options say so that of releasing pods too, which is used only
// where it gives a better placement.
//
// The gang is compiled once, and a stage changes only the state's room and the contents of the
// masks. A stage that is undecided leads on to the next just as one that is proved to fail does,
// but leaves a gap in the proof. Each stage gets the work that the earlier ones have left, and
// never less than half the budget, so that a hard one cannot starve the rest. Most gangs need one
// solve.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/proof.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/preempt/node_closures.h"
#include "gangfit/detail/solver/report/report.h"
#include "gangfit/detail/solver/search/solve.h"
#include "gangfit/detail/state/lent_room.h"

namespace gangfit::detail {

// A request's gang, compiled against the room and the closed nodes of one stage at a time. It
// begins on idle room outside the holds, and gives back what it has borrowed when it is destroyed.
class RoomView {
 public:
  explicit RoomView(const RoomRequest& request)
      : room_(&request),
        closures_(*request.gang.state, {request.barriers.begin(), request.barriers.end()},
                  HasHolds(request) ? &request.held->all : nullptr),
        request_(WithMasks(request.gang, closures_)),
        problem_(request_.Compile(request_.gang->root)),
        moving_(state(), request.moving != nullptr ? *request.moving : PodsOnNodes()),
        releasing_(state(), {}) {}

  [[nodiscard]] const Request& request() const { return request_; }
  // Null if the gang is past the limit on shapes.
  [[nodiscard]] const Problem* problem() const { return problem_ ? &*problem_ : nullptr; }
  NodeClosures& closures() { return closures_; }

  [[nodiscard]] bool MayEnterHolds() const {
    return room_->may_enter_holds && HasHolds(*room_) && room_->held->has_passable();
  }
  [[nodiscard]] bool MayUseReleasing() const {
    return request_.options->use_releasing && !state().releasing().empty();
  }

  // Both do nothing where the gang may not.
  void EnterHolds(bool enters) {
    if (MayEnterHolds())
      closures_.ReplaceFixed(enters ? room_->held->impassable : room_->held->all);
  }
  void UseReleasing(bool uses) {
    if (!MayUseReleasing() || std::exchange(uses_releasing_, uses) == uses) return;
    releasing_.Replace(uses ? ReleasingPods(state()) : PodsOnNodes());
    closures_.SetReleasingGone(uses);
    closures_.Refresh();
  }

  // Tells the victims' tables that the borrowed room differs from what they last saw or next will.
  void TouchBorrowedNodes(Victims& victims) const {
    for (const LentRoom* lent : {&moving_, &releasing_}) {
      for (const auto& [node, pod] : lent->pods()) victims.Touch(node);
    }
  }

 private:
  static bool HasHolds(const RoomRequest& request) {
    return request.held != nullptr && !request.held->empty();
  }
  static Request WithMasks(Request request, const NodeClosures& closures) {
    request.closed = closures.masks();
    return request;
  }
  [[nodiscard]] State& state() const { return *request_.state; }

  const RoomRequest* room_;
  NodeClosures closures_;
  Request request_;
  std::optional<Problem> problem_;
  LentRoom moving_;
  LentRoom releasing_;
  bool uses_releasing_ = false;
};

// Carries out one call of FindRoom.
class RoomFinder {
 public:
  // `problem` is the view's.
  RoomFinder(const RoomRequest& request, RoomView& view, const Problem& problem)
      : request_(&request),
        view_(&view),
        problem_(&problem),
        work_limit_(request.work_limit.value_or(DefaultWorkLimit(request, problem))) {}

  FoundRoom Run() && {
    FoundRoom found =
        request_->no_free_room ? FoundRoom{.proof = *request_->no_free_room} : OnFreeRoom();
    if (GoesOn(found) && !request_->no_free_room && view_->MayEnterHolds()) {
      view_->EnterHolds(true);
      found =
          Widened(found.proof, request_->limits.minimum_only ? MinimumOnFreeRoom() : OnFreeRoom());
    }
    if (GoesOn(found) && request_->victims != nullptr) {
      const Proof without_victims = found.proof;
      found = WithCheapestVictims();
      found.proof &= without_victims;
    }
    found.lacking = problem_->LackingPods();
    found.work = work_;
    found.out_of_reach = std::move(out_of_reach_);
    return found;
  }

 private:
  static bool GoesOn(const FoundRoom& found) {
    return !found.placement && !found.proof.was_interrupted();
  }

  // Returns the result of a stage whose room includes that of an earlier one that found nothing. If
  // it finds nothing either, its proof covers both.
  static FoundRoom Widened(Proof earlier, FoundRoom wider) {
    if (wider.placement) wider.proof &= earlier;
    return wider;
  }

  [[nodiscard]] WorkBudget NextShare() const {
    return {std::max(work_limit_ - work_, work_limit_ / 2), *request_->gang.options};
  }

  FoundRoom OnFreeRoom() {
    view_->UseReleasing(false);
    WorkBudget budget = NextShare();
    Outcome idle = SolveBest(view_->request(), *problem_, budget);
    work_ += budget.spent();
    const Proof proof = Proof::Of(idle.proved, budget);
    if (!view_->MayUseReleasing() || proof.was_interrupted() ||
        (idle.best && IsFlawless(*problem_, *idle.best)))
      return Named(std::move(idle.best), proof);

    view_->UseReleasing(true);
    budget = NextShare();
    Outcome wider = SolveBest(view_->request(), *problem_, budget);
    work_ += budget.spent();
    const bool is_better = wider.best && (!idle.best || wider.best->BetterThan(*idle.best));
    view_->UseReleasing(is_better);
    return Named(std::move(is_better ? wider.best : idle.best), Proof::Of(wider.proved, budget));
  }

  FoundRoom MinimumOnFreeRoom() {
    FoundRoom idle = Minimum(/*uses_releasing=*/false);
    if (!GoesOn(idle) || !view_->MayUseReleasing()) return idle;
    return Minimum(/*uses_releasing=*/true);
  }

  FoundRoom Minimum(bool uses_releasing) {
    view_->UseReleasing(uses_releasing);
    const Request& gang = view_->request();
    WorkBudget budget = NextShare();
    Outcome outcome = RunSolver(*problem_, CapacityMeasures(*problem_, *gang.state, *gang.index),
                                gang.state->free(),
                                {.stop_at_first_solution = true, .minimum_only = true}, budget);
    work_ += budget.spent();
    return Named(std::move(outcome.best), Proof::Of(outcome.proved, budget));
  }

  // The search with the holds entered comes first, since it settles the matter unless its placement
  // really uses them.
  FoundRoom WithCheapestVictims() {
    view_->UseReleasing(true);
    view_->EnterHolds(true);
    Preemptor& preemptor = request_->victims->Open();
    view_->closures().Follow(preemptor.victims());
    view_->TouchBorrowedNodes(preemptor.victims());
    FoundRoom found = WithVictims(preemptor);
    const bool is_settled = found.placement ? !found.enters_holds : found.proof.is_complete();
    if (view_->MayEnterHolds() && !is_settled && !found.proof.was_interrupted()) {
      view_->EnterHolds(false);
      FoundRoom outside = WithVictims(preemptor);
      const Proof both = found.proof & outside.proof;
      if (outside.placement && (!found.placement || outside.price <= found.price))
        found = std::move(outside);
      found.proof = both;
    }
    view_->TouchBorrowedNodes(preemptor.victims());
    return found;
  }

  FoundRoom WithVictims(Preemptor& preemptor) {
    Victims& victims = preemptor.victims();
    const Victims::Mark start = victims.Now();
    WorkBudget budget = NextShare();
    Preemption chosen;
    for (;;) {
      const Victims::Mark mark = victims.Now();
      chosen =
          preemptor.Solve(view_->request(), *problem_, view_->closures(), request_->limits, budget);
      const Vetoes vetoes = request_->victims->Veto(chosen.victims);
      if (vetoes.pods.empty()) break;
      victims.Undo(mark);
      for (const VictimId id : vetoes.pods) {
        victims.SetFate(id, Fate::kSpared);
        if (vetoes.are_out_of_reach) out_of_reach_.push_back(victims[id].node);
      }
    }
    work_ += budget.spent();
    FoundRoom found =
        Named(std::move(chosen.outcome.best), Proof::Of(chosen.outcome.proved, budget));
    victims.Undo(start);
    if (!found.placement) return found;
    for (const ChosenVictim& each : chosen.victims) found.price.Add(victims[each.id]);
    found.victims = std::move(chosen.victims);
    return found;
  }

  // Names the pods and devices of a solution, which needs the state that it was found on.
  FoundRoom Named(std::optional<Solution>&& solution, Proof proof) {
    if (!solution) return {.proof = proof};
    FoundRoom found{.placement = NamePlacement(view_->request(), *problem_, *std::move(solution)),
                    .proof = proof};
    if (!found.placement) {
      found.proof &= Proof(Proof::Gap::kInexactStep);
    } else if (view_->MayEnterHolds()) {
      found.enters_holds =
          std::any_of(found.placement->pods.begin(), found.placement->pods.end(),
                      [&](const PlacedPod& pod) { return request_->held->Contains(pod.node); });
    }
    return found;
  }

  const RoomRequest* request_;
  RoomView* view_;
  const Problem* problem_;
  std::int64_t work_limit_;
  std::int64_t work_ = 0;
  std::vector<Slot> out_of_reach_;
};

}  // namespace gangfit::detail
