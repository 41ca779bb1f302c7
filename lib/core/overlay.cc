#include "gangfit/detail/state/overlay.h"

#include <algorithm>
#include <map>
#include <set>

#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/state/convert.h"
#include "gangfit/detail/state/lent_room.h"

namespace gangfit::detail {

Overlay::Overlay(State& state, std::uint32_t session)
    : state_(&state), next_checkpoint_(std::uint64_t{session} << 32U) {}

Overlay::~Overlay() = default;

std::vector<GangPod> Overlay::PodsOf(const std::string& gang) const {
  std::vector<GangPod> pods = GangPods(*state_, gang);
  const auto found = applied_.find(gang);
  if (found == applied_.end()) return pods;
  for (const auto& plan : found->second) {
    for (const AppliedPlan::Pod& pod : plan->pods) {
      pods.push_back({"", plan->leaves[pod.leaf].path, pod.index, pod.node, plan->DevicesOf(pod)});
    }
  }
  return pods;
}

absl::Status Overlay::Apply(const Gang& gang, const Plan& plan) {
  auto applied = std::make_shared<AppliedPlan>();
  if (absl::Status status = Resolve(gang, plan, *applied); !status.ok()) return status;

  const std::size_t steps = log_.size();
  for (const Eviction& eviction : plan.evictions) {
    const PodPtr pod = state_->FindPod(eviction.pod);
    if (!pod || pod->state != PodState::kRunning || pod->ids_only()) {
      UndoTo(steps);
      return Unmet(R"(gang "{}": its victim "{}" is not running)", plan.gang, eviction.pod);
    }
    ChangePod(eviction.pod, PodRemoval{eviction.pod});
  }
  for (DisruptionBudget& budget : state_->budgets().After(plan.evictions)) {
    const BudgetPtr left = ToRecord(std::move(budget));
    if (left->allowed < 0) {
      UndoTo(steps);
      return Unmet(R"(gang "{}": it breaks the disruption budget "{}")", plan.gang, left->name);
    }
    ChangeBudget(left->name, left);
  }
  if (absl::Status status = RefuseExistingMembers(gang, plan); !status.ok()) {
    UndoTo(steps);
    return status;
  }
  const AppliedPlan::Pod* unfitting = TakeIfFree(*applied);
  if (unfitting != nullptr) {
    const LentRoom releasing(*state_, ReleasingPods(*state_));
    unfitting = TakeIfFree(*applied);
  }
  if (unfitting != nullptr) {
    UndoTo(steps);
    return Unmet(R"(gang "{}": node "{}" lacks the room or the devices for its pods)", plan.gang,
                 state_->nodes()[unfitting->node]->name);
  }
  if (HasKeys(gang.root)) ChangeGang(plan.gang, ToRecord(gang.root));
  if (plan.hold || state_->gangs().FindHold(plan.gang))
    ChangeHold(plan.gang, HoldAfter(plan, state_->now()));
  applied_[plan.gang].push_back(std::move(applied));
  if (!checkpoints_.empty()) log_.emplace_back(Applied{plan.gang});
  return absl::OkStatus();
}

absl::Status Overlay::Resolve(const Gang& gang, const Plan& plan, AppliedPlan& applied) const {
  applied.pods.reserve(plan.pods.size());
  const GangPaths paths(gang.root);
  std::map<const Group*, std::size_t> demands;
  const Group* leaf = nullptr;
  for (std::size_t i = 0; i < plan.pods.size(); ++i) {
    const PlacedPod& pod = plan.pods[i];
    if (leaf == nullptr || pod.group != applied.leaves.back().path) {
      leaf = paths.Find(pod.group);
      if (leaf == nullptr) return Unmet(R"(gang "{}" has no group "{}")", plan.gang, pod.group);
      const auto [demand, added] = demands.try_emplace(leaf, demands.size());
      if (added) applied.demands.push_back(state_->resources()->Demand(leaf->requests));
      if (added && !leaf->shares.empty()) {
        applied.shares.resize(demand->second);
        applied.shares.push_back(leaf->shares);
      }
      applied.leaves.push_back({pod.group, demand->second});
    }
    if (pod.index < 0 || pod.index >= leaf->pods) {
      return Unmet(R"(gang "{}" has no pod {} in group "{}")", plan.gang, pod.index, pod.group);
    }
    const bool expected = i < expected_.size() && state_->nodes()[expected_[i]]->name == pod.node;
    const Slot node = expected ? expected_[i] : state_->FindNode(pod.node);
    if (!node.valid()) return Unmet(R"(gang "{}": unknown node "{}")", plan.gang, pod.node);
    applied.pods.push_back(
        {static_cast<std::uint32_t>(applied.leaves.size() - 1), pod.index, node});
    if (pod.devices.empty() && leaf->shares.empty()) continue;
    applied.devices.resize(i);
    applied.devices.push_back(pod.devices);
  }
  return absl::OkStatus();
}

absl::Status Overlay::RefuseExistingMembers(const Gang& gang, const Plan& plan) const {
  const std::vector<GangPod> existing = PodsOf(plan.gang);
  if (existing.empty()) return absl::OkStatus();
  const GangPaths paths(gang.root);
  std::set<std::vector<std::size_t>> members;
  for (const GangPod& pod : existing) members.insert(paths.MemberKey(pod.group, pod.index));
  for (const PlacedPod& pod : plan.pods) {
    if (members.contains(paths.MemberKey(pod.group, pod.index))) {
      return Unmet(R"(gang "{}" has pod {} of group "{}" already)", plan.gang, pod.index,
                   pod.group);
    }
  }
  return absl::OkStatus();
}

const AppliedPlan::Pod* Overlay::TakeIfFree(const AppliedPlan& plan) {
  Room& room = state_->free();
  for (std::size_t i = 0; i < plan.pods.size(); ++i) {
    const AppliedPlan::Pod& pod = plan.pods[i];
    const Amounts& demand = plan.DemandOf(pod);
    if (!room.Covers(pod.node, demand)) {
      UseDevices(plan, i, 1);  // for Give to take back
      Give(plan, i);
      return &pod;
    }
    room.Take(pod.node, demand);
  }
  UseDevices(plan, plan.pods.size(), 1);
  for (std::size_t i = 0; i < plan.devices.size(); ++i) {
    if (FitsItsDevices(plan, plan.pods[i])) continue;
    Give(plan, plan.pods.size());
    return &plan.pods[i];
  }
  return nullptr;
}

void Overlay::Give(const AppliedPlan& plan, std::size_t pods) {
  for (std::size_t i = 0; i < pods; ++i) {
    state_->free().Give(plan.pods[i].node, plan.DemandOf(plan.pods[i]));
  }
  UseDevices(plan, pods, -1);
}

void Overlay::UseDevices(const AppliedPlan& plan, std::size_t pods, std::int32_t step) {
  for (std::size_t i = 0; i < std::min(pods, plan.devices.size()); ++i) {
    state_->devices().Use(
        plan.pods[i].node,
        {plan.devices[i], plan.SharesOf(plan.pods[i]), &plan.DemandOf(plan.pods[i])}, step);
  }
}

bool Overlay::FitsItsDevices(const AppliedPlan& plan, const AppliedPlan::Pod& pod) const {
  const NodeDevices* const devices = state_->devices().On(pod.node);
  const absl::Span<const DeviceUse> uses = plan.DevicesOf(pod);
  if (uses.empty()) return plan.SharesOf(pod).empty();
  for (std::size_t i = 0; plan.SharesOf(pod).size() == 1 && i < uses.size(); ++i) {
    if (std::any_of(uses.begin(), &uses[i],
                    [&](const DeviceUse& use) { return use.id == uses[i].id; }))
      return false;
  }
  return std::all_of(uses.begin(), uses.end(), [&](const DeviceUse& use) {
    const auto device = devices != nullptr ? devices->list->Find(use.id) : std::nullopt;
    return device && state_->devices().Serves(pod.node, *device, use) &&
           DeviceRoom::CanNameDevice(*devices, *device, pod.node, state_->free());
  });
}

void Overlay::Release(std::string_view gang) {
  const auto found = applied_.find(gang);
  if (found == applied_.end()) return;
  for (const auto& plan : found->second) Give(*plan, plan->pods.size());
  if (!checkpoints_.empty()) log_.emplace_back(Released{found->first, std::move(found->second)});
  applied_.erase(found);
}

void Overlay::Update(const Changes& changes) {
  for (const std::string& name : changes.removed_pods) ChangePod(name, PodRemoval{name});
  for (const Pod& pod : changes.pods) ChangePod(pod.name, ToRecord(pod, *state_->resources()));
  for (const std::string& name : changes.removed_gangs) ChangeGang(name, GangRemoval{name});
  for (const Group& gang : changes.gangs) ChangeGang(gang.name, ToRecord(gang));
  for (const std::string& gang : changes.removed_holds) ChangeHold(gang, HoldRemoval{gang});
  for (const Hold& hold : changes.holds) ChangeHold(hold.gang, ToChange(hold, state_->now()));
  for (const std::string& name : changes.removed_disruption_budgets)
    ChangeBudget(name, BudgetRemoval{name});
  for (const DisruptionBudget& budget : changes.disruption_budgets)
    ChangeBudget(budget.name, ToRecord(budget));
}

void Overlay::ChangeBudget(const std::string& name, const Change& change) {
  BudgetPtr old = state_->budgets().Find(name);
  log_.emplace_back(old ? Change(std::move(old)) : Change(BudgetRemoval{name}));
  state_->Apply(change);
}

void Overlay::ChangeHold(const std::string& gang, const Change& change) {
  HoldPtr old = state_->gangs().FindHold(gang);
  log_.emplace_back(old ? Change(std::move(old)) : Change(HoldRemoval{gang}));
  state_->Apply(change);
}

void Overlay::ChangeGang(const std::string& name, const Change& change) {
  OutlinePtr old = state_->gangs().FindOutline(name);
  log_.emplace_back(old ? Change(std::move(old)) : Change(GangRemoval{name}));
  state_->Apply(change);
}

void Overlay::ChangePod(const std::string& name, const Change& change) {
  PodPtr old = state_->FindPod(name);
  log_.emplace_back(old ? Change(std::move(old)) : Change(PodRemoval{name}));
  state_->Apply(change);
}

std::size_t Overlay::RemoveVictims(const Plan& plan) {
  const std::size_t steps = log_.size();
  for (const Eviction& eviction : plan.evictions) ChangePod(eviction.pod, PodRemoval{eviction.pod});
  return steps;
}

CheckpointId Overlay::Checkpoint() {
  return checkpoints_.emplace_back(CheckpointId{++next_checkpoint_}, log_.size()).first;
}

absl::Status Overlay::Rollback(CheckpointId checkpoint) {
  const auto found = std::find_if(checkpoints_.rbegin(), checkpoints_.rend(),
                                  [&](const auto& entry) { return entry.first == checkpoint; });
  if (found == checkpoints_.rend()) {
    return Invalid("the checkpoint is not this session's, or a rollback has passed it");
  }
  UndoTo(found->second);
  checkpoints_.erase(found.base(), checkpoints_.end());
  return absl::OkStatus();
}

void Overlay::UndoAll() {
  UndoTo(0);
  checkpoints_.clear();
  while (!applied_.empty()) Release(applied_.begin()->first);
}

void Overlay::UndoTo(std::size_t steps) {
  for (; log_.size() > steps; log_.pop_back()) {
    Step& step = log_.back();
    if (const auto* change = std::get_if<Change>(&step)) {
      state_->Apply(*change);
    } else if (const auto* applied = std::get_if<Applied>(&step)) {
      Plans& plans = applied_[applied->gang];
      Give(*plans.back(), plans.back()->pods.size());
      plans.pop_back();
      if (plans.empty()) applied_.erase(applied->gang);
    } else {
      auto& released = std::get<Released>(step);
      for (const auto& plan : released.plans) {
        for (const auto& pod : plan->pods) state_->free().Take(pod.node, plan->DemandOf(pod));
        UseDevices(*plan, plan->pods.size(), 1);
      }
      applied_[released.gang] = std::move(released.plans);
    }
  }
}

}  // namespace gangfit::detail
