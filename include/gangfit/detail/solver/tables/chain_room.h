// How many of a chain's pods each domain holds under its segments and spreads, and which nodes they
// take once locality has no more to say.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/fit/domain_counts.h"
#include "gangfit/detail/solver/tables/chain.h"

namespace gangfit::detail {

struct Portion {
  Domain domain;
  std::int64_t pods = 0;
};

using Portions = absl::InlinedVector<Portion, 32>;

class ChainRoom {
 public:
  ChainRoom(const Chain& chain, DomainCounts& counts, WorkBudget& budget)
      : chain_(&chain), counts_(&counts), tree_(&counts.tree()), budget_(&budget) {}

  [[nodiscard]] const Chain& chain() const { return *chain_; }
  [[nodiscard]] DomainCounts& counts() const { return *counts_; }
  [[nodiscard]] const DomainTree& tree() const { return *tree_; }

  // Exact: the domain can take any multiple of its granule up to this.
  std::int64_t Capacity(Domain domain) {
    const Tier tier = tree_->TierOf(domain);
    if (tier >= chain_->last_ruled || counts_->In(domain) == 0) {
      return chain_->Round(tier, counts_->In(domain));
    }
    budget_->Charge(tree_->Children(domain).size());
    std::int64_t total = 0;
    for (const Domain child : tree_->Children(domain)) total += Capacity(child);
    return chain_->Round(tier, total);
  }

  // The children that hold any pod, with their capacities, in tree order.
  Portions Children(Domain domain) {
    budget_->Charge(tree_->Children(domain).size());
    Portions children;
    for (const Domain child : tree_->Children(domain)) {
      if (const std::int64_t pods = Capacity(child); pods > 0) children.push_back({child, pods});
    }
    return children;
  }

  void SortInTreeOrder(Portion* first, Portion* last) const {
    const auto before = [&](const Portion& a, const Portion& b) {
      return tree_->Before(a.domain, b.domain);
    };
    if (!std::is_sorted(first, last, before)) std::sort(first, last, before);
  }

  // Puts the pods where there is least room, which keeps large gaps whole. Appends a portion for
  // each node, in tree order.
  void Pack(Domain domain, std::int64_t pods, std::vector<Portion>& nodes) {
    if (domain.is_node()) {
      nodes.push_back({domain, pods});
    } else if (pods == counts_->In(domain)) {
      TakeAll(domain, nodes);
    } else if (tree_->TierOf(domain) >= chain_->last_ruled) {
      PackNodes(domain, pods, nodes);
    } else {
      PackChildren(domain, pods, nodes);
    }
  }

 private:
  void TakeAll(Domain domain, std::vector<Portion>& nodes) {
    budget_->Charge(tree_->Children(domain).size());
    for (const Domain child : tree_->Children(domain)) {
      const std::int64_t pods = counts_->In(child);
      if (pods == 0) continue;
      if (child.is_node()) {
        nodes.push_back({child, pods});
      } else {
        TakeAll(child, nodes);
      }
    }
  }

  void PackChildren(Domain domain, std::int64_t pods, std::vector<Portion>& nodes) {
    Portions children = Children(domain);
    StableSort(children, [&](const Portion& a, const Portion& b) {
      return counts_->In(a.domain) < counts_->In(b.domain);
    });
    std::size_t used = 0;
    for (; pods > 0; ++used) {
      children[used].pods = std::min(children[used].pods, pods);
      pods -= children[used].pods;
    }
    children.resize(used);
    SortInTreeOrder(children.begin(), children.end());
    for (const Portion& child : children) Pack(child.domain, child.pods, nodes);
  }

  // Best first through the tree: the tightest nodes, and of those the ones in the fullest racks.
  void PackNodes(Domain domain, std::int64_t pods, std::vector<Portion>& nodes) {
    struct Entry {
      NodeExtremes key;
      std::int64_t turn;  // makes ties go depth first, in tree order
      Domain domain;
    };
    const auto later = [](const Entry& a, const Entry& b) {
      return std::tie(a.key.tightest, a.key.tightest_parent, b.turn) >
             std::tie(b.key.tightest, b.key.tightest_parent, a.turn);
    };
    const std::size_t first = nodes.size();
    absl::InlinedVector<Entry, 64> heap{{counts_->Extremes(domain), 0, domain}};
    for (std::int64_t turn = 0; pods > 0;) {
      std::pop_heap(heap.begin(), heap.end(), later);
      const Entry next = heap.back();
      heap.pop_back();
      const bool rack = tree_->TierOf(next.domain) + 1 == tree_->node_tier();
      if (next.domain.is_node() || (rack && next.key.tightest == next.key.loosest)) {
        pods -= TakeInOrder(next.domain, pods, nodes);
        continue;
      }
      const auto children = tree_->Children(next.domain);
      if (rack && pods <= next.key.most && TakeTightest(children, next.key.tightest, pods, nodes))
        break;
      budget_->Charge(2 * children.size());
      for (auto child = children.rbegin(); child != children.rend(); ++child) {
        if (counts_->In(*child) == 0) continue;
        heap.push_back({counts_->Extremes(*child), ++turn, *child});
        std::push_heap(heap.begin(), heap.end(), later);
      }
    }
    SortInTreeOrder(nodes.data() + first, nodes.data() + nodes.size());
  }

  // Spares a large rack the heap, if its first tightest node holds all that is left.
  bool TakeTightest(absl::Span<const Domain> rack, float tightest, std::int64_t pods,
                    std::vector<Portion>& nodes) {
    const auto* const node = std::find_if(rack.begin(), rack.end(), [&](Domain each) {
      return counts_->In(each) > 0 && counts_->Extremes(each).tightest == tightest;
    });
    if (node == rack.end() || counts_->In(*node) < pods) return false;
    nodes.push_back({*node, pods});
    return true;
  }

  // From a node, or from the nodes of a rack. Returns how many of `wanted` it took.
  std::int64_t TakeInOrder(Domain domain, std::int64_t wanted, std::vector<Portion>& nodes) {
    const auto from = domain.is_node() ? absl::MakeConstSpan(&domain, 1) : tree_->Children(domain);
    std::int64_t taken = 0;
    for (std::size_t i = 0; i < from.size() && taken < wanted; ++i) {
      const std::int64_t pods = std::min(wanted - taken, counts_->In(from[i]));
      if (pods > 0) nodes.push_back({from[i], pods});
      taken += pods;
    }
    return taken;
  }

  const Chain* chain_;
  DomainCounts* counts_;
  const DomainTree* tree_;
  WorkBudget* budget_;
};

}  // namespace gangfit::detail
