// How many pods of one shape fit on each node, and under each domain of the trees asked for.
#pragma once

#include <algorithm>
#include <cstddef>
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

class FitCounts {
 public:
  FitCounts(const Forest& trees, const DeviceRoom& devices);
  FitCounts(const FitCounts&) = delete;
  FitCounts& operator=(const FitCounts&) = delete;
  FitCounts(FitCounts&&) = delete;
  FitCounts& operator=(FitCounts&&) = delete;
  ~FitCounts();

  [[nodiscard]] const Amounts& demand() const { return nodes_.demand; }
  [[nodiscard]] const Claims& claims() const { return claims_; }
  [[nodiscard]] NodeOrder order() const { return nodes_.order; }
  // Whether some count is below `enough`, and only a lower bound.
  [[nodiscard]] bool IsUnsureBelow(std::int64_t enough) const {
    return std::any_of(unsure_.begin(), unsure_.end(),
                       [&](const auto& entry) { return entry.second < enough; });
  }
  [[nodiscard]] const Eligibility& eligibility() const { return *eligibility_; }
  [[nodiscard]] std::int32_t On(Slot slot) const { return nodes_.counts[slot]; }

  DomainCounts& Under(TopologyId topology) {
    DomainCounts& counts = domains_[topology];
    if (!counts.built()) counts.Build();
    return counts;
  }

  // By fabric: the sum over its nodes.
  absl::Span<const std::int64_t> ByFabric();

  // Overrides one node's count. Whoever does so puts the old one back before the next Repair.
  [[gnu::always_inline]] void Set(Slot slot, std::int32_t count) {
    const std::int64_t change = count - std::exchange(nodes_.counts[slot], count);
    if (change == 0 && count == 0) return;  // otherwise its slack may have changed
    for (DomainCounts& counts : domains_) {
      if (counts.built()) counts.Add(slot, change);
    }
    if (!by_fabric_.empty()) AddToFabrics(slot, change);
  }

  // Starts over with another shape, in the memory of the last.
  void Reset(Amounts demand, const Claims& claims, NodeOrder order,
             std::shared_ptr<const Eligibility> eligibility, const Room& room, FitKernel& kernel);

  // Catches up with the room's log.
  void Repair(const Room& room, FitKernel& kernel);

  // Call this while a node that is about to move or go is still in its domains.
  void Forget(Slot slot) {
    if (slot.index() < nodes_.counts.size()) Set(slot, 0);
  }

  // Aborts unless the totals, and the count of each node that has not changed since the last
  // repair, agree with a recount. Defined only with GANGFIT_CHECKS.
  void CheckInvariants() const;

 private:
  void AddToFabrics(Slot slot, std::int64_t change);

  [[nodiscard]] std::int64_t PlainFit(const Room& room, Slot slot) const {
    return eligibility_->Admits(slot) ? room.Fit(slot, demand()) : 0;
  }

  // Returns whether every loss is out of date.
  bool FollowAppraiser(const Room& room);

  // Packing returns to the same nodes often, and a share is dear to count.
  void RepairWithDevices(const Room& room, absl::Span<const Slot> changed);

  // Also sets the node's loss.
  std::int32_t WithDevices(DeviceCounter& counter, Slot slot, std::int64_t most);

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
  std::map<Slot, std::int64_t> unsure_;  // the counts that are only a lower bound
};

}  // namespace gangfit::detail
