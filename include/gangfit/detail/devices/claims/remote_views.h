// Tells apart the claims of a pod that only remote devices can serve from those that its node does.
//
// Where the two do not compete, pods on other nodes bear only on the first. Nodes that list the
// same remote devices are then alike to those claims, and their pods can be searched for as one
// entry. So the search across nodes grows with the kinds of node, and not with the gang.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "gangfit/detail/devices/claims/assign.h"

namespace gangfit::detail {

// A view is one selection's claims on one list of remote devices. They are found as they are asked
// for, and are valid while the room's devices and shared claims stay as they are.
class RemoteViews {
 public:
  // Stands for no view: some claim that spans nodes could take a device of the node's own.
  static constexpr std::size_t kEntangled = SIZE_MAX;

  // Returns the view that pods with these claims have from the node, or kEntangled.
  // REQUIRES: the claims span nodes.
  std::size_t Of(const DeviceRoom& room, Slot node, const Claims& claims, PackingEffort& effort);

  // Returns claimants of no pods that stand for all with the view. They have only its claims.
  [[nodiscard]] const Claimants& StandIn(std::size_t view) const { return views_[view].second; }

 private:
  std::size_t Classify(const DeviceRoom& room, Slot node, const Claim& last, PackingEffort& effort);

  std::vector<std::pair<Selection, Claimants>> views_;
  std::map<Slot, std::vector<std::pair<Selection, std::size_t>>> known_;
};

}  // namespace gangfit::detail
