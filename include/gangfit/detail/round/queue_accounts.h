// Fair share: each pool's size, and what each queue uses, demands and deserves of it.
//
// As in dominant resource fairness, the cost of some pods is the largest multiplier * request /
// size over the resources. A load is a cost divided by the queue's weight, and a queue's demand is
// the cost of its running and pending pods. Its share is the larger of its part of the weights of
// all queues with demand, and its weighted max-min part of the pool.
//
// The max-min parts come from water-filling: queues are served in rising order of demand / weight,
// and each gets its demand or its weight's part of what is left, whichever is less. That takes a
// sort of the queues, and is done only when a share is read after a change.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/round/pool_table.h"
#include "gangfit/detail/round/resource_totals.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/pools.h"

namespace gangfit::detail {

// Converts by way of 64 bits where the value allows, which is much faster.
inline double ToDouble(absl::int128 value) {
  const auto low = static_cast<std::int64_t>(value);
  return value == low ? static_cast<double>(low) : static_cast<double>(value);
}

// Rounds to 36 bits of mantissa, so that equal fractions compare equal however they were reached.
inline double Rounded(double fraction) {
  constexpr std::uint64_t kDropped = 0xFFFF;
  return std::bit_cast<double>((std::bit_cast<std::uint64_t>(fraction) + kDropped / 2) & ~kDropped);
}

// The usage, pending demand and share of each queue in each pool. A `step` is 1 to add pods and -1
// to remove them.
class QueueAccounts {
 public:
  QueueAccounts(const PoolTable& table, const ResourceNames& names)
      : table_(&table), names_(&names), pools_(table.pools().size()) {
    const auto& given = table.fair_share().resources;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto found = given.find(names.Name(ResourceId(i)));
      const double usual = ResourceId(i) == kPods ? 0 : 1;
      multipliers_.push_back(found == given.end() ? usual : found->second);
    }
    for (PoolAccounts& pool : pools_) pool.accounts.resize(table.queues().size());
  }

  // Returns a number that rises when the pool's size changes, and with it every cost.
  [[nodiscard]] std::uint64_t SizeVersion(PoolId pool) const { return pools_[pool].size_version; }
  [[nodiscard]] const ResourceTotals& Used(PoolId pool, QueueId queue) const {
    return pools_[pool].accounts[queue].used;
  }

  void AddNode(PoolId pool, const NodeRecord& node) {
    Resize(pool, node.allocatable, 1);
    for (const PoolId borrower : table_->pools()[pool].borrowers)
      Resize(borrower, node.allocatable, 1);
    Occupy(pool, pool, node.used, 1);
  }

  // Records pods of `pool` on a node of `owner`, which shrink the owner's other borrowers.
  void Occupy(PoolId owner, PoolId pool, absl::Span<const Amount> demand, std::int64_t step) {
    for (const PoolId borrower : table_->pools()[owner].borrowers) {
      if (borrower != pool) Resize(borrower, demand, -step);
    }
  }

  void AddUsed(PoolId pool, QueueId queue, const Amounts& demand, std::int64_t step) {
    Edit(pool, queue).used.Add(demand, step);
  }
  void AddPending(PoolId pool, QueueId queue, const ResourceTotals& pods, std::int64_t step) {
    Edit(pool, queue).pending.Add(pods, step);
  }

  // Returns the pods' cost in the pool. Pass it through Rounded before comparing it.
  double Cost(PoolId pool, const ResourceTotals& pods) {
    PoolAccounts& entry = pools_[pool];
    for (std::size_t i = entry.scales.size(); i < multipliers_.size(); ++i)
      entry.scales.push_back(entry.size[i] > 0 ? multipliers_[i] / ToDouble(entry.size[i]) : 0);
    double cost = 0;
    for (std::size_t i = 0; i < pods.size(); ++i)
      cost = std::max(cost, ToDouble(pods[i]) * entry.scales[i]);
    return cost;
  }

  [[nodiscard]] double Load(QueueId queue, double cost) const {
    return Rounded(cost / table_->queues()[queue].weight);
  }

  double Share(PoolId pool, QueueId queue) {
    if (std::exchange(pools_[pool].has_stale_shares, false)) ComputeShares(pool);
    return pools_[pool].accounts[queue].share;
  }

  // Returns the first resource in which `more` would take the queue past a limit, or an invalid id.
  [[nodiscard]] ResourceId OverLimit(PoolId pool, QueueId queue, const ResourceTotals& more) const {
    for (const auto& [name, fraction] : table_->queues()[queue].limits) {
      const ResourceId resource = names_->Find(name);
      const std::size_t i = resource.index();
      if (!resource.valid() || more[i] == 0 || pools_[pool].size[i] <= 0) continue;
      if (Rounded(ToDouble(Used(pool, queue)[i] + more[i])) >
          Rounded(fraction * ToDouble(pools_[pool].size[i])))
        return resource;
    }
    return {};
  }

  // Returns the pool's size, and the figures of each queue that has running or pending pods in it.
  PoolUsage Usage(PoolId pool) {
    PoolUsage usage{table_->pools()[pool].name, ToResources(pools_[pool].size)};
    if (pools_[pool].size[kPods.index()] >= kNoPodLimit / 2)
      usage.size.erase(std::string(kPodsName));
    for (std::size_t i = 0; i < table_->queues().size(); ++i) {
      const QueueId queue(i);
      const double share = Share(pool, queue);
      const Account& account = pools_[pool].accounts[queue];
      Resources used = ToResources(account.used);
      if (used.empty() && account.pending[kPods.index()] == 0) continue;
      usage.queues.push_back({table_->queues()[queue].name, std::move(used),
                              Cost(pool, account.used), account.demand, share});
    }
    return usage;
  }

 private:
  // One queue's figures in one pool.
  struct Account {
    ResourceTotals used;
    ResourceTotals pending;
    bool is_stale = true;
    double demand = 0;
    double share = 0;
  };

  // One pool's size, and its queues' accounts.
  struct PoolAccounts {
    ResourceTotals size;
    std::uint64_t size_version = 0;
    std::uint64_t shares_version = 0;
    std::vector<double> scales;  // by resource: the cost of one unit; empty if stale
    IdVector<QueueId, Account> accounts;
    bool has_stale_shares = true;
  };

  Account& Edit(PoolId pool, QueueId queue) {
    Account& account = pools_[pool].accounts[queue];
    account.is_stale = pools_[pool].has_stale_shares = true;
    return account;
  }

  void Resize(PoolId pool, absl::Span<const Amount> amounts, std::int64_t step) {
    PoolAccounts& entry = pools_[pool];
    entry.size.Add(amounts, step);
    ++entry.size_version;
    entry.scales.clear();
    entry.has_stale_shares = true;
  }

  // Computes the share of each queue in the pool, by the water-filling described above.
  void ComputeShares(PoolId pool) {
    PoolAccounts& entry = pools_[pool];
    const bool was_resized =
        std::exchange(entry.shares_version, entry.size_version) != entry.size_version;
    std::vector<std::pair<double, QueueId>> by_demand;
    double weights = 0;
    for (std::size_t i = 0; i < entry.accounts.size(); ++i) {
      const double weight = table_->queues()[QueueId(i)].weight;
      Account& account = entry.accounts[QueueId(i)];
      if (std::exchange(account.is_stale, false) || was_resized)
        account.demand = Cost(pool, account.used + account.pending);
      account.share = 0;
      if (account.demand == 0) continue;
      by_demand.emplace_back(account.demand / weight, i);
      weights += weight;
    }
    std::sort(by_demand.begin(), by_demand.end());
    double left = 1;
    double weights_left = weights;
    for (const auto& served : by_demand) {
      const double weight = table_->queues()[served.second].weight;
      Account& account = entry.accounts[served.second];
      const double capped =
          std::min(account.demand, left * weight / std::max(weight, weights_left));
      account.share = std::max(weight / weights, capped);
      left -= capped;
      weights_left -= weight;
    }
  }

  [[nodiscard]] Resources ToResources(const ResourceTotals& totals) const {
    Resources resources;
    for (std::size_t i = 0; i < totals.size(); ++i) {
      if (totals[i] > 0)
        resources[names_->Name(ResourceId(i))] =
            static_cast<std::int64_t>(std::min<absl::int128>(totals[i], INT64_MAX));
    }
    return resources;
  }

  const PoolTable* table_;
  const ResourceNames* names_;
  std::vector<double> multipliers_;  // by resource
  IdVector<PoolId, PoolAccounts> pools_;
};

}  // namespace gangfit::detail
