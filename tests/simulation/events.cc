// A correct host in an unreliable world, one random event at a time.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "gangfit/cluster.h"
#include "tests/simulation/hardware.h"
#include "tests/simulation/referee.h"
#include "tests/simulation/simulation.h"
#include "tests/simulation/workload.h"
#include "tests/support/must.h"
#include "tests/support/random.h"

namespace gangfit::simulation {
namespace {

using test::Must;

constexpr std::size_t kSessions = 3;
constexpr std::size_t kWaitingPlans = 6;
constexpr std::size_t kPodNames = 64;  // few, so that late messages meet later pods of their name

// What events lead to. A run must see each, as it must each event.
constexpr std::array kOutcomes = {
    "outcome: commit aborted",  "outcome: entry unreconciled", "outcome: fabric granted",
    "outcome: hold expired",    "outcome: plan granted",       "outcome: plan lost its race",
    "outcome: pod recovered",   "outcome: stale facts seen",   "outcome: step out of turn",
    "outcome: tombstone seen",  "outcome: undo failed",        "outcome: update clashed",
    "outcome: update was late",
};

class Simulation {
 public:
  Simulation(std::uint64_t seed, Fault fault, Tally& tally)
      : random_(seed), fault_(fault), tally_(&tally), known_(settings_) {
    Restart();
  }

  void Run(std::int64_t events) {
    std::vector<Event> lottery;
    for (const Event& event : Events()) {
      lottery.insert(lottery.end(), event.weight, event);
      tally_->kinds[event.name] = 0;
    }
    for (const char* outcome : kOutcomes) tally_->kinds[outcome] = 0;
    while (tally_->events < events) {
      const Event& event = random_.Pick(lottery);
      if (!(this->*event.happen)()) continue;
      Count(event.name);
      ++tally_->events;
    }
    Drain();
  }

 private:
  struct Event {
    std::string_view name;
    std::size_t weight;
    bool (Simulation::*happen)();  // false if there is nothing for it to happen to
  };

  struct Proposal {
    Gang gang;
    Plan plan;
  };

  struct Hold {
    ReservationId reservation{};
    std::vector<Pod> pods;
    absl::Time expiry;
    bool expired = false;  // its devices are free, but the host may still try to commit it
    bool has_lost_a_pod = false;
  };

  // A pod whose devices the backend has.
  enum class Phase { kBinding, kRunning, kEnded };
  struct Claim {
    Pod pod;
    Phase phase = Phase::kBinding;
    std::optional<ReservationId> reservation;  // lost in a restart
    absl::Time hangs_until;
  };

  struct Message {
    ReservationId reservation{};
    LedgerStep step = LedgerStep::kConfirm;
    std::string pod;
  };

  static std::vector<Event> Events() {
    using S = Simulation;
    return {{"open a session", 250, &S::OpenSession},
            {"plan", 500, &S::PlanGang},
            {"reserve", 400, &S::Reserve},
            {"commit", 100, &S::Commit},
            {"give up a hold", 10, &S::GiveUpHold},
            {"bind", 200, &S::Bind},
            {"fail a bind", 40, &S::FailBind},
            {"hang the backend on a pod", 5, &S::Hang},
            {"end a pod", 120, &S::EndPod},
            {"free a pod's devices", 200, &S::FreeDevices},
            {"report a pod", 600, &S::ReportPod},
            {"deliver a ledger step", 300, &S::DeliverStep},
            {"repeat a ledger step", 40, &S::RepeatStep},
            {"lose a ledger step", 30, &S::LoseStep},
            {"reconcile", 60, &S::Reconcile},
            {"observe a node", 400, &S::ObserveNode},
            {"deliver an update", 450, &S::DeliverUpdate},
            {"repeat an update", 50, &S::RepeatUpdate},
            {"clear a node's facts", 3, &S::ClearFacts},
            {"stall a provider", 2, &S::StallProvider},
            {"flap a device's health", 40, &S::FlapHealth},
            {"move a device", 6, &S::MoveDevice},
            {"declare a fabric anew", 40, &S::RedeclareFabric},
            {"edit a node", 20, &S::EditNode},
            {"replace a node", 5, &S::ReplaceNode},
            {"remove a node", 3, &S::RemoveNode},
            {"report a node", 150, &S::ReportNode},
            {"let time pass", 200, &S::Tick},
            {"restart", 1, &S::Restart},
            {"drain", 1, &S::Drain}};
  }

  void Count(std::string_view kind) { ++tally_->kinds.at(kind); }
  std::size_t AnyNode() { return random_.Below(Hardware::kNodes); }
  std::size_t AnySlot() { return random_.Below(Hardware::kSlots); }

  template <typename T>
  T TakeAny(std::vector<T>& items) {
    std::swap(items[random_.Below(items.size())], items.back());
    T item = std::move(items.back());
    items.pop_back();
    return item;
  }

  Claim* AnyClaim(Phase phase) {
    std::vector<Claim*> found;
    for (auto& [name, claim] : claims_) {
      if (claim.phase == phase && now_ >= claim.hangs_until) found.push_back(&claim);
    }
    return found.empty() ? nullptr : random_.Pick(found);
  }

  // Schedulers.

  bool OpenSession() {
    if (sessions_.size() == kSessions) TakeAny(sessions_);
    sessions_.push_back(Must(cluster_->OpenSession()));
    return true;
  }

  [[nodiscard]] Gang AsSent(Gang gang) const {
    if (fault_ == Fault::kForgetsRules) gang.root.device_domain = DeviceRule::kNone;
    return gang;
  }

  bool PlanGang() {
    if (sessions_.empty() || proposals_.size() == kWaitingPlans) return false;
    Session& session = sessions_[random_.Below(sessions_.size())];
    Gang gang = RandomGang("gang-" + std::to_string(tally_->events), random_);
    Plan plan = Must(session.Place(AsSent(gang)));
    if (!GivesEveryPodIds(plan)) return true;
    if (random_.Percent(50)) Must(session.Apply(AsSent(gang), plan));
    proposals_.push_back({std::move(gang), std::move(plan)});
    return true;
  }

  bool Reserve() {
    if (proposals_.empty()) return false;
    const auto [gang, plan] = TakeAny(proposals_);
    Hold hold{.expiry = now_ + settings_.hold_timeout};
    for (const PlacedPod& placed : plan.pods) {
      hold.pods.push_back(AsPod(UnusedName(hold.pods), gang, placed));
    }
    const auto reservation = cluster_->Reserve(AsSent(gang), plan, NamesOf(hold.pods));
    if (absl::IsAborted(reservation.status())) {
      Count("outcome: plan lost its race");
      return true;
    }
    hold.reservation = Must(reservation);
    for (const Pod& pod : hold.pods) ReplaceIfLost(pod.name);
    for (const Pod& pod : hold.pods) owners_.Grant(pod);
    known_.CheckGrant(gang, plan, now_);
    Count("outcome: plan granted");
    if (gang.root.fabric == DeviceRule::kRequired) Count("outcome: fabric granted");
    holds_.push_back(std::move(hold));
    return true;
  }

  // A held pod whose node has gone is given up when another takes its name.
  void ReplaceIfLost(const std::string& name) {
    for (Hold& hold : holds_) {
      for (Pod& pod : hold.pods) {
        if (hold.expired || pod.name != name || !removed_.contains(pod.node)) continue;
        owners_.Free(pod);
        pod.devices.clear();
        hold.has_lost_a_pod = true;
      }
    }
  }

  static std::vector<std::string> NamesOf(const std::vector<Pod>& pods) {
    std::vector<std::string> names;
    names.reserve(pods.size());
    for (const Pod& pod : pods) names.push_back(pod.name);
    return names;
  }

  // The ledger may still have it, and must then refuse it unless its node has gone.
  std::string UnusedName(const std::vector<Pod>& siblings) {
    for (std::size_t number = random_.Below(kPodNames);; ++number) {
      std::string name = "pod-" + std::to_string(number);
      const auto has_it = [&](const Pod& pod) { return pod.name == name; };
      if (!claims_.contains(name) && !reported_.contains(name) &&
          std::none_of(siblings.begin(), siblings.end(), has_it)) {
        return name;
      }
    }
  }

  bool Commit() {
    if (holds_.empty()) return false;
    Hold hold = TakeAny(holds_);
    const absl::Status status =
        cluster_->Advance(hold.reservation, LedgerStep::kCommit, NamesOf(hold.pods));
    if (absl::IsAborted(status)) {
      Count("outcome: commit aborted");
      GiveUp(hold);
      return true;
    }
    Must(status);
    if (hold.has_lost_a_pod) throw Violation(Invariant::kOneOwner, "a replaced pod was committed");
    for (const Pod& pod : hold.pods) {
      if (hold.expired) owners_.Grant(pod);
      claims_[pod.name] = {pod, Phase::kBinding, hold.reservation};
    }
    return true;
  }

  bool GiveUpHold() {
    if (holds_.empty()) return false;
    GiveUp(TakeAny(holds_));
    return true;
  }

  void GiveUp(const Hold& hold) {
    for (const Pod& pod : hold.pods) {
      if (!hold.expired) owners_.Free(pod);
      Send(hold.reservation, LedgerStep::kRelease, pod.name);
    }
  }

  // The backend and the pods.

  bool Bind() {
    Claim* claim = AnyClaim(Phase::kBinding);
    if (claim == nullptr) return false;
    claim->phase = Phase::kRunning;
    unreported_.push_back(claim->pod.name);
    Send(claim->reservation, LedgerStep::kConfirm, claim->pod.name);
    return true;
  }

  bool FailBind() {
    Claim* claim = AnyClaim(Phase::kBinding);
    if (claim == nullptr) return false;
    claim->phase = Phase::kEnded;
    const bool undone = random_.Percent(60);
    if (!undone) Count("outcome: undo failed");
    if (claim->reservation) {
      const LedgerStep doubt =
          fault_ == Fault::kCallsFailedUndoFreed ? LedgerStep::kFreed : LedgerStep::kDoubt;
      Deliver({*claim->reservation, LedgerStep::kRelease, claim->pod.name});
      if (!undone) Deliver({*claim->reservation, doubt, claim->pod.name});
    }
    if (undone) Free(*claim);
    return true;
  }

  // Long enough for the ledger's deadline to pass while the backend has the ids.
  bool Hang() {
    Claim* claim = AnyClaim(random_.Pick({Phase::kBinding, Phase::kEnded}));
    if (claim != nullptr) claim->hangs_until = now_ + 2 * settings_.bind_timeout;
    return claim != nullptr;
  }

  bool EndPod() {
    Claim* claim = AnyClaim(Phase::kRunning);
    if (claim != nullptr) End(*claim);
    return claim != nullptr;
  }

  void End(Claim& claim) {
    claim.phase = Phase::kEnded;
    unreported_.push_back(claim.pod.name);
  }

  bool FreeDevices() {
    Claim* claim = AnyClaim(Phase::kEnded);
    if (claim != nullptr) Free(*claim);
    return claim != nullptr;
  }

  void Free(const Claim& claim) {
    const std::string name = claim.pod.name;
    owners_.Free(claim.pod);
    Send(claim.reservation, LedgerStep::kFreed, name);
    claims_.erase(name);
  }

  // Like an informer, it is late but tells the present state.
  bool ReportPod() {
    if (unreported_.empty()) return false;
    const std::string name = TakeAny(unreported_);
    const auto claim = claims_.find(name);
    const bool runs = claim != claims_.end() && claim->second.phase == Phase::kRunning;
    const bool lingers = claim != claims_.end() && reported_.contains(name) && random_.Percent(40);
    if (runs || lingers) {
      Pod pod = claim->second.pod;
      if (random_.Percent(70)) pod.devices.clear();
      if (!runs) {
        pod.state = random_.Pick({PodState::kReleasing, PodState::kDone});
        unreported_.push_back(name);
      }
      Must(cluster_->Update({.pods = {pod}}));
      reported_.insert(name);
    } else if (reported_.erase(name) > 0) {
      Must(cluster_->Update({.removed_pods = {name}}));
    }
    return true;
  }

  // Ledger steps, which arrive in any order.

  void Send(std::optional<ReservationId> reservation, LedgerStep step, const std::string& pod) {
    if (reservation) steps_.push_back({*reservation, step, pod});
  }

  void Deliver(const Message& message) {
    const absl::Status status = cluster_->Advance(message.reservation, message.step, {message.pod});
    if (absl::IsFailedPrecondition(status)) return Count("outcome: step out of turn");
    Must(status);
  }

  bool DeliverStep() {
    if (steps_.empty()) return false;
    Deliver(TakeAny(steps_));
    return true;
  }

  bool RepeatStep() {
    if (steps_.empty()) return false;
    const Message message = random_.Pick(steps_);
    Deliver(message);
    if (random_.Percent(50)) delayed_steps_.push_back(message);
    return true;
  }

  bool LoseStep() {
    if (steps_.empty()) return false;
    Message message = TakeAny(steps_);
    if (random_.Percent(50)) delayed_steps_.push_back(std::move(message));
    return true;
  }

  bool Reconcile() {
    const DeviceStatus status = Must(cluster_->Devices());
    const ProviderStatus& provider = status.providers.at(0);
    if (provider.stale_nodes > 0) Count("outcome: stale facts seen");
    if (provider.tombstones > 0) Count("outcome: tombstone seen");
    std::vector<Allocation> observed;
    for (const auto& [name, claim] : claims_) {
      const bool in_doubt = claim.phase == Phase::kBinding;
      observed.push_back({name, claim.pod.node, claim.pod.devices,
                          in_doubt ? AllocationState::kUnreconciled : AllocationState::kAllocated});
      if (!provider.enforced) Count("outcome: pod recovered");
    }
    for (const Allocation& entry : status.unsettled) {
      if (entry.state != AllocationState::kUnreconciled) continue;
      Count("outcome: entry unreconciled");
      if (claims_.contains(entry.pod) || fault_ == Fault::kNeverSettlesDoubts) continue;
      observed.push_back({entry.pod, entry.node});
    }
    Must(cluster_->Reconcile(kProvider, observed));
    return true;
  }

  // Providers, whose updates arrive in any order.

  bool ObserveNode() {
    const std::size_t node = AnyNode();
    if (now_ < stalled_until_.at(node)) return false;
    updates_.push_back(hardware_.Observe(node, now_));
    return true;
  }

  absl::Status Publish(const InventoryUpdate& update) {
    InventoryUpdate sent = update;
    if (fault_ == Fault::kRestampsUpdates) sent.resource_version = versions_[update.node];
    absl::Status status = cluster_->Publish(sent);
    if (absl::IsAborted(status)) {
      Count("outcome: update was late");
    } else if (absl::IsFailedPrecondition(status)) {
      Count("outcome: update clashed");
    } else {
      Must(status);
      known_.Accepted(update);
    }
    return status;
  }

  bool DeliverUpdate() {
    if (updates_.empty()) return false;
    Publish(TakeAny(updates_)).IgnoreError();
    return true;
  }

  bool RepeatUpdate() {
    if (updates_.empty()) return false;
    Publish(random_.Pick(updates_)).IgnoreError();
    delayed_updates_.push_back(random_.Pick(updates_));
    return true;
  }

  [[nodiscard]] InventoryUpdate Clear(std::size_t node) const {
    InventoryUpdate update = hardware_.Observe(node, now_);
    update.inventory.reset();
    return update;
  }

  bool ClearFacts() {
    updates_.push_back(Clear(AnyNode()));
    return true;
  }

  bool StallProvider() {
    stalled_until_.at(AnyNode()) = now_ + 2 * settings_.max_age;
    return true;
  }

  // Hardware and nodes.

  bool FlapHealth() {
    const std::size_t node = AnyNode();
    hardware_.Flap(node, AnySlot());
    return true;
  }

  bool MoveDevice() {
    const std::size_t from = AnyNode();
    const std::size_t to = random_.Percent(50) ? from : AnyNode();
    const std::size_t slot = AnySlot();
    hardware_.Move(from, slot, to, AnySlot());
    return true;
  }

  bool RedeclareFabric() {
    hardware_.RaiseGeneration(random_.Below(Hardware::kRacks) * Hardware::kRackSize);
    return true;
  }

  bool EditNode() {
    const std::size_t node = AnyNode();
    hardware_.EditNodeObject(node);
    Report(node);
    return true;
  }

  // Its pods end, but the backend has their devices until it frees them.
  bool ReplaceNode() {
    const std::size_t node = AnyNode();
    hardware_.Replace(node);
    for (auto& [name, claim] : claims_) {
      if (claim.phase == Phase::kRunning && claim.pod.node == Hardware::Name(node)) End(claim);
    }
    return true;
  }

  bool RemoveNode() {
    const std::string name = Hardware::Name(AnyNode());
    Must(cluster_->Update({.removed_nodes = {name}}));
    known_.Removed(name);
    removed_.insert(name);
    return true;
  }

  bool ReportNode() {
    Report(AnyNode());
    return true;
  }

  void Report(std::size_t node) {
    const Node record = hardware_.AsNode(node);
    Must(cluster_->Update({.nodes = {record}}));
    known_.Reported(record);
    removed_.erase(record.name);
    versions_[record.name] = record.resource_version;
  }

  // Time, and the host's own life.

  bool Tick() {
    Wait(absl::Seconds(random_.Percent(2) ? random_.Between(20, 70) : random_.Between(1, 2)));
    if (!delayed_steps_.empty() && random_.Percent(10)) steps_.push_back(TakeAny(delayed_steps_));
    if (!delayed_updates_.empty() && random_.Percent(25)) {
      updates_.push_back(TakeAny(delayed_updates_));
    }
    return true;
  }

  void Wait(absl::Duration time) {
    now_ += time;
    Must(cluster_->Update({.now = now_}));
    for (Hold& hold : holds_) {
      if (hold.expired || now_ < hold.expiry) continue;
      hold.expired = true;
      for (const Pod& pod : hold.pods) owners_.Free(pod);
      Count("outcome: hold expired");
    }
  }

  // Only the backend remembers. Old sessions and plans stay, which no real host would risk.
  bool Restart() {
    while (GiveUpHold()) continue;
    steps_.clear();
    delayed_steps_.clear();
    reported_.clear();
    unreported_.clear();
    settings_.keep_partial_fabrics = random_.Percent(30);
    settings_.hold_timeout = absl::Seconds(30);
    known_ = KnownFacts(settings_);
    cluster_ = std::make_unique<Cluster>();
    Must(cluster_->Update({.device_settings = settings_, .now = now_}));
    for (std::size_t node = 0; node < Hardware::kNodes; ++node) Report(node);
    for (auto& [name, claim] : claims_) {
      claim.reservation.reset();
      unreported_.push_back(name);
    }
    while (ReportPod()) continue;
    return true;
  }

  bool Drain() {
    for (auto& [name, claim] : claims_) claim.hangs_until = now_;
    while (GiveUpHold() || FailBind() || EndPod() || FreeDevices() || ReportPod()) continue;
    while (DeliverStep()) continue;
    // An entry whose steps were lost may have to outlast each deadline in turn.
    for (const absl::Duration timeout : {settings_.bind_timeout, settings_.release_timeout}) {
      Wait(timeout + absl::Seconds(1));
    }
    Reconcile();
    Republish();
    CheckNothingLeaked(*cluster_, hardware_);
    return true;
  }

  void Republish() {
    // Two nodes may each have a device that the other's last facts list, so one has to clear.
    for (std::size_t node = 0; node < Hardware::kNodes; ++node) {
      Report(node);
      if (!Publish(hardware_.Observe(node, now_)).ok()) Must(Publish(Clear(node)));
    }
    for (std::size_t node = 0; node < Hardware::kNodes; ++node) {
      Publish(hardware_.Observe(node, now_)).IgnoreError();  // a refusal shows as a leak
    }
    for (std::size_t node = 0; node < Hardware::kNodes; node += Hardware::kRackSize) {
      hardware_.RaiseGeneration(node);
      Publish(hardware_.Observe(node, now_)).IgnoreError();
    }
  }

  test::Random random_;
  Fault fault_;
  Tally* tally_;
  DeviceSettings settings_{.providers = {{kProvider, {kGpu}}}};
  absl::Time now_ = absl::FromUnixSeconds(1'800'000'000);

  // The truth.
  Hardware hardware_;
  std::array<absl::Time, Hardware::kNodes> stalled_until_;
  std::map<std::string, Claim> claims_;  // by pod
  Owners owners_;
  KnownFacts known_;

  // On the way to the cluster.
  std::vector<InventoryUpdate> updates_;
  std::vector<InventoryUpdate> delayed_updates_;
  std::vector<Message> steps_;
  std::vector<Message> delayed_steps_;
  std::vector<std::string> unreported_;  // pods that have changed

  // The host.
  std::unique_ptr<Cluster> cluster_;
  std::vector<Session> sessions_;
  std::vector<Proposal> proposals_;
  std::vector<Hold> holds_;
  std::set<std::string> removed_;  // nodes
  std::set<std::string> reported_;
  std::map<std::string, std::string> versions_;  // by node, as last reported
};

}  // namespace

void RunEvents(std::uint64_t seed, std::int64_t events, Fault fault, Tally& tally) {
  Simulation(seed, fault, tally).Run(events);
}

}  // namespace gangfit::simulation
