// How many pods of one shape fit under each domain of one tree.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/fit/node_fits.h"
#include "gangfit/detail/topology/domain.h"
#include "gangfit/detail/topology/domain_tree.h"

namespace gangfit::detail {

// A summary of the nodes under a domain that have room for a pod. It is all zero if there is none.
struct NodeExtremes {
  std::int32_t most = 0;  // the highest count
  float tightest = 0;     // the lowest and highest slack
  float loosest = 0;
  std::int64_t tightest_parent = 0;  // the lowest total around a node that is the tightest
};

// Sums a NodeFits over a tree. The totals are kept current, at a cost of the tree's depth for each
// change. The summaries that let a search skip a domain's children are made when asked for, and
// kept until something under the domain changes.
class DomainCounts {
 public:
  DomainCounts(const DomainTree& tree, const NodeFits& nodes) : tree_(&tree), nodes_(&nodes) {}

  [[nodiscard]] const DomainTree& tree() const { return *tree_; }
  // Returns whether a share policy ranks the nodes. If none does, a node's slack is at least its
  // count.
  [[nodiscard]] bool has_policy() const { return nodes_->order.appraiser != nullptr; }
  [[nodiscard]] bool built() const { return !totals_.empty(); }

  // Returns how many pods fit in the domain.
  // REQUIRES: built().
  [[nodiscard]] std::int64_t In(Domain domain) const {
    GANGFIT_ASSERT(built());
    return domain.is_node() ? nodes_->counts[domain.slot()] : totals_[domain.inner()];
  }

  // Returns the counts of the children that have room, largest first.
  absl::Span<const std::int64_t> Ranked(Domain inner);

  NodeExtremes Extremes(Domain domain) {
    if (domain.is_node()) {
      const std::int32_t count = nodes_->counts[domain.slot()];
      const float slack = count > 0 ? nodes_->Slack(domain.slot()) : 0;
      return {count, slack, slack, In(tree_->Parent(domain))};
    }
    if (extremes_.size() < totals_.size()) extremes_.resize(totals_.size());
    if (ClaimRefresh(domain, kExtremesFresh)) extremes_[domain.inner()] = MergeExtremes(domain);
    return extremes_[domain.inner()];
  }

  // Returns the highest count of any node in the domain.
  std::int64_t MostOnANode(Domain domain) {
    return domain.is_node() ? In(domain) : Extremes(domain).most;
  }

  // Returns the highest count of any one domain of `tier` within `scope`. If `scope` is no broader
  // than that tier, it returns the count of `scope`.
  std::int64_t Largest(Domain scope, Tier tier) {
    if (tree_->TierOf(scope) >= tier || In(scope) == 0) return In(scope);
    if (tier == tree_->node_tier()) return Extremes(scope).most;
    if (tier == tree_->TierOf(scope) + 1) return Ranked(scope).front();
    std::int64_t largest = 0;
    for (const Domain child : tree_->Children(scope)) {
      if (In(child) > largest) largest = std::max(largest, Largest(child, tier));
    }
    return largest;
  }

  // Drops the totals until the next Build.
  void Clear() { totals_.clear(); }
  // Marks every summary as stale, for when every node's slack may have changed.
  void ForgetSummaries() { std::fill(fresh_.begin(), fresh_.end(), 0); }

  // Sums the totals afresh, in time linear in the tree.
  void Build();

  // Makes room for domains that were added since. They start empty.
  void Grow();

  // Adds a change in a node's count to the domains above it.
  void Add(Slot slot, std::int64_t change) {
    for (Domain at = tree_->Parent(Domain(slot)); at.valid(); at = tree_->Parent(at)) {
      totals_[at.inner()] += change;
      fresh_[at.inner()] = 0;
    }
  }

  // Returns the sum of the nodes' counts under `domain`, and aborts unless every total there
  // agrees. If `is_current`, it checks the summaries too. Defined only with GANGFIT_CHECKS.
  std::int64_t CheckTotalsUnder(Domain domain, bool is_current) const;

 private:
  // A bit for each summary that is current. It is wider than a byte because a store through a byte
  // may alias anything, which slows Add.
  using Freshness = std::uint16_t;
  static constexpr Freshness kRankedFresh = 1;
  static constexpr Freshness kExtremesFresh = 2;

  // Marks a summary as current. Returns true if it was stale, and the caller must then make it
  // again.
  bool ClaimRefresh(Domain inner, Freshness summary) {
    Freshness& fresh = fresh_[inner.inner()];
    const bool stale = (fresh & summary) == 0;
    fresh |= summary;
    return stale;
  }

  void Rank(Domain inner, std::vector<std::int64_t>& ranked) const;
  NodeExtremes MergeExtremes(Domain inner);

  // Sets the totals at and under the domain, and returns its own.
  std::int64_t Sum(Domain inner);

  const DomainTree* tree_;
  const NodeFits* nodes_;
  std::vector<std::int64_t> totals_;
  std::vector<Freshness> fresh_;
  std::vector<std::vector<std::int64_t>> ranked_;
  std::vector<NodeExtremes> extremes_;
};

}  // namespace gangfit::detail
