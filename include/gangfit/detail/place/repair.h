// Moves the fewest of a gang's running pods so that its lost ones can be replaced.
//
// It is depth-first branch and bound on one choice: a leaf's copy moves, or it stays. The solver
// says whether the moves so far suffice, and whether any more could.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/solver/report/planner.h"
#include "gangfit/detail/state/overlay.h"
#include "lib/check/plan.h"

namespace gangfit::detail {

// The running pods that would lie in a copy or a group that is not met.
inline std::int64_t CountStranded(const Problem& problem,
                                  const IdVector<UnitId, std::int64_t>& new_pods) {
  IdVector<UnitId, std::int64_t> have = new_pods;
  const auto is_met = [&](UnitId id) { return have[id] >= problem.units[id].minimum; };
  for (std::size_t i = problem.units.size(); i-- > 0;) {
    const Unit& unit = problem.units[UnitId(i)];
    if (unit.kind == UnitKind::kLeaf) have[UnitId(i)] += unit.members;
    if (unit.parent.valid() && is_met(UnitId(i))) ++have[unit.parent];
  }
  return std::count_if(problem.members.begin(), problem.members.end(), [&](const Member& member) {
    UnitId at = member.leaf;
    while (at.valid() && is_met(at)) at = problem.units[at].parent;
    return member.node.valid() && at.valid();
  });
}

inline std::int64_t CountStranded(const Problem& problem, const Solution& solution) {
  IdVector<UnitId, std::int64_t> new_pods(problem.units.size());
  for (const Assignment& assignment : solution.assignments)
    new_pods[assignment.leaf] += assignment.pods;
  return CountStranded(problem, new_pods);
}

class Repair {
 public:
  // `problem` is the gang with `members`.
  Repair(const PlaceContext& context, const Problem& problem, absl::Span<const GangPod> members,
         WorkBudget& budget)
      : context_(&context), budget_(&budget), is_elastic_(problem.IsElastic()) {
    ListCopies(members);
    may_all_return_ = MayAllReturn();
  }

  // That no plan moves fewer; without one, that none exists.
  [[nodiscard]] bool proved() const { return !has_doubts_ && budget_->stop() == Stop::kNone; }

  // The plan leaves at most `most_stranded` running pods in parts that are not met.
  std::optional<Plan> Find(std::int64_t most_stranded) {
    most_stranded_ = most_stranded;
    for (Copy& copy : copies_) copy.fate = Choice::kOpen;
    if (copies_.empty() || !MayFit()) return std::nullopt;
    for (const bool all : {false, true}) {
      for (Copy& copy : copies_)
        copy.fate = all || copy.is_damaged ? Choice::kMoves : Choice::kOpen;
      if (!best_) Try();
    }
    for (Copy& copy : copies_) copy.fate = Choice::kOpen;
    Explore();
    if (best_) best_->optimal = best_->optimal && proved();
    return best_;
  }

 private:
  enum class Choice : std::uint8_t { kOpen, kMoves, kStays };

  struct Copy {
    const Group* leaf = nullptr;
    std::vector<GangPod> pods;  // running
    bool is_damaged = false;
    std::size_t kinship = 0;  // the longest path that it shares with a damaged one
    Choice fate = Choice::kOpen;
  };

  using Key = std::vector<std::size_t>;

  void ListCopies(absl::Span<const GangPod> members) {
    const GangPaths paths(context_->gang().root);
    std::map<Key, std::vector<GangPod>> by_copy;
    for (const GangPod& pod : members) {
      const Group* const leaf = paths.Find(pod.group);
      if (leaf != nullptr && pod.index >= 0 && pod.index < leaf->pods)
        by_copy[paths.MemberKey(pod.group, 0)].push_back(pod);
    }
    std::vector<Key> keys;
    std::set<Key> around_damage;
    for (auto& [key, pods] : by_copy) {
      Copy copy{paths.Find(pods.front().group)};
      copy.is_damaged = std::ssize(pods) < copy.leaf->min_pods.value_or(copy.leaf->pods);
      for (auto end = key.end(); copy.is_damaged && end != key.begin(); --end)
        around_damage.emplace(key.begin(), end);
      const bool can_move = std::all_of(pods.begin(), pods.end(), [&](const GangPod& pod) {
        const PodPtr record = context_->state().FindPod(pod.name);
        return !pod.node.valid() || (record && !record->reserved);
      });
      for (const GangPod& pod : pods)
        (can_move && pod.node.valid() ? copy.pods : fixed_).push_back(pod);
      if (copy.pods.empty()) continue;
      copies_.push_back(std::move(copy));
      keys.push_back(key);
    }
    for (std::size_t i = 0; i < keys.size(); ++i) {
      while (!keys[i].empty() && !around_damage.contains(keys[i])) keys[i].pop_back();
      copies_[i].kinship = keys[i].size();
    }
    StableSort(copies_, [](const Copy& a, const Copy& b) {
      return std::tuple(b.is_damaged, b.kinship, a.pods.size()) <
             std::tuple(a.is_damaged, a.kinship, b.pods.size());
    });
  }

  template <class Test>
  [[nodiscard]] PodsOnNodes PodsOf(const Test& test) const {
    PodsOnNodes pods;
    for (const Copy& copy : copies_) {
      for (std::size_t i = 0; test(copy) && i < copy.pods.size(); ++i)
        pods.emplace_back(copy.pods[i].node, context_->state().FindPod(copy.pods[i].name).get());
    }
    return pods;
  }

  // Whether every copy could be placed just where it is, so that moving more never hurts.
  [[nodiscard]] bool MayAllReturn() const {
    Gang loose{context_->gang().root};
    ForEachGroup(loose.root, [](Group& group, const std::string& /*stem*/) {
      group.min_pods = group.min_groups = group.min_replicas = 0;
    });
    Plan plan{context_->name(), Verdict::kPlaced};
    for (const Copy& copy : copies_) {
      for (const GangPod& pod : copy.pods)
        plan.pods.push_back({std::string(pod.group),
                             pod.index,
                             context_->state().nodes()[pod.node]->name,
                             {pod.devices.begin(), pod.devices.end()}});
    }
    std::vector<NodeMask> masks = context_->options().masks;
    masks.insert(masks.end(), context_->closed().begin(), context_->closed().end());
    if (const auto& rule = loose.root.together; rule && loose.root.required.empty())
      loose.root.required = rule->level;
    return !AnyGroup(loose.root, [](const Group& group) { return group.exclusive.has_value(); }) &&
           WithRoomOf(context_->state(), PodsOf([](const Copy&) { return true; }), [&] {
             return CheckPlan(context_->state(), fixed_, loose, plan, masks).ok();
           });
  }

  [[nodiscard]] std::size_t Moved() const {
    std::size_t pods = 0;
    for (const Copy& copy : copies_) pods += copy.fate == Choice::kMoves ? copy.pods.size() : 0;
    return pods;
  }

  // False if no choice for the open copies can work. Each of those moves, or if that may hurt,
  // counts as placed and takes no room.
  bool MayFit() {
    std::vector<GangPod> members = fixed_;
    std::int64_t needed = 1;  // a repair adds a pod
    for (const Copy& copy : copies_) {
      if (copy.fate == Choice::kMoves || (copy.fate == Choice::kOpen && may_all_return_)) {
        needed += std::ssize(copy.pods);
        continue;
      }
      for (const GangPod& pod : copy.pods)
        members.emplace_back(pod).node = copy.fate == Choice::kStays ? pod.node : Slot();
    }
    const Request request = context_->RequestOf(members);
    const PodsOnNodes lifted = PodsOf([](const Copy& copy) { return copy.fate != Choice::kStays; });
    budget_->Charge(kWorkPerPod * std::ssize(members) + kWorkPerPod * std::ssize(lifted) +
                    kWorkPerSolve);
    const Outcome outcome = WithRoomOf(context_->state(), lifted, [&] {
      std::optional<Problem> problem = request.Compile(context_->gang().root);
      if (!problem) return Outcome();
      problem->DropPreferences();
      const CapacityMeasures measures(*problem, context_->state(), *request.index);
      WorkBudget part = budget_->Part(kMostForABound);
      Outcome found = Solver(*problem, measures, context_->state().free()).Solve(part);
      budget_->Absorb(part);
      return found;
    });
    return !outcome.proved || (outcome.best && outcome.best->pods >= needed);
  }

  // Returns whether the moves so far suffice.
  bool Try() {
    std::vector<GangPod> members = fixed_;
    for (const Copy& copy : copies_) {
      if (copy.fate != Choice::kMoves)
        members.insert(members.end(), copy.pods.begin(), copy.pods.end());
    }
    const PodsOnNodes moved = PodsOf([](const Copy& copy) { return copy.fate == Choice::kMoves; });
    budget_->Charge(kWorkPerPod * std::ssize(members) + kWorkPerPod * std::ssize(moved) +
                    kWorkPerSolve);
    Planner planner(context_->RequestOf(members));
    if (moved.empty() || !planner.Compile()) return false;
    return WithRoomOf(context_->state(), moved, [&] {
      WorkBudget part = budget_->Part(planner.SideBudget());
      Outcome outcome = planner.Solve(part);
      budget_->Absorb(part);
      if (!outcome.best || !IsARepair(planner.problem(), *outcome.best)) {
        has_doubts_ = has_doubts_ || !outcome.proved || outcome.best;
        return false;
      }
      Plan plan = planner.Report(std::move(outcome), part);
      has_doubts_ = has_doubts_ || plan.verdict != Verdict::kPlaced;
      if (plan.verdict != Verdict::kPlaced) return false;
      for (const auto& [node, pod] : moved)
        plan.evictions.push_back({pod->name, pod->node, EvictionReason::kMoved});
      std::sort(plan.evictions.begin(), plan.evictions.end(),
                [](const Eviction& a, const Eviction& b) { return a.pod < b.pod; });
      plan.lacking -= std::ssize(moved);
      best_ = std::move(plan);
      return true;
    });
  }

  // The best plan of an elastic gang may leave out what moved, in favour of other pods.
  [[nodiscard]] bool IsARepair(const Problem& problem, const Solution& solution) const {
    std::map<const Group*, std::int64_t> owed;
    for (const Copy& copy : copies_) {
      if (copy.fate == Choice::kMoves) owed[copy.leaf] += std::ssize(copy.pods);
    }
    for (const Assignment& assignment : solution.assignments)
      owed[problem.RoleOf(assignment.leaf).group] -= assignment.pods;
    return std::all_of(owed.begin(), owed.end(),
                       [](const auto& entry) { return entry.second <= 0; }) &&
           (!is_elastic_ || CountStranded(problem, solution) <= most_stranded_);
  }

  [[nodiscard]] bool IsBeaten(std::size_t pods) const {
    return best_ && pods >= best_->evictions.size();
  }

  // The copies before `decided` have a fate.
  void Explore() {
    std::size_t decided = 0;
    for (bool is_alive = true; !budget_->IsExhausted();) {
      std::size_t least = SIZE_MAX / 2;
      for (std::size_t i = decided; i < copies_.size(); ++i)
        least = std::min(least, copies_[i].pods.size());
      budget_->Charge(copies_.size());
      const bool has_kept = decided > 0 && copies_[decided - 1].fate == Choice::kStays;
      if (is_alive && decided < copies_.size() && !IsBeaten(Moved() + least) &&
          (!has_kept || MayFit())) {
        copies_[decided++].fate = Choice::kMoves;
        is_alive = !IsBeaten(Moved()) && !Try();
        continue;
      }
      while (decided > 0 && copies_[decided - 1].fate == Choice::kStays)
        copies_[--decided].fate = Choice::kOpen;
      if (decided == 0) return;
      copies_[decided - 1].fate = Choice::kStays;
      is_alive = true;
    }
  }

  static constexpr std::int64_t kWorkPerPod = 20;
  static constexpr std::int64_t kWorkPerSolve = 500;
  static constexpr std::int64_t kMostForABound = 200'000;

  const PlaceContext* context_;
  WorkBudget* budget_;
  bool is_elastic_;
  std::vector<Copy> copies_;    // those that can move, the likeliest first
  std::vector<GangPod> fixed_;  // all other members
  bool may_all_return_ = false;

  std::int64_t most_stranded_ = 0;
  std::optional<Plan> best_;
  bool has_doubts_ = false;
};

}  // namespace gangfit::detail
