#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/place/avoided_pods.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/place/neighbours.h"
#include "gangfit/detail/place/scene.h"
#include "gangfit/detail/place/seat.h"
#include "gangfit/detail/state/lent_room.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Verifies a plan against a gang's own hard rules. A repair uses it to learn whether pods could be
// placed again just where they are.
using PlanVerifier = absl::Status (*)(const State& state, absl::Span<const GangPod> members,
                                      const Gang& gang, const Plan& plan,
                                      absl::Span<const NodeMask> masks);

// One gang in one session or round: its running members, its hold, and the nodes that other gangs
// close to it. It borrows all that it is given, and reads the state once, when it is made.
class PlaceContext {
 public:
  // The gang and the options must be valid.
  PlaceContext(Replica& replica, Scene& scene, const Gang& gang, const PlaceOptions& options,
               const Seat& seat, PlanVerifier verify)
      : replica_(&replica),
        scene_(&scene),
        gang_(&gang),
        options_(&options),
        seat_(seat),
        verify_(verify),
        hold_(state().gangs().FindHold(name())),
        members_(scene.PodsOf(name())),
        barriers_(FindBarriers()),
        can_be_guest_(HasOnlyGuests()) {
    if (!state().gangs().holds().empty()) held_ = HeldFrom(members_);
  }

  // Returns the context of a variant of the gang, which must have its name, groups and keys.
  [[nodiscard]] PlaceContext For(const Gang& variant, const PlaceOptions& options) const {
    PlaceContext other = *this;
    other.gang_ = &variant;
    other.options_ = &options;
    return other;
  }

  // Calls `work` with the context as it would be once the plan is carried out, if it can be.
  void WithPlan(const Plan& plan, absl::FunctionRef<void(const PlaceContext&)> work) const {
    scene_->WithPlan(*gang_, plan, [&] { work(Reread()); });
  }

  [[nodiscard]] State& state() const { return replica_->state(); }
  [[nodiscard]] Scene& scene() const { return *scene_; }
  [[nodiscard]] const Seat& seat() const { return seat_; }
  [[nodiscard]] const Gang& gang() const { return *gang_; }
  [[nodiscard]] const std::string& name() const { return *seat_.gang; }
  [[nodiscard]] const PlaceOptions& options() const { return *options_; }
  [[nodiscard]] PlanVerifier verifier() const { return verify_; }
  [[nodiscard]] const std::vector<GangPod>& members() const { return members_; }
  [[nodiscard]] const std::vector<Barrier>& barriers() const { return barriers_; }
  [[nodiscard]] const HeldNodes& held() const { return held_; }
  // The gang's own hold, or null.
  [[nodiscard]] const HoldPtr& hold() const { return hold_; }
  // Whether all its pods could yield to a holder, so that none would be left in part.
  [[nodiscard]] bool can_be_guest() const { return can_be_guest_; }

  [[nodiscard]] bool IsRunning() const {
    return std::any_of(members_.begin(), members_.end(),
                       [](const GangPod& pod) { return pod.node.valid(); });
  }

  // Returns the request to place the gang with no victims. It borrows this context.
  [[nodiscard]] RoomRequest NewRequest() const {
    return {.gang = {.state = &state(),
                     .index = &replica_->index(),
                     .gang = gang_,
                     .pods = members_,
                     .options = options_,
                     .pools = seat_.reach,
                     .recycled_pods = &replica_->recycled_pods()},
            .barriers = barriers_,
            .held = &held_};
  }

  // Returns the nodes that are held from the gang if just these of its members stay.
  [[nodiscard]] HeldNodes HeldFrom(absl::Span<const GangPod> staying) const {
    return FindHeldNodes(state(), seat_, [&](const Hold& other) {
      if (!can_be_guest_) return RunsOn(state(), staying, other);
      // Another pool's hold binds even a gang of a higher priority, which would not yield to it.
      return !other.closed && !hold_ &&
             (seat_.priority <= other.priority || RunsOn(state(), staying, other));
    });
  }

  // Whether the pod must make room for the gang, if it is on a node that the gang holds.
  [[nodiscard]] bool MustYield(const PodRecord& pod) const {
    return pod.guest && pod.preemptible && pod.priority <= seat_.priority && pod.gang != name() &&
           !seat_.is_in_a_round;
  }

  // Returns the pods on the gang's held nodes that must yield to it.
  [[nodiscard]] PodsOnNodes Guests() const {
    PodsOnNodes guests;
    if (!hold_) return guests;
    for (const std::string& held : hold_->nodes) {
      const Slot node = state().FindNode(held);
      if (!node.valid()) continue;
      for (const Resident& each : state().residents().On(node)) {
        if (MustYield(*each.pod)) guests.emplace_back(node, each.pod);
      }
    }
    return guests;
  }

 private:
  // Returns the context now that pods have come or gone. The gang keeps its hold and its standing
  // as a guest.
  [[nodiscard]] PlaceContext Reread() const {
    PlaceContext other = *this;
    other.members_ = scene_->PodsOf(name());
    other.barriers_ = FindBarriers();
    if (held_.has_passable()) other.held_ = HeldFrom(other.members_);
    return other;
  }

  [[nodiscard]] std::vector<Barrier> FindBarriers() const {
    std::vector<Barrier> barriers;
    if (HasKeys(gang_->root)) {
      const auto with_key = [this](const std::string& key) { return scene_->GangsWithKey(key); };
      const auto pods = [this](const std::string& other) { return scene_->OccupantsOf(other); };
      barriers = BarrierFinder::Find(state(), {with_key, pods}, gang_->root);
    }
    const auto has_left = [this](const std::string& pod, Slot node) {
      return scene_->HasLeft(pod, node);
    };
    AddAvoidedPods(state(), options_->masks, has_left, barriers);
    return barriers;
  }

  [[nodiscard]] bool HasOnlyGuests() const {
    return gang_->preemptible && !seat_.is_in_a_round &&
           std::all_of(members_.begin(), members_.end(), [&](const GangPod& pod) {
             const PodPtr record = state().FindPod(pod.name);
             return !pod.node.valid() || (record && record->guest);
           });
  }

  Replica* replica_;
  Scene* scene_;
  const Gang* gang_;
  const PlaceOptions* options_;
  Seat seat_;
  PlanVerifier verify_;
  HoldPtr hold_;
  std::vector<GangPod> members_;
  std::vector<Barrier> barriers_;
  bool can_be_guest_;
  HeldNodes held_;
};

}  // namespace gangfit::detail
