// What is wrong with a plan by lifetime_rules.h. Each function that ends in Fault returns "" if
// nothing is. A parameter `best` is what BestWays gives for the problem.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/audit.h"
#include "tests/support/lifetime_rules.h"

namespace gangfit::test {

inline std::string Describe(const Way& way) {
  std::string text = way.enters_holds ? "in holds, evict [" : "outside holds, evict [";
  for (const std::string& name : way.victims) text += " " + name;
  text += " ] and move [";
  for (const std::string& name : way.moved) text += " " + name;
  return text + " ]";
}

// A hard rule that a placed plan breaks, with its pods, its victims or its moves.
inline std::string WayFault(const Problem& problem, const Plan& plan) {
  const Way way = WayOf(problem, plan);
  if (VictimsOf(plan).size() != plan.evictions.size()) return "a victim twice";
  const Offers offers = OffersWithGuests(problem);
  for (const std::string& name : way.victims) {
    if (!offers.contains(name)) return "it may not evict: " + name;
  }
  if (!LeavesGangsWhole(problem.cluster, way.victims)) return "a gang is left in part";
  if (!KeepsBudgets(problem.cluster, VictimsOf(plan))) return "a budget is broken";
  if (!Has(MoveSets(problem), way.moved)) return "it may not move those pods";
  const Problem rest = Cleared(problem, way);
  if (std::string fault = HardFault(rest, plan); !fault.empty()) return fault;
  Placement added;
  ReadPods(Rules(rest), plan, added);
  return ReplacesMoved(Rules(problem), way.moved, added) ? "" : "a moved pod is not replaced";
}

inline std::string NeedlessVictimFault(const Problem& problem, const Plan& plan) {
  Way way = WayOf(problem, plan);
  for (const PodNames& fewer : SmallerSets(problem.cluster, way.victims)) {
    way.victims = fewer;
    if (HardFault(Cleared(problem, way), plan).empty())
      return "a victim is needless: it could go " + Describe(way);
  }
  return "";
}

inline std::string EvictionReasonFault(const Problem& problem, const Plan& plan) {
  const Offers offers = OffersWithGuests(problem);
  for (const Eviction& eviction : plan.evictions) {
    EvictionReason expected = EvictionReason::kMoved;
    if (offers.contains(eviction.pod)) {
      if (eviction.reason == EvictionReason::kWithItsGang) continue;
      const bool yields = offers.at(eviction.pod).rank == kGuestRank;
      expected = yields ? EvictionReason::kGuest : EvictionReason::kLowerPriority;
    }
    if (eviction.reason != expected) return "the wrong reason for a victim: " + eviction.pod;
  }
  return "";
}

inline std::string GuestFault(const Problem& problem, const Plan& plan) {
  const bool is_guest =
      CouldBeAGuest(problem) && (IsRunning(problem) || WayOf(problem, plan).enters_holds);
  const bool matters = plan.guest || !plan.pods.empty();
  if (matters && plan.guest != is_guest)
    return is_guest ? "it should be a guest" : "it should be no guest";
  const bool visits = plan.guest && WayOf(problem, plan).enters_holds;
  return visits && plan.hold ? "a guest on held nodes has a hold" : "";
}

// The ways that a plan competes with: the cheapest that move what it moves.
inline std::vector<Way> RivalWays(const Problem& problem, const Plan& plan,
                                  const std::vector<Way>& best) {
  const PodNames moved = WayOf(problem, plan).moved;
  return moved.empty() ? best : CheapestWays(problem, {moved});
}

// For a plan that moves pods although the gang has this way to be met without.
inline std::string StrandedRepairFault(const Problem& problem, const Way& way, const Way& staying) {
  if (!staying.victims.empty() || staying.enters_holds ||
      !InPart(problem.cluster, problem.gang.root, {}))
    return "a needless repair: it could go " + Describe(staying);
  return way.victims.empty() && !way.enters_holds ? "" : "a met gang's repair disturbs others";
}

// Whether the plan makes room in the cheapest way.
inline std::string TollFault(const Problem& problem, const Plan& plan,
                             const std::vector<Way>& best) {
  const Way way = WayOf(problem, plan);
  const Way& cheapest = best.at(0);
  if (!way.moved.empty() && cheapest.moved.empty())
    return StrandedRepairFault(problem, way, cheapest);
  if (!way.moved.empty() && !IsRigid(problem)) return "";
  const Offers offers = OffersWithGuests(problem);
  if (TollOf(problem, offers, way) != TollOf(problem, offers, cheapest))
    return "not the cheapest way: it could go " + Describe(cheapest);
  const Way rival = RivalWays(problem, plan, best).at(0);
  return way.enters_holds == rival.enters_holds
             ? ""
             : "it enters holds needlessly: it could go " + Describe(rival);
}

// The best that the plan's own way, or one of its rivals, allows.
inline Answer BestAnswerFor(const Problem& problem, const Plan& plan,
                            const std::vector<Way>& best) {
  const Way own = WayOf(problem, plan);
  Answer found = AnswerBy(problem, own).value_or(Answer());
  for (const Way& way : RivalWays(problem, plan, best)) {
    if (way == own) continue;
    const Answer answer = AnswerBy(problem, way).value_or(Answer());
    if (IsBetter(answer, found)) found = answer;
  }
  return found;
}

inline bool IsElasticRepair(const Problem& problem, const Plan& plan) {
  return !IsRigid(problem) && !WayOf(problem, plan).moved.empty();
}

// The order of its pods, its cost, and its claim to be optimal.
inline std::string ClaimFault(const Problem& problem, Plan plan, const std::vector<Way>& best) {
  if (plan.lacking != Lacking(Rules(problem))) return "`lacking` is wrong";
  if (IsElasticRepair(problem, plan)) plan.optimal = false;
  const Problem rest = Cleared(problem, WayOf(problem, plan));
  return PlacedFault(Rules(rest), plan,
                     plan.optimal ? BestAnswerFor(problem, plan, best) : Answer());
}

inline Problem OnIdleRoom(Problem problem) {
  problem.options.use_releasing = false;
  return problem;
}

inline bool NeedsReleasingRoom(const Problem& problem, const Plan& plan) {
  return problem.options.use_releasing && !WayFault(OnIdleRoom(problem), plan).empty();
}

// For a gang with neither growth nor spares, which come before idle room. A plan that evicts other
// gangs waits for pods to leave in any case, so to it all free room is alike.
inline std::string IdleRoomFault(const Problem& problem, const Plan& plan,
                                 const std::vector<Way>& best) {
  if (!plan.optimal || IsElasticRepair(problem, plan) || !NeedsReleasingRoom(problem, plan))
    return "";
  if (!WayOf(problem, plan).victims.empty()) return "";
  const Answer answer = BestAnswerFor(problem, plan, best);
  for (const Way& way : RivalWays(problem, plan, best)) {
    const std::optional<Answer> idle = AnswerBy(OnIdleRoom(problem), way);
    if (idle && !IsBetter(answer, *idle)) return "idle room is as good: " + Describe(way);
  }
  return "";
}

inline bool CanGrowAfter(const Problem& problem, const Plan& plan) {
  return Fits(WithPodsOf(Cleared(AtFullSize(problem), WayOf(problem, plan)), plan));
}

inline std::string GrowthFault(const Problem& problem, const Plan& plan,
                               const std::vector<Way>& best) {
  const Way own = WayOf(problem, plan);
  if (std::ssize(plan.pods) < plan.lacking + std::ssize(own.moved)) return "";
  if (CanGrowAfter(problem, plan)) return "";
  std::vector<Way> ways = IsRigid(problem) ? RivalWays(problem, plan, best) : std::vector<Way>();
  ways.push_back(own);
  for (const Way& way : ways) {
    if (Fits(Cleared(AtFullSize(problem), way)))
      return "no room to grow: the full size fits " + Describe(way);
  }
  return "";
}

// The most running pods that one copy of the leaf with spares has on one node.
inline std::int64_t PodsPerSpare(const Problem& problem) {
  const Rules rules(problem);
  std::int64_t most = 0;
  for (const LeafCopy& leaf : rules.leaves()) {
    if (leaf.group->spares == 0) continue;
    std::map<std::string, std::int64_t> by_node;
    for (const Pod* pod : leaf.running) most = std::max(most, ++by_node[pod->node]);
  }
  return most;
}

// Whether the node has none of the gang's pods, and can take that many more of one copy of the
// leaf. `after` has the plan's pods and one leaf with spares, and is in the terms of rules.h.
inline bool IsSpare(const Problem& after, const std::string& node, std::int64_t pods) {
  for (const Pod& pod : after.cluster.pods) {
    if (IsRunningMember(after, pod) && pod.node == node) return false;
  }
  Problem there = WithEachGroup(after, [&](Group& group) {
    if (group.spares == 0) return;
    group.min_pods = group.min_pods.value_or(group.pods);
    group.pods += pods;
  });
  there.options.masks.push_back({.allow = std::vector{node}});
  const Rules rules(there);
  const auto takes_enough = [&](const Placement& added) {
    for (std::size_t leaf = 0; leaf < added.size(); ++leaf) {
      if (rules.leaves()[leaf].group->spares > 0 && std::ssize(added[leaf]) >= pods) return true;
    }
    return false;
  };
  return Enumeration::Run(rules, Enumeration::Goal::kAny, takes_enough).has_value();
}

// With the victims gone and the pods running, and all holds binding.
inline Problem WithPlanDone(const Problem& problem, const Plan& plan) {
  Way way = WayOf(problem, plan);
  way.enters_holds = false;
  return WithPodsOf(Cleared(problem, way), plan);
}

// The nodes that could be spares once the plan is carried out.
inline std::vector<std::string> PossibleSpares(const Problem& problem, const Plan& plan) {
  if (!HasGroup(problem, [](const Group& group) { return group.spares > 0; })) return {};
  const Problem after = WithPlanDone(problem, plan);
  const std::int64_t pods = PodsPerSpare(after);
  std::vector<std::string> spares;
  for (const Node& node : problem.cluster.nodes) {
    if (IsSpare(after, node.name, pods)) spares.push_back(node.name);
  }
  return spares;
}

// Guests may use a gang's spares, so a node that only they fill is a spare still.
inline Problem WithoutYieldingGuests(const Problem& problem, const Plan& plan) {
  PodNames guests;
  for (const auto& [name, offer] : OffersWithGuests(problem)) {
    if (offer.rank == kGuestRank && !VictimsOf(plan).contains(name)) guests.insert(name);
  }
  return Evicted(problem, guests);
}

// Those nodes, and all that share a domain of an `exclusive` level of the gang with one of them.
inline std::vector<std::string> WithExclusiveDomains(const Problem& problem,
                                                     const std::vector<std::string>& names) {
  std::vector<std::string> all = names;
  Walk(problem.cluster, problem.gang.root,
       [&](const Group& group, const std::string&, const Topology& topology) {
         if (!group.exclusive) return;
         const NamedLevel level{topology, group.exclusive->level};
         for (const Node& given : problem.cluster.nodes) {
           for (const Node& node : problem.cluster.nodes) {
             if (Has(names, given.name) && level.Joins(given, node)) all.push_back(node.name);
           }
         }
       });
  return all;
}

inline bool MayHold(const Problem& problem) {
  return problem.gang.hold_until.value_or(absl::InfinitePast()) > ClockOf(problem);
}

// What goes for every new hold.
inline std::string NewHoldFault(const Problem& problem, const Hold& hold) {
  const absl::Time end = MayHold(problem) ? problem.gang.hold_until.value_or(absl::Time())
                                          : ClockOf(problem) + absl::Minutes(10);
  if (hold.gang != problem.gang.root.name || hold.priority != problem.gang.priority ||
      hold.until != end || hold.nodes.empty())
    return "the hold has the wrong gang, priority or end, or no node";
  for (const std::string& node : hold.nodes) {
    if (IsHeldForOthers(problem, node)) return "it holds a node that another holds: " + node;
  }
  return "";
}

inline std::string PlacedHoldFault(const Problem& problem, const Plan& plan) {
  if (plan.guest) return "";
  const Hold hold = plan.hold.value_or(Hold());
  const bool evicts = !plan.evictions.empty();
  std::vector<std::string> allowed = PossibleSpares(WithoutYieldingGuests(problem, plan), plan);
  const bool has_a_spare = std::any_of(allowed.begin(), allowed.end(),
                                       [&](const auto& node) { return Has(hold.nodes, node); });
  if (!has_a_spare && !PossibleSpares(problem, plan).empty() &&
      PodsPerSpare(WithPlanDone(problem, plan)) > 0)
    return "it holds no spare, but could";
  for (const PlacedPod& pod : plan.pods) {
    if (evicts || problem.options.use_releasing) allowed.push_back(pod.node);
    if (evicts && !IsHeldForOthers(problem, pod.node) &&
        !(Has(hold.nodes, pod.node) && hold.closed))
      return "it evicts, and leaves a node open: " + pod.node;
  }
  allowed = WithExclusiveDomains(problem, allowed);
  for (const std::string& node : hold.nodes) {
    if (!Has(allowed, node)) return "it holds a node for no reason: " + node;
  }
  return plan.hold ? NewHoldFault(problem, hold) : "";
}

// An elastic gang is sure to find only the repairs that make it whole.
inline bool HasNodesToHold(const Problem& problem) {
  const Problem drained = Drained(problem);
  for (const PodNames& moved : MoveSets(drained)) {
    if (!KeepsBudgets(problem.cluster, moved)) continue;
    if (FitsBy(moved.empty() ? drained : MadeRigid(drained), {.moved = moved})) return true;
  }
  return false;
}

// The gang may count on nodes that it cannot hold, if it runs in the hold that has them.
inline bool WouldFitOn(const Problem& problem, const Hold& hold) {
  Problem drained = Drained(problem);
  Deny(drained, "", [&](const Node& node) {
    return !Has(hold.nodes, node.name) &&
           (!IsHeld(problem, node, Binding::kAll) || IsHeld(problem, node, Binding::kElsewhere));
  });
  for (const PodNames& moved : MoveSets(drained)) {
    if (FitsBy(drained, {.moved = moved, .enters_holds = true})) return true;
  }
  return false;
}

inline std::string UnplacedHoldFault(const Problem& problem, const Plan& plan) {
  if (plan.verdict == Verdict::kWaiting || !MayHold(problem)) {
    const bool is_kept = plan.hold.value_or(Hold()).nodes == OwnHeldNodes(problem);
    return is_kept ? "" : "it does not keep just the hold that it has";
  }
  // The repair that an elastic gang would wait for may be as undecided as that on the room of now.
  if (!plan.hold && plan.verdict == Verdict::kUndecided) return "";
  if (!plan.hold) return HasNodesToHold(problem) ? "it holds nothing, but could fit later" : "";
  if (!WouldFitOn(problem, *plan.hold)) return "it would never fit on the nodes that it holds";
  return NewHoldFault(problem, *plan.hold);
}

// All but growth, idle room and waiting.
inline std::string LifetimeFault(const Problem& problem, const Plan& plan,
                                 const std::vector<Way>& best) {
  if (plan.verdict != Verdict::kPlaced) {
    if (!plan.pods.empty() || !plan.evictions.empty()) return "not placed, with pods or victims";
    if (plan.verdict == Verdict::kInfeasible && !best.empty())
      return "falsely infeasible: it could go " + Describe(best[0]);
    return UnplacedHoldFault(problem, plan);
  }
  std::string fault = WayFault(problem, plan);
  if (fault.empty()) fault = TollFault(problem, plan, best);
  for (const auto& find : {NeedlessVictimFault, EvictionReasonFault, GuestFault, PlacedHoldFault}) {
    if (fault.empty()) fault = find(problem, plan);
  }
  return fault.empty() ? ClaimFault(problem, plan, best) : fault;
}

}  // namespace gangfit::test
