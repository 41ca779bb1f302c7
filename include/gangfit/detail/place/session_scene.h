#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/place/scene.h"
#include "gangfit/detail/state/overlay.h"

namespace gangfit::detail {

// The pods of a session: those of its state, and those of its applied plans.
class SessionScene final : public Scene {
 public:
  SessionScene(State& state, Overlay& overlay) : Scene(state), state_(&state), overlay_(&overlay) {}

  [[nodiscard]] std::vector<GangPod> PodsOf(const std::string& gang) const override {
    return overlay_->PodsOf(gang);
  }

  [[nodiscard]] std::vector<const Group*> GangsWithKey(const std::string& key) const override {
    std::vector<const Group*> roots;
    state_->gangs().ForEachWithKey(key, [&](const Group& root) { roots.push_back(&root); });
    return roots;
  }

  PodsOnNodes PodsBesides(const std::string& gang, std::deque<PodRecord>& stand_ins) override {
    PodsOnNodes pods;
    for (std::size_t i = 0; i < state_->nodes().size(); ++i) {
      if (!state_->nodes()[Slot(i)]) continue;
      for (const Resident& each : state_->residents().On(Slot(i))) {
        if (each.pod->gang != gang) pods.emplace_back(Slot(i), each.pod);
      }
    }
    for (const auto& [other, plans] : overlay_->applied()) {
      if (other == gang) continue;
      for (const auto& plan : plans) {
        for (const AppliedPlan::Pod& pod : plan->pods)
          pods.emplace_back(pod.node, &stand_ins.emplace_back(StandIn(*plan, pod)));
      }
    }
    return pods;
  }

  void WithPlan(const Gang& gang, const Plan& plan, absl::FunctionRef<void()> work) override {
    const auto run = [&] {
      work();
      return absl::OkStatus();
    };
    (plan.pods.empty() ? overlay_->WithoutVictims(plan, run)
                       : overlay_->WithApplied(gang, plan, run))
        .IgnoreError();
  }

  void ExpectNodes(std::vector<Slot>&& nodes) override { overlay_->ExpectNodes(std::move(nodes)); }

 private:
  // It has no name, like the pod, so that a barrier of such a pod finds it.
  static PodRecord StandIn(const AppliedPlan& plan, const AppliedPlan::Pod& pod) {
    PodRecord record{.demand = plan.DemandOf(pod)};
    const absl::Span<const DeviceUse> uses = plan.DevicesOf(pod);
    const absl::Span<const Share> shares = plan.SharesOf(pod);
    if (!uses.empty())
      record.devices = std::make_unique<const PodDevices>(
          PodDevices{{uses.begin(), uses.end()}, {shares.begin(), shares.end()}});
    return record;
  }

  State* state_;
  Overlay* overlay_;
};

}  // namespace gangfit::detail
