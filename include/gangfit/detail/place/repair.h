// Moves some of a gang's running pods so that its lost ones can be replaced.
//
// The unit that moves is a whole copy of a leaf. The best repair evicts no other gang's pod, or
// else those of the lowest top rank; then it has the lowest cost of moved and evicted pods
// together, and then the fewest moved pods.
//
// Under one ceiling on the victims' rank, it is depth-first branch and bound on which copies move
// (unit_choices.h). FindRoom says whether the moves so far suffice, and at what price. A
// relaxation in which every undecided copy and every victim has left says whether any more moves
// could. The ceiling begins at no eviction; failing that it begins at the top, and falls below each
// repair that is found until there is none. The search is exponential in the copies at worst, and
// ends with its budget. The damaged copies are tried first, and most often suffice.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/place/gang_shape.h"
#include "gangfit/detail/place/movable_members.h"
#include "gangfit/detail/place/proposal.h"
#include "gangfit/detail/place/unit_choices.h"
#include "gangfit/detail/preempt/quorum.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/search/solve.h"

namespace gangfit::detail {

// Returns how many running members would lie in a copy or a group that is not met, beside the pods
// of a plan.
inline std::int64_t CountStranded(const Group& root, absl::Span<const GangPod> members,
                                  absl::Span<const PlacedPod> placed) {
  Quorum quorum(root);
  std::set<std::pair<PartId, std::int32_t>> counted;
  const auto count = [&](const auto& pod) {
    const PartId leaf = quorum.Leaf(pod.group, pod.index);
    if (leaf.valid() && counted.emplace(leaf, pod.index).second) quorum.Count(leaf, 1);
  };
  std::for_each(members.begin(), members.end(), count);
  std::for_each(placed.begin(), placed.end(), count);
  return std::count_if(members.begin(), members.end(), [&](const GangPod& pod) {
    const PartId leaf = quorum.Leaf(pod.group, pod.index);
    return pod.node.valid() && leaf.valid() && quorum.Broken(leaf).valid();
  });
}

// What makes a plan with moves a repair.
struct RepairGoal {
  std::int64_t most_stranded = 0;  // running pods that it may leave in parts that are not met
  std::int64_t fewest_added = 0;   // pods beyond those that move; only the bound reads it
};

// The search for the best repair under the limits of one request.
class RepairSearch {
 public:
  // `base` is the request for the gang as it runs.
  RepairSearch(const PlaceContext& context, const MovableMembers& members, const RoomRequest& base,
               RepairGoal goal, WorkBudget& budget)
      : context_(&context),
        members_(&members),
        base_(&base),
        goal_(goal),
        budget_(&budget),
        choices_(members.copies),
        may_all_return_(MayAllReturn()) {}

  // Returns the best repair that it finds, or else a proposal that is not placed. Only its proof
  // says whether that is final.
  Proposal Run() && {
    const std::vector<MoveUnitId> copies = choices_.OpenUnits();
    if (!copies.empty() && MayFit()) {
      for (const bool all : {false, true}) {
        for (const MoveUnitId copy : copies) {
          if (all || CopyOf(copy).is_damaged) choices_.Decide(copy, Choice::kMoves);
        }
        if (!best_.is_placed()) Try();
        while (!choices_.moving().empty()) choices_.Reopen(choices_.moving().back());
      }
      Explore(copies);
    }
    best_.proof &= proof_ & Proof::Of(budget_->stop() == Stop::kNone, *budget_);
    return std::move(best_);
  }

 private:
  using Choice = UnitChoices::Choice;
  using Price = std::pair<std::int64_t, std::int64_t>;  // the cost, and then the pods that move

  static constexpr std::int64_t kWorkPerPod = 20;
  static constexpr std::int64_t kWorkPerSolve = 500;
  static constexpr std::int64_t kMostForABound = 200'000;
  static constexpr std::int64_t kMostForATry = 500'000;
  static constexpr std::int64_t kMostForATryPerPod = 1'000;

  [[nodiscard]] const MovableCopy& CopyOf(MoveUnitId id) const {
    return members_->copies[id.index()];
  }

  static void Append(const PodsOnNodes& more, PodsOnNodes& pods) {
    pods.insert(pods.end(), more.begin(), more.end());
  }

  [[nodiscard]] RoomRequest RequestOf(absl::Span<const GangPod> members,
                                      const PodsOnNodes& moving) const {
    budget_->Charge(kWorkPerSolve + kWorkPerPod * (std::ssize(members) + std::ssize(moving)));
    RoomRequest request = *base_;
    request.gang.pods = members;
    request.moving = &moving;
    return request;
  }

  // Whether the gang may enter some hold only for as long as a pod of it stays there.
  [[nodiscard]] bool MayLoseAHold() const {
    return base_->may_enter_holds && base_->held != nullptr && base_->held->has_passable() &&
           !context_->can_be_guest();
  }

  // Whether every copy could be placed just where it is, so that moving more never hurts.
  [[nodiscard]] bool MayAllReturn() const {
    Gang loose{context_->gang().root};
    if (MayLoseAHold() ||
        AnyGroup(loose.root, [](const Group& group) { return group.exclusive.has_value(); }))
      return false;
    ForEachGroup(loose.root, [](Group& group, const std::string& /*stem*/) {
      group.min_pods = group.min_groups = group.min_replicas = 0;
    });
    if (const auto& rule = loose.root.together; rule && loose.root.required.empty())
      loose.root.required = rule->level;
    Plan plan{context_->name(), Verdict::kPlaced};
    PodsOnNodes all;
    for (const MovableCopy& copy : members_->copies) {
      Append(copy.records, all);
      for (const auto& [node, pod] : copy.records)
        plan.pods.push_back(
            {pod->group, pod->index, pod->node, {pod->Devices().begin(), pod->Devices().end()}});
    }
    RoomRequest request = RequestOf(members_->fixed, all);
    request.victims = nullptr;
    bool may_return = false;
    WithMostRoom(request, [&](const Request& gang, const Problem& /*problem*/) {
      std::vector<NodeMask> masks = gang.options->masks;
      masks.insert(masks.end(), gang.closed.begin(), gang.closed.end());
      may_return = context_->verifier()(*gang.state, members_->fixed, loose, plan, masks).ok();
    });
    return may_return;
  }

  // False if no choice for the open copies can work. Each of those moves, or if that may hurt,
  // counts as placed and takes no room.
  bool MayFit() {
    std::vector<GangPod> members = members_->fixed;
    PodsOnNodes absent;
    std::int64_t needed = goal_.fewest_added;
    for (std::size_t i = 0; i < members_->copies.size(); ++i) {
      const MovableCopy& copy = members_->copies[i];
      const Choice choice = choices_.ChoiceOf(MoveUnitId(i));
      if (choice != Choice::kStays) Append(copy.records, absent);
      if (choice == Choice::kMoves || (choice == Choice::kOpen && may_all_return_)) {
        needed += std::ssize(copy.pods);
        continue;
      }
      for (const GangPod& pod : copy.pods)
        members.emplace_back(pod).node = choice == Choice::kStays ? pod.node : Slot();
    }
    if (base_->victims != nullptr) budget_->Charge(base_->victims->Open().victims().size());
    Outcome outcome;
    WithMostRoom(RequestOf(members, absent), [&](const Request& gang, const Problem& given) {
      Problem problem = given;
      problem.DropPreferences();
      const CapacityMeasures measures(problem, *gang.state, *gang.index);
      WorkBudget part = budget_->SubBudget(kMostForABound);
      outcome = RunSolver(problem, measures, gang.state->free(), {}, part);
      budget_->Absorb(part);
    });
    return !outcome.proved || (outcome.best && outcome.best->pods >= needed);
  }

  // Keeps the repair with just the moves so far, if there is one and it is the best yet.
  void Try() {
    std::vector<GangPod> members = members_->fixed;
    PodsOnNodes moving;
    for (const MoveUnitId copy : choices_.moving()) Append(CopyOf(copy).records, moving);
    for (std::size_t i = 0; i < members_->copies.size(); ++i) {
      const std::vector<GangPod>& pods = members_->copies[i].pods;
      if (choices_.ChoiceOf(MoveUnitId(i)) != Choice::kMoves)
        members.insert(members.end(), pods.begin(), pods.end());
    }
    if (moving.empty() || budget_->IsExhausted()) return;
    RoomRequest request = RequestOf(members, moving);
    std::vector<Eviction> moves;
    for (const auto& [node, pod] : moving)
      moves.push_back({pod->name, pod->node, EvictionReason::kMoved});
    const PodsDown down(context_->scene().budgets(), moves);
    if (!down.are_admitted()) return;
    HeldNodes held;
    if (MayLoseAHold()) {
      held = context_->HeldFrom(members);
      request.held = &held;
    }
    request.work_limit = std::min(
        budget_->Remaining(),
        WorkLimitOf(request, kMostForATry + kMostForATryPerPod * PodsIn(context_->gang().root)));
    const auto is_a_repair = [&](const Plan& plan) { return IsARepair(members, plan); };
    Proposal found = Propose(*context_, request, is_a_repair);
    budget_->Charge(found.plan.work);
    if (!found.is_placed() || !is_a_repair(found.plan)) {
      // Another placement with the same moves might have been a repair.
      proof_ &= found.is_placed() ? Proof(Proof::Gap::kInexactStep) : found.proof;
      return;
    }
    if (found.evicts_others()) proof_ &= found.proof;  // there may be cheaper victims
    Price price = PriceOfMoves();
    price.first += found.price.cost;
    if (IsBeaten(price)) return;
    found.plan.evictions.insert(found.plan.evictions.end(), moves.begin(), moves.end());
    SortByPod(found.plan.evictions);
    found.plan.lacking -= std::ssize(moving);
    best_ = std::move(found);
    best_price_ = price;
  }

  // The best plan of an elastic gang may leave out what moved, in favour of other pods.
  [[nodiscard]] bool IsARepair(absl::Span<const GangPod> members, const Plan& plan) const {
    const Group& root = context_->gang().root;
    const GangPaths paths(root);
    std::map<const Group*, std::int64_t> owed;
    for (const MoveUnitId copy : choices_.moving())
      owed[CopyOf(copy).leaf] += std::ssize(CopyOf(copy).pods);
    for (const PlacedPod& pod : plan.pods) --owed[paths.Find(pod.group)];
    return std::all_of(owed.begin(), owed.end(),
                       [](const auto& entry) { return entry.second <= 0; }) &&
           CountStranded(root, members, plan.pods) <= goal_.most_stranded;
  }

  [[nodiscard]] Price PriceOfMoves() const {
    Price price{choices_.cost(), 0};
    for (const MoveUnitId copy : choices_.moving()) price.second += std::ssize(CopyOf(copy).pods);
    return price;
  }

  [[nodiscard]] bool IsBeaten(Price price) const {
    return best_.is_placed() && price >= best_price_;
  }

  // Whether moving one more of these copies could beat the best repair.
  [[nodiscard]] bool MayGainByOneOf(absl::Span<const MoveUnitId> copies) const {
    const Price so_far = PriceOfMoves();
    return std::any_of(copies.begin(), copies.end(), [&](MoveUnitId id) {
      const MovableCopy& copy = CopyOf(id);
      return !IsBeaten({so_far.first + copy.cost, so_far.second + std::ssize(copy.pods)});
    });
  }

  // Tries the moves so far with each further set of these copies, which are the open ones.
  void Explore(absl::Span<const MoveUnitId> open) {
    const auto may_gain = [&](std::size_t kept) {
      budget_->Charge(members_->copies.size());
      if (budget_->IsExhausted() || !MayGainByOneOf(open.subspan(kept))) return false;
      if (std::ssize(choices_.moving()) < UnitChoices::kDeepest) return kept == 0 || MayFit();
      proof_ &= Proof(Proof::Gap::kInexactStep);
      return false;
    };
    choices_.MoveOneOf(open, may_gain, [&](std::size_t kept) {
      if (!IsBeaten(PriceOfMoves())) Try();
      Explore(open.subspan(kept + 1));
    });
  }

  const PlaceContext* context_;
  const MovableMembers* members_;
  const RoomRequest* base_;
  RepairGoal goal_;
  WorkBudget* budget_;
  UnitChoices choices_;  // by copy
  bool may_all_return_;

  Proposal best_;
  Price best_price_;
  Proof proof_;  // that each set of moves that was turned down deserved it
};

// Whether a proposal should be followed by a search for a repair. One that already needs victims or
// held nodes stands as it is.
inline bool MayRepair(const PlaceContext& context, const Proposal& proposal) {
  return context.gang().repair && !proposal.evicts_others() && !proposal.enters_holds &&
         context.IsRunning() && !proposal.proof.was_interrupted();
}

// Returns the best repair of a gang that FindRoom could not place, or placed with pods stranded. If
// it finds none, it returns `unmoved` with what it has proved. `request` is the one that gave
// `unmoved`.
inline Proposal Repair(const PlaceContext& context, RoomRequest request, Proposal unmoved) {
  const Group& root = context.gang().root;
  const bool is_down = !unmoved.is_placed();
  const std::int64_t stranded =
      is_down ? INT64_MAX : CountStranded(root, context.members(), unmoved.plan.pods);
  if (stranded == 0) return unmoved;
  // Victims and held nodes are only for reaching the minimum.
  VictimSource* const victims = is_down ? request.victims : nullptr;
  request.may_enter_holds = request.may_enter_holds && is_down;
  request.victims = nullptr;
  request.no_free_room.reset();

  const MovableMembers members(context);
  std::int64_t work = unmoved.plan.work;
  const auto new_budget = [&] {
    return WorkBudget(request.work_limit.value_or(DefaultWorkLimit(request, unmoved.plan.lacking)),
                      context.options());
  };
  WorkBudget budget = new_budget();
  const auto search = [&](std::int64_t most_stranded) {
    // A gang that is down may be met by its pods moving from one copy to another.
    const RepairGoal goal{most_stranded, is_down ? 0 : 1};
    return RepairSearch(context, members, request, goal, budget).Run();
  };
  // A search that allows more leaves the proof of an earlier one to matter only for `optimal`.
  Proposal best = search(0);
  const auto widen = [&] {
    const Proof narrower = best.proof;
    best = search(stranded - 1);
    if (best.is_placed()) best.proof &= narrower;
  };
  if (!best.is_placed() && stranded > 1 && IsElastic(root)) widen();
  const Proof without_victims = best.proof;
  if (!best.is_placed() && victims != nullptr && !best.proof.was_interrupted()) {
    request.victims = victims;
    work += budget.spent();
    budget = new_budget();
    widen();
  }
  while (best.evicts_others()) {
    request.limits.ceiling = best.price.top_rank - 1;
    Proposal lower = search(stranded - 1);
    if (!lower.is_placed()) {
      best.proof &= lower.proof;
      break;
    }
    lower.proof &= without_victims;
    best = std::move(lower);
  }

  const Proof proof = best.proof & unmoved.proof;
  Proposal result = std::move(best.is_placed() ? best : unmoved);
  result.proof = proof;
  result.plan.work = work + budget.spent();
  result.plan.optimal = result.plan.optimal && proof.is_complete();
  if (result.plan.verdict == Verdict::kInfeasible && !proof.is_complete()) {
    result.plan.verdict = Verdict::kUndecided;
    result.plan.reason = Reason::kPlanningBudgetExceeded;
  }
  return result;
}

}  // namespace gangfit::detail
