#include "gangfit/cluster.h"

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <set>
#include <string_view>
#include <utility>

#include "gangfit/detail/cluster/gang_pod.h"
#include "gangfit/detail/cluster/state.h"
#include "gangfit/detail/group_path.h"
#include "gangfit/limits.h"
#include "lib/check.h"
#include "lib/convert.h"
#include "lib/errors.h"
#include "lib/overlay.h"
#include "lib/replica_pool.h"
#include "lib/session_impl.h"
#include "lib/validate.h"

namespace gangfit {

class Cluster::Impl {
 public:
  // Runs `work` under the lock and the guard. `impl` is null if there was no memory for it.
  template <class Work>
  static auto Run(Impl* impl, const Work& work) noexcept -> decltype(work()) {
    if (impl == nullptr) return detail::OutOfMemory();
    const std::lock_guard lock(impl->mutex_);
    return detail::Guarded(impl->broken_, work);
  }

  absl::Status Update(const Changes& changes) {
    if (absl::Status status = detail::Validate(changes); !status.ok()) return status;
    if (absl::Status status = CheckNodeLimit(changes); !status.ok()) return status;
    if (absl::Status status = LearnResources(changes); !status.ok()) return status;

    const detail::ResourceNames& names = *live_.resources();
    std::vector<detail::Change> steps;
    steps.reserve(changes.removed_pods.size() + changes.removed_nodes.size() +
                  changes.nodes.size() + changes.pods.size());
    for (const std::string& name : changes.removed_pods)
      steps.emplace_back(detail::PodRemoval{name});
    for (const std::string& name : changes.removed_nodes)
      steps.emplace_back(detail::NodeRemoval{name});
    for (const Node& node : changes.nodes)
      steps.emplace_back(detail::ToRecord(node, names, packer_));
    for (const Pod& pod : changes.pods) steps.emplace_back(detail::ToRecord(pod, names));
    if (changes.topologies && *changes.topologies != live_.declared_topologies()) {
      live_.SetTopologies(*changes.topologies);
      pool_->InvalidateAll();
    }
    live_.Expect(changes.nodes.size(), changes.pods.size());
    Commit(std::move(steps));
    return absl::OkStatus();
  }

  // The session must still replay `missed`, which it can do outside the lock.
  std::unique_ptr<Session::Impl> Open(std::shared_ptr<const detail::ResourceNames>& resources,
                                      std::vector<detail::Change>& missed) {
    resources = live_.resources();
    return std::make_unique<Session::Impl>(pool_, live_, missed, ++sessions_);
  }

  absl::Status Reserve(const Gang& gang, Plan plan, const std::vector<std::string>& pod_names,
                       const PlaceOptions& options) {
    if (absl::Status status = detail::Validate(gang, options, live_.trees()); !status.ok())
      return status;
    if (absl::Status status = detail::CheckPlaced(gang, plan); !status.ok()) return status;
    const std::set<std::string_view> names(pod_names.begin(), pod_names.end());
    if (pod_names.size() != plan.pods.size() || names.size() != pod_names.size() ||
        names.contains("")) {
      return detail::Invalid("gang \"{}\": its {} pods need as many different names", plan.gang,
                             plan.pods.size());
    }
    // A pod that was reported before its hold counts where it really is.
    std::vector<bool> bound(pod_names.size());
    for (std::size_t i = 0; i < pod_names.size(); ++i) {
      const detail::PodPtr pod = live_.FindPod(pod_names[i]);
      if (!pod) continue;
      if (!MayStandFor(*pod, gang, plan.pods[i])) {
        return absl::AbortedError(fmt::format("the name \"{}\" is taken by {}", pod->name,
                                              pod->reserved ? "a hold" : "another pod"));
      }
      bound[i] = true;
      plan.pods[i].node = pod->node;
      plan.pods[i].devices.assign(pod->Devices().begin(), pod->Devices().end());
    }
    std::vector<detail::GangPod> members = detail::GangPods(live_, plan.gang);
    std::erase_if(members, [&](const detail::GangPod& pod) { return names.contains(pod.name); });
    const absl::Status holds_now = detail::WithReleasingRoom(live_, options.use_releasing, [&] {
      return detail::CheckPlan(live_, members, gang, plan, options.masks, bound);
    });
    live_.Settle();
    if (!holds_now.ok()) return absl::AbortedError(holds_now.message());

    std::vector<detail::Change> holds;
    for (std::size_t i = 0; i < pod_names.size(); ++i) {
      const PlacedPod& pod = plan.pods[i];
      const Group* leaf = detail::FindGroup(gang.root, pod.group);
      if (leaf == nullptr)
        return detail::Invalid(R"(gang "{}" has no group "{}")", plan.gang, pod.group);
      if (bound[i]) continue;
      holds.emplace_back(
          detail::ToRecord({pod_names[i], pod.node, leaf->requests, PodState::kRunning, plan.gang,
                            pod.group, pod.index, pod.devices},
                           *live_.resources(), /*reserved=*/true));
    }
    Commit(std::move(holds));
    return absl::OkStatus();
  }

  [[nodiscard]] ClusterStats Stats() const {
    ClusterStats stats{.nodes = live_.node_count(),
                       .open_sessions = pool_->lent(),
                       .full_copies = pool_->full_copies()};
    for (const auto& [name, pod] : live_.pods()) {
      ++(pod.record->reserved ? stats.reserved : stats.pods);
      if (pod.node.valid() && !live_.nodes()[pod.node]) stats.stray_pods.emplace_back(name);
    }
    std::sort(stats.stray_pods.begin(), stats.stray_pods.end());
    return stats;
  }

 private:
  // Restarted jobs reuse names, so a pod of the right name may be one that is on its way out.
  static bool MayStandFor(const detail::PodRecord& pod, const Gang& gang,
                          const PlacedPod& planned) {
    if (pod.reserved || pod.state == PodState::kReleasing) return false;
    if (pod.gang.empty()) return pod.state == PodState::kRunning;
    return pod.gang == gang.root.name &&
           detail::MemberKey(gang.root, pod.group, pod.index) ==
               detail::MemberKey(gang.root, planned.group, planned.index);
  }

  void Commit(std::vector<detail::Change> steps) {
    live_.ForEachPrefetched(steps, [&](const detail::Change& step) { live_.Apply(step); });
    live_.Settle();
    pool_->Record(std::move(steps), live_);
  }

  [[nodiscard]] absl::Status CheckNodeLimit(const Changes& changes) const {
    std::int64_t nodes = live_.node_count();
    if (nodes + std::ssize(changes.nodes) <= limits::kNodes) return absl::OkStatus();
    const std::set<std::string> removed(changes.removed_nodes.begin(), changes.removed_nodes.end());
    for (const std::string& name : removed) nodes -= live_.FindNode(name).valid() ? 1 : 0;
    for (const Node& node : changes.nodes) {
      if (!live_.FindNode(node.name).valid() || removed.contains(node.name)) ++nodes;
    }
    if (nodes <= limits::kNodes) return absl::OkStatus();
    return detail::Invalid("{} nodes are past the limit of {}", nodes, limits::kNodes);
  }

  // The last step that can refuse a batch.
  absl::Status LearnResources(const Changes& changes) {
    std::shared_ptr<detail::ResourceNames> grown;
    absl::Status status;
    const auto learn = [&](const Resources& resources, std::string_view kind,
                           const std::string& owner) {
      for (const auto& [name, amount] : resources) {
        const detail::ResourceNames& known = grown ? *grown : *live_.resources();
        if (amount == 0 || !status.ok() || known.Find(name).valid()) continue;
        if (std::cmp_greater_equal(known.size(), limits::kResourceNames)) {
          status = detail::Invalid(R"({} "{}": "{}" is past the limit of {} resource names)", kind,
                                   owner, name, limits::kResourceNames);
          continue;
        }
        if (!grown) grown = std::make_shared<detail::ResourceNames>(known);
        grown->Add(name);
      }
    };
    for (const Node& node : changes.nodes) {
      learn(node.allocatable, "node", node.name);
      learn(node.used, "node", node.name);
      for (const Device& device : node.devices) learn({{device.resource, 1}}, "node", node.name);
    }
    for (const Pod& pod : changes.pods) learn(pod.requests, "pod", pod.name);
    if (grown && status.ok()) live_.SetResources(std::move(grown));
    return status;
  }

  std::mutex mutex_;
  bool broken_ = false;
  detail::State live_;
  detail::LabelPacker packer_;
  std::shared_ptr<detail::ReplicaPool> pool_ = std::make_shared<detail::ReplicaPool>();
  std::uint32_t sessions_ = 0;
};

Cluster::Cluster() {
  try {
    impl_ = std::make_unique<Impl>();
  } catch (const std::bad_alloc&) {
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

absl::Status Cluster::Reserve(const Gang& gang, const Plan& plan,
                              const std::vector<std::string>& pod_names,
                              const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&] { return impl_->Reserve(gang, plan, pod_names, options); });
}

absl::StatusOr<ClusterStats> Cluster::Stats() const {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<ClusterStats> { return impl_->Stats(); });
}

}  // namespace gangfit
