#include "gangfit/detail/solver/problem/problem.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/solver/problem/minimums.h"

namespace gangfit::detail {
namespace {

using Use = std::pair<UnitId, Domain>;

// Returns each copy that prefers a level, once with each domain that it uses down to that level.
std::vector<Use> DomainsInUse(const Problem& problem, absl::Span<const Assignment> assignments) {
  std::vector<Use> uses;
  // Neighbouring pods mostly share a rack, so the last use of each role is not listed again.
  absl::InlinedVector<Use, 4> last(problem.roles.size());
  const auto add = [&](UnitId leaf, Slot node) {
    for (UnitId at = leaf; at.valid(); at = problem.units[at].parent) {
      const Unit& unit = problem.units[at];
      const Role& role = problem.roles[unit.role];
      if (role.preferred == 0 || unit.kind == UnitKind::kCopies) continue;
      Domain domain = problem.TreeOf(role).Ancestor(Domain(node), role.preferred);
      if (std::exchange(last[unit.role.index()], {at, domain}) == Use(at, domain)) continue;
      for (; domain.valid(); domain = problem.TreeOf(role).Parent(domain))
        uses.emplace_back(at, domain);
    }
  };
  for (const Member& member : problem.members) {
    if (member.node.valid()) add(member.leaf, member.node);
  }
  const DomainTree& tree = problem.TreeOf(problem.roles[kRootRole]);
  const bool racks_tell_all =
      std::all_of(problem.roles.begin(), problem.roles.end(), [&](const Role& role) {
        return role.preferred == 0 ||
               (&problem.TreeOf(role) == &tree && role.preferred < tree.node_tier());
      });
  Use before;
  for (const Assignment& assignment : assignments) {
    const Use leaf_in_rack(assignment.leaf, tree.Parent(Domain(assignment.node)));
    if (!racks_tell_all || std::exchange(before, leaf_in_rack) != leaf_in_rack)
      add(assignment.leaf, assignment.node);
  }
  SortUnique(uses);
  return uses;
}

}  // namespace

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

Cost Problem::CostOf(absl::Span<const Assignment> assignments) const {
  Cost cost(first_level_entry + levels);
  if (first_level_entry > 0) {
    cost[kUnmetPods] = preferring_pods;
    cost[kUnmetCopies] = preferring_copies;
  }
  if (std::none_of(roles.begin(), roles.end(),
                   [](const Role& role) { return role.preferred != 0; }))
    return cost;

  // Each copy has the root once, which takes back its first domain of each level.
  for (const auto& [copy, domain] : DomainsInUse(*this, assignments)) {
    const Role& role = RoleOf(copy);
    const Tier tier = TreeOf(role).TierOf(domain);
    for (std::size_t level = 0; level < role.preferred_levels; ++level) {
      if (tier == 0) --cost[first_level_entry + level];
      if (tier == TreeOf(role).TierOfLevel(level)) ++cost[first_level_entry + level];
    }
  }
  return cost;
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
