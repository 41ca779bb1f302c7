#include "lib/manifests/common/workloads.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/origin.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/patches.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

constexpr std::string_view kMovesAnnotation = "gangfit.github.io/moves";

std::optional<Moves> StatedMoves(const Field& root) {
  const std::string_view moves = root["metadata"]["annotations"][kMovesAnnotation].TextView();
  if (moves == "whole") return Moves::kWhole;
  return moves == "singly" ? std::optional(Moves::kSingly) : std::nullopt;
}

}  // namespace

Workload& AddWorkload(const Object& object, const std::string& name, const Origin& origin,
                      Collection& out) {
  Workload& workload = out.workloads.emplace_back(Workload{{.origin = origin},
                                                           object.name_space,
                                                           object.sequence,
                                                           object.Key(),
                                                           object.is_accepted,
                                                           CreationTime(object.created)});
  workload.may_move = out.options->for_moves;
  // Objects of two kinds may have one name. A second of one kind keeps it, and is refused later.
  const std::string plain = object.Qualify(name);
  const std::string with_kind = detail::Format("{} ({}.{})", plain, object.kind, object.api_group);
  const bool is_namesake =
      out.workload_objects.insert(with_kind).second && out.workload_names.contains(plain);
  workload.root().name = *out.workload_names.insert(is_namesake ? with_kind : plain).first;
  return workload;
}

void NoteIgnored(Workload& workload, const std::string& path, const IgnoredRules& ignored) {
  for (const IgnoredRule& rule : ignored) workload.notices.emplace_back(path, Notice::Of(rule));
}

void NotePluginAnnotations(const Field& pod_group, Workload& workload) {
  for (const Field& annotation : pod_group["metadata"]["annotations"].Members()) {
    const std::string_view key = annotation.key();
    if (!key.starts_with("gangfit.github.io/") || key == "gangfit.github.io/dump") continue;
    if (key == kMovesAnnotation && StatedMoves(pod_group)) continue;
    const bool is_hard = key.ends_with("/exclusive") || key.ends_with("/together");
    NoteIgnored(workload, "",
                {{annotation, detail::Format("annotation {}", key),
                  is_hard ? Effect::kMayBar : Effect::kNone}});
  }
}

void ReadStatedMoves(const Field& root, Workload& workload) {
  if (const std::optional<Moves> moves = StatedMoves(root)) workload.stated_moves = *moves;
}

void NoteMissingGroup(const PodLabels& labels, Workload& workload, const std::string& path,
                      const Collection& out) {
  for (const std::string_view key : kGroupKeys) {
    const std::string name = Qualified(workload.name_space, labels.Text(key));
    if (!labels.Text(key).empty() && !out.pod_groups.contains({key, name}))
      workload.NoteRule(path, Missing("PodGroup", name, "podgroups"));
  }
}

void SetPods(Workload& workload, const std::string& path, Group& leaf, Workload::Leaf pods) {
  leaf.requests = pods.pod->leaf.requests;
  leaf.node_selector = pods.pod->leaf.node_selector;
  leaf.node_affinity = pods.pod->leaf.node_affinity;
  leaf.tolerations = pods.pod->leaf.tolerations;
  workload.leaves[path] = std::move(pods);
}

void SetPriority(Workload& workload, const std::string& own_class, const Collection& out) {
  const PodTemplate* const pod =
      workload.leaves.empty() ? nullptr : workload.leaves.begin()->second.pod.get();
  const bool has_own = !own_class.empty();
  const std::string name = has_own || pod == nullptr ? own_class : pod->priority_class;
  std::optional<std::int32_t> priority = FindPriority(out, name);
  Standing& standing = workload.standing;
  standing.has_priority = has_own && priority;
  // Its running pods may outrank any gang.
  if (has_own && !priority && !standing.is_preemptible) standing.is_preemptible = false;
  if (pod != nullptr && pod->priority && (!has_own || !priority)) priority = pod->priority;
  workload.gang().priority = priority.value_or(0);
  const auto known = out.priority_classes.find(name);
  standing.never_preempts = (pod != nullptr && pod->never_preempts) ||
                            (known != out.priority_classes.end() && known->second.never_preempts);
  if (!priority && pod != nullptr)
    workload.NoteRule("", Missing("PriorityClass", name, "priorityclasses"), Effect::kNone);
}

void SetOwnPriority(Workload& workload, std::int32_t priority) {
  workload.gang().priority = priority;
  workload.standing.has_priority = true;
}

void RenameWorkloads(const std::map<std::string, std::string>& new_names, Collection& out) {
  std::map<std::string, std::string> given;
  for (Workload& workload : out.workloads) {
    const auto name = new_names.find(workload.name());
    if (name == new_names.end() || !out.workload_names.insert(name->second).second) continue;
    out.workload_names.erase(name->first);
    workload.root().name = given[name->first] = name->second;
  }
  if (given.empty()) return;
  const auto rename = [&](Pod& pod) {
    if (const auto name = given.find(pod.gang); name != given.end()) pod.gang = name->second;
  };
  for (Pod& pod : out.pods.values) rename(pod);
  for (PendingPod& each : out.pending) rename(each.pod);
}

absl::Time CreationTime(const std::string& text) {
  if (text.empty()) return absl::InfiniteFuture();
  const Value value = Scalar(text);
  return Document(value, "").root().Time().value_or(absl::InfiniteFuture());
}

}  // namespace gangfit::manifests
