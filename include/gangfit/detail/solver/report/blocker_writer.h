// Puts what blocks a gang into a Blocker and one sentence.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/report/blocker_finder.h"
#include "gangfit/detail/solver/report/claim_shortage.h"
#include "gangfit/detail/solver/report/impossible_request.h"
#include "gangfit/detail/solver/report/ruled_out.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Writes `blocker` and `message` of one plan, through one of its three Write methods.
class BlockerWriter {
 public:
  // Borrows all its arguments.
  // REQUIRES: `partial` has no new pod.
  BlockerWriter(const PartialSolution& partial, const Minimums& minimums, const State& state,
                Plan& plan)
      : partial_(&partial),
        problem_(&partial.problem()),
        minimums_(&minimums),
        state_(&state),
        plan_(&plan) {
    GANGFIT_ASSERT(partial.placed() == 0);
  }

  // Writes that the running members of a copy already break its required level.
  // REQUIRES: the compiler has blocked the copy.
  void WriteAnchorConflict(UnitId copy) {
    GANGFIT_ASSERT(problem_->units[copy].blocked);
    Blocker& blocker = FillBlocker(copy, {});
    const Role& role = problem_->RoleOf(copy);
    const Level& level = problem_->TreeOf(role).topology().levels[role.required_level];
    std::vector<std::string> domains;
    std::vector<std::string> unlabelled;
    for (const Member& member : problem_->members) {
      if (!member.node.valid() || !IsUnder(member.leaf, copy)) continue;
      const NodeRecord& node = *state_->nodes()[member.node];
      if (LevelValue(node, level.key).empty()) unlabelled.push_back(node.name);
      domains.push_back(RequiredDomainName(member.node, role));
    }
    blocker.level = level.name;
    plan_->message = Format("{} must stay in one {}, but ", Subject(), level.name);
    if (unlabelled.empty()) {
      const auto [first, last] = std::minmax_element(domains.begin(), domains.end());
      plan_->message += Format("its running pods are in both {} and {}", *first, *last);
    } else {
      plan_->message += Format("a pod of it runs on {}, which is in no {}",
                               *std::min_element(unlabelled.begin(), unlabelled.end()), level.name);
    }
  }

  // Writes that a leaf may use no node, with the causes.
  void WriteNoEligibleNode(UnitId leaf) {
    const Blocker& blocker = FillBlocker(leaf, {});
    plan_->message = Format("no node is open to {}: ", Subject());
    if (blocker.ruled_out.empty()) plan_->message += "the cluster has none";
    for (std::size_t i = 0; i < std::min(blocker.ruled_out.size(), kNamedCauses); ++i)
      plan_->message += (i == 0 ? "" : ", ") + RuledOutPhrase(blocker.ruled_out[i]);
    if (blocker.ruled_out.size() > kNamedCauses) plan_->message += ", and more";
  }

  // Writes what the blocking unit needs, under which rules, and how much of that fits.
  void WriteShortfall(const BlockingUnit& blocking, Reason reason) {
    // If the search for a nearest miss found nothing, it cannot show which leaf falls short.
    const bool has_no_miss = blocking.nearest.pods == 0 && !blocking.is_nearest_miss_proved;
    Blocker& blocker = FillBlocker(blocking.unit, blocking.nearest,
                                   has_no_miss ? MostDemandingLeaf(blocking.unit) : UnitId());
    const Unit& unit = problem_->units[blocking.unit];
    std::string within;
    std::string where = RequiresOneFabric(blocking.unit) ? "the best fabric" : "the cluster";
    if (const UnitId confined = ConfiningCopy(blocking.unit); confined.valid()) {
      const Role& role = problem_->RoleOf(confined);
      blocker.level = problem_->TreeOf(role).topology().levels[role.required_level].name;
      const Slot anchor = (*partial_)[confined].some_node;
      within = " in one " + blocker.level + OtherTopologyLevels(confined);
      where = Format("every {}", blocker.level);
      if (anchor.valid()) {
        blocker.domain = RequiredDomainName(anchor, role);
        where = Format("running pods tie it to {}, which", blocker.domain);
      } else if (!blocking.nearest.assignments.empty()) {
        blocker.domain = RequiredDomainName(blocking.nearest.assignments.front().node, role);
        where = Format("the best {}, {},", blocker.level, blocker.domain);
      }
    }
    plan_->message = Format("{} needs {}{}{}; {} {}", Subject(),
                            Quantity(blocker.needed, unit.members > 0 ? "more pod" : "pod"), within,
                            OtherRules(blocking.unit), where, NearestMissPhrase(blocking));
    const std::string why = WhyNoMore(reason);
    if (why.empty()) return;
    const bool other = blocker.leaf != blocker.group;
    plan_->message += Format(" ({}{})", other ? "for " + blocker.leaf + ", " : "", why);
  }

 private:
  // Returns a count with its noun, as in "1 pod" or "2 pods".
  static std::string Quantity(std::int64_t count, std::string_view noun) {
    return Format("{} {}{}", count, noun, count == 1 ? "" : "s");
  }

  static std::string NearestMissPhrase(const BlockingUnit& blocking) {
    if (blocking.is_nearest_miss_proved) return Format("holds {}", blocking.nearest.pods);
    if (blocking.nearest.pods == 0) return "holds fewer";
    return Format("was found to hold {}", blocking.nearest.pods);
  }

  // Returns a remark on why a device rule cannot be met, or an empty string.
  [[nodiscard]] std::string WhyNoDevices() const {
    for (const Claim& claim : problem_->shapes[problem_->RoleOf(leaf_).shape].claims) {
      if (!claim.resource.valid() && !claim.only_selects())
        return "the rule covers no resource that a node lists devices for";
    }
    for (const auto& [copy, fabrics] : problem_->fabric_anchors) {
      if (!IsUnder(leaf_, copy) || problem_->RoleOf(copy).fabric != DeviceRule::kRequired) continue;
      return fabrics.empty() ? "its running pods share no fabric" : "running pods tie it to theirs";
    }
    for (const RuledOut& entry : plan_->blocker.ruled_out) {
      if (entry.cause == Cause::kDevices) return RuledOutPhrase(entry);
    }
    return "";
  }

  // Returns a remark on why no more pods fit, or an empty string if there is nothing to add.
  [[nodiscard]] std::string WhyNoMore(Reason reason) const {
    const Blocker& blocker = plan_->blocker;
    if (reason == Reason::kAssignmentNotEnforceable)
      return "nothing enforces device ids, and choosing the node is not enough";
    if (reason == Reason::kDeviceDataStale) return "it might fit were stale device facts fresh";
    if (reason == Reason::kDeviceDataNotReady)
      return "it might fit on nodes whose device facts are not ready";
    if (reason == Reason::kDeviceUnhealthy) return "it would fit were all devices healthy";
    if (reason == Reason::kFabricUnavailable || reason == Reason::kDomainFragmented)
      return WhyNoDevices();
    if (reason == Reason::kHeld)
      return "it would fit on nodes that are held for others, such as " +
             problem_->closed.back().holder;
    for (const RuledOut& entry : blocker.ruled_out) {
      if (entry.cause == Cause::kNotTogether || entry.cause == Cause::kExclusive)
        return RuledOutPhrase(entry);
    }
    if (!blocker.level.empty() && blocker.open_nodes > 0) return "";
    // With a node for each pod, it is a rule that stands in the way, and the sentence has named it.
    if (reason == Reason::kNoDomainFits && blocker.open_nodes >= blocker.needed) return "";
    if (auto remark = ImpossibleRequest(*problem_, *state_, leaf_)) return *std::move(remark);
    const RuledOut* const entry = MainCause();
    if (entry == nullptr || entry->cause == Cause::kDevices) {
      if (std::string remark = WhyClaimsFail(); !remark.empty()) return remark;
    }
    if (entry != nullptr) return RuledOutPhrase(*entry);
    return reason == Reason::kInsufficientCapacity && blocker.open_nodes > 0 ? WhatRunsOut() : "";
  }

  // Returns a remark on the leaf's claims, or an empty string if none of them is to blame alone.
  [[nodiscard]] std::string WhyClaimsFail() const {
    const Role& role = problem_->RoleOf(leaf_);
    if (role.group->claims.empty()) return "";
    const bool all_are_alike = problem_->shapes.size() == 1;
    return ClaimShortage(*state_, partial_->measures().OfShape(role.shape))
        .Describe(all_are_alike ? plan_->blocker.needed : minimums_->Pods(leaf_));
  }

  [[nodiscard]] std::string WhatRunsOut() const {
    if (!problem_->RoleOf(leaf_).group->claims.empty() &&
        !IsBoundByAmounts(*partial_, *state_, leaf_))
      return "counting the devices of its claims";
    const std::vector<Share>& shares = problem_->RoleOf(leaf_).group->shares;
    if (!shares.empty()) return "counting its shares of " + shares.front().resource;
    const std::string resource = ScarcestResource(*partial_, *state_, leaf_);
    return resource == kPodsName ? "the nodes reach their pod limit" : resource + " runs out first";
  }

  // Returns the entry that best explains the shortfall, or null if there is none. That is a rule
  // whose nodes have room for all the missing pods, or else the cause of the most nodes. A rule
  // that bars only full nodes comes last, since dropping it would not help.
  [[nodiscard]] const RuledOut* MainCause() const {
    const Blocker& blocker = plan_->blocker;
    const auto blame = [&](const RuledOut& entry) {
      if (entry.cause == Cause::kOutsideAnchor) return 0;
      const auto barred = barred_room_.find({entry.cause, entry.key});
      if (barred == barred_room_.end()) return 2;
      if (barred->second == 0) return 1;
      return barred->second >= blocker.needed - blocker.fitting ? 3 : 2;
    };
    const auto main =
        std::max_element(blocker.ruled_out.begin(), blocker.ruled_out.end(),
                         [&](const RuledOut& a, const RuledOut& b) { return blame(a) < blame(b); });
    return main == blocker.ruled_out.end() || blame(*main) == 0 ? nullptr : &*main;
  }

  static std::string RuledOutPhrase(const RuledOut& entry) {
    const std::string nodes = Quantity(entry.nodes, "node");
    const std::string_view is = entry.nodes == 1 ? "is" : "are";
    const std::string_view has = entry.nodes == 1 ? "has" : "have";
    switch (entry.cause) {
      case Cause::kOtherPool:
        return Format("{} {} in pools that it may not use", nodes, is);
      case Cause::kUnschedulable:
        return Format("{} {} unschedulable", nodes, is);
      case Cause::kNodeSelector:
        return Format("{} {} outside its node selector on {}", nodes, is, entry.key);
      case Cause::kNodeAffinity:
        return Format("{} {} outside its node affinity{}{}", nodes, is,
                      entry.key.empty() ? "" : " on ", entry.key);
      case Cause::kTaint:
        return Format("{} {} the taint {}, which it does not tolerate", nodes, has, entry.key);
      case Cause::kMissingLevelLabel:
        return Format("{} {} no label {}", nodes, has, entry.key);
      case Cause::kMasked:
        return entry.key.empty() ? Format("{} {} masked", nodes, is)
                                 : Format("{} {} barred by its {}", nodes, is, entry.key);
      case Cause::kNotTogether:
        return Format("{} {} outside the domain of the gangs that share its key", nodes, is);
      case Cause::kExclusive:
        return Format("{} {} in domains that other owners have", nodes, is);
      case Cause::kHeld:
        return Format("{} {} held for other gangs", nodes, is);
      case Cause::kOutsideAnchor:
        return Format("{} {} outside the domain of its running pods", nodes, is);
      case Cause::kDevices:
        return Format("{} {} too few usable devices", nodes, has);
      case Cause::kInsufficientResource:
        break;
    }
    if (entry.resource == kPodsName) return Format("{} {} at the pod limit", nodes, is);
    return Format("{} {} too little free {}", nodes, has, entry.resource);
  }

  // Returns the blocker's path, or the gang's name if the blocker is the root.
  [[nodiscard]] const std::string& Subject() const {
    return plan_->blocker.group.empty() ? plan_->gang : plan_->blocker.group;
  }

  // Returns whether `unit` is `ancestor` or lies under it.
  [[nodiscard]] bool IsUnder(UnitId unit, UnitId ancestor) const {
    while (unit > ancestor) unit = problem_->units[unit].parent;
    return unit == ancestor;
  }

  // Returns the name of the node's domain at the role's required level.
  [[nodiscard]] std::string RequiredDomainName(Slot node, const Role& role) const {
    const DomainTree& tree = problem_->TreeOf(role);
    const Domain domain = tree.Ancestor(Domain(node), role.required);
    return domain.is_node() ? state_->nodes()[node]->name : tree.Path(domain);
  }

  // Sets `leaf_`, and every field of the plan's blocker but `level` and `domain`. Unless a `leaf`
  // is given, it is the one that `nearest` leaves furthest from its minimum.
  Blocker& FillBlocker(UnitId id, const Solution& nearest, UnitId leaf = {}) {
    Blocker& blocker = plan_->blocker;
    blocker.group = problem_->Path(id, /*generic=*/true);
    blocker.needed = minimums_->Pods(id);
    blocker.fitting = nearest.pods;
    IdVector<UnitId, std::int64_t> placed(problem_->units.size());
    for (const Assignment& assignment : nearest.assignments)
      placed[assignment.leaf] += assignment.pods;
    leaf_ = leaf.valid() ? leaf : ShortestLeaf(id, placed).second;
    barred_room_ = CountRuledOut(*partial_, *state_, leaf_, blocker);
    return blocker;
  }

  // Returns the largest shortfall of any needed leaf at or under the unit, and that leaf.
  [[nodiscard]] std::pair<std::int64_t, UnitId> ShortestLeaf(
      UnitId id, const IdVector<UnitId, std::int64_t>& placed) const {
    const Unit& unit = problem_->units[id];
    if (unit.kind == UnitKind::kLeaf) return {minimums_->Pods(id) - placed[id], id};
    std::vector<UnitId> children = minimums_->NeededChildren(id);
    if (children.empty()) children.push_back(unit.first_child);
    std::pair<std::int64_t, UnitId> shortest{-1, UnitId()};
    for (const UnitId child : children) {
      if (const auto leaf = ShortestLeaf(child, placed); leaf.first > shortest.first)
        shortest = leaf;
    }
    return shortest;
  }

  // Returns a needed leaf at or under the unit, of the shape whose needed pods would take the
  // largest part of the cluster's room for it. The result is not valid if no leaf is needed.
  [[nodiscard]] UnitId MostDemandingLeaf(UnitId id) const {
    std::vector<std::int64_t> pods(problem_->shapes.size());
    UnitId most_demanding;
    double largest_part = 0;
    for (std::vector<UnitId> units{id}; !units.empty();) {
      const UnitId unit = units.back();
      units.pop_back();
      if (problem_->units[unit].kind != UnitKind::kLeaf) {
        const std::vector<UnitId> children = minimums_->NeededChildren(unit);
        units.insert(units.end(), children.rbegin(), children.rend());
        continue;
      }
      const Role& role = problem_->RoleOf(unit);
      pods[role.shape] += minimums_->Pods(unit);
      const std::int64_t room =
          partial_->measures().OfShape(role.shape).Under(role.topology).In(Domain::Root());
      const double part = static_cast<double>(pods[role.shape]) / static_cast<double>(1 + room);
      if (part <= largest_part) continue;
      largest_part = part;
      most_demanding = unit;
    }
    return most_demanding;
  }

  // Returns the innermost copy at or above the unit that has a required level. The result is not
  // valid if there is none.
  [[nodiscard]] UnitId ConfiningCopy(UnitId id) const {
    while (id.valid() &&
           (problem_->units[id].kind == UnitKind::kCopies || problem_->RoleOf(id).required == 0)) {
      id = problem_->units[id].parent;
    }
    return id;
  }

  [[nodiscard]] const std::string& LevelName(const Role& role,
                                             const std::string& name_or_key) const {
    const DomainTree& tree = problem_->TreeOf(role);
    return tree.topology().levels[tree.FindLevel(name_or_key).value_or(0)].name;
  }

  // Returns the required levels of other topologies that bind the copy too, as in " and one block".
  [[nodiscard]] std::string OtherTopologyLevels(UnitId confining) const {
    std::string levels;
    std::vector<bool> is_named(problem_->trees->size());
    is_named[problem_->RoleOf(confining).topology.index()] = true;
    for (UnitId at = confining; at.valid(); at = ConfiningCopy(problem_->units[at].parent)) {
      const Role& role = problem_->RoleOf(at);
      if (is_named[role.topology.index()]) continue;
      is_named[role.topology.index()] = true;
      levels += " and one " + problem_->TreeOf(role).topology().levels[role.required_level].name;
    }
    return levels;
  }

  // Returns whether a copy at or above the unit requires a fabric.
  [[nodiscard]] bool RequiresOneFabric(UnitId id) const {
    while (id.valid() &&
           !(problem_->HasFabric(id) && problem_->RoleOf(id).fabric == DeviceRule::kRequired)) {
      id = problem_->units[id].parent;
    }
    return id.valid();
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

  // Returns a clause, with its leading comma, for the required levels just below the unit, the
  // spreads at and above it, and the device rules. It is empty if there are none.
  [[nodiscard]] std::string OtherRules(UnitId id) const {
    std::string copies;
    std::vector<std::string> rules;
    const Unit& unit = problem_->units[id];
    const std::vector<UnitId> children = minimums_->NeededChildren(id);
    if (unit.kind == UnitKind::kCopies)
      copies = ", as " + Quantity(std::ssize(children), "replica");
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
        rules.push_back(Format("at most {} per {}", Quantity(spread->max, what),
                               LevelName(role, spread->level)));
      };
      add(role.group->spread_pods, "pod");
      add(role.group->spread_replicas, "replica");
    }
    AddDeviceRules(rules);
    return rules.empty() ? copies : Format("{}, with {}", copies, absl::StrJoin(rules, " and "));
  }

  // The most of each that one message lists.
  static constexpr std::size_t kNamedChildren = 3;
  static constexpr std::size_t kNamedCauses = 6;

  const PartialSolution* partial_;
  const Problem* problem_;
  const Minimums* minimums_;
  const State* state_;
  Plan* plan_;
  UnitId leaf_;             // the blocker's leaf
  BarredRoom barred_room_;  // for that leaf
};

}  // namespace gangfit::detail
