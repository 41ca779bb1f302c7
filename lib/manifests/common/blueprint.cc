#include "lib/manifests/common/blueprint.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"

namespace gangfit::manifests {

std::int64_t Blueprint::size() const {
  std::int64_t pods = 0;
  for (const PodSet& set : sets) pods += set.size();
  return pods;
}

bool Blueprint::RunsWhole() const {
  return std::all_of(sets.begin(), sets.end(), [](const PodSet& set) {
    return !AnyPending(set.members) && std::ssize(set.members) >= set.size();
  });
}

Field Source::Keep(Value value) {
  const std::string subject = "as put together";
  return documents_.emplace_back(values_.emplace_back(std::move(value)), object.file, subject)
      .root();
}

void Source::ReportFaults() const {
  for (const Document& document : documents_) {
    if (!document.status().ok()) root.Refuse(document.status());
  }
}

Members Source::PodsWith(std::string_view label, std::string_view value) const {
  Members found;
  for (const Member& pod : pods) {
    if (absl::EqualsIgnoreCase(pod.labels->Text(label), std::string(value))) found.push_back(pod);
  }
  return found;
}

Field Source::Find(std::string_view section, std::string_view key,
                   const Blueprint& blueprint) const {
  const Field own = metadata[section][key];
  for (std::size_t i = 0; !own && i < blueprint.sets.size(); ++i) {
    if (const Field field = blueprint.sets[i].pod_template["metadata"][section][key]) return field;
  }
  return own;
}

std::int64_t ReadCount(const Field& field, std::int64_t by_default) {
  return field.Integer(0, limits::kGangPods).value_or(by_default);
}

void NoteMissingPods(const Source& source, std::int64_t wanted) {
  const std::int64_t missing = wanted - std::ssize(source.pods);
  if (source.pods.empty() || missing <= 0 ||
      !source.out.missing_pods.emplace(source.pods.front().pod, missing).second)
    return;
  source.out.warnings.push_back(source.root.Describe(
      detail::Format("{} of its {} pods are not in the input, so they are not planned; a quota or "
                     "a webhook may keep them from being made",
                     missing, wanted)));
}

PodLabels LabelsOf(const PodSet& set, const Object& object) {
  PodLabels labels =
      ReadPodLabels(object.name_space, set.pod_template["metadata"], set.pod_template["spec"]);
  for (const auto& [key, value] : set.labels) labels = labels.With(key, value);
  return labels;
}

}  // namespace gangfit::manifests
