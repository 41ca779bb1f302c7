// Fair share: each pool's size, and what each queue uses, demands and deserves of it.
//
// As in dominant resource fairness, the cost of some pods is the largest multiplier * request /
// size over the resources, where a share requests its fraction of each device. A load is a cost
// divided by the queue's weight, and a queue's demand is the cost of its running and pending pods.
// Its share is the larger of its part of the weights of all queues with demand, and its weighted
// max-min part of the pool.
//
// The max-min parts come from water-filling: queues are served in rising order of demand / weight,
// and each gets its demand or its weight's part of what is left, whichever is less. That takes a
// sort of the queues, and is done only when a share is read after a change.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/round/resource_totals.h"
#include "gangfit/detail/state/pool_table.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/pools.h"

namespace gangfit::detail {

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
  [[nodiscard]] double Size(PoolId pool, ResourceId resource) const {
    return pools_[pool].size[resource.index()];
  }
  [[nodiscard]] const ResourceTotals& Used(PoolId pool, QueueId queue) const {
    return pools_[pool].accounts[queue].used;
  }

  void AddNode(PoolId pool, const NodeRecord& node) {
    Resize(pool, {node.allocatable}, 1);
    for (const PoolId borrower : table_->pools()[pool].borrowers)
      Resize(borrower, {node.allocatable}, 1);
    Occupy(pool, pool, {node.used}, 1);
  }

  // Records pods of `pool` on a node of `owner`, which shrink the owner's other borrowers. Either
  // may be unknown.
  void Occupy(PoolId owner, PoolId pool, const Charge& charge, std::int64_t step) {
    if (!owner.valid()) return;
    for (const PoolId borrower : table_->pools()[owner].borrowers) {
      if (borrower != pool) Resize(borrower, charge, -step);
    }
  }

  void AddUsed(PoolId pool, QueueId queue, const Charge& charge, std::int64_t step) {
    Edit(pool, queue).used.Add(charge, step);
  }
  void AddPending(PoolId pool, QueueId queue, const ResourceTotals& pods, std::int64_t step) {
    Edit(pool, queue).pending.Add(pods, step);
  }

  // Returns the cost of one unit of each resource in the pool.
  const std::vector<double>& Scales(PoolId pool) {
    PoolAccounts& entry = pools_[pool];
    for (std::size_t i = entry.scales.size(); i < multipliers_.size(); ++i)
      entry.scales.push_back(entry.size[i] > 0 ? multipliers_[i] / entry.size[i] : 0);
    return entry.scales;
  }

  // Returns the pods' cost in the pool. Pass it through Rounded before comparing it.
  double Cost(PoolId pool, const ResourceTotals& pods) {
    const std::vector<double>& scales = Scales(pool);
    double cost = 0;
    for (std::size_t i = 0; i < pods.size(); ++i) cost = std::max(cost, pods[i] * scales[i]);
    return cost;
  }

  [[nodiscard]] double Load(QueueId queue, double cost) const {
    return Rounded(cost / table_->queues()[queue].weight);
  }

  double Share(PoolId pool, QueueId queue) {
    if (std::exchange(pools_[pool].has_stale_shares, false)) ComputeShares(pool);
    return pools_[pool].accounts[queue].share;
  }

  // Returns how far the queue would be past its limit of the resource with `change` added to what
  // it uses, or 0 if it would be within it.
  [[nodiscard]] double Excess(PoolId pool, QueueId queue, ResourceId resource,
                              double change) const {
    const std::map<std::string, double>& limits = table_->queues()[queue].limits;
    const auto limit = limits.find(names_->Name(resource));
    if (limit == limits.end()) return 0;
    const double size = std::max(Size(pool, resource), 0.0);
    const double used = Used(pool, queue)[resource.index()] + change;
    return Rounded(used) > Rounded(limit->second * size) ? used - limit->second * size : 0;
  }

  // Returns the first resource of `more` in which the queue would be past a limit, with that added
  // and `freed` taken away. Returns an invalid id if there is none.
  [[nodiscard]] ResourceId OverLimit(PoolId pool, QueueId queue, const ResourceTotals& more,
                                     const ResourceTotals& freed = {}) const {
    for (const auto& limit : table_->queues()[queue].limits) {
      const ResourceId resource = names_->Find(limit.first);
      const std::size_t i = resource.index();
      if (resource.valid() && more[i] > 0 && Excess(pool, queue, resource, more[i] - freed[i]) > 0)
        return resource;
    }
    return {};
  }

  // Returns the pool's size, and the figures of each queue that has running or pending pods in it.
  PoolUsage Usage(PoolId pool) {
    PoolUsage usage{table_->pools()[pool].name, ToResources(pools_[pool].size)};
    if (pools_[pool].size.Whole(kPods.index()) >= kNoPodLimit / 2)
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

  void Resize(PoolId pool, const Charge& amounts, std::int64_t step) {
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
      if (totals.Whole(i) > 0) resources[names_->Name(ResourceId(i))] = totals.Whole(i);
    }
    return resources;
  }

  const PoolTable* table_;
  const ResourceNames* names_;
  std::vector<double> multipliers_;  // by resource
  IdVector<PoolId, PoolAccounts> pools_;
};

}  // namespace gangfit::detail
