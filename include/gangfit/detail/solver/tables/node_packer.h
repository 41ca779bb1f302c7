// Chooses nodes for pods of one shape, within a domain where every choice costs the same.
//
// It is best fit: the pods go where there is least room, which keeps large gaps whole for later
// gangs. The domain may be the whole cluster, so it finds the tightest nodes by a best-first walk
// that opens only the subtrees whose summaries promise one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/fit/domain_counts.h"
#include "gangfit/detail/solver/tables/parts.h"

namespace gangfit::detail {

// Turns a number of pods in a domain into numbers of pods on nodes. It changes no count.
class NodePacker {
 public:
  // `counts` are those of the shape.
  NodePacker(std::size_t shape, DomainCounts& counts, WorkBudget& budget)
      : shape_(shape), counts_(&counts), tree_(&counts.tree()), budget_(&budget) {}

  // Appends an entry to `nodes` for each node that it uses, in tree order.
  // REQUIRES: `pods` is a positive number that the domain has room for.
  void Pack(Domain domain, std::int64_t pods, std::vector<ShapeOnNode>& nodes) {
    GANGFIT_ASSERT(pods > 0 && pods <= counts_->In(domain));
    if (domain.is_node()) {
      nodes.push_back({shape_, domain.slot(), pods});
    } else if (pods == counts_->In(domain)) {
      TakeAll(domain, nodes);
    } else {
      PackNodes(domain, pods, nodes);
    }
  }

 private:
  // Fills every node under the domain.
  void TakeAll(Domain domain, std::vector<ShapeOnNode>& nodes) {
    budget_->Charge(tree_->Children(domain).size());
    for (const Domain child : tree_->Children(domain)) {
      const std::int64_t pods = counts_->In(child);
      if (pods == 0) continue;
      if (child.is_node()) {
        nodes.push_back({shape_, child.slot(), pods});
      } else {
        TakeAll(child, nodes);
      }
    }
  }

  // Takes the tightest nodes first, and of those the ones in the fullest racks. A rack here is the
  // parent of a node.
  void PackNodes(Domain domain, std::int64_t pods, std::vector<ShapeOnNode>& nodes) {
    // A subtree or a node that waits on the heap.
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
    const auto before = [&](const ShapeOnNode& a, const ShapeOnNode& b) {
      return tree_->Before(Domain(a.node), Domain(b.node));
    };
    const auto added = nodes.begin() + static_cast<std::ptrdiff_t>(first);
    if (!std::is_sorted(added, nodes.end(), before)) std::sort(added, nodes.end(), before);
  }

  // Puts all the pods on the rack's first tightest node, if they fit there, and returns whether
  // they did. That saves pushing a large rack onto the heap.
  bool TakeTightest(absl::Span<const Domain> rack, float tightest, std::int64_t pods,
                    std::vector<ShapeOnNode>& nodes) {
    const auto* const node = std::find_if(rack.begin(), rack.end(), [&](Domain each) {
      return counts_->In(each) > 0 && counts_->Extremes(each).tightest == tightest;
    });
    if (node == rack.end() || counts_->In(*node) < pods) return false;
    nodes.push_back({shape_, node->slot(), pods});
    return true;
  }

  // Fills one node, or the nodes of a rack in tree order, with up to `wanted` pods. Returns how
  // many it placed.
  std::int64_t TakeInOrder(Domain domain, std::int64_t wanted, std::vector<ShapeOnNode>& nodes) {
    const auto from = domain.is_node() ? absl::MakeConstSpan(&domain, 1) : tree_->Children(domain);
    std::int64_t taken = 0;
    for (std::size_t i = 0; i < from.size() && taken < wanted; ++i) {
      const std::int64_t pods = std::min(wanted - taken, counts_->In(from[i]));
      if (pods > 0) nodes.push_back({shape_, from[i].slot(), pods});
      taken += pods;
    }
    return taken;
  }

  std::size_t shape_;
  DomainCounts* counts_;
  const DomainTree* tree_;
  WorkBudget* budget_;
};

}  // namespace gangfit::detail
