// The reference model of a round: the state that it leaves, the rules that it keeps, and each
// pool's books. For up to 64 nodes, which all name their pool, and pods and gangs that name theirs.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/pools.h"
#include "tests/support/eviction_rules.h"
#include "tests/support/rules.h"

namespace gangfit::test {

struct World {
  Changes cluster;  // with the root of every gang
  PoolSetup setup;
  std::vector<GangRequest> gangs;
  std::int64_t clock = 0;  // when the youngest pod started

  const Gang& GangNamed(const std::string& name) const {
    const auto found = std::find_if(gangs.begin(), gangs.end(),
                                    [&](const auto& each) { return each.gang.root.name == name; });
    return gangs.at(static_cast<std::size_t>(found - gangs.begin())).gang;
  }

  template <typename T>
  static const T& Named(const std::vector<T>& items, const std::string& name) {
    const auto found =
        std::find_if(items.begin(), items.end(), [&](const T& each) { return each.name == name; });
    return items.at(static_cast<std::size_t>(found - items.begin()));
  }

  const std::string& OwnerOf(const std::string& node) const {
    return Named(cluster.nodes, node).pool;
  }
  bool Borrows(const std::string& pool, const std::string& lender) const {
    return Has(Named(setup.pools, pool).away_pools, lender);
  }
};

inline PodNames VictimsOf(const Round& round) {
  PodNames victims;
  for (const PoolPlan& entry : round.gangs) victims.merge(VictimsOf(entry.plan));
  return victims;
}

inline std::set<std::string> LosersOf(const World& world, const Round& round) {
  std::set<std::string> gangs;
  for (const std::string& name : VictimsOf(round)) gangs.insert(PodNamed(world.cluster, name).gang);
  return gangs;
}

// Each leaf copy's path and group.
inline void ListLeaves(const Group& group, const std::string& path,
                       std::map<std::string, const Group*>& leaves) {
  if (group.groups.empty()) leaves[path] = &group;
  for (const Group& child : group.groups) {
    for (std::int64_t i = 0; i < child.replicas; ++i) {
      const std::string number = child.replicas == 1 ? "" : "[" + std::to_string(i) + "]";
      ListLeaves(child, Below(path, child.name + number), leaves);
    }
  }
}

// The world with the round's new pods, and without `gone`.
inline World CarriedOut(World world, const Round& round, const PodNames& gone) {
  std::erase_if(world.cluster.pods, [&](const Pod& pod) { return gone.contains(pod.name); });
  for (DisruptionBudget& budget : world.cluster.disruption_budgets) {
    for (const std::string& pod : gone) budget.allowed -= Has(budget.pods, pod) ? 1 : 0;
  }
  for (const PoolPlan& entry : round.gangs) {
    if (entry.plan.pods.empty()) continue;
    const Gang& gang = world.GangNamed(entry.plan.gang);
    std::map<std::string, const Group*> leaves;
    ListLeaves(gang.root, "", leaves);
    for (const PlacedPod& pod : entry.plan.pods) {
      ++world.clock;
      world.cluster.pods.push_back({.name = gang.root.name + "-" + std::to_string(world.clock),
                                    .node = pod.node,
                                    .requests = leaves.at(pod.group)->requests,
                                    .gang = gang.root.name,
                                    .group = pod.group,
                                    .index = pod.index,
                                    .priority = entry.priority,
                                    .preemptible = gang.preemptible,
                                    .queue = gang.queue,
                                    .pool = entry.pool,
                                    .started = world.clock});
    }
  }
  return world;
}

inline void Add(Resources& sum, const Resources& amounts, std::int64_t times) {
  for (const auto& [name, amount] : amounts) {
    if (amount * times != 0) sum[name] += amount * times;
  }
}

inline bool HasOverfullNode(const Changes& cluster) {
  std::map<std::string, Resources> left;
  for (const Node& node : cluster.nodes) left[node.name] = node.allocatable;
  for (const Pod& pod : cluster.pods) Add(left[pod.node], pod.requests, -1);
  for (const auto& [node, amounts] : left) {
    for (const auto& [name, amount] : amounts) {
      if (amount < 0) return true;
    }
  }
  return false;
}

inline void Tolerate(Group& group, const std::vector<Toleration>& tolerations) {
  if (group.groups.empty()) {
    group.tolerations.insert(group.tolerations.end(), tolerations.begin(), tolerations.end());
  }
  for (Group& child : group.groups) Tolerate(child, tolerations);
}

// An attempt as a plain placement. The gang's fallbacks must differ in priority.
inline Problem AttemptOf(const World& world, const Gang& gang, const std::string& pool,
                         std::int32_t priority) {
  Problem problem{.cluster = {.topologies = world.cluster.topologies,
                              .nodes = world.cluster.nodes,
                              .pods = world.cluster.pods},
                  .gang = gang};
  for (const Fallback& fallback : gang.away) {
    if (fallback.priority == priority) Tolerate(problem.gang.root, fallback.tolerations);
  }
  NodeMask& mask = problem.options.masks.emplace_back();
  for (const Node& node : world.cluster.nodes) {
    const bool may_use = node.pool == pool || (gang.preemptible && world.Borrows(pool, node.pool));
    if (!may_use) mask.deny.push_back(node.name);
  }
  return problem;
}

// The pools and priorities of a gang's attempts. One that runs has just its own.
inline std::set<std::pair<std::string, std::int32_t>> StagesOf(const World& world,
                                                               const Gang& gang) {
  for (const Pod& pod : world.cluster.pods) {
    if (pod.gang == gang.root.name) return {{pod.pool, pod.priority}};
  }
  std::set<std::pair<std::string, std::int32_t>> stages;
  for (const Pool& pool : world.setup.pools) {
    if (!gang.pools.empty() && !Has(gang.pools, pool.name)) continue;
    stages.emplace(pool.name, gang.priority);
    for (const Fallback& fallback : gang.away) {
      if (gang.preemptible) stages.emplace(pool.name, fallback.priority);
    }
  }
  return stages;
}

inline Resources SizeOf(const World& world, const std::string& pool) {
  Resources size;
  for (const Node& node : world.cluster.nodes) {
    if (node.pool == pool || world.Borrows(pool, node.pool)) Add(size, node.allocatable, 1);
  }
  for (const Pod& pod : world.cluster.pods) {
    if (pod.pool != pool && world.Borrows(pool, world.OwnerOf(pod.node))) {
      Add(size, pod.requests, -1);
    }
  }
  std::erase_if(size, [](const auto& entry) { return entry.second == 0; });
  return size;
}

// Whether the queue is within its limits of the resources that `added` has.
inline bool IsWithinLimits(const World& world, const std::string& pool, const std::string& queue,
                           const Resources& added) {
  Resources used;
  for (const Pod& pod : world.cluster.pods) {
    if (pod.pool == pool && pod.queue == queue) Add(used, pod.requests, 1);
  }
  for (const auto& [resource, fraction] : World::Named(world.setup.queues, queue).limits) {
    const auto size = static_cast<double>(Requested(SizeOf(world, pool), resource));
    if (Requested(added, resource) > 0 &&
        static_cast<double>(Requested(used, resource)) > fraction * size)
      return false;
  }
  return true;
}

inline double CostOf(const Resources& pods, const Resources& size, const FairShare& rules) {
  double cost = 0;
  for (const auto& [name, amount] : size) {
    const double multiplier = rules.resources.contains(name) ? rules.resources.at(name) : 1;
    cost = std::max(cost, multiplier * static_cast<double>(Requested(pods, name)) /
                              static_cast<double>(amount));
  }
  return cost;
}

// The requests of the pods that the gang lacks, and their number as "pods".
inline Resources PendingOf(const World& world, const Gang& gang) {
  std::map<std::string, const Group*> leaves;
  ListLeaves(gang.root, "", leaves);
  Resources pending;
  for (const auto& [path, leaf] : leaves) {
    std::int64_t lacking = leaf->pods;
    for (const Pod& pod : world.cluster.pods) {
      if (pod.gang == gang.root.name && pod.group == path) --lacking;
    }
    Add(pending, leaf->requests, lacking);
    Add(pending, {{"pods", 1}}, lacking);
  }
  return pending;
}

// Raises one level, per unit of weight, until the pool is used up or every demand is met.
inline void Divide(const PoolSetup& setup, std::vector<QueueUsage>& queues) {
  const auto weight = [&](const QueueUsage& usage) {
    return usage.demand > 0 ? World::Named(setup.queues, usage.queue).weight : 0;
  };
  double level = 0;
  for (int bit = 20; bit > -50; --bit) {
    const double higher = level + std::ldexp(1.0, bit);
    double given = 0;
    for (const QueueUsage& usage : queues) given += std::min(usage.demand, higher * weight(usage));
    if (given <= 1) level = higher;
  }
  double weights = 0;
  for (const QueueUsage& usage : queues) weights += weight(usage);
  for (QueueUsage& usage : queues) {
    if (usage.demand == 0) continue;
    usage.share = std::max(weight(usage) / weights, std::min(usage.demand, level * weight(usage)));
  }
}

inline PoolUsage UsageOf(const World& world, const std::string& pool) {
  std::map<std::string, Resources> used;
  for (const Pod& pod : world.cluster.pods) {
    if (pod.pool != pool) continue;
    Add(used[pod.queue], pod.requests, 1);
    ++used[pod.queue]["pods"];
  }
  std::map<std::string, Resources> wanted = used;
  for (const auto& [gang, options] : world.gangs) {
    const auto stages = StagesOf(world, gang);
    if (std::any_of(stages.begin(), stages.end(), [&](const auto& s) { return s.first == pool; })) {
      Add(wanted[gang.queue], PendingOf(world, gang), 1);
    }
  }
  PoolUsage usage{pool, SizeOf(world, pool)};
  for (const Queue& queue : world.setup.queues) {
    if (wanted[queue.name].empty()) continue;
    usage.queues.push_back({queue.name, used[queue.name],
                            CostOf(used[queue.name], usage.size, world.setup.fair_share),
                            CostOf(wanted[queue.name], usage.size, world.setup.fair_share)});
  }
  Divide(world.setup, usage.queues);
  return usage;
}

}  // namespace gangfit::test
