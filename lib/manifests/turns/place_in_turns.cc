// PlaceInTurns: the order of the gangs, and what each plan leaves to the next.
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/manifests.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/sizes.h"
#include "lib/manifests/moves/move_remedy.h"
#include "lib/manifests/turns/gang_relations.h"
#include "lib/manifests/turns/gang_turn.h"
#include "lib/manifests/turns/turn_state.h"

namespace gangfit {
namespace manifests {
namespace {

std::vector<const InputGang*> InOrder(const Input& input) {
  std::vector<const InputGang*> gangs;
  for (const InputGang& gang : input.gangs) gangs.push_back(&gang);
  for (const InputGang& gang : input.unplanned) gangs.push_back(&gang);
  const auto key = [](const InputGang* gang) {
    return std::pair(-std::int64_t{gang->request.gang.priority},
                     gang->workload ? gang->workload->created : absl::InfiniteFuture());
  };
  detail::StableSort(gangs,
                     [&](const InputGang* a, const InputGang* b) { return key(a) < key(b); });
  return gangs;
}

// Returns whether pods that come later could open a node to the gang, by drawing it there or by
// evening out a spread. With `other`, only that gang's pods count.
bool MayWaitFor(const InputGang& gang, const Input& input, const InputGang* other = nullptr) {
  if (!gang.workload || (other != nullptr && !other->workload)) return false;
  for (const auto& [path, leaf] : gang.workload->leaves) {
    std::vector<PodSelector> selectors;
    for (const PodTerm& term : leaf.pod->terms) {
      if (!term.repels && term.selector.same_labels.empty()) selectors.push_back(term.selector);
    }
    for (const SkewLimit& limit : leaf.pod->skew_limits) selectors.push_back(limit.selector);
    for (const PodSelector& selector : selectors) {
      if (other == nullptr) return true;
      for (const auto& [its_path, its] : other->workload->leaves) {
        if (selector.For(leaf.labels(CopyNumbersOf(path)))
                .Matches(its.labels(CopyNumbersOf(its_path)), input.surroundings->namespaces))
          return true;
      }
    }
  }
  return false;
}

class Turns {
 public:
  Turns(const Input& input, Session& session, const TurnOptions& options)
      : input_(&input),
        options_(&options),
        state_(input, session, /*is_for_moves=*/options.explain) {
    for (const Pod& pod : input.loaded.pods) {
      if (!pod.gang.empty()) members_[pod.gang].push_back(&pod);
    }
  }

  absl::StatusOr<std::vector<Turn>> Run() && {
    std::vector<const InputGang*> gangs = InOrder(*input_);
    // A scheduler tries a pod again once others have come.
    for (bool is_last = false; !gangs.empty();) {
      std::vector<const InputGang*> later;
      for (const InputGang* gang : gangs) {
        absl::StatusOr<Answer> answer = Decide(*gang);
        if (!answer.ok()) return answer.status();
        const bool may_wait = answer->plan().verdict == Verdict::kInfeasible &&
                              FoundNoRoom(answer->plan()) && MayWaitFor(*gang, *input_);
        if (may_wait && !is_last) {
          later.push_back(gang);
          continue;
        }
        if (may_wait) HeedUndecidedGangs(*gang, *answer);
        if (absl::Status status = Take(*gang, *answer); !status.ok()) return status;
      }
      is_last = later.size() == gangs.size();
      gangs = std::move(later);
    }
    return std::move(turns_);
  }

 private:
  absl::StatusOr<Answer> Decide(const InputGang& gang) {
    const auto lost = losses_.find(gang.request.gang.root.name);
    if (lost == losses_.end() || gang.ruling) return AnswerOf(gang, *options_, state_);
    GangRequest barred{gang.request.gang, {.masks = {NoNode()}}};
    barred.gang.preempt = barred.gang.repair = false;
    barred.gang.hold_until.reset();
    absl::StatusOr<Answer> answer =
        AnswerOf({.request = barred, .origin = gang.origin}, {}, state_);
    if (!answer.ok()) return answer;
    Plan& plan = answer->plan();
    plan.lacking -= lost->second;
    if (plan.verdict == Verdict::kPlaced) return answer;
    plan.reason = Reason::kNoDomainFits;
    plan.message = detail::Format("{} loses pods in this run, and so gets none in it", plan.gang);
    plan.blocker = {};
    return answer;
  }

  // A gang that waits for the pods of an undecided one is undecided too.
  void HeedUndecidedGangs(const InputGang& gang, Answer& answer) const {
    for (const Turn& turn : turns_) {
      if (turn.explanation.plan.verdict != Verdict::kUndecided ||
          !MayWaitFor(gang, *input_, turn.gang))
        continue;
      answer.open_rule = "where the pods of " + turn.explanation.plan.gang + " go";
      answer.explanation = {{.gang = answer.plan().gang,
                             .lacking = answer.plan().lacking,
                             .reason = Reason::kRuleNotEvaluated,
                             .message = detail::Format("{} does not fit, but that depends on {}",
                                                       answer.plan().gang, answer.open_rule)}};
      return;
    }
  }

  absl::Status Take(const InputGang& gang, Answer& answer) {
    const Plan& plan = answer.plan();
    if (FoundNoRoom(plan) && !losses_.contains(plan.gang)) {
      if (absl::Status status = moves_.Offer(gang, answer.explanation); !status.ok()) return status;
    }
    // A workload that gets no pod leaves the session as it is.
    if (!gang.workload || !plan.pods.empty()) {
      moves_.Forget();
      if (absl::Status status = Apply(answer.request, plan); !status.ok()) return status;
    }
    if (gang.workload) Book(gang, answer);
    for (const Eviction& eviction : plan.evictions) Lose(eviction.pod);
    if (plan.lacking == 0 && !plan.hold) return absl::OkStatus();
    turns_.push_back({&gang, std::move(answer.explanation), std::move(answer.open_rule)});
    return absl::OkStatus();
  }

  // Makes the plan part of the session, and keeps later gangs from evicting this one's members.
  absl::Status Apply(const GangRequest& request, const Plan& plan) {
    Session& session = state_.session();
    Changes changes;
    if (plan.verdict != Verdict::kPlaced) {
      changes.removed_holds = {plan.gang};
      if (plan.hold) changes.holds = {*plan.hold};
      return session.Update(changes);
    }
    absl::Status status = session.Check(request.gang, plan, request.options);
    if (status.ok()) status = session.Apply(request.gang, plan);
    if (absl::IsResourceExhausted(status)) return status;
    if (!status.ok())
      return absl::InternalError(
          detail::Format("the plan for {} does not hold: {}", plan.gang, status.ToString()));
    if (plan.pods.empty()) return status;
    std::set<std::string_view> moved;
    for (const Eviction& eviction : plan.evictions) moved.insert(eviction.pod);
    for (const Pod* member : members_[plan.gang]) {
      if (!moved.contains(member->name)) changes.pods.emplace_back(*member).preemptible = false;
    }
    return session.Update(changes);
  }

  // Charges a workload's new pods to its quotas, and enters them into the occupancy.
  void Book(const InputGang& gang, Answer& answer) {
    const Plan& plan = answer.plan();
    if (plan.pods.empty()) return;
    std::erase(state_.promised(), &gang);
    state_.grown().insert(plan.gang);
    for (const auto& [account, amount] :
         QuotaCheck(*gang.workload, answer.bill, state_.accounts()).Charges(plan))
      state_.accounts()[account].used += amount;
    if (state_.occupancy() != nullptr)
      GangRelations(answer.request.gang.root, *gang.workload, *state_.occupancy()).Enter(plan);
  }

  // Takes a victim out of the quotas and the occupancy.
  void Lose(const std::string& victim) {
    const std::optional<std::size_t> position = state_.FindPod(victim);
    if (!position) return;
    state_.evicted().insert(*position);
    if (const std::string& gang = input_->loaded.pods[*position].gang; !gang.empty())
      ++losses_[gang];
    if (Occupancy* const occupancy = state_.occupancy()) {
      if (const auto id = occupancy->FindPod(victim)) occupancy->SetPresent(*id, false);
    }
    if (!input_->surroundings) return;
    for (const Surroundings::Charge& charge : input_->surroundings->charges) {
      if (charge.pod == *position) state_.accounts()[charge.account].used -= charge.amount;
    }
  }

  const Input* input_;
  const TurnOptions* options_;
  TurnState state_;
  MoveRemedies moves_{state_};
  std::unordered_map<std::string, std::vector<const Pod*>> members_;  // by gang
  std::unordered_map<std::string, std::int64_t> losses_;              // by gang
  std::vector<Turn> turns_;
};

absl::Status FindThoseThatFitAlone(const Input& input, Session& session, TurnOptions options,
                                   std::vector<Turn>& turns) {
  options.explain = false;
  std::optional<TurnState> untouched;
  bool has_rivals = false;
  for (Turn& turn : turns) {
    has_rivals = has_rivals || !turn.explanation.plan.pods.empty();
    if (!has_rivals || turn.explanation.plan.verdict != Verdict::kInfeasible) continue;
    if (!untouched) untouched.emplace(input, session);
    absl::StatusOr<Answer> alone = AnswerOf(*turn.gang, options, *untouched);
    if (!alone.ok()) return alone.status();
    turn.fits_alone = alone->plan().verdict == Verdict::kPlaced;
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace manifests

absl::StatusOr<std::vector<Turn>> PlaceInTurns(const Input& input, Session& session,
                                               const TurnOptions& options) {
  absl::StatusCode failure = absl::StatusCode::kOk;
  return detail::Guarded(failure, [&]() -> absl::StatusOr<std::vector<Turn>> {
    const absl::StatusOr<CheckpointId> start = session.Checkpoint();
    if (!start.ok()) return start.status();
    absl::StatusOr<std::vector<Turn>> turns = manifests::Turns(input, session, options).Run();
    absl::Status status = turns.status();
    status.Update(session.Rollback(*start));
    if (status.ok() && options.explain)
      status = manifests::FindThoseThatFitAlone(input, session, options, *turns);
    if (!status.ok()) return status;
    return turns;
  });
}

}  // namespace gangfit
