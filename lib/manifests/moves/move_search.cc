#include "lib/manifests/moves/move_search.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/flavors.h"
#include "lib/manifests/common/sizes.h"
#include "lib/manifests/moves/blockers.h"
#include "lib/manifests/moves/movable_gangs.h"
#include "lib/manifests/moves/step_replay.h"
#include "lib/manifests/moves/stepwise.h"
#include "lib/manifests/turns/gang_relations.h"
#include "lib/manifests/turns/gang_turn.h"

namespace gangfit::manifests {
namespace {

constexpr int kMostSearches = 12;  // for one choice of flavors
constexpr int kSearchesBeforeStrict = 3;
constexpr int kLastSearchToReplan = 4;
constexpr std::int64_t kNoPlanAtAnyCost = INT64_MAX;

// Returns the manifest's gang that the goal is to fit, or null. A malformed goal has none, so that
// the session refuses it.
const InputGang* FindWorkloadToFit(const MoveGoal& goal, const Input& input) {
  if (goal.fit.empty() || !goal.empty.empty() || goal.free || goal.max_cost.value_or(0) < 0)
    return nullptr;
  for (const std::vector<InputGang>* gangs : {&input.gangs, &input.unplanned}) {
    for (const InputGang& gang : *gangs) {
      if (gang.workload && gang.request.gang.root.name == goal.fit) return &gang;
    }
  }
  return nullptr;
}

// One call of SearchMoves. It borrows all that it is given.
class MoveSearch {
 public:
  MoveSearch(const MoveGoal& goal, const MoveOptions& options, TurnState& state)
      : goal_(&goal),
        options_(&options),
        state_(&state),
        fit_(FindWorkloadToFit(goal, state.input())) {}

  absl::StatusOr<MovePlan> Run(bool names_blockers) && {
    std::optional<MovePlan> plan = fit_ != nullptr ? AnswerWithNoStep() : std::nullopt;
    if (!plan) {
      const std::vector<GangRequest> ways = WaysToFit();
      plan = InBestWay(ways);
      if (names_blockers && status_.ok()) NameBlockers(ways.front(), *plan);
    }
    if (!status_.ok()) return status_;
    plan->work = work_;
    return *std::move(plan);
  }

 private:
  struct Outcome {
    MovePlan plan;
    std::int64_t bound = 0;  // no valid plan costs less
  };

  Session& session() { return state_->session(); }

  // Places the gang of `fit` as its turn would. After an error it returns an undecided plan.
  Plan TakeTurn() {
    absl::StatusOr<Answer> answer = AnswerOf(*fit_, {}, *state_);
    status_.Update(answer.status());
    if (answer.ok()) work_ += answer->plan().work;
    return answer.ok() ? std::move(answer->plan()) : Plan();
  }

  // Returns the answer if the gang fits as it is, or if no room would let it.
  std::optional<MovePlan> AnswerWithNoStep() {
    Plan plan = TakeTurn();
    if (plan.verdict == Verdict::kPlaced)
      return MovePlan{.verdict = MoveVerdict::kPlanned, .optimal = true, .fitted = std::move(plan)};
    if (!fit_->ruling && (FoundNoRoom(plan) || plan.reason == Reason::kRuleNotEvaluated)) {
      // A quota that an ignored rule might lift leaves nothing to search for either.
      if (!WaysToFit().empty()) return std::nullopt;
    }
    return MovePlan{.verdict = plan.verdict == Verdict::kUndecided ? MoveVerdict::kUndecided
                                                                   : MoveVerdict::kInfeasible,
                    .reason = MoveReason::kNoRoom,
                    .message = std::move(plan.message)};
  }

  // Returns the gang of `fit` with each choice of flavors that its quotas allow. Any other goal has
  // one way, which is not used.
  [[nodiscard]] std::vector<GangRequest> WaysToFit() const {
    if (fit_ == nullptr) return {{}};
    const Workload& workload = *fit_->workload;
    std::vector<GangRequest> ways;
    for (const FlavorChoice& choice :
         workload.flavor_choices.empty() ? std::vector<FlavorChoice>(1) : workload.flavor_choices) {
      GangRequest request = fit_->request;
      ApplyFlavors(choice, state_->topologies(), state_->input().loaded.nodes, request.gang.root);
      if (!QuotaCheck(workload, workload.BillWith(choice), state_->accounts())
               .Shortage(request.gang.root, Size::kMinimum))
        ways.push_back(std::move(request));
    }
    return ways;
  }

  MovePlan InBestWay(const std::vector<GangRequest>& ways) {
    // Undecided comes before infeasible, since only all ways together prove that.
    const auto rank = [](const MovePlan& plan) {
      return std::tuple(plan.verdict != MoveVerdict::kPlanned,
                        plan.verdict == MoveVerdict::kInfeasible, plan.cost,
                        plan.reason != MoveReason::kMaxCost);
    };
    std::optional<MovePlan> best;
    std::int64_t bound = kNoPlanAtAnyCost;
    for (const GangRequest& way : ways) {
      Outcome outcome = Solve(way);
      bound = std::min(bound, outcome.bound);
      if (!best || rank(outcome.plan) < rank(*best)) best = std::move(outcome.plan);
    }
    best->optimal = best->verdict == MoveVerdict::kPlanned && best->cost <= bound;
    return *std::move(best);
  }

  // Searches for one way to fit, with more restrictions after each plan that breaks a rule.
  Outcome Solve(const GangRequest& way) {
    MovableGangs movables(*state_, goal_->fit);
    const std::string gap = GapInProof(movables);
    MoveProblem problem = Completed(movables.Problem(Caution::kSound), way, movables, false);
    Outcome outcome{Search(problem)};
    MovePlan& plan = outcome.plan;
    if (plan.verdict == MoveVerdict::kInfeasible) {
      if (gap.empty()) return {std::move(plan), kNoPlanAtAnyCost};
      plan.verdict = MoveVerdict::kUndecided;
      plan.message += ", but this is not evaluated: " + gap;
    }
    if (plan.optimal && gap.empty()) outcome.bound = plan.cost;
    bool is_fit_strict = false;
    for (int searches = 1; plan.verdict == MoveVerdict::kPlanned; ++searches) {
      const Obstacle obstacle = Verify(movables, plan);
      if (obstacle.message.empty()) break;
      if (obstacle.is_a_refused_pod && searches <= kLastSearchToReplan &&
          TryOtherDestinations(problem, movables, plan))
        break;
      const bool is_hopeless = obstacle.is_of_gang_to_fit && is_fit_strict;
      is_fit_strict = is_fit_strict || obstacle.is_of_gang_to_fit;
      plan = MovePlan();
      if (!is_hopeless && searches < kMostSearches) {
        const Caution caution =
            searches < kSearchesBeforeStrict ? Caution::kCareful : Caution::kStrict;
        problem = Completed(movables.Problem(caution), way, movables, is_fit_strict);
        plan = Search(problem);
      }
      if (plan.verdict != MoveVerdict::kPlanned &&
          plan.reason != MoveReason::kPlanningBudgetExceeded)
        plan = {.reason = obstacle.is_of_gang_to_fit ? MoveReason::kNoRoom : MoveReason::kUnmovable,
                .message = obstacle.message};
    }
    return outcome;
  }

  // Returns why the first search may lose a valid plan, or the empty string.
  [[nodiscard]] std::string GapInProof(const MovableGangs& movables) const {
    if (fit_ != nullptr) {
      if (fit_->workload->quorum) return Workload::Quorum::kRule;
      for (const auto& [path, notice] : fit_->workload->notices) {
        if (MayAdmit(notice.effect) || notice.effect == Effect::kMayTolerate) return notice.rule;
      }
    }
    const std::int32_t priority = std::max(
        movables.top_priority(), fit_ != nullptr ? fit_->request.gang.priority : INT32_MIN);
    for (const InputGang* gang : state_->promised()) {
      for (const Workload::Promise& promise : gang->workload->promises) {
        if (gang == fit_ || promise.priority < priority)
          return detail::Format("who may use the room that {} is promised on {}",
                                gang->request.gang.root.name, promise.node);
      }
    }
    return movables.gap_in_proof();
  }

  // Completes a problem that has only the movable gangs. It adds the gang of `fit`, a scenario's
  // gangs, and the room that is not free.
  MoveProblem Completed(MoveProblem problem, const GangRequest& way, const MovableGangs& movables,
                        bool is_fit_strict) {
    AddGangToFit(way, movables, is_fit_strict, problem.gangs);
    for (const InputGang& gang : state_->input().gangs) {
      if (!gang.workload) problem.gangs.push_back(gang.request);
    }
    // A node can be emptied though a pod is nominated there.
    std::vector<Pod>& pods = problem.changes.pods;
    const std::size_t first_promise = pods.size();
    state_->AddPromisedRoom(fit_, INT32_MIN, problem.changes);
    for (std::size_t i = first_promise; i < pods.size(); ++i) pods[i].permanent = true;
    KeepCordonedNodesTaken(problem.changes);
    return problem;
  }

  // `gangs` has the movable ones, which it keeps off the nodes where the gang has been promised
  // room.
  void AddGangToFit(GangRequest request, const MovableGangs& movables, bool is_strict,
                    std::vector<GangRequest>& gangs) {
    if (fit_ == nullptr) return;
    const Workload& workload = *fit_->workload;
    NodeMask promised{.rule = "room that is promised to " + goal_->fit};
    for (const Workload::Promise& promise : workload.promises)
      promised.deny.push_back(promise.node);
    for (GangRequest& movable : gangs) {
      if (!promised.deny.empty()) movable.options.masks.push_back(promised);
    }
    if (!is_strict) workload.DropStandIns(request.gang.root);
    if (state_->occupancy() != nullptr) {
      GangRelations relations(request.gang.root, workload, *state_->occupancy());
      relations.ExpectMoves(movables.may_move(), is_strict);
      if (relations.open_rule().empty()) relations.Restrict(request);
    }
    gangs.push_back(std::move(request));
  }

  // Calls `plan` with what is left of the budget, on a session that has the problem's changes.
  // After an error it returns an undecided plan.
  MovePlan PlanOn(const MoveProblem& problem,
                  absl::FunctionRef<absl::StatusOr<MovePlan>(const MoveOptions&)> plan) {
    MoveOptions options = *options_;
    if (options.budget > 0) options.budget = std::max<std::int64_t>(1, options.budget - work_);
    absl::StatusOr<MovePlan> found = MovePlan();
    WithChanges(problem.changes, [&] { found = plan(options); });
    status_.Update(found.status());
    if (!found.ok()) return {};
    work_ += found->work;
    return *std::move(found);
  }

  MovePlan Search(const MoveProblem& problem) {
    return PlanOn(problem, [&](const MoveOptions& options) {
      return session().PlanMoves(*goal_, problem.gangs, options);
    });
  }

  // Tries other destinations for the plan's units. Returns whether that has made it valid.
  bool TryOtherDestinations(const MoveProblem& problem, MovableGangs& movables, MovePlan& plan) {
    MovePlan replanned = PlanOn(problem, [&](const MoveOptions& options) {
      return ReplanStepwise(plan, *goal_, options, problem, movables, *state_);
    });
    if (replanned.verdict != MoveVerdict::kPlanned) return false;
    bool is_valid = false;
    WithChanges(problem.changes,
                [&] { is_valid = session().CheckMoves(*goal_, problem.gangs, replanned).ok(); });
    if (!is_valid || !Verify(movables, replanned).message.empty()) return false;
    plan = std::move(replanned);
    return true;
  }

  // Where a pending pod tolerates cordons, the session knows them only as taints.
  void KeepCordonedNodesTaken(Changes& changes) const {
    if (!goal_->free || !state_->input().surroundings) return;
    for (const std::string& node : state_->input().surroundings->tainted_for_cordons)
      changes.pods.push_back({.name = "the cordon of " + node,
                              .node = node,
                              .requests = {{goal_->free->resource, 1}, {"pods", 0}},
                              .permanent = true});
  }

  void WithChanges(const Changes& changes, absl::FunctionRef<void()> act) {
    const absl::StatusOr<CheckpointId> start = session().Checkpoint();
    status_.Update(start.status());
    if (!status_.ok()) return;
    status_.Update(session().Update(changes));
    if (status_.ok()) act();
    status_.Update(session().Rollback(*start));
  }

  struct Obstacle {
    std::string message;             // empty if there is none
    bool is_of_gang_to_fit = false;  // it is the gang of `fit` that fails, after valid steps
    bool is_a_refused_pod = false;   // the rules of all moved pods are evaluated, and one is broken
  };

  // Returns a rule of a moved pod that is not evaluated, or else the first that is broken. Each
  // refused pod is denied the nodes that would refuse it.
  Obstacle PlaySteps(const std::vector<MoveStep>& steps, MovableGangs& movables,
                     StepReplay& replay) {
    Obstacle obstacle;
    for (const MoveStep& step : steps) {
      for (RefusedPod& refused : replay.Play(step)) {
        if (obstacle.message.empty())
          obstacle = {.message = detail::Format(
                          "no plan was found or ruled out in which {} keeps its {}",
                          state_->input().loaded.pods[refused.pod].name, refused.mask.rule),
                      .is_a_refused_pod = true};
        movables.Deny(refused.pod, std::move(refused.mask));
      }
    }
    for (const Pod& pod : replay.moved()) {
      const std::size_t position = state_->FindPod(pod.name).value();
      if (movables.MovableOf(position) != nullptr && !movables.OpenRuleOf(position).empty())
        return {detail::Format("for {}, this is not evaluated: {}", pod.name,
                               movables.OpenRuleOf(position))};
    }
    return obstacle;
  }

  // Returns what keeps the plan from being valid, if anything does. A valid plan gets the names of
  // its jobs, and the plan that its gang gets in its turn.
  Obstacle Verify(MovableGangs& movables, MovePlan& plan) {
    StepReplay replay(*state_, movables);
    if (Obstacle obstacle = PlaySteps(plan.steps, movables, replay); !obstacle.message.empty())
      return obstacle;
    for (MoveStep& step : plan.steps) {
      if (const MovableGang* const movable =
              movables.MovableOf(state_->FindPod(step.pods.front().pod).value()))
        step.gang = movable->job;
    }
    if (fit_ == nullptr) return {};
    Plan fitted;
    WithChanges({.pods = {replay.moved().begin(), replay.moved().end()}},
                [&] { fitted = TakeTurn(); });
    if (fitted.verdict == Verdict::kPlaced) {
      plan.fitted = std::move(fitted);
      return {};
    }
    return {fitted.verdict == Verdict::kUndecided
                ? (plan.steps.empty() ? "" : "after moves, ") + fitted.message
                : "no plan was found or ruled out that also keeps the rules between pods: " +
                      fitted.message,
            true};
  }

  // Adds to a refusal the pods that are in the way, and why each of them stays.
  void NameBlockers(const GangRequest& way, MovePlan& plan) {
    if (plan.verdict == MoveVerdict::kPlanned || !state_->input().surroundings) return;
    MovableGangs movables(*state_, goal_->fit);
    if (std::string stays = DescribePodsThatStayOn(goal_->empty, movables, *state_);
        !stays.empty()) {
      plan = {.verdict = MoveVerdict::kInfeasible,
              .reason = MoveReason::kUnmovable,
              .message = std::move(stays)};
    } else if (plan.reason == MoveReason::kUnmovable) {
      stays = DescribePodsThatStayIn(plan.message, *state_);
      if (!stays.empty()) plan.message += "; " + stays;
    } else if (plan.reason == MoveReason::kNoRoom && plan.verdict == MoveVerdict::kInfeasible) {
      stays = DescribePodsThatStayIn(StepsIfAllCouldMove(way, movables), *state_);
      if (!stays.empty()) plan.message += "; other moves might do, but " + stays;
    }
  }

  std::vector<MoveStep> StepsIfAllCouldMove(const GangRequest& way, MovableGangs& movables) {
    const std::vector<Restart>& restarts = state_->input().surroundings->restarts;
    if (std::all_of(restarts.begin(), restarts.end(),
                    [](const Restart& each) { return each.stays.empty(); }))
      return {};
    return Search(Completed(movables.ProblemWithThoseThatStay(), way, movables, false)).steps;
  }

  const MoveGoal* goal_;
  const MoveOptions* options_;
  TurnState* state_;
  const InputGang* fit_;  // null unless the goal is to fit a manifest's gang
  std::int64_t work_ = 0;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<MovePlan> SearchMoves(const MoveGoal& goal, const MoveOptions& options,
                                     bool names_blockers, TurnState& state) {
  return MoveSearch(goal, options, state).Run(names_blockers);
}

}  // namespace gangfit::manifests
