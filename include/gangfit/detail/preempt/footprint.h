// The test of a reprieve, for a solution of the solver.
#pragma once

#include <algorithm>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/device_fit.h"
#include "gangfit/detail/preempt/node_closures.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// The pods of a solution that the state does not have yet, and whose devices are still to be
// chosen. It tells whether a victim that has been put back leaves the solution valid.
class Footprint {
 public:
  Footprint(const Problem& problem, const Solution& solution, const Victims& victims,
            const NodeClosures& closures)
      : problem_(&problem),
        fabrics_(&solution.fabrics),
        victims_(&victims),
        closures_(&closures),
        assignments_(solution.assignments) {
    StableSort(assignments_, ByNode);
    if (!closures.has_barriers()) return;
    std::vector<PodSite> sites;
    sites.reserve(assignments_.size());
    for (const Assignment& each : assignments_)
      sites.push_back({problem.Path(each.leaf), each.node});
    used_ = closures.DomainsUsedBy(sites);
  }

  // Returns whether the solution is still valid now that the pod has been put back.
  bool operator()(VictimId id) const {
    const auto [first, last] = std::equal_range(assignments_.begin(), assignments_.end(),
                                                Assignment{.node = (*victims_)[id].node}, ByNode);
    // A pod that keeps its node from giving ids can send the pods there to remote devices.
    const bool tests_all = BearsOnAll(id) || (problem_->claims_span_nodes && first != last);
    const bool fits = tests_all ? Fit(assignments_.begin(), assignments_.end()) : Fit(first, last);
    return fits && closures_->AllowBeside(id, used_);
  }

  // Returns whether the pod's devices could be in the way of the solution's pods on other nodes.
  [[nodiscard]] bool BearsOnAll(VictimId id) const {
    return problem_->claims_span_nodes && !(*victims_)[id].pod->Devices().empty();
  }

 private:
  using Iterator = std::vector<Assignment>::const_iterator;

  // Returns whether these pods of the solution fit on their nodes as those are now.
  [[nodiscard]] bool Fit(Iterator first, Iterator last) const {
    Room& room = victims_->state().free();
    PlannedClaims devices(victims_->state().devices(), room);
    auto next = first;
    for (; next != last && room.Fit(next->node, DemandOf(*next)) >= next->pods; ++next) {
      if (problem_->has_claims) {
        const Claims claims = problem_->ClaimsOf(next->leaf, next->strict, [&](UnitId copy) {
          const auto found = fabrics_->find(copy);
          return found == fabrics_->end() ? FabricId() : found->second;
        });
        if (devices.Fit(next->node, claims, next->pods) < next->pods) break;
        devices.Add(0, next->node, claims, next->pods);
      }
      room.TakeUnlogged(next->node, DemandOf(*next), next->pods);
    }
    for (auto taken = first; taken != next; ++taken)
      room.TakeUnlogged(taken->node, DemandOf(*taken), -taken->pods);
    return next == last;
  }

  static bool ByNode(const Assignment& a, const Assignment& b) { return a.node < b.node; }

  [[nodiscard]] const Amounts& DemandOf(const Assignment& assignment) const {
    return problem_->shapes[problem_->RoleOf(assignment.leaf).shape].demand;
  }

  const Problem* problem_;
  const ChosenFabrics* fabrics_;
  const Victims* victims_;
  const NodeClosures* closures_;
  std::vector<Assignment> assignments_;  // by node
  NodeClosures::UsedDomains used_;
};

}  // namespace gangfit::detail
