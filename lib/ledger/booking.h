// Makes checked plans take effect: marks their victims, reserves their pods and changes their
// holds.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/commit.h"
#include "lib/ledger/awaited_pods.h"
#include "lib/ledger/checked_plan.h"
#include "lib/ledger/ledger.h"
#include "lib/ledger/reserved_gangs.h"
#include "lib/ledger/sparing.h"

namespace gangfit::detail {

// A plan takes the place of the gang's reserved pods whose nodes have gone. Otherwise the gang
// would have those members twice if a node came back.
inline void GiveUpLostPods(const State& state, Ledger& ledger, const std::string& gang) {
  const PodSlots* const pods = state.PodsOfGang(gang);
  if (pods == nullptr) return;
  std::set<std::string> reserved;
  for (const auto& [pod, node] : *pods) {
    if (pod->reserved) reserved.insert(pod->name);
  }
  for (const std::string& name : reserved) ledger.GiveUpIfLost(name);
}

// Returns a commitment for each plan.
// REQUIRES: the live state is the one that they were checked on.
inline std::vector<Commitment> Book(absl::Span<CheckedPlan> plans, LiveState& live, Ledger& ledger,
                                    ReservedGangs& gangs) {
  std::vector<Commitment> commitments;
  std::vector<Eviction> evictions;
  for (const CheckedPlan& checked : plans) {
    Commitment& commitment = commitments.emplace_back(Commitment{checked.gang->root.name});
    if (checked.hold) live.Apply(*checked.hold);
    if (checked.pods.empty() && checked.bound.empty()) continue;
    commitment.reservation = ledger.NewId();
    commitment.evictions = checked.evictions;
    MarkVictims(live, checked.evictions,
                checked.bound.empty() ? commitment.reservation : ReservationId{});
    evictions.insert(evictions.end(), checked.evictions.begin(), checked.evictions.end());
    GiveUpLostPods(live.state(), ledger, commitment.gang);
    gangs.Record(*checked.gang, checked.standing);
  }
  for (DisruptionBudget& left : live.state().budgets().After(evictions))
    live.Apply(ToRecord(std::move(left)));
  AwaitedPods awaited(live.state());
  for (std::size_t i = 0; i < plans.size(); ++i) {
    CheckedPlan& checked = plans[i];
    if (checked.pods.empty()) continue;
    awaited.Begin(checked);
    ledger.Open(commitments[i].reservation, commitments[i].gang, std::move(checked.bound));
    for (Pod& pod : checked.pods) {
      pod.reserved = true;
      const PodPtr record = ToRecord(pod, *live.state().resources());
      pod.reserved = false;
      ledger.Add(commitments[i].reservation, record);
      std::vector<AwaitedPod> leaving = awaited.Of(*record);
      CommittedPod& committed = commitments[i].pods.emplace_back(CommittedPod{std::move(pod)});
      for (const AwaitedPod& other : leaving) committed.waits_for.push_back(other.name);
      ledger.SetAwaited(record->name, std::move(leaving));
    }
  }
  return commitments;
}

}  // namespace gangfit::detail
