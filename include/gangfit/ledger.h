// Who has which device ids, from a reservation until a backend frees them. docs/devices.md has the
// table of states.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "gangfit/inventory.h"
#include "gangfit/model.h"

namespace gangfit {

// Names the pods that one call reserved for one gang, so that a late message about them cannot
// touch later ones. Each Cluster counts from a random start, so that also holds across a restart.
// It is below 2^53, and so exact in any JSON reader.
enum class ReservationId : std::uint64_t {};

// Where a pod's entry in the ledger stands. In every state its ids go to no other pod. An allocated
// pod that is never reported is unreconciled after `bind_timeout` too. kHeld and `hold_timeout` are
// about reservations, and have nothing to do with a gang's Hold.
enum class AllocationState {
  kHeld,          // reserved; dropped after `hold_timeout`, if the host has set one
  kBinding,       // committed; if it has ids, unreconciled after `bind_timeout`
  kAllocated,     // confirmed; releasing once its pod is removed or done
  kReleasing,     // not free yet; unreconciled after `release_timeout`
  kUnreconciled,  // in doubt until Cluster::Reconcile settles it
};

// Returns the state as JSON spells it, as in "Held".
std::string_view Name(AllocationState state);

// What the host has done or learnt. Repeating a step is no error.
enum class LedgerStep {
  kCommit,   // the bind begins: kHeld becomes kBinding
  kConfirm,  // the backend has given the pod its ids: kBinding becomes kAllocated
  kRelease,  // the pod is given up: kHeld is dropped, kBinding and kAllocated become kReleasing
  kFreed,    // the backend has freed the ids: kReleasing is dropped
  kDoubt,    // the backend may or may not have them, as when an undo failed: kUnreconciled
  kRenew,    // the host is still at it: the deadline, if there is one, starts again
};

// One pod's entry in the ledger.
struct Allocation {
  std::string pod;
  std::string node;
  std::vector<DeviceUse> devices;
  AllocationState state = AllocationState::kAllocated;
  ReservationId reservation{};
  bool operator==(const Allocation&) const = default;
};

// A pod that has room kept for it, and is not reported yet.
struct ReservedPod {
  std::string name;
  std::string node;
  std::vector<std::string> waits_for;  // the pods that must still leave before it is bound
  bool evicted = false;  // a later plan has its room, or its node has gone: give it up
  std::optional<absl::Time> deadline;  // when it lapses or falls into doubt, unless renewed
  bool operator==(const ReservedPod&) const = default;
};

// What is left of one reservation.
struct ReservationStatus {
  ReservationId id{};
  std::string gang;
  std::vector<ReservedPod> pods;  // by name
  bool operator==(const ReservationStatus&) const = default;
};

// The answer of Cluster::Devices.
struct DeviceStatus {
  std::vector<ProviderStatus> providers;
  std::int64_t allocated = 0;         // pods in that state
  std::vector<Allocation> unsettled;  // all the others, by pod
};

}  // namespace gangfit
