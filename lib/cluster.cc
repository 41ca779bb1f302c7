// Cluster. Each call that changes it checks all its input first, then applies changes that cannot
// fail, and ends in Committed.
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gangfit/cluster.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/state/convert.h"
#include "gangfit/detail/state/pool_table.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/limits.h"
#include "lib/ledger/booking.h"
#include "lib/ledger/catalog.h"
#include "lib/ledger/checked_plan.h"
#include "lib/ledger/ledger.h"
#include "lib/ledger/live_state.h"
#include "lib/ledger/reserved_gangs.h"
#include "lib/ledger/resource_ids.h"
#include "lib/ledger/sparing.h"
#include "lib/session_impl.h"
#include "lib/sharing_setup.h"
#include "lib/validate/validate.h"

namespace gangfit {

class Cluster::Impl {
 public:
  // Runs `work` under the lock and the guard. `impl` is null if there was no memory for it.
  template <class Work>
  static auto Run(Impl* impl, const Work& work) noexcept -> decltype(work()) {
    if (impl == nullptr) return detail::Failure(absl::StatusCode::kResourceExhausted);
    const std::lock_guard lock(impl->mutex_);
    return detail::Guarded(impl->failure_, work);
  }

  absl::Status Update(const Changes& changes) {
    absl::Status status = detail::Validate(changes);
    if (status.ok()) status = CheckDevices(changes);
    if (status.ok()) status = CheckNodeLimit(changes);
    if (status.ok())
      status = detail::ValidateKeyedLevels(
          changes.gangs, changes.topologies ? *changes.topologies : state().declared_topologies());
    detail::SetupPtr sharing = state().sharing();
    if (status.ok()) status = detail::UpdateSharing(changes, sharing);
    if (status.ok() && changes.now) status = CheckClock(*changes.now);
    detail::PoolsPtr pools = state().pools();
    if (status.ok() && changes.pool_setup) status = ReadPools(*changes.pool_setup, pools);
    if (status.ok())
      status = LearnResources(live_, changes,
                              changes.device_settings ? *changes.device_settings : settings_);
    if (!status.ok()) return status;

    if (sharing != state().sharing()) live_.Apply(std::move(sharing));
    if (pools != state().pools()) live_.Apply(std::move(pools));

    if (changes.device_settings) {
      settings_ = *changes.device_settings;
      catalog_ = detail::NodeCatalog(live_, settings_, now_);
    }
    has_had_nodes_ = has_had_nodes_ || !changes.nodes.empty();
    if (changes.topologies) live_.SetTopologies(*changes.topologies);
    const bool time_passes = changes.now && *changes.now > now_;
    if (time_passes) MoveClock(*changes.now);
    ApplyObjects(changes);
    ApplyBudgets(changes);
    if (time_passes) {
      ledger_.PassDeadlines();
      catalog_.Expire();
    }
    return Committed(absl::OkStatus());
  }

  absl::Status Publish(const InventoryUpdate& update) {
    return Committed(catalog_.Publish(update));
  }

  // Borrows a replica. The session must still replay `missed`, which it can do outside the lock.
  std::unique_ptr<Session::Impl> Open(std::shared_ptr<const detail::ResourceNames>& resources,
                                      std::vector<detail::Change>& missed) {
    resources = state().resources();
    auto session = std::make_unique<Session::Impl>(live_.pool(), state(), missed, ++sessions_);
    if (session->state().now() != now_) missed.emplace_back(now_);
    return session;
  }

  absl::StatusOr<Commitment> Commit(const Gang& gang, const Plan& plan,
                                    const std::vector<std::string>& pod_names,
                                    const PlaceOptions& options, detail::VictimsBy victims) {
    absl::StatusOr<detail::CheckedPlan> checked =
        RecheckPlan(live_.state(), ledger_, gang, plan, pod_names, options, victims);
    if (!checked.ok()) return checked.status();
    return Committed(std::move(Book({&*checked, 1}, live_, ledger_, gangs_).front()));
  }

  absl::StatusOr<std::vector<Commitment>> CommitRound(const PoolSetup& setup,
                                                      const std::vector<GangRequest>& gangs,
                                                      const Round& round,
                                                      const PodNames& pod_names) {
    absl::StatusOr<std::vector<detail::CheckedPlan>> plans =
        RecheckRound(live_.state(), ledger_, setup, gangs, round, pod_names);
    if (!plans.ok()) return plans.status();
    std::vector<Commitment> commitments = Book(absl::MakeSpan(*plans), live_, ledger_, gangs_);
    std::erase_if(commitments,
                  [](const Commitment& each) { return each.reservation == ReservationId{}; });
    return Committed(std::move(commitments));
  }

  absl::Status Advance(ReservationId reservation, LedgerStep step,
                       const std::vector<std::string>& pod_names) {
    return Committed(ledger_.Advance(reservation, step, pod_names));
  }

  absl::Status Reconcile(std::string_view provider, const std::vector<Allocation>& observed) {
    absl::Status status = detail::Validate(observed);
    if (status.ok() && !provider.empty()) status = catalog_.CheckProvider(provider);
    const auto others = [&](const DeviceUse& use) {
      return catalog_.HasIdOutside(provider, use.id);
    };
    if (status.ok()) status = ledger_.Reconcile(observed, others);
    if (!status.ok()) return status;
    catalog_.Enforce(provider);
    for (const Allocation& fact : observed) catalog_.Touch(fact.node);
    return Committed(status);
  }

  [[nodiscard]] DeviceStatus Devices() const {
    DeviceStatus status{.providers = catalog_.Describe()};
    ledger_.Describe(status);
    return status;
  }

  [[nodiscard]] ClusterStats Stats() const {
    ClusterStats stats{.nodes = state().node_count(),
                       .open_sessions = live_.pool()->lent(),
                       .full_copies = live_.pool()->full_copies()};
    for (const auto& [name, pod] : state().pods()) {
      if (pod.record->ids_only()) continue;
      ++(pod.record->reserved ? stats.reserved : stats.pods);
      if (pod.node.valid() && !state().nodes()[pod.node]) stats.stray_pods.emplace_back(name);
    }
    detail::StableSort(stats.stray_pods, std::less<>());
    stats.reservations = ledger_.Reservations();
    for (const auto& [gang, hold] : state().gangs().holds()) stats.holds.push_back(*hold);
    stats.gangs = gangs_.Describe();
    for (const auto& [name, mark] : live_.marks().all()) stats.victims.push_back(name);
    return stats;
  }

 private:
  [[nodiscard]] const detail::State& state() const { return live_.state(); }

  // Ends a call that may have changed the cluster: draws what follows from its changes, and
  // journals all of them.
  template <class Result>
  Result Committed(Result result) {
    SpareVictimsOfGivenUp(live_, ledger_);
    gangs_.ForgetThoseWithoutPods();
    catalog_.ApplyChanges();
    live_.Commit();
    state().CheckInvariants();
    return result;
  }

  void MoveClock(absl::Time now) {
    now_ = now;
    live_.state().Apply(now);  // not through the journal, which a ticking clock would fill
    std::vector<detail::Change> steps;
    for (const auto& [gang, hold] : state().gangs().holds()) {
      if (hold->until <= now) steps.emplace_back(detail::HoldRemoval{gang});
    }
    live_.Apply(std::move(steps));
  }

  // What neither the ledger nor the catalog has a say in goes as one batch, which is faster.
  void ApplyObjects(const Changes& changes) {
    gangs_.Follow(changes);
    live_.state().Expect(changes.nodes.size(), changes.pods.size());
    std::vector<detail::Change> steps;
    steps.reserve(changes.removed_pods.size() + changes.removed_nodes.size() +
                  changes.nodes.size() + changes.pods.size());
    for (const std::string& name : changes.removed_pods) {
      if (ledger_.Has(name)) {
        ledger_.Report(name, nullptr);
      } else {
        steps.emplace_back(detail::PodRemoval{name});
      }
    }
    if (catalog_.has_no_providers()) {
      for (const std::string& name : changes.removed_nodes)
        steps.emplace_back(detail::NodeRemoval{name});
      for (const Node& node : changes.nodes) steps.emplace_back(live_.RecordOf(node));
    } else {
      for (const std::string& name : changes.removed_nodes) catalog_.RemoveNode(name);
      for (const Node& node : changes.nodes) catalog_.SetNode(node);
      for (const Pod& pod : changes.pods) {
        if (!pod.devices.empty()) catalog_.Touch(pod.node);
      }
    }
    for (const Pod& pod : changes.pods) {
      if (ledger_.Has(pod.name)) {
        ledger_.Report(pod.name, gangs_.RecordOf(pod));
      } else {
        steps.emplace_back(gangs_.RecordOf(pod));
      }
    }
    AddGangsAndHolds(changes, steps);
    live_.Apply(std::move(steps));
  }

  void AddGangsAndHolds(const Changes& changes, std::vector<detail::Change>& steps) const {
    for (const std::string& name : changes.removed_gangs)
      steps.emplace_back(detail::GangRemoval{name});
    for (const Group& gang : changes.gangs) steps.emplace_back(detail::ToRecord(gang));
    for (const std::string& gang : changes.removed_holds)
      steps.emplace_back(detail::HoldRemoval{gang});
    for (const Hold& hold : changes.holds) steps.push_back(detail::ToChange(hold, now_));
  }

  // It comes after the pods, since a victim that is now reported as leaving has no mark any more.
  void ApplyBudgets(const Changes& changes) {
    const auto forget = [&](const std::string& name) {
      if (const detail::BudgetPtr old = state().budgets().Find(name)) live_.marks().Forget(*old);
    };
    for (const std::string& name : changes.removed_disruption_budgets) {
      forget(name);
      live_.Apply(detail::BudgetRemoval{name});
    }
    for (const DisruptionBudget& budget : changes.disruption_budgets) {
      forget(budget.name);
      live_.Apply(live_.marks().TakeOff(budget));
    }
  }

  [[nodiscard]] absl::Status CheckDevices(const Changes& changes) const {
    if (changes.device_settings && has_had_nodes_)
      return detail::Unmet("device settings must come before the first node, or with it");
    absl::Status status = detail::CheckNodesAgainst(
        changes.device_settings ? *changes.device_settings : settings_, changes.nodes);
    return status.ok() ? catalog_.CheckIds(changes.nodes) : status;
  }

  [[nodiscard]] absl::Status CheckNodeLimit(const Changes& changes) const {
    std::int64_t nodes = state().node_count();
    if (nodes + std::ssize(changes.nodes) <= limits::kNodes) return absl::OkStatus();
    const std::set<std::string> removed(changes.removed_nodes.begin(), changes.removed_nodes.end());
    for (const std::string& name : removed) nodes -= state().FindNode(name).valid() ? 1 : 0;
    for (const Node& node : changes.nodes) {
      if (!state().FindNode(node.name).valid() || removed.contains(node.name)) ++nodes;
    }
    if (nodes <= limits::kNodes) return absl::OkStatus();
    return detail::TooManyNodes(nodes);
  }

  // A clock never goes back, so one slip of units would end every hold and deadline for good.
  [[nodiscard]] absl::Status CheckClock(absl::Time now) const {
    constexpr absl::Time kYear2000 = absl::FromUnixSeconds(946'684'800);
    if (now <= now_) return absl::OkStatus();
    if (!detail::IsFinite(now)) return detail::Invalid("now is past the limit of the year 2262");
    if (now_ < kYear2000 || now - now_ <= absl::Hours(24 * limits::kClockStepDays))
      return absl::OkStatus();
    return detail::Invalid(
        "now is {} days after the cluster's clock, which is past the limit of {}",
        (now - now_) / absl::Hours(24), limits::kClockStepDays);
  }

  static absl::Status ReadPools(const PoolSetup& setup, detail::PoolsPtr& pools) {
    if (pools && pools->setup() == setup) return absl::OkStatus();
    absl::StatusOr<detail::PoolTable> table = detail::PoolTable::Create(setup);
    if (!table.ok()) return table.status();
    pools = std::make_shared<const detail::PoolTable>(*std::move(table));
    return absl::OkStatus();
  }

  std::mutex mutex_;
  absl::StatusCode failure_ = absl::StatusCode::kOk;
  bool has_had_nodes_ = false;
  absl::Time now_ = absl::UnixEpoch();
  DeviceSettings settings_;
  detail::LiveState live_;
  detail::NodeCatalog catalog_{live_, settings_, now_};
  detail::Ledger ledger_{live_, settings_, now_};
  detail::ReservedGangs gangs_{live_};
  std::uint32_t sessions_ = 0;
};

Cluster::Cluster() {
  try {
    impl_ = std::make_unique<Impl>();
  } catch (const std::exception&) {  // there is no memory, or no source of random numbers
    impl_ = nullptr;
  }
}

Cluster::~Cluster() = default;

absl::Status Cluster::Update(const Changes& changes) {
  return Impl::Run(impl_.get(), [&] { return impl_->Update(changes); });
}

absl::StatusOr<Session> Cluster::OpenSession() {
  std::unique_ptr<Session::Impl> session;
  std::shared_ptr<const detail::ResourceNames> resources;
  std::vector<detail::Change> missed;
  absl::Status status = Impl::Run(impl_.get(), [&] {
    session = impl_->Open(resources, missed);
    return absl::OkStatus();
  });
  if (!status.ok()) return status;
  status = Session::Impl::Run(session.get(), [&] {
    session->replica().Replay(std::move(resources), missed);
    return absl::OkStatus();
  });
  if (!status.ok()) return status;
  return Session(std::move(session));
}

absl::Status Cluster::Publish(const InventoryUpdate& update) {
  return Impl::Run(impl_.get(), [&] { return impl_->Publish(update); });
}

absl::StatusOr<ReservationId> Cluster::Reserve(const Gang& gang, const Plan& plan,
                                               const std::vector<std::string>& pod_names,
                                               const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<ReservationId> {
    const absl::StatusOr<Commitment> commitment =
        impl_->Commit(gang, plan, pod_names, options, detail::VictimsBy::kHost);
    if (!commitment.ok()) return commitment.status();
    return commitment->reservation;
  });
}

absl::StatusOr<Commitment> Cluster::Commit(const Gang& gang, const Plan& plan,
                                           const std::vector<std::string>& pod_names,
                                           const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&] {
    return impl_->Commit(gang, plan, pod_names, options, detail::VictimsBy::kCluster);
  });
}

absl::StatusOr<std::vector<Commitment>> Cluster::CommitRound(const PoolSetup& setup,
                                                             const std::vector<GangRequest>& gangs,
                                                             const Round& round,
                                                             const PodNames& pod_names) {
  return Impl::Run(impl_.get(), [&] { return impl_->CommitRound(setup, gangs, round, pod_names); });
}

absl::Status Cluster::Advance(ReservationId reservation, LedgerStep step,
                              const std::vector<std::string>& pod_names) {
  return Impl::Run(impl_.get(), [&] { return impl_->Advance(reservation, step, pod_names); });
}

absl::Status Cluster::Reconcile(std::string_view provider,
                                const std::vector<Allocation>& observed) {
  return Impl::Run(impl_.get(), [&] { return impl_->Reconcile(provider, observed); });
}

absl::StatusOr<DeviceStatus> Cluster::Devices() const {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<DeviceStatus> { return impl_->Devices(); });
}

absl::StatusOr<ClusterStats> Cluster::Stats() const {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<ClusterStats> { return impl_->Stats(); });
}

}  // namespace gangfit
