#include "lib/manifests/finish_workloads.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/wire.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/device_policy.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/manifests/fields/vgpu.h"
#include "lib/manifests/kubernetes/pod_relations.h"

namespace gangfit::manifests {
namespace {

// Removes the cards of nodes on which some pod's cards are unknown. Returns the models of the cards
// that remain.
std::vector<std::string> DropUnknownVgpuCards(Collection& out) {
  std::set<std::string> models;
  for (Node& node : out.nodes.values) {
    if (out.nodes_of_unknown_vgpus.contains(node.name))
      std::erase_if(node.devices, [](const Device& device) { return device.resource == kVgpu; });
    for (const Device& device : node.devices) {
      if (device.resource == kVgpu) models.insert(device.model);
    }
  }
  return {models.begin(), models.end()};
}

// A pod's own policy covers its partition or sub-group if it is in one, and otherwise the gang.
absl::Status AddDevices(Workload& workload, const std::vector<std::string>& models) {
  absl::Status status;
  const auto refuse = [&](const std::string& cause) {
    status.Update(
        workload.input.origin.Refusal(detail::Format(R"(gang "{}": {})", workload.name(), cause)));
  };
  ForEachGroup(workload.root(), [&](Group& leaf, const std::string& path) {
    const auto own = workload.leaves.find(path);
    if (own == workload.leaves.end()) return;
    const PodTemplate& pod = *own->second.pod;
    if (pod.device_policy) {
      const auto idle =
          ApplyDevicePolicy(*pod.device_policy, leaf.min_replicas ? leaf : workload.root());
      if (idle)
        refuse(detail::Format("no pod that volcano.sh/device-topology covers requests {}", *idle));
    }
    if (pod.vgpu_limits.empty()) return;
    auto shares =
        ReadRequest(kVgpu, {pod.vgpu_annotations, pod.vgpu_limits, pod.vgpu_init_limits}, models);
    if (!shares.ok()) refuse(detail::CauseOf(shares.status()));
    if (shares.ok()) leaf.shares = *std::move(shares);
  });
  return status;
}

// Clears each required level that is broader than a parent's. Schedulers allow one, though it adds
// nothing, and gangfit would refuse it. `narrowest` has the level required so far in each topology.
void DropImpliedLevels(Group& group, const Topology* topology, std::vector<std::size_t> narrowest,
                       const Collection& out) {
  if (!group.topology.empty()) topology = FindTopology(out, group.topology);
  if (const auto level =
          topology != nullptr ? FindLevel(*topology, group.required) : std::nullopt) {
    std::size_t& above =
        narrowest[static_cast<std::size_t>(topology - out.topologies.values.data())];
    if (*level < above) group.required.clear();
    above = std::max(above, *level);
  }
  for (Group& child : group.groups) DropImpliedLevels(child, topology, narrowest, out);
}

// Lists the workload's ignored rules on its gang, and warns of each. The replicas of one manifest
// warn only once.
void ReportIgnored(Workload& workload, std::set<std::string>& warned, Collection& out) {
  for (const auto& [path, leaf] : workload.leaves) {
    for (const Notice& notice : leaf.pod->ignored) workload.notices.emplace_back(path, notice);
  }
  std::set<std::string> listed;
  for (const auto& [path, notice] : workload.notices) {
    const std::string rule =
        path.empty() ? notice.rule : detail::Format("{}: {}", path, notice.rule);
    if (!listed.insert(rule).second) continue;
    workload.input.ignored.push_back(rule);
    if (warned.insert(notice.message).second) out.ignored.push_back(notice.message);
  }
}

}  // namespace

absl::Status FinishWorkloads(Collection& out) {
  const std::vector<std::string> models = DropUnknownVgpuCards(out);
  HonourPodRelations(out);
  std::set<std::string> warned;
  for (Workload& workload : out.workloads) {
    if (absl::Status status = AddDevices(workload, models); !status.ok()) return status;
    const std::vector<Topology>& topologies = out.topologies.values;
    DropImpliedLevels(workload.root(), topologies.empty() ? nullptr : topologies.data(),
                      std::vector<std::size_t>(topologies.size()), out);
    // Nothing is placed for a gang whose pods all run, so none of its rules is broken.
    if (!workload.leaves.empty()) ReportIgnored(workload, warned, out);
    out.gangs.emplace(workload.sequence, std::move(workload.input));
  }
  return absl::OkStatus();
}

}  // namespace gangfit::manifests
