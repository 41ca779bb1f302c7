// The sentences about each gang and pool. The text and the page both show these trees.
#pragma once

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "examples/cli/branch.h"
#include "examples/cli/placement_tree.h"
#include "examples/cli/plan.h"
#include "examples/cli/victims.h"
#include "gangfit/advice.h"
#include "gangfit/pools.h"

namespace gangfit::cli {

// Describes the outcomes of one run, which must outlive it.
class OutcomeTrees {
 public:
  // With `advises`, a gang that found no room also gets its near misses and remedies.
  OutcomeTrees(const Run& run, bool advises)
      : placements_(run.cluster), victims_(run), advises_(advises) {}

  // Returns where the gang's pods go and what they evict, or why it is not placed.
  [[nodiscard]] GangTree Of(const Outcome& outcome) const;

  // Returns a text that is equal for placed gangs of one pod that differ only in their names, nodes
  // and victims. For any other outcome it is empty.
  [[nodiscard]] static std::string LonePodLikeness(const Outcome& outcome);

  // Returns one tree for several outcomes that have the same LonePodLikeness.
  [[nodiscard]] Branch OfLonePods(const std::vector<const Outcome*>& outcomes) const;

  [[nodiscard]] const Victims& victims() const { return victims_; }

 private:
  [[nodiscard]] Branch PlacedBranch(const Outcome& outcome) const;
  [[nodiscard]] Branch RemedyBranch(const Gang& gang, const Remedy& remedy) const;
  void AddAdvice(const Outcome& outcome, Branch& root) const;

  PlacementTree placements_;
  Victims victims_;
  bool advises_;
};

// Returns the pool's size, and each queue's use and share of it.
Branch PoolBranch(const PoolUsage& pool);

std::string WordNearMiss(const NearMiss& miss);
std::string WordTime(absl::Time time);

}  // namespace gangfit::cli
