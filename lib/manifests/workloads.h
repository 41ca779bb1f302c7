// What the readers of workloads share: paths, priorities, levels and device policies.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/detail/base/format.h"
#include "lib/manifests/dialect.h"

namespace gangfit::manifests {

inline constexpr std::string_view kStandInTopology = "levels";  // made of InputOptions::levels

inline std::string Below(const std::string& path, const std::string& name) {
  return path.empty() ? name : path + "/" + name;
}

inline std::string CopyName(const std::string& name, std::int64_t copy) {
  return copy == 0 ? name : detail::Format("{}[{}]", name, copy);
}

inline std::string WithoutFirstCopies(std::string path) {
  for (std::size_t at = 0; (at = path.find("[0]", at)) != std::string::npos;) path.erase(at, 3);
  return path;
}

inline std::string StemOf(std::string path) {
  for (std::size_t at = 0; (at = path.find('[', at)) != std::string::npos;)
    path.erase(at, std::min(path.find(']', at), path.size() - 1) + 1 - at);
  return path;
}

// Calls `visit(group, path)` on the group and all below it, parents first.
template <class Visit>
void Walk(Group& group, const Visit& visit, const std::string& path = "") {
  visit(group, path);
  for (Group& child : group.groups) Walk(child, visit, Below(path, child.name));
}

inline Workload& AddWorkload(const Object& object, const std::string& name, const Origin& origin,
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

inline void Note(Workload& workload, const std::string& path, const IgnoredRules& ignored) {
  for (const auto& [field, rule] : ignored)
    workload.notices.emplace_back(path, Notice::Of(field, rule));
}

// The annotations by which a PodGroup asks gangfit's plugins for more than its spec says.
inline void NotePluginAnnotations(const Field& pod_group, Workload& workload) {
  for (const Field& annotation : pod_group["metadata"]["annotations"].Members()) {
    const std::string_view key = annotation.key();
    if (key.starts_with("gangfit.github.io/") && key != "gangfit.github.io/dump")
      Note(workload, "", {{annotation, detail::Format("annotation {}", key)}});
  }
}

// Gives `leaf` the template's pods. `labels` need not have the namespace or the ports.
inline void SetPods(Workload& workload, const std::string& path, Group& leaf, Workload::Leaf pods) {
  leaf.requests = pods.pod->leaf.requests;
  leaf.node_selector = pods.pod->leaf.node_selector;
  leaf.node_affinity = pods.pod->leaf.node_affinity;
  leaf.tolerations = pods.pod->leaf.tolerations;
  workload.leaves[path] = std::move(pods);
}

// From the workload's own class if it names one, or else from its pods.
inline void SetPriority(Workload& workload, const Field& own_class, const Collection& out) {
  const PodTemplate* const pod =
      workload.leaves.empty() ? nullptr : workload.leaves.begin()->second.pod.get();
  const bool has_own = !own_class.Text().empty();
  const std::string name = has_own || pod == nullptr ? own_class.Text() : pod->priority_class;
  std::optional<std::int32_t> priority = FindPriority(out, name);
  if (pod != nullptr && pod->priority && (!has_own || !priority)) priority = pod->priority;
  workload.input.request.gang.priority = priority.value_or(0);
  if (!priority && pod != nullptr)
    Note(workload, "", {{own_class, detail::Format("PriorityClass {} (not in the input)", name)}});
}

inline const Topology* FindTopology(const Collection& out, std::string_view name) {
  const std::vector<Topology>& all = out.topologies.values;
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const Topology& each) { return each.name == name; });
  return found == all.end() ? nullptr : &*found;
}

inline std::optional<std::size_t> FindLevel(const Topology& topology,
                                            std::string_view name_or_key) {
  for (std::size_t i = 0; i < topology.levels.size(); ++i) {
    if (topology.levels[i].name == name_or_key || topology.levels[i].key == name_or_key) return i;
  }
  return std::nullopt;
}

// Each is named by the last part of its key, if that tells them apart.
inline std::vector<Level> LevelsOf(const std::vector<std::string>& keys) {
  const auto last_part = [](const std::string& key) {
    return key == kHostnameKey ? "host" : key.substr(key.find('/') + 1);
  };
  std::vector<Level> levels;
  for (const std::string& key : keys) {
    const auto alike = std::count_if(keys.begin(), keys.end(), [&](const std::string& other) {
      return last_part(other) == last_part(key);
    });
    levels.push_back({alike == 1 ? last_part(key) : key, key});
  }
  return levels;
}

// Grove makes a KAI Topology of its own one's name, so those of equal keys are one. Returns its
// name.
inline std::string AddTopology(Topology topology, const Origin& origin, std::string_view system,
                               Collection& out) {
  if (const Topology* const other = FindTopology(out, topology.name)) {
    const auto same_key = [](const Level& a, const Level& b) { return a.key == b.key; };
    if (std::equal(other->levels.begin(), other->levels.end(), topology.levels.begin(),
                   topology.levels.end(), same_key))
      return topology.name;
    topology.name += detail::Format(" of {}", system);
  }
  out.topologies.Add(std::move(topology), origin);
  return out.topologies.values.back().name;
}

// KAI and Kueue use no node that lacks one of a topology's labels.
inline void KeepWithin(const Topology& topology, const Collection& out, Group& group) {
  for (const Level& level : topology.levels) {
    const auto has_it = [&](const Node& node) { return node.labels.contains(level.key); };
    if (level.key == kHostnameKey ||
        std::all_of(out.nodes.values.begin(), out.nodes.values.end(), has_it))
      continue;
    const LabelRequirement rule{level.key, LabelOperator::kExists};
    Walk(group, [&](Group& leaf, const std::string& /*path*/) {
      if (leaf.groups.empty() && leaf.node_affinity.empty()) leaf.node_affinity.push_back({rule});
      for (AffinityTerm& term : leaf.node_affinity) {
        if (!term.empty() && std::find(term.begin(), term.end(), rule) == term.end())
          term.push_back(rule);
      }
    });
  }
}

// Returns a resource of the policy that no pod of the group requests, if there is one.
inline std::optional<std::string> ApplyDevicePolicy(const DevicePolicy& policy, Group& unit) {
  for (const DevicePolicy::Requirement& requirement : policy.requirements) {
    bool selects_any = false;
    Walk(unit, [&](Group& leaf, const std::string& /*path*/) {
      const auto request = leaf.requests.find(requirement.resource);
      if (request == leaf.requests.end() || request->second == 0) return;
      selects_any = true;
      std::vector<std::string>& bound = leaf.device_resources;
      // A leaf has one rule for all its resources, so a hard one displaces the soft ones.
      if (requirement.rule < leaf.device_domain) return;
      if (std::exchange(leaf.device_domain, requirement.rule) < requirement.rule &&
          leaf.fabric == DeviceRule::kNone)
        bound.clear();
      if (std::find(bound.begin(), bound.end(), requirement.resource) == bound.end())
        bound.push_back(requirement.resource);
    });
    if (!selects_any) return requirement.resource;
  }
  if (policy.fabric == DeviceRule::kNone) return std::nullopt;
  unit.fabric = std::max(unit.fabric, policy.fabric);
  if (unit.device_resources.empty()) unit.device_resources = {policy.requirements.front().resource};
  return std::nullopt;
}

// For kinds that are read only once all other objects are known.
class Deferred {
 public:
  void Add(const Object& object, const Value& value) { objects_.emplace_back(object, value); }
  [[nodiscard]] bool empty() const { return objects_.empty(); }

  // Calls `read(object, root)` on each, up to the first fault.
  template <class Read>
  absl::Status ForEach(const Read& read) const {
    for (const auto& [object, value] : objects_) {
      Document document = object.Open(value);
      read(object, document.root());
      if (!document.status().ok()) return document.status();
    }
    return absl::OkStatus();
  }

 private:
  std::vector<std::pair<Object, Value>> objects_;
};

}  // namespace gangfit::manifests
