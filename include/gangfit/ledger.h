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

// In every state the ids go to no other pod. An allocated pod that is never reported is
// unreconciled after `bind_timeout` too.
enum class AllocationState {
  kHeld,          // reserved; dropped after `hold_timeout`
  kBinding,       // committed; unreconciled after `bind_timeout`
  kAllocated,     // confirmed; releasing once its pod is removed or done
  kReleasing,     // not free yet; unreconciled after `release_timeout`
  kUnreconciled,  // in doubt until Cluster::Reconcile settles it
};

// As in "Held".
std::string_view Name(AllocationState state);

// What the host has done or learnt. Repeating a step is no error.
enum class LedgerStep {
  kCommit,   // the bind begins: held becomes binding
  kConfirm,  // the backend has given the pod its ids: binding becomes allocated
  kRelease,  // it is given up, or its bind failed: held is dropped, and the next two are releasing
  kFreed,    // the backend has freed the ids: releasing is dropped
  kDoubt,    // the backend may or may not have them, as when an undo failed: unreconciled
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

struct DeviceStatus {
  std::vector<ProviderStatus> providers;
  std::int64_t allocated = 0;         // pods in that state
  std::vector<Allocation> unsettled;  // all the others, by pod
};

}  // namespace gangfit
