// Checks a plan or a round against the live state, so that it can then be booked without fail.
//
// Checking changes nothing. It tries the victims and the pods on the live state through an Overlay,
// and undoes them.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/commit.h"
#include "gangfit/detail/state/state.h"
#include "lib/ledger/ledger.h"

namespace gangfit::detail {

// What all the pods of one plan run as.
struct Standing {
  std::string pool;
  std::int32_t priority = 0;
  bool guest = false;
};

// Returns the Pod that a planned pod of the gang's `leaf` becomes.
Pod PodOf(const Gang& gang, const Group& leaf, const PlacedPod& planned, const Standing& standing,
          std::string name);

// All that booking one plan changes.
struct CheckedPlan {
  const Gang* gang = nullptr;
  Standing standing;
  std::vector<Pod> pods;            // to reserve
  std::set<std::string> bound;      // the plan's other pods, which are reported already
  std::vector<Eviction> evictions;  // of the victims that still run
  std::optional<Change> hold;       // unless the gang's hold stays as it is
  absl::Span<const NodeMask> masks;
};

// Whether a commit sees to the plan's victims, and so may count on releasing room.
enum class VictimsBy : std::uint8_t { kCluster, kHost };

// As the checks of Cluster::Commit, or with kHost of Cluster::Reserve. The result borrows `gang`
// and the options' masks.
absl::StatusOr<CheckedPlan> RecheckPlan(State& live, const Ledger& ledger, const Gang& gang,
                                        const Plan& plan, const std::vector<std::string>& pod_names,
                                        const PlaceOptions& options, VictimsBy victims);

// As the checks of Cluster::CommitRound. The result borrows `gangs`.
absl::StatusOr<std::vector<CheckedPlan>> RecheckRound(State& live, const Ledger& ledger,
                                                      const PoolSetup& setup,
                                                      const std::vector<GangRequest>& gangs,
                                                      const Round& round,
                                                      const PodNames& pod_names);

}  // namespace gangfit::detail
