// Where one gang is placed: a session's state behind that gang's fences.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/fit/replica.h"
#include "gangfit/detail/place/closed_nodes.h"
#include "gangfit/detail/solver/report/planner.h"
#include "gangfit/detail/state/overlay.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

class PlaceContext {
 public:
  PlaceContext(Replica& replica, Overlay& overlay, const Gang& gang, const PlaceOptions& options)
      : replica_(&replica),
        overlay_(&overlay),
        gang_(&gang),
        options_(&options),
        hold_(state().gangs().FindHold(name())),
        fences_(FencesWithout({})) {}

  [[nodiscard]] PlaceContext With(const PlaceOptions& options) const {
    return {*replica_, *overlay_, *gang_, options};
  }

  [[nodiscard]] State& state() const { return replica_->state(); }
  [[nodiscard]] Overlay& overlay() const { return *overlay_; }
  [[nodiscard]] const Gang& gang() const { return *gang_; }
  [[nodiscard]] const std::string& name() const { return gang_->root.name; }
  [[nodiscard]] const PlaceOptions& options() const { return *options_; }
  [[nodiscard]] const std::vector<ClosedNodes>& closed() const { return fences_; }
  // The gang's own, when it was asked for; null if it has none.
  [[nodiscard]] const HoldPtr& hold() const { return hold_; }

  [[nodiscard]] Neighbours NeighboursWithout(decltype(Neighbours::goes) goes) const {
    return {[this](const std::string& key, const auto& visit) {
              state().gangs().ForEachWithKey(key, visit);
            },
            [this](const std::string& other) { return overlay_->PodsOf(other); },
            options_->use_releasing, std::move(goes)};
  }

  // Were those pods of other owners gone.
  [[nodiscard]] std::vector<ClosedNodes> FencesWithout(decltype(Neighbours::goes) goes) const {
    std::vector<ClosedNodes> closed;
    if (HasKeys(gang_->root))
      closed = FindKeyFences(state(), NeighboursWithout(std::move(goes)), gang_->root);
    AddHoldFence(
        state(), name(), gang_->priority, [](const Hold& /*hold*/) { return false; }, closed);
    return closed;
  }

  // Those that it may hold.
  [[nodiscard]] std::vector<std::string> NotHeldByOthers(std::vector<std::string> nodes) const {
    if (fences_.empty() || fences_.back().cause != Cause::kHeld) return nodes;
    const std::set<std::string_view> held(fences_.back().deny.begin(), fences_.back().deny.end());
    std::erase_if(nodes, [&](const std::string& node) { return held.contains(node); });
    return nodes;
  }

  // Whether the pod has to make room for the gang, if it is on a node that the gang holds.
  [[nodiscard]] bool Yields(const PodRecord& pod) const {
    return pod.guest && pod.preemptible && pod.priority <= gang_->priority && pod.gang != name();
  }

  [[nodiscard]] PodsOnNodes Guests() const {
    PodsOnNodes guests;
    for (const std::string& held :
         hold_ ? absl::MakeConstSpan(hold_->nodes) : absl::Span<const std::string>()) {
      const Slot node = state().FindNode(held);
      if (!node.valid()) continue;
      for (const Resident& each : state().residents().On(node)) {
        if (Yields(*each.pod)) guests.emplace_back(node, each.pod);
      }
    }
    return guests;
  }

  [[nodiscard]] Request RequestOf(absl::Span<const GangPod> members) const {
    return {.state = &state(),
            .index = &replica_->index(),
            .gang = gang_,
            .pods = members,
            .options = options_,
            .closed = fences_,
            .scrap = &replica_->scrap()};
  }

  // The best plan for a variant of the gang, with the members that it has now, on idle room.
  [[nodiscard]] std::optional<Plan> Fit(const Gang& variant, const PlaceOptions& options) const {
    const std::vector<GangPod> members = overlay_->PodsOf(name());
    Request request = RequestOf(members);
    request.gang = &variant;
    request.options = &options;
    Planner planner(request);
    if (!planner.Compile()) return std::nullopt;
    WorkBudget budget = planner.NewMeter();
    Outcome outcome = planner.Solve(budget);
    if (!outcome.best) return std::nullopt;
    Plan plan = planner.Report(std::move(outcome), budget);
    return plan.verdict == Verdict::kPlaced ? std::optional(std::move(plan)) : std::nullopt;
  }

 private:
  Replica* replica_;
  Overlay* overlay_;
  const Gang* gang_;
  const PlaceOptions* options_;
  HoldPtr hold_;
  std::vector<ClosedNodes> fences_;
};

}  // namespace gangfit::detail
