// A gang counts on releasing room, without the option, only in order to evict less.
#pragma once

#include <algorithm>
#include <string>

#include "tests/support/lifetime_audit.h"
#include "tests/support/round_trip.h"

namespace gangfit::test {

inline bool HasReleasingPods(const Problem& problem) {
  return std::any_of(problem.cluster.pods.begin(), problem.cluster.pods.end(),
                     [](const Pod& pod) { return pod.state == PodState::kReleasing; });
}

// If the rule bears on the problem, this turns `use_releasing` on, for brute force to judge that
// plan, and holds the plan without the option to it. Returns "" if they agree.
inline std::string SettleReleasingRoom(Problem& problem) {
  if (problem.options.use_releasing || !HasReleasingPods(problem)) return "";
  Problem bare = WithoutGrowthOrSpares(problem);
  bare.gang.wait.reset();
  Session session = Open(bare.cluster);
  const Plan plan = Must(session.Place(bare.gang, bare.options));
  const bool waits = plan.reason == Reason::kWaitingForRoom;
  if (!waits && plan.evictions.empty()) {
    if (plan.verdict != Verdict::kInfeasible) return "";
    bare.options.use_releasing = true;
    const Plan opted = Must(session.Place(bare.gang, bare.options));
    const bool may_evict = bare.gang.preempt || bare.options.candidates;
    return may_evict && opted.verdict == Verdict::kPlaced ? "it overlooks releasing room" : "";
  }
  const std::string dump = Must(session.Dump(bare.gang, bare.options));
  if (std::string fault = RoundTripFault(session, bare, dump, plan); !fault.empty()) return fault;

  problem.options.use_releasing = bare.options.use_releasing = true;
  const Plan opted = Must(session.Place(bare.gang, bare.options));
  if (opted.verdict != Verdict::kPlaced) return waits ? "it waits for room that will not do" : "";
  if (waits != opted.evictions.empty()) return waits ? "it waits in vain" : "it evicts needlessly";
  if (waits) return plan.pods.empty() ? "" : "it waits, but has pods";
  const Offers offers = OffersWithGuests(bare);
  if (PriceOf(offers, WayOf(bare, opted).victims) < PriceOf(offers, WayOf(bare, plan).victims))
    return "it evicts more than it must";
  const Problem rest = Cleared(bare, WayOf(bare, plan));
  return HardFault(OnIdleRoom(rest), plan).empty() ? "" : HardFault(rest, plan);
}

}  // namespace gangfit::test
