// Places a Chain at the lowest locality cost, without search.
//
// The cost is compared from the broadest level. So if one domain of some tier can take all the
// pods, the best solution lies within one domain of that tier too. There are three steps:
//
//   1. Find the narrowest tier that has such a domain, from the preferred or required tier up.
//      Of its domains, take the one where the pods cost least, and then the tightest.
//   2. Divide the pods among the domain's children, and recurse. Just above the preferred tier,
//      taking the roomiest children is optimal. Higher up, Knapsack finds the division.
//   3. From the preferred tier down every choice costs the same, and ChainPacker picks nodes.
//
// Step 1 visits the domains that have room for all the pods, and reads summaries of their children.
// The other steps stay within the chosen domain. knapsack.h gives the cost of a division.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/tables/chain.h"
#include "gangfit/detail/solver/tables/chain_packer.h"
#include "gangfit/detail/solver/tables/chain_room.h"
#include "gangfit/detail/solver/tables/cover.h"
#include "gangfit/detail/solver/tables/knapsack.h"

namespace gangfit::detail {

// One run of the method above. It changes no count.
class Recurrence {
 public:
  // Returns a solution with all the chain's pods. If they do not fit, but the chain is the whole
  // gang and has a `step`, returns one with as many as do. Otherwise returns nothing, and leaves
  // the gang to the search. If the budget runs out, the solution is valid but may not be the
  // cheapest.
  static std::optional<Solution> Solve(const Problem& problem, const Chain& chain,
                                       const CapacityMeasures& measures, WorkBudget& budget) {
    Recurrence recurrence(chain, measures.OfShape(chain.shape), budget);
    std::int64_t pods = chain.pods;
    Domain enclosing = recurrence.FindEnclosingDomain(pods);
    if (!enclosing.valid()) {
      if (!chain.is_whole_gang || chain.step == 0) return std::nullopt;
      pods = recurrence.MostInOneDomain() / chain.step * chain.step;
      if (pods == 0 || pods < chain.minimum) return std::nullopt;
      enclosing = recurrence.FindEnclosingDomain(pods);
    }
    recurrence.nodes_.reserve(static_cast<std::size_t>(pods));
    recurrence.Distribute(enclosing, pods);
    return Solution{recurrence.AssignToLeaves(problem), pods, recurrence.CostOfNodes()};
  }

 private:
  static constexpr double kNoRoom = std::numeric_limits<double>::infinity();

  // How good a domain is for all the pods. Fields are compared in order, and lower is better.
  struct DomainKey {
    std::int64_t children = 0;          // the fewest children that can take the pods
    std::vector<std::int32_t> deeper;   // the knapsack's cost, computed only to break a tie
    std::int64_t room_in_children = 0;  // the room of the children that would be used
    std::int64_t room = 0;
    std::int64_t parent_room = 0;

    bool operator<(const DomainKey& other) const {
      return std::tie(children, deeper, room_in_children, room, parent_room) <
             std::tie(other.children, other.deeper, other.room_in_children, other.room,
                      other.parent_room);
    }
  };

  Recurrence(const Chain& chain, FitCounts& counts, WorkBudget& budget)
      : chain_(&chain),
        counts_(&counts.Under(chain.topology)),
        tree_(&counts_->tree()),
        budget_(&budget),
        room_(chain, *counts_, budget),
        preferred_(chain.preferred) {
    // If no node takes more than one pod, all solutions use equally many nodes.
    if (preferred_ == tree_->node_tier() && counts_->Extremes(Domain::Root()).most == 1)
      --preferred_;
  }

  // Returns the largest capacity of any domain of the required tier.
  std::int64_t MostInOneDomain() {
    std::int64_t most = 0;
    const auto may_beat = [&](Domain domain) {
      budget_->Charge(1);
      return counts_->In(domain) > most;
    };
    tree_->ForEach(Domain::Root(), chain_->required, may_beat, [&](Domain domain) {
      most = std::max(most, room_.Capacity(domain));
      return true;
    });
    return most;
  }

  // Returns the domain for all the pods, as in step 1. It is not valid if they fit in no domain
  // that the required tier allows.
  Domain FindEnclosingDomain(std::int64_t pods) {
    const Domain root = Domain::Root();
    for (Tier tier = std::max(preferred_, chain_->required); tier > 0; --tier) {
      if (chain_->Round(tier, pods) == pods) {
        const Domain enclosing =
            tier >= preferred_ ? TightestDomain(tier, pods) : CheapestDomain(tier, pods);
        if (enclosing.valid()) return enclosing;
      }
      if (tier == chain_->required) return {};
    }
    return room_.Capacity(root) >= pods ? root : Domain();
  }

  // Returns a lower bound on the room of any child that can take the pods. It may be infinite.
  double LeastRoomIn(Domain parent, std::int64_t pods) {
    if (tree_->TierOf(parent) + 1 == tree_->node_tier()) {
      return std::max<double>(counts_->Extremes(parent).tightest,
                              counts_->has_policy() ? 0 : static_cast<double>(pods));
    }
    const auto ranked = counts_->Ranked(parent);
    const auto* const too_small = std::partition_point(
        ranked.begin(), ranked.end(), [&](std::int64_t room) { return room >= pods; });
    return too_small == ranked.begin() ? kNoRoom : static_cast<double>(*(too_small - 1));
  }

  // Returns the domain of the tier that can take the pods with the least room, with ties to the
  // fuller parent. It is not valid if there is none. A parent's children are read only if its
  // summary shows that one of them could win.
  Domain TightestDomain(Tier tier, std::int64_t pods) {
    Domain best;
    std::pair<double, std::int64_t> best_room{kNoRoom, 0};
    const bool nodes = tier == tree_->node_tier();
    const double least = nodes && counts_->has_policy() ? 0 : static_cast<double>(pods);
    const auto may_fit = [&](Domain domain) {
      budget_->Charge(1);
      return (nodes ? counts_->MostOnANode(domain) : counts_->In(domain)) >= pods;
    };
    tree_->ForEach(Domain::Root(), tier - 1, may_fit, [&](Domain parent) {
      const std::int64_t parent_room = counts_->In(parent);
      if (std::pair(least, parent_room) >= best_room ||
          std::pair(LeastRoomIn(parent, pods), parent_room) >= best_room) {
        return true;
      }
      budget_->Charge(tree_->Children(parent).size());
      for (const Domain child : tree_->Children(parent)) {
        if (counts_->In(child) < pods) continue;
        const std::pair room(
            nodes ? counts_->Extremes(child).tightest : static_cast<double>(counts_->In(child)),
            parent_room);
        if (room >= best_room || room_.Capacity(child) < pods) continue;
        best = child;
        best_room = room;
      }
      return true;
    });
    return best;
  }

  // Returns the domain with the lowest DomainKey in a tier above the preferred one. It is not valid
  // if none can take the pods.
  Domain CheapestDomain(Tier tier, std::int64_t pods) {
    // If deeper tiers count too, this collects every domain that ties on `children`.
    std::vector<std::pair<DomainKey, Domain>> best;
    const bool deep = tier + 1 < preferred_;
    const auto may_fit = [&](Domain domain) {
      budget_->Charge(1);
      return counts_->In(domain) >= pods;
    };
    tree_->ForEach(Domain::Root(), tier, may_fit, [&](Domain domain) {
      const std::int64_t fewest = best.empty() ? INT64_MAX : best[0].first.children;
      std::optional<DomainKey> key = KeyByChildren(domain, pods, fewest);
      if (!key) return true;
      if (!deep && !best.empty() && !(*key < best[0].first)) return true;
      if (!deep || key->children < fewest) best.clear();
      best.emplace_back(*std::move(key), domain);
      return true;
    });
    for (std::size_t i = 0; best.size() > 1 && i < best.size(); ++i) {
      auto split = Knapsack(room_, preferred_, *budget_).Solve(best[i].second, pods);
      if (!split) return best[0].second;
      best[i].first.deeper = std::move(split->cost);
    }
    const auto cheapest = std::min_element(
        best.begin(), best.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    return cheapest == best.end() ? Domain() : cheapest->second;
  }

  // Returns the key of a domain as FewestChildren would fill it, without `deeper`. Returns nothing
  // if the pods do not fit in `most` children.
  std::optional<DomainKey> KeyByChildren(Domain domain, std::int64_t pods, std::int64_t most) {
    const Tier below = tree_->TierOf(domain) + 1;
    absl::Span<const std::int64_t> ranked;
    if (below >= chain_->last_ruled_tier) {
      ranked = counts_->Ranked(domain);
    } else {
      scratch_.clear();
      for (const Portion& child : room_.Children(domain)) scratch_.push_back(child.pods);
      std::sort(scratch_.begin(), scratch_.end(), std::greater<>());
      ranked = scratch_;
    }
    budget_->Charge(ranked.size() / 4);
    std::size_t last = 0;
    std::int64_t room = 0;
    const std::size_t end = std::min(ranked.size(), static_cast<std::size_t>(most));
    for (; last < end && chain_->Round(below, ranked[last]) < pods; ++last) {
      pods -= chain_->Round(below, ranked[last]);
      room += ranked[last];
    }
    if (last == end) return std::nullopt;
    const auto children = static_cast<std::int64_t>(last + 1);
    while (last + 1 < ranked.size() && chain_->Round(below, ranked[last + 1]) >= pods) ++last;
    return DomainKey{
        children, {}, room + ranked[last], counts_->In(domain), counts_->In(tree_->Parent(domain))};
  }

  // Divides the pods among the fewest children: the roomiest ones, and for the remainder the
  // tightest that can take it. Returns them in tree order.
  Portions FewestChildren(Domain domain, std::int64_t pods) {
    Portions children = room_.Children(domain);
    const auto roomier = [&](const Portion& a, const Portion& b) {
      if (a.pods != b.pods) return a.pods > b.pods;
      const std::int64_t a_room = counts_->In(a.domain);
      const std::int64_t b_room = counts_->In(b.domain);
      return a_room != b_room ? a_room < b_room : tree_->Before(a.domain, b.domain);
    };
    std::sort(children.begin(), children.end(), roomier);
    std::size_t last = 0;
    for (; children[last].pods < pods; ++last) pods -= children[last].pods;
    for (std::size_t i = last + 1; i < children.size() && children[i].pods >= pods; ++i) {
      if (children[i].pods < children[last].pods) children[last] = children[i];
    }
    children[last].pods = pods;
    children.resize(last + 1);
    SortInTreeOrder(*tree_, children.begin(), children.end());
    return children;
  }

  // Appends to `nodes_` the nodes for `pods` pods in the domain, as in steps 2 and 3.
  void Distribute(Domain domain, std::int64_t pods) {
    const Tier tier = tree_->TierOf(domain);
    if (tier >= preferred_) {
      ChainPacker(room_, *budget_).Pack(domain, pods, nodes_);
      return;
    }
    std::optional<Knapsack::Split> split;
    if (tier + 1 < preferred_) split = Knapsack(room_, preferred_, *budget_).Solve(domain, pods);
    for (const Portion& child : split ? split->children : FewestChildren(domain, pods)) {
      Distribute(child.domain, child.pods);
    }
  }

  // Gives the pods on `nodes_` to the chain's leaves in turn. Each domain has whole segments and
  // the nodes are in tree order, so consecutive pods make valid copies.
  [[nodiscard]] std::vector<Assignment> AssignToLeaves(const Problem& problem) const {
    std::vector<Assignment> assignments;
    assignments.reserve(nodes_.size());
    Portion portion;
    auto next = nodes_.begin();
    const auto assign = [&](UnitId id, const auto& descend) -> void {
      const Unit& unit = problem.units[id];
      for (std::size_t i = 0; i < unit.children(); ++i) descend(unit.Child(i), descend);
      if (unit.kind != UnitKind::kLeaf || !chain_->Has(problem, unit.role)) return;
      for (std::int64_t lacking = unit.size; lacking > 0;) {
        if (portion.pods == 0 && next == nodes_.end()) return;  // An elastic gang got fewer.
        if (portion.pods == 0) portion = *next++;
        const std::int64_t taken = std::min(portion.pods, lacking);
        assignments.push_back({id, portion.domain.slot(), static_cast<std::int32_t>(taken)});
        portion.pods -= taken;
        lacking -= taken;
      }
    };
    assign(kRootUnit, assign);
    return assignments;
  }

  // Returns the locality cost of `nodes_`. Two neighbours in tree order add one domain at each tier
  // where their ancestors differ.
  [[nodiscard]] Cost CostOfNodes() const {
    Cost cost(chain_->preferring.size());
    if (chain_->preferred == 0) return cost;
    absl::InlinedVector<std::int64_t, 6> further(tree_->node_tier() + 1);  // domains, by tier
    for (std::size_t i = 1; i < nodes_.size(); ++i) {
      Domain a = nodes_[i - 1].domain;
      Domain b = nodes_[i].domain;
      for (Tier tier = tree_->node_tier(); a != b; a = tree_->Parent(a), b = tree_->Parent(b)) {
        ++further[tier--];
      }
    }
    for (std::size_t level = 0; level < cost.size(); ++level) {
      cost[level] = chain_->preferring[level] * further[tree_->TierOfLevel(level)];
    }
    return cost;
  }

  const Chain* chain_;
  DomainCounts* counts_;
  const DomainTree* tree_;
  WorkBudget* budget_;
  ChainRoom room_;
  Tier preferred_;
  std::vector<Portion> nodes_;  // in tree order
  std::vector<std::int64_t> scratch_;
};

}  // namespace gangfit::detail
