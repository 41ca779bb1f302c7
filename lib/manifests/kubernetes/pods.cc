#include "lib/manifests/kubernetes/pods.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/node_rules.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/fields/device_annotations.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_requests.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/manifests/fields/restart.h"
#include "lib/manifests/fields/shared_gpus.h"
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

// A gang counts these toward its size after they have succeeded.
bool CountsWhenDone(const PodLabels& labels) {
  const auto keys = {kVolcanoGroupKey, kKaiGroupKey,
                     std::string_view("jobset.sigs.k8s.io/jobset-name"),
                     std::string_view("training.kubeflow.org/job-name"),
                     std::string_view("kueue.x-k8s.io/pod-group-name")};
  return std::any_of(keys.begin(), keys.end(),
                     [&](std::string_view key) { return labels.Find(key); });
}

// Pods of one controller follow each other, so they mostly share a template.
void AddPending(const Object& object, const Field& root, Pod pod, const PodLabels* labels,
                Collection& out) {
  PodTemplate spec = ReadPodTemplate(root["spec"], root["metadata"]);
  for (VolumeClaim& volume : spec.volumes) {
    if (volume.is_made && spec.is_created) volume = {object.name + "-" + volume.name};
  }
  const bool is_like_the_last = !out.pending.empty() && *out.pending.back().spec == spec;
  PendingPod pending{std::move(pod),
                     labels,
                     is_like_the_last ? out.pending.back().spec
                                      : std::make_shared<const PodTemplate>(std::move(spec)),
                     root.origin(),
                     object.sequence,
                     object.created,
                     root["status"]["nominatedNodeName"].Text()};
  IgnoredRules ignored;
  IgnorePlacementAnnotations(root["metadata"]["annotations"], ignored);
  for (const IgnoredRule& rule : ignored) pending.requests_for_levels.push_back(Notice::Of(rule));
  out.pending.push_back(std::move(pending));
}

// Records what keeps other pods from this one, which is to be the next running pod.
void AddRivalries(const Object& object, const Field& spec, const PodLabels& labels,
                  Collection& out) {
  for (PodTerm& term : ReadRunningTerms(spec)) {
    term.selector = term.selector.For(labels);
    const std::string content = term.key + " " + term.selector.Text();
    out.around.bans.try_emplace(content, Surroundings::Ban{std::move(term)})
        .first->second.pods.push_back(out.pods.values.size());
  }
  for (const Field& volume : spec["volumes"].Items()) {
    if (const Field claim = volume["persistentVolumeClaim"]["claimName"])
      out.claims_in_use.insert(object.Qualify(claim.Text()));
  }
}

bool IsUnready(const Field& status) {
  for (const Field& condition : status["conditions"].Items()) {
    if (condition["type"].TextView() == "Ready")
      return !absl::EqualsIgnoreCase(condition["status"].Text(), "true");
  }
  return status["phase"].TextView() == "Pending";
}

void AddRunning(const Object& object, const Field& root, Pod pod, const PodLabels* labels,
                Collection& out) {
  if (pod.state != PodState::kDone) {
    pod.requests = EffectiveRequests(root["spec"], root["status"]);
    pod.devices = ReadDeviceIds(root["metadata"]["annotations"], out.warnings);
    AddRivalries(object, root["spec"], *labels, out);
    if (IsUnready(root["status"])) out.unready_pods.insert(out.pods.values.size());
  }
  ReadEvictionFields(root, pod, out);
  if (const GpuFormat* const unknown = ReadSharesInUse(root, pod, out.warnings))
    out.unknown_cards.emplace(pod.node, unknown->resource);
  out.around.pod_labels.resize(out.pods.values.size());
  out.around.pod_labels.push_back(labels);
  out.pods.Add(std::move(pod), root.origin());
}

// Records how the last running pod could move. It reads a copy of the pod's document, as a fault
// here only keeps the pod in place.
void AddRestart(Document document, Collection& out) {
  const Pod& pod = out.pods.values.back();
  if (pod.state != PodState::kRunning || pod.permanent) return;
  Restart restart = ReadRestart(document.root());
  if (restart.spec && !document.status().ok()) {
    restart.open_rule = detail::CauseOf(document.status());
    restart.spec = std::make_shared<const PodTemplate>(
        PodTemplate{.leaf = {.requests = pod.requests, .tolerations = {EveryTaint()}}});
  }
  if (restart.spec) {
    std::shared_ptr<const PodTemplate>& last = out.last_specs[out.around.pod_labels.back()];
    if (!last || *last != *restart.spec) last = restart.spec;
    restart.spec = last;
  }
  out.around.restarts.resize(out.pods.values.size() - 1);
  out.around.restarts.push_back(std::move(restart));
}

}  // namespace

absl::Status ReadPod(const Object& object, Document& document, const Dialects& dialects,
                     Collection& out) {
  const Field root = document.root();
  const Field spec = root["spec"].Required();
  const std::string_view phase = root["status"]["phase"].TextView();
  Pod pod{.name = object.Qualify(object.name), .node = spec["nodeName"].Text()};
  if (root["metadata"]["deletionTimestamp"]) pod.state = PodState::kReleasing;
  if (phase == "Succeeded") pod.state = PodState::kDone;
  const auto [labels, is_new] =
      out.around.label_sets.insert(ReadPodLabels(object.name_space, root["metadata"], spec));
  if (is_new) out.owners.AddPod(*labels);
  if (phase == "Failed" || (pod.node.empty() && pod.state != PodState::kRunning) ||
      (pod.state == PodState::kDone && !CountsWhenDone(*labels)))
    return object.is_accepted ? absl::OkStatus() : document.status();
  for (const std::unique_ptr<Dialect>& dialect : dialects) {
    if (pod.state != PodState::kDone) dialect->VisitPod(object, root, pod, out);
  }
  const bool is_pending = pod.node.empty();
  (is_pending ? AddPending : AddRunning)(object, root, std::move(pod), &*labels, out);
  if (!is_pending && out.options->for_moves) AddRestart(document, out);
  if (!object.is_accepted || !absl::IsInvalidArgument(document.status())) return document.status();
  if (is_pending) {
    out.pending.back().fault = detail::CauseOf(document.status());
  } else {
    out.pods.values.back().preemptible = false;
    out.ignored.push_back(
        detail::Format("{}; the rest of the pod counts", detail::CauseOf(document.status())));
  }
  return absl::OkStatus();
}

}  // namespace gangfit::manifests
