#include "lib/manifests/common/label_topologies.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/common/topologies.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

absl::Status LabelTopologies::AddTo(std::string_view system, Collection& out) {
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

const Topology* LabelTopologies::Find(const std::string& name, const Collection& out) const {
  const auto entry = entries_.find(name);
  const Topology* const named =
      FindTopology(out, entry != entries_.end() ? entry->second.topology : name);
  return named != nullptr ? named : FindStandIn(out);
}

std::vector<const Topology*> LabelTopologies::FindSuitable(const std::string& key,
                                                           const Resources& requests,
                                                           const Collection& out) const {
  std::vector<const Topology*> suitable;
  for (const auto& [name, entry] : entries_) {
    const Topology* const topology = Find(name, out);
    if (topology != nullptr && FindLevel(*topology, key) &&
        std::any_of(out.nodes.values.begin(), out.nodes.values.end(),
                    [&](const Node& node) { return Suits(node, *topology, requests); }))
      suitable.push_back(topology);
  }
  return suitable;
}

const Topology* LabelTopologies::FindWithKey(const std::string& key, const Collection& out) const {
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

std::string LabelTopologies::LevelOf(const Field& field, const std::string& name,
                                     const Topology& topology) const {
  std::string key = field.Text();
  if (key.empty()) return key;
  if (const auto entry = entries_.find(name);
      entry != entries_.end() && entry->second.aliases.contains(key))
    key = entry->second.aliases.at(key);
  if (const auto level = FindLevel(topology, key)) return topology.levels[*level].name;
  field.Refuse(R"("{}" is no level of the topology "{}")", key, topology.name);
  return key;
}

bool LabelTopologies::Suits(const Node& node, const Topology& topology, const Resources& requests) {
  for (const Level& level : topology.levels) {
    if (level.key != kHostnameKey && !node.labels.contains(level.key)) return false;
  }
  for (const auto& [name, amount] : requests) {
    if (amount > (node.allocatable.contains(name) ? node.allocatable.at(name) : 0)) return false;
  }
  return true;
}

}  // namespace gangfit::manifests
