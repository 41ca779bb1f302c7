// The live state of a cluster, from which sessions are opened.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gangfit/changes.h"
#include "gangfit/commit.h"
#include "gangfit/gang.h"
#include "gangfit/inventory.h"
#include "gangfit/ledger.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"
#include "gangfit/session.h"

namespace gangfit {

// A gang whose minimums the cluster knows, from Changes::gangs or from a reservation.
struct KnownGang {
  std::string name;
  std::int64_t pods = 0;  // its members: reserved, running or done
  // Whether a reservation has recorded the rest. That lasts until the gang's last pod has gone.
  bool reserved = false;
  std::string queue;
  std::string pool;
  std::int32_t priority = 0;
  bool operator==(const KnownGang&) const = default;
};

// What a cluster has, for monitoring and for finding leaks.
struct ClusterStats {
  std::int64_t nodes = 0;
  std::int64_t pods = 0;      // reported ones, strays included
  std::int64_t reserved = 0;  // reserved pods that no reported pod has replaced yet
  std::int64_t open_sessions = 0;
  std::int64_t full_copies = 0;         // sessions so far that had to copy the whole cluster
  std::vector<std::string> stray_pods;  // kept aside because their node is unknown, by name
  std::vector<ReservationStatus> reservations;  // those with a pod to bind, oldest first
  std::vector<Hold> holds;                      // by gang
  std::vector<KnownGang> gangs;                 // by name
  // The pods that a commit has marked, and that the host has not reported as leaving yet, by name.
  std::vector<std::string> victims;
};

// The live state of one cluster. Keep it for the life of the scheduler and send it what changes.
// All methods are safe to call from any thread.
//
// No method throws, and one that fails changes nothing. Malformed input is InvalidArgument. After
// running out of memory a cluster only returns ResourceExhausted.
class Cluster {
 public:
  Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  Cluster(Cluster&&) = delete;
  Cluster& operator=(Cluster&&) = delete;
  ~Cluster();

  // Applies the whole batch or none of it. Open sessions do not see it. Costs by the size of the
  // batch and by what expires at `now`, unless the topologies differ from the current ones.
  absl::Status Update(const Changes& changes);

  // Returns a private view of the cluster as it is now. It costs by what changed since an earlier
  // session was opened, if one has been closed, and otherwise by the size of the cluster.
  absl::StatusOr<Session> OpenSession();

  // Replaces or clears one provider's facts about one node. Aborted if the node is unknown, or has
  // another uid or resource version by now. FailedPrecondition if they clash with earlier facts or
  // another node's, or were observed in the future. The last valid facts then stay.
  absl::Status Publish(const InventoryUpdate& update);

  // Makes a plan of any verdict take effect, whole or not at all, if it passes Session::Check on
  // the live state. `pod_names` name `plan.pods`, in order, and `options` are those of Place.
  //   - Its pods are reserved, until each is reported or its name is removed.
  //   - Its victims count as releasing from now on, and their room is kept for those pods. If the
  //     host gives up all the pods, victims that it has not reported as releasing run on.
  //   - The gang's Hold becomes that of the plan, less the nodes of those pods.
  //   - The gang's minimums, keys, queue, pool and priority are kept until its last pod has gone.
  //
  // A pod that is reported already counts as it is, unless its node has gone: then it is replaced.
  // One reported later, on whichever node, takes the place of its reservation; on the planned node
  // it has the planned ids, unless it names others.
  //
  // Returns Aborted if the plan no longer passes, or if a name is that of a ledger entry, a
  // releasing pod or another member. Plan again in a later session.
  absl::StatusOr<Commitment> Commit(const Gang& gang, const Plan& plan,
                                    const std::vector<std::string>& pod_names,
                                    const PlaceOptions& options = {});

  // Commits all the plans of a round, or none. `setup` and `gangs` are those of Session::RunRound.
  // It also checks each plan's pool and fallback, and the limits of its queue. Returns an entry for
  // each gang that got pods, in the order of the round.
  absl::StatusOr<std::vector<Commitment>> CommitRound(const PoolSetup& setup,
                                                      const std::vector<GangRequest>& gangs,
                                                      const Round& round,
                                                      const PodNames& pod_names);

  // As Commit of a placed plan, for a host that evicts and waits by itself. It marks no victim, and
  // is Aborted unless the room is idle, or with `use_releasing` is being released. It is also
  // Aborted if a releasing pod's entry still has a planned id.
  absl::StatusOr<ReservationId> Reserve(const Gang& gang, const Plan& plan,
                                        const std::vector<std::string>& pod_names,
                                        const PlaceOptions& options = {});

  // Takes one step for some pods of a reservation, or with no names for all that it still has.
  // kCommit is Aborted if the reservation has lost a pod or has none left, or if the ids are no
  // longer sure to be the pod's alone. kConfirm and kFreed are FailedPrecondition out of turn. A
  // pod with no ids leaves the ledger once it is reported or released. kCommit and kRenew are
  // Aborted for a pod that has lapsed or been evicted. The other steps pass over one that has left.
  absl::Status Advance(ReservationId reservation, LedgerStep step,
                       const std::vector<std::string>& pod_names = {});

  // Brings the ledger in line with what the backend that enforces a provider's ids has observed. An
  // empty name stands for the devices that nodes list themselves. Until the first call, which costs
  // by the provider's nodes, its ids count as unenforced. Report the running pods first.
  //
  // An observation with no devices means that the pod has none. Otherwise its state is
  // kUnreconciled, or kAllocated, which becomes kReleasing if the pod is not reported on that node.
  // An entry that is not unreconciled only gains the ids that it lacks. Returns FailedPrecondition
  // if such an entry has committed ids on another node.
  absl::Status Reconcile(std::string_view provider, const std::vector<Allocation>& observed);

  // Returns the state of the providers and of the ledger. It costs by the nodes that have
  // providers' resources, and by the unsettled pods.
  [[nodiscard]] absl::StatusOr<DeviceStatus> Devices() const;

  // It costs by the number of pods.
  [[nodiscard]] absl::StatusOr<ClusterStats> Stats() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gangfit
