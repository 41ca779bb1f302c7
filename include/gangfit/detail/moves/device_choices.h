// The exact search for moves tries every node for a pod, but takes the devices that FindRoom names
// there. This tells when that may have cost it a plan, so that a refusal is no proof.
#pragma once

#include <algorithm>
#include <vector>

#include "gangfit/detail/moves/draft.h"

namespace gangfit::detail {

// Returns whether the gang tells one free device of a node from another.
inline bool IsPickyAboutDevices(const Group& root) {
  return AnyGroup(root, [](const Group& group) {
    return group.device_domain == DeviceRule::kRequired || group.fabric == DeviceRule::kRequired ||
           !group.shares.empty() || !group.claims.empty();
  });
}

// Returns whether the devices that a mover gets on the node can bear on pods of other nodes.
inline bool MayChooseForOthers(const State& state, const Movers& movers, const Mover& pod,
                               Slot node) {
  const auto needs_a_fabric = [](const Group& group) {
    return group.fabric == DeviceRule::kRequired;
  };
  const auto is_shared = [](const DeviceClaim& claim) { return !claim.shared_as.empty(); };
  const std::vector<DeviceClaim>& claims = pod.leaf->claims;
  return (state.devices().On(node)->pools.size() > 1 &&
          AnyGroup(movers[pod.unit].gang->gang.root, needs_a_fabric)) ||
         std::any_of(claims.begin(), claims.end(), is_shared) ||
         (!claims.empty() && !state.devices().claims().remote_listings.empty());
}

// `refused_goal` is set if the steps were all placed, and only the goal did not hold after them.
inline bool OtherDevicesMightDo(const State& state, const Movers& movers, const Draft& draft,
                                const Goal* refused_goal) {
  struct Chooser {
    const Mover* pod = nullptr;
    Slot node;
    bool is_picky = false;
  };
  std::vector<Chooser> choosers;
  for (const MoveUnitId unit : draft.dismissed()) {
    for (const MoverId id : movers[unit].pods) {
      const Slot node = draft.NodeOf(DraftPodId(id.index()));
      if (state.devices().On(node) == nullptr) continue;
      choosers.push_back({&movers[id], node,
                          !movers[id].record->Shares().empty() ||
                              IsPickyAboutDevices(movers[unit].gang->gang.root)});
    }
  }
  const SeatedGang* const gang = refused_goal != nullptr ? refused_goal->gang() : nullptr;
  const bool is_gang_picky = gang != nullptr && IsPickyAboutDevices(gang->gang().root);
  return std::any_of(choosers.begin(), choosers.end(), [&](const Chooser& one) {
    if (refused_goal != nullptr)
      return is_gang_picky || (gang != nullptr ? one.is_picky : !one.pod->leaf->claims.empty());
    const auto comes_apart = [&](const Chooser& other) {
      return other.node == one.node &&
             (other.pod->unit != one.pod->unit || !CanShareARequest(*other.pod, *one.pod));
    };
    return (choosers.size() > 1 && MayChooseForOthers(state, movers, *one.pod, one.node)) ||
           (one.is_picky && std::any_of(choosers.begin(), choosers.end(), comes_apart));
  });
}

}  // namespace gangfit::detail
