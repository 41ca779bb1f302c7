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
#include "gangfit/detail/solver/bounds/pod_count_bounds.h"
#include "gangfit/detail/solver/partial/search_state.h"

namespace gangfit::detail {

struct BranchOrder {
  absl::Span<const Slot> hints;  // in tree order
  bool roomy = false;            // outermost domains: the roomiest first, not the tightest
  Random* noise = nullptr;
};

// Lower is better, compared from the top.
struct DomainRank {
  bool astray = false;  // it is apart from a fabric that is chosen for some of the unit's pods
  std::int64_t unhinted = 0;
  bool partial = false;             // it cannot hold all the unit's pods
  std::uint64_t added = 0;          // locality cost, four bits a tier
  std::array<double, 3> opening{};  // how ill the domains that it opens suit what is still to come
  std::int64_t spill = 0;           // the unit's own preferred domains within it
  double room = 0;
  std::int64_t room_around = 0;

  bool operator<(const DomainRank& other) const {
    return std::tie(astray, unhinted, partial, added, opening, spill, room, room_around) <
           std::tie(other.astray, other.unhinted, other.partial, other.added, other.opening,
                    other.spill, other.room, other.room_around);
  }
};

// Ranks the domains of one tier under a start, for pods that count towards `unit` and all above it.
// A `Judge` has `bool operator()(Domain, DomainRank&)`: it says whether anything under the domain
// will do, and completes the rank, for a broader domain as the best that could lie under it.
class Ranking {
 public:
  Ranking(const SearchState& trial, UnitId unit, TopologyId topology, Domain start, Tier tier,
          const BranchOrder& taste, WorkBudget& budget)
      : trial_(&trial),
        tree_(&(*trial.problem().trees)[topology]),
        topology_(topology),
        start_(start),
        tier_(tier),
        noise_(taste.noise),
        budget_(&budget) {
    const Problem& problem = trial.problem();
    for (; unit.valid(); unit = problem.units[unit].parent) {
      const Role& role = problem.RoleOf(unit);
      if (role.preferred == 0 || problem.units[unit].kind == UnitKind::kCopies) continue;
      if (role.topology != topology) {
        foreign_pulls_.push_back(unit);
      } else if (role.preferred > tree_->TierOf(start)) {
        pulls_.push_back({unit, std::min(role.preferred, tier), StillToCome(unit)});
      }
    }
  }

  // Not valid if nothing will do.
  template <class Judge>
  Domain Best(const Judge& judge) {
    keep_all_ = false;
    Walk(start_, {}, 0, judge);
    return found_.empty() ? Domain() : found_.back().second;
  }

  // Worst first, so that the next to try is at the back.
  template <class Judge>
  std::vector<Domain> All(const Judge& judge) {
    keep_all_ = true;
    Walk(start_, {}, 0, judge);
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
  [[nodiscard]] std::uint64_t AddedOn(Domain node) const {
    std::uint64_t added = ForeignAdded(node);
    for (const Pull& pull : pulls_) added += AddedFor(pull.unit, node);
    return added;
  }

  [[nodiscard]] bool has_pulls() const { return !pulls_.empty(); }

  // What pods in this domain would add and open. Nothing, unless it lies under the start.
  [[nodiscard]] DomainRank OfEntering(Domain domain) const {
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
  struct Pull {
    UnitId unit;
    Tier tier;
    WeighedDemand to_come;
  };

  // Past this many domains, the best so far is good enough. A gang of many copies looks less far.
  [[nodiscard]] std::size_t EnoughLooks() const {
    return std::clamp<std::size_t>(262'144 / trial_->problem().units.size(), 256, 8192);
  }

  static std::uint64_t OneAt(Tier tier) { return std::uint64_t{1} << (4 * (16 - tier)); }

  [[nodiscard]] WeighedDemand StillToCome(UnitId unit) const {
    absl::InlinedVector<std::int64_t, 8> pods(trial_->problem().shapes.size());
    for (const ShapeCount& count : trial_->problem().RoleOf(unit).load) {
      pods[count.shape] = std::max<std::int64_t>(0, count.pods - trial_->Load(unit, count.shape));
    }
    budget_->Charge(2 * trial_->measures().size());
    return {trial_->measures(), topology_, [&](const CapacityMeasure& measure) {
              return measure.Weigh([&](std::size_t shape) { return pods[shape]; });
            }};
  }

  [[nodiscard]] std::uint64_t AddedFor(UnitId unit, Domain node) const {
    const Role& role = trial_->problem().RoleOf(unit);
    const DomainTree& tree = trial_->problem().TreeOf(role);
    std::uint64_t added = 0;
    for (Tier tier = role.preferred;
         tier > 0 && trial_->Presence(unit, tree.Ancestor(node, tier)) == 0; --tier) {
      added += OneAt(tier);
    }
    return added;
  }

  [[nodiscard]] std::uint64_t ForeignAdded(Domain node) const {
    std::uint64_t added = 0;
    for (const UnitId unit : foreign_pulls_) added += AddedFor(unit, node);
    return added;
  }

  // Adds what entering the domain costs. `absent` has a bit for each pull that has no pod there.
  // Returns whether any of them opens it.
  bool Enter(Domain domain, Tier tier, DomainRank& rank, std::uint32_t& absent) const {
    const Pull* opener = nullptr;
    for (std::size_t i = 0; i < pulls_.size(); ++i) {
      const Pull& pull = pulls_[i];
      if (tier > pull.tier) continue;
      if ((absent >> i & 1U) == 0) {
        if (trial_->Presence(pull.unit, domain) > 0) continue;
        absent |= 1U << i;
        for (Tier deeper = tier; deeper <= pull.tier; ++deeper) rank.added += OneAt(deeper);
      }
      opener = &pull;
    }
    if (domain.is_node()) rank.added += ForeignAdded(domain);
    if (opener == nullptr) return false;
    budget_->Charge(2);
    rank.opening[SlotOf(tier)] = opener->to_come.Misfit(domain);
    if (noise_ != nullptr) rank.opening[SlotOf(tier)] += noise_->Fraction() / 2;
    return true;
  }

  [[nodiscard]] std::size_t SlotOf(Tier tier) const {
    return std::min(tier - tree_->TierOf(start_),
                    std::tuple_size_v<decltype(DomainRank::opening)>) -
           1;
  }

  // Of domains that are equally good to open, only the first is looked into.
  [[nodiscard]] bool MayBeatBest(DomainRank rank, Tier tier, bool opened) const {
    if (keep_all_ || found_.empty()) return true;
    const DomainRank& best = found_.back().first;
    if (opened && tier < tier_) {
      for (std::size_t i = SlotOf(tier) + 1; i < rank.opening.size(); ++i) {
        rank.opening[i] = best.opening[i];
      }
    }
    return rank < best;
  }

  template <class Judge>
  void Walk(Domain parent, const DomainRank& above, std::uint32_t absent_above,
            const Judge& judge) {
    const Tier tier = tree_->TierOf(parent) + 1;
    const absl::Span<const Domain> children = tree_->Children(parent);
    budget_->Charge(children.size() * (1 + pulls_.size()));
    looks_ += children.size();
    for (const Domain child : children) {
      DomainRank rank{.added = above.added, .opening = above.opening};
      if (!judge(child, rank)) continue;
      std::uint32_t absent = absent_above;
      const bool opened = Enter(child, tier, rank, absent);
      if (noise_ != nullptr && tier == tier_) rank.room *= 0.25 + 2 * noise_->Fraction();
      if (!MayBeatBest(rank, tier, opened)) continue;
      if (tier < tier_) {
        Walk(child, rank, absent, judge);
        if (!keep_all_ && !found_.empty() && Costless() && looks_ > EnoughLooks()) return;
      } else {
        if (!keep_all_) found_.clear();
        found_.emplace_back(rank, child);
      }
    }
  }

  [[nodiscard]] bool Costless() const { return pulls_.empty() && !found_.back().first.partial; }

  const SearchState* trial_;
  const DomainTree* tree_;
  TopologyId topology_;
  Domain start_;
  Tier tier_;
  Random* noise_;
  WorkBudget* budget_;
  absl::InlinedVector<Pull, 2> pulls_;  // innermost first
  absl::InlinedVector<UnitId, 2> foreign_pulls_;
  bool keep_all_ = false;
  std::size_t looks_ = 0;
  absl::InlinedVector<std::pair<DomainRank, Domain>, 1> found_;
};

}  // namespace gangfit::detail
