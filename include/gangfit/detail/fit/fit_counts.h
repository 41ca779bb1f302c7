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
#include "gangfit/detail/fit/device_counter.h"
#include "gangfit/detail/fit/domain_counts.h"
#include "gangfit/detail/fit/eligibility.h"
#include "gangfit/detail/fit/kernel.h"
#include "gangfit/detail/fit/node_fits.h"
#include "gangfit/detail/topology/domain_tree.h"

namespace gangfit::detail {

class FitCounts {
 public:
  FitCounts(const Forest& trees, const DeviceRoom& devices) : devices_(&devices) {
    for (const DomainTree& tree : trees) domains_.push_back(DomainCounts(tree, nodes_));
  }
  FitCounts(const FitCounts&) = delete;
  FitCounts& operator=(const FitCounts&) = delete;
  FitCounts(FitCounts&&) = delete;
  FitCounts& operator=(FitCounts&&) = delete;
  ~FitCounts() = default;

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
  absl::Span<const std::int64_t> ByFabric() {
    const auto& fabrics = devices_->fabrics();
    if (by_fabric_.empty()) {
      by_fabric_.resize(fabrics.size());
      for (std::size_t i = 0; i < fabrics.size(); ++i) {
        for (const Slot node : fabrics[FabricId(i)].nodes) by_fabric_[i] += On(node);
      }
    }
    return by_fabric_;
  }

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
             std::shared_ptr<const Eligibility> eligibility, const Room& room, FitKernel& kernel) {
    nodes_.room = &room;
    nodes_.demand = std::move(demand);
    claims_ = claims;
    nodes_.order = order;
    eligibility_ = std::move(eligibility);
    Recount(room, kernel);
  }

  // Catches up with the room's log.
  void Repair(const Room& room, FitKernel& kernel) {
    const bool is_reordered = nodes_.order.appraiser != nullptr && FollowAppraiser(room);
    if (revision_ == room.revision() && !is_reordered) return;
    const auto changed = room.ChangedSince(revision_);
    if (!changed || is_reordered) {
      Recount(room, kernel);
      return;
    }
    nodes_.counts.resize(PaddedSlots(room.slots()));
    for (DomainCounts& counts : domains_) {
      if (counts.built()) counts.Grow();
    }
    if (!by_fabric_.empty()) by_fabric_.resize(devices_->fabrics().size());
    if (claims_.empty() && nodes_.order.appraiser == nullptr) {
      for (const Slot slot : *changed) Set(slot, static_cast<std::int32_t>(PlainFit(room, slot)));
    } else {
      RepairWithDevices(room, *changed);
    }
    revision_ = room.revision();
  }

  // Call this while a node that is about to move or go is still in its domains.
  void Forget(Slot slot) {
    if (slot.index() < nodes_.counts.size()) Set(slot, 0);
  }

 private:
  // Out of line, so that Set stays small enough to be inlined where there are no fabrics.
  [[gnu::noinline]] void AddToFabrics(Slot slot, std::int64_t change) {
    const NodeDevices* const devices = devices_->On(slot);
    if (devices == nullptr) return;
    for (const FabricId fabric : devices->fabrics) by_fabric_[fabric.index()] += change;
  }

  [[nodiscard]] std::int64_t PlainFit(const Room& room, Slot slot) const {
    return eligibility_->Admits(slot) ? room.Fit(slot, demand()) : 0;
  }

  // Returns whether every loss is out of date.
  bool FollowAppraiser(const Room& room) {
    const Appraiser& appraiser = *nodes_.order.appraiser;
    nodes_.losses.resize(room.slots());
    if (std::exchange(price_version_, appraiser.price_version()) != appraiser.price_version()) {
      for (DomainCounts& counts : domains_) counts.ForgetSummaries();
    }
    return std::exchange(mix_version_, appraiser.mix_version()) != appraiser.mix_version();
  }

  // Packing returns to the same nodes often, and a share is dear to count.
  void RepairWithDevices(const Room& room, absl::Span<const Slot> changed) {
    std::vector<bool> seen(nodes_.order.appraiser != nullptr ? room.slots() : 0);
    DeviceCounter counter(*devices_, room, claims_);
    for (const Slot slot : changed) {
      if (!seen.empty() && seen[slot.index()]) continue;
      if (!seen.empty()) seen[slot.index()] = true;
      Set(slot, WithDevices(counter, slot, PlainFit(room, slot)));
    }
  }

  // Also sets the node's loss.
  std::int32_t WithDevices(DeviceCounter& counter, Slot slot, std::int64_t most) {
    const auto [count, is_lower_bound] = counter.On(slot, most);
    if (is_lower_bound) {
      unsure_[slot] = count;
    } else if (!unsure_.empty()) {
      unsure_.erase(slot);
    }
    const auto [appraiser, policy] = nodes_.order;
    if (count > 0 && appraiser != nullptr && appraiser->HasDevices(slot))
      nodes_.losses[slot] = static_cast<float>(appraiser->Loss(slot, policy, demand(), claims_));
    return static_cast<std::int32_t>(count);
  }

  void Recount(const Room& room, FitKernel& kernel) {
    kernel.Count(room, demand(), *eligibility_, nodes_.counts);
    unsure_.clear();
    const bool has_policy = nodes_.order.appraiser != nullptr;
    if (has_policy) FollowAppraiser(room);
    DeviceCounter counter(*devices_, room, claims_);
    for (std::size_t i = 0; (has_policy || !claims_.empty()) && i < room.slots(); ++i) {
      nodes_.counts[Slot(i)] = WithDevices(counter, Slot(i), On(Slot(i)));
    }
    by_fabric_.clear();
    for (DomainCounts& counts : domains_) counts.Clear();
    revision_ = room.revision();
  }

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
