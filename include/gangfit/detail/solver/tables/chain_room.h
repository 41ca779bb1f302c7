// How many of a chain's pods each domain has room for under the chain's rules.
//
// The capacity of a domain is the sum of its children's, rounded down to its tier's granule and
// limit. From the last tier that has a rule downwards, the fit index already has that sum. So one
// capacity costs a visit to each domain between it and that tier.
#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/fit/domain_counts.h"
#include "gangfit/detail/solver/tables/chain.h"

namespace gangfit::detail {

// A number of pods in one domain.
struct Portion {
  Domain domain;
  std::int64_t pods = 0;
};

using Portions = absl::InlinedVector<Portion, 32>;

// Computes capacities from the counts of the chain's shape, and charges the budget for the domains
// that it visits. It borrows all three, and caches nothing.
class ChainRoom {
 public:
  ChainRoom(const Chain& chain, DomainCounts& counts, WorkBudget& budget)
      : chain_(&chain), counts_(&counts), tree_(&counts.tree()), budget_(&budget) {}

  [[nodiscard]] const Chain& chain() const { return *chain_; }
  [[nodiscard]] DomainCounts& counts() const { return *counts_; }
  [[nodiscard]] const DomainTree& tree() const { return *tree_; }

  // Returns the most pods that the domain can take. It can also take any smaller multiple of its
  // granule.
  std::int64_t Capacity(Domain domain) {
    const Tier tier = tree_->TierOf(domain);
    if (tier >= chain_->last_ruled_tier || counts_->In(domain) == 0) {
      return chain_->Round(tier, counts_->In(domain));
    }
    budget_->Charge(tree_->Children(domain).size());
    std::int64_t total = 0;
    for (const Domain child : tree_->Children(domain)) total += Capacity(child);
    return chain_->Round(tier, total);
  }

  // Returns the children that can take any pod, with their capacities, in tree order.
  Portions Children(Domain domain) {
    budget_->Charge(tree_->Children(domain).size());
    Portions children;
    for (const Domain child : tree_->Children(domain)) {
      if (const std::int64_t pods = Capacity(child); pods > 0) children.push_back({child, pods});
    }
    return children;
  }

 private:
  const Chain* chain_;
  DomainCounts* counts_;
  const DomainTree* tree_;
  WorkBudget* budget_;
};

}  // namespace gangfit::detail
