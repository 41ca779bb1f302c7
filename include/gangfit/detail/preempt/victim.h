#pragma once

#include <cstdint>
#include <vector>

#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/preempt/quorum.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

// Lower goes first. A ceiling opens the pods up to a rank.
using Rank = std::int64_t;
inline constexpr Rank kNoEviction = INT64_MIN;  // a ceiling that opens none
inline constexpr Rank kNever = INT64_MAX;       // a rank that no ceiling opens

using VictimId = Id<struct VictimTag>;

enum class Fate : std::uint8_t { kOpen, kSpared, kGone };

struct RunningGang {
  Quorum quorum;
  std::vector<VictimId> members;  // by leaf, gone ones included
  std::uint64_t version = 0;      // rises when a member's fate or rank changes
  bool is_logged = true;
  bool came_in_part = false;  // with members in a part that was not met
};

struct Victim {
  const PodRecord* pod = nullptr;   // null for a member that is never a victim
  const Amounts* demand = nullptr;  // equal to the pod's, and likelier to be in the cache
  Rank rank = kNever;
  RunningGang* gang = nullptr;  // read it through Victims::GangOf
  Slot node;
  VictimId next;  // on its node
  PartId leaf;
  std::int32_t cost = 0;
  Fate fate = Fate::kOpen;
  bool names_a_gang = false;  // that has not been looked up yet
  bool is_absent = false;     // gone or lifted, so that its room is free

  [[nodiscard]] bool IsOpen(Rank ceiling) const { return fate == Fate::kOpen && rank <= ceiling; }
};

}  // namespace gangfit::detail
