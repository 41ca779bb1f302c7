#include "gangfit/detail/place/place.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/place/draining.h"
#include "gangfit/detail/place/gang_shape.h"
#include "gangfit/detail/place/growth.h"
#include "gangfit/detail/place/new_hold.h"
#include "gangfit/detail/place/placer.h"
#include "gangfit/detail/place/spares.h"

namespace gangfit::detail {
namespace {

PlaceOptions WithReleasingRoom(PlaceOptions options) {
  options.use_releasing = true;
  return options;
}

// Whether pods are leaving nodes that the gang holds as it does those of its victims.
bool AwaitsVictims(const PlaceContext& context) {
  const HoldPtr& hold = context.hold();
  const PodSet& releasing = context.state().releasing();
  return hold && hold->closed &&
         std::any_of(releasing.begin(), releasing.end(), [&](const PodRecord* pod) {
           return std::binary_search(hold->nodes.begin(), hold->nodes.end(), pod->node);
         });
}

// A gang that runs or has had to hold takes any plan, so that no nodes idle for it.
bool WouldDecline(const PlaceContext& context, const Plan& plan) {
  const std::optional<Wait>& wait = context.gang().wait;
  return wait && plan.score < wait->score && context.state().now() < wait->until &&
         !context.IsRunning() && !context.hold();
}

Plan Declined(const Plan& plan, const Wait& wait) {
  return {.gang = plan.gang,
          .verdict = Verdict::kWaiting,
          .lacking = plan.lacking,
          .work = plan.work,
          .score = plan.score,
          .reason = Reason::kWaitingForLocality,
          .message = Format("{} fits with a score of {:.3g}, and waits for {:.3g} until {}",
                            plan.gang, plan.score, wait.score,
                            absl::FormatTime(absl::RFC3339_full, wait.until, absl::UTCTimeZone()))};
}

// A gang cannot hold what others hold against it.
std::optional<Hold> HoldOf(const PlaceContext& context, std::vector<std::string> nodes,
                           bool closed) {
  std::erase_if(nodes, [&](const std::string& node) { return context.held().Contains(node); });
  return NewHold(context.gang(), context.seat(), context.state().now(), std::move(nodes), closed);
}

}  // namespace

absl::StatusOr<Plan> Place(const PlaceContext& context) {
  EvictionPrice price;
  return Place(context, price);
}

absl::StatusOr<Plan> Place(const PlaceContext& context, EvictionPrice& price) {
  return Placer(context).Run(price);
}

Proposal ProposeOrRepair(const PlaceContext& context, const RoomRequest& request) {
  Proposal proposal = Propose(context, request);
  if (!MayRepair(context, proposal)) return proposal;
  return Repair(context, request, std::move(proposal));
}

void PreferReleasingRoom(const PlaceContext& context, RoomRequest request, Proposal& proposal) {
  if (context.options().use_releasing || context.state().releasing().empty() ||
      proposal.proof.was_interrupted() || (proposal.is_placed() && proposal.plan.evictions.empty()))
    return;
  if (!proposal.is_placed() && request.victims == nullptr && !AwaitsVictims(context)) return;
  const PlaceOptions options = WithReleasingRoom(context.options());
  request.gang.options = &options;
  Proposal other = ProposeOrRepair(context.For(context.gang(), options), request);
  other.plan.work = proposal.plan.work += other.plan.work;
  const auto loss = [](const Proposal& each) {
    return std::pair(each.price, each.plan.evictions.size());
  };
  const bool is_better =
      other.is_placed() && (!proposal.is_placed() || loss(other) < loss(proposal));
  other.needs_releasing = is_better;
  // A refusal stands only if the wider search proves it too.
  if (is_better || (!proposal.is_placed() && !other.proof.is_complete())) {
    proposal = std::move(other);
    return;
  }
  proposal.proof &= other.proof;
  proposal.plan.optimal = proposal.plan.optimal && other.proof.is_complete();
}

void SteerOrDecline(const PlaceContext& context, Proposal& proposal) {
  const Gang& gang = context.gang();
  Plan& plan = proposal.plan;
  if (plan.pods.empty()) return;
  const bool places_all = std::ssize(plan.pods) == plan.lacking + CountMoved(plan);
  if (places_all && (MayGrow(gang.root) || HasSpares(gang.root))) {
    const PlaceOptions options =
        proposal.needs_releasing ? WithReleasingRoom(context.options()) : context.options();
    std::optional<Plan> steered = Growth::Steer(context.For(gang, options), proposal);
    if (steered && !WouldDecline(context, *steered)) plan = *std::move(steered);
  }
  if (gang.wait && WouldDecline(context, plan)) plan = Declined(plan, *gang.wait);
}

std::optional<Hold> HoldOfPlaced(const PlaceContext& context, const Plan& plan, bool awaits_room) {
  const Group& root = context.gang().root;
  const bool has_spares = !plan.guest && HasSpares(root);
  if (!awaits_room && !has_spares) return std::nullopt;
  std::vector<std::string> nodes;
  if (has_spares) nodes = Spares::Find(context, plan);
  for (std::size_t i = 0; awaits_room && i < plan.pods.size(); ++i)
    nodes.push_back(plan.pods[i].node);
  // Guests yield only for a minimum, which an elastic gang may keep while it lacks pods.
  return HoldOf(context, std::move(nodes), awaits_room || IsElastic(root));
}

std::optional<Hold> HoldOfPending(const PlaceContext& context, const Proposal& proposal) {
  const Gang& gang = context.gang();
  const HoldPtr& old = context.hold();
  if (proposal.plan.verdict != Verdict::kWaiting && !proposal.proof.was_interrupted() &&
      gang.hold_until && *gang.hold_until > context.state().now()) {
    // A running gang that waits to be repaired should not also have to wait for guests.
    if (std::optional<std::vector<std::string>> nodes = FindNodesToDrain(context, proposal.proof))
      return HoldOf(context, *std::move(nodes),
                    (old && old->closed) || (gang.repair && context.IsRunning()));
  }
  return old ? std::optional(*old) : std::nullopt;
}

}  // namespace gangfit::detail
