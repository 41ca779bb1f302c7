// The fit index: a bounded cache of FitCounts that follows one State.
//
// A new shape costs one pass of the kernel. After that it is repaired, when next asked for, from
// the nodes that changed meanwhile. What is cached never changes an answer or the work charged.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/fit/appraiser.h"
#include "gangfit/detail/fit/eligibility.h"
#include "gangfit/detail/fit/fit_counts.h"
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

  explicit FitIndex(State& state);
  FitIndex(const FitIndex&) = delete;
  FitIndex& operator=(const FitIndex&) = delete;
  FitIndex(FitIndex&&) = delete;
  FitIndex& operator=(FitIndex&&) = delete;
  ~FitIndex();

  // Current counts, valid until the next Trim. Callers that override counts in different ways ask
  // for different copies. On the empty cluster, claims are on empty devices.
  FitCounts& Get(const Amounts& demand, const NodeFilter& filter, Basis basis = Basis::kFree,
                 std::size_t copy = 0, const Claims& claims = {}, NodeOrder order = {});

  // It follows the state for as long as it is held.
  std::shared_ptr<Eligibility> EligibilityOf(const NodeFilter& filter);

  // Up to date. No trial may have pods on the state.
  Appraiser& AppraiserOf(ResourceId resource);

  // Ends a placement, and drops the shapes beyond the bound that were used longest ago.
  void Trim();

  // Brackets each change to a node's labels, taints, cordon or existence.
  void BeforeNodeChange(Slot slot);
  void AfterNodeChange(Slot slot);

  // Aborts unless eligibility, the counts that are current and their totals agree with a plain
  // recount. Changes nothing. Does nothing without GANGFIT_CHECKS, or on a state of more than a few
  // thousand nodes or pods.
  // REQUIRES: no search has pods on the state, and no count is overridden.
  void CheckInvariants() const;

 private:
  struct Entry {
    std::unique_ptr<FitCounts> counts;
    Basis basis = Basis::kFree;
    std::size_t copy = 0;
    std::uint64_t last_use = 0;
  };

  std::vector<Entry>::iterator Oldest();

  Entry& SpareEntry();

  State* state_;
  std::unique_ptr<FitKernel> free_kernel_;
  std::unique_ptr<FitKernel> empty_kernel_;
  std::vector<std::shared_ptr<Eligibility>> filters_;
  std::map<ResourceId, std::unique_ptr<Appraiser>> appraisers_;
  std::vector<Entry> entries_;
  std::size_t most_shapes_ = kShapes;
  std::uint64_t epoch_ = 0;
};

#ifndef GANGFIT_CHECKS
inline void FitIndex::CheckInvariants() const {}
#endif

}  // namespace gangfit::detail
