// Sorts the members of a gang into the units that restart together, and says which units may move.
// A plan of moves and a repair differ only in how large a unit is.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/state/budget_book.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// What makes a unit: the `moves` of the gang's groups, or for a repair each copy of a leaf.
enum class UnitRule : std::uint8_t { kAsDeclared, kEachCopy };

// A pod that has a place in its gang.
struct UnitMember {
  // The position and the copy of each group on the pod's path, and then its index.
  absl::InlinedVector<std::uint32_t, 5> place;
  const GangPod* pod = nullptr;
  const Group* leaf = nullptr;
  // How much of `place` the pods of its unit share, or -1 if it is in none.
  std::ptrdiff_t unit_depth = -1;
  PodPtr record;  // null if it stays when its unit moves, as a done or permanent pod does
};

// The members of one unit, in the order of their places.
struct GangUnit {
  absl::Span<const UnitMember> members;
  std::int64_t cost = 0;
  // It has a pod to move, and the host has reported all of those. A step names each pod by its
  // place, so in a plan of moves none may share one.
  bool is_movable = false;
  // The first budget by name that does not let all its pods be down at once, or null.
  const DisruptionBudget* broken_budget = nullptr;
};

// Lists the units of one gang after another, and keeps its memory between them.
class GangUnits {
 public:
  // It borrows the state and the budgets.
  GangUnits(const State& state, const BudgetTally& budgets, UnitRule rule)
      : state_(&state), budgets_(&budgets), rule_(rule) {}

  // Returns the units in the order of the gang's groups. The result borrows the arguments, and is
  // valid until the next call.
  absl::Span<const GangUnit> Of(const Group& root, absl::Span<const GangPod> pods) {
    const GangPaths paths(root);
    members_.clear();
    for (const GangPod& pod : pods) AddMember(root, paths, pod);
    StableSortShort(members_,
                    [](const UnitMember& a, const UnitMember& b) { return a.place < b.place; });
    units_.clear();
    for (std::size_t first = 0, end = 0; first < members_.size(); first = end) {
      for (++end; end < members_.size() && ShareAUnit(members_[first], members_[end]);) ++end;
      if (members_[first].unit_depth >= 0)
        units_.push_back(UnitOf(absl::MakeSpan(members_).subspan(first, end - first)));
    }
    return units_;
  }

 private:
  // A pod whose path or index the gang does not have is left out.
  void AddMember(const Group& root, const GangPaths& paths, const GangPod& pod) {
    UnitMember member{.pod = &pod, .leaf = &root};
    if (root.moves == Moves::kWhole) member.unit_depth = 0;
    const Group* const found = paths.Follow(pod.group, [&](std::size_t child, std::size_t copy) {
      member.leaf = &member.leaf->groups[child];
      member.place.push_back(static_cast<std::uint32_t>(child));
      member.place.push_back(static_cast<std::uint32_t>(copy));
      if (member.unit_depth < 0 && member.leaf->moves == Moves::kWhole)
        member.unit_depth = std::ssize(member.place);
    });
    if (found == nullptr || pod.index < 0 || pod.index >= found->pods) return;
    if (rule_ == UnitRule::kEachCopy) member.unit_depth = std::ssize(member.place);
    member.place.push_back(static_cast<std::uint32_t>(pod.index));
    if (member.unit_depth < 0 && found->moves == Moves::kSingly)
      member.unit_depth = std::ssize(member.place);
    members_.push_back(std::move(member));
  }

  static bool ShareAUnit(const UnitMember& a, const UnitMember& b) {
    return a.unit_depth >= 0 && a.unit_depth == b.unit_depth &&
           std::equal(a.place.begin(), a.place.begin() + a.unit_depth, b.place.begin());
  }

  [[nodiscard]] GangUnit UnitOf(absl::Span<UnitMember> members) const {
    GangUnit unit{members};
    bool is_pinned = false;
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (!members[i].pod->node.valid()) continue;
      PodPtr record = state_->FindPod(members[i].pod->name);
      if (record && record->permanent) continue;
      const bool shares_its_place =
          (i > 0 && members[i - 1].place == members[i].place) ||
          (i + 1 < members.size() && members[i + 1].place == members[i].place);
      is_pinned =
          !record || record->reserved || (shares_its_place && rule_ == UnitRule::kAsDeclared);
      if (is_pinned) break;
      unit.is_movable = true;
      unit.cost += record->eviction_cost;
      members[i].record = std::move(record);
    }
    if (is_pinned) return {members};
    if (!budgets_->book().all().empty()) unit.broken_budget = BudgetBrokenBy(members);
    return unit;
  }

  [[nodiscard]] const DisruptionBudget* BudgetBrokenBy(absl::Span<const UnitMember> members) const {
    std::map<std::string_view, std::pair<const DisruptionBudget*, std::int64_t>> down;
    for (const UnitMember& member : members) {
      if (!member.record) continue;
      for (const DisruptionBudget* budget : budgets_->book().Of(member.record->name))
        ++down.try_emplace(budget->name, budget, 0).first->second.second;
    }
    for (const auto& [name, tally] : down) {
      if (tally.second > budgets_->Left(*tally.first)) return tally.first;
    }
    return nullptr;
  }

  const State* state_;
  const BudgetTally* budgets_;
  UnitRule rule_;
  std::vector<UnitMember> members_;
  std::vector<GangUnit> units_;
};

}  // namespace gangfit::detail
