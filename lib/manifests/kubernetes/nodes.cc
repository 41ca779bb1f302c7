#include "lib/manifests/kubernetes/nodes.h"

#include <utility>

#include "gangfit/model.h"
#include "gangfit/quantity.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/fields/vgpu.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

void ReadNode(const Object& object, const Field& root, Collection& out) {
  const Field status = root["status"];
  const Field room = status["allocatable"] ? status["allocatable"] : status["capacity"];
  Node node{
      .name = object.name,
      .labels = root["metadata"]["labels"].AsLabels(),
      .allocatable = room.AsResources(Rounding::kDown),
      .taints = root["spec"]["taints"].AsTaints(),
      .unschedulable = root["spec"]["unschedulable"].Bool().value_or(false),
      .uid = root["metadata"]["uid"].Text(),
      .resource_version = root["metadata"]["resourceVersion"].Text(),
  };
  for (const Field& condition : status["conditions"].Items()) {
    if (condition["type"].TextView() != "Ready") continue;
    const Field ready = condition["status"];
    if (ready.TextView() == "Unknown" || !ready.Bool().value_or(false)) node.unschedulable = true;
  }
  ReadVgpuCards(root["metadata"]["annotations"], node, out.warnings);
  out.device_provider.Read(node, root["metadata"]["annotations"]);
  out.nodes.Add(std::move(node), root.origin());
}

}  // namespace gangfit::manifests
