// The order in which the search tries domains and nodes. It decides how well the first solution is
// packed and how soon the best is found, but never whether it is found.
//
// Each candidate gets a DomainRank, which puts added locality cost before tightness. The ranker
// walks down the tree from a start domain and builds up the rank on the way, so that the rank of an
// inner domain is an optimistic guess for the candidates under it. When only the best is wanted, it
// skips the subtrees that cannot beat the best so far.
//
// A walk visits each domain between the start and the wanted tier once at the most, and looks up
// each copy with a preference there. Where no preference applies, the search for the best settles
// for what it has after a limited number of visits.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/random.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/weighted_demand.h"
#include "gangfit/detail/solver/partial/partial_solution.h"

namespace gangfit::detail {

// The ways in which runs of the search vary the order of their alternatives.
struct BranchOrder {
  absl::Span<const Slot> hints;  // the nodes to try first, in tree order
  bool roomiest_first = false;   // for outermost domains, in place of the tightest first
  Random* noise = nullptr;       // if set, it perturbs the ranks
};

// How promising a domain is for a unit. Fields are compared in order, and lower is better.
struct DomainRank {
  bool off_fabric = false;        // it lies apart from a fabric that is chosen for the unit's pods
  std::int64_t hint_penalty = 0;  // lower the more it offers on hinted nodes
  bool too_small = false;         // it lacks room for some of the unit's pods
  std::uint64_t added_cost = 0;   // the locality cost that it adds, with four bits for each tier
  // For the first tiers below the start, how badly the domain that a copy would newly enter there
  // suits that copy's remaining pods.
  std::array<double, 3> opening{};
  std::int64_t inner_domains = 0;  // how many of its children a unit with a preference would span
  double room = 0;                 // lower is tighter
  std::int64_t parent_room = 0;    // breaks ties towards the fuller parent

  bool operator<(const DomainRank& other) const {
    return std::tie(off_fabric, hint_penalty, too_small, added_cost, opening, inner_domains, room,
                    parent_room) < std::tie(other.off_fabric, other.hint_penalty, other.too_small,
                                            other.added_cost, other.opening, other.inner_domains,
                                            other.room, other.parent_room);
  }
};

// Ranks the domains of one tier under a start domain, for pods that count towards `unit` and the
// copies above it. One object makes one walk.
//
// The caller supplies `bool evaluate(Domain, DomainRank&)`. It returns whether anything at or under
// the domain will do, and sets the fields of the rank other than `added_cost` and `opening`. For a
// domain above the tier, it sets them to the best that could lie under it.
class DomainRanker {
 public:
  DomainRanker(const PartialSolution& partial, UnitId unit, TopologyId topology, Domain start,
               Tier tier, const BranchOrder& branch_order, WorkBudget& budget)
      : partial_(&partial),
        tree_(&(*partial.problem().trees)[topology]),
        topology_(topology),
        start_(start),
        tier_(tier),
        noise_(branch_order.noise),
        budget_(&budget) {
    const Problem& problem = partial.problem();
    for (; unit.valid(); unit = problem.units[unit].parent) {
      const Role& role = problem.RoleOf(unit);
      if (role.preferred == 0 || problem.units[unit].kind == UnitKind::kCopies) continue;
      if (role.topology != topology) {
        preferring_elsewhere_.push_back(unit);
      } else if (role.preferred > tree_->TierOf(start)) {
        preferring_.push_back({unit, std::min(role.preferred, tier), RemainingDemand(unit)});
      }
    }
  }

  // Returns the best domain, which is not valid if none will do.
  // REQUIRES: the start is broader than the tier, and no earlier walk has been made.
  template <class Evaluate>
  Domain Best(const Evaluate& evaluate) {
    GANGFIT_ASSERT(tree_->TierOf(start_) < tier_ && visits_ == 0);
    keep_all_ = false;
    Walk(start_, {}, 0, evaluate);
    return found_.empty() ? Domain() : found_.back().second;
  }

  // Returns every domain that will do, worst first, so that the next to try is at the back.
  // REQUIRES: the start is broader than the tier, and no earlier walk has been made.
  template <class Evaluate>
  std::vector<Domain> All(const Evaluate& evaluate) {
    GANGFIT_ASSERT(tree_->TierOf(start_) < tier_ && visits_ == 0);
    keep_all_ = true;
    Walk(start_, {}, 0, evaluate);
    budget_->Charge(2 * found_.size());
    // Ranks are large, so their positions are sorted in place of them.
    const std::vector<std::size_t> order = SortedPositions(
        found_.size(),
        [&](std::size_t a, std::size_t b) { return found_[a].first < found_[b].first; });
    std::vector<Domain> domains(order.size());
    std::transform(order.begin(), order.end(), domains.rbegin(),
                   [&](std::size_t position) { return found_[position].second; });
    return domains;
  }

  // Returns the cost that a pod on the node would add, on the scale of DomainRank::added_cost.
  [[nodiscard]] std::uint64_t AddedCostOn(Domain node) const {
    std::uint64_t added_cost = AddedCostElsewhere(node);
    for (const PreferringCopy& copy : preferring_) added_cost += AddedCostFor(copy.unit, node);
    return added_cost;
  }

  // Returns whether any copy has a preference in this topology that is narrower than the start.
  [[nodiscard]] bool has_preferences() const { return !preferring_.empty(); }

  // Returns a rank with just the `added_cost` and `opening` of putting pods in the domain. They are
  // zero unless it lies under the start.
  [[nodiscard]] DomainRank RankOfEntering(Domain domain) const {
    DomainRank rank;
    std::uint32_t absent = 0;
    if (!tree_->Contains(start_, domain)) return rank;
    for (Tier tier = tree_->TierOf(start_) + 1; tier <= tree_->TierOf(domain); ++tier) {
      Enter(tree_->Ancestor(domain, tier), tier, rank, absent);
    }
    return rank;
  }

 private:
  // A copy with a preferred level, which draws pods to the domains that it already uses.
  struct PreferringCopy {
    UnitId unit;
    Tier tier;                 // the narrowest that counts in this walk
    WeightedDemand remaining;  // the pods that it lacks of its full size
  };

  // Returns after how many visits the best so far is good enough. A gang of many copies makes many
  // walks, so each looks less far.
  [[nodiscard]] std::size_t VisitLimit() const {
    return std::clamp<std::size_t>(262'144 / partial_->problem().units.size(), 256, 8192);
  }

  // Returns the `added_cost` of one further domain of the tier.
  static std::uint64_t CostOfDomainAt(Tier tier) { return std::uint64_t{1} << (4 * (16 - tier)); }

  [[nodiscard]] WeightedDemand RemainingDemand(UnitId unit) const {
    absl::InlinedVector<std::int64_t, 8> pods(partial_->problem().shapes.size());
    for (const ShapeCount& count : partial_->problem().RoleOf(unit).load) {
      pods[count.shape] =
          std::max<std::int64_t>(0, count.pods - partial_->PodsOfShape(unit, count.shape));
    }
    budget_->Charge(2 * partial_->measures().size());
    return {partial_->measures(), topology_, [&](const CapacityMeasure& measure) {
              return measure.Weigh([&](std::size_t shape) { return pods[shape]; });
            }};
  }

  [[nodiscard]] std::uint64_t AddedCostFor(UnitId unit, Domain node) const {
    const Role& role = partial_->problem().RoleOf(unit);
    const DomainTree& tree = partial_->problem().TreeOf(role);
    std::uint64_t added_cost = 0;
    for (Tier tier = role.preferred;
         tier > 0 && partial_->CountIn(unit, tree.Ancestor(node, tier)) == 0; --tier) {
      added_cost += CostOfDomainAt(tier);
    }
    return added_cost;
  }

  // Returns the cost that a pod on the node would add in the other topologies.
  [[nodiscard]] std::uint64_t AddedCostElsewhere(Domain node) const {
    std::uint64_t added_cost = 0;
    for (const UnitId unit : preferring_elsewhere_) added_cost += AddedCostFor(unit, node);
    return added_cost;
  }

  // Adds the cost of entering the domain to `rank`, and returns whether some copy has no pod there
  // yet. `absent` has a bit for each such copy, whose cost down to its preferred tier has then been
  // added.
  bool Enter(Domain domain, Tier tier, DomainRank& rank, std::uint32_t& absent) const {
    const PreferringCopy* opener = nullptr;
    for (std::size_t i = 0; i < preferring_.size(); ++i) {
      const PreferringCopy& copy = preferring_[i];
      if (tier > copy.tier) continue;
      if ((absent >> i & 1U) == 0) {
        if (partial_->CountIn(copy.unit, domain) > 0) continue;
        absent |= 1U << i;
        for (Tier deeper = tier; deeper <= copy.tier; ++deeper)
          rank.added_cost += CostOfDomainAt(deeper);
      }
      opener = &copy;
    }
    if (domain.is_node()) rank.added_cost += AddedCostElsewhere(domain);
    if (opener == nullptr) return false;
    budget_->Charge(2);
    rank.opening[OpeningIndex(tier)] = opener->remaining.FitPenalty(domain);
    if (noise_ != nullptr) rank.opening[OpeningIndex(tier)] += noise_->Fraction() / 2;
    return true;
  }

  // Returns the entry of DomainRank::opening for a tier. The deepest tiers share the last.
  [[nodiscard]] std::size_t OpeningIndex(Tier tier) const {
    return std::min(tier - tree_->TierOf(start_),
                    std::tuple_size_v<decltype(DomainRank::opening)>) -
           1;
  }

  // Returns whether a domain with this rank is worth keeping or descending into. Of the domains
  // that are equally good to enter newly, only the first is.
  [[nodiscard]] bool MayBeatBest(DomainRank rank, Tier tier, bool opened) const {
    if (keep_all_ || found_.empty()) return true;
    const DomainRank& best = found_.back().first;
    if (opened && tier < tier_) {
      for (std::size_t i = OpeningIndex(tier) + 1; i < rank.opening.size(); ++i) {
        rank.opening[i] = best.opening[i];
      }
    }
    return rank < best;
  }

  // Ranks the children of `parent`, whose own rank is `above`, and descends down to the wanted
  // tier.
  template <class Evaluate>
  void Walk(Domain parent, const DomainRank& above, std::uint32_t absent_above,
            const Evaluate& evaluate) {
    const Tier tier = tree_->TierOf(parent) + 1;
    const absl::Span<const Domain> children = tree_->Children(parent);
    budget_->Charge(children.size() * (1 + preferring_.size()));
    visits_ += children.size();
    for (const Domain child : children) {
      DomainRank rank{.added_cost = above.added_cost, .opening = above.opening};
      if (!evaluate(child, rank)) continue;
      std::uint32_t absent = absent_above;
      const bool opened = Enter(child, tier, rank, absent);
      if (noise_ != nullptr && tier == tier_) rank.room *= 0.25 + 2 * noise_->Fraction();
      if (!MayBeatBest(rank, tier, opened)) continue;
      if (tier < tier_) {
        Walk(child, rank, absent, evaluate);
        if (!keep_all_ && !found_.empty() && IsBestGoodEnough() && visits_ > VisitLimit()) return;
      } else {
        if (!keep_all_) found_.clear();
        found_.emplace_back(rank, child);
      }
    }
  }

  [[nodiscard]] bool IsBestGoodEnough() const {
    return preferring_.empty() && !found_.back().first.too_small;
  }

  const PartialSolution* partial_;
  const DomainTree* tree_;
  TopologyId topology_;
  Domain start_;
  Tier tier_;
  Random* noise_;
  WorkBudget* budget_;
  absl::InlinedVector<PreferringCopy, 2> preferring_;    // innermost first
  absl::InlinedVector<UnitId, 2> preferring_elsewhere_;  // in other topologies
  bool keep_all_ = false;
  std::size_t visits_ = 0;
  absl::InlinedVector<std::pair<DomainRank, Domain>, 1> found_;
};

}  // namespace gangfit::detail
