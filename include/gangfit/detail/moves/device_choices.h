// The exact search for moves tries every node for a pod, but takes the devices that FindRoom names
// there. This tells when that may have cost it a plan, so that a refusal is no proof.
#pragma once

#include <algorithm>
#include <vector>

#include "gangfit/detail/moves/draft.h"

namespace gangfit::detail {

// Returns whether the gang needs one fabric, and the node's devices are not all in just one.
inline bool HasAChoiceOfFabric(const Group& root, const NodeDevices& node) {
  const auto differs = [&](const PoolRoom& pool) {
    return pool.fabrics.size() < node.fabrics.size();
  };
  return (node.fabrics.size() > 1 || std::any_of(node.pools.begin(), node.pools.end(), differs)) &&
         AnyGroup(root, [](const Group& group) { return group.fabric == DeviceRule::kRequired; });
}

// Returns whether the gang tells one free device of the node from another.
inline bool IsPickyAboutDevices(const Group& root, const NodeDevices& node) {
  return HasAChoiceOfFabric(root, node) || AnyGroup(root, [&](const Group& group) {
           return (group.device_domain == DeviceRule::kRequired && node.pools.size() > 1) ||
                  !group.shares.empty() || !group.claims.empty();
         });
}

// Returns whether the devices that a mover gets on the node can bear on pods of other nodes.
inline bool MayChooseForOthers(const State& state, const Movers& movers, const Mover& pod,
                               Slot node) {
  const auto is_shared = [](const DeviceClaim& claim) { return !claim.shared_as.empty(); };
  const std::vector<DeviceClaim>& claims = pod.leaf->claims;
  return HasAChoiceOfFabric(movers[pod.unit].gang->gang.root, *state.devices().On(node)) ||
         std::any_of(claims.begin(), claims.end(), is_shared) ||
         (!claims.empty() && !state.devices().claims().remote_listings.empty());
}

// Returns whether a draft that FindRoom refused might be valid with other devices on the same
// nodes. `refused_goal` is set if the steps were all placed, and only the goal did not hold after
// them.
inline bool OtherDevicesMightDo(const State& state, const Movers& movers, const Draft& draft,
                                const Goal* refused_goal) {
  struct Chooser {
    const Mover* pod = nullptr;
    Slot node;
    bool is_picky = false;
  };
  std::vector<Chooser> choosers;
  for (const MoveUnitId unit : draft.moving()) {
    for (const MoverId id : movers[unit].pods) {
      const Slot node = draft.NodeOf(DraftPodId(id.index()));
      if (state.devices().On(node) == nullptr) continue;
      choosers.push_back(
          {&movers[id], node,
           !movers[id].record->Shares().empty() ||
               IsPickyAboutDevices(movers[unit].gang->gang.root, *state.devices().On(node))});
    }
  }
  const GangInPool* const gang = refused_goal != nullptr ? refused_goal->gang() : nullptr;
  return std::any_of(choosers.begin(), choosers.end(), [&](const Chooser& one) {
    if (refused_goal != nullptr && (gang == nullptr || !one.pod->leaf->claims.empty()))
      return !one.pod->leaf->claims.empty();
    if (gang != nullptr)
      return !one.pod->record->Shares().empty() ||
             IsPickyAboutDevices(gang->gang().root, *state.devices().On(one.node));
    const auto comes_apart = [&](const Chooser& other) {
      return other.node == one.node &&
             (other.pod->unit != one.pod->unit || !CanShareARequest(*other.pod, *one.pod));
    };
    return (choosers.size() > 1 && MayChooseForOthers(state, movers, *one.pod, one.node)) ||
           (one.is_picky && std::any_of(choosers.begin(), choosers.end(), comes_apart));
  });
}

}  // namespace gangfit::detail
