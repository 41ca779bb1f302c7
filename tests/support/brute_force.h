// The reference model, part 4: the best answer to a tiny problem, by trying every placement.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "gangfit/plan.h"
#include "tests/support/device_rules.h"
#include "tests/support/problem.h"
#include "tests/support/rules.h"

namespace gangfit::test {

struct Answer {
  Reason reason = Reason::kNone;  // kNone: the gang can be placed
  std::int64_t pods = 0;
  Preferences preferences;
  std::vector<std::int64_t> cost;  // without trailing zeros
};

inline std::int64_t Lacking(const Rules& rules) {
  std::int64_t lacking = 0;
  for (const LeafCopy& leaf : rules.leaves()) lacking += leaf.size - std::ssize(leaf.members);
  return lacking;
}

// Tries every multiset of nodes for each leaf copy in turn, and every choice of devices on them. It
// turns back only where that is plainly safe: more pods mend no fault and lower no cost.
class Enumeration {
 public:
  enum class Goal { kBest, kAny };

  // A further condition on the new pods.
  using Filter = std::function<bool(const Placement&)>;

  static std::optional<Answer> Run(const Rules& rules, Goal goal, Filter accepts = nullptr) {
    Enumeration search(rules, goal, std::move(accepts));
    search.Extend(0, 0, Lacking(rules));
    return search.best_;
  }

 private:
  Enumeration(const Rules& rules, Goal goal, Filter accepts)
      : rules_(rules),
        devices_(rules),
        goal_(goal),
        accepts_(std::move(accepts)),
        added_(rules.leaves().size()),
        grants_(added_.size()) {}

  // `pods` is what the gang gets if no more are given up.
  void Extend(std::size_t leaf, std::size_t first_node, std::int64_t pods) {
    if (best_ && (goal_ == Goal::kAny || pods < best_->pods)) return;
    if (!rules_.Fault(added_, leaf).empty()) return;
    if (!devices_.Fault(added_, grants_, leaf).empty()) return;
    const Preferences preferences = devices_.Preferred(added_, grants_, leaf);
    if (best_ && pods == best_->pods) {
      if (preferences < best_->preferences) return;
      if (preferences == best_->preferences && rules_.Cost(added_) >= best_->cost) return;
    }
    if (leaf == added_.size()) {
      if (accepts_ && !accepts_(added_)) return;
      best_ = {.pods = pods, .preferences = preferences, .cost = rules_.Cost(added_)};
      return;
    }
    const LeafCopy& copy = rules_.leaves()[leaf];
    const std::int64_t left = copy.size - std::ssize(copy.members) - std::ssize(added_[leaf]);
    for (std::size_t node = first_node; left > 0 && node < rules_.nodes().size(); ++node) {
      for (const Grant& devices : devices_.ChoicesWithClaims(leaf, node, added_, grants_)) {
        added_[leaf].push_back(node);
        grants_[leaf].push_back(devices);
        Extend(leaf, node, pods);
        grants_[leaf].pop_back();
        added_[leaf].pop_back();
      }
    }
    Extend(leaf + 1, 0, pods - left);
  }

  const Rules& rules_;
  DeviceRules devices_;
  Goal goal_;
  Filter accepts_;
  Placement added_;
  Grants grants_;
  std::optional<Answer> best_;
};

inline bool Fits(const Problem& problem) {
  return Enumeration::Run(Rules(problem), Enumeration::Goal::kAny).has_value();
}

// Cuts each leaf copy that lies under a copy with a broken `required` down to its members.
inline void BarBrokenAnchors(const Rules& rules, const Copy& copy, Counts& pods) {
  if (rules.BreaksRequired(copy, Placement(pods.size()))) {
    for (std::size_t leaf = copy.first_leaf; leaf < copy.end_leaf; ++leaf) {
      pods[leaf] = std::ssize(rules.leaves()[leaf].members);
    }
  }
  for (const std::vector<Copy>& copies : copy.children) {
    for (const Copy& child : copies) BarBrokenAnchors(rules, child, pods);
  }
}

inline Problem Healed(Problem problem) {
  for (Node& node : problem.cluster.nodes) {
    for (Device& device : node.devices) device.healthy = true;
  }
  return problem;
}

inline void DropRule(Group& group, DeviceRule Group::*rule) {
  group.*rule = DeviceRule::kNone;
  if (group.fabric == DeviceRule::kNone && group.device_domain == DeviceRule::kNone) {
    group.device_resources.clear();  // alone, it is refused
  }
  for (Group& child : group.groups) DropRule(child, rule);
}

inline Problem Without(Problem problem, DeviceRule Group::*rule) {
  DropRule(problem.gang.root, rule);
  return problem;
}

// For a gang that does not fit, though its anchors and filters would let it.
inline Reason ReasonByRelaxing(const Problem& problem) {
  const auto fits = [](const Rules& rules) {
    return Enumeration::Run(rules, Enumeration::Goal::kAny).has_value();
  };
  const Problem no_fabric = Without(problem, &Group::fabric);
  const Problem no_device_rule = Without(no_fabric, &Group::device_domain);
  const Problem easiest = Healed(no_device_rule);
  Rules no_rule(easiest);
  no_rule.DropTopologyRules();
  if (!fits(no_rule)) return Reason::kInsufficientCapacity;
  const Problem healed = Healed(problem);
  if (healed.cluster.nodes != problem.cluster.nodes && fits(Rules(healed))) {
    return Reason::kDeviceUnhealthy;
  }
  if (no_fabric.gang.root != problem.gang.root && fits(Rules(no_fabric))) {
    return Reason::kFabricUnavailable;
  }
  if (no_device_rule.gang.root != no_fabric.gang.root && fits(Rules(no_device_rule))) {
    return Reason::kDomainFragmented;
  }
  return Reason::kNoDomainFits;
}

inline Answer BruteForce(const Problem& problem) {
  const Rules rules(problem);
  if (auto best = Enumeration::Run(rules, Enumeration::Goal::kBest)) return *std::move(best);

  // Copies and leaves are needed if the root cannot be met without new pods in them.
  Counts anchored;
  Counts eligible;
  for (const LeafCopy& leaf : rules.leaves()) {
    anchored.push_back(leaf.size);
    eligible.push_back(leaf.eligible.any() ? leaf.size : std::ssize(leaf.members));
  }
  BarBrokenAnchors(rules, rules.root(), anchored);
  if (!Met(rules.root(), anchored)) return {Reason::kAnchorConflict};
  if (!Met(rules.root(), eligible)) return {Reason::kNoEligibleNode};
  return {ReasonByRelaxing(problem)};
}

}  // namespace gangfit::test
