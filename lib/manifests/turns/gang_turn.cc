#include "lib/manifests/turns/gang_turn.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "gangfit/detail/base/errors.h"
#include "lib/manifests/common/node_rules.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/sizes.h"
#include "lib/manifests/turns/choices.h"
#include "lib/manifests/turns/gang_relations.h"
#include "lib/manifests/turns/name_pod_rules.h"
#include "lib/manifests/turns/turn_placer.h"

namespace gangfit::manifests {
namespace {

// The turn of one gang that has a workload. It borrows all that it is given.
class GangTurn {
 public:
  GangTurn(const InputGang& gang, const TurnOptions& options, TurnState& state)
      : gang_(&gang),
        workload_(gang.workload.get()),
        options_(&options),
        state_(&state),
        placer_(gang, state),
        lacking_(LackingPods(gang.request.gang.root, *workload_, Size::kFull)) {}

  absl::StatusOr<Answer> Run() && {
    Answer answer{gang_->request,
                  {{.gang = gang_->request.gang.root.name, .verdict = Verdict::kPlaced}}};
    if (gang_->ruling) answer.plan() = *gang_->ruling;
    if (!gang_->ruling && lacking_ > 0) {
      const absl::StatusOr<CheckpointId> start = placer_.session().Checkpoint();
      if (!start.ok()) return start.status();
      KeepPromisedRoom();
      GangRequest request = gang_->request;
      request.gang.preempt =
          request.gang.preempt || (options_->preempt && !workload_->standing.never_preempts);
      if (request.gang.preempt) ProtectSparedPods();
      answer = PlaceInBestFlavors(placer_, request);
      HeedRulesNotEvaluated(request, answer);
      if (options_->explain && FoundNoRoom(answer.plan())) {
        ProtectSparedPods();
        Explain(answer);
      }
      NamePodRules(*workload_, answer);
      placer_.Note(placer_.session().Rollback(*start));
    }
    answer.plan().lacking = gang_->ruling ? std::max<std::int64_t>(lacking_, 1) : lacking_;
    if (!placer_.status().ok()) return placer_.status();
    return answer;
  }

 private:
  // Keeps the gang from evicting the pods that its scheduler would not evict for it.
  void ProtectSparedPods() {
    const Input& input = state_->input();
    std::set<std::size_t> spared;
    for (const std::string& name : workload_->spared_realms) {
      if (const auto realm = input.surroundings->realms.find(name);
          realm != input.surroundings->realms.end())
        spared.insert(realm->second.begin(), realm->second.end());
    }
    Changes changes;
    for (const std::size_t pod : spared) {
      if (!state_->evicted().contains(pod))
        changes.pods.emplace_back(input.loaded.pods[pod]).preemptible = false;
    }
    placer_.Note(placer_.session().Update(changes));
  }

  void KeepPromisedRoom() {
    Changes changes;
    state_->AddPromisedRoom(gang_, gang_->request.gang.priority, changes);
    if (!changes.pods.empty()) placer_.Note(placer_.session().Update(changes));
  }

  [[nodiscard]] const Notice* FindNotice(
      absl::FunctionRef<bool(const std::string& path, Effect)> test) const {
    for (const auto& [path, notice] : workload_->notices) {
      if (test(path, notice.effect)) return &notice;
    }
    return nullptr;
  }

  // Makes the answer undecided if a rule that is not evaluated could overturn its verdict.
  void HeedRulesNotEvaluated(GangRequest request, Answer& answer) {
    const Plan& plan = answer.plan();
    const Notice* open = nullptr;
    if (plan.verdict == Verdict::kPlaced) {
      open = FindNotice([&](const std::string& path, Effect effect) {
        return MayBar(effect) &&
               std::any_of(plan.pods.begin(), plan.pods.end(),
                           [&](const PlacedPod& pod) { return IsAtOrBelow(pod.group, path); });
      });
    } else if (plan.verdict == Verdict::kInfeasible) {
      open =
          FindNotice([](const std::string& /*path*/, Effect effect) { return MayAdmit(effect); });
      const Notice* const tolerant = FindNotice([](const std::string& /*path*/, Effect effect) {
        return effect == Effect::kMayTolerate;
      });
      if (open == nullptr && tolerant != nullptr) {
        AddNodeRules({}, {EveryTaint()}, request.gang.root);
        if (PlaceInBestFlavors(placer_, request).plan().verdict != Verdict::kInfeasible)
          open = tolerant;
      }
    }
    if (open == nullptr) return;
    placer_.LeaveOpen(answer, open->rule, plan.verdict == Verdict::kPlaced ? kFitsBut : kMightFit);
    answer.open_rule.clear();
  }

  // Adds the near misses, and the remedies that keep the quotas and the rules between pods. One
  // that changes a level or a spread is not held to those rules, since it may mean changing the
  // very term that the level or spread stands in for.
  void Explain(Answer& answer) {
    absl::StatusOr<Explanation> explanation =
        placer_.session().Explain(answer.request.gang, answer.request.options);
    placer_.Note(explanation.status());
    if (!explanation.ok()) return;
    std::optional<GangRelations> relations;
    if (state_->occupancy() != nullptr)
      relations.emplace(answer.request.gang.root, *workload_, *state_->occupancy());
    const QuotaCheck quota(*workload_, answer.bill, state_->accounts());
    std::erase_if(explanation->remedies, [&](const Remedy& remedy) {
      if (remedy.kind == RemedyKind::kEvict && workload_->standing.never_preempts) return true;
      const bool changes_a_term =
          (remedy.kind == RemedyKind::kLevel || remedy.kind == RemedyKind::kSpread) &&
          remedy.plan.evictions.empty();
      const bool passes_leavers = remedy.kind == RemedyKind::kReleasing;
      return !quota.Covers(remedy.plan) || (relations && !changes_a_term && !passes_leavers &&
                                            !relations->Objection(remedy.plan).empty());
    });
    answer.explanation.near_misses = std::move(explanation->near_misses);
    answer.explanation.remedies = std::move(explanation->remedies);
  }

  const InputGang* gang_;
  const Workload* workload_;
  const TurnOptions* options_;
  TurnState* state_;
  TurnPlacer placer_;
  std::int64_t lacking_;
};

absl::StatusOr<Answer> AnswerOfScenario(const GangRequest& request, bool explains,
                                        TurnState& state) {
  Session& session = state.session();
  absl::StatusOr<Plan> plan = session.Place(request.gang, request.options);
  if (!plan.ok()) return plan.status();
  Answer answer{request, {*std::move(plan)}};
  if (!explains || !FoundNoRoom(answer.plan())) return answer;
  // Where manifests' pods may move too, one search for all of them comes later.
  absl::StatusOr<Explanation> explanation =
      state.has_movables()
          ? session.Explain(request.gang, request.options)
          : session.Explain(request.gang, request.options, state.scenario_movables());
  if (!explanation.ok()) return explanation.status();
  answer.explanation = *std::move(explanation);
  return answer;
}

}  // namespace

absl::StatusOr<Answer> AnswerOf(const InputGang& gang, const TurnOptions& options,
                                TurnState& state) {
  absl::StatusOr<Answer> answer = gang.workload
                                      ? GangTurn(gang, options, state).Run()
                                      : AnswerOfScenario(gang.request, options.explain, state);
  if (!absl::IsInvalidArgument(answer.status())) return answer;
  const absl::Status fault = gang.origin.Refusal(detail::CauseOf(answer.status()));
  if (!gang.workload || !gang.workload->is_accepted) return fault;
  return Answer{gang.request,
                {{.gang = gang.request.gang.root.name,
                  .lacking = 1,
                  .reason = Reason::kInvalidGang,
                  .message = std::string(fault.message())}}};
}

}  // namespace gangfit::manifests
