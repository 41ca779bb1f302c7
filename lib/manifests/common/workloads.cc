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
#include "lib/manifests/fields/pod_spec.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

Workload& AddWorkload(const Object& object, const std::string& name, const Origin& origin,
                      Collection& out) {
  Workload& workload =
      out.workloads.emplace_back(Workload{{.origin = origin}, object.name_space, object.sequence});
  // Objects of two kinds may have one name. A second of one kind keeps it, and is refused later.
  const std::string plain = object.Qualify(name);
  const std::string with_kind = detail::Format("{} ({}.{})", plain, object.kind, object.api_group);
  const bool is_namesake =
      out.workload_objects.insert(with_kind).second && out.workload_names.contains(plain);
  workload.root().name = *out.workload_names.insert(is_namesake ? with_kind : plain).first;
  return workload;
}

void NoteIgnored(Workload& workload, const std::string& path, const IgnoredRules& ignored) {
  for (const auto& [field, rule] : ignored)
    workload.notices.emplace_back(path, Notice::Of(field, rule));
}

void NotePluginAnnotations(const Field& pod_group, Workload& workload) {
  for (const Field& annotation : pod_group["metadata"]["annotations"].Members()) {
    const std::string_view key = annotation.key();
    if (key.starts_with("gangfit.github.io/") && key != "gangfit.github.io/dump")
      NoteIgnored(workload, "", {{annotation, detail::Format("annotation {}", key)}});
  }
}

void SetPods(Workload& workload, const std::string& path, Group& leaf, Workload::Leaf pods) {
  leaf.requests = pods.pod->leaf.requests;
  leaf.node_selector = pods.pod->leaf.node_selector;
  leaf.node_affinity = pods.pod->leaf.node_affinity;
  leaf.tolerations = pods.pod->leaf.tolerations;
  workload.leaves[path] = std::move(pods);
}

void SetPriority(Workload& workload, const Field& own_class, const Collection& out) {
  const PodTemplate* const pod =
      workload.leaves.empty() ? nullptr : workload.leaves.begin()->second.pod.get();
  const bool has_own = !own_class.TextView().empty();
  const std::string name = has_own || pod == nullptr ? own_class.Text() : pod->priority_class;
  std::optional<std::int32_t> priority = FindPriority(out, name);
  if (pod != nullptr && pod->priority && (!has_own || !priority)) priority = pod->priority;
  workload.input.request.gang.priority = priority.value_or(0);
  if (!priority && pod != nullptr)
    NoteIgnored(workload, "",
                {{own_class, detail::Format("PriorityClass {} (not in the input)", name)}});
}

}  // namespace gangfit::manifests
