// The reference model of finding room with every feature at once: the holds that a gang may enter,
// the pods that may go or move, and the cheapest ways to combine those, by trying them all.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "tests/support/brute_force.h"
#include "tests/support/eviction_rules.h"
#include "tests/support/neighbour_rules.h"

namespace gangfit::test {

inline constexpr std::int32_t kGuestRank = std::numeric_limits<std::int32_t>::min();

inline absl::Time ClockOf(const Problem& problem) {
  return problem.cluster.now.value_or(absl::UnixEpoch());
}

// The nodes that the gang holds now.
inline std::vector<std::string> OwnHeldNodes(const Problem& problem) {
  for (const Hold& hold : problem.cluster.holds) {
    if (hold.gang == problem.gang.root.name && hold.until > ClockOf(problem)) return hold.nodes;
  }
  return {};
}

inline bool IsRunningMember(const Problem& problem, const Pod& pod) {
  return pod.gang == problem.gang.root.name && pod.state == PodState::kRunning;
}

inline bool IsRunning(const Problem& problem) {
  return !NodesUnder(problem.cluster, problem.gang.root.name, "").empty();
}

inline bool CouldBeAGuest(const Problem& problem) {
  for (const Pod& pod : problem.cluster.pods) {
    if (IsRunningMember(problem, pod) && !pod.guest) return false;
  }
  return problem.gang.preemptible;
}

// The holds that still bind a gang that enters all those that it may.
inline Binding ClosedToIt(const Problem& problem) {
  if (!CouldBeAGuest(problem)) return Binding::kElsewhere;
  return OwnHeldNodes(problem).empty() ? Binding::kClosed : Binding::kAll;
}

inline bool IsHeldForOthers(const Problem& problem, const std::string& name) {
  for (const Node& node : problem.cluster.nodes) {
    if (node.name == name) return IsHeld(problem, node, Binding::kAll);
  }
  return false;
}

// OffersOf, and the guests that yield to the gang's hold.
inline Offers OffersWithGuests(const Problem& problem) {
  const auto may_yield = [&](const Pod& pod) {
    return pod.guest && pod.preemptible && pod.state == PodState::kRunning &&
           pod.gang != problem.gang.root.name && pod.priority <= problem.gang.priority;
  };
  const std::vector<std::string> held = OwnHeldNodes(problem);
  Offers offers = OffersOf(problem);
  for (const Pod& visitor : problem.cluster.pods) {
    if (!may_yield(visitor) || !Has(held, visitor.node)) continue;
    for (const Pod& pod : problem.cluster.pods) {
      const bool goes_too = &pod == &visitor || (!pod.gang.empty() && pod.gang == visitor.gang);
      if (goes_too && may_yield(pod)) offers[pod.name] = {pod.name, kGuestRank, pod.eviction_cost};
    }
  }
  return offers;
}

// One way to look for room.
struct Way {
  PodNames moved;    // the gang's own pods
  PodNames victims;  // those of others
  bool enters_holds = false;
  bool operator==(const Way&) const = default;
};

inline Way WayOf(const Problem& problem, const Plan& plan) {
  Way way;
  for (const std::string& name : VictimsOf(plan)) {
    const bool is_own = PodNamed(problem.cluster, name).gang == problem.gang.root.name;
    (is_own ? way.moved : way.victims).insert(name);
  }
  for (const PlacedPod& pod : plan.pods) way.enters_holds |= IsHeldForOthers(problem, pod.node);
  return way;
}

// The top rank of the victims, the cost of all pods that go, and how many of those are moved.
using Toll = std::tuple<std::int64_t, std::int64_t, std::size_t>;

inline Toll TollOf(const Problem& problem, const Offers& offers, const Way& way) {
  auto [rank, cost] = PriceOf(offers, way.victims);
  for (const std::string& name : way.moved) cost += PodNamed(problem.cluster, name).eviction_cost;
  return {rank, cost, way.moved.size()};
}

// What is left to solve that way, in the terms of rules.h. Holds and keys go by the pods that stay.
inline Problem Cleared(const Problem& given, const Way& way) {
  const Problem staying = Evicted(Evicted(given, way.moved), way.victims);
  Problem problem = staying;
  const Binding binding = way.enters_holds ? ClosedToIt(given) : Binding::kAll;
  Deny(problem, "", [&](const Node& node) { return IsHeld(staying, node, binding); });
  return Restated(problem, Binding::kNone);
}

// Whether each leaf, over all its copies, gets at least as many pods as it moves.
inline bool ReplacesMoved(const Rules& before, const PodNames& moved, const Placement& added) {
  std::map<const Group*, std::int64_t> gain;
  for (std::size_t leaf = 0; leaf < added.size(); ++leaf) {
    const LeafCopy& copy = before.leaves()[leaf];
    gain[copy.group] += std::ssize(added[leaf]);
    for (const Pod* pod : copy.running) gain[copy.group] -= moved.contains(pod->name) ? 1 : 0;
  }
  return std::all_of(gain.begin(), gain.end(), [](const auto& each) { return each.second >= 0; });
}

inline std::optional<Answer> AnswerBy(const Problem& problem, const Way& way,
                                      Enumeration::Goal goal = Enumeration::Goal::kBest) {
  const Problem rest = Cleared(problem, way);
  if (way.moved.empty()) return Enumeration::Run(Rules(rest), goal);
  const Rules before(problem);
  return Enumeration::Run(Rules(rest), goal, [&](const Placement& added) {
    return ReplacesMoved(before, way.moved, added);
  });
}

inline bool FitsBy(const Problem& problem, const Way& way) {
  return AnswerBy(problem, way, Enumeration::Goal::kAny).has_value();
}

// Every union of some of the parts, the empty one first.
inline std::vector<PodNames> UnionsOf(const std::vector<PodNames>& parts) {
  std::vector<PodNames> sets(1);
  for (const PodNames& part : parts) {
    for (std::size_t i = sets.size(); i-- > 0;)
      sets.emplace_back(PodNames(sets[i])).insert(part.begin(), part.end());
  }
  return sets;
}

// The sets of its own pods that the gang may move: whole leaf copies, or nothing.
inline std::vector<PodNames> MoveSets(const Problem& problem) {
  const Rules rules(problem);
  std::vector<PodNames> copies;
  for (const LeafCopy& leaf : rules.leaves()) {
    if (!problem.gang.repair || leaf.running.empty()) continue;
    PodNames& copy = copies.emplace_back();
    for (const Pod* pod : leaf.running) copy.insert(pod->name);
  }
  return UnionsOf(copies);
}

// Every way with one of these sets of moves, but for those that fail even with all victims gone.
inline std::vector<Way> WaysToTry(const Problem& problem, const std::vector<PodNames>& move_sets) {
  std::vector<PodNames> singles;
  PodNames all;
  for (const auto& [name, offer] : OffersWithGuests(problem)) {
    singles.push_back({name});
    all.insert(name);
  }
  const std::vector<PodNames> victim_sets = UnionsOf(singles);
  std::vector<Way> ways;
  for (const PodNames& moved : move_sets) {
    for (const bool enters_holds : {false, true}) {
      if (!FitsBy(problem, {moved, all, enters_holds})) continue;
      for (const PodNames& victims : victim_sets) ways.push_back({moved, victims, enters_holds});
    }
  }
  return ways;
}

// The ways that fit at the lowest toll, and outside the holds if any of those does. Victims serve
// only the minimum, so a way is left out if it has all the victims of another, and more that cost
// nothing.
inline std::vector<Way> CheapestWays(const Problem& problem,
                                     const std::vector<PodNames>& move_sets) {
  const Offers offers = OffersWithGuests(problem);
  std::map<std::pair<Toll, bool>, std::multimap<std::size_t, Way>> by_toll_and_size;
  for (const Way& way : WaysToTry(problem, move_sets)) {
    by_toll_and_size[{TollOf(problem, offers, way), way.enters_holds}].emplace(way.victims.size(),
                                                                               way);
  }
  std::vector<Way> found;
  for (const auto& [toll, ways] : by_toll_and_size) {
    for (const auto& entry : ways) {
      const Way& way = entry.second;
      const bool is_wasteful = std::any_of(found.begin(), found.end(), [&](const Way& other) {
        return other.moved == way.moved &&
               std::includes(way.victims.begin(), way.victims.end(), other.victims.begin(),
                             other.victims.end());
      });
      PodNames down = way.victims;
      down.insert(way.moved.begin(), way.moved.end());
      if (!is_wasteful && LeavesGangsWhole(problem.cluster, way.victims) &&
          KeepsBudgets(problem.cluster, down) && FitsBy(problem, way))
        found.push_back(way);
    }
    if (!found.empty()) break;
  }
  return found;
}

// A gang moves its pods only if nothing else will do. There are no ways if it is infeasible.
inline std::vector<Way> BestWays(const Problem& problem) {
  const std::vector<Way> staying = CheapestWays(problem, {PodNames()});
  return staying.empty() ? CheapestWays(problem, MoveSets(problem)) : staying;
}

// Calls `change(group)` on each group of the gang.
template <typename Change>
Problem WithEachGroup(Problem problem, const Change& change) {
  Walk(problem.cluster, problem.gang.root,
       [&](Group& group, const std::string&, const Topology&) { change(group); });
  return problem;
}

inline Problem MadeRigid(const Problem& problem) {
  return WithEachGroup(problem, [](Group& group) {
    group.min_pods = group.min_groups = group.min_replicas = std::nullopt;
  });
}

template <typename Test>
bool HasGroup(const Problem& problem, const Test& test) {
  bool any = false;
  Walk(problem.cluster, problem.gang.root,
       [&](const Group& group, const std::string&, const Topology&) { any |= test(group); });
  return any;
}

inline bool IsRigid(const Problem& problem) {
  return !HasGroup(problem, [](const Group& group) {
    return group.min_pods.value_or(group.pods) < group.pods ||
           group.min_replicas.value_or(group.replicas) < group.replicas ||
           group.min_groups.value_or(std::ssize(group.groups)) < std::ssize(group.groups);
  });
}

inline bool MayGrow(const Problem& problem) {
  return HasGroup(problem,
                  [](const Group& group) { return group.max_pods + group.max_replicas > 0; });
}

// The gang needs all the pods that it may grow to.
inline Problem AtFullSize(const Problem& problem) {
  return WithEachGroup(MadeRigid(problem), [](Group& group) {
    group.pods = std::max(group.pods, group.max_pods);
    group.replicas = std::max(group.replicas, group.max_replicas);
  });
}

inline Problem WithoutGrowthOrSpares(const Problem& problem) {
  return WithEachGroup(
      problem, [](Group& group) { group.max_pods = group.max_replicas = group.spares = 0; });
}

// With the plan's pods running. It does not read the plan's evictions.
inline Problem WithPodsOf(Problem problem, const Plan& plan) {
  const Rules rules(problem);
  std::vector<Pod> pods;
  for (const PlacedPod& pod : plan.pods) {
    for (const LeafCopy& leaf : rules.leaves()) {
      if (WithoutZeros(leaf.path) != WithoutZeros(pod.group)) continue;
      pods.push_back({"new" + std::to_string(pods.size()), pod.node, leaf.group->requests,
                      PodState::kRunning, plan.gang, pod.group, pod.index, pod.devices,
                      leaf.group->shares});
    }
  }
  problem.cluster.pods.insert(problem.cluster.pods.end(), pods.begin(), pods.end());
  return problem;
}

// Once all pods have left that ever will, but for the gang's members.
inline Problem Drained(Problem problem) {
  std::erase_if(problem.cluster.pods,
                [&](const Pod& pod) { return !pod.permanent && !IsRunningMember(problem, pod); });
  return problem;
}

}  // namespace gangfit::test
