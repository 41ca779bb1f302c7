// Kubernetes' own kinds. They have many fields that say nothing about placement, so unknown ones
// are passed over.
#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "gangfit/limits.h"
#include "gangfit/model.h"
#include "gangfit/quantity.h"
#include "lib/manifests/device_annotations.h"
#include "lib/manifests/dialect.h"
#include "lib/manifests/pod_spec.h"
#include "lib/manifests/vgpu.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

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
    if (condition["type"].Text() != "Ready") continue;
    const Field ready = condition["status"];
    if (ready.Text() == "Unknown" || !ready.Bool().value_or(false)) node.unschedulable = true;
  }
  ReadVgpuCards(root["metadata"]["annotations"], node, out.warnings);
  out.device_provider.Read(node, root["metadata"]["annotations"]);
  out.nodes.Add(std::move(node), root.origin());
}

// One, and one more for each accelerator.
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

void ReadStanding(const Field& root, Pod& pod, Collection& out) {
  constexpr std::int64_t kSystemCritical = 2'000'000'000;
  const std::string priority_class = root["spec"]["priorityClassName"].Text();
  const std::optional<std::int64_t> priority =
      root["spec"]["priority"].Integer(INT32_MIN, INT32_MAX);
  if (!priority) out.pod_classes.emplace_back(out.pods.values.size(), priority_class);
  pod.priority = static_cast<std::int32_t>(priority.value_or(0));
  pod.eviction_cost = EvictionCost(pod.requests);
  pod.permanent = static_cast<bool>(root["metadata"]["annotations"]["kubernetes.io/config.mirror"]);
  for (const Field& owner : root["metadata"]["ownerReferences"].Items()) {
    if (owner["kind"].Text() == "DaemonSet") pod.permanent = true;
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
    if (pod.state != PodState::kDone) dialect->Claim(object, root, pod, out);
  }
  if (pod.node.empty()) {
    AddPending(object, root, std::move(pod), labels, out);
    return;
  }
  if (pod.state != PodState::kDone) {
    pod.requests = EffectiveRequests(spec, root["status"]);
    pod.devices = ReadDeviceIds(root["metadata"]["annotations"], out.warnings);
    if (!ReadVgpuHolding(root, pod, out.warnings)) out.nodes_of_unknown_vgpus.insert(pod.node);
    out.repulsions.Add(pod.name, *labels, spec);
  }
  ReadStanding(root, pod, out);
  out.pod_labels.resize(out.pods.values.size());
  out.pod_labels.push_back(labels);
  out.pods.Add(std::move(pod), root.origin());
}

void ReadPriorityClass(const Object& object, const Field& root, Collection& out) {
  using Range = std::numeric_limits<std::int32_t>;
  const auto value = static_cast<std::int32_t>(
      root["value"].Required().Integer(Range::min(), Range::max()).value_or(0));
  if (!out.priority_classes.emplace(object.name, value).second) root.Refuse("is defined twice");
  if (root["globalDefault"].Bool().value_or(false)) out.priority_classes.emplace("", value);
}

}  // namespace

bool IsBuiltIn(const Object& object) {
  if (object.api_group.empty()) return object.kind == "Node" || object.kind == "Pod";
  return object.api_group == "scheduling.k8s.io" && object.kind == "PriorityClass";
}

absl::Status ReadBuiltIn(const Object& object, const Value& value, const Dialects& dialects,
                         Collection& out) {
  Document document = object.Open(value);
  if (object.kind == "Node") {
    ReadNode(object, document.root(), out);
  } else if (object.kind == "Pod") {
    ReadPod(object, document.root(), dialects, out);
  } else {
    ReadPriorityClass(object, document.root(), out);
  }
  return document.status();
}

std::optional<std::int32_t> FindPriority(const Collection& collection, const std::string& name) {
  const auto found = collection.priority_classes.find(name);
  if (found != collection.priority_classes.end()) return found->second;
  if (name.empty()) return 0;
  return std::nullopt;
}

}  // namespace gangfit::manifests
