#include "lib/manifests/turns/gang_turn.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/devices/claims/requests.h"
#include "lib/manifests/common/flavors.h"
#include "lib/manifests/common/sizes.h"
#include "lib/manifests/turns/gang_relations.h"
#include "lib/manifests/turns/piecewise.h"

namespace gangfit::manifests {
namespace {

// Lower is better. Undecided comes before the refusals, since only all ways together prove one.
int RankOf(const Plan& plan) {
  if (plan.verdict == Verdict::kPlaced) {
    if (plan.pods.empty()) return 2;
    return plan.evictions.empty() ? 0 : 1;
  }
  if (plan.verdict != Verdict::kInfeasible) return 3;
  if (plan.reason == Reason::kQueueLimit) return 5;
  return plan.reason == Reason::kNoEligibleNode ? 6 : 4;
}

class GangTurn {
 public:
  GangTurn(const InputGang& gang, const TurnOptions& options, Ground& ground)
      : gang_(&gang),
        workload_(gang.workload.get()),
        options_(&options),
        ground_(&ground),
        lacking_(LackingPods(gang.request.gang.root, *workload_, Size::kFull)) {}

  absl::StatusOr<Answer> Run() && {
    Answer answer{gang_->request, {{.gang = name(), .verdict = Verdict::kPlaced}}};
    if (gang_->ruling) answer.plan() = *gang_->ruling;
    if (!gang_->ruling && lacking_ > 0) {
      const absl::StatusOr<CheckpointId> start = session().Checkpoint();
      if (!start.ok()) return start.status();
      KeepPromisedRoom();
      GangRequest request = gang_->request;
      request.gang.preempt =
          request.gang.preempt || (options_->preempts && !workload_->standing.never_preempts);
      if (request.gang.preempt) ProtectSparedPods();
      answer = InBestFlavors(request);
      HeedRulesNotEvaluated(request, answer);
      if (options_->explains && FoundNoRoom(answer.plan())) {
        ProtectSparedPods();
        Explain(answer);
      }
      status_.Update(session().Rollback(*start));
    }
    answer.plan().lacking = gang_->ruling ? std::max<std::int64_t>(lacking_, 1) : lacking_;
    if (!status_.ok()) return status_;
    return answer;
  }

 private:
  [[nodiscard]] const std::string& name() const { return gang_->request.gang.root.name; }
  Session& session() { return ground_->session(); }

  // After an error it returns undecided plans, which end every loop.
  Plan Place(const GangRequest& request) {
    absl::StatusOr<Plan> plan = session().Place(request.gang, request.options);
    status_.Update(plan.status());
    return plan.ok() ? *std::move(plan) : Plan{name()};
  }

  [[nodiscard]] Plan Refusal(Verdict verdict, Reason reason, const std::string& predicate) const {
    return {.gang = name(),
            .verdict = verdict,
            .reason = reason,
            .message = detail::Format("{} {}", name(), predicate)};
  }

  void LeaveOpen(Answer& answer, const std::string& rule, const std::string& predicate) const {
    const std::int64_t work = answer.plan().work;
    answer.plan() = Refusal(Verdict::kUndecided, Reason::kRuleNotEvaluated,
                            detail::Format("{}: {}", predicate, rule));
    answer.plan().work = work;
    answer.open_rule = rule;
  }

  // A gang that runs at its minimum is placed even if it can get no more pods.
  void PlaceNoPods(Answer& answer, const std::string& rule) {
    answer.request.options.masks.push_back(NoNode());
    answer.request.gang.preempt = false;
    const bool is_met = LackingPods(answer.request.gang.root, *workload_, Size::kMinimum) == 0;
    if (is_met) (answer.plan() = Place(answer.request)).optimal = false;
    if (!is_met)
      LeaveOpen(answer, rule, "fits, but no plan was found or ruled out that also keeps this");
  }

  void ProtectSparedPods() {
    const Input& input = ground_->input();
    std::set<std::size_t> spared;
    for (const std::string& name : workload_->spared_realms) {
      if (const auto realm = input.surroundings->realms.find(name);
          realm != input.surroundings->realms.end())
        spared.insert(realm->second.begin(), realm->second.end());
    }
    Changes changes;
    for (const std::size_t pod : spared) {
      if (!ground_->evicted().contains(pod))
        changes.pods.emplace_back(input.loaded.pods[pod]).preemptible = false;
    }
    status_.Update(session().Update(changes));
  }

  void KeepPromisedRoom() {
    Changes changes;
    AddPromisedRoom(*ground_, gang_, gang_->request.gang.priority, changes);
    if (!changes.pods.empty()) status_.Update(session().Update(changes));
  }

  Answer InBestFlavors(const GangRequest& request) {
    if (workload_->flavor_choices.empty()) return WithAnyQuorum(request, workload_->bill);
    std::optional<Answer> best;
    for (const FlavorChoice& choice : workload_->flavor_choices) {
      GangRequest flavored = request;
      ApplyFlavors(choice, ground_->topologies(), ground_->input().loaded.nodes,
                   flavored.gang.root);
      Bill bill = workload_->bill;
      bill.insert(choice.bill.begin(), choice.bill.end());
      Answer answer = WithAnyQuorum(flavored, bill);
      if (!answer.plan().message.empty() && answer.plan().reason != Reason::kQueueLimit)
        answer.plan().message = detail::Format("with {}, {}", choice.name, answer.plan().message);
      if (!best || RankOf(answer.plan()) < RankOf(best->plan())) best = std::move(answer);
      if (RankOf(best->plan()) == 0) break;
    }
    return *std::move(best);
  }

  // The search gets the most pods that it can, so with every minimum at its floor it reaches the
  // quorum if anything does. It evicts only for a minimum, so the gang as it stands is tried next.
  Answer WithAnyQuorum(const GangRequest& request, const Bill& bill) {
    if (!workload_->quorum) return WithinQuota(request, bill);
    GangRequest loose = request;
    for (const auto& [stem, floor] : workload_->quorum->floors) {
      Group& group = GroupAt(loose.gang.root, stem);
      (group.min_replicas ? group.min_replicas : group.min_pods) = floor;
    }
    std::int64_t needed = workload_->quorum->pods;
    for (const auto& [path, indexes] : workload_->members) needed -= std::ssize(indexes);
    Answer most = WithinQuota(loose, bill);
    const Plan& plan = most.plan();
    if (plan.verdict != Verdict::kPlaced || std::ssize(plan.pods) >= needed) return most;
    Answer first = WithinQuota(request, bill);
    if (first.plan().verdict != Verdict::kInfeasible) return first;
    if (first.plan().reason == Reason::kQueueLimit && BarsCheapestPods(bill, needed)) return first;
    if (plan.optimal && !(request.gang.preempt && HasVictims())) {
      first.plan().message +=
          detail::Format("; with any choice of its pods, {} of the {} that it needs fit",
                         plan.pods.size(), needed);
    } else {
      LeaveOpen(first, "the choice of which pods make up the minimum",
                "does not fit with its first pods, but might with this");
    }
    return first;
  }

  [[nodiscard]] bool HasVictims() const {
    const std::vector<Pod>& pods = ground_->input().loaded.pods;
    return std::any_of(pods.begin(), pods.end(), [&](const Pod& pod) {
      return pod.preemptible && pod.priority < gang_->request.gang.priority;
    });
  }

  [[nodiscard]] bool BarsCheapestPods(const Bill& bill, std::int64_t pods) const {
    return std::any_of(bill.begin(), bill.end(), [&](const auto& entry) {
      const auto& [account, prices] = entry;
      double cheapest = prices.size() < workload_->leaves.size() ? 0 : HUGE_VAL;
      for (const auto& [stem, price] : prices) cheapest = std::min(cheapest, price);
      return !ground_->accounts().Covers(account, cheapest * static_cast<double>(pods));
    });
  }

  Answer WithinQuota(const GangRequest& request, const Bill& bill) {
    const QuotaCheck quota(*workload_, bill, ground_->accounts());
    const Group& root = request.gang.root;
    std::optional<std::string> bar = quota.Shortage(root, Size::kMinimum);
    if (!workload_->barred.empty()) bar = workload_->barred;
    if (bar && LackingPods(root, *workload_, Size::kMinimum) > 0)
      return {request, {Refusal(Verdict::kInfeasible, Reason::kQueueLimit, *bar)}};
    GangRequest trimmed = request;
    if (bar) trimmed.options.masks.push_back(NoNode());
    const int cuts = quota.Trim(trimmed);
    Answer answer = KeepingRelations(trimmed);
    answer.bill = bill;
    // Other pods might have filled the quota better.
    if (cuts > 0 && workload_->leaves.size() > 1) answer.plan().optimal = false;
    if (!quota.Covers(answer.plan())) PlaceNoPods(answer, "its quota");
    return answer;
  }

  Answer KeepingRelations(GangRequest request) {
    for (const Workload::Promise& promise : workload_->promises)
      request.options.hints.push_back(promise.node);
    if (ground_->occupancy() == nullptr) return {request, {Place(request)}};
    Answer answer = CheckedPodByPod(request);
    if (workload_->stand_ins.empty()) return answer;
    answer.plan().optimal = false;
    if (answer.plan().verdict == Verdict::kPlaced) return answer;
    for (const auto& [stem, undo] : workload_->stand_ins) undo(GroupAt(request.gang.root, stem));
    return CheckedPodByPod(request);
  }

  Answer CheckedPodByPod(const GangRequest& request) {
    GangRelations relations(request.gang.root, *workload_, *ground_->occupancy());
    Answer answer{request};
    if (relations.open_rule().empty()) relations.Restrict(answer.request);
    Changes kept;
    for (const Pod* pod : relations.Attractors()) kept.pods.emplace_back(*pod).preemptible = false;
    if (!kept.pods.empty()) status_.Update(session().Update(kept));
    const Plan& plan = answer.plan() = Place(answer.request);
    if (plan.verdict == Verdict::kPlaced && !relations.open_rule().empty()) {
      LeaveOpen(answer, relations.open_rule(), kFitsBut);
    } else if (const std::string rule = relations.Objection(plan); !rule.empty()) {
      PlaceAgain(request, rule, relations, answer);
    }
    if (plan.verdict == Verdict::kInfeasible && request.gang.preempt &&
        relations.SpreadsCountVictims(request.gang.priority))
      LeaveOpen(answer, "evicting pods to even out its topologySpreadConstraints", kMightFit);
    return answer;
  }

  // Replaces a plan that breaks the rule. `request` is without the relations' masks.
  void PlaceAgain(const GangRequest& request, const std::string& rule, GangRelations& relations,
                  Answer& answer) {
    absl::StatusOr<PiecewisePlan> pieces =
        PlacePiecewise(request, answer.plan(), relations, *ground_);
    status_.Update(pieces.status());
    if (!pieces.ok()) return;
    Plan& plan = pieces->plan;
    const std::int64_t needed = LackingPods(request.gang.root, *workload_, Size::kMinimum);
    const bool is_the_most =
        pieces->is_maximal && relations.IsGreedyExact() && plan.evictions.empty();
    if (session().Check(request.gang, plan, request.options).ok()) {
      const bool was_optimal = answer.plan().optimal;
      answer = {request, {WithCostAndScore(request, std::move(plan))}};
      const auto is_zero = [](std::int64_t cost) { return cost == 0; };
      answer.plan().optimal =
          was_optimal && is_the_most &&
          std::all_of(answer.plan().cost.begin(), answer.plan().cost.end(), is_zero) &&
          !detail::AnyGroup(request.gang.root, PrefersDevices);
    } else if (is_the_most && std::ssize(plan.pods) < needed) {
      answer.plan() = Refusal(Verdict::kInfeasible, Reason::kNoDomainFits,
                              detail::Format("needs {} pods, and its {} let only {} have a node",
                                             needed, rule, plan.pods.size()));
      answer.plan().work = plan.work;
    } else {
      PlaceNoPods(answer, rule);
    }
  }

  static bool PrefersDevices(const Group& group) {
    return group.device_domain == DeviceRule::kPreferred ||
           group.fabric == DeviceRule::kPreferred || detail::HasAlternatives(group);
  }

  // Returns the plan with its own cost and score, which are those of the gang once it runs.
  Plan WithCostAndScore(const GangRequest& request, Plan plan) {
    const absl::StatusOr<CheckpointId> start = session().Checkpoint();
    status_.Update(start.status());
    if (!start.ok()) return plan;
    status_.Update(session().Apply(request.gang, plan));
    const Plan running = Place({request.gang, {.masks = {NoNode()}}});
    std::tie(plan.cost, plan.score) = std::tie(running.cost, running.score);
    status_.Update(session().Rollback(*start));
    return plan;
  }

  [[nodiscard]] const Notice* FindNotice(
      absl::FunctionRef<bool(const std::string& path, Effect)> test) const {
    for (const auto& [path, notice] : workload_->notices) {
      if (test(path, notice.effect)) return &notice;
    }
    return nullptr;
  }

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
        if (InBestFlavors(request).plan().verdict != Verdict::kInfeasible) open = tolerant;
      }
    }
    if (open == nullptr) return;
    LeaveOpen(answer, open->rule, plan.verdict == Verdict::kPlaced ? kFitsBut : kMightFit);
    answer.open_rule.clear();
  }

  // A remedy that changes a level or a spread may be one that the pods' terms stand for.
  void Explain(Answer& answer) {
    absl::StatusOr<Explanation> explanation =
        session().Explain(answer.request.gang, answer.request.options);
    status_.Update(explanation.status());
    if (!explanation.ok()) return;
    std::optional<GangRelations> relations;
    if (ground_->occupancy() != nullptr)
      relations.emplace(answer.request.gang.root, *workload_, *ground_->occupancy());
    const QuotaCheck quota(*workload_, answer.bill, ground_->accounts());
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

  static constexpr const char* kFitsBut = "fits, but this is not evaluated";
  static constexpr const char* kMightFit = "does not fit, but might if this were evaluated";

  const InputGang* gang_;
  const Workload* workload_;
  const TurnOptions* options_;
  Ground* ground_;
  std::int64_t lacking_;
  absl::Status status_;
};

absl::StatusOr<Answer> AnswerOfScenario(const GangRequest& request, bool explains, Ground& ground) {
  Session& session = ground.session();
  absl::StatusOr<Plan> plan = session.Place(request.gang, request.options);
  if (!plan.ok()) return plan.status();
  Answer answer{request, {*std::move(plan)}};
  if (!explains || !FoundNoRoom(answer.plan())) return answer;
  // Where manifests' pods may move too, one search for all of them comes later.
  absl::StatusOr<Explanation> explanation =
      ground.has_movers()
          ? session.Explain(request.gang, request.options)
          : session.Explain(request.gang, request.options, ground.scenario_movers());
  if (!explanation.ok()) return explanation.status();
  answer.explanation = *std::move(explanation);
  return answer;
}

}  // namespace

absl::StatusOr<Answer> AnswerOf(const InputGang& gang, const TurnOptions& options, Ground& ground) {
  absl::StatusOr<Answer> answer = gang.workload
                                      ? GangTurn(gang, options, ground).Run()
                                      : AnswerOfScenario(gang.request, options.explains, ground);
  if (!absl::IsInvalidArgument(answer.status())) return answer;
  const absl::Status fault = gang.origin.Refusal(detail::CauseOf(answer.status()));
  if (!gang.workload || !gang.workload->is_accepted) return fault;
  return Answer{gang.request,
                {{.gang = gang.request.gang.root.name,
                  .lacking = 1,
                  .reason = Reason::kInvalidGang,
                  .message = std::string(fault.message())}}};
}

void AddPromisedRoom(Ground& ground, const InputGang* own, std::int32_t priority,
                     Changes& changes) {
  for (const InputGang* other : ground.promised()) {
    for (const Workload::Promise& promise : other->workload->promises) {
      if (other == own || promise.priority < priority) continue;
      changes.pods.push_back({.name = detail::Format("promise {} to {}", changes.pods.size(),
                                                     other->request.gang.root.name),
                              .node = promise.node,
                              .requests = promise.requests,
                              .preemptible = false});
    }
  }
}

void Book(const InputGang& gang, Answer& answer, Ground& ground) {
  const Plan& plan = answer.plan();
  if (plan.pods.empty()) return;
  std::erase(ground.promised(), &gang);
  ground.grown().insert(plan.gang);
  for (const auto& [account, amount] :
       QuotaCheck(*gang.workload, answer.bill, ground.accounts()).Charges(plan))
    ground.accounts()[account].used += amount;
  if (ground.occupancy() != nullptr)
    GangRelations(answer.request.gang.root, *gang.workload, *ground.occupancy()).Enter(plan);
}

}  // namespace gangfit::manifests
