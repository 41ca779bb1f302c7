// Fair share: each pool's size, and what each queue uses, wants and deserves of it.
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

inline double ToDouble(absl::int128 value) {
  const auto low = static_cast<std::int64_t>(value);
  return value == low ? static_cast<double>(low) : static_cast<double>(value);
}

// Keeps 36 bits, so that fractions that are equal stay equal however they were reached.
inline double Settled(double fraction) {
  constexpr std::uint64_t kDropped = 0xFFFF;
  return std::bit_cast<double>((std::bit_cast<std::uint64_t>(fraction) + kDropped / 2) & ~kDropped);
}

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
    for (PoolBook& pool : pools_) pool.accounts.resize(table.queues().size());
  }

  // Rises when the pool's size changes, and with it every cost.
  [[nodiscard]] std::uint64_t SizeVersion(PoolId pool) const { return pools_[pool].size_version; }
  [[nodiscard]] const Tally& Used(PoolId pool, QueueId queue) const {
    return pools_[pool].accounts[queue].used;
  }

  void AddNode(PoolId pool, const NodeRecord& node) {
    Resize(pool, node.allocatable, 1);
    for (const PoolId borrower : table_->pools()[pool].borrowers)
      Resize(borrower, node.allocatable, 1);
    Occupy(pool, pool, node.used, 1);
  }

  // Pods of `pool` on a node of `owner` take from the size of its other borrowers.
  void Occupy(PoolId owner, PoolId pool, absl::Span<const Amount> demand, std::int64_t step) {
    for (const PoolId borrower : table_->pools()[owner].borrowers) {
      if (borrower != pool) Resize(borrower, demand, -step);
    }
  }

  void Use(PoolId pool, QueueId queue, const Amounts& demand, std::int64_t step) {
    Edit(pool, queue).used.Add(demand, step);
  }
  void Want(PoolId pool, QueueId queue, const Tally& pods, std::int64_t step) {
    Edit(pool, queue).pending.Add(pods, step);
  }

  // The largest multiplied fraction of the pool. Settle it before comparing.
  double Cost(PoolId pool, const Tally& pods) {
    PoolBook& book = pools_[pool];
    for (std::size_t i = book.scales.size(); i < multipliers_.size(); ++i)
      book.scales.push_back(book.size[i] > 0 ? multipliers_[i] / ToDouble(book.size[i]) : 0);
    double cost = 0;
    for (std::size_t i = 0; i < pods.size(); ++i)
      cost = std::max(cost, ToDouble(pods[i]) * book.scales[i]);
    return cost;
  }

  [[nodiscard]] double Load(QueueId queue, double cost) const {
    return Settled(cost / table_->queues()[queue].weight);
  }

  double Share(PoolId pool, QueueId queue) {
    if (std::exchange(pools_[pool].has_stale_shares, false)) Divide(pool);
    return pools_[pool].accounts[queue].share;
  }

  // The first resource of `more` that would take the queue past a limit; not valid if there is
  // none.
  [[nodiscard]] ResourceId OverLimit(PoolId pool, QueueId queue, const Tally& more) const {
    for (const auto& [name, fraction] : table_->queues()[queue].limits) {
      const ResourceId resource = names_->Find(name);
      const std::size_t i = resource.index();
      if (!resource.valid() || more[i] == 0 || pools_[pool].size[i] <= 0) continue;
      if (Settled(ToDouble(Used(pool, queue)[i] + more[i])) >
          Settled(fraction * ToDouble(pools_[pool].size[i])))
        return resource;
    }
    return {};
  }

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
  struct Account {
    Tally used;
    Tally pending;
    bool is_stale = true;
    double demand = 0;
    double share = 0;
  };

  struct PoolBook {
    Tally size;
    std::uint64_t size_version = 0;
    std::uint64_t divided_version = 0;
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
    PoolBook& book = pools_[pool];
    book.size.Add(amounts, step);
    ++book.size_version;
    book.scales.clear();
    book.has_stale_shares = true;
  }

  // Weighted max-min: those that want the least for their weight are served first.
  void Divide(PoolId pool) {
    PoolBook& book = pools_[pool];
    const bool was_resized =
        std::exchange(book.divided_version, book.size_version) != book.size_version;
    std::vector<std::pair<double, QueueId>> wanting;
    double weights = 0;
    for (std::size_t i = 0; i < book.accounts.size(); ++i) {
      const double weight = table_->queues()[QueueId(i)].weight;
      Account& account = book.accounts[QueueId(i)];
      if (std::exchange(account.is_stale, false) || was_resized)
        account.demand = Cost(pool, account.used + account.pending);
      account.share = 0;
      if (account.demand == 0) continue;
      wanting.emplace_back(account.demand / weight, i);
      weights += weight;
    }
    std::sort(wanting.begin(), wanting.end());
    double left = 1;
    double weights_left = weights;
    for (const auto& entry : wanting) {
      const double weight = table_->queues()[entry.second].weight;
      Account& account = book.accounts[entry.second];
      const double capped =
          std::min(account.demand, left * weight / std::max(weight, weights_left));
      account.share = std::max(weight / weights, capped);
      left -= capped;
      weights_left -= weight;
    }
  }

  [[nodiscard]] Resources ToResources(const Tally& tally) const {
    Resources resources;
    for (std::size_t i = 0; i < tally.size(); ++i) {
      if (tally[i] > 0)
        resources[names_->Name(ResourceId(i))] =
            static_cast<std::int64_t>(std::min<absl::int128>(tally[i], INT64_MAX));
    }
    return resources;
  }

  const PoolTable* table_;
  const ResourceNames* names_;
  std::vector<double> multipliers_;  // by resource
  IdVector<PoolId, PoolBook> pools_;
};

}  // namespace gangfit::detail
