// The reference model of preemption: who may go, what that leaves, and the best victims of a tiny
// problem, by trying every set.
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

#include "gangfit/plan.h"
#include "tests/support/audit.h"
#include "tests/support/brute_force.h"
#include "tests/support/random.h"
#include "tests/support/rules.h"

namespace gangfit::test {

using PodNames = std::set<std::string>;
using Offers = std::map<std::string, Candidate>;

// Step 1 of what is best: the top rank, then the sum of costs.
using Price = std::pair<std::int64_t, std::int64_t>;

inline const Pod& PodNamed(const Changes& cluster, const std::string& name) {
  const auto found = std::find_if(cluster.pods.begin(), cluster.pods.end(),
                                  [&](const Pod& pod) { return pod.name == name; });
  return cluster.pods.at(static_cast<std::size_t>(found - cluster.pods.begin()));
}

inline PodNames VictimsOf(const Plan& plan) {
  PodNames names;
  for (const Eviction& eviction : plan.evictions) names.insert(eviction.pod);
  return names;
}

inline Problem Evicted(Problem problem, const PodNames& gone) {
  std::erase_if(problem.cluster.pods, [&](const Pod& pod) { return gone.contains(pod.name); });
  return problem;
}

// The pods that the gang may evict.
inline Offers OffersOf(const Problem& problem) {
  Offers offers;
  for (const Pod& pod : problem.cluster.pods) {
    if (pod.state != PodState::kRunning || !pod.preemptible) continue;
    if (pod.gang == problem.gang.root.name) continue;
    if (problem.options.candidates) {
      for (const Candidate& candidate : *problem.options.candidates) {
        if (candidate.pod == pod.name) offers[pod.name] = candidate;
      }
    } else if (problem.gang.preempt && pod.priority < problem.gang.priority) {
      offers[pod.name] = {pod.name, pod.priority, pod.eviction_cost};
    }
  }
  return offers;
}

inline Price PriceOf(const Offers& offers, const PodNames& victims) {
  Price price{std::numeric_limits<std::int64_t>::min(), 0};
  for (const std::string& name : victims) {
    price.first = std::max<std::int64_t>(price.first, offers.at(name).rank);
    price.second += offers.at(name).cost;
  }
  return price;
}

// Whether a running pod lies under a copy or a group that is not met.
inline bool InPart(const Copy& copy, const Placement& running, const Counts& members) {
  if (NodesOf(copy, running).none()) return false;
  if (!Met(copy, members)) return true;
  for (const std::vector<Copy>& copies : copy.children) {
    for (const Copy& child : copies) {
      if (NodesOf(child, running).any() && !Met(copies, members)) return true;
      if (InPart(child, running, members)) return true;
    }
  }
  return false;
}

// Whether the gang is in part once those are gone.
inline bool InPart(const Changes& cluster, const Group& root, const PodNames& gone) {
  Problem problem{.cluster = {.topologies = cluster.topologies}, .gang = {root}};
  problem.cluster.nodes = {{.name = "anywhere"}};
  for (const Pod& pod : cluster.pods) {
    if (pod.gang != root.name || gone.contains(pod.name)) continue;
    problem.cluster.pods.emplace_back(pod).node = "anywhere";
  }
  const Rules rules(problem);
  Counts members;
  for (const LeafCopy& leaf : rules.leaves()) members.push_back(std::ssize(leaf.members));
  return InPart(rules.root(), rules.running(), members);
}

// A gang that loses nothing may stay as it is, in part or not.
inline bool LeavesGangsWhole(const Changes& cluster, const PodNames& gone) {
  std::set<std::string> losers;
  for (const std::string& name : gone) losers.insert(PodNamed(cluster, name).gang);
  for (const Group& root : cluster.gangs) {
    if (losers.contains(root.name) && InPart(cluster, root, gone)) return false;
  }
  return true;
}

inline bool KeepsBudgets(const Changes& cluster, const PodNames& gone) {
  for (const DisruptionBudget& budget : cluster.disruption_budgets) {
    const auto is_in_it = [&](const std::string& pod) { return Has(budget.pods, pod); };
    if (std::count_if(gone.begin(), gone.end(), is_in_it) > budget.allowed) return false;
  }
  return true;
}

// Now and then, adds budgets that overlap and name a pod that is not there.
inline void DrawBudgets(Random& random, Changes& cluster) {
  cluster.disruption_budgets.clear();
  while (cluster.disruption_budgets.size() < 3 && random.Percent(30)) {
    DisruptionBudget budget{"budget-" + std::to_string(cluster.disruption_budgets.size()),
                            {"stranger"},
                            random.Between(0, 2)};
    for (const Pod& pod : cluster.pods) {
      if (random.Percent(50)) budget.pods.push_back(pod.name);
    }
    cluster.disruption_budgets.push_back(std::move(budget));
  }
}

// The sets of victims that are left if one pod stays, or all those of one gang, and that leave
// gangs whole. A plan that any of them would serve has a needless victim.
inline std::vector<PodNames> SmallerSets(const Changes& cluster, const PodNames& victims) {
  std::set<PodNames> sets;
  for (const std::string& name : victims) {
    PodNames rest = victims;
    rest.erase(name);
    if (LeavesGangsWhole(cluster, rest)) sets.insert(rest);
    const std::string& gang = PodNamed(cluster, name).gang;
    if (gang.empty()) continue;
    std::erase_if(rest, [&](const auto& other) { return PodNamed(cluster, other).gang == gang; });
    sets.insert(rest);
  }
  return {sets.begin(), sets.end()};
}

// A hard rule that the plan's pods break, or "". It does not read the plan's evictions.
inline std::string HardFault(const Problem& problem, const Plan& plan) {
  const Rules rules(problem);
  Placement added;
  Grants grants;
  const std::string fault = ReadPods(rules, plan, added);
  return fault.empty() ? RuleFault(rules, plan, added, grants) : fault;
}

// The same with its evictions, which have rules of their own.
inline std::string EvictionFault(const Problem& problem, const Plan& plan) {
  const PodNames victims = VictimsOf(plan);
  if (victims.size() != plan.evictions.size()) return "a victim twice";
  const Offers offers = OffersOf(problem);
  for (const std::string& name : victims) {
    if (!offers.contains(name)) return "it may not evict " + name;
  }
  if (!LeavesGangsWhole(problem.cluster, victims)) return "a gang is left in part";
  if (!KeepsBudgets(problem.cluster, victims)) return "a budget is broken";
  Problem rest = Evicted(problem, victims);
  rest.options.use_releasing |= !victims.empty();
  return HardFault(rest, plan);
}

struct BestEviction {
  Price price;
  Answer answer;  // the best among all sets at that price
  int ties = 0;   // how many of them make room
};

inline bool IsBetter(const Answer& a, const Answer& b) {
  if (a.pods != b.pods) return a.pods > b.pods;
  if (a.preferences != b.preferences) return b.preferences < a.preferences;
  return a.cost < b.cost;
}

// Nothing if no set makes room. The empty set has the lowest price of all.
inline std::optional<BestEviction> BruteForceVictims(const Problem& problem) {
  const Offers offers = OffersOf(problem);
  std::vector<std::pair<Price, PodNames>> sets(1);
  for (const auto& [name, offer] : offers) {
    for (std::size_t i = sets.size(); i-- > 0;) {
      PodNames more = sets[i].second;
      more.insert(name);
      sets.emplace_back(Price(), std::move(more));
    }
  }
  for (auto& [price, victims] : sets) price = PriceOf(offers, victims);
  std::sort(sets.begin(), sets.end());

  std::optional<BestEviction> best;
  for (const auto& [price, victims] : sets) {
    if (best && best->price < price) break;
    if (!LeavesGangsWhole(problem.cluster, victims) || !KeepsBudgets(problem.cluster, victims))
      continue;
    const Problem rest = Evicted(problem, victims);
    const auto answer = Enumeration::Run(Rules(rest), Enumeration::Goal::kBest);
    if (!answer) continue;
    if (!best) best = {price, *answer};
    if (IsBetter(*answer, best->answer)) best->answer = *answer;
    ++best->ties;
  }
  return best;
}

}  // namespace gangfit::test
