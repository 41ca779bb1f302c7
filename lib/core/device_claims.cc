// The entry points to the search that gives devices to claims.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "gangfit/detail/devices/claims/assign.h"
#include "gangfit/detail/devices/claims/assignment_builder.h"
#include "gangfit/detail/devices/claims/assignment_search.h"

namespace gangfit::detail {

std::int64_t FitClaimants(const DeviceRoom& room, absl::Span<const Claimants* const> all,
                          Reach reach, PackingEffort& effort) {
  AssignmentBuilder builder(room, all, reach);
  effort.work += builder.work();
  if (builder.is_hopeless()) return 0;
  std::int64_t most = all.back()->pods;
  const AssignmentSearch untouched(builder.problem());
  builder.ForEachPartOf(all.size() - 1, [&](const AssignmentProblem::Part& part) {
    most = std::min(most, untouched.MostCopies(part));
  });
  std::int64_t fitting = 0;
  for (std::int64_t pods = most; fitting < most; pods = (fitting + most + 1) / 2) {
    builder.ForEachPartOf(all.size() - 1,
                          [&](AssignmentProblem::Part& part) { part.copies = pods; });
    AssignmentSearch search(builder.problem());
    constexpr std::int64_t kDeadEndsPerStep =
        8;  // a step of the other packings does that much more
    const AssignmentSearch::Result result = search.Solve(kDeadEndsPerStep * effort.most_steps);
    effort.work += search.work();
    effort.gave_up = effort.gave_up || result == AssignmentSearch::Result::kGaveUp;
    if (result == AssignmentSearch::Result::kFits) {
      fitting = pods;
    } else {
      most = pods - 1;
    }
  }
  return fitting;
}

std::optional<std::vector<std::vector<DeviceUse>>> AssignDevices(
    const DeviceRoom& room, absl::Span<const Claimants* const> all) {
  constexpr std::int64_t kMostDeadEnds = 2'000'000;  // the solver has found an answer in far fewer
  const AssignmentBuilder builder(room, all, Reach::kCluster);
  AssignmentSearch search(builder.problem());
  if (builder.is_hopeless() || search.Solve(kMostDeadEnds) != AssignmentSearch::Result::kFits)
    return std::nullopt;
  return builder.UsesOf(search);
}

std::int64_t MostByRemoteDevices(const DeviceRoom& room, const Selection& selection) {
  std::int64_t most = kMaxFit;
  for (const DeviceClaim& claim : selection.claims()) {
    for (const DeviceRequest& request : claim.requests) {
      if (!claim.shared_as.empty() || request.all ||
          request.name != WithoutAlternative(request.name) ||
          !room.claims().AnyRemoteMatches(request))
        continue;
      std::set<std::string_view> free;
      bool has_local = false;
      for (const NodeDevices& devices : room.nodes()) {
        for (std::size_t i = 0; i < devices.users.size() && !has_local; ++i) {
          const Device& device = devices.list->devices()[i];
          if (device.attributes.empty() || !MeetsSelector(request.selector, device.attributes))
            continue;
          has_local = !device.remote;
          if (!room.claims().remote_users.contains(device.id)) free.insert(device.id);
        }
      }
      if (!has_local) most = std::min(most, std::ssize(free) / request.count);
    }
  }
  return most;
}

}  // namespace gangfit::detail
