#include "lib/manifests/kubernetes/pods.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "gangfit/limits.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/fields/device_annotations.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_requests.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/manifests/fields/vgpu.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

// Evicting a pod costs one, and one more for each of its accelerators.
std::int32_t EvictionCost(const Resources& requests) {
  constexpr std::array<std::string_view, 7> kKinds = {"gpu",    "tpu",          "npu", "gaudi",
                                                      "neuron", "neurondevice", "i915"};
  std::int64_t cost = 1;
  for (const auto& [name, amount] : requests) {
    const std::string_view kind = std::string_view(name).substr(name.find('/') + 1);
    const bool is_accelerator = std::find(kKinds.begin(), kKinds.end(), kind) != kKinds.end() ||
                                kind.starts_with("mig-") ||
                                (kind.starts_with("Ascend") && !kind.ends_with("-memory"));
    if (is_accelerator) cost += std::min(amount, limits::kNodeDevices);
  }
  return static_cast<std::int32_t>(cost);
}

void ReadEvictionFields(const Field& root, Pod& pod, Collection& out) {
  constexpr std::int64_t kSystemCritical = 2'000'000'000;
  const std::string priority_class = root["spec"]["priorityClassName"].Text();
  const std::optional<std::int64_t> priority =
      root["spec"]["priority"].Integer(INT32_MIN, INT32_MAX);
  if (!priority) out.pod_classes.emplace_back(out.pods.values.size(), priority_class);
  pod.priority = static_cast<std::int32_t>(priority.value_or(0));
  pod.eviction_cost = EvictionCost(pod.requests);
  pod.permanent = static_cast<bool>(root["metadata"]["annotations"]["kubernetes.io/config.mirror"]);
  for (const Field& owner : root["metadata"]["ownerReferences"].Items()) {
    if (owner["kind"].TextView() == "DaemonSet") pod.permanent = true;
  }
  pod.preemptible = !pod.permanent && pod.priority < kSystemCritical &&
                    priority_class != "system-node-critical" &&
                    priority_class != "system-cluster-critical";
}

const PodLabels* ReadLabels(const Object& object, const Field& root, Collection& out) {
  PodLabels labels;
  labels.Add(kNamespaceKey, object.name_space);
  for (const Field& label : root["metadata"]["labels"].Members())
    labels.Add(label.key(), label.Text());
  for (const Field& annotation : root["metadata"]["annotations"].Members()) {
    const std::string_view key = annotation.key();
    if (key == kVolcanoGroupKey.substr(1)) labels.Add(kVolcanoGroupKey, annotation.Text());
    if (key == kKaiGroupKey.substr(1)) labels.Add(kKaiGroupKey, annotation.Text());
    // Older controllers write these as annotations only.
    if (key == "volcano.sh/task-spec" || key == "batch.kubernetes.io/job-completion-index") {
      if (!labels.Find(key)) labels.Add(key, annotation.Text());
    }
    if (AsksForTopology(key)) labels.Add(kAsksForTopologyKey, "");
  }
  for (const auto& [port, field] : ReadHostPorts(root["spec"])) labels.Add(port, "");
  return &*out.label_sets.insert(std::move(labels)).first;
}

// Pods of one controller follow each other, so they mostly share a template.
void AddPending(const Object& object, const Field& root, Pod pod, const PodLabels* labels,
                Collection& out) {
  PodTemplate spec = ReadPodTemplate(root["spec"], root["metadata"]);
  IgnoredRules ignored;
  IgnorePlacementAnnotations(root["metadata"]["annotations"], ignored);
  for (const auto& [field, rule] : ignored) {
    if (!AsksForTopology(field.key())) spec.ignored.push_back(Notice::Of(field, rule));
  }
  const bool is_like_the_last = !out.pending.empty() && *out.pending.back().spec == spec;
  out.pending.push_back({std::move(pod), labels,
                         is_like_the_last ? out.pending.back().spec
                                          : std::make_shared<const PodTemplate>(std::move(spec)),
                         root.origin(), object.sequence});
}

}  // namespace

void ReadPod(const Object& object, const Field& root, const Dialects& dialects, Collection& out) {
  const Field spec = root["spec"].Required();
  const std::string phase = root["status"]["phase"].Text();
  Pod pod{.name = object.Qualify(object.name), .node = spec["nodeName"].Text()};
  if (root["metadata"]["deletionTimestamp"]) pod.state = PodState::kReleasing;
  if (phase == "Succeeded") pod.state = PodState::kDone;
  if (phase == "Failed" || (pod.node.empty() && pod.state != PodState::kRunning)) return;
  const PodLabels* const labels = ReadLabels(object, root, out);
  // Volcano and KAI count a pod that has succeeded toward its gang's minimum.
  if (pod.state == PodState::kDone && !labels->Find(kVolcanoGroupKey) &&
      !labels->Find(kKaiGroupKey))
    return;
  for (const std::unique_ptr<Dialect>& dialect : dialects) {
    if (pod.state != PodState::kDone) dialect->VisitPod(object, root, pod, out);
  }
  if (pod.node.empty()) {
    AddPending(object, root, std::move(pod), labels, out);
    return;
  }
  if (pod.state != PodState::kDone) {
    pod.requests = EffectiveRequests(spec, root["status"]);
    pod.devices = ReadDeviceIds(root["metadata"]["annotations"], out.warnings);
    if (!ReadVgpuAllocation(root, pod, out.warnings)) out.nodes_of_unknown_vgpus.insert(pod.node);
    out.anti_affinity.Add(pod.name, *labels, spec);
  }
  ReadEvictionFields(root, pod, out);
  out.pod_labels.resize(out.pods.values.size());
  out.pod_labels.push_back(labels);
  out.pods.Add(std::move(pod), root.origin());
}

}  // namespace gangfit::manifests
