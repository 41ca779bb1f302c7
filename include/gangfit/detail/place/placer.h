// Session::Place: finds room, and then settles all that a plan says beyond its pods.
//
// The steps are FindRoom, a repair if that falls short, steering towards room to grow, waiting for
// a better score, the reason, and the hold. A gang that asks for none of those takes only the
// first.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/place/draining.h"
#include "gangfit/detail/place/evictable_pods.h"
#include "gangfit/detail/place/gang_shape.h"
#include "gangfit/detail/place/growth.h"
#include "gangfit/detail/place/new_hold.h"
#include "gangfit/detail/place/place.h"
#include "gangfit/detail/place/repair.h"
#include "gangfit/detail/place/spares.h"

namespace gangfit::detail {

// Carries out one call of Place.
class Placer {
 public:
  explicit Placer(const PlaceContext& context) : context_(&context), gang_(&context.gang()) {}

  [[nodiscard]] absl::StatusOr<Plan> Run() const {
    Proposal proposal = FindRoomOrReason();
    if (proposal.proof.gap() == Proof::Gap::kTooManyShapes) return TooManyShapes(*gang_);
    Plan& plan = proposal.plan;
    if (!plan.pods.empty() && (MayGrow(gang_->root) || HasSpares(gang_->root)) && PlacesAll(plan)) {
      std::optional<Plan> steered = Growth::Steer(*context_, proposal);
      if (steered && !WouldDecline(*steered)) plan = *std::move(steered);
    }
    if (!plan.pods.empty() && WouldDecline(plan)) Decline(plan);
    plan.hold = proposal.is_placed() ? HoldOfPlaced(proposal) : HoldOfPending(proposal);
    context_->overlay().ExpectNodes(std::move(proposal.nodes));
    return std::move(plan);
  }

 private:
  static bool PlacesAll(const Plan& plan) {
    return std::ssize(plan.pods) == plan.lacking + CountMoved(plan);
  }

  [[nodiscard]] Proposal FindRoomOrReason() const {
    EvictablePods evictable(*context_);
    RoomRequest request = context_->NewRequest();
    request.victims = evictable.IfAllowed();
    Proposal proposal = Propose(*context_, request);
    const bool has_no_room = proposal.plan.verdict == Verdict::kInfeasible;
    const bool repairs = MayRepair(*context_, proposal);
    if (repairs) proposal = Repair(*context_, request, std::move(proposal));
    if (!has_no_room || proposal.is_placed()) return proposal;

    Plan why = Explain(request);
    if (proposal.plan.verdict == Verdict::kUndecided) {
      proposal.plan.message = why.message + "; a repair was neither found nor ruled out";
      return proposal;
    }
    if (repairs && CouldBeRepairedButForHolds(request, proposal)) {
      why.reason = Reason::kHeld;
      why.message +=
          "; it could move its running pods to nodes that are held for others, such as " +
          context_->held().all.holder;
    } else if (repairs) {
      why.message += "; moving its running pods does not help";
    }
    why.work = proposal.plan.work;
    proposal.plan = std::move(why);
    return proposal;
  }

  [[nodiscard]] bool CouldBeRepairedButForHolds(RoomRequest request,
                                                const Proposal& unmoved) const {
    if (context_->held().empty()) return false;
    request.held = nullptr;
    request.limits.patience = {0, 0};
    return Repair(*context_, request, unmoved).is_placed();
  }

  // The reason is that with every pod gone that may go, unless the gang would fit then.
  static Plan Explain(RoomRequest request) {
    const char* ending = "";
    if (request.victims != nullptr && request.victims->Open().victims().candidates() == 0) {
      ending = "; there is no pod that it may evict";
    } else if (request.victims != nullptr) {
      if (std::optional<Plan> plan = ExplainIfNoRoom(request)) {
        plan->message += "; that is with every pod gone that it may evict";
        return *std::move(plan);
      }
      ending = "; no eviction that leaves gangs whole makes room";
    }
    request.victims = nullptr;
    Plan plan = ExplainNoRoom(request);
    plan.message += ending;
    return plan;
  }

  // A gang that runs or has had to hold takes any plan, so that no nodes idle for it.
  [[nodiscard]] bool WouldDecline(const Plan& plan) const {
    const std::optional<Wait>& wait = gang_->wait;
    return wait && plan.score < wait->score && context_->state().now() < wait->until &&
           !context_->IsRunning() && !context_->hold();
  }

  void Decline(Plan& plan) const {
    const Wait wait = gang_->wait.value_or(Wait());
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

  // A placed gang holds the room that its victims are leaving, and its spares.
  [[nodiscard]] std::optional<Hold> HoldOfPlaced(const Proposal& proposal) const {
    const Plan& plan = proposal.plan;
    // With a hold it could not come back as a guest once its victims have left.
    if (plan.guest && proposal.enters_holds) return std::nullopt;
    const bool awaits_victims =
        !plan.evictions.empty() || (context_->hold() && context_->options().use_releasing &&
                                    !plan.pods.empty() && !plan.guest);
    const bool has_spares = !plan.guest && HasSpares(gang_->root);
    if (!awaits_victims && !has_spares) return std::nullopt;
    std::vector<std::string> nodes;
    if (has_spares) nodes = Spares::Find(*context_, plan);
    for (std::size_t i = 0; awaits_victims && i < plan.pods.size(); ++i)
      nodes.push_back(plan.pods[i].node);
    // Guests yield only for a minimum, which an elastic gang may keep while it lacks pods.
    return HoldOf(std::move(nodes), awaits_victims || IsElastic(gang_->root));
  }

  [[nodiscard]] std::optional<Hold> HoldOfPending(const Proposal& proposal) const {
    const HoldPtr& old = context_->hold();
    if (proposal.plan.verdict != Verdict::kWaiting && !proposal.proof.was_interrupted() &&
        gang_->hold_until && *gang_->hold_until > context_->state().now()) {
      // A running gang that waits to be repaired should not also have to wait for guests.
      if (std::optional<std::vector<std::string>> nodes =
              FindNodesToDrain(*context_, proposal.proof))
        return HoldOf(*std::move(nodes),
                      (old && old->closed) || (gang_->repair && context_->IsRunning()));
    }
    return old ? std::optional(*old) : std::nullopt;
  }

  [[nodiscard]] std::optional<Hold> HoldOf(std::vector<std::string> nodes, bool closed) const {
    std::erase_if(nodes, [&](const std::string& node) { return context_->held().Contains(node); });
    return NewHold(*gang_, context_->state().now(), std::move(nodes), closed);
  }

  const PlaceContext* context_;
  const Gang* gang_;
};

}  // namespace gangfit::detail
