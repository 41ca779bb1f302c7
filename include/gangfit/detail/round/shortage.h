// What a gang still has to be given, in the terms of queues' loads and limits.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "gangfit/detail/round/device_charges.h"
#include "gangfit/detail/round/resource_totals.h"
#include "gangfit/detail/solver/problem/minimums.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// The pods that a gang lacks, given its members, and the sums of their requests.
struct Shortage {
  std::int64_t pods = 0;
  ResourceTotals all;      // of every lacking pod
  ResourceTotals minimum;  // of the minimum, with the groups that need the fewest pods
  ResourceTotals certain;  // of the part of the minimum that no choice of groups avoids
  bool is_met = false;     // the members already reach the minimum
  // What the minimum counts for depends on which groups, or which devices, it is reached with.
  bool has_choices = false;
};

inline Shortage ShortageOf(const Problem& problem, DeviceCharges& charges) {
  Shortage shortage{.pods = problem.LackingPods(), .is_met = problem.units[kRootUnit].met};
  const auto add = [&](ResourceTotals& totals, const Unit& leaf, std::int64_t pods) {
    const Role& role = problem.roles[leaf.role];
    const DeviceCharges::Least devices = charges.Of(*role.group);
    totals.Add(Charge{problem.shapes[role.shape].demand, devices.parts}, pods);
    shortage.has_choices = shortage.has_choices || (devices.varies && !shortage.is_met);
  };
  for (const Unit& unit : problem.units) {
    if (unit.kind == UnitKind::kLeaf) add(shortage.all, unit, unit.size - unit.members);
  }
  if (shortage.is_met) return shortage;
  const Minimums minimums(problem);
  for (std::vector<std::pair<UnitId, bool>> needed{{kRootUnit, false}}; !needed.empty();) {
    auto [id, is_a_choice] = needed.back();
    needed.pop_back();
    const Unit& unit = problem.units[id];
    if (unit.kind == UnitKind::kLeaf) {
      add(shortage.minimum, unit, minimums.Pods(id));
      if (!is_a_choice) add(shortage.certain, unit, minimums.Pods(id));
    }
    if (unit.kind == UnitKind::kInner && unit.minimum < unit.size)
      shortage.has_choices = is_a_choice = true;
    for (const UnitId child : minimums.NeededChildren(id)) needed.emplace_back(child, is_a_choice);
  }
  return shortage;
}

}  // namespace gangfit::detail
