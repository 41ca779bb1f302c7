// How many pods of one shape fit on each node, and under each domain of the trees asked for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "gangfit/detail/cluster/resources.h"
#include "gangfit/detail/cluster/room.h"
#include "gangfit/detail/fit/domain_counts.h"
#include "gangfit/detail/fit/eligibility.h"
#include "gangfit/detail/fit/kernel.h"
#include "gangfit/detail/fit/node_fits.h"
#include "gangfit/detail/ids.h"
#include "gangfit/detail/topology/domain_tree.h"

namespace gangfit::detail {

class FitCounts {
 public:
  explicit FitCounts(const Forest& trees) {
    for (const DomainTree& tree : trees) domains_.push_back(DomainCounts(tree, nodes_));
  }
  FitCounts(const FitCounts&) = delete;
  FitCounts& operator=(const FitCounts&) = delete;
  FitCounts(FitCounts&&) = delete;
  FitCounts& operator=(FitCounts&&) = delete;
  ~FitCounts() = default;

  [[nodiscard]] const Amounts& demand() const { return nodes_.demand; }
  [[nodiscard]] const Eligibility& eligibility() const { return *eligibility_; }
  [[nodiscard]] std::int32_t On(Slot slot) const { return nodes_.counts[slot]; }

  DomainCounts& Under(TopologyId topology) {
    DomainCounts& counts = domains_[topology];
    if (!counts.built()) counts.Build();
    return counts;
  }

  // Overrides one node's count. Whoever does so puts the old one back before the next Repair.
  void Set(Slot slot, std::int32_t count) {
    const std::int64_t change = count - std::exchange(nodes_.counts[slot], count);
    if (change == 0 && count == 0) return;  // otherwise its slack may have changed
    for (DomainCounts& counts : domains_) {
      if (counts.built()) counts.Add(slot, change);
    }
  }

  // Starts over with another shape, in the memory of the last.
  void Reset(Amounts demand, std::shared_ptr<const Eligibility> eligibility, const Room& room,
             FitKernel& kernel) {
    nodes_.room = &room;
    nodes_.demand = std::move(demand);
    eligibility_ = std::move(eligibility);
    Recount(room, kernel);
  }

  // Catches up with the room's log.
  void Repair(const Room& room, FitKernel& kernel) {
    if (revision_ == room.revision()) return;
    const auto changed = room.ChangedSince(revision_);
    if (!changed) {
      Recount(room, kernel);
      return;
    }
    nodes_.counts.resize(PaddedSlots(room.slots()));
    for (DomainCounts& counts : domains_) {
      if (counts.built()) counts.Grow();
    }
    for (const Slot slot : *changed) {
      Set(slot,
          eligibility_->Admits(slot) ? static_cast<std::int32_t>(room.Fit(slot, demand())) : 0);
    }
    revision_ = room.revision();
  }

  // Call this while a node that is about to move or go is still in its domains.
  void Forget(Slot slot) {
    if (slot.index() < nodes_.counts.size()) Set(slot, 0);
  }

 private:
  void Recount(const Room& room, FitKernel& kernel) {
    kernel.Count(room, demand(), *eligibility_, nodes_.counts);
    for (DomainCounts& counts : domains_) counts.Clear();
    revision_ = room.revision();
  }

  std::shared_ptr<const Eligibility> eligibility_;
  NodeFits nodes_;
  IdVector<TopologyId, DomainCounts> domains_;
  std::uint64_t revision_ = 0;
};

}  // namespace gangfit::detail
