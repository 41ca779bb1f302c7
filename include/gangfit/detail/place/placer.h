// Session::Place: finds room, and then settles all that a plan says beyond its pods.
//
// The steps are FindRoom, a repair if that falls short, releasing room in place of victims,
// steering towards room to grow, waiting for a better score, the reason, and the hold. A gang that
// fits on idle room and asks for none of those takes only the first.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/statusor.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/place/evictable_pods.h"
#include "gangfit/detail/place/place.h"
#include "gangfit/detail/place/refusal_phrases.h"
#include "gangfit/detail/place/repair.h"

namespace gangfit::detail {

// Carries out one call of Place.
class Placer {
 public:
  explicit Placer(const PlaceContext& context) : context_(&context) {}

  [[nodiscard]] absl::StatusOr<Plan> Run(EvictionPrice& price) const {
    Proposal proposal = FindRoomOrReason();
    if (proposal.proof.gap() == Proof::Gap::kTooManyShapes) return TooManyShapes(context_->gang());
    SteerOrDecline(*context_, proposal);
    Plan& plan = proposal.plan;
    if (!proposal.is_placed()) {
      plan.hold = HoldOfPending(*context_, proposal);
    } else if (!plan.guest || !proposal.enters_holds) {
      // With a hold, a guest could not come back as one once its victims have left.
      plan.hold = HoldOfPlaced(*context_, plan, AwaitsRoom(proposal));
    }
    if (proposal.is_placed() && proposal.needs_releasing && plan.evictions.empty()) Postpone(plan);
    price = proposal.price;
    context_->scene().ExpectNodes(std::move(proposal.nodes));
    return std::move(plan);
  }

 private:
  [[nodiscard]] bool AwaitsRoom(const Proposal& proposal) const {
    const Plan& plan = proposal.plan;
    return !plan.evictions.empty() || proposal.needs_releasing ||
           (context_->hold() && context_->options().use_releasing && !plan.pods.empty() &&
            !plan.guest);
  }

  // A host binds the pods of a plan with no victims at once, so these are left out until they fit.
  static void Postpone(Plan& plan) {
    plan = {.gang = plan.gang,
            .verdict = Verdict::kWaiting,
            .lacking = plan.lacking,
            .work = plan.work,
            .score = plan.score,
            .reason = Reason::kWaitingForRoom,
            .message = Format("{} fits once the pods that are terminating have gone", plan.gang),
            .hold = std::move(plan.hold)};
  }

  [[nodiscard]] Proposal FindRoomOrReason() const {
    EvictablePods evictable(*context_);
    RoomRequest request = context_->NewRequest();
    request.victims = evictable.IfAllowed();
    Proposal proposal = Propose(*context_, request);
    const bool has_no_room = proposal.plan.verdict == Verdict::kInfeasible;
    const bool repairs = MayRepair(*context_, proposal);
    if (repairs) proposal = Repair(*context_, request, std::move(proposal));
    PreferReleasingRoom(*context_, request, proposal);
    if (!has_no_room || proposal.is_placed()) return proposal;

    Plan why = FindReason(request);
    if (context_->gang().preempt && OutranksAReservation())
      why.message += "; a reserved pod and its gang cannot be evicted until it is bound";
    if (proposal.plan.verdict == Verdict::kUndecided) {
      proposal.plan.message = Format("{}; {} was neither found nor ruled out", why.message,
                                     repairs ? "a repair" : "room that is being released");
      return proposal;
    }
    if (repairs && CouldBeRepairedButForHolds(request, proposal)) {
      why.reason = Reason::kHeld;
      why.message +=
          "; it could move its running pods to nodes that are held for others, such as " +
          context_->held().all.holder;
    } else if (repairs) {
      const std::string budget = BudgetAgainstARepair(request, proposal);
      why.message += budget.empty() ? "; moving its running pods does not help"
                                    : Format(
                                          "; it could move its running pods, but the disruption "
                                          "budget {} does not let them be down",
                                          budget);
    }
    why.work = proposal.plan.work;
    proposal.plan = std::move(why);
    return proposal;
  }

  [[nodiscard]] bool OutranksAReservation() const {
    const auto& pods = context_->state().pods();
    return std::any_of(pods.begin(), pods.end(), [&](const auto& entry) {
      const PodRecord& pod = *entry.second.record;
      return pod.reserved && pod.yields_to_lender && pod.priority < context_->gang().priority;
    });
  }

  [[nodiscard]] bool CouldBeRepairedButForHolds(RoomRequest request,
                                                const Proposal& unmoved) const {
    if (context_->held().empty()) return false;
    request.held = nullptr;
    request.limits.patience = {0, 0};
    return Repair(*context_, request, unmoved).is_placed();
  }

  // Returns the name of a budget that a repair would break if the gang's own pods counted in none.
  [[nodiscard]] std::string BudgetAgainstARepair(RoomRequest request,
                                                 const Proposal& unmoved) const {
    BudgetTally& tally = context_->scene().budgets();
    const auto has_a_budget = [&](const GangPod& pod) {
      return !tally.book().Of(std::string(pod.name)).empty();
    };
    if (std::none_of(context_->members().begin(), context_->members().end(), has_a_budget))
      return "";
    const absl::Cleanup restore = [&tally, before = tally]() mutable { tally = std::move(before); };
    for (const GangPod& pod : context_->members()) tally.Count(std::string(pod.name), -1);
    request.limits.patience = {0, 0};
    std::vector<Eviction> moved = Repair(*context_, request, unmoved).plan.evictions;
    std::erase_if(moved,
                  [](const Eviction& each) { return each.reason != EvictionReason::kMoved; });
    for (const DisruptionBudget& budget : tally.book().After(moved)) {
      if (budget.allowed < 0) return budget.name;
    }
    return "";
  }

  // The reason is that with every pod gone that may go, unless the gang would fit then.
  static Plan FindReason(RoomRequest request) {
    std::string_view ending;
    if (request.victims != nullptr && request.victims->Open().victims().candidates() == 0) {
      ending = "; there is no pod that it may evict";
    } else if (request.victims != nullptr) {
      if (std::optional<Plan> plan = ExplainIfNoRoom(request)) {
        plan->message += "; that is with every pod gone that it may evict";
        return *std::move(plan);
      }
      ending = NoEvictionMakesRoom(!request.gang.state->budgets().all().empty());
    }
    request.victims = nullptr;
    Plan plan = ExplainNoRoom(request);
    plan.message += ending;
    return plan;
  }

  const PlaceContext* context_;
};

}  // namespace gangfit::detail
