// Turns a valid gang into a Problem.
//
// Groups become roles, and then every copy becomes a unit, both in breadth-first order. The time is
// linear in the units, apart from sorting the members and comparing each leaf's shape with those
// found before it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/devices/claims/assign.h"
#include "gangfit/detail/solver/problem/device_rules.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/gang.h"
#include "gangfit/limits.h"

namespace gangfit::detail {

// Builds one Problem. Request::Compile is its only caller.
class Compiler {
 public:
  // Returns nothing if the gang has more than limits::kGangShapes shapes.
  static std::optional<Problem> Compile(const State& state, const Group& root,
                                        absl::Span<const NodeMask> masks,
                                        absl::Span<const GangPod> pods,
                                        CompileOptions compile_options = {}) {
    Compiler compiler(state, root, masks, compile_options);
    if (!compiler.AddRoles()) return std::nullopt;
    compiler.SumLoads();
    compiler.AddUnits();
    compiler.AddMembers(pods);
    compiler.BlockBrokenAnchors();
    if (compiler.problem_.has_claims || compiler.problem_.has_fabrics)
      SumDeviceRules(compiler.problem_);
    compiler.problem_.RecomputeMet();
    return std::move(compiler.problem_);
  }

 private:
  Compiler(const State& state, const Group& root, absl::Span<const NodeMask> masks,
           CompileOptions compile_options)
      : state_(&state), root_(&root), options_(compile_options) {
    problem_.devices = &state.devices();
    problem_.trees = &state.trees();
    const GangPaths paths(root);
    for (const NodeMask& mask : masks) masks_.emplace_back(paths.Find(mask.group), &mask);
    problem_.closed = compile_options.closed;
    for (const ClosedNodes& closed : compile_options.closed)
      masks_.emplace_back(paths.Find(closed.group), &closed);
  }

  // Returns false if there are too many shapes.
  bool AddRoles() {
    problem_.roles.push_back(MakeRole(*root_, RoleId()));
    for (std::size_t i = 0; i < problem_.roles.size(); ++i) {
      const RoleId id(i);
      first_child_role_.push_back(RoleId(problem_.roles.size()));
      for (const Group& child : problem_.roles[id].group->groups) {
        problem_.roles.push_back(MakeRole(child, id));
      }
      if (problem_.roles[id].is_leaf()) AddShapes(id);
      if (std::cmp_greater(problem_.shapes.size(), limits::kGangShapes)) return false;
    }
    return true;
  }

  Role MakeRole(const Group& group, RoleId parent) {
    Role role{.group = &group, .parent = parent};
    role.topology = parent.valid() ? problem_.roles[parent].topology : TopologyId(0);
    for (std::size_t i = 0; !group.topology.empty() && i < state_->trees().size(); ++i) {
      const TopologyId id(i);
      if (state_->trees()[id].topology().name == group.topology) role.topology = id;
    }
    const DomainTree& tree = problem_.TreeOf(role);
    auto& used = problem_.topologies;
    if (std::find(used.begin(), used.end(), role.topology) == used.end()) {
      used.push_back(role.topology);
      problem_.levels = std::max(problem_.levels, tree.topology().levels.size());
    }
    if (const auto level =
            std::max(tree.FindLevel(group.required),
                     group.together ? tree.FindLevel(group.together->level) : std::nullopt)) {
      role.required_level = *level;
      role.required = tree.TierOfLevel(*level);
    }
    if (const auto level = tree.FindLevel(group.preferred)) {
      role.preferred_levels = *level + 1;
      role.preferred = tree.TierOfLevel(*level);
    }
    role.spread_pods = RuleOf(tree, group.spread_pods);
    role.spread_replicas = RuleOf(tree, group.spread_replicas);
    role.fabric = group.fabric;
    role.bound = ResourcesBoundBy(*state_, group);
    role.has_unmeetable_fabric =
        role.fabric == DeviceRule::kRequired && !RequestsAny(*state_, group, role);
    problem_.has_fabrics = problem_.has_fabrics || group.fabric != DeviceRule::kNone;
    return role;
  }

  static SpreadRule RuleOf(const DomainTree& tree, const std::optional<Spread>& spread) {
    if (!spread) return {};
    return {tree.TierOfLevel(tree.FindLevel(spread->level).value_or(0)), spread->max};
  }

  // Gives a leaf role its shape, and its strict shape if it prefers one local domain, or has
  // alternatives.
  void AddShapes(RoleId leaf) {
    Role& role = problem_.roles[leaf];
    role.shape = ShapeOf(leaf, false);
    problem_.has_claims = problem_.has_claims || !problem_.shapes[role.shape].claims.empty();
    for (const Claim& claim : problem_.shapes[role.shape].claims) {
      problem_.has_shares = problem_.has_shares || !claim.shares.empty();
      problem_.names_ids = problem_.names_ids || claim.NamesIds();
    }
    problem_.claims_span_nodes =
        problem_.claims_span_nodes || SpansNodes(problem_.shapes[role.shape].claims);
    if ((role.group->device_domain == DeviceRule::kPreferred &&
         role.Binds(problem_.shapes[role.shape])) ||
        HasAlternatives(*role.group)) {
      const std::size_t strict = ShapeOf(leaf, true);
      if (options_.requires_local_domains) {
        role.shape = strict;
      } else {
        role.strict_shape = strict;
      }
    }
  }

  // Returns the index of the shape of the leaf's pods, which is added if it is new.
  std::size_t ShapeOf(RoleId leaf, bool strict) {
    const Group& group = *problem_.roles[leaf].group;
    Shape shape{.requests = &group.requests,
                .filter = NodeFilter::Of(group),
                .claims = ClaimsOfLeaf(*state_, problem_, leaf, strict, options_)};
    if (options_.pools != nullptr) shape.filter.pools = *options_.pools;
    shape.filter.overlooks_maintenance = options_.overlooks_maintenance;
    for (RoleId at = leaf; at.valid(); at = problem_.roles[at].parent) {
      const Role& role = problem_.roles[at];
      RequireLabel(role, role.group->required, shape.filter);
      if (const auto& rule = role.group->together) RequireLabel(role, rule->level, shape.filter);
      if (const auto& rule = role.group->exclusive) RequireLabel(role, rule->level, shape.filter);
      for (const auto* spread : {&role.group->spread_pods, &role.group->spread_replicas}) {
        if (spread->has_value()) RequireLabel(role, (*spread)->level, shape.filter);
      }
      for (const auto& [target, mask] : masks_) {
        if (target == role.group) shape.masks.push_back(mask);
      }
    }
    for (std::size_t i = 0; i < problem_.shapes.size(); ++i) {
      const Shape& known = problem_.shapes[i];
      if (*known.requests == group.requests && known.filter == shape.filter &&
          known.masks == shape.masks && known.claims == shape.claims) {
        return i;
      }
    }
    shape.demand = state_->resources()->Demand(group.requests);
    problem_.shapes.push_back(std::move(shape));
    return problem_.shapes.size() - 1;
  }

  // Makes the filter refuse nodes that lack the label of a level. That is skipped where every node
  // has the label, so that such gangs share the fit index's entries.
  void RequireLabel(const Role& role, const std::string& level_name, NodeFilter& filter) const {
    const DomainTree& tree = problem_.TreeOf(role);
    const std::optional<std::size_t> level = tree.FindLevel(level_name);
    if (!level || tree.AllLabelled(*level)) return;
    const std::string& key = tree.topology().levels[*level].key;
    const auto place = std::lower_bound(filter.level_keys.begin(), filter.level_keys.end(), key);
    if (place == filter.level_keys.end() || *place != key) filter.level_keys.insert(place, key);
  }

  static void AddLoad(absl::InlinedVector<ShapeCount, 2>& load, ShapeCount more) {
    auto* const same = std::find_if(load.begin(), load.end(), [&](const ShapeCount& count) {
      return count.shape == more.shape;
    });
    if (same == load.end()) {
      load.push_back(more);
    } else {
      same->pods += more.pods;
    }
  }

  // Computes Role::pods and Role::load, from the leaves up.
  void SumLoads() {
    for (std::size_t i = problem_.roles.size(); i-- > 0;) {
      Role& role = problem_.roles[RoleId(i)];
      if (role.is_leaf()) {
        role.pods = role.group->pods;
        role.load = {{role.shape, role.pods}};
      }
      if (!role.parent.valid()) continue;
      Role& parent = problem_.roles[role.parent];
      parent.pods += role.pods * role.group->replicas;
      for (const ShapeCount& count : role.load) {
        AddLoad(parent.load, {count.shape, count.pods * role.group->replicas});
      }
    }
  }

  [[nodiscard]] Unit MakeUnit(bool all_copies, RoleId role, UnitId parent) const {
    const Group& group = *problem_.roles[role].group;
    const auto make = [&](UnitKind kind, std::int64_t size, std::optional<std::int64_t> minimum) {
      return Unit{.kind = kind,
                  .role = role,
                  .parent = parent,
                  .size = static_cast<std::int32_t>(size),
                  .minimum = static_cast<std::int32_t>(minimum.value_or(size))};
    };
    if (all_copies) return make(UnitKind::kCopies, group.replicas, group.min_replicas);
    if (group.groups.empty()) return make(UnitKind::kLeaf, group.pods, group.min_pods);
    return make(UnitKind::kInner, std::ssize(group.groups), group.min_groups);
  }

  void AddUnits() {
    auto& units = problem_.units;
    units.push_back(MakeUnit(false, kRootRole, UnitId()));
    for (std::size_t i = 0; i < units.size(); ++i) {
      const UnitId id(i);
      units[id].first_child = UnitId(units.size());
      const Unit unit = units[id];
      for (std::size_t child = 0; child < unit.children(); ++child) {
        units.push_back(
            unit.kind == UnitKind::kCopies
                ? MakeUnit(false, unit.role, id)
                : MakeUnit(true, RoleId(first_child_role_[unit.role].index() + child), id));
      }
    }
  }

  // Records the pods that belong to some leaf, and ignores the others. Two pods with one index both
  // anchor the gang, but count as one member.
  void AddMembers(absl::Span<const GangPod> pods) {
    auto& units = problem_.units;
    auto& members = problem_.members;
    const GangPaths paths(*root_);
    for (const GangPod& pod : pods) {
      UnitId at = kRootUnit;
      const Group* group = paths.Follow(pod.group, [&](std::size_t child, std::size_t copy) {
        at = units[units[at].Child(child)].Child(copy);
      });
      if (group != nullptr && pod.index >= 0 && pod.index < group->pods) {
        members.push_back({at, pod.index, pod.node});
        if (problem_.has_fabrics && pod.node.valid())
          AnchorFabrics(*state_, at, pod.node, pod.devices, problem_);
      }
    }
    const auto key = [](const Member& member) { return std::tie(member.leaf, member.index); };
    std::sort(members.begin(), members.end(),
              [&](const Member& a, const Member& b) { return key(a) < key(b); });
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (i > 0 && key(members[i]) == key(members[i - 1])) continue;
      for (UnitId at = members[i].leaf; at.valid(); at = units[at].parent) ++units[at].members;
    }
  }

  // Blocks each copy whose running members already break its required level.
  void BlockBrokenAnchors() {
    if (problem_.members.empty()) return;
    IdVector<UnitId, Domain> anchors(problem_.units.size());
    for (const Member& member : problem_.members) {
      if (!member.node.valid()) continue;
      for (UnitId at = member.leaf; at.valid(); at = problem_.units[at].parent) {
        Unit& unit = problem_.units[at];
        const Role& role = problem_.roles[unit.role];
        if (unit.kind == UnitKind::kCopies || role.required == 0) continue;
        const DomainTree& tree = problem_.TreeOf(role);
        const Domain domain = tree.Ancestor(Domain(member.node), role.required);
        const std::string& key = tree.topology().levels[role.required_level].key;
        if (!anchors[at].valid()) anchors[at] = domain;
        if (anchors[at] != domain || LevelValue(*state_->nodes()[member.node], key).empty()) {
          unit.blocked = true;
        }
      }
    }
  }

  const State* state_;
  const Group* root_;
  CompileOptions options_;
  std::vector<std::pair<const Group*, const NodeMask*>> masks_;  // each with the group it binds
  IdVector<RoleId, RoleId> first_child_role_;
  Problem problem_;
};

}  // namespace gangfit::detail
