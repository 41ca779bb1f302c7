// Who has which device ids, from a reservation until a backend frees them. docs/devices.md has the
// table of states.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/inventory.h"
#include "gangfit/model.h"

namespace gangfit {

// Names one call of Cluster::Reserve, so that a late message about it cannot touch a later one.
enum class ReservationId : std::uint64_t {};

// Where a pod's entry in the ledger stands. In every state its ids go to no other pod. An allocated
// pod that is never reported is unreconciled after `bind_timeout` too. kHeld and `hold_timeout` are
// about reservations, and have nothing to do with a gang's Hold.
enum class AllocationState {
  kHeld,          // reserved; dropped after `hold_timeout`
  kBinding,       // committed; unreconciled after `bind_timeout`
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

// The answer of Cluster::Devices.
struct DeviceStatus {
  std::vector<ProviderStatus> providers;
  std::int64_t allocated = 0;         // pods in that state
  std::vector<Allocation> unsettled;  // all the others, by pod
};

}  // namespace gangfit
