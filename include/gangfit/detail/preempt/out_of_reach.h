#pragma once

#include <set>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/detail/preempt/reprieve.h"
#include "gangfit/detail/preempt/victims.h"

namespace gangfit::detail {

// Returns the victims that make room on another pool's nodes although their gang does not fall on
// this pool's own. A borrower's pods elsewhere may only go along with their whole gang.
// REQUIRES: the chosen victims are gone.
inline std::vector<VictimId> FindOutOfReach(const Victims& victims,
                                            const std::vector<ChosenVictim>& chosen,
                                            absl::FunctionRef<bool(VictimId)> is_of_another_pool,
                                            absl::FunctionRef<bool(VictimId)> is_on_own_node) {
  std::set<const RunningGang*> leaving;
  std::vector<VictimId> elsewhere;
  for (const auto& [id, is_in_the_way] : chosen) {
    if (!is_in_the_way || !is_of_another_pool(id)) continue;
    if (!is_on_own_node(id)) {
      elsewhere.push_back(id);
    } else if (victims[id].gang != nullptr && !victims[id].gang->quorum.IsMet()) {
      leaving.insert(victims[id].gang);
    }
  }
  std::erase_if(elsewhere, [&](VictimId id) { return leaving.contains(victims[id].gang); });
  return elsewhere;
}

}  // namespace gangfit::detail
