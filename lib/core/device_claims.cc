// The entry points to the search that gives devices to claims.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/disjoint_sets.h"
#include "gangfit/detail/devices/claims/assign.h"
#include "gangfit/detail/devices/claims/assignment_builder.h"
#include "gangfit/detail/devices/claims/assignment_search.h"
#include "gangfit/detail/devices/claims/largest_first.h"
#include "gangfit/detail/devices/claims/remote_views.h"

namespace gangfit::detail {
namespace {

// Returns the problem's parts in groups, of which no two compete for a lot or for a counter.
std::map<std::size_t, std::vector<std::size_t>> IndependentParts(const AssignmentProblem& problem) {
  // The sets number the parts, then the lots, and then the counters.
  const std::size_t first_lot = problem.parts.size();
  const std::size_t first_counter = first_lot + problem.lots.size();
  DisjointSets sets(first_counter + problem.counters.size());
  for (std::size_t part = 0; part < first_lot; ++part) {
    for (const AssignmentProblem::Need& need : problem.parts[part].needs) {
      for (const AssignmentProblem::Option& option : need) {
        for (const std::size_t lot : option.lots) sets.Join(first_lot + lot, part);
      }
    }
  }
  for (std::size_t lot = 0; lot < problem.lots.size(); ++lot) {
    for (const auto& [counter, amount] : problem.lots[lot].consumes)
      sets.Join(first_counter + counter, first_lot + lot);
  }
  std::map<std::size_t, std::vector<std::size_t>> groups;
  for (std::size_t part = 0; part < first_lot; ++part) groups[sets.LeaderOf(part)].push_back(part);
  return groups;
}

// Returns the problem of just these parts. Each option keeps its lots in their positions.
AssignmentProblem ProblemOfParts(const AssignmentProblem& whole,
                                 const std::vector<std::size_t>& parts) {
  AssignmentProblem problem;
  std::map<std::size_t, std::size_t> lots;
  std::map<std::size_t, std::size_t> counters;
  const auto renumber = [&](std::size_t& lot) {
    const auto [known, added] = lots.try_emplace(lot, lots.size());
    if (added) problem.lots.push_back(whole.lots[lot]);
    lot = known->second;
  };
  for (const std::size_t part : parts) {
    for (AssignmentProblem::Need& need : problem.parts.emplace_back(whole.parts[part]).needs) {
      for (AssignmentProblem::Option& option : need)
        std::for_each(option.lots.begin(), option.lots.end(), renumber);
    }
  }
  for (AssignmentProblem::Lot& lot : problem.lots) {
    for (auto& [counter, amount] : lot.consumes) {
      const auto [known, added] = counters.try_emplace(counter, counters.size());
      if (added) problem.counters.push_back(whole.counters[counter]);
      counter = known->second;
    }
  }
  return problem;
}

absl::Span<const Device> DevicesListedOn(const DeviceRoom& room, Slot node) {
  const NodeDevices* const devices = room.On(node);
  return devices != nullptr ? absl::MakeConstSpan(devices->list->devices())
                            : absl::Span<const Device>();
}

bool ListSameRemoteDevices(absl::Span<const Device> a, absl::Span<const Device> b) {
  const auto is_remote = [](const Device& device) { return device.remote; };
  const auto* y = b.begin();
  for (const Device& device : a) {
    if (!device.remote) continue;
    y = std::find_if(y, b.end(), is_remote);
    if (y == b.end() || *y++ != device) return false;
  }
  return std::none_of(y, b.end(), is_remote);
}

// Returns whether the claim has or could get a device that is not remote, among those listed.
bool MayTakeLocalDevice(const DeviceClaim& claim, absl::Span<const Device> listed,
                        const ClaimBook& book) {
  if (const HeldClaim* const held = book.Find(claim.shared_as)) {
    return std::any_of(held->users.begin(), held->users.end(),
                       [](const auto& device) { return device.first.first.valid(); });
  }
  for (const DeviceRequest& request : claim.requests) {
    for (const Device& device : listed) {
      if (!device.remote && MatchesRequest(request, device)) return true;
    }
  }
  return false;
}

// Returns how many pods the free remote devices could serve, or kMaxFit if a local one matches too.
std::int64_t MostByRequest(const DeviceRoom& room, const DeviceRequest& request) {
  std::set<std::string_view> free;
  for (const NodeDevices& devices : room.nodes()) {
    for (std::size_t i = 0; i < devices.users.size(); ++i) {
      const Device& device = devices.list->devices()[i];
      if (!MatchesRequest(request, device)) continue;
      if (!device.remote) return kMaxFit;
      if (!room.claims().remote_users.contains(device.id)) free.insert(device.id);
    }
  }
  return std::ssize(free) / request.count;
}

}  // namespace

std::size_t RemoteViews::Of(const DeviceRoom& room, Slot node, const Claims& claims,
                            PackingEffort& effort) {
  ++effort.work;
  std::vector<std::pair<Selection, std::size_t>>& known = known_[node];
  for (const auto& [selection, view] : known) {
    if (selection == claims.back().selection) return view;
  }
  return known.emplace_back(claims.back().selection, Classify(room, node, claims.back(), effort))
      .second;
}

std::size_t RemoteViews::Classify(const DeviceRoom& room, Slot node, const Claim& last,
                                  PackingEffort& effort) {
  const absl::Span<const Device> listed = DevicesListedOn(room, node);
  effort.work += std::ssize(listed) + std::ssize(views_);
  const auto is_remote = [&](const DeviceRequest& request) {
    return room.claims().AnyRemoteMatches(request);
  };
  std::vector<DeviceClaim> spanning;
  for (const DeviceClaim& claim : last.selection.claims()) {
    if (claim.shared_as.empty() &&
        std::none_of(claim.requests.begin(), claim.requests.end(), is_remote))
      continue;
    if (MayTakeLocalDevice(claim, listed, room.claims())) return kEntangled;
    spanning.push_back(claim);
  }
  for (std::size_t view = 0; view < views_.size(); ++view) {
    if (views_[view].first == last.selection &&
        ListSameRemoteDevices(listed, DevicesListedOn(room, StandIn(view).node)))
      return view;
  }
  Claims claims = {last};
  claims.back().selection = {std::move(spanning), /*spans_nodes=*/true};
  views_.emplace_back(last.selection, Claimants{node, std::move(claims), 0});
  return views_.size() - 1;
}

std::int64_t FitClaimants(const DeviceRoom& room, absl::Span<const Claimants* const> all,
                          ClaimScope scope, PackingEffort& effort) {
  AssignmentBuilder builder(room, all, scope);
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
    // The effort counts steps of the other packings, each of which does about this much work.
    constexpr std::int64_t kDeadEndsPerStep = 8;
    const AssignmentOutcome outcome =
        AssignLargestFirst(builder.problem(), kDeadEndsPerStep * effort.most_steps);
    effort.work += outcome.work;
    effort.gave_up = effort.gave_up || outcome.result == AssignmentSearch::Result::kGaveUp;
    if (outcome.result == AssignmentSearch::Result::kFits) {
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
  const AssignmentBuilder builder(room, all, ClaimScope::kCluster);
  if (builder.is_hopeless()) return std::nullopt;
  // Searched together, a dead end on one node would go back through the choices on all others.
  std::vector<AssignmentSearch::Pick> picks;
  for (const auto& [leader, parts] : IndependentParts(builder.problem())) {
    const AssignmentOutcome outcome =
        AssignLargestFirst(ProblemOfParts(builder.problem(), parts), kMostDeadEnds);
    if (outcome.result != AssignmentSearch::Result::kFits) return std::nullopt;
    for (const AssignmentSearch::Pick& pick : outcome.picks)
      picks.emplace_back(pick).part = parts[pick.part];
  }
  return builder.UsesOf(picks);
}

std::int64_t MostByRemoteDevices(const DeviceRoom& room, const Selection& selection) {
  std::int64_t most = kMaxFit;
  for (const DeviceClaim& claim : selection.claims()) {
    for (const DeviceRequest& request : claim.requests) {
      if (!claim.shared_as.empty() || request.all ||
          request.name != WithoutAlternative(request.name) ||
          !room.claims().AnyRemoteMatches(request))
        continue;
      most = std::min(most, MostByRequest(room, request));
    }
  }
  return most;
}

}  // namespace gangfit::detail
