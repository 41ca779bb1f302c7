// Names the request or the constraint of a leaf's claims that keeps more of its pods from fitting.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/devices/claims/requests.h"
#include "gangfit/detail/devices/device_fit.h"
#include "gangfit/detail/fit/fit_counts.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// It borrows its arguments, and looks only at the nodes that the leaf's own filter admits. Each
// request costs a few passes over their devices.
class ClaimShortage {
 public:
  // REQUIRES: the leaf of `counts` has DeviceClaims.
  ClaimShortage(const State& state, const FitCounts& counts) : state_(&state), counts_(&counts) {
    for (std::size_t i = 0; i < state.nodes().size(); ++i) {
      if (state.nodes()[Slot(i)] && counts.eligibility().Admits(Slot(i))) nodes_.emplace_back(i);
    }
  }

  // Returns a remark, or an empty string if no one request or claim is short for so many pods.
  [[nodiscard]] std::string Describe(std::int64_t pods) const {
    constexpr int kMostRequests = 32;
    int requests = 0;
    for (const DeviceClaim& claim : counts_->claims().back().selection.claims()) {
      const std::int64_t needed = claim.shared_as.empty() ? pods : 1;
      for (auto first = claim.requests.begin(); first != claim.requests.end();) {
        if (++requests > kMostRequests) return "";
        const auto end = std::find_if(first, claim.requests.end(), [&](const DeviceRequest& next) {
          return !AreAlternatives(*first, next);
        });
        const DeviceClaim alone{{first, end}};
        if (!Serves(alone, needed)) return WhyShort(alone.requests);
        first = end;
      }
      if (!claim.constraints.empty() && !Serves({claim.requests, claim.constraints}, needed) &&
          Serves({claim.requests}, needed))
        return WhyUnmet(claim);
    }
    return "";
  }

 private:
  // Remote devices count on each node that reaches them, so only "no" is certain.
  [[nodiscard]] bool Serves(DeviceClaim claim, std::int64_t pods) const {
    constexpr std::int64_t kMostSteps = 1'000;
    const Claims claims{{.selection = Selection({std::move(claim)}, /*spans_nodes=*/false)}};
    PackingEffort effort{kMostSteps};
    for (auto node = nodes_.begin(); node != nodes_.end() && pods > 0 && !effort.gave_up; ++node)
      pods -= FitAlone(state_->devices(), state_->free(), *node, claims, pods, effort);
    return pods <= 0 || effort.gave_up;
  }

  // Returns the first device that passes the test and matches one of the requests, or null.
  template <class Test>
  [[nodiscard]] const Device* FindMatch(const std::vector<DeviceRequest>& requests,
                                        const Test& passes) const {
    for (const Slot node : nodes_) {
      const NodeDevices* const listed = state_->devices().On(node);
      if (listed == nullptr) continue;
      for (const Device& device : listed->list->devices()) {
        const auto suits = [&](const DeviceRequest& request) {
          return MatchesRequest(request, device) && passes(request, device);
        };
        if (std::any_of(requests.begin(), requests.end(), suits)) return &device;
      }
    }
    return nullptr;
  }

  [[nodiscard]] std::string WhyShort(const std::vector<DeviceRequest>& alternatives) const {
    const std::string_view name = WithoutAlternative(alternatives.front().name);
    if (FindMatch(alternatives, [](const DeviceRequest&, const Device&) { return true; }) ==
        nullptr)
      return Format("no device matches its request {}", name);
    const Device* const tainted =
        FindMatch(alternatives, [](const DeviceRequest& request, const Device& device) {
          return !ToleratesAll(request.tolerations, device.taints);
        });
    const std::string remark = Format("too few free devices match its request {}", name);
    return tainted == nullptr
               ? remark
               : Format("{}, and some have the taint {}", remark, tainted->taints.front().key);
  }

  [[nodiscard]] std::string WhyUnmet(const DeviceClaim& claim) const {
    for (const DeviceConstraint& constraint : claim.constraints) {
      const auto has_it = [&](const DeviceRequest&, const Device& device) {
        return device.attributes.contains(constraint.attribute);
      };
      for (const DeviceRequest& request : claim.requests) {
        if (request.name == WithoutAlternative(request.name) && Covers(constraint, request.name) &&
            FindMatch({request}, has_it) == nullptr)
          return Format("no device of its request {} has the attribute {}", request.name,
                        constraint.attribute);
      }
    }
    if (claim.constraints.size() > 1) return "too few free devices meet its claim's constraints";
    const DeviceConstraint& only = claim.constraints.front();
    return Format("too few free devices {} in {}", only.distinct ? "differ" : "agree",
                  only.attribute);
  }

  const State* state_;
  const FitCounts* counts_;
  std::vector<Slot> nodes_;
};

}  // namespace gangfit::detail
