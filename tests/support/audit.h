// The reference model, part 5: what is wrong with a plan. Each function returns "" if nothing is.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/plan.h"
#include "tests/support/brute_force.h"
#include "tests/support/device_rules.h"
#include "tests/support/rules.h"

namespace gangfit::test {

// Fills `added`, each leaf copy's nodes by rising index.
inline std::string ReadPods(const Rules& rules, const Plan& plan, Placement& added) {
  std::map<std::pair<std::string, std::int32_t>, std::string> unread;
  for (const PlacedPod& pod : plan.pods) {
    if (!rules.node_numbers().contains(pod.node)) return "no such node: " + pod.node;
    if (!unread.emplace(std::pair(pod.group, pod.index), pod.node).second) return "a pod twice";
  }
  added.clear();
  for (const LeafCopy& leaf : rules.leaves()) {
    std::vector<std::size_t>& nodes = added.emplace_back();
    for (std::int32_t index = 0; index < leaf.size; ++index) {
      if (leaf.members.contains(index)) continue;
      const auto pod = unread.extract({leaf.path, index});
      if (!pod) break;
      nodes.push_back(rules.node_numbers().at(pod.mapped()));
    }
  }
  if (unread.empty()) return "";
  return "not the lowest free index of a leaf copy, in '" + unread.begin()->first.first + "'";
}

// Fills `grants` to match what ReadPods gave.
inline std::string ReadDevices(const Rules& rules, const Plan& plan, Grants& grants) {
  grants.clear();
  for (const LeafCopy& leaf : rules.leaves()) {
    std::map<std::int32_t, Grant> by_index;
    for (const PlacedPod& pod : plan.pods) {
      if (pod.group != leaf.path) continue;
      const Grant named = GrantOf(rules.nodes()[rules.node_numbers().at(pod.node)], pod.devices);
      if (AllOf(named).count() != pod.devices.size())
        return "an unknown or repeated id on " + pod.node;
      by_index[pod.index] = named;
    }
    std::vector<Grant>& sets = grants.emplace_back();
    for (const auto& [index, named] : by_index) sets.push_back(named);
  }
  return "";
}

// A broken hard rule, in a plan that ReadPods has read. Fills `grants`.
inline std::string RuleFault(const Rules& rules, const Plan& plan, const Placement& added,
                             Grants& grants) {
  std::string fault = ReadDevices(rules, plan, grants);
  if (fault.empty()) fault = rules.Fault(added, added.size());
  if (fault.empty()) fault = DeviceRules(rules).Fault(added, grants, added.size());
  return fault;
}

inline std::string IdOrderFault(const Rules& rules, const Plan& plan) {
  for (const PlacedPod& pod : plan.pods) {
    std::multimap<std::string, DeviceUse> by_resource;
    for (const Device& device : rules.nodes()[rules.node_numbers().at(pod.node)].devices) {
      for (const DeviceUse& use : pod.devices) {
        const DeviceUse whole{
            .id = device.id, .request = use.request, .shared_claim = use.shared_claim};
        if (use == whole) by_resource.emplace(device.resource, use);
      }
    }
    std::vector<DeviceUse> ordered;
    for (const auto& [resource, use] : by_resource) ordered.push_back(use);
    if (ordered != pod.devices) return "ids out of order on " + pod.node;
  }
  return "";
}

// Whether each domain of the first `depth` levels holds one run of these nodes.
inline bool FollowsTree(const std::vector<std::size_t>& nodes, const Copy& copy,
                        std::size_t depth) {
  for (std::size_t d = 0; d < depth; ++d) {
    const std::vector<std::size_t>& domain = copy.levels[d].domain;
    Set left;
    for (std::size_t i = 1; i < nodes.size(); ++i) {
      if (domain[nodes[i]] != domain[nodes[i - 1]]) left.set(domain[nodes[i - 1]]);
      if (left.test(domain[nodes[i]])) return false;
    }
  }
  return true;
}

inline bool Fresh(const Rules& rules, const Copy& copy) {
  for (std::size_t leaf = copy.first_leaf; leaf < copy.end_leaf; ++leaf) {
    if (!rules.leaves()[leaf].members.empty()) return false;
  }
  return true;
}

// Copies are seen to be in tree order only down to their required level: below it they may overlap.
inline std::string CopyOrderFault(const Rules& rules, const std::vector<Copy>& copies,
                                  const Placement& added) {
  std::vector<std::size_t> nodes;  // one of each fresh copy
  bool skipped = false;
  for (const Copy& copy : copies) {
    if (!Fresh(rules, copy)) continue;
    std::vector<std::size_t> own;
    ForPods(copy, added, [&](std::size_t node) { own.push_back(node); });
    if (own.empty()) {
      skipped = true;
    } else if (skipped) {
      return copy.path + " is filled before a lower copy";
    } else {
      nodes.push_back(own[0]);
    }
  }
  if (FollowsTree(nodes, copies[0], copies[0].required)) return "";
  return "the copies from " + copies[0].path + " on do not follow the tree";
}

inline std::string RankFault(const Rules& rules, const Copy& copy, const Placement& added) {
  if (copy.children.empty() && rules.running()[copy.first_leaf].empty() &&
      !FollowsTree(added[copy.first_leaf], copy, copy.levels.size())) {
    return "the indexes of '" + copy.path + "' do not follow the tree";
  }
  for (const std::vector<Copy>& copies : copy.children) {
    std::string fault = CopyOrderFault(rules, copies, added);
    for (const Copy& child : copies) {
      if (fault.empty()) fault = RankFault(rules, child, added);
    }
    if (!fault.empty()) return fault;
  }
  return "";
}

inline std::string Describe(std::int64_t pods, const Preferences& met,
                            const std::vector<std::int64_t>& cost) {
  std::string text = std::to_string(pods) + " pods, " + std::to_string(met.domains) +
                     " device domains and " + std::to_string(met.fabrics) +
                     " fabrics met, at cost [";
  for (const std::int64_t entry : cost) text += " " + std::to_string(entry);
  return text + " ]";
}

inline std::string PlacedFault(const Rules& rules, const Plan& plan, const Answer& best) {
  Placement added;
  Grants grants;
  std::string fault = ReadPods(rules, plan, added);
  if (fault.empty()) fault = RuleFault(rules, plan, added, grants);
  if (fault.empty()) fault = IdOrderFault(rules, plan);
  if (fault.empty()) fault = RankFault(rules, rules.root(), added);
  if (!fault.empty()) return fault;

  std::vector<std::int64_t> cost = plan.cost;
  while (!cost.empty() && cost.back() == 0) cost.pop_back();
  const Preferences met = DeviceRules(rules).Preferred(added, grants, added.size());
  const std::string claimed = Describe(std::ssize(plan.pods), met, cost);
  const std::string real = Describe(std::ssize(plan.pods), met, rules.Cost(added));
  const std::string wanted = Describe(best.pods, best.preferences, best.cost);
  if (claimed != real) return "claims " + claimed + " but has " + real;
  if (plan.optimal && real != wanted) return "calls " + real + " optimal; the best is " + wanted;
  const bool score_fits = cost.empty() ? plan.score == 1 : plan.score > 0 && plan.score <= 1;
  if (!score_fits) return "a score of " + std::to_string(plan.score) + " for " + real;
  return plan.reason == Reason::kNone ? "" : "placed, with a reason";
}

// A broken rule or a false claim. A plan that owns up to having stopped early has neither.
inline std::string PlanFault(const Problem& problem, const Plan& plan, const Answer& best) {
  const Rules rules(problem);
  if (plan.gang != problem.gang.root.name) return "the plan is for " + plan.gang;
  if (plan.lacking != Lacking(rules)) return "the gang lacks " + std::to_string(Lacking(rules));
  if (plan.verdict == Verdict::kPlaced) return PlacedFault(rules, plan, best);
  if (!plan.pods.empty() || plan.message.empty()) return "not placed, with pods or no message";
  if (plan.verdict == Verdict::kUndecided) {
    return plan.reason == Reason::kPlanningBudgetExceeded ? "" : "undecided for another reason";
  }
  if (best.reason == Reason::kNone) {
    return "infeasible, but " + Describe(best.pods, best.preferences, best.cost);
  }
  const bool blames_doubt = plan.reason >= Reason::kAssignmentNotEnforceable &&
                            plan.reason <= Reason::kDeviceDataNotReady;
  // A doubt comes before the reasons that the model knows, and says only what might be.
  if (blames_doubt && best.reason > plan.reason) {
    const auto has_doubt = [](const Node& node) { return !node.device_trust.empty(); };
    if (std::any_of(problem.cluster.nodes.begin(), problem.cluster.nodes.end(), has_doubt))
      return "";
  }
  // Finding the reason has a small budget of its own.
  const bool gave_up = plan.reason == Reason::kNoDomainFits &&
                       best.reason != Reason::kAnchorConflict &&
                       best.reason != Reason::kNoEligibleNode;
  if (plan.reason == best.reason || gave_up) return "";
  return "the reason is " + std::string(Name(best.reason));
}

}  // namespace gangfit::test
