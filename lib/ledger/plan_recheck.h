// The steps by which one plan is checked against the live state, whether alone or in a round.
#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/place/gang_shape.h"
#include "gangfit/detail/state/convert.h"
#include "lib/check/placement.h"
#include "lib/ledger/checked_plan.h"
#include "lib/validate/validate.h"

namespace gangfit::detail {

// A rule that fails against the live state may pass for a later plan.
inline absl::Status AsOutdated(const absl::Status& status) {
  return absl::IsFailedPrecondition(status) ? absl::AbortedError(status.message()) : status;
}

// Has a copy of the plan, which it brings in line with what has happened since that was made.
class PlanRecheck {
 public:
  // Checks the plan's form and names. It borrows all but the plan and the ledger.
  // REQUIRES: the gang is valid, and nothing is being tried on the state.
  static absl::StatusOr<PlanRecheck> Create(State& live, Overlay& overlay, const Ledger& ledger,
                                            const Gang& gang, Plan plan,
                                            const std::vector<std::string>& pod_names,
                                            VictimsBy victims) {
    PlanRecheck recheck(live, overlay, gang, std::move(plan), pod_names, victims);
    absl::Status status = recheck.CheckForm();
    if (status.ok()) status = recheck.FindBoundPods(ledger);
    if (status.ok()) status = recheck.DropVictimsThatLeft();
    if (!status.ok()) return status;
    // A plan without pods leaves no trace in the state, so only this shows that it is out of date.
    if (pod_names.empty() && recheck.ChangesHold() &&
        recheck.plan_.lacking > recheck.CountLacking())
      return Outdated(R"(gang "{}" has got pods since its plan was made)", gang.root.name);
    return recheck;
  }

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] bool is_placed() const { return plan_.verdict == Verdict::kPlaced; }

  // Returns the plan's evictions, and goes on as if it had none.
  std::vector<Eviction> TakeEvictions() { return std::exchange(plan_.evictions, {}); }

  // Checks the pods and the hold of `variant`, which is the gang as the plan runs it. Only the
  // nodes that the gang does not hold yet must be free of others' holds.
  [[nodiscard]] absl::Status Check(const Gang& variant, const CheckedRoom& room) const {
    Plan plan = plan_;
    if (plan.hold) {
      const HoldPtr old = live_->gangs().FindHold(plan.gang);
      const Hold& hold = *plan.hold;
      const PoolTable* const table = room.pool.table;
      const bool is_of_the_pool =
          table == nullptr || hold.pool.empty() || table->FindPool(hold.pool) == room.pool.id;
      if (ChangesHold() && (hold.priority > variant.priority || !is_of_the_pool))
        return Unmet(R"(gang "{}": its hold is above its priority, or in another pool)", plan.gang);
      std::set<std::string_view> known;
      if (old) known.insert(old->nodes.begin(), old->nodes.end());
      for (const PlacedPod& pod : plan_.pods) known.insert(pod.node);
      std::erase_if(plan.hold->nodes,
                    [&](const std::string& node) { return known.contains(node); });
    }
    if (is_placed()) return CheckPlacement(*live_, *overlay_, variant, plan, room, bound_);
    const auto pods_of = [&](const std::string& name) { return overlay_->PodsOf(name); };
    return CheckNeighbours(*live_, pods_of, variant, plan, room.pool, {});
  }

  // REQUIRES: Check has passed.
  [[nodiscard]] CheckedPlan Result(const std::string& pool, std::int32_t priority,
                                   std::vector<Eviction> evictions) const {
    CheckedPlan checked{.gang = gang_,
                        .standing = {pool, priority, plan_.guest},
                        .bound = {bound_.names.begin(), bound_.names.end()},
                        .evictions = std::move(evictions)};
    const GangPaths paths(gang_->root);
    for (std::size_t i = 0; i < plan_.pods.size(); ++i) {
      if (bound_.by_pod[i]) continue;
      const PlacedPod& planned = plan_.pods[i];
      Pod& pod = checked.pods.emplace_back(
          PodOf(*gang_, *paths.Find(planned.group), planned, checked.standing, (*names_)[i]));
      pod.started = absl::ToUnixNanos(live_->now());
    }
    if (plan_.hold || live_->gangs().FindHold(plan_.gang))
      checked.hold = HoldAfter(plan_, live_->now());
    return checked;
  }

 private:
  PlanRecheck(State& live, Overlay& overlay, const Gang& gang, Plan plan,
              const std::vector<std::string>& pod_names, VictimsBy victims)
      : live_(&live),
        overlay_(&overlay),
        gang_(&gang),
        plan_(std::move(plan)),
        names_(&pod_names),
        by_host_(victims == VictimsBy::kHost) {
    if (by_host_) plan_.evictions.clear();
  }

  // Puts the pods that are reported already where they really are.
  absl::Status FindBoundPods(const Ledger& ledger) {
    if (names_->empty()) return absl::OkStatus();
    const GangPaths paths(gang_->root);
    bound_.by_pod.resize(names_->size());
    for (std::size_t i = 0; i < names_->size(); ++i) {
      const std::string& name = (*names_)[i];
      PlacedPod& planned = plan_.pods[i];
      if (ledger.KeepsName(name))
        return Outdated(R"(gang "{}": the name "{}" is taken by a reservation)", plan_.gang, name);
      const PodPtr pod = live_->FindPod(name);
      if (!pod || (pod->state != PodState::kDone && !live_->FindNode(pod->node).valid())) continue;
      if (!MayStandFor(*pod, paths, planned))
        return Outdated(R"(gang "{}": the name "{}" is taken by another pod)", plan_.gang, name);
      bound_.by_pod[i] = true;
      bound_.names.insert(name);
      planned.node = pod->node;
      planned.devices.assign(pod->Devices().begin(), pod->Devices().end());
    }
    return absl::OkStatus();
  }

  // Leaves out the victims that are leaving or gone. Aborted if one runs on another node by now.
  absl::Status DropVictimsThatLeft() {
    for (const Eviction& eviction : std::exchange(plan_.evictions, {})) {
      const PodPtr pod = IsPodName(eviction.pod) ? live_->FindPod(eviction.pod) : nullptr;
      if (!pod || pod->state != PodState::kRunning || !live_->FindNode(pod->node).valid()) continue;
      if (pod->node != eviction.node)
        return Outdated(R"(gang "{}": its victim "{}" is on another node)", plan_.gang, pod->name);
      plan_.evictions.push_back(eviction);
    }
    return absl::OkStatus();
  }

  [[nodiscard]] absl::Status CheckForm() const {
    const std::string& gang = gang_->root.name;
    if (plan_.gang != gang)
      return Unmet(R"(the plan is for gang "{}", not "{}")", plan_.gang, gang);
    if (!is_placed() && (!plan_.pods.empty() || !plan_.evictions.empty()))
      return Invalid(R"(gang "{}": its plan is {}, but has pods or victims)", gang,
                     Name(plan_.verdict));
    if (plan_.hold && (plan_.hold->gang != gang || !IsFinite(plan_.hold->until)))
      return Invalid(R"(gang "{}": the plan's hold is another gang's, or has no end)", gang);
    const std::set<std::string_view> names(names_->begin(), names_->end());
    if (names_->size() != plan_.pods.size() || names.size() != names_->size() ||
        !std::all_of(names.begin(), names.end(), IsPodName))
      return Invalid(R"(gang "{}": its {} pods need as many different names)", gang,
                     plan_.pods.size());
    for (const Eviction& eviction : plan_.evictions) {
      const PodPtr victim = names.contains(eviction.pod) ? live_->FindPod(eviction.pod) : nullptr;
      if (victim && victim->state == PodState::kRunning && victim->node == eviction.node)
        return Invalid(R"(gang "{}": a new pod needs another name than the victim "{}")", gang,
                       eviction.pod);
    }
    return absl::OkStatus();
  }

  // Returns whether a reported pod that has a planned pod's name is that pod. Restarted jobs reuse
  // names, so it may instead be one that is on its way out. Only a host that uses Reserve may
  // report its members without their gang.
  [[nodiscard]] bool MayStandFor(const PodRecord& pod, const GangPaths& paths,
                                 const PlacedPod& planned) const {
    if (pod.state == PodState::kReleasing) return false;
    if (pod.gang.empty()) return by_host_ && pod.state == PodState::kRunning;
    return pod.gang == plan_.gang &&
           paths.MemberKey(pod.group, pod.index) == paths.MemberKey(planned.group, planned.index);
  }

  [[nodiscard]] bool ChangesHold() const {
    const HoldPtr old = live_->gangs().FindHold(plan_.gang);
    return old ? plan_.hold != *old : plan_.hold.has_value();
  }

  [[nodiscard]] std::int64_t CountLacking() const {
    const GangPaths paths(gang_->root);
    std::set<std::vector<std::size_t>> members;
    for (const GangPod& pod : GangPods(*live_, plan_.gang)) {
      const Group* const leaf = paths.Find(pod.group);
      if (leaf != nullptr && pod.index >= 0 && pod.index < leaf->pods)
        members.insert(paths.MemberKey(pod.group, pod.index));
    }
    return PodsIn(gang_->root) - std::ssize(members);
  }

  State* live_;
  Overlay* overlay_;
  const Gang* gang_;
  Plan plan_;
  const std::vector<std::string>* names_;
  bool by_host_;
  BoundPods bound_;
};

}  // namespace gangfit::detail
