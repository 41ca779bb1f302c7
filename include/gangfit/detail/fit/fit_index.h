// The fit index: a bounded cache of FitCounts that follows one State.
//
// A new shape costs one pass of the kernel. After that it is repaired, when next asked for, from
// the nodes that changed meanwhile. What is cached never changes an answer or the work charged.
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
#include "gangfit/detail/fit/eligibility.h"
#include "gangfit/detail/fit/fit_counts.h"
#include "gangfit/detail/fit/kernel.h"
#include "gangfit/detail/state/node_filter.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

enum class Basis { kFree, kEmptyCluster };

class FitIndex {
 public:
  // Shapes kept between placements. A gang that needs more has them while it is placed.
  static constexpr std::size_t kShapes = 32;
  // Shares come in many more sizes, and cost more to count. For them it keeps up to this many
  // counts.
  static constexpr std::size_t kCountsWithShares = std::size_t{1} << 20U;
  static constexpr std::size_t kShapesWithShares = 512;

  explicit FitIndex(State& state) : state_(&state) {}

  // Current counts, valid until the next Trim. Callers that override counts in different ways ask
  // for different copies. On the empty cluster, claims are on empty devices.
  FitCounts& Get(const Amounts& demand, const NodeFilter& filter, Basis basis = Basis::kFree,
                 std::size_t copy = 0, const Claims& claims = {}, NodeOrder order = {}) {
    const Room& room = basis == Basis::kFree ? state_->free() : state_->Allocatable();
    FitKernel& kernel = basis == Basis::kFree ? free_kernel_ : empty_kernel_;
    const std::shared_ptr<Eligibility> eligibility = EligibilityOf(filter);
    for (Entry& entry : entries_) {
      if (entry.basis == basis && entry.copy == copy &&
          &entry.counts->eligibility() == eligibility.get() && entry.counts->demand() == demand &&
          entry.counts->order() == order && entry.counts->claims() == claims) {
        entry.last_use = epoch_;
        entry.counts->Repair(room, kernel);
        return *entry.counts;
      }
    }
    Entry& entry = SpareEntry();
    entry.basis = basis;
    entry.copy = copy;
    entry.last_use = epoch_;
    entry.counts->Reset(demand, claims, order, eligibility, room, kernel);
    return *entry.counts;
  }

  // It follows the state for as long as it is held.
  std::shared_ptr<Eligibility> EligibilityOf(const NodeFilter& filter) {
    for (const auto& known : filters_) {
      if (known->filter() != filter) continue;
      known->Grow(state_->nodes().size());
      return known;
    }
    return filters_.emplace_back(std::make_shared<Eligibility>(filter, state_->nodes()));
  }

  // Up to date. No trial may have pods on the state.
  Appraiser& AppraiserOf(ResourceId resource) {
    most_shapes_ =
        std::clamp(kCountsWithShares / (1 + state_->nodes().size()), kShapes, kShapesWithShares);
    Appraiser& appraiser = appraisers_.try_emplace(resource, *state_, resource).first->second;
    appraiser.Follow();
    return appraiser;
  }

  // Ends a placement, and drops the shapes beyond the bound that were used longest ago.
  void Trim() {
    ++epoch_;
    while (entries_.size() > most_shapes_) entries_.erase(Oldest());
    std::erase_if(filters_, [](const auto& filter) { return filter.use_count() == 1; });
  }

  // Brackets each change to a node's labels, taints, cordon or existence.
  void BeforeNodeChange(Slot slot) {
    for (Entry& entry : entries_) entry.counts->Forget(slot);
  }
  void AfterNodeChange(Slot slot) {
    for (const auto& filter : filters_) filter->Update(slot, state_->nodes()[slot].get());
  }

 private:
  struct Entry {
    std::unique_ptr<FitCounts> counts;
    Basis basis = Basis::kFree;
    std::size_t copy = 0;
    std::uint64_t last_use = 0;
  };

  std::vector<Entry>::iterator Oldest() {
    return std::min_element(entries_.begin(), entries_.end(),
                            [](const Entry& a, const Entry& b) { return a.last_use < b.last_use; });
  }

  Entry& SpareEntry() {
    if (entries_.size() >= most_shapes_) {
      if (const auto oldest = Oldest(); oldest->last_use < epoch_) return *oldest;
    }
    return entries_.emplace_back(
        Entry{std::make_unique<FitCounts>(state_->trees(), state_->devices())});
  }

  State* state_;
  FitKernel free_kernel_;
  FitKernel empty_kernel_;
  std::vector<std::shared_ptr<Eligibility>> filters_;
  std::map<ResourceId, Appraiser> appraisers_;
  std::vector<Entry> entries_;
  std::size_t most_shapes_ = kShapes;
  std::uint64_t epoch_ = 0;
};

}  // namespace gangfit::detail
