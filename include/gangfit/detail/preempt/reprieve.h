// Spares the victims that a placement does not need.
//
// Victims are brought back one at a time, the most valued first, and each stays if the placement is
// still valid. A gang's victims come back together or in a part that leaves nothing below its
// minimum. That takes a few tests of one node for each victim.
#pragma once

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/preempt/victims.h"

namespace gangfit::detail {

// Tells whether a placement is still valid now that the given pod has been put back.
using IsValidBeside = absl::FunctionRef<bool(VictimId)>;

// A pod that a placement evicts.
struct ChosenVictim {
  VictimId id;
  bool is_in_the_way = false;  // otherwise it goes only because its gang would be left in part
};

// Returns whether the placement would be valid with a gone or lifted pod back. The pod stays
// absent.
inline bool CouldStay(Victims& victims, VictimId id, IsValidBeside is_valid) {
  victims.PutBack(id);
  const bool fits = is_valid(id);
  victims.Lift(id);
  return fits;
}

// Brings back all of one gang's victims if they fit, or else as many as leave nothing in part.
inline void ReprieveGang(Victims& victims, const RunningGang& gang, absl::Span<const VictimId> gone,
                         IsValidBeside is_valid) {
  const auto bring_back = [&](VictimId id) {
    const bool fits = CouldStay(victims, id, is_valid);
    if (fits) victims.SetFate(id, Fate::kOpen);
    return fits;
  };
  if (std::count_if(gone.begin(), gone.end(), bring_back) == std::ssize(gone)) return;
  for (const VictimId id : gone) {
    if (victims[id].fate != Fate::kGone && gang.quorum.Broken(victims[id].leaf).valid())
      victims.SetFate(id, Fate::kGone);
  }
  // Some that went again may have taken the room of one that can stay.
  const auto joins = [&](VictimId id) {
    return victims[id].fate == Fate::kGone && !gang.quorum.Broken(victims[id].leaf, 1).valid() &&
           bring_back(id);
  };
  while (std::count_if(gone.begin(), gone.end(), joins) > 0) {
  }
}

// Brings back those of `gone` that leave the placement valid, in that order, with a gang's
// together. After it, no single victim and no gang's victims together could stay.
inline void Reprieve(Victims& victims, absl::Span<const VictimId> gone, IsValidBeside is_valid) {
  std::unordered_map<const RunningGang*, std::vector<VictimId>> by_gang;
  for (const VictimId id : gone) {
    if (victims[id].gang != nullptr) by_gang[victims[id].gang].push_back(id);
  }
  for (const VictimId id : gone) {
    const RunningGang* const gang = victims[id].gang;
    if (gang == nullptr) {
      if (CouldStay(victims, id, is_valid)) victims.SetFate(id, Fate::kOpen);
    } else if (const auto own = by_gang.extract(gang)) {
      ReprieveGang(victims, *gang, own.mapped(), is_valid);
    }
  }
}

// Reprieves the pods that have gone since the mark, those of the highest rank and then the highest
// cost first.
inline void ReprieveSince(Victims& victims, Victims::Mark mark, IsValidBeside is_valid) {
  std::vector<VictimId> gone = victims.GoneSince(mark);
  StableSort(gone, [&](VictimId a, VictimId b) {
    return std::tie(victims[a].rank, victims[a].cost) > std::tie(victims[b].rank, victims[b].cost);
  });
  Reprieve(victims, gone, is_valid);
}

// Returns the pods that have gone since the mark, by name, and says which are in the placement's
// way.
inline std::vector<ChosenVictim> ChosenSince(Victims& victims, Victims::Mark mark,
                                             IsValidBeside is_valid) {
  std::vector<ChosenVictim> chosen;
  // Each is judged beside those that could stay before it: two may fit singly but not together.
  for (const VictimId id : victims.GoneSince(mark)) {
    chosen.push_back({id, !CouldStay(victims, id, is_valid)});
    if (!chosen.back().is_in_the_way) victims.PutBack(id);
  }
  for (const auto& [id, is_in_the_way] : chosen) {
    if (!is_in_the_way) victims.Lift(id);
  }
  return chosen;
}

}  // namespace gangfit::detail
