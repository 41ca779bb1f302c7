// The choices of the search, and their alternatives in turn.
//
// On the path from the root to a leaf, the first decision still open is one of:
//   1. Is this unit on or off?
//   2. Which domain holds this copy? For a preference: which is the narrowest that does?
//   3. Which fabric holds its devices?
//   4. How many pods does the leaf take, and how many of them in their preferred local domain?
//   5. How many of them go on this node? The node is then barred, so pods are never permuted.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/lookahead.h"
#include "gangfit/detail/solver/partial/leaf_room.h"
#include "gangfit/detail/solver/partial/search_state.h"
#include "gangfit/detail/solver/search/candidates.h"
#include "gangfit/detail/solver/search/fabric_candidates.h"
#include "gangfit/detail/solver/search/symmetry.h"

namespace gangfit::detail {

// How a preference narrows the choice of a domain.
enum class Preferences {
  kIgnored,  // least to search, where cost does not matter
  kHoped,    // narrow domains first, if they seem to hold the whole copy
  kProved,   // every narrow domain first, so that a broader one implies a cost
};

struct BranchingRules {
  bool minimal = false;  // nothing beyond the minimums, which is enough to tell whether it fits
  Preferences preferences = Preferences::kIgnored;
  bool symmetry = true;
  BranchOrder taste;
};

struct Choice {
  enum class Kind : std::uint8_t { kSwitch, kDomain, kFabric, kQuota, kStrict, kNode };

  Kind kind = Kind::kSwitch;
  UnitId unit;
  SearchState::Mark mark;  // the trial before any alternative
  // The alternatives are `next` down to `last`: on and off as 1 and 0, tiers, or pods.
  std::int32_t next = 0;
  std::int32_t last = 0;
  Domain tried;  // the domain of the latest alternative, or the node
  bool listed = false;
  std::vector<Domain> untried;    // of the current tier; listed only once its best has failed
  std::vector<FabricId> fabrics;  // likewise
  FabricId best_fabric;           // that of the latest alternative
};

class Branching {
 public:
  Branching(SearchState& trial, const BranchingRules& rules, WorkBudget& budget)
      : trial_(&trial), problem_(&trial.problem()), rules_(rules), budget_(&budget) {}

  // The first open decision on the path to the leaf, if any. Makes those that have one answer.
  std::optional<Choice> Open(UnitId leaf) {
    absl::InlinedVector<UnitId, 8> path;
    for (UnitId at = leaf; at.valid(); at = problem_->units[at].parent) path.push_back(at);
    budget_->Charge(2 * path.size());
    Region region(*problem_->trees);
    for (auto at = path.rbegin(); at != path.rend(); ++at) {
      if ((*trial_)[*at].status == Switch::kOpen) {
        if (auto choice = OpenSwitch(*at)) return choice;
      }
      if ((*trial_)[*at].status == Switch::kOff) return std::nullopt;
      if (auto choice = OpenDomain(*at, region)) return choice;
      trial_->Narrow(region, *at);
      if (problem_->has_fabrics && !(*trial_)[*at].has_chosen_fabric &&
          problem_->FabricBinds(*at, leaf)) {
        return Make(Choice::Kind::kFabric, *at, 0, 0);
      }
    }
    return OpenPods(leaf, region);
  }

  // Takes the next alternative; false if there is none. The trial must be at the choice's mark.
  bool Advance(Choice& choice) {
    if (choice.kind == Choice::Kind::kDomain) return AdvanceDomain(choice);
    if (choice.kind == Choice::Kind::kFabric) return AdvanceFabric(choice);
    if (choice.next < choice.last) return false;
    const std::int32_t value = choice.next--;
    if (choice.kind == Choice::Kind::kQuota) {
      trial_->SetQuota(choice.unit, value);
    } else if (choice.kind == Choice::Kind::kStrict) {
      trial_->SetStrict(choice.unit, value);
    } else if (choice.kind == Choice::Kind::kNode) {
      Fill(choice.unit, choice.tried.slot(), value);
    } else if (value == 1) {
      trial_->SwitchOn(choice.unit);
    } else {
      trial_->SwitchOff(choice.unit);
    }
    return true;
  }

 private:
  [[nodiscard]] Choice Make(Choice::Kind kind, UnitId unit, std::integral auto first,
                            std::integral auto last) const {
    return {kind, unit, trial_->Now(), static_cast<std::int32_t>(first),
            static_cast<std::int32_t>(last)};
  }

  std::optional<Choice> OpenSwitch(UnitId id) {
    const Unit& unit = problem_->units[id];
    const Role& role = problem_->roles[unit.role];
    bool on = true;
    bool off = false;
    if (id != kRootUnit) {
      const UnitState& parent = (*trial_)[unit.parent];
      on = !(parent.closed && trial_->Untouched(id)) &&
           (!rules_.minimal || (!unit.met && parent.missing > 0));
      // Being on commits a unit that is met already to nothing, unless it must choose a domain.
      const bool free_to_be_on =
          unit.kind == UnitKind::kCopies ||
          (unit.kind == UnitKind::kInner && role.required == 0 && role.preferred == 0);
      off = unit.met ? !(on && free_to_be_on) : parent.spare > 0;
    }
    if (on == off) return Make(Choice::Kind::kSwitch, id, on ? 1 : -1, 0);
    if (on) trial_->SwitchOn(id);
    if (off) trial_->SwitchOff(id);
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Choice> OpenDomain(UnitId id, const Region& region) const {
    const Role& role = problem_->RoleOf(id);
    const UnitState& state = (*trial_)[id];
    if (problem_->units[id].kind == UnitKind::kCopies || state.domain.valid() || role.pods == 1) {
      return std::nullopt;
    }
    const DomainTree& tree = problem_->TreeOf(role);
    const Tier scope = tree.TierOf(region[role.topology]);
    const Tier broadest = std::max(scope, role.required);
    Tier narrowest = broadest;
    if (rules_.preferences != Preferences::kIgnored) narrowest = std::max(broadest, role.preferred);
    if (narrowest == (state.witness.valid() ? broadest : scope)) return std::nullopt;
    for (const Domain used : trial_->Used(id)) {
      if (!tree.Contains(used, Domain(state.witness))) {
        narrowest = std::min(narrowest, tree.TierOf(used) - 1);
      }
    }
    return Make(Choice::Kind::kDomain, id, std::max(narrowest, broadest), broadest);
  }

  std::optional<Choice> OpenPods(UnitId leaf, const Region& region) {
    if ((*trial_)[leaf].quota == 0) return std::nullopt;
    if ((*trial_)[leaf].quota == UnitState::kNoQuota) {
      const PodCountBounds outlook = Lookahead(*trial_, *budget_).AssessUnconfined(leaf, region);
      const std::int64_t least = outlook.Least();
      const std::int64_t most = rules_.minimal ? std::min(least, outlook.most) : outlook.most;
      if (most != least) return Make(Choice::Kind::kQuota, leaf, most, least);
      trial_->SetQuota(leaf, static_cast<std::int32_t>(most));
      if (most == 0) return std::nullopt;
    }
    if (problem_->RoleOf(leaf).strict_shape && (*trial_)[leaf].strict == UnitState::kNoQuota) {
      const std::int64_t wanted =
          rules_.preferences == Preferences::kIgnored ? 0 : (*trial_)[leaf].quota;
      return Make(Choice::Kind::kStrict, leaf,
                  LeafRoom(*trial_, leaf, region, true).Total(wanted, *budget_), 0);
    }
    const bool strict = (*trial_)[leaf].strict > 0;
    const LeafRoom reach(*trial_, leaf, region, strict);
    InheritRefusals(*trial_, leaf, reach.topology(), *budget_);
    const Domain node = NextNode(*trial_, leaf, reach, rules_.taste, *budget_);
    if (!node.valid()) return Make(Choice::Kind::kNode, leaf, -1, 0);
    const std::int64_t quota = strict ? (*trial_)[leaf].strict : (*trial_)[leaf].quota;
    const std::int64_t elsewhere = reach.counts().In(reach.start()) - reach.counts().In(node) -
                                   trial_->Barred(leaf, reach.start(), strict);
    Choice choice = Make(Choice::Kind::kNode, leaf, std::min(quota, reach.Room(node)),
                         std::max<std::int64_t>(0, quota - elsewhere));
    choice.tried = node;
    return choice;
  }

  void Fill(UnitId leaf, Slot node, std::int32_t pods) {
    const bool strict = (*trial_)[leaf].strict > 0;
    if (pods > 0) {
      budget_->Charge(kPlaceWork + 3 * trial_->measures().size());
      trial_->Place({leaf, node, pods, strict});
    }
    const FitCounts& counts = trial_->measures().OfShape(problem_->RoleOf(leaf).ShapeWhen(strict));
    if ((strict ? (*trial_)[leaf].strict : (*trial_)[leaf].quota) == 0 || counts.On(node) == 0)
      return;
    const TopologyId topology = LeafRoom(*trial_, leaf, trial_->RegionOf(leaf)).topology();
    if (pods == 0 && rules_.symmetry) {
      BarLikeNodes(*trial_, leaf, node, topology, *budget_);
    } else {
      trial_->BarNode(leaf, node, topology);
    }
  }

  // The best fabric, then the others, then none.
  bool AdvanceFabric(Choice& choice) {
    if (choice.next < choice.last) return false;
    const bool required = problem_->RoleOf(choice.unit).fabric == DeviceRule::kRequired;
    if (!choice.listed && (required || rules_.preferences != Preferences::kIgnored)) {
      const Region region = trial_->RegionOf(choice.unit);
      const PodCountBounds outlook =
          Lookahead(*trial_, *budget_).AssessUnconfined(choice.unit, region);
      if (!outlook.feasible) return false;
      choice.listed = choice.best_fabric.valid();
      const bool whole_only = !required && rules_.preferences == Preferences::kHoped;
      choice.fabrics =
          FabricCandidates(*trial_, choice.unit, outlook)
              .Best(region, whole_only, rules_.taste, choice.listed ? SIZE_MAX : 1, *budget_);
      std::erase(choice.fabrics, choice.best_fabric);
    }
    if (choice.fabrics.empty()) {
      --choice.next;
      trial_->ChooseFabric(choice.unit, {});
      return true;
    }
    choice.best_fabric = choice.fabrics.back();
    choice.fabrics.pop_back();
    trial_->ChooseFabric(choice.unit, choice.best_fabric);
    return true;
  }

  bool AdvanceDomain(Choice& choice) {
    const Role& role = problem_->RoleOf(choice.unit);
    if (choice.tried.valid()) BarForTwins(choice, choice.tried);
    for (; choice.next >= choice.last; --choice.next) {
      choice.tried = NextDomain(choice);
      if (!choice.tried.valid()) continue;
      const auto tier = static_cast<Tier>(choice.next);
      const bool split = rules_.preferences == Preferences::kProved && tier < role.preferred;
      trial_->Confine(choice.unit, choice.tried, split ? tier + 1 : 0);
      return true;
    }
    return false;
  }

  void BarForTwins(Choice& choice, Domain domain) {
    const UnitId copies = problem_->units[choice.unit].parent;
    if (!rules_.symmetry || !trial_->Untouched(choice.unit) || problem_->units[copies].size == 1) {
      return;
    }
    trial_->BarDomain(copies, domain);
    choice.mark = trial_->Now();
  }

  // The next candidate of the current tier after `tried`; not valid if there is none.
  Domain NextDomain(Choice& choice) {
    const Role& role = problem_->RoleOf(choice.unit);
    const DomainTree& tree = problem_->TreeOf(role);
    const auto tier = static_cast<Tier>(choice.next);
    if (!choice.listed) {
      const Region region = trial_->RegionOf(problem_->units[choice.unit].parent);
      const Domain scope = region[role.topology];
      const Slot witness = (*trial_)[choice.unit].witness;
      if (witness.valid() || tier == tree.TierOf(scope)) {
        if (choice.tried.valid()) return {};
        return witness.valid() ? tree.Ancestor(Domain(witness), tier) : scope;
      }
      const PodCountBounds outlook =
          Lookahead(*trial_, *budget_).AssessUnconfined(choice.unit, region);
      if (!outlook.feasible) return {};
      const bool whole_only =
          rules_.preferences == Preferences::kHoped && choice.next > choice.last;
      DomainCandidates candidates(*trial_, choice.unit, scope, tier, outlook, whole_only,
                                  rules_.taste, *budget_);
      if (!choice.tried.valid()) return candidates.Best();
      choice.untried = candidates.All();
      std::erase(choice.untried, choice.tried);
      choice.listed = true;
    }
    for (; !choice.untried.empty(); choice.untried.pop_back()) {
      const Domain next = choice.untried.back();
      if (rules_.symmetry && next.is_node() &&
          Interchangeable(*trial_, next.slot(), choice.tried.slot())) {
        BarForTwins(choice, next);
        continue;
      }
      choice.untried.pop_back();
      return next;
    }
    choice.listed = false;
    return {};
  }

  static constexpr std::size_t kPlaceWork = 12;

  SearchState* trial_;
  const Problem* problem_;
  BranchingRules rules_;
  WorkBudget* budget_;
};

}  // namespace gangfit::detail
