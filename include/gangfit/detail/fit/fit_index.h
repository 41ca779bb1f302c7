// The fit index: a bounded cache of FitCounts that follows one State.
//
// Problem: a placement needs to know how many pods of a shape fit on each node and in each domain,
// and must not cost by the size of the cluster.
//
// Method: keep the counts of the shapes that were used last. When a shape is next asked for,
// recount only the nodes that the room's log shows to have changed. What is cached never changes an
// answer or the work charged.
//
// Cost: a new shape takes one pass of the kernel over all nodes. A known one takes O(changed nodes
// * depth of the trees).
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

// How a cluster's fabrics lie in one topology.
struct FabricLayout {
  Tier tier = 0;                // the narrowest at which each fabric lies within one domain
  bool share_a_domain = false;  // whether some domain of that tier has two
  bool share_a_node = false;
};

// Which room is counted: what is free now, or all that is allocatable.
enum class RoomBasis { kFree, kEmptyCluster };

// It is not thread-safe. The state must outlive it, and must not change its topologies.
class FitIndex {
 public:
  // How many shapes are kept between placements. A gang that needs more has them while it is
  // placed.
  static constexpr std::size_t kShapes = 32;
  // Shares come in many more sizes, and cost more to count. Once they are in use, it keeps up to
  // kShapesWithShares shapes, as far as their node counts stay within kCountsWithShares in all.
  static constexpr std::size_t kCountsWithShares = std::size_t{1} << 20U;
  static constexpr std::size_t kShapesWithShares = 512;

  explicit FitIndex(State& state);
  FitIndex(const FitIndex&) = delete;
  FitIndex& operator=(const FitIndex&) = delete;
  FitIndex(FitIndex&&) = delete;
  FitIndex& operator=(FitIndex&&) = delete;
  ~FitIndex();

  // Returns the current counts of a shape, which are valid until the next Trim. Callers that
  // override counts in different ways must ask for different values of `copy`. For the empty
  // cluster, the claims must be `on_empty_devices`.
  FitCounts& Get(const Amounts& demand, const NodeFilter& filter,
                 RoomBasis basis = RoomBasis::kFree, std::size_t copy = 0,
                 const Claims& claims = {}, NodeOrder order = {});

  // Returns the filter's answer for every node. The index keeps it current for as long as the
  // caller keeps the pointer.
  std::shared_ptr<Eligibility> EligibilityOf(const NodeFilter& filter);

  // Returns the resource's appraiser, brought up to date.
  // REQUIRES: no search has pods on the state.
  Appraiser& AppraiserOf(ResourceId resource);

  // Returns how the fabrics lie in the topology. The answer costs a pass over the fabrics' nodes,
  // and is kept until a node changes.
  FabricLayout LayoutOfFabrics(TopologyId topology);

  // Ends a placement, and drops the shapes beyond the bound that were used longest ago.
  void Trim();

  // Call these before and after each change to a node's labels, taints, cordon or existence.
  void BeforeNodeChange(Slot slot);
  void AfterNodeChange(Slot slot);

  // Aborts unless eligibility, the counts that are current and their totals agree with a plain
  // recount. Changes nothing. Does nothing without GANGFIT_CHECKS, or on a state of more than a few
  // hundred nodes or pods.
  // REQUIRES: no search has pods on the state, and no count is overridden.
  void CheckInvariants() const;

 private:
  struct Entry {
    std::unique_ptr<FitCounts> counts;
    RoomBasis basis = RoomBasis::kFree;
    std::size_t copy = 0;
    std::uint64_t last_use = 0;
  };

  std::vector<Entry>::iterator Oldest();

  // Returns an entry for a new shape. If the cache is full, that is the oldest one, unless the
  // current placement uses it.
  Entry& SpareEntry();

  State* state_;
  std::unique_ptr<FitKernel> free_kernel_;
  std::unique_ptr<FitKernel> empty_kernel_;
  std::vector<std::shared_ptr<Eligibility>> filters_;
  std::map<ResourceId, std::unique_ptr<Appraiser>> appraisers_;
  std::vector<Entry> entries_;
  std::map<TopologyId, FabricLayout> fabric_layouts_;
  std::size_t most_shapes_ = kShapes;
  std::uint64_t epoch_ = 0;  // how many placements have ended
};

#ifndef GANGFIT_CHECKS
inline void FitIndex::CheckInvariants() const {}
#endif

}  // namespace gangfit::detail
