// Session::Place: the ways to find room in their order, and what the gang should then hold.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/place/draining.h"
#include "gangfit/detail/place/evict.h"
#include "gangfit/detail/place/growth.h"
#include "gangfit/detail/place/new_hold.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/place/repair.h"
#include "gangfit/detail/solver/report/planner.h"
#include "lib/validate/validate.h"

namespace gangfit::detail {

class Placer {
 public:
  // The gang and the options must be valid.
  static absl::StatusOr<Plan> Place(const PlaceContext& context) {
    Placer placer(context);
    if (!placer.planner_.Compile()) return TooManyShapes(context.gang());
    Plan plan = WithReleasingRoom(context.state(), context.options().use_releasing,
                                  [&] { return placer.Run(); });
    context.overlay().ExpectNodes(placer.planner_.TakeNodes());
    return plan;
  }

 private:
  explicit Placer(const PlaceContext& context)
      : context_(&context),
        members_(context.overlay().PodsOf(context.name())),
        planner_(context.RequestOf(members_)) {}

  Plan Run() {
    const Gang& gang = context_->gang();
    Plan plan = FindRoom();
    if (gang.repair && plan.evictions.empty() && IsRunning()) Mend(plan);
    const bool is_whole = plan.lacking > 0 && std::ssize(plan.pods) == plan.lacking;
    if (is_whole && plan.evictions.empty() && !plan.guest && WantsRoom(gang.root))
      Growth(*context_, plan).Steer(plan);
    if (!plan.pods.empty() && IsRunning() && HasOnlyGuests()) plan.guest = true;
    if (gang.wait && !plan.pods.empty() && !IsRunning() && !context_->hold())
      Decline(*gang.wait, plan);
    plan.hold = plan.verdict == Verdict::kPlaced ? HoldOfPlaced(plan) : HoldOfPending(plan);
    context_->RequestOf({}).index->Trim();
    return plan;
  }

  [[nodiscard]] bool IsRunning() const {
    return std::any_of(members_.begin(), members_.end(),
                       [](const GangPod& pod) { return pod.node.valid(); });
  }

  // On idle room, then on held nodes, and then by evicting.
  Plan FindRoom() {
    const bool may_evict = MayEvict(*context_);
    WorkBudget budget =
        planner_.NewMeter(may_evict ? kBudgetPerNode * context_->state().node_count() : 0);
    Outcome outcome = planner_.Solve(budget);
    if (outcome.best && context_->gang().repair)
      stranded_ = CountStranded(planner_.problem(), *outcome.best);
    if (!outcome.best && !context_->closed().empty() &&
        context_->closed().back().cause == Cause::kHeld) {
      if (std::optional<Plan> plan = PlaceOnHeldNodes(outcome.proved, budget))
        return *std::move(plan);
    }
    if (outcome.best || !may_evict || (!outcome.proved && budget.IsExhausted()))
      return planner_.Report(std::move(outcome), budget);
    return PlaceEvicting(*context_, planner_, outcome.proved, budget);
  }

  // If it has any pod that is not a guest, it could not yield without being left in part.
  [[nodiscard]] bool HasOnlyGuests() const {
    return context_->gang().preemptible &&
           std::all_of(members_.begin(), members_.end(), [&](const GangPod& pod) {
             const PodPtr record = context_->state().FindPod(pod.name);
             return !pod.node.valid() || (record && record->guest);
           });
  }

  // The holder waits for such a gang to end, which it cannot do below its minimum.
  [[nodiscard]] bool IsAwaitedBy(const Hold& hold) const {
    return std::any_of(members_.begin(), members_.end(), [&](const GangPod& pod) {
      return pod.node.valid() && std::binary_search(hold.nodes.begin(), hold.nodes.end(),
                                                    context_->state().nodes()[pod.node]->name);
    });
  }

  std::optional<Plan> PlaceOnHeldNodes(bool& is_proved, WorkBudget& budget) const {
    const bool is_guest = HasOnlyGuests();
    std::vector<ClosedNodes> closed(context_->closed().begin(), context_->closed().end() - 1);
    AddHoldFence(
        context_->state(), context_->name(), context_->gang().priority,
        [&](const Hold& hold) {
          return is_guest ? !hold.closed && !context_->hold() : IsAwaitedBy(hold);
        },
        closed);
    if (closed.size() == context_->closed().size() &&
        closed.back().deny.size() == context_->closed().back().deny.size())
      return std::nullopt;
    Request request = context_->RequestOf(members_);
    request.closed = closed;
    Planner planner(request);
    Outcome outcome = planner.Compile() ? planner.Solve(budget) : Outcome();
    outcome.proved = is_proved = is_proved && outcome.proved;
    if (!outcome.best) return std::nullopt;
    Plan plan = planner.Report(std::move(outcome), budget);
    plan.guest = is_guest && plan.verdict == Verdict::kPlaced;
    return plan;
  }

  // All the stranded pods if it can, or else some.
  void Mend(Plan& plan) {
    const bool is_down = plan.verdict == Verdict::kInfeasible;
    if (!is_down && stranded_ == 0) return;
    WorkBudget budget = planner_.NewMeter();
    Repair repair(*context_, planner_.problem(), members_, budget);
    std::optional<Plan> mended = repair.Find(0);
    if (!mended && planner_.problem().IsElastic() && (is_down || stranded_ > 1))
      mended = repair.Find(is_down ? INT64_MAX : stranded_ - 1);
    const std::int64_t work = plan.work + budget.spent();
    if (mended) {
      plan = *std::move(mended);
    } else if (is_down && repair.proved()) {
      plan.message += "; moving its running pods does not help";
    } else if (is_down) {
      plan = {.gang = plan.gang,
              .lacking = plan.lacking,
              .reason = Reason::kPlanningBudgetExceeded,
              .message = plan.message + "; a repair was neither found nor ruled out"};
    } else {
      plan.optimal = plan.optimal && repair.proved();
    }
    plan.work = work;
  }

  void Decline(const Wait& wait, Plan& plan) const {
    if (context_->state().now() >= wait.until || plan.score >= wait.score) return;
    plan = {
        .gang = plan.gang,
        .verdict = Verdict::kWaiting,
        .lacking = plan.lacking,
        .work = plan.work,
        .score = plan.score,
        .reason = Reason::kWaitingForLocality,
        .message = Format("{} fits with a score of {:.3g}, and waits for {:.3g} until {}",
                          plan.gang, plan.score, wait.score,
                          absl::FormatTime(absl::RFC3339_full, wait.until, absl::UTCTimeZone()))};
  }

  [[nodiscard]] std::optional<Hold> HoldOfPlaced(const Plan& plan) const {
    const Gang& gang = context_->gang();
    const HoldPtr& old = context_->hold();
    // Its victims may still be leaving.
    const bool is_pending = !plan.evictions.empty() || (old && context_->options().use_releasing &&
                                                        !plan.pods.empty() && !plan.guest);
    const bool has_spares = !plan.guest && HasSpares(gang.root);
    if (!is_pending && !has_spares) return std::nullopt;
    std::vector<std::string> nodes;
    if (has_spares) nodes = Growth(*context_, plan).FindSpares(plan);
    for (std::size_t i = 0; is_pending && i < plan.pods.size(); ++i)
      nodes.push_back(plan.pods[i].node);
    // Guests yield only for a minimum, which an elastic gang may keep while it lacks pods.
    return NewHold(gang, context_->state().now(), context_->NotHeldByOthers(std::move(nodes)),
                   is_pending || planner_.problem().IsElastic());
  }

  [[nodiscard]] std::optional<Hold> HoldOfPending(const Plan& plan) const {
    const Gang& gang = context_->gang();
    const absl::Time now = context_->state().now();
    if (plan.verdict == Verdict::kInfeasible && gang.hold_until && *gang.hold_until > now) {
      // Guests do not yield to a repair.
      const bool closed =
          (context_->hold() && context_->hold()->closed) || (gang.repair && IsRunning());
      if (std::optional<std::vector<std::string>> nodes = Draining::FindNodes(*context_))
        return NewHold(gang, now, *std::move(nodes), closed);
    }
    return context_->hold() ? std::optional(*context_->hold()) : std::nullopt;
  }

  const PlaceContext* context_;
  std::vector<GangPod> members_;
  Planner planner_;
  std::int64_t stranded_ = 0;  // under the plan on idle room
};

}  // namespace gangfit::detail
