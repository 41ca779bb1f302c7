// The order in which domains and nodes are tried. It decides how well the first plan is packed and
// how soon the best is found, never whether it is.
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
#include "gangfit/detail/base/random.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/bounds/weighted_demand.h"
#include "gangfit/detail/solver/partial/partial_solution.h"

namespace gangfit::detail {

struct BranchOrder {
  absl::Span<const Slot> hints;  // in tree order
  bool roomiest_first = false;   // outermost domains: the roomiest first, not the tightest
  Random* noise = nullptr;
};

// Lower is better, compared from the top.
struct DomainRank {
  bool off_fabric = false;  // it is apart from a fabric that is chosen for some of the unit's pods
  std::int64_t hint_penalty = 0;
  bool too_small = false;           // it cannot hold all the unit's pods
  std::uint64_t added_cost = 0;     // locality cost, four bits a tier
  std::array<double, 3> opening{};  // how ill the domains that it opens suit what is still to come
  std::int64_t inner_domains = 0;   // the unit's own preferred domains within it
  double room = 0;
  std::int64_t parent_room = 0;

  bool operator<(const DomainRank& other) const {
    return std::tie(off_fabric, hint_penalty, too_small, added_cost, opening, inner_domains, room,
                    parent_room) < std::tie(other.off_fabric, other.hint_penalty, other.too_small,
                                            other.added_cost, other.opening, other.inner_domains,
                                            other.room, other.parent_room);
  }
};

// Ranks the domains of one tier under a start, for pods that count towards `unit` and all above it.
// A `Judge` has `bool operator()(Domain, DomainRank&)`: it says whether anything under the domain
// will do, and completes the rank, for a broader domain as the best that could lie under it.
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

  // Not valid if nothing will do.
  template <class Evaluate>
  Domain Best(const Evaluate& evaluate) {
    keep_all_ = false;
    Walk(start_, {}, 0, evaluate);
    return found_.empty() ? Domain() : found_.back().second;
  }

  // Worst first, so that the next to try is at the back.
  template <class Evaluate>
  std::vector<Domain> All(const Evaluate& evaluate) {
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

  // The cost that a pod on this node would add, comparable with DomainRank::added.
  [[nodiscard]] std::uint64_t AddedCostOn(Domain node) const {
    std::uint64_t added_cost = AddedCostElsewhere(node);
    for (const PreferringCopy& copy : preferring_) added_cost += AddedCostFor(copy.unit, node);
    return added_cost;
  }

  [[nodiscard]] bool has_preferences() const { return !preferring_.empty(); }

  // What pods in this domain would add and open. Nothing, unless it lies under the start.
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
  // A copy with a preference, which draws pods to the domains that it uses.
  struct PreferringCopy {
    UnitId unit;
    Tier tier;
    WeightedDemand remaining;
  };

  // Past this many domains, the best so far is good enough. A gang of many copies looks less far.
  [[nodiscard]] std::size_t VisitLimit() const {
    return std::clamp<std::size_t>(262'144 / partial_->problem().units.size(), 256, 8192);
  }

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

  [[nodiscard]] std::uint64_t AddedCostElsewhere(Domain node) const {
    std::uint64_t added_cost = 0;
    for (const UnitId unit : preferring_elsewhere_) added_cost += AddedCostFor(unit, node);
    return added_cost;
  }

  // Adds what entering the domain costs. `absent` has a bit for each pull that has no pod there.
  // Returns whether any of them opens it.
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

  [[nodiscard]] std::size_t OpeningIndex(Tier tier) const {
    return std::min(tier - tree_->TierOf(start_),
                    std::tuple_size_v<decltype(DomainRank::opening)>) -
           1;
  }

  // Of domains that are equally good to open, only the first is looked into.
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
  absl::InlinedVector<PreferringCopy, 2> preferring_;  // innermost first
  absl::InlinedVector<UnitId, 2> preferring_elsewhere_;
  bool keep_all_ = false;
  std::size_t visits_ = 0;
  absl::InlinedVector<std::pair<DomainRank, Domain>, 1> found_;
};

}  // namespace gangfit::detail
