// The ledger: which pods are reserved, and which device ids they have until a backend frees them.
//
// Each pod has an entry, which moves through the states of AllocationState; docs/devices.md has the
// table. The ledger keeps no set of ids of its own. It shows each entry in the live state as pod
// records, so the planner, Check and Reserve cannot disagree with it. A step costs a few look-ups
// for each pod that takes it, and deadlines are kept in order, so only those that pass cost
// anything.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "gangfit/ledger.h"
#include "lib/ledger/live_state.h"

namespace gangfit::detail {

// A releasing pod that a reserved one waits for. A later pod of its name is elsewhere, or running.
struct AwaitedPod {
  std::string name;
  std::string node;
  bool operator==(const AwaitedPod&) const = default;
};

// It is not thread-safe: the cluster's lock guards it.
class Ledger {
 public:
  using IdTest = std::function<bool(const DeviceUse&)>;

  // All three arguments must outlive the ledger.
  Ledger(LiveState& live, const DeviceSettings& settings, const absl::Time& now);

  [[nodiscard]] bool Has(const std::string& pod) const {
    return !entries_.empty() && entries_.contains(pod);
  }

  // Returns whether an entry keeps the name from a new pod. One whose node has gone does not.
  [[nodiscard]] bool KeepsName(const std::string& pod) const;

  // Returns Aborted if one of the pods names a device that a releasing pod's entry still has.
  [[nodiscard]] absl::Status CheckUnclaimed(const std::vector<Pod>& pods) const;

  ReservationId NewId() { return ReservationId{++last_id_}; }

  // Starts a reservation, to which a pod must then be added. `bound` names the plan's other pods,
  // which are reported already.
  void Open(ReservationId id, std::string gang, std::set<std::string> bound);
  // Makes an entry for a pod that has passed Check, and takes its room. It replaces a pod of that
  // name whose node has gone.
  void Add(ReservationId id, const PodPtr& reserved);
  void SetAwaited(const std::string& pod, std::vector<AwaitedPod> awaited);

  // Gives up a reserved pod if its node has gone.
  void GiveUpIfLost(const std::string& pod);

  // Returns the reservations that have lost their last awaited pod since the last call.
  std::vector<ReservationId> TakeGivenUp();
  // Returns each pod that a reserved one waits for, with the newest reservation that does.
  [[nodiscard]] std::map<std::string, ReservationId> AwaitedBy() const;

  // Takes the host's update of a pod, which must have an entry. `pod` is null for a removal.
  void Report(const std::string& name, PodPtr pod);

  // As Cluster::Advance.
  absl::Status Advance(ReservationId id, LedgerStep step, std::vector<std::string> pods);
  // As Cluster::Reconcile. `observed` must be valid. `others` is true for the ids of other
  // providers, of which the observation says nothing.
  absl::Status Reconcile(const std::vector<Allocation>& observed, const IdTest& others);

  // Drops or puts in doubt each entry whose deadline the clock has reached.
  void PassDeadlines();

  void Describe(DeviceStatus& status) const;
  [[nodiscard]] std::vector<ReservationStatus> Reservations() const;

 private:
  // One reserved or observed pod.
  struct Entry {
    ReservationId reservation{};
    AllocationState state = AllocationState::kHeld;
    absl::Time deadline = absl::InfiniteFuture();
    PodPtr reserved;                 // the pod as it was planned or observed
    PodPtr reported;                 // as the host sent it, if it has
    bool is_awaited = true;          // until it is reported or given up, `reserved` takes its room
    bool has_ended = false;          // a later pod of its name is another pod
    std::vector<DeviceUse> doubted;  // if it is unreconciled: the ids that no backend has settled
    std::vector<AwaitedPod> awaited;
    std::string lost_node;  // that of the pod that it replaces, if any

    [[nodiscard]] bool has_ids() const { return !reserved->Devices().empty(); }
    [[nodiscard]] bool is_on_its_node() const {
      return reported && !has_ended && reported->node == reserved->node &&
             reported->state != PodState::kDone;
    }
  };

  // The pods that one call reserved for one gang. It lasts until none of them has an entry.
  struct Reservation {
    std::string gang;
    std::set<std::string> pods;      // those that have entries
    std::set<std::string> reported;  // pods that were reported and need no entry
    bool has_lost_a_pod = false;
  };

  // Returns why the entry cannot take the step now, if it cannot.
  [[nodiscard]] absl::Status CheckStep(const Entry& entry, LedgerStep step) const;
  // Returns Aborted if the pod's node has gone, or one of its devices is unhealthy, in doubt or
  // another pod's.
  [[nodiscard]] absl::Status CheckStillUsable(const PodRecord& reserved) const;
  [[nodiscard]] bool IsEvicted(const Entry& entry) const;
  [[nodiscard]] bool RunsInTheWay(const AwaitedPod& pod, const Entry& entry) const;
  [[nodiscard]] bool IsStillThere(const AwaitedPod& pod, const Entry& entry) const;
  // Frees the name of an entry whose node has gone. Its ids stay guarded, under another name.
  void Retire(Entry& entry);
  void TakeStep(Entry& entry, LedgerStep step);
  void Release(Entry& entry);
  void Observe(const Allocation& fact, const IdTest& others);
  // As Release, but if the entry was not committed yet, its reservation can no longer be committed
  // whole.
  void ReleaseAsLost(Entry& entry);
  // Also starts the state's deadline.
  void SetState(Entry& entry, AllocationState state);
  void SetDeadline(Entry& entry, absl::Time deadline);
  // Shows the entry in the live state.
  void WriteRecords(const Entry& entry);
  // Erases the entry, and leaves in the live state only what the host has reported. `entry` then
  // dangles.
  void Drop(Entry& entry);

  LiveState* live_;
  const DeviceSettings* settings_;
  const absl::Time* now_;
  std::unordered_map<std::string, Entry> entries_;  // by pod
  std::map<ReservationId, Reservation> reservations_;
  std::set<std::pair<absl::Time, std::string>> deadlines_;
  std::set<std::string> unsettled_;  // the pods whose state is not kAllocated
  std::set<ReservationId> shrunk_;   // those that have lost a pod since TakeGivenUp
  std::uint64_t last_id_;
};

}  // namespace gangfit::detail
