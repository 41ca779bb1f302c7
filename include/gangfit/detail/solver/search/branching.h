// The branching scheme: which decision the search makes next, and its alternatives in order.
//
// The search takes the leaves in a fixed order. On the path from the root to the current leaf, it
// branches on the first of these questions that has no answer yet:
//
//   1. Is this unit included?
//   2. Which domain does this copy lie in? For a preferred level, the domains of the narrowest
//      tier come first, then those of each broader tier up to the required one.
//   3. Which fabric does this copy use?
//   4. How many pods does the leaf take, and how many of them are strict? The most come first.
//   5. How many of them go on the best node that is left? The most come first. The node is then
//      forbidden to the leaf, so the search never permutes interchangeable pods.
//
// Every solution lies under some alternative, apart from those that BranchingRules leaves out. The
// best domain or fabric is found without sorting, and the others are listed only after it has
// failed. So a choice that succeeds at once costs one walk of DomainRanker or one pass over the
// fabrics.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/lookahead.h"
#include "gangfit/detail/solver/partial/leaf_room.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/search/domain_candidates.h"
#include "gangfit/detail/solver/search/fabric_candidates.h"
#include "gangfit/detail/solver/search/next_node.h"
#include "gangfit/detail/solver/search/symmetry.h"

namespace gangfit::detail {

// How preferences shape the alternatives of a choice.
enum class PreferenceMode {
  kIgnored,     // They add none, which is the least to search where cost does not matter.
  kHeuristic,   // Narrow domains come first, but only if the whole copy seems to fit.
  kExhaustive,  // Every narrow domain comes first, so a broader one implies a cost.
};

// The alternatives that one run of the search offers, and their order.
struct BranchingRules {
  // Whether to place nothing beyond the minimums, which is enough to tell whether the gang fits.
  bool minimal = false;
  PreferenceMode preferences = PreferenceMode::kIgnored;
  bool symmetry = true;  // whether to prune as symmetry.h describes
  BranchOrder branch_order;
};

// One branching point, and how far the search has got through its alternatives.
struct Choice {
  enum class Kind : std::uint8_t { kInclusion, kDomain, kFabric, kQuota, kStrictQuota, kNode };

  Kind kind = Kind::kInclusion;
  UnitId unit;
  PartialSolution::Checkpoint checkpoint;  // from before any alternative was applied
  // The alternatives left are `next` down to `last`. They are tiers for kDomain, 1 to include and 0
  // to exclude for kInclusion, and numbers of pods for kQuota, kStrictQuota and kNode.
  std::int32_t next = 0;
  std::int32_t last = 0;
  Domain tried_domain;                  // the latest alternative of kDomain, or the node of kNode
  bool listed = false;                  // whether the candidates after the best have been listed
  std::vector<Domain> untried_domains;  // those of the current tier, with the next at the back
  std::vector<FabricId> fabrics;        // the untried ones, with the next at the back
  FabricId tried_fabric;                // the latest alternative of kFabric
};

// Makes choices and applies their alternatives to a partial solution, which it borrows. The caller
// keeps the choices and undoes the alternatives.
class Branching {
 public:
  Branching(PartialSolution& partial, const BranchingRules& rules, WorkBudget& budget)
      : partial_(&partial), problem_(&partial.problem()), rules_(rules), budget_(&budget) {}

  // Returns the first choice on the path to the leaf, or nothing if the leaf is settled. It may
  // apply decisions that have just one alternative on the way. A choice with no alternative is a
  // dead end.
  std::optional<Choice> NextChoice(UnitId leaf) {
    absl::InlinedVector<UnitId, 8> path;
    for (UnitId at = leaf; at.valid(); at = problem_->units[at].parent) path.push_back(at);
    budget_->Charge(2 * path.size());
    Region region(*problem_->trees);
    for (auto at = path.rbegin(); at != path.rend(); ++at) {
      if ((*partial_)[*at].status == UnitStatus::kUndecided) {
        if (auto choice = InclusionChoice(*at)) return choice;
      }
      if ((*partial_)[*at].status == UnitStatus::kExcluded) return std::nullopt;
      if (auto choice = DomainChoice(*at, region)) return choice;
      partial_->NarrowRegion(region, *at);
      if (problem_->has_fabrics && !(*partial_)[*at].has_chosen_fabric &&
          problem_->FabricBinds(*at, leaf)) {
        return MakeChoice(Choice::Kind::kFabric, *at, 0, 0);
      }
    }
    return PodChoice(leaf, region);
  }

  // Applies the next alternative of the choice, or returns false if there is none left.
  // REQUIRES: the partial solution is at the choice's checkpoint.
  bool Advance(Choice& choice) {
    GANGFIT_ASSERT(partial_->IsAt(choice.checkpoint));
    if (choice.kind == Choice::Kind::kDomain) return AdvanceDomain(choice);
    if (choice.kind == Choice::Kind::kFabric) return AdvanceFabric(choice);
    if (choice.next < choice.last) return false;
    const std::int32_t value = choice.next--;
    if (choice.kind == Choice::Kind::kQuota) {
      partial_->SetQuota(choice.unit, value);
    } else if (choice.kind == Choice::Kind::kStrictQuota) {
      partial_->SetStrictQuota(choice.unit, value);
    } else if (choice.kind == Choice::Kind::kNode) {
      PlaceOnNode(choice.unit, choice.tried_domain.slot(), value);
    } else if (value == 1) {
      partial_->Include(choice.unit);
    } else {
      partial_->Exclude(choice.unit);
    }
    return true;
  }

 private:
  [[nodiscard]] Choice MakeChoice(Choice::Kind kind, UnitId unit, std::integral auto first,
                                  std::integral auto last) const {
    return {kind, unit, partial_->MakeCheckpoint(), static_cast<std::int32_t>(first),
            static_cast<std::int32_t>(last)};
  }

  // Returns the choice between including and excluding a unit. If just one of them is allowed,
  // applies it and returns nothing.
  std::optional<Choice> InclusionChoice(UnitId id) {
    const Unit& unit = problem_->units[id];
    const Role& role = problem_->roles[unit.role];
    bool may_include = true;
    bool may_exclude = false;
    if (id != kRootUnit) {
      const UnitState& parent = (*partial_)[unit.parent];
      may_include = !(parent.twins_excluded && partial_->IsUntouched(id)) &&
                    (!rules_.minimal || (!unit.met && parent.missing_children > 0));
      // Including a unit that is met already commits to nothing, unless it must then choose a
      // domain or take a pod.
      const bool costs_nothing =
          unit.kind == UnitKind::kCopies ||
          (unit.kind == UnitKind::kInner && role.required == 0 && role.preferred == 0);
      may_exclude = unit.met ? !(may_include && costs_nothing) : parent.spare_children > 0;
    }
    if (may_include == may_exclude)
      return MakeChoice(Choice::Kind::kInclusion, id, may_include ? 1 : -1, 0);
    if (may_include) partial_->Include(id);
    if (may_exclude) partial_->Exclude(id);
    return std::nullopt;
  }

  // Returns the choice of a domain for a copy, or nothing if no rule needs one. A copy that has
  // pods can choose only among the domains that contain them all.
  [[nodiscard]] std::optional<Choice> DomainChoice(UnitId id, const Region& region) const {
    const Role& role = problem_->RoleOf(id);
    const UnitState& state = (*partial_)[id];
    if (problem_->units[id].kind == UnitKind::kCopies || state.domain.valid() || role.pods == 1) {
      return std::nullopt;
    }
    const DomainTree& tree = problem_->TreeOf(role);
    const Tier scope = tree.TierOf(region[role.topology]);
    const Tier broadest = std::max(scope, role.required);
    Tier narrowest = broadest;
    if (rules_.preferences != PreferenceMode::kIgnored)
      narrowest = std::max(broadest, role.preferred);
    if (narrowest == (state.some_node.valid() ? broadest : scope)) return std::nullopt;
    for (const Domain used : partial_->UsedDomains(id)) {
      if (!tree.Contains(used, Domain(state.some_node))) {
        narrowest = std::min(narrowest, tree.TierOf(used) - 1);
      }
    }
    return MakeChoice(Choice::Kind::kDomain, id, std::max(narrowest, broadest), broadest);
  }

  // Returns the leaf's next choice of a quota, a strict quota or a node, or nothing if all its pods
  // are placed.
  std::optional<Choice> PodChoice(UnitId leaf, const Region& region) {
    if ((*partial_)[leaf].quota == 0) return std::nullopt;
    if ((*partial_)[leaf].quota == UnitState::kNoQuota) {
      const PodCountBounds bounds = Lookahead(*partial_, *budget_).AssessUnconfined(leaf, region);
      const std::int64_t least = bounds.LowTotal();
      const std::int64_t most = rules_.minimal ? std::min(least, bounds.most) : bounds.most;
      if (most != least) return MakeChoice(Choice::Kind::kQuota, leaf, most, least);
      partial_->SetQuota(leaf, static_cast<std::int32_t>(most));
      if (most == 0) return std::nullopt;
    }
    if (problem_->RoleOf(leaf).strict_shape &&
        (*partial_)[leaf].strict_quota == UnitState::kNoQuota) {
      const std::int64_t wanted =
          rules_.preferences == PreferenceMode::kIgnored ? 0 : (*partial_)[leaf].quota;
      return MakeChoice(Choice::Kind::kStrictQuota, leaf,
                        LeafRoom(*partial_, leaf, region, true).Total(wanted, *budget_), 0);
    }
    const bool strict = (*partial_)[leaf].strict_quota > 0;
    const LeafRoom leaf_room(*partial_, leaf, region, strict);
    ApplyNogoods(*partial_, leaf, leaf_room.topology(), *budget_);
    const Domain node = NextNode(*partial_, leaf, leaf_room, rules_.branch_order, *budget_);
    if (!node.valid()) return MakeChoice(Choice::Kind::kNode, leaf, -1, 0);
    const std::int64_t quota = strict ? (*partial_)[leaf].strict_quota : (*partial_)[leaf].quota;
    const std::int64_t elsewhere = leaf_room.counts().In(leaf_room.start()) -
                                   leaf_room.counts().In(node) -
                                   partial_->ForbiddenRoom(leaf, leaf_room.start(), strict);
    Choice choice = MakeChoice(Choice::Kind::kNode, leaf, std::min(quota, leaf_room.In(node)),
                               std::max<std::int64_t>(0, quota - elsewhere));
    choice.tried_domain = node;
    return choice;
  }

  // Puts `pods` pods on the node, perhaps none, and forbids the node to the rest of the quota.
  void PlaceOnNode(UnitId leaf, Slot node, std::int32_t pods) {
    const bool strict = (*partial_)[leaf].strict_quota > 0;
    if (pods > 0) {
      budget_->Charge(kPlaceWork + 3 * partial_->measures().size());
      partial_->Place({leaf, node, pods, strict});
    }
    const FitCounts& counts =
        partial_->measures().OfShape(problem_->RoleOf(leaf).ShapeWhen(strict));
    if ((strict ? (*partial_)[leaf].strict_quota : (*partial_)[leaf].quota) == 0 ||
        counts.On(node) == 0)
      return;
    const TopologyId topology = LeafRoom(*partial_, leaf, partial_->RegionOf(leaf)).topology();
    if (pods == 0 && rules_.symmetry) {
      ForbidInterchangeableNodes(*partial_, leaf, node, topology, *budget_);
    } else {
      partial_->ForbidNode(leaf, node, topology);
    }
  }

  // Tries the best fabric, then the others, and last of all no fabric.
  bool AdvanceFabric(Choice& choice) {
    if (choice.next < choice.last) return false;
    const bool required = problem_->RoleOf(choice.unit).fabric == DeviceRule::kRequired;
    if (!choice.listed && (required || rules_.preferences != PreferenceMode::kIgnored)) {
      const Region region = partial_->RegionOf(choice.unit);
      const PodCountBounds bounds =
          Lookahead(*partial_, *budget_).AssessUnconfined(choice.unit, region);
      if (!bounds.feasible) return false;
      choice.listed = choice.tried_fabric.valid();
      const bool whole_only = !required && rules_.preferences == PreferenceMode::kHeuristic;
      choice.fabrics = FabricCandidates(*partial_, choice.unit, bounds)
                           .Best(region, whole_only, rules_.branch_order,
                                 choice.listed ? SIZE_MAX : 1, *budget_);
      std::erase(choice.fabrics, choice.tried_fabric);
    }
    if (choice.fabrics.empty()) {
      --choice.next;
      partial_->ChooseFabric(choice.unit, {});
      return true;
    }
    choice.tried_fabric = choice.fabrics.back();
    choice.fabrics.pop_back();
    partial_->ChooseFabric(choice.unit, choice.tried_fabric);
    return true;
  }

  // Tries the domains of each tier in turn, from the narrowest tier.
  bool AdvanceDomain(Choice& choice) {
    const Role& role = problem_->RoleOf(choice.unit);
    if (choice.tried_domain.valid()) ForbidForTwins(choice, choice.tried_domain);
    for (; choice.next >= choice.last; --choice.next) {
      choice.tried_domain = NextDomain(choice);
      if (!choice.tried_domain.valid()) continue;
      const auto tier = static_cast<Tier>(choice.next);
      const bool split = rules_.preferences == PreferenceMode::kExhaustive && tier < role.preferred;
      partial_->Confine(choice.unit, choice.tried_domain, split ? tier + 1 : 0);
      return true;
    }
    return false;
  }

  // Forbids a domain in which an untouched copy has failed to that copy and its twins. The
  // checkpoint moves past this, so that it lasts for the remaining alternatives.
  void ForbidForTwins(Choice& choice, Domain domain) {
    const UnitId copies = problem_->units[choice.unit].parent;
    if (!rules_.symmetry || !partial_->IsUntouched(choice.unit) ||
        problem_->units[copies].size == 1) {
      return;
    }
    partial_->ForbidDomain(copies, domain);
    choice.checkpoint = partial_->MakeCheckpoint();
  }

  // Returns the candidate of the current tier that follows `tried_domain`. It is not valid if there
  // is none.
  Domain NextDomain(Choice& choice) {
    const Role& role = problem_->RoleOf(choice.unit);
    const DomainTree& tree = problem_->TreeOf(role);
    const auto tier = static_cast<Tier>(choice.next);
    if (!choice.listed) {
      const Region region = partial_->RegionOf(problem_->units[choice.unit].parent);
      const Domain scope = region[role.topology];
      const Slot some_node = (*partial_)[choice.unit].some_node;
      if (some_node.valid() || tier == tree.TierOf(scope)) {
        if (choice.tried_domain.valid()) return {};
        return some_node.valid() ? tree.Ancestor(Domain(some_node), tier) : scope;
      }
      const PodCountBounds bounds =
          Lookahead(*partial_, *budget_).AssessUnconfined(choice.unit, region);
      if (!bounds.feasible) return {};
      const bool whole_only =
          rules_.preferences == PreferenceMode::kHeuristic && choice.next > choice.last;
      DomainCandidates candidates(*partial_, choice.unit, scope, tier, bounds, whole_only,
                                  rules_.branch_order, *budget_);
      if (!choice.tried_domain.valid()) return candidates.Best();
      choice.untried_domains = candidates.All();
      std::erase(choice.untried_domains, choice.tried_domain);
      choice.listed = true;
    }
    for (; !choice.untried_domains.empty(); choice.untried_domains.pop_back()) {
      const Domain next = choice.untried_domains.back();
      if (rules_.symmetry && next.is_node() &&
          AreInterchangeable(*partial_, next.slot(), choice.tried_domain.slot())) {
        ForbidForTwins(choice, next);
        continue;
      }
      choice.untried_domains.pop_back();
      return next;
    }
    choice.listed = false;
    return {};
  }

  static constexpr std::size_t kPlaceWork = 12;  // charged for each assignment

  PartialSolution* partial_;
  const Problem* problem_;
  BranchingRules rules_;
  WorkBudget* budget_;
};

}  // namespace gangfit::detail
