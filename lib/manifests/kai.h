// KAI's Topology and PodGroup.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"
#include "lib/manifests/members.h"

namespace gangfit::manifests {

// The Topology objects of KAI or of Kueue, which spell them alike.
class LabelTopologies {
 public:
  void Add(const Object& object, const Value& value) { objects_.Add(object, value); }

  absl::Status AddTo(std::string_view system, Collection& out) {
    return objects_.ForEach([&](const Object& object, const Field& root) {
      std::vector<std::string> keys;
      Entry entry;
      for (const Field& level : root["spec"]["levels"].Required().Items()) {
        keys.push_back(level["nodeLabel"].Required().Text());
        if (level["alias"]) entry.aliases[level["alias"].Text()] = keys.back();
      }
      entry.topology = AddTopology({object.name, LevelsOf(keys)}, root.origin(), system, out);
      if (!entries_.emplace(object.name, std::move(entry)).second) root.Refuse("is defined twice");
    });
  }

  // Its own of that name, or else any other's, or else the stand-in. Null if there is none.
  [[nodiscard]] const Topology* Find(const std::string& name, const Collection& out) const {
    const auto entry = entries_.find(name);
    const Topology* const named =
        FindTopology(out, entry != entries_.end() ? entry->second.topology : name);
    return named != nullptr || out.options->levels.empty() ? named
                                                           : FindTopology(out, kStandInTopology);
  }

  // Those of its own that have the key, and a node that is large enough for the pod.
  [[nodiscard]] std::vector<const Topology*> Suiting(const std::string& key,
                                                     const Resources& requests,
                                                     const Collection& out) const {
    std::vector<const Topology*> suiting;
    for (const auto& [name, entry] : entries_) {
      const Topology* const topology = Find(name, out);
      if (topology != nullptr && FindLevel(*topology, key) &&
          std::any_of(out.nodes.values.begin(), out.nodes.values.end(),
                      [&](const Node& node) { return Suits(node, *topology, requests); }))
        suiting.push_back(topology);
    }
    return suiting;
  }

  // The first of its own that has the key, or else of all.
  [[nodiscard]] const Topology* WithKey(const std::string& key, const Collection& out) const {
    for (const auto& [name, entry] : entries_) {
      if (const Topology* const topology = Find(name, out);
          topology != nullptr && FindLevel(*topology, key))
        return topology;
    }
    for (const Topology& topology : out.topologies.values) {
      if (FindLevel(topology, key)) return &topology;
    }
    return nullptr;
  }

  // The name of the level that `field` gives by its key or alias; empty if it is absent.
  [[nodiscard]] std::string LevelOf(const Field& field, const std::string& name,
                                    const Topology& topology) const {
    std::string key = field.Text();
    if (key.empty()) return key;
    if (const auto entry = entries_.find(name);
        entry != entries_.end() && entry->second.aliases.contains(key))
      key = entry->second.aliases.at(key);
    if (const auto level = FindLevel(topology, key)) return topology.levels[*level].name;
    field.Refuse(detail::Format(R"("{}" is no level of the topology "{}")", key, topology.name));
    return key;
  }

 private:
  struct Entry {
    std::string topology;
    std::map<std::string, std::string> aliases;
  };

  static bool Suits(const Node& node, const Topology& topology, const Resources& requests) {
    for (const Level& level : topology.levels) {
      if (level.key != kHostnameKey && !node.labels.contains(level.key)) return false;
    }
    for (const auto& [name, amount] : requests) {
      if (amount > (node.allocatable.contains(name) ? node.allocatable.at(name) : 0)) return false;
    }
    return true;
  }

  Deferred objects_;
  std::map<std::string, Entry> entries_;
};

class KaiGroupReader {
 public:
  static void Read(const Object& object, const Field& root, const LabelTopologies& topologies,
                   const Members& pods, Collection& out) {
    const Field spec = root["spec"];
    Workload& workload = AddWorkload(object, object.name, root.origin(), out);
    NotePluginAnnotations(root, workload);
    KaiGroupReader reader(topologies, workload, AnyPending(pods), out);
    reader.Sort(spec, pods);
    reader.Fill(spec, "", "", workload.root(), 1);
    if (reader.filled_ < reader.children_.size())
      spec["subGroups"].Refuse("a parent does not exist, or lies below its child");
    if (!DropEmptyGroups(workload.root())) {
      out.warnings.push_back(
          spec.Describe("none of its pods is in a sub-group, so it is left out"));
      out.workload_names.erase(workload.name());
      out.workloads.pop_back();
      return;
    }
    SetPriority(workload, spec["priorityClassName"], out);
  }

 private:
  KaiGroupReader(const LabelTopologies& topologies, Workload& workload, bool is_pending,
                 const Collection& out)
      : topologies_(&topologies), workload_(&workload), is_pending_(is_pending), out_(&out) {}

  void Sort(const Field& spec, const Members& pods) {
    for (const Field& group : spec["subGroups"].Items()) {
      const Field name = group["name"].Required();
      if (name.Text().empty() || !pods_.try_emplace(name.Text()).second)
        name.Refuse("is empty or repeated");
      children_.emplace(group["parent"].Text(), group);
    }
    for (const Member& pod : pods)
      pods_[children_.empty() ? "" : pod.labels->Text("kai.scheduler/subgroup-name")].push_back(
          pod);
  }

  void Fill(const Field& field, const std::string& name, const std::string& path, Group& group,
            std::int64_t depth) {
    if (depth > limits::kGangDepth) {
      field.Refuse(detail::Format("it is nested past the limit of {}", limits::kGangDepth));
      return;
    }
    for (auto [child, end] = children_.equal_range(name); child != end; ++child, ++filled_) {
      const std::string own = child->second["name"].Text();
      Fill(child->second, own, Below(path, own), group.groups.emplace_back(Group{.name = own}),
           depth + 1);
    }
    if (group.groups.empty()) {
      FillGroup(*workload_, path, group, pods_[name],
                field["minMember"].Integer(0, limits::kGangPods).value_or(1), field["minMember"]);
    } else if (const auto minimum = field["minSubGroup"].Integer()) {
      group.min_groups = std::min(*minimum, std::ssize(group.groups));
    }
    if (is_pending_) Constrain(field["topologyConstraint"], group);
  }

  // A topology's name is not inherited, and without one there is no rule.
  void Constrain(const Field& rule, Group& group) const {
    rule.AllowOnly({"topology", "requiredTopologyLevel", "preferredTopologyLevel"});
    const std::string name = rule["topology"].Text();
    if (name.empty()) return;
    const Topology* const topology = topologies_->Find(name, *out_);
    if (topology == nullptr) {
      rule["topology"].Refuse(detail::Format(
          R"(the input has no topology "{}"; add `kubectl get topologies.kai.scheduler -o yaml`, or give --levels)",
          name));
      return;
    }
    group.topology = topology->name;
    group.required = topologies_->LevelOf(rule["requiredTopologyLevel"], name, *topology);
    group.preferred = topologies_->LevelOf(rule["preferredTopologyLevel"], name, *topology);
    KeepWithin(*topology, *out_, group);
  }

  const LabelTopologies* topologies_;
  Workload* workload_;
  bool is_pending_;
  const Collection* out_;
  std::multimap<std::string, Field> children_;  // by their parents' names
  std::map<std::string, Members> pods_;         // by sub-group
  std::size_t filled_ = 0;                      // of the children
};

}  // namespace gangfit::manifests
