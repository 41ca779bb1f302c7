// How many pods of one shape fit on each node, and under each domain of the trees asked for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/base/room.h"
#include "gangfit/detail/devices/device_fit.h"
#include "gangfit/detail/fit/domain_counts.h"
#include "gangfit/detail/fit/eligibility.h"
#include "gangfit/detail/fit/node_fits.h"
#include "gangfit/detail/topology/domain_tree.h"

namespace gangfit::detail {

class DeviceCounter;
class FitKernel;

// One entry of the fit index. A shape is a pod's demand, its claims and its node filter. The counts
// describe the room as it was at the last Reset or Repair.
class FitCounts {
 public:
  FitCounts(const DomainTrees& trees, const DeviceRoom& devices);
  FitCounts(const FitCounts&) = delete;
  FitCounts& operator=(const FitCounts&) = delete;
  FitCounts(FitCounts&&) = delete;
  FitCounts& operator=(FitCounts&&) = delete;
  ~FitCounts();

  [[nodiscard]] const Amounts& demand() const { return nodes_.demand; }
  [[nodiscard]] const Claims& claims() const { return claims_; }
  [[nodiscard]] NodeOrder order() const { return nodes_.order; }
  // Returns whether some count is below `enough` and is only a lower bound, because its packing ran
  // out of steps.
  [[nodiscard]] bool HasLowerBoundBelow(std::int64_t enough) const {
    return std::any_of(lower_bounds_.begin(), lower_bounds_.end(),
                       [&](const auto& entry) { return entry.second < enough; });
  }
  [[nodiscard]] const Eligibility& eligibility() const { return *eligibility_; }
  [[nodiscard]] std::int32_t On(Slot slot) const { return nodes_.counts[slot]; }

  // Returns the totals in one tree, which are summed on first use.
  DomainCounts& Under(TopologyId topology) {
    DomainCounts& counts = domains_[topology];
    if (!counts.built()) counts.Build();
    return counts;
  }

  // Returns the sum of the counts of each fabric's nodes, indexed by FabricId.
  absl::Span<const std::int64_t> ByFabric();

  // Overrides one node's count, and updates the totals. The caller must put the old count back
  // before the next Repair.
  [[gnu::always_inline]] void Set(Slot slot, std::int32_t count) {
    const std::int64_t change = count - std::exchange(nodes_.counts[slot], count);
    if (change == 0 && count == 0) return;  // otherwise its slack may have changed
    for (DomainCounts& counts : domains_) {
      if (counts.built()) counts.Add(slot, change);
    }
    if (!by_fabric_.empty()) AddToFabrics(slot, change);
  }

  // Counts another shape on every node, reusing the memory of the last.
  void Reset(Amounts demand, const Claims& claims, NodeOrder order,
             std::shared_ptr<const Eligibility> eligibility, const Room& room, FitKernel& kernel);

  // Recounts the nodes that changed since the last call, or all nodes if the room's log is too
  // short.
  void Repair(const Room& room, FitKernel& kernel);

  // Sets a node's count to 0 before it moves or goes.
  // REQUIRES: it is still in its old domains.
  void Forget(Slot slot) {
    if (slot.index() < nodes_.counts.size()) Set(slot, 0);
  }

  // Aborts unless the totals, and the count of each node that has not changed since the last
  // repair, agree with a recount. Defined only with GANGFIT_CHECKS.
  void CheckInvariants() const;

 private:
  void AddToFabrics(Slot slot, std::int64_t change);

  // Returns the node's count if devices are left out of account.
  [[nodiscard]] std::int64_t PlainFit(const Room& room, Slot slot) const {
    return eligibility_->Admits(slot) ? room.Fit(slot, demand()) : 0;
  }

  // Catches up with the appraiser's versions, and returns whether every loss is out of date.
  bool FollowAppraiser(const Room& room);

  // Recounts the changed nodes. Shares are costly to count and the log repeats nodes often, so
  // under a policy each node is counted only once.
  void RepairWithDevices(const Room& room, absl::Span<const Slot> changed);

  // Returns how many of `most` pods the node's devices have room for, and sets the node's loss.
  std::int32_t CountWithDevices(DeviceCounter& counter, Slot slot, std::int64_t most);

  void Recount(const Room& room, FitKernel& kernel);

  std::shared_ptr<const Eligibility> eligibility_;
  const DeviceRoom* devices_;
  Claims claims_;
  std::vector<std::int64_t> by_fabric_;  // empty until it is asked for
  NodeFits nodes_;
  IdVector<TopologyId, DomainCounts> domains_;
  std::uint64_t revision_ = 0;
  std::uint64_t mix_version_ = 0;
  std::uint64_t price_version_ = 0;
  std::map<Slot, std::int64_t> lower_bounds_;  // the counts that are only a lower bound
};

}  // namespace gangfit::detail
