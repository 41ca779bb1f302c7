// Pools and queues, with their names turned into indexes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/gang.h"
#include "gangfit/pools.h"

namespace gangfit::detail {

using PoolId = Id<struct PoolTag>;
using QueueId = Id<struct QueueTag>;

// The name of the one pool, or the one queue, of a setup that lists none.
inline constexpr const char* kDefaultName = "default";

// A PoolSetup that has been checked. It has at least one pool and one queue, and never changes.
class PoolTable {
 public:
  // A pool, and its relations to the others.
  struct PoolEntry {
    std::string name;
    std::vector<PoolId> borrowers;
    // The values of a node's `pool` that mean this pool, and those that mean it or a lender.
    std::vector<std::string> own;
    std::vector<std::string> reach;
  };

  // A queue, and the position that breaks its ties with others.
  struct QueueEntry : Queue {
    std::size_t order = 0;  // by name
  };

  // Returns the table, or InvalidArgument for the first fault in the setup.
  static absl::StatusOr<PoolTable> Create(const PoolSetup& setup) {
    PoolTable table;
    if (absl::Status status = table.AddAll(setup); !status.ok()) return status;
    return table;
  }

  [[nodiscard]] const IdVector<PoolId, PoolEntry>& pools() const { return pools_; }
  [[nodiscard]] const IdVector<QueueId, QueueEntry>& queues() const { return queues_; }
  [[nodiscard]] const PoolSetup& setup() const { return setup_; }
  [[nodiscard]] const FairShare& fair_share() const { return setup_.fair_share; }

  // The empty name stands for the first pool or queue. An unknown name gives an invalid id.
  [[nodiscard]] PoolId FindPool(std::string_view name) const { return Find(pool_ids_, name); }
  [[nodiscard]] QueueId FindQueue(std::string_view name) const { return Find(queue_ids_, name); }

  // Returns the pool that the pod runs for, given the pool of its node.
  [[nodiscard]] PoolId PoolOf(const PodRecord& pod, PoolId owner) const {
    return pod.booking && !pod.booking->pool.empty() ? FindPool(pod.booking->pool) : owner;
  }
  [[nodiscard]] QueueId QueueOf(const PodRecord& pod) const {
    return pod.booking ? FindQueue(pod.booking->queue) : QueueId(0);
  }

  // Returns the values of a node's `pool` on which the gang may run for this pool.
  [[nodiscard]] const std::vector<std::string>& ReachOf(const Gang& gang, PoolId pool) const {
    return gang.preemptible ? pools_[pool].reach : pools_[pool].own;
  }

  // Returns InvalidArgument if the gang names an unknown queue or pool, or a pool twice.
  [[nodiscard]] absl::Status Check(const Gang& gang) const {
    if (!FindQueue(gang.queue).valid())
      return Invalid(R"(gang "{}": unknown queue "{}")", gang.root.name, gang.queue);
    return CheckPools(gang);
  }

  // As Check, but passes over the queue.
  [[nodiscard]] absl::Status CheckPools(const Gang& gang) const {
    const std::string& name = gang.root.name;
    for (auto pool = gang.pools.begin(); pool != gang.pools.end(); ++pool) {
      if (!pool_ids_.contains(*pool))
        return Invalid(R"(gang "{}": unknown pool "{}")", name, *pool);
      if (std::find(gang.pools.begin(), pool, *pool) != pool)
        return Invalid(R"(gang "{}": the pool "{}" is repeated)", name, *pool);
    }
    return absl::OkStatus();
  }

  [[nodiscard]] bool MayUse(const Gang& gang, PoolId pool) const {
    return gang.pools.empty() ||
           std::find(gang.pools.begin(), gang.pools.end(), pools_[pool].name) != gang.pools.end();
  }

 private:
  static constexpr double kMostFactor = 1e18;  // so that no sum or product overflows

  PoolTable() = default;

  absl::Status AddAll(const PoolSetup& setup) {
    absl::Status status = CheckFairShare(setup.fair_share);
    for (const Pool& pool : setup.pools.empty() ? std::vector<Pool>{{kDefaultName}} : setup.pools)
      status.Update(AddPool(pool, setup.pools));
    for (const Queue& queue :
         setup.queues.empty() ? std::vector<Queue>{{kDefaultName}} : setup.queues)
      status.Update(AddQueue(queue));
    std::size_t order = 0;
    for (const auto& entry : queue_ids_) queues_[entry.second].order = order++;
    setup_ = setup;
    return status;
  }

  template <class Key>
  static Key Find(const std::map<std::string, Key, std::less<>>& ids, std::string_view name) {
    if (name.empty()) return Key(0);
    const auto found = ids.find(name);
    return found == ids.end() ? Key() : found->second;
  }

  static absl::Status CheckFairShare(const FairShare& rules) {
    const auto is_amount = [](double value) { return value >= 0 && value <= kMostFactor; };
    if (!is_amount(rules.protected_fraction))
      return Invalid(
          "fairShare: protectedFraction is {}, and must be a number from 0 to the limit of {}",
          rules.protected_fraction, kMostFactor);
    for (const auto& [name, multiplier] : rules.resources) {
      if (!is_amount(multiplier))
        return Invalid(
            R"(fairShare: the multiplier of "{}" is {}, and must be a number from 0 to the limit of {})",
            name, multiplier, kMostFactor);
    }
    return absl::OkStatus();
  }

  absl::Status AddPool(const Pool& pool, const std::vector<Pool>& all) {
    if (pool.name.empty()) return Invalid("a pool has no name");
    const PoolId id(pools_.size());
    if (pool_ids_.contains(pool.name)) return Invalid(R"(the pool "{}" is repeated)", pool.name);
    PoolEntry entry{.name = pool.name, .own = {pool.name}};
    if (pools_.empty()) entry.own.emplace_back();
    entry.reach = entry.own;
    for (const std::string& name : pool.away_pools) {
      const auto lender = pool_ids_.find(name);
      if (lender == pool_ids_.end()) {
        const bool is_later = std::any_of(all.begin(), all.end(),
                                          [&](const Pool& each) { return each.name == name; });
        return is_later ? Invalid(R"(pool "{}": its lender "{}" is not listed before it)",
                                  pool.name, name)
                        : Invalid(R"(pool "{}": awayPools: unknown pool "{}")", pool.name, name);
      }
      PoolEntry& lends = pools_[lender->second];
      if (!lends.borrowers.empty() && lends.borrowers.back() == id)
        return Invalid(R"(pool "{}": awayPools: the pool "{}" is repeated)", pool.name, name);
      lends.borrowers.push_back(id);
      entry.reach.insert(entry.reach.end(), lends.own.begin(), lends.own.end());
    }
    pool_ids_.emplace(pool.name, id);
    pools_.push_back(std::move(entry));
    return absl::OkStatus();
  }

  absl::Status AddQueue(const Queue& queue) {
    if (queue.name.empty()) return Invalid("a queue has no name");
    if (!std::isfinite(queue.weight) || queue.weight <= 0)
      return Invalid(R"(queue "{}": weight is {}, and must be positive)", queue.name, queue.weight);
    if (queue.weight > kMostFactor || queue.weight < 1 / kMostFactor)
      return Invalid(R"(queue "{}": weight is {}, past the limit of {} to {})", queue.name,
                     queue.weight, 1 / kMostFactor, kMostFactor);
    for (const auto& [name, fraction] : queue.limits) {
      if (std::isnan(fraction) || fraction < 0 || fraction > 1)
        return Invalid(R"(queue "{}": the limit of "{}" is {}, and must be a fraction from 0 to 1)",
                       queue.name, name, fraction);
    }
    if (!queue_ids_.try_emplace(queue.name, queues_.size()).second)
      return Invalid(R"(the queue "{}" is repeated)", queue.name);
    queues_.push_back({queue});
    return absl::OkStatus();
  }

  IdVector<PoolId, PoolEntry> pools_;
  IdVector<QueueId, QueueEntry> queues_;
  std::map<std::string, PoolId, std::less<>> pool_ids_;
  std::map<std::string, QueueId, std::less<>> queue_ids_;
  PoolSetup setup_;
};

// One pool of a table, or with no table a cluster in which pools play no part.
struct PoolRef {
  const PoolTable* table = nullptr;
  PoolId id;

  // Returns what a hold or a pod of this pool says for it. That is empty unless there are several.
  [[nodiscard]] std::string Label() const {
    return table != nullptr && table->pools().size() > 1 ? table->pools()[id].name : std::string();
  }
};

}  // namespace gangfit::detail
