#include "lib/manifests/common/topologies.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/limits.h"
#include "gangfit/model.h"
#include "gangfit/origin.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/paths.h"

namespace gangfit::manifests {

const Topology* FindTopology(const Collection& out, std::string_view name) {
  const std::vector<Topology>& all = out.topologies.values;
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const Topology& each) { return each.name == name; });
  return found == all.end() ? nullptr : &*found;
}

std::optional<std::size_t> FindLevel(const Topology& topology, std::string_view name_or_key) {
  for (std::size_t i = 0; i < topology.levels.size(); ++i) {
    if (topology.levels[i].name == name_or_key || topology.levels[i].key == name_or_key) return i;
  }
  return std::nullopt;
}

std::vector<Level> LevelsOf(const std::vector<std::string>& keys) {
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

std::string AddTopology(Topology topology, const Origin& origin, std::string_view system,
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

const Topology* FindStandIn(const Collection& out) {
  return out.has_stand_in ? FindTopology(out, kStandInTopology) : nullptr;
}

bool ValuesAreDomains(const Topology& topology, std::size_t level, const std::vector<Node>& nodes) {
  const std::string& key = topology.levels[level].key;
  if (key == kHostnameKey) return true;
  const auto is_the_node = [](const Level& above) { return above.key == kHostnameKey; };
  if (std::any_of(topology.levels.begin(),
                  topology.levels.begin() + static_cast<std::ptrdiff_t>(level), is_the_node))
    return false;
  const auto value_of = [](const Node& node, const std::string& label) {
    const auto found = node.labels.find(label);
    return found == node.labels.end() ? std::string_view() : found->second;
  };
  std::unordered_map<std::string_view, const Node*> firsts;  // by value
  for (const Node& node : nodes) {
    if (value_of(node, key).empty()) continue;
    const Node& first = *firsts.try_emplace(value_of(node, key), &node).first->second;
    for (std::size_t i = 0; i < level; ++i) {
      if (value_of(node, topology.levels[i].key) != value_of(first, topology.levels[i].key))
        return false;
    }
  }
  return true;
}

std::optional<std::string> TopologyOfLabel(const std::string& key, Collection& out) {
  std::map<std::string, std::string>& known = out.around.label_topologies;
  if (known.contains(key)) return known.at(key);
  std::vector<Topology>& all = out.topologies.values;
  // The first topology is every gang's default, so it must not be one that a single rule brought.
  if (all.empty()) out.topologies.Add({"default", {{"host", std::string(kHostnameKey)}}}, {});
  for (const Topology& topology : all) {
    const std::optional<std::size_t> level = FindLevel(topology, key);
    if (level && topology.levels[*level].key == key &&
        ValuesAreDomains(topology, *level, out.nodes.values))
      return known[key] = topology.name;
  }
  if (std::ssize(all) >= limits::kTopologies) return std::nullopt;
  return known[key] = AddTopology({"by " + key, LevelsOf({key})}, {}, "a label", out);
}

void RequireLevelLabels(const Topology& topology, const std::vector<Node>& nodes, Group& group) {
  for (const Level& level : topology.levels) {
    const auto has_it = [&](const Node& node) { return node.labels.contains(level.key); };
    if (level.key == kHostnameKey || std::all_of(nodes.begin(), nodes.end(), has_it)) continue;
    const LabelRequirement rule{level.key, LabelOperator::kExists};
    ForEachGroup(group, [&](Group& leaf, const std::string& /*path*/) {
      if (leaf.groups.empty() && leaf.node_affinity.empty()) leaf.node_affinity.push_back({rule});
      for (AffinityTerm& term : leaf.node_affinity) {
        if (!term.empty() && std::find(term.begin(), term.end(), rule) == term.end())
          term.push_back(rule);
      }
    });
  }
}

}  // namespace gangfit::manifests
