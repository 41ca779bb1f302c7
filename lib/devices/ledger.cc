#include "lib/devices/ledger.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "lib/errors.h"

namespace gangfit {

std::string_view Name(AllocationState state) {
  switch (state) {
    case AllocationState::kHeld:
      return "Held";
    case AllocationState::kBinding:
      return "Binding";
    case AllocationState::kAllocated:
      return "Allocated";
    case AllocationState::kReleasing:
      return "Releasing";
    case AllocationState::kUnreconciled:
      return "Unreconciled";
  }
  return "";
}

namespace detail {
namespace {

std::string IdsOnlyName(const std::string& pod) { return kIdsOnlyMark + pod; }

// It takes no room: the host's pods account for that, and it is never subtracted twice.
PodPtr IdsOnlyRecord(std::string name, const std::string& node, std::vector<DeviceUse> devices) {
  return std::make_shared<const PodRecord>(
      PodRecord{.name = std::move(name),
                .node = node,
                .devices = std::make_unique<const std::vector<DeviceUse>>(std::move(devices))});
}

PodPtr WithDevices(const PodRecord& pod, const std::vector<DeviceUse>& devices) {
  return std::make_shared<const PodRecord>(
      PodRecord{pod.name, pod.node, pod.demand, pod.state, pod.reserved, pod.index, pod.gang,
                pod.group, std::make_unique<const std::vector<DeviceUse>>(devices)});
}

std::vector<DeviceUse> DevicesMissingFrom(const PodRecord& pod, const PodRecord& hold) {
  std::vector<DeviceUse> missing;
  const absl::Span<const DeviceUse> named = pod.Devices();
  for (const DeviceUse& use : hold.Devices()) {
    if (std::find(named.begin(), named.end(), use) == named.end()) missing.push_back(use);
  }
  return missing;
}

}  // namespace

absl::Status Ledger::CheckUnclaimed(const std::vector<PodPtr>& holds) const {
  const State& state = live_->state();
  for (const PodPtr& hold : holds) {
    for (const PodRecord* other : state.devices().HoldersOn(state.FindNode(hold->node))) {
      if (Has(other->name) && DevicesMissingFrom(*other, *hold).size() < hold->Devices().size())
        return Outdated(R"(pod "{}": a device on node "{}" is not freed yet)", hold->name,
                        hold->node);
    }
  }
  return absl::OkStatus();
}

ReservationId Ledger::Hold(const std::vector<PodPtr>& holds, std::set<std::string> bound) {
  const ReservationId id{++last_id_};
  if (holds.empty()) return id;
  Reservation& reservation = reservations_[id];
  reservation.reported = std::move(bound);
  for (const PodPtr& hold : holds) {
    reservation.pods.insert(hold->name);
    Entry& entry = entries_[hold->name] = {.reservation = id, .hold = hold};
    Enter(entry, AllocationState::kHeld);
    Show(entry);
  }
  return id;
}

void Ledger::Report(const std::string& name, PodPtr pod) {
  Entry& entry = entries_.at(name);
  entry.reported = std::move(pod);
  entry.is_awaited = false;
  if (!entry.reported || entry.reported->state == PodState::kDone) {
    Release(entry);
    return;
  }
  if (!entry.has_ids()) {
    reservations_[entry.reservation].reported.insert(name);
    Drop(entry);
    return;
  }
  const bool follows_plan =
      entry.is_on_its_node() &&
      (!entry.reported->devices || DevicesMissingFrom(*entry.reported, *entry.hold).empty());
  if (entry.state == AllocationState::kHeld && !follows_plan) {
    Drop(entry);
    return;
  }
  if (entry.state == AllocationState::kAllocated) {
    Enter(entry, entry.is_on_its_node() ? entry.state : AllocationState::kReleasing);
  }
  Show(entry);
}

absl::Status Ledger::Advance(ReservationId id, LedgerStep step, std::vector<std::string> pods) {
  const auto found = reservations_.find(id);
  if (found == reservations_.end()) {
    return step == LedgerStep::kCommit ? Outdated("the reservation has no hold left")
                                       : absl::OkStatus();
  }
  const Reservation& reservation = found->second;
  if (pods.empty()) pods.assign(reservation.pods.begin(), reservation.pods.end());
  std::set<std::string> taking_it;
  for (std::string& pod : pods) {
    if (reservation.pods.contains(pod)) {
      if (absl::Status status = CheckStep(entries_.at(pod), step); !status.ok()) return status;
      taking_it.insert(std::move(pod));
    } else if (step == LedgerStep::kCommit && !reservation.reported.contains(pod)) {
      return Outdated(R"(pod "{}" has no hold in the reservation)", pod);
    }
  }
  for (const std::string& pod : taking_it) Take(entries_.at(pod), step);
  return absl::OkStatus();
}

absl::Status Ledger::CheckStep(const Entry& entry, LedgerStep step) const {
  const bool is_committed =
      entry.state == AllocationState::kBinding || entry.state == AllocationState::kAllocated;
  const auto refusal = [&](absl::StatusCode code, std::string_view verb) {
    return absl::Status(code, fmt::format(R"(pod "{}" is {}, so it cannot be {})", entry.hold->name,
                                          Name(entry.state), verb));
  };
  if (step == LedgerStep::kCommit && !is_committed) {
    return entry.state == AllocationState::kHeld ? CheckStillUsable(*entry.hold)
                                                 : refusal(absl::StatusCode::kAborted, "committed");
  }
  if (step == LedgerStep::kConfirm && !is_committed)
    return refusal(absl::StatusCode::kFailedPrecondition, "confirmed");
  if (step == LedgerStep::kFreed && entry.state != AllocationState::kReleasing)
    return refusal(absl::StatusCode::kFailedPrecondition, "freed");
  return absl::OkStatus();
}

absl::Status Ledger::CheckStillUsable(const PodRecord& hold) const {
  const State& state = live_->state();
  const Slot node = state.FindNode(hold.node);
  if (!node.valid()) return Outdated(R"(pod "{}": node "{}" has gone)", hold.name, hold.node);
  const Inventory* const inventory = state.nodes()[node]->inventory.get();
  for (const DeviceUse& use : hold.Devices()) {
    const auto device = inventory != nullptr ? inventory->Find(use.id) : std::nullopt;
    if (!device || !inventory->devices()[*device].healthy) {
      return Outdated(R"(pod "{}": a device on node "{}" is no longer usable)", hold.name,
                      hold.node);
    }
  }
  return absl::OkStatus();
}

void Ledger::Take(Entry& entry, LedgerStep step) {
  switch (step) {
    case LedgerStep::kCommit:
      if (entry.state == AllocationState::kHeld) Enter(entry, AllocationState::kBinding);
      return;
    case LedgerStep::kConfirm:
      if (entry.state == AllocationState::kBinding) Enter(entry, AllocationState::kAllocated);
      return;
    case LedgerStep::kRelease:
      Release(entry);
      return;
    case LedgerStep::kFreed:
      Drop(entry);
      return;
    case LedgerStep::kDoubt:
      if (entry.has_ids()) Enter(entry, AllocationState::kUnreconciled);
      return;
  }
}

void Ledger::Release(Entry& entry) {
  if (entry.state == AllocationState::kHeld || !entry.has_ids()) {
    Drop(entry);
    return;
  }
  entry.is_awaited = false;
  if (entry.state == AllocationState::kBinding || entry.state == AllocationState::kAllocated) {
    Enter(entry, AllocationState::kReleasing);
  }
  Show(entry);
}

void Ledger::Reconcile(const std::vector<Allocation>& observed) {
  for (const Allocation& fact : observed) {
    const auto found = entries_.find(fact.pod);
    const bool is_known = found != entries_.end();
    if (is_known && found->second.state != AllocationState::kUnreconciled) continue;
    if (fact.devices.empty()) {
      if (is_known) Drop(found->second);
      continue;
    }
    Entry& entry = entries_[fact.pod];
    if (!is_known) {
      entry.reservation = ReservationId{++last_id_};
      entry.reported = live_->state().FindPod(fact.pod);
      reservations_[entry.reservation].pods.insert(fact.pod);
    }
    const bool in_doubt = fact.state == AllocationState::kUnreconciled;
    entry.is_awaited = entry.is_awaited && is_known && in_doubt && entry.hold->node == fact.node;
    entry.hold = entry.is_awaited ? WithDevices(*entry.hold, fact.devices)
                                  : IdsOnlyRecord(fact.pod, fact.node, fact.devices);
    Enter(entry, in_doubt || entry.is_on_its_node() ? fact.state : AllocationState::kReleasing);
    Show(entry);
  }
}

void Ledger::PassDeadlines() {
  while (!deadlines_.empty() && deadlines_.begin()->first <= *now_) {
    Entry& entry = entries_.at(deadlines_.begin()->second);
    if (entry.state == AllocationState::kHeld || !entry.has_ids()) {
      Drop(entry);
    } else {
      Enter(entry, AllocationState::kUnreconciled);
    }
  }
}

void Ledger::Describe(DeviceStatus& status) const {
  status.allocated = std::ssize(entries_) - std::ssize(unsettled_);
  for (const std::string& pod : unsettled_) {
    const Entry& entry = entries_.at(pod);
    const absl::Span<const DeviceUse> devices = entry.hold->Devices();
    status.unsettled.push_back(
        {pod, entry.hold->node, {devices.begin(), devices.end()}, entry.state, entry.reservation});
  }
}

void Ledger::Enter(Entry& entry, AllocationState state) {
  entry.state = state;
  absl::Duration timeout = absl::InfiniteDuration();
  if (state == AllocationState::kHeld) timeout = settings_->hold_timeout;
  if (state == AllocationState::kReleasing) timeout = settings_->release_timeout;
  // A pod that came and went unseen would otherwise keep its ids for ever.
  if (state == AllocationState::kBinding ||
      (state == AllocationState::kAllocated && !entry.is_on_its_node())) {
    timeout = settings_->bind_timeout;
  }
  SetDeadline(entry, *now_ + timeout);
  if (state == AllocationState::kAllocated) {
    unsettled_.erase(entry.hold->name);
  } else {
    unsettled_.insert(entry.hold->name);
  }
}

void Ledger::SetDeadline(Entry& entry, absl::Time deadline) {
  deadlines_.erase({entry.deadline, entry.hold->name});
  entry.deadline = deadline;
  if (deadline != absl::InfiniteFuture()) deadlines_.emplace(deadline, entry.hold->name);
}

// The pod's own record has the ids where it can, and a record of their own has the rest.
void Ledger::Show(const Entry& entry) {
  const PodRecord& hold = *entry.hold;
  PodPtr pod = entry.is_awaited ? entry.hold : entry.reported;
  if (entry.is_on_its_node() && !pod->devices && entry.has_ids())
    pod = WithDevices(*pod, *hold.devices);
  std::vector<DeviceUse> rest(hold.Devices().begin(), hold.Devices().end());
  if (entry.is_awaited || entry.is_on_its_node()) rest = DevicesMissingFrom(*pod, hold);

  std::string ids_only = IdsOnlyName(hold.name);
  if (!rest.empty()) {
    live_->Apply(IdsOnlyRecord(std::move(ids_only), hold.node, std::move(rest)));
  } else if (live_->state().FindPod(ids_only)) {
    live_->Apply(PodRemoval{std::move(ids_only)});
  }
  live_->Apply(pod ? Change(std::move(pod)) : Change(PodRemoval{hold.name}));
}

void Ledger::Drop(Entry& entry) {
  const std::string name = entry.hold->name;
  live_->Apply(entry.reported ? Change(entry.reported) : Change(PodRemoval{name}));
  if (entry.has_ids()) live_->Apply(PodRemoval{IdsOnlyName(name)});
  SetDeadline(entry, absl::InfiniteFuture());
  unsettled_.erase(name);
  const auto reservation = reservations_.find(entry.reservation);
  reservation->second.pods.erase(name);
  if (reservation->second.pods.empty()) reservations_.erase(reservation);
  entries_.erase(name);
}

}  // namespace detail
}  // namespace gangfit
