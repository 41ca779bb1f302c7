// The victims of committed plans. Each counts as releasing from its commit on, although the host
// may still report it as running until the eviction takes effect.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <variant>

#include "gangfit/detail/state/convert.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/ledger.h"

namespace gangfit::detail {

struct VictimMark {
  PodPtr running;  // the pod as it was last sent
  // The reservation whose end lifts the mark. It is 0 once a pod of that has been reported.
  ReservationId owner{};
  std::set<std::string> budgets;  // those that it has been taken off
};

using VictimMarks = std::map<std::string, VictimMark, std::less<>>;  // by pod

// Makes a change to a marked pod show it as releasing. The mark ends when the host itself says that
// the pod is leaving or gone, or when another pod has its name.
inline void ApplyMarks(VictimMarks& marks, Change& change) {
  if (const auto* removal = std::get_if<PodRemoval>(&change)) marks.erase(removal->name);
  const PodPtr* const pod = std::get_if<PodPtr>(&change);
  const auto mark = pod != nullptr ? marks.find((*pod)->name) : marks.end();
  if (mark == marks.end()) return;
  const PodRecord& known = *mark->second.running;
  if ((*pod)->state != PodState::kRunning || (*pod)->node != known.node ||
      (!known.reserved && (*pod)->Booked().started != known.Booked().started)) {
    marks.erase(mark);
    return;
  }
  mark->second.running = *pod;
  const std::shared_ptr<PodRecord> leaving = CopyOf(**pod);
  leaving->state = PodState::kReleasing;
  change = PodPtr(leaving);
}

// Takes the marked pods off a budget that the host has sent, as it cannot have counted them yet.
inline BudgetPtr LessMarkedPods(VictimMarks& marks, const DisruptionBudget& sent) {
  DisruptionBudget budget = *ToRecord(sent);
  for (auto& [name, mark] : marks) {
    mark.budgets.erase(budget.name);
    if (budget.allowed == 0 || !std::binary_search(budget.pods.begin(), budget.pods.end(), name))
      continue;
    --budget.allowed;
    mark.budgets.insert(budget.name);
  }
  return std::make_shared<const DisruptionBudget>(std::move(budget));
}

}  // namespace gangfit::detail
