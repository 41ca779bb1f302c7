// The ledger. It keeps no set of ids of its own: each entry is shown in the live state as pod
// records, so the planner, Check and Reserve cannot disagree with it.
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

class Ledger {
 public:
  using IdTest = std::function<bool(const DeviceUse&)>;

  // All three must outlive it.
  Ledger(LiveState& live, const DeviceSettings& settings, const absl::Time& now)
      : live_(&live), settings_(&settings), now_(&now) {}

  [[nodiscard]] bool Has(const std::string& pod) const {
    return !entries_.empty() && entries_.contains(pod);
  }

  // Releasing pods' room may be reserved, but not the ids that their entries still have.
  [[nodiscard]] absl::Status CheckUnclaimed(const std::vector<PodPtr>& holds) const;

  // The holds must pass Check, and their names be unused. `bound` names the plan's other pods.
  ReservationId Hold(const std::vector<PodPtr>& holds, std::set<std::string> bound);

  // A change to a pod that it has. `pod` is null for a removal.
  void Report(const std::string& name, PodPtr pod);

  // As their namesakes in Cluster. `observed` must be valid, and says nothing of `others` ids.
  absl::Status Advance(ReservationId id, LedgerStep step, std::vector<std::string> pods);
  absl::Status Reconcile(const std::vector<Allocation>& observed, const IdTest& others);

  // Call it when the clock has moved.
  void PassDeadlines();

  void Describe(DeviceStatus& status) const;

 private:
  struct Entry {
    ReservationId reservation{};
    AllocationState state = AllocationState::kHeld;
    absl::Time deadline = absl::InfiniteFuture();
    PodPtr hold;                     // the pod as it was planned or observed
    PodPtr reported;                 // as the host sent it, if it has
    bool is_awaited = true;          // until it is reported or given up, the hold takes its room
    bool has_ended = false;          // so a pod of its name is another one
    std::vector<DeviceUse> doubted;  // if it is unreconciled: the ids that no backend has settled

    [[nodiscard]] bool has_ids() const { return !hold->Devices().empty(); }
    [[nodiscard]] bool is_on_its_node() const {
      return reported && !has_ended && reported->node == hold->node &&
             reported->state != PodState::kDone;
    }
  };

  struct Reservation {
    std::set<std::string> pods;
    std::set<std::string> reported;  // those that need no entry any more
    bool has_lost_a_hold = false;
  };

  [[nodiscard]] absl::Status CheckStep(const Entry& entry, LedgerStep step) const;
  [[nodiscard]] absl::Status CheckStillUsable(const PodRecord& hold) const;
  void Take(Entry& entry, LedgerStep step);
  void Release(Entry& entry);
  void Observe(const Allocation& fact, const IdTest& others);
  void Lose(Entry& entry);
  void Enter(Entry& entry, AllocationState state);
  void SetDeadline(Entry& entry, absl::Time deadline);
  void WriteRecords(const Entry& entry);
  void Drop(Entry& entry);

  LiveState* live_;
  const DeviceSettings* settings_;
  const absl::Time* now_;
  std::unordered_map<std::string, Entry> entries_;  // by pod
  std::map<ReservationId, Reservation> reservations_;
  std::set<std::pair<absl::Time, std::string>> deadlines_;
  std::set<std::string> unsettled_;
  std::uint64_t last_id_ = 0;
};

}  // namespace gangfit::detail
