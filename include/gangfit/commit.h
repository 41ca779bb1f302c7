// What a host has to do once a plan or a round is committed. docs/cpp.md has the cycle.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/gang.h"
#include "gangfit/ledger.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"
#include "gangfit/pools.h"

namespace gangfit {

// The names that the host gives to a round's new pods: by gang, and in the order of its plan.
using PodNames = std::map<std::string, std::vector<std::string>>;

// One new pod of a committed plan.
struct CommittedPod {
  Pod pod;  // as it is to be reported once it is bound; `started` is the clock, in nanoseconds
  // The pods that must leave first, by name. They may be victims of another gang. With none, it can
  // be bound now.
  std::vector<std::string> waits_for;
  bool operator==(const CommittedPod&) const = default;
};

// One gang's part of a commit.
struct Commitment {
  std::string gang;
  ReservationId reservation{};  // 0 if the plan has no pods
  // In the order of the plan, without those that were reported already.
  std::vector<CommittedPod> pods;
  // The pods that the host must now evict. Victims that were leaving already are left out.
  std::vector<Eviction> evictions;
  bool operator==(const Commitment&) const = default;
};

// Returns the Pod to report for `plan.plan.pods[pod]` once it is bound. Set its `started`, if age
// is to count. For a plan of Session::Place, pass {plan, pool, gang.priority}, where the pool may
// be empty. InvalidArgument if the plan has no such pod, or the gang no such group.
absl::StatusOr<Pod> PodToReport(const Gang& gang, const PoolPlan& plan, std::size_t pod,
                                std::string name);

}  // namespace gangfit
