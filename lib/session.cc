#include "gangfit/session.h"

#include <cstddef>
#include <memory>
#include <utility>

#include "gangfit/detail/advice/capacity.h"
#include "gangfit/detail/advice/explain.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/place/placer.h"
#include "gangfit/detail/round/admit.h"
#include "gangfit/detail/round/round.h"
#include "gangfit/scenario.h"
#include "lib/check/evictions.h"
#include "lib/check/neighbours.h"
#include "lib/check/plan.h"
#include "lib/dump.h"
#include "lib/recycle.h"
#include "lib/session_impl.h"
#include "lib/validate/validate.h"

namespace gangfit {

Session::Session(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

absl::StatusOr<Plan> Session::Place(const Gang& gang, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<Plan> {
    detail::State& state = impl_->state();
    if (auto status = detail::Validate(gang, options, state.trees()); !status.ok()) return status;
    return detail::Placer::Place({impl_->replica(), impl_->overlay(), gang, options});
  });
}

void detail::Recycler::Take(Session& session, Plan plan) noexcept {
  constexpr std::size_t kMostKept = 4096;
  if (session.impl_ && !plan.pods.empty() && plan.pods.capacity() <= kMostKept)
    session.impl_->replica().scrap() = std::move(plan.pods);
}

absl::Status Session::Apply(const Gang& gang, const Plan& plan) {
  return Impl::Run(impl_.get(), [&] {
    absl::Status status = detail::Validate(gang, {}, impl_->state().trees());
    if (status.ok()) status = detail::CheckPlaced(gang, plan);
    return status.ok() ? impl_->overlay().Apply(gang, plan) : status;
  });
}

absl::Status Session::Release(std::string_view gang) {
  return Impl::Run(impl_.get(), [&] {
    impl_->overlay().Release(gang);
    return absl::OkStatus();
  });
}

absl::Status Session::Update(const Changes& changes) {
  return Impl::Run(impl_.get(), [&] {
    if (changes.topologies || !changes.nodes.empty() || !changes.removed_nodes.empty() ||
        changes.device_settings || changes.now || changes.mix ||
        !changes.partition_tables.empty() || !changes.template_tables.empty()) {
      return detail::Invalid(
          "a session changes only pods, gangs and holds; send all else to the cluster");
    }
    absl::Status status = detail::Validate(changes);
    if (status.ok())
      status = detail::ValidateKeyedLevels(changes.gangs, impl_->state().declared_topologies());
    if (status.ok()) impl_->overlay().Update(changes);
    return status;
  });
}

absl::StatusOr<CheckpointId> Session::Checkpoint() {
  return Impl::Run(impl_.get(),
                   [&]() -> absl::StatusOr<CheckpointId> { return impl_->overlay().Checkpoint(); });
}

absl::Status Session::Rollback(CheckpointId checkpoint) {
  return Impl::Run(impl_.get(), [&] { return impl_->overlay().Rollback(checkpoint); });
}

absl::Status Session::Check(const Gang& gang, const Plan& plan, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&] {
    detail::State& state = impl_->state();
    if (auto status = detail::Validate(gang, options, state.trees()); !status.ok()) return status;
    detail::Overlay& overlay = impl_->overlay();
    if (auto status = detail::CheckEvictions(state, overlay, gang, plan, options); !status.ok())
      return status;
    const auto pods_of = [&](const std::string& name) { return overlay.PodsOf(name); };
    if (auto status =
            detail::CheckNeighbours(state, pods_of, gang, plan, {options.use_releasing, true});
        !status.ok())
      return status;
    return overlay.WithoutVictims(plan, [&] {
      const auto members = overlay.PodsOf(gang.root.name);
      return detail::WithReleasingRoom(state, options.use_releasing, [&] {
        return detail::CheckPlan(state, members, gang, plan, options.masks);
      });
    });
  });
}

absl::StatusOr<std::string> Session::Dump(const Gang& gang, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<std::string> {
    const detail::State& state = impl_->state();
    if (auto status = detail::Validate(gang, options, state.trees()); !status.ok()) return status;
    Scenario scenario = detail::ToScenario(state, impl_->overlay());
    scenario.gangs.push_back({gang, options});
    std::erase_if(scenario.running_gangs,
                  [&](const Group& root) { return root.name == gang.root.name; });
    return ToJson(scenario);
  });
}

absl::StatusOr<Explanation> Session::Explain(const Gang& gang, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<Explanation> {
    if (auto status = detail::Validate(gang, options, impl_->state().trees()); !status.ok())
      return status;
    return detail::Explain({impl_->replica(), impl_->overlay(), gang, options});
  });
}

absl::StatusOr<Capacity> Session::Measure(const Gang& gang, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<Capacity> {
    if (auto status = detail::Validate(gang, options, impl_->state().trees()); !status.ok())
      return status;
    return detail::MeasureCapacity({impl_->replica(), impl_->overlay(), gang, options});
  });
}

absl::StatusOr<Round> Session::RunRound(const PoolSetup& setup,
                                        const std::vector<GangRequest>& gangs) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<Round> {
    if (!impl_->overlay().applied().empty())
      return detail::Unmet(R"(a round starts from reported pods, but gang "{}" has applied ones)",
                           impl_->overlay().applied().begin()->first);
    return detail::RunRound(impl_->replica(), setup, gangs);
  });
}

absl::StatusOr<std::vector<PoolPlan>> Session::Admit(const PoolSetup& setup, const Gang& gang,
                                                     const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&] {
    std::unique_ptr<detail::Replica>& emptied = impl_->emptied();
    if (!emptied) emptied = std::make_unique<detail::Replica>(detail::Emptied(impl_->state()));
    return detail::Admit(*emptied, setup, {gang, options});
  });
}

}  // namespace gangfit
