#include "lib/manifests/workload_devices.h"

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/device_policy.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/fields/shared_gpus.h"

namespace gangfit::manifests {
namespace {

using Models = std::map<std::string, std::set<std::string>, std::less<>>;  // by resource

// Removes the cards of nodes on which some pod's cards are unknown. Returns the models of the cards
// that remain.
Models DropUnknownCards(Collection& out) {
  Models models;
  for (Node& node : out.nodes.values) {
    std::erase_if(node.devices, [&](const Device& device) {
      if (!out.unknown_cards.contains({node.name, device.resource})) return false;
      node.allocatable.erase(device.resource);
      return true;
    });
    for (const Device& device : node.devices) models[device.resource].insert(device.model);
  }
  return models;
}

// gpushare's count is a plain resource where no node has its cards.
const GpuFormat* FormatOfLeaf(const Group& leaf, const PodTemplate& pod, const Models& models) {
  if (const GpuFormat* const format = FormatOf(leaf.requests, pod.gpu_annotations)) return format;
  for (const auto& [name, amount] : leaf.requests) {
    const GpuFormat* const format = FormatCounting(name);
    if (format != nullptr && format->resource != name && models.contains(format->resource))
      return format;
  }
  return nullptr;
}

// Device rules bind only requests that are not shared and have one resource. This notes the other
// requests that a hard policy may be meant for.
void NoteUnboundClaims(const DevicePolicy& policy, Group& unit, Workload& workload) {
  std::set<std::string> hard;  // resources
  for (const auto& [resource, rule] : policy.requirements) {
    if (rule == DeviceRule::kRequired || policy.fabric == DeviceRule::kRequired)
      hard.insert(resource);
  }
  if (hard.empty()) return;
  ForEachGroup(unit, [&](const Group& leaf, const std::string& /*path*/) {
    for (const DeviceClaim& claim : leaf.claims) {
      for (const DeviceRequest& request : claim.requests) {
        if (request.resource.empty() ||
            (!claim.shared_as.empty() && hard.contains(request.resource)))
          workload.NoteRule("", "deviceTopology on the request " + request.name);
      }
    }
  });
}

// A pod's own policy covers its partition or sub-group if it is in one, and otherwise the gang.
// Returns the first fault, or the empty string.
std::string AddDevices(Workload& workload, const Models& models) {
  for (const auto& [path, policy] : workload.device_policies) {
    NoteUnboundClaims(policy, GroupAt(workload.root(), path), workload);
    if (const auto idle = ApplyDevicePolicy(policy, GroupAt(workload.root(), path)))
      workload.NoteRule(
          path, detail::Format("deviceTopology on {}, which no request or claim is known to give",
                               *idle));
  }
  for (const auto& [path, pods] : workload.leaves) {
    Group& leaf = GroupAt(workload.root(), path);
    const PodTemplate& pod = *pods.pod;
    if (pod.device_policy) {
      Group& unit = leaf.min_replicas ? leaf : workload.root();
      NoteUnboundClaims(*pod.device_policy, unit, workload);
      if (const auto idle = ApplyDevicePolicy(*pod.device_policy, unit))
        return detail::Format("no pod that volcano.sh/device-topology covers requests {}", *idle);
    }
    const GpuFormat* const format = FormatOfLeaf(leaf, pod, models);
    if (format == nullptr) continue;
    const auto known = models.find(format->resource);
    const std::vector<std::string> names =
        known == models.end() ? std::vector<std::string>()
                              : std::vector(known->second.begin(), known->second.end());
    PodTemplate plain = pod;
    for (const auto& [key, value] : {std::pair("volcano.sh/vgpu-podgroup-policy", "spread"),
                                     {"nvidia.com/numa-bind", "true"}}) {
      const auto rule = plain.gpu_annotations.extract(key);
      if (rule && rule.mapped() == value)
        workload.NoteRule(path, detail::Format("annotation {}", key));
    }
    absl::StatusOr<std::vector<Share>> shares = TakeShares(*format, plain, names, leaf.requests);
    if (!shares.ok()) return detail::CauseOf(shares.status());
    leaf.shares = *std::move(shares);
  }
  return "";
}

}  // namespace

absl::Status AddWorkloadDevices(Collection& out) {
  const Models models = DropUnknownCards(out);
  for (MovableGang& movable : out.around.movables) {
    if (const std::string cause = AddDevices(movable.workload, models); !cause.empty())
      movable.workload.NoteRule("", cause);
  }
  for (Workload& workload : out.workloads) {
    const std::string cause = AddDevices(workload, models);
    if (cause.empty()) continue;
    absl::Status fault =
        workload.input.origin.Refusal(detail::Format(R"(gang "{}": {})", workload.name(), cause));
    if (!workload.is_accepted) return fault;
    out.ignored.push_back(
        detail::Format("{}; the other gangs are planned", std::string(fault.message())));
    workload.Rule(Verdict::kUndecided, Reason::kInvalidGang, std::string(fault.message()));
  }
  return absl::OkStatus();
}

}  // namespace gangfit::manifests
