// The reference model of moves: units, valid steps and goals, and the cheapest plan by trying every
// order of steps and every destination. A step is restated as a placement for rules.h.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/moves.h"
#include "tests/support/brute_force.h"
#include "tests/support/lifetime_rules.h"
#include "tests/support/neighbour_rules.h"

namespace gangfit::test {

// Where it has pools, each node, pod and gang names its own, and a gang's pods have the same.
struct MoveProblem {
  Changes cluster;  // from nothing
  std::vector<GangRequest> gangs;
  MoveGoal goal;
};

struct MoveUnit {
  const GangRequest* request = nullptr;
  std::vector<std::size_t> pods;  // positions in the cluster
  std::int64_t cost = 0;
};

// Returns a name for the pod's unit. It is "" if the pod stays, and nothing if it is no member.
inline std::optional<std::string> UnitNameOf(const Group& group, const std::string& path,
                                             const Pod& pod) {
  const std::string own = WithoutZeros(pod.group);
  std::optional<std::string> inner;
  if (group.groups.empty()) {
    if (own != path || pod.index < 0 || pod.index >= group.pods) return std::nullopt;
    inner = group.moves == Moves::kSingly ? "pod " + pod.name : "";
  }
  for (const Group& child : group.groups) {
    for (std::int64_t i = 0; !inner && i < child.replicas; ++i) {
      const std::string copy = child.name + "[" + std::to_string(i) + "]";
      inner = UnitNameOf(child, Below(path, WithoutZeros(copy)), pod);
    }
  }
  return inner && group.moves == Moves::kWhole ? "copy " + path : inner;
}

inline bool MayRestart(const Changes& cluster, const MoveUnit& unit) {
  std::vector<std::string> names;
  for (const std::size_t pod : unit.pods) {
    if (cluster.pods[pod].reserved) return false;
    names.push_back(cluster.pods[pod].name);
  }
  const auto is_kept = [&](const DisruptionBudget& budget) {
    return std::count_if(names.begin(), names.end(), [&](const std::string& name) {
             return Has(budget.pods, name);
           }) <= budget.allowed;
  };
  return std::all_of(cluster.disruption_budgets.begin(), cluster.disruption_budgets.end(), is_kept);
}

// Returns the units that may move.
inline std::vector<MoveUnit> MoveUnitsOf(const MoveProblem& problem) {
  std::vector<MoveUnit> units;
  for (const GangRequest& request : problem.gangs) {
    std::map<std::string, MoveUnit> by_name;
    for (std::size_t i = 0; i < problem.cluster.pods.size(); ++i) {
      const Pod& pod = problem.cluster.pods[i];
      if (pod.gang != request.gang.root.name || pod.state != PodState::kRunning || pod.permanent)
        continue;
      MoveUnit& unit = by_name[UnitNameOf(request.gang.root, "", pod).value_or("")];
      unit.request = &request;
      unit.pods.push_back(i);
      unit.cost += pod.eviction_cost;
    }
    for (const auto& [name, unit] : by_name) {
      if (!name.empty() && MayRestart(problem.cluster, unit)) units.push_back(unit);
    }
  }
  return units;
}

// Keeps the gang to the nodes of its pool, and to those of its lenders that are not held.
inline void KeepToPool(Problem& problem, const std::string& pool) {
  if (!problem.cluster.pool_setup) return;
  std::vector<std::string> lenders;
  for (const Pool& each : problem.cluster.pool_setup->pools) {
    if (each.name == pool && problem.gang.preemptible) lenders = each.away_pools;
  }
  const std::vector<Hold>& holds = problem.cluster.holds;
  Deny(problem, "", [&](const Node& node) {
    const auto has_it = [&](const Hold& hold) { return Has(hold.nodes, node.name); };
    return node.pool != pool &&
           (!Has(lenders, node.pool) || std::any_of(holds.begin(), holds.end(), has_it));
  });
}

// Where one unit may go, with all other pods where `cluster` has them.
class StepRules {
 public:
  StepRules(const Changes& cluster, const MoveUnit& unit, const MoveGoal& goal)
      : problem_(Restate(cluster, unit, goal)), rules_(problem_), devices_(rules_) {
    step_.gang = problem_.gang.root.name;
    for (const std::size_t position : unit.pods) {
      const Pod& pod = cluster.pods[position];
      step_.pods.push_back({pod.name, pod.node});
      for (std::size_t leaf = 0; leaf < rules_.leaves().size(); ++leaf) {
        if (WithoutZeros(rules_.leaves()[leaf].path) == Below(WithoutZeros(pod.group), pod.name))
          leaves_.push_back(leaf);
      }
    }
  }
  StepRules(const StepRules&) = delete;
  StepRules& operator=(const StepRules&) = delete;
  StepRules(StepRules&&) = delete;
  StepRules& operator=(StepRules&&) = delete;
  ~StepRules() = default;

  // Returns whether the step moves just this unit, and breaks no rule.
  [[nodiscard]] bool Allows(const MoveStep& step) const {
    Placement added(rules_.leaves().size());
    Grants grants(added.size());
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
      const auto pod = std::find_if(step.pods.begin(), step.pods.end(), [&](const MovedPod& each) {
        return each.pod == step_.pods[i].pod && each.from == step_.pods[i].from;
      });
      if (pod == step.pods.end()) return false;
      const std::size_t node = rules_.node_numbers().at(pod->to);
      added[leaves_[i]] = {node};
      grants[leaves_[i]] = {GrantOf(rules_.nodes()[node], pod->devices)};
    }
    return step.pods.size() == leaves_.size() && IsSound(added, grants);
  }

  // Returns every valid step, but for those that differ only in devices that are alike.
  [[nodiscard]] std::vector<MoveStep> Steps() const {
    Partial partial{step_, Placement(rules_.leaves().size()), Grants(rules_.leaves().size())};
    std::vector<MoveStep> steps;
    Extend(0, partial, steps);
    return steps;
  }

 private:
  struct Partial {
    MoveStep step;
    Placement added;
    Grants grants;
  };

  // Drops every minimum, and turns each leaf into a group with one leaf for each of the pods. Those
  // that are on no node have their own requests.
  static void GiveEachPodALeaf(Group& group, const std::vector<Pod*>& pods) {
    group.min_replicas = group.min_groups = 0;
    for (Group& child : group.groups) GiveEachPodALeaf(child, pods);
    if (!group.groups.empty()) return;
    const Group leaf{.pods = 1,
                     .min_pods = 0,
                     .node_selector = group.node_selector,
                     .node_affinity = group.node_affinity,
                     .tolerations = group.tolerations,
                     .device_domain = group.device_domain,
                     .device_resources = group.device_resources};
    for (const Pod* pod : pods) {
      Group& own = group.groups.emplace_back(leaf);
      own.name = pod->name;
      own.requests = pod->node.empty() ? pod->requests : group.requests;
      own.shares = pod->node.empty() ? pod->shares : group.shares;
    }
  }

  static Problem Restate(const Changes& cluster, const MoveUnit& unit, const MoveGoal& goal) {
    Problem problem{cluster, unit.request->gang, {.masks = unit.request->options.masks}};
    std::vector<Pod*> members;
    for (Pod& pod : problem.cluster.pods) {
      if (pod.gang == problem.gang.root.name && UnitNameOf(problem.gang.root, "", pod))
        members.push_back(&pod);
    }
    for (const std::size_t pod : unit.pods) problem.cluster.pods[pod].node.clear();
    GiveEachPodALeaf(problem.gang.root, members);
    for (Pod* pod : members) {
      pod->group = Below(pod->group, pod->name);
      pod->index = 0;
    }
    problem.options.masks.push_back({.deny = goal.empty});
    KeepToPool(problem, cluster.pods[unit.pods[0]].pool);
    return Restated(problem, Binding::kAll);
  }

  [[nodiscard]] bool IsSound(const Placement& added, const Grants& grants) const {
    return rules_.Fault(added, added.size()).empty() &&
           devices_.Fault(added, grants, added.size()).empty();
  }

  void Extend(std::size_t next, Partial& partial, std::vector<MoveStep>& steps) const {
    if (next == leaves_.size()) {
      if (IsSound(partial.added, partial.grants)) steps.push_back(partial.step);
      return;
    }
    const std::size_t leaf = leaves_[next];
    for (std::size_t node = 0; node < rules_.nodes().size(); ++node) {
      for (const Set& devices : devices_.Choices(leaf, node, partial.added, partial.grants)) {
        partial.added[leaf] = {node};
        partial.grants[leaf] = {Grant{devices}};
        partial.step.pods[next].to = rules_.nodes()[node].name;
        partial.step.pods[next].devices = UsesOf(rules_.nodes()[node], devices);
        if (rules_.Fault(partial.added, 0).empty()) Extend(next + 1, partial, steps);
      }
      partial.added[leaf].clear();
      partial.grants[leaf].clear();
    }
  }

  static std::vector<DeviceUse> UsesOf(const Node& node, const Set& devices) {
    std::vector<DeviceUse> uses;
    for (std::size_t d = 0; d < node.devices.size(); ++d) {
      if (devices[d]) uses.push_back({node.devices[d].id});
    }
    return uses;
  }

  Problem problem_;
  Rules rules_;
  DeviceRules devices_;
  MoveStep step_;                    // with no destinations
  std::vector<std::size_t> leaves_;  // by pod of the unit
};

inline void CarryOut(const MoveStep& step, Changes& cluster) {
  for (const MovedPod& moved : step.pods) {
    for (Pod& pod : cluster.pods) {
      if (pod.name != moved.pod) continue;
      pod.node = moved.to;
      pod.devices = moved.devices;
    }
  }
}

inline bool FitsOnIdleRoom(const Changes& cluster, const GangRequest& request) {
  std::vector<std::string> pools = request.gang.pools;
  for (const Pod& pod : cluster.pods) {
    if (pod.gang == request.gang.root.name && pod.state == PodState::kRunning) pools = {pod.pool};
  }
  if (pools.empty()) pools = {""};
  return std::any_of(pools.begin(), pools.end(), [&](const std::string& pool) {
    Problem problem{cluster, request.gang, {.masks = request.options.masks}};
    KeepToPool(problem, pool);
    return Fits(Restated(problem, ClosedToIt(problem)));
  });
}

// Every listed device of these problems is of the resource.
inline bool IsUnused(const Changes& cluster, const Node& node, const std::string& resource) {
  return Requested(node.used, resource) == 0 &&
         std::none_of(cluster.pods.begin(), cluster.pods.end(), [&](const Pod& pod) {
           return pod.node == node.name && pod.state != PodState::kDone &&
                  (Requested(pod.requests, resource) > 0 || !pod.devices.empty());
         });
}

inline std::int64_t CountFreeDomains(const Changes& cluster, const FreeDomains& goal) {
  const NamedLevel level{TopologiesOf(cluster)[0], goal.level};
  std::set<std::vector<std::string>> free;
  for (const Node& node : cluster.nodes) {
    const auto is_sound = [&](const Node& other) {
      return !level.Joins(node, other) ||
             (level.IsOn(other) && !other.unschedulable && IsUnused(cluster, other, goal.resource));
    };
    if (Requested(node.allocatable, goal.resource) > 0 &&
        std::all_of(cluster.nodes.begin(), cluster.nodes.end(), is_sound))
      free.insert(DomainPath(node, level.topology, Depth(level.topology, goal.level)));
  }
  return std::ssize(free);
}

// Returns whether the problem's goal holds on this cluster.
inline bool MeetsGoal(const MoveProblem& problem, const Changes& cluster) {
  const MoveGoal& goal = problem.goal;
  if (goal.free) return CountFreeDomains(cluster, *goal.free) >= goal.free->count;
  for (const GangRequest& request : problem.gangs) {
    if (request.gang.root.name == goal.fit) return FitsOnIdleRoom(cluster, request);
  }
  const auto stays = [&](const Pod& pod) {
    return Has(goal.empty, pod.node) && pod.state == PodState::kRunning && !pod.permanent;
  };
  const auto is_used = [&](const Node& node) {
    return Has(goal.empty, node.name) && !node.used.empty();
  };
  return std::none_of(cluster.pods.begin(), cluster.pods.end(), stays) &&
         std::none_of(cluster.nodes.begin(), cluster.nodes.end(), is_used);
}

// Visits the states that steps can reach, the cheapest first, until one meets the goal.
class MoveEnumeration {
 public:
  // Returns the cheapest plan, without MovePlan::fitted. It is undecided only if there are more
  // than `most_states` to visit.
  static MovePlan Run(const MoveProblem& problem, std::size_t most_states) {
    MoveEnumeration search(problem);
    for (std::size_t visited = 0; !search.open_.empty(); ++visited) {
      if (visited == most_states) return {};
      const auto next = search.open_.extract(search.open_.begin());
      Changes cluster = problem.cluster;
      std::vector<MoveStep> steps;
      for (const auto& [unit, step] : next.mapped()) {
        CarryOut(step, cluster);
        steps.push_back(step);
      }
      if (MeetsGoal(problem, cluster))
        return {.verdict = MoveVerdict::kPlanned, .steps = steps, .cost = next.key()};
      search.Expand(next.mapped(), next.key(), cluster);
    }
    return {.verdict = MoveVerdict::kInfeasible};
  }

 private:
  using Path = std::vector<std::pair<std::size_t, MoveStep>>;  // each step with its unit

  explicit MoveEnumeration(const MoveProblem& problem)
      : problem_(&problem), units_(MoveUnitsOf(problem)), open_{{0, {}}} {}

  // Two paths have the same key if they differ only in their order.
  static std::string KeyOf(const Path& path) {
    std::map<std::size_t, std::string> by_unit;
    for (const auto& [unit, step] : path) {
      for (const MovedPod& pod : step.pods) {
        by_unit[unit] += pod.pod + ">" + pod.to + " ";
        for (const DeviceUse& use : pod.devices) by_unit[unit] += use.id + " ";
      }
    }
    std::string key;
    for (const auto& [unit, text] : by_unit) key += text;
    return key;
  }

  // Returns whether the step leaves every pod as it was.
  static bool IsIdle(const MoveStep& step, const MoveUnit& unit, const Changes& cluster) {
    for (std::size_t i = 0; i < unit.pods.size(); ++i) {
      const Pod& pod = cluster.pods[unit.pods[i]];
      if (step.pods[i].to != pod.node || step.pods[i].devices != pod.devices) return false;
    }
    return true;
  }

  void Expand(const Path& path, std::int64_t cost, const Changes& cluster) {
    for (std::size_t unit = 0; unit < units_.size(); ++unit) {
      const std::int64_t after = cost + units_[unit].cost;
      const auto is_its = [&](const auto& entry) { return entry.first == unit; };
      if (after > problem_->goal.max_cost.value_or(after) ||
          std::any_of(path.begin(), path.end(), is_its))
        continue;
      for (const MoveStep& step : StepRules(cluster, units_[unit], problem_->goal).Steps()) {
        if (IsIdle(step, units_[unit], cluster)) continue;
        Path longer = path;
        longer.emplace_back(unit, step);
        if (seen_.insert(KeyOf(longer)).second) open_.emplace(after, std::move(longer));
      }
    }
  }

  const MoveProblem* problem_;
  std::vector<MoveUnit> units_;
  std::multimap<std::int64_t, Path> open_;  // by cost
  std::set<std::string> seen_;
};

}  // namespace gangfit::test
