#include "gangfit/detail/solver/problem/problem.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/solver/problem/minimums.h"

namespace gangfit::detail {

void Problem::DropPreferences() {
  for (Role& role : roles) {
    role.preferred = role.preferred_levels = 0;
    role.strict_shape.reset();
    if (role.fabric == DeviceRule::kPreferred) role.fabric = DeviceRule::kNone;
  }
  first_level_entry = 0;
}

void Problem::RecomputeMet() {
  for (std::size_t i = units.size(); i-- > 0;) {
    Unit& unit = units[UnitId(i)];
    unit.met = (unit.kind == UnitKind::kLeaf ? unit.members : MetChildren(unit)) >= unit.minimum;
  }
}

std::string Problem::Path(UnitId id, bool generic) const {
  if (id == kRootUnit) return "";
  const Unit& unit = units[id];
  std::string path = Path(unit.parent, generic);
  if (unit.kind == UnitKind::kCopies) {
    if (!path.empty()) path += '/';
    path += roles[unit.role].group->name;
  } else if (const Unit& copies = units[unit.parent];
             copies.size > 1 && (!generic || unit.members > 0)) {
    path += '[';
    path += std::to_string(id.index() - copies.first_child.index());
    path += ']';
  }
  return path;
}

Minimums::Minimums(const Problem& problem) : problem_(&problem), pods_(problem.units.size()) {
  for (std::size_t i = pods_.size(); i-- > 0;) {
    const UnitId id(i);
    const Unit& unit = problem.units[id];
    if (unit.kind == UnitKind::kLeaf) pods_[id] = std::max(0, unit.minimum - unit.members);
    for (const UnitId child : NeededChildren(id)) pods_[id] += pods_[child];
  }
}

std::vector<UnitId> Minimums::NeededChildren(UnitId id) const {
  const Unit& unit = problem_->units[id];
  std::vector<UnitId> children;
  for (std::size_t i = 0; i < unit.children(); ++i) {
    const Unit& child = problem_->units[unit.Child(i)];
    if (!child.met && !child.blocked) children.push_back(unit.Child(i));
  }
  const std::int64_t missing = std::max(0, unit.minimum - problem_->MetChildren(unit));
  if (missing < std::ssize(children)) {
    StableSortShort(children, [&](UnitId a, UnitId b) { return pods_[a] < pods_[b]; });
    children.resize(static_cast<std::size_t>(missing));
  }
  return children;
}

}  // namespace gangfit::detail
