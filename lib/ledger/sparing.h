// Marks the victims of a commit, and lets them run on if its pods are all given up.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/preempt/quorum.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/plan.h"
#include "lib/ledger/ledger.h"
#include "lib/ledger/live_state.h"

namespace gangfit::detail {

// Makes running pods count as releasing. The caller takes them off their budgets.
inline void MarkVictims(LiveState& live, const std::vector<Eviction>& evictions,
                        ReservationId owner) {
  const State& state = live.state();
  for (const Eviction& eviction : evictions) {
    const PodPtr pod = state.FindPod(eviction.pod);
    VictimMarks::Mark mark{pod};
    for (const DisruptionBudget* budget : state.budgets().Of(eviction.pod))
      mark.budgets.insert(budget->name);
    live.marks().Add(eviction.pod, std::move(mark), owner);
    live.Apply(pod);
  }
}

// Lifts a victim's mark, and gives its budgets back what it took.
inline void Spare(LiveState& live, const std::string& pod) {
  const VictimMarks::Mark mark = live.marks().all().at(pod);
  live.marks().Remove(pod);
  for (const std::string& name : mark.budgets) {
    const BudgetPtr budget = live.state().budgets().Find(name);
    live.Apply(ToRecord(DisruptionBudget{name, budget->pods, budget->allowed + 1}));
  }
  live.Apply(mark.running);
}

// Returns whether these victims of one gang would run in a part of it that is not met.
inline bool WouldRunInPart(const State& state, const std::string& gang,
                           const std::set<std::string>& victims) {
  const OutlinePtr outline = state.gangs().FindOutline(gang);
  if (!outline) return false;
  Quorum quorum(*outline);
  const auto count = [&](const auto& pod) {
    const PartId leaf = quorum.Leaf(pod.group, pod.index);
    if (leaf.valid()) quorum.Count(leaf, 1);
    return leaf;
  };
  for (const GangPod& pod : GangPods(state, gang)) count(pod);
  std::vector<PartId> leaves;
  leaves.reserve(victims.size());
  for (const std::string& name : victims) leaves.push_back(count(*state.FindPod(name)));
  return std::any_of(leaves.begin(), leaves.end(),
                     [&](PartId leaf) { return leaf.valid() && quorum.Broken(leaf).valid(); });
}

// Spares the victims of the reservations that have been given up. Where another reservation waits
// for one of them, they all pass to that one. Those that would run in part, because the rest of
// their gang is leaving, stay marked too.
inline void SpareVictimsOfGivenUp(LiveState& live, Ledger& ledger) {
  std::vector<std::vector<std::string>> orphans;
  for (const ReservationId id : ledger.TakeGivenUp()) {
    if (std::vector<std::string> pods = live.marks().Disown(id); !pods.empty())
      orphans.push_back(std::move(pods));
  }
  if (orphans.empty()) return;
  const std::map<std::string, ReservationId> awaited = ledger.AwaitedBy();
  std::map<std::string, std::set<std::string>> by_gang;
  for (const std::vector<std::string>& pods : orphans) {
    const auto needed = std::find_if(pods.begin(), pods.end(),
                                     [&](const std::string& pod) { return awaited.contains(pod); });
    for (const std::string& pod : pods) {
      if (needed != pods.end()) {
        live.marks().SetOwner(pod, awaited.at(*needed));
      } else {
        by_gang[live.state().FindPod(pod)->gang].insert(pod);
      }
    }
  }
  std::map<std::string, ReservationId> leaving;  // the gangs that lose other pods, and to whom
  for (const PodRecord* pod : live.state().releasing()) {
    const auto gang = by_gang.find(pod->gang);
    if (gang == by_gang.end() || gang->second.contains(pod->name)) continue;
    ReservationId& owner = leaving[pod->gang];
    if (const auto mark = live.marks().all().find(pod->name); mark != live.marks().all().end())
      owner = std::max(owner, mark->second.owner);
  }
  for (const auto& [gang, pods] : by_gang) {
    const bool must_go = leaving.contains(gang) && WouldRunInPart(live.state(), gang, pods);
    for (const std::string& pod : pods)
      must_go ? live.marks().SetOwner(pod, leaving.at(gang)) : Spare(live, pod);
  }
}

}  // namespace gangfit::detail
