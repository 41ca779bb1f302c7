// What the victim search knows of one running pod, and of one running gang.
#pragma once

#include <cstdint>
#include <vector>

#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/preempt/quorum.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

// The order in which pods may be evicted, lowest first. A ceiling is the highest rank that a search
// may evict. A pod is "open" under a ceiling if its rank is no higher and its fate is undecided.
using Rank = std::int64_t;
inline constexpr Rank kNoEviction = INT64_MIN;  // a ceiling that opens no running pod
inline constexpr Rank kNever = INT64_MAX;       // a rank that no ceiling opens

// A pod on a borrowed node ranks below every priority.
constexpr Rank RankOfBorrowed(std::int32_t priority) { return priority - (Rank{1} << 33U); }

using VictimId = Id<struct VictimTag>;

// What has been decided about a pod: nothing yet, that it stays, or that it is evicted.
enum class Fate : std::uint8_t { kOpen, kSpared, kGone };

// A gang with running pods, none of which may be left in a part that is below its minimum.
struct RunningGang {
  Quorum quorum;
  std::vector<VictimId> members;  // by leaf, gone ones included
  std::uint64_t version = 0;      // rises when a member's fate or rank changes
  bool is_logged = true;          // its members' nodes were logged after its last change
  bool came_in_part = false;      // it was first seen with members in a part that is not met
};

// A running pod that a search may consider for eviction.
struct Victim {
  const PodRecord* pod = nullptr;   // null for a member that is never a victim
  const Amounts* demand = nullptr;  // equal to the pod's, and likelier to be in the cache
  Rank rank = kNever;
  RunningGang* gang = nullptr;  // read it through Victims::GangOf
  Slot node;
  VictimId next;  // the next victim on its node
  PartId leaf;    // its copy in the gang's quorum
  std::int32_t cost = 0;
  Fate fate = Fate::kOpen;
  bool names_a_gang = false;  // it has a gang that has not been looked up yet
  bool is_absent = false;     // gone or lifted, so that its room is free

  [[nodiscard]] bool IsOpen(Rank ceiling) const { return fate == Fate::kOpen && rank <= ceiling; }
};

}  // namespace gangfit::detail
