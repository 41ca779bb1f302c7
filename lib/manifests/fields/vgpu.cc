#include "lib/manifests/fields/vgpu.h"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/model.h"
#include "gangfit/quantity.h"
#include "gangfit/wire.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

bool TakeVgpuRequests(Resources& requests) {
  return std::erase_if(requests, [](const auto& request) {
           return request.first.starts_with("volcano.sh/vgpu-");
         }) > 0;
}

WirePod ReadWirePod(const Field& spec, const Field& annotations) {
  WirePod pod;
  for (const Field& annotation : annotations.Members()) {
    const std::string_view key = annotation.key();
    if (key.find("gpu") != std::string_view::npos) pod.annotations.emplace(key, annotation.Text());
  }
  for (const Field& container : spec["containers"].Items())
    pod.limits.push_back(container["resources"]["limits"].AsResources(Rounding::kUp));
  for (const Field& container : spec["initContainers"].Items())
    pod.init_limits.push_back(container["resources"]["limits"].AsResources(Rounding::kUp));
  return pod;
}

void ReadVgpuCards(const Field& annotations, Node& node, std::vector<std::string>& warnings) {
  const Field registered = annotations["volcano.sh/node-vgpu-register"];
  if (!registered) return;
  absl::StatusOr<std::vector<Device>> cards =
      ReadRegistration(kVgpu, {annotations.AsLabels(), node.allocatable});
  if (cards.ok()) {
    node.devices = *std::move(cards);
  } else {
    warnings.push_back(
        registered.Describe(detail::CauseOf(cards.status()) + "; the node takes no vGPU pod"));
  }
}

bool ReadVgpuAllocation(const Field& root, Pod& pod, std::vector<std::string>& warnings) {
  if (!TakeVgpuRequests(pod.requests)) return true;
  absl::StatusOr<WireHolding> holding =
      ReadAllocation(kVgpu, ReadWirePod(root["spec"], root["metadata"]["annotations"]));
  if (!holding.ok()) {
    warnings.push_back(root["metadata"].Describe(detail::CauseOf(holding.status()) +
                                                 "; its node takes no vGPU pod"));
    return false;
  }
  pod.shares = std::move(holding->shares);
  pod.devices.insert(pod.devices.end(), holding->devices.begin(), holding->devices.end());
  return true;
}

}  // namespace gangfit::manifests
