// Charges pods to the queues that cap them, which Volcano and KAI do alike.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {

// One pod, running or new, as a quota sees it.
struct Tenant {
  const Standing* standing = nullptr;
  const PodLabels* labels = nullptr;
  const Resources* requests = nullptr;
  const std::vector<Share>* shares = nullptr;
  bool is_preemptible = true;

  [[nodiscard]] double Request(const std::string& resource) const;
};

using Charges = std::vector<std::pair<AccountId, double>>;

// Returns whether a value of `volcano.sh/preemptable` protects a pod. One that Go cannot read as a
// boolean does.
bool ForbidsPreemption(std::string_view value);

// Returns the queues that a pod's own labels and annotations name.
Standing StandingOf(const PodLabels& labels);

// Returns the key of a realm, which is a set of pods that a scheduler spares or not as a whole.
// `system` is "volcano", "kai" or "kueue" for a queue, and "scheduler" for all the pods of one.
inline std::string RealmOf(std::string_view system, std::string_view name) {
  return std::string(system).append(" ").append(name);
}

// Returns whether KAI would preempt a workload of this standing and priority.
bool IsPreemptibleUnderKai(const Standing& standing, std::int32_t priority);

// Returns whether the pod only keeps a GPU for KAI's tenants, and goes once they have.
bool IsKaiReservation(const PodLabels& labels);

// Books each running pod to its accounts, and adds each leaf's to the bill of its gang.
void ChargeTenants(Collection& out, absl::FunctionRef<Charges(const Tenant&)> charges_of);

// Returns a queue and its ancestors, of those that are in `parents`. It stops at a loop.
std::vector<std::string> QueuesAbove(const std::string& queue,
                                     const std::map<std::string, std::string>& parents);

// Warns once of each such queue of a pending workload that is not a key of `parents`.
void WarnOfUnknownQueues(std::string Standing::*queue,
                         const std::map<std::string, std::string>& parents, Collection& out);

}  // namespace gangfit::manifests
