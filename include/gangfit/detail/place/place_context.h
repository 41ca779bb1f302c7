#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/place/neighbours.h"
#include "gangfit/detail/state/lent_room.h"
#include "gangfit/detail/state/overlay.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Verifies a plan against a gang's own hard rules. A repair uses it to learn whether pods could be
// placed again just where they are.
using PlanVerifier = absl::Status (*)(const State& state, absl::Span<const GangPod> members,
                                      const Gang& gang, const Plan& plan,
                                      absl::Span<const NodeMask> masks);

// One gang in one session: its running members, its hold, and the nodes that other gangs close to
// it. It borrows all that it is given, and reads the state once, when it is made.
class PlaceContext {
 public:
  // The gang and the options must be valid.
  PlaceContext(Replica& replica, Overlay& overlay, const Gang& gang, const PlaceOptions& options,
               PlanVerifier verify)
      : replica_(&replica),
        overlay_(&overlay),
        gang_(&gang),
        options_(&options),
        verify_(verify),
        hold_(state().gangs().FindHold(name())),
        members_(overlay.PodsOf(name())),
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

  // Returns the context now that pods have come or gone. The gang keeps its hold and its standing
  // as a guest.
  [[nodiscard]] PlaceContext Reread() const {
    PlaceContext other = *this;
    other.members_ = overlay_->PodsOf(name());
    other.barriers_ = FindBarriers();
    if (held_.has_passable()) other.held_ = HeldFrom(other.members_);
    return other;
  }

  [[nodiscard]] State& state() const { return replica_->state(); }
  [[nodiscard]] Overlay& overlay() const { return *overlay_; }
  [[nodiscard]] const Gang& gang() const { return *gang_; }
  [[nodiscard]] const std::string& name() const { return gang_->root.name; }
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
                     .recycled_pods = &replica_->recycled_pods()},
            .barriers = barriers_,
            .held = &held_};
  }

  // Returns the nodes that are held from the gang if just these of its members stay.
  [[nodiscard]] HeldNodes HeldFrom(absl::Span<const GangPod> staying) const {
    return FindHeldNodes(state(), name(), gang_->priority, [&](const Hold& other) {
      const bool may_enter =
          can_be_guest_ ? !other.closed && !hold_ : RunsOn(state(), staying, other);
      return may_enter ? HoldAccess::kPassable : HoldAccess::kImpassable;
    });
  }

  // Whether the pod must make room for the gang, if it is on a node that the gang holds.
  [[nodiscard]] bool MustYield(const PodRecord& pod) const {
    return pod.guest && pod.preemptible && pod.priority <= gang_->priority && pod.gang != name();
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
  [[nodiscard]] std::vector<Barrier> FindBarriers() const {
    if (!HasKeys(gang_->root)) return {};
    const auto with_key = [this](const std::string& key) {
      std::vector<const Group*> roots;
      state().gangs().ForEachWithKey(key, [&](const Group& root) { roots.push_back(&root); });
      return roots;
    };
    const auto pods = [this](const std::string& other) { return overlay_->PodsOf(other); };
    return BarrierFinder::Find(state(), {with_key, pods}, gang_->root);
  }

  [[nodiscard]] bool HasOnlyGuests() const {
    return gang_->preemptible &&
           std::all_of(members_.begin(), members_.end(), [&](const GangPod& pod) {
             const PodPtr record = state().FindPod(pod.name);
             return !pod.node.valid() || (record && record->guest);
           });
  }

  Replica* replica_;
  Overlay* overlay_;
  const Gang* gang_;
  const PlaceOptions* options_;
  PlanVerifier verify_;
  HoldPtr hold_;
  std::vector<GangPod> members_;
  std::vector<Barrier> barriers_;
  bool can_be_guest_;
  HeldNodes held_;
};

}  // namespace gangfit::detail
