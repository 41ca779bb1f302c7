// Spares the victims that a placement does not need.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/device_fit.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// The pods of a solution, which the state does not have yet, by node. Their devices are still open.
class Footprint {
 public:
  Footprint(const Problem& problem, const Solution& solution, State& state)
      : problem_(&problem),
        fabrics_(&solution.fabrics),
        state_(&state),
        assignments_(solution.assignments) {
    StableSort(assignments_, ByNode);
  }

  // Whether those on the node fit there as it is now.
  bool operator()(Slot node) const {
    const auto [first, last] = std::equal_range(assignments_.begin(), assignments_.end(),
                                                Assignment{.node = node}, ByNode);
    Room& room = state_->free();
    PlannedClaims devices(state_->devices(), room);
    auto next = first;
    for (; next != last && room.Fit(node, DemandOf(*next)) >= next->pods; ++next) {
      if (problem_->has_claims) {
        const Claims claims = problem_->ClaimsOf(next->leaf, next->strict, [&](UnitId copy) {
          const auto found = fabrics_->find(copy);
          return found == fabrics_->end() ? FabricId() : found->second;
        });
        if (devices.Fit(node, claims, next->pods) < next->pods) break;
        devices.Add(0, node, claims, next->pods);
      }
      room.Borrow(node, DemandOf(*next), next->pods);
    }
    for (auto taken = first; taken != next; ++taken)
      room.Borrow(node, DemandOf(*taken), -taken->pods);
    return next == last;
  }

 private:
  static bool ByNode(const Assignment& a, const Assignment& b) { return a.node < b.node; }

  [[nodiscard]] const Amounts& DemandOf(const Assignment& assignment) const {
    return problem_->shapes[problem_->RoleOf(assignment.leaf).shape].demand;
  }

  const Problem* problem_;
  const ChosenFabrics* fabrics_;
  State* state_;
  std::vector<Assignment> assignments_;
};

// Whether a pod that is gone or lifted could be back, by `holds(node)`.
template <class Holds>
bool CouldStay(Victims& victims, VictimId id, const Holds& holds) {
  victims.PutBack(id);
  const bool fits = holds(victims[id].node);
  victims.Lift(id);
  return fits;
}

// Brings back all of one gang's victims if they fit, or else as many as leave nothing in part.
template <class Holds>
void ReprieveGang(Victims& victims, const RunningGang& gang, absl::Span<const VictimId> gone,
                  const Holds& holds) {
  const auto bring_back = [&](VictimId id) {
    const bool fits = CouldStay(victims, id, holds);
    if (fits) victims.SetFate(id, Fate::kOpen);
    return fits;
  };
  if (std::count_if(gone.begin(), gone.end(), bring_back) == std::ssize(gone)) return;
  for (const VictimId id : gone) {
    if (victims[id].fate != Fate::kGone && gang.quorum.Broken(victims[id].leaf).valid())
      victims.SetFate(id, Fate::kGone);
  }
  // Some that went again may have taken the room of one that can stay.
  const auto joins = [&](VictimId id) {
    return victims[id].fate == Fate::kGone && !gang.quorum.Broken(victims[id].leaf, 1).valid() &&
           bring_back(id);
  };
  while (std::count_if(gone.begin(), gone.end(), joins) > 0) {
  }
}

// Brings back those of `gone` for which `holds(node)` stays true, in that order, with a gang's
// together. After it, no single victim and no gang's victims together could stay.
template <class Holds>
void Reprieve(Victims& victims, absl::Span<const VictimId> gone, const Holds& holds) {
  std::unordered_map<const RunningGang*, std::vector<VictimId>> by_gang;
  for (const VictimId id : gone) {
    if (victims[id].gang != nullptr) by_gang[victims[id].gang].push_back(id);
  }
  for (const VictimId id : gone) {
    const RunningGang* const gang = victims[id].gang;
    if (gang == nullptr) {
      if (CouldStay(victims, id, holds)) victims.SetFate(id, Fate::kOpen);
    } else if (const auto own = by_gang.extract(gang)) {
      ReprieveGang(victims, *gang, own.mapped(), holds);
    }
  }
}

// Those that have gone since the mark, of the highest rank and then the highest cost first.
template <class Holds>
void ReprieveSince(Victims& victims, Victims::Mark mark, const Holds& holds) {
  std::vector<VictimId> gone = victims.GoneSince(mark);
  StableSort(gone, [&](VictimId a, VictimId b) {
    return std::tie(victims[a].rank, victims[a].cost) > std::tie(victims[b].rank, victims[b].cost);
  });
  Reprieve(victims, gone, holds);
}

}  // namespace gangfit::detail
