// Puts the rules that bind a blocking unit into words.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_join.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/phrases.h"
#include "gangfit/detail/solver/problem/minimums.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

// Returns the innermost copy at or above the unit that has a required level. The result is not
// valid if there is none.
inline UnitId ConfiningCopy(const Problem& problem, UnitId id) {
  while (id.valid() &&
         (problem.units[id].kind == UnitKind::kCopies || problem.RoleOf(id).required == 0)) {
    id = problem.units[id].parent;
  }
  return id;
}

// The phrases for one blocker. It borrows its arguments.
class RulePhrases {
 public:
  // `leaf` is the blocker's leaf, whose device rules are named.
  RulePhrases(const Problem& problem, const Minimums& minimums, const State& state, UnitId leaf)
      : problem_(&problem), minimums_(&minimums), state_(&state), leaf_(leaf) {}

  // Returns the required levels of other topologies that bind the copy too, as in " and one block".
  [[nodiscard]] std::string OtherTopologyLevels(UnitId confining) const {
    std::string levels;
    std::vector<bool> is_named(problem_->trees->size());
    is_named[problem_->RoleOf(confining).topology.index()] = true;
    for (UnitId at = confining; at.valid();
         at = ConfiningCopy(*problem_, problem_->units[at].parent)) {
      const Role& role = problem_->RoleOf(at);
      if (is_named[role.topology.index()]) continue;
      is_named[role.topology.index()] = true;
      levels += " and one " + problem_->TreeOf(role).topology().levels[role.required_level].name;
    }
    return levels;
  }

  // Returns a clause, with its leading comma, for the required levels just below the unit, the
  // spreads at and above it, and the device rules. It is empty if there are none.
  [[nodiscard]] std::string OtherRules(UnitId id) const {
    std::string copies;
    std::vector<std::string> rules;
    const Unit& unit = problem_->units[id];
    const std::vector<UnitId> children = minimums_->NeededChildren(id);
    if (unit.kind == UnitKind::kCopies) copies = ", as " + Counted(std::ssize(children), "replica");
    for (const UnitId child : children) {
      const Role& role = problem_->RoleOf(child);
      if (role.required == 0 || rules.size() == kNamedChildren) continue;
      const std::string& level = LevelName(role, role.group->required);
      if (unit.kind == UnitKind::kCopies) {
        copies += " each in one " + level;
        break;
      }
      rules.push_back(Format("{}{} in one {}", role.group->replicas > 1 ? "each " : "",
                             role.group->name, level));
    }
    for (RoleId at = unit.role; at.valid(); at = problem_->roles[at].parent) {
      const Role& role = problem_->roles[at];
      const auto add = [&](const std::optional<Spread>& spread, std::string_view what) {
        if (!spread) return;
        rules.push_back(Format("at most {} per {}", Counted(spread->max, what),
                               LevelName(role, spread->level)));
      };
      add(role.group->spread_pods, "pod");
      add(role.group->spread_replicas, "replica");
    }
    AddDeviceRules(rules);
    return rules.empty() ? copies : Format("{}, with {}", copies, absl::StrJoin(rules, " and "));
  }

 private:
  static constexpr std::size_t kNamedChildren = 3;  // the most that one message lists

  [[nodiscard]] const std::string& LevelName(const Role& role,
                                             const std::string& name_or_key) const {
    const DomainTree& tree = problem_->TreeOf(role);
    return tree.topology().levels[tree.FindLevel(name_or_key).value_or(0)].name;
  }

  // Appends a phrase for each required device rule at or above `leaf_`.
  void AddDeviceRules(std::vector<std::string>& rules) const {
    const Role& leaf = problem_->RoleOf(leaf_);
    const auto resources = [&](const Role& role) {
      std::vector<std::string> names;
      for (const Claim& claim : problem_->shapes[leaf.shape].claims) {
        if (role.Binds(claim.resource)) names.push_back(state_->resources()->Name(claim.resource));
      }
      return names.empty() ? "listed devices" : absl::StrJoin(names, " and ");
    };
    if (leaf.group->device_domain == DeviceRule::kRequired) {
      rules.push_back(Format("each pod's {} in one local domain", resources(leaf)));
    }
    for (RoleId at = problem_->units[leaf_].role; at.valid(); at = problem_->roles[at].parent) {
      const Role& role = problem_->roles[at];
      if (role.fabric != DeviceRule::kRequired) continue;
      rules.push_back(Format("the {} of {}{} in one fabric", resources(role),
                             role.group->replicas > 1 ? "each " : "", role.group->name));
    }
  }

  const Problem* problem_;
  const Minimums* minimums_;
  const State* state_;
  UnitId leaf_;
};

}  // namespace gangfit::detail
