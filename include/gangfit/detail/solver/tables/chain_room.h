// How many of a chain's pods each domain holds under its segments and spreads, and which nodes they
// take once locality has no more to say.
#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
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

 private:
  const Chain* chain_;
  DomainCounts* counts_;
  const DomainTree* tree_;
  WorkBudget* budget_;
};

}  // namespace gangfit::detail
