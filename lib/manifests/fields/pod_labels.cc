#include "lib/manifests/fields/pod_labels.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "lib/manifests/fields/pod_terms.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

bool IsKept(std::string_view annotation) {
  return annotation == kVolcanoGroupKey.substr(1) || annotation == kKaiGroupKey.substr(1) ||
         annotation == "volcano.sh/preemptable" || annotation.starts_with("gpu-") ||
         annotation.starts_with("scheduling.volcano.sh/") ||
         annotation.starts_with("gang.scheduling.koordinator.sh/") ||
         annotation.starts_with("kueue.x-k8s.io/");
}

void AddAnnotations(const Field& annotations, PodLabels& labels) {
  for (const Field& annotation : annotations.Members()) {
    const std::string_view key = annotation.key();
    if (IsKept(key)) labels.Add(std::string("@").append(key), annotation.TextView());
    if (key == "scheduling.volcano.sh/group-name")
      labels.Add(kVolcanoGroupKey, annotation.TextView());
    // Older controllers write these as annotations only.
    if (key == "volcano.sh/task-spec" || key == "batch.kubernetes.io/job-completion-index") {
      if (!labels.Find(key)) labels.Add(key, annotation.TextView());
    }
  }
}

}  // namespace

PodLabels ReadPodLabels(std::string_view name_space, const Field& metadata, const Field& spec) {
  PodLabels labels;
  labels.Add(kNamespaceKey, name_space);
  for (const Field& label : metadata["labels"].Members()) labels.Add(label.key(), label.TextView());
  AddAnnotations(metadata["annotations"], labels);
  for (const Field& owner : metadata["ownerReferences"].Items()) {
    const std::string_view version = owner["apiVersion"].TextView();
    std::string key(OwnerKind(version.substr(0, version.find('/')), owner["kind"].TextView()));
    labels.Add(kOwnerKey, key.append("/").append(owner["name"].TextView()));
  }
  const auto add_if_set = [&](std::string_view key, const Field& field) {
    if (!field.TextView().empty()) labels.Add(key, field.TextView());
  };
  add_if_set(kSchedulerKey, spec["schedulerName"]);
  add_if_set(kPriorityClassKey, spec["priorityClassName"]);
  add_if_set(kNativeGroupKey, spec["schedulingGroup"]["podGroupName"]);
  AddHostPorts(spec, labels);
  return labels;
}

std::string_view OwnerKind(std::string_view api_group, std::string_view kind) {
  if (api_group == "batch.volcano.sh" && kind == "Job") return "VolcanoJob";
  return api_group == "kubeflow.org" && kind.ends_with("Job") ? "KubeflowJob" : kind;
}

std::string Qualified(std::string_view name_space, std::string_view name) {
  return name_space == "default" ? std::string(name)
                                 : std::string(name_space).append("/").append(name);
}

PodLabels::PodLabels(const Labels& labels) {
  for (const auto& [key, value] : labels) Add(key, value);
}

void PodLabels::Add(std::string_view key, std::string_view value) {
  const auto whole = [](std::string_view text) { return text.substr(0, text.find('\0')); };
  packed_.append(whole(key)).append(1, '\0').append(whole(value)).append(1, '\0');
}

PodLabels PodLabels::With(std::string_view key, std::string_view value) const {
  PodLabels labels;
  labels.Add(key, value);
  ForEach([&](std::string_view other, std::string_view its_value) {
    if (other != key) labels.Add(other, its_value);
  });
  return labels;
}

std::optional<std::string_view> PodLabels::Find(std::string_view wanted) const {
  std::optional<std::string_view> found;
  ForEach([&](std::string_view key, std::string_view value) {
    if (!found && key == wanted) found = value;
  });
  return found;
}

std::string PodLabels::Text(std::string_view key) const {
  return std::string(Find(key).value_or(""));
}

bool PodLabels::Matches(const AffinityTerm& selector) const {
  return std::all_of(selector.begin(), selector.end(), [&](const LabelRequirement& rule) {
    const std::optional<std::string_view> value = Find(rule.key);
    const bool is_listed =
        value && std::find(rule.values.begin(), rule.values.end(), *value) != rule.values.end();
    if (rule.op == LabelOperator::kIn) return is_listed || value == kVaries;
    if (rule.op == LabelOperator::kNotIn) return !is_listed;
    return value.has_value() == (rule.op != LabelOperator::kDoesNotExist);
  });
}

}  // namespace gangfit::manifests
