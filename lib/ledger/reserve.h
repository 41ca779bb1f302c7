// Turns a plan into a reservation, if it passes against the live state.
#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/state/convert.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/detail/state/lent_room.h"
#include "lib/check/neighbours.h"
#include "lib/check/plan.h"
#include "lib/ledger/ledger.h"
#include "lib/validate/validate.h"

namespace gangfit::detail {

// Returns whether a reported pod that has a planned pod's name is that pod. Restarted jobs reuse
// names, so it may instead be one that is on its way out.
inline bool MayStandFor(const PodRecord& pod, const Gang& gang, const GangPaths& paths,
                        const PlacedPod& planned) {
  if (pod.state == PodState::kReleasing) return false;
  if (pod.gang.empty()) return pod.state == PodState::kRunning;
  return pod.gang == gang.root.name &&
         paths.MemberKey(pod.group, pod.index) == paths.MemberKey(planned.group, planned.index);
}

// As Cluster::Reserve.
inline absl::StatusOr<ReservationId> Reserve(State& live, Ledger& ledger, const Gang& gang,
                                             Plan plan, const std::vector<std::string>& pod_names,
                                             const PlaceOptions& options) {
  if (absl::Status status = Validate(gang, options, live.trees()); !status.ok()) return status;
  if (absl::Status status = CheckPlaced(gang, plan); !status.ok()) return status;
  const std::set<std::string_view> names(pod_names.begin(), pod_names.end());
  if (pod_names.size() != plan.pods.size() || names.size() != pod_names.size() ||
      !std::all_of(names.begin(), names.end(), IsPodName)) {
    return Invalid("gang \"{}\": its {} pods need as many different names", plan.gang,
                   plan.pods.size());
  }
  // A pod that was reported before its reservation counts where it really is.
  std::vector<bool> bound(pod_names.size());
  std::set<std::string> bound_names;
  const GangPaths paths(gang.root);
  for (std::size_t i = 0; i < pod_names.size(); ++i) {
    if (ledger.Has(pod_names[i]))
      return Outdated(R"(the name "{}" is taken by a reservation)", pod_names[i]);
    const PodPtr pod = live.FindPod(pod_names[i]);
    if (!pod) continue;
    if (!MayStandFor(*pod, gang, paths, plan.pods[i]))
      return Outdated(R"(the name "{}" is taken by another pod)", pod->name);
    bound[i] = true;
    bound_names.insert(pod->name);
    plan.pods[i].node = pod->node;
    plan.pods[i].devices.assign(pod->Devices().begin(), pod->Devices().end());
  }
  std::vector<GangPod> members = GangPods(live, plan.gang);
  std::erase_if(members, [&](const GangPod& pod) { return names.contains(pod.name); });
  const absl::Status admitted = CheckNeighbours(
      live,
      [&](const std::string& name) { return name == plan.gang ? members : GangPods(live, name); },
      gang, plan, {.releasing = options.use_releasing}, bound);
  if (!admitted.ok()) return absl::AbortedError(admitted.message());
  const absl::Status still_passes = [&] {
    const LentRoom releasing = LentRoom::OfReleasingPods(live, options.use_releasing);
    return CheckPlan(live, members, gang, plan, options.masks, bound);
  }();
  if (!still_passes.ok()) return absl::AbortedError(still_passes.message());

  std::vector<PodPtr> pods;
  for (std::size_t i = 0; i < pod_names.size(); ++i) {
    const PlacedPod& pod = plan.pods[i];
    const Group* leaf = paths.Find(pod.group);
    if (leaf == nullptr) return Invalid(R"(gang "{}" has no group "{}")", plan.gang, pod.group);
    if (bound[i]) continue;
    Pod reserved{pod_names[i], pod.node,  leaf->requests, PodState::kRunning, plan.gang,
                 pod.group,    pod.index, pod.devices,    leaf->shares,       gang.priority};
    reserved.queue = gang.queue;
    reserved.guest = plan.guest;
    pods.push_back(ToRecord(reserved, *live.resources(), /*reserved=*/true));
  }
  if (options.use_releasing) {
    if (absl::Status status = ledger.CheckUnclaimed(pods); !status.ok()) return status;
  }
  return ledger.AddReservation(pods, std::move(bound_names));
}

}  // namespace gangfit::detail
