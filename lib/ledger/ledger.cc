#include "lib/ledger/ledger.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <random>
#include <set>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/state/served.h"
#include "lib/ledger/device_uses.h"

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

// The name under which an entry keeps the ids of a pod that has been replaced.
std::string RetiredName(const std::string& pod, ReservationId id) {
  return Format("{}#{}", pod, static_cast<std::uint64_t>(id));
}

// Returns a number of 16 digits, which leaves 2^52 more ids below 2^53.
std::uint64_t RandomStart() {
  constexpr std::uint64_t kLeast = std::uint64_t{1} << 50U;
  constexpr std::uint64_t kMost = (std::uint64_t{1} << 52U) - 1;
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(kLeast, kMost)(source);
}

// Returns a record that only guards device ids. It takes no room: the host's pods account for that,
// and room is never subtracted twice.
PodPtr IdsOnlyRecord(std::string name, const std::string& node, std::vector<DeviceUse> devices,
                     std::vector<Share> shares = {}) {
  auto record = std::make_shared<PodRecord>();
  record->name = std::move(name);
  record->node = node;
  record->devices =
      std::make_unique<const PodDevices>(PodDevices{std::move(devices), std::move(shares)});
  return record;
}

PodPtr WithDevices(const PodRecord& pod, const std::vector<DeviceUse>& devices) {
  const std::shared_ptr<PodRecord> record = CopyOf(pod);
  record->devices = std::make_unique<const PodDevices>(
      PodDevices{devices, {pod.Shares().begin(), pod.Shares().end()}});
  return record;
}

}  // namespace

Ledger::Ledger(LiveState& live, const DeviceSettings& settings, const absl::Time& now)
    : live_(&live), settings_(&settings), now_(&now), last_id_(RandomStart()) {}

bool Ledger::KeepsName(const std::string& pod) const {
  return Has(pod) && live_->state().FindNode(entries_.at(pod).reserved->node).valid();
}

absl::Status Ledger::CheckUnclaimed(const std::vector<Pod>& pods) const {
  const State& state = live_->state();
  const auto is_not_freed = [&](const PodRecord& other) {
    return other.state == PodState::kReleasing && Has(other.name);
  };
  for (const Pod& pod : pods) {
    for (const DeviceUse& use : pod.devices) {
      if (HasRival(state, state.FindNode(pod.node), use, is_not_freed))
        return Outdated(R"(pod "{}": a device on node "{}" is not freed yet)", pod.name, pod.node);
    }
  }
  return absl::OkStatus();
}

void Ledger::Open(ReservationId id, std::string gang, std::set<std::string> bound) {
  reservations_[id] = {.gang = std::move(gang), .reported = std::move(bound)};
}

void Ledger::Add(ReservationId id, const PodPtr& reserved) {
  const std::string& name = reserved->name;
  GANGFIT_ASSERT(!KeepsName(name));
  const PodPtr lost = live_->state().FindPod(name);
  if (Has(name)) Retire(entries_.at(name));
  live_->marks().Remove(name);
  reservations_.at(id).pods.insert(name);
  Entry& entry = entries_[name] = {
      .reservation = id, .reserved = reserved, .lost_node = lost ? lost->node : std::string()};
  SetState(entry, AllocationState::kHeld);
  WriteRecords(entry);
}

void Ledger::Retire(Entry& entry) {
  if (entry.state == AllocationState::kHeld || !entry.has_ids()) return ReleaseAsLost(entry);
  const std::string name = RetiredName(entry.reserved->name, entry.reservation);
  const absl::Span<const DeviceUse> ids = entry.reserved->Devices();
  Entry retired{.reservation = entry.reservation,
                .reserved = IdsOnlyRecord(name, entry.reserved->node, {ids.begin(), ids.end()}),
                .is_awaited = false,
                .has_ended = true};
  const bool is_in_doubt = entry.state == AllocationState::kUnreconciled;
  reservations_.at(entry.reservation).pods.insert(name);
  Drop(entry);
  Entry& kept = entries_[name] = std::move(retired);
  SetState(kept, is_in_doubt ? AllocationState::kUnreconciled : AllocationState::kReleasing);
  WriteRecords(kept);
}

void Ledger::SetAwaited(const std::string& pod, std::vector<AwaitedPod> awaited) {
  entries_.at(pod).awaited = std::move(awaited);
}

void Ledger::GiveUpIfLost(const std::string& pod) {
  if (Has(pod) && entries_.at(pod).is_awaited && !KeepsName(pod)) Release(entries_.at(pod));
}

std::vector<ReservationId> Ledger::TakeGivenUp() {
  std::vector<ReservationId> given_up;
  const auto is_awaited = [&](const std::string& pod) { return entries_.at(pod).is_awaited; };
  for (const ReservationId id : std::exchange(shrunk_, {})) {
    const auto found = reservations_.find(id);
    if (found == reservations_.end() ||
        std::none_of(found->second.pods.begin(), found->second.pods.end(), is_awaited))
      given_up.push_back(id);
  }
  return given_up;
}

std::map<std::string, ReservationId> Ledger::AwaitedBy() const {
  std::map<std::string, ReservationId> owners;
  for (const auto& [name, entry] : entries_) {
    if (!entry.is_awaited) continue;
    for (const AwaitedPod& pod : entry.awaited)
      owners[pod.name] = std::max(owners[pod.name], entry.reservation);
  }
  return owners;
}

bool Ledger::IsEvicted(const Entry& entry) const {
  return entry.is_awaited && live_->marks().all().contains(entry.reserved->name);
}

// A running pod of the name may be a later one, or the victim as a late report shows it. Either
// way it matters only if it is in the way.
bool Ledger::RunsInTheWay(const AwaitedPod& pod, const Entry& entry) const {
  const State& state = live_->state();
  const PodPtr record = state.FindPod(pod.name);
  const Slot node = state.FindNode(pod.node);
  return record && record->state == PodState::kRunning && !record->reserved && node.valid() &&
         record->node == pod.node && pod.node == entry.reserved->node &&
         !IsServed(state, *entry.reserved, node);
}

bool Ledger::IsStillThere(const AwaitedPod& pod, const Entry& entry) const {
  const PodPtr record = live_->state().FindPod(pod.name);
  const PodPtr ids = live_->state().FindPod(IdsOnlyName(pod.name));
  return (record && record->state == PodState::kReleasing && record->node == pod.node) ||
         (ids && ids->node == pod.node) || RunsInTheWay(pod, entry);
}

void Ledger::Report(const std::string& name, PodPtr pod) {
  GANGFIT_ASSERT(Has(name));
  Entry& entry = entries_.at(name);
  // A late word on the pod that was lost says nothing of the one that replaces it.
  if (pod && entry.is_awaited && pod->node == entry.lost_node &&
      !live_->state().FindNode(pod->node).valid())
    return;
  if (pod && entry.is_awaited) live_->marks().Disown(entry.reservation);
  entry.reported = std::move(pod);
  entry.is_awaited = false;
  if (!entry.reported || entry.reported->state == PodState::kDone) {
    entry.has_ended = true;
    ReleaseAsLost(entry);
    return;
  }
  if (!entry.has_ids()) {
    reservations_[entry.reservation].reported.insert(name);
    Drop(entry);
    return;
  }
  const bool follows_plan =
      entry.is_on_its_node() &&
      (entry.reported->Devices().empty() ||
       MissingFrom(entry.reported->Devices(), entry.reserved->Devices()).empty());
  if (entry.state == AllocationState::kHeld && !follows_plan) {
    Drop(entry);
    return;
  }
  if (entry.state == AllocationState::kHeld) SetState(entry, entry.state);
  if (entry.state == AllocationState::kAllocated) {
    SetState(entry, entry.is_on_its_node() ? entry.state : AllocationState::kReleasing);
  }
  WriteRecords(entry);
}

absl::Status Ledger::Advance(ReservationId id, LedgerStep step, std::vector<std::string> pods) {
  const bool needs_the_pods = step == LedgerStep::kCommit || step == LedgerStep::kRenew;
  const auto found = reservations_.find(id);
  if (found == reservations_.end())
    return needs_the_pods ? Outdated("the reservation has no pod left") : absl::OkStatus();
  const Reservation& reservation = found->second;
  if (pods.empty() && needs_the_pods && reservation.has_lost_a_pod)
    return Outdated("the reservation has lost a pod");
  if (pods.empty()) pods.assign(reservation.pods.begin(), reservation.pods.end());
  std::set<std::string> stepping;
  for (std::string& pod : pods) {
    if (!reservation.pods.contains(pod) && reservation.pods.contains(RetiredName(pod, id)))
      pod = RetiredName(pod, id);
    if (reservation.pods.contains(pod)) {
      if (absl::Status status = CheckStep(entries_.at(pod), step); !status.ok()) return status;
      stepping.insert(std::move(pod));
    } else if (needs_the_pods && !reservation.reported.contains(pod)) {
      return Outdated(R"(pod "{}" is not in the reservation)", pod);
    }
  }
  for (const std::string& pod : stepping) TakeStep(entries_.at(pod), step);
  return absl::OkStatus();
}

absl::Status Ledger::CheckStep(const Entry& entry, LedgerStep step) const {
  const bool is_committed =
      entry.state == AllocationState::kBinding || entry.state == AllocationState::kAllocated;
  const auto refusal = [&](absl::StatusCode code, std::string_view verb) {
    return absl::Status(code, detail::Format(R"(pod "{}" is {}, so it cannot be {})",
                                             entry.reserved->name, Name(entry.state), verb));
  };
  if ((step == LedgerStep::kCommit || step == LedgerStep::kRenew) && IsEvicted(entry))
    return Outdated(R"(pod "{}" has been evicted)", entry.reserved->name);
  if (step == LedgerStep::kCommit && !is_committed) {
    for (const AwaitedPod& other : entry.awaited) {
      if (RunsInTheWay(other, entry))
        return Outdated(R"(pod "{}": "{}" runs in its room)", entry.reserved->name, other.name);
    }
    return entry.state == AllocationState::kHeld ? CheckStillUsable(*entry.reserved)
                                                 : refusal(absl::StatusCode::kAborted, "committed");
  }
  if (step == LedgerStep::kConfirm && !is_committed)
    return refusal(absl::StatusCode::kFailedPrecondition, "confirmed");
  if (step == LedgerStep::kFreed && entry.state != AllocationState::kReleasing)
    return refusal(absl::StatusCode::kFailedPrecondition, "freed");
  return absl::OkStatus();
}

absl::Status Ledger::CheckStillUsable(const PodRecord& reserved) const {
  const State& state = live_->state();
  const Slot node = state.FindNode(reserved.node);
  if (!node.valid())
    return Outdated(R"(pod "{}": node "{}" has gone)", reserved.name, reserved.node);
  const NodeDevices* const devices = state.devices().On(node);
  const auto is_usable = [&](const DeviceUse& use) {
    const auto device = devices != nullptr ? devices->list->Find(use.id) : std::nullopt;
    return device && devices->list->devices()[*device].healthy &&
           DeviceRoom::CanNameDevice(*devices, *device, node, state.free());
  };
  // A reservation may have been planned on the room of releasing pods.
  const auto stays = [&](const PodRecord& other) {
    return other.name != reserved.name && other.state != PodState::kReleasing;
  };
  const auto is_contested = [&](const DeviceUse& use) {
    return HasRival(state, node, use, stays) || LacksACounter(state, node, use.id);
  };
  const auto is_sound = [&](const DeviceUse& use) {
    return state.devices().Serves(node, devices->list->Find(use.id).value_or(0), use);
  };
  const absl::Span<const DeviceUse> uses = reserved.Devices();
  if (std::all_of(uses.begin(), uses.end(), is_usable) &&
      (std::all_of(uses.begin(), uses.end(), is_sound) ||
       std::none_of(uses.begin(), uses.end(), is_contested))) {
    return absl::OkStatus();
  }
  return Outdated(R"(pod "{}": a device on node "{}" is no longer usable)", reserved.name,
                  reserved.node);
}

void Ledger::TakeStep(Entry& entry, LedgerStep step) {
  switch (step) {
    case LedgerStep::kCommit:
      if (entry.state == AllocationState::kHeld) SetState(entry, AllocationState::kBinding);
      return;
    case LedgerStep::kConfirm:
      if (entry.state == AllocationState::kBinding) SetState(entry, AllocationState::kAllocated);
      return;
    case LedgerStep::kRelease:
      Release(entry);
      return;
    case LedgerStep::kFreed:
      Drop(entry);
      return;
    case LedgerStep::kDoubt:
      if (entry.has_ids()) SetState(entry, AllocationState::kUnreconciled);
      return;
    case LedgerStep::kRenew:
      if (entry.deadline != absl::InfiniteFuture()) SetState(entry, entry.state);
      return;
  }
}

void Ledger::Release(Entry& entry) {
  shrunk_.insert(entry.reservation);
  if (entry.state == AllocationState::kHeld || !entry.has_ids()) {
    Drop(entry);
    return;
  }
  entry.is_awaited = false;
  if (entry.state == AllocationState::kBinding || entry.state == AllocationState::kAllocated) {
    SetState(entry, AllocationState::kReleasing);
  }
  WriteRecords(entry);
}

void Ledger::ReleaseAsLost(Entry& entry) {
  if (entry.state == AllocationState::kHeld) reservations_[entry.reservation].has_lost_a_pod = true;
  Release(entry);
}

absl::Status Ledger::Reconcile(const std::vector<Allocation>& observed, const IdTest& others) {
  for (const Allocation& fact : observed) {
    const auto found = entries_.find(fact.pod);
    if (found == entries_.end() || fact.devices.empty() ||
        found->second.reserved->node == fact.node)
      continue;
    const Entry& entry = found->second;
    const absl::Span<const DeviceUse> ids = entry.reserved->Devices();
    const bool would_lose_ids = entry.state == AllocationState::kUnreconciled
                                    ? std::any_of(ids.begin(), ids.end(), others)
                                    : entry.state != AllocationState::kHeld && entry.has_ids();
    if (would_lose_ids) {
      return Unmet(R"(pod "{}" is {} on node "{}", not "{}")", fact.pod, Name(entry.state),
                   entry.reserved->node, fact.node);
    }
  }
  for (const Allocation& fact : observed) Observe(fact, others);
  return absl::OkStatus();
}

void Ledger::Observe(const Allocation& fact, const IdTest& others) {
  if (const auto found = entries_.find(fact.pod); found != entries_.end()) {
    Entry& known = found->second;
    const bool adds_ids =
        !fact.devices.empty() && (known.reserved->node != fact.node ||
                                  !MissingFrom(known.reserved->Devices(), fact.devices).empty());
    if (known.state != AllocationState::kUnreconciled && !adds_ids) return;
    if (known.state == AllocationState::kHeld || !known.has_ids()) ReleaseAsLost(known);
  }
  if (!Has(fact.pod) && fact.devices.empty()) return;
  const auto [found, is_new] = entries_.try_emplace(fact.pod);
  Entry& entry = found->second;
  if (is_new) {
    entry = {.reservation = NewId(),
             .state = AllocationState::kAllocated,
             .reserved = IdsOnlyRecord(fact.pod, fact.node, {}),
             .reported = live_->state().FindPod(fact.pod),
             .is_awaited = false};
    reservations_[entry.reservation].pods.insert(fact.pod);
  }

  // What the observation does not speak of stays as it is, in doubt or not.
  const bool was_in_doubt = entry.state == AllocationState::kUnreconciled;
  std::vector<DeviceUse> ids = MissingFrom(fact.devices, entry.reserved->Devices());
  if (was_in_doubt) std::erase_if(ids, std::not_fn(others));
  std::vector<DeviceUse> doubted = entry.state == AllocationState::kBinding ? ids : entry.doubted;
  if (was_in_doubt) doubted = MissingFrom(MissingFrom(ids, doubted), doubted);
  if (fact.state == AllocationState::kUnreconciled)
    doubted.insert(doubted.end(), fact.devices.begin(), fact.devices.end());
  ids.insert(ids.end(), fact.devices.begin(), fact.devices.end());
  if (ids.empty()) {
    Drop(entry);
    return;
  }
  const std::string node = fact.devices.empty() ? entry.reserved->node : fact.node;
  entry.is_awaited = entry.is_awaited && !doubted.empty() && entry.reserved->node == node;
  entry.has_ended = false;
  entry.reserved =
      entry.is_awaited ? WithDevices(*entry.reserved, ids) : IdsOnlyRecord(fact.pod, node, ids);
  AllocationState state =
      entry.is_on_its_node() ? AllocationState::kAllocated : AllocationState::kReleasing;
  if (!doubted.empty()) state = AllocationState::kUnreconciled;
  SetState(entry, state);
  entry.doubted = std::move(doubted);
  WriteRecords(entry);
}

void Ledger::PassDeadlines() {
  while (!deadlines_.empty() && deadlines_.begin()->first <= *now_) {
    Entry& entry = entries_.at(deadlines_.begin()->second);
    if (entry.state == AllocationState::kHeld && entry.reported) {
      reservations_.at(entry.reservation).reported.insert(entry.reserved->name);
      Drop(entry);
    } else if (entry.state == AllocationState::kHeld) {
      ReleaseAsLost(entry);
    } else {
      SetState(entry, AllocationState::kUnreconciled);
    }
  }
}

void Ledger::Describe(DeviceStatus& status) const {
  status.allocated = std::ssize(entries_) - std::ssize(unsettled_);
  for (const std::string& pod : unsettled_) {
    const Entry& entry = entries_.at(pod);
    const absl::Span<const DeviceUse> devices = entry.reserved->Devices();
    status.unsettled.push_back({pod,
                                entry.reserved->node,
                                {devices.begin(), devices.end()},
                                entry.state,
                                entry.reservation});
  }
}

std::vector<ReservationStatus> Ledger::Reservations() const {
  std::vector<ReservationStatus> all;
  for (const auto& [id, reservation] : reservations_) {
    ReservationStatus status{id, reservation.gang};
    for (const std::string& name : reservation.pods) {
      const Entry& entry = entries_.at(name);
      if (!entry.is_awaited) continue;
      ReservedPod& pod =
          status.pods.emplace_back(ReservedPod{.name = name,
                                               .node = entry.reserved->node,
                                               .evicted = IsEvicted(entry) || !KeepsName(name)});
      for (const AwaitedPod& other : entry.awaited) {
        if (IsStillThere(other, entry)) pod.waits_for.push_back(other.name);
      }
      if (entry.deadline != absl::InfiniteFuture()) pod.deadline = entry.deadline;
    }
    if (!status.pods.empty()) all.push_back(std::move(status));
  }
  return all;
}

void Ledger::SetState(Entry& entry, AllocationState state) {
  entry.state = state;
  entry.doubted.clear();
  if (state == AllocationState::kUnreconciled) entry.doubted = entry.reserved->devices->uses;
  absl::Duration timeout = absl::InfiniteDuration();
  if (state == AllocationState::kHeld && !entry.reported) timeout = settings_->hold_timeout;
  // A host with no backend takes no steps. Once a pod's own record has its ids, the entry is idle.
  if (state == AllocationState::kHeld && entry.reported && !entry.reported->Devices().empty())
    timeout = settings_->bind_timeout;
  if (state == AllocationState::kReleasing) timeout = settings_->release_timeout;
  // A pod that came and went unseen would otherwise keep its ids for ever.
  if ((state == AllocationState::kBinding && entry.has_ids()) ||
      (state == AllocationState::kAllocated && entry.has_ids() && !entry.is_on_its_node())) {
    timeout = settings_->bind_timeout;
  }
  SetDeadline(entry, *now_ + timeout);
  if (state == AllocationState::kAllocated) {
    unsettled_.erase(entry.reserved->name);
  } else {
    unsettled_.insert(entry.reserved->name);
  }
}

void Ledger::SetDeadline(Entry& entry, absl::Time deadline) {
  deadlines_.erase({entry.deadline, entry.reserved->name});
  entry.deadline = deadline;
  if (deadline != absl::InfiniteFuture()) deadlines_.emplace(deadline, entry.reserved->name);
}

// The pod's own record has the ids where it can, and a record of their own has the rest.
void Ledger::WriteRecords(const Entry& entry) {
  const PodRecord& reserved = *entry.reserved;
  PodPtr pod = entry.is_awaited ? entry.reserved : entry.reported;
  if (entry.is_on_its_node() && pod->Devices().empty() && entry.has_ids())
    pod = WithDevices(*pod, reserved.devices->uses);
  std::vector<DeviceUse> rest(reserved.Devices().begin(), reserved.Devices().end());
  if (entry.is_awaited || entry.is_on_its_node())
    rest = MissingFrom(pod->Devices(), reserved.Devices());

  std::string ids_only = IdsOnlyName(reserved.name);
  if (!rest.empty()) {
    // Devices that cannot be told to be just its shares' are guarded whole.
    std::int64_t shared = 0;
    for (const Share& share : reserved.Shares()) shared += share.count;
    const bool are_shares = std::ssize(rest) == shared && rest.size() == reserved.Devices().size();
    if (!are_shares) rest = AsWholeDevices(rest);
    live_->Apply(IdsOnlyRecord(std::move(ids_only), reserved.node, std::move(rest),
                               are_shares ? reserved.devices->shares : std::vector<Share>()));
  } else if (live_->state().FindPod(ids_only)) {
    live_->Apply(PodRemoval{std::move(ids_only)});
  }
  live_->Apply(pod ? Change(std::move(pod)) : Change(PodRemoval{reserved.name}));
}

void Ledger::Drop(Entry& entry) {
  const std::string name = entry.reserved->name;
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
