// The reference model, part 3: the best answer to a tiny problem, by trying every placement.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "gangfit/plan.h"
#include "tests/support/problem.h"
#include "tests/support/rules.h"

namespace gangfit::test {

struct Answer {
  Reason reason = Reason::kNone;  // kNone: the gang can be placed
  std::int64_t pods = 0;
  std::vector<std::int64_t> cost;  // without trailing zeros
};

inline std::int64_t Lacking(const Rules& rules) {
  std::int64_t lacking = 0;
  for (const LeafCopy& leaf : rules.leaves()) lacking += leaf.size - std::ssize(leaf.members);
  return lacking;
}

// Tries every multiset of nodes for each leaf copy in turn. It turns back only where that is
// plainly safe: more pods mend no fault and lower no cost.
class Enumeration {
 public:
  enum class Goal { kBest, kAny };

  static std::optional<Answer> Run(const Rules& rules, Goal goal) {
    Enumeration search(rules, goal);
    search.Extend(0, 0, Lacking(rules));
    return search.best_;
  }

 private:
  Enumeration(const Rules& rules, Goal goal)
      : rules_(rules), goal_(goal), added_(rules.leaves().size()) {}

  // `pods` is what the gang gets if no more are given up.
  void Extend(std::size_t leaf, std::size_t first_node, std::int64_t pods) {
    if (best_ && (goal_ == Goal::kAny || pods < best_->pods)) return;
    if (!rules_.Fault(added_, leaf).empty()) return;
    if (best_ && pods == best_->pods && rules_.Cost(added_) >= best_->cost) return;
    if (leaf == added_.size()) {
      best_ = {.pods = pods, .cost = rules_.Cost(added_)};
      return;
    }
    const LeafCopy& copy = rules_.leaves()[leaf];
    const std::int64_t left = copy.size - std::ssize(copy.members) - std::ssize(added_[leaf]);
    for (std::size_t node = first_node; left > 0 && node < rules_.nodes().size(); ++node) {
      added_[leaf].push_back(node);
      Extend(leaf, node, pods);
      added_[leaf].pop_back();
    }
    Extend(leaf + 1, 0, pods - left);
  }

  const Rules& rules_;
  Goal goal_;
  Placement added_;
  std::optional<Answer> best_;
};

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

inline Answer BruteForce(const Problem& problem) {
  Rules rules(problem);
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
  rules.DropTopologyRules();
  const bool fits = Enumeration::Run(rules, Enumeration::Goal::kAny).has_value();
  return {fits ? Reason::kNoDomainFits : Reason::kInsufficientCapacity};
}

}  // namespace gangfit::test
