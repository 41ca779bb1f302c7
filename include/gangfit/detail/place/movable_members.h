// The units of a repair, in the order in which to try them, and the members that stay.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/gang_units.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/state/lent_room.h"

namespace gangfit::detail {

// The pods of one copy of a leaf that would move.
struct MovableCopy {
  const Group* leaf = nullptr;
  std::vector<GangPod> pods;
  PodsOnNodes records;
  std::int64_t cost = 0;
  bool is_damaged = false;  // it is below its minimum
  std::size_t kinship = 0;  // the length of the longest path that it shares with a damaged copy
};

// A gang's members, sorted into those that a repair can move and the rest.
struct MovableMembers {
  std::vector<MovableCopy> copies;  // those that are likeliest to have to move come first
  std::vector<GangPod> fixed;

  explicit MovableMembers(const PlaceContext& context) {
    GangUnits lister(context.state(), context.scene().budgets(), UnitRule::kEachCopy);
    const absl::Span<const GangUnit> units = lister.Of(context.gang().root, context.members());
    std::set<Path> around_damage;
    for (const GangUnit& unit : units) {
      if (!IsDamaged(unit)) continue;
      for (Path path = PathOf(unit); !path.empty(); path.pop_back()) around_damage.insert(path);
    }
    for (const GangUnit& unit : units) {
      Path shared = PathOf(unit);
      while (!shared.empty() && !around_damage.contains(shared)) shared.pop_back();
      Add(unit, shared.size());
    }
    StableSort(copies, [](const MovableCopy& a, const MovableCopy& b) {
      return std::tuple(b.is_damaged, b.kinship, a.cost, a.pods.size()) <
             std::tuple(a.is_damaged, a.kinship, b.cost, b.pods.size());
    });
  }

 private:
  using Path = std::vector<std::uint32_t>;

  static Path PathOf(const GangUnit& unit) {
    return {unit.members.front().place.begin(), unit.members.front().place.end() - 1};
  }

  static bool IsDamaged(const GangUnit& unit) {
    const Group& leaf = *unit.members.front().leaf;
    return std::ssize(unit.members) < leaf.min_pods.value_or(leaf.pods);
  }

  void Add(const GangUnit& unit, std::size_t kinship) {
    const bool may_move = unit.is_movable && unit.broken_budget == nullptr;
    MovableCopy copy{unit.members.front().leaf, {}, {}, unit.cost, IsDamaged(unit), kinship};
    for (const UnitMember& member : unit.members) {
      const bool moves = may_move && member.record;
      (moves ? copy.pods : fixed).push_back(*member.pod);
      if (moves) copy.records.emplace_back(member.pod->node, member.record.get());
    }
    if (may_move) copies.push_back(std::move(copy));
  }
};

}  // namespace gangfit::detail
